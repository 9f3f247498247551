//! Watches the input's file, so that it is compiled again when it changes.

use std::path::Path;
use std::time::SystemTime;

use gcndbg_passes::Source;
use gcndbg_sessions::{Input, InputError, Recipe, Session, Task};

pub struct Watch {
    recipe: Recipe,
    /// The state of the file when it was last read.
    stamp: Option<FileStamp>,
    /// The reading under way. Source goes through clang, which takes a while.
    reading: Option<Task<Result<Input, InputError>>>,
}

#[derive(Clone, Copy, PartialEq)]
struct FileStamp {
    modified: SystemTime,
    length: u64,
}

impl FileStamp {
    /// Nothing for a file that is missing or empty, as it may be for a moment while an editor saves it.
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.len() > 0)?;
        Some(Self { modified: file.modified().ok()?, length: file.len() })
    }
}

impl Watch {
    /// The first poll reads the file again, in case it has changed since the session read it.
    pub fn new(recipe: Recipe) -> Self {
        Self { recipe, stamp: None, reading: None }
    }

    /// How the file becomes IR.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    /// The file's module once it differs from the session's, or why the changed file cannot be read.
    pub fn poll(&mut self, session: &Session) -> Option<Result<Source, InputError>> {
        // Some workarounds are flags for clang, so they change the IR although the file is the same.
        if let Some(recipe) = self.recipe.with_workarounds(&session.setup().options.workarounds) {
            *self = Self::new(recipe);
        }
        let stamp = FileStamp::of(&self.recipe.path);
        if stamp.is_some() && stamp != self.stamp {
            self.stamp = stamp;
            let Recipe { path, conversion } = self.recipe.clone();
            self.reading = Some(Task::spawn(move |_| gcndbg_sessions::read(&path, &conversion)));
        }
        let read = self.reading.as_ref()?.next(false)?;
        self.reading = None;
        match read {
            Ok(Input::Module(module)) if module.source.bytes != session.source().bytes => Some(Ok(module.source)),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        }
    }
}
