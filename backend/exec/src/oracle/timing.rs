//! Turns what the checks of a run have seen into its outcome.
//!
//! A race is a fault only if the run stores something else when its reads get what they would in the other order. It is then the IR's
//! own fault if that has nothing which completes the earlier access before a barrier between the two.

use std::cell::LazyCell;

use super::outcome::{Difference, RunOutcome};
use crate::checks::run::Seen;
use crate::checks::run::races::{Race, RaceCause};
use crate::emulator::{LoadedKernel, Memory, Substitute};
use crate::interpreter::fences::Release;
use crate::interpreter::{Expected, Program};
use crate::runtime::finding::FindingKind;
use crate::runtime::ordering::Ordering;

/// How many races are tried alone, to find one that does harm.
const MOST_TRIED_ALONE: usize = 4;

/// What the IR lacks to order two accesses, as a clause.
enum Lack {
    Certain(String),
    /// It is not known whether what the IR has is enough.
    Disputed(String),
}

/// What the IR demands on an input, at the emulator's addresses.
pub fn orderings(kernel: &LoadedKernel, expected: &Expected) -> Vec<Ordering<u64>> {
    if expected.orderings.is_empty() || expected.undefined.is_some() {
        return Vec::new();
    }
    let memory = Memory::new(kernel, &expected.launch, 0);
    let placed = |Ordering { item, scope, demand, cause }: &Ordering| {
        let demand = demand.try_map(|place| memory.address_of(place))?;
        Some(Ordering { item: *item, scope: *scope, demand, cause: cause.clone() })
    };
    expected.orderings.iter().filter_map(placed).collect()
}

/// `rerun` runs the code again with some loads given other values, and also gives a digest of all that it stores.
pub fn conclude(
    outcome: RunOutcome,
    seen: Seen,
    program: &Program,
    expected: &Expected,
    rerun: impl Fn(&[Substitute]) -> (RunOutcome, u64),
) -> RunOutcome {
    match outcome {
        _ if expected.undefined.is_some() => outcome,
        RunOutcome::Differs(difference) => RunOutcome::Differs(explained(difference, seen, expected)),
        RunOutcome::Agrees => match seen.broken_ordering {
            Some(finding) => RunOutcome::of_finding(finding),
            // The other order may be one that the IR allows too.
            None if expected.open_choice.is_some() => outcome,
            None => match harmful(&seen.races, expected, rerun) {
                Some((race, harm)) => of_race(race, &harm, program, expected),
                None => seen.second_signal.map_or(outcome, RunOutcome::of_finding),
            },
        },
        _ => outcome,
    }
}

/// Puts first the likely cause of wrong values or of a wild access, which may show far from it.
fn explained(difference: Difference, seen: Seen, expected: &Expected) -> Difference {
    if difference.finding.as_ref().is_some_and(|finding| finding.kind != FindingKind::Access) {
        return difference;
    }
    let mut races = seen.races.into_iter().filter(|race| race.cause == RaceCause::NoBarrier);
    let race = races.next().filter(|_| !expected.has_races && expected.open_choice.is_none());
    let Some(finding) = seen.dropped_store.or(race.map(|race| race.finding)) else { return difference };
    let fault = format!("{}. Then {}", finding.text, difference.reason());
    Difference { fault: Some(fault), finding: Some(finding), ..difference }
}

/// A race that makes the run go wrong, with how it does in words.
fn harmful<'a>(
    races: &'a [Race],
    expected: &Expected,
    rerun: impl Fn(&[Substitute]) -> (RunOutcome, u64),
) -> Option<(&'a Race, String)> {
    let first = races.first()?;
    let usual_stores = LazyCell::new(|| rerun(&[]).1);
    let harm = |substitutes: &[Substitute]| match rerun(substitutes) {
        (RunOutcome::Differs(difference), _) => Some(difference.reason()),
        // What is wrong on the way may be lost before the end on this input. But the IR may have that race too.
        (RunOutcome::Agrees, stores) if !expected.has_races && stores != *usual_stores => {
            Some("the code stores other values".into())
        }
        _ => None,
    };
    let all: Vec<_> = races.iter().flat_map(|race| &race.substitutes).copied().collect();
    let of_all = harm(&all)?;
    let mut alone = races.iter().take(MOST_TRIED_ALONE).filter(|_| races.len() > 1);
    alone.find_map(|race| Some((race, harm(&race.substitutes)?))).or(Some((first, of_all)))
}

fn of_race(race: &Race, harm: &str, program: &Program, expected: &Expected) -> RunOutcome {
    let text = format!("{}. In the other order, {harm}", race.finding.text);
    let (fault, is_fault_of_ir) = match lack_of_ir(race, program, expected) {
        Some(Lack::Disputed(lack)) => return RunOutcome::Undecided(format!("{lack}. In the code, {text}")),
        Some(Lack::Certain(lack)) => (format!("{lack}. So in the code, {text}"), true),
        None => (text, false),
    };
    let finding = Some(race.finding.clone());
    RunOutcome::Differs(Difference { fault: Some(fault), finding, is_fault_of_ir, ..Difference::default() })
}

/// What the IR lacks to order the two accesses, if it does.
fn lack_of_ir(race: &Race, program: &Program, expected: &Expected) -> Option<Lack> {
    let fences = &expected.fences;
    let missing = |words: String| Some(Lack::Certain(words));
    if race.copy.is_some() && race.cause != RaceCause::NoBarrier && fences.has_other_barriers {
        let doubt =
            "gcndbg cannot tell whether the IR waits for its load to LDS, since it has named barriers or ones in LDS";
        return Some(Lack::Disputed(doubt.into()));
    }
    if race.cause == RaceCause::NoWaitForOwnCopy {
        let at_end = fences.async_copies_done?;
        let done = fences.barriers.get(race.barriers.end as usize).map_or(at_end, |next| next.copies_done);
        return missing("no wait in the IR covers an async load to LDS before it is used".into())
            .filter(|_| race.copy > Some(done));
    }
    let between = fences.barriers.get(race.barriers.start as usize..race.barriers.end as usize)?;
    let last = between.last()?;
    let barrier = program.describe(last.site);
    let release = between.iter().map(|each| if race.is_in_lds { each.lds } else { each.global }).min()?;
    match (race.cause, race.copy, release) {
        (RaceCause::NoInvalidate, ..) if last.lacks_acquire => {
            missing(format!("the IR needs `fence syncscope(\"workgroup\") acquire` for global memory after {barrier}"))
        }
        (RaceCause::NoWait, Some(copy), _) => {
            missing(format!("the IR needs a wait that covers its load to LDS before {barrier}"))
                .filter(|_| copy > last.copies_done)
        }
        (RaceCause::NoWait, None, Release::Missing) => {
            let space = if race.is_in_lds { "LDS" } else { "global memory" };
            missing(format!("the IR needs `fence syncscope(\"workgroup\") release` for {space} before {barrier}"))
        }
        (RaceCause::NoWait, None, Release::OneAddressSpace) => Some(Lack::Disputed(format!(
            "sources disagree on whether the `one-as` fence before {barrier} needs a wait for LDS"
        ))),
        _ => None,
    }
}
