//! Operations on several small values in one word. The types in the environment are those of the elements.

use super::float::quieted;
use super::{Env, Format, Rounding, Ty, ones};

ops! {
    /// The immediate's two bits choose the high half of each source.
    PACK = |e, a, b| a >> (16 * (e.immediate & 1)) & 0xffff | b >> (8 * (e.immediate & 2)) << 16;
    /// It quiets a NaN in IEEE mode, and with an immediate of 1 in any mode.
    PACK_FLOATS = |e, a, b| {
        let half = |value| if e.ieee || e.immediate == 1 { quieted(e, value) } else { value };
        half(a) | half(b) << 16
    };
    TO_HIGH_HALF = |_, a| a << 16;
    PERM = |_, high, low, selectors| {
        let bytes = high << 32 | low;
        let byte = |selector: u64| match selector {
            0..8 => bytes >> (8 * selector) & 255,
            8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 255,
            12 => 0,
            _ => 255,
        };
        (0..4).fold(0, |word, place| word | byte(selectors >> (8 * place) & 255) << (8 * place))
    };
    /// The immediate numbers the dword of the result, and `from` has the width of an element.
    PERM_PK16 = |e, high, low, selectors| {
        let bits = e.from.bits();
        let table = u128::from(high) << if bits == 4 { 32 } else { 64 } | u128::from(low);
        let element = |place: u32| table >> (bits * (selectors >> (4 * place) & 15) as u32) & u128::from(e.from.mask());
        let elements = (0..16).fold(0, |elements, place| elements | element(place) << (bits * place));
        (elements >> (32 * e.immediate)) as u64
    };
    LERP = |_, a, b, c| {
        let byte = |shift: u64| (((a >> shift & 255) + (b >> shift & 255) + (c >> shift & 1)) / 2) << shift;
        byte(0) | byte(8) | byte(16) | byte(24)
    };
    /// The sum of absolute differences, shifted left by the immediate, plus the third source.
    SAD = |e, a, b, c| total(e, pairs(e, a, b).map(|(a, b)| (a - b).abs()).sum::<i128>() << e.immediate, c);
    /// The immediate is the byte of the first source at which to begin.
    MSAD = |e, a, b, c| {
        total(e, pairs(e, a >> (8 * e.immediate), b).filter(|&(_, b)| b != 0).map(|(a, b)| (a - b).abs()).sum(), c)
    };
    /// An immediate of 1 leaves out the bytes where the second source has 0.
    QSAD = |e, a, b, c| (0..4).fold(0, |sums, place| {
        let counts = |&(_, b): &(i128, i128)| e.immediate == 0 || b != 0;
        let bytes = pairs(Env::of(Ty::Unsigned(8)), a >> (8 * place), b).filter(counts);
        let env = Env { to: Ty::Unsigned(16), ..e };
        let sum = total(env, bytes.map(|(a, b)| (a - b).abs()).sum(), c >> (16 * place) & 0xffff);
        sums | (sum & 0xffff) << (16 * place)
    });
    /// The immediate's two bits give each source BF8.
    FP8_DOT = |e, a, b, c| {
        let factor = |word: u64, bit: u8, place: u64| {
            (if e.immediate & bit == 0 { Format::E4M3 } else { Format::E5M2 }).decode(word >> (8 * place) & 255)
        };
        e.round((0..4).fold(0.0, |sum, place| sum + factor(a, 1, place) * factor(b, 2, place)) + Format::Single.decode(c))
    };
    /// The immediate's two bits make each source signed.
    DOT = |e, a, b, c| {
        let kind = |bit: u8| if e.immediate & bit == 0 { e.from } else { e.from.signed() };
        total(e, elements(kind(1), a).zip(elements(kind(2), b)).map(|(a, b)| a * b).sum(), c)
    };
    /// An immediate of 1 flushes the factors. A sum of zero is positive, and a bf16 is the high half of the f32 sum.
    FLOAT_DOT = |e, a, b, c| {
        let factor = |half: u64| e.float(if e.immediate == 1 { e.format().flush(half) } else { half });
        let sum = 0.0 + factor(a & 0xffff) * factor(b & 0xffff) + factor(a >> 16) * factor(b >> 16);
        match e.to.format().unwrap_or(Format::Single) {
            Format::Bfloat => Format::Single.encode(sum + Format::Bfloat.decode(c), e.rounding) >> 16,
            format => e.round(sum + format.decode(c)),
        }
    };

    CONVERT_PAIR = |e, a, b| pair(e, a, b, |value| e.round(e.float(value)));
    /// Where the environment saturates, it does so for an infinity too.
    CONVERT_FINITE_PAIR = |e, a, b| pair(e, a, b, |value| {
        let value = e.float(value);
        e.round(if e.saturate { value.clamp(f64::MIN, f64::MAX) } else { value })
    });
    TRUNCATE_PAIR = |e, a, b| pair(e, a, b, |value| e.to.saturate(e.float(value) as i128) as u64);
    SATURATE_EACH = |e, a| elements(e.from, a).zip(0..).fold(0, |word, (value, place)| {
        word | (e.to.saturate(value) as u64 & e.to.mask()) << (place * e.to.bits())
    });
    ROUND_INTO_BYTE = |e, a, position, old| {
        let value = e.float(a);
        let rounded = match e.rounding {
            Rounding::Nearest => value.round_ties_even(),
            Rounding::Up => value.ceil(),
            Rounding::Down | Rounding::Zero => value.floor(),
        };
        let shift = 8 * (position & 3);
        old & !(255 << shift) | u64::from(rounded as u8) << shift
    };
    SATURATE_PAIR = |e, a, b| pair(e, a, b, |value| e.to.saturate(e.from.integer(value)) as u64);
    SHIFT_AND_SATURATE_PAIR = |e, a, b, shift| {
        pair(e, a, b, |value| e.to.saturate(e.from.integer(value) >> (shift & 31)) as u64)
    };
    NORMALIZE_PAIR = |e, a, b| pair(e, a, b, |value| {
        let largest = e.to.saturate(i128::MAX) as f64;
        e.to.saturate((e.float(value).clamp(-1.0, 1.0) * largest).round_ties_even() as i128) as u64
    });
    WIDEN_PAIR = |e, a| pair(e, a & 255, a >> 8 & 255, |value| e.round(e.float(value)));
}

fn elements(ty: Ty, word: u64) -> impl Iterator<Item = i128> {
    (0..32 / ty.bits()).map(move |index| ty.integer(word >> (index * ty.bits()) & ty.mask()))
}

fn pairs(env: Env, a: u64, b: u64) -> impl Iterator<Item = (i128, i128)> {
    elements(env.from, a).zip(elements(env.from, b))
}

fn total(env: Env, sum: i128, accumulator: u64) -> u64 {
    let exact = sum + env.to.integer(accumulator);
    (if env.saturate { env.to.saturate(exact) } else { exact }) as u64
}

fn pair(env: Env, low: u64, high: u64, convert: impl Fn(u64) -> u64) -> u64 {
    convert(low) & ones(env.to.bits()) | convert(high) << env.to.bits()
}
