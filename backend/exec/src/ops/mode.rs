//! The MODE register, which says how floats are rounded and whether denormals are flushed.

use gcndbg_isa::BitField;

use super::{Env, Format, Rounding, Ty};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    /// Both rounding fields, as `s_round_mode` sets them.
    pub const FP_ROUND: BitField = BitField::new(0, 4);
    pub const FP_ROUND_32: BitField = BitField::new(0, 2);
    pub const FP_ROUND_16_64: BitField = BitField::new(2, 2);
    /// Both denormal fields, as `s_denorm_mode` sets them.
    pub const FP_DENORM: BitField = BitField::new(4, 4);
    pub const FP_DENORM_32: BitField = BitField::new(4, 2);
    pub const FP_DENORM_16_64: BitField = BitField::new(6, 2);
    /// `clamp` turns a NaN into 0.
    pub const DX10_CLAMP: BitField = BitField::bit(8);
    /// A signalling NaN makes a minimum or a maximum NaN.
    pub const IEEE: BitField = BitField::bit(9);
    /// An f16 result that overflows stops at the largest value.
    pub const FP16_OVFL: BitField = BitField::bit(23);

    /// The bits of a denormal field.
    pub const KEEPS_INPUT_DENORMALS: u32 = 1;
    pub const KEEPS_OUTPUT_DENORMALS: u32 = 2;

    pub fn get(self, field: BitField) -> u32 {
        field.get(self.0.into()) as u32
    }

    pub fn has(self, field: BitField) -> bool {
        self.get(field) != 0
    }

    #[must_use]
    pub fn with(self, field: BitField, value: u32) -> Self {
        Self(field.replace(self.0.into(), value.into()) as u32)
    }

    /// `env` with the rounding and the other settings of this mode.
    pub fn apply(self, env: Env) -> Env {
        // A conversion follows the field of its result.
        let field = if matches!(env.to, Ty::F16 | Ty::F64) { Self::FP_ROUND_16_64 } else { Self::FP_ROUND_32 };
        Env {
            rounding: Rounding::of_mode_field(self.get(field)),
            ieee: env.ieee && self.has(Self::IEEE),
            saturate: env.saturate || (env.to.format().is_some() && self.has(Self::FP16_OVFL)),
            ..env
        }
    }

    pub fn flushes_inputs(self, format: Format) -> bool {
        self.denormals(format) & Self::KEEPS_INPUT_DENORMALS == 0
    }

    pub fn flushes_outputs(self, format: Format) -> bool {
        self.denormals(format) & Self::KEEPS_OUTPUT_DENORMALS == 0
    }

    fn denormals(self, format: Format) -> u32 {
        match format {
            Format::Single | Format::Bfloat => self.get(Self::FP_DENORM_32),
            Format::Half | Format::Double => self.get(Self::FP_DENORM_16_64),
            _ => Self::KEEPS_INPUT_DENORMALS | Self::KEEPS_OUTPUT_DENORMALS,
        }
    }
}
