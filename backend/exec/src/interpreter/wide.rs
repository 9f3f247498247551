//! Integers wider than 64 bits. They are rare, and no instruction has them, so they take a slow and simple path.

use gcndbg_passes::Flags;
use num_bigint::{BigInt, Sign};

use super::code::{Reg, Scalar};
use super::findings::What;
use super::shadow::{Cell, Shadow};
use super::wave::Machine;
use crate::layout;
use crate::ops::{Env, Format, Ty, float, lanes_of};
use crate::runtime::stop::Stop;

enum Failure {
    Poison(&'static str),
    Undefined,
    Unmodelled,
}

impl Machine<'_, '_> {
    pub fn wide(
        &mut self,
        name: &str,
        flags: Flags,
        sources: &[(Vec<Reg>, Scalar)],
        results: &[Reg],
        to: Scalar,
    ) -> Result<(), Stop> {
        let leaves = layout::words(to.bits().into(), 64);
        for lane in lanes_of(self.frame().active) {
            let (item, frame) = (self.wave.item(lane), self.wave.frame());
            let number = |regs: &[Reg]| {
                regs.iter().rfold(BigInt::ZERO, |high, reg| (high << 64_u32) + frame.get(*reg).lanes[lane])
            };
            let numbers: Vec<_> = sources.iter().map(|(regs, _)| number(regs)).collect();
            let shadows = sources.iter().flat_map(|(regs, _)| regs).map(|reg| frame.get(*reg).cell(lane).shadow);
            let doubt = shadows.clone().filter(|shadow| !shadow.is_exact()).map(|shadow| shadow.opening().1).max();
            let mut cause = shadows.filter_map(|shadow| shadow.cause()).max();
            let result = evaluate(name, flags, &numbers, sources[0].1, to);
            let shown = || numbers.iter().map(|number| format!("{number:#x}")).collect::<Vec<_>>().join(" and ");
            match &result {
                Ok(_) => {}
                Err(Failure::Unmodelled) => return Err(self.unmodelled(&format!("{name} of more than 64 bits"))),
                Err(Failure::Undefined) => self
                    .memory
                    .findings
                    .undefined(self.site, item, || What::Words(format!("cannot divide {}", shown()))),
                Err(Failure::Poison(promise)) => {
                    let what = || What::Words(format!("breaks {promise} with {}", shown()));
                    cause = cause.or_else(|| Some(self.memory.findings.poison(self.site, item, what)));
                }
            }
            let words = unsigned(&result.unwrap_or_default(), to.bits()).to_u64_digits().1;
            for (index, (reg, leaf)) in results.iter().zip(&leaves).enumerate() {
                let open = doubt.map_or(Shadow::EXACT, |doubt| Shadow::open(leaf.ty.mask(), doubt));
                let shadow = cause.map_or(open, |cause| Shadow::poison(cause, leaf.ty));
                frame.get_mut(*reg).set(lane, Cell { bits: words.get(index).copied().unwrap_or(0), shadow });
            }
        }
        Ok(())
    }
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }
}

fn unsigned(value: &BigInt, bits: u32) -> BigInt {
    value & ((BigInt::from(1) << bits) - 1)
}

fn signed(value: &BigInt, bits: u32) -> BigInt {
    let value = unsigned(value, bits);
    if value.bit(u64::from(bits) - 1) { value - (BigInt::from(1) << bits) } else { value }
}

fn low_word(value: &BigInt) -> u64 {
    value.iter_u64_digits().next().unwrap_or(0)
}

/// `name` is an opcode, a predicate, or an intrinsic's without `llvm.`.
fn evaluate(name: &str, flags: Flags, sources: &[BigInt], from: Scalar, to: Scalar) -> Result<BigInt, Failure> {
    let bits = from.bits();
    let is_signed =
        name.starts_with('s') && !matches!(name, "sub" | "shl") || matches!(name, "ashr" | "abs" | "fptosi");
    let view =
        |value: &BigInt, is_signed: bool, bits| if is_signed { signed(value, bits) } else { unsigned(value, bits) };
    let operands = |is_signed| [0, 1].map(|index| view(sources.get(index).unwrap_or(&BigInt::ZERO), is_signed, bits));
    let [a, b] = operands(is_signed);
    let fits = |value: &BigInt, is_signed| view(value, is_signed, to.bits()) == *value;
    let amount = || {
        u32::try_from(&sources[1]).ok().filter(|&amount| amount < bits).ok_or(Failure::Poison("the width of its shift"))
    };
    let exactly = |operation: &str, [a, b]: [BigInt; 2]| match operation {
        "add" => Ok(a + b),
        "sub" => Ok(a - b),
        "mul" => Ok(a * b),
        "shl" => Ok(a << amount()?),
        "trunc" => Ok(a),
        _ => Err(Failure::Unmodelled),
    };
    let unless = |broken: bool, promise, value: BigInt| if broken { Err(Failure::Poison(promise)) } else { Ok(value) };
    let zero_is_poison = || a == BigInt::ZERO && sources[1] != BigInt::ZERO;
    Ok(match (name, from, to) {
        ("add" | "sub" | "mul" | "shl" | "trunc", ..) => {
            let breaks =
                |flag, is_signed| Ok(flags.contains(flag) && !fits(&exactly(name, operands(is_signed))?, is_signed));
            unless(breaks(Flags::NUW, false)? || breaks(Flags::NSW, true)?, "nuw or nsw", exactly(name, [a, b])?)?
        }
        ("udiv" | "sdiv" | "urem" | "srem", ..) if b == BigInt::ZERO || !fits(&(&a / &b), is_signed) => {
            return Err(Failure::Undefined);
        }
        ("udiv" | "sdiv", ..) => unless(flags.contains(Flags::EXACT) && &a % &b != BigInt::ZERO, "exact", a / b)?,
        ("urem" | "srem", ..) => a % b,
        ("lshr" | "ashr", ..) => {
            unless(flags.contains(Flags::EXACT) && unsigned(&a, amount()?) != BigInt::ZERO, "exact", a >> amount()?)?
        }
        ("and", ..) => a & b,
        ("or", ..) => unless(flags.contains(Flags::DISJOINT) && &a & &b != BigInt::ZERO, "disjoint", a | b)?,
        ("xor", ..) => a ^ b,
        ("zext" | "sext", ..) => unless(flags.contains(Flags::NNEG) && a.bit(u64::from(bits) - 1), "nneg", a)?,
        ("eq", ..) => (a == b).into(),
        ("ne", ..) => (a != b).into(),
        ("ult" | "slt", ..) => (a < b).into(),
        ("ule" | "sle", ..) => (a <= b).into(),
        ("ugt" | "sgt", ..) => (a > b).into(),
        ("uge" | "sge", ..) => (a >= b).into(),
        ("ucmp" | "scmp", ..) => (a.cmp(&b) as i8).into(),
        ("umin" | "smin", ..) => a.min(b),
        ("umax" | "smax", ..) => a.max(b),
        ("abs", ..) => unless(
            sources[1] != BigInt::ZERO && a.sign() == Sign::Minus && !fits(&-&a, true),
            "its promise",
            a.magnitude().clone().into(),
        )?,
        ("ctpop", ..) => a.magnitude().count_ones().into(),
        ("ctlz", ..) => unless(zero_is_poison(), "its promise", (u64::from(bits) - a.bits()).into())?,
        ("cttz", ..) => unless(zero_is_poison(), "its promise", a.trailing_zeros().unwrap_or(bits.into()).into())?,
        ("bitreverse" | "bswap", ..) => {
            let unit = if name == "bswap" { 8 } else { 1 };
            (0..bits / unit)
                .fold(BigInt::ZERO, |reversed, place| (reversed << unit) + unsigned(&(&a >> (place * unit)), unit))
        }
        ("fshl" | "fshr", ..) => {
            let amount = low_word(&(&sources[2] % bits)) as u32;
            ((a << bits) + b) >> if name == "fshl" { bits - amount } else { amount }
        }
        (.., Scalar::Float(format)) => to_float(&a, format).into(),
        (_, Scalar::Float(format), _) => {
            let value = format.decode(low_word(&sources[0])).trunc().to_bits();
            let (exponent, sign) = (Format::Double.exponent(value) - 1075, if value >> 63 == 0 { 1 } else { -1 });
            let digits = BigInt::from(value & crate::ops::ones(52) | 1 << 52);
            let whole = (if exponent < 0 { digits >> -exponent } else { digits << exponent }) * sign;
            unless(!f64::from_bits(value).is_finite() || !fits(&whole, is_signed), "the range of its result", whole)?
        }
        _ => match name[1..].split_once('.') {
            Some((operation, "with.overflow")) => {
                (view(&exactly(operation, operands(is_signed))?, is_signed, bits) != exactly(operation, [a, b])?).into()
            }
            Some((operation, "sat")) => {
                let least = if is_signed { BigInt::from(-1) << (bits - 1) } else { BigInt::ZERO };
                exactly(operation, [a, b])?.clamp(least.clone(), least + unsigned(&BigInt::from(-1), bits))
            }
            _ => return Err(Failure::Unmodelled),
        },
    })
}

/// The top 62 bits, with the last set if any below it is, round as the whole would.
fn to_float(value: &BigInt, format: Format) -> u64 {
    let dropped = value.bits().saturating_sub(62);
    let top = low_word(&BigInt::from(value.magnitude() >> dropped))
        | u64::from(value.trailing_zeros().is_some_and(|zeros| zeros < dropped));
    let top = if value.sign() == Sign::Minus { top.wrapping_neg() } else { top };
    let rounded = float::FROM_INTEGER.once(Env::new(Ty::Signed(64), Ty::Float(format)), [top, 0, 0]);
    float::LDEXP.once(Env::of(Ty::Float(format)).with(32), [rounded, dropped, 0])
}
