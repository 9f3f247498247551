//! The debugger's state, and how it keeps up with the investigation.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gcndbg_driver::Error;
use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::trace::Trace;
use gcndbg_passes::{StepIndex, StepRef};
use gcndbg_sessions::{Catalogue, Command, Destination, Investigation, Place, Replay, Trail};
use ratatui::layout::Rect;

use super::Launch;
use super::blame::Lane;
use super::errand::Errand;
use super::overlays::Overlay;
use super::panes::{ComparePane, GcnPane, Pane, StepPane, StepTree};
use super::reload::Watch;
use super::saving::Backup;
use super::workarounds::Panel;

/// How much of a frame may go to taking in steps, and as much to filling a window.
const NEWS_BUDGET: Duration = Duration::from_millis(4);
/// How often the user's place is looked for again while steps stream in.
const STREAM_REFRESH: Duration = Duration::from_millis(100);

const WELCOME: &str = "↓ steps on · B finds the wrong step · f finds any step · : lists all commands";
const WELCOME_TO_ASSEMBLY: &str = "This code is given, so it has no steps · V shows its verdict · C picks a compiler";

pub struct App {
    pub(super) investigation: Investigation,
    pub(super) tree: StepTree,
    pub(super) step: StepPane,
    pub(super) gcn: GcnPane,
    pub(super) compare: ComparePane,
    pub(super) focus: Pane,
    /// Where each pane was last drawn.
    pub(super) panes: Vec<(Pane, Rect)>,
    pub(super) zoomed: bool,
    pub(super) side_by_side: bool,
    /// The text that is lit up in every pane, or none.
    pub(super) search: String,
    /// What the user last ran to.
    pub(super) run_to: String,
    pub(super) trail: Option<Trail>,
    pub(super) trace: Option<Arc<Trace>>,
    pub(super) errand: Option<Errand>,
    pub(super) watch: Option<Watch>,
    pub(super) replay: Option<Replay>,
    pub(super) backup: Backup,
    pub(super) catalogue: Catalogue,
    pub(super) panel: Option<Panel>,
    /// Whether to go to the culprit once it is known.
    pub(super) awaits_blame: bool,
    pub(super) lane: Option<Lane>,
    /// Text on its way to the terminal's clipboard.
    pub(super) clipboard: Option<String>,
    pub(super) overlay: Option<Overlay>,
    /// A line for the user, which stays until the next key.
    pub(super) message: Option<Message>,
    pub(super) leave: Option<Leave>,
    pub(super) save_as: Option<Destination>,
    /// Whether there is work that quitting would lose.
    pub(super) unsaved: bool,
    /// Whether to save again once the work is done, so that the file has the result for a replay to compare.
    pub(super) save_when_idle: bool,
    pub(super) colour: bool,
    /// Whether the result of the bisection has been announced.
    pub(super) announced: bool,
    pub(super) save_on_exit: bool,
    /// To be printed once the screen is gone.
    pub(super) parting_words: Option<String>,
    seen: Seen,
    refreshed: Instant,
    ever_compiled: bool,
}

/// How far the recording had come when the tree last caught up.
#[derive(Default, Clone, Copy, PartialEq)]
struct Seen {
    generation: u64,
    steps: usize,
    finished: bool,
}

pub(super) struct Message {
    pub text: String,
    pub alarming: bool,
}

pub(super) enum Leave {
    Quit,
    Suspend,
    /// The input cannot be compiled at all.
    Refuse(String),
}

impl App {
    pub fn new(mut investigation: Investigation, mut launch: Launch) -> Self {
        // The first command is how the session came to be.
        launch.replay.iter_mut().for_each(|replay| _ = replay.apply_next(&mut investigation));
        let is_new =
            launch.judge.is_none() && launch.replay.is_none() && investigation.session().place().step.is_none();
        let welcome = if investigation.session().setup().options.asm.is_some() { WELCOME_TO_ASSEMBLY } else { WELCOME };
        let announced = launch.judge.is_none();
        match launch.judge {
            Some(judge) if investigation.session().unfinished_bisection() == Some(&judge) => {
                investigation.resume_bisection()
            }
            Some(judge) => investigation.apply(Command::Bisect(judge)),
            None => {}
        }
        Self {
            investigation,
            tree: StepTree::default(),
            step: StepPane::default(),
            gcn: GcnPane::default(),
            focus: Pane::Steps,
            compare: ComparePane::default(),
            panes: Vec::new(),
            zoomed: false,
            side_by_side: false,
            search: String::new(),
            run_to: String::new(),
            trail: None,
            trace: None,
            errand: None,
            watch: launch.watch.map(Watch::new),
            replay: launch.replay,
            backup: Backup::default(),
            catalogue: launch.catalogue,
            panel: None,
            awaits_blame: false,
            lane: None,
            clipboard: None,
            overlay: None,
            message: launch.greeting.or(is_new.then(|| welcome.into())).map(|text| Message { text, alarming: false }),
            leave: None,
            save_as: launch.save_as,
            unsaved: false,
            save_when_idle: false,
            colour: launch.colour,
            announced,
            save_on_exit: launch.save_on_exit,
            parting_words: None,
            seen: Seen::default(),
            refreshed: Instant::now(),
            ever_compiled: false,
        }
    }

    pub fn investigation(&self) -> &Investigation {
        &self.investigation
    }

    pub fn is_busy(&self) -> bool {
        self.investigation.is_busy()
            || self.step.is_loading()
            || self.gcn.is_loading()
            || self.compare.is_loading()
            || self.is_trying_workarounds()
            || self.watch.as_ref().is_some_and(Watch::is_reading) && self.may_reload()
            || self.lane.as_ref().is_some_and(Lane::is_loading)
            || self.overlay.as_ref().map_or(self.errand.is_some(), Overlay::has_work)
    }

    pub fn take_clipboard(&mut self) -> Option<String> {
        self.clipboard.take()
    }

    pub(super) fn is_comparing(&self) -> bool {
        self.investigation.session().place().against.is_some()
    }

    pub(super) fn focused(&self) -> Pane {
        if self.is_comparing() { Pane::Compare } else { self.focus }
    }

    /// Takes in what the background work has found. Returns whether the screen may have changed.
    pub fn tick(&mut self) -> bool {
        let deadline = Instant::now() + NEWS_BUDGET;
        let mut changed = self.reload_if_changed();
        self.investigation.keep_verdict();
        while Instant::now() < deadline && self.investigation.advance(false) {
            changed = true;
        }
        self.investigation.keep_untoggled();
        changed |= self.follow_recording();
        changed |= self.follow_bisection();
        changed |= self.follow_replay();
        changed |= self.follow_blame();
        changed |= self.follow_lane();
        changed |= self.follow_workarounds();
        changed |= self.finish_errand();
        changed |= self.work_on_overlay();
        changed |= self.compare.show(&self.investigation);
        let selected = self.tree.selected(&self.investigation.recording().compilation);
        changed |= self.step.show(&self.investigation, selected, self.side_by_side, self.trail.as_ref());
        changed |= self.gcn.show(&self.investigation, selected, self.side_by_side);
        if self.save_when_idle && !self.investigation.is_busy() {
            self.save();
        }
        changed
    }

    /// Waits until all background work is done, for a caller without a user.
    pub fn settle(&mut self) {
        while self.tick() || self.is_busy() {
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    fn work_on_overlay(&mut self) -> bool {
        let Some(overlay) = self.overlay.as_mut().filter(|overlay| overlay.has_work()) else { return false };
        let deadline = Instant::now() + NEWS_BUDGET;
        while overlay.has_work() && Instant::now() < deadline {
            overlay.work(&self.investigation.recording().compilation);
        }
        true
    }

    fn follow_recording(&mut self) -> bool {
        let recording = self.investigation.recording();
        let now = Seen {
            generation: self.investigation.generation(),
            steps: recording.compilation.len(),
            finished: recording.result.is_some(),
        };
        let streaming = now.generation == self.seen.generation && !now.finished;
        if now == self.seen || streaming && self.refreshed.elapsed() < STREAM_REFRESH {
            return false;
        }
        if now.generation != self.seen.generation {
            // All of these name steps by position.
            self.tree.outline.folds.clear();
            (self.trail, self.trace, self.errand, self.step.pinned, self.panel) = Default::default();
            self.overlay.take_if(|overlay| overlay.names_steps || overlay.is_live);
        }
        (self.seen, self.refreshed) = (now, Instant::now());
        self.return_to_place();
        if now.finished {
            self.greet_result();
        }
        true
    }

    /// Selects the session's step or the nearest to it. Without one, a failure is what the user came for.
    pub(super) fn return_to_place(&mut self) {
        let (recording, place) = (self.investigation.recording(), self.investigation.session().place());
        let failed = recording.failure().and_then(|failure| failure.step.as_deref());
        let wanted = place.step.as_deref().or(failed).and_then(|id| recording.compilation.find_nearest(id));
        self.step.pinned =
            wanted.and_then(StepRef::build).map(|build| build.index).zip(place.node).or(self.step.pinned);
        self.tree.outline.show_unchanged = place.show_unchanged;
        self.tree.select(&recording.compilation, wanted);
    }

    fn greet_result(&mut self) {
        let recording = self.investigation.recording();
        match &recording.result {
            Some(Err(Error::Rejected(Rejection::NoSubtarget { .. }))) => self.pick_subtarget(),
            Some(Err(error)) if !self.ever_compiled => self.leave = Some(Leave::Refuse(error.to_string())),
            Some(Ok(outcome)) => {
                self.ever_compiled = true;
                let output = outcome.as_ref().ok();
                let unmatched = output.and_then(|output| output.warnings().next());
                let warning = output.and_then(|output| output.log.lines().next().map(String::from));
                let note = recording.target.as_ref().and_then(|target| target.notes.first().cloned());
                if let Some(text) = unmatched.or(warning).or(note) {
                    self.say(text);
                }
            }
            _ => {}
        }
    }

    pub(super) fn selected(&self) -> Option<StepRef<'_>> {
        self.tree.selected(&self.investigation.recording().compilation)
    }

    /// Applies a command that is worth saving.
    pub(super) fn command(&mut self, command: Command) {
        self.remember_place();
        self.announced &= !matches!(command, Command::Bisect(_) | Command::Mark(_));
        self.investigation.apply(command);
        (self.unsaved, self.save_when_idle) = (true, false);
    }

    /// Tells the session where the user is.
    pub(super) fn remember_place(&mut self) {
        let Some(step) = self.selected() else { return };
        let node = self
            .step
            .pinned
            .filter(|(dag, _)| step.build().is_some_and(|build| build.index == *dag))
            .map(|(_, node)| node);
        let against = self.investigation.session().place().against.clone();
        let place = Place { step: Some(step.id()), show_unchanged: self.tree.outline.show_unchanged, node, against };
        if place != *self.investigation.session().place() {
            self.investigation.apply(Command::Go(place));
        }
    }

    /// Selects the step with this id, or the nearest to it.
    pub fn go_to(&mut self, id: String) {
        self.investigation.apply(Command::Go(Place {
            step: Some(id),
            node: None,
            ..self.investigation.session().place().clone()
        }));
        self.return_to_place();
    }

    pub(super) fn go_to_step(&mut self, index: StepIndex) {
        self.investigation
            .recording()
            .compilation
            .get(index)
            .map(StepRef::id)
            .into_iter()
            .for_each(|id| self.go_to(id));
    }

    pub(super) fn say(&mut self, text: impl Into<String>) {
        self.message = Some(Message { text: text.into(), alarming: false });
    }

    pub(super) fn complain(&mut self, text: impl ToString) {
        self.message = Some(Message { text: text.to_string(), alarming: true });
    }
}
