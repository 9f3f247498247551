//! A race that has been found, and its sentence.

use super::access::Access;
use crate::checks::run::caches::{Caches, Hardware};
use crate::emulator::Substitute;
use crate::emulator::addresses::is_in_lds;
use crate::runtime::finding::{Finding, FindingKind};

/// Two instructions that race.
pub struct Race {
    pub finding: Finding,
    pub substitutes: Vec<Substitute>,
    pub cause: RaceCause,
    pub is_in_lds: bool,
    /// The barriers between the two, counted from 0 in the workgroup.
    pub barriers: std::ops::Range<u64>,
    /// If the first is a load to LDS, how many of those its wave has made with it.
    pub copy: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RaceCause {
    NoBarrier,
    /// The first is still in flight at the barriers between them.
    NoWait,
    /// It is a load to LDS of the same wave.
    NoWaitForOwnCopy,
    /// The second goes through a first cache that its wave has not invalidated.
    NoInvalidate,
    ScalarCache,
}

/// What the two accesses do, in the order in which the emulator has made them.
#[derive(Clone, Copy)]
pub enum Conflict {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

pub fn describe(
    [first, second]: [&Access; 2],
    conflict: Conflict,
    dword: u64,
    cause: RaceCause,
    hardware: &Hardware,
) -> Finding {
    let counter = first.issued.as_ref().map(|issued| issued.queues[0].counter(&hardware.subtarget).to_string());
    let counter = counter.unwrap_or_default();
    let (kind, lack) = match cause {
        RaceCause::NoBarrier => (FindingKind::Race, "No barrier lies between them".into()),
        RaceCause::NoWait => {
            (FindingKind::Wait, format!("No wait on {counter} covers the earlier before the barrier between them"))
        }
        RaceCause::NoWaitForOwnCopy => (FindingKind::Wait, format!("No wait on {counter} covers that load to LDS")),
        RaceCause::NoInvalidate => {
            let cache = hardware.names(Caches::FIRST);
            (FindingKind::Cache, format!("Nothing invalidates {cache} after the barrier between them"))
        }
        RaceCause::ScalarCache => (FindingKind::Cache, "The scalar cache does not see that".into()),
    };
    let place = if is_in_lds(dword) { format!("LDS at {:#x}", dword as u32) } else { "global memory".into() };
    let (first_does, second_does) = match conflict {
        Conflict::ReadAfterWrite => ("writes", "reads"),
        Conflict::WriteAfterRead => ("reads", "overwrites"),
        Conflict::WriteAfterWrite => ("writes", "overwrites"),
    };
    let text = format!(
        "{} {second_does} {place} in wave {}, which {} {first_does} in wave {}. {lack}",
        second.label(),
        second.wave,
        first.label(),
        first.wave
    );
    Finding::new(kind, [first, second].map(|access| access.issued.as_ref()?.line), text)
}
