//! Integers wider than 64 bits. They are rare, and no instruction has them, so they take a slow and simple path.

use gcndbg_passes::Flags;
use num_bigint::BigInt;

use super::Interpreter;
use crate::interpreter::code::{Reg, WideOp, WideType};
use crate::interpreter::findings::Problem;
use crate::interpreter::opcode::{Arithmetic, FloatOp, IntOp, ScalarOp, Sign};
use crate::interpreter::shadow::{LaneValue, Shadow};
use crate::layout;
use crate::ops::{EQUAL, Env, Format, GREATER, LESS, Ty, float, lanes_of, ones};
use crate::runtime::stop::Stop;

enum Failure {
    /// With the promise that is broken.
    Poison(&'static str),
    NoQuotient,
    Unmodelled,
}

type Evaluated = Result<BigInt, Failure>;

impl Interpreter<'_, '_> {
    pub fn wide(&mut self, wide: &WideOp) -> Result<(), Stop> {
        let leaves = layout::words(wide.to.bits().into(), 64);
        for lane in lanes_of(self.frame().active) {
            let item = self.wave.item(lane);
            let frame = self.wave.frame();
            let number = |regs: &Vec<Reg>| {
                regs.iter().rfold(BigInt::ZERO, |high, reg| (high << 64_u32) + frame.get(*reg).lanes[lane])
            };
            let numbers: Vec<_> = wide.sources.iter().map(number).collect();
            let shadows = wide.sources.iter().flatten().map(|reg| frame.get(*reg).lane(lane).shadow);
            let reason =
                shadows.clone().filter(|shadow| !shadow.is_exact()).map(|shadow| shadow.nondeterminism()).max();
            let mut cause = shadows.filter_map(|shadow| shadow.cause()).max();
            let result = evaluate(wide, &numbers);
            let shown = || numbers.iter().map(|number| format!("{number:#x}")).collect::<Vec<_>>().join(" and ");
            let findings = &mut self.memory.findings;
            match &result {
                Ok(_) => {}
                Err(Failure::Unmodelled) => return Err(self.unmodelled("this operation on more than 64 bits")),
                Err(Failure::NoQuotient) => {
                    findings.undefined(self.site, item, || Problem::Other(format!("cannot divide {}", shown())))
                }
                Err(Failure::Poison(promise)) => {
                    let what = || Problem::Other(format!("breaks {promise} with {}", shown()));
                    cause = cause.or_else(|| Some(findings.poison(self.site, item, what)));
                }
            }
            let (_, words) = wrapped(&result.unwrap_or_default(), Sign::Unsigned, wide.to.bits()).to_u64_digits();
            for (index, (reg, leaf)) in wide.results.iter().zip(&leaves).enumerate() {
                let open = reason.map_or(Shadow::EXACT, |reason| Shadow::open(leaf.ty.mask(), reason));
                let shadow = cause.map_or(open, |cause| Shadow::poison(cause, leaf.ty));
                frame.get_mut(*reg).set(lane, LaneValue { bits: words.get(index).copied().unwrap_or(0), shadow });
            }
        }
        Ok(())
    }
}

impl WideType {
    fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }
}

/// `sources` are unsigned. The result may have either sign, and is then cut to its width.
fn evaluate(wide: &WideOp, sources: &[BigInt]) -> Evaluated {
    match (wide.op, wide.from, wide.to) {
        (ScalarOp::Int(op), WideType::Int(bits), WideType::Int(to)) => on_integers(op, wide.flags, sources, bits, to),
        (ScalarOp::Float(FloatOp::FromInt(sign)), WideType::Int(bits), WideType::Float(format)) => {
            Ok(to_float(&wrapped(&sources[0], sign, bits), format).into())
        }
        (ScalarOp::Float(FloatOp::ToInt(sign)), WideType::Float(format), WideType::Int(bits)) => {
            let value = format.decode(low_word(&sources[0]));
            let integer = truncated(value);
            poison_if(!value.is_finite() || !fits(&integer, sign, bits), "the range of its result", integer)
        }
        (ScalarOp::Float(FloatOp::ToIntSaturating(sign)), WideType::Float(format), WideType::Int(bits)) => {
            let value = format.decode(low_word(&sources[0]));
            Ok(if value.is_nan() { BigInt::ZERO } else { saturated(truncated(value), sign, bits) })
        }
        _ => Err(Failure::Unmodelled),
    }
}

/// The first source has `bits` bits, and the result `result_bits`.
fn on_integers(op: IntOp, flags: Flags, sources: &[BigInt], bits: u32, result_bits: u32) -> Evaluated {
    let sign = if matches!(op, IntOp::Ashr | IntOp::Abs) { Sign::Signed } else { op.sign() };
    let operands = |sign| [0, 1].map(|index| wrapped(sources.get(index).unwrap_or(&BigInt::ZERO), sign, bits));
    let [a, b] = operands(sign);
    let amount = || {
        u32::try_from(&sources[1]).ok().filter(|&amount| amount < bits).ok_or(Failure::Poison("the width of its shift"))
    };
    // The result as if no type bounded it. A `trunc` has no arithmetic.
    let exact = |arithmetic: Option<Arithmetic>, sign| {
        let [a, b] = operands(sign);
        Ok(match arithmetic {
            Some(Arithmetic::Add) => a + b,
            Some(Arithmetic::Sub) => a - b,
            Some(Arithmetic::Mul) => a * b,
            Some(Arithmetic::Shl) => a << amount()?,
            None => a,
        })
    };
    let wrapping = |arithmetic| {
        let breaks = |flag, sign| Ok(flags.contains(flag) && !fits(&exact(arithmetic, sign)?, sign, result_bits));
        let is_broken = breaks(Flags::NUW, Sign::Unsigned)? || breaks(Flags::NSW, Sign::Signed)?;
        poison_if(is_broken, "nuw or nsw", exact(arithmetic, sign)?)
    };
    let is_exact = flags.contains(Flags::EXACT);
    let makes_promise = || sources[1] != BigInt::ZERO;
    match op {
        IntOp::Wrapping(arithmetic) => wrapping(Some(arithmetic)),
        IntOp::Trunc => wrapping(None),
        IntOp::Overflows(arithmetic, _) => Ok((!fits(&exact(Some(arithmetic), sign)?, sign, bits)).into()),
        IntOp::Saturating(arithmetic, _) => Ok(saturated(exact(Some(arithmetic), sign)?, sign, bits)),
        IntOp::Div(_) | IntOp::Rem(_) if b == BigInt::ZERO || !fits(&(&a / &b), sign, bits) => Err(Failure::NoQuotient),
        IntOp::Div(_) => poison_if(is_exact && &a % &b != BigInt::ZERO, "exact", a / b),
        IntOp::Rem(_) => Ok(a % b),
        IntOp::Lshr | IntOp::Ashr => {
            let shifted_out = wrapped(&a, Sign::Unsigned, amount()?);
            poison_if(is_exact && shifted_out != BigInt::ZERO, "exact", a >> amount()?)
        }
        IntOp::And => Ok(a & b),
        IntOp::Or => poison_if(flags.contains(Flags::DISJOINT) && &a & &b != BigInt::ZERO, "disjoint", a | b),
        IntOp::Xor => Ok(a ^ b),
        IntOp::Extend(_) => poison_if(flags.contains(Flags::NNEG) && a.bit(u64::from(bits) - 1), "nneg", a),
        IntOp::Compare(predicate) => {
            let relation = match a.cmp(&b) {
                std::cmp::Ordering::Less => LESS,
                std::cmp::Ordering::Equal => EQUAL,
                std::cmp::Ordering::Greater => GREATER,
            };
            Ok((IntOp::relations(predicate).ok_or(Failure::Unmodelled)? & relation != 0).into())
        }
        IntOp::ThreeWayCompare(_) => Ok((a.cmp(&b) as i8).into()),
        IntOp::Min(_) => Ok(a.min(b)),
        IntOp::Max(_) => Ok(a.max(b)),
        IntOp::Abs => {
            let magnitude = BigInt::from(a.magnitude().clone());
            poison_if(makes_promise() && !fits(&magnitude, sign, bits), "its promise", magnitude)
        }
        IntOp::Ctpop => Ok(a.magnitude().count_ones().into()),
        IntOp::Ctlz | IntOp::Cttz => {
            let zeros =
                if op == IntOp::Ctlz { u64::from(bits) - a.bits() } else { a.trailing_zeros().unwrap_or(bits.into()) };
            poison_if(a == BigInt::ZERO && makes_promise(), "its promise", zeros.into())
        }
        IntOp::Bitreverse | IntOp::Bswap => {
            let unit = if op == IntOp::Bswap { 8 } else { 1 };
            let units = (0..bits / unit).map(|position| wrapped(&(&a >> (position * unit)), Sign::Unsigned, unit));
            Ok(units.fold(BigInt::ZERO, |reversed, next| (reversed << unit) + next))
        }
        IntOp::Fshl | IntOp::Fshr => {
            let amount = low_word(&(&sources[2] % bits)) as u32;
            Ok(((a << bits) + b) >> if op == IntOp::Fshl { bits - amount } else { amount })
        }
    }
}

fn poison_if(is_broken: bool, promise: &'static str, value: BigInt) -> Evaluated {
    if is_broken { Err(Failure::Poison(promise)) } else { Ok(value) }
}

/// The low bits of a number, as an integer of that width and signedness.
fn wrapped(value: &BigInt, sign: Sign, bits: u32) -> BigInt {
    let modulus: BigInt = BigInt::from(1) << bits;
    let low: BigInt = value & (&modulus - 1);
    if sign == Sign::Signed && low.bit(u64::from(bits) - 1) { low - modulus } else { low }
}

fn fits(value: &BigInt, sign: Sign, bits: u32) -> bool {
    wrapped(value, sign, bits) == *value
}

fn saturated(value: BigInt, sign: Sign, bits: u32) -> BigInt {
    let least = if sign == Sign::Signed { BigInt::from(-1) << (bits - 1) } else { BigInt::ZERO };
    let greatest = &least + (BigInt::from(1) << bits) - 1;
    value.clamp(least, greatest)
}

fn low_word(value: &BigInt) -> u64 {
    value.iter_u64_digits().next().unwrap_or(0)
}

/// A float without its fraction. An infinity gives 2^1024.
fn truncated(value: f64) -> BigInt {
    let fraction_bits = Format::Double.fraction_bits();
    let bits = value.to_bits();
    let exponent = Format::Double.exponent(bits) - Format::Double.bias() - fraction_bits as i32;
    let significand = BigInt::from(bits & ones(fraction_bits) | 1 << fraction_bits);
    let magnitude = if exponent < 0 { significand >> -exponent } else { significand << exponent };
    if value.is_sign_negative() { -magnitude } else { magnitude }
}

/// The nearest float. The top 62 bits, with the last set if any below it is, round as the whole number would.
fn to_float(value: &BigInt, format: Format) -> u64 {
    let dropped = value.bits().saturating_sub(62);
    let top = low_word(&BigInt::from(value.magnitude() >> dropped))
        | u64::from(value.trailing_zeros().is_some_and(|zeros| zeros < dropped));
    let top = if value.sign() == num_bigint::Sign::Minus { top.wrapping_neg() } else { top };
    let rounded = float::FROM_INTEGER.once(Env::new(Ty::Signed(64), Ty::Float(format)), [top, 0, 0]);
    float::LDEXP.once(Env::of(Ty::Float(format)).with(32), [rounded, dropped, 0])
}
