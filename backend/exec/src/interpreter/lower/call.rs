//! Calls, and the guards for what attributes and metadata promise of a value.

use gcndbg_passes::ir::{Attributes, Detail, Function, Instruction, Type, Value};

use super::builder::Test;
use super::{Lowered, Lowering, Operand, Qualifiers};
use crate::interpreter::code::{MicroOp, Reg};
use crate::interpreter::opcode::{FloatOp, Intrinsic, Unmodelled};
use crate::interpreter::read::attributes::{self, Promises};
use crate::interpreter::read::inline_asm::InlineAsm;
use crate::interpreter::read::intrinsic;
use crate::interpreter::shadow::{Environment, Propagation};
use crate::layout;
use crate::ops::{EQUAL, Env, GREATER, Ty, integer};
use crate::runtime::attributes::align;

impl Lowering<'_> {
    pub fn call(&mut self, call: &Instruction) -> Lowered {
        let (Detail::Call(attributes), [arguments @ .., callee]) = (&call.detail, &call.operands[..]) else {
            return Err("this kind of call".into());
        };
        let mut operands = Vec::new();
        for (argument, attributes) in arguments.iter().zip(&attributes.parameters) {
            let operand = self.operand(argument)?;
            let regs = self.promised(operand.clone(), &Promises::of_attributes(attributes))?;
            operands.push(Operand { regs, ..operand });
        }
        let program = self.program;
        let function = match callee {
            Value::Global(name) => program.symbol(name)?.function.map(|index| program.function(index)),
            _ => None,
        };
        let regs = match (callee, function.and_then(|function| function.intrinsic.as_deref())) {
            (Value::Other(text), _) => {
                let asm = InlineAsm::read(text).ok_or("this inline assembly")?;
                self.inline_asm(&asm, &operands, &call.result)?
            }
            (_, Some(name)) => {
                let lowered = self.intrinsic_call(name, call, attributes, &operands);
                lowered.map_err(|why| why.describe(|| format!("the intrinsic {name}")))?
            }
            _ => self.function_call(call, callee, function, operands)?,
        };
        let regs = self.promised(Operand::new(regs, &call.result), &Promises::of_attributes(&attributes.result))?;
        self.promised(Operand::new(regs, &call.result), &Promises::of_metadata(call))
    }

    /// `function` is the callee of a direct call.
    fn function_call(
        &mut self,
        call: &Instruction,
        callee: &Value,
        function: Option<&Function>,
        operands: Vec<Operand>,
    ) -> Lowered {
        let results = self.fresh_value(&call.result)?;
        if function.is_some_and(|function| !fits(function, &operands, &call.result)) {
            self.emit(MicroOp::Undefined("calls a function of another type"));
            return Ok(results);
        }
        let callee = self.scalar(callee)?;
        let arguments = operands.into_iter().flat_map(|operand| operand.regs).collect();
        self.emit(MicroOp::Call { callee, arguments, results: results.clone() });
        self.fast_math_value(Operand::new(results, &call.result), call.flags)
    }

    /// Lowers the intrinsics that depend on a call's metadata operands or attributes, and passes on the others.
    fn intrinsic_call(
        &mut self,
        name: &str,
        call: &Instruction,
        attributes: &Attributes,
        operands: &[Operand],
    ) -> Lowered {
        let mut qualifiers = Qualifiers::of(call);
        if intrinsic::is_constrained(name) {
            qualifiers.environment = Environment::Constrained(attributes::stated_rounding(call));
        }
        let intrinsic = match intrinsic::named(name).ok_or(Unmodelled::Operation)? {
            intrinsic @ (Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => {
                let aligns = [0, 1].map(|position| align(&attributes.parameters[position]).unwrap_or(1));
                return self.memory_intrinsic(intrinsic, operands, aligns);
            }
            Intrinsic::ConstrainedFcmp => {
                let predicate = attributes::stated_predicate(call).ok_or("this predicate")?;
                Intrinsic::Elementwise(FloatOp::Compare(predicate).into())
            }
            Intrinsic::FptruncRound => {
                let rounding = attributes::stated_rounding(call).ok_or("this rounding mode")?;
                Intrinsic::Elementwise(FloatOp::FptruncRound(rounding).into())
            }
            other => other,
        };
        self.intrinsic(intrinsic, qualifiers, operands, &call.result)
    }

    /// The value, which is poison where it breaks one of the promises.
    pub fn promised(&mut self, value: Operand, promises: &Promises) -> Lowered {
        let mut regs = value.regs;
        let is_guarded = promises.may_poison() && layout::bits(layout::element(&value.ty)) <= 64;
        for (reg, leaf) in regs.iter_mut().zip(layout::leaves(&value.ty)?) {
            if is_guarded {
                *reg = self.guarded_copy(*reg, leaf.ty, promises);
            }
            if promises.noundef {
                self.emit(MicroOp::RequireDefined { value: *reg, purpose: "where it promises noundef" });
            }
        }
        Ok(regs)
    }

    fn guarded_copy(&mut self, value: Reg, ty: Ty, promises: &Promises) -> Reg {
        let copy = self.copied(value, ty);
        let shown = [(value, ty)];
        let marked = Some((copy, ty));
        let outside_each: Vec<_> = promises.ranges.iter().map(|range| self.is_outside(value, ty, *range)).collect();
        let outside_all =
            outside_each.into_iter().reduce(|a, b| self.compute(integer::AND, Propagation::And, Ty::BIT, &[a, b]));
        if let Some(is_outside) = outside_all {
            self.guard(Test::new(integer::MOVE, Env::of(Ty::BIT), &[is_outside]), promises.range_name, &shown, marked);
        }
        if promises.excluded_classes != 0 {
            self.exclude_classes(promises.excluded_classes, Some("nofpclass"), (value, ty), (copy, ty));
        }
        if promises.nonnull {
            self.guard(Test::compare(EQUAL, ty, value, Reg::ZERO), "nonnull", &shown, marked);
        }
        if promises.align > 1 {
            let low_bits = self.number(promises.align - 1);
            self.guard(Test::new(integer::AND, Env::of(ty), &[value, low_bits]), "its alignment", &shown, marked);
        }
        copy
    }

    /// Whether a value lies outside a range, which may wrap round.
    fn is_outside(&mut self, value: Reg, ty: Ty, [first, end]: [u64; 2]) -> Reg {
        let length = self.number(end.wrapping_sub(first) & ty.mask());
        let first = self.number(first & ty.mask());
        let distance = self.compute(integer::SUBTRACT, Propagation::Borrow, ty, &[value, first]);
        self.compare(GREATER | EQUAL, ty, distance, length)
    }
}

/// Whether a call with these arguments and this result has the function's type.
fn fits(function: &Function, arguments: &[Operand], result: &Type) -> bool {
    let named = if function.is_variadic { function.parameters.len() } else { arguments.len() };
    function.result == *result && function.parameters.iter().eq(arguments.iter().take(named).map(|each| &each.ty))
}
