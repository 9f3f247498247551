//! Assembly that was made elsewhere.

use std::path::Path;
use std::sync::Arc;

use gcndbg_isa::DeclaredTarget;
use gcndbg_passes::{Assembly, Options};

use super::pasted::{ELF_MAGIC, is_objdump_listing};
use super::{FolderEntry, InputError, MIR_START, folder, read_text};

/// Those of llc, Triton and IREE.
const EXTENSIONS: [&str; 3] = ["s", "amdgcn", "rocmasm"];

pub fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// A folder of one module stands for its shipped code.
pub fn read_assembly(path: &Path) -> Result<Assembly, InputError> {
    if path.is_dir() {
        return match &FolderEntry::all_in(path)?[..] {
            [only] => read_assembly(only.assembly()),
            several => Err(InputError::Conversion(format!("it has {} modules: give one's assembly", several.len()))),
        };
    }
    let text = read_text(path)?;
    if let Some(what) = other_kind(&text) {
        return Err(InputError::Conversion(format!("this is {what}: give the assembly that the compiler prints")));
    }
    let mut assembly = Assembly { name: path.to_string_lossy().into(), shipped_by: None, contracts: None, text };
    folder::attribute(&mut assembly, path)?;
    Ok(assembly)
}

fn other_kind(text: &str) -> Option<&'static str> {
    if text.as_bytes().starts_with(ELF_MAGIC) {
        Some("a code object")
    } else if text.starts_with(MIR_START) {
        Some("MIR, as llc prints it with -stop-after")
    } else if is_objdump_listing(text.as_bytes()) {
        Some("a listing of objdump's, which has no kernel descriptor")
    } else {
        None
    }
}

/// Makes it the code. Its own subtarget and wave size then hold, since the IR's meaning depends on them too.
pub fn take_assembly(assembly: Arc<Assembly>, options: &mut Options) {
    let declared = DeclaredTarget::of_assembly(&assembly.text);
    if let Some(cpu) = declared.processor {
        options.choose_subtarget(cpu);
    }
    // A descriptor states a wave size only where there is a choice, and the default there is 32.
    if declared.wave_size == Some(64) && !options.features.contains("wavefrontsize") {
        options.features = format!("{},+wavefrontsize64", options.features).trim_start_matches(',').into();
    }
    options.asm = Some(assembly);
}
