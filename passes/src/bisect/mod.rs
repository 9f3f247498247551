//! The search for the steps whose skipping makes a fault go away.
//!
//! It halves the passes, then the combines, by turning off all from some moment on. What that finds is only a guess,
//! since a cut turns off much more than one step. So a guess counts once the result is good with that one step off.
//! Where it is still bad, the step stays off and the search goes on, and in the end every needless step is dropped.
//!
//! One false verdict would lead to another step, so the judge is asked again about each probe that the answer rests on.
//!
//! The search is a pure function of its oracle's answers. To resume it, or to undo a mark, run it again.

mod candidate;
mod interval;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Tick, Toggles};
pub use candidate::{Candidate, Role};
pub use interval::Interval;

/// The search gives up on a fault that needs more steps off than this.
const MOST_CULPRITS: usize = 24;
/// A range that cuts cannot narrow is tried step by step when it is no longer than this.
const MOST_TRIED_SINGLY: usize = 8;

/// What a judge says of a probe, which is one compilation with some steps turned off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Good,
    Bad,
    Unknown,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Unknown => "cannot tell",
        }
    }
}

/// What the search asks: it compiles probes and judges them.
pub trait Oracle {
    /// Why there is no answer: an error, or a question that a person has yet to answer.
    type Stop;

    /// The candidates of the compilation with these toggles, in order.
    fn candidates(&mut self, toggles: &Toggles) -> Result<Vec<Candidate>, Self::Stop>;

    fn verdict(&mut self, toggles: &Toggles) -> Result<Verdict, Self::Stop>;

    /// A second verdict on a probe. A judge that cannot be flaky repeats its first.
    fn verdict_again(&mut self, toggles: &Toggles) -> Result<Verdict, Self::Stop>;

    /// Is told the next probe and those that may follow it, the likeliest first, so that it can compile them ahead.
    fn foresee(&mut self, probes: impl Iterator<Item = Toggles>);

    /// Is told which steps are still under suspicion. None are, once a cure is known.
    fn narrowed(&mut self, suspects: &[Candidate]);
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    NothingWrong,
    /// The result is good with all of these steps off, and not good with any one of them back on.
    Culprits(Vec<String>),
    /// The fault appears within these steps, but the probes between them could not be judged.
    Range {
        first: String,
        last: String,
    },
    /// It is still bad with every optional pass and every combine off.
    NotOptional,
    /// The compilation as it stands could not be judged.
    CannotJudge,
    /// It is still bad after the search has turned off as many steps as it will.
    TooMany,
    /// Asked again about a probe that the answer rests on, the judge changed its mind.
    Flaky,
}

/// Searches among the steps that are left when those in `skips` are off.
pub fn search<O: Oracle>(oracle: &mut O, skips: &BTreeSet<String>) -> Result<Finding, O::Stop> {
    let mut search = Bisector { oracle, given: skips, culprits: Vec::new(), grounds: Vec::new() };
    match search.verdict_with(&[])? {
        Verdict::Good => return search.unless_flaky(Finding::NothingWrong),
        Verdict::Unknown => return Ok(Finding::CannotJudge),
        Verdict::Bad => {}
    }
    while search.culprits.len() < MOST_CULPRITS {
        match search.round()? {
            Round::Cured(id) => {
                search.culprits.push(id);
                let needed = search.minimize()?;
                return search.unless_flaky(Finding::Culprits(needed));
            }
            Round::StillBad(id) => search.culprits.push(id),
            Round::Stuck(finding) => return Ok(finding),
        }
    }
    Ok(Finding::TooMany)
}

struct Bisector<'a, O> {
    oracle: &'a mut O,
    /// The steps that were off before the search began.
    given: &'a BTreeSet<String>,
    /// The steps that the search has turned off so far.
    culprits: Vec<String>,
    /// The probes that the answer rests on, with their verdicts.
    grounds: Vec<(Toggles, Verdict)>,
}

/// What came of turning off one more step.
enum Round {
    Cured(String),
    StillBad(String),
    Stuck(Finding),
}

impl<O: Oracle> Bisector<'_, O> {
    /// Finds one more step to turn off: first among the passes, and then among the combines.
    fn round(&mut self) -> Result<Round, O::Stop> {
        let mut base = Toggles::skipping(self.skips(&self.culprits));
        let (combines, passes): (Vec<_>, Vec<_>) =
            self.oracle.candidates(&base)?.into_iter().partition(|candidate| candidate.role == Role::Combine);
        let suspects = self.narrow(&passes, |from| Toggles { passes_off_from: Some(from), ..base.clone() })?;
        let holds_combines = suspects.iter().any(|pass| pass.role == Role::PassWithCombines);
        let by_pass = if holds_combines { None } else { Some(self.confirm(suspects)?) };
        if let Some(cured @ Round::Cured(_)) = by_pass {
            return Ok(cured);
        }

        let mut combines = combines.as_slice();
        if holds_combines && let [first, .., last] | [first @ last] = suspects {
            let next = passes.iter().map(|pass| pass.tick).find(|&tick| tick > last.tick);
            let inside = between(combines, first.tick, next);
            if !inside.is_empty() {
                combines = inside;
            }
            // Later passes stay off, or a second fault in one of them would hide the combine. Their cut is set at the
            // start of the suspect, because cutting combines shifts every moment after that.
            base.passes_off_from = Some(Tick(last.tick.0 + 1));
        }
        let combines = self.narrow(combines, |from| Toggles { combines_off_from: Some(from), ..base.clone() })?;
        let by_combine = self.confirm(combines)?;
        Ok(match (by_pass, by_combine) {
            (_, cured @ Round::Cured(_)) => cured,
            (Some(Round::Stuck(Finding::NotOptional)), Round::Stuck(Finding::NotOptional)) => self.without_passes()?,
            (Some(by_pass), by_combine) => by_pass.or(by_combine),
            (None, by_combine @ Round::StillBad(_)) => by_combine,
            (None, by_combine) => self.confirm(suspects)?.or(by_combine),
        })
    }

    /// Searches the combines with all optional passes off. A fault in a pass and one in a combine can each hide the
    /// other's cure.
    fn without_passes(&mut self) -> Result<Round, O::Stop> {
        let base = Toggles { passes_off_from: Some(Tick(0)), ..Toggles::skipping(self.skips(&self.culprits)) };
        let mut combines = self.oracle.candidates(&base)?;
        combines.retain(|candidate| candidate.role == Role::Combine);
        let suspects = self.narrow(&combines, |from| Toggles { combines_off_from: Some(from), ..base.clone() })?;
        self.confirm(suspects)
    }

    /// The fewest consecutive candidates within which the result turns bad. It is empty if the result is bad without
    /// any of them. `cut` gives the toggles that turn them off from a moment on.
    fn narrow<'c>(
        &mut self,
        candidates: &'c [Candidate],
        cut: impl Fn(Tick) -> Toggles,
    ) -> Result<&'c [Candidate], O::Stop> {
        // Most faults are in instruction selection, so the first cuts go around it.
        let holders = candidates.iter().filter(|candidate| candidate.role == Role::PassWithCombines).count();
        let weight = |candidate: &Candidate| match candidate.role {
            Role::PassWithCombines => candidates.len() / holders,
            _ => 1,
        };
        let mut interval = Interval::new(candidates.iter().map(weight));
        // If the cuts on either side of the suspects are judged truly, so were all those further out.
        let mut nearest = Vec::new();
        while let Some(position) = interval.next_cut() {
            self.oracle.narrowed(&candidates[interval.suspects()]);
            self.oracle.foresee(interval.outlook(position).map(|position| cut(candidates[position].tick)));
            let toggles = cut(candidates[position].tick);
            let verdict = self.oracle.verdict(&toggles)?;
            interval.learn(position, verdict);
            nearest.retain(|(_, earlier)| *earlier != verdict);
            nearest.push((toggles, verdict));
        }
        self.grounds.extend(nearest);
        Ok(&candidates[interval.suspects()])
    }

    /// Turns off each suspect alone, to see whether that cures the fault.
    fn confirm(&mut self, suspects: &[Candidate]) -> Result<Round, O::Stop> {
        let (Some(first), Some(last)) = (suspects.first(), suspects.last()) else {
            return Ok(Round::Stuck(Finding::NotOptional));
        };
        let tried = if suspects.len() <= MOST_TRIED_SINGLY { suspects } else { &[] };
        for suspect in tried {
            self.oracle.narrowed(std::slice::from_ref(suspect));
            let off = [self.culprits.as_slice(), std::slice::from_ref(&suspect.id)].concat();
            match self.verdict_with(&off)? {
                Verdict::Good => return Ok(Round::Cured(suspect.id.clone())),
                Verdict::Bad if suspects.len() == 1 => return Ok(Round::StillBad(suspect.id.clone())),
                _ => {}
            }
        }
        Ok(Round::Stuck(Finding::Range { first: first.id.clone(), last: last.id.clone() }))
    }

    /// Drops each culprit that the cure does not need.
    fn minimize(&mut self) -> Result<Vec<String>, O::Stop> {
        self.oracle.narrowed(&[]);
        let mut needed = self.culprits.clone();
        let mut index = 0;
        while index < needed.len() {
            let mut fewer = needed.clone();
            fewer.remove(index);
            if !fewer.is_empty() && self.verdict_with(&fewer)? == Verdict::Good {
                needed = fewer;
                index = 0;
            } else {
                index += 1;
            }
        }
        Ok(needed)
    }

    /// The finding, if the judge repeats its verdict on each probe that the finding rests on.
    fn unless_flaky(&mut self, finding: Finding) -> Result<Finding, O::Stop> {
        for (toggles, verdict) in self.grounds.iter().filter(|(_, verdict)| *verdict != Verdict::Unknown) {
            if self.oracle.verdict_again(toggles)? != *verdict {
                return Ok(Finding::Flaky);
            }
        }
        Ok(finding)
    }

    fn verdict_with(&mut self, off: &[String]) -> Result<Verdict, O::Stop> {
        let toggles = Toggles::skipping(self.skips(off));
        let verdict = self.oracle.verdict(&toggles)?;
        self.grounds.push((toggles, verdict));
        Ok(verdict)
    }

    fn skips(&self, off: &[String]) -> BTreeSet<String> {
        self.given.iter().chain(off).cloned().collect()
    }
}

/// The candidates from one moment up to another, or up to the end.
fn between(candidates: &[Candidate], from: Tick, until: Option<Tick>) -> &[Candidate] {
    let start = candidates.partition_point(|candidate| candidate.tick < from);
    let end = candidates.partition_point(|candidate| until.is_none_or(|until| candidate.tick < until));
    &candidates[start..end]
}

impl Round {
    /// The more useful of two results, and this one in a tie.
    fn or(self, other: Self) -> Self {
        let worth = |round: &Self| match round {
            Self::Cured(_) => 3,
            Self::StillBad(_) => 2,
            Self::Stuck(Finding::Range { .. }) => 1,
            Self::Stuck(_) => 0,
        };
        if worth(&other) > worth(&self) { other } else { self }
    }
}

#[cfg(test)]
mod tests;
