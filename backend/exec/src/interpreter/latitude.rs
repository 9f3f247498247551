//! The results that the IR allows of a float operation.
//!
//! Each operation is monotonic between the points that are sampled here, so running it on those bounds all its results.

use super::shadow::{Cell, Doubt, Nan, Range, Shadow};
use crate::ops::alu::Alu;
use crate::ops::{Env, Format, Op, Rounding};

const MOST_SAMPLES: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct Latitude {
    pub shape: Shape,
    /// The error that is allowed, in units of the last place.
    pub ulps: u32,
    /// Whether its user may see the result before it is rounded, as contraction lets it.
    pub unrounded: bool,
    pub reassociates: bool,
    /// Whether nothing is promised where a source or the result is very large, very small or no number.
    pub moderate_only: bool,
    pub ignores_zero_sign: bool,
    /// Whether f32 denormals may be flushed, and whether the others may.
    pub flushes: [bool; 2],
    /// Other operations that it may be done with.
    pub alternatives: &'static [Op],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Monotonic,
    /// It only touches the sign, so that even a NaN's bits are exact.
    Sign,
    /// It asks where its sources lie.
    Relation,
    /// Sine or cosine.
    Wave,
    /// It jumps, so bounds on its sources say nothing.
    Broken,
}

impl Latitude {
    pub fn may_flush(&self, format: Format) -> bool {
        let [single, other] = self.flushes;
        self.shape != Shape::Sign
            && if format == Format::Bfloat {
                single || other
            } else {
                self.flushes[usize::from(format != Format::Single)]
            }
    }

    /// Whether even ordinary, exact sources can give more than one result.
    pub fn is_wide(&self) -> bool {
        self.ulps > 0
            || self.unrounded
            || self.reassociates
            || self.shape == Shape::Wave
            || !self.alternatives.is_empty()
    }

    /// For sources that are not poison. `nominal` is the result of the execution that is followed.
    pub fn shadow(&self, alu: &Alu, env: Env, cells: [Cell; 3], nominal: u64) -> Shadow {
        let lost = |doubt| Shadow::open(alu.result.mask(), doubt);
        let mut samples = [Samples::default(); 3];
        let mut spans = false;
        for (index, cell) in cells.iter().enumerate() {
            let format = alu.sources.get(index).and_then(|ty| ty.format());
            match format.and_then(|format| Some((format, cell.range(format)?))) {
                Some((format, range)) => {
                    samples[index] = self.sample(format, range, cell, &cells[1 - index.min(1)]);
                    spans |= range.low < range.high;
                }
                None if cell.shadow.is_exact() => samples[index].push(cell.bits),
                None => return lost(cell.shadow.opening().1),
            }
        }
        if spans && self.shape == Shape::Broken {
            return lost(Doubt::Rounding);
        }

        let Some(format) = alu.result.format() else {
            let mut differing = 0;
            self.each_result(alu, env, &samples, |result| differing |= result ^ nominal);
            return if differing == 0 { Shadow::EXACT } else { lost(Doubt::Rounding) };
        };
        let mut range = Range::EMPTY;
        range.include(format, nominal);
        self.each_result(alu, env, &samples, |result| range.include(format, result));
        let reals = alu.sources.iter().zip(&samples).filter_map(|(ty, samples)| Some((ty.format()?, samples.all())));
        let reals = reals.flat_map(|(format, samples)| samples.iter().map(move |&bits| (format, bits)));
        if range.nan == Nan::Quiet && reals.clone().any(|(format, bits)| format.is_signalling(bits)) {
            range.nan = Nan::Any;
        }
        if self.moderate_only
            && !reals.clone().chain([(format, nominal)]).all(|(format, bits)| is_moderate(format, bits))
        {
            return lost(Doubt::Rounding);
        }
        if range.has_numbers() {
            self.widen(format, &mut range, reals.map(|(format, bits)| format.decode(bits)));
        }
        Shadow::ranged(format, range)
    }

    fn sample(&self, format: Format, range: Range, cell: &Cell, other: &Cell) -> Samples {
        let mut samples = Samples::default();
        let range = self.with_zeros(format, range);
        let mut within = |ranks: &[i64]| {
            let inside = ranks.iter().filter(|rank| (range.low..=range.high).contains(rank));
            inside.for_each(|&rank| samples.push(format.unrank(rank)));
        };
        within(&[range.low, range.high, -1, 0]);
        if self.shape == Shape::Relation && range.low < range.high {
            let largest = format.largest() as i64;
            let other = other.range(format).unwrap_or(range);
            within(&[-2, 1, largest, !largest, other.low, other.high]);
        }
        if cell.shadow.is_exact() && range.nan != Nan::Never {
            // Arithmetic may treat a signalling NaN as a quiet one.
            let sees_bits = matches!(self.shape, Shape::Relation | Shape::Sign);
            samples.push(cell.bits);
            samples.push(cell.bits | if sees_bits { 0 } else { format.quiet_bit() });
        } else if range.nan != Nan::Never {
            samples.push(format.nan());
            samples.push(format.sign() | if range.nan == Nan::Any { format.infinity() | 1 } else { format.nan() });
        }
        samples
    }

    /// With the zeros that its denormals may be flushed to, and both zeros where their sign does not matter.
    fn with_zeros(&self, format: Format, mut range: Range) -> Range {
        if range.has_numbers() && self.may_flush(format) {
            [range.low, range.high]
                .into_iter()
                .for_each(|rank| range.include(format, format.flush(format.unrank(rank))));
        }
        if self.ignores_zero_sign && range.low <= 0 && range.high >= -1 {
            (range.low, range.high) = (range.low.min(-1), range.high.max(0));
        }
        range
    }

    fn each_result(&self, alu: &Alu, env: Env, [a, b, c]: &[Samples; 3], mut take: impl FnMut(u64)) {
        // The combinations of the first two sources are run together, as if they were lanes.
        for (&c, some) in c.all().iter().flat_map(|c| a.all().chunks(2).map(move |some| (c, some))) {
            let (mut first, mut second, count) = ([0; 2 * MOST_SAMPLES], [0; 2 * MOST_SAMPLES], some.len() * b.count);
            (0..count).for_each(|index| {
                (first[index], second[index]) = (some[index % some.len()], b.values[index / some.len()])
            });
            for &op in [alu.op].iter().chain(self.alternatives) {
                let run = |rounding| {
                    let mut results = [0; 2 * MOST_SAMPLES];
                    op.run(Env { rounding, ..env }, [&first, &second, &[c; 2 * MOST_SAMPLES]], &mut results[..count]);
                    results.into_iter().take(count).map(|result| result & alu.result.mask())
                };
                if !self.unrounded {
                    run(env.rounding).for_each(&mut take);
                    continue;
                }
                for (down, up) in run(Rounding::Down).zip(run(Rounding::Up)) {
                    // Only rounding down makes an exact zero negative.
                    take(if (down | up) == alu.result.top_bit() { up } else { down });
                    take(up);
                }
            }
        }
    }

    fn widen(&self, format: Format, range: &mut Range, sources: impl Iterator<Item = f64> + Clone) {
        let epsilon = 0.5_f64.powi(format.fraction_bits() as i32);
        let largest = || sources.clone().map(f64::abs).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let error = match self.shape {
            // The argument is scaled to turns in its own format.
            Shape::Wave => {
                let span = sources.clone().fold(f64::MIN, f64::max) - sources.clone().fold(f64::MAX, f64::min);
                (4.0 * epsilon * largest().max(2.0) + span).min(2.0)
            }
            // In any order, the error of a sum is in proportion to its terms, however much of them cancels.
            _ if self.reassociates => 4.0 * epsilon * largest(),
            _ => 0.0,
        };
        if error > 0.0 {
            let moved =
                |rank, by: f64, rounding| format.rank(format.encode(format.decode(format.unrank(rank)) + by, rounding));
            (range.low, range.high) =
                (moved(range.low, -error, Rounding::Down), moved(range.high, error, Rounding::Up));
        }
        let (ulps, end) = (i64::from(self.ulps), format.infinity() as i64);
        (range.low, range.high) = ((range.low - ulps).max(!end), (range.high + ulps).min(end));
        *range = self.with_zeros(format, *range);
    }
}

/// Far enough from the format's limits that a rearranged computation neither overflows nor underflows.
fn is_moderate(format: Format, bits: u64) -> bool {
    let reach = if format == Format::Half { 7 } else { format.bias() / 3 };
    format.magnitude(bits) == 0 || (format.exponent(bits) - format.bias()).abs() <= reach
}

#[derive(Clone, Copy, Default)]
struct Samples {
    values: [u64; MOST_SAMPLES],
    count: usize,
}

impl Samples {
    fn push(&mut self, bits: u64) {
        if !self.all().contains(&bits) {
            self.values[self.count] = bits;
            self.count += 1;
        }
    }

    fn all(&self) -> &[u64] {
        &self.values[..self.count]
    }
}
