//! The file that a session is saved to. Saving never overwrites work that could not be made again.
//!
//! What is in the file is checked once, when it is chosen. If it has changed by the time of a save, as when two
//! debuggers have one session open, the save goes to `name-2.gcndbg` instead.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::disk::{self, MOST_MEGABYTES, read_bytes, require_readable};
use crate::session::file::{self, WrittenData};
use crate::{FileError, RESCUED, Session};

/// With less launch data than this, a backup is simply written anew.
const LEAST_BYTES_TO_APPEND: usize = 1 << 20;
/// Appending may grow a file to this many times the size of its launch data.
const MOST_GROWTH: u64 = 3;

#[derive(Debug, Clone)]
pub struct Destination {
    path: PathBuf,
    /// The file as this process has last seen it. Nothing if there was none.
    seen: Option<Stamp>,
    /// Whether the file is an earlier session with the verdicts of a `--run` judge, which may have taken long on a GPU.
    has_verdicts: bool,
    written: WrittenData,
}

/// What tells one version of a file from the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    length: u64,
    modified: SystemTime,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { inode: file.ino(), length: file.len(), modified: file.modified().ok()? })
    }
}

impl Destination {
    /// Takes the file as it is now for this process's own. That suits the file that a session is about to be read from,
    /// and a name that is not taken.
    pub fn own(path: PathBuf) -> Self {
        Self { seen: Stamp::of(&path), path, has_verdicts: false, written: WrittenData::default() }
    }

    /// Finds out, before there is work to lose, whether the session may be saved here. It may replace the file that it
    /// has come `from`, or a session on the same input that holds nothing made by hand.
    pub fn choose(path: &Path, session: &Session, from: Option<&Self>) -> Result<Self, FileError> {
        if path.metadata().is_ok_and(|file| !file.is_file()) {
            return Err(FileError::Occupied(path.into()));
        }
        let cannot_save = |cause| FileError::Save { path: path.into(), cause };
        disk::Staged::new(path, b"").map_err(cannot_save)?;
        if let Some(from) = from.filter(|from| disk::is_same_file(path, &from.path)) {
            return Ok(from.clone());
        }
        let destination = Self::own(path.into());
        if destination.seen.is_none_or(|old| old.length == 0) {
            return Ok(destination);
        }
        match file::decode(&read_bytes(path).map_err(cannot_save)?) {
            Err(_) => Err(FileError::Occupied(path.into())),
            Ok(old) if old.source.bytes != session.source.bytes => {
                Err(FileError::OtherSession(path.into(), "a session on another input"))
            }
            Ok(old) if old.has_handwork() => {
                Err(FileError::OtherSession(path.into(), "a session with bookmarks, notes or verdicts by hand"))
            }
            Ok(old) => Ok(Self { has_verdicts: old.runs_a_command(), ..destination }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is a backup of work that was never saved.
    pub fn is_rescued(&self) -> bool {
        self.path.to_string_lossy().ends_with(RESCUED)
    }

    /// Whether the file is there, and as this process has last read or written it.
    pub fn is_unchanged(&self) -> bool {
        self.seen.is_some() && self.seen == Stamp::of(&self.path)
    }

    /// Saves the session. If the file holds work that would be lost, this takes another name, and returns a message
    /// that says so.
    pub fn save(&mut self, session: &Session) -> Result<Option<String>, FileError> {
        self.write(session, false)
    }

    /// Like `save`, but large launch data that the file has already are not written again.
    pub fn back_up(&mut self, session: &Session) -> Result<Option<String>, FileError> {
        self.write(session, self.written.bytes() >= LEAST_BYTES_TO_APPEND)
    }

    fn write(&mut self, session: &Session, may_append: bool) -> Result<Option<String>, FileError> {
        // Two debuggers must not both find the file unchanged. Where the folder cannot be locked, that is only
        // unlikely.
        let folder = std::path::absolute(&self.path).and_then(|path| File::open(path.parent().unwrap_or(&path)));
        let _lock = folder.and_then(|folder| folder.lock().map(|()| folder));
        let now = Stamp::of(&self.path);
        let mut message = None;
        let is_changed = now != self.seen;
        let loses_verdicts = std::mem::take(&mut self.has_verdicts) && !session.runs_a_command();
        if now.is_some() && (is_changed || loses_verdicts) {
            let taken = self.take_unused_name();
            let why =
                if is_changed { "has been changed by another program" } else { "holds the verdicts of a --run judge" };
            message = Some(format!("{} {why}, so this session is saved as {}", taken.display(), self.path.display()));
        }
        let mut written = std::mem::take(&mut self.written);
        let is_appended = may_append && self.is_unchanged() && self.append(session, &mut written).is_ok();
        if !is_appended {
            written = self.replace(session).map_err(|cause| FileError::Save { path: self.path.clone(), cause })?;
        }
        self.written = written;
        self.seen = Stamp::of(&self.path);
        Ok(message)
    }

    /// Switches to an unused name, and returns the old one.
    fn take_unused_name(&mut self) -> PathBuf {
        let name = self.path.to_string_lossy();
        let extension = if self.is_rescued() { RESCUED } else { "gcndbg" };
        let other = disk::unused_name(name.trim_end_matches(&format!(".{extension}")).as_ref(), extension);
        std::mem::replace(self, Self::own(other)).path
    }

    fn replace(&self, session: &Session) -> io::Result<WrittenData> {
        let mut written = WrittenData::default();
        let bytes = file::encode(session, &mut written)?;
        require_readable(&bytes, MOST_MEGABYTES)?;
        disk::replace(&self.path, &bytes)?;
        Ok(written)
    }

    /// Adds the session to the end of the file. It fails once the file would grow too large.
    fn append(&mut self, session: &Session, written: &mut WrittenData) -> io::Result<()> {
        let bytes = file::encode(session, written)?;
        let mut file = OpenOptions::new().append(true).open(&self.path)?;
        let most_bytes = (MOST_GROWTH * written.bytes() as u64).min(MOST_MEGABYTES << 20);
        if file.metadata()?.len() + bytes.len() as u64 > most_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let result = file.write_all(&bytes).and_then(|()| file.sync_data());
        self.seen = Stamp::of(&self.path);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Command;
    use crate::session::file::tests::check_of;
    use crate::session::tests::session;

    fn note(text: &str) -> Command {
        Command::Bookmark { step: text.into(), note: text.into() }
    }

    fn opened(path: &Path) -> Session {
        file::decode(&std::fs::read(path).unwrap()).unwrap()
    }

    #[test]
    fn only_a_session_that_can_be_made_again_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.gcndbg");
        let save = |session: Session| Destination::choose(&path, &session, None)?.save(&session);
        std::fs::write(&path, "define").unwrap();
        assert!(matches!(save(session(b"first", [])), Err(FileError::Occupied(_))));
        std::fs::remove_file(&path).unwrap();

        save(session(b"first", [])).unwrap();
        assert!(matches!(save(session(b"second", [])), Err(FileError::OtherSession(..))));
        save(session(b"first", [note("why?")])).unwrap();
        assert!(matches!(save(session(b"first", [])), Err(FileError::OtherSession(..))));
        assert_eq!(opened(&path).bookmarks().len(), 1);
    }

    #[test]
    fn the_verdicts_of_a_command_give_way_only_to_those_of_another() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.gcndbg");
        let save = |session: Session| Destination::choose(&path, &session, None).unwrap().save(&session).unwrap();
        let bisected = || session(b"", [Command::Bisect(crate::Judge::Run("./test".into()))]);
        assert_eq!([save(bisected()), save(bisected())], [None, None]);
        assert!(save(session(b"", [])).unwrap().ends_with("a-2.gcndbg"));
        assert_eq!(opened(&path), bisected());
    }

    #[test]
    fn of_two_that_save_one_session_the_second_gets_another_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.gcndbg");
        Destination::own(path.clone()).save(&session(b"", [])).unwrap();
        let [mut first, mut second] = [(); 2].map(|()| Destination::own(path.clone()));
        assert_eq!(first.save(&session(b"", [note("first")])).unwrap(), None);
        assert!(second.save(&session(b"", [note("second")])).unwrap().unwrap().ends_with("a-2.gcndbg"));
        assert!(opened(&path).bookmarks().contains_key("first"));
        assert!(opened(second.path()).bookmarks().contains_key("second"));
    }

    #[test]
    fn a_backup_does_not_write_the_data_again_and_survives_a_cut() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.gcndbg");
        let mut destination = Destination::own(path.clone());
        let mut work = session(b"", [check_of(2 << 20)]);
        destination.back_up(&work).unwrap();
        let earlier = work.clone();
        let first = Stamp::of(&path).unwrap();
        work.apply(note("later"));
        destination.back_up(&work).unwrap();
        let second = Stamp::of(&path).unwrap();
        assert!(second.inode == first.inode && second.length - first.length < 4096, "{first:?} {second:?}");
        assert!(opened(&path) == work);

        OpenOptions::new().write(true).open(&path).unwrap().set_len(second.length - 100).unwrap();
        assert!(opened(&path) == earlier);
    }
}
