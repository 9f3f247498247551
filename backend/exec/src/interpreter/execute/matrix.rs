//! MFMA and WMMA, on matrices whose elements may have shadows.
//!
//! Each element's bounds become a distance from its value. The error of a sum is then at most the product of the widened
//! magnitudes less that of the plain ones, plus the error of C.

use super::{Frame, Interpreter};
use crate::interpreter::code::Reg;
use crate::interpreter::shadow::{FloatRange, LaneValue, Nan, Nondeterminism, Shadow};
use crate::ops::matrix::{ElementPlace, Matrix, Register};
use crate::ops::{Rounding, Ty, lanes_of, ones};

/// Stands for an element's error where that is not known. Its square is still finite.
const UNBOUNDED: f64 = 1e150;

impl Interpreter<'_, '_> {
    pub fn matrix(
        &mut self,
        matrix: &Matrix,
        operands: &[Vec<Reg>; 3],
        scales: Option<[(Reg, u32); 2]>,
        results: &[Reg],
    ) {
        self.note_convergence();
        let all_lanes = ones(self.kernel.subtarget.wave_size as u32);
        let frame = self.wave.frame();
        let words = |reg: &Reg| -> Register { frame.get(*reg).lanes.map(|bits| bits as u32) };
        let [a, b, c] = operands.each_ref().map(|regs| regs.iter().map(words).collect::<Vec<_>>());
        let factors = scales.map(|scales| scales.map(|(reg, byte)| (words(&reg), byte)));
        self.workspace.effort += (matrix.input_places[0].len() + matrix.result_places.len()) as u64 / 2;
        let sums = matrix.run([&a, &b, &c], factors);

        let all = || operands.iter().flatten().chain(scales.iter().flatten().map(|(reg, _)| reg));
        let inexact = all().flat_map(|&reg| lanes_of(frame.get(reg).inexact & all_lanes).map(move |lane| (reg, lane)));
        let cause = inexact.clone().filter_map(|(reg, lane)| frame.get(reg).lane(lane).shadow.cause()).max();
        let reason = inexact.clone().map(|(reg, lane)| frame.get(reg).lane(lane).shadow.nondeterminism()).max();
        let mut errors = vec![0.0; matrix.result_places.len()];
        if frame.active != all_lanes || scales.iter().flatten().any(|(reg, _)| frame.get(*reg).inexact != 0) {
            errors.fill(UNBOUNDED);
        } else if reason.is_some() {
            let [(a, wide_a), (b, wide_b)] = [(0, &a), (1, &b)].map(|(side, registers)| {
                let mut sizes = Matrix::gather(matrix.inputs[side], &matrix.input_places[side], registers);
                sizes.iter_mut().for_each(|size| *size = if size.is_finite() { size.abs() } else { UNBOUNDED });
                let errors = matrix.input_places[side]
                    .iter()
                    .map(|&place| error(frame, &operands[side], place, matrix.inputs[side]));
                let mut widened: Vec<_> = sizes.iter().zip(errors).map(|(size, error)| size + error).collect();
                for (scales, byte) in factors.iter().map(|factors| &factors[side]) {
                    [&mut sizes, &mut widened]
                        .into_iter()
                        .for_each(|elements| matrix.scale(side, elements, scales, *byte));
                }
                (sizes, widened)
            });
            let mut plain = errors.clone();
            matrix.accumulate(&a, &b, &mut plain);
            matrix.accumulate(&wide_a, &wide_b, &mut errors);
            for ((total, plain), &place) in errors.iter_mut().zip(plain).zip(&matrix.result_places) {
                *total = *total - plain + error(frame, &operands[2], place, matrix.result);
            }
        }

        let active = frame.active;
        let bits = matrix.result.bits() as usize;
        results
            .iter()
            .zip(&sums)
            .for_each(|(result, sums)| frame.get_mut(*result).assign(&sums.map(u64::from), active));
        let places = matrix.result_places.iter().map(|&(lane, bit)| (usize::from(lane), usize::from(bit)));
        for ((lane, bit), error) in places.zip(errors).filter(|((lane, _), _)| active >> lane & 1 == 1) {
            let parts = bit / 32..(bit + bits) / 32;
            let sum = parts.clone().rfold(0, |sum, part| sum << 32 | u64::from(sums[part][lane]));
            let shadow = match (matrix.result.format(), cause) {
                (Some(format), _) if error == 0.0 && format.is_nan(sum) => {
                    let mut range = FloatRange::EMPTY;
                    range.include(format, sum);
                    Shadow::ranged(format, range)
                }
                _ if error == 0.0 => continue,
                (Some(format), _) if error < UNBOUNDED.sqrt() && format.decode(sum).is_finite() => {
                    let bound = |by: f64, rounding| format.rank(format.encode(format.decode(sum) + by, rounding));
                    Shadow::ranged(
                        format,
                        FloatRange {
                            low: bound(-error, Rounding::Down),
                            high: bound(error, Rounding::Up),
                            ..FloatRange::EMPTY
                        },
                    )
                }
                (_, Some(cause)) => Shadow::poison(cause, matrix.result),
                _ => Shadow::open(matrix.result.mask(), reason.unwrap_or(Nondeterminism::Undef)),
            };
            for (index, part) in parts.enumerate() {
                let shadow = shadow.map(|plane| plane >> (32 * index) & ones(32));
                frame.get_mut(results[part]).set(lane, LaneValue { bits: sums[part][lane].into(), shadow });
            }
        }
    }
}

/// How far an element of a matrix may be from its value.
fn error(frame: &Frame, registers: &[Reg], (lane, bit): ElementPlace, ty: Ty) -> f64 {
    let lane = usize::from(lane);
    let bit = usize::from(bit);
    let word = |index: usize| registers.get(index).map_or(LaneValue::default(), |reg| frame.get(*reg).lane(lane));
    let low = word(bit / 32);
    let high = word(bit / 32 + 1);
    if low.shadow.is_exact() && high.shadow.is_exact() {
        return 0.0;
    }
    let shadow = low.shadow.beside(high.shadow.map(|plane| plane << 32));
    let field = |plane: u64| plane >> (bit % 32) & ty.mask();
    if field(shadow.open_mask()) == 0 {
        return 0.0;
    }
    let held = LaneValue { bits: field(low.bits | high.bits << 32), shadow: shadow.map(field) };
    match ty.format().filter(|format| format.bits() >= 16).and_then(|format| Some((format, held.range(format)?))) {
        // A NaN gives a NaN, whatever its bits.
        Some((_, range)) if !range.has_numbers() => 0.0,
        Some((format, range)) if range.nan == Nan::Never => {
            let distance = |rank| (format.decode(format.unrank(rank)) - format.decode(held.bits)).abs();
            distance(range.low).max(distance(range.high)).min(UNBOUNDED)
        }
        _ => UNBOUNDED,
    }
}
