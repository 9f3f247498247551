//! Copies LLVM's programs into the plain types of `gcndbg_passes`.

mod ir;
mod machine;
mod node;

use gcndbg_passes::{MemoryAccess, Name, Program, Snapshot};

pub use node::{node_detail, walk};

use crate::tap::{self, RawAccess};

/// What the innermost pass works on, as it stands.
pub fn snapshot(structured: bool) -> Snapshot {
    let tap::Listing { text, machine } = tap::listing();
    // The first and the last line only frame a machine function, and its properties there change with no instruction.
    let is_frame =
        |line: &&str| machine && (line.starts_with("# Machine code for") || line.starts_with("# End machine code"));
    let lines: Vec<_> = text.lines().filter(|line| !is_frame(line)).collect();
    let listing = lines.join("\n").trim_matches('\n').to_owned() + "\n";
    let program =
        structured.then(|| if machine { Program::Machine(machine::function()) } else { Program::Ir(ir::module()) });
    Snapshot { listing, machine, program }
}

/// The tap gives an empty text for none.
pub fn optional(text: impl AsRef<str>) -> Option<Name> {
    Some(text.as_ref()).filter(|text| !text.is_empty()).map(Name::from)
}

fn access(raw: RawAccess) -> MemoryAccess {
    MemoryAccess {
        loads: raw.loads,
        stores: raw.stores,
        volatile: raw.is_volatile,
        invariant: raw.invariant,
        address_space: raw.address_space,
        bytes: raw.bytes.try_into().ok(),
        align: raw.align,
        offset: raw.offset,
        ordering: optional(raw.ordering),
        ranges: raw.range_bounds.chunks_exact(2).map(|bounds| (bounds[0], bounds[1])).collect(),
    }
}

fn words(numbers: Vec<i64>) -> Vec<u64> {
    numbers.into_iter().map(i64::cast_unsigned).collect()
}
