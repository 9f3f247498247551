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
use super::recipe::{Draw, Flood, Pin, Recipe, Style};
use super::solver::{Aim, Problem, Solution};
use super::{Input, Survey, SurveyedKernel, is_defined};
use crate::interpreter::coverage::{Goal, Outcome, REPEATS};
use crate::interpreter::path::{Opening, Path, Unknown};
use crate::interpreter::{Expected, Site};
use crate::runtime::dispatch::{WorkItem, Workgroup};
use crate::runtime::stop::{Deadline, Stop};

/// How many leads are kept for a goal, and how many paths for all goals.
const MOST_LEADS: usize = 4;
const MOST_PATHS: usize = 8;
/// How many leads are tried for an edge, and for a loop. A comparison gets one.
const EDGE_TRIES: u32 = 4;
const LOOP_TRIES: u32 = 3;
/// Where the solver finds no way to an edge, its best lead gets data of these styles.
const OTHER_STYLES: [Style; 3] = [Style::Zeros, Style::Small, Style::Wide];
/// An input is full if it stores at least one part in this many of what the fullest does.
const FULL_SHARE: usize = 2;
/// Each corner costs what its input does. So one that takes so many times the effort must meet a part in so many more goals.
const COSTLY_FACTOR: u64 = 2;
const COSTLY_GAIN_SHARE: usize = 5;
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
    /// For each edge, the input that it was first tried from.
    first_leads: BTreeMap<Goal, usize>,
    /// The inputs that have been tried with one of the other styles, each with its position among those.
    restyled: FxHashSet<(usize, usize)>,
    paths: FxHashMap<(usize, WorkItem), Path>,
    /// The inputs that were the first to take an edge, or were steered to repeat a loop. Input 0 is not among them.
    pioneers: Vec<usize>,
    richest: Option<Richest>,
    /// The full input whose workgroup has the largest id, with that id. The quotients that find a tile are large there.
    farthest: Option<(u32, Lead)>,
    /// The address and the value of each last pin on which a run has not ended.
    endless_pins: FxHashSet<(u64, u64)>,
    /// How often each loop has repeated in an input that stores something, up to the first of the [`REPEATS`].
    most_repeats: FxHashMap<Site, u32>,
    /// The inputs that have repeated a loop where most results were masked off, and are still to be tried with larger sizes.
    to_fill: Vec<usize>,
    /// The recipes that have been steered to, each in its [plainest form](Recipe::without_covered_pins).
    steered: Vec<Recipe>,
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

/// The first of the defined inputs that have met about the most goals. The corners are tried from it.
#[derive(Clone, Copy)]
struct Richest {
    lead: Lead,
    effort: u64,
    /// The bytes that each of its workgroups has stored.
    stored: usize,
}

impl Steering {
    /// Takes note of the input of this number.
    pub fn learn(&mut self, input: usize, run: &Input, survey: &Survey) {
        let expected = &run.expected;
        if let Some(Stop::Limit(_)) = expected.stop {
            // What is made from it would be as endless.
            self.endless_pins.extend(run.recipe.pins.last().map(|pin| (pin.address, pin.bits)));
            return;
        }
        let goals = &expected.coverage.goals;
        let stored = run.bytes_stored_per_workgroup();
        let is_telling = is_defined(expected) && (stored > 0 || self.most_stored == 0);
        if is_telling {
            self.most_stored = self.most_stored.max(stored);
        }
        let is_full = is_telling && FULL_SHARE * stored >= self.most_stored;
        let met = 1 + goals.values().filter(|approach| approach.is_met).count();
        let richness = met * (usize::from(is_telling) + usize::from(is_full));
        self.note_richness(input, expected, richness, stored);
        if is_full {
            self.note_distance(input, expected);
        }
        if is_telling {
            self.note_repeats(input, expected, is_full);
        }
        let is_of_use = goals_of_use(expected, survey);
        for (&goal, approach) in goals.iter().filter(|(goal, _)| is_of_use(goal)) {
            let is_comparison = matches!(goal, Goal::Compared { .. });
            if self.met.contains(&goal) || (is_comparison && !is_telling) {
                continue;
            }
            if !approach.is_met {
                self.add_lead(goal, Lead { input, item: approach.item, repeats: approach.repeats, richness });
            } else if is_defined(expected) {
                let is_worth_varying = is_telling && (matches!(goal, Goal::Edge { .. }) || !run.recipe.pins.is_empty());
                let is_new = !self.met_in_part.contains(&goal);
                if is_full || is_comparison {
                    self.met.insert(goal);
                    self.open.remove(&goal);
                } else {
                    self.met_in_part.insert(goal);
                }
                if input > 0 && is_new && !is_comparison && is_worth_varying && self.pioneers.last() != Some(&input) {
                    self.pioneers.push(input);
                }
            }
        }
    }

    /// A loop that has only gone round where most results are masked off has not shown what it carries in the others.
    fn note_repeats(&mut self, input: usize, expected: &Expected, is_full: bool) {
        let mut is_further = false;
        for (goal, approach) in &expected.coverage.goals {
            let Goal::Repeats { header, .. } = *goal else { continue };
            let most = self.most_repeats.entry(header).or_default();
            let repeats = approach.repeats.min(REPEATS[0]);
            is_further |= repeats > *most;
            *most = repeats.max(*most);
        }
        self.to_fill.extend((is_further && !is_full).then_some(input));
    }

    fn note_distance(&mut self, input: usize, expected: &Expected) {
        let Some(group) = Workgroup::all(&expected.launch).last() else { return };
        let id = group.id.into_iter().max().unwrap_or_default();
        if id < MOST_WORKGROUPS && id > self.farthest.map_or(0, |(farthest, _)| farthest) {
            self.farthest = Some((id, Lead { input, item: WorkItem::new(group.number, 0), repeats: 0, richness: 0 }));
        }
    }

    fn note_richness(&mut self, input: usize, expected: &Expected, richness: usize, stored: usize) {
        let effort = expected.spent.effort;
        let is_richer = |old: Richest| {
            let is_costly = effort > COSTLY_FACTOR * old.effort;
            let margin = if is_costly { old.lead.richness / COSTLY_GAIN_SHARE } else { 0 };
            // The code for the results that are masked off would never see a corner.
            let is_outgrown = FULL_SHARE * old.stored < self.most_stored && stored == self.most_stored && !is_costly;
            richness > old.lead.richness + margin || is_outgrown
        };
        if richness > 0 && self.richest.is_none_or(is_richer) {
            let item = Workgroup::all(&expected.launch).last().map(|group| WorkItem::new(group.number, 0));
            let lead = Lead { input, item: item.unwrap_or_default(), repeats: 0, richness };
            self.richest = Some(Richest { lead, effort, stored });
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
        if urgency == Urgency::Comparisons
            && let Some(input) = self.to_fill.pop()
        {
            return Some(inputs[input].recipe.with_doubled_sizes());
        }
        while generator.effort <= BLOCK_BUDGET && !deadline.has_passed() {
            let Some((goal, lead)) = self.take_lead(urgency, target.survey) else {
                return if urgency == Urgency::Blocks { self.restyled(inputs) } else { None };
            };
            let parent = &inputs[lead.input];
            let path = self.path(generator, target, parent, lead, deadline);
            let Some([first, last]) = path.openings.get(&goal) else {
                // No input decides it on this path. But the first work-item may, and tell the others through LDS.
                let first = WorkItem::new(lead.item.group(), 0);
                if urgency == Urgency::Blocks && target.survey.has_barriers && lead.item != first {
                    self.open.entry(goal).or_default().push(Lead { item: first, ..lead });
                } else if !matches!(goal, Goal::Edge { .. }) {
                    // Only for an edge is it worth asking again, of another input.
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
            let recipe = pinned(parent, lead.item, &solution);
            let is_endless = recipe.pins.last().is_some_and(|pin| self.endless_pins.contains(&(pin.address, pin.bits)));
            let plainest = recipe.without_covered_pins();
            if !is_endless && !self.steered.contains(&plainest) {
                self.steered.push(plainest);
                return Some(recipe);
            }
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
        let richest = self.richest?.lead;
        let listed = self.corners.take();
        let path = self.path(generator, target, &inputs[richest.input], richest, deadline);
        let mut corners = listed.unwrap_or_else(|| corners::list(target, path, generator.seed));
        let recipe = std::iter::from_fn(|| corners.pop()).find_map(|corner| {
            let far = self.farthest.filter(|_| corner.is_quotient_of_index(target.survey));
            let lead = far.map_or(richest, |(_, lead)| lead);
            let parent = &inputs[lead.input];
            let path = self.path(generator, target, parent, lead, deadline);
            let wanted = corner.conditions(path)?;
            let problem = Problem { path, wanted: &wanted, decisions: &path.decisions, aim: Aim::Nearly };
            let mut recipe = pinned(parent, lead.item, &solve(generator, target, problem)?);
            if let Some(is_exact) = corner.flood_is_exact() {
                let new_pins = &recipe.pins[parent.recipe.pins.len()..];
                recipe.floods = new_pins.iter().map(|&pin| Flood { pin, is_exact }).collect();
            }
            Some(recipe)
        });
        self.corners = Some(corners);
        recipe
    }

    /// The recipe of an input that has come near an edge which none has taken, with other data.
    ///
    /// That reaches what hangs on a whole sum or on other lanes, such as the branch of `tanh` for a small dot product.
    fn restyled(&mut self, inputs: &[Arc<Input>]) -> Option<Recipe> {
        let is_untaken = |goal: &Goal| self.open.contains_key(goal) && !self.met_in_part.contains(goal);
        let leads = self.first_leads.iter().filter(|(goal, _)| is_untaken(goal));
        let mut choices = leads.flat_map(|(_, &input)| (0..OTHER_STYLES.len()).map(move |style| (input, style)));
        let (input, style) = choices.find(|choice| !self.restyled.contains(choice))?;
        self.restyled.insert((input, style));
        let parent = &inputs[input].recipe;
        Some(Recipe { data_draw: Draw { style: OTHER_STYLES[style], ..parent.data_draw }, ..parent.clone() })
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
    fn take_lead(&mut self, urgency: Urgency, survey: &Survey) -> Option<(Goal, Lead)> {
        // The code has a block for each outcome of the comparison that stands for the width of a division.
        let leads_to_block = |goal: &Goal| match *goal {
            Goal::Edge { .. } => true,
            Goal::Repeats { .. } => false,
            Goal::Compared { compare, outcome, .. } => outcome != Outcome::Tie && survey.divisions.contains(&compare),
        };
        let tries = |goal: &Goal| self.tries.get(goal).copied().unwrap_or(0);
        let urgency_of = |goal: &Goal| match *goal {
            _ if self.met_in_part.contains(goal) => Urgency::Comparisons,
            _ if leads_to_block(goal) => Urgency::Blocks,
            Goal::Repeats { times, .. } if times == REPEATS[0] => Urgency::Blocks,
            _ => Urgency::Comparisons,
        };
        let most_tries = |goal: &Goal| match goal {
            _ if self.met_in_part.contains(goal) => 1,
            _ if leads_to_block(goal) => EDGE_TRIES,
            Goal::Repeats { .. } => LOOP_TRIES,
            _ => 1,
        };
        let due = self
            .open
            .iter_mut()
            .filter(|(goal, leads)| urgency_of(goal) == urgency && tries(goal) < most_tries(goal) && !leads.is_empty());
        // Long loops come last, since they cost the most.
        let (&goal, leads) = due.min_by_key(|(goal, _)| (tries(goal), matches!(goal, Goal::Repeats { .. })))?;
        let lead = leads.pop()?;
        *self.tries.entry(goal).or_default() += 1;
        if let Goal::Edge { .. } = goal {
            self.first_leads.entry(goal).or_insert(lead.input);
        }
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

/// A test of which goals of a run are worth noting. Of a run that fails an assertion, only the way past that is.
fn goals_of_use(expected: &Expected, survey: &Survey) -> impl Fn(&Goal) -> bool {
    let branch_of = |goal: &Goal| if let Goal::Edge { branch, .. } = *goal { Some(branch) } else { None };
    let fatal = expected.coverage.goals.iter().filter(|(goal, approach)| approach.is_met && survey.dooms(goal));
    let fatal_branches: FxHashSet<_> = fatal.map(|(goal, _)| branch_of(goal)).collect();
    move |goal| !survey.dooms(goal) && (fatal_branches.is_empty() || fatal_branches.contains(&branch_of(goal)))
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
