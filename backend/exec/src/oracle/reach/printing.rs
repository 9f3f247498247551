//! Finds the blocks that bear only on what a kernel prints.
//!
//! `printf` brings hundreds of lines from the device libraries, with loops that retry and ways for long strings. Few of them
//! can run against [this host](crate::runtime::dispatch::hostcall), and what is printed is not compared. So pointers are
//! followed from the hidden argument, and a block need not run if all that it computes ends up behind one of those.
//!
//! They are not followed through allocas, so in unoptimized IR every block counts.

use gcndbg_passes::ir::{Detail, Instruction, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::interpreter::Program;
use crate::layout;
use crate::oracle::inputs::Traits;
use crate::runtime::dispatch::hostcall;

/// A value of the function at this position in the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Argument(usize, u32),
    Instruction(usize, u32),
}

pub struct Printing<'a> {
    program: &'a Program,
    /// The pointers into the hostcall buffer, and what is loaded through them.
    of_host: FxHashSet<Node>,
    /// The functions that write other memory, themselves or in their callees.
    writers: FxHashSet<usize>,
}

impl<'a> Printing<'a> {
    /// It is `None` if none of these functions uses the hostcall buffer.
    pub fn of(program: &'a Program, functions: &[usize]) -> Option<Self> {
        let mut printing = Self { program, of_host: FxHashSet::default(), writers: FxHashSet::default() };
        loop {
            let known = printing.of_host.len();
            functions.iter().for_each(|&function| printing.follow_pointers(function));
            printing.follow_arguments(functions);
            if printing.of_host.len() == known {
                break;
            }
        }
        if printing.of_host.is_empty() {
            return None;
        }
        while let Some(&writer) = functions.iter().find(|&&function| printing.is_new_writer(function)) {
            printing.writers.insert(writer);
        }
        Some(printing)
    }

    /// For each block of a function, whether it may bear on more than what is printed.
    pub fn bearing_blocks(&self, function: usize) -> Vec<bool> {
        let blocks = &self.program.function(function).blocks;
        let instructions: Vec<_> = (0..blocks.len())
            .flat_map(|block| blocks[block].instructions.iter().map(move |instruction| (block, instruction)))
            .collect();
        // A function that only prints gives back the host's answer.
        let talks_to_host =
            (0..instructions.len() as u32).any(|at| self.of_host.contains(&Node::Instruction(function, at)));
        let only_prints = talks_to_host && !self.writers.contains(&function);
        let is_result = |instruction: &Instruction| match instruction.opcode {
            Opcode::Ret => !instruction.operands.is_empty() && !only_prints,
            _ => self.writes_elsewhere(function, instruction),
        };
        let mut pending: Vec<_> = (0..instructions.len()).filter(|&at| is_result(instructions[at].1)).collect();
        let mut needed: FxHashSet<_> = pending.iter().copied().collect();
        let mut bears = vec![false; blocks.len()];
        while let Some((block, instruction)) = pending.pop().map(|at| instructions[at]) {
            bears[block] = true;
            let incoming = if let Detail::Incoming(blocks) = &instruction.detail { &blocks[..] } else { &[] };
            for value in instruction.operands.iter().chain(incoming) {
                match *value {
                    Value::Block(from) => bears[from as usize] = true,
                    Value::Instruction(at) if needed.insert(at as usize) => pending.push(at as usize),
                    _ => {}
                }
            }
        }
        bears
    }

    fn follow_pointers(&mut self, function: usize) {
        let instructions: Vec<_> = self.program.function(function).instructions().collect();
        for (at, instruction) in (0..).zip(&instructions) {
            let operands = &instruction.operands[..];
            let is_of_host = |value| self.is_of_host(function, value);
            let leads_to_host = match instruction.opcode {
                Opcode::Load if is_of_host(&operands[0]) => true,
                Opcode::Load => {
                    let offset = hidden_argument(self.program, &operands[0], &instructions);
                    offset.is_some_and(|offset| hostcall::HIDDEN_ARGUMENTS.contains(&offset))
                }
                Opcode::GetElementPtr | Opcode::IntToPtr | Opcode::AddrSpaceCast | Opcode::Freeze => {
                    is_of_host(&operands[0])
                }
                Opcode::Phi => operands.iter().all(is_of_host),
                _ => false,
            };
            self.of_host.extend(leads_to_host.then_some(Node::Instruction(function, at)));
        }
    }

    /// A parameter leads to the host only if it does so in every call.
    fn follow_arguments(&mut self, functions: &[usize]) {
        let mut is_always_of_host = FxHashMap::default();
        for &caller in functions {
            for instruction in self.program.function(caller).instructions() {
                let Some((callee, _)) = self.program.callee(instruction) else { continue };
                for (position, value) in (0..).zip(&instruction.operands) {
                    let parameter = Node::Argument(callee, position);
                    *is_always_of_host.entry(parameter).or_insert(true) &= self.is_of_host(caller, value);
                }
            }
        }
        is_always_of_host.retain(|_, is_of_host| *is_of_host);
        self.of_host.extend(is_always_of_host.into_keys());
    }

    fn is_of_host(&self, function: usize, value: &Value) -> bool {
        match *value {
            Value::Argument(position) => self.of_host.contains(&Node::Argument(function, position)),
            Value::Instruction(at) => self.of_host.contains(&Node::Instruction(function, at)),
            _ => false,
        }
    }

    fn is_new_writer(&self, function: usize) -> bool {
        let mut instructions = self.program.function(function).instructions();
        !self.writers.contains(&function) && instructions.any(|each| self.writes_elsewhere(function, each))
    }

    fn writes_elsewhere(&self, function: usize, instruction: &Instruction) -> bool {
        match (instruction.opcode, &instruction.operands[..]) {
            (Opcode::Store, [_, pointer]) | (Opcode::AtomicRmw | Opcode::CmpXchg, [pointer, ..]) => {
                !self.is_of_host(function, pointer)
            }
            (Opcode::Call, _) => self.program.callee(instruction).is_none_or(|(index, callee)| {
                // A load may go to LDS.
                let accesses = Traits::LOAD | Traits::STORE | Traits::ATOMIC | Traits::HAS_LENGTH;
                self.writers.contains(&index) || Traits::of(callee).intersects(accesses)
            }),
            _ => false,
        }
    }
}

/// The offset among the hidden arguments that a pointer of a function with these instructions leads to, if it does.
pub fn hidden_argument(program: &Program, pointer: &Value, instructions: &[&Instruction]) -> Option<u64> {
    let maker =
        |value: &Value| if let Value::Instruction(at) = *value { Some(instructions[at as usize]) } else { None };
    let step = maker(pointer).filter(|step| step.opcode == Opcode::GetElementPtr)?;
    let base = maker(&step.operands[0])?;
    layout::constant_offset(step).filter(|_| Traits::of_call(program, base) == Traits::HIDDEN_ARGUMENTS)
}
