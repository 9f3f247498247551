//! Saving the session, and leaving without losing it.

use std::path::PathBuf;

use gcndbg_sessions::{Command, Destination, FileError, Judge, RESCUED, Task};

use super::App;
use super::app::Leave;
use super::export::typed_path;
use super::overlays::Overlay;

type Saved = Result<Option<String>, FileError>;

#[derive(Default)]
pub struct Backup {
    /// Its own file, where the command line has named none.
    file: Option<Destination>,
    /// What had been done when it was last saved.
    state: Option<(u64, usize, bool)>,
    saving: Option<Task<(Destination, Saved)>>,
    pub has_failed: bool,
}

impl App {
    /// Returns whether the session is safely on disk.
    pub(super) fn save(&mut self) -> bool {
        self.remember_place();
        self.absorb_backup(true);
        let Some(file) = &mut self.save_as else { return false };
        let saved = file.save(self.investigation.session());
        let name = file.path().display().to_string();
        self.save_when_idle = saved.is_ok() && self.investigation.is_busy();
        self.unsaved &= saved.is_err();
        match &saved {
            Ok(None) => self.say(format!("Saved {name}")),
            Ok(Some(renaming)) => self.tell_of_renaming(renaming),
            Err(error) => self.complain(error),
        }
        saved.is_ok()
    }

    /// The user may quit before reading it, so it is printed again then.
    fn tell_of_renaming(&mut self, message: &str) {
        self.complain(message);
        self.parting_words = Some(message.into());
    }

    pub(super) fn save_then(&mut self, ask_for_name: bool, then: fn(&mut App)) {
        if !ask_for_name {
            return if self.save() {
                then(self)
            };
        }
        let own = self.save_as.as_ref().map(|file| file.path().to_owned());
        let suggestion = own.unwrap_or_else(|| self.investigation.session().unused_name("gcndbg"));
        self.overlay = Some(Overlay::prompt("Save the session as", &suggestion.to_string_lossy(), move |app, name| {
            app.absorb_backup(true);
            match Destination::choose(&typed_path(&name), app.investigation.session(), app.save_as.as_ref()) {
                Ok(chosen) => {
                    let earlier = app.save_as.replace(chosen);
                    if app.save() { then(app) } else { app.save_as = earlier }
                }
                Err(error) => app.complain(error),
            }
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

    /// Keeps unsaved work on disk as it is done, so that not even a kill loses it. Returns whether there was news.
    pub fn keep_backup(&mut self) -> bool {
        let has_news = self.absorb_backup(false);
        let session = self.investigation.session();
        let state = (
            self.investigation.generation(),
            session.commands().filter(|each| !matches!(each, Command::Go(_))).count(),
            self.investigation.is_busy(),
        );
        if !self.has_work_to_lose() {
            self.discard_backup();
        } else if self.backup.saving.is_none() && self.backup.state.replace(state) != Some(state) {
            let session = session.clone();
            let mut file = self.backup_file().clone();
            self.backup.saving = Some(Task::spawn(move |_| {
                let saved = file.back_up(&session);
                (file, saved)
            }));
        }
        has_news
    }

    /// Waiting keeps an older state from landing after a newer one. Returns whether a backup has ended.
    fn absorb_backup(&mut self, wait: bool) -> bool {
        let Some((file, saved)) = self.backup.saving.as_ref().and_then(|task| task.next(wait)) else { return false };
        self.backup.saving = None;
        *self.backup_file() = file;
        let had_failed = std::mem::replace(&mut self.backup.has_failed, saved.is_err());
        match saved {
            Err(error) if !had_failed => self.complain(format!("The work is not safe from a kill: {error}")),
            Ok(Some(renaming)) if self.save_on_exit => self.tell_of_renaming(&renaming),
            _ => {}
        }
        true
    }

    /// The verdicts of a judge's command may have taken a GPU a long time.
    fn has_work_to_lose(&self) -> bool {
        self.unsaved
            || self.save_on_exit
            || matches!(self.investigation.session().unfinished_bisection(), Some(Judge::Run(_)))
    }

    pub(super) fn discard_backup(&mut self) {
        self.absorb_backup(true);
        if let Some(file) = self.backup.file.take().filter(Destination::is_unchanged) {
            // There is nothing to do about a failure.
            let _ = std::fs::remove_file(file.path());
        }
        self.backup = Backup::default();
    }

    /// A new file, unless the command line named one.
    fn backup_file(&mut self) -> &mut Destination {
        let new = || Destination::own(self.investigation.session().unused_name(RESCUED));
        match &mut self.save_as {
            Some(named) if self.save_on_exit => named,
            _ => self.backup.file.get_or_insert_with(new),
        }
    }

    /// For an exit that the user did not ask for, such as a closed terminal. Returns where the work went.
    pub(super) fn rescue(&mut self) -> Result<Option<PathBuf>, FileError> {
        if !self.has_work_to_lose() {
            return Ok(None);
        }
        self.absorb_backup(true);
        self.remember_place();
        let session = self.investigation.session().clone();
        let file = self.backup_file();
        file.back_up(&session).map(|_| Some(file.path().into()))
    }
}
