//! Float instructions and intrinsics on one element, with the latitude that their flags and the target give them.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Instruction, Type};

use super::builder::Test;
use super::{Lowered, Lowering, Operand, scalar_type};
use crate::interpreter::code::{Action, Guard, Reg};
use crate::interpreter::latitude::{Latitude, Shape};
use crate::interpreter::spread::Spread;
use crate::layout;
use crate::ops::alu::{Alu, Denormals, Precision};
use crate::ops::float::*;
use crate::ops::{EQUAL, Env, Format, GREATER, LESS, Op, Rounding, Ty, UNORDERED, integer};
use crate::runtime::attributes;

/// Masks as `llvm.is.fpclass` takes them.
pub const NAN: u64 = 0b11;
pub const INFINITE: u64 = 1 << 2 | 1 << 9;

/// What the function's attributes allow each of its operations.
const ATTRIBUTES: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
    ("approx-func-fp-math", Flags::AFN),
    ("unsafe-fp-math", Flags::NSZ.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::AFN).union(Flags::REASSOC)),
];

/// By the name of an `fcmp` predicate.
pub fn real_relations(predicate: &str) -> Option<u8> {
    Some(match predicate {
        "false" => 0,
        "true" => 15,
        "ord" => LESS | EQUAL | GREATER,
        "uno" => UNORDERED,
        _ => {
            super::arithmetic::relations(predicate.get(1..)?)? | if predicate.starts_with('u') { UNORDERED } else { 0 }
        }
    })
}

impl Lowering<'_> {
    fn effective(&self, own: Flags) -> Flags {
        let granted = ATTRIBUTES
            .iter()
            .filter(|(name, _)| attributes::boolean(&self.function.attributes.function, name) == Some(true));
        let everywhere = if self.program.unit.contracts { Flags::CONTRACT } else { Flags::empty() };
        granted.fold(own | everywhere, |flags, (_, more)| flags | *more)
    }

    pub fn latitude(&self, shape: Shape, flags: Flags) -> Latitude {
        let flushes = ["denormal-fp-math-f32", "denormal-fp-math"];
        let flushes = flushes.map(|name| {
            attributes::denormal_mode(&self.function.attributes.function, name) != attributes::DenormalMode::IEEE
        });
        Latitude {
            shape,
            flushes,
            ignores_zero_sign: self.effective(flags).contains(Flags::NSZ),
            ..Latitude::default()
        }
    }

    /// Runs it, and then holds its sources and its result to `nnan` and `ninf`.
    pub fn run_real(&mut self, alu: Alu, latitude: Latitude, flags: Flags, sources: &[Reg]) -> Reg {
        let (types, result_ty) = (alu.sources.clone(), alu.result);
        let result = self.run(alu, Spread::Real(latitude), sources);
        for (&value, ty) in sources.iter().zip(types).chain([(&result, result_ty)]) {
            self.fast_math_guards(flags, (value, ty), (result, result_ty));
        }
        result
    }

    fn fast_math_guards(&mut self, flags: Flags, value: (Reg, Ty), result: (Reg, Ty)) {
        for (flag, promise, classes) in [(Flags::NNAN, "nnan", NAN), (Flags::NINF, "ninf", INFINITE)] {
            if self.effective(flags).contains(flag) && value.1.format().is_some() {
                // LangRef does not say what breaking the function's attribute leads to.
                self.exclude_classes(classes, flags.contains(flag).then_some(promise), value, result);
            }
        }
    }

    pub fn exclude_classes(
        &mut self,
        classes: u64,
        promise: Option<&'static str>,
        value: (Reg, Ty),
        result: (Reg, Ty),
    ) {
        let classes = self.number(classes);
        let (env, sources) = (Env::of(value.1), [value.0, classes, Reg::ZERO]);
        self.emit(Action::Guard(Guard {
            broken: CLASS,
            env,
            sources,
            promise,
            shown: vec![value],
            value: Some(result),
        }));
    }

    /// Applies the flags of a `select` or a call to its result.
    pub fn fast_math_value(&mut self, value: Operand, flags: Flags) -> Lowered {
        if !self.effective(flags).intersects(Flags::NNAN | Flags::NINF | Flags::NSZ)
            || layout::format(layout::element(&value.ty)).is_none()
        {
            return Ok(value.regs);
        }
        let (ty, latitude) = (scalar_type(layout::element(&value.ty))?, self.latitude(Shape::Sign, flags));
        let unchanged =
            || Alu { denormals: Denormals::Kept, precision: Precision::Fixed, ..Alu::new(integer::MOVE, ty, &[ty]) };
        Ok(value.regs.iter().map(|&reg| self.run_real(unchanged(), latitude, flags, &[reg])).collect())
    }

    pub fn real_comparison(&mut self, predicate: &str, instruction: &Instruction, operands: &[Operand]) -> Lowered {
        let ((a, ty), (b, _)) = (operands[0].single()?, operands[1].single()?);
        let relations = real_relations(predicate).ok_or_else(|| format!("the predicate {predicate}"))?;
        let latitude = self.latitude(Shape::Relation, instruction.flags);
        let alu = Alu { precision: Precision::Fixed, ..Alu::new(COMPARE, Ty::BIT, &[ty, ty]).with(relations) };
        Ok(vec![self.run_real(alu, latitude, instruction.flags, &[a, b])])
    }

    pub fn real(&mut self, name: &str, instruction: &Instruction, operands: &[Operand], to: &Type) -> Lowered<Reg> {
        use Shape::{Broken, Monotonic, Relation, Sign, Wave};
        let (op, shape, arity): (Op, _, usize) = match name {
            "fneg" => (NEGATE, Sign, 1),
            "fabs" => (ABSOLUTE, Sign, 1),
            "copysign" => (COPY_SIGN, Sign, 2),
            "fadd" => (ADD, Monotonic, 2),
            "fsub" => (SUBTRACT, Monotonic, 2),
            "fmul" => (MULTIPLY, Monotonic, 2),
            "fdiv" | "amdgcn.fdiv.fast" => (DIVIDE, Monotonic, 2),
            "frem" => (REMAINDER, Broken, 2),
            "fma" | "fmuladd" => (FMA, Monotonic, 3),
            "sqrt" => (SQUARE_ROOT, Monotonic, 1),
            "ldexp" => (LDEXP, Monotonic, 2),
            "frexp" | "frexp.mantissa" => (FREXP_MANT, Broken, 1),
            "frexp.exponent" => (FREXP_EXP, Broken, 1),
            "floor" => (FLOOR, Monotonic, 1),
            "ceil" => (CEILING, Monotonic, 1),
            "trunc" => (TRUNCATE, Monotonic, 1),
            "rint" | "nearbyint" | "roundeven" => (ROUND_EVEN, Monotonic, 1),
            "round" => (ROUND_AWAY, Monotonic, 1),
            "minnum" | "minimumnum" => (MIN, Monotonic, 2),
            "maxnum" | "maximumnum" => (MAX, Monotonic, 2),
            "minimum" => (MINIMUM, Monotonic, 2),
            "maximum" => (MAXIMUM, Monotonic, 2),
            "canonicalize" => (CANONICALIZE, Monotonic, 1),
            "is.fpclass" => (CLASS, Relation, 2),
            "fptrunc" | "fpext" | "fptrunc.round" => (CONVERT, Monotonic, 1),
            "sitofp" | "uitofp" => (FROM_INTEGER, Monotonic, 1),
            "fptosi" | "fptoui" | "fptosi.sat" | "fptoui.sat" => (TO_INTEGER, Monotonic, 1),
            "exp" => (EXP, Monotonic, 1),
            "exp2" => (EXP2, Monotonic, 1),
            "exp10" => (EXP10, Monotonic, 1),
            "log" => (LOG, Monotonic, 1),
            "log2" => (LOG2, Monotonic, 1),
            "log10" => (LOG10, Monotonic, 1),
            "sin" => (SINE, Wave, 1),
            "cos" => (COSINE, Wave, 1),
            "pow" => (POWER, Broken, 2),
            "lround" | "llround" | "lrint" | "llrint" | "powi" => {
                let (step, then, at) = match name {
                    "powi" => ("sitofp", "pow", 1),
                    _ => (if name.ends_with("round") { "round" } else { "rint" }, "fptosi", 0),
                };
                let mut operands = operands.to_vec();
                let ty = operands[0].ty.clone();
                operands[at] = Operand { regs: vec![self.real(step, instruction, &operands[at..], &ty)?], ty };
                return self.real(then, instruction, &operands, to);
            }
            _ => return Err(format!("the operation {name}")),
        };
        let (sources, mut types): (Vec<_>, Vec<_>) =
            operands[..arity].iter().map(Operand::single).collect::<Lowered<_>>()?;
        let mut result_ty = scalar_type(to)?;
        match name {
            "sitofp" => types[0] = types[0].signed(),
            "fptosi" | "fptosi.sat" => result_ty = result_ty.signed(),
            _ => {}
        }
        let mut alu = Alu::new(op, result_ty, &types);
        match name {
            "ldexp" => alu.env.immediate = types[1].bits() as u8,
            "minimumnum" | "maximumnum" => alu.env.ieee = false,
            "is.fpclass" => alu.denormals = Denormals::Kept,
            "fptrunc.round" => alu.env.rounding = stated_rounding(instruction).ok_or("this rounding mode")?,
            _ if shape == Sign => alu.denormals = Denormals::Kept,
            _ => {}
        }
        if shape == Sign || name == "fptrunc.round" {
            alu.precision = Precision::Fixed;
        }
        let mut latitude = self.latitude(shape, instruction.flags);
        self.loosen(&mut latitude, name, instruction, result_ty);
        let result = self.run_real(alu, latitude, instruction.flags, &sources);

        let (shown, marked) = ([(sources[0], types[0])], Some((result, result_ty)));
        if matches!(name, "fptosi" | "fptoui") {
            self.guard(
                Test::new(FITS_NO_INTEGER, Env::new(types[0], result_ty), &sources),
                "the range of its result",
                &shown,
                marked,
            );
        } else if instruction.flags.contains(Flags::NNEG) {
            self.guard(Test::new(integer::SIGNS_DIFFER, Env::of(types[0]), &sources), "nneg", &shown, marked);
        }
        Ok(result)
    }

    /// The errors are generous bounds on those of LLVM's expansions, since neither LangRef nor AMDGPUUsage gives all of them.
    fn loosen(&self, latitude: &mut Latitude, name: &str, instruction: &Instruction, ty: Ty) {
        let (flags, Some(format)) = (self.effective(instruction.flags), ty.format()) else {
            // Classes are about the bits, in any mode.
            latitude.flushes = latitude.flushes.map(|flushes| flushes && name != "is.fpclass");
            return;
        };
        let is_loose = flags.intersects(Flags::AFN | Flags::REASSOC);
        let stated = attributes::attached(&instruction.metadata, "fpmath")
            .and_then(|operands| attributes::constant(operands.first()?));
        let stated = stated.map_or(0, |bits| Format::Single.decode(bits).ceil() as u32);
        // The error of an exponential grows with its argument, unless care is taken.
        let careless = if format.bits() == 16 { 32 } else { 256 };
        latitude.ulps = match name {
            "amdgcn.fdiv.fast" => 3,
            "fdiv" if is_loose || flags.contains(Flags::ARCP) => 3,
            "sqrt" if is_loose && format == Format::Double => 1 << 30,
            "sqrt" if is_loose => 2,
            "exp" | "exp10" if is_loose => careless,
            "pow" => careless,
            "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" => 3,
            "fptrunc" if is_loose => 1,
            _ => 0,
        }
        .max(stated);
        let is_sum = matches!(name, "fadd" | "fsub" | "fma" | "fmuladd");
        if flags.contains(Flags::REASSOC) && (is_sum || name == "fmul") {
            (latitude.reassociates, latitude.ulps) = (is_sum, 2);
        }
        let is_library = name.starts_with("exp") || name.starts_with("log");
        latitude.moderate_only =
            (latitude.ulps > 0 && (is_loose || (!is_library && name != "sqrt"))) || (name == "frem" && is_loose);
        latitude.unrounded =
            flags.contains(Flags::CONTRACT) && (is_sum || matches!(name, "fmul" | "fdiv" | "sqrt" | "fptrunc"));
        if name == "fmuladd" {
            latitude.alternatives = if latitude.may_flush(format) { &[MAD, MAD_FTZ] } else { &[MAD] };
        }
    }
}

fn stated_rounding(call: &Instruction) -> Option<Rounding> {
    let roundings = [
        ("tonearest\"", Rounding::Nearest),
        ("upward", Rounding::Up),
        ("downward", Rounding::Down),
        ("towardzero", Rounding::Zero),
    ];
    let states = |word: &str| super::call::metadata_words(call).any(|text| text.contains(word));
    roundings.into_iter().find(|(word, _)| states(word)).map(|(_, rounding)| rounding)
}
