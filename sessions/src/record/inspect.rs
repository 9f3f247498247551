//! Prints the program at a step, by compiling up to it again.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use gcndbg_driver::protocol::{Event, Goal};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome};
use gcndbg_passes::runnable::{InstructionForm, Runnable};
use gcndbg_passes::{Snapshot, StepRef, Tick, Toggles};

/// Prints the program at the steps of one recording. It borrows nothing, so it can work in another thread while the
/// recording goes on.
pub struct Inspector {
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) toggles: Toggles,
}

/// When a pass or a GlobalISel combine began, and when it ended if it did its work.
#[derive(Debug, Clone, Copy)]
pub struct StepTicks {
    begin: Tick,
    end: Option<Tick>,
}

impl From<StepRef<'_>> for StepTicks {
    fn from(step: StepRef) -> Self {
        Self { begin: step.tick(), end: step.ending().tick }
    }
}

/// The program around a step. There is no `after` when the step has not ended, or LLVM failed in it.
#[derive(Debug, Clone)]
pub struct Inspection {
    pub before: Snapshot,
    pub after: Option<Snapshot>,
}

impl Inspection {
    fn new(before: Snapshot, after: Option<Snapshot>) -> Self {
        // The last pass frees the machine function, which is no change to show.
        let after = after.map(|after| if before.machine && !after.machine { before.clone() } else { after });
        Self { before, after }
    }

    /// The listings before and after, unless one is missing, or one is IR and the other machine IR.
    pub fn listings(&self) -> Option<(&str, &str)> {
        let after = self.after.as_ref().filter(|after| after.machine == self.before.machine)?;
        Some((&self.before.listing, &after.listing))
    }

    pub fn latest(&self) -> &Snapshot {
        self.after.as_ref().unwrap_or(&self.before)
    }
}

impl Inspector {
    /// The program before and after a step. With `structured`, each snapshot also has it as data.
    pub fn around(
        &self,
        StepTicks { begin, end }: StepTicks,
        structured: bool,
        cancel: &Cancel,
    ) -> Result<Inspection, String> {
        let collect = |ticks: Vec<Tick>| {
            let mut snapshots = Vec::new();
            self.snapshots(ticks, structured, cancel, |snapshot| {
                snapshots.push(snapshot);
                ControlFlow::Continue(())
            })
            .map(|()| snapshots)
        };
        let snapshots = match end {
            // The two listings are printed at once, and a checkpoint after a slow pass spares running it.
            Some(end) if self.compiler.has_checkpoints() => std::thread::scope(|scope| {
                let after = scope.spawn(|| collect(vec![end]));
                Ok::<_, String>([collect(vec![begin])?, after.join().expect("a panic ends the process")?].concat())
            })?,
            _ => collect([begin].into_iter().chain(end).collect())?,
        };
        let mut snapshots = snapshots.into_iter();
        Ok(Inspection::new(snapshots.next().expect("all that was asked for has come"), snapshots.next()))
    }

    /// Shows `look` the program around each of these steps that has ended, until it breaks off. One compilation serves
    /// all.
    pub(crate) fn each<'a>(
        &self,
        steps: impl IntoIterator<Item = StepRef<'a>>,
        cancel: &Cancel,
        mut look: impl FnMut(StepRef<'a>, Inspection) -> ControlFlow<()>,
    ) -> Result<(), String> {
        let mut moments: Vec<_> = steps
            .into_iter()
            .filter_map(|step| Some([(step.tick(), step), (step.ending().tick?, step)]))
            .flatten()
            .collect();
        moments.sort_by_key(|(tick, _)| *tick);
        let ticks = moments.iter().map(|(tick, _)| *tick).collect();
        let mut moments = moments.into_iter();
        // The snapshots from before the steps that have not ended yet.
        let mut begun = HashMap::new();
        self.snapshots(ticks, false, cancel, |snapshot| {
            let Some((_, step)) = moments.next() else { return ControlFlow::Break(()) };
            if let Some(before) = begun.remove(&step.index) {
                return look(step, Inspection::new(before, Some(snapshot)));
            }
            begun.insert(step.index, snapshot);
            ControlFlow::Continue(())
        })
    }

    /// Like `each`, with only the program after each step. The steps are in order, and none lies within another.
    pub(crate) fn after_each<'a>(
        &self,
        steps: impl IntoIterator<Item = StepRef<'a>>,
        cancel: &Cancel,
        mut look: impl FnMut(StepRef<'a>, Snapshot),
    ) -> Result<(), String> {
        let (ticks, steps): (Vec<_>, Vec<_>) =
            steps.into_iter().filter_map(|step| Some((step.ending().tick?, step))).unzip();
        let mut steps = steps.into_iter();
        self.snapshots(ticks, false, cancel, |snapshot| {
            if let Some(step) = steps.next() {
                look(step, snapshot);
            }
            ControlFlow::Continue(())
        })
    }

    /// What the immediates mean on each line of the machine IR after a step of a function. See
    /// [`Runnable::decoded_immediates`].
    pub fn decoded_immediates(&self, ticks: StepTicks, function: &str, cancel: &Cancel) -> Option<Vec<String>> {
        let machine = self.machine_at(ticks.end?, function, Vec::new(), cancel).ok()?;
        Some(machine.decoded_immediates())
    }

    /// The machine function at a moment, ready to be run. It comes with the lowered instructions of these `forms`.
    pub(crate) fn machine_at(
        &self,
        tick: Tick,
        kernel: &str,
        forms: Vec<InstructionForm>,
        cancel: &Cancel,
    ) -> Result<Arc<Runnable>, String> {
        match self.examine(tick, kernel, forms, cancel)? {
            Event::Runnable(machine) => Ok(machine.into()),
            _ => Err("the function has no machine IR there".into()),
        }
    }

    /// Runs a [`Goal::Examine`] of this moment, and returns the event that holds the program.
    pub(crate) fn examine(
        &self,
        tick: Tick,
        kernel: &str,
        forms: Vec<InstructionForm>,
        cancel: &Cancel,
    ) -> Result<Event, String> {
        let goal = Goal::Examine { tick, kernel: kernel.into(), forms };
        let mut answer = None;
        let outcome = self.compiler.resume(self.compiler.job(goal, self.toggles.clone()), tick, cancel, |event| {
            if let Event::Module(_) | Event::Runnable(_) = event {
                answer = Some(event);
            }
        });
        answer.ok_or_else(|| why_not(outcome))
    }

    /// Hands `take` the program at each of these moments, until it breaks off.
    fn snapshots(
        &self,
        ticks: Vec<Tick>,
        structured: bool,
        cancel: &Cancel,
        mut take: impl FnMut(Snapshot) -> ControlFlow<()>,
    ) -> Result<(), String> {
        let Some(&first) = ticks.first() else { return Ok(()) };
        let mut missing = ticks.len();
        let job = self.compiler.job(Goal::Inspect { ticks, structured }, self.toggles.clone());
        let stop = cancel.child();
        let outcome = self.compiler.resume(job, first, &stop, |event| {
            if let Event::Snapshot(snapshot) = event
                && missing > 0
            {
                missing -= 1;
                if take(snapshot).is_break() {
                    missing = 0;
                    stop.cancel();
                }
            }
        });
        if missing == 0 { Ok(()) } else { Err(why_not(outcome)) }
    }
}

/// Why a compilation has not given the program that it was asked for.
fn why_not(outcome: Result<Outcome, Error>) -> String {
    super::expect_output(outcome).err().unwrap_or_else(|| "LLVM did not come to this step again".into())
}
