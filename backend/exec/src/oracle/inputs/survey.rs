//! What a kernel and its callees contain that bears on how to launch it.

use gcndbg_passes::ir::{Detail, Function, Instruction, Opcode, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::intrinsics::Traits;
use super::resources::has_resources;
use super::roles::Roles;
use crate::interpreter::{Program, Site};
use crate::layout::{self, LOCAL, PRIVATE};
use crate::ops::sign_extend;
use crate::runtime::attributes;
use crate::runtime::kernel::Kernel;

#[derive(Default)]
pub struct Survey {
    pub roles: Roles,
    /// The first range in each load's `!range`.
    pub ranges: FxHashMap<Site, [u64; 2]>,
    /// The type of each load whose value has buffer resources in it.
    pub resource_loads: FxHashMap<Site, Type>,
    /// The constants in the IR. Values at and beside them are likely to take both sides of its comparisons.
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    /// Whether it reads the work-item's id, and the workgroup's, on each axis.
    pub item_ids: [bool; 3],
    pub group_ids: [bool; 3],
    pub works_across_lanes: bool,
    pub has_barriers: bool,
    pub has_atomics: bool,
    pub has_matrices: bool,
    /// Whether it has an instruction that may write memory which the host sees.
    pub has_stores: bool,
}

impl Survey {
    pub fn of(program: &Program, kernel: &Kernel) -> Self {
        let mut survey = Self::default();
        let mut functions = vec![kernel.index];
        let mut seen = FxHashSet::from_iter([kernel.index]);
        let mut next = 0;
        while let Some(&index) = functions.get(next) {
            next += 1;
            survey.add_function(program, index);
            for callee in functions_named_in(program, program.function(index)) {
                if !seen.insert(callee) {
                    continue;
                }
                survey.add_intrinsic(Traits::of(program.function(callee)));
                if !program.function(callee).blocks.is_empty() {
                    functions.push(callee);
                }
            }
        }
        survey.integers.sort_unstable();
        survey.integers.dedup();
        survey.roles = Roles::of(program, &functions);
        functions.iter().for_each(|&index| survey.add_resource_loads(program, index));
        survey
    }

    /// Whether the work-items of a workgroup can differ in what they do.
    pub fn tells_items_apart(&self) -> bool {
        self.item_ids.contains(&true) || self.works_across_lanes || self.has_atomics
    }

    fn add_function(&mut self, program: &Program, index: usize) {
        let function = program.function(index);
        let instructions: Vec<_> = function.instructions().collect();
        for (position, instruction) in instructions.iter().enumerate() {
            values_in(instruction).for_each(|value| self.add_constant(value));
            if let Some([first, end, ..]) = attributes::attached(&instruction.metadata, "range") {
                let range = [first, end].map(|bound| attributes::constant(bound).unwrap_or(0));
                self.ranges.insert(program.site(index, position), range);
            }
            self.has_atomics |= matches!(instruction.opcode, Opcode::AtomicRmw | Opcode::CmpXchg);
            if let Some(pointer) = written_pointer(program, instruction) {
                let pointer = before_cast(pointer, &instructions);
                let space = layout::space(&program.type_of(function, &instructions, pointer));
                self.has_stores |= space.is_some_and(|space| !matches!(space, LOCAL | PRIVATE));
            }
        }
    }

    fn add_resource_loads(&mut self, program: &Program, index: usize) {
        for (position, instruction) in program.function(index).instructions().enumerate() {
            let site = program.site(index, position);
            if has_resources(&instruction.result, self.roles.of_load(site).resource) {
                self.resource_loads.insert(site, instruction.result.clone());
            }
        }
    }

    fn add_constant(&mut self, value: &Value) {
        match value {
            Value::Bits(Type::Integer(bits @ 2..=64), words) => self.integers.push(sign_extend(words[0], *bits)),
            Value::Bits(ty, words) => self.floats.extend(layout::format(ty).map(|format| format.decode(words[0]))),
            _ => {}
        }
    }

    fn add_intrinsic(&mut self, traits: Traits) {
        let item_ids = [Traits::WORKITEM_ID_X, Traits::WORKITEM_ID_Y, Traits::WORKITEM_ID_Z];
        let group_ids = [Traits::WORKGROUP_ID_X, Traits::WORKGROUP_ID_Y, Traits::WORKGROUP_ID_Z];
        for axis in 0..3 {
            self.item_ids[axis] |= traits.contains(item_ids[axis]);
            self.group_ids[axis] |= traits.contains(group_ids[axis]);
        }
        self.works_across_lanes |= traits.contains(Traits::CROSS_LANE);
        self.has_barriers |= traits.contains(Traits::BARRIER);
        self.has_atomics |= traits.contains(Traits::ATOMIC);
        self.has_matrices |= traits.contains(Traits::MATRIX);
        self.has_stores |= traits.contains(Traits::BUFFER) && traits.intersects(Traits::STORE | Traits::ATOMIC);
    }
}

/// An instruction's operands and the cases of a `switch`, with each constant aggregate as its elements.
fn values_in(instruction: &Instruction) -> impl Iterator<Item = &Value> {
    let cases = if let Detail::Cases(cases) = &instruction.detail { &cases[..] } else { &[] };
    instruction.operands.iter().chain(cases).flat_map(|operand| match operand {
        Value::Aggregate(_, elements) => elements,
        _ => std::slice::from_ref(operand),
    })
}

/// The position in the module of each function that this one calls, or takes the address of.
fn functions_named_in(program: &Program, function: &Function) -> impl Iterator<Item = usize> {
    function.instructions().flat_map(values_in).filter_map(|value| match value {
        Value::Global(name) => program.symbol(name).ok()?.function,
        _ => None,
    })
}

fn written_pointer<'a>(program: &Program, instruction: &'a Instruction) -> Option<&'a Value> {
    let fills_memory = |(_, callee)| Traits::of(callee).contains(Traits::HAS_LENGTH);
    match instruction.opcode {
        Opcode::Store => instruction.operands.get(1),
        Opcode::AtomicRmw | Opcode::CmpXchg => instruction.operands.first(),
        Opcode::Call if program.callee(instruction).is_some_and(fills_memory) => instruction.operands.first(),
        _ => None,
    }
}

/// The operand of the `addrspacecast` that makes this pointer, or else the pointer itself.
fn before_cast<'a>(pointer: &'a Value, instructions: &[&'a Instruction]) -> &'a Value {
    let maker = match pointer {
        Value::Instruction(index) => instructions[*index as usize],
        Value::Expression(expression) => expression,
        _ => return pointer,
    };
    if maker.opcode == Opcode::AddrSpaceCast { &maker.operands[0] } else { pointer }
}
