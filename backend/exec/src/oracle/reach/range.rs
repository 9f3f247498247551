//! The values that an integer of up to 64 bits may have, as an interval of its unsigned values and one of its signed.

use gcndbg_passes::ir::{Opcode, Predicate};

use crate::ops::{ones, sign_extend};

/// Past this, the ends of a result are given up, so that [`Range::between`] cannot overflow on them.
const LARGEST_END: u128 = 1 << 100;

/// Both ends are included. It is empty if a low end is above its high end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    bits: u32,
    unsigned: [i128; 2],
    signed: [i128; 2],
    /// The bits that are 0 in each value.
    zeros: u64,
}

impl Range {
    pub fn any(bits: u32) -> Self {
        let half = 1_i128 << (bits - 1);
        Self { bits, unsigned: [0, 2 * half - 1], signed: [-half, half - 1], zeros: 0 }
    }

    pub fn exactly(bits: u32, value: u64) -> Self {
        let value = value & ones(bits);
        let signed = sign_extend(value, bits).into();
        Self { bits, unsigned: [value.into(); 2], signed: [signed; 2], zeros: !value & ones(bits) }
    }

    /// The values from `low` to `high` after they wrap around.
    pub fn between(bits: u32, [low, high]: [i128; 2]) -> Self {
        let any = Self::any(bits);
        let wrapped = |[least, most]: [i128; 2]| {
            let shift = (low - least).div_euclid(1 << bits) << bits;
            if high - shift <= most { [low - shift, high - shift] } else { [least, most] }
        };
        Self { unsigned: wrapped(any.unsigned), signed: wrapped(any.signed), ..any }
    }

    pub fn is_empty(self) -> bool {
        self.unsigned[0] > self.unsigned[1] || self.signed[0] > self.signed[1]
    }

    pub fn may_be(self, value: u64) -> bool {
        value & self.zeros == 0 && !self.meet(Self::exactly(self.bits, value)).is_empty()
    }

    /// How many values it has at most.
    pub fn count(self) -> i128 {
        (self.unsigned[1] - self.unsigned[0]).min(self.signed[1] - self.signed[0]) + 1
    }

    /// Its values, or some more. It must have few.
    pub fn values(self) -> impl Iterator<Item = u64> {
        let is_unsigned_closer = self.unsigned[1] - self.unsigned[0] + 1 == self.count();
        let [low, high] = if is_unsigned_closer { self.unsigned } else { self.signed };
        (low..=high).map(move |value| value as u64 & ones(self.bits)).filter(move |&value| self.may_be(value))
    }

    /// The values that either has.
    pub fn join(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let hull = |[a, b]: [i128; 2], [c, d]: [i128; 2]| [a.min(c), b.max(d)];
        let zeros = self.zeros & other.zeros;
        Self { unsigned: hull(self.unsigned, other.unsigned), signed: hull(self.signed, other.signed), zeros, ..self }
    }

    /// The values that both have.
    pub fn meet(self, other: Self) -> Self {
        let common = |[a, b]: [i128; 2], [c, d]: [i128; 2]| [a.max(c), b.min(d)];
        let zeros = self.zeros | other.zeros;
        let unsigned = common(common(self.unsigned, other.unsigned), [0, (!zeros & ones(self.bits)).into()]);
        let both = Self { unsigned, signed: common(self.signed, other.signed), zeros, ..self };
        if both.is_empty() {
            return both;
        }
        // Each view may bound the other.
        let unsigned = common(both.unsigned, Self::between(self.bits, both.signed).unsigned);
        Self { unsigned, signed: common(both.signed, Self::between(self.bits, both.unsigned).signed), ..both }
    }

    /// Its values that stand in this relation to one of `other`.
    pub fn such_that(self, predicate: Predicate, other: Self) -> Self {
        let mut allowed = Self::any(self.bits);
        match predicate {
            Predicate::Eq => allowed = other,
            Predicate::Ne if other.count() == 1 => {
                let without = |[low, high]: [i128; 2], gone: i128| {
                    [low + i128::from(low == gone), high - i128::from(high == gone)]
                };
                allowed.unsigned = without(self.unsigned, other.unsigned[0]);
                allowed.signed = without(self.signed, other.signed[0]);
            }
            Predicate::Ult => allowed.unsigned[1] = other.unsigned[1] - 1,
            Predicate::Ule => allowed.unsigned[1] = other.unsigned[1],
            Predicate::Ugt => allowed.unsigned[0] = other.unsigned[0] + 1,
            Predicate::Uge => allowed.unsigned[0] = other.unsigned[0],
            Predicate::Slt => allowed.signed[1] = other.signed[1] - 1,
            Predicate::Sle => allowed.signed[1] = other.signed[1],
            Predicate::Sgt => allowed.signed[0] = other.signed[0] + 1,
            Predicate::Sge => allowed.signed[0] = other.signed[0],
            _ => {}
        }
        self.meet(allowed)
    }

    /// The result of a cast to an integer of this many bits.
    pub fn cast(self, opcode: Opcode, bits: u32) -> Self {
        let [of_unsigned, of_signed] = [self.unsigned, self.signed].map(|interval| Self::between(bits, interval));
        let range = match opcode {
            Opcode::ZExt => of_unsigned,
            Opcode::SExt => of_signed,
            _ => of_unsigned.meet(of_signed),
        };
        range.with_zeros(self.zeros)
    }

    /// The result of a binary operation, wherever that is no poison.
    pub fn apply(self, opcode: Opcode, other: Self) -> Self {
        let bits = self.bits;
        let [a, b] = self.unsigned;
        let [c, d] = other.unsigned;
        let in_both_views = |combine: fn(i128, i128) -> Option<i128>| {
            let of = |[a, b]: [i128; 2], [c, d]: [i128; 2]| {
                let mut ends = [combine(a, c)?, combine(a, d)?, combine(b, c)?, combine(b, d)?];
                ends.sort_unstable();
                (ends[0].unsigned_abs().max(ends[3].unsigned_abs()) < LARGEST_END)
                    .then(|| Self::between(bits, [ends[0], ends[3]]))
            };
            let [unsigned, signed] = [of(self.unsigned, other.unsigned), of(self.signed, other.signed)];
            unsigned.unwrap_or(Self::any(bits)).meet(signed.unwrap_or(Self::any(bits)))
        };
        let [own_low_zeros, other_low_zeros] = [self, other].map(|range| range.zeros.trailing_ones());
        let are_not_negative = self.signed[0] >= 0 && other.signed[0] >= 0;
        let is_shift_known = c == d && d < bits.into();
        match opcode {
            Opcode::Add => in_both_views(i128::checked_add).with_zeros(ones(own_low_zeros.min(other_low_zeros))),
            Opcode::Sub => in_both_views(i128::checked_sub).with_zeros(ones(own_low_zeros.min(other_low_zeros))),
            Opcode::Mul => in_both_views(i128::checked_mul).with_zeros(ones(own_low_zeros + other_low_zeros)),
            Opcode::Shl if is_shift_known => self.apply(Opcode::Mul, Self::exactly(bits, 1 << d)),
            Opcode::LShr => Self::between(bits, [a >> d.min(64), b >> c.min(64)]),
            Opcode::AShr if is_shift_known => Self::between(bits, self.signed.map(|end| end >> d)),
            Opcode::UDiv => Self::between(bits, [a / d.max(1), b / c.max(1)]),
            Opcode::URem => Self::between(bits, [0, b.min(d.max(1) - 1)]),
            Opcode::SDiv if are_not_negative => self.apply(Opcode::UDiv, other),
            Opcode::SRem if are_not_negative => self.apply(Opcode::URem, other),
            Opcode::And | Opcode::Or | Opcode::Xor if a == b && c == d => {
                let value = match opcode {
                    Opcode::And => a & c,
                    Opcode::Or => a | c,
                    _ => a ^ c,
                };
                Self::exactly(bits, value as u64)
            }
            Opcode::And => Self::between(bits, [0, b.min(d)]).with_zeros(self.all_zeros() | other.all_zeros()),
            Opcode::Or => {
                Self::between(bits, [a.max(c), ones(bits).into()]).with_zeros(self.all_zeros() & other.all_zeros())
            }
            Opcode::Xor => Self::any(bits).with_zeros(self.all_zeros() & other.all_zeros()),
            _ => Self::any(bits),
        }
    }

    fn with_zeros(self, zeros: u64) -> Self {
        self.meet(Self { zeros: zeros & ones(self.bits), ..Self::any(self.bits) })
    }

    /// The known zeros, with those above the largest value.
    fn all_zeros(self) -> u64 {
        self.zeros | !ones(128 - self.unsigned[1].max(0).leading_zeros())
    }
}

#[cfg(test)]
mod tests {
    use gcndbg_passes::ir::Opcode::*;

    use super::*;

    const BITS: u32 = 5;

    fn concrete(opcode: Opcode, a: u64, b: u64) -> Option<u64> {
        let [signed_a, signed_b] = [a, b].map(|value| sign_extend(value, BITS));
        let shift = (b < BITS.into()).then_some(b);
        let result = match opcode {
            Add => a + b,
            Sub => a.wrapping_sub(b),
            Mul => a * b,
            Shl => a << shift?,
            LShr => a >> shift?,
            AShr => (signed_a >> shift?) as u64,
            UDiv => a.checked_div(b)?,
            URem => a.checked_rem(b)?,
            SDiv => signed_a.checked_div(signed_b)? as u64,
            SRem => signed_a.checked_rem(signed_b)? as u64,
            And => a & b,
            Or => a | b,
            _ => a ^ b,
        };
        Some(result & ones(BITS))
    }

    /// A few values, with the least range that has them.
    fn random_range(rng: &mut fastrand::Rng) -> (Vec<u64>, Range) {
        let values: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.u64(..1 << BITS)).collect();
        let range = values.iter().map(|&value| Range::exactly(BITS, value)).reduce(Range::join).unwrap();
        (values, range)
    }

    #[test]
    fn no_value_is_ever_left_out() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..3000 {
            let (lefts, left) = random_range(&mut rng);
            let (rights, right) = random_range(&mut rng);
            for (&a, &b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
                for opcode in [Add, Sub, Mul, Shl, LShr, AShr, UDiv, URem, SDiv, SRem, And, Or, Xor] {
                    let Some(result) = concrete(opcode, a, b) else { continue };
                    assert!(left.apply(opcode, right).may_be(result), "{a} {opcode} {b} of {left:?} and {right:?}");
                }
                let [signed_a, signed_b] = [a, b].map(|value| sign_extend(value, BITS));
                for (predicate, holds) in [
                    (Predicate::Eq, a == b),
                    (Predicate::Ne, a != b),
                    (Predicate::Ult, a < b),
                    (Predicate::Uge, a >= b),
                    (Predicate::Sle, signed_a <= signed_b),
                    (Predicate::Sgt, signed_a > signed_b),
                ] {
                    assert!(!holds || left.such_that(predicate, right).may_be(a), "{a} {predicate:?} {b}");
                }
                assert!(left.values().any(|value| value == a));
                assert!(left.cast(ZExt, 8).may_be(a));
                assert!(left.cast(SExt, 8).may_be(signed_a as u64 & 0xff));
                assert!(left.cast(Trunc, 3).may_be(a & 7));
            }
        }
    }
}
