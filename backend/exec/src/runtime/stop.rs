//! Why a run ends before its kernel does, and the limits that end it.

use std::fmt::{self, Display, Formatter};
use std::time::{Duration, Instant};

use super::finding::Finding;

/// The most memory that a run of the interpreter may touch.
pub const MOST_MEGABYTES: usize = 32;

/// Why the interpreter or the emulator could not run a launch to its end.
///
/// A trap, a fault and a finding are the program's doing, and can make it `wrong`. The others say nothing of its results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// The program needs something that gcndbg lacks. `what` names it, as in "the type fp128".
    Unmodelled { what: String },
    /// The code has an instruction that no hardware of this subtarget can run. This is the whole message.
    Invalid(String),
    /// The run has been given up.
    Limit(Limit),
    /// The IR has reached a trap. `at` names the instruction.
    Trap { at: String },
    /// The code has done what its IR does not, such as to trap. This is the whole message.
    Fault(String),
    /// The code has broken a rule of the hardware.
    Finding(Box<Finding>),
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Finding(finding.into())
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unmodelled { what } => write!(f, "gcndbg does not model {what}"),
            Self::Invalid(words) | Self::Fault(words) => f.write_str(words),
            Self::Limit(limit) => write!(f, "it has not ended at the limit of {limit}"),
            Self::Trap { at } => write!(f, "it traps at {at}"),
            Self::Finding(finding) => f.write_str(&finding.text),
        }
    }
}

/// A bound on one run. It prints as what follows "the limit of".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Time,
    /// The interpreter's steps, each of which is one operation of a wave.
    Steps(u64),
    /// The instructions that the emulator runs, over all waves.
    Instructions(u64),
    MegabytesTouched(usize),
    StackSize,
    /// The bytes of one `memcpy`, `memmove` or `memset`.
    CopiedBytes(u64),
    NestedCalls(usize),
    /// Every wave of the IR waits at a barrier, so the run would never end.
    Deadlock,
    /// The waves of the IR wait for memory that nothing changes, as on a lock that is never released.
    Spin,
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Time => write!(f, "its time (--time-limit)"),
            Self::Steps(steps) => write!(f, "{steps} steps"),
            Self::Instructions(instructions) => write!(f, "{instructions} instructions"),
            Self::MegabytesTouched(megabytes) => write!(f, "{megabytes} MB of memory touched"),
            Self::StackSize => write!(f, "the size of the stack"),
            Self::CopiedBytes(bytes) => write!(f, "{bytes} bytes in one copy"),
            Self::NestedCalls(calls) => write!(f, "{calls} nested calls"),
            Self::Deadlock => write!(f, "a barrier that too few waves signal"),
            Self::Spin => write!(f, "a loop that waits for memory which nothing changes"),
        }
    }
}

/// The time at which a run is given up. The default never comes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self(Instant::now().checked_add(limit))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| Instant::now() > deadline)
    }

    pub fn check(self) -> Result<(), Stop> {
        if self.has_passed() { Err(Stop::Limit(Limit::Time)) } else { Ok(()) }
    }
}
