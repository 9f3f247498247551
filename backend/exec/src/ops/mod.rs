//! The meaning of each operation, once, over the lanes of a wave. The interpreter and the emulator map onto these.
//!
//! A value is a `u64` with its bits at the bottom and zeros above. An operation takes three sources, of which the unused
//! ones are zero, and leaves it to the caller to cut the result to its width.

/// Defines operations by what they do in one lane, given an [`Env`] and up to three sources. Each gets its own loop, so
/// that it can be vectorized.
macro_rules! ops {
    ($($(#[$doc:meta])* $name:ident = |$env:pat_param, $($source:pat_param),+| $body:expr;)*) => {$(
        $(#[$doc])*
        pub const $name: $crate::ops::Op = {
            #[inline(always)]
            fn lane($env: $crate::ops::Env, [$($source),+, ..]: [u64; 3]) -> u64 {
                $body
            }
            $crate::ops::Op(|env, sources, results| $crate::ops::each_lane(env, sources, results, lane))
        };
    )*};
}

pub mod alu;
pub mod atomic;
pub mod buffer;
pub mod division;
pub mod float;
pub mod flt_rounds;
pub mod image;
pub mod integer;
pub mod lanes;
pub mod matrix;
pub mod packed;
pub mod small_floats;
pub mod tensor;
pub mod texel;
pub mod transcendental;

mod cube;
mod format;
mod mode;
mod rounded;
#[cfg(test)]
mod tests;
mod two_over_pi;
mod ty;

pub use format::{Format, Rounding, power_of_two};
pub use mode::Mode;
pub use ty::Ty;

pub const LANES: usize = 64;
pub type Lanes = [u64; LANES];

/// The relations that a comparison accepts, for [`Env::immediate`].
pub const LESS: u8 = 1;
pub const EQUAL: u8 = 2;
pub const GREATER: u8 = 4;
pub const UNORDERED: u8 = 8;

/// An operation over the lanes of a wave, from three sources to a result.
#[derive(Clone, Copy)]
pub struct Op(fn(Env, [&[u64]; 3], &mut [u64]));

impl Op {
    /// Runs on as many lanes as `results` has.
    pub fn run(self, env: Env, sources: [&[u64]; 3], results: &mut [u64]) {
        (self.0)(env, sources, results);
    }

    /// Runs on one lane.
    pub fn once(self, env: Env, [a, b, c]: [u64; 3]) -> u64 {
        let mut result = [0];
        self.run(env, [&[a], &[b], &[c]], &mut result);
        result[0]
    }
}

#[inline(always)]
fn each_lane(env: Env, [a, b, c]: [&[u64]; 3], results: &mut [u64], lane: impl Fn(Env, [u64; 3]) -> u64) {
    let lanes = results.iter_mut().zip(a).zip(b).zip(c);
    // With a constant environment, the commonest floats become native instructions.
    const SINGLE: Env = Env::of(Ty::Float(Format::Single));
    if env == SINGLE {
        lanes.for_each(|(((result, &a), &b), &c)| *result = lane(SINGLE, [a, b, c]));
    } else if (env.from, env.to) == (Ty::F32, Ty::F32) {
        let env = Env { from: Ty::F32, to: Ty::F32, ..env };
        lanes.for_each(|(((result, &a), &b), &c)| *result = lane(env, [a, b, c]));
    } else {
        lanes.for_each(|(((result, &a), &b), &c)| *result = lane(env, [a, b, c]));
    }
}

/// All that an operation depends on besides its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Env {
    /// The type of the first source, and mostly of the others.
    pub from: Ty,
    pub to: Ty,
    pub rounding: Rounding,
    /// Whether a signalling NaN makes a minimum or maximum NaN.
    pub ieee: bool,
    /// Whether a dot product or a narrow float stops at the largest value.
    pub saturate: bool,
    /// A comparison's relations, a truth table, a shift or the like.
    pub immediate: u8,
}

impl Env {
    pub const fn new(from: Ty, to: Ty) -> Self {
        Self { from, to, rounding: Rounding::Nearest, ieee: true, saturate: false, immediate: 0 }
    }

    pub const fn of(ty: Ty) -> Self {
        Self::new(ty, ty)
    }

    /// Sets [`Self::immediate`].
    pub const fn with(self, immediate: u8) -> Self {
        Self { immediate, ..self }
    }

    #[inline(always)]
    fn format(self) -> Format {
        self.from.format().unwrap_or(Format::Double)
    }

    /// The value of a source.
    #[inline(always)]
    fn float(self, bits: u64) -> f64 {
        self.format().decode(bits)
    }

    /// The bits of a result with this value.
    #[inline(always)]
    fn round(self, value: f64) -> u64 {
        let format = self.to.format().unwrap_or(Format::Double);
        let saturates = self.saturate && value.is_finite() && (format == Format::Half || format.bits() <= 8);
        let largest = || format.decode(format.largest());
        format.encode(if saturates { value.clamp(-largest(), largest()) } else { value }, self.rounding)
    }
}

/// A mask of so many low bits.
#[inline(always)]
pub fn ones(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits.min(64)).unwrap_or(0)
}

#[inline(always)]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    ((value << (64 - bits)) as i64) >> (64 - bits)
}

/// The positions of the set bits.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// A bit for each value that passes.
#[inline(always)]
pub fn mask_where(values: &[u64], test: impl Fn(u64) -> bool) -> u64 {
    values.iter().enumerate().fold(0, |mask, (lane, &value)| mask | u64::from(test(value)) << lane)
}
