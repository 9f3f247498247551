//! Turns a recipe into a launch, and runs the interpreter on that.

use std::ops::Range;

use gcndbg_passes::ir::Type;

use super::generator::Generator;
use super::recipe::{OnRace, Recipe};
use super::stores::{Freedom, Stores};
use super::values::Values;
use super::{Input, SurveyedKernel, resources};
use crate::interpreter::path::Path;
use crate::interpreter::{self, Work};
use crate::layout;
use crate::runtime::attributes;
use crate::runtime::dispatch::{KERNARG, WorkItem};
use crate::runtime::kernel::{Initializer, Kernel};
use crate::runtime::launch::{Argument, Launch};

impl Generator {
    pub(super) fn run(&mut self, target: SurveyedKernel, recipe: Recipe, limit: Work) -> Input {
        let input = self.take_foreseen(&recipe, limit).unwrap_or_else(|| self.run_unpaid(target, recipe, limit));
        self.effort += input.expected.spent.effort;
        input
    }

    /// A run that does not count against the budgets, and so changes no later input.
    pub(super) fn run_unpaid(&self, target: SurveyedKernel, recipe: Recipe, limit: Work) -> Input {
        let mut values = Values::new(target, &recipe);
        let launch = self.launch(target, &recipe, &mut values);
        let mut expected = interpreter::run(target.program, target.kernel, &launch, &mut values, limit);
        let racy = if recipe.on_race == OnRace::Mend { Default::default() } else { expected.allow_racy_results() };
        let mut stores = Stores::of(&expected);
        // The bytes on which racing work-items happen to agree do not make up for the others.
        stores.sites.extend(racy.into_iter().map(|site| (site, Freedom::Any)));
        let float_cases = values.float_cases;
        let is_doomed =
            expected.coverage.goals.iter().any(|(goal, approach)| approach.is_met && target.survey.dooms(goal));
        Input { is_doomed, stores, recipe, expected, float_cases }
    }

    /// The path of one work-item on an input.
    pub(super) fn follow(&mut self, target: SurveyedKernel, recipe: &Recipe, item: WorkItem, limit: Work) -> Path {
        let mut values = Values::new(target, recipe);
        let launch = self.launch(target, recipe, &mut values);
        let free = self.free_arguments(target.kernel);
        let (path, spent) = interpreter::follow(target.program, target.kernel, &launch, &mut values, limit, item, free);
        self.effort += spent.effort;
        path
    }

    /// The addresses in the kernarg segment of the arguments that are generated.
    fn free_arguments(&self, kernel: &Kernel) -> Vec<Range<u64>> {
        let arguments = self.plan.arguments.iter().zip(&kernel.parameters);
        let free = arguments.filter(|(argument, parameter)| **argument == Argument::Generated && !parameter.is_local());
        let starts = free.map(|(_, parameter)| (KERNARG + parameter.offset, layout::size(&parameter.ty)));
        starts.map(|(start, size)| start..start + size).collect()
    }

    /// The launch with all but the contents of its buffers. The interpreter asks for those as it runs.
    fn launch(&self, target: SurveyedKernel, recipe: &Recipe, values: &mut Values) -> Launch {
        if let Some(given) = self.plan.as_complete_launch() {
            return given;
        }
        let mut launch = self.sized_launch(target.kernel, recipe);
        launch.exec = launch.exec.or(recipe.exec);
        draw_scalar_arguments(&mut launch, target, values);
        generate_variables(&mut launch, target.kernel, recipe.keeps_tables);
        launch
    }
}

/// Fills in the generated arguments that are no buffers, and the pointers that are pinned to null.
fn draw_scalar_arguments(launch: &mut Launch, target: SurveyedKernel, values: &mut Values) {
    let function = target.program.function(target.kernel.index);
    for (index, (argument, parameter)) in launch.arguments.iter_mut().zip(&target.kernel.parameters).enumerate() {
        let role = target.survey.roles.of_argument(index, 0);
        let is_address = role.address && parameter.ty == Type::Integer(64);
        let is_resource = parameter.resource_kind().is_some() && resources::has_resources(&parameter.ty, role.resource);
        let has_buffer = parameter.is_global() || parameter.is_local() || is_address || is_resource;
        if *argument != Argument::Generated || (has_buffer && !values.is_null(KERNARG + parameter.offset)) {
            continue;
        }
        let range = attributes::range(&function.attributes.parameters[index]);
        let mut bytes = vec![0; layout::store_size(&parameter.ty) as usize];
        for leaf in layout::leaves(&parameter.ty).unwrap_or_default() {
            let role = target.survey.roles.of_argument(index, leaf.bit / 8);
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
