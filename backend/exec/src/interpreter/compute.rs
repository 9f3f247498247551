//! The steps that compute within each lane. Exact lanes are done together, and only the others one by one.

use super::code::{Field, Guard, Reg, Retag};
use super::findings::What;
use super::latitude::{Latitude, Shape};
use super::program::FIRST_SMALL_ADDRESS;
use super::shadow::{Cell, Doubt, Shadow, bytes_with};
use super::spread::Spread;
use super::wave::{Machine, Scratch};
use crate::ops::alu::{Alu, Precision};
use crate::ops::{Format, Mode, Ty, lanes_of, mask_where, ones};
use crate::runtime::dispatch;

impl Machine<'_, '_> {
    pub fn compute(&mut self, alu: &Alu, spread: &Spread, sources: &[Reg; 3], result: Reg) {
        let (width, mode, frame) = (self.wave.width, self.wave.mode, self.wave.frame());
        let Scratch { sources: flushed, results, effort, .. } = &mut *self.scratch;
        let (registers, results) = (sources.map(|source| frame.get(source)), &mut results[..width]);
        let mut inputs = registers.map(|register| &register.lanes[..width]);
        let mut loose = registers.iter().fold(0, |loose, register| loose | register.loose);

        let (mut env, mut spread) = (alu.env, *spread);
        if let Spread::Real(latitude) = &mut spread {
            if alu.precision != Precision::Fixed {
                env = mode.with(Mode::IEEE, 1).apply(env);
            }
            // Outside the default environment, LLVM may still fold an operation as if it were inside.
            latitude.unrounded |= env != alu.env;
            for ((input, flushed), ty) in inputs.iter_mut().zip(flushed).zip(&alu.sources) {
                if let Some(format) = alu.denormals.flushes_source(*ty, mode) {
                    flushed.iter_mut().zip(*input).for_each(|(flushed, &bits)| *flushed = format.flush(bits));
                    latitude.allow_flush(format);
                    *input = &flushed[..width];
                }
            }
            alu.denormals.flushes_result(alu.result, mode).into_iter().for_each(|format| latitude.allow_flush(format));
        }
        alu.op.run(env, inputs, results);
        let mask = alu.result.mask();
        results.iter_mut().for_each(|result| *result &= mask);
        if let Spread::Real(latitude) = &spread {
            loose |= if latitude.is_wide() {
                u64::MAX
            } else {
                odd_lanes(latitude, alu, registers.map(|each| &each.lanes[..width]), results)
            };
            if let Some(format) = alu.denormals.flushes_result(alu.result, mode) {
                results.iter_mut().for_each(|result| *result = format.flush(*result));
            }
        }

        let active = frame.active;
        frame.get_mut(result).assign(results, active);
        *effort += 4 * u64::from((loose & active).count_ones());
        for lane in lanes_of(loose & active) {
            let (cells, bits) = (sources.map(|source| frame.get(source).cell(lane)), results[lane]);
            let shadow = match (cells.iter().filter_map(|cell| cell.shadow.cause()).max(), &spread) {
                (Some(cause), _) => Shadow::poison(cause, alu.result),
                (_, Spread::Real(latitude)) => latitude.shadow(alu, env, cells, bits),
                (_, spread) => spread.shadow(alu, cells),
            };
            frame.get_mut(result).set(lane, Cell { bits, shadow });
        }
    }

    pub fn guard(&mut self, guard: &Guard) {
        let (width, frame) = (self.wave.width, self.wave.frame());
        let broken = &mut self.scratch.results[..width];
        guard.broken.run(guard.env, guard.sources.map(|source| &frame.get(source).lanes[..width]), broken);
        for lane in lanes_of(frame.active & mask_where(broken, |broken| broken != 0)) {
            let (item, frame) = (self.wave.item(lane), self.wave.frame());
            // The execution that is followed says nothing of where the compiler puts things.
            let is_address = |reg: &Reg| frame.get(*reg).cell(lane).shadow.opening().1 == Doubt::Address;
            if guard.sources.iter().any(is_address) {
                continue;
            }
            let what = |promise| {
                What::Breaks(promise, guard.shown.iter().map(|&(reg, ty)| (frame.get(reg).lanes[lane], ty)).collect())
            };
            let Some((value, ty)) = guard.value else {
                self.memory.findings.undefined(self.site, item, || what(guard.promise.unwrap_or_default()));
                continue;
            };
            let cell = frame.get(value).cell(lane);
            let shadow = match guard.promise {
                _ if cell.shadow.cause().is_some() => continue,
                Some(promise) => Shadow::poison(self.memory.findings.poison(self.site, item, || what(promise)), ty),
                None => Shadow::open(ty.mask(), Doubt::Rounding),
            };
            frame.get_mut(value).set(lane, Cell { shadow, ..cell });
        }
    }

    pub fn repack(&mut self, fields: &[Field], result: Reg, ty: Ty) {
        let (width, frame) = (self.wave.width, self.wave.frame());
        let results = &mut self.scratch.results[..width];
        results.fill(0);
        let mut loose = 0;
        for field in fields {
            let (source, mask) = (frame.get(field.source), ones(field.width));
            results
                .iter_mut()
                .zip(&source.lanes)
                .for_each(|(result, bits)| *result |= (bits >> field.from & mask) << field.to);
            loose |= source.loose;
        }
        let active = frame.active;
        frame.get_mut(result).assign(results, active);
        for lane in lanes_of(loose & active) {
            let (mut kept, mut open, mut doubt, mut cause) = (Shadow::EXACT, 0, Doubt::Any, None);
            for field in fields {
                let shadow = frame.get(field.source).cell(lane).shadow;
                let moved = |plane: u64| (plane >> field.from & ones(field.width)) << field.to;
                cause = cause.max(shadow.cause());
                if (field.from | field.to | field.width) % 8 == 0 {
                    kept = kept.beside(shadow.map(moved));
                } else {
                    let (mask, why) = shadow.opening();
                    (open, doubt) = (open | moved(mask), doubt.max(why));
                }
            }
            let shadow = cause.map_or(kept.beside(Shadow::open(open, doubt)), |cause| Shadow::poison(cause, ty));
            frame.get_mut(result).set(lane, Cell { bits: results[lane], shadow });
        }
    }

    pub fn select(&mut self, sources: [Reg; 3], result: Reg, ty: Ty) {
        let (width, frame) = (self.wave.width, self.wave.frame());
        let [condition, yes, no] = sources.map(|source| frame.get(source));
        let results = &mut self.scratch.results[..width];
        crate::ops::integer::CNDMASK.run(
            crate::ops::Env::of(Ty::U64),
            [&no.lanes, &yes.lanes, &condition.lanes],
            results,
        );
        let (active, loose) = (frame.active, condition.loose | yes.loose | no.loose);
        frame.get_mut(result).assign(results, active);
        for lane in lanes_of(loose & active) {
            let [condition, yes, no] = sources.map(|source| frame.get(source).cell(lane));
            let (chosen, other) = if condition.bits == 0 { (no, yes) } else { (yes, no) };
            let shadow = match condition.shadow.cause() {
                Some(cause) => Shadow::poison(cause, ty),
                None if condition.shadow.is_exact() => chosen.shadow,
                None => chosen.or(other, ty, condition.shadow.opening().1),
            };
            frame.get_mut(result).set(lane, Cell { shadow, ..chosen });
        }
    }

    pub fn retag(&mut self, how: Retag, value: Reg, result: Reg, ty: Ty) {
        self.frame().fill(result, |frame, lane| {
            let cell = frame.get(value).cell(lane);
            match how {
                Retag::Freeze if cell.shadow.cause().is_some() => Cell::open(cell.bits, ty, Doubt::Any),
                Retag::Freeze => match cell.shadow.opening() {
                    (mask, Doubt::Undef) => Cell { shadow: Shadow::open(mask, Doubt::Any), ..cell },
                    _ => cell,
                },
                Retag::Expose => exposed(cell, ty),
                Retag::Resolve => resolved(cell),
            }
        });
    }
}

impl Latitude {
    fn allow_flush(&mut self, format: Format) {
        self.flushes[usize::from(format != Format::Single)] = true;
    }
}

/// The lanes that may have another result though their sources are exact.
fn odd_lanes(latitude: &Latitude, alu: &Alu, sources: [&[u64]; 3], results: &[u64]) -> u64 {
    let mut odd = 0;
    for (ty, lanes) in alu.sources.iter().zip(sources).chain([(&alu.result, results)]) {
        let Some(format) = ty.format() else { continue };
        let least = if latitude.may_flush(format) { 1 << format.fraction_bits() } else { 1 };
        let first = u64::from(!latitude.ignores_zero_sign);
        let most = if latitude.shape == Shape::Sign { u64::MAX } else { format.largest() + 1 };
        let is_odd = |bits| (first..least).contains(&format.magnitude(bits)) | (format.magnitude(bits) > most);
        if lanes.iter().fold(false, |any, &bits| any | is_odd(bits)) {
            odd |= mask_where(lanes, is_odd);
        }
    }
    odd
}

/// A pointer as its bits, which the two machines may differ in.
#[inline]
pub fn exposed(pointer: Cell, ty: Ty) -> Cell {
    let placed = if ty.bits() == 32 {
        (FIRST_SMALL_ADDRESS / 2..1 << 31).contains(&pointer.bits)
    } else {
        dispatch::is_placed(pointer.bits)
    };
    if placed && pointer.shadow.is_exact() { Cell::open(pointer.bits, ty, Doubt::Address) } else { pointer }
}

#[inline]
pub fn resolved(cell: Cell) -> Cell {
    let (mask, doubt) = cell.shadow.opening();
    if doubt == Doubt::Address { Cell { shadow: cell.shadow.only(!bytes_with(mask)), ..cell } } else { cell }
}
