//! Prints the program at a step, by compiling up to it again.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use gcndbg_driver::protocol::{Event, Goal};
use gcndbg_driver::{Cancel, Compiler, Error, Outcome};
use gcndbg_passes::{Snapshot, StepRef, Tick, Toggles};

/// It borrows nothing, so it can work in another thread while the recording goes on.
pub struct Inspector {
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) toggles: Toggles,
}

/// When a pass or a GlobalISel combine began, and when it ended if it did its work.
#[derive(Debug, Clone, Copy)]
pub struct StepTicks(Tick, Option<Tick>);

impl From<StepRef<'_>> for StepTicks {
    fn from(step: StepRef) -> Self {
        Self(step.tick(), step.ending().tick)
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

    /// The two listings, where one can be compared with the other.
    pub fn listings(&self) -> Option<(&str, &str)> {
        let after = self.after.as_ref().filter(|after| after.machine == self.before.machine)?;
        Some((&self.before.listing, &after.listing))
    }

    pub fn latest(&self) -> &Snapshot {
        self.after.as_ref().unwrap_or(&self.before)
    }
}

impl Inspector {
    pub fn around(
        &self,
        StepTicks(begin, end): StepTicks,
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

    /// Shows `look` each of these steps that has ended, in one compilation, until it breaks off.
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
        let (mut moments, mut begun) = (moments.into_iter(), HashMap::new());
        self.snapshots(ticks, false, cancel, |snapshot| {
            let Some((_, step)) = moments.next() else { return ControlFlow::Break(()) };
            if let Some(before) = begun.remove(&step.index) {
                return look(step, Inspection::new(before, Some(snapshot)));
            }
            begun.insert(step.index, snapshot);
            ControlFlow::Continue(())
        })
    }

    /// The answer to a [`Goal::Examine`] of this moment.
    pub(crate) fn examine(&self, goal: Goal, tick: Tick, cancel: &Cancel) -> Result<Event, String> {
        let mut answer = None;
        let outcome = self.compiler.resume(self.compiler.job(goal, self.toggles.clone()), tick, cancel, |event| {
            if let Event::Module(_) | Event::Runnable(_) = event {
                answer = Some(event);
            }
        });
        answer.ok_or_else(|| why_not(outcome))
    }

    fn snapshots(
        &self,
        ticks: Vec<Tick>,
        structured: bool,
        cancel: &Cancel,
        mut take: impl FnMut(Snapshot) -> ControlFlow<()>,
    ) -> Result<(), String> {
        let (Some(&first), mut missing) = (ticks.first(), ticks.len()) else { return Ok(()) };
        let (job, stop) =
            (self.compiler.job(Goal::Inspect { ticks, structured }, self.toggles.clone()), cancel.child());
        let outcome = self.compiler.resume(job, first, &stop, |event| {
            if let (Event::Snapshot(snapshot), 1..) = (event, missing) {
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

fn why_not(outcome: Result<Outcome, Error>) -> String {
    match outcome {
        Err(error) => error.to_string(),
        Ok(Err(failure)) => failure.to_string(),
        Ok(Ok(_)) => "LLVM did not come to this step again".into(),
    }
}
