//! Finds the moment at which right turns to wrong, by halving.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use gcndbg_exec::{Judgement, UndefPolicy, Verdict, Version};
use gcndbg_passes::bisect::{self, Interval};
use rayon::prelude::*;

use super::stages::{Moment, Stages};
use crate::bisect::lookahead::probes_at_once;

/// Gives the program at a position among the moments.
pub type Versions<'a> = &'a (dyn Fn(usize, Moment) -> Result<Version, String> + Sync);

pub struct Located {
    /// Positions among the moments. The program is right before the first, and wrong at the last.
    pub suspects: Range<usize>,
    /// Whether it is wrong only if what the program leaves open turns out badly. Then this is where that does.
    pub comes_true: Option<Range<usize>>,
    /// Each moment that was run.
    pub judgements: BTreeMap<usize, Judgement>,
}

struct Search<'a> {
    stages: &'a Stages<'a>,
    moments: &'a [Moment],
    versions: Versions<'a>,
    undef_policy: UndefPolicy,
    judgements: BTreeMap<usize, Judgement>,
    /// Made by spare cores. Kept apart, so that the answer does not depend on the machine.
    foreseen: HashMap<usize, Judgement>,
}

/// `last` is the judgement of the last moment, which is wrong.
pub fn locate(stages: &Stages, moments: &[Moment], versions: Versions, last: &Judgement) -> Located {
    let search = |undef_policy| Search {
        stages,
        moments,
        versions,
        undef_policy,
        judgements: BTreeMap::new(),
        foreseen: HashMap::new(),
    };
    let mut plain = search(UndefPolicy::Benign);
    plain.judgements.insert(moments.len() - 1, last.clone());
    let suspects = plain.lasting(0..moments.len(), last);
    // A step may give any value to what was open before it. Then the fault lies with the step that left it open.
    if let Some(before) = suspects.start.checked_sub(1) {
        let mut adversarial = search(UndefPolicy::Adversarial);
        let wrong = &plain.judgements[&(suspects.end - 1)];
        if covers(adversarial.judge(before), wrong) {
            let open = adversarial.judgements[&before].clone();
            return Located {
                suspects: adversarial.lasting(0..before + 1, &open),
                comes_true: Some(suspects),
                judgements: adversarial.judgements,
            };
        }
    }
    Located { suspects, comes_true: None, judgements: plain.judgements }
}

impl Search<'_> {
    fn judge(&mut self, position: usize) -> &Judgement {
        if !self.judgements.contains_key(&position) {
            let judgement = self.foreseen.remove(&position).unwrap_or_else(|| self.run(position));
            self.judgements.insert(position, judgement);
        }
        &self.judgements[&position]
    }

    /// Unless the first of these positions has been run, runs it together with the next ones.
    fn foresee(&mut self, positions: impl Iterator<Item = usize>) {
        let is_new =
            |position: &usize| !self.judgements.contains_key(position) && !self.foreseen.contains_key(position);
        let positions: Vec<_> = positions.take(probes_at_once()).take_while(is_new).collect();
        let judgements: Vec<_> = positions.into_par_iter().map(|position| (position, self.run(position))).collect();
        self.foreseen.extend(judgements);
    }

    fn run(&self, position: usize) -> Judgement {
        match (self.versions)(position, self.moments[position]) {
            Ok(version) => self.stages.checker.judge(&version, self.undef_policy),
            Err(why) => Judgement::new(Verdict::Unknown, why),
        }
    }

    /// Passes over a fault that a later step happens to undo.
    fn lasting(&mut self, mut within: Range<usize>, last: &Judgement) -> Range<usize> {
        loop {
            let suspects = self.halve(within.clone());
            if is_alike(&self.judgements[&(suspects.end - 1)], last) {
                return suspects;
            }
            let mut later =
                (0..usize::BITS).map(|power| suspects.end - 1 + (1 << power)).take_while(|&later| later < within.end);
            match later.find(|&later| self.judge(later).verdict == Verdict::Right) {
                Some(right) => within.start = right + 1,
                None => return suspects,
            }
        }
    }

    /// The program is right before `within`, and wrong at its last moment.
    fn halve(&mut self, within: Range<usize>) -> Range<usize> {
        let mut interval = Interval::new(within.clone().map(|_| 1));
        interval.learn(0, bisect::Verdict::Good);
        while let Some(cut) = interval.next_cut() {
            self.foresee(interval.outlook(cut).map(|cut| within.start + cut - 1));
            let verdict = match self.judge(within.start + cut - 1).verdict {
                Verdict::Right => bisect::Verdict::Good,
                Verdict::Wrong => bisect::Verdict::Bad,
                _ => bisect::Verdict::Unknown,
            };
            interval.learn(cut, verdict);
        }
        within.start + interval.suspects().start..within.start + interval.suspects().end
    }
}

fn is_alike(one: &Judgement, other: &Judgement) -> bool {
    let values =
        |judgement: &Judgement| judgement.mismatches.iter().map(|each| each.actual.clone()).collect::<Vec<_>>();
    !one.mismatches.is_empty() && covers(one, other) && values(one) == values(other)
}

/// Whether `one` is wrong wherever `other` is.
fn covers(one: &Judgement, other: &Judgement) -> bool {
    let places = |judgement: &Judgement| -> Vec<_> {
        judgement.mismatches.iter().map(|each| (each.buffer.clone(), each.offset)).collect()
    };
    let (own, others) = (places(one), places(other));
    one.verdict == Verdict::Wrong
        && own.is_empty() == others.is_empty()
        && others.iter().all(|place| own.contains(place))
}
