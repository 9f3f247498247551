//! Reads a printed memory operand, such as `(volatile load (s32) from %ir.p + 4, align 8, addrspace 1)`.

use gcndbg_passes::MemoryAccess;
use gcndbg_passes::ir::AtomicOrdering;
use gcndbg_passes::register_class::type_bits;

use crate::text::{self, items};

/// It has no ranges, since a dump gives only the number of their metadata.
pub fn read(text: &str) -> Option<MemoryAccess> {
    let parts = items(text.strip_prefix('(')?.strip_suffix(')')?, ", ");
    let words = items(parts.first()?, " ");
    let place = words.iter().position(|word| matches!(*word, "from" | "into" | "on")).unwrap_or(words.len());
    let (facts, place) = words.split_at(place);
    // Up to LLVM 12 the size is in bytes.
    let size = facts.last()?;
    let bits = size.strip_prefix('(').and_then(|ty| type_bits(ty.strip_suffix(')')?));
    let bytes = bits.map(|bits| u64::from(bits.div_ceil(8))).or_else(|| size.parse().ok());
    let number_of = |key: &str| parts.iter().find_map(|part| part.strip_prefix(key)?.parse::<u64>().ok());
    Some(MemoryAccess {
        loads: facts.contains(&"load"),
        stores: facts.contains(&"store"),
        volatile: facts.contains(&"volatile"),
        invariant: facts.contains(&"invariant"),
        address_space: number_of("addrspace ").unwrap_or(0) as u32,
        bytes,
        align: number_of("align ").or(bytes).unwrap_or(1),
        offset: text::offset(&place[place.len().saturating_sub(2)..].join(" ")),
        ordering: facts.iter().find_map(|word| AtomicOrdering::named(word)).map(|ordering| ordering.name().into()),
        ranges: Vec::new(),
    })
}
