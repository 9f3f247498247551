//! Reads what the user names: IR or bitcode in whatever wrapping, source code, a front end's folder, assembly, a launch
//! file or a session. It also says what such a file may not ask for without consent.
//!
//! Whatever holds IR is unwrapped to a [`Module`]: plain IR, with the options that its front end implies. This module
//! does not parse the IR, and knows nothing of steps or verdicts.

pub mod launch;
pub mod trust;

mod assembly;
mod bundle;
mod clang;
mod fat_binary;
mod folder;
mod kerncap;
mod pasted;
mod rocm;
mod run_line;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcndbg_exec::FrontEndSizes;
use gcndbg_passes::{Options, Source, Workaround};

pub use self::assembly::{is_assembly, is_object, read_assembly, read_assembly_of, take_assembly};
pub use self::folder::FolderEntry;
pub use self::run_line::RunLine;

use crate::disk::{read_bytes, read_text};
use crate::session::file;
use crate::{FileError, Session, shell};

/// The start of the YAML in which LLVM prints machine IR.
pub(crate) const MIR_START: &str = "---";

/// What it takes to get IR from a file that is none.
#[derive(Debug, Clone, Default)]
pub struct Conversion {
    pub options: Options,
    /// The optimization level, if the user has chosen one. Each language has its own default.
    pub opt_level: Option<u8>,
    pub clang_flags: Vec<String>,
}

impl Conversion {
    /// The user's flags for clang, and those of the workarounds that act in its middle end.
    fn all_clang_flags(&self) -> Vec<String> {
        let early = self.options.workarounds.iter().filter(|each| each.acts_early && each.function.is_none());
        let flags =
            early.flat_map(|each| &each.changes).filter_map(crate::workarounds::catalogue::clang_flags).flatten();
        self.clang_flags.iter().cloned().chain(flags).collect()
    }

    /// The arguments with which gcndbg makes the same IR again.
    fn arguments(&self) -> Vec<String> {
        let mut arguments = self.options.target_arguments();
        arguments.extend(self.opt_level.map(|level| format!("-O{level}")));
        arguments.extend(self.all_clang_flags().iter().map(|flag| format!("--clang-flag={flag}")));
        arguments
    }
}

/// How a file was read, so that its IR can be made again: after an edit, or with a workaround that acts in clang.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub path: PathBuf,
    pub conversion: Conversion,
}

impl Recipe {
    /// The recipe with these workarounds in place of its own. Nothing if that would give the same IR.
    pub fn with_workarounds(&self, workarounds: &[Workaround]) -> Option<Self> {
        let mut other = self.clone();
        other.conversion.options.workarounds = workarounds.into();
        let differs = other.conversion.all_clang_flags() != self.conversion.all_clang_flags();
        (differs && clang::is_source(&self.path)).then_some(other)
    }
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
    /// The options that the front end implies. The user's own go over these.
    pub options: Options,
    /// What the front end says of the launch's sizes.
    pub sizes: FrontEndSizes,
    /// Notes for the user, on what they may not expect.
    pub notes: Vec<String>,
}

impl Module {
    fn new(source: Source) -> Self {
        Self { source, options: Options::default(), sizes: FrontEndSizes::default(), notes: Vec::new() }
    }

    /// Takes these bytes in place of the file's, if there are any. The source then has an `origin`, which `read` fills
    /// in.
    fn convert(&mut self, bytes: Option<Vec<u8>>) {
        if let Some(bytes) = bytes {
            self.source.bytes = bytes;
            self.source.origin.get_or_insert_default();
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

/// Reads a module or a session from a file, or from standard input for `-`. A folder is read through a [`FolderEntry`].
pub fn read(path: &Path, conversion: &Conversion) -> Result<Input, InputError> {
    let name = if path == Path::new("-") { shell::STDIN_NAME.into() } else { path.to_string_lossy().into_owned() };
    let mut module = Module::new(Source::new(name, read_bytes(path)?));
    module.convert(pasted::gunzipped(&module.source.bytes).map_err(InputError::Conversion)?);
    // Without a byte-order mark the bytes stay as they are: they may be bitcode, or strings in no encoding.
    let encoding = encoding_rs::Encoding::for_bom(&module.source.bytes);
    module.convert(encoding.map(|(encoding, _)| encoding.decode(&module.source.bytes).0.as_bytes().into()));
    if file::looks_like_session(&module.source.bytes) || path.extension().is_some_and(|own| own == "gcndbg") {
        return Ok(Input::Session(Box::new(open_session(&module.source)?)));
    }
    extract_ir(path, &mut module, conversion).map_err(InputError::Conversion)?;
    if let Some(origin) = &mut module.source.origin {
        *origin = conversion.arguments();
        origin.push(shell::file_argument(&module.source.name));
    }
    if let Some(entry) = FolderEntry::of_file(path) {
        entry.describe(&mut module)?;
    }
    Ok(Input::Module(Box::new(module)))
}

/// The session in a file. Commands that need its module take that from the session, unless the file that it was made
/// from is still as it was.
fn open_session(saved: &Source) -> Result<Session, FileError> {
    let mut session = file::decode(&saved.bytes)?;
    let input = Path::new(&session.source.name);
    let is_unchanged = input.is_file() && read_bytes(input).is_ok_and(|now| now == session.source.bytes);
    Arc::make_mut(&mut session.source).origin = (!is_unchanged).then(|| vec![shell::file_argument(&saved.name)]);
    Ok(session)
}

/// Whether the file holds a session that can be opened.
pub fn is_session(path: &Path) -> bool {
    path.is_file()
        && read_bytes(path).is_ok_and(|bytes| file::looks_like_session(&bytes) && file::decode(&bytes).is_ok())
}

/// Makes plain IR of whatever holds it.
fn extract_ir(path: &Path, module: &mut Module, conversion: &Conversion) -> Result<(), String> {
    clang::compile(path, module, conversion)?;
    module.convert(bundle::device_part(&module.source.bytes, &conversion.options)?);
    if !module.source.is_bitcode() {
        pasted::require_ir_text(&module.source.bytes)?;
        module.convert(pasted::with_plain_spaces(&module.source.bytes));
        module.convert(pasted::without_fence(&module.source.bytes)?);
        module.convert(pasted::without_banner(&module.source.bytes)?);
    }
    Ok(())
}
