//! Reads what the user names: IR or bitcode in whatever wrapping, source code, or a session.

mod bundle;
mod clang;
mod run_line;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gcndbg_passes::{Options, Source};

pub use self::run_line::take_subtarget_from_run_line;

use crate::{FileError, Session, file};

const MOST_MEGABYTES: u64 = 1024;
/// For a launch file or a catalogue, which is slower to read.
pub(crate) const MOST_TOML_MEGABYTES: u64 = 64;

/// What it takes to get IR from a file that is none.
#[derive(Debug, Clone, Default)]
pub struct Conversion {
    pub options: Options,
    pub clang_flags: Vec<String>,
}

#[derive(Debug)]
pub enum Input {
    Module(Source),
    Session(Box<Session>),
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Session(#[from] FileError),
    #[error("{0}")]
    Conversion(String),
}

/// `-` is standard input.
pub fn read(path: &Path, conversion: &Conversion) -> Result<Input, InputError> {
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
    let mut source = Source::new(name, read_bytes(path)?);
    // Without a byte-order mark the bytes stay as they are: they may be bitcode, or strings in no encoding.
    convert(&mut source, |bytes| {
        Ok(encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0.as_bytes().into()))
    })?;
    convert(&mut source, |bytes| clang::compile(path, bytes, conversion))?;
    convert(&mut source, |bytes| bundle::device_part(bytes, conversion.options.cpu.as_deref()))?;
    convert(&mut source, bundle::without_banner)?;
    if file::looks_like_session(&source.bytes) || path.extension().is_some_and(|extension| extension == "gcndbg") {
        return Ok(Input::Session(Box::new(file::decode(&source.bytes)?)));
    }
    Ok(Input::Module(source))
}

/// `how` gives nothing for a file that it does not apply to.
fn convert(source: &mut Source, how: impl FnOnce(&[u8]) -> Result<Option<Vec<u8>>, String>) -> Result<(), InputError> {
    if let Some(bytes) = how(&source.bytes).map_err(InputError::Conversion)? {
        (source.bytes, source.is_converted) = (bytes, true);
    }
    Ok(())
}

pub fn read_text(path: &Path) -> io::Result<String> {
    read_text_within(path, MOST_MEGABYTES)
}

pub(crate) fn read_text_within(path: &Path, megabytes: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_within(path, megabytes)?).0.into_owned())
}

pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_within(path, MOST_MEGABYTES)
}

fn read_within(path: &Path, megabytes: u64) -> io::Result<Vec<u8>> {
    let (limit, mut bytes) = (megabytes << 20, Vec::new());
    let too_large = || io::Error::other(format!("it is larger than the limit of {megabytes} MB"));
    let reader: Box<dyn Read> = match path {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        _ if std::fs::metadata(path)?.len() > limit => return Err(too_large()),
        _ => Box::new(File::open(path)?),
    };
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}
