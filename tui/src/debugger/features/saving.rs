//! Saving the session, and leaving without losing it.
//!
//! There are two files. The user's own is written on `w`, and at the exit if `--save` named it. The backup is written
//! in the background whenever there is new unsaved work, so that not even a kill loses it. For example, a note on a
//! step of `kernel.ll` goes to `kernel.rescued.gcndbg` at once, and that file is removed when the user saves or quits.
//! With `--save`, the user's file is the backup.
//!
//! Moving about is not counted as work, so a backup may have an older place than the screen.

use std::path::{Path, PathBuf};

use gcndbg_sessions::{Command, Destination, FileError, Investigation, Judge, RESCUED, Session, Task};

use crate::debugger::overlays::{Choice, Overlay, typed_path};
use crate::debugger::request::{Leave, Request};

pub struct Saver {
    /// The user's file, once there is one.
    file: Option<Destination>,
    saves_on_exit: bool,
    /// Whether there is work that quitting would lose.
    has_unsaved_work: bool,
    /// Whether to save again once the background work is done, so that the file has its result for a replay to compare.
    saves_when_idle: bool,
    backup: Backup,
    /// What to print once the screen is gone, since the user may quit before reading it there.
    parting_words: Option<String>,
}

#[derive(Default)]
struct Backup {
    /// Its own file, where the command line has named none.
    file: Option<Destination>,
    /// What had been done when it was last written.
    written: Option<WorkDone>,
    writing: Option<Task<Written>>,
    has_failed: bool,
}

/// Enough of an investigation's state to tell that a new backup is due.
#[derive(Clone, Copy, PartialEq)]
struct WorkDone {
    generation: u64,
    commands: usize,
    is_busy: bool,
}

/// What came of writing a backup.
struct Written {
    file: Destination,
    /// On success, a message if someone else had changed the file, so that the session went to another.
    result: Result<Option<String>, FileError>,
}

impl Saver {
    pub fn new(file: Option<Destination>, saves_on_exit: bool) -> Self {
        Self {
            file,
            saves_on_exit,
            has_unsaved_work: false,
            saves_when_idle: false,
            backup: Backup::default(),
            parting_words: None,
        }
    }

    /// Is told of each change to the session that is worth saving.
    pub fn note_change(&mut self) {
        self.has_unsaved_work = true;
        self.saves_when_idle = false;
    }

    /// Whether the work that was under way at the last save has ended.
    pub fn wants_to_save_again(&self, investigation: &Investigation) -> bool {
        self.saves_when_idle && !investigation.is_busy()
    }

    pub fn has_backup_failed(&self) -> bool {
        self.backup.has_failed
    }

    pub fn into_parting_words(self) -> Option<String> {
        self.parting_words
    }

    pub fn save_or_ask(&self, session: &Session) -> Request {
        match self.file {
            Some(_) => Request::Save { path: None, then_quit: false },
            None => self.ask_for_name(session, false),
        }
    }

    pub fn ask_for_name(&self, session: &Session, then_quit: bool) -> Request {
        let suggestion = self.file.as_ref().map_or_else(|| session.unused_name("gcndbg"), |file| file.path().into());
        let save = move |name: &str| Request::Save { path: Some(typed_path(name)), then_quit };
        Overlay::prompt("Save the session as", &suggestion.to_string_lossy(), save).into()
    }

    /// Saves in the user's file. With a path, that becomes the user's file if all goes well.
    pub fn save(&mut self, path: Option<&Path>, then_quit: bool, investigation: &Investigation) -> Request {
        match self.try_to_save(path, investigation) {
            Ok(message) if then_quit => Request::Several(vec![message, Request::Leave(Leave::Quit)]),
            Ok(message) => message,
            Err(error) => Request::complain(error),
        }
    }

    /// Returns what to tell the user.
    fn try_to_save(&mut self, path: Option<&Path>, investigation: &Investigation) -> Result<Request, FileError> {
        self.finish_backup(true);
        let mut file = match (path, &self.file) {
            (Some(path), earlier) => Destination::choose(path, investigation.session(), earlier.as_ref())?,
            (None, Some(file)) => file.clone(),
            (None, None) => return Ok(Request::Nothing),
        };
        self.saves_when_idle = false;
        let renaming = file.save(investigation.session())?;
        let message = match renaming {
            Some(renaming) => self.tell_of_renaming(renaming),
            None => Request::say(format!("Saved {}", file.path().display())),
        };
        self.file = Some(file);
        self.has_unsaved_work = false;
        self.saves_when_idle = investigation.is_busy();
        Ok(message)
    }

    fn tell_of_renaming(&mut self, renaming: String) -> Request {
        Request::complain(self.parting_words.insert(renaming))
    }

    /// Quits if that loses nothing, and otherwise asks.
    pub fn quit(&mut self, investigation: &Investigation) -> Request {
        let session = investigation.session();
        if self.saves_on_exit {
            match self.try_to_save(None, investigation) {
                Ok(_) => Request::Leave(Leave::Quit),
                Err(error) => {
                    let question = ask_before_quitting(self.ask_for_name(session, true));
                    Request::Several(vec![Request::complain(error), question])
                }
            }
        } else if !self.has_unsaved_work {
            Request::Leave(Leave::Quit)
        } else if self.file.is_some() {
            ask_before_quitting(Request::Save { path: None, then_quit: true })
        } else {
            ask_before_quitting(self.ask_for_name(session, true))
        }
    }

    /// Starts a backup if one is due. Returns a request if an earlier one has ended.
    pub fn keep_backup(&mut self, investigation: &Investigation) -> Option<Request> {
        let news = self.finish_backup(false);
        let session = investigation.session();
        let done = WorkDone {
            generation: investigation.generation(),
            commands: session.commands().filter(|command| !matches!(command, Command::Go(_))).count(),
            is_busy: investigation.is_busy(),
        };
        if !self.has_work_to_lose(session) {
            self.discard_backup();
        } else if self.backup.writing.is_none() && self.backup.written != Some(done) {
            let mut file = self.backup_file(session).clone();
            let session = session.clone();
            self.backup.written = Some(done);
            self.backup.writing = Some(Task::spawn(move |_| {
                let result = file.back_up(&session);
                Written { file, result }
            }));
        }
        news
    }

    /// Takes in a backup that has ended. Any other write must `wait` for it, or the older state could land last.
    fn finish_backup(&mut self, wait: bool) -> Option<Request> {
        let Written { file, result } = self.backup.writing.as_ref()?.next(wait)?;
        self.backup.writing = None;
        *self.backup_slot() = Some(file);
        let had_failed = std::mem::replace(&mut self.backup.has_failed, result.is_err());
        Some(match result {
            Err(error) if !had_failed => Request::complain(format!("The work is not safe from a kill: {error}")),
            Ok(Some(renaming)) if self.saves_on_exit => self.tell_of_renaming(renaming),
            _ => Request::Nothing,
        })
    }

    /// The marks of a bisection by a command count too, since each may have taken a GPU a long time.
    fn has_work_to_lose(&self, session: &Session) -> bool {
        self.has_unsaved_work || self.saves_on_exit || matches!(session.unfinished_bisection(), Some(Judge::Run(_)))
    }

    /// Removes the backup's own file, unless someone else has changed it.
    pub fn discard_backup(&mut self) {
        self.finish_backup(true);
        if let Some(file) = self.backup.file.take().filter(Destination::is_unchanged) {
            // There is nothing to do about a failure.
            let _ = std::fs::remove_file(file.path());
        }
        self.backup = Backup::default();
    }

    /// The field that holds the backup's file: the user's, if the command line named that.
    fn backup_slot(&mut self) -> &mut Option<Destination> {
        if self.saves_on_exit && self.file.is_some() { &mut self.file } else { &mut self.backup.file }
    }

    fn backup_file(&mut self, session: &Session) -> &mut Destination {
        self.backup_slot().get_or_insert_with(|| Destination::own(session.unused_name(RESCUED)))
    }

    /// Writes a last backup at an exit that the user did not ask for, such as a closed terminal. Returns its path.
    pub fn rescue(&mut self, session: &Session) -> Result<Option<PathBuf>, FileError> {
        if !self.has_work_to_lose(session) {
            return Ok(None);
        }
        self.finish_backup(true);
        let file = self.backup_file(session);
        file.back_up(session)?;
        Ok(Some(file.path().into()))
    }
}

fn ask_before_quitting(save_and_quit: Request) -> Request {
    let choices = vec![
        Choice::new('w', "Save and quit", save_and_quit),
        Choice::new('q', "Quit without saving", Request::Leave(Leave::Quit)),
    ];
    Overlay::menu("The session has unsaved changes", choices).into()
}
