//! The results that the IR allows of a float operation.
//!
//! Fast-math flags, `!fpmath`, denormal modes and LLVM's expansions each let an operation give more than one result. The
//! interpreter covers them all with a range, by interval arithmetic: it runs the operation on a few samples of each
//! source's range, such as its ends and its zeros, and then widens the range of the results by the allowed error.
//!
//! For `fmul contract float %a, %b`, a later `fadd` may be fused with the product, and so see it unrounded. The product is
//! therefore computed rounded down and rounded up, and the `fadd` is then run on both ends of that range.
//!
//! Sampling is sound only where an operation is monotonic between the samples, which its [`Curve`] says. A range grows
//! with each operation, so after a long chain it allows more than any compiler would give. Reassociation is bounded for
//! each sum alone, and only for values of moderate size. Beyond that the result loses its bounds.

use crate::interpreter::shadow::{FloatRange, LaneValue, Nan, Nondeterminism, Shadow};
use crate::ops::alu::{Alu, Precision};
use crate::ops::{Env, Format, Op, Rounding};

const MOST_SAMPLES: usize = 12;

/// How far an operation may stray from its correctly rounded result.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub curve: Curve,
    /// The error that is allowed, in units of the last place.
    pub ulps: u32,
    /// Whether its user may see the result before it is rounded, as contraction lets it.
    pub unrounded: bool,
    /// Whether it is a sum whose terms may be added in another order.
    pub reassociates: bool,
    /// Whether nothing is promised where a source or the result is very large, very small or no number.
    pub moderate_only: bool,
    pub ignores_zero_sign: bool,
    /// Whether denormals may be flushed, as sources and as the result.
    pub may_flush_f32: bool,
    pub may_flush_others: bool,
    /// Other operations that it may be done with.
    pub alternatives: &'static [Op],
}

/// How an operation's result changes with its sources.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Curve {
    #[default]
    Monotonic,
    /// It only touches the sign, so that even a NaN's bits are exact.
    SignOnly,
    /// It changes where its sources cross each other, or the border of a class.
    Comparison,
    /// Sine or cosine.
    Periodic,
    /// It jumps, so bounds on its sources say nothing.
    Discontinuous,
}

impl Tolerance {
    pub fn may_flush(&self, format: Format) -> bool {
        match format {
            _ if self.curve == Curve::SignOnly => false,
            Format::Single => self.may_flush_f32,
            Format::Bfloat => self.may_flush_f32 || self.may_flush_others,
            _ => self.may_flush_others,
        }
    }

    pub fn allow_flush(&mut self, format: Format) {
        if format == Format::Single {
            self.may_flush_f32 = true;
        } else {
            self.may_flush_others = true;
        }
    }

    /// Whether even ordinary, exact sources can give more than one result.
    pub fn is_wide(&self) -> bool {
        self.ulps > 0
            || self.unrounded
            || self.reassociates
            || self.curve == Curve::Periodic
            || !self.alternatives.is_empty()
    }

    /// The shadow of the result, for sources that are not poison. `nominal` is the result of the execution that is followed.
    pub fn shadow(&self, alu: &Alu, env: Env, values: [LaneValue; 3], nominal: u64) -> Shadow {
        let lost = |reason| Shadow::open(alu.result.mask(), reason);
        let mut samples = [Samples::default(); 3];
        let mut spans = false;
        for (index, held) in values.iter().enumerate() {
            let format = alu.sources.get(index).and_then(|ty| ty.format());
            match format.and_then(|format| Some((format, held.range(format)?))) {
                Some((format, range)) => {
                    samples[index] = self.sample(format, range, held, &values[1 - index.min(1)]);
                    spans |= range.low < range.high;
                }
                None if held.shadow.is_exact() => samples[index].push(held.bits),
                None => return lost(held.shadow.nondeterminism()),
            }
        }
        if spans && self.curve == Curve::Discontinuous {
            return lost(Nondeterminism::Rounding);
        }

        let Some(format) = alu.result.format() else {
            let mut differing = 0;
            self.each_result(alu, env, &samples, |result| differing |= result ^ nominal);
            return if differing == 0 { Shadow::EXACT } else { lost(Nondeterminism::Rounding) };
        };
        let mut range = FloatRange::EMPTY;
        range.include(format, nominal);
        self.each_result(alu, env, &samples, |result| range.include(format, result));
        let floats = alu.sources.iter().zip(&samples).filter_map(|(ty, samples)| Some((ty.format()?, samples.all())));
        let floats = floats.flat_map(|(format, samples)| samples.iter().map(move |&bits| (format, bits)));
        if range.nan == Nan::Quiet && floats.clone().any(|(format, bits)| format.is_signalling(bits)) {
            range.nan = Nan::Any;
        }
        if self.moderate_only
            && !floats.clone().chain([(format, nominal)]).all(|(format, bits)| is_moderate(format, bits))
        {
            return lost(Nondeterminism::Rounding);
        }
        if range.has_numbers() {
            // The measured functions are monotonic only to within an ulp.
            let wavers = spans && matches!(alu.precision, Precision::Approximate(each) if each.is_measured());
            let tolerance = Self { ulps: self.ulps + u32::from(wavers), ..*self };
            tolerance.widen(format, &mut range, floats.map(|(format, bits)| format.decode(bits)));
        }
        Shadow::ranged(format, range)
    }

    /// The values of a source at which the operation is run. `other` is what a comparison compares it with.
    fn sample(&self, format: Format, range: FloatRange, held: &LaneValue, other: &LaneValue) -> Samples {
        let mut samples = Samples::default();
        let range = self.with_zeros(format, range);
        let mut within = |ranks: &[i64]| {
            let inside = ranks.iter().filter(|rank| (range.low..=range.high).contains(rank));
            inside.for_each(|&rank| samples.push(format.unrank(rank)));
        };
        within(&[range.low, range.high, -1, 0]);
        if self.curve == Curve::Comparison && range.low < range.high {
            let largest = format.largest() as i64;
            let other = other.range(format).unwrap_or(range);
            within(&[-2, 1, largest, !largest, other.low, other.high]);
        }
        if held.shadow.is_exact() && range.nan != Nan::Never {
            // Arithmetic may treat a signalling NaN as a quiet one.
            let sees_bits = matches!(self.curve, Curve::Comparison | Curve::SignOnly);
            samples.push(held.bits);
            samples.push(held.bits | if sees_bits { 0 } else { format.quiet_bit() });
        } else if range.nan != Nan::Never {
            samples.push(format.nan());
            samples.push(format.sign() | if range.nan == Nan::Any { format.infinity() | 1 } else { format.nan() });
        }
        samples
    }

    /// The range with the zeros that its denormals may be flushed to, and both zeros where their sign does not matter.
    fn with_zeros(&self, format: Format, mut range: FloatRange) -> FloatRange {
        if range.has_numbers() && self.may_flush(format) {
            [range.low, range.high]
                .into_iter()
                .for_each(|rank| range.include(format, format.flush(format.unrank(rank))));
        }
        if self.ignores_zero_sign && range.low <= 0 && range.high >= -1 {
            range.low = range.low.min(-1);
            range.high = range.high.max(0);
        }
        range
    }

    /// Runs the operation on each combination of samples, in each way that is allowed.
    fn each_result(&self, alu: &Alu, env: Env, [a, b, c]: &[Samples; 3], mut take: impl FnMut(u64)) {
        // The combinations of the first two sources are run together, as if they were lanes.
        for (&c, some) in c.all().iter().flat_map(|c| a.all().chunks(2).map(move |some| (c, some))) {
            let mut first = [0; 2 * MOST_SAMPLES];
            let mut second = [0; 2 * MOST_SAMPLES];
            let count = some.len() * b.count;
            for index in 0..count {
                first[index] = some[index % some.len()];
                second[index] = b.values[index / some.len()];
            }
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

    /// Widens a range of results by the allowed error.
    fn widen(&self, format: Format, range: &mut FloatRange, sources: impl Iterator<Item = f64> + Clone) {
        let epsilon = 0.5_f64.powi(format.fraction_bits() as i32);
        let largest = || sources.clone().map(f64::abs).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let error = match self.curve {
            // The argument is scaled to turns in its own format.
            Curve::Periodic => {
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
            range.low = moved(range.low, -error, Rounding::Down);
            range.high = moved(range.high, error, Rounding::Up);
        }
        let ulps = i64::from(self.ulps);
        let end = format.infinity() as i64;
        range.low = (range.low - ulps).max(!end);
        range.high = (range.high + ulps).min(end);
        *range = self.with_zeros(format, *range);
    }
}

/// Whether a value is far enough from the format's limits that a rearranged computation neither overflows nor underflows.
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
