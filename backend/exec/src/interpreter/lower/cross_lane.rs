//! The amdgcn intrinsics that work across lanes.

use gcndbg_isa::{Dpp, DppControl, LaneRule, Swizzle};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Predicate, RmwOp, Type};

use super::builder::three;
use super::{Lowered, Lowering, Operand, Qualifiers, scalar_type};
use crate::interpreter::code::{Builtin, CrossLaneOp, MicroOp, Reg};
use crate::interpreter::opcode::{CrossLaneIntrinsic, ElementKind, FloatOp, IntOp, Unmodelled, atomic_op};
use crate::interpreter::shadow::{Nondeterminism, Propagation};
use crate::layout;
use crate::ops::lanes::{Pattern, Shuffle, Transposition};
use crate::ops::{Ty, integer};

/// The predicates in the order of LLVM's numbers for them. Those of `fcmp` begin at 0.
#[rustfmt::skip]
const FCMP_PREDICATES: [Predicate; 16] = {
    use Predicate::*;
    [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
};
const ICMP_PREDICATES: [Predicate; 10] = {
    use Predicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};
const FIRST_ICMP_PREDICATE: usize = 32;

impl Lowering<'_> {
    pub fn cross_lane_intrinsic(
        &mut self,
        intrinsic: CrossLaneIntrinsic,
        qualifiers: Qualifiers,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        use CrossLaneIntrinsic::*;
        match (intrinsic, operands) {
            (ReadFirstLane, [value]) => self.on_each_leaf(CrossLaneOp::ReadFirstLane, &[value], to),
            (ReadLane, [value, lane]) => self.on_each_leaf(CrossLaneOp::ReadLane, &[value, lane], to),
            (WriteLane, [value, lane, old]) => self.on_each_leaf(CrossLaneOp::WriteLane, &[value, lane, old], to),
            (WaveShuffle, [value, lane]) => self.on_each_leaf(CrossLaneOp::Gather, &[value, lane], to),
            (SetInactive, [value, inactive]) => self.on_each_leaf(CrossLaneOp::SetInactive, &[value, inactive], to),
            (StrictWwm, [value]) => {
                if self.whole_wave.is_empty() {
                    self.emit(MicroOp::RequireWholeWave);
                }
                Ok(value.regs.clone())
            }
            (DsBpermute { fi }, [address, value]) => {
                self.on_each_leaf(CrossLaneOp::Bpermute { fi }, &[value, address], to)
            }
            (DsPermute, [address, value]) => self.on_each_leaf(CrossLaneOp::Permute, &[value, address], to),
            (Ballot, [condition]) => self.on_each_leaf(CrossLaneOp::Ballot, &[condition], to),
            (DsSwizzle | UpdateDpp | MovDpp | MovDpp8 | Permlane16 | PermlaneX16 | Permlane64 | Permlane(_), _) => {
                self.shuffle_intrinsic(intrinsic, operands, to)
            }
            (PermlaneSwap(span), [first, second, ..]) => {
                let sources = [first.regs[0], second.regs[0]];
                let swapped = |register| self.cross_lane(CrossLaneOp::Swap { register, span }, &sources, Ty::U32);
                Ok([0, 1].map(swapped).into())
            }
            (Icmp | Fcmp, [_, _, number]) => self.ballot_of_comparison(self.known(number)?, qualifiers, operands, to),
            (InverseBallot, [mask]) => {
                let (mask, ty) = mask.single()?;
                let lane = self.read(Builtin::Lane);
                let mask = self.first_lane(mask, ty);
                let shifted = self.compute(integer::SHIFT_RIGHT, Propagation::Shift, ty, &[mask, lane]);
                Ok(vec![self.copied(shifted, Ty::BIT)])
            }
            (WaveReduce(op), [value, _]) => Ok(vec![self.wave_reduce(op, value)?]),
            (LoadTransposed(ty), [pointer]) => {
                let how = Transposition::of(ty, &self.program.subtarget).ok_or(Unmodelled::Operation)?;
                let loaded = Operand::new(self.plain_load(pointer.target()?, to)?, to);
                let sources = self.split(&loaded, 64)?;
                let transposed = |word| self.cross_lane(CrossLaneOp::Transpose { how, word }, &sources, Ty::U64);
                let words: Vec<_> = (0..sources.len() as u32).map(transposed).collect();
                self.join(&words, 64, to)
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    /// The intrinsics in which each lane reads the one that a [`Pattern`] gives it.
    fn shuffle_intrinsic(&mut self, intrinsic: CrossLaneIntrinsic, operands: &[Operand], to: &Type) -> Lowered {
        use CrossLaneIntrinsic::*;
        match (intrinsic, operands) {
            (DsSwizzle, [value, offset]) => {
                let swizzle = Swizzle::from_offset(self.known(offset)?).ok_or(Unmodelled::Operation)?;
                self.on_each_leaf(CrossLaneOp::Shuffle(Shuffle::new(Pattern::Swizzle(swizzle))), &[value], to)
            }
            (UpdateDpp, [old, value, controls @ ..]) => {
                self.on_each_leaf(CrossLaneOp::Shuffle(self.dpp(controls)?), &[value, old], to)
            }
            (MovDpp, [value, controls @ ..]) => self.shuffle_over_undef(self.dpp(controls)?, value, to),
            (MovDpp8, [value, selectors]) => {
                let control = DppControl::from_dpp8_bits(self.known(selectors)?);
                self.shuffle_over_undef(Shuffle::new(Pattern::Dpp(control)), value, to)
            }
            (Permlane64, [value]) => self.shuffle_over_undef(Shuffle::permlane64(), value, to),
            (Permlane16 | PermlaneX16, [old, value, low, high, fi, bound_ctrl]) => {
                let shuffle = Shuffle::permlane16(intrinsic == PermlaneX16, self.is_set(fi)?, self.is_set(bound_ctrl)?);
                let selectors = self.dword_pair(low, high)?;
                self.on_each_leaf(CrossLaneOp::Shuffle(shuffle), &[value, old, &selectors], to)
            }
            (Permlane(rule @ LaneRule::Var { .. }), [old, value, selector, fi, bound_ctrl]) => {
                let shuffle = Shuffle::permlane(rule, self.is_set(fi)?, self.is_set(bound_ctrl)?);
                self.on_each_leaf(CrossLaneOp::Shuffle(shuffle), &[value, old, selector], to)
            }
            (Permlane(rule), [value, operand, width]) => {
                let shuffle = Shuffle::of_all_lanes(Pattern::Rule(rule, [0; 2]));
                let mut both = self.dword_pair(operand, width)?;
                both.regs = vec![self.cross_lane(CrossLaneOp::Uniform, &both.regs, Ty::U64)];
                self.on_each_leaf(CrossLaneOp::Shuffle(shuffle), &[value, value, &both], to)
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    /// Two `i32` as one `i64`, since a micro-op has only three sources.
    fn dword_pair(&mut self, low: &Operand, high: &Operand) -> Lowered<Operand> {
        let ty = Type::Integer(64);
        Ok(Operand::new(self.join(&[low.regs[0], high.regs[0]], 32, &ty)?, &ty))
    }

    pub fn cross_lane(&mut self, op: CrossLaneOp, sources: &[Reg], ty: Ty) -> Reg {
        self.define(|result| MicroOp::CrossLane { op, sources: three(sources), result, ty })
    }

    /// The lane mask of an `i1`, as an `i64`.
    pub fn ballot(&mut self, condition: &Operand) -> Operand {
        Operand::new(vec![self.cross_lane(CrossLaneOp::Ballot, &condition.regs, Ty::U64)], &Type::Integer(64))
    }

    /// The bits of EXEC from those of this lane on.
    pub fn exec_mask(&mut self, first_lane: u64, to: &Type) -> Lowered {
        let mask = self.cross_lane(CrossLaneOp::Exec, &[], Ty::U64);
        let first_lane = self.number(first_lane);
        let shifted = self.compute(integer::SHIFT_RIGHT, Propagation::Shift, Ty::U64, &[mask, first_lane]);
        Ok(vec![self.copied(shifted, scalar_type(to)?)])
    }

    pub fn first_lane(&mut self, value: Reg, ty: Ty) -> Reg {
        self.cross_lane(CrossLaneOp::ReadFirstLane, &[value], ty)
    }

    /// Each source is split into leaves like the result, unless it is one register for all of them.
    pub fn on_each_leaf(&mut self, op: CrossLaneOp, sources: &[&Operand], to: &Type) -> Lowered {
        let mut regs = Vec::new();
        for (index, leaf) in layout::leaves(to)?.iter().enumerate() {
            let sources: Vec<_> = sources.iter().map(|source| source.regs[index % source.regs.len()]).collect();
            regs.push(self.cross_lane(op, &sources, leaf.ty));
        }
        Ok(regs)
    }

    /// A shuffle that leaves undef in the lanes that it does not write.
    fn shuffle_over_undef(&mut self, shuffle: Shuffle, value: &Operand, to: &Type) -> Lowered {
        let old = Operand::new(self.unspecified(to, Nondeterminism::Undef)?, to);
        self.on_each_leaf(CrossLaneOp::Shuffle(shuffle), &[value, &old], to)
    }

    fn dpp(&self, controls: &[Operand]) -> Lowered<Shuffle> {
        let [control, row_mask, bank_mask, bound_ctrl] = controls else { return Err(Unmodelled::Operation) };
        let dpp = Dpp {
            control: DppControl::from_bits(self.known(control)?).ok_or("this DPP control")?,
            row_mask: self.known(row_mask)? as u8,
            bank_mask: self.known(bank_mask)? as u8,
        };
        Ok(Shuffle::dpp(dpp, self.is_set(bound_ctrl)?))
    }

    /// `number` is that of a predicate. With one that does not fit the operands, the result is undef.
    fn ballot_of_comparison(
        &mut self,
        number: u64,
        qualifiers: Qualifiers,
        operands: &[Operand],
        to: &Type,
    ) -> Lowered {
        let is_float = layout::format(&operands[0].ty).is_some();
        let predicate = if is_float {
            FCMP_PREDICATES.get(number as usize)
        } else {
            ICMP_PREDICATES.get((number as usize).wrapping_sub(FIRST_ICMP_PREDICATE))
        };
        let Some(&predicate) = predicate else { return self.unspecified(to, Nondeterminism::Undef) };
        let condition = if is_float {
            self.float_op(FloatOp::Compare(predicate), qualifiers, operands, &Type::Integer(1))?
        } else {
            self.int_op(IntOp::Compare(predicate), Flags::empty(), operands, &Type::Integer(1))?[0]
        };
        Ok(vec![self.cross_lane(CrossLaneOp::Ballot, &[condition], scalar_type(to)?)])
    }

    fn wave_reduce(&mut self, op: RmwOp, value: &Operand) -> Lowered<Reg> {
        let (value, ty) = value.single()?;
        let (op, ty) = match (atomic_op(op), ty.format()) {
            ((op, ElementKind::Int(sign)), None) => (op, sign.of(ty)),
            ((op, ElementKind::Float), Some(_)) => (op, ty),
            _ => return Err(Unmodelled::Operation),
        };
        Ok(self.cross_lane(CrossLaneOp::Reduce(op, ty), &[value], ty))
    }
}
