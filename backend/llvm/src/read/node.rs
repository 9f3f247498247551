//! Nodes of the current DAG.

use gcndbg_driver::protocol::{Walk, WalkedNode};
use gcndbg_passes::dag::{Detail, Extension};

use super::{access, optional, words};
use crate::tap::{self, PrintedNode, RawDetail, RawKind};

pub fn node_detail(RawDetail { kind, name, numbers, accesses, .. }: RawDetail) -> Detail {
    match kind {
        RawKind::Bits => Detail::Bits(words(numbers)),
        RawKind::Register => Detail::Register(name.into()),
        RawKind::Global => Detail::Global { name: name.into(), offset: numbers[0], target_flags: numbers[1] as u32 },
        RawKind::FrameIndex => Detail::FrameIndex(numbers[0] as i32),
        RawKind::Block => Detail::Block(numbers[0] as i32),
        RawKind::Type => Detail::Type(name.into()),
        RawKind::Mask => Detail::Mask(numbers.into_iter().map(|element| element as i32).collect()),
        RawKind::AddressSpaces => Detail::AddressSpaces { from: numbers[0] as u32, to: numbers[1] as u32 },
        RawKind::Align => Detail::Align(numbers[0] as u64),
        RawKind::Memory => Detail::Memory {
            accesses: accesses.into_iter().map(access).collect(),
            stored_type: optional(name),
            extension: [None, Some(Extension::Any), Some(Extension::Sign), Some(Extension::Zero)][numbers[0] as usize],
        },
        _ => Detail::None,
    }
}

/// The whole DAG in LLVM's own words, to check the record against.
#[allow(unsafe_code, reason = "nodes are read through their addresses")]
pub fn walk() -> Walk {
    let mut addresses = Vec::new();
    tap::all_nodes(&mut addresses);
    let nodes = addresses.into_iter().map(|address| {
        let mut operands = Vec::new();
        // SAFETY: LLVM has just listed this node.
        let (state, PrintedNode { opcode, types, details }) =
            unsafe { (tap::read_node(address, &mut operands), tap::print_node(address)) };
        let operands = operands.into_iter().map(|operand| (operand.node, operand.result)).collect();
        WalkedNode { address, opcode, types, details, divergent: state.divergent, operands }
    });
    let root = tap::root();
    Walk { nodes: nodes.collect(), root: (root.node, root.result) }
}
