//! Reads and writes launch files, which give a kernel its grid and its arguments.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use gcndbg_exec::{DataFile, Launch, LaunchError, LaunchPlan, WrittenLaunch};

use crate::disk::{self, MOST_MEGABYTES, MOST_TOML_MEGABYTES, read_text, read_text_within, require_readable};

/// The first line of a launch file that gcndbg has written. A file without it is never replaced.
const HEADER: &str = "# Written by gcndbg, which may replace it. Remove this line to keep it.\n";

#[derive(Debug, thiserror::Error)]
pub enum LaunchFileError {
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{}: {}", .0.display(), .1.to_string().trim_end())]
    Content(PathBuf, LaunchError),
    #[error(transparent)]
    Write(io::Error),
    #[error("{} is not a file that gcndbg wrote for a launch, so it is left as it is: give another name", .0.display())]
    Occupied(PathBuf),
}

/// Reads a launch file, or a folder of kerncap's. Large data files are mapped.
pub fn read_launch(path: &Path) -> Result<LaunchPlan, LaunchFileError> {
    if path.is_dir() {
        return super::kerncap::read(path).map_err(|error| LaunchFileError::Io(path.into(), error));
    }
    let text = read_text_within(path, MOST_TOML_MEGABYTES).map_err(|error| LaunchFileError::Io(path.into(), error))?;
    LaunchPlan::parse(&text, &|name| disk::map(&path.with_file_name(name)))
        .map_err(|error| LaunchFileError::Content(path.into(), error))
}

/// The bytes of an array in a data file, as a launch file would take them.
pub fn read_array(path: &Path, array: Option<&str>) -> io::Result<Bytes> {
    DataFile::open(&path.to_string_lossy(), disk::map(path)?)?.data(array)
}

pub fn write_launch(launch: &Launch, path: &Path) -> Result<(), LaunchFileError> {
    // A device such as /dev/stdout has no folder for a data file, so the data go in the text.
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return match std::fs::write(path, format!("{HEADER}{launch}")) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(LaunchFileError::Io(path.into(), error)),
            _ => Ok(()),
        };
    }
    disk::replace_all(&launch_files(launch, path)?).map_err(LaunchFileError::Write)
}

/// The files that `write_launch` would write: any data file, and then the launch file. It fails if either would replace
/// a file that gcndbg did not write.
pub fn launch_files(launch: &Launch, path: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>, LaunchFileError> {
    let old = if path.is_file() { read_text(path).ok() } else { Some(String::new()) };
    let Some(old) = old.filter(|old| old.is_empty() || old.starts_with(HEADER)) else {
        return Err(LaunchFileError::Occupied(path.into()));
    };
    let data_path = path.with_extension("npz");
    let data_name = data_path.file_name().unwrap_or_default().to_string_lossy();
    let failed = |error| LaunchFileError::Io(path.into(), error);
    let WrittenLaunch { text, data } = launch.write(&data_name).map_err(failed)?;
    let is_ours = old.contains(&format!("file = {}", toml::Value::from(&*data_name)));
    if data.is_some() && (data_path == path || (data_path.exists() && !is_ours)) {
        return Err(LaunchFileError::Occupied(data_path));
    }
    let text = format!("{HEADER}{text}").into_bytes();
    require_readable(&text, MOST_TOML_MEGABYTES).map_err(failed)?;
    data.iter().try_for_each(|data| require_readable(data, MOST_MEGABYTES)).map_err(failed)?;
    Ok(data.map(|data| (data_path, data)).into_iter().chain([(path.into(), text)]).collect())
}
