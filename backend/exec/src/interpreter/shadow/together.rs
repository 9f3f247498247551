//! The bounds of a float operation's results, for many lanes at once.
//!
//! Unless a source may be either a number or NaN, a monotonic operation has few [samples](super::float_operation) in each
//! lane: the ends of a range and the zeros within it, or two NaNs. So it is run once for each combination, over all such
//! lanes. That is several times as fast as [one lane at a time](FloatOperation::shadow), and gives the same shadows.

use super::{Curve, FloatOperation, FloatRange, LaneValue, Nan, Shadow};
use crate::ops::{Format, LANES, Lanes, lanes_of};

/// The lower end, the upper end, and the values that are nearest to -0 and to +0.
const SAMPLES: usize = 4;

/// Room for the work. Its arrays have only the lanes that are asked for, in their order.
pub struct Together {
    sources: [SourceSamples; 3],
    ranges: [FloatRange; LANES],
    /// By lane.
    pub shadows: [Shadow; LANES],
}

struct SourceSamples {
    samples: [Lanes; SAMPLES],
    /// How many of those tell anything new.
    count: usize,
    /// The lanes whose value is not one float, and those that cannot be done together.
    spanning: u64,
    left_out: u64,
}

impl Together {
    pub fn new() -> Self {
        let source = || SourceSamples { samples: [[0; _]; _], count: 0, spanning: 0, left_out: 0 };
        Self { sources: [source(), source(), source()], ranges: [FloatRange::EMPTY; _], shadows: [Shadow::EXACT; _] }
    }

    /// Works out the shadows of those of `lanes` that it can, and returns which they are.
    ///
    /// `source` gives a source's value in a lane, and `nominal` has the results of the execution that is followed.
    #[inline(always)]
    pub fn bound(
        &mut self,
        operation: &FloatOperation,
        source: impl Fn(usize, usize) -> LaneValue,
        nominal: &[u64],
        lanes: u64,
    ) -> u64 {
        let is_monotonic = matches!(operation.tolerance.curve, Curve::Monotonic | Curve::SignOnly);
        let Some(format) = operation.alu.result.format().filter(|_| is_monotonic && lanes != 0) else { return 0 };
        for (index, samples) in self.sources.iter_mut().enumerate() {
            let values = lanes_of(lanes).map(|lane| (lane, source(index, lane)));
            match operation.alu.sources.get(index).and_then(|ty| ty.format()) {
                Some(format) => format.specialized(
                    #[inline(always)]
                    |format| samples.take_floats(operation, index, format, values),
                ),
                None => samples.take_integers(values),
            }
        }
        let done = self.sources.iter().fold(lanes, |done, source| done & !source.left_out);
        if done != 0 {
            format.specialized(
                #[inline(always)]
                |format| self.run(operation, format, nominal, lanes),
            );
        }
        done
    }

    #[inline(always)]
    fn run(&mut self, operation: &FloatOperation, format: Format, nominal: &[u64], lanes: u64) {
        let Self { sources, ranges, shadows } = self;
        let count = lanes.count_ones() as usize;
        for (range, lane) in ranges.iter_mut().zip(lanes_of(lanes)) {
            *range = FloatRange::EMPTY;
            range.include(format, nominal[lane]);
        }
        let [firsts, seconds, thirds] = sources.each_ref().map(|source| &source.samples[..source.count]);
        for first in firsts {
            for second in seconds {
                for third in thirds {
                    operation.each_way::<LANES>(
                        [first, second, third].map(|samples| &samples[..count]),
                        #[inline(always)]
                        |position, result| operation.include(&mut ranges[position], format, result),
                    );
                }
            }
        }
        let spanning = sources.iter().fold(0, |spanning, source| spanning | source.spanning);
        for (position, lane) in lanes_of(lanes).enumerate() {
            let floats =
                operation.alu.sources.iter().zip(&*sources).filter_map(|(ty, source)| Some((ty.format()?, source)));
            let ends = floats.flat_map(|(format, source)| [0, 1].map(|end| (format, source.samples[end][position])));
            shadows[lane] =
                operation.with_error(format, ranges[position], nominal[lane], spanning >> lane & 1 == 1, ends);
        }
    }
}

impl SourceSamples {
    #[inline(always)]
    fn take_integers(&mut self, values: impl Iterator<Item = (usize, LaneValue)>) {
        self.count = 1;
        self.spanning = 0;
        self.left_out = 0;
        for (sample, (lane, held)) in self.samples[0].iter_mut().zip(values) {
            *sample = held.bits;
            self.left_out |= u64::from(!held.shadow.is_exact()) << lane;
        }
    }

    #[inline(always)]
    fn take_floats(
        &mut self,
        operation: &FloatOperation,
        index: usize,
        format: Format,
        values: impl Iterator<Item = (usize, LaneValue)>,
    ) {
        let mut has_two_ends = false;
        let mut has_zero_within = false;
        self.spanning = 0;
        self.left_out = 0;
        for (position, (lane, held)) in values.enumerate() {
            let has_denormal_end =
                |range: &FloatRange| [range.low, range.high].iter().any(|&end| format.is_denormal(format.unrank(end)));
            let is_ordinary = |range: &FloatRange| {
                range.nan == Nan::Never && !(operation.must_flush(index, &held) && has_denormal_end(range))
            };
            let range = held.range(format);
            if let Some(range) = range.filter(|range| !range.has_numbers()) {
                let nans = operation.nan_samples(format, range.nan, &held);
                has_two_ends |= nans[0] != nans[1];
                for (samples, &nan) in self.samples.iter_mut().zip(nans.iter().cycle()) {
                    samples[position] = nan;
                }
                continue;
            }
            let range = range.filter(is_ordinary).unwrap_or_else(|| {
                self.left_out |= 1 << lane;
                FloatRange { low: 0, high: 0, nan: Nan::Never }
            });
            self.spanning |= u64::from(range.low < range.high) << lane;
            let FloatRange { low, high, .. } = operation.with_zeros(format, range, operation.source_flushing[index]);
            has_two_ends |= low < high;
            has_zero_within |= low < 0 && high >= 0;
            for (samples, rank) in self.samples.iter_mut().zip([low, high, high.min(-1).max(low), high.min(0).max(low)])
            {
                samples[position] = format.unrank(rank);
            }
        }
        self.count = if has_zero_within { SAMPLES } else { 1 + usize::from(has_two_ends) };
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::interpreter::shadow::{DenormalModes, Tolerance};
    use crate::ops::alu::Alu;
    use crate::ops::{Mode, Ty, float, ones};
    use crate::runtime::attributes::{DenormalMode, Denormals};

    /// A float near zero, near one or near infinity, of which half have bounds.
    fn value(rng: &mut Rng, format: Format) -> LaneValue {
        let places =
            [0, 1 << format.fraction_bits(), (format.bias() as i64) << format.fraction_bits(), format.largest() as i64];
        let end = format.infinity() as i64;
        let rank = (rng.choice(places).unwrap() * rng.i64(-1..=1) + rng.i64(-300..300)).clamp(!end - 100, end + 100);
        let [low, high] = [rank - rng.i64(0..300), rank + rng.i64(0..300)].map(|rank| rank.clamp(!end, end));
        let bits = format.unrank(rank);
        let mut range = if format.is_nan(bits) { FloatRange::EMPTY } else { FloatRange { low, high, nan: Nan::Never } };
        range.include(format, bits);
        LaneValue { bits, shadow: if rng.bool() { Shadow::EXACT } else { Shadow::ranged(format, range) } }
    }

    #[test]
    fn lanes_together_get_the_shadows_that_each_gets_alone() {
        let mut rng = Rng::with_seed(0);
        let mut together = Together::new();
        let mut compared = 0;
        for _ in 0..2000 {
            let format = rng.choice([Format::Half, Format::Bfloat, Format::Single]).unwrap();
            let operations =
                [(float::NEGATE, 1), (float::ADD, 2), (float::DIVIDE, 2), (float::MAX, 2), (float::FMA, 3)];
            let (op, count) = rng.choice(operations).unwrap();
            let alu = Alu::new(op, Ty::Float(format), &[Ty::Float(format); 3][..count]);
            let handling = rng.choice([Denormals::Ieee, Denormals::Flushed, Denormals::PositiveZero]).unwrap();
            let mode = DenormalMode { inputs: handling, outputs: handling };
            let tolerance = Tolerance {
                ulps: rng.u32(..2),
                unrounded: rng.bool(),
                reassociates: rng.bool(),
                moderate_only: rng.u8(..8) == 0,
                ignores_zero_sign: rng.bool(),
                denormals: DenormalModes { of_f32: mode, of_others: mode },
                ..Tolerance::default()
            };
            let operation = FloatOperation::new(&alu, tolerance, Mode(rng.u32(..) & 0xf0));
            let mut source = |index| if index < count { value(&mut rng, format) } else { LaneValue::default() };
            let values: [[LaneValue; 3]; LANES] = std::array::from_fn(|_| std::array::from_fn(&mut source));
            let nominal =
                values.map(|values| op.once(operation.env, values.map(|held| held.bits)) & ones(format.bits()));
            let done = together.bound(&operation, |index, lane| values[lane][index], &nominal, rng.u64(..));
            for lane in lanes_of(done) {
                assert_eq!(
                    together.shadows[lane],
                    operation.shadow(values[lane], nominal[lane]),
                    "{:x?}",
                    values[lane]
                );
                compared += 1;
            }
        }
        assert!(compared > 20_000);
    }
}
