//! The views that stand beside a listing: a run of it, its control-flow graph, and its register pressure.
//!
//! One is open at a time, and then the screen has only that and the listing, of the selected step or of the GCN. A view
//! writes a margin into the listing. The graph and the pressure are about the function and the line at the listing's
//! cursor, and they move that cursor to point at something.

mod edges;
mod graph;
mod plot;
mod pressure;
mod run;

use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_passes::listing::{Cfg, Listing, Notation};
use gcndbg_passes::{StepIndex, StepRef};
use gcndbg_sessions::{Command, Investigation, Position, Query, RunPlace, Runner};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::widgets::{Paragraph, Wrap};

pub use self::graph::EdgeWalk;
use self::graph::GraphView;
use self::pressure::{PressureView, Target};
use self::run::RunView;
pub use self::run::{RunKey, Watched};
use super::paint::Margin;
use super::same::Same;
use super::{Motion, Pane, Panes, TextPane, is_comparing};
use crate::debugger::request::Request;
use crate::text::one_line;

const WORKING: &str = "Working…";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aside {
    Run,
    Graph,
    Pressure,
}

#[derive(Default)]
pub struct Asides {
    /// The graph or the pressure. Whether there is a run is the session's to say.
    open: Option<Aside>,
    pub is_listing_focused: bool,
    /// The pane that had the focus before the view was opened.
    earlier_focus: Option<Pane>,
    cfgs: Query<Same<Listing>, Arc<Vec<Cfg>>>,
    function: Option<ListedFunction>,
    run: RunView,
    graph: GraphView,
    pressure: PressureView,
}

/// The function at the cursor of a listing.
#[derive(Clone, PartialEq)]
pub struct ListedFunction {
    listing: Same<Listing>,
    cfgs: Same<Vec<Cfg>>,
    position: usize,
    name: Option<String>,
    /// The step that leaves it so. It is `None` in the GCN pane.
    step: Option<StepIndex>,
}

impl ListedFunction {
    fn cfg(&self) -> &Cfg {
        &self.cfgs[self.position]
    }
}

impl Asides {
    pub fn is_loading(&self) -> bool {
        self.cfgs.is_waiting() || self.run.is_loading() || self.graph.is_loading() || self.pressure.is_loading()
    }

    pub fn title(&self, aside: Aside) -> String {
        match aside {
            Aside::Run => self.run.title(),
            Aside::Graph => graph::title(self.function.as_ref()),
            Aside::Pressure => self.pressure.title(),
        }
    }

    pub fn margin<'a>(&'a self, aside: Aside, investigation: &'a Investigation) -> Option<Margin<'a>> {
        match aside {
            Aside::Run => Some(self.run.margin(investigation)),
            Aside::Graph => self.function.as_ref().map(graph::margin),
            Aside::Pressure => self.pressure.margin(),
        }
    }
}

impl Panes {
    /// The view that is on screen.
    pub fn aside(&self, investigation: &Investigation) -> Option<Aside> {
        let run = investigation.session().position().run.as_ref().map(|_| Aside::Run);
        run.or(self.asides.open).filter(|_| !is_comparing(investigation))
    }

    /// Opens a view beside the listing that has the focus, or closes it. From the tree, it takes the selected step if that
    /// suits the view, and otherwise the GCN. A run of a step is that of `work_item`.
    pub fn toggle_aside(&mut self, aside: Aside, work_item: Vec<u32>, investigation: &mut Investigation) {
        let was_open = self.aside(investigation) == Some(aside);
        self.close_aside(investigation);
        if was_open {
            return;
        }
        let has_steps = investigation.recording().setup.options.has_steps();
        let notation = self.step.text.document.listing.as_ref().map(|listing| listing.notation);
        let suits_step = match aside {
            Aside::Run => self.focus == Pane::Step && has_steps && notation != Some(Notation::Assembly),
            Aside::Graph => notation.is_some() && (has_steps || self.focus == Pane::Step),
            Aside::Pressure => notation == Some(Notation::MachineIr),
        };
        let kernel = self.gcn.function_name().filter(|_| self.focus == Pane::Gcn).map(String::from);
        self.asides.earlier_focus = Some(self.focus);
        self.focus = if suits_step && self.focus != Pane::Gcn { Pane::Step } else { Pane::Gcn };
        self.asides.is_listing_focused = false;
        self.is_zoomed = false;
        if aside == Aside::Run {
            let runner = if suits_step { Runner::WorkItem(work_item) } else { Runner::Wave { kernel, number: None } };
            go_in_run(Some(RunPlace { runner, taken: None, lane: 0 }), investigation);
        } else {
            self.asides.open = Some(aside);
        }
    }

    pub fn close_aside(&mut self, investigation: &mut Investigation) {
        self.asides.open = None;
        self.focus = self.asides.earlier_focus.take().unwrap_or(self.focus);
        go_in_run(None, investigation);
    }

    /// Lets the open view load what it lacks, and the others drop what they have. Returns whether anything changed.
    pub(super) fn update_aside(&mut self, investigation: &mut Investigation) -> bool {
        if let Some(place) = &investigation.session().position().run {
            self.focus = if matches!(place.runner, Runner::WorkItem(_)) { Pane::Step } else { Pane::Gcn };
        }
        let aside = self.aside(investigation);
        let is_in_gcn = self.focus == Pane::Gcn;
        let step = self.step.shown().filter(|_| !is_in_gcn);
        let is_ready = if is_in_gcn { !self.gcn.is_loading() } else { step.is_some() };
        let text = if is_in_gcn { &mut self.gcn.text } else { &mut self.step.text };
        let asides = &mut self.asides;

        let listing = text.document.listing.as_ref().filter(|_| aside.is_some_and(|aside| aside != Aside::Run));
        let mut changed = asides.cfgs.keep_asking(listing.map(Same::of), |listing| {
            let listing = listing.clone();
            Some(move |_: &Cancel| Arc::new(listing.cfgs()))
        });
        // While the next listing is on its way, the last one stays on screen, and so does its view.
        if is_ready || aside.is_none() {
            let function = function_at_cursor(&asides.cfgs, text, step, investigation);
            changed |= function != asides.function;
            asides.function = function;
        }
        let function_of = |wanted| asides.function.as_ref().filter(|_| aside == Some(wanted));
        changed |= asides.graph.update(function_of(Aside::Graph), investigation);
        changed |=
            asides.pressure.update(function_of(Aside::Pressure), aside == Some(Aside::Pressure), text, investigation);
        changed | asides.run.update(step, Some(text).filter(|_| is_ready), investigation)
    }

    pub(super) fn draw_aside(&mut self, frame: &mut Frame, area: Rect, investigation: &Investigation) {
        let line = self.text(Pane::Aside).line();
        let is_focused = self.focused(investigation) == Pane::Aside;
        let aside = self.aside(investigation);
        let asides = &mut self.asides;
        let drawn = match (aside, &asides.function) {
            (Some(Aside::Run), _) => asides.run.draw(frame, area, is_focused),
            (Some(Aside::Graph), Some(function)) => {
                asides.graph.draw(frame, area, function, line);
                Ok(())
            }
            (Some(Aside::Pressure), Some(_)) => asides.pressure.draw(frame, area, line, is_focused),
            _ if asides.cfgs.is_waiting() => Err(WORKING.into()),
            _ => Err("This step has no listing with blocks. `.` and `,` go to other steps.".into()),
        };
        if let Err(why) = drawn {
            frame.render_widget(Paragraph::new(one_line(&why)).wrap(Wrap { trim: true }), area);
        }
    }

    pub(super) fn go_in_aside(&mut self, motion: Motion, investigation: &Investigation) {
        let line = self.text(Pane::Aside).line();
        match (self.aside(investigation), &self.asides.function) {
            (Some(Aside::Run), _) => self.asides.run.go(motion),
            (Some(Aside::Pressure), _) => self.asides.pressure.go(motion, line),
            (_, Some(function)) => {
                let line = self.asides.graph.go(motion, function, line);
                self.text_mut(Pane::Aside).go_to_line(line);
            }
            _ => {}
        }
    }

    pub fn walk_edge(&mut self, walk: EdgeWalk) -> Request {
        let line = self.text(Pane::Aside).line();
        let function = self.asides.function.as_ref();
        let Some(line) = function.and_then(|function| self.asides.graph.walk(walk, function, line)) else {
            return Request::say("There is no block that way.");
        };
        self.text_mut(Pane::Aside).go_to_line(line);
        Request::Nothing
    }

    /// The graph on screen, for Graphviz.
    pub fn graph_as_dot(&self) -> Option<String> {
        self.asides.function.as_ref().map(|function| self.asides.graph.to_dot(function))
    }

    /// Goes to the line or the pass that the selected row of the pressure is about.
    pub fn go_to_pressure_row(&mut self, investigation: &mut Investigation) {
        match self.asides.pressure.target(self.text(Pane::Aside).line()) {
            Some(Target::Line(line)) => self.text_mut(Pane::Aside).go_to_line(line),
            Some(Target::Pass(step)) => {
                self.focus = Pane::Step;
                self.go_to_step(step, investigation);
            }
            None => {}
        }
    }

    pub fn run(&mut self, key: RunKey, investigation: &mut Investigation) -> Request {
        let line = self.text(Pane::Aside).line();
        self.asides.run.perform(key, line, investigation)
    }

    pub fn watch(&mut self, watched: Option<Watched>) {
        self.asides.run.watch(watched);
    }
}

fn function_at_cursor(
    cfgs: &Query<Same<Listing>, Arc<Vec<Cfg>>>,
    text: &TextPane,
    step: Option<StepIndex>,
    investigation: &Investigation,
) -> Option<ListedFunction> {
    let (listing, cfgs) = cfgs.question().zip(cfgs.answer())?;
    let position = Cfg::position_at(cfgs, text.line());
    let of_step = || investigation.recording().compilation.get(step?).and_then(StepRef::function).map(String::from);
    let name = cfgs.get(position)?.function.clone().or_else(of_step);
    Some(ListedFunction { listing: listing.clone(), cfgs: Same::of(cfgs), position, name, step })
}

fn go_in_run(run: Option<RunPlace>, investigation: &mut Investigation) {
    let old = investigation.session().position();
    if run != old.run {
        investigation.apply(Command::Go(Position { run, ..old.clone() }));
    }
}
