//! Calls of functions, intrinsics and inline assembly.

use gcndbg_passes::ir::{Attributes, Detail, Function, Instruction, Type, Value};

use super::{Lowered, Lowering, Operand, Qualifiers};
use crate::interpreter::code::MicroOp;
use crate::interpreter::opcode::{FloatOp, Intrinsic, Unmodelled};
use crate::interpreter::read::attributes::{self, Promises};
use crate::interpreter::read::inline_asm::InlineAsm;
use crate::interpreter::read::intrinsic;
use crate::interpreter::shadow::Environment;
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
            Intrinsic::ReadRegister => match attributes::first_lane_of_exec(call) {
                Some(first_lane) => return self.exec_mask(first_lane, &call.result),
                None => Intrinsic::Unspecified,
            },
            other => other,
        };
        self.intrinsic(intrinsic, qualifiers, operands, &call.result)
    }
}

/// Whether a call with these arguments and this result has the function's type.
fn fits(function: &Function, arguments: &[Operand], result: &Type) -> bool {
    let named = if function.is_variadic { function.parameters.len() } else { arguments.len() };
    function.result == *result && function.parameters.iter().eq(arguments.iter().take(named).map(|each| &each.ty))
}
