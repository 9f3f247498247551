//! Operations on integers. Where signedness matters, it is that of the sources' type.

use super::{EQUAL, Env, GREATER, LESS, ones, sign_extend};

ops! {
    MOVE = |_, a| a;
    EXTEND = |e, a| e.from.extend(a);
    NOT = |_, a| !a;
    AND = |_, a, b| a & b;
    OR = |_, a, b, c| a | b | c;
    XOR = |_, a, b, c| a ^ b ^ c;
    NAND = |_, a, b| !(a & b);
    NOR = |_, a, b| !(a | b);
    XNOR = |_, a, b| !(a ^ b);
    AND_NOT = |_, a, b| a & !b;
    OR_NOT = |_, a, b| a | !b;
    AND_OR = |_, a, b, c| a & b | c;
    /// The second source where the third is set, and the first elsewhere.
    CNDMASK = |_, a, b, c| if c == 0 { a } else { b };
    BFI = |_, a, b, c| a & b | !a & c;
    BITOP3 = |e, a, b, c| {
        let pick = |value: u64, set: u8| if set == 0 { !value } else { value };
        let rows = (0..8).filter(|row| e.immediate >> row & 1 == 1);
        rows.fold(0, |result, row| result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
    };

    SHIFT_LEFT = |e, a, b| a << amount(e, b);
    SHIFT_RIGHT = |e, a, b| a >> amount(e, b);
    SHIFT_RIGHT_SIGNED = |e, a, b| (sign_extend(a, e.from.bits()) >> amount(e, b)) as u64;
    LSHL_ADD = |e, a, b, c| (a << amount(e, b)).wrapping_add(c);
    /// `v_lshl_add_u64` reads only three bits of its shift, and takes one of more than 4 for 0.
    SHORT_LSHL_ADD = |_, a, b, c| (if b % 8 <= 4 { a << (b % 8) } else { a }).wrapping_add(c);
    LSHL_OR = |e, a, b, c| a << amount(e, b) | c;
    ADD_LSHL = |e, a, b, c| a.wrapping_add(b) << amount(e, c);
    /// The shift is the immediate.
    LSHL_N_ADD = |e, a, b| (a << e.immediate) + b;
    LSHL_N_ADD_CARRIES = |e, a, b| u64::from((a << e.immediate) + b > e.from.mask());
    FUNNEL_LEFT = |e, a, b, c| ((joined(e, a, b) << (c % u64::from(e.from.bits()))) >> e.from.bits()) as u64;
    FUNNEL_RIGHT = |e, a, b, c| (joined(e, a, b) >> (c % u64::from(e.from.bits()))) as u64;
    ALIGNBYTE = |e, a, b, c| (joined(e, a, b) >> (c % 4 * 8)) as u64;

    ADD = |_, a, b, c| a.wrapping_add(b).wrapping_add(c);
    SUBTRACT = |_, a, b, c| a.wrapping_sub(b).wrapping_sub(c);
    XAD = |_, a, b, c| (a ^ b).wrapping_add(c);
    MULTIPLY_ADD = |e, a, b, c| e.from.extend(a).wrapping_mul(e.from.extend(b)).wrapping_add(c);
    MULTIPLY_HIGH = |e, a, b| (product(e, a, b) >> e.to.bits()) as u64;
    DIVIDE = |e, a, b| e.from.integer(a).checked_div(e.from.integer(b)).unwrap_or(0) as u64;
    REMAINDER = |e, a, b| e.from.integer(a).checked_rem(e.from.integer(b)).unwrap_or(0) as u64;
    ABSOLUTE = |e, a| sign_extend(a, e.from.bits()).unsigned_abs();
    ABSOLUTE_DIFFERENCE = |e, a, b| sign_extend(a.wrapping_sub(b), e.from.bits()).unsigned_abs();

    ADD_SATURATING = |e, a, b, c| e.to.saturate(sum(e, a, b, c)) as u64;
    SUBTRACT_SATURATING = |e, a, b, c| e.to.saturate(difference(e, a, b, c)) as u64;
    MULTIPLY_ADD_SATURATING = |e, a, b, c| e.to.saturate(product(e, a, b) + e.to.integer(c)) as u64;
    SHIFT_LEFT_SATURATING = |e, a, b| e.to.saturate(e.from.integer(a) << amount(e, b)) as u64;

    ADD_OVERFLOWS = |e, a, b, c| overflows(e, sum(e, a, b, c));
    SUBTRACT_OVERFLOWS = |e, a, b, c| overflows(e, difference(e, a, b, c));
    MULTIPLY_OVERFLOWS = |e, a, b| e.from.integer(a).checked_mul(e.from.integer(b)).map_or(1, |all| overflows(e, all));
    MULTIPLY_ADD_CARRIES = |e, a, b, c| ((product(e, a, b) + e.to.integer(c)) >> 64) as u64 & 1;
    SHIFT_OVERFLOWS = |e, a, b| overflows(e, e.from.integer(a) << amount(e, b));
    NARROWING_OVERFLOWS = |e, a| overflows(e, e.from.integer(a));
    DIVISION_FAILS = |e, a, b| e.from.integer(a).checked_div(e.from.integer(b)).map_or(1, |all| overflows(e, all));
    SHIFT_IS_TOO_FAR = |e, _, b| u64::from(b >= e.from.bits().into());
    BITS_SHIFTED_OUT = |e, a, b| a & ones(amount(e, b));
    SIGNS_DIFFER = |e, a, b| (a ^ b) & e.from.top_bit();

    COMPARE = |e, a, b| {
        let a = rank(e, a);
        let b = rank(e, b);
        u64::from(e.immediate & if a < b { LESS } else if a == b { EQUAL } else { GREATER } != 0)
    };
    THREE_WAY = |e, a, b| rank(e, a).cmp(&rank(e, b)) as i64 as u64;
    MIN = |e, a, b| min(e, a, b);
    MAX = |e, a, b| max(e, a, b);
    MIN3 = |e, a, b, c| min(e, min(e, a, b), c);
    MAX3 = |e, a, b, c| max(e, max(e, a, b), c);
    MIN_MAX = |e, a, b, c| max(e, min(e, a, b), c);
    MAX_MIN = |e, a, b, c| min(e, max(e, a, b), c);
    ADD_MAX = |e, a, b, c| max(e, e.from.saturate(sum(e, a, b, 0)) as u64 & e.from.mask(), c);
    ADD_MIN = |e, a, b, c| min(e, e.from.saturate(sum(e, a, b, 0)) as u64 & e.from.mask(), c);
    /// Under `clamp`, neither goes below 0.
    ADD_MAX_CLAMPED = |e, a, b, c| max(e, ADD_MAX.once(e, [a, b, c]), 0);
    ADD_MIN_CLAMPED = |e, a, b, c| max(e, ADD_MIN.once(e, [a, b, c]), 0);
    MED3 = |e, a, b, c| max(e, min(e, a, b), min(e, max(e, a, b), c));

    COUNT_ONES = |_, a, b| u64::from(a.count_ones()) + b;
    COUNT_ZEROS = |e, a| (e.from.bits() - a.count_ones()).into();
    LEADING_ZEROS = |e, a| leading_zeros(e, a);
    TRAILING_ZEROS = |e, a| a.trailing_zeros().min(e.from.bits()).into();
    /// The hardware's counts give -1 when there is nothing to find.
    FFBH = |e, a| {
        let differing = if e.from.integer(a) < 0 { !a & e.from.mask() } else { a };
        if differing == 0 { u64::MAX } else { leading_zeros(e, differing) }
    };
    FFBL = |_, a| if a == 0 { u64::MAX } else { a.trailing_zeros().into() };
    /// The third source is the lane, and the immediate is the first lane of the mask.
    MBCNT = |e, a, b, c| u64::from((a << e.immediate & ones(c as u32)).count_ones()) + b;
    PERMLANE_IDX_GEN = |_, index, size, lane| {
        let within_group = size.wrapping_sub(1);
        (lane & !within_group | index & 63 & within_group) << 2
    };
    REVERSE_BITS = |e, a| a.reverse_bits() >> (64 - e.from.bits());
    REVERSE_BYTES = |e, a| a.swap_bytes() >> (64 - e.from.bits());
    BFE = |e, a, b, c| field(e, a, amount(e, b), amount(e, c));
    /// The scalar form, with offset and width in one source.
    S_BFE = |e, a, b| field(e, a, amount(e, b), (b >> 16 & 127).min(64) as u32);
    BFM = |e, a, b| ones(a as u32 % e.to.bits()) << (b as u32 % e.to.bits());
    /// The immediate is the value that the bit gets, or is tested for.
    BITSET = |e, a, b| b & !(1 << (a as u32 % e.to.bits())) | u64::from(e.immediate) << (a as u32 % e.to.bits());
    BITCMP = |e, a, b| u64::from(a >> amount(e, b) & 1 == u64::from(e.immediate));
    WQM = |_, a| ((a | a >> 1 | a >> 2 | a >> 3) & 0x1111_1111_1111_1111) * 15;
    QUADMASK = |_, a| (0..16).fold(0, |mask, quad| mask | u64::from(a >> (4 * quad) & 15 != 0) << quad);
    BITREPLICATE = |_, a| (0..32).fold(0, |pairs, bit| pairs | ((a >> bit & 1) * 3) << (2 * bit));
}

/// The hardware reads only the low bits of a shift. In IR a larger one is poison.
#[inline(always)]
fn amount(env: Env, value: u64) -> u32 {
    value as u32 & (env.from.bits().next_power_of_two() - 1)
}

#[inline(always)]
fn rank(env: Env, value: u64) -> u64 {
    value ^ env.from.sign()
}

#[inline(always)]
fn min(env: Env, a: u64, b: u64) -> u64 {
    if rank(env, a) < rank(env, b) { a } else { b }
}

#[inline(always)]
fn max(env: Env, a: u64, b: u64) -> u64 {
    if rank(env, a) > rank(env, b) { a } else { b }
}

fn joined(env: Env, high: u64, low: u64) -> u128 {
    u128::from(high) << env.from.bits() | u128::from(low)
}

fn sum(env: Env, a: u64, b: u64, carry: u64) -> i128 {
    env.from.integer(a) + env.from.integer(b) + i128::from(carry)
}

fn difference(env: Env, a: u64, b: u64, borrow: u64) -> i128 {
    env.from.integer(a) - env.from.integer(b) - i128::from(borrow)
}

fn product(env: Env, a: u64, b: u64) -> i128 {
    env.from.integer(a).wrapping_mul(env.from.integer(b))
}

fn overflows(env: Env, exact: i128) -> u64 {
    u64::from(env.to.saturate(exact) != exact)
}

fn leading_zeros(env: Env, value: u64) -> u64 {
    (value.leading_zeros() + env.from.bits() - 64).into()
}

fn field(env: Env, value: u64, offset: u32, width: u32) -> u64 {
    let bits = (env.from.integer(value) >> offset) as u64 & ones(width);
    if width > 0 && env.from.sign() != 0 { sign_extend(bits, width) as u64 } else { bits }
}
