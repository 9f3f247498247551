//! Integer instructions and intrinsics, and casts, on one element.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Instruction, Type};

use super::builder::Test;
use super::{Lowered, Lowering, Operand, scalar_type};
use crate::interpreter::code::{Action, Reg, Retag, Scalar};
use crate::interpreter::spread::Spread;
use crate::layout::{self, CONSTANT, FAT_POINTER, FLAT, GLOBAL, LOCAL, PRIVATE, RESOURCE};
use crate::ops::alu::Alu;
use crate::ops::integer::*;
use crate::ops::{EQUAL, Env, GREATER, LESS, Ty};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

/// By the name of an `icmp` predicate.
pub fn relations(predicate: &str) -> Option<u8> {
    Some(match predicate.trim_start_matches(['s', 'u']) {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" => LESS,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "ge" => GREATER | EQUAL,
        _ => return None,
    })
}

impl Lowering<'_> {
    /// `name` is an opcode, or an intrinsic's without `llvm.`.
    pub fn scalar_operation(
        &mut self,
        name: &str,
        instruction: &Instruction,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        let first = operands.first().ok_or_else(|| format!("the operation {name}"))?;
        let resize = |this: &mut Self, value: &Operand| {
            let name = if layout::bits(&value.ty) > layout::bits(to) { "trunc" } else { "zext" };
            this.integer(name, Flags::empty(), std::slice::from_ref(value), to)
        };
        match name {
            "ptrtoint" | "ptrtoaddr" => {
                let regs = self.retagged(first, Retag::Expose)?;
                resize(self, &Operand { regs, ty: first.ty.clone() })
            }
            "inttoptr" => {
                let regs = resize(self, first)?;
                self.retagged(&Operand { regs, ty: to.clone() }, Retag::Resolve)
            }
            "addrspacecast" | "amdgcn.addrspacecast.nonnull" => self.change_space(first, to),
            _ if layout::bits(&first.ty).max(layout::bits(to)) > 64 => {
                self.integer(name, instruction.flags, operands, to)
            }
            _ if layout::format(&first.ty).or(layout::format(to)).is_some() => {
                Ok(vec![self.real(name, instruction, operands, to)?])
            }
            _ => self.integer(name, instruction.flags, operands, to),
        }
    }

    /// `name` may also be a predicate. For `….with.overflow` the result is the flag alone.
    pub fn integer(&mut self, name: &str, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        let first = &operands[0];
        if matches!(name, "trunc" | "zext") && flags.is_empty() {
            return Ok(self.repack(&first.regs, &layout::leaves(&first.ty)?, &layout::leaves(to)?));
        }
        if layout::bits(&first.ty).max(layout::bits(to)) > 64 {
            return self.wide(name, flags, operands, to);
        }
        let is_signed = name.starts_with('s') && !matches!(name, "sub" | "shl");
        let (unsigned, result_ty) = (first.single()?.1, scalar_type(to)?);
        let (ty, result_ty) = if is_signed { (unsigned.signed(), result_ty.signed()) } else { (unsigned, result_ty) };
        let (op, spread, arity) = match name {
            "add" => (ADD, Spread::Carry, 2),
            "sub" => (SUBTRACT, Spread::Carry, 2),
            "mul" => (MULTIPLY_ADD, Spread::Carry, 2),
            "udiv" | "sdiv" => (DIVIDE, Spread::All, 2),
            "urem" | "srem" => (REMAINDER, Spread::All, 2),
            "and" | "ptrmask" => (AND, Spread::And, 2),
            "or" => (OR, Spread::Or, 2),
            "xor" => (XOR, Spread::Xor, 2),
            "shl" => (SHIFT_LEFT, Spread::LogicalShift, 2),
            "lshr" => (SHIFT_RIGHT, Spread::LogicalShift, 2),
            "ashr" => (SHIFT_RIGHT_SIGNED, Spread::Shift, 2),
            "fshl" => (FUNNEL_LEFT, Spread::Shift, 3),
            "fshr" => (FUNNEL_RIGHT, Spread::Shift, 3),
            "trunc" | "zext" | "sext" => (EXTEND, Spread::Shuffle, 1),
            "bswap" => (REVERSE_BYTES, Spread::Shuffle, 1),
            "bitreverse" => (REVERSE_BITS, Spread::Shuffle, 1),
            "abs" => (ABSOLUTE, Spread::All, 1),
            "ctpop" => (COUNT_ONES, Spread::All, 1),
            "ctlz" => (LEADING_ZEROS, Spread::All, 1),
            "cttz" => (TRAILING_ZEROS, Spread::All, 1),
            "umin" | "smin" => (MIN, Spread::All, 2),
            "umax" | "smax" => (MAX, Spread::All, 2),
            "ucmp" | "scmp" => (THREE_WAY, Spread::All, 2),
            "uadd.sat" | "sadd.sat" => (ADD_SATURATING, Spread::All, 2),
            "usub.sat" | "ssub.sat" => (SUBTRACT_SATURATING, Spread::All, 2),
            "ushl.sat" | "sshl.sat" => (SHIFT_LEFT_SATURATING, Spread::All, 2),
            "uadd.with.overflow" | "sadd.with.overflow" => (ADD_OVERFLOWS, Spread::All, 2),
            "usub.with.overflow" | "ssub.with.overflow" => (SUBTRACT_OVERFLOWS, Spread::All, 2),
            "umul.with.overflow" | "smul.with.overflow" => (MULTIPLY_OVERFLOWS, Spread::All, 2),
            _ if relations(name).is_some() => (COMPARE, Spread::Compare, 2),
            _ => return Err(format!("the operation {name}")),
        };
        let sources = operands[..arity].iter().map(|operand| Ok(operand.single()?.0)).collect::<Lowered>()?;
        let shown: Vec<_> = sources.iter().map(|&source| (source, ty)).collect();
        let test = |op, ty| Test::new(op, Env::of(ty), &sources);
        if matches!(name, "udiv" | "sdiv" | "urem" | "srem") {
            self.emit(Action::Demand { value: sources[1], why: "as its divisor" });
            self.guard(test(DIVISION_FAILS, ty), "the rule that a quotient must exist", &shown, None);
        }
        let mut alu = Alu::new(op, result_ty, &[ty; 3][..arity]).with(relations(name).unwrap_or(0));
        if name.ends_with(".with.overflow") {
            alu.env.to = ty;
        }
        let result = self.run(alu, spread, &sources);

        let mut promises = Vec::new();
        for (flag, promise, ty, narrow) in [
            (Flags::NUW, "nuw", unsigned, result_ty.unsigned()),
            (Flags::NSW, "nsw", unsigned.signed(), result_ty.signed()),
        ] {
            let overflows = match name {
                "add" => ADD_OVERFLOWS,
                "sub" => SUBTRACT_OVERFLOWS,
                "mul" => MULTIPLY_OVERFLOWS,
                "shl" => SHIFT_OVERFLOWS,
                _ => NARROWING_OVERFLOWS,
            };
            promises
                .extend(flags.contains(flag).then(|| (promise, Test::new(overflows, Env::new(ty, narrow), &sources))));
        }
        let inexact = if name.ends_with("div") { REMAINDER } else { BITS_SHIFTED_OUT };
        let others = [
            (Flags::EXACT, "exact", inexact),
            (Flags::DISJOINT, "disjoint", AND),
            (Flags::NNEG, "nneg", SIGNS_DIFFER),
            (Flags::SAMESIGN, "samesign", SIGNS_DIFFER),
        ];
        promises.extend(
            others
                .into_iter()
                .filter(|(flag, ..)| flags.contains(*flag))
                .map(|(_, promise, op)| (promise, test(op, ty))),
        );
        match name {
            "shl" | "lshr" | "ashr" | "ushl.sat" | "sshl.sat"
                if !self.known(&operands[1]).is_ok_and(|amount| amount < ty.bits().into()) =>
            {
                promises.insert(0, ("the width of its shift", test(SHIFT_IS_TOO_FAR, ty)));
            }
            "abs" | "ctlz" | "cttz" if self.known(&operands[1])? != 0 => {
                let excluded = self.number(if name == "abs" { ty.top_bit() } else { 0 });
                promises.push(("its promise", Test::compare(EQUAL, ty, sources[0], excluded)));
            }
            _ => {}
        }
        promises.into_iter().for_each(|(promise, test)| self.guard(test, promise, &shown, Some((result, result_ty))));
        Ok(vec![result])
    }

    fn wide(&mut self, name: &str, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        let scalar = |ty: &Type| layout::format(ty).map_or(Scalar::Integer(layout::bits(ty) as u32), Scalar::Float);
        let sources = operands
            .iter()
            .map(|operand| Ok((self.split(operand, 64)?, scalar(&operand.ty))))
            .collect::<Lowered<_>>()?;
        let results: Vec<_> = layout::words(layout::bits(to), 64).iter().map(|_| self.fresh()).collect();
        self.emit(Action::Wide { name: name.into(), flags, sources, results: results.clone(), to: scalar(to) });
        self.join(&results, 64, to)
    }

    /// The null pointer of LDS and of the stack is -1.
    fn change_space(&mut self, pointer: &Operand, to: &Type) -> Lowered {
        let (from, into) = (layout::space(&pointer.ty).unwrap_or(FLAT), layout::space(to).unwrap_or(FLAT));
        let (small_null, own) = (self.number(u32::MAX.into()), pointer.regs[0]);
        let (ty, null, other_null, moved) = match (from, into) {
            (FLAT | GLOBAL | CONSTANT, FLAT | GLOBAL | CONSTANT) => return Ok(pointer.regs.clone()),
            (RESOURCE, FAT_POINTER) => return Ok([&[Reg::ZERO], &pointer.regs[..]].concat()),
            (LOCAL | PRIVATE, FLAT) => {
                let aperture = self.number(if from == LOCAL { SHARED_APERTURE } else { PRIVATE_APERTURE });
                (Ty::U64, small_null, Reg::ZERO, self.compute(OR, Spread::Or, Ty::U64, &[own, aperture]))
            }
            (FLAT, LOCAL | PRIVATE) => (Ty::U32, Reg::ZERO, small_null, self.copied(own, Ty::U32)),
            _ => return Err(format!("a cast from address space {from} to {into}")),
        };
        let is_null = self.compare(EQUAL, Ty::U64, own, null);
        Ok(vec![self.select(is_null, other_null, moved, ty)])
    }
}
