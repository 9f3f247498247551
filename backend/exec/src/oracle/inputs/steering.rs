//! Changes earlier inputs so that they reach what none has, as a fuzzer does.
//!
//! Each run says which [goals](Goal) it has met, and which it has only come near. For one that is still open, a work-item
//! that came near is followed through its input again, and the [solver](super::solver) looks for values that would have
//! taken it the other way. Those are pinned in a copy of the recipe.
//!
//! Take `for (i = 0; i < n / 256; i++)`, on inputs whose `n` is at most 128. The edge into the loop is open, and the path has
//! `n / 256 == 0` before it, so the next input has `n` = 256. That one comes near to repeating the loop, and so it goes on.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::corners::{self, Corner};
use super::generator::{BLOCK_BUDGET, Generator};
use super::recipe::{Pin, Recipe};
use super::solver::{Aim, Problem, Solution};
use super::{Input, SurveyedKernel, is_defined};
use crate::interpreter::coverage::{Goal, REPEATS};
use crate::interpreter::path::{Opening, Path, Unknown};
use crate::runtime::dispatch::{WorkItem, Workgroup};
use crate::runtime::stop::Deadline;

/// How many leads are kept for a goal, and how many paths for all goals.
const MOST_LEADS: usize = 4;
const MOST_PATHS: usize = 8;
/// How many leads are tried for an edge, and for a loop. A comparison gets one.
const EDGE_TRIES: u32 = 5;
const LOOP_TRIES: u32 = 3;
/// An input is full if it stores at least one part in this many of what the fullest does.
const FULL_SHARE: usize = 2;
/// No workgroup with a larger id is asked for, so that its grid stays within the limit.
const MOST_WORKGROUPS: u32 = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// Edges, and the first trips of loops. A verdict depends on these.
    Blocks,
    /// The outcomes of comparisons, the later trips of loops, and the edges that no full input has taken.
    Comparisons,
}

#[derive(Default)]
pub struct Steering {
    /// The goals that are not met, each with its leads from the worst to the best.
    open: BTreeMap<Goal, Vec<Lead>>,
    met: FxHashSet<Goal>,
    /// The open goals that have been met, but only where most results were masked off.
    met_in_part: FxHashSet<Goal>,
    /// The most bytes that a workgroup has stored, on average over a defined input.
    most_stored: usize,
    tries: FxHashMap<Goal, u32>,
    paths: FxHashMap<(usize, WorkItem), Path>,
    /// The steered inputs that were the first to take an edge or to repeat a loop.
    pioneers: Vec<usize>,
    /// The first of the defined inputs that have met the most goals.
    richest: Option<Lead>,
    /// The corners that are still to be tried, the last first. They are listed when the first is needed.
    corners: Option<Vec<Corner>>,
}

/// A work-item that has come near a goal, in the input of this number.
#[derive(Clone, Copy)]
struct Lead {
    input: usize,
    item: WorkItem,
    repeats: u32,
    /// How many goals that input has met. An undefined or idle one counts none, and a full one double.
    richness: usize,
}

impl Steering {
    /// Takes note of the input of this number.
    pub fn learn(&mut self, input: usize, run: &Input, is_steered: bool) {
        let expected = &run.expected;
        let goals = &expected.coverage.goals;
        let stored = run.stores.bytes / run.workgroups();
        let is_telling = is_defined(expected) && (stored > 0 || self.most_stored == 0);
        if is_telling {
            self.most_stored = self.most_stored.max(stored);
        }
        let is_full = is_telling && FULL_SHARE * stored >= self.most_stored;
        let met = 1 + goals.values().filter(|approach| approach.is_met).count();
        let richness = met * (usize::from(is_telling) + usize::from(is_full));
        if self.richest.map_or(0, |lead| lead.richness) < richness {
            let item = Workgroup::all(&expected.launch).last().map(|group| WorkItem::new(group.number, 0));
            self.richest = Some(Lead { input, item: item.unwrap_or_default(), repeats: 0, richness });
        }
        for (&goal, approach) in goals {
            let is_comparison = matches!(goal, Goal::Compared { .. });
            if self.met.contains(&goal) || (is_comparison && !is_telling) {
                continue;
            }
            if !approach.is_met {
                self.add_lead(goal, Lead { input, item: approach.item, repeats: approach.repeats, richness });
            } else if is_defined(expected) {
                let is_new = !self.met_in_part.contains(&goal);
                if is_full || is_comparison {
                    self.met.insert(goal);
                    self.open.remove(&goal);
                } else {
                    self.met_in_part.insert(goal);
                }
                if is_steered && is_new && !is_comparison && self.pioneers.last() != Some(&input) {
                    self.pioneers.push(input);
                }
            }
        }
    }

    pub fn pioneers(&self) -> impl Iterator<Item = usize> {
        self.pioneers.iter().copied()
    }

    pub fn forget_paths(&mut self) {
        self.paths = FxHashMap::default();
    }

    /// A recipe that is likely to meet an open goal of this urgency.
    pub fn next(
        &mut self,
        generator: &mut Generator,
        urgency: Urgency,
        target: SurveyedKernel,
        inputs: &[Arc<Input>],
        deadline: Deadline,
    ) -> Option<Recipe> {
        while generator.effort <= BLOCK_BUDGET && !deadline.has_passed() {
            let (goal, lead) = self.take_lead(urgency)?;
            let parent = &inputs[lead.input];
            let path = self.path(generator, target, parent, lead, deadline);
            let Some([first, last]) = path.openings.get(&goal) else {
                // No input decides it. Only for an edge is that worth asking again, of another path.
                if !matches!(goal, Goal::Edge { .. }) {
                    self.tries.insert(goal, u32::MAX);
                }
                continue;
            };
            let openings = match goal {
                Goal::Edge { .. } if first.decisions != last.decisions => vec![first, last],
                Goal::Repeats { .. } => vec![last],
                Goal::Edge { .. } | Goal::Compared { .. } => vec![first],
            };
            let solve = |opening: &Opening| {
                let decisions = &path.decisions[..opening.decisions];
                solve(generator, target, Problem { path, wanted: &opening.conditions, decisions, aim: Aim::Exactly })
            };
            let Some(mut solution) = openings.into_iter().find_map(solve) else { continue };
            if let Goal::Repeats { times, .. } = goal {
                // The solution gives one more trip, and a count mostly grows in proportion.
                solution.scale((times + 1).div_ceil(lead.repeats + 2).into());
            }
            return Some(pinned(parent, lead.item, &solution));
        }
        None
    }

    /// A recipe in which one operation has operands at one of its corners, or as near as they can come.
    pub fn next_corner(
        &mut self,
        generator: &mut Generator,
        target: SurveyedKernel,
        inputs: &[Arc<Input>],
        deadline: Deadline,
    ) -> Option<Recipe> {
        let lead = self.richest?;
        let parent = &inputs[lead.input];
        let listed = self.corners.take();
        let path = self.path(generator, target, parent, lead, deadline);
        let mut corners = listed.unwrap_or_else(|| corners::list(target, path, generator.seed));
        let recipe = std::iter::from_fn(|| corners.pop()).find_map(|corner| {
            let wanted = corner.conditions(path)?;
            let problem = Problem { path, wanted: &wanted, decisions: &path.decisions, aim: Aim::Nearly };
            Some(pinned(parent, lead.item, &solve(generator, target, problem)?))
        });
        self.corners = Some(corners);
        recipe
    }

    fn add_lead(&mut self, goal: Goal, lead: Lead) {
        let leads = self.open.entry(goal).or_default();
        let worth = |lead: &Lead| (lead.richness > 0, lead.repeats, lead.richness);
        leads.insert(leads.partition_point(|other| worth(other) < worth(&lead)), lead);
        if leads.len() > MOST_LEADS {
            leads.remove(0);
        }
    }

    /// The best lead of the goal that has been tried least.
    fn take_lead(&mut self, urgency: Urgency) -> Option<(Goal, Lead)> {
        let tries = |goal: &Goal| self.tries.get(goal).copied().unwrap_or(0);
        let urgency_of = |goal: &Goal| match *goal {
            _ if self.met_in_part.contains(goal) => Urgency::Comparisons,
            Goal::Edge { .. } => Urgency::Blocks,
            Goal::Repeats { times, .. } if times == REPEATS[0] => Urgency::Blocks,
            Goal::Repeats { .. } | Goal::Compared { .. } => Urgency::Comparisons,
        };
        let most_tries = |goal: &Goal| match goal {
            _ if self.met_in_part.contains(goal) => 1,
            Goal::Edge { .. } => EDGE_TRIES,
            Goal::Repeats { .. } => LOOP_TRIES,
            Goal::Compared { .. } => 1,
        };
        let due = self
            .open
            .iter_mut()
            .filter(|(goal, leads)| urgency_of(goal) == urgency && tries(goal) < most_tries(goal) && !leads.is_empty());
        // Long loops come last, since they cost the most.
        let (&goal, leads) = due.min_by_key(|(goal, _)| (tries(goal), matches!(goal, Goal::Repeats { .. })))?;
        let lead = leads.pop()?;
        *self.tries.entry(goal).or_default() += 1;
        Some((goal, lead))
    }

    fn path(
        &mut self,
        generator: &mut Generator,
        target: SurveyedKernel,
        input: &Input,
        lead: Lead,
        deadline: Deadline,
    ) -> &mut Path {
        let key = (lead.input, lead.item);
        if self.paths.len() >= MOST_PATHS && !self.paths.contains_key(&key) {
            self.paths.clear();
        }
        let limit = generator.limit(deadline);
        self.paths.entry(key).or_insert_with(|| generator.follow(target, &input.recipe, lead.item, limit))
    }
}

fn solve(generator: &mut Generator, target: SurveyedKernel, problem: Problem) -> Option<Solution> {
    let most_workgroups = match generator.plan.grid {
        Some(_) => [0; 3],
        None => target.survey.most_workgroups.map(|most| most.min(MOST_WORKGROUPS)),
    };
    let rng = Rng::with_seed(generator.seed ^ generator.effort);
    problem.solve(most_workgroups, rng, &mut generator.effort)
}

/// An input's recipe with a solution's values. Only the workgroup of the followed work-item runs.
fn pinned(parent: &Input, followed: WorkItem, solution: &Solution) -> Recipe {
    let mut recipe = parent.recipe.clone();
    let mut workgroup = followed.workgroup(&parent.expected.launch).id;
    for change in &solution.changes {
        match change.unknown {
            Unknown::Number { address, ty } | Unknown::Pointer { address, ty } => {
                recipe.pins.push(Pin { address, ty, bits: change.new });
            }
            Unknown::WorkgroupId { axis } => workgroup[axis] = change.new as u32,
        }
    }
    recipe.workgroups.run_only(workgroup);
    recipe.are_pins_aligned = false;
    recipe
}
