//! Saving the session, and leaving without losing it.

use std::path::PathBuf;

use gcndbg_sessions::FileError;

use super::App;
use super::app::Leave;
use super::export::typed_path;
use super::overlays::Overlay;

impl App {
    /// Returns whether the session is safely on disk.
    pub(super) fn save(&mut self) -> bool {
        let Some(path) = self.save_as.clone() else { return false };
        self.remember_place();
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

    /// For an exit that the user did not ask for, such as a closed terminal. Unsaved work goes to a new file, unless
    /// the command line named one. Returns where.
    pub(super) fn rescue(&mut self) -> Result<Option<PathBuf>, FileError> {
        let asked_for = self.save_as.clone().filter(|_| self.save_on_exit);
        let Some(path) =
            asked_for.or_else(|| self.unsaved.then(|| self.investigation.session().unused_name("rescued.gcndbg")))
        else {
            return Ok(None);
        };
        self.remember_place();
        gcndbg_sessions::save(self.investigation.session(), &path).map(|()| Some(path))
    }
}
