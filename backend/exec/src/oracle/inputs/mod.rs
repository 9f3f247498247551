//! Finds inputs on which a kernel's IR is defined, and which reach all of it.
//!
//! Random bytes would make most kernels undefined at once, by an index out of bounds, an overflow under `nsw` or a race. So
//! a [`survey`] of the IR first finds the [`roles`] of its arguments and loads, and [`values`] draws a value that suits each.
//! Buffers are not filled in advance: the interpreter asks for a value when the kernel first loads it, and a buffer grows
//! to hold what is touched.
//!
//! Take `out[id] = table[index[id]] + 1`, with `nsw`. The loads from `index` get small numbers, and those from `table` get
//! edge values. If work-item 7 draws `INT_MAX`, its sum is poison. Then only that work-item draws again, and the others keep
//! their values.
//!
//! | Module | Job |
//! |---|---|
//! | [`generator`] | Decides what kind of input comes next, within the budgets |
//! | [`schedule`], [`shapes`], [`layouts`] | Write a [`recipe`] for an input from scratch |
//! | [`steering`], [`corners`], [`solver`] | Change a recipe so that it reaches something new |
//! | [`launch`], [`mend`] | Run a recipe, and change it until the IR is defined on it |
//! | [`ahead`] | Does that on other cores |
//!
//! A kernel that needs consistent structures in memory, or the inverse of a hash, may get no input that reaches all of it.
//! The inputs depend only on the IR, the criteria and the seed, never on the code.

mod ahead;
mod corners;
mod edges;
mod generator;
mod intrinsics;
mod launch;
mod layouts;
mod mend;
mod recipe;
mod resources;
mod roles;
mod schedule;
mod shapes;
mod slice;
mod solver;
mod steering;
mod stores;
mod survey;
mod values;

use std::sync::Arc;

pub use self::ahead::Plainer;
use self::generator::Generator;
pub use self::intrinsics::Traits;
use self::recipe::{OnRace, Recipe};
pub use self::shapes::{Cut, LaunchSize};
pub use self::stores::{Freedom, Stores};
pub use self::survey::{Survey, stated_range};
use super::{Criteria, FloatCases};
use crate::interpreter::{Expected, Program, Work};
use crate::runtime::dispatch::Workgroup;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::LaunchPlan;
use crate::runtime::stop::Deadline;

/// The inputs of one kernel. They are drawn as they are needed.
pub struct Inputs {
    program: Arc<Program>,
    kernel: Kernel,
    pub survey: Survey,
    generator: Generator,
    drawn: Vec<Arc<Input>>,
    is_finished: bool,
}

/// One input, with what the interpreter makes of it.
pub struct Input {
    recipe: Recipe,
    pub expected: Expected,
    pub stores: Stores,
    /// Whether the IR has taken an edge after which it must trap, as when an assertion fails.
    pub is_doomed: bool,
    /// The special floats that have been generated for it.
    pub float_cases: FloatCases,
}

/// The kernel that inputs are drawn for.
#[derive(Clone, Copy)]
struct SurveyedKernel<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    survey: &'a Survey,
}

impl Inputs {
    /// `plan` is what is not to be generated, and has been fitted to the kernel.
    pub fn new(program: &Arc<Program>, kernel: &Kernel, plan: LaunchPlan, criteria: &Criteria) -> Self {
        let survey = Survey::of(program, kernel);
        let generator = Generator::new(criteria.seed, criteria.step_limit, plan, criteria.ignored.clone(), &survey);
        let program = Arc::clone(program);
        Self { program, kernel: kernel.clone(), survey, generator, drawn: Vec::new(), is_finished: false }
    }

    /// The input of this number, which is drawn if it is the next. It is `None` once there are enough.
    pub fn get(&mut self, number: usize, deadline: Deadline) -> Option<Arc<Input>> {
        if number == self.drawn.len() && !self.is_finished {
            let target = SurveyedKernel { program: &self.program, kernel: &self.kernel, survey: &self.survey };
            let next = self.generator.next(target, &self.drawn, deadline);
            self.is_finished = next.is_none();
            self.drawn.extend(next.map(Arc::new));
        }
        self.drawn.get(number).cloned()
    }

    /// See [`Plainer`].
    fn without(&self, input: &Input, cases: &FloatCases, deadline: Deadline) -> Option<Arc<Input>> {
        let mut recipe = input.recipe.clone();
        recipe.avoided.extend(cases);
        let limit = Work { effort: 2 * input.expected.spent.effort, ..self.generator.limit(deadline) };
        let target = SurveyedKernel { program: &self.program, kernel: &self.kernel, survey: &self.survey };
        let plainer = self.generator.run_unpaid(target, recipe, limit);
        is_defined(&plainer.expected).then(|| Arc::new(plainer))
    }

    /// The inputs so far, by number.
    pub fn drawn(&self) -> &[Arc<Input>] {
        &self.drawn
    }

    /// The shape of workgroup that has been found to cure a race, if one was needed.
    pub fn found_workgroup(&self) -> Option<[u32; 3]> {
        self.generator.found_workgroup
    }

    /// The smallest size that a launch has had to be cut to, and why.
    pub fn deepest_cut(&self) -> Option<(LaunchSize, &Cut)> {
        self.generator.cuts.last_key_value().map(|(&size, cut)| (size, cut))
    }
}

impl Input {
    /// How many work-items run.
    pub fn items(&self) -> u64 {
        Workgroup::all(&self.expected.launch).map(|group| u64::from(group.items())).sum()
    }

    pub fn workgroups(&self) -> usize {
        Workgroup::all(&self.expected.launch).count()
    }

    fn bytes_stored_per_workgroup(&self) -> usize {
        self.stores.bytes / self.workgroups()
    }

    /// Whether no race was allowed for in it.
    pub fn is_free_of_races(&self) -> bool {
        self.recipe.on_race == OnRace::Mend
    }

    /// Whether it was drawn without edge values.
    pub fn is_ordinary(&self) -> bool {
        self.recipe.data_draw.style.is_ordinary() && self.float_cases.is_empty()
    }
}

/// Whether the IR has run to its end, with no undefined behaviour.
pub fn is_defined(expected: &Expected) -> bool {
    expected.stop.is_none() && expected.undefined.is_none()
}
