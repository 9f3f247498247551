//! What each action does.

use gcndbg_driver::Error;
use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::Options;
use gcndbg_sessions::Command;

use super::App;
use super::actions::Action;
use super::app::Leave;
use super::overlays::{Item, Overlay};

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        match action {
            Action::Move(motion) => self.go(motion),
            Action::Step(motion) => {
                self.tree.go(&self.investigation.recording().compilation, motion);
                self.remember_place();
            }
            Action::Sideways { right } => self.sideways(right),
            Action::Scroll { right } => match self.focused_text() {
                Some(text) => text.scroll_sideways(right),
                None => self.step.text.scroll_sideways(right),
            },
            Action::Change { forward } => self.jump_to_change(forward),
            Action::NextPane => self.focus = self.focus.next(),
            Action::PreviousPane => self.focus = self.focus.next().next(),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::NextView => self.next_view(),
            Action::ShowUnchanged => {
                self.tree.outline.show_unchanged ^= true;
                self.remember_place();
                self.return_to_place();
            }
            Action::Walk(walk) => self.walk(walk),
            Action::Depth { deeper } => self.change_depth(deeper),
            Action::Chains => self.step.reach.chains = !self.step.reach.chains,
            Action::Follow => self.follow(),
            Action::Trail { forward } => self.go_along_trail(forward),
            Action::Maker => self.go_to_maker(),
            Action::Search => self.search(),
            Action::SearchAgain { forward } => self.search_again(forward),
            Action::FindStep => self.find_step(),
            Action::RunTo => self.ask_what_to_run_to(),
            Action::FirstAppearance => self.ask_what_appears(),
            Action::CountCombines => self.count_combines(),
            Action::Bookmark => self.toggle_bookmark(),
            Action::Note => self.write_note(),
            Action::Bookmarks => self.list_bookmarks(),
            Action::Toggle => self.toggle(),
            Action::ToggleWidely => self.pick_wide_toggle(),
            Action::Workarounds => self.open_workarounds(),
            Action::PickSubtarget => self.pick_subtarget(),
            Action::SwitchSelector => self.configure(|options| options.global_isel = !options.global_isel),
            Action::NextLevel => self.configure(|options| options.opt_level = (options.opt_level + 1) % 4),
            Action::PickCompiler => self.pick_compiler(),
            Action::Compare => self.pick_comparison(),
            Action::GoToParting => self.go_to_parting(),
            Action::Undo if self.investigation.session().can_undo() => self.command(Command::Undo),
            Action::Redo if self.investigation.session().can_redo() => self.command(Command::Redo),
            Action::Undo | Action::Redo => self.say("There is nothing more to undo or redo."),
            Action::Verdict => self.show_verdict(),
            Action::Blame { verify } => self.blame(verify),
            Action::WorkItem => self.ask_for_work_item(),
            Action::ChooseLaunch => self.ask_for_launch(),
            Action::WriteLaunch => self.write_launch(),
            Action::Bisect => self.pick_judge(),
            Action::Mark(verdict) => self.mark(verdict),
            Action::Unmark => self.command(Command::Unmark),
            Action::EndBisection => self.command(Command::EndBisection),
            Action::ReplayNext => self.replay_next(),
            Action::Dismiss => self.dismiss(),
            Action::Copy { whole } => self.copy(whole),
            Action::ExportDot => self.export_dot(),
            Action::Save => self.save_then(self.save_as.is_none(), |_| {}),
            Action::SaveAs => self.save_then(true, |_| {}),
            Action::Palette => self.open_palette(),
            Action::Help => self.overlay = Some(Overlay::help()),
            Action::Suspend => self.leave = Some(Leave::Suspend),
            Action::Quit => self.quit(),
        }
    }

    /// Ends one thing, the most recent kind first.
    fn dismiss(&mut self) {
        if self.errand.take().is_some() {
            return;
        }
        if self.is_comparing() {
            return self.compare_with(None);
        }
        if self.trail.take().is_none() && std::mem::take(&mut self.search).is_empty() && self.lane.take().is_none() {
            self.step.pinned = None;
            self.remember_place();
        }
    }

    fn toggle(&mut self) {
        let Some(step) = self.selected() else { return };
        let id = step.id();
        if self.investigation.session().setup().skips.contains(&id) {
            self.command(Command::Unskip(id));
        } else if step.ending().skipped {
            self.say("A workaround keeps this step off. x lists those that are on.");
        } else if step.ending().optional {
            self.command(Command::Skip(id));
        } else {
            self.complain("LLVM cannot do without this step. Only optional passes and combines can be turned off.");
        }
    }

    /// A change of the options asks for a compilation, so any code that was given makes way.
    pub(super) fn configure(&mut self, change: impl FnOnce(&mut Options)) {
        let mut options = Options { asm: None, ..self.investigation.session().setup().options.clone() };
        change(&mut options);
        self.command(Command::Configure(options));
    }

    pub(super) fn pick_subtarget(&mut self) {
        self.with_subtarget("Subtarget", |app, cpu| {
            // Choosing the first subtarget is no work worth asking about on the way out.
            let unsaved = app.unsaved || app.investigation.recording().target.is_some();
            app.configure(|options| options.choose_subtarget(cpu));
            app.unsaved = unsaved;
        });
    }

    pub(super) fn with_subtarget(&mut self, title: &str, then: fn(&mut App, String)) {
        let recording = self.investigation.recording();
        let (subtargets, current) = match (&recording.target, &recording.result) {
            (Some(target), _) => (&target.subtargets, Some(&target.cpu)),
            (_, Some(Err(Error::Rejected(Rejection::NoSubtarget { subtargets })))) => (subtargets, None),
            _ => return self.say("LLVM has not listed its subtargets yet."),
        };
        let items = subtargets.iter().map(|name| Item::new(name, if Some(name) == current { "current" } else { "" }));
        let start = subtargets.iter().position(|name| Some(name) == current).unwrap_or(0);
        self.overlay = Some(Overlay::pick(title, items.collect(), then).starting_at(start));
    }
}
