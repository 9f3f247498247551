//! Binary search where some probes cannot be judged.
//!
//! Cut `n` leaves the first `n` steps on. If cut 3 is good and cut 4 is bad, the step at position 3 is the suspect. A
//! cut that cannot be judged narrows nothing, so the search tries others around it, and may end with a range of steps.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::Verdict;

/// How many cuts are tried between two that could not be judged, before the range is accepted as it is.
const MOST_CUTS_BETWEEN_UNKNOWNS: usize = 8;

/// What is known of the cuts. The one that leaves all steps on is known to be bad.
#[derive(Clone)]
pub struct Interval {
    /// The total weight of the steps before each cut.
    weight_before: Rc<[usize]>,
    /// The last cut that is known to be good.
    good: Option<usize>,
    /// The first cut that is known to be bad.
    bad: usize,
    unknown: BTreeSet<usize>,
    tried_between_unknowns: usize,
}

impl Interval {
    /// An interval over steps with these weights, which say how likely each is to be the one.
    pub fn new(weights: impl Iterator<Item = usize>) -> Self {
        let mut weight_before = vec![0];
        weights.for_each(|weight| weight_before.push(weight_before[weight_before.len() - 1] + weight));
        let bad = weight_before.len() - 1;
        Self {
            weight_before: weight_before.into(),
            good: None,
            bad,
            unknown: BTreeSet::new(),
            tried_between_unknowns: 0,
        }
    }

    /// The positions of the steps that are still under suspicion.
    pub fn suspects(&self) -> Range<usize> {
        self.good.unwrap_or(0)..self.bad
    }

    /// The cut to try next, which halves the weight of a gap. Nothing once the search is over.
    pub fn next_cut(&mut self) -> Option<usize> {
        let Range { start, end } = self.suspects();
        if start == end {
            return None;
        }
        if self.good.is_none() && !self.unknown.contains(&0) {
            return Some(0);
        }
        let mut tried = vec![start];
        tried.extend(self.unknown.range(start + 1..end));
        tried.push(end);
        let gaps: Vec<_> = tried.windows(2).map(|pair| pair[0]..pair[1]).collect();
        let has_room = |gap: &&Range<usize>| gap.len() > 1;
        // Cuts that cannot be judged come in runs, so the gaps outside them are the ones that pay.
        let outer = [gaps.last(), gaps.first()].into_iter().flatten().find(has_room);
        let gap = match outer {
            Some(gap) => gap,
            None if self.tried_between_unknowns < MOST_CUTS_BETWEEN_UNKNOWNS => {
                self.tried_between_unknowns += 1;
                gaps.iter().filter(has_room).max_by_key(|gap| gap.len())?
            }
            None => return None,
        };
        let middle = self.weight_before[gap.start] + self.weight_before[gap.end];
        (gap.start + 1..gap.end).min_by_key(|&cut| (2 * self.weight_before[cut]).abs_diff(middle))
    }

    /// `cut` and the cuts that may follow it, the likeliest first, for spare cores to work on.
    pub fn outlook(&self, cut: usize) -> impl Iterator<Item = usize> + use<> {
        let mut futures = vec![(self.clone(), cut)];
        std::iter::from_fn(move || {
            let likeliest = (0..futures.len()).max_by_key(|&index| futures[index].0.weight())?;
            let (interval, cut) = futures.swap_remove(likeliest);
            for verdict in [Verdict::Good, Verdict::Bad] {
                let mut future = interval.clone();
                future.learn(cut, verdict);
                futures.extend(future.next_cut().map(|next| (future, next)));
            }
            Some(cut)
        })
    }

    fn weight(&self) -> usize {
        self.weight_before[self.suspects().end] - self.weight_before[self.suspects().start]
    }

    pub fn learn(&mut self, cut: usize, verdict: Verdict) {
        match verdict {
            Verdict::Good => self.good = Some(cut),
            Verdict::Bad => self.bad = cut,
            Verdict::Unknown => drop(self.unknown.insert(cut)),
        }
    }
}
