//! Following a value from the IR through the DAG to the GCN, or back.
//!
//! The user puts the cursor on a line, which has an `Anchor`. A background job turns that into a `Trail`: the steps
//! that had a hand in the value (its stops), and the lines that stand for it in each. For example, the trail of a
//! `v_bfe_u32` may stop at the IR's `and`, at the combine that made a `BFE_U32` node, and at its selection. Every pane
//! marks the lines on the trail, and `<` and `>` go from stop to stop.
//!
//! Machine instructions can be linked only through a `Trace`, which takes a second compilation. It is made at the
//! first need and kept until the recording changes. A compilation that failed has none, so its trails end in the DAG.

use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_passes::trace::Trace;
use gcndbg_passes::{Compilation, StepIndex, StepKind, StepRef};
use gcndbg_sessions::{Anchor, Investigation, Recording, Stop, Trail};

use crate::debugger::job::BackgroundJob;
use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::panes::{Pane, Panes};
use crate::debugger::request::Request;

const NO_VALUE: &str = "There is no value on this line. Put the cursor on an instruction or a node.";

#[derive(Default)]
pub struct Follower {
    trail: Option<Trail>,
    trace: Option<Arc<Trace>>,
}

/// What a background job has found out about a line.
pub struct Followed {
    trail: Trail,
    trace: Arc<Trace>,
    /// Whether the line is one of the emitted code.
    starts_in_gcn: bool,
}

impl Follower {
    pub fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    pub fn stop(&mut self) {
        self.trail = None;
    }

    /// Lights up what is linked to the cursor's line. On a line that is lit already, it lists the trail.
    pub fn follow(&self, panes: &Panes, investigation: &Investigation) -> Request {
        let Some((anchor, _)) = panes.anchored_line() else { return Request::say(NO_VALUE) };
        if let Some(trail) = self.trail.as_ref().filter(|trail| trail.holds(&anchor)) {
            return list(trail);
        }
        let trace = self.trace.clone();
        BackgroundJob::start("Following", investigation, move |recording, cancel| {
            Ok(Request::ShowTrail(Box::new(Followed::new(&anchor, trace, recording, cancel)?)))
        })
    }

    /// Takes a job's trail, and scrolls the other pane of code to it.
    pub fn show(&mut self, followed: Followed, panes: &mut Panes) {
        if followed.starts_in_gcn {
            panes.reveal_trail_in_step(&followed.trail);
        } else {
            panes.reveal_trail_in_gcn(&followed.trail);
        }
        self.trail = Some(followed.trail);
        self.trace = Some(followed.trace);
    }

    /// Follows the cursor's line, and goes to the step that made it. From that step itself, it goes one further back.
    pub fn go_to_maker(&self, panes: &Panes, investigation: &Investigation) -> Request {
        let Some((anchor, line)) = panes.anchored_line() else { return Request::say(NO_VALUE) };
        let Some(step) = panes.selected(investigation) else { return Request::say(NO_VALUE) };
        let current = step.index;
        let trace = self.trace.clone();
        // A trail has no stops at IR passes, so there the maker is found by comparing listings.
        if let Anchor::Ir { function, .. } = anchor.clone()
            && step.kind() == StepKind::IrPass
        {
            return BackgroundJob::start("Looking", investigation, move |recording, cancel| {
                let maker = recording.maker_of_line(current, &function, &line, cancel)?;
                let maker = maker.ok_or("This instruction is as the input has it.")?;
                let followed = Followed::new(&anchor, trace, recording, cancel)?;
                Ok(Request::Several(vec![Request::ShowTrail(Box::new(followed)), Request::GoToStep(maker)]))
            });
        }
        BackgroundJob::start("Following", investigation, move |recording, cancel| {
            let followed = Followed::new(&anchor, trace, recording, cancel)?;
            let go = followed.maker(current, &recording.compilation).map_or(Request::Nothing, go_to_stop);
            Ok(Request::Several(vec![Request::ShowTrail(Box::new(followed)), go]))
        })
    }

    /// Goes to the next or the previous step that had a hand in the value. After the last comes the GCN.
    pub fn go_along_trail(&self, forward: bool, panes: &mut Panes, investigation: &Investigation) -> Request {
        let Some(trail) = &self.trail else { return Request::Nothing };
        let Some(current) = panes.selected(investigation) else { return Request::Nothing };
        let compilation = &investigation.recording().compilation;
        let stop = if forward {
            stop_after(trail, current.index, compilation)
        } else if panes.focus() == Pane::Gcn {
            // From the GCN, the way back begins at the end, whichever step is selected.
            trail.stops.last().map(|stop| stop.step)
        } else {
            stop_before(trail, current.index, compilation)
        };
        match stop {
            Some(step) => go_to_stop(step),
            None if forward && panes.reveal_trail_in_gcn(trail) => Request::Focus(Pane::Gcn),
            None => Request::say("The trail ends here."),
        }
    }

    /// The trail in one line, from the source to the last opcode.
    pub fn banner(&self) -> Option<String> {
        // A long trail keeps this many of its first and last forms, around an ellipsis.
        const FIRST_FORMS: usize = 2;
        const LAST_FORMS: usize = 3;
        let trail = self.trail.as_ref()?;
        let mut forms: Vec<&str> = trail.stops.iter().map(|stop| stop.became.as_str()).collect();
        forms.dedup();
        if forms.len() > FIRST_FORMS + 1 + LAST_FORMS {
            forms.splice(FIRST_FORMS..forms.len() - LAST_FORMS, ["…"]);
        }
        let start = match (&trail.source, &trail.origin, trail.stops.first()) {
            (Some(source), ..) => format!("{source} → "),
            (None, None, Some(first)) => format!("made by {}, from no IR instruction: ", first.by),
            _ => String::new(),
        };
        Some(format!("● {start}{}", forms.join(" → ")))
    }
}

impl Followed {
    /// This is slow when the recording's trace is not known yet.
    fn new(anchor: &Anchor, trace: Option<Arc<Trace>>, recording: &Recording, cancel: &Cancel) -> Result<Self, String> {
        let trace = match trace {
            Some(trace) => trace,
            // With no code to lead to, the IR and the DAGs can still be followed.
            None if recording.failure().is_some() => Arc::default(),
            None => Arc::new(recording.trace(cancel)?),
        };
        let trail = Trail::follow(&recording.compilation, Arc::clone(&trace), anchor)
            .ok_or("This instruction cannot be followed.")?;
        Ok(Self { trail, trace, starts_in_gcn: matches!(anchor, Anchor::Gcn(_)) })
    }

    /// The step that made the line as it stands at `current`. If that is `current` itself, the stop before it.
    fn maker(&self, current: StepIndex, compilation: &Compilation) -> Option<StepIndex> {
        let mut makers = self.trail.makers.iter().copied();
        let maker = if self.starts_in_gcn {
            makers.next_back()
        } else {
            makers.rfind(|&maker| !ends_before(current, maker, compilation)).filter(|&maker| maker != current)
        };
        maker.or_else(|| stop_before(&self.trail, current, compilation))
    }
}

fn stop_after(trail: &Trail, step: StepIndex, compilation: &Compilation) -> Option<StepIndex> {
    trail.stops.iter().map(|stop| stop.step).find(|&stop| ends_before(step, stop, compilation))
}

fn stop_before(trail: &Trail, step: StepIndex, compilation: &Compilation) -> Option<StepIndex> {
    trail.stops.iter().map(|stop| stop.step).rfind(|&stop| ends_before(stop, step, compilation))
}

/// Steps are numbered as they begin, but a pass has had its effect only after the steps inside it.
fn ends_before(one: StepIndex, other: StepIndex, compilation: &Compilation) -> bool {
    let order = |index| compilation.get(index).map(StepRef::finishing_order);
    order(one) < order(other)
}

fn go_to_stop(step: StepIndex) -> Request {
    Request::Several(vec![Request::Focus(Pane::Step), Request::GoToStep(step)])
}

fn list(trail: &Trail) -> Request {
    let item = |stop: &Stop| Item::new(&stop.became, &stop.by, Request::GoToStep(stop.step));
    let title = trail.source.as_ref().map_or("The trail".into(), |source| format!("The trail from {source}"));
    Overlay::pick(&title, trail.stops.iter().map(item).collect()).about_the_recording().into()
}
