//! The MFMA and WMMA intrinsics, each of which has the shape of its instruction's row in the opcode table.

use gcndbg_isa::{MatrixInput, Opcode, Semantics, Traits};
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{MicroOp, Reg};
use crate::interpreter::opcode::Unmodelled;
use crate::ops::matrix::{Matrix, MatrixControls};

impl Lowering<'_> {
    pub fn matrix(&mut self, opcode: &Opcode, operands: &[Operand], to: &Type) -> Lowered {
        let subtarget = self.program.subtarget;
        let Semantics::Matrix(shape) = opcode.semantics else { return Err(Unmodelled::Operation) };
        if !opcode.names().any(|name| subtarget.has(name.subtargets)) {
            return Err(Unmodelled::Operation);
        }
        let field = |operand: &Operand| self.known(operand).map(|value| value as u8);
        let mut controls = MatrixControls::default();
        let mut scales = None;
        let [a, b, c] = match (shape.inputs[0], operands) {
            (_, [a, b, c, cbsz, blgp, byte_of_a, scale_a, byte_of_b, scale_b]) if opcode.is(Traits::SCALED) => {
                controls.cbsz = field(cbsz)?;
                controls.blgp = field(blgp)?;
                let scale = |scale: &Operand, byte| field(byte).map(|byte| (scale.regs[0], u32::from(byte % 4)));
                // LLVM takes two zero scales for none.
                if scale_a.regs[0] != Reg::ZERO || scale_b.regs[0] != Reg::ZERO {
                    scales = Some([scale(scale_a, byte_of_a)?, scale(scale_b, byte_of_b)?]);
                }
                [a, b, c]
            }
            (MatrixInput::EitherSign(_), [a_is_signed, a, b_is_signed, b, c, clamp]) if field(clamp)? == 0 => {
                controls.signed = [field(a_is_signed)? != 0, field(b_is_signed)? != 0];
                [a, b, c]
            }
            (MatrixInput::Of(_), [a, b, c, cbsz, abid, blgp]) => {
                controls.cbsz = field(cbsz)?;
                controls.abid = field(abid)?;
                controls.blgp = field(blgp)?;
                [a, b, c]
            }
            (MatrixInput::Of(_), [a, b, c]) => [a, b, c],
            _ => return Err(Unmodelled::Operation),
        };
        let matrix = Matrix::new(shape, controls, &subtarget).ok_or(Unmodelled::Operation)?;
        let mut operands = [self.split(a, 32)?, self.split(b, 32)?, self.split(c, 32)?];
        for side in [0, 1] {
            operands[side].truncate(matrix.input_registers(side));
        }
        let results: Vec<_> = (0..matrix.result_registers()).map(|_| self.fresh()).collect();
        self.emit(MicroOp::Matrix { matrix: Box::new(matrix), operands, scales, results: results.clone() });
        self.join(&results, 32, to)
    }
}
