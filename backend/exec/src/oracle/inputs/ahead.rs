//! Draws inputs on other cores, ahead of their use. The inputs are the same as on one core.
//!
//! One thread draws while the caller runs the code. The next few scheduled recipes are also run side by side, on the
//! guess that none will change the generator. A result is used only if its recipe then comes up as it was foreseen.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;

use super::generator::Generator;
use super::recipe::Recipe;
use super::{Input, Inputs, SurveyedKernel};
use crate::interpreter::Work;
use crate::oracle::FloatCases;
use crate::runtime::stop::Deadline;

/// How many inputs may wait for the caller. A fault makes them needless.
const MOST_WAITING: usize = 4;
/// How many recipes are run side by side at most, since each takes memory.
const MOST_SIDE_BY_SIDE: usize = 8;

/// Gives an input with ordinary floats in the place of some cases, if the IR is still defined on that.
pub type Plainer<'a> = &'a dyn Fn(&Input, &FloatCases) -> Option<Arc<Input>>;

/// An input that has been run ahead of its turn.
pub(super) struct Foreseen {
    pub input: Input,
    effort_limit: u64,
}

impl Inputs {
    /// Calls `take` with each input and its number, until that has had enough.
    pub fn each(&mut self, deadline: Deadline, mut take: impl FnMut(usize, Arc<Input>, Plainer) -> ControlFlow<()>) {
        // Work that runs in the pool is one of many, such as the kernels of a module, which fill the cores already.
        let cores = if rayon::current_thread_index().is_some() { 1 } else { rayon::current_num_threads() };
        let shared = Mutex::new(self);
        let inputs = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let plainer = |input: &Input, cases: &FloatCases| inputs().without(input, cases, deadline);
        let mut take = |(number, input)| take(number, input, &plainer);
        let mut drawn = (0..).map_while(|number| Some((number, inputs().get(number, deadline)?)));
        // Most faults show on the first input, so no other is begun before that has been run.
        if drawn.next().is_none_or(|first| take(first).is_break()) {
            return;
        }
        inputs().generator.side_by_side = cores.min(MOST_SIDE_BY_SIDE);
        if cores == 1 {
            _ = drawn.try_for_each(take);
            return;
        }
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(MOST_WAITING);
            scope.spawn(move || drawn.try_for_each(|input| sender.send(input)).is_ok());
            _ = receiver.into_iter().try_for_each(take);
        });
    }
}

impl Generator {
    /// Runs recipes side by side, and keeps the inputs until those recipes come up.
    pub(super) fn foresee(&mut self, target: SurveyedKernel, recipes: Vec<Recipe>, limit: Work) {
        let run = |recipe| self.run_unpaid(target, recipe, limit);
        let inputs = thread::scope(|scope| {
            let threads: Vec<_> = recipes.into_iter().map(|recipe| scope.spawn(move || run(recipe))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|input| input.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect::<Vec<_>>()
        });
        self.foreseen = inputs.into_iter().map(|input| Foreseen { input, effort_limit: limit.effort }).collect();
    }

    pub(super) fn take_foreseen(&mut self, recipe: &Recipe, limit: Work) -> Option<Input> {
        let is_same = |foreseen: &Foreseen| foreseen.effort_limit == limit.effort && foreseen.input.recipe == *recipe;
        let position = self.foreseen.iter().position(is_same)?;
        Some(self.foreseen.remove(position).input)
    }
}
