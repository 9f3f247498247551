//! Assembly that was made elsewhere.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gcndbg_driver::protocol::MachineCode;
use gcndbg_driver::{Cancel, Worker};
use gcndbg_isa::{DeclaredTarget, ELF_MAGIC, Encoded};
use gcndbg_passes::{Assembly, Options};

use super::pasted::is_objdump_listing;
use super::{FolderEntry, InputError, MIR_START, fat_binary, folder};
use crate::system::disk;
use crate::system::encode::{encode, encoder};

/// Those of llc, Triton and IREE.
const EXTENSIONS: [&str; 3] = ["s", "amdgcn", "rocmasm"];
const OBJECT_EXTENSIONS: [&str; 3] = ["hsaco", "co", "o"];
const DISASSEMBLY_TIME_LIMIT: Duration = Duration::from_secs(300);

pub fn is_assembly(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS)
}

/// Whether the name is that of an object or a code object.
pub fn is_object(path: &Path) -> bool {
    has_extension(path, &OBJECT_EXTENSIONS)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Reads assembly, an object or a code object. A folder of one module stands for its shipped code.
pub fn read_assembly(path: &Path) -> Result<Assembly, InputError> {
    read_assembly_of(path, &Options::default(), &[])
}

/// The same. Of the code objects in a fat binary, it takes the one for these options and the kernels that `module` names.
pub fn read_assembly_of(path: &Path, options: &Options, module: &[u8]) -> Result<Assembly, InputError> {
    if path.is_dir() {
        return match &FolderEntry::all_in(path)?[..] {
            [only] => read_assembly(only.assembly()),
            several => Err(InputError::Conversion(format!("it has {} modules: give one's assembly", several.len()))),
        };
    }
    let file = disk::map(path)?;
    let bytes = match fat_binary::code_object(&file, options, module).map_err(InputError::Conversion)? {
        Some(object) => object,
        None => disk::read_at_most(&file[..], disk::MOST_MEGABYTES)?,
    };
    let (text, object) = if bytes.starts_with(ELF_MAGIC) {
        (listing(&bytes)?, Some(bytes.into()))
    } else {
        (disk::decode(&bytes), None)
    };
    if let Some(what) = other_kind(&text) {
        return Err(InputError::Conversion(format!(
            "this is {what}: give the compiler's assembly, or its code object"
        )));
    }
    let mut assembly =
        Assembly { name: path.to_string_lossy().into(), shipped_by: None, contracts: None, text, object };
    folder::attribute(&mut assembly, path)?;
    Ok(assembly)
}

/// The instructions of an ELF file as text. LLVM runs only in a worker, so this starts the running binary as one.
fn listing(object: &[u8]) -> Result<String, InputError> {
    let compiler = encoder(Worker::own_binary(DISASSEMBLY_TIME_LIMIT));
    match encode(&compiler, MachineCode::Object(object.into()), &Cancel::default()) {
        Ok(Ok(Encoded::Given(disassembly))) => Ok(disassembly.listing()),
        Ok(Ok(_)) => Err(InputError::Conversion("it was not disassembled".into())),
        Ok(Err(failure)) => Err(InputError::Conversion(format!("it cannot be disassembled: {failure}"))),
        Err(error) => Err(InputError::Conversion(error.to_string())),
    }
}

fn other_kind(text: &str) -> Option<&'static str> {
    if text.starts_with(MIR_START) {
        Some("MIR, as llc prints it with -stop-after")
    } else if is_objdump_listing(text.as_bytes()) {
        Some("a listing of objdump's, which has no kernel descriptor")
    } else {
        None
    }
}

/// Makes it the code. Its own subtarget and wave size then hold, since the IR's meaning depends on them too.
pub fn take_assembly(assembly: Arc<Assembly>, options: &mut Options) {
    let of_object = assembly.object.as_ref().and_then(|object| DeclaredTarget::of_object(object).ok());
    let declared = of_object.unwrap_or_else(|| DeclaredTarget::of_assembly(&assembly.text));
    if let Some(cpu) = declared.processor {
        options.choose_subtarget(cpu);
    }
    // A descriptor states a wave size only where there is a choice, and the default there is 32.
    if declared.wave_size == Some(64) && !options.features.contains("wavefrontsize") {
        options.features = format!("{},+wavefrontsize64", options.features).trim_start_matches(',').into();
    }
    options.asm = Some(assembly);
}
