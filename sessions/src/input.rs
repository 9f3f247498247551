//! Reads what the user names: IR, bitcode or a session.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gcndbg_passes::Source;

use crate::{FileError, Session, file};

const MOST_MEGABYTES: u64 = 1024;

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
}

/// `-` is standard input.
pub fn read(path: &Path) -> Result<Input, InputError> {
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
    let mut bytes = read_bytes(path)?;
    // Without a byte-order mark the bytes stay as they are: they may be bitcode, or strings in no encoding.
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
        bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
    }
    if file::looks_like_session(&bytes) || path.extension().is_some_and(|extension| extension == "gcndbg") {
        return Ok(Input::Session(Box::new(file::decode(&bytes)?)));
    }
    Ok(Input::Module(Source { name, bytes }))
}

pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path)?).0.into_owned())
}

pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (limit, mut bytes) = (MOST_MEGABYTES << 20, Vec::new());
    let too_large = || io::Error::other(format!("it is larger than the limit of {MOST_MEGABYTES} MB"));
    let reader: Box<dyn Read> = match path {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        _ if std::fs::metadata(path)?.len() > limit => return Err(too_large()),
        _ => Box::new(File::open(path)?),
    };
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}
