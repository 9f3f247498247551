//! The operands of an MFMA or a WMMA, gathered from their lanes into rows and columns.

use gcndbg_isa::{RegisterRange, Role};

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
        let [size, depth] = matrix.size_and_depth();
        let operands = [
            ('A', Role::Src(0), matrix.inputs[0], &matrix.input_places[0], depth),
            ('B', Role::Src(1), matrix.inputs[1], &matrix.input_places[1], size),
            ('C', Role::Src(2), matrix.result, &matrix.result_places, size),
            ('D', Role::Dst, matrix.result, &matrix.result_places, size),
        ];
        let gathered = operands.into_iter().filter_map(|(name, role, ty, places, columns)| {
            let registers = line.inst.registers(role).filter(|registers| !registers.is_scalar())?;
            let moment = id + usize::from(role.is_def());
            let lanes = |register| {
                let contents = self.held(step.wave, Register::Numbered(register), moment).contents;
                std::array::from_fn::<_, LANES, _>(|lane| contents.get(lane).copied().unwrap_or(0))
            };
            let elements = Matrix::gather(ty, places, &registers.each().map(lanes).collect::<Vec<_>>());
            Some(MatrixOperand { name, registers, element_type: text::type_name(ty), columns, elements })
        });
        gathered.collect()
    }
}
