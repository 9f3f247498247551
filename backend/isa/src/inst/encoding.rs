//! How many bytes an instruction takes, and whether a subtarget can encode it at all.
//!
//! The check covers the encodings, the register files and the literals. It leaves the finer rules, such as the limit of
//! the constant bus and the alignment of register tuples, to LLVM's assembler.

use super::{DppControl, Inst, Operand, Role, Value};
use crate::{Control, Element, Encoding, RegisterFile, RegisterRange, Semantics, Subtarget, Traits, feature};

/// The magnitudes of the floats that are inline constants, apart from 0 and 1/(2π).
const INLINE_FLOATS: [f64; 4] = [0.5, 1.0, 2.0, 4.0];
const INLINE_INTEGERS: std::ops::RangeInclusive<i64> = -16..=64;
/// The largest constant offset, in bytes, that SMRD holds without a literal.
const LARGEST_SMRD_OFFSET: i64 = 4 * 255;
/// The number of banks from which a VOPD instruction reads each of its sources.
const VOPD_BANKS: [usize; 3] = [4, 4, 2];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotEncodable {
    #[error("{subtarget} has no {what}")]
    Lacks { subtarget: &'static str, what: &'static str },
    #[error("a literal has only 32 bits")]
    WideLiteral,
}

impl Inst {
    /// The text does not tell a VOPD3 instruction from a VOPD one. It takes 4 bytes more.
    pub fn size(&self, subtarget: &Subtarget) -> u64 {
        use Encoding::*;
        let is_smrd = self.encoding == SMEM && subtarget.has(feature::SMRD);
        let dwords = match self.encoding {
            SOP1 | SOP2 | SOPC | SOPK | SOPP | VOP1 | VOP2 | VOPC => 1,
            SMEM if is_smrd => 1 + u64::from(self.modifiers.offset > LARGEST_SMRD_OFFSET),
            // The scales travel in a second instruction, which is joined to the first.
            VOP3P if matches!(self.opcode.semantics, Semantics::Matrix(shape) if shape.scale_block.is_some()) => 4,
            MUBUF | FLAT if subtarget.has(feature::VMEM_96_BITS) => 3,
            SMEM | VOP3 | VOP3P | VOPD | SDWA | DS | MUBUF | FLAT => 2,
        };
        let has_wide_literal = self.sources().any(|source| source.needs_wide_literal(subtarget));
        let literal = u64::from(self.has_literal(subtarget)) + u64::from(has_wide_literal);
        4 * (dwords + u64::from(self.modifiers.dpp.is_some()) + literal)
    }

    pub fn check_encodable(&self, subtarget: &Subtarget) -> Result<(), NotEncodable> {
        let is_vop3 = matches!(self.encoding, Encoding::VOP3 | Encoding::VOP3P);
        let dpp = self.modifiers.dpp.map(|dpp| dpp.control);
        let has_agpr = self.operands.iter().filter_map(Operand::registers).any(|each| each.file == RegisterFile::Agpr);
        let is_high =
            |range: RegisterRange| !range.is_scalar() && range.first + range.count > RegisterRange::VECTOR_FILE_SIZE;
        let has_high_vgpr = self.operands.iter().filter_map(Operand::registers).any(is_high);
        let needs = [
            (self.encoding == Encoding::SDWA, feature::SDWA, "SDWA"),
            (dpp.is_some(), feature::DPP, "DPP"),
            (matches!(dpp, Some(DppControl::Dpp8(_))), feature::DPP8, "DPP8"),
            (dpp.is_some() && is_vop3, feature::VOP3_DPP, "DPP in VOP3"),
            (is_vop3 && self.has_literal(subtarget), feature::VOP3_LITERAL, "literals in VOP3"),
            (has_agpr, feature::AGPRS, "AGPRs"),
            (has_high_vgpr, feature::VGPR_MSBS, "VGPRs past v255"),
        ];
        if let Some((.., what)) = needs.into_iter().find(|(applies, feature, _)| *applies && !subtarget.has(*feature)) {
            return Err(NotEncodable::Lacks { subtarget: subtarget.name, what });
        }
        let is_too_wide = |operand: &Operand| {
            let has_room = subtarget.has(feature::LITERAL_64) && operand.constant_bits() == 64;
            !has_room && !operand.is_inline(subtarget) && !operand.fits_a_literal()
        };
        if self.halves().flat_map(Self::sources).any(is_too_wide) {
            return Err(NotEncodable::WideLiteral);
        }
        Ok(())
    }

    /// The instruction with its 64-bit integer literals as the hardware reads them. One of 32 bits is extended by
    /// its operand's type. Unless the subtarget has wider ones, that holds whatever the text has above those.
    #[must_use]
    pub fn with_extended_literals(mut self, subtarget: &Subtarget) -> Self {
        for operand in self.operands.iter_mut().filter(|operand| !operand.is_inline(subtarget)) {
            let (Value::Integer(value) | Value::Literal(value)) = operand.value else { continue };
            match operand.ty.element {
                _ if subtarget.has(feature::LITERAL_64) && u32::try_from(value).is_err() => {}
                Element::Signed(64) => operand.value = Value::Literal((value as i32).into()),
                Element::Unsigned(64) => operand.value = Value::Literal((value as u32).into()),
                _ => {}
            }
        }
        self
    }

    /// Whether this source is an inline constant that fills both halves of its dword.
    ///
    /// The bits of a float, such as `0x4000`, count as a literal here, as they do in a disassembly.
    pub fn splats(&self, source: &Operand, subtarget: &Subtarget) -> bool {
        let is_inline = match source.value {
            Value::Integer(value) => INLINE_INTEGERS.contains(&value),
            Value::Float(_) => source.is_inline(subtarget),
            _ => false,
        };
        let is_splatting = self.opcode.is(Traits::SPLATS_CONSTANTS) && subtarget.has(feature::SPLAT_CONSTANTS);
        is_splatting && is_inline && source.ty.count == 2
    }

    /// Whether this is a VOPD instruction whose halves read no two VGPRs from one bank, as the subtarget counts them.
    pub fn is_vopd_without_bank_conflict(&self, subtarget: &Subtarget) -> bool {
        let Some(other) = &self.dual else { return false };
        (0..).zip(VOPD_BANKS).all(|(position, banks)| {
            let vgpr = |half: &Self| half.registers(Role::Src(position)).filter(|each| each.file == RegisterFile::Vgpr);
            match (vgpr(self), vgpr(other)) {
                (Some(x), Some(y)) if x == y => subtarget.has(feature::VOPD_SHARES_SOURCES),
                (Some(x), Some(y)) => x.first % banks != y.first % banks,
                _ => true,
            }
        })
    }

    fn has_literal(&self, subtarget: &Subtarget) -> bool {
        self.halves().any(|inst| {
            let has_own_field = |operand: &&Operand| match inst.opcode.semantics {
                Semantics::Control(Control::GprIdxOn) => operand.role == Role::Src(1),
                _ => matches!(inst.opcode.shortest_encoding(subtarget), Encoding::SOPK | Encoding::SOPP),
            };
            let mut constants = inst.sources().filter(|operand| !has_own_field(operand));
            inst.opcode.is(Traits::LITERAL_K) || constants.any(|operand| !operand.is_inline(subtarget))
        })
    }
}

impl Operand {
    /// Whether its field in the instruction holds all of it, with no literal.
    fn is_inline(&self, subtarget: &Subtarget) -> bool {
        let has_inv_2pi = subtarget.has(feature::INV_2PI_CONSTANT);
        match self.value {
            Value::Literal(_) | Value::Literal64(_) => false,
            Value::Float(value) => {
                value.to_bits() == 0 || INLINE_FLOATS.contains(&value.abs()) || (has_inv_2pi && is_inv_2pi(value))
            }
            Value::Integer(value) => {
                let unused = 64 - self.constant_bits();
                let (magnitudes, inv_2pi) = inline_float_bits(self.ty.element, self.constant_bits());
                let magnitude = (value as u64) << unused << 1 >> 1 >> unused;
                INLINE_INTEGERS.contains(&(value << unused >> unused))
                    || (value as u64 >> 1 >> (63 - unused) == 0 && magnitudes.contains(&magnitude))
                    || (has_inv_2pi && value as u64 == inv_2pi)
            }
            _ => true,
        }
    }

    /// The width at which an integer is matched with the inline constants.
    fn constant_bits(&self) -> u32 {
        match (self.ty.element.bits(), self.ty.count) {
            (64, _) => 64,
            (16, 1) => 16,
            _ => 32,
        }
    }

    fn needs_wide_literal(&self, subtarget: &Subtarget) -> bool {
        let is_zero_extended = self.ty.element == Element::Unsigned(64);
        let loses_high_bits = is_zero_extended && matches!(self.value, Value::Integer(..0));
        subtarget.has(feature::LITERAL_64) && !self.is_inline(subtarget) && (loses_high_bits || !self.fits_a_literal())
    }

    fn fits_a_literal(&self) -> bool {
        let value = match self.value {
            Value::Integer(value) | Value::Literal(value) => value,
            other => return !matches!(other, Value::Literal64(_)),
        };
        // A double's literal is its high half.
        let is_high_half = self.ty.element == Element::F64 && value as u32 == 0;
        is_high_half || i32::try_from(value).is_ok() || u32::try_from(value).is_ok()
    }
}

/// Whether a float is the inline constant 1/(2π), which is printed with as few as eight digits.
pub fn is_inv_2pi(value: f64) -> bool {
    (value - 0.5 * std::f64::consts::FRAC_1_PI).abs() < 1e-8
}

/// The bits of [`INLINE_FLOATS`], and those of 1/(2π).
fn inline_float_bits(element: Element, width: u32) -> ([u64; 4], u64) {
    match element {
        Element::F16 => ([0x3800, 0x3c00, 0x4000, 0x4400], 0x3118),
        Element::Bf16 => ([0x3f00, 0x3f80, 0x4000, 0x4080], 0x3e22),
        _ if width == 64 => (INLINE_FLOATS.map(f64::to_bits), 0x3fc4_5f30_6dc9_c882),
        _ => (INLINE_FLOATS.map(|value| (value as f32).to_bits().into()), 0x3e22_f983),
    }
}
