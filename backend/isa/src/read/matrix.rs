//! Reads MFMA and WMMA.
//!
//! A, B and C are `Src(0)` to `Src(2)`, and the scales follow them. A sparse instruction has its indices in the place of
//! C, which is its destination and so comes last.

use super::instruction::Reader;
use super::operand::Class;
use super::{Read, ReadError};
use crate::types::B32;
use crate::{MatrixShape, MatrixUnit, Role, feature};

/// The values of some modifiers, in the order of their numbers.
const FORMATS: &[&str] = &["MATRIX_FMT_FP8", "MATRIX_FMT_BF8", "MATRIX_FMT_FP6", "MATRIX_FMT_BF6", "MATRIX_FMT_FP4"];
const SCALE_ROWS: &[&str] = &["MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"];
const SCALE_FORMATS: &[&str] = &["MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"];

impl Reader<'_> {
    pub fn matrix(&mut self, shape: MatrixShape) -> Read {
        match shape.unit {
            MatrixUnit::Mfma => self.mfma_modifiers(shape)?,
            MatrixUnit::Wmma => self.wmma_modifiers()?,
        }
        self.operand(Role::Dst, shape.sums_type(shape.result, self.subtarget), Class::Vector)?;
        for (side, format) in self.modifiers.matrix_formats.into_iter().enumerate() {
            let dwords = shape.input_dwords(side, format, self.subtarget);
            let dwords = dwords.ok_or_else(|| ReadError::Modifier(format!("for the format {format}")))?;
            self.operand(Role::Src(side as u8), B32.times(dwords as u8), Class::Vector)?;
        }
        if shape.is_sparse {
            let dwords = shape.index_bits(self.subtarget).div_ceil(32);
            self.operand(Role::Src(2), B32.times(dwords as u8), Class::Vector)?;
            self.tie(Role::Src(3), Role::Dst);
            return Ok(());
        }
        self.operand(Role::Src(2), shape.sums_type(shape.addend, self.subtarget), Class::Any)?;
        if shape.scale_block.is_some() {
            let ty = B32.times(shape.scale_dwords() as u8);
            self.operand(Role::Src(3), ty, Class::Any)?;
            self.operand(Role::Src(4), ty, Class::Any)?;
        }
        Ok(())
    }

    /// The three fields of an MFMA mean other things for some opcodes.
    fn mfma_modifiers(&mut self, shape: MatrixShape) -> Read {
        let cbsz = self.statement.number("cbsz")?.unwrap_or(0);
        let abid = self.statement.number("abid")?.unwrap_or(0);
        let blgp = self.statement.number("blgp")?.unwrap_or(0);
        let neg = self.statement.bits("neg")?.unwrap_or(0);
        self.modifiers.set_mfma_fields(shape, [cbsz, abid, blgp | neg], self.subtarget);
        if shape.scale_block.is_some() {
            // These are the low and the high bit of each byte's number.
            let low = self.statement.bits("op_sel")?.unwrap_or(0);
            let high = self.statement.bits("op_sel_hi")?.unwrap_or(0);
            self.modifiers.scale_selects = [0, 1].map(|side| low >> side & 1 | (high >> side & 1) << 1);
        }
        Ok(())
    }

    fn wmma_modifiers(&mut self) -> Read {
        self.modifiers.neg_lo = self.statement.bits("neg_lo")?.unwrap_or(0);
        self.modifiers.neg_hi = self.statement.bits("neg_hi")?.unwrap_or(0);
        self.modifiers.clamp = self.statement.flag("clamp");
        self.modifiers.index_key = self.statement.number("index_key")?.unwrap_or(0);
        if self.subtarget.has(feature::WMMA_REPLICATES_INPUTS) {
            self.modifiers.op_sel = self.statement.bits("op_sel")?.unwrap_or(0);
        }
        for (side, matrix) in ["matrix_a", "matrix_b"].into_iter().enumerate() {
            let mut numbered = |suffix: &str, values: &[&str]| {
                let number = |text: &str| Some(values.iter().position(|value| *value == text)? as u8);
                self.statement.value(&format!("{matrix}_{suffix}"), number).map(Option::unwrap_or_default)
            };
            self.modifiers.matrix_formats[side] = numbered("fmt", FORMATS)?;
            self.modifiers.scale_selects[side] = numbered("scale", SCALE_ROWS)?;
            self.modifiers.scale_formats[side] = numbered("scale_fmt", SCALE_FORMATS)?;
            // It only saves reading the registers again.
            self.statement.flag(&format!("{matrix}_reuse"));
        }
        Ok(())
    }
}
