//! Compiles the input again when its file changes.

use std::path::PathBuf;
use std::time::SystemTime;

use gcndbg_sessions::Input;

use super::App;

pub struct Watch {
    path: PathBuf,
    /// The file's time and length when it was last read.
    read: Option<(SystemTime, u64)>,
}

impl Watch {
    /// The first look reads the file again, in case it has changed since the session did.
    pub fn new(path: PathBuf) -> Self {
        Self { path, read: None }
    }
}

impl App {
    /// Returns whether it did. A bisection that is under way is about the old input, so the reload waits for its end.
    pub(super) fn reload_if_changed(&mut self) -> bool {
        let bisecting = self.investigation.bisection().is_some_and(|bisection| bisection.is_under_way());
        let Some(watch) = self.watch.as_mut().filter(|_| !bisecting && self.overlay.is_none()) else { return false };
        // An editor may remove or empty the file for a moment while it saves.
        let stamp = watch
            .path
            .metadata()
            .ok()
            .and_then(|file| Some((file.modified().ok()?, file.len())))
            .filter(|&(_, length)| length > 0);
        if stamp.is_none() || std::mem::replace(&mut watch.read, stamp) == stamp {
            return false;
        }
        match gcndbg_sessions::read(&watch.path) {
            Ok(Input::Module(source)) if source.bytes != self.investigation.session().source().bytes => {
                self.remember_place();
                self.investigation.reload(source);
                self.say("The file has changed, so it is compiled again.");
                true
            }
            _ => false,
        }
    }
}
