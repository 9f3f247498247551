//! The instructions that the hardware approximates: `v_rcp`, `v_rsq`, `v_sqrt`, `v_exp`, `v_log`, `v_sin`, `v_cos` and `v_tanh`.
//!
//! Code that needs an exact result from them is right or wrong by their last bit. `v_rcp_f32` of 1.5 is `0x3f2aaaaa` on
//! gfx1100, one below the correctly rounded value, and a 24-bit division may then be one too small.
//!
//! | Where | The result is |
//! |---|---|
//! | f16 and f32 on RDNA3 and RDNA4 | What was [measured](measured) there, bit for bit |
//! | Anywhere else, and f64 | Correctly rounded. A run may ask for a [`Deviation`] within the [error bound](bound) |

mod bound;
mod measured;
#[cfg(test)]
mod tests;

use std::f64::consts::TAU;

use gcndbg_isa::{AluOp, Subtarget, feature};

use super::{Env, Format, Op};

/// With a limited range, `v_sin_f32` and `v_cos_f32` take an angle of more turns than this for 0. The figure is
/// Mesa's. CLRX says 1, so code that stays within 256 but not within 1 passes, and may fail on the hardware.
const MOST_TURNS: f64 = 256.0;

/// One of these instructions, on one subtarget.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Transcendental {
    pub function: Function,
    pub format: Format,
    model: Model,
}

/// Logarithms and powers have the base 2, and angles are in turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Rcp,
    Rsq,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Model {
    Measured,
    Rounded,
    /// Likewise, for angles of up to [`MOST_TURNS`].
    RoundedInRange,
    /// Likewise, with 0 in the place of +∞.
    RoundedLegacy,
}

/// Has the instructions that were not measured err as much as their bound allows, in one run.
#[derive(Debug, Clone, Copy)]
pub struct Deviation {
    /// Which side to take, where the bound allows as much on both.
    pub is_upward: bool,
    /// These do not stray.
    pub spared: Transcendentals,
}

/// A set of functions, each in some formats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Transcendentals(u32);

impl Transcendental {
    /// `None` if the hardware does not approximate the operation.
    pub fn of(op: AluOp, format: Format, subtarget: &Subtarget) -> Option<Self> {
        let function = match op {
            AluOp::Rcp => Function::Rcp,
            AluOp::Rsq | AluOp::RsqLegacy => Function::Rsq,
            AluOp::Sqrt => Function::Sqrt,
            AluOp::Exp => Function::Exp,
            AluOp::Log => Function::Log,
            AluOp::Sin => Function::Sin,
            AluOp::Cos => Function::Cos,
            AluOp::Tanh => Function::Tanh,
            _ => return None,
        };
        let model = if op == AluOp::RsqLegacy {
            Model::RoundedLegacy
        } else if subtarget.has(feature::MEASURED_TRANSCENDENTALS) && format != Format::Double {
            Model::Measured
        } else if subtarget.has(feature::TRIG_REDUCED_RANGE) && function.is_periodic() && format == Format::Single {
            Model::RoundedInRange
        } else {
            Model::Rounded
        };
        Some(Self { function, format, model })
    }

    pub fn is_measured(self) -> bool {
        self.model == Model::Measured
    }

    /// What it computes in a run without a [`Deviation`].
    pub fn op(self) -> Op {
        match (self.model, self.function) {
            (Model::Measured, function) => MEASURED[function as usize],
            (Model::RoundedInRange, Function::Sin) => SINE_IN_RANGE,
            (Model::RoundedInRange, _) => COSINE_IN_RANGE,
            (Model::RoundedLegacy, _) => RSQ_LEGACY,
            (Model::Rounded, function) => *function.correctly_rounded(),
        }
    }

    /// Changes the results that [`Self::op`] has given for these sources.
    pub fn deviate(self, deviation: Deviation, env: Env, sources: &[u64], results: &mut [u64]) {
        if self.is_measured() || self.is_in(deviation.spared) {
            return;
        }
        for (result, &source) in results.iter_mut().zip(sources) {
            if self.model == Model::RoundedInRange && in_range(env, source) != source {
                continue;
            }
            *result = bound::farthest(self, source, *result, deviation.is_upward);
        }
    }

    pub fn is_in(self, set: Transcendentals) -> bool {
        set.0 & Transcendentals::bit(self.function, self.format) != 0
    }
}

impl Transcendentals {
    /// A reciprocal brings `v_rsq` with it, since LLVM may fuse it with a square root.
    pub fn insert(&mut self, Transcendental { function, format, .. }: Transcendental) {
        self.0 |= Self::bit(function, format);
        if function == Function::Rcp {
            self.0 |= Self::bit(Function::Rsq, format);
        }
    }

    fn bit(function: Function, format: Format) -> u32 {
        let position_of_format =
            if format == Format::Bfloat { 3 } else { (format.bits() / Format::Half.bits()).ilog2() };
        1 << (position_of_format * ROUNDED.len() as u32 + function as u32)
    }
}

impl Function {
    pub fn is_periodic(self) -> bool {
        matches!(self, Self::Sin | Self::Cos)
    }

    pub fn correctly_rounded(self) -> &'static Op {
        &ROUNDED[self as usize]
    }

    /// Its value, to the precision of an f64.
    #[inline(always)]
    fn at(self, x: f64) -> f64 {
        match self {
            Self::Rcp => x.recip(),
            Self::Rsq => x.sqrt().recip(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp2(),
            Self::Log => x.log2(),
            Self::Sin => sine_of_turns(x),
            Self::Cos => sine_of_turns(x % 1.0 + 0.25),
            Self::Tanh => x.tanh(),
        }
    }

    #[inline(always)]
    fn rounded(self, env: Env, source: u64) -> u64 {
        let x = env.float(source);
        let y = self.at(x);
        // Under FP16_OVFL, even the pole of a reciprocal or of a logarithm gives the largest value.
        let saturates = env.saturate && env.format() == Format::Half && x.is_finite();
        env.round(if saturates { y.clamp(f64::MIN, f64::MAX) } else { y })
    }
}

/// For each [`Function`] in order, the operation that calls `$lane` with it.
macro_rules! for_each_function {
    ($lane:path) => {
        for_each_function!($lane: Rcp Rsq Sqrt Exp Log Sin Cos Tanh)
    };
    ($lane:path: $($function:ident)*) => {
        [$({
            ops! { OP = |e, a| $lane(Function::$function, e, a); }
            OP
        }),*]
    };
}

static ROUNDED: [Op; 8] = for_each_function!(Function::rounded);
static MEASURED: [Op; 8] = for_each_function!(measured::result);

ops! {
    SINE_IN_RANGE = |e, a| Function::Sin.rounded(e, in_range(e, a));
    COSINE_IN_RANGE = |e, a| Function::Cos.rounded(e, in_range(e, a));
    RSQ_LEGACY = |e, a| Some(Function::Rsq.rounded(e, a)).filter(|&root| root != e.format().infinity()).unwrap_or(0);
}

fn in_range(env: Env, angle: u64) -> u64 {
    let turns = env.float(angle);
    if turns.is_finite() && turns.abs() > MOST_TURNS { 0 } else { angle }
}

fn sine_of_turns(turns: f64) -> f64 {
    let turn = turns % 1.0;
    if turns != 0.0 && turn % 0.5 == 0.0 { 0.0 } else { (turn * TAU).sin() }
}
