//! Following a value in the debugger.

use std::sync::Arc;

use gcndbg_passes::{StepIndex, StepKind, StepRef};
use gcndbg_sessions::{Anchor, Trail};

use super::App;
use super::overlays::{Item, Overlay};
use super::panes::Pane;

impl App {
    /// The line that the user means: that of the focused pane, or from the tree, the step's own.
    fn line(&self) -> Option<(Anchor, String)> {
        let text = if self.focus == Pane::Gcn { &self.gcn.text } else { &self.step.text };
        let cell = text.row().filter(|_| !self.step.is_loading() && !self.gcn.is_loading())?.main();
        Some((cell.anchor.clone()?, cell.text.clone()))
    }

    /// Lights up what is linked to the line. On a line that is lit, it lists the trail.
    pub(super) fn follow(&mut self) {
        let Some((anchor, _)) = self.line() else { return self.say(NO_VALUE) };
        if self.trail.as_ref().is_some_and(|trail| trail.holds(&anchor)) {
            return self.list_trail();
        }
        self.follow_then(anchor, |_, _| {});
    }

    fn follow_then(&mut self, anchor: Anchor, then: impl FnOnce(&mut App, &Trail) + Send + 'static) {
        let known = self.trace.clone();
        self.errand("Following", move |recording, cancel| {
            let trace = match known {
                Some(trace) => trace,
                // With no code to lead to, the IR and the DAGs can still be followed.
                None if recording.failure().is_some() => Arc::default(),
                None => Arc::new(recording.trace(cancel)?),
            };
            let trail = Trail::follow(&recording.compilation, Arc::clone(&trace), &anchor)
                .ok_or("This instruction cannot be followed.")?;
            Ok(move |app: &mut App| {
                if matches!(anchor, Anchor::Gcn(_)) {
                    app.step.text.go_to_trail(&trail)
                } else {
                    app.gcn.text.go_to_trail(&trail)
                };
                then(app, &trail);
                (app.trace, app.trail) = (Some(trace), Some(trail));
            })
        });
    }

    /// Goes to the step that made the line. From that step itself, it goes one further back.
    pub(super) fn go_to_maker(&mut self) {
        let (Some((anchor, text)), Some(step)) = (self.line(), self.selected()) else { return self.say(NO_VALUE) };
        let current = step.index;
        if let (Anchor::Ir { function, .. }, StepKind::IrPass) = (anchor.clone(), step.kind()) {
            return self.errand("Looking", move |recording, cancel| {
                let maker = recording
                    .maker_of_line(current, &function, &text, cancel)?
                    .ok_or("This instruction is as the input has it.")?;
                Ok(move |app: &mut App| app.follow_then(anchor, move |app, _| app.go_to_step(maker)))
            });
        }
        let from_the_end = matches!(anchor, Anchor::Gcn(_));
        self.follow_then(anchor, move |app, trail| {
            let mut makers = trail.makers.iter().copied().rev();
            let maker = makers.find(|&maker| from_the_end || !app.ends_before(current, maker));
            let further = || app.stop_beside(trail, current, false);
            maker
                .filter(|&maker| from_the_end || maker != current)
                .or_else(further)
                .into_iter()
                .for_each(|step| app.go_to_stop(step));
        });
    }

    /// Goes to the next or the previous step that had a hand in the value.
    pub(super) fn go_along_trail(&mut self, forward: bool) {
        let (Some(trail), Some(current)) = (&self.trail, self.selected()) else { return };
        // From the GCN, the way back begins at the end, wherever the tree stands.
        let stop = match self.focus {
            Pane::Gcn if !forward => trail.stops.last().map(|stop| stop.step),
            _ => self.stop_beside(trail, current.index, forward),
        };
        match stop {
            Some(step) => self.go_to_stop(step),
            None if forward && self.gcn.text.go_to_trail(trail) => self.focus = Pane::Gcn,
            None => self.say("The trail ends here."),
        }
    }

    fn stop_beside(&self, trail: &Trail, current: StepIndex, forward: bool) -> Option<StepIndex> {
        let mut stops = trail.stops.iter().map(|stop| stop.step);
        if forward {
            stops.find(|&stop| self.ends_before(current, stop))
        } else {
            stops.rfind(|&stop| self.ends_before(stop, current))
        }
    }

    fn ends_before(&self, one: StepIndex, other: StepIndex) -> bool {
        let order = |index| self.investigation.recording().compilation.get(index).map(StepRef::finishing_order);
        order(one) < order(other)
    }

    fn go_to_stop(&mut self, step: StepIndex) {
        self.focus = Pane::Step;
        self.go_to_step(step);
    }

    fn list_trail(&mut self) {
        let Some(trail) = &self.trail else { return };
        let items = trail.stops.iter().map(|stop| Item::new(&stop.became, &stop.by).standing_for(stop.step.0));
        let title =
            format!("The trail{}", trail.source.as_ref().map(|source| format!(" from {source}")).unwrap_or_default());
        self.overlay = Some(Overlay::pick_step(&title, items.collect()));
    }
}

const NO_VALUE: &str = "There is no value on this line. Put the cursor on an instruction or a node.";

/// The trail in one line, from the source to the last opcode.
pub fn banner(trail: &Trail) -> String {
    const MOST_FORMS: usize = 6;
    let mut forms: Vec<&str> = trail.stops.iter().map(|stop| stop.became.as_str()).collect();
    forms.dedup();
    if forms.len() > MOST_FORMS {
        forms.splice(2..forms.len() - (MOST_FORMS - 3), ["…"]);
    }
    let start = match (&trail.source, &trail.origin, trail.stops.first()) {
        (Some(source), ..) => format!("{source} → "),
        (None, None, Some(first)) => format!("made by {}, from no IR instruction: ", first.by),
        _ => String::new(),
    };
    format!("● {start}{}", forms.join(" → "))
}
