//! The intrinsics that convert small floats, each of which stands for one instruction.
//!
//! Their operands are the instruction's sources. One that fills only a part of its dword also takes the old dword. Numbers
//! at the end pick the part of a narrow source, and then that of a narrow result.

use gcndbg_isa::{AluOp, Opcode, Semantics};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Reg, ShadowChange};
use crate::interpreter::opcode::Unmodelled;
use crate::interpreter::shadow::{Curve, Propagation};
use crate::layout;
use crate::ops::alu::Alu;
use crate::ops::small_floats::NO_SCALE;

impl Lowering<'_> {
    pub fn conversion(&mut self, opcode: &Opcode, operands: &[Operand], to: &Type) -> Lowered {
        let Semantics::Valu(signature) = opcode.semantics else { return Err(Unmodelled::Operation) };
        let AluOp::CvtEach(how) = signature.op else { return Err(Unmodelled::Operation) };
        let (input, result) = (signature.sources[0], signature.result);
        let mut operands = operands.to_vec();
        let mut old = None;
        if layout::bits(to) > result.bits().into() {
            let part = self.known(&operands.pop().ok_or(Unmodelled::Operation)?)? as usize;
            let comes_last = !how.is_scaled && result.bits() == 8;
            old = Some((operands.remove(if comes_last { signature.sources.len() } else { 0 }), part));
        }
        let (sources, picked) = operands.split_at_checked(signature.sources.len()).ok_or(Unmodelled::Operation)?;
        let first = picked.first().map_or(Ok(0), |part| self.known(part))? as usize * usize::from(input.count);

        let inputs = how.inputs(sources.len());
        let split = sources[..inputs].iter().map(|source| self.split(source, input.element.bits().into()));
        let elements = split.collect::<Lowered<Vec<_>>>()?;
        let seed = if how.is_stochastic { sources[inputs].regs[0] } else { Reg::ZERO };
        let scale = if how.is_scaled { sources[sources.len() - 1].regs[0] } else { self.number(NO_SCALE) };
        let mut converted = Vec::new();
        for index in 0..usize::from(result.count) {
            let element = *elements[index % inputs].get(first + index / inputs).ok_or(Unmodelled::Operation)?;
            let mut alu = Alu::converting(how, signature, index as u8, &self.program.subtarget);
            // A small float is plain bits to the IR, and has no bounds of its own.
            if result.element.bits() <= 8 {
                alu.result = alu.result.unsigned();
            }
            let propagation = match input.element.bits() {
                ..=8 => Propagation::All,
                _ => Propagation::Float(self.tolerance(Curve::Monotonic, Flags::empty())),
            };
            converted.push(self.run(alu, propagation, &[element, seed, scale]));
        }

        let width = result.element.bits().into();
        let Some((old, part)) = old else { return self.join(&converted, width, to) };
        // Front ends pass `poison` for a part that they will replace next. It must not spoil the others.
        let old = Operand::new(self.with_changed_shadow(&old, ShadowChange::Freeze)?, &old.ty);
        let mut all = self.split(&old, width)?;
        all.chunks_mut(converted.len()).nth(part).ok_or(Unmodelled::Operation)?.copy_from_slice(&converted);
        self.join(&all, width, to)
    }
}
