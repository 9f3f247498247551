//! Floating-point formats. Every value of each is exactly an `f64`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Half,
    Bfloat,
    Single,
    Double,
    E4M3,
    E5M2,
    /// gfx942's kind, with no infinity and with NaN in place of -0.
    E4M3Fnuz,
    E5M2Fnuz,
    /// It has no sign and no infinity, and its last number is NaN.
    E5M3,
    E2M3,
    E3M2,
    E2M1,
}

/// In the order of the MODE register's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    Zero,
}

impl Rounding {
    /// The rounding that a two-bit field of MODE stands for.
    #[inline]
    pub fn of_mode_field(field: u32) -> Self {
        [Self::Nearest, Self::Up, Self::Down, Self::Zero][field as usize % 4]
    }

    /// Whether it takes each inexact value of this sign to the larger magnitude.
    #[inline(always)]
    fn is_away_from_zero(self, is_negative: bool) -> bool {
        self == if is_negative { Self::Down } else { Self::Up }
    }
}

impl Format {
    /// The widths of the exponent and the fraction, and the exponent's bias.
    #[inline(always)]
    fn shape(self) -> (u32, u32, i32) {
        match self {
            Self::Half => (5, 10, 15),
            Self::Bfloat => (8, 7, 127),
            Self::Single => (8, 23, 127),
            Self::Double => (11, 52, 1023),
            Self::E4M3 => (4, 3, 7),
            Self::E5M2 => (5, 2, 15),
            Self::E4M3Fnuz => (4, 3, 8),
            Self::E5M2Fnuz => (5, 2, 16),
            Self::E5M3 => (5, 3, 15),
            Self::E2M3 => (2, 3, 1),
            Self::E3M2 => (3, 2, 3),
            Self::E2M1 => (2, 1, 1),
        }
    }

    /// Calls `work` with this format. A common one is a constant there, so that a loop is compiled for it.
    #[inline(always)]
    pub fn specialized<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self {
            Self::Single => work(Self::Single),
            Self::Half => work(Self::Half),
            other => work(other),
        }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        u32::from(self != Self::E5M3) + self.shape().0 + self.fraction_bits()
    }

    #[inline(always)]
    pub fn fraction_bits(self) -> u32 {
        self.shape().1
    }

    #[inline(always)]
    pub fn bias(self) -> i32 {
        self.shape().2
    }

    /// The bit above the exponent.
    #[inline(always)]
    pub fn sign(self) -> u64 {
        1 << (self.shape().0 + self.fraction_bits())
    }

    #[inline(always)]
    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    /// The exponent's field, which is 0 for a denormal.
    #[inline(always)]
    pub fn exponent(self, bits: u64) -> i32 {
        (self.magnitude(bits) >> self.fraction_bits()) as i32
    }

    /// Only the IEEE-like formats have one.
    #[inline(always)]
    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits())
    }

    #[inline(always)]
    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits() - 1)
    }

    #[inline(always)]
    pub fn nan(self) -> u64 {
        match self {
            Self::E4M3 | Self::E5M3 => self.sign() - 1,
            Self::E4M3Fnuz | Self::E5M2Fnuz => self.sign(),
            _ => self.infinity() | self.quiet_bit(),
        }
    }

    #[inline(always)]
    pub fn largest(self) -> u64 {
        match self {
            Self::E4M3 | Self::E5M3 => self.sign() - 2,
            Self::E4M3Fnuz | Self::E5M2Fnuz | Self::E2M3 | Self::E3M2 | Self::E2M1 => self.sign() - 1,
            _ => self.infinity() - 1,
        }
    }

    #[inline(always)]
    fn is_fnuz(self) -> bool {
        matches!(self, Self::E4M3Fnuz | Self::E5M2Fnuz)
    }

    #[inline(always)]
    pub fn is_nan(self, bits: u64) -> bool {
        match self {
            Self::E4M3Fnuz | Self::E5M2Fnuz => bits == self.sign(),
            Self::E4M3 | Self::E5M3 => self.magnitude(bits) > self.largest(),
            _ => self.magnitude(bits) > self.largest() + 1,
        }
    }

    #[inline(always)]
    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    #[inline(always)]
    pub fn is_denormal(self, bits: u64) -> bool {
        self.magnitude(bits).wrapping_sub(1) < (1 << self.fraction_bits()) - 1
    }

    #[inline(always)]
    pub fn flush(self, bits: u64) -> u64 {
        if self.is_denormal(bits) { bits & self.sign() } else { bits }
    }

    /// A number that orders the values as they lie on the line, with -0 just below +0.
    #[inline(always)]
    pub fn rank(self, bits: u64) -> i64 {
        let magnitude = self.magnitude(bits) as i64;
        if bits & self.sign() == 0 { magnitude } else { !magnitude }
    }

    #[inline(always)]
    pub fn unrank(self, rank: i64) -> u64 {
        if rank < 0 { !rank as u64 | self.sign() } else { rank as u64 }
    }

    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Bfloat => f32::from_bits((bits as u32) << 16).into(),
            // Moved to where an f32 has them, a half's bits are its value times 2^-112.
            Self::Half => {
                let moved = (bits as u32 & 0x8000) << 16 | (bits as u32 & 0x7fff) << 13;
                let unless_finite = if bits & 0x7c00 == 0x7c00 { f32::INFINITY.to_bits() } else { 0 };
                f64::from(f32::from_bits(moved | unless_finite)) * power_of_two(112)
            }
            _ => self.decode_narrow(bits),
        }
    }

    fn decode_narrow(self, bits: u64) -> f64 {
        let (_, fraction_bits, bias) = self.shape();
        let exponent = self.exponent(bits);
        let fraction = bits & super::ones(fraction_bits);
        let magnitude = if self.is_nan(bits) {
            f64::from_bits(Self::Double.nan() | fraction << (52 - fraction_bits))
        } else if self.magnitude(bits) > self.largest() {
            f64::INFINITY
        } else {
            let significand = fraction | u64::from(exponent > 0) << fraction_bits;
            significand as f64 * power_of_two(exponent.max(1) - bias - fraction_bits as i32)
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    #[inline(always)]
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        match (self, rounding) {
            (Self::Double, _) => value.to_bits(),
            (Self::Single, Rounding::Nearest) => (value as f32).to_bits().into(),
            (Self::Single, _) => {
                let nearest = value as f32;
                let size = f64::from(nearest).abs();
                let is_outward = rounding.is_away_from_zero(value.is_sign_negative());
                let bits = u64::from(nearest.to_bits());
                bits + u64::from(is_outward & (size < value.abs())) - u64::from(!is_outward & (size > value.abs()))
            }
            _ => self.encode_narrow(value, rounding),
        }
    }

    fn encode_narrow(self, value: f64, rounding: Rounding) -> u64 {
        self.specialized(
            #[inline(always)]
            |format| format.encode_by_shape(value, rounding),
        )
    }

    #[inline(always)]
    fn encode_by_shape(self, value: f64, rounding: Rounding) -> u64 {
        let (_, fraction_bits, bias) = self.shape();
        let negative = value.is_sign_negative();
        let away = rounding.is_away_from_zero(negative);
        let magnitude = if value.is_nan() {
            let payload = (value.to_bits() & super::ones(52)) >> (52 - fraction_bits);
            if self.bits() > 8 { self.nan() | payload } else { self.nan() }
        } else if value.is_infinite() {
            self.largest() + 1
        } else {
            let exponent = (Self::Double.exponent(value.to_bits()) - 1023).clamp(1 - bias, bias + 2);
            let units = (value.abs() * power_of_two(fraction_bits as i32 - exponent)).min(u32::MAX.into());
            let integer = u64::from(units as u32);
            let rest = units - f64::from(integer as u32);
            let up = match rounding {
                Rounding::Nearest => (rest > 0.5) | ((rest == 0.5) & (integer & 1 == 1)),
                _ => away & (rest > 0.0),
            };
            // A carry out of the fraction lands in the exponent, and one past the largest value is infinity or NaN.
            let bits = (((exponent + bias - 1) as u64) << fraction_bits) + integer + u64::from(up);
            bits.min(self.largest() + u64::from(away || rounding == Rounding::Nearest))
        };
        let lacks_sign = self == Self::E5M3 || (self.is_fnuz() && magnitude == 0);
        if negative && !lacks_sign { magnitude | self.sign() } else { magnitude }
    }
}

/// For the exponent of a normal `f64`.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
