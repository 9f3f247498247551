//! Whether an operation of the IR flushes denormals.
//!
//! A function's `denormal-fp-math` says what it expects of MODE. Where that is `preserve-sign`, an operation must take a
//! denormal source for zero, and may flush its result. Where MODE is not what the function expects, either may happen.

use crate::ops::alu::Denormals as Handling;
use crate::ops::{Format, Mode};
use crate::runtime::attributes::{DenormalMode, Denormals};

/// What becomes of a denormal in one source, or in the result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Flushing {
    #[default]
    Never,
    Optional,
    /// AMDGPUUsage leaves `positive-zero` undefined, since the hardware keeps the sign. LLVM's folding does not.
    OptionalToEitherZero,
    Required,
}

/// What a function's attributes expect.
#[derive(Clone, Copy, Default)]
pub struct DenormalModes {
    pub of_f32: DenormalMode,
    pub of_others: DenormalMode,
}

impl Flushing {
    /// The same, but at most optional.
    pub fn relaxed(self) -> Self {
        if self == Self::Required { Self::Optional } else { self }
    }

    fn new(expected: Denormals, mode_flushes: bool) -> Self {
        match (expected, mode_flushes) {
            (Denormals::PositiveZero, _) => Self::OptionalToEitherZero,
            (Denormals::Ieee | Denormals::Dynamic, false) => Self::Never,
            (Denormals::Flushed | Denormals::Dynamic, true) => Self::Required,
            (Denormals::Ieee, true) | (Denormals::Flushed, false) => Self::Optional,
        }
    }
}

impl DenormalModes {
    /// Whether the function expects that no result of this format is flushed.
    pub fn are_kept(self, format: Format) -> bool {
        self.in_format(format, |own| Flushing::new(own.outputs, own.outputs != Denormals::Ieee)) == Flushing::Never
    }

    /// `handling` is that of the instruction that does the operation.
    pub fn of_source(self, handling: Handling, format: Format, mode: Mode) -> Flushing {
        let by_mode = self.in_format(format, |own| Flushing::new(own.inputs, mode.flushes_inputs(format)));
        match handling {
            Handling::Flushed => Flushing::Required,
            Handling::ByMode | Handling::KeptInResult => by_mode,
            Handling::Kept | Handling::KeptInSources => by_mode.relaxed(),
        }
    }

    /// That of `llvm.canonicalize`. Other operations have it [relaxed](Flushing::relaxed).
    pub fn of_canonical_result(self, format: Format, mode: Mode) -> Flushing {
        self.in_format(format, |own| Flushing::new(own.outputs, mode.flushes_outputs(format)))
    }

    fn in_format(self, format: Format, flushing: impl Fn(DenormalMode) -> Flushing) -> Flushing {
        match format {
            Format::Single => flushing(self.of_f32),
            // LangRef puts it with the others, but it is computed as an f32.
            Format::Bfloat if self.of_f32 != self.of_others => Flushing::Optional,
            Format::Half | Format::Bfloat | Format::Double => flushing(self.of_others),
            _ => Flushing::Never,
        }
    }
}
