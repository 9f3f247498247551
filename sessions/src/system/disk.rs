//! Writes files so that each is whole or as it was, whenever the process dies or the disk fills.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file's new contents, on disk beside it. Dropping it leaves the file as it was.
pub struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    pub fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        // A link keeps pointing at the file.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        if path.metadata().is_ok_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is no regular file"));
        }
        let permissions = path.metadata().map_or(Permissions::from_mode(0o666), |old| old.permissions());
        let folder = path.parent().unwrap_or(&path);
        let mut file = tempfile::Builder::new().prefix(".gcndbg-").permissions(permissions).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(Self { file, path })
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.persist(&self.path)?;
        Ok(())
    }
}

pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Staged::new(path, bytes)?.commit()
}

/// Writes all of them or none. An error names its file.
pub fn replace_all(files: &[(PathBuf, Vec<u8>)]) -> io::Result<()> {
    let named = |path: &Path, error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    let stage = |(path, bytes): &(PathBuf, Vec<u8>)| Staged::new(path, bytes).map_err(|error| named(path, error));
    let staged = files.iter().map(stage).collect::<io::Result<Vec<_>>>()?;
    staged.into_iter().try_for_each(Staged::commit)
}

/// `kernel.dot` for `kernel` and `dot`, or `kernel-2.dot` when that is taken.
pub fn unused_name(stem: &Path, extension: &str) -> PathBuf {
    let name = |number| {
        let mut name = stem.as_os_str().to_owned();
        name.push(if number == 1 { format!(".{extension}") } else { format!("-{number}.{extension}") });
        PathBuf::from(name)
    };
    (1..).map(name).find(|path| path.symlink_metadata().is_err()).unwrap_or_default()
}
