//! Finds inputs on which a kernel is defined.
//!
//! An input is drawn and given to the reference. If that finds it undefined, the work-items at fault get other values,
//! plainer ones each time. If work-items race, other shapes of the workgroup are tried, and then fewer work-items.

mod intrinsics;
mod roles;
mod shapes;
mod survey;
mod values;

use gcndbg_passes::ir::Function;

pub use survey::Survey;

use self::shapes::Crowd;
use self::values::{Style, Values};
use crate::interpreter::{self, Expected, Program, Work};
use crate::layout;
use crate::runtime::attributes;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Launch, LaunchPlan};
use crate::runtime::stop::{Deadline, Stop};

const ATTEMPTS: u32 = 8;
/// An input that takes more effort is redrawn. The full limit is for a kernel that has no shorter one.
const SHORT_RUN: u64 = 20_000_000;

/// The search ends when it has this many inputs with this many work-items in all, or the most inputs.
const ENOUGH_INPUTS: usize = 48;
const ENOUGH_ITEMS: u64 = 2048;
const MOST_INPUTS: usize = 160;
/// Or when it has taken this much effort and has a few inputs, or several times as much.
const BUDGET: u64 = 20_000_000;
const MOST_FAILURES: usize = 8;

pub struct Search {
    seed: u64,
    step_limit: u64,
    /// What is not to be generated. It has been fitted to the kernel.
    plan: LaunchPlan,
    crowd: Crowd,
    has_tried_shapes: bool,
    /// The shape of workgroup that has cured a race.
    pub found_workgroup: Option<[u32; 3]>,
    drawn: usize,
    failures: usize,
    items: u64,
    effort: u64,
    done: bool,
}

impl Search {
    pub fn new(seed: u64, step_limit: u64, plan: LaunchPlan, survey: &Survey) -> Self {
        Self {
            seed,
            step_limit,
            plan,
            crowd: Crowd::fullest(survey),
            has_tried_shapes: false,
            found_workgroup: None,
            drawn: 0,
            failures: 0,
            items: 0,
            effort: 0,
            done: false,
        }
    }

    /// The next input with what the reference makes of it. It is undefined only if no redraw helped.
    pub fn next(
        &mut self,
        program: &Program,
        kernel: &Kernel,
        survey: &Survey,
        deadline: Deadline,
    ) -> Option<Expected> {
        let found = self.drawn - self.failures;
        let has_enough = found >= MOST_INPUTS || (found >= ENOUGH_INPUTS && self.items >= ENOUGH_ITEMS);
        if self.done
            || has_enough
            || self.failures >= MOST_FAILURES + found
            || self.effort > BUDGET * if found > 2 { 1 } else { 4 }
        {
            return None;
        }
        let seed = fastrand::Rng::with_seed(self.seed ^ (self.drawn as u64) << 32).u64(..);
        let style =
            [Style::Plain, Style::Edges, Style::Mixed, Style::Edges, Style::Small, Style::Mixed][self.drawn % 6];
        let sizes: &[u64] = if survey.has_matrices { &[128, 256, 64, 512] } else { &[64, 5, 16, 2, 128, 32, 9] };
        let mut values = Values {
            survey,
            seed,
            style,
            size: sizes[self.drawn % sizes.len()],
            redraws: Default::default(),
            all_redraws: 0,
        };
        if let (Some(grid), Some(workgroup), true) = (self.plan.grid, self.plan.workgroup, self.plan.is_complete()) {
            self.done = true;
            let limit = Work { steps: self.step_limit, effort: u64::MAX, deadline };
            return Some(interpreter::run(program, kernel, &self.plan.with_sizes(grid, workgroup), &mut values, limit));
        }

        let (mut crowd, mut usable, mut attempt) = (self.crowd, None, 0);
        let expected = loop {
            attempt += 1;
            // The code may read ids that the IR does not: to keep an alloca in LDS, or by mistake.
            let all_axes = !survey.has_matrices && attempt == 1 && self.drawn % 8 == 4;
            let (grid, workgroup) = self.sizes(kernel, survey, crowd, all_axes);
            let launch = self.launch(program.function(kernel.index), kernel, &values, grid, workgroup);
            let is_last = attempt == ATTEMPTS || self.effort > 4 * BUDGET;
            let limit = Work {
                steps: self.step_limit,
                effort: if is_last && found == 0 { u64::MAX } else { SHORT_RUN },
                deadline,
            };
            let mut expected = interpreter::run(program, kernel, &launch, &mut values, limit);
            self.effort += expected.spent.effort;
            // By then the values are tame, and the shape is the likelier cause.
            let suspects_shape = expected.raced || (expected.undefined.is_some() && attempt > ATTEMPTS / 2);
            if suspects_shape && !all_axes && !std::mem::replace(&mut self.has_tried_shapes, true) {
                expected = self.try_other_shapes(program, kernel, &launch, &mut values, limit).unwrap_or(expected);
            }
            let is_defined = expected.stop.is_none() && expected.undefined.is_none();
            if (is_defined && (expected.open_choice.is_none() || attempt > 3))
                || matches!(expected.stop, Some(Stop::Unmodelled { .. }))
            {
                break expected;
            } else if is_last {
                break usable.unwrap_or(expected);
            }
            if let Some(Stop::Limit(_)) = expected.stop {
                values.size = values.size.div_ceil(4);
            }
            let items = expected.launch.grid.iter().product::<u32>() as usize;
            if (expected.raced || attempt > ATTEMPTS / 2) && !survey.has_matrices && !all_axes {
                crowd = [Crowd::Workgroup, Crowd::Wave, Crowd::WorkItem, Crowd::WorkItem][crowd as usize];
            }
            if expected.blamed.is_empty()
                || 2 * expected.blamed.len() > items
                || (attempt > 2 && expected.blamed.contains(&WorkItem::default()))
            {
                values.all_redraws += u32::from(!expected.raced || attempt % 2 == 0);
            } else {
                expected.blamed.iter().for_each(|&item| *values.redraws.entry(item).or_default() += 1);
            }
            usable = is_defined.then_some(expected).or(usable);
        };
        self.drawn += 1;
        if expected.stop.is_some() || expected.undefined.is_some() {
            self.failures += 1;
        } else {
            self.items += expected.launch.grid.iter().map(|&size| u64::from(size)).product::<u64>();
            // Now and then the full crowd gets another chance.
            self.crowd = if self.drawn.is_multiple_of(12) && self.drawn < 30 { Crowd::fullest(survey) } else { crowd };
        }
        Some(expected)
    }

    fn launch(
        &self,
        function: &Function,
        kernel: &Kernel,
        values: &Values,
        grid: [u32; 3],
        workgroup: [u32; 3],
    ) -> Launch {
        let mut launch = self.plan.with_sizes(grid, workgroup);
        for (index, (argument, parameter)) in launch.arguments.iter_mut().zip(&kernel.parameters).enumerate() {
            let role = values.survey.roles.arguments[index];
            let is_buffer = parameter.is_global()
                || parameter.is_local()
                || (role.address && parameter.ty == gcndbg_passes::ir::Type::Integer(64));
            if *argument == Argument::Generated && !is_buffer {
                let (mut bytes, range) = (
                    vec![0; layout::store_size(&parameter.ty) as usize],
                    attributes::range(&function.attributes.parameters[index]),
                );
                for leaf in layout::leaves(&parameter.ty).unwrap_or_default() {
                    layout::deposit(&mut bytes, &leaf, values.argument(parameter.offset, &leaf, role, range));
                }
                *argument = Argument::Bytes(bytes);
            }
        }
        launch
    }
}
