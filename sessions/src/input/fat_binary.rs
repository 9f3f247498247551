//! Finds a code object in a HIP program, a shared library or a fat binary.
//!
//! Each of those has one offload bundle for each source file, with a code object for each subtarget.

use gcndbg_passes::Options;
use memchr::memmem;
use object::{Architecture, Object, ObjectSection, ObjectSymbol};

use super::bundle;

const SECTION: &str = ".hip_fatbin";
const BUNDLE_ALIGNMENT: usize = 4096;

/// The code object for the subtarget of `options` that has most of the kernels which `module` names. It is `None` if the
/// file is neither a bundle nor for a host.
pub fn code_object(file: &[u8], options: &Options, module: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let Some(bundles) = bundles_in(file)? else { return Ok(None) };
    let starts = (0..bundles.len()).step_by(BUNDLE_ALIGNMENT).filter(|&start| bundle::begins(&bundles[start..]));
    let mut best = None;
    let mut best_likeness = 0;
    let mut count = 0;
    let mut first_error = None;
    for start in starts {
        match bundle::device_part(&bundles[start..], options) {
            Ok(Some(object)) => {
                count += 1;
                let own = likeness(&object, module);
                if best.is_none() || own > best_likeness {
                    best = Some(object);
                    best_likeness = own;
                }
            }
            Ok(None) => {}
            Err(why) => _ = first_error.get_or_insert(why),
        }
    }
    match best {
        None => Err(first_error.unwrap_or(format!("its section {SECTION} has no offload bundle"))),
        Some(_) if best_likeness == 0 && count > 1 => {
            Err(format!("none of its {count} code objects has a kernel of the IR, or the one that --kernel names"))
        }
        Some(object) => Ok(Some(object)),
    }
}

fn bundles_in(file: &[u8]) -> Result<Option<&[u8]>, String> {
    if bundle::begins(file) {
        return Ok(Some(file));
    }
    let is_for_host = |elf: &object::File| matches!(elf.architecture(), Architecture::X86_64 | Architecture::Aarch64);
    let Some(elf) = object::File::parse(file).ok().filter(is_for_host) else { return Ok(None) };
    let section = elf
        .section_by_name(SECTION)
        .ok_or(format!("it is not for an AMD GPU, and has no section {SECTION} with code for one"))?;
    section.data().map(Some).map_err(|error| error.to_string())
}

/// The length of all names of an object's kernels that occur in a module. A short name may do so by chance.
fn likeness(object: &[u8], module: &[u8]) -> usize {
    let Ok(elf) = object::File::parse(object) else { return 0 };
    let kernels = elf.dynamic_symbols().filter_map(|symbol| symbol.name_bytes().ok()?.strip_suffix(b".kd"));
    kernels.filter(|name| memmem::find(module, name).is_some()).map(<[u8]>::len).sum()
}
