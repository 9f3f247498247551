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

use super::samples::{Batch, Samples};
use super::{Curve, Environment, FloatRange, Flushing, LaneValue, Nan, Nondeterminism, Shadow, Tolerance};
use crate::ops::alu::{Alu, Denormals, Precision};
use crate::ops::{Env, Format, Mode, Rounding, power_of_two};

/// An operation with its tolerance, as it runs under one MODE.
pub struct FloatOperation<'a> {
    pub alu: &'a Alu,
    pub env: Env,
    pub tolerance: Tolerance,
    pub source_flushing: [Flushing; 3],
    pub result_flushing: Flushing,
}

/// The format and the range of each source whose denormals count as zero.
type MustFlush = [Option<(Format, FloatRange)>; 3];

impl<'a> FloatOperation<'a> {
    pub fn new(alu: &'a Alu, mut tolerance: Tolerance, mode: Mode) -> Self {
        let by_mode = mode.with(Mode::IEEE, 1).apply(alu.env);
        let env = match alu.precision {
            Precision::Fixed | Precision::Approximate(_) => Env { saturate: by_mode.saturate, ..alu.env },
            Precision::ByMode => {
                tolerance.unrounded |= match tolerance.environment {
                    Environment::Default => by_mode != alu.env,
                    Environment::Constrained(stated) => stated.is_some_and(|stated| stated != by_mode.rounding),
                };
                by_mode
            }
        };
        let mut new =
            Self { alu, env, tolerance, source_flushing: [Flushing::Never; 3], result_flushing: Flushing::Never };
        let sees_only_bits =
            alu.denormals == Denormals::Kept && matches!(tolerance.curve, Curve::SignOnly | Curve::Comparison);
        if !sees_only_bits {
            new.find_flushing(mode);
        }
        new
    }

    fn find_flushing(&mut self, mode: Mode) {
        let modes = self.tolerance.denormals;
        for (flushing, ty) in self.source_flushing.iter_mut().zip(&self.alu.sources) {
            *flushing = ty.format().map_or(Flushing::Never, |format| modes.of_source(self.alu.denormals, format, mode));
        }
        self.result_flushing = match self.alu.result.format() {
            None => Flushing::Never,
            Some(_) if self.alu.denormals == Denormals::Flushed => Flushing::Required,
            Some(format) if self.tolerance.is_canonical => modes.of_canonical_result(format, mode),
            Some(format) => modes.of_canonical_result(format, mode).relaxed(),
        };
    }

    /// The shadow of the result, for sources that are not poison. `nominal` is the result of the execution that is followed.
    pub fn shadow(&self, values: [LaneValue; 3], nominal: u64) -> Shadow {
        let Self { alu, tolerance, .. } = self;
        let lost = |reason| Shadow::open(alu.result.mask(), reason);
        let mut samples = [Samples::default(); 3];
        let mut spans = false;
        let mut must_flush = [None; 3];
        for (index, held) in values.iter().enumerate() {
            let format = alu.sources.get(index).and_then(|ty| ty.format());
            match format.and_then(|format| Some((format, held.range(format)?))) {
                Some((format, range)) => {
                    let flushing = self.source_flushing[index];
                    let range_with_zeros = self.with_zeros(format, range, flushing);
                    let compared_with = if index == 0 { &values[1] } else { &values[0] };
                    samples[index] = self.sample(format, range_with_zeros, held, compared_with);
                    spans |= range.low < range.high;
                    if self.must_flush(index, held) {
                        must_flush[index] = Some((format, range));
                    }
                }
                None if held.shadow.is_exact() => samples[index].push(held.bits),
                None => return lost(held.shadow.nondeterminism()),
            }
        }
        if spans && matches!(tolerance.curve, Curve::Discontinuous | Curve::Remainder) {
            return lost(Nondeterminism::Rounding);
        }

        let Some(format) = alu.result.format() else {
            let mut differing = 0;
            self.each_result(&samples, &must_flush, |result| differing |= result ^ nominal);
            return if differing == 0 { Shadow::EXACT } else { lost(Nondeterminism::Rounding) };
        };
        let mut range = FloatRange::EMPTY;
        range.include(format, nominal);
        self.each_result(&samples, &must_flush, |result| self.include(&mut range, format, result));
        let floats = alu.sources.iter().zip(&samples).filter_map(|(ty, samples)| Some((ty.format()?, samples.all())));
        let floats = floats.flat_map(|(format, samples)| samples.iter().map(move |&bits| (format, bits)));
        let shadow = self.with_error(format, range, nominal, spans, floats);
        let result = LaneValue { bits: nominal, shadow };
        if tolerance.curve == Curve::Remainder
            && result.range(format).is_some_and(|range| nears_a_multiple(format, range, values[1].bits))
        {
            return lost(Nondeterminism::Rounding);
        }
        shadow
    }

    /// Whether the denormals of a source count as zero.
    #[inline(always)]
    pub(super) fn must_flush(&self, index: usize, held: &LaneValue) -> bool {
        // A value that is fused into this operation is no source of it, and is not flushed.
        self.source_flushing[index] == Flushing::Required && (held.shadow.is_exact() || !self.tolerance.is_wide())
    }

    /// Adds one result to a range.
    #[inline(always)]
    pub(super) fn include(&self, range: &mut FloatRange, format: Format, result: u64) {
        range.include(format, if self.result_flushing == Flushing::Required { format.flush(result) } else { result });
    }

    /// The shadow of the results in a range, with the allowed error. `floats` are the samples that they come from, and `spans`
    /// is whether any source has bounds.
    #[inline(always)]
    pub(super) fn with_error(
        &self,
        format: Format,
        mut range: FloatRange,
        nominal: u64,
        spans: bool,
        floats: impl Iterator<Item = (Format, u64)> + Clone,
    ) -> Shadow {
        let quiets = self.tolerance.is_canonical || self.tolerance.environment != Environment::Default;
        if range.nan == Nan::Quiet && !quiets && floats.clone().any(|(format, bits)| format.is_signalling(bits)) {
            range.nan = Nan::Any;
        }
        if self.tolerance.moderate_only
            && !floats.clone().chain([(format, nominal)]).all(|(format, bits)| is_moderate(format, bits))
        {
            return Shadow::open(self.alu.result.mask(), Nondeterminism::Rounding);
        }
        if range.has_numbers() {
            // The measured functions are monotonic only to within an ulp.
            let wavers = spans && matches!(self.alu.precision, Precision::Approximate(each) if each.is_measured());
            let ulps = self.tolerance.ulps + u32::from(wavers);
            range = self.widened(format, range, ulps, floats.map(|(format, bits)| format.decode(bits)));
        }
        Shadow::ranged(format, range)
    }

    /// The values of a source at which the operation is run. `other` is what a comparison compares it with.
    fn sample(&self, format: Format, range: FloatRange, held: &LaneValue, other: &LaneValue) -> Samples {
        let curve = self.tolerance.curve;
        let mut samples = Samples::default();
        let mut within = |ranks: &[i64]| {
            let inside = ranks.iter().filter(|rank| (range.low..=range.high).contains(rank));
            inside.for_each(|&rank| samples.push(format.unrank(rank)));
        };
        // The ranks -1 and 0 are the two zeros, and -2 and 1 the denormals next to them.
        within(&[range.low, range.high, -1, 0]);
        if curve == Curve::Comparison && range.low < range.high {
            let largest = format.largest() as i64;
            let other = other.range(format).unwrap_or(range);
            within(&[-2, 1, largest, !largest, other.low, other.high]);
        }
        if range.nan != Nan::Never {
            self.nan_samples(format, range.nan, held).into_iter().for_each(|nan| samples.push(nan));
        }
        samples
    }

    /// The NaNs that stand for all that a source may be.
    #[inline(always)]
    pub(super) fn nan_samples(&self, format: Format, nan: Nan, held: &LaneValue) -> [u64; 2] {
        if !held.shadow.is_exact() {
            return [format.nan(), format.sign() | if nan == Nan::Any { format.infinity() | 1 } else { format.nan() }];
        }
        // Arithmetic may treat a signalling NaN as a quiet one.
        let sees_bits = matches!(self.tolerance.curve, Curve::Comparison | Curve::SignOnly);
        [held.bits, held.bits | if sees_bits { 0 } else { format.quiet_bit() }]
    }

    /// The range with the zeros that its denormals may be flushed to, and both zeros where their sign does not matter.
    #[inline(always)]
    pub(super) fn with_zeros(&self, format: Format, mut range: FloatRange, flushing: Flushing) -> FloatRange {
        if flushing != Flushing::Never && range.has_numbers() {
            let ends = [range.low, range.high].map(|rank| format.unrank(rank));
            for end in ends.into_iter().filter(|&end| format.is_denormal(end)) {
                range.include(format, format.flush(end));
                if flushing == Flushing::OptionalToEitherZero {
                    range.include(format, 0);
                }
            }
        }
        if self.tolerance.ignores_zero_sign && range.low <= 0 && range.high >= -1 {
            range.low = range.low.min(-1);
            range.high = range.high.max(0);
        }
        range
    }

    /// Runs the operation on each combination of samples, in each way that is allowed.
    fn each_result(&self, samples: &[Samples; 3], must_flush: &MustFlush, mut take: impl FnMut(u64)) {
        let must_flush_any = must_flush.iter().any(Option::is_some);
        for batch in Batch::all(samples) {
            let sources = batch.sources();
            self.each_way::<{ Batch::CAPACITY }>(sources, |position, result| {
                if !must_flush_any || self.may_give(result, sources.map(|samples| samples[position]), must_flush) {
                    take(result);
                }
            });
        }
    }

    /// Runs the operation in each way that is allowed, on up to `N` sets of sources. Each result comes with the set's position.
    #[inline(always)]
    pub(super) fn each_way<const N: usize>(&self, sources: [&[u64]; 3], mut take: impl FnMut(usize, u64)) {
        let mask = self.alu.result.mask();
        let sign = self.alu.result.top_bit();
        let mut results = [[0; N]; 2];
        let [downs, ups] = results.each_mut().map(|results| &mut results[..sources[0].len()]);
        for &op in [self.alu.op].iter().chain(self.tolerance.alternatives) {
            if !self.tolerance.unrounded {
                op.run(self.env, sources, ups);
                for (position, result) in ups.iter().enumerate() {
                    take(position, result & mask);
                }
                continue;
            }
            op.run(Env { rounding: Rounding::Down, ..self.env }, sources, downs);
            op.run(Env { rounding: Rounding::Up, ..self.env }, sources, ups);
            for (position, (down, up)) in downs.iter().zip(&*ups).enumerate() {
                // Only rounding down makes an exact zero negative.
                take(position, if (down | up) & mask == sign { up } else { down } & mask);
                take(position, up & mask);
            }
        }
    }

    /// Whether a result stands, though some sources must be flushed. It does if these samples have been, or if none has
    /// and the result is just one of them. LLVM may then drop the operation, as it does `fmul x, 1.0`.
    fn may_give(&self, result: u64, sources: [u64; 3], must_flush: &MustFlush) -> bool {
        let sources = || must_flush.iter().zip(sources).filter_map(|(source, bits)| Some(((*source)?, bits)));
        let denormals = || sources().filter(|&((format, _), bits)| format.is_denormal(bits));
        if denormals().next().is_none() {
            return true;
        }
        let may_be_dropped = !self.tolerance.is_canonical && self.alu.denormals != Denormals::Flushed;
        let is_none_flushed = sources().all(|((format, range), bits)| range.holds(format, bits));
        let size = self.alu.result.format().map(|format| format.decode(result).abs());
        may_be_dropped
            && is_none_flushed
            && denormals().any(|((format, _), bits)| Some(format.decode(bits).abs()) == size)
    }

    /// A range of results, widened by the allowed error.
    #[inline(always)]
    fn widened(
        &self,
        format: Format,
        mut range: FloatRange,
        ulps: u32,
        sources: impl Iterator<Item = f64> + Clone,
    ) -> FloatRange {
        let epsilon = power_of_two(-(format.fraction_bits() as i32));
        let largest = || sources.clone().map(f64::abs).filter(|size| size.is_finite()).fold(0.0, f64::max);
        let error = match self.tolerance.curve {
            // The argument is scaled to turns in its own format.
            Curve::Periodic => {
                let span = sources.clone().fold(f64::MIN, f64::max) - sources.clone().fold(f64::MAX, f64::min);
                (4.0 * epsilon * largest().max(2.0) + span).min(2.0)
            }
            // In any order, the error of a sum is in proportion to its terms, however much of them cancels.
            _ if self.tolerance.reassociates => 4.0 * epsilon * largest(),
            _ => 0.0,
        };
        if error > 0.0 {
            let moved =
                |rank, by: f64, rounding| format.rank(format.encode(format.decode(format.unrank(rank)) + by, rounding));
            range.low = moved(range.low, -error, Rounding::Down);
            range.high = moved(range.high, error, Rounding::Up);
        }
        let end = format.infinity() as i64;
        range.low = (range.low - i64::from(ulps)).max(!end);
        range.high = (range.high + i64::from(ulps)).min(end);
        self.with_zeros(format, range, self.result_flushing)
    }
}

/// Whether the range of a remainder reaches zero or the divisor, so that the quotient may be off by one.
fn nears_a_multiple(format: Format, range: FloatRange, divisor: u64) -> bool {
    let ends = [range.low, range.high].map(|rank| format.magnitude(format.unrank(rank)));
    range.holds(format, 0) || ends.into_iter().any(|end| end >= format.magnitude(divisor))
}

/// Whether a value is far enough from the format's limits that a rearranged computation neither overflows nor underflows.
fn is_moderate(format: Format, bits: u64) -> bool {
    let reach = if format == Format::Half { 7 } else { format.bias() / 3 };
    format.magnitude(bits) == 0 || (format.exponent(bits) - format.bias()).abs() <= reach
}
