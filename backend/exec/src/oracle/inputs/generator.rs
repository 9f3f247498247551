//! Decides which input comes next, and when there are enough.
//!
//! | Inputs | Are | Until |
//! |---|---|---|
//! | Ordinary | The rows of the [schedule](super::schedule) | There are [`ORDINARY_INPUTS`] |
//! | Steered | Earlier ones, [changed](super::steering) to reach what none has | No goal is left that can be solved for |
//! | Layouts | Empty, flipped and vast tensors, crowded indexes and the [last workgroup](super::layouts) | Each has had its turn |
//! | Edges | The rows again, with edge values | There are [`EDGE_INPUTS`], and enough work-items |
//! | Corners | An ordinary one, with one operation at a [corner](super::corners) | There are [`CORNER_INPUTS`] |
//!
//! Each kind also has a budget. So a fault shows first on the most ordinary input that has it. Work is measured in the
//! interpreter's effort and not in time, so the inputs are the same on any machine.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::ahead::Foreseen;
use super::recipe::{OnRace, Recipe};
use super::shapes::{Cut, LaunchSize};
use super::steering::{Steering, Urgency};
use super::survey::Survey;
use super::{Input, SurveyedKernel, is_defined};
use crate::interpreter::Work;
use crate::oracle::FloatCases;
use crate::runtime::launch::LaunchPlan;
use crate::runtime::stop::Deadline;

const ORDINARY_INPUTS: usize = 20;
/// More are drawn until all inputs together have `ENOUGH_ITEMS` work-items, up to `MOST_EDGE_INPUTS`.
const EDGE_INPUTS: usize = 36;
const MOST_EDGE_INPUTS: usize = 144;
const ENOUGH_ITEMS: u64 = 2048;
const CORNER_INPUTS: usize = 24;
/// A kernel that divides by a variable gets this many even if they are costly, since a matmul finds its tile by dividing.
const QUOTIENT_INPUTS: usize = 4;
/// How many inputs are steered to the outcomes of comparisons, and to blocks and loops.
const COMPARISON_INPUTS: usize = 24;
const BLOCK_INPUTS: usize = 400;

/// What each kind of input may take.
const ORDINARY_BUDGET: Allowance = Allowance { effort: 6_000_000, workgroups: 5 };
const COMPARISON_BUDGET: Allowance = Allowance { effort: 4_000_000, workgroups: 5 };
const LAYOUT_BUDGET: Allowance = Allowance { effort: 4_000_000, workgroups: 0 };
const EDGE_BUDGET: Allowance = Allowance { effort: 6_000_000, workgroups: 3 };
const CORNER_BUDGET: Allowance = Allowance { effort: 2_000_000, workgroups: 0 };
/// The effort after which no input is begun, but for a second one and those that are steered to blocks.
pub(super) const WHOLE_BUDGET: u64 = 80_000_000;
pub(super) const BLOCK_BUDGET: u64 = 2 * WHOLE_BUDGET;
/// After a run of more effort than this, later inputs get smaller bounds, down to the least.
const LONG_RUN: u64 = 1_000_000;
pub(super) const LEAST_BOUND: u64 = 16;
/// No input is scheduled once the failed ones outnumber the defined ones by this many.
const MOST_FAILURES: usize = 8;

/// Shorter runs end before another thread would have begun them.
const LEAST_EFFORT_FOR_A_THREAD: u64 = 20_000;

/// After this many inputs the most work-items get another chance, in case a race was only bad luck.
const LARGEST_SIZE_RETRIES: [usize; 2] = [12, 24];

pub struct Generator {
    pub(super) seed: u64,
    pub(super) step_limit: u64,
    /// What is not to be generated. It has been fitted to the kernel.
    pub(super) plan: LaunchPlan,
    pub(super) avoided: FloatCases,
    /// The size of the last defined input, which the next one starts with.
    pub(super) launch_size: LaunchSize,
    /// The last trouble that has made a launch smaller, by the size that it has led to.
    pub(super) cuts: BTreeMap<LaunchSize, Cut>,
    pub(super) shape_searches: u32,
    /// The bound that runs have been cut down to, since larger ones take too long.
    pub(super) largest_bound: u64,
    /// The shape of workgroup that has cured a race.
    pub(super) found_workgroup: Option<[u32; 3]>,
    pub(super) needs_aligned_sizes: bool,
    /// Whether a defined input has stored anything.
    pub(super) has_stored: bool,
    /// The effort for one workgroup of the first defined input.
    pub(super) workgroup_effort: Option<u64>,
    /// The effort of all attempts together.
    pub(super) effort: u64,
    pub(super) drawn: usize,
    /// How many scheduled inputs were defined, and how many could not be mended.
    defined: usize,
    failures: usize,
    /// The work-items of all defined inputs together.
    items: u64,
    ordinary: Spending,
    blocks: Spending,
    comparisons: Spending,
    layouts: Spending,
    edges: Spending,
    corners: Spending,
    steering: Steering,
    /// How many layouts have had their turn, and the inputs of the last one that are still to come.
    layouts_tried: usize,
    laid_out: VecDeque<Input>,
    /// How many scheduled recipes are run [at once](super::ahead).
    pub(super) side_by_side: usize,
    pub(super) foreseen: Vec<Foreseen>,
}

/// An effort, which stretches to that of so many workgroups if those are large.
pub(super) struct Allowance {
    pub effort: u64,
    pub workgroups: u64,
}

/// What has gone into one kind of input.
#[derive(Clone, Copy, Default)]
struct Spending {
    inputs: usize,
    effort: u64,
}

impl Spending {
    fn add(&mut self, inputs: usize, effort: u64) {
        self.inputs += inputs;
        self.effort += effort;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Ordinary,
    Steered(Urgency),
    Layout,
    Edges,
    Corner,
}

/// The next input is of the first kind that has room for one.
const KINDS: [Kind; 6] = [
    Kind::Ordinary,
    Kind::Steered(Urgency::Blocks),
    Kind::Steered(Urgency::Comparisons),
    Kind::Layout,
    Kind::Edges,
    Kind::Corner,
];

impl Generator {
    pub fn new(seed: u64, step_limit: u64, plan: LaunchPlan, avoided: FloatCases, survey: &Survey) -> Self {
        Self {
            seed,
            step_limit,
            plan,
            avoided,
            launch_size: LaunchSize::largest(survey),
            cuts: BTreeMap::new(),
            shape_searches: 0,
            largest_bound: u64::MAX,
            found_workgroup: None,
            needs_aligned_sizes: false,
            has_stored: false,
            workgroup_effort: None,
            effort: 0,
            drawn: 0,
            defined: 0,
            failures: 0,
            items: 0,
            ordinary: Spending::default(),
            blocks: Spending::default(),
            comparisons: Spending::default(),
            layouts: Spending::default(),
            edges: Spending::default(),
            corners: Spending::default(),
            steering: Steering::default(),
            layouts_tried: 0,
            laid_out: VecDeque::new(),
            side_by_side: 1,
            foreseen: Vec::new(),
        }
    }

    /// The input that follows the `earlier` ones. It is undefined only if no attempt has helped.
    pub fn next(&mut self, target: SurveyedKernel, earlier: &[Arc<Input>], deadline: Deadline) -> Option<Input> {
        if self.plan.is_complete() {
            let limit = Work { steps: self.step_limit, effort: u64::MAX, deadline };
            return earlier.is_empty().then(|| self.run(target, self.ordinary_recipe(target, 0), limit));
        }
        for kind in KINDS {
            if !self.has_room_for(kind, target.survey) {
                continue;
            }
            let effort_before = self.effort;
            let input = self.draw(kind, target, earlier, deadline);
            let effort = self.effort - effort_before;
            self.spending(kind).add(usize::from(input.is_some()), effort);
            if let Some(input) = input {
                self.learn(kind, &input, target.survey);
                return Some(input);
            }
        }
        self.steering.forget_paths();
        self.foreseen.clear();
        None
    }

    fn draw(
        &mut self,
        kind: Kind,
        target: SurveyedKernel,
        earlier: &[Arc<Input>],
        deadline: Deadline,
    ) -> Option<Input> {
        match kind {
            Kind::Ordinary | Kind::Edges => {
                let recipe = self.scheduled_recipe(kind, target, earlier);
                if self.foreseen.iter().all(|foreseen| foreseen.input.recipe != recipe) {
                    self.run_ahead(kind, target, earlier, deadline);
                }
                Some(self.mend(target, recipe, deadline))
            }
            Kind::Layout => {
                if self.laid_out.is_empty() {
                    let layout = self.layouts(target).nth(self.layouts_tried)?;
                    self.layouts_tried += 1;
                    self.laid_out = self.inputs_with_layout(layout, target, deadline).into();
                }
                self.laid_out.pop_front()
            }
            Kind::Steered(_) | Kind::Corner => {
                let recipe = self.steered_recipe(kind, target, earlier, deadline)?;
                Some(self.mend_steered(target, recipe, deadline))
            }
        }
    }

    fn scheduled_recipe(&self, kind: Kind, target: SurveyedKernel, earlier: &[Arc<Input>]) -> Recipe {
        if kind == Kind::Ordinary {
            return self.ordinary_recipe(target, self.ordinary.inputs);
        }
        let pioneers: Vec<_> = self.steering.pioneers().map(|number| &*earlier[number]).collect();
        let stored =
            |input: &&Arc<Input>| if is_defined(&input.expected) { input.bytes_stored_per_workgroup() } else { 0 };
        let worth = |input: &&Arc<Input>| (stored(input), input.expected.coverage.blocks().count());
        let fullest = earlier.iter().rev().max_by_key(worth).expect("ordinary inputs come first");
        self.edge_recipe(target, self.edges.inputs, fullest, &pioneers)
    }

    /// Runs the next recipes of a kind side by side, as far as its budget is likely to go.
    fn run_ahead(&mut self, kind: Kind, target: SurveyedKernel, earlier: &[Arc<Input>], deadline: Deadline) {
        let Some(effort) = self.workgroup_effort.filter(|&effort| effort > LEAST_EFFORT_FOR_A_THREAD) else { return };
        let spent = *self.spending(kind);
        let drawn = self.drawn;
        let mut recipes = Vec::new();
        while recipes.len() < self.side_by_side && self.has_room_for(kind, target.survey) {
            recipes.push(self.scheduled_recipe(kind, target, earlier));
            self.drawn += 1;
            self.spending(kind).add(1, effort);
        }
        *self.spending(kind) = spent;
        self.drawn = drawn;
        if recipes.len() > 1 {
            self.foresee(target, recipes, self.limit(deadline));
        }
    }

    fn steered_recipe(
        &mut self,
        kind: Kind,
        target: SurveyedKernel,
        earlier: &[Arc<Input>],
        deadline: Deadline,
    ) -> Option<Recipe> {
        let mut steering = std::mem::take(&mut self.steering);
        let recipe = match kind {
            Kind::Steered(urgency) => steering.next(self, urgency, target, earlier, deadline),
            _ => steering.next_corner(self, target, earlier, deadline),
        };
        self.steering = steering;
        recipe
    }

    fn has_room_for(&self, kind: Kind, survey: &Survey) -> bool {
        let is_within = |spending: Spending, Allowance { effort, workgroups }| {
            let stretched =
                self.workgroup_effort.map_or(WHOLE_BUDGET, |each| (workgroups * each).min(WHOLE_BUDGET / 2));
            // Other kernels are large only by their bounds, which can shrink.
            let is_large_by_nature = survey.has_matrices || !survey.roles.has_bounds;
            spending.effort <= if is_large_by_nature { effort.max(stretched) } else { effort }
                && self.effort <= WHOLE_BUDGET
        };
        let keeps_failing = self.failures >= self.defined + MOST_FAILURES;
        match kind {
            // However long it takes, a workgroup other than the first must run.
            Kind::Ordinary if self.drawn == 1 && self.defined == 1 && survey.group_ids.contains(&true) => true,
            Kind::Ordinary => {
                self.ordinary.inputs < ORDINARY_INPUTS && is_within(self.ordinary, ORDINARY_BUDGET) && !keeps_failing
            }
            Kind::Steered(Urgency::Blocks) => self.blocks.inputs < BLOCK_INPUTS && self.effort <= BLOCK_BUDGET,
            Kind::Steered(Urgency::Comparisons) => {
                self.comparisons.inputs < COMPARISON_INPUTS && is_within(self.comparisons, COMPARISON_BUDGET)
            }
            Kind::Layout => !self.laid_out.is_empty() || is_within(self.layouts, LAYOUT_BUDGET),
            Kind::Edges => {
                let wanted = if self.items < ENOUGH_ITEMS { MOST_EDGE_INPUTS } else { EDGE_INPUTS };
                self.edges.inputs < wanted && is_within(self.edges, EDGE_BUDGET) && !keeps_failing
            }
            Kind::Corner => {
                let is_cheap = self.workgroup_effort.is_some_and(|effort| effort < CORNER_BUDGET.effort);
                let is_affordable = is_cheap && is_within(self.corners, CORNER_BUDGET);
                let is_owed = self.corners.inputs < QUOTIENT_INPUTS && survey.has_variable_divisor;
                self.corners.inputs < CORNER_INPUTS && (is_affordable || (is_owed && self.effort <= WHOLE_BUDGET))
            }
        }
    }

    fn spending(&mut self, kind: Kind) -> &mut Spending {
        match kind {
            Kind::Ordinary => &mut self.ordinary,
            Kind::Steered(Urgency::Blocks) => &mut self.blocks,
            Kind::Steered(Urgency::Comparisons) => &mut self.comparisons,
            Kind::Layout => &mut self.layouts,
            Kind::Edges => &mut self.edges,
            Kind::Corner => &mut self.corners,
        }
    }

    fn learn(&mut self, kind: Kind, input: &Input, survey: &Survey) {
        let expected = &input.expected;
        let is_scheduled = matches!(kind, Kind::Ordinary | Kind::Edges) && input.recipe.on_race == OnRace::Mend;
        if is_defined(expected) {
            self.workgroup_effort.get_or_insert(expected.spent.effort / input.workgroups() as u64);
            self.items += input.items();
            let bound = input.recipe.sizes.bound;
            if is_scheduled && !survey.has_matrices && expected.spent.effort > LONG_RUN && bound > LEAST_BOUND {
                self.largest_bound = self.largest_bound.min((bound / 4).max(LEAST_BOUND));
            }
            self.has_stored |= expected.has_stored();
            self.defined += usize::from(is_scheduled);
        } else {
            self.failures += usize::from(is_scheduled);
        }
        self.steering.learn(self.drawn, input, survey);
        self.drawn += 1;
        if LARGEST_SIZE_RETRIES.contains(&self.drawn) {
            self.launch_size = LaunchSize::largest(survey);
        }
    }
}
