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
    #[error("it is larger than the limit of {MOST_MEGABYTES} MB")]
    TooLarge,
    #[error(transparent)]
    Session(#[from] FileError),
}

/// `-` is standard input.
pub fn read(path: &Path) -> Result<Input, InputError> {
    let limit = MOST_MEGABYTES << 20;
    let (name, reader): (_, Box<dyn Read>) = if path == Path::new("-") {
        ("<stdin>".into(), Box::new(io::stdin()))
    } else if std::fs::metadata(path)?.len() > limit {
        return Err(InputError::TooLarge);
    } else {
        (path.to_string_lossy().into_owned(), Box::new(File::open(path)?))
    };
    let mut bytes = Vec::new();
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(InputError::TooLarge);
    }
    // Without a byte-order mark the bytes stay as they are: they may be bitcode, or strings in no encoding.
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
        bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
    }
    if file::looks_like_session(&bytes) || path.extension().is_some_and(|extension| extension == "gcndbg") {
        return Ok(Input::Session(Box::new(file::decode(&bytes)?)));
    }
    Ok(Input::Module(Source { name, bytes }))
}
