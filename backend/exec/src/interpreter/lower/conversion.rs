//! The intrinsics that convert small floats, each of which stands for one instruction.
//!
//! Their operands are the instruction's sources. One that fills only a part of its dword also takes the old dword. Numbers
//! at the end pick the part of a narrow source, and then that of a narrow result.

use gcndbg_isa::{AluOp, AluSignature};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Builtin, CrossLaneOp, Reg, ShadowChange};
use crate::interpreter::opcode::Unmodelled;
use crate::interpreter::shadow::{Curve, Propagation};
use crate::layout::{self, Leaf};
use crate::ops::alu::Alu;
use crate::ops::small_floats::{BlockScale, HALF_WAVE, NO_SCALE};
use crate::ops::{Format, LESS, Ty};

impl Lowering<'_> {
    pub fn conversion(&mut self, signature: AluSignature, operands: &[Operand], to: &Type) -> Lowered {
        let AluOp::CvtEach(how) = signature.op else { return Err(Unmodelled::Operation) };
        let input = signature.sources[0];
        let result = signature.result;
        let mut operands = operands.to_vec();
        let mut old = None;
        if layout::bits(to) > result.bits().into() {
            let part = self.known(&operands.pop().ok_or(Unmodelled::Operation)?)? as usize;
            let comes_last = !how.is_scaled && result.bits() == 8;
            old = Some((operands.remove(if comes_last { signature.sources.len() } else { 0 }), part));
        }
        let (sources, picked) = operands.split_at_checked(signature.sources.len()).ok_or(Unmodelled::Operation)?;
        let scale = match sources.last() {
            Some(scales) if how.has_block_scale => self.block_scale(scales, picked, input.element.bits())?,
            Some(scale) if how.is_scaled => scale.regs[0],
            _ => self.number(NO_SCALE),
        };
        let picked = if how.has_block_scale { &[] } else { picked };
        let first = picked.first().map_or(Ok(0), |part| self.known(part))? as usize * usize::from(input.count);

        let inputs = how.inputs(sources.len());
        let split = sources[..inputs].iter().map(|source| self.split(source, input.element.bits().into()));
        let elements = split.collect::<Lowered<Vec<_>>>()?;
        let seed = if how.is_stochastic { sources[inputs].regs[0] } else { Reg::ZERO };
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
        let mut all = self.parts_to_replace(&old, width)?;
        all.chunks_mut(converted.len()).nth(part).ok_or(Unmodelled::Operation)?.copy_from_slice(&converted);
        self.join(&all, width, to)
    }

    /// The parts of a conversion's old dword. It is frozen, since front ends pass `poison` for a part that they will
    /// replace next, and that must not spoil the others.
    pub fn parts_to_replace(&mut self, old: &Operand, width: u64) -> Lowered {
        let frozen = Operand::new(self.with_changed_shadow(old, ShadowChange::Freeze)?, &old.ty);
        self.split(&frozen, width)
    }

    /// Each lane's scale as an f32. The other bytes of `scales` have no bearing on it, and may be undefined.
    fn block_scale(&mut self, scales: &Operand, scale_sel: &[Operand], element_bits: u32) -> Lowered<Reg> {
        let scale_sel = self.known(scale_sel.first().ok_or(Unmodelled::Operation)?)?;
        let block = BlockScale::new(scale_sel as u8, element_bits).ok_or("this scale_sel")?;
        let shared = self.cross_lane(CrossLaneOp::Shuffle(block.shuffle), &scales.regs, Ty::U32);
        let bytes = self.split(&Operand::new(vec![shared], &scales.ty), 8)?;
        let [in_low_half, in_high_half] = block.bytes.map(|byte| bytes[usize::from(byte)]);
        let lane = self.read(Builtin::Lane);
        let half_wave = self.number(HALF_WAVE);
        let is_low = self.compare(LESS, Ty::U32, lane, half_wave);
        let exponent = self.select(is_low, in_low_half, in_high_half, Ty::Unsigned(8));
        let field = Leaf::plain(Format::Single.fraction_bits().into(), Ty::Unsigned(8));
        Ok(self.repack(&[exponent], &[field], &[Leaf::plain(0, Ty::U32)])[0])
    }
}
