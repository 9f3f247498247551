//! Finds inputs on which a kernel is defined.
//!
//! An input is drawn and given to the reference. If that finds it undefined, the work-items at fault get other values,
//! plainer ones each time. If work-items race, there are fewer of them from then on.

mod roles;
mod survey;
mod values;

use gcndbg_passes::ir::Function;

pub use survey::Survey;

use self::values::{Style, Values};
use crate::dispatch::{Item, Stop};
use crate::kernel::{self, Kernel};
use crate::launch::{Argument, Launch};
use crate::layout;
use crate::reference::{self, Expected, Program, Work};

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
    /// Gives the sizes, and the arguments that are not to be generated.
    template: Option<Launch>,
    crowd: Crowd,
    drawn: usize,
    failures: usize,
    items: u64,
    effort: u64,
    done: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Crowd {
    Workgroups,
    Workgroup,
    Wave,
    Item,
}

impl Search {
    pub fn new(seed: u64, step_limit: u64, template: Option<Launch>, survey: &Survey) -> Self {
        let tells_items_apart = survey.item_ids.contains(&true) || survey.works_across_lanes || survey.has_atomics;
        let crowd = if tells_items_apart || survey.group_ids.contains(&true) { Crowd::Workgroups } else { Crowd::Item };
        Self { seed, step_limit, template, crowd, drawn: 0, failures: 0, items: 0, effort: 0, done: false }
    }

    /// The next input with what the reference makes of it. It is undefined only if no redraw helped.
    pub fn next(&mut self, program: &Program, kernel: &Kernel, survey: &Survey) -> Option<Expected> {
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
        if let Some(launch) = self.template.as_ref().filter(|launch| launch.is_complete()) {
            self.done = true;
            return Some(reference::run(
                program,
                kernel,
                launch,
                &mut values,
                Work { steps: self.step_limit, effort: u64::MAX },
            ));
        }

        let (mut crowd, mut usable, mut attempt) = (self.crowd, None, 0);
        let expected = loop {
            attempt += 1;
            // The code may read ids that the IR does not: to keep an alloca in LDS, or by mistake.
            let all_axes = !survey.has_matrices && attempt == 1 && self.drawn % 8 == 4;
            let launch = self.launch(program.function(kernel.index), kernel, &values, crowd, all_axes);
            let is_last = attempt == ATTEMPTS || self.effort > 4 * BUDGET;
            let limit =
                Work { steps: self.step_limit, effort: if is_last && found == 0 { u64::MAX } else { SHORT_RUN } };
            let expected = reference::run(program, kernel, &launch, &mut values, limit);
            self.effort += expected.spent.effort;
            let is_defined = expected.stop.is_none() && expected.undefined.is_none();
            if (is_defined && (expected.fork.is_none() || attempt > 3))
                || matches!(expected.stop, Some(Stop::Unmodelled(_)))
            {
                break expected;
            } else if is_last {
                break usable.unwrap_or(expected);
            }
            if let Some(Stop::Limit(_)) = expected.stop {
                values.size = values.size.div_ceil(4);
            }
            let items = launch.grid.iter().product::<u32>() as usize;
            if (expected.raced || attempt > ATTEMPTS / 2) && !survey.has_matrices && !all_axes {
                crowd = [Crowd::Workgroup, Crowd::Wave, Crowd::Item, Crowd::Item][crowd as usize];
            }
            if expected.blamed.is_empty()
                || 2 * expected.blamed.len() > items
                || (attempt > 2 && expected.blamed.contains(&Item::default()))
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
            self.crowd = if self.drawn.is_multiple_of(12) && self.drawn < 30 {
                Self::new(0, 0, None, survey).crowd
            } else {
                crowd
            };
        }
        Some(expected)
    }

    fn launch(&self, function: &Function, kernel: &Kernel, values: &Values, crowd: Crowd, all_axes: bool) -> Launch {
        let mut launch = self.template.clone().unwrap_or_else(|| self.shape(kernel, values.survey, crowd, all_axes));
        for (index, (argument, parameter)) in launch.arguments.iter_mut().zip(&kernel.parameters).enumerate() {
            let role = values.survey.roles.arguments[index];
            let is_buffer = parameter.is_global()
                || parameter.is_local()
                || (role.address && parameter.ty == gcndbg_passes::ir::Type::Integer(64));
            if *argument == Argument::Generated && !is_buffer {
                let (mut bytes, range) = (
                    vec![0; layout::store_size(&parameter.ty) as usize],
                    kernel::range(&function.attributes.parameters[index]),
                );
                for leaf in layout::leaves(&parameter.ty).unwrap_or_default() {
                    layout::deposit(&mut bytes, &leaf, values.argument(parameter.offset, &leaf, role, range));
                }
                *argument = Argument::Bytes(bytes);
            }
        }
        launch
    }

    fn shape(&self, kernel: &Kernel, survey: &Survey, crowd: Crowd, all_axes: bool) -> Launch {
        let ((least, most), wave, turn) = (kernel.workgroup_sizes, kernel.chip.wave_size as u32, self.drawn);
        // Work-items that contend for an atomic leave much open, so some inputs have only one.
        let items = match crowd {
            _ if survey.has_matrices
                || (survey.has_barriers && most < kernel::LARGEST_WORKGROUP && crowd < Crowd::Wave) =>
            {
                most
            }
            _ if all_axes => 128,
            _ if survey.has_atomics && turn % 2 == 1 => 1,
            _ if !(survey.item_ids.contains(&true) || survey.works_across_lanes || survey.has_atomics) => 1,
            Crowd::Item => 1,
            Crowd::Wave => wave,
            _ if survey.has_barriers => [256, 64, 128][turn % 3],
            _ => [64, 128, 64, 100, 37][turn % 5],
        }
        .clamp(least, most);
        let side = |root: f64| 1 << (f64::from(items.trailing_zeros()) / root) as u32;
        let workgroup = kernel.required_workgroup.unwrap_or(match survey.item_ids.map(|read| read || all_axes) {
            [_, _, true] => [items / side(3.0) / side(3.0), side(3.0), side(3.0)],
            [_, true, _] => [items / side(2.0), side(2.0), 1],
            _ => [items, 1, 1],
        });
        let arguments = vec![Argument::Generated; kernel.parameters.len()];
        let single = Launch {
            kernel: Some(kernel.name.to_string()),
            grid: workgroup,
            workgroup,
            lds: None,
            arguments,
            heap: None,
        };
        let repeats =
            |axis: usize| if crowd == Crowd::Workgroups && turn % 2 == 1 && survey.group_ids[axis] { 2 } else { 1 };
        let several = Launch {
            grid: std::array::from_fn(|axis| workgroup[axis].saturating_mul(repeats(axis))),
            ..single.clone()
        };
        if several.check_sizes(kernel).is_ok() { several } else { single }
    }
}
