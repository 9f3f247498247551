//! The micro-ops that compute within each lane. Exact lanes are done together, and only the others one by one.

use fastrand::Rng;

use crate::interpreter::code::{Field, Guard, PoisonIn, Reg, ShadowChange};
use crate::interpreter::execute::{Interpreter, Workspace};
use crate::interpreter::findings::Problem;
use crate::interpreter::program::FIRST_SMALL_ADDRESS;
use crate::interpreter::shadow::{
    Curve, FloatOperation, Flushing, LaneValue, Nondeterminism, Propagation, Shadow, bytes_with,
};
use crate::ops::alu::{Alu, Precision};
use crate::ops::{Env, Format, Ty, integer, lanes_of, mask_where, ones};
use crate::runtime::dispatch;

impl Interpreter<'_, '_> {
    /// Runs an operation on all lanes at once, and then works out the shadow of each lane that may have another result.
    pub fn compute(&mut self, alu: &Alu, propagation: &Propagation, sources: &[Reg; 3], result: Reg) {
        let width = self.wave.width;
        let mode = self.wave.mode;
        let frame = self.wave.frame();
        let Workspace { sources: flushed, results, effort, together, .. } = &mut *self.workspace;
        let registers = sources.map(|source| frame.get(source));
        let results = &mut results[..width];
        let mut inputs = registers.map(|register| &register.lanes[..width]);
        let mut inexact = registers.iter().fold(0, |inexact, register| inexact | register.inexact);

        let mut float = match propagation {
            Propagation::Float(tolerance) => Some(FloatOperation::new(alu, *tolerance, mode)),
            _ => None,
        };
        if let Some(float) = &mut float {
            if let Precision::Approximate(transcendental) = alu.precision {
                self.memory.findings.transcendentals.insert(transcendental);
                // What is the same in all lanes may be a constant, which LLVM folds with correct rounding.
                if transcendental.is_measured() && registers[0].is_uniform(frame.active) {
                    float.tolerance.alternatives = std::slice::from_ref(transcendental.function.correctly_rounded());
                }
            }
            for ((input, flushed), ty) in inputs.iter_mut().zip(flushed).zip(&alu.sources) {
                if let Some(format) = alu.denormals.flushes_source(*ty, mode) {
                    flushed.iter_mut().zip(*input).for_each(|(flushed, &bits)| *flushed = format.flush(bits));
                    *input = &flushed[..width];
                }
            }
        }
        alu.op.run(float.as_ref().map_or(alu.env, |float| float.env), inputs, results);
        let mask = alu.result.mask();
        results.iter_mut().for_each(|result| *result &= mask);
        if let Some(float) = &float {
            inexact |= if float.tolerance.is_wide() {
                u64::MAX
            } else {
                special_lanes(float, registers.map(|each| &each.lanes[..width]), results)
            };
            if let Some(format) = alu.denormals.flushes_result(alu.result, mode) {
                results.iter_mut().for_each(|result| *result = format.flush(*result));
            }
        }

        let active = frame.active;
        frame.get_mut(result).assign(results, active);
        // Equal constants share a register, even if they stand for two open values.
        let has_one_source = sources[0] == sources[1] && matches!(sources[0], Reg::Local(_));
        *effort += 4 * u64::from((inexact & active).count_ones());
        if let Some(float) = &float {
            let registers = sources.map(|source| frame.get(source));
            let done = together.bound(float, |index, lane| registers[index].lane(lane), results, inexact & active);
            let result = frame.get_mut(result);
            lanes_of(done)
                .for_each(|lane| result.set(lane, LaneValue { bits: results[lane], shadow: together.shadows[lane] }));
            inexact &= !done;
        }
        for lane in lanes_of(inexact & active) {
            let values = sources.map(|source| frame.get(source).lane(lane));
            let bits = results[lane];
            let shadow = match (values.iter().filter_map(|held| held.shadow.cause()).max(), &float) {
                (Some(cause), _) => Shadow::poison(cause, alu.result),
                (None, Some(float)) => float.shadow(values, bits),
                (None, None) if has_one_source && propagation.cancels(values[0]) => Shadow::EXACT,
                (None, None) => propagation.shadow(alu, values),
            };
            frame.get_mut(result).set(lane, LaneValue { bits, shadow });
        }
        if float.is_some_and(|float| float.tolerance.is_wide())
            && let Some((seed, format)) = self.memory.supply.straying().zip(alu.result.format())
        {
            self.stray(result, format, seed);
        }
    }

    /// Replaces each float that has bounds by one of those. Equal values get the same, since the compiler may merge them.
    #[cold]
    fn stray(&mut self, result: Reg, format: Format, seed: u64) {
        let frame = self.wave.frame();
        for lane in lanes_of(frame.active & frame.get(result).inexact) {
            let held = frame.get(result).lane(lane);
            let Some(range) = held.range(format).filter(|range| range.has_numbers() && !format.is_nan(held.bits))
            else {
                continue;
            };
            let is_upward = Rng::with_seed(held.bits ^ seed << 32).bool();
            frame
                .get_mut(result)
                .set(lane, LaneValue::exact(format.unrank(if is_upward { range.high } else { range.low })));
        }
    }

    /// Marks the lanes in which a promise is broken, or in which the compiler may choose bits that break it.
    pub fn guard(&mut self, guard: &Guard) {
        let width = self.wave.width;
        let frame = self.wave.frame();
        let broken = &mut self.workspace.results[..width];
        guard.broken.run(guard.env, guard.sources.map(|source| &frame.get(source).lanes[..width]), broken);
        let is_broken = mask_where(broken, |broken| broken != 0);
        // A float operation on open bits gives an open result anyway.
        let may_mark_open_values = guard.value.is_some() && guard.env.from.format().is_none();
        let inexact = guard.sources.iter().fold(0, |inexact, source| inexact | frame.get(*source).inexact);
        let is_in_doubt = if may_mark_open_values { inexact } else { 0 };
        for lane in lanes_of(frame.active & (is_broken | is_in_doubt)) {
            let item = self.wave.item(lane);
            let frame = self.wave.frame();
            let sources = guard.sources.map(|source| frame.get(source).lane(lane));
            let reasons = sources.map(|held| held.shadow.nondeterminism());
            // The execution that is followed says nothing of where the compiler puts things.
            if reasons.contains(&Nondeterminism::Address) {
                continue;
            }
            let is_certain = is_broken >> lane & 1 == 1;
            let is_possible = || reasons.iter().all(|reason| reason.allows_any()) && can_be_broken(guard, sources);
            if !is_certain && !is_possible() {
                continue;
            }
            let shown = || guard.shown.iter().map(|&(reg, ty)| (frame.get(reg).lanes[lane], ty)).collect();
            let what = |promise| match is_certain {
                true => Problem::Breaks(promise, shown()),
                false => Problem::Other(format!("may break {promise} with an undefined value")),
            };
            let Some((value, ty)) = guard.value else {
                self.memory.findings.undefined(self.site, item, || what(guard.promise.unwrap_or_default()));
                continue;
            };
            let held = frame.get(value).lane(lane);
            let shadow = match guard.promise {
                _ if held.shadow.cause().is_some() => continue,
                _ if !is_certain && !reasons.contains(&Nondeterminism::Undef) => {
                    Shadow::open(ty.mask(), Nondeterminism::Unspecified)
                }
                Some(promise) => Shadow::poison(self.memory.findings.poison(self.site, item, || what(promise)), ty),
                None => Shadow::open(ty.mask(), Nondeterminism::Rounding),
            };
            frame.get_mut(value).set(lane, LaneValue { shadow, ..held });
        }
    }

    /// A field of whole bytes keeps its tags, and with them the bounds of a float. Any other keeps only its open bits.
    pub fn repack(&mut self, fields: &[Field], result: Reg, ty: Ty) {
        let width = self.wave.width;
        let frame = self.wave.frame();
        let results = &mut self.workspace.results[..width];
        results.fill(0);
        let mut inexact = 0;
        for field in fields {
            let source = frame.get(field.source);
            let mask = ones(field.width);
            results
                .iter_mut()
                .zip(&source.lanes)
                .for_each(|(result, bits)| *result |= (bits >> field.from & mask) << field.to);
            inexact |= source.inexact;
        }
        let active = frame.active;
        frame.get_mut(result).assign(results, active);
        for lane in lanes_of(inexact & active) {
            let mut kept = Shadow::EXACT;
            let mut open = 0;
            let mut reason = Nondeterminism::Unspecified;
            let mut cause = None;
            let is_all_poison = fields.iter().all(|field| frame.get(field.source).lane(lane).shadow.cause().is_some());
            for field in fields {
                let shadow = frame.get(field.source).lane(lane).shadow;
                let moved = |plane: u64| (plane >> field.from & ones(field.width)) << field.to;
                if is_all_poison || field.poison == PoisonIn::Result {
                    cause = cause.max(shadow.cause());
                }
                if (field.from | field.to | field.width) % 8 == 0 {
                    kept = kept.beside(shadow.map(moved));
                } else {
                    let (mask, why) = shadow.open_bits();
                    open |= moved(mask);
                    reason = reason.max(why);
                }
            }
            let shadow = cause.map_or(kept.beside(Shadow::open(open, reason)), |cause| Shadow::poison(cause, ty));
            frame.get_mut(result).set(lane, LaneValue { bits: results[lane], shadow });
        }
    }

    /// The sources are the condition and the two values. With an open condition, the result covers both.
    pub fn select(&mut self, sources: [Reg; 3], result: Reg, ty: Ty) {
        let width = self.wave.width;
        let frame = self.wave.frame();
        let [condition, yes, no] = sources.map(|source| frame.get(source));
        let results = &mut self.workspace.results[..width];
        integer::CNDMASK.run(Env::of(Ty::U64), [&no.lanes, &yes.lanes, &condition.lanes], results);
        let active = frame.active;
        let inexact = condition.inexact | yes.inexact | no.inexact;
        frame.get_mut(result).assign(results, active);
        for lane in lanes_of(inexact & active) {
            let [condition, yes, no] = sources.map(|source| frame.get(source).lane(lane));
            let (chosen, other) = if condition.bits == 0 { (no, yes) } else { (yes, no) };
            let shadow = match condition.shadow.cause() {
                Some(cause) => Shadow::poison(cause, ty),
                None if condition.shadow.is_exact() => chosen.shadow,
                None => chosen.or(other, ty, condition.shadow.nondeterminism()),
            };
            frame.get_mut(result).set(lane, LaneValue { shadow, ..chosen });
        }
    }

    pub fn change_shadow(&mut self, change: ShadowChange, value: Reg, result: Reg, ty: Ty) {
        match change {
            ShadowChange::Freeze => self.freeze(value, result, ty),
            ShadowChange::PtrToInt => {
                self.frame().fill(result, |frame, lane| as_integer(frame.get(value).lane(lane), ty))
            }
            ShadowChange::IntToPtr => self.frame().fill(result, |frame, lane| as_pointer(frame.get(value).lane(lane))),
        }
    }
}

/// Whether some choice of the sources' open bits breaks a promise. It tries the least and the greatest values, both
/// signed and unsigned.
fn can_be_broken(guard: &Guard, sources: [LaneValue; 3]) -> bool {
    let sign = guard.env.from.top_bit();
    let [firsts, seconds, _] = sources.map(|held| {
        let open = held.shadow.open_mask();
        [0, u64::MAX, sign, !sign].map(|choice| held.bits & !open | choice & open)
    });
    let is_broken = |first, second| guard.broken.once(guard.env, [first, second, sources[2].bits]) != 0;
    firsts.into_iter().any(|first| seconds.into_iter().any(|second| is_broken(first, second)))
}

/// The lanes that may have another result though their sources are exact: those with a NaN, a denormal that may be
/// flushed, or a zero whose sign does not matter.
fn special_lanes(float: &FloatOperation, sources: [&[u64]; 3], results: &[u64]) -> u64 {
    let FloatOperation { alu, tolerance, .. } = float;
    let sources = alu.sources.iter().zip(sources).zip(float.source_flushing);
    let mut special = 0;
    for ((ty, lanes), flushing) in sources.chain([((&alu.result, results), float.result_flushing)]) {
        let Some(format) = ty.format() else { continue };
        let least = if flushing == Flushing::Never { 1 } else { 1 << format.fraction_bits() };
        let first = u64::from(!tolerance.ignores_zero_sign);
        let most = if tolerance.curve == Curve::SignOnly { u64::MAX } else { format.largest() + 1 };
        let is_special = |bits| (first..least).contains(&format.magnitude(bits)) | (format.magnitude(bits) > most);
        if lanes.iter().fold(false, |any, &bits| any | is_special(bits)) {
            special |= mask_where(lanes, is_special);
        }
    }
    special
}

/// A pointer as an integer. Its bits are open if the compiler chooses them, as it does for a variable's address.
#[inline]
pub fn as_integer(pointer: LaneValue, ty: Ty) -> LaneValue {
    let placed = if ty.bits() == 32 {
        (FIRST_SMALL_ADDRESS / 2..1 << 31).contains(&pointer.bits)
    } else {
        dispatch::is_placed(pointer.bits)
    };
    if placed && pointer.shadow.is_exact() {
        LaneValue::open(pointer.bits, ty, Nondeterminism::Address)
    } else {
        pointer
    }
}

/// An integer as a pointer. Whatever address the compiler has chosen, it points to the same object.
#[inline]
pub fn as_pointer(held: LaneValue) -> LaneValue {
    let (mask, reason) = held.shadow.open_bits();
    if reason == Nondeterminism::Address {
        LaneValue { shadow: held.shadow.only(!bytes_with(mask)), ..held }
    } else {
        held
    }
}
