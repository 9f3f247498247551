//! Inline assembly, as the instructions that it has been [read](crate::interpreter::read::inline_asm) into.

use gcndbg_isa::{AluSignature, Element, Semantics, Traits};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{CrossLaneOp, MicroOp, Reg};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::Unmodelled;
use crate::interpreter::read::inline_asm::{AsmInstruction, AsmSource, InlineAsm, InputConstraint, Substitute};
use crate::interpreter::shadow::Nondeterminism;
use crate::layout;
use crate::ops::alu::Alu;
use crate::ops::{Ty, ones, sign_extend};

impl Lowering<'_> {
    pub fn inline_asm(&mut self, asm: &InlineAsm, inputs: &[Operand], to: &Type) -> Lowered {
        let lowered = self.asm_instructions(asm, inputs, to);
        Ok(lowered.map_err(|why| why.describe(|| format!("the inline assembly {}", asm.printed())))?)
    }

    fn asm_instructions(&mut self, asm: &InlineAsm, inputs: &[Operand], to: &Type) -> Lowered {
        let outputs = asm.outputs.len();
        let mut values = Vec::new();
        for number in 0..outputs {
            let ty = if outputs == 1 { to } else { layout::field(to, number) };
            let tied =
                asm.inputs.iter().zip(inputs).find(|(constraint, _)| **constraint == InputConstraint::Tied(number));
            let regs = match tied {
                Some((_, input)) if layout::bits(&input.ty) == layout::bits(ty) => self.bitcast(input, ty)?,
                _ => self.unspecified(ty, Nondeterminism::Unspecified)?,
            };
            values.push(Operand::new(regs, ty));
        }
        let mut substitutes: Vec<_> = values.iter().map(|output| self.registers_for(&output.ty)).collect();
        for (constraint, input) in asm.inputs.iter().zip(inputs) {
            substitutes.push(match (constraint, self.known(input)) {
                (InputConstraint::Immediate, Ok(bits)) => {
                    Substitute::Immediate(sign_extend(bits, layout::bits(&input.ty) as u32))
                }
                _ => self.registers_for(&input.ty),
            });
        }
        values.extend_from_slice(inputs);

        for instruction in asm.instructions(&substitutes, &self.program.subtarget).ok_or(Unmodelled::Operation)? {
            values[instruction.destination].regs = match instruction.opcode.semantics {
                Semantics::Salu(signature) | Semantics::Valu(signature) => {
                    self.asm_alu(&instruction, signature, &values)?
                }
                _ => self.asm_matrix(&instruction, &values)?,
            };
        }
        for line in asm.code_lines() {
            Sync::of_wait(line, &self.program.subtarget).into_iter().for_each(|wait| self.emit(MicroOp::Sync(wait)));
        }
        Ok(values[..outputs].iter().flat_map(|value| value.regs.clone()).collect())
    }

    /// An `i1` is a lane mask.
    fn registers_for(&self, ty: &Type) -> Substitute {
        let bits = if *ty == Type::Integer(1) { self.program.subtarget.wave_size as u64 } else { layout::bits(ty) };
        Substitute::Registers(bits.div_ceil(32) as usize)
    }

    /// The new value of its destination. The only constant that it takes is an accumulator of 0.
    fn asm_matrix(&mut self, instruction: &AsmInstruction, values: &[Operand]) -> Lowered {
        let ty = &values[instruction.destination].ty;
        let [AsmSource::Operand(a), AsmSource::Operand(b), accumulator] = instruction.sources[..] else {
            return Err(Unmodelled::Operation);
        };
        let accumulator = match accumulator {
            AsmSource::Operand(number) => values[number].clone(),
            AsmSource::Constant(0) => Operand::new(vec![Reg::ZERO; layout::leaves(ty)?.len()], ty),
            AsmSource::Constant(_) => return Err(Unmodelled::Operation),
        };
        self.matrix(instruction.opcode, false, &[values[a].clone(), values[b].clone(), accumulator], ty)
    }

    /// The new value of its destination, whose bits above the result are unspecified.
    fn asm_alu(&mut self, instruction: &AsmInstruction, signature: AluSignature, values: &[Operand]) -> Lowered {
        let mut types = signature.sources.to_vec();
        let mut sources = Vec::new();
        for (source, ty) in instruction.sources.iter().zip(&types) {
            sources.push(match *source {
                AsmSource::Operand(number) if layout::bits(&values[number].ty) >= ty.bits().into() => {
                    values[number].clone()
                }
                AsmSource::Operand(_) => return Err(Unmodelled::Operation),
                AsmSource::Constant(value) => {
                    Operand { regs: vec![self.number(value as u64 & ones(ty.bits()))], ty: Type::Integer(ty.bits()) }
                }
            });
        }
        if instruction.opcode.is(Traits::REVERSED) {
            types.swap(0, 1);
            sources.swap(0, 1);
        }
        let alu =
            Alu::of(signature.op, signature.result, &types, &self.program.subtarget).ok_or(Unmodelled::Operation)?;
        let ty = &values[instruction.destination].ty;
        let width = u64::from(alu.result.bits());
        let kept = Type::Integer(width.min(layout::bits(ty)) as u32);
        let result = self.alu_instruction(signature.op, alu, Flags::empty(), &sources, &kept)?;
        if signature.result.element == Element::Mask && *ty != Type::Integer(1) {
            let mask = self.cross_lane(CrossLaneOp::Ballot, &result, Ty::U64);
            return self.join(&[mask], 64, ty);
        }
        let unspecified = Operand::new(self.unspecified(ty, Nondeterminism::Unspecified)?, ty);
        let mut parts = self.split(&unspecified, width)?;
        parts[0] = result[0];
        self.join(&parts, width, ty)
    }
}
