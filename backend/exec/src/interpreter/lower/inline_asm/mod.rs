//! Inline assembly, as straight-line code on registers that hold values of the IR.
//!
//! A plain ALU or matrix instruction becomes what its intrinsic would, so that floats keep their bounds. A load or a store
//! becomes one of the IR. The emulator runs any other instruction that needs only registers. Branches, atomics and writes to
//! EXEC are not modelled. [`constraints`] finds what the assembly does behind the compiler's back.

mod constraints;
mod memory;
mod registers;

use gcndbg_isa::{
    AluOp, AluSignature, Element, Half, Inst, Modifiers, Operand as IsaOperand, RegisterFile, RegisterRange, Role,
    Select, Semantics, Traits, Value,
};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use self::registers::File;
use super::{Lowered, Lowering, Operand};
use crate::emulator;
use crate::emulator::operation::Operation;
use crate::interpreter::code::MicroOp;
use crate::interpreter::emulated::{Emulated, Place};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::Unmodelled;
use crate::interpreter::read::inline_asm::{AsmLine, Constraint, InlineAsm, OperandShape, Substitute};
use crate::interpreter::shadow::Nondeterminism;
use crate::layout;
use crate::ops::sign_extend;

/// The traits with which an instruction still reads nothing but its sources, and writes nothing but its destination and SCC.
const PLAIN_TRAITS: Traits =
    Traits::REVERSED.union(Traits::SETS_SCC).union(Traits::LITERAL_K).union(Traits::KEEPS_HIGH_HALF);

impl Lowering<'_> {
    pub fn inline_asm(&mut self, asm: &InlineAsm, inputs: &[Operand], to: &Type) -> Lowered {
        let lowered = self.asm_lines(asm, inputs, to);
        Ok(lowered.map_err(|why| why.describe(|| format!("the inline assembly {}", asm.printed())))?)
    }

    fn asm_lines(&mut self, asm: &InlineAsm, inputs: &[Operand], to: &Type) -> Lowered {
        let subtarget = self.program.subtarget;
        let count = asm.outputs.len();
        let outputs: Vec<_> =
            (0..count).map(|number| if count == 1 { to } else { layout::field(to, number) }).collect();
        let mut shapes: Vec<_> =
            outputs.iter().map(|ty| OperandShape { dwords: self.dwords_of(ty), constant: None }).collect();
        for input in inputs {
            let constant = self.known(input).ok().map(|bits| sign_extend(bits, layout::bits(&input.ty).min(64) as u32));
            shapes.push(OperandShape { dwords: self.dwords_of(&input.ty), constant });
        }
        let read = |guess| {
            let places = asm.place(&shapes, guess)?;
            Some((asm.lines(&places, &subtarget)?, places))
        };
        let (lines, places) =
            read(RegisterFile::Vgpr).or_else(|| read(RegisterFile::Sgpr)).ok_or(Unmodelled::Operation)?;
        let is_guessed = asm.constraints().any(|constraint| constraint == Constraint::Registers(None));
        if let Some(flaw) = constraints::flaw(asm, &places, &lines, &subtarget)? {
            self.emit(MicroOp::Flawed(flaw));
        }

        let mut file = File::default();
        for (ty, place) in outputs.iter().zip(&places) {
            let unspecified = Operand::new(self.unspecified(ty, Nondeterminism::Unspecified)?, ty);
            self.put(&mut file, *place, &unspecified, false)?;
        }
        for (input, place) in inputs.iter().zip(&places[count..]) {
            self.put(&mut file, *place, input, !is_guessed)?;
        }
        let reads_scc =
            lines.iter().flat_map(|line| &line.inst).any(|inst| inst.sources().any(|each| each.value == Value::Scc));
        for AsmLine { text, inst, .. } in &lines {
            if let Some(wait) = Sync::of_wait(text, &subtarget) {
                self.emit(MicroOp::Sync(wait));
            }
            let Some(inst) = inst else { continue };
            match inst.opcode.semantics {
                Semantics::Memory(..) if !is_guessed => self.asm_memory(inst, &mut file)?,
                Semantics::Salu(signature) if !reads_scc && is_plain(inst) => {
                    self.asm_alu(inst, signature, &mut file)?
                }
                Semantics::Valu(signature) if is_plain(inst) => self.asm_alu(inst, signature, &mut file)?,
                Semantics::Matrix(shape) if is_plain(inst) => self.asm_matrix(inst, shape, &mut file)?,
                // A value in a guessed SGPR may differ between lanes.
                _ if is_guessed && places.iter().any(|place| is_scalar(*place)) => return Err(Unmodelled::Operation),
                _ => self.asm_emulated(inst, &mut file)?,
            }
        }
        let results = outputs.iter().zip(&places).map(|(ty, place)| self.take(&file, *place, ty));
        Ok(results.collect::<Lowered<Vec<_>>>()?.concat())
    }

    fn asm_matrix(&mut self, inst: &Inst, shape: gcndbg_isa::MatrixShape, file: &mut File) -> Lowered<()> {
        if shape.is_sparse || shape.scale_block.is_some() || shape.result.bits() < 32 {
            return self.asm_emulated(inst, file);
        }
        let Ok(sources) = inst.sources().map(|source| self.asm_source(file, source)).collect::<Lowered<Vec<_>>>()
        else {
            return self.asm_emulated(inst, file);
        };
        let dwords = self.matrix(inst.opcode, false, &sources, &sources[2].ty)?;
        file.extend(Place::all(destination(inst)?).zip(dwords));
        Ok(())
    }

    /// The bits of its destination above the result become unspecified.
    fn asm_alu(&mut self, inst: &Inst, signature: AluSignature, file: &mut File) -> Lowered<()> {
        let mut types = signature.sources.to_vec();
        let mut sources = inst.sources().map(|source| self.asm_source(file, source)).collect::<Lowered<Vec<_>>>()?;
        if inst.opcode.is(Traits::REVERSED) {
            types.swap(0, 1);
            sources.swap(0, 1);
        }
        let alu = self.alu_on(signature.op, signature.result, &types)?;
        let ty = Type::Integer(alu.result.bits());
        let mut result = Operand::new(self.alu_instruction(signature.op, alu, Flags::empty(), &sources, &ty)?, &ty);
        if signature.result.element == Element::Mask {
            result = self.ballot(&result);
        }
        self.put(file, Substitute::Registers(destination(inst)?), &result, false)
    }

    fn asm_emulated(&mut self, inst: &Inst, file: &mut File) -> Lowered<()> {
        let subtarget = &self.program.subtarget;
        let operation = emulator::lower(inst, 0, subtarget).map_err(|_| Unmodelled::Operation)?;
        if let Operation::Trap = operation {
            self.emit(MicroOp::Trap);
            return Ok(());
        }
        let written: Vec<_> = Place::written_by(inst).collect();
        if !operation.needs_only_registers() || written.iter().any(|place| place.is_exec()) {
            return Err(Unmodelled::Operation);
        }
        let read = Place::read_by(inst, subtarget).filter(|place| !place.is_exec());
        let reads =
            read.map(|place| Some((place, *file.get(&place)?))).collect::<Option<_>>().ok_or(Unmodelled::Operation)?;
        let unspecified = self.unspecified(&Type::Integer(32), Nondeterminism::Unspecified)?[0];
        let mut writes = Vec::new();
        for place in written {
            let new = self.fresh();
            writes.push((place, file.insert(place, new).unwrap_or(unspecified), new));
        }
        let is_per_lane = inst.is_per_lane() && inst.modifiers.dpp.is_none();
        self.emit(MicroOp::Emulated(Emulated { operation, is_per_lane, reads, writes }.into()));
        Ok(())
    }
}

fn is_scalar(place: Substitute) -> bool {
    matches!(place, Substitute::Registers(range) if range.is_scalar())
}

fn destination(inst: &Inst) -> Lowered<RegisterRange> {
    inst.operand(Role::Dst).and_then(IsaOperand::registers).ok_or(Unmodelled::Operation)
}

/// Whether an instruction is one operation on whole sources, with no modifier.
fn is_plain(inst: &Inst) -> bool {
    let is_whole = |each: &IsaOperand| {
        let is_low_half = each.select == Select::Word(Half::Lo) && each.ty.bits() == 16;
        (each.select == Select::Whole || is_low_half) && !(each.abs || each.neg || each.sext)
    };
    let has_plain_operation = match inst.opcode.semantics {
        Semantics::Salu(signature) | Semantics::Valu(signature) => {
            !matches!(signature.op, AluOp::CvtEach(_) | AluOp::Dot | AluOp::DotIu)
                && signature.sources.iter().all(|ty| ty.element != Element::Mask)
        }
        _ => true,
    };
    has_plain_operation
        && PLAIN_TRAITS.contains(inst.opcode.traits)
        && inst.dual.is_none()
        && inst.modifiers == Modifiers { dst_unused: inst.modifiers.dst_unused, ..Modifiers::default() }
        && destination(inst).is_ok_and(|range| !Place::all(range).any(Place::is_exec))
        && inst.operands.iter().all(is_whole)
}
