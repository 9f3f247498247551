//! Reads from the names of a kernel's buffer intrinsics what kind of resource it needs.

use gcndbg_passes::ir::{Function, Module};

use crate::runtime::dispatch::BufferUse;
use crate::runtime::references::References;

/// For the function at this position, with all that it calls.
pub(super) fn used_by(module: &Module, index: usize) -> BufferUse {
    // Few modules have any, and the graph of a large one takes long to make for each kernel.
    if !module.functions.iter().any(|function| is_indexed(function) || is_formatted(function)) {
        return BufferUse::default();
    }
    let reach = References::of(module).reach(index);
    let any = |test: fn(&Function) -> bool| reach.functions.iter().any(|(_, function)| test(function));
    BufferUse { is_indexed: any(is_indexed) && !any(is_raw), is_formatted: any(is_formatted) }
}

fn is_indexed(function: &Function) -> bool {
    words(function).next() == Some("struct")
}

fn is_raw(function: &Function) -> bool {
    words(function).any(|word| word == "buffer" || word == "tbuffer") && !is_indexed(function)
}

fn is_formatted(function: &Function) -> bool {
    words(function).last() == Some("format")
}

/// LLVM builds these names from words, as in `struct.ptr.buffer.load.format`.
fn words(function: &Function) -> impl Iterator<Item = &str> {
    let name = function.intrinsic.as_deref().and_then(|name| name.strip_prefix("llvm.amdgcn."));
    name.into_iter().flat_map(|name| name.split('.'))
}
