//! The intrinsics that every target has.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Detail, Instruction, Type};

use super::builder::Test;
use super::call::metadata_words;
use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, Action, Builtin, Reg, Target};
use crate::interpreter::shadow::Doubt;
use crate::interpreter::spread::Spread;
use crate::layout::{self, PRIVATE};
use crate::ops::{EQUAL, Ty, integer};

/// For each of C's four rounding modes, a nibble with the two rounding fields of MODE.
const MODES_BY_ROUNDING: u64 = 0xa50f;
/// For each value of MODE's first rounding field, two bits with C's number for it.
const ROUNDINGS_BY_MODE: u64 = 0b00_11_10_01;

impl Lowering<'_> {
    /// `name` is without `llvm.` and without the types that it is overloaded on.
    pub fn intrinsic(&mut self, name: &str, instruction: &Instruction, operands: &[Operand]) -> Lowered {
        let result = &instruction.result;
        if let Some(operation) = name.strip_prefix("experimental.constrained.") {
            let Some(predicate) = metadata_words(instruction).next().filter(|_| operation.starts_with("fcmp")) else {
                return self.intrinsic(operation, instruction, operands);
            };
            let predicate = predicate.split('"').nth(1).unwrap_or_default();
            return self.elementwise(&operands[..2], result, |this, elements, _| {
                this.real_comparison(predicate, instruction, elements)
            });
        }
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            return self.reduce(operation, instruction, operands);
        }
        let mut each = |name: &str, result: &Type| {
            self.elementwise(operands, result, |this, elements, to| {
                this.scalar_operation(name, instruction, elements, to)
            })
        };
        match (name, operands) {
            (_, [a, _]) if name.ends_with(".with.overflow") => {
                Ok([each(&name[1..4], &a.ty)?, each(name, layout::field(result, 1))?].concat())
            }
            ("frexp", [a]) => Ok([each(name, &a.ty)?, each("frexp.exponent", layout::field(result, 1))?].concat()),
            ("vector.extract", [whole, at]) => {
                let elements = whole.elements().skip(self.known(at)? as usize).take(layout::length(result));
                Ok(elements.flat_map(|element| element.regs).collect())
            }
            ("vector.insert", [whole, part, at]) => {
                let (mut regs, first) =
                    (whole.regs.clone(), self.known(at)? as usize * whole.regs.len() / layout::length(result));
                regs.get_mut(first..first + part.regs.len()).ok_or(name)?.copy_from_slice(&part.regs);
                Ok(regs)
            }
            ("stepvector", []) => Ok((0..layout::length(result) as u64).map(|index| self.number(index)).collect()),
            ("vector.reverse", [vector]) => {
                let elements: Vec<_> = vector.elements().collect();
                Ok(elements.into_iter().rev().flat_map(|element| element.regs).collect())
            }
            ("sincos", [a]) => Ok([each("sin", &a.ty)?, each("cos", &a.ty)?].concat()),
            ("amdgcn.fdiv.fast" | "amdgcn.addrspacecast.nonnull", _) => each(name, result),
            _ if name.starts_with("amdgcn.") || name.starts_with("r600.") => self.hardware(name, instruction, operands),
            (
                "expect"
                | "expect.with.probability"
                | "ssa.copy"
                | "arithmetic.fence"
                | "annotation"
                | "ptr.annotation",
                [value, ..],
            )
            | ("launder.invariant.group" | "strip.invariant.group", [value]) => Ok(value.regs.clone()),
            (
                "donothing" | "sideeffect" | "prefetch" | "debugtrap" | "fake.use" | "var.annotation" | "stackrestore"
                | "pseudoprobe",
                _,
            )
            | ("experimental.noalias.scope.decl" | "invariant.end", _) => Ok(Vec::new()),
            _ if name.starts_with("dbg.") => Ok(Vec::new()),
            (
                "readcyclecounter" | "readsteadycounter" | "is.constant" | "objectsize" | "stacksave"
                | "invariant.start",
                _,
            )
            | ("returnaddress" | "frameaddress", _) => self.unspecified(result, Doubt::Any),
            ("read_register" | "read_volatile_register", _) => self.unspecified(result, Doubt::Any),
            ("trap" | "ubsantrap", _) => self.effect(Action::Trap),
            ("assume", [condition]) => {
                let (condition, ty) = condition.single()?;
                self.emit(Action::Demand { value: condition, why: "as its assumption" });
                self.guard(Test::compare(EQUAL, ty, condition, Reg::ZERO), "its assumption", &[(condition, ty)], None);
                Ok(Vec::new())
            }
            ("lifetime.start" | "lifetime.end", [.., pointer]) => match pointer.target()? {
                Target::Pointer(pointer, PRIVATE) => {
                    self.effect(Action::Lifetime { pointer, begins: name == "lifetime.start" })
                }
                _ => Ok(Vec::new()),
            },
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", _) => {
                let Detail::Call(attributes) = &instruction.detail else { return Err(name.into()) };
                self.copy(name, operands, &attributes.parameters)
            }
            ("masked.load" | "masked.gather", [pointers, .., mask, others]) => {
                self.masked(pointers, mask, others, true)
            }
            ("masked.store" | "masked.scatter", [values, pointers, .., mask]) => {
                self.masked(pointers, mask, values, false)
            }
            ("set.rounding", [rounding]) => {
                let (table, two) = (self.number(MODES_BY_ROUNDING), self.number(2));
                if self.known(rounding).is_ok_and(|rounding| rounding > 3) {
                    return Err("a rounding mode that differs between the formats".into());
                }
                let shift = self.compute(integer::SHIFT_LEFT, Spread::All, Ty::U32, &[rounding.regs[0], two]);
                let value = self.compute(integer::SHIFT_RIGHT, Spread::All, Ty::U32, &[table, shift]);
                self.effect(Action::SetMode { field: crate::ops::Mode::FP_ROUND, value })
            }
            ("get.rounding", _) => {
                let [table, one, two] = [ROUNDINGS_BY_MODE, 1, 2].map(|number| self.number(number));
                let mode = self.read(Builtin::Mode);
                let field = self.compute(integer::BFE, Spread::All, Ty::U32, &[mode, Reg::ZERO, two]);
                let shift = self.compute(integer::SHIFT_LEFT, Spread::All, Ty::U32, &[field, one]);
                Ok(vec![self.compute(integer::BFE, Spread::All, Ty::U32, &[table, shift, two])])
            }
            _ => each(name, result),
        }
    }

    fn reduce(&mut self, operation: &str, instruction: &Instruction, operands: &[Operand]) -> Lowered {
        let name = match operation {
            "fmin" => "minnum",
            "fmax" => "maxnum",
            "fminimum" | "fmaximum" => &operation[1..],
            _ => operation,
        };
        let ty = &instruction.result;
        let mut elements = operands.iter().flat_map(Operand::elements);
        let first = elements.next().ok_or("an empty vector")?;
        let step = |total, element| {
            Ok::<_, String>(Operand {
                regs: self.scalar_operation(name, instruction, &[total, element], ty)?,
                ty: ty.clone(),
            })
        };
        Ok(elements.try_fold(first, step)?.regs)
    }

    /// `values` are stored, or are what a load gives where the mask is clear.
    fn masked(&mut self, pointers: &Operand, mask: &Operand, values: &Operand, loads: bool) -> Lowered {
        let (mut regs, mut scattered) = (Vec::new(), pointers.elements());
        for (index, (value, &enabled)) in values.elements().zip(&mask.regs).enumerate() {
            let target = match scattered.next().filter(|_| layout::length(&pointers.ty) > 1) {
                Some(pointer) => pointer.target()?,
                None => {
                    let (start, space) = pointers.pointer()?;
                    Target::Pointer(self.displaced(start, space, index as u64 * layout::size(&value.ty)), space)
                }
            };
            let access = Access { enabled: Some(enabled), ..Access::new(target, 1) };
            if loads {
                let (loaded, (other, ty)) = (self.load(access, &value.ty)?, value.single()?);
                regs.push(self.select(enabled, loaded[0], other, ty));
            } else {
                self.store(access, &value)?;
            }
        }
        Ok(regs)
    }

    /// A comparison by the number of its predicate, as `llvm.amdgcn.icmp` and `llvm.amdgcn.fcmp` take it.
    pub fn numbered_comparison(&mut self, instruction: &Instruction, operands: &[Operand]) -> Lowered<Option<Reg>> {
        const REAL: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ];
        const WHOLE: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        let number = self.known(&operands[2])? as usize;
        let compared = match layout::format(&operands[0].ty) {
            Some(_) => REAL.get(number).map(|predicate| self.real_comparison(predicate, instruction, operands)),
            None => WHOLE
                .get(number.wrapping_sub(32))
                .map(|predicate| self.integer(predicate, Flags::empty(), operands, &Type::Integer(1))),
        };
        Ok(compared.transpose()?.map(|regs| regs[0]))
    }
}
