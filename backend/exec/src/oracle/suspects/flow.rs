//! The flow of values through a history: what each step leaves, and which of those each later step takes.

use std::ops::Range;

use gcndbg_isa::{Control, CrossLane, Inst, MemoryOp, Role, Semantics};
use rustc_hash::FxHashMap;

use crate::emulator::TouchKind;
use crate::history::{History, Register, Step, StepId, Write};
use crate::ops::{lanes_of, ones};

pub struct Flow {
    /// One for each step.
    pub nodes: Vec<Node>,
    pub outputs: Vec<Output>,
}

pub struct Node {
    pub inputs: Vec<Input>,
    pub outputs: Range<OutputId>,
}

/// A position in [`Flow::outputs`].
pub type OutputId = usize;

/// One register that a step writes, or all that it stores.
pub struct Output {
    pub step: StepId,
    /// Its position among the step's writes. It is `None` for memory.
    pub write: Option<usize>,
    pub is_used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Input {
    pub output: OutputId,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Operand,
    Address,
    Exec,
    /// A store whose bytes it loads.
    Loaded,
}

/// Some lanes of a register, and the output that they hold.
struct Piece {
    /// It is `None` for what the launch has put there.
    output: Option<OutputId>,
    lanes: u64,
}

#[derive(Default)]
struct WaveFlow {
    registers: FxHashMap<Register, Vec<Piece>>,
}

/// For each dword of memory, the output that each of its bytes holds.
#[derive(Default)]
struct MemoryFlow {
    dwords: FxHashMap<u64, [Option<OutputId>; 4]>,
}

impl Flow {
    pub fn of(history: &History) -> Self {
        let mut flow = Self { nodes: Vec::new(), outputs: Vec::new() };
        let mut waves: Vec<_> = history.waves.iter().map(|_| WaveFlow::default()).collect();
        let mut memory = MemoryFlow::default();
        for (id, step) in history.steps.iter().enumerate() {
            let wave = &mut waves[step.wave];
            let mut inputs = wave.read(history, id);
            inputs.extend(memory.load(step));
            inputs.sort_unstable();
            inputs.dedup();
            inputs.iter().for_each(|input| flow.outputs[input.output].is_used = true);

            let first = flow.outputs.len();
            for (position, write) in step.writes.iter().enumerate() {
                wave.write(history, step, write, flow.outputs.len());
                flow.outputs.push(Output { step: id, write: Some(position), is_used: false });
            }
            if history.inst(id).operand(Role::Data).is_some() || step.stores() {
                memory.store(step, flow.outputs.len());
                flow.outputs.push(Output { step: id, write: None, is_used: false });
            }
            flow.nodes.push(Node { inputs, outputs: first..flow.outputs.len() });
        }
        flow
    }

    /// The output for what a step stores, if it is a store.
    pub fn stored_by(&self, step: StepId) -> Option<OutputId> {
        self.nodes[step].outputs.clone().find(|&id| self.outputs[id].write.is_none())
    }

    /// The steps that have made the inputs of one.
    pub fn producers(&self, step: StepId) -> impl Iterator<Item = StepId> {
        self.nodes[step].inputs.iter().map(|input| self.outputs[input.output].step)
    }
}

impl WaveFlow {
    fn pieces(&mut self, history: &History, step: &Step, register: Register) -> &mut Vec<Piece> {
        let at_launch = || vec![Piece { output: None, lanes: history.waves[step.wave].set_at_launch(register) }];
        self.registers.entry(register).or_insert_with(at_launch)
    }

    /// The inputs that a step has in registers.
    fn read(&mut self, history: &History, id: StepId) -> Vec<Input> {
        let step = &history.steps[id];
        let mut inputs = Vec::new();
        let kept = step.writes.iter().filter(|write| write.is_partial).map(|write| &write.register);
        for &register in step.reads.iter().chain(kept) {
            let lanes = lanes_read(history, id, register);
            let purpose = purpose(history.inst(id), register);
            let pieces = self.pieces(history, step, register);
            let outputs = pieces.iter().filter(|piece| piece.lanes & lanes != 0).filter_map(|piece| piece.output);
            inputs.extend(outputs.map(|output| Input { output, purpose }));
        }
        inputs
    }

    fn write(&mut self, history: &History, step: &Step, write: &Write, output: OutputId) {
        let pieces = self.pieces(history, step, write.register);
        pieces.iter_mut().for_each(|piece| piece.lanes &= !write.lanes);
        pieces.retain(|piece| piece.lanes != 0);
        pieces.push(Piece { output: Some(output), lanes: write.lanes });
    }
}

impl MemoryFlow {
    /// The inputs that a step loads, once for each byte.
    fn load(&self, step: &Step) -> Vec<Input> {
        let mut inputs = Vec::new();
        let loads = step.touches.iter().filter(|touch| matches!(touch.kind, TouchKind::Load(_)));
        for (dword, mask) in loads.flat_map(|touch| touch.dwords()) {
            let stores = bytes_in(mask).filter_map(|byte| self.dwords.get(&dword)?[byte]);
            inputs.extend(stores.map(|output| Input { output, purpose: Purpose::Loaded }));
        }
        inputs
    }

    fn store(&mut self, step: &Step, output: OutputId) {
        let stores = step.touches.iter().filter(|touch| touch.is_store());
        for (dword, mask) in stores.flat_map(|touch| touch.dwords()) {
            let bytes = self.dwords.entry(dword).or_default();
            bytes_in(mask).for_each(|byte| bytes[byte] = Some(output));
        }
    }
}

fn lanes_read(history: &History, id: StepId, register: Register) -> u64 {
    let step = &history.steps[id];
    let all = ones(history.subtarget.wave_size as u32);
    match (history.inst(id).opcode.semantics, step.writes.first()) {
        _ if !register.is_vector() => u64::MAX,
        // The lane that was read is among those that have its result.
        (Semantics::CrossLane(CrossLane::ReadLane | CrossLane::ReadFirstLane), Some(result)) => {
            let source = history.contents(step.wave, register, id);
            lanes_of(all).filter(|&lane| source[lane] == result.contents[0]).map(|lane| 1 << lane).sum()
        }
        (Semantics::CrossLane(_) | Semantics::Matrix(_), _) => all,
        _ => step.exec,
    }
}

fn purpose(inst: &Inst, register: Register) -> Purpose {
    let is_address = |role| matches!(role, Role::Vaddr | Role::Saddr | Role::Srsrc | Role::Soffset);
    if names(inst, register, |role| !is_address(role)) {
        Purpose::Operand
    } else if register.is_exec() {
        Purpose::Exec
    } else if inst.memory_op().is_some() {
        Purpose::Address
    } else {
        Purpose::Operand
    }
}

/// Whether a register is in a source operand with one of some roles.
fn names(inst: &Inst, register: Register, has_role: impl Fn(Role) -> bool) -> bool {
    let Register::Numbered(register) = register else { return false };
    let sources =
        inst.halves().flat_map(|half| &half.operands).filter(|each| !each.role.is_def() && has_role(each.role));
    sources.filter_map(|operand| operand.registers()).any(|range| range.meets(register))
}

pub fn is_conditional_branch(inst: &Inst) -> bool {
    matches!(inst.opcode.semantics, Semantics::Control(Control::Branch(Some(_))))
}

pub fn is_atomic(inst: &Inst) -> bool {
    matches!(inst.memory_op(), Some((_, MemoryOp::Atomic(..))))
}

/// The positions of the bytes that have bits in a mask.
pub fn bytes_in(mask: u32) -> impl Iterator<Item = usize> {
    (0..4).filter(move |byte| mask >> (8 * byte) & 0xff != 0)
}
