//! The reasons for which the IR leaves bits open.

/// Why some bits are open, from the most harmless reason to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nondeterminism {
    /// Any value will do, as after `freeze`.
    Unspecified = 1,
    /// Any value will do, but to branch on it is undefined.
    Undef,
    /// The compiler chooses where variables lie.
    Address,
    /// A float has lost its bounds. Only some values will do, and it is not known which.
    Rounding,
    /// The value depends on the order of atomics. Again only some values will do.
    AtomicOrder,
}

impl Nondeterminism {
    /// In the order of their numbers, which are the kinds of their tags.
    pub(super) const ALL: [Self; 5] =
        [Self::Unspecified, Self::Undef, Self::Address, Self::Rounding, Self::AtomicOrder];

    /// Whether each value of the open bits is a right one.
    pub fn allows_any(self) -> bool {
        self <= Self::Address
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Unspecified | Self::Undef => "an unspecified value",
            Self::Address => "where the compiler puts a variable",
            Self::Rounding => "a float that the IR leaves open (rounding, fast math, a denormal or a NaN's bits)",
            Self::AtomicOrder => "the order of atomic operations",
        }
    }
}
