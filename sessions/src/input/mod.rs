//! Reads what the user names: IR or bitcode in whatever wrapping, source code, a front end's folder, or a session.

mod assembly;
mod bundle;
mod clang;
mod folder;
mod rocm;
mod run_line;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gcndbg_exec::FrontEndSizes;
use gcndbg_passes::{Options, Source};

pub use self::assembly::{is_assembly, read_assembly, take_assembly};
pub use self::folder::FolderEntry;
pub use self::run_line::take_subtarget_from_run_line;

use crate::{FileError, Session, file};

pub(crate) const MOST_MEGABYTES: u64 = 1024;
/// For a launch file or a catalogue, which is slower to read.
/// The start of the YAML in which LLVM prints machine IR.
pub(crate) const MIR_START: &str = "---";
pub(crate) const MOST_TOML_MEGABYTES: u64 = 64;

/// What it takes to get IR from a file that is none.
#[derive(Debug, Clone, Default)]
pub struct Conversion {
    pub options: Options,
    /// Absent unless the user has chosen one.
    pub opt_level: Option<u8>,
    pub clang_flags: Vec<String>,
}

#[derive(Debug)]
pub enum Input {
    Module(Box<Module>),
    Session(Box<Session>),
}

/// IR, with what its front end says of how to compile and launch it.
#[derive(Debug)]
pub struct Module {
    pub source: Source,
    /// The user's own go over these.
    pub options: Options,
    pub sizes: FrontEndSizes,
    /// Things that the user may not expect.
    pub notes: Vec<String>,
}

impl Module {
    fn new(source: Source) -> Self {
        Self { source, options: Options::default(), sizes: FrontEndSizes::default(), notes: Vec::new() }
    }

    fn convert(&mut self, bytes: Option<Vec<u8>>) {
        if let Some(bytes) = bytes {
            self.source.bytes = bytes;
            self.source.is_converted = true;
        }
    }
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

/// `-` is standard input. A folder is read through its [`FolderEntry`].
pub fn read(path: &Path, conversion: &Conversion) -> Result<Input, InputError> {
    let name = if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy().into_owned() };
    let mut module = Module::new(Source::new(name, read_bytes(path)?));
    // Without a byte-order mark the bytes stay as they are: they may be bitcode, or strings in no encoding.
    let encoding = encoding_rs::Encoding::for_bom(&module.source.bytes);
    module.convert(encoding.map(|(encoding, _)| encoding.decode(&module.source.bytes).0.as_bytes().into()));
    if file::looks_like_session(&module.source.bytes) || path.extension().is_some_and(|own| own == "gcndbg") {
        return Ok(Input::Session(Box::new(file::decode(&module.source.bytes)?)));
    }
    clang::compile(path, &mut module, conversion).map_err(InputError::Conversion)?;
    module.convert(bundle::device_part(&module.source.bytes, &conversion.options).map_err(InputError::Conversion)?);
    module.convert(bundle::without_banner(&module.source.bytes).map_err(InputError::Conversion)?);
    if let Some(entry) = FolderEntry::of_file(path) {
        entry.describe(&mut module)?;
    }
    Ok(Input::Module(Box::new(module)))
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    read_text_within(path, MOST_MEGABYTES)
}

pub(crate) fn read_text_within(path: &Path, megabytes: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_within(path, megabytes)?).0.into_owned())
}

pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_within(path, MOST_MEGABYTES)
}

fn read_within(path: &Path, megabytes: u64) -> io::Result<Vec<u8>> {
    match path {
        _ if path == Path::new("-") => read_at_most(io::stdin(), megabytes),
        _ if std::fs::metadata(path)?.len() > megabytes << 20 => Err(too_large(megabytes)),
        _ => read_at_most(File::open(path)?, megabytes),
    }
}

pub(crate) fn read_at_most(reader: impl Read, megabytes: u64) -> io::Result<Vec<u8>> {
    let limit = megabytes << 20;
    let mut bytes = Vec::new();
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit { Err(too_large(megabytes)) } else { Ok(bytes) }
}

/// Keeps a file from being written that could not be read back.
pub(crate) fn require_readable(bytes: &[u8], megabytes: u64) -> io::Result<()> {
    if bytes.len() as u64 > megabytes << 20 { Err(too_large(megabytes)) } else { Ok(()) }
}

fn too_large(megabytes: u64) -> io::Error {
    io::Error::other(format!("it is larger than the limit of {megabytes} MB"))
}
