//! What a kernel and its callees contain that bears on how to launch it.

use gcndbg_passes::ir::{Detail, Instruction, Opcode, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::roles::Roles;
use crate::interpreter::{Program, Site};
use crate::layout::{self, LOCAL, PRIVATE};
use crate::ops::sign_extend;
use crate::runtime::attributes;
use crate::runtime::kernel::Kernel;

pub struct Survey {
    pub roles: Roles,
    /// The first range that each load promises.
    pub ranges: FxHashMap<Site, [u64; 2]>,
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    /// Whether it reads the id on each axis.
    pub item_ids: [bool; 3],
    pub group_ids: [bool; 3],
    pub works_across_lanes: bool,
    pub has_barriers: bool,
    pub has_atomics: bool,
    pub has_matrices: bool,
    /// Whether it has an instruction that may write memory which the host sees.
    pub stores: bool,
}

const ACROSS_LANES: [&str; 13] = [
    "wave.id", "mbcnt", "ballot", "lane", "permute", "swizzle", "dpp", "reduce", "icmp", "fcmp", "mfma", "wmma", ".tr",
];

impl Survey {
    pub fn of(program: &Program, kernel: &Kernel) -> Self {
        let mut functions = vec![kernel.index];
        let mut seen: FxHashSet<_> = functions.iter().copied().collect();
        let (mut intrinsics, mut ranges, mut integers, mut floats) =
            (Vec::new(), FxHashMap::default(), Vec::new(), Vec::new());
        let (mut stores, mut has_atomics, mut next) = (false, false, 0);
        while let Some(&index) = functions.get(next) {
            next += 1;
            let function = program.function(index);
            let instructions: Vec<_> = function.instructions().collect();
            for (place, instruction) in instructions.iter().enumerate() {
                let cases = if let Detail::Cases(cases) = &instruction.detail { &cases[..] } else { &[] };
                let parts = instruction.operands.iter().chain(cases).flat_map(|operand| match operand {
                    Value::Aggregate(_, parts) => parts,
                    _ => std::slice::from_ref(operand),
                });
                for part in parts {
                    match part {
                        Value::Bits(Type::Integer(bits @ 2..=64), words) => integers.push(sign_extend(words[0], *bits)),
                        Value::Bits(ty, words) => {
                            floats.extend(layout::format(ty).map(|format| format.decode(words[0])))
                        }
                        Value::Global(name) => {
                            let callee = program
                                .symbol(name)
                                .ok()
                                .and_then(|symbol| symbol.function)
                                .filter(|&callee| seen.insert(callee));
                            intrinsics.extend(callee.and_then(|callee| program.function(callee).intrinsic.as_deref()));
                            functions.extend(callee.filter(|&callee| !program.function(callee).blocks.is_empty()));
                        }
                        _ => {}
                    }
                }
                if let Some([low, high, ..]) = attributes::attached(&instruction.metadata, "range") {
                    ranges.insert(
                        program.site(index, place),
                        [low, high].map(|bound| attributes::constant(bound).unwrap_or(0)),
                    );
                }
                has_atomics |= matches!(instruction.opcode, Opcode::AtomicRmw | Opcode::CmpXchg);
                let pointer = written_pointer(instruction).map(|pointer| uncast(pointer, &instructions));
                let space =
                    pointer.and_then(|pointer| layout::space(&program.type_of(function, &instructions, pointer)));
                stores |= space.is_some_and(|space| !matches!(space, LOCAL | PRIVATE));
            }
        }
        integers.sort_unstable();
        integers.dedup();
        let calls = |part: &str| intrinsics.iter().any(|name| name.starts_with("llvm.amdgcn.") && name.contains(part));
        Self {
            roles: Roles::of(program, &functions),
            ranges,
            integers,
            floats,
            item_ids: ["x", "y", "z"].map(|axis| calls(&format!("workitem.id.{axis}"))),
            group_ids: ["x", "y", "z"].map(|axis| calls(&format!("workgroup.id.{axis}"))),
            works_across_lanes: ACROSS_LANES.into_iter().any(calls),
            has_barriers: calls("s.barrier"),
            has_atomics: has_atomics || calls(".atomic."),
            has_matrices: calls("mfma") || calls("wmma"),
            stores: stores || calls("buffer.store"),
        }
    }

    /// Whether the work-items of a workgroup can differ in what they do.
    pub fn tells_items_apart(&self) -> bool {
        self.item_ids.contains(&true) || self.works_across_lanes || self.has_atomics
    }
}

fn written_pointer(instruction: &Instruction) -> Option<&Value> {
    match instruction.opcode {
        Opcode::Store => instruction.operands.get(1),
        Opcode::AtomicRmw | Opcode::CmpXchg => instruction.operands.first(),
        _ => None,
    }
}

fn uncast<'a>(pointer: &'a Value, instructions: &[&'a Instruction]) -> &'a Value {
    let maker = match pointer {
        Value::Instruction(index) => instructions[*index as usize],
        Value::Expression(expression) => expression,
        _ => return pointer,
    };
    if maker.opcode == Opcode::AddrSpaceCast { &maker.operands[0] } else { pointer }
}
