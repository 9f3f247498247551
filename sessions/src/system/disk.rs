//! Reads and writes files. Reading is limited in size. A file that is written is either whole or as it was, whenever
//! the process dies or the disk fills.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::NamedTempFile;

/// The largest file that is read.
pub(crate) const MOST_MEGABYTES: u64 = 1024;
/// The largest launch file or catalogue that is read. TOML is slow to parse.
pub(crate) const MOST_TOML_MEGABYTES: u64 = 64;

/// A file's new contents, in a temporary file beside it. Dropping this without `commit` leaves the file as it was.
pub struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    pub fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        // A symbolic link is followed, so that it is the file that is replaced and not the link.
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

/// Writes all of the files or none. An error names its file.
pub fn replace_all(files: &[(PathBuf, Vec<u8>)]) -> io::Result<()> {
    let named = |path: &Path, error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    let stage = |(path, bytes): &(PathBuf, Vec<u8>)| Staged::new(path, bytes).map_err(|error| named(path, error));
    let staged = files.iter().map(stage).collect::<io::Result<Vec<_>>>()?;
    staged.into_iter().try_for_each(Staged::commit)
}

/// A file's contents. A large file is mapped, and so must not change while they are in use.
pub(crate) fn map(path: &Path) -> io::Result<Bytes> {
    const LEAST_MAPPED_BYTES: u64 = 1 << 20;
    if path.metadata()?.len() < LEAST_MAPPED_BYTES {
        return read_bytes(path).map(Bytes::from);
    }
    // SAFETY: The mapping is only read. The debugger, during which users may rewrite a file, copies it at once.
    #[allow(unsafe_code)]
    let mapping = unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?) }?;
    Ok(Bytes::from_owner(mapping))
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

/// Whether both paths lead to one file that exists.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    read_text_within(path, MOST_MEGABYTES)
}

pub(crate) fn read_text_within(path: &Path, megabytes: u64) -> io::Result<String> {
    Ok(decode(&read_within(path, megabytes)?))
}

/// The text of a file, in UTF-8 or as its byte order mark says.
pub(crate) fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Reads a file, or standard input for `-`.
pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_within(path, MOST_MEGABYTES)
}

fn read_within(path: &Path, megabytes: u64) -> io::Result<Vec<u8>> {
    if path == Path::new("-") {
        return read_at_most(io::stdin(), megabytes);
    }
    require_within(std::fs::metadata(path)?.len(), megabytes)?;
    read_at_most(File::open(path)?, megabytes)
}

/// Reads to the end, and fails if there is more than the limit.
pub(crate) fn read_at_most(reader: impl Read, megabytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take((megabytes << 20) + 1).read_to_end(&mut bytes)?;
    require_readable(&bytes, megabytes)?;
    Ok(bytes)
}

/// Fails for contents that would be too large to read back from a file.
pub(crate) fn require_readable(bytes: &[u8], megabytes: u64) -> io::Result<()> {
    require_within(bytes.len() as u64, megabytes)
}

fn require_within(length: u64, megabytes: u64) -> io::Result<()> {
    if length > megabytes << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {megabytes} MB")));
    }
    Ok(())
}
