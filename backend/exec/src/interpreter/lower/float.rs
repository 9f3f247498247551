//! Float instructions and intrinsics on one element, with the [`Tolerance`] that their flags and the target give them.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::builder::Test;
use super::{Lowered, Lowering, Operand, Qualifiers, scalar_type};
use crate::interpreter::code::{Guard, MicroOp, Reg, ShadowChange};
use crate::interpreter::opcode::{FloatOp, Sign, Unmodelled};
use crate::interpreter::shadow::{Curve, Nondeterminism, Propagation, Tolerance};
use crate::layout;
use crate::ops::alu::{Alu, Denormals, Precision};
use crate::ops::float::*;
use crate::ops::{Env, Format, Op, Ty, integer};

impl Lowering<'_> {
    pub fn float_op(&mut self, op: FloatOp, qualifiers: Qualifiers, operands: &[Operand], to: &Type) -> Lowered<Reg> {
        let Some((operation, curve, arity)) = definition(op) else {
            return self.in_two_steps(op, qualifiers, operands, to);
        };
        let operands = operands.get(..arity).ok_or(Unmodelled::Operation)?;
        let (sources, mut types): (Vec<_>, Vec<_>) = operands.iter().map(Operand::single).collect::<Lowered<_>>()?;
        let mut result_ty = scalar_type(to)?;
        match op {
            FloatOp::FromInt(sign) => types[0] = sign.of(types[0]),
            FloatOp::ToInt(sign) | FloatOp::ToIntSaturating(sign) => result_ty = sign.of(result_ty),
            _ => {}
        }
        let alu = Alu::new(operation, result_ty, &types);
        let alu = match op {
            FloatOp::Ldexp => alu.with(types[1].bits() as u8),
            FloatOp::Minimumnum | FloatOp::Maximumnum => Alu { env: Env { ieee: false, ..alu.env }, ..alu },
            FloatOp::IsFpclass => alu.denormals(Denormals::Kept),
            FloatOp::FptruncRound(rounding) => alu.rounding(rounding),
            FloatOp::Compare(predicate) => {
                Alu { precision: Precision::Fixed, ..alu.with(FloatOp::relations(predicate)) }
            }
            _ if curve == Curve::SignOnly => alu.ignoring_mode(),
            _ => alu,
        };
        let mut tolerance = self.tolerance(curve, qualifiers.flags);
        tolerance.environment = qualifiers.environment;
        tolerance.is_canonical = op == FloatOp::Canonicalize;
        if let Some(format) = result_ty.format() {
            self.allow_errors(&mut tolerance, op, qualifiers, format);
        }
        let result = self.run_float(alu, tolerance, qualifiers.flags, &sources);

        let shown = [(sources[0], types[0])];
        let marked = Some((result, result_ty));
        if let FloatOp::ToInt(_) = op {
            let does_not_fit = Test::new(FITS_NO_INTEGER, Env::new(types[0], result_ty), &sources);
            self.guard(does_not_fit, "the range of its result", &shown, marked);
        } else if qualifiers.flags.contains(Flags::NNEG) {
            self.guard(Test::new(integer::SIGNS_DIFFER, Env::of(types[0]), &sources), "nneg", &shown, marked);
        } else if op == FloatOp::FrexpExponent {
            return self.unspecified_unless_finite(result, &operands[0], to);
        }
        Ok(result)
    }

    fn unspecified_unless_finite(&mut self, result: Reg, source: &Operand, to: &Type) -> Lowered<Reg> {
        let classes = Operand::new(vec![self.number(class::NAN | class::INFINITY)], &Type::Integer(32));
        let operands = [source.clone(), classes];
        let is_not_finite = self.float_op(FloatOp::IsFpclass, Qualifiers::default(), &operands, &Type::Integer(1))?;
        let unspecified = self.unspecified(to, Nondeterminism::Unspecified)?[0];
        Ok(self.select(is_not_finite, unspecified, result, scalar_type(to)?))
    }

    /// The operations that first change one operand, and then do another operation.
    fn in_two_steps(&mut self, op: FloatOp, qualifiers: Qualifiers, operands: &[Operand], to: &Type) -> Lowered<Reg> {
        let (position, first, second) = match op {
            FloatOp::Powi => (1, FloatOp::FromInt(Sign::Signed), FloatOp::Pow),
            FloatOp::Lround => (0, FloatOp::Round, FloatOp::ToInt(Sign::Signed)),
            FloatOp::Lrint => (0, FloatOp::RoundEven, FloatOp::ToInt(Sign::Signed)),
            _ => return Err(Unmodelled::Operation),
        };
        let ty = &operands[0].ty;
        let changed = self.float_op(first, qualifiers, &operands[position..], ty)?;
        let mut operands = operands.to_vec();
        operands[position] = Operand::new(vec![changed], ty);
        let result = self.float_op(second, qualifiers, &operands, to)?;
        if op == FloatOp::Powi {
            return Ok(result);
        }
        // An integer that does not fit is any value, and not poison.
        Ok(self.with_changed_shadow(&Operand::new(vec![result], to), ShadowChange::Freeze)?[0])
    }

    /// An operation's own flags, with those that the function and the options give to all.
    fn effective(&self, own: Flags) -> Flags {
        own | self.float_settings.flags
    }

    /// The tolerance of an operation that is correctly rounded.
    pub fn tolerance(&self, curve: Curve, flags: Flags) -> Tolerance {
        Tolerance {
            curve,
            denormals: self.float_settings.denormals,
            ignores_zero_sign: self.effective(flags).contains(Flags::NSZ),
            ..Tolerance::default()
        }
    }

    /// Adds what approximation, reassociation and contraction allow.
    ///
    /// The errors are generous bounds on those of LLVM's expansions, since neither LangRef nor AMDGPUUsage gives all of them.
    fn allow_errors(&self, tolerance: &mut Tolerance, op: FloatOp, qualifiers: Qualifiers, format: Format) {
        use FloatOp::*;
        let flags = self.effective(qualifiers.flags);
        let is_approximate = flags.intersects(Flags::AFN | Flags::REASSOC);
        let reassociates = flags.contains(Flags::REASSOC);
        let is_library_function = matches!(op, Exp | Exp2 | Exp10 | Log | Log2 | Log10);
        let is_sum = matches!(op, Add | Sub | Fma | Fmuladd);
        // The error of an exponential grows with its argument, unless care is taken.
        let careless_ulps = if format.bits() == 16 { 32 } else { 256 };
        let ulps = match op {
            FastDiv => 3,
            Div if is_approximate || flags.contains(Flags::ARCP) => 3,
            Sqrt if is_approximate && format == Format::Double => 1 << 30,
            Sqrt if is_approximate => 2,
            Exp | Exp10 if is_approximate => careless_ulps,
            // A product of two may become one, of the rounded sum.
            Exp2 if reassociates => careless_ulps,
            // Two may become one, which neither rounds nor overflows in between.
            Ldexp if reassociates => 1,
            Pow => careless_ulps,
            // Each is one instruction, whose error AMDGPUUsage states.
            Exp2 | Log2 => 1,
            _ if is_library_function => 3,
            Fptrunc if is_approximate => 1,
            _ => 0,
        };
        tolerance.ulps = ulps;
        if reassociates && (is_sum || op == Mul) {
            tolerance.reassociates = is_sum;
            tolerance.ulps = 2;
        }
        let covers_all_values = !is_approximate && (is_library_function || op == Sqrt);
        tolerance.moderate_only = tolerance.ulps > 0 && !covers_all_values;
        if op == Rem && is_approximate {
            // It may be computed as the sum `x - trunc(x / y) * y`.
            tolerance.curve = Curve::Remainder;
            tolerance.reassociates = true;
            tolerance.moderate_only = true;
        }
        // Unlike the flags, this holds for values of any size.
        tolerance.ulps = tolerance.ulps.max(qualifiers.fpmath_ulps);
        tolerance.unrounded = flags.contains(Flags::CONTRACT) && (is_sum || matches!(op, Mul | Div | Sqrt | Fptrunc));
        if op == Fmuladd {
            tolerance.alternatives = if tolerance.denormals.are_kept(format) { &[MAD] } else { &[MAD, MAD_FTZ] };
        }
    }

    /// Runs a float operation, and then holds its sources and its result to `nnan` and `ninf`.
    pub fn run_float(&mut self, alu: Alu, tolerance: Tolerance, flags: Flags, sources: &[Reg]) -> Reg {
        let typed_sources: Vec<_> = sources.iter().copied().zip(alu.sources.iter().copied()).collect();
        let result_ty = alu.result;
        let result = self.run(alu, Propagation::Float(tolerance), sources);
        for (value, ty) in typed_sources.into_iter().chain([(result, result_ty)]) {
            for (flag, promise, classes) in [(Flags::NNAN, "nnan", class::NAN), (Flags::NINF, "ninf", class::INFINITY)]
            {
                if self.effective(flags).contains(flag) && ty.format().is_some() {
                    // LangRef does not say what breaking the function's attribute leads to.
                    let promise = flags.contains(flag).then_some(promise);
                    self.exclude_classes(classes, promise, (value, ty), (result, result_ty));
                }
            }
        }
        result
    }

    /// Marks `result` where `value` is in one of the classes. See [`Guard::promise`].
    pub fn exclude_classes(
        &mut self,
        classes: u64,
        promise: Option<&'static str>,
        value: (Reg, Ty),
        result: (Reg, Ty),
    ) {
        let (reg, ty) = value;
        let sources = [reg, self.number(classes), Reg::ZERO];
        let guard =
            Guard { broken: CLASS, env: Env::of(ty), sources, promise, shown: vec![value], value: Some(result) };
        self.emit(MicroOp::Guard(guard));
    }

    /// Applies the fast-math flags of a `select` or a call to its result.
    pub fn fast_math_value(&mut self, value: Operand, flags: Flags) -> Lowered {
        let element = layout::element(&value.ty);
        if !self.effective(flags).intersects(Flags::NNAN | Flags::NINF | Flags::NSZ)
            || layout::format(element).is_none()
        {
            return Ok(value.regs);
        }
        let ty = scalar_type(element)?;
        let tolerance = self.tolerance(Curve::SignOnly, flags);
        let copy = Alu::new(integer::MOVE, ty, &[ty]).ignoring_mode();
        Ok(value.regs.iter().map(|&reg| self.run_float(copy.clone(), tolerance, flags, &[reg])).collect())
    }
}

/// What an operation computes, its curve, and how many sources it has. `None` for one that takes two steps.
fn definition(op: FloatOp) -> Option<(Op, Curve, usize)> {
    use Curve::*;
    Some(match op {
        FloatOp::Neg => (NEGATE, SignOnly, 1),
        FloatOp::Abs => (ABSOLUTE, SignOnly, 1),
        FloatOp::CopySign => (COPY_SIGN, SignOnly, 2),
        FloatOp::Add => (ADD, Monotonic, 2),
        FloatOp::Sub => (SUBTRACT, Monotonic, 2),
        FloatOp::Mul => (MULTIPLY, Monotonic, 2),
        FloatOp::Div | FloatOp::FastDiv => (DIVIDE, Monotonic, 2),
        FloatOp::Rem => (REMAINDER, Discontinuous, 2),
        FloatOp::Fma | FloatOp::Fmuladd => (FMA, Monotonic, 3),
        FloatOp::Sqrt => (SQUARE_ROOT, Monotonic, 1),
        FloatOp::Ldexp => (LDEXP, Monotonic, 2),
        FloatOp::FrexpMantissa => (FREXP_MANT, Discontinuous, 1),
        FloatOp::FrexpExponent => (FREXP_EXP, Discontinuous, 1),
        FloatOp::Floor => (FLOOR, Monotonic, 1),
        FloatOp::Ceil => (CEILING, Monotonic, 1),
        FloatOp::Trunc => (TRUNCATE, Monotonic, 1),
        FloatOp::RoundEven => (ROUND_EVEN, Monotonic, 1),
        FloatOp::Round => (ROUND_AWAY, Monotonic, 1),
        FloatOp::Minnum | FloatOp::Minimumnum => (MIN, Monotonic, 2),
        FloatOp::Maxnum | FloatOp::Maximumnum => (MAX, Monotonic, 2),
        FloatOp::Minimum => (MINIMUM, Monotonic, 2),
        FloatOp::Maximum => (MAXIMUM, Monotonic, 2),
        FloatOp::Canonicalize => (CANONICALIZE, Monotonic, 1),
        FloatOp::IsFpclass => (CLASS, Comparison, 2),
        FloatOp::Compare(_) => (COMPARE, Comparison, 2),
        FloatOp::Fpext | FloatOp::Fptrunc | FloatOp::FptruncRound(_) => (CONVERT, Monotonic, 1),
        FloatOp::FromInt(_) => (FROM_INTEGER, Monotonic, 1),
        FloatOp::ToInt(_) | FloatOp::ToIntSaturating(_) => (TO_INTEGER, Monotonic, 1),
        FloatOp::Exp => (EXP, Monotonic, 1),
        FloatOp::Exp2 => (EXP2, Monotonic, 1),
        FloatOp::Exp10 => (EXP10, Monotonic, 1),
        FloatOp::Log => (LOG, Monotonic, 1),
        FloatOp::Log2 => (LOG2, Monotonic, 1),
        FloatOp::Log10 => (LOG10, Monotonic, 1),
        FloatOp::Sin => (SINE, Periodic, 1),
        FloatOp::Cos => (COSINE, Periodic, 1),
        FloatOp::Pow => (POWER, Discontinuous, 2),
        FloatOp::Lround | FloatOp::Lrint | FloatOp::Powi => return None,
    })
}
