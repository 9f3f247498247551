//! What an atomic leaves in memory.

use gcndbg_isa::{AtomicOp, BitField, Subtarget, feature};

use super::alu::Denormals;
use super::{Env, Mode, Op, Ty, float, integer};

// A barrier in LDS, as AMD's rocjitsu has it. The counts are one less than the arrivals that they stand for.
pub const BARRIER_PENDING: BitField = BitField::new(0, 29);
const BARRIER_PHASE: BitField = BitField::new(29, 3);
const BARRIER_UNDERFLOW: BitField = BitField::bit(28);
const BARRIER_STATE: BitField = BitField::new(0, 32);
const BARRIER_INITIAL: BitField = BitField::new(32, 16);

/// Whether several of them leave the same value in any order, rounding aside.
pub fn commutes(op: AtomicOp) -> bool {
    use AtomicOp::*;
    matches!(op, Add | Sub | And | Or | Xor | Min | Max | Minimum | Maximum | SubClamp)
}

/// The new value. Only a compare and swap reads `expected`.
pub fn apply(op: AtomicOp, ty: Ty, old: u64, operand: u64, expected: u64) -> u64 {
    let run = |on_integers: Op, on_floats: Op| {
        let op = if ty.format().is_some() { on_floats } else { on_integers };
        op.once(Env { ieee: false, ..Env::of(ty) }, [old, operand, 0])
    };
    let new = match op {
        AtomicOp::Swap => operand,
        AtomicOp::Cmpswap if old == expected => operand,
        AtomicOp::Cmpswap => old,
        AtomicOp::Add => run(integer::ADD, float::ADD),
        AtomicOp::Sub => run(integer::SUBTRACT, float::SUBTRACT),
        AtomicOp::Rsub => operand.wrapping_sub(old),
        AtomicOp::And => old & operand,
        AtomicOp::Nand => !(old & operand),
        AtomicOp::Or => old | operand,
        AtomicOp::Xor => old ^ operand,
        AtomicOp::Min => run(integer::MIN, float::MIN),
        AtomicOp::Max => run(integer::MAX, float::MAX),
        AtomicOp::Minimum => run(integer::MIN, float::MINIMUM),
        AtomicOp::Maximum => run(integer::MAX, float::MAXIMUM),
        AtomicOp::Inc if old >= operand => 0,
        AtomicOp::Inc => old + 1,
        AtomicOp::Dec if old == 0 || old > operand => operand,
        AtomicOp::Dec => old - 1,
        AtomicOp::CondSub => old.checked_sub(operand).unwrap_or(old),
        AtomicOp::SubClamp => old.saturating_sub(operand),
        AtomicOp::BarrierArrive => arrive_at_barrier(old, operand),
    };
    new & ty.mask()
}

/// The last arrival borrows from the phase, and the count then begins anew.
pub fn arrive_at_barrier(old: u64, count: u64) -> u64 {
    let new = BARRIER_STATE.replace(old, old.wrapping_sub(count));
    if BARRIER_UNDERFLOW.is_set(new) { BARRIER_PENDING.replace(new, BARRIER_INITIAL.get(old)) } else { new }
}

/// Whether an arrival that makes this change to a barrier in LDS completes its phase.
pub fn completes_phase(old: u64, new: u64) -> bool {
    BARRIER_PHASE.get(old) != BARRIER_PHASE.get(new)
}

/// The new value after a DS atomic on floats. Unlike the atomics of other memory, those of f32 follow MODE's denormals.
pub fn apply_to_lds_float(op: AtomicOp, ty: Ty, sources: [u64; 2], mode: Mode, subtarget: &Subtarget) -> u64 {
    let denormals = match (op, ty) {
        (AtomicOp::Add, Ty::F32) => Denormals::ByMode,
        (AtomicOp::Min | AtomicOp::Max, Ty::F32) if subtarget.has(feature::DS_MIN_MAX_FLUSHES) => {
            Denormals::KeptInResult
        }
        _ => Denormals::Kept,
    };
    let [old, operand] =
        sources.map(|bits| denormals.flushes_source(ty, mode).map_or(bits, |format| format.flush(bits)));
    let new = match op {
        AtomicOp::Min if subtarget.has(feature::DS_MIN_MAX_QUIETS) => float::MIN.once(Env::of(ty), [old, operand, 0]),
        AtomicOp::Max if subtarget.has(feature::DS_MIN_MAX_QUIETS) => float::MAX.once(Env::of(ty), [old, operand, 0]),
        _ => apply(op, ty, old, operand, 0),
    };
    denormals.flushes_result(ty, mode).map_or(new, |format| format.flush(new))
}
