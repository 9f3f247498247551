//! The MFMA and WMMA intrinsics, each of which has the shape of its instruction's row in the opcode table.

use gcndbg_isa::{MatrixInput, MatrixShape, MatrixUnit, Modifiers, Opcode, Semantics, feature};
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{MicroOp, Reg};
use crate::interpreter::opcode::Unmodelled;
use crate::interpreter::shadow::Nondeterminism;
use crate::ops::matrix::{Matrix, SCALE_OF_ONE};

/// The bit for C in `neg_lo`, `neg_hi` and `op_sel`.
const ADDEND_BIT: u32 = 2;

/// An intrinsic's operands, sorted into the instruction's.
struct Call<'a> {
    rest: std::slice::Iter<'a, Operand>,
    modifiers: Modifiers,
    /// In the order of [`Matrix::operands`].
    operands: Vec<Operand>,
}

impl Call<'_> {
    fn take(&mut self) -> Lowered<()> {
        self.operands.push(self.rest.next().ok_or(Unmodelled::Operation)?.clone());
        Ok(())
    }
}

impl Lowering<'_> {
    /// A tied intrinsic takes the halves that its result leaves from C. Otherwise they are undef.
    pub fn matrix(&mut self, opcode: &Opcode, is_tied: bool, operands: &[Operand], to: &Type) -> Lowered {
        let subtarget = self.program.subtarget;
        let Semantics::Matrix(mut shape) = opcode.semantics else { return Err(Unmodelled::Operation) };
        if !opcode.names().any(|name| subtarget.has(name.subtargets)) {
            return Err(Unmodelled::Operation);
        }
        let mut call = Call { rest: operands.iter(), modifiers: Modifiers::default(), operands: Vec::new() };
        match shape.unit {
            MatrixUnit::Mfma => self.sort_mfma(&mut shape, &mut call)?,
            MatrixUnit::Wmma => self.sort_wmma(shape, &mut call)?,
        }
        let matrix = Matrix::new(shape, &call.modifiers, &subtarget).ok_or(Unmodelled::Operation)?;
        let mut dwords = Vec::new();
        for (operand, own) in call.operands.iter().zip(&matrix.operands) {
            dwords.push(self.split(operand, 32)?.into_iter().take(own.registers).collect());
        }
        let kept_bits = matrix.kept_bits;
        let results: Vec<_> = (0..matrix.result.registers).map(|_| self.fresh()).collect();
        self.emit(MicroOp::Matrix { matrix: Box::new(matrix), operands: dwords, results: results.clone() });
        let mut elements = self.join(&results, 32, to)?;
        if kept_bits != 0 {
            let others = if is_tied {
                call.operands[Matrix::ADDEND].regs.clone()
            } else {
                self.unspecified(to, Nondeterminism::Undef)?
            };
            let first = kept_bits.trailing_zeros() as usize / 16;
            (first..elements.len()).step_by(2).for_each(|position| elements[position] = others[position]);
        }
        Ok(elements)
    }

    /// The next operand as a modifier. One that is left out is 0.
    fn field(&self, call: &mut Call) -> Lowered<u8> {
        call.rest.next().map_or(Ok(0), |operand| Ok(self.known(operand)? as u8))
    }

    fn sort_mfma(&self, shape: &mut MatrixShape, call: &mut Call) -> Lowered<()> {
        (0..3 + usize::from(shape.is_sparse)).try_for_each(|_| call.take())?;
        let cbsz = self.field(call)?;
        let abid = if shape.scale_block.is_some() { 0 } else { self.field(call)? };
        let blgp = self.field(call)?;
        call.modifiers.set_mfma_fields(*shape, [cbsz, abid, blgp], &self.program.subtarget);
        if shape.scale_block.is_some() {
            for side in [0, 1] {
                call.modifiers.scale_selects[side] = self.field(call)? % 4;
                call.take()?;
            }
            // LLVM takes two zero scales for none.
            if call.operands[Matrix::FURTHER..].iter().all(|scale| scale.regs == [Reg::ZERO]) {
                shape.scale_block = None;
            }
        }
        Ok(())
    }

    fn sort_wmma(&mut self, shape: MatrixShape, call: &mut Call) -> Lowered<()> {
        let subtarget = self.program.subtarget;
        let is_gfx1250 = subtarget.has(feature::GFX1250);
        let is_integer = matches!(shape.inputs[0], MatrixInput::EitherSign(_));
        for side in [0, 1] {
            match shape.inputs[side] {
                MatrixInput::F8F6F4 => call.modifiers.matrix_formats[side] = self.field(call)?,
                MatrixInput::Of(element) if element.bits() <= 8 || !is_gfx1250 => {}
                _ => call.modifiers.neg_lo |= (self.field(call)? & 1) << side,
            }
            call.take()?;
        }
        if is_gfx1250 && !is_integer && !shape.is_sparse {
            let neg_and_abs = self.field(call)?;
            call.modifiers.neg_lo |= (neg_and_abs & 1) << ADDEND_BIT;
            call.modifiers.neg_hi |= (neg_and_abs >> 1 & 1) << ADDEND_BIT;
        }
        (0..1 + usize::from(shape.is_sparse)).try_for_each(|_| call.take())?;
        for side in [0, 1].into_iter().filter(|_| shape.scale_block.is_some()) {
            call.modifiers.scale_selects[side] = self.field(call)? & 1;
            call.modifiers.scale_formats[side] = self.field(call)?;
            call.take()?;
            let scale = &mut call.operands[Matrix::FURTHER + side];
            if scale.regs == [Reg::ZERO] {
                *scale = Operand::new(vec![self.number(SCALE_OF_ONE * (u64::MAX / 255))], &Type::Integer(64));
            }
        }
        if is_gfx1250 {
            // The two hints for reuse.
            call.rest.nth(1);
        }
        let last = self.field(call)? & 1;
        call.modifiers.clamp = is_integer && last == 1;
        call.modifiers.op_sel = if is_integer { 0 } else { last << ADDEND_BIT };
        Ok(())
    }
}
