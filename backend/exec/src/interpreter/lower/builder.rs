//! The small pieces that instructions are lowered to.

use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Builtin, Field, Guard, MicroOp, PoisonIn, Reg, ShadowChange, Step, WaveValue};
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Propagation};
use crate::layout;
use crate::ops::alu::Alu;
use crate::ops::{Env, Op, Ty, integer};

/// An operation that gives anything but zero where a promise is broken.
pub struct Test {
    op: Op,
    env: Env,
    sources: [Reg; 3],
}

impl Test {
    pub fn new(op: Op, env: Env, sources: &[Reg]) -> Self {
        Self { op, env, sources: three(sources) }
    }

    pub fn compare(relations: u8, ty: Ty, a: Reg, b: Reg) -> Self {
        Self::new(integer::COMPARE, Env::of(ty).with(relations), &[a, b])
    }
}

/// Fills up to three sources with zeros.
pub fn three(sources: &[Reg]) -> [Reg; 3] {
    std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Reg::ZERO))
}

impl Lowering<'_> {
    pub fn emit(&mut self, op: MicroOp) {
        self.code.steps.push(Step { op, site: self.site });
    }

    /// Emits the micro-op of an instruction that has no result.
    pub fn effect(&mut self, op: MicroOp) -> Lowered {
        self.emit(op);
        Ok(Vec::new())
    }

    /// Emits a micro-op that writes a new register.
    pub fn define(&mut self, op: impl FnOnce(Reg) -> MicroOp) -> Reg {
        let result = self.fresh();
        self.emit(op(result));
        result
    }

    pub fn fresh(&mut self) -> Reg {
        self.code.registers += 1;
        Reg::Local(self.code.registers as u32 - 1)
    }

    pub fn fresh_value(&mut self, ty: &Type) -> Lowered {
        Ok(layout::leaves(ty)?.iter().map(|_| self.fresh()).collect())
    }

    pub fn constant(&mut self, value: LaneValue) -> Reg {
        let constants = &mut self.code.constants;
        *self.constants.entry((value.bits, value.shadow)).or_insert_with(|| {
            constants.push(WaveValue::splat(value));
            Reg::Constant(constants.len() as u32 - 1)
        })
    }

    pub fn number(&mut self, bits: u64) -> Reg {
        self.constant(LaneValue::exact(bits))
    }

    /// The value of an operand that must be a constant.
    pub fn known(&self, operand: &Operand) -> Lowered<u64> {
        match operand.regs[..] {
            [Reg::Constant(index)] => Ok(self.code.constants[index as usize].lanes[0]),
            _ => Err("an operand that is no constant here".into()),
        }
    }

    /// The value of an `i1` that must be a constant.
    pub fn is_set(&self, operand: &Operand) -> Lowered<bool> {
        Ok(self.known(operand)? != 0)
    }

    /// A value that the program cannot predict.
    pub fn unspecified(&mut self, ty: &Type, reason: Nondeterminism) -> Lowered {
        self.constant_leaves(ty, |leaf| LaneValue::open(0, leaf.ty, reason))
    }

    pub fn read(&mut self, what: Builtin) -> Reg {
        self.define(|result| MicroOp::Read { what, result })
    }

    pub fn run(&mut self, alu: Alu, propagation: Propagation, sources: &[Reg]) -> Reg {
        self.define(|result| MicroOp::Compute { alu, propagation, sources: three(sources), result })
    }

    /// An operation whose sources and result are of one type.
    pub fn compute(&mut self, op: Op, propagation: Propagation, ty: Ty, sources: &[Reg]) -> Reg {
        self.run(Alu::new(op, ty, &[ty; 3][..sources.len()]), propagation, sources)
    }

    pub fn add(&mut self, ty: Ty, a: Reg, b: Reg) -> Reg {
        self.compute(integer::ADD, Propagation::Carry, ty, &[a, b])
    }

    pub fn compare(&mut self, relations: u8, ty: Ty, a: Reg, b: Reg) -> Reg {
        self.run(Alu::new(integer::COMPARE, Ty::BIT, &[ty, ty]).with(relations), Propagation::Compare, &[a, b])
    }

    pub fn select(&mut self, condition: Reg, yes: Reg, no: Reg, ty: Ty) -> Reg {
        self.define(|result| MicroOp::Select { condition, yes, no, result, ty })
    }

    /// Checks a promise. `value` is marked in place, so it must be a register that the instruction has just defined.
    pub fn guard(
        &mut self,
        Test { op: broken, env, sources }: Test,
        promise: &'static str,
        shown: &[(Reg, Ty)],
        value: Option<(Reg, Ty)>,
    ) {
        self.emit(MicroOp::Guard(Guard { broken, env, sources, promise: Some(promise), shown: shown.into(), value }));
    }

    /// A new register with the same value, which a guard may mark.
    pub fn copied(&mut self, source: Reg, ty: Ty) -> Reg {
        let fields = vec![Field { source, from: 0, to: 0, width: ty.bits(), poison: PoisonIn::Result }];
        self.define(|result| MicroOp::Repack { fields, result, ty })
    }

    pub fn with_changed_shadow(&mut self, operand: &Operand, change: ShadowChange) -> Lowered {
        let pairs = operand.regs.iter().zip(layout::leaves(&operand.ty)?);
        Ok(pairs
            .map(|(&value, leaf)| self.define(|result| MicroOp::ChangeShadow { change, value, result, ty: leaf.ty }))
            .collect())
    }
}
