//! Runs one ALU instruction on values of the IR, for an intrinsic, a target node or a line of inline assembly.

use gcndbg_isa::AluOp;
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Builtin, CrossLaneOp, Reg};
use crate::interpreter::opcode::{AluForm, Unmodelled};
use crate::interpreter::shadow::{Curve, Propagation};
use crate::layout::{self, Leaf};
use crate::ops::alu::Alu;
use crate::ops::{Ty, float};

impl Lowering<'_> {
    pub fn alu_intrinsic(&mut self, form: AluForm, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        if let AluForm::Fixed(signature) = form
            && let Some(dwords) = Alu::by_dwords(signature)
        {
            return self.alu_by_dwords(dwords, operands, to);
        }
        let element = layout::element(&operands.first().ok_or(Unmodelled::Operation)?.ty);
        let alu = match element {
            Type::Bfloat => form.alu_on_bfloats(&self.program.subtarget),
            _ => form.alu(layout::bits(element), &self.program.subtarget),
        };
        let alu = alu.ok_or(Unmodelled::Operation)?;
        let run = |this: &mut Self, operands: &[Operand], to: &Type| {
            this.alu_instruction(form.op(), alu.clone(), flags, operands, to)
        };
        match form {
            AluForm::Fixed(_) => run(self, operands, to),
            AluForm::Overloaded { .. } => self.elementwise(operands, to, run),
        }
    }

    fn alu_by_dwords(&mut self, dwords: Vec<Alu>, operands: &[Operand], to: &Type) -> Lowered {
        let mut results = Vec::new();
        for (index, alu) in dwords.into_iter().enumerate() {
            let mut sources = Vec::new();
            for (operand, ty) in operands.iter().zip(&alu.sources) {
                let parts = self.split(operand, ty.bits().into())?;
                sources.push(parts[index % parts.len()]);
            }
            results.push(self.run(alu, Propagation::All, &sources));
        }
        self.join(&results, u32::BITS.into(), to)
    }

    /// An operation of the opcode table on these types, as the subtarget does it.
    pub fn alu_on(&self, op: AluOp, result: gcndbg_isa::Type, sources: &[gcndbg_isa::Type]) -> Lowered<Alu> {
        Alu::of(op, result, sources, &self.program.subtarget).ok_or(Unmodelled::Operation)
    }

    /// `alu` does `op`. An operand beyond its sources is its truth table or its clamp bit.
    pub fn alu_instruction(
        &mut self,
        op: AluOp,
        mut alu: Alu,
        flags: Flags,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        let mut sources = self.alu_sources(&alu, operands)?;
        let result_ty = alu.result;
        let mut clamps_float = false;
        match (op, operands.get(sources.len())) {
            (AluOp::MbcntLo | AluOp::MbcntHi, _) => sources.push(self.read(Builtin::Lane)),
            (AluOp::PermlaneIdxGen, _) => {
                sources[1] = self.cross_lane(CrossLaneOp::Uniform, &sources[1..], Ty::U32);
                sources.push(self.read(Builtin::Lane));
            }
            (AluOp::Bitreplicate | AluOp::Quadmask | AluOp::Wqm, _) => {
                sources[0] = self.cross_lane(CrossLaneOp::Uniform, &sources, alu.sources[0]);
            }
            (AluOp::Bitop3, Some(table)) => alu.env.immediate = self.known(table)? as u8,
            (_, Some(clamp)) if result_ty.format().is_some() => clamps_float = self.is_set(clamp)?,
            (_, Some(clamp)) if self.is_set(clamp)? => {
                alu.env.saturate = true;
                alu.op = alu.clamped.unwrap_or(alu.op);
            }
            _ => {}
        }
        let mut value = if alu.env.from.format().is_some() {
            let mut tolerance = self.tolerance(curve_of(op), flags);
            let may_be_fused = flags.intersects(Flags::CONTRACT | Flags::AFN | Flags::REASSOC);
            match op {
                // Together they may become one `v_rsq`.
                AluOp::Rcp | AluOp::Sqrt => tolerance.ulps = may_be_fused.into(),
                // They may become plain arithmetic, which is then contracted.
                AluOp::MulLegacy | AluOp::FmaLegacy | AluOp::Mad => tolerance.unrounded = may_be_fused,
                _ => {}
            }
            self.run_float(alu, tolerance, flags, &sources)
        } else {
            let picks_bytes = matches!(op, AluOp::Perm | AluOp::Alignbyte);
            self.run(alu, if picks_bytes { Propagation::Bytes } else { Propagation::All }, &sources)
        };
        if clamps_float {
            value = self.clamp(value, result_ty, flags);
        }
        self.join(&[value], result_ty.bits().into(), to)
    }

    /// The low bits of each operand, as many as the operation's source has.
    fn alu_sources(&mut self, alu: &Alu, operands: &[Operand]) -> Lowered {
        let mut sources = Vec::new();
        for (operand, ty) in operands.iter().zip(&alu.sources) {
            sources.extend(self.repack(&operand.regs, &layout::leaves(&operand.ty)?, &[Leaf::plain(0, *ty)]));
        }
        Ok(sources)
    }

    /// The `clamp` modifier, which keeps a float between 0 and 1.
    pub fn clamp(&mut self, value: Reg, ty: Ty, flags: Flags) -> Reg {
        let alu = Alu::new(float::CLAMP, ty, &[ty]).with(self.float_settings.clamps_nan_to_zero.into());
        self.run(alu, Propagation::Float(self.tolerance(Curve::Monotonic, flags)), &[value])
    }
}

fn curve_of(op: AluOp) -> Curve {
    use AluOp::*;
    match op {
        Rcp | Rsq | Sqrt | Exp | Log | Tanh | Med3 | Mad | CvtPk | CvtPkNorm => Curve::Monotonic,
        CmpClass => Curve::Comparison,
        _ => Curve::Discontinuous,
    }
}
