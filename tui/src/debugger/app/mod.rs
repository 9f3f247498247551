//! The debugger without its terminal: it holds the panes and the features, and passes events between them.
//!
//! Each part owns its state and sees only what it is handed. Work flows in three directions:
//!
//! - A key becomes a `KeyAction` (`input.rs`), which goes to the part that it is for (`perform.rs`). What that part
//!   wants of the others comes back as a [`Request`].
//! - [`App::tick`] lets each part take in what its background work has found, which may also give a request.
//! - [`App::draw`] asks each part for its share of the screen (`screen.rs`).
//!
//! For example, `B` asks `Blamer` to start, and it returns the command for the session. Some ticks later the
//! investigation has the blame, and `Blamer::poll` returns a request to go to the culprit.
//!
//! Nothing here may take longer than a frame. Slow work goes into a `Task` that its part polls, or a `BackgroundJob`.

mod input;
mod perform;
mod progress;
mod screen;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use gcndbg_driver::Error;
use gcndbg_driver::protocol::Rejection;
use gcndbg_sessions::{FileError, Investigation, Replay};

use super::Startup;
use super::features::bisect::Bisector;
use super::features::blame::Blamer;
use super::features::compilers;
use super::features::follow::Follower;
use super::features::reload::Watch;
use super::features::saving::Saver;
use super::features::search::TextSearch;
use super::features::values::WorkItemValues;
use super::features::workarounds::WorkaroundPanel;
use super::job::BackgroundJob;
use super::message::MessageLine;
use super::overlays::Overlay;
use super::panes::Panes;
use super::request::{Leave, Request};
use progress::Progress;

/// How much of a frame may go to taking in steps, and as much again to filling a window.
const TIME_SLICE: Duration = Duration::from_millis(4);

const WELCOME: &str = "↓ steps on · B finds the wrong step · f finds any step · : lists all commands";
const WELCOME_TO_ASSEMBLY: &str = "Given code has no steps · B names suspects · p runs it · C picks a compiler";

pub struct App {
    investigation: Investigation,
    progress: Progress,

    panes: Panes,
    overlay: Option<Overlay<Request>>,
    message: MessageLine,
    has_colour: bool,

    job: Option<BackgroundJob>,
    search: TextSearch,
    follower: Follower,
    bisector: Bisector,
    blamer: Blamer,
    values: Option<WorkItemValues>,
    workarounds: WorkaroundPanel,
    saver: Saver,
    watch: Option<Watch>,
    replay: Option<Replay>,

    /// Text on its way to the terminal's clipboard.
    clipboard: Option<String>,
    leave: Option<Leave>,
}

impl App {
    pub fn new(mut investigation: Investigation, mut startup: Startup) -> Self {
        if let Some(replay) = &mut startup.replay {
            // The first command only sets the session up, so there is nothing to watch.
            replay.apply_next(&mut investigation);
        }
        let session = investigation.session();
        let is_new = startup.judge.is_none() && startup.replay.is_none() && session.position().step.is_none();
        let welcome = if session.setup().options.has_steps() { WELCOME } else { WELCOME_TO_ASSEMBLY };
        let bisector = Bisector::new(startup.judge, &mut investigation);
        Self {
            investigation,
            progress: Progress::new(),
            panes: Panes::default(),
            overlay: None,
            message: MessageLine::new(startup.greeting, is_new.then_some(welcome)),
            has_colour: startup.colour,
            job: None,
            search: TextSearch::default(),
            follower: Follower::default(),
            bisector,
            blamer: Blamer::default(),
            values: None,
            workarounds: WorkaroundPanel::new(startup.catalogue),
            saver: Saver::new(startup.save_as, startup.save_on_exit),
            watch: startup.watch.map(Watch::new),
            replay: startup.replay,
            clipboard: None,
            leave: None,
        }
    }

    pub fn investigation(&self) -> &Investigation {
        &self.investigation
    }

    /// Selects the step with this id, or the nearest to it.
    pub fn go_to(&mut self, id: String) {
        self.panes.go_to(id, &mut self.investigation);
    }

    pub fn take_clipboard(&mut self) -> Option<String> {
        self.clipboard.take()
    }

    pub(super) fn take_leave(&mut self) -> Option<Leave> {
        self.leave.take()
    }

    /// Whether a later tick will bring something without the user doing anything.
    pub fn is_busy(&self) -> bool {
        self.investigation.is_busy()
            || self.panes.is_loading()
            || self.workarounds.is_trying()
            || self.watch.as_ref().is_some_and(Watch::is_reading) && self.may_reload()
            || self.values.as_ref().is_some_and(WorkItemValues::is_loading)
            || self.overlay.as_ref().map_or(self.job.is_some(), Overlay::has_work)
    }

    /// Waits until all background work is done, for a caller without a user.
    pub fn settle(&mut self) {
        while self.tick() || self.is_busy() {
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// Takes in what the background work has found. Returns whether the screen may have changed.
    pub fn tick(&mut self) -> bool {
        let mut changed = self.poll(Self::poll_watch);
        changed |= self.advance_investigation();
        changed |= self.catch_up_with_recording();
        changed |= self.poll(|app| app.bisector.poll(&mut app.investigation));
        changed |= self.replay.as_mut().is_some_and(|replay| replay.compare(&self.investigation));
        changed |= self.poll(|app| app.blamer.poll(&app.investigation));
        if let Some(values) = &mut self.values {
            let selected = self.panes.selected(&self.investigation).map(|step| step.index);
            changed |= values.update(selected, &mut self.investigation);
        }
        changed |= self.workarounds.update(self.overlay.as_mut());
        changed |= self.poll(Self::poll_job);
        changed |= self.work_on_overlay();
        changed |= self.panes.update(&mut self.investigation, self.follower.trail());
        if self.saver.wants_to_save_again(&self.investigation) {
            self.carry_out(Request::Save { path: None, then_quit: false });
        }
        changed
    }

    /// Keeps unsaved work on disk as it is done. Returns whether the screen may have changed.
    pub fn keep_backup(&mut self) -> bool {
        self.poll(|app| app.saver.keep_backup(&app.investigation))
    }

    /// Ends the debugger after the user has quit. Returns what the user has yet to be told.
    pub(super) fn close(mut self) -> Option<String> {
        self.saver.discard_backup();
        self.saver.into_parting_words()
    }

    /// Saves any unsaved work after an exit that the user did not ask for. Returns where it went.
    pub(super) fn rescue(&mut self) -> Result<Option<PathBuf>, FileError> {
        self.panes.remember_place(&mut self.investigation);
        self.saver.rescue(self.investigation.session())
    }

    /// Ends a judge's command that is running, which would outlive the process.
    pub(super) fn stop(&mut self) {
        self.investigation.stop();
    }

    /// Carries out the request that `source` has, and returns whether it had one.
    fn poll(&mut self, source: impl FnOnce(&mut Self) -> Option<Request>) -> bool {
        let Some(request) = source(self) else { return false };
        self.carry_out(request);
        true
    }

    /// A bisection that is under way and an open window are both about the old input, so a reload waits for their end.
    fn may_reload(&self) -> bool {
        !self.investigation.bisection().is_some_and(|bisection| bisection.is_under_way()) && self.overlay.is_none()
    }

    fn poll_watch(&mut self) -> Option<Request> {
        if !self.may_reload() {
            return None;
        }
        Some(match self.watch.as_mut()?.poll(self.investigation.session())? {
            Ok(source) => {
                self.panes.remember_place(&mut self.investigation);
                self.investigation.reload(source);
                Request::say("The input has changed, so it is compiled again.")
            }
            Err(error) => Request::complain(format!("The file has changed, but cannot be read: {error}")),
        })
    }

    /// An answer that comes while a window is open waits for that to close.
    fn poll_job(&mut self) -> Option<Request> {
        if self.overlay.is_some() {
            return None;
        }
        let request = self.job.as_ref()?.poll()?;
        self.job = None;
        Some(request)
    }

    fn advance_investigation(&mut self) -> bool {
        let deadline = Instant::now() + TIME_SLICE;
        let mut changed = false;
        self.investigation.keep_verdict();
        while Instant::now() < deadline && self.investigation.advance(false) {
            changed = true;
        }
        self.investigation.keep_untoggled();
        changed
    }

    fn work_on_overlay(&mut self) -> bool {
        let Some(overlay) = self.overlay.as_mut().filter(|overlay| overlay.has_work()) else { return false };
        let deadline = Instant::now() + TIME_SLICE;
        while overlay.has_work() && Instant::now() < deadline {
            overlay.work(&self.investigation.recording().compilation);
        }
        true
    }

    /// Finds the user's place again among the steps that have come in. Returns whether there were any.
    fn catch_up_with_recording(&mut self) -> bool {
        let Some(news) = self.progress.poll(&self.investigation) else { return false };
        if news.is_another_recording {
            // All of these name steps by their position in the old one.
            self.panes.forget_recording();
            self.follower = Follower::default();
            self.workarounds.forget_trials();
            self.job = None;
            self.overlay.take_if(|overlay| overlay.is_about_the_recording());
        }
        self.panes.return_to_place(&self.investigation);
        if news.has_finished {
            self.announce_result();
        }
        true
    }

    /// Tells the user what the finished compilation has to say, or leaves if the input is of no use.
    fn announce_result(&mut self) {
        let recording = self.investigation.recording();
        match &recording.result {
            Some(Err(Error::Rejected(Rejection::NoSubtarget { .. }))) => {
                self.carry_out(compilers::pick_subtarget(&self.investigation));
            }
            Some(Err(error)) if !self.progress.has_ever_compiled() => {
                self.leave = Some(Leave::Refuse(error.to_string()));
            }
            Some(Ok(outcome)) => {
                let output = outcome.as_ref().ok();
                let unmatched = output.and_then(|output| output.warnings().next());
                let warning = output.and_then(|output| output.log.lines().next().map(String::from));
                let note = recording.target.as_ref().and_then(|target| target.notes.first().cloned());
                if let Some(text) = unmatched.or(warning).or(note) {
                    self.carry_out(Request::say(text));
                }
            }
            _ => {}
        }
    }
}
