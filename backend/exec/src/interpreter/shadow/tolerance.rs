//! The error that the IR allows a float operation. The lowering works it out from flags, metadata and attributes, and a
//! [`FloatOperation`](super::FloatOperation) turns it into bounds on each result.

use super::DenormalModes;
use crate::ops::{Op, Rounding};

/// How far an operation may stray from its correctly rounded result.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub curve: Curve,
    /// The error that is allowed, in units of the last place.
    pub ulps: u32,
    /// Whether its user may see the result before it is rounded, as contraction lets it.
    pub unrounded: bool,
    /// Whether it is a sum whose terms may be added in another order.
    pub reassociates: bool,
    /// Whether nothing is promised where a source or the result is very large, very small or no number.
    pub moderate_only: bool,
    pub ignores_zero_sign: bool,
    /// Whether the result is never a signalling NaN, nor a denormal that MODE flushes.
    pub is_canonical: bool,
    pub environment: Environment,
    pub denormals: DenormalModes,
    /// Other operations that it may be done with.
    pub alternatives: &'static [Op],
}

/// What LLVM may take MODE to be, when it folds an operation.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Environment {
    #[default]
    Default,
    /// That of a constrained intrinsic, with the rounding that it states. Its result is never a signalling NaN.
    Constrained(Option<Rounding>),
}

/// How an operation's result changes with its sources.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Curve {
    #[default]
    Monotonic,
    /// It only touches the sign, so that even a NaN's bits are exact.
    SignOnly,
    /// It changes where its sources cross each other, or the border of a class.
    Comparison,
    /// Sine or cosine.
    Periodic,
    /// A remainder that may come from a rounded quotient. It jumps where that crosses an integer.
    Remainder,
    /// It jumps, so bounds on its sources say nothing.
    Discontinuous,
}

impl Tolerance {
    /// Whether even ordinary, exact sources can give more than one result.
    pub fn is_wide(&self) -> bool {
        self.ulps > 0
            || self.unrounded
            || self.reassociates
            || self.curve == Curve::Periodic
            || !self.alternatives.is_empty()
    }
}
