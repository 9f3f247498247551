//! The dwords of registers that each line of machine IR or assembly writes and reads.

use std::ops::Range;

use gcndbg_isa::assembly::without_comment;
use gcndbg_isa::{CrossLane, Halves, Inst, RegisterFile, RegisterRange, Semantics, sgpr};
use rustc_hash::FxHashMap;

use super::blocks::machine_block_name;
use crate::machine::{is_half, virtual_number};
use crate::register_class;
use crate::syntax::{self, Class};

/// A position in [`Registers::dwords`].
pub type Dword = usize;

/// The virtual and the numbered registers that a function names. VCC, EXEC and the like are left out.
#[derive(Default)]
pub struct Registers {
    pub names: Vec<String>,
    /// One for each dword of them all.
    pub dwords: Vec<Owner>,
    virtuals: FxHashMap<usize, Range<Dword>>,
    physicals: FxHashMap<RegisterRange, Dword>,
}

/// The register that a dword is part of.
#[derive(Clone, Copy)]
pub struct Owner {
    /// A position in [`Registers::names`].
    pub register: usize,
    pub file: RegisterFile,
}

/// What one instruction writes and reads.
#[derive(Default)]
pub struct Accesses {
    pub opcode: String,
    pub written: Vec<Dword>,
    /// Those whose earlier contents are gone. A write of 16 bits or of one lane leaves the rest.
    pub overwritten: Vec<Dword>,
    pub read: Vec<Dword>,
    /// What a phi reads at the end of each predecessor, by that block's name.
    pub incoming: Vec<(String, Vec<Dword>)>,
}

/// A register operand of machine IR, as in `undef %5.sub0:vreg_64`.
struct MachineOperand<'a> {
    flags: &'a str,
    name: &'a str,
    subregister: Option<&'a str>,
    class: Option<&'a str>,
}

impl Registers {
    /// Takes the classes from a line of machine IR. Each must be known before the first line is read.
    pub fn declare(&mut self, line: &str) -> Result<(), String> {
        for (_, operand) in machine_operands(line) {
            let Some(MachineOperand { name, class: Some(class), .. }) = MachineOperand::read(operand) else { continue };
            let Some(number) = virtual_number(name).filter(|number| !self.virtuals.contains_key(number)) else {
                continue;
            };
            let Some((file, bits)) = register_class::file(class).zip(register_class::bits(class)) else {
                return Err(format!("{name} has no register bank yet"));
            };
            let dwords = self.add(name.into(), file, bits.div_ceil(32) as usize);
            self.virtuals.insert(number, dwords);
        }
        Ok(())
    }

    pub fn of_machine_ir(&mut self, line: &str) -> Accesses {
        let opcode = syntax::tokens(line).into_iter().find(|token| token.class == Class::Opcode);
        let mut accesses = Accesses { opcode: opcode.map_or("", |token| token.text).into(), ..Accesses::default() };
        if accesses.opcode.starts_with("DBG_") {
            return accesses;
        }
        for (is_result, text) in machine_operands(line) {
            if let ("PHI" | "G_PHI", Some(block)) = (accesses.opcode.as_str(), text.strip_prefix('%'))
                && block.starts_with("bb.")
            {
                accesses.incoming.push((machine_block_name(block).into(), std::mem::take(&mut accesses.read)));
            }
            let Some(operand) = MachineOperand::read(text) else { continue };
            let has = |flag| operand.flags.split(' ').any(|word| word == flag);
            let dwords = self.dwords_of(&operand);
            if is_result || has("implicit-def") || has("def") {
                match virtual_number(operand.name).and_then(|number| self.virtuals.get(&number)) {
                    // Such a write says that the other parts hold nothing yet.
                    Some(whole) if has("undef") => accesses.overwritten.extend(whole.clone()),
                    _ if is_half(operand.subregister.unwrap_or(operand.name)) => {}
                    _ => accesses.overwritten.extend(&dwords),
                }
                accesses.written.extend(dwords);
            } else if !has("undef") {
                accesses.read.extend(dwords);
            }
        }
        accesses
    }

    pub fn of_gcn(&mut self, line: &str) -> Result<Accesses, String> {
        let text = without_comment(line).trim();
        let inst = Inst::read_for_any_subtarget(text).ok_or_else(|| format!("gcndbg does not know `{text}`"))?;
        let mnemonic = text.split_whitespace().next().unwrap_or_default();
        let mut accesses = Accesses { opcode: mnemonic.into(), ..Accesses::default() };
        let is_one_lane = inst.opcode.semantics == Semantics::CrossLane(CrossLane::WriteLane);
        for def in inst.defs() {
            let dwords = self.physical(def.registers);
            if def.halves == Halves::all() && !is_one_lane {
                accesses.overwritten.extend(&dwords);
            }
            accesses.written.extend(dwords);
        }
        for operand in inst.halves().flat_map(|half| &half.operands).filter(|operand| !operand.role.is_def()) {
            accesses.read.extend(operand.registers().map(|registers| self.physical(registers)).unwrap_or_default());
        }
        Ok(accesses)
    }

    fn dwords_of(&mut self, operand: &MachineOperand) -> Vec<Dword> {
        if let Some(name) = operand.name.strip_prefix('$') {
            let registers = RegisterRange::of_machine_ir(name.trim_end_matches("_lo16").trim_end_matches("_hi16"));
            return registers.map(|registers| self.physical(registers)).unwrap_or_default();
        }
        let whole = virtual_number(operand.name).and_then(|number| self.virtuals.get(&number));
        let whole = whole.cloned().unwrap_or_default();
        let Some(subregister) = operand.subregister else { return whole.collect() };
        // As in `sub2_sub3` or `sub1_hi16`. Without a number, it is a half of the first dword.
        let numbered = subregister.split('_').filter_map(|part| part.strip_prefix("sub")?.parse::<usize>().ok());
        let mut dwords: Vec<_> = numbered.map(|position| whole.start + position).collect();
        dwords.extend(dwords.is_empty().then_some(whole.start));
        dwords.retain(|dword| whole.contains(dword));
        dwords
    }

    fn physical(&mut self, registers: RegisterRange) -> Vec<Dword> {
        let mut dwords = Vec::new();
        for register in registers.each().filter(|each| !each.is_scalar() || each.first < sgpr::NUMBERED) {
            if !self.physicals.contains_key(&register) {
                let dword = self.add(register.to_string(), register.file, 1).start;
                self.physicals.insert(register, dword);
            }
            dwords.push(self.physicals[&register]);
        }
        dwords
    }

    fn add(&mut self, name: String, file: RegisterFile, dwords: usize) -> Range<Dword> {
        let first = self.dwords.len();
        self.dwords.resize(first + dwords, Owner { register: self.names.len(), file });
        self.names.push(name);
        first..first + dwords
    }
}

impl<'a> MachineOperand<'a> {
    /// The text may begin with an opcode, which then counts among the flags.
    fn read(text: &'a str) -> Option<Self> {
        let (flags, rest) = text.split_at(text.find(['%', '$'])?);
        let rest = rest.split("(tied-def").next()?.trim_end();
        let (register, class) = rest.split_once(':').map_or((rest, None), |(register, class)| (register, Some(class)));
        let register = register.split(['(', ' ']).next()?;
        let (name, subregister) = register.split_once('.').map_or((register, None), |(name, part)| (name, Some(part)));
        Some(Self { flags, name, subregister, class })
    }
}

/// Each operand of a line, with whether it stands before the `=`.
fn machine_operands(line: &str) -> impl Iterator<Item = (bool, &str)> {
    let line = line.split(" :: (").next().unwrap_or(line);
    // The text of inline assembly may hold anything.
    let (results, rest) = match line.rsplit_once('"') {
        Some((_, after_text)) if line.trim_start().starts_with("INLINEASM") => ("", after_text),
        _ => line.split_once(" = ").unwrap_or(("", line)),
    };
    let rest = rest.split(';').next().unwrap_or(rest);
    results.split(", ").map(|text| (true, text)).chain(rest.split(", ").map(|text| (false, text)))
}
