//! The special cases of floats, on which compilers often go wrong in ways that few programs mind.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ops::Format;

/// A kind of value in an input, or of difference in a result. They are in order from the most ordinary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FloatCase {
    /// Two results are neighbours.
    LastPlace,
    Denormal,
    Infinity,
    Nan,
    /// An input is -0, or two results are zeros of different signs.
    ZeroSign,
    SignallingNan,
}

pub type FloatCases = BTreeSet<FloatCase>;

impl FloatCase {
    pub const ALL: [Self; 6] =
        [Self::LastPlace, Self::Denormal, Self::Infinity, Self::Nan, Self::ZeroSign, Self::SignallingNan];

    pub(super) fn of_value(format: Format, bits: u64) -> Option<Self> {
        if format.is_signalling(bits) {
            Some(Self::SignallingNan)
        } else if format.is_nan(bits) {
            Some(Self::Nan)
        } else if format.decode(bits).is_infinite() {
            Some(Self::Infinity)
        } else if format.is_denormal(bits) {
            Some(Self::Denormal)
        } else {
            (bits == format.sign()).then_some(Self::ZeroSign)
        }
    }

    /// The case that explains all of the difference between two floats. A NaN in place of a number has none.
    pub(super) fn of_difference(format: Format, floats: [u64; 2]) -> Option<Self> {
        let [a, b] = floats;
        let is_zero = |bits| format.magnitude(bits) == 0;
        if floats.iter().any(|&bits| format.is_nan(bits)) {
            let is_signalling = floats.iter().any(|&bits| format.is_signalling(bits));
            let case = if is_signalling { Self::SignallingNan } else { Self::Nan };
            (format.is_nan(a) && format.is_nan(b)).then_some(case)
        } else if is_zero(a) && is_zero(b) {
            Some(Self::ZeroSign)
        } else if (is_zero(a) && format.is_denormal(b)) || (is_zero(b) && format.is_denormal(a)) {
            Some(Self::Denormal)
        } else {
            (format.rank(a).abs_diff(format.rank(b)) == 1).then_some(Self::LastPlace)
        }
    }

    /// Whether it is one of these, where a signalling NaN is a NaN too.
    pub(super) fn is_among(self, cases: &FloatCases) -> bool {
        cases.contains(&self) || (self == Self::SignallingNan && cases.contains(&Self::Nan))
    }

    /// As `--ignore` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::LastPlace => "last-place",
            Self::Denormal => "denormal",
            Self::Infinity => "infinity",
            Self::Nan => "nan",
            Self::ZeroSign => "zero-sign",
            Self::SignallingNan => "signalling-nan",
        }
    }

    /// As in "denormals and the sign of zero".
    pub(super) fn list(cases: &FloatCases) -> String {
        cases.iter().map(Self::to_string).collect::<Vec<_>>().join(" and ")
    }
}

impl Display for FloatCase {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::LastPlace => "a float's last place",
            Self::Denormal => "denormals",
            Self::Infinity => "infinities",
            Self::Nan => "NaNs",
            Self::ZeroSign => "the sign of zero",
            Self::SignallingNan => "signalling NaNs",
        })
    }
}

impl FromStr for FloatCase {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|case| case.name() == name);
        found.ok_or_else(|| format!("the kinds are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
