//! The operands of an MFMA or a WMMA, gathered from their lanes into rows and columns.

use gcndbg_isa::{RegisterRange, Role, Traits};

use super::{History, Register, StepId};
use crate::ops::LANES;
use crate::ops::matrix::Matrix;
use crate::text;

pub struct MatrixOperand {
    /// `A`, `B`, `C`, or `D` for the result.
    pub name: char,
    pub registers: RegisterRange,
    /// As IR spells it.
    pub element_type: String,
    pub columns: usize,
    /// Row by row. Where the instruction has several blocks, each follows the one before.
    pub elements: Vec<f64>,
}

impl History {
    /// The operands that a step has in VGPRs or AGPRs, if it multiplies matrices. The result is as the step leaves it.
    pub fn matrices(&self, id: StepId) -> Vec<MatrixOperand> {
        let step = &self.steps[id];
        let line = self.line(step);
        let Some(matrix) = &line.matrix else { return Vec::new() };
        let addend = if line.inst.opcode.is(Traits::TIED) { Role::Src(3) } else { Role::Src(2) };
        let operands = [
            ('A', Role::Src(0), &matrix.operands[0], matrix.columns(0)),
            ('B', Role::Src(1), &matrix.operands[1], matrix.columns(1)),
            ('C', addend, &matrix.operands[Matrix::ADDEND], matrix.columns(Matrix::ADDEND)),
            ('D', Role::Dst, &matrix.result, matrix.columns(Matrix::ADDEND)),
        ];
        let gathered = operands.into_iter().filter_map(|(name, role, own, columns)| {
            let registers = line.inst.registers(role).filter(|registers| !registers.is_scalar())?;
            let moment = id + usize::from(role.is_def());
            let lanes = |register| {
                let contents = self.held(step.wave, Register::Numbered(register), moment).contents;
                std::array::from_fn::<_, LANES, _>(|lane| contents.get(lane).copied().unwrap_or(0))
            };
            let elements = own.gather(&registers.each().map(lanes).collect::<Vec<_>>());
            Some(MatrixOperand { name, registers, element_type: text::type_name(own.ty), columns, elements })
        });
        gathered.collect()
    }
}
