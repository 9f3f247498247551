//! Saving the session, and leaving without losing it.

use std::path::PathBuf;

use gcndbg_sessions::{Command, FileError, Judge, Task};

use super::App;
use super::app::Leave;
use super::export::typed_path;
use super::overlays::Overlay;

#[derive(Default)]
pub struct Backup {
    path: Option<PathBuf>,
    /// What had been done when it was last saved.
    state: Option<(u64, usize, bool)>,
    saving: Option<Task<Result<(), FileError>>>,
    has_complained: bool,
}

impl App {
    /// Returns whether the session is safely on disk.
    pub(super) fn save(&mut self) -> bool {
        let Some(path) = self.save_as.clone() else { return false };
        self.remember_place();
        self.backup.finish_saving();
        let saved = gcndbg_sessions::save(self.investigation.session(), &path);
        self.save_when_idle = saved.is_ok() && self.investigation.is_busy();
        self.unsaved &= saved.is_err();
        match &saved {
            Ok(()) => self.say(format!("Saved {}", path.display())),
            Err(error) => self.complain(error),
        }
        saved.is_ok()
    }

    pub(super) fn save_then(&mut self, ask_for_name: bool, then: fn(&mut App)) {
        if !ask_for_name {
            return if self.save() {
                then(self)
            };
        }
        let suggestion = self.save_as.clone().unwrap_or_else(|| self.investigation.session().unused_name("gcndbg"));
        self.overlay = Some(Overlay::prompt("Save the session as", &suggestion.to_string_lossy(), move |app, name| {
            let earlier = app.save_as.replace(typed_path(&name));
            if app.save() { then(app) } else { app.save_as = earlier }
        }));
    }

    pub(super) fn quit(&mut self) {
        let leave = |app: &mut App| app.leave = Some(Leave::Quit);
        let is_safe = if self.save_on_exit { self.save() } else { !self.unsaved };
        if is_safe {
            return leave(self);
        }
        let choices = &[('w', "Save and quit"), ('q', "Quit without saving")];
        self.overlay = Some(Overlay::menu("The session has unsaved changes", choices, move |app, key| {
            if key == "w" { app.save_then(app.save_as.is_none() || app.save_on_exit, leave) } else { leave(app) }
        }));
    }

    /// Keeps unsaved work on disk as it is done, so that not even a kill loses it.
    pub(super) fn keep_backup(&mut self) {
        if let Some(result) = self.backup.saving.as_ref().and_then(|task| task.next(false)) {
            self.backup.saving = None;
            if let Err(error) = result
                && !std::mem::replace(&mut self.backup.has_complained, true)
            {
                self.complain(format!("The work is not safe from a kill: {error}"));
            }
        }
        let session = self.investigation.session();
        let state = (
            self.investigation.generation(),
            session.commands().filter(|each| !matches!(each, Command::Go(_))).count(),
            self.investigation.is_busy(),
        );
        if !self.has_work_to_lose() {
            self.discard_backup();
        } else if self.backup.saving.is_none() && self.backup.state.replace(state) != Some(state) {
            let (session, path) = (session.clone(), self.backup_path());
            self.backup.saving = Some(Task::spawn(move |_| gcndbg_sessions::save(&session, &path)));
        }
    }

    /// The verdicts of a judge's command may have taken a GPU a long time.
    fn has_work_to_lose(&self) -> bool {
        self.unsaved
            || self.save_on_exit
            || matches!(self.investigation.session().unfinished_bisection(), Some(Judge::Run(_)))
    }

    pub(super) fn discard_backup(&mut self) {
        self.backup.finish_saving();
        // It may be gone already.
        self.backup.path.take().into_iter().for_each(|path| _ = std::fs::remove_file(path));
        self.backup.state = None;
    }

    /// A new file, unless the command line named one.
    fn backup_path(&mut self) -> PathBuf {
        let own = || {
            self.backup.path.get_or_insert_with(|| self.investigation.session().unused_name("rescued.gcndbg")).clone()
        };
        self.save_as.clone().filter(|_| self.save_on_exit).unwrap_or_else(own)
    }

    /// For an exit that the user did not ask for, such as a closed terminal. Returns where the work went.
    pub(super) fn rescue(&mut self) -> Result<Option<PathBuf>, FileError> {
        if !self.has_work_to_lose() {
            return Ok(None);
        }
        self.backup.finish_saving();
        self.remember_place();
        let path = self.backup_path();
        gcndbg_sessions::save(self.investigation.session(), &path).map(|()| Some(path))
    }
}

impl Backup {
    /// An older state must not land after a newer one.
    fn finish_saving(&mut self) {
        self.saving.take().into_iter().for_each(|task| drop(task.next(true)));
    }
}
