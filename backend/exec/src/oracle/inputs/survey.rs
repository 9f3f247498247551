//! What a kernel and its callees contain that bears on how to launch it.

use gcndbg_passes::ir::{Detail, Function, Instruction, Opcode, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::intrinsics::{Traits, is_exponential};
use super::resources::has_resources;
use super::roles::Roles;
use crate::interpreter::coverage::Goal;
use crate::interpreter::read::inline_asm::InlineAsm;
use crate::interpreter::{Program, Site};
use crate::layout::{self, LOCAL, PRIVATE};
use crate::ops::sign_extend;
use crate::oracle::flow;
use crate::runtime::attributes;
use crate::runtime::kernel::Kernel;
use crate::runtime::references::References;

const WIDEST_SCALE_LOAD: u64 = 32;

#[derive(Default)]
pub struct Survey {
    /// The kernel and all that it may call, by their positions in the module.
    pub functions: Vec<usize>,
    pub roles: Roles,
    /// The range that each load or call promises of its result.
    pub ranges: FxHashMap<Site, [u64; 2]>,
    /// The type of each load whose value has buffer resources in it.
    pub resource_loads: FxHashMap<Site, Type>,
    /// The constants in the IR. Values at and beside them are likely to take both sides of its comparisons.
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    /// Whether it reads the work-item's id, and the workgroup's, on each axis.
    pub item_ids: [bool; 3],
    pub group_ids: [bool; 3],
    /// The most workgroups that the IR allows on each axis.
    pub most_workgroups: [u32; 3],
    /// The loads that are taken to give the scales of a scaled matrix instruction.
    pub scale_loads: FxHashSet<Site>,
    has_scaled_matrices: bool,
    /// Those of integers.
    pub divisions: FxHashSet<Site>,
    pub has_variable_divisor: bool,
    pub has_exponentials: bool,
    /// The first instruction of each block from which no way returns, as after a failed assertion.
    pub doomed: FxHashSet<Site>,
    pub works_across_lanes: bool,
    pub has_indirect_calls: bool,
    pub has_barriers: bool,
    pub has_atomics: bool,
    pub has_matrices: bool,
    /// Whether it has an instruction for which the code may need a loop of thousands of trips.
    pub has_long_steps: bool,
    /// Whether it has an instruction that may write memory which the host sees.
    pub has_stores: bool,
}

impl Survey {
    pub fn of(program: &Program, kernel: &Kernel) -> Self {
        let mut survey = Self { most_workgroups: kernel.max_num_workgroups(), ..Self::default() };
        let mut functions = vec![kernel.index];
        let mut seen = FxHashSet::from_iter([kernel.index]);
        let mut next = 0;
        while let Some(&index) = functions.get(next) {
            next += 1;
            survey.add_function(program, index);
            let mut callees: Vec<_> = functions_named_in(program, program.function(index)).collect();
            if !survey.has_indirect_calls && program.function(index).instructions().any(is_indirect_call) {
                // The callee may come from a variable, such as a table of virtual functions.
                survey.has_indirect_calls = true;
                let reach = References::of(&program.unit.module).reach(kernel.index);
                callees.extend(reach.functions.iter().map(|&(callee, _)| callee));
            }
            for callee in callees {
                if !seen.insert(callee) {
                    continue;
                }
                survey.add_intrinsic(Traits::of(program.function(callee)));
                survey.has_exponentials |= is_exponential(program.function(callee));
                if !program.function(callee).blocks.is_empty() {
                    functions.push(callee);
                }
            }
        }
        survey.integers.sort_unstable();
        survey.integers.dedup();
        survey.roles = Roles::of(program, &functions);
        functions.iter().for_each(|&index| survey.add_loads(program, index));
        survey.functions = functions;
        survey
    }

    /// Whether the work-items of a workgroup can differ in what they do.
    pub fn tells_items_apart(&self) -> bool {
        self.item_ids.contains(&true) || self.works_across_lanes || self.has_atomics
    }

    /// Whether its work-items work together, so that one alone runs little of what it does.
    pub fn needs_company(&self) -> bool {
        self.works_across_lanes || self.has_barriers
    }

    /// The id of the workgroup that follows the first on each axis that is read.
    pub fn second_workgroup(&self) -> [u32; 3] {
        std::array::from_fn(|axis| u32::from(self.group_ids[axis] && self.most_workgroups[axis] > 1))
    }

    /// Whether a goal is an edge after which the IR must trap.
    pub fn dooms(&self, goal: &Goal) -> bool {
        matches!(goal, Goal::Edge { to, .. } if self.doomed.contains(to))
    }

    fn add_function(&mut self, program: &Program, index: usize) {
        let function = program.function(index);
        let instructions: Vec<_> = function.instructions().collect();
        let blocks = flow::first_sites(program, index).zip(flow::leads_to(program, function, &[Opcode::Ret]));
        self.doomed.extend(blocks.filter(|&(_, returns)| !returns).map(|(site, _)| site));
        for (position, instruction) in instructions.iter().enumerate() {
            values_in(instruction).for_each(|value| self.add_constant(value));
            if let Some(range) = stated_range(instruction) {
                self.ranges.insert(program.site(index, position), range);
                let traits = Traits::of_call(program, instruction);
                if let Some(axis) = Traits::WORKGROUP_IDS.iter().position(|&id| traits.contains(id)) {
                    self.most_workgroups[axis] = self.most_workgroups[axis].min((range[1] as u32).max(1));
                }
            }
            if is_division(instruction) {
                self.divisions.insert(program.site(index, position));
                self.has_variable_divisor |=
                    matches!(instruction.operands[1], Value::Argument(_) | Value::Instruction(_));
            }
            if InlineAsm::called_by(instruction).is_some_and(|asm| asm.has_matrices()) {
                self.add_intrinsic(Traits::MATRIX | Traits::CROSS_LANE);
            }
            self.has_atomics |= matches!(instruction.opcode, Opcode::AtomicRmw | Opcode::CmpXchg);
            self.has_long_steps |= is_long_step(instruction);
            if let Some(pointer) = written_pointer(program, instruction) {
                let pointer = before_cast(pointer, &instructions);
                let space = layout::space(&program.type_of(function, &instructions, pointer));
                self.has_stores |= space.is_some_and(|space| !matches!(space, LOCAL | PRIVATE));
            }
        }
    }

    fn add_loads(&mut self, program: &Program, index: usize) {
        for (position, instruction) in program.function(index).instructions().enumerate() {
            let site = program.site(index, position);
            if has_resources(&instruction.result, self.roles.of_load(site).resource) {
                self.resource_loads.insert(site, instruction.result.clone());
            }
            // There is a scale for 32 elements, so a lane loads few. They reach the instruction through LDS, where no role follows.
            if self.has_scaled_matrices && layout::bits(&instruction.result) <= WIDEST_SCALE_LOAD {
                self.scale_loads.insert(site);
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
        for axis in 0..3 {
            self.item_ids[axis] |= traits.contains(Traits::WORKITEM_IDS[axis]);
            self.group_ids[axis] |= traits.contains(Traits::WORKGROUP_IDS[axis]);
        }
        self.works_across_lanes |= traits.contains(Traits::CROSS_LANE);
        self.has_barriers |= traits.contains(Traits::BARRIER);
        self.has_atomics |= traits.contains(Traits::ATOMIC);
        self.has_long_steps |= traits.contains(Traits::HAS_LENGTH);
        self.has_matrices |= traits.contains(Traits::MATRIX);
        self.has_scaled_matrices |= traits.contains(Traits::MATRIX | Traits::SCALE);
        let writes = traits.intersects(Traits::STORE | Traits::ATOMIC) && !traits.contains(Traits::LOAD);
        self.has_stores |= traits.intersects(Traits::BUFFER | Traits::IMAGE) && writes;
        self.has_stores |= traits.contains(Traits::TENSOR | Traits::STORE);
    }
}

/// The first range of an instruction's `!range`, or that of a call's `range` attribute.
pub fn stated_range(instruction: &Instruction) -> Option<[u64; 2]> {
    match (attributes::attached(&instruction.metadata, "range"), &instruction.detail) {
        (Some([first, end, ..]), _) => Some([first, end].map(|bound| attributes::constant(bound).unwrap_or(0))),
        (_, Detail::Call(call)) => attributes::range(&call.result),
        _ => None,
    }
}

/// Whether it gives the quotient or the remainder of integers.
fn is_division(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, Opcode::SDiv | Opcode::SRem | Opcode::UDiv | Opcode::URem)
}

/// Whether the compiler expands it to a loop: `frem`, and a division of more than 64 bits.
fn is_long_step(instruction: &Instruction) -> bool {
    let is_wide = || layout::bits(layout::element(&instruction.result)) > 64;
    instruction.opcode == Opcode::FRem || (is_division(instruction) && is_wide())
}

fn is_indirect_call(instruction: &Instruction) -> bool {
    let is_direct = matches!(instruction.operands.last(), Some(Value::Global(_) | Value::Other(_)));
    instruction.opcode == Opcode::Call && !is_direct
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
    match instruction.opcode {
        Opcode::Store => instruction.operands.get(1),
        Opcode::AtomicRmw | Opcode::CmpXchg => instruction.operands.first(),
        Opcode::Call if Traits::of_call(program, instruction).contains(Traits::HAS_LENGTH) => {
            instruction.operands.first()
        }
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
