//! Passes as steps.

use std::time::Duration;

use gcndbg_driver::protocol::{Event, Goal};
use gcndbg_passes::{Failure, Name, Pass, Refusals, Subject, Tick};

use super::timeline::Timeline;
use super::{place, require};
use crate::tap::{self, PassRun};
use crate::{process, read};

#[derive(Default)]
pub struct Passes {
    open: Vec<OpenPass>,
    /// The scope that the last pass ran on, and its fingerprint. Passes mostly run on one function after another.
    content: Option<(usize, u64)>,
    ran: bool,
}

struct OpenPass {
    /// In processor time.
    began: Duration,
    name: Name,
    function: Option<Name>,
    tick: Tick,
    scope: usize,
    /// Present when recording.
    fingerprint: Option<u64>,
    middle_end: bool,
    saw_dag: bool,
}

impl Passes {
    pub fn begin(&mut self, timeline: &mut Timeline, run: PassRun) {
        self.ran = true;
        let name = if run.name.is_empty() { place::name_from_title(&run.title) } else { run.name.as_str().into() };
        let function = run.has_function.then(|| Name::from(&run.function));
        timeline.vetoes.enter(function.clone());
        let place = timeline.numbered(place::of_pass(function.as_deref(), &name, run.middle_end, &run.unit));
        let tick = timeline.advance();
        let fingerprint = timeline.is_recording().then(|| match self.content.take() {
            Some((scope, fingerprint)) if scope == run.scope && scope != 0 => fingerprint,
            _ => tap::fingerprint(),
        });
        self.open.push(OpenPass {
            began: process::time_spent(),
            name: name.clone(),
            function: function.clone(),
            tick,
            scope: run.scope,
            fingerprint,
            middle_end: run.middle_end,
            saw_dag: false,
        });
        let PassRun { machine, middle_end, .. } = run;
        timeline.begin(
            place,
            tick,
            Subject::Pass(Pass { name, title: run.title.into(), function, machine, middle_end }),
        );
        timeline.inspect();
    }

    /// Whether the pass may do its optional work.
    pub fn gate(&self, timeline: &mut Timeline, number: u64) -> bool {
        let Some(pass) = self.open.last() else { return true };
        timeline.vetoes.enter(pass.function.clone());
        let is_vetoed = timeline.vetoes.veto_pass(&pass.name);
        let is_skipped = timeline.mark_optional(is_vetoed);
        let allowed = !is_skipped && !timeline.toggles().passes_are_off_at(pass.tick);
        if !allowed {
            Refusals::add(&mut timeline.refusals.passes, number);
        }
        if pass.middle_end {
            timeline.refusals.middle_end_passes = number;
        }
        allowed
    }

    pub fn end(&mut self, timeline: &mut Timeline) {
        let pass = self.open.pop().expect("the tap ends only passes that it began");
        timeline.ending().tick = Some(timeline.advance());
        timeline.inspect();
        if matches!(timeline.goal(), Goal::Preview(name) if pass.function.as_ref() == Some(name))
            && pass.name == "amdgpu-assembly-printer"
        {
            process::send(&Event::Emitted(tap::emitted()));
            process::flush();
        }
        if timeline.is_recording()
            && let Some(before) = pass.fingerprint
        {
            let after = tap::fingerprint();
            self.content = Some((pass.scope, after));
            timeline.ending().changed = after != before && after != 0;
            require(pass.saw_dag || pass.name != "amdgpu-isel" || !timeline.ending().changed, "DAGs");
        }
        timeline.end();
    }

    /// The moment at which the innermost pass began.
    pub fn tick(&self) -> Tick {
        self.open.last().map_or(Tick(0), |pass| pass.tick)
    }

    pub fn forget_content(&mut self) {
        self.content = None;
    }

    pub fn saw_dag(&mut self) {
        self.open.iter_mut().for_each(|pass| pass.saw_dag = true);
    }

    /// The processor time at which the innermost pass began.
    pub fn began(&self) -> Option<Duration> {
        self.open.last().map(|pass| pass.began)
    }

    pub fn any_ran(&self) -> bool {
        self.ran
    }

    /// Says which pass or analysis LLVM has failed in.
    pub fn locate(&self, failure: &mut Failure) {
        let analysis = tap::analysis_under_way();
        if let Some(pass) = self.open.last() {
            failure.pass = Some(pass.name.clone());
            failure.function = pass.function.clone();
        } else {
            failure.pass = read::optional(analysis.name);
            failure.function = read::optional(analysis.function);
        }
    }
}
