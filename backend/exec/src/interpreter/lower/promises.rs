//! The guards for what attributes and metadata promise of a value, such as `range`, `nonnull` and `noundef`.

use super::builder::Test;
use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{MicroOp, Reg};
use crate::interpreter::read::attributes::Promises;
use crate::interpreter::shadow::Propagation;
use crate::layout;
use crate::ops::{EQUAL, Env, GREATER, Ty, integer};

impl Lowering<'_> {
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
