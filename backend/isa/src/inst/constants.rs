//! Which constants are inline, and which take a literal after the instruction.

use super::{Inst, Operand, Role, Value};
use crate::{BitField, Control, Element, Encoding, Semantics, Subtarget, Traits, feature};

/// The magnitudes of the floats that are inline constants, apart from 0 and 1/(2π).
const INLINE_FLOATS: [f64; 4] = [0.5, 1.0, 2.0, 4.0];
const INLINE_INTEGERS: std::ops::RangeInclusive<i64> = -16..=64;

impl Inst {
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

    pub(super) fn has_literal(&self, subtarget: &Subtarget) -> bool {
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
            Value::Integer(value) => self.is_inline_integer(value) || self.is_inline_float(value as u64, has_inv_2pi),
            _ => true,
        }
    }

    /// Only the operand's own bits count, so in 16 bits `0xffff` is -1.
    fn is_inline_integer(&self, value: i64) -> bool {
        let unused = 64 - self.constant_bits();
        INLINE_INTEGERS.contains(&(value << unused >> unused))
    }

    /// Whether these are the bits of a float that is an inline constant, in the operand's format.
    fn is_inline_float(&self, bits: u64, has_inv_2pi: bool) -> bool {
        let width = self.constant_bits();
        let (magnitudes, inv_2pi) = inline_float_bits(self.ty.element, width);
        let fits = bits.unbounded_shr(width) == 0;
        let magnitude = BitField::new(0, width - 1).get(bits);
        (fits && magnitudes.contains(&magnitude)) || (has_inv_2pi && bits == inv_2pi)
    }

    /// The width at which an integer is matched with the inline constants.
    fn constant_bits(&self) -> u32 {
        match (self.ty.element.bits(), self.ty.count) {
            (64, _) => 64,
            (16, 1) => 16,
            _ => 32,
        }
    }

    pub(super) fn needs_wide_literal(&self, subtarget: &Subtarget) -> bool {
        let is_zero_extended = self.ty.element == Element::Unsigned(64);
        let loses_high_bits = is_zero_extended && matches!(self.value, Value::Integer(..0));
        subtarget.has(feature::LITERAL_64) && !self.is_inline(subtarget) && (loses_high_bits || !self.fits_a_literal())
    }

    /// Whether it is a constant that no literal of the subtarget holds.
    pub(super) fn is_too_wide(&self, subtarget: &Subtarget) -> bool {
        let has_room = subtarget.has(feature::LITERAL_64) && self.constant_bits() == 64;
        !has_room && !self.is_inline(subtarget) && !self.fits_a_literal()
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
