//! Runs the code once on one input, and says what came of it.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::compare::{Comparison, Standard, WITHIN_SPREAD, compare, is_within_spread, with_picks_of};
use super::timing;
use crate::checks::run::endless::EndlessLoops;
use crate::checks::run::stores::Stores;
use crate::checks::run::{RunChecks, stack};
use crate::emulator::{Conditions, Emulator, Observers, Run, Substitute};
use crate::interpreter::Expected;
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::stop::{Limit, Stop};
use crate::stages::StagedCode;

/// How a run compares with what the interpreter expects.
pub enum RunOutcome {
    /// It leaves nothing that the IR does not allow.
    Agrees,
    Differs(Difference),
    /// It differs in a way that the IR may or may not allow, and this says how. Another input may do better.
    Undecided(String),
    /// It could not be run to its end, through no fault that it can be blamed for.
    Unfinished(Obstacle),
}

/// How a run is wrong.
#[derive(Default)]
pub struct Difference {
    /// It is empty if a fault has ended the run.
    pub comparison: Comparison,
    /// What has gone wrong besides values, if anything.
    pub fault: Option<String>,
    /// The rule that the run has broken, if that is the fault.
    pub finding: Option<Finding>,
    /// Whether the fault is the IR's own, which lacks a fence or a wait.
    pub is_fault_of_ir: bool,
}

/// What keeps a run from being judged.
pub enum Obstacle {
    /// Names what gcndbg lacks.
    Unmodelled { what: String },
    /// The code has an instruction that the subtarget cannot run. This is the whole message.
    InvalidCode(String),
    /// The code runs on at a limit, where the IR has ended after `ir_steps`.
    CodeLimit { limit: Limit, ir_steps: u64 },
    /// The IR of a later stage runs on at a limit.
    IrLimit(Limit),
    /// The code agrees if these approximate instructions round correctly, but not at their error bound, for this reason.
    NeedsAccuracy { mnemonics: String, reason: String },
}

impl RunOutcome {
    pub fn of_fault(fault: String) -> Self {
        Self::Differs(Difference { fault: Some(fault), ..Difference::default() })
    }

    pub fn of_finding(finding: Finding) -> Self {
        Self::Differs(Difference { fault: Some(finding.text.clone()), finding: Some(finding), ..Difference::default() })
    }

    /// A certain mismatch outweighs an undecided one.
    pub fn of_comparison(comparison: Comparison) -> Self {
        if comparison.mismatch_count > 0 {
            return Self::Differs(Difference { comparison, ..Difference::default() });
        }
        comparison.undecided.map_or(Self::Agrees, Self::Undecided)
    }

    /// The outcome of a run that has stopped in this way, on an input on which the IR spins for ever in this block.
    pub fn beside_spin(block: &str, stop: Option<Stop>) -> Self {
        let spins = format!("the IR waits for ever in the block {block}, for memory that nothing changes");
        match stop {
            Some(Stop::Finding(finding)) if finding.kind == FindingKind::Hang => Self::Agrees,
            Some(Stop::Limit(_)) => Self::Agrees,
            Some(Stop::Unmodelled { what }) => Self::Unfinished(Obstacle::Unmodelled { what }),
            Some(Stop::Invalid(why)) => Self::Unfinished(Obstacle::InvalidCode(why)),
            Some(stop) => Self::of_fault(format!("{spins}, but in the code {stop}")),
            None => Self::of_fault(format!("{spins}, but the code ends")),
        }
    }

    /// Makes a fault of a run that has reached its limit of instructions, if `is_hang` says so of that limit.
    pub fn with_hang_as_fault(self, is_hang: impl FnOnce(u64) -> bool) -> Self {
        if let Self::Unfinished(obstacle @ Obstacle::CodeLimit { limit: Limit::Instructions(limit), .. }) = &self
            && is_hang(*limit)
        {
            return Self::of_finding(Finding::new(FindingKind::Hang, [], obstacle.to_string()));
        }
        self
    }

    pub fn differs(&self) -> bool {
        matches!(self, Self::Differs(_))
    }
}

impl Difference {
    /// Whether a wait or a cache is at fault, on which the input's values have no bearing.
    pub fn is_of_timing(&self) -> bool {
        self.finding.as_ref().is_some_and(|finding| matches!(finding.kind, FindingKind::Wait | FindingKind::Cache))
    }

    /// The fault, or else how many dwords differ.
    pub fn reason(&self) -> String {
        self.fault.clone().unwrap_or_else(|| self.comparison.summary())
    }
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Unmodelled { what } => write!(f, "gcndbg does not model {what}"),
            Self::InvalidCode(why) => f.write_str(why),
            Self::CodeLimit { limit, ir_steps } => {
                write!(f, "the code has not ended at the limit of {limit}, though the IR ends after {ir_steps} steps")
            }
            Self::IrLimit(limit) => write!(f, "the IR has not ended at the limit of {limit}"),
            Self::NeedsAccuracy { mnemonics, reason } => {
                write!(
                    f,
                    "the code needs {mnemonics} to be more accurate than the hardware promises. At its error bound, {reason}"
                )
            }
        }
    }
}

/// Runs the emulator's kernel under the [checks of a run](RunChecks), on the launch of `expected`, and compares what it leaves.
///
/// `staged_code` takes the place of some functions' final code. What the comparison takes for granted is added to `assumptions`.
pub fn run_code(
    standard: Standard,
    emulator: &Emulator,
    staged_code: Option<&StagedCode>,
    expected: &Expected,
    conditions: Conditions,
    assumptions: &mut BTreeSet<String>,
) -> RunOutcome {
    let mut checks = RunChecks::new(emulator.kernel, timing::orderings(emulator.kernel, expected));
    let outcome = run_once(standard, emulator, staged_code, expected, conditions, &mut [&mut checks], assumptions);
    let has_run_on =
        matches!(outcome, RunOutcome::Unfinished(Obstacle::CodeLimit { limit: Limit::Instructions(_), .. }));
    if has_run_on
        && staged_code.is_none()
        && let Some(Stop::Finding(finding)) =
            emulator.run(&expected.launch, conditions, &mut [&mut EndlessLoops::default()]).stop
    {
        return RunOutcome::of_finding(*finding);
    }
    let rerun = |substitutes: &[Substitute]| {
        let conditions = Conditions { substitutes, ..conditions };
        let mut stores = Stores::default();
        let outcome =
            run_once(standard, emulator, staged_code, expected, conditions, &mut [&mut stores], &mut BTreeSet::new());
        (outcome, stores.digest())
    };
    timing::conclude(outcome, checks.finish(), standard.program, expected, rerun)
}

fn run_once<'run>(
    standard: Standard,
    emulator: &'run Emulator<'run>,
    staged_code: Option<&'run StagedCode<'run>>,
    expected: &'run Expected,
    conditions: Conditions,
    observers: Observers<'_, 'run>,
    assumptions: &mut BTreeSet<String>,
) -> RunOutcome {
    let Run { memory, stop } = match staged_code {
        Some(staged_code) => staged_code.run(emulator, &expected.launch, conditions, observers, &Default::default()),
        None => emulator.run(&expected.launch, conditions, observers),
    };
    if let Some(block) = &expected.spin {
        return RunOutcome::beside_spin(block, stop);
    }
    let frames = staged_code.map_or(0, StagedCode::frame_bytes);
    let overflow = || stack::overflow(emulator.kernel, &memory, expected.stack_bytes? + frames).map(Stop::from);
    match stop.or_else(overflow) {
        Some(Stop::Finding(finding)) => RunOutcome::of_finding(*finding),
        Some(Stop::Fault(fault) | Stop::Trap { at: fault }) => RunOutcome::of_fault(fault),
        Some(Stop::Unmodelled { what }) => RunOutcome::Unfinished(Obstacle::Unmodelled { what }),
        Some(Stop::Invalid(why)) => RunOutcome::Unfinished(Obstacle::InvalidCode(why)),
        Some(Stop::Limit(limit)) => {
            RunOutcome::Unfinished(Obstacle::CodeLimit { limit, ir_steps: expected.spent.steps })
        }
        None => {
            let narrowed = with_picks_of(&memory, standard.program, emulator.kernel.signature, expected);
            let expected = narrowed.as_ref().unwrap_or(expected);
            let mut comparison = compare(standard, emulator.kernel, expected, &memory);
            // A run in other conditions is only searched for a certain difference.
            let is_first_run = conditions.approximation.is_none() && conditions.substitutes.is_empty();
            let is_in_doubt = is_first_run && comparison.mismatch_count == 0 && comparison.undecided.is_some();
            if is_in_doubt && is_within_spread(&memory, standard.program, emulator.kernel.signature, expected) {
                comparison.undecided = None;
                comparison.assumptions.insert(WITHIN_SPREAD);
            }
            assumptions.extend(comparison.assumptions.iter().map(|&assumption| assumption.into()));
            RunOutcome::of_comparison(comparison)
        }
    }
}
