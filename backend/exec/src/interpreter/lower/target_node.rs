//! The target's own nodes and generic instructions, and intrinsics as nodes.

use gcndbg_passes::ir::Type;

use super::node::{Node, named};
use super::shape::{as_floats, floats};
use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::Cross;
use crate::interpreter::latitude::Shape;
use crate::interpreter::spread::Spread;
use crate::layout;
use crate::ops::alu::Alu;
use crate::ops::{Ty, division, float};

/// Those that stand for one instruction. `#` is the width of the first operand's elements.
#[rustfmt::skip]
const INSTRUCTIONS: [(&str, &str); 45] = [
    ("rcp rcp_iflag", "rcp_f#"), ("rsq", "rsq_f#"), ("log", "log_f#"), ("exp", "exp_f#"), ("fract", "fract_f#"),
    ("sin_hw", "sin_f#"), ("cos_hw", "cos_f#"), ("fmin_legacy", "min_legacy_f32"), ("fmax_legacy", "max_legacy_f32"),
    ("fmul_legacy", "mul_legacy_f32"), ("fmad_ftz", "mad_f#"), ("fmin3", "min3_f#"), ("fmax3", "max3_f#"),
    ("fminimum3", "minimum3_f#"), ("fmaximum3", "maximum3_f#"), ("fmed3", "med3_f#"), ("smin3", "min3_i#"),
    ("smax3", "max3_i#"), ("smed3", "med3_i#"), ("umin3", "min3_u#"), ("umax3", "max3_u#"), ("umed3", "med3_u#"),
    ("div_fixup", "div_fixup_f#"), ("fp_class", "cmp_class_f#"), ("bfe_u32", "bfe_u#"), ("bfe_i32", "bfe_i#"),
    ("bfi", "bfi_b32"), ("bfm", "bfm_b32"), ("ffbh_u32", "ffbh_u#"), ("ffbh_i32", "ffbh_i#"), ("ffbl_b32", "ffbl_b#"),
    ("mul_u24", "mul_u64_u24"), ("mul_i24", "mul_i64_i24"), ("mulhi_u24", "mul_hi_u32_u24"), ("mulhi_i24", "mul_hi_i32_i24"),
    ("mad_u24", "mad_u32_u24"), ("mad_i24", "mad_i32_i24"), ("mad_u64_u32", "mad_u64_u32"), ("mad_i64_i32", "mad_i64_i32"),
    ("s_mul_u64_u32", "mul_u64_u32"), ("s_mul_i64_i32", "mul_i64_i32"), ("perm", "perm_b32"),
    ("cvt_pknorm_i16_f32", "cvt_pknorm_i16_f32"), ("cvt_pknorm_u16_f32", "cvt_pknorm_u16_f32"), ("cvt_pkrtz_f16_f32", "cvt_pkrtz_f16_f32"),
];

impl Lowering<'_> {
    pub(super) fn target_node(&mut self, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        if let Some(intrinsic) = node.name.strip_prefix("llvm.") {
            return self.intrinsic_node(intrinsic, node, operands);
        }
        let (name, to) = (&node.name["hw.".len()..], node.results.first().ok_or(node.name)?);
        let first = operands.first().ok_or(node.name)?;
        let is_mnemonic = name.starts_with("cvt_f32_ubyte") || name.starts_with("cvt_pk_");
        if let Some(mnemonic) = named(&INSTRUCTIONS, name).or(is_mnemonic.then_some(name)) {
            let mnemonic = mnemonic.replace('#', &layout::bits(layout::element(&first.ty)).to_string());
            let alu = Alu::named(&mnemonic, &self.program.subtarget)
                .filter(|_| *layout::element(&first.ty) != Type::Bfloat)
                .ok_or(node.name)?;
            let each = |this: &mut Self, elements: &[Operand], to: &Type| {
                this.one_instruction("", alu.clone(), node.flags, elements, to)
            };
            let regs = if layout::length(&first.ty) > 1 {
                self.elementwise(operands, to, each)?
            } else {
                each(self, operands, to)?
            };
            let result = Operand { regs, ty: to.clone() };
            let carry = match (name, operands) {
                ("mad_u64_u32", [.., addend]) => self.apply("ult", &[&result, addend], &Type::Integer(1))?,
                _ => self.dirt(&Type::Integer(1))?,
            };
            return Ok(vec![result, carry]);
        }
        let real = |this: &mut Self, op, result: Ty, immediate, operands: &[Operand]| {
            let (sources, types): (Vec<_>, Vec<_>) =
                operands.iter().map(|each| as_floats(each).single()).collect::<Lowered<_>>()?;
            let spread = Spread::Real(this.latitude(Shape::Broken, node.flags));
            Ok::<_, String>(vec![this.run(Alu::new(op, result, &types).with(immediate), spread, &sources)])
        };
        let element = || super::scalar_type(layout::element(&floats(&first.ty)));
        Ok(match (name, operands) {
            ("clamp", _) => {
                let (ty, nan_is_zero) = (element()?, self.clamps_nan_to_zero().into());
                vec![Operand {
                    regs: self
                        .elementwise(operands, to, |this, each, _| real(this, float::CLAMP, ty, nan_is_zero, each))?,
                    ty: to.clone(),
                }]
            }
            ("div_scale", _) => vec![
                Operand { regs: real(self, division::SCALE, element()?, 0, operands)?, ty: to.clone() },
                Operand { regs: real(self, division::IS_SCALED, Ty::BIT, 0, operands)?, ty: Type::Integer(1) },
            ],
            ("div_fmas", _) => self.intrinsic_node("amdgcn.div.fmas", node, operands)?,
            ("fdot2", _) => self.intrinsic_node("amdgcn.fdot2", node, operands)?,
            ("fp_to_fp16", _) => vec![self.apply("fptrunc", &[&as_floats(first)], &Type::Half)?],
            ("setcc", [a, b]) => {
                let condition = self.compared(node, a, b)?;
                vec![Operand { regs: vec![self.cross(Cross::Ballot, &condition.regs, Ty::U64)], ty: Type::Integer(64) }]
            }
            _ => return Err(node.name.into()),
        })
    }

    fn intrinsic_node(&mut self, name: &str, node: &Node, operands: &[Operand]) -> Lowered<Vec<Operand>> {
        let real_operands = match name.trim_start_matches("amdgcn.") {
            "div.scale" | "fcmp" | "fdiv.fast" => 2,
            "div.fmas" => 3,
            _ => 0,
        };
        let operands: Vec<_> = (0..)
            .zip(operands)
            .map(|(index, each)| if index < real_operands { as_floats(each) } else { each.clone() })
            .collect();
        let to = match node.results {
            [] => Type::Void,
            [only] if name.ends_with("fdiv.fast") => floats(only),
            [only] => only.clone(),
            several => Type::Struct { packed: true, fields: several.into() },
        };
        let regs = if name == "asm" {
            self.inline_assembly(node.word, &operands, &to)?
        } else {
            self.flagged(name, node, &operands, &to)?.regs
        };
        let mut regs = regs.into_iter();
        node.results
            .iter()
            .map(|ty| Ok(Operand { regs: regs.by_ref().take(layout::leaves(ty)?.len()).collect(), ty: ty.clone() }))
            .collect()
    }
}
