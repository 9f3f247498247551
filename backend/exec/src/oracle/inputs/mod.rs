//! Finds inputs on which a kernel's IR is defined.
//!
//! Random bytes would make most kernels undefined at once, by an index out of bounds, an overflow under `nsw` or a race. So
//! a [`survey`] of the IR first finds the [`roles`] of its arguments and loads, and [`values`] draws a value that suits each.
//! Buffers are not filled in advance: the interpreter asks for a value when the kernel first loads it, and a buffer grows
//! to hold what is touched. The [`generator`] runs each attempt at an input, and mends it where it is undefined.
//!
//! Take `out[id] = table[index[id]] + 1`, with `nsw`. The loads from `index` get small numbers, and those from `table` get
//! edge values. If work-item 7 draws `INT_MAX`, its sum is poison. Then only that work-item draws again, and the others keep
//! their values.
//!
//! Nothing is solved for, so a kernel that needs consistent structures or one exact value may get no defined input, or
//! none that reaches much of it. The inputs depend only on the IR, the criteria and the seed, never on the code.

mod edges;
mod generator;
mod intrinsics;
mod resources;
mod roles;
mod shapes;
mod slice;
mod solver;
mod stores;
mod survey;
mod values;

use self::generator::{Generator, SurveyedKernel};
use self::survey::Survey;
use crate::interpreter::{Expected, Program};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::LaunchPlan;
use crate::runtime::stop::Deadline;

/// The inputs of one kernel, each with what the interpreter makes of it. They are drawn as they are needed.
pub struct Inputs {
    pub survey: Survey,
    generator: Generator,
    drawn: Vec<Expected>,
    /// The number of the last input that has shown a fault. It is likely to show it in the next compilation too.
    suspect: Option<usize>,
}

impl Inputs {
    /// `plan` is what is not to be generated, and has been fitted to the kernel.
    pub fn new(program: &Program, kernel: &Kernel, plan: LaunchPlan, seed: u64, step_limit: u64) -> Self {
        let survey = Survey::of(program, kernel);
        let generator = Generator::new(seed, step_limit, plan, &survey);
        Self { survey, generator, drawn: Vec::new(), suspect: None }
    }

    /// The numbers of the inputs, in the order in which to try them. It has no end.
    pub fn order(&self) -> impl Iterator<Item = usize> + use<> {
        let suspect = self.suspect;
        suspect.into_iter().chain((0..).filter(move |&number| Some(number) != suspect))
    }

    /// Puts this input first in the order from now on.
    pub fn try_first(&mut self, number: usize) {
        self.suspect = Some(number);
    }

    /// The input of this number, which is drawn if it is the next. It is `None` once there are enough.
    pub fn get(&mut self, number: usize, program: &Program, kernel: &Kernel, deadline: Deadline) -> Option<&Expected> {
        if number == self.drawn.len() {
            let next = self.draw(program, kernel, deadline)?;
            self.drawn.push(next);
        }
        self.drawn.get(number)
    }

    /// Draws one more input without keeping it.
    pub fn draw(&mut self, program: &Program, kernel: &Kernel, deadline: Deadline) -> Option<Expected> {
        self.generator.next(SurveyedKernel { program, kernel, survey: &self.survey }, deadline)
    }

    /// The inputs that have been kept so far, by number.
    pub fn drawn(&self) -> &[Expected] {
        &self.drawn
    }

    /// The shape of workgroup that has been found to cure a race, if one was needed.
    pub fn found_workgroup(&self) -> Option<[u32; 3]> {
        self.generator.found_workgroup
    }
}

/// Whether the IR has run to its end, with no undefined behaviour.
fn is_defined(expected: &Expected) -> bool {
    expected.stop.is_none() && expected.undefined.is_none()
}
