//! Finds the moment at which the program turns from right to wrong, by halving.
//!
//! The program is right before the first moment and wrong at the last. A moment that cannot be run tells nothing, so the
//! answer is a range, which mostly has one moment in it. These would mislead plain halving:
//!
//! - A fault may be undone by a later step, and another fault follow. So if the wrong values that are found are not the
//!   final code's, the search looks for a later moment that is right, and goes on from there. If there is none and
//!   they are not even in the final code's places, it searches on for the step that spoils those.
//! - A DAG may only seem wrong, since it is run among blocks in other states, or is pieced together from a log. So the search
//!   also goes on if the program is right at the end of the phase or of the pass.
//! - A step may give any value to what was open before it. If one combine makes a result poison and a later one folds that
//!   to 0, the values first differ after the second, but the fault is the first's. So the moment before is run again with
//!   all that it leaves open spoiled. If that is wrong in the same places, the search is repeated in that manner.
//!
//! The look for a later moment that is right takes strides that double. So of two faults that spoil the same places, it can
//! name the first though a later step undoes that.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use gcndbg_exec::{Judgement, UndefPolicy, Verdict, Version};
use gcndbg_passes::bisect::{self, Interval};
use rayon::prelude::*;

use super::stages::{Moment, Stages};
use crate::bisect::lookahead::probes_at_once;

/// Gives the program at a position among the moments.
pub type Versions<'a> = &'a (dyn Fn(usize, Moment) -> Result<Version, String> + Sync);

pub struct Located {
    /// The positions of the moments that may be at fault. The program is right before the first, and wrong at the last.
    pub suspects: Range<usize>,
    /// If the suspects only leave the result open, these are the later moments at which it gets a wrong value.
    pub comes_true: Option<Range<usize>>,
    /// The judgement of each moment that was run, by its position.
    pub judgements: BTreeMap<usize, Judgement>,
}

struct MomentSearch<'a> {
    stages: &'a Stages<'a>,
    moments: &'a [Moment],
    versions: Versions<'a>,
    undef_policy: UndefPolicy,
    judgements: BTreeMap<usize, Judgement>,
    /// What spare cores have judged before it was asked for. It is kept apart, so that the answer does not depend on the machine.
    run_ahead: HashMap<usize, Judgement>,
}

/// `last` is the judgement of the last moment: wrong, or undefined with results that differ.
pub fn locate(stages: &Stages, moments: &[Moment], versions: Versions, last: &Judgement) -> Located {
    let search = |undef_policy| MomentSearch {
        stages,
        moments,
        versions,
        undef_policy,
        judgements: BTreeMap::new(),
        run_ahead: HashMap::new(),
    };
    let is_input_undefined = last.verdict == Verdict::Undefined;
    let last = &Judgement { verdict: Verdict::Wrong, ..last.clone() };
    let mut plain = search(UndefPolicy::Benign);
    plain.judgements.insert(moments.len() - 1, last.clone());
    let suspects = plain.find_lasting_fault(0..moments.len(), last);
    if let Some(before) = suspects.start.checked_sub(1) {
        let mut adversarial = search(UndefPolicy::Adversarial);
        let wrong = &plain.judgements[&(suspects.end - 1)];
        if covers(adversarial.judge(before), wrong) {
            let open = adversarial.judgements[&before].clone();
            let opening = adversarial.find_lasting_fault(0..before + 1, &open);
            // Poison that the input already has is no step's doing.
            let is_open_in_input = is_input_undefined && opening.start == 0;
            if !is_open_in_input {
                return Located { suspects: opening, comes_true: Some(suspects), judgements: adversarial.judgements };
            }
        }
    }
    Located { suspects, comes_true: None, judgements: plain.judgements }
}

impl MomentSearch<'_> {
    fn judge(&mut self, position: usize) -> &Judgement {
        if !self.judgements.contains_key(&position) {
            let judgement = self.run_ahead.remove(&position).unwrap_or_else(|| self.run(position));
            self.judgements.insert(position, judgement);
        }
        &self.judgements[&position]
    }

    /// Unless the first of these positions has been run, runs it together with the next ones.
    fn run_with_next(&mut self, positions: impl Iterator<Item = usize>) {
        let is_new =
            |position: &usize| !self.judgements.contains_key(position) && !self.run_ahead.contains_key(position);
        let positions: Vec<_> = positions.take(probes_at_once()).take_while(is_new).collect();
        let judgements: Vec<_> = positions.into_par_iter().map(|position| (position, self.run(position))).collect();
        self.run_ahead.extend(judgements);
    }

    fn run(&self, position: usize) -> Judgement {
        match (self.versions)(position, self.moments[position]) {
            Ok(version) => self.stages.checker.judge(&version, self.undef_policy),
            Err(why) => Judgement::new(Verdict::Unknown, why),
        }
    }

    /// Halves `within`, and passes over a fault that a later step happens to undo. `last` is how its last moment is wrong.
    fn find_lasting_fault(&mut self, mut within: Range<usize>, last: &Judgement) -> Range<usize> {
        loop {
            let suspects = self.halve(within.clone(), |_| true);
            if let Some(right) = self.right_end_around(suspects.end - 1, within.end) {
                within.start = right + 1;
                continue;
            }
            if is_alike(&self.judgements[&(suspects.end - 1)], last) {
                return suspects;
            }
            let strides = (0..usize::BITS).map(|power| 1 << power);
            let mut later = strides.map(|stride| suspects.end - 1 + stride).take_while(|&later| later < within.end);
            match later.find(|&later| self.judge(later).verdict == Verdict::Right) {
                Some(right) => within.start = right + 1,
                None => return self.second_fault(suspects.end..within.end, last).unwrap_or(suspects),
            }
        }
    }

    /// The moments at which the program turns wrong as `last` is, provided that it is not wrong in those places before.
    fn second_fault(&mut self, within: Range<usize>, last: &Judgement) -> Option<Range<usize>> {
        if within.is_empty() {
            return None;
        }
        let is_same_fault = |judgement: &Judgement| match last.mismatches.is_empty() {
            true => judgement.mismatches.is_empty(),
            false => !judgement.mismatches.is_empty() && !is_apart(judgement, last),
        };
        let suspects = self.halve(within, is_same_fault);
        let before = self.judge(suspects.start - 1);
        (before.verdict == Verdict::Right || is_apart(before, last)).then_some(suspects)
    }

    /// The end of the phase or the pass around this position, if that is before `limit` and the program is right there.
    fn right_end_around(&mut self, position: usize, limit: usize) -> Option<usize> {
        let ends = self.stages.ends_around(self.moments[position]);
        let moments = self.moments;
        let mut later = (position + 1..limit).filter(|&later| ends.contains(&moments[later]));
        later.find(|&later| self.judge(later).verdict == Verdict::Right)
    }

    /// Narrows the suspects as far as they can be run. The program is right before `within`, and wrong at its last moment.
    /// A moment that is wrong counts as right unless its judgement `is_the_fault`.
    fn halve(&mut self, within: Range<usize>, is_the_fault: impl Fn(&Judgement) -> bool) -> Range<usize> {
        let mut interval = Interval::new(within.clone().map(|_| 1));
        interval.learn(0, bisect::Verdict::Good);
        // A cut counts the moments before it, and the last of those is run.
        let position = |cut| within.start + cut - 1;
        while let Some(cut) = interval.next_cut() {
            self.run_with_next(interval.outlook(cut).map(position));
            let judgement = self.judge(position(cut));
            let verdict = match judgement.verdict {
                Verdict::Wrong if is_the_fault(judgement) => bisect::Verdict::Bad,
                Verdict::Right | Verdict::Wrong => bisect::Verdict::Good,
                _ => bisect::Verdict::Unknown,
            };
            interval.learn(cut, verdict);
        }
        within.start + interval.suspects().start..within.start + interval.suspects().end
    }
}

/// Whether two judgements have the same wrong values in the same places.
fn is_alike(one: &Judgement, other: &Judgement) -> bool {
    let values =
        |judgement: &Judgement| judgement.mismatches.iter().map(|each| each.actual.clone()).collect::<Vec<_>>();
    !one.mismatches.is_empty() && covers(one, other) && values(one) == values(other)
}

/// Whether two judgements list all their wrong places, and have none in common.
fn is_apart(one: &Judgement, other: &Judgement) -> bool {
    let is_whole = |judgement: &Judgement| {
        !judgement.mismatches.is_empty() && judgement.mismatches.len() == judgement.mismatch_count
    };
    is_whole(one) && is_whole(other) && places(one).is_disjoint(&places(other))
}

fn places(judgement: &Judgement) -> HashSet<(&str, i64)> {
    judgement.mismatches.iter().map(|each| (each.buffer.as_str(), each.offset)).collect()
}

/// Whether `one` is wrong wherever `other` is. Two runs that are cut short have no places, but must end in the same way.
fn covers(one: &Judgement, other: &Judgement) -> bool {
    let ending = |judgement: &Judgement| judgement.findings.first().map(|finding| finding.kind);
    one.verdict == Verdict::Wrong
        && (!one.mismatches.is_empty() || ending(one) == ending(other))
        && one.mismatches.is_empty() == other.mismatches.is_empty()
        && places(one).is_superset(&places(other))
}
