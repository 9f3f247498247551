//! Reads machine IR as `-print-after-all` prints it, into the types that the linked LLVM's is copied to.
//!
//! The syntax has hardly changed since LLVM 13. Opcodes and their operands have, and [`forms`] fits those to the linked
//! LLVM, which spells them for the emulator. A dump lacks a few things that a run needs, which [`runnable`] finds in the
//! function's other dumps.
//!
//! Whatever is not understood is an error for the whole function, since to pass over it would be a guess.

pub mod access;
pub mod forms;
pub mod runnable;

mod named_fields;
mod operand;

use std::collections::{BTreeMap, HashMap};

use gcndbg_passes::machine::{
    Block, Function, Instruction, Operand, Register, StackObject, is_instruction_line, virtual_number,
};
use gcndbg_passes::{Flags, Name};

use crate::log::dump::machine_lines;
use crate::text::{items, split_outside};
use crate::{Conventions, InstructionSet};

/// The instructions whose operands have a syntax of their own, and no bearing on a run.
const UNREAD: [&str; 6] = ["CFI_INSTRUCTION", "DBG_INSTR_REF", "DBG_LABEL", "DBG_PHI", "DBG_VALUE", "DBG_VALUE_LIST"];
/// The words that begin what follows an instruction's operands.
const TRAILERS: [&str; 9] = [
    "cfi-type",
    "deactivation-symbol",
    "debug-instr-number",
    "debug-location",
    "heap-alloc-marker",
    "mmra",
    "pcsections",
    "post-instr-symbol",
    "pre-instr-symbol",
];

/// A machine function, with what else its dump says.
pub struct PrintedFunction {
    pub function: Function,
    /// The class or bank and the type of each virtual register that it names, by number.
    pub classes: BTreeMap<usize, Name>,
    pub live_ins: Vec<LiveIn>,
    /// The name of the IR's block for each block that has one, as in `%entry` or `%5`.
    pub labels: HashMap<i32, Name>,
}

/// A register that a function starts with, as in `$sgpr4_sgpr5 in %2`.
pub struct LiveIn {
    pub physical: Name,
    /// The virtual register that stands for it, while there is one.
    pub vreg: Option<Name>,
}

/// What the linked LLVM lends to the reader.
pub struct Vocabulary<'a> {
    pub conventions: &'a dyn Conventions,
    pub subregisters: Vec<(Name, u32, u32)>,
    pub target_flags: HashMap<u32, Name>,
}

struct Reader<'a> {
    vocabulary: &'a Vocabulary<'a>,
    printed: PrintedFunction,
    /// How many stack objects have a negative index. They are named from the lowest on.
    fixed_objects: i32,
}

impl<'a> Vocabulary<'a> {
    pub fn new(conventions: &'a dyn Conventions, instructions: &dyn InstructionSet) -> Self {
        Self { conventions, subregisters: instructions.subregisters(), target_flags: instructions.target_flags() }
    }
}

impl LiveIn {
    pub fn vreg_number(&self) -> Option<usize> {
        virtual_number(self.vreg.as_ref()?)
    }
}

impl PrintedFunction {
    pub fn read(name: &str, text: &str, vocabulary: &Vocabulary) -> Result<Self, String> {
        let function = Function { name: name.into(), stack: Vec::new(), blocks: Vec::new() };
        let printed = Self { function, classes: BTreeMap::new(), live_ins: Vec::new(), labels: HashMap::new() };
        let mut reader = Reader { vocabulary, printed, fixed_objects: 0 };
        for line in machine_lines(text) {
            reader.line(line).ok_or_else(|| format!("gcndbg cannot read this machine IR: {}", line.trim()))?;
        }
        // A use may leave out the type that the definition gives.
        let Self { function, classes, .. } = &mut reader.printed;
        let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
        for operand in instructions.flat_map(|instruction| &mut instruction.operands) {
            if let Operand::Register(register) = operand {
                register.class = virtual_number(&register.name).and_then(|number| classes.get(&number)).cloned();
            }
        }
        Ok(reader.printed)
    }
}

impl Reader<'_> {
    fn line(&mut self, line: &str) -> Option<()> {
        if let Some(object) = line.strip_prefix("  fi#") {
            self.stack_object(object)?;
        } else if let Some(list) = line.strip_prefix("Function Live Ins: ") {
            let live_in = |text: &str| match text.split_once(" in ") {
                Some((physical, vreg)) => LiveIn { physical: physical.into(), vreg: Some(vreg.into()) },
                None => LiveIn { physical: text.into(), vreg: None },
            };
            self.printed.live_ins = list.split(", ").map(live_in).collect();
        } else if let Some(heading) = line.strip_prefix("bb.") {
            self.block(heading)?;
        } else if let Some(block) = self.printed.function.blocks.last_mut() {
            if let Some(list) = line.strip_prefix("  successors: ") {
                let list = list.split(';').next()?.split(", ").filter(|each| !each.is_empty());
                block.successors = list.map(block_number).collect::<Option<_>>()?;
            } else if let Some(list) = line.strip_prefix("  liveins: ") {
                block.live_ins = list.split(", ").filter_map(|each| each.split(':').next()).map(Name::from).collect();
            } else if is_instruction_line(line) {
                let instruction = self.instruction(line)?;
                self.printed.function.blocks.last_mut()?.instructions.push(instruction);
            }
        }
        Some(())
    }

    /// As in `-1: size=4, align=16, fixed, at location [SP+4]`.
    fn stack_object(&mut self, text: &str) -> Option<()> {
        let (index, facts) = text.split_once(": ")?;
        let index: i32 = index.parse().ok()?;
        self.fixed_objects = self.fixed_objects.max(-index);
        let number_after = |key: &str| facts.split_once(key)?.1.split([',', ']']).next()?.parse::<i64>().ok();
        if !facts.ends_with("dead") {
            let bytes = number_after("size=").unwrap_or(0);
            let align = number_after("align=")? as u64;
            self.printed.function.stack.push(StackObject {
                index,
                bytes,
                align,
                offset: number_after("[SP").unwrap_or(0),
            });
        }
        Some(())
    }

    /// As in `2.for.body (align 64):` or `3 (%ir-block.5):`.
    fn block(&mut self, heading: &str) -> Option<()> {
        let (digits, rest) = heading.split_at(heading.find(|each: char| !each.is_ascii_digit())?);
        let number = digits.parse().ok()?;
        let label = match rest.strip_prefix('.') {
            Some(named) => named.strip_suffix(':')?.split(" (").next(),
            None => rest.split_once("%ir-block.").and_then(|(_, slot)| slot.split([',', ')']).next()),
        };
        self.printed.labels.extend(label.map(|label| (number, format!("%{label}").into())));
        let block = Block { number, successors: Vec::new(), live_ins: Vec::new(), instructions: Vec::new() };
        self.printed.function.blocks.push(block);
        Some(())
    }

    fn instruction(&mut self, line: &str) -> Option<Instruction> {
        let bundled = line.starts_with("    ");
        let text = line.trim_start();
        let text = split_outside(text, ";").map_or(text, |(text, _source_line)| text).trim_end_matches([' ', '{']);
        let (text, accesses) = split_outside(text, " :: ").unwrap_or((text, ""));
        let (results, mut rest) = split_outside(text, " = ").unwrap_or(("", text));

        let mut flags = Flags::empty();
        let opcode = loop {
            let word;
            (word, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            if word.chars().next()?.is_ascii_uppercase() {
                break word;
            }
            flags |= Flags::named(word).unwrap_or_default();
        };
        let mut operands = Vec::new();
        for result in items(results, ", ") {
            operands.push(Operand::Register(Register { defined: true, ..self.register(result)? }));
        }
        let is_operand = |item: &&str| !TRAILERS.contains(&item.split(' ').next().unwrap_or_default());
        let mut listed = items(rest, ", ").into_iter().take_while(is_operand).filter(|_| !UNREAD.contains(&opcode));
        if opcode == "INLINEASM" {
            operands.extend(operand::assembly_template(listed.next()?)?);
        }
        for item in listed {
            operands.push(self.operand(item)?);
        }
        if opcode == "SI_PC_ADD_REL_OFFSET" {
            drop_distances_from_pc(&mut operands);
        }
        Some(Instruction {
            opcode: opcode.into(),
            operands,
            flags,
            memory: items(accesses, ", ").into_iter().map(access::read).collect::<Option<_>>()?,
            bundled,
            generic: opcode.starts_with("G_"),
            origin: None,
        })
    }
}

/// The 2 of `%bb.2` or `%bb.2(0x40000000)`.
fn block_number(text: &str) -> Option<i32> {
    text.strip_prefix("%bb.")?.split(['(', '.']).next()?.parse().ok()
}

/// Up to LLVM 17, the two halves of an address already have their distances from `s_getpc_b64` added, which are 4 and 12.
fn drop_distances_from_pc(operands: &mut [Operand]) {
    if let [_, Operand::Global { offset: low, .. }, Operand::Global { offset: high, .. }, ..] = operands
        && *high == *low + 8
    {
        *low -= 4;
        *high = *low;
    }
}
