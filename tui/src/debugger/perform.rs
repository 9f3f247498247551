//! What each action does.

use std::path::{Path, PathBuf};

use gcndbg_driver::Error;
use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::Options;
use gcndbg_sessions::Command;

use super::App;
use super::actions::Action;
use super::app::Leave;
use super::overlays::{Item, Overlay};
use super::panes::{Motion, Pane, TextPane};

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        match action {
            Action::Step(motion) => self.move_in_tree(motion),
            Action::Move(_) | Action::Left | Action::Right | Action::NextChange | Action::PreviousChange => {
                self.navigate(action)
            }
            Action::NextPane => self.focus = self.focus.next(),
            Action::PreviousPane => self.focus = self.focus.next().next(),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::ShowUnchanged => {
                self.tree.show_unchanged = !self.tree.show_unchanged;
                self.remember_place();
                self.return_to_place();
            }
            Action::Toggle => self.toggle(),
            Action::PickSubtarget => self.pick_subtarget(),
            Action::SwitchSelector => self.configure(|options| options.global_isel = !options.global_isel),
            Action::NextLevel => self.configure(|options| options.opt_level = (options.opt_level + 1) % 4),
            Action::Bisect => self.pick_judge(),
            Action::Mark(verdict) => self.mark(verdict),
            Action::Unmark => self.command(Command::Unmark),
            Action::EndBisection => self.command(Command::EndBisection),
            Action::Save => self.save_then(self.save_as.is_none(), |_| {}),
            Action::SaveAs => self.save_then(true, |_| {}),
            Action::Help => self.overlay = Some(Overlay::help()),
            Action::Suspend => self.leave = Some(Leave::Suspend),
            Action::Quit => self.quit(),
        }
    }

    fn navigate(&mut self, action: Action) {
        let compilation = &self.investigation.recording().compilation;
        let text: &mut TextPane = match (self.focus, action) {
            (Pane::Steps, Action::Move(motion)) => return self.move_in_tree(motion),
            (Pane::Steps, _) => {
                match action {
                    Action::Left => self.tree.fold(compilation),
                    Action::Right => self.tree.unfold(compilation),
                    _ => self.tree.jump(compilation, action == Action::NextChange),
                }
                return self.remember_place();
            }
            (Pane::Step, _) => &mut self.step.text,
            (Pane::Gcn, _) => &mut self.gcn.text,
        };
        match action {
            Action::Move(motion) => text.go(motion),
            Action::Left | Action::Right => text.scroll_sideways(action == Action::Right),
            _ => text.jump_to_change(action == Action::NextChange),
        }
    }

    fn move_in_tree(&mut self, motion: Motion) {
        self.tree.go(motion);
        self.remember_place();
    }

    fn toggle(&mut self) {
        let Some(step) = self.selected() else { return };
        let id = step.id();
        if self.investigation.session().setup().skips.contains(&id) {
            self.command(Command::Unskip(id));
        } else if step.ending().optional {
            self.command(Command::Skip(id));
        } else {
            self.complain("LLVM cannot do without this step. Only optional passes and combines can be turned off.");
        }
    }

    fn configure(&mut self, change: impl FnOnce(&mut Options)) {
        let mut options = self.investigation.session().setup().options.clone();
        change(&mut options);
        self.command(Command::Configure(options));
    }

    pub(super) fn pick_subtarget(&mut self) {
        let recording = self.investigation.recording();
        let (subtargets, current) = match (&recording.target, &recording.result) {
            (Some(target), _) => (&target.subtargets, Some(&target.cpu)),
            (_, Some(Err(Error::Rejected(Rejection::NoSubtarget { subtargets })))) => (subtargets, None),
            _ => return self.say("LLVM has not listed its subtargets yet."),
        };
        let items = subtargets.iter().map(|name| Item::new(name, if Some(name) == current { "current" } else { "" }));
        let start = subtargets.iter().position(|name| Some(name) == current).unwrap_or(0);
        let picker = Overlay::pick("Subtarget", items.collect(), |app, cpu| {
            // Choosing the first subtarget is no work worth asking about on the way out.
            let unsaved = app.unsaved || app.investigation.recording().target.is_some();
            app.configure(|options| (options.cpu, options.retarget) = (Some(cpu), true));
            app.unsaved = unsaved;
        });
        self.overlay = Some(picker.starting_at(start));
    }

    fn save_then(&mut self, ask_for_name: bool, then: fn(&mut App)) {
        if !ask_for_name {
            return if self.save() {
                then(self)
            };
        }
        let suggestion =
            self.save_as.clone().unwrap_or_else(|| unused_name(&self.investigation.session().source().name));
        self.overlay = Some(Overlay::prompt("Save the session as", &suggestion.to_string_lossy(), move |app, name| {
            let earlier = app.save_as.replace(name.into());
            if app.save() { then(app) } else { app.save_as = earlier }
        }));
    }

    fn quit(&mut self) {
        let leave = |app: &mut App| app.leave = Some(Leave::Quit);
        if !self.unsaved || self.saves_on_exit() {
            return leave(self);
        }
        let choices = &[('w', "Save and quit"), ('q', "Quit without saving")];
        self.overlay = Some(Overlay::menu("The session has unsaved changes", choices, move |app, key| {
            if key == "w" { app.save_then(app.save_as.is_none(), leave) } else { leave(app) }
        }));
    }
}

/// `kernel.gcndbg` for `some/kernel.ll`, or `kernel-2.gcndbg` when that is taken.
fn unused_name(input: &str) -> PathBuf {
    let stem = Path::new(input).file_stem().unwrap_or_default().to_string_lossy().replace(['<', '>'], "");
    let name =
        |number| PathBuf::from(if number == 1 { format!("{stem}.gcndbg") } else { format!("{stem}-{number}.gcndbg") });
    (1..).map(name).find(|path| !path.exists()).unwrap_or_default()
}
