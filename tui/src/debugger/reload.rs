//! Compiles the input again when its file changes.

use std::time::SystemTime;

use gcndbg_sessions::{Input, InputError, Recipe, Task};

use super::App;

pub struct Watch {
    pub recipe: Recipe,
    /// The file's time and length when it was last read.
    read: Option<(SystemTime, u64)>,
    /// Source goes through clang, which takes a while.
    reading: Option<Task<Result<Input, InputError>>>,
}

impl Watch {
    /// The first look reads the file again, in case it has changed since the session did.
    pub fn new(recipe: Recipe) -> Self {
        Self { recipe, read: None, reading: None }
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }
}

impl App {
    /// Returns whether there was news. A bisection that is under way is about the old input, so the reload waits for its end.
    pub(super) fn reload_if_changed(&mut self) -> bool {
        let may_reload = self.may_reload();
        let Some(watch) = self.watch.as_mut().filter(|_| may_reload) else { return false };
        if let Some(recipe) = watch.recipe.with_workarounds(&self.investigation.session().setup().options.workarounds) {
            *watch = Watch::new(recipe);
        }
        // An editor may remove or empty the file for a moment while it saves.
        let stamp = watch
            .recipe
            .path
            .metadata()
            .ok()
            .and_then(|file| Some((file.modified().ok()?, file.len())))
            .filter(|&(_, length)| length > 0);
        if stamp.is_some() && std::mem::replace(&mut watch.read, stamp) != stamp {
            let Recipe { path, conversion } = watch.recipe.clone();
            watch.reading = Some(Task::spawn(move |_| gcndbg_sessions::read(&path, &conversion)));
        }
        let Some(read) = watch.reading.as_ref().and_then(|task| task.next(false)) else { return false };
        watch.reading = None;
        match read {
            Ok(Input::Module(module)) if module.source.bytes != self.investigation.session().source().bytes => {
                self.remember_place();
                self.investigation.reload(module.source);
                self.say("The input has changed, so it is compiled again.");
            }
            Err(error) => self.complain(format!("The file has changed, but cannot be read: {error}")),
            Ok(_) => return false,
        }
        true
    }

    pub(super) fn may_reload(&self) -> bool {
        !self.investigation.bisection().is_some_and(|bisection| bisection.is_under_way()) && self.overlay.is_none()
    }
}
