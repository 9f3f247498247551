//! The MODE register, with the fields that LLVM's `SIDefines.h` gives it.

use super::{Env, Format, Rounding, Ty, ones};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    /// Its number in `s_setreg` and `s_getreg`.
    pub const REGISTER: u64 = 1;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;

    /// The register, first bit and width that the operand of `s_setreg` names.
    pub fn field(operand: u64) -> (u64, u32, u32) {
        (operand & 63, (operand >> 6) as u32 & 31, ((operand >> 11) as u32 & 31) + 1)
    }

    pub fn get(self, first: u32, width: u32) -> u32 {
        self.0 >> first & ones(width) as u32
    }

    pub fn set(&mut self, first: u32, width: u32, value: u32) {
        let mask = (ones(width) << first) as u32;
        self.0 = self.0 & !mask | value << first & mask;
    }

    pub fn apply(self, env: Env) -> Env {
        // A conversion to or from f32 follows the other format's field, as LLVM's si-mode-register has it.
        let other = [env.from, env.to].iter().any(|ty| matches!(*ty, Ty::F16 | Ty::F64));
        let roundings = [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero];
        Env {
            rounding: roundings[self.get(if other { 2 } else { 0 }, 2) as usize],
            ieee: env.ieee && self.0 & Self::IEEE != 0,
            saturate: env.saturate || (env.to.format().is_some() && self.0 & Self::FP16_OVERFLOW != 0),
            ..env
        }
    }

    pub fn flushes_inputs(self, format: Format) -> bool {
        self.denormals(format) & 1 == 0
    }

    pub fn flushes_outputs(self, format: Format) -> bool {
        self.denormals(format) & 2 == 0
    }

    fn denormals(self, format: Format) -> u32 {
        match format {
            Format::Single | Format::Bfloat => self.get(4, 2),
            Format::Half | Format::Double => self.get(6, 2),
            _ => 3,
        }
    }
}
