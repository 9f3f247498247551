//! Draws one input after another, and mends each until the IR is defined on it.
//!
//! An input gets up to [`ATTEMPTS`] runs of the interpreter. What a failed one has found decides the next:
//!
//! | The run | The next attempt has |
//! |---|---|
//! | Is undefined, or branches on an open value, in a few work-items | Other values in those work-items, plainer each time |
//! | Is so in most work-items, or in none that it can name | Other values everywhere, the arguments too |
//! | Has a race | Another [shape](super::shapes) of workgroup, and failing that, fewer work-items |
//! | Reaches a limit | Smaller counts and indexes |
//!
//! Work is measured in the interpreter's effort and not in time, so the inputs are the same on any machine.

use gcndbg_passes::ir::Type;

use super::shapes::{LaunchSize, Spread};
use super::survey::Survey;
use super::values::{Style, Values};
use super::{is_defined, resources};
use crate::interpreter::{self, Expected, Program, Work};
use crate::layout;
use crate::runtime::attributes;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::kernel::{Initializer, Kernel};
use crate::runtime::launch::{Argument, Launch, LaunchPlan, work_items};
use crate::runtime::stop::{Deadline, Stop};

const ATTEMPTS: u32 = 8;
/// After this many attempts the values are tame, so the launch's shape is the likelier cause of trouble.
const ATTEMPTS_ON_VALUES: u32 = ATTEMPTS / 2;
/// After this many, an input is taken although it branches on a value that the IR leaves open.
const ATTEMPTS_AGAINST_OPEN_CHOICES: u32 = 3;
/// After this many, trouble in the first work-item is put down to the arguments, which all work-items share.
const ATTEMPTS_ON_FIRST_ITEM: u32 = 2;
/// An attempt that takes more effort than this is given up. The step limit is for a kernel that has no shorter input.
const SHORT_RUN: u64 = 20_000_000;

/// There are enough defined inputs at `ENOUGH_INPUTS` with `ENOUGH_ITEMS` work-items in all, or at `MOST_INPUTS`.
const ENOUGH_INPUTS: usize = 48;
const ENOUGH_ITEMS: u64 = 2048;
const MOST_INPUTS: usize = 160;
/// The effort after which no input is begun. The larger budget holds until there are `FEW_INPUTS` defined ones.
const BUDGET: u64 = 20_000_000;
pub(super) const LARGE_BUDGET: u64 = 4 * BUDGET;
const FEW_INPUTS: usize = 3;
/// No input is begun once the failed ones outnumber the defined ones by this many.
const MOST_FAILURES: usize = 8;

/// The styles of the inputs, in turn.
const STYLES: [Style; 6] = [Style::Plain, Style::Edges, Style::Mixed, Style::Edges, Style::Small, Style::Mixed];
/// How large counts and indexes are, in turn. A kernel with matrix instructions needs whole tiles.
const SIZES: &[u64] = &[64, 5, 16, 2, 128, 32, 9];
const MATRIX_SIZES: &[u64] = &[128, 256, 64, 512];
/// After this many inputs the most work-items get another chance, in case a race was only bad luck.
const LARGEST_SIZE_RETRIES: [usize; 2] = [12, 24];

/// The kernel that inputs are drawn for.
#[derive(Clone, Copy)]
pub struct SurveyedKernel<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub survey: &'a Survey,
}

pub struct Generator {
    seed: u64,
    step_limit: u64,
    /// What is not to be generated. It has been fitted to the kernel.
    pub(super) plan: LaunchPlan,
    /// The size of the last defined input, which the next one starts with.
    launch_size: LaunchSize,
    has_tried_shapes: bool,
    /// The shape of workgroup that has cured a race.
    pub(super) found_workgroup: Option<[u32; 3]>,
    /// How many inputs have been drawn, and how many of those could not be mended.
    pub(super) drawn: usize,
    failures: usize,
    /// The work-items of all defined inputs together.
    items: u64,
    /// The effort of all attempts together.
    effort: u64,
    /// Whether the plan leaves nothing to generate, and its one input has been run.
    has_run_given_input: bool,
}

impl Generator {
    pub fn new(seed: u64, step_limit: u64, plan: LaunchPlan, survey: &Survey) -> Self {
        Self {
            seed,
            step_limit,
            plan,
            launch_size: LaunchSize::largest(survey),
            has_tried_shapes: false,
            found_workgroup: None,
            drawn: 0,
            failures: 0,
            items: 0,
            effort: 0,
            has_run_given_input: false,
        }
    }

    /// The next input, with what the interpreter makes of it. It is undefined only if no attempt has helped.
    pub fn next(&mut self, target: SurveyedKernel, deadline: Deadline) -> Option<Expected> {
        if self.is_finished() {
            return None;
        }
        let mut values = self.next_values(target);
        if let Some(launch) = self.plan.as_complete_launch() {
            self.has_run_given_input = true;
            let limit = Work { steps: self.step_limit, effort: u64::MAX, deadline };
            return Some(interpreter::run(target.program, target.kernel, &launch, &mut values, limit));
        }
        let mut launch_size = self.launch_size;
        let expected = self.attempt_until_defined(target, &mut values, &mut launch_size, deadline);
        self.drawn += 1;
        if is_defined(&expected) {
            self.items += work_items(expected.launch.grid);
            self.launch_size = if LARGEST_SIZE_RETRIES.contains(&self.drawn) {
                LaunchSize::largest(target.survey)
            } else {
                launch_size
            };
        } else {
            self.failures += 1;
        }
        Some(expected)
    }

    fn defined_inputs(&self) -> usize {
        self.drawn - self.failures
    }

    fn is_finished(&self) -> bool {
        let defined = self.defined_inputs();
        let has_enough = defined >= MOST_INPUTS || (defined >= ENOUGH_INPUTS && self.items >= ENOUGH_ITEMS);
        let keeps_failing = self.failures >= defined + MOST_FAILURES;
        let budget = if defined >= FEW_INPUTS { BUDGET } else { LARGE_BUDGET };
        self.has_run_given_input || has_enough || keeps_failing || self.effort > budget
    }

    fn next_values<'a>(&self, target: SurveyedKernel<'a>) -> Values<'a> {
        let survey = target.survey;
        let sizes = if survey.has_matrices { MATRIX_SIZES } else { SIZES };
        Values {
            survey,
            subtarget: target.kernel.subtarget,
            seed: fastrand::Rng::with_seed(self.seed ^ (self.drawn as u64) << 32).u64(..),
            style: STYLES[self.drawn % STYLES.len()],
            size: sizes[self.drawn % sizes.len()],
            redraws: Default::default(),
            all_redraws: 0,
        }
    }

    fn attempt_until_defined(
        &mut self,
        target: SurveyedKernel,
        values: &mut Values,
        launch_size: &mut LaunchSize,
        deadline: Deadline,
    ) -> Expected {
        // The last attempt that was defined, and passed over for a branch on an open value.
        let mut fallback = None;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let spread = self.spread(target.survey, attempt);
            let is_last = attempt == ATTEMPTS || self.effort > LARGE_BUDGET;
            let is_last_chance = is_last && self.defined_inputs() == 0;
            let effort = if is_last_chance { u64::MAX } else { SHORT_RUN };
            let limit = Work { steps: self.step_limit, effort, deadline };
            let mut launch = self.sized_launch(target, *launch_size, spread);
            launch.exec = launch.exec.or(self.exec_mask(target, values.seed, attempt));
            draw_scalar_arguments(&mut launch, target, values);
            generate_variables(&mut launch, target.kernel, self.drawn.is_multiple_of(2));
            let mut expected = interpreter::run(target.program, target.kernel, &launch, values, limit);
            self.effort += expected.spent.effort;

            let are_values_tame = attempt > ATTEMPTS_ON_VALUES;
            let suspects_shape = expected.raced || (expected.undefined.is_some() && are_values_tame);
            if suspects_shape && spread == Spread::AxesRead && !self.has_tried_shapes {
                self.has_tried_shapes = true;
                expected = self.try_other_shapes(target, &launch, values, limit).unwrap_or(expected);
            }

            let is_good =
                is_defined(&expected) && (expected.open_choice.is_none() || attempt > ATTEMPTS_AGAINST_OPEN_CHOICES);
            if is_good || matches!(expected.stop, Some(Stop::Unmodelled { .. })) {
                return expected;
            }
            if is_last {
                return fallback.unwrap_or(expected);
            }
            // Matrix instructions need whole waves.
            if (expected.raced || are_values_tame) && spread == Spread::AxesRead && !target.survey.has_matrices {
                *launch_size = launch_size.smaller();
            }
            redraw(values, &expected, attempt);
            if is_defined(&expected) {
                fallback = Some(expected);
            }
        }
    }
}

/// Changes the values for the attempt that follows a failed one.
fn redraw(values: &mut Values, failed: &Expected, attempt: u32) {
    if let Some(Stop::Limit(_)) = failed.stop {
        values.size = values.size.div_ceil(4);
    }
    let blames_most = 2 * failed.blamed.len() as u64 > work_items(failed.launch.grid);
    let blames_arguments = attempt > ATTEMPTS_ON_FIRST_ITEM && failed.blamed.contains(&WorkItem::default());
    if failed.blamed.is_empty() || blames_most || blames_arguments {
        // Fewer work-items may cure a race, so every other attempt tries that with the same values.
        if !failed.raced || attempt.is_multiple_of(2) {
            values.all_redraws += 1;
        }
    } else {
        for &item in &failed.blamed {
            *values.redraws.entry(item).or_default() += 1;
        }
    }
}

/// Fills in the generated arguments that are no buffers. The interpreter asks for the contents of buffers as it runs.
fn draw_scalar_arguments(launch: &mut Launch, target: SurveyedKernel, values: &Values) {
    let function = target.program.function(target.kernel.index);
    for (index, (argument, parameter)) in launch.arguments.iter_mut().zip(&target.kernel.parameters).enumerate() {
        let role = target.survey.roles.arguments[index];
        let is_address = role.address && parameter.ty == Type::Integer(64);
        let is_resource = parameter.resource_kind().is_some() && resources::has_resources(&parameter.ty, role.resource);
        let has_buffer = parameter.is_global() || parameter.is_local() || is_address || is_resource;
        if *argument != Argument::Generated || has_buffer {
            continue;
        }
        let range = attributes::range(&function.attributes.parameters[index]);
        let mut bytes = vec![0; layout::store_size(&parameter.ty) as usize];
        for leaf in layout::leaves(&parameter.ty).unwrap_or_default() {
            let value = match resources::part_at(&parameter.ty, &leaf, role.resource) {
                Some(part) => values.resource(part, &leaf, parameter.offset + leaf.bit / 8),
                None => values.argument(parameter.offset, &leaf, role, range),
            };
            layout::deposit(&mut bytes, &leaf, value);
        }
        *argument = Argument::Bytes(bytes);
    }
}

/// Has the variables generated that the host can set and the launch leaves out.
///
/// A table of numbers may be the only contents that the kernel is defined on, so some inputs keep those.
fn generate_variables(launch: &mut Launch, kernel: &Kernel, keeps_numbers: bool) {
    for variable in &kernel.host_variables {
        let is_generated = match variable.initializer {
            Initializer::Blank => true,
            Initializer::Numbers => !keeps_numbers,
            Initializer::Addresses => false,
        };
        if is_generated {
            launch.variables.entry(variable.name.to_string()).or_insert(Argument::Generated);
        }
    }
}
