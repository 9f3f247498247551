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
    pub fn matrix(&mut self, matrix: &Matrix, operands: &[Vec<Reg>], results: &[Reg]) {
        self.note_convergence();
        let all_lanes = ones(self.kernel.subtarget.wave_size as u32);
        let frame = self.wave.frame();
        let words = |reg: &Reg| -> Register { frame.get(*reg).lanes.map(|bits| bits as u32) };
        let values: Vec<Vec<_>> = operands.iter().map(|regs| regs.iter().map(words).collect()).collect();
        self.workspace.effort += (matrix.operands[0].places.len() + matrix.result.places.len()) as u64 / 2;
        let sums = matrix.run(&values);

        let all = operands.iter().flatten();
        let inexact = all.flat_map(|&reg| lanes_of(frame.get(reg).inexact & all_lanes).map(move |lane| (reg, lane)));
        let cause = inexact.clone().filter_map(|(reg, lane)| frame.get(reg).lane(lane).shadow.cause()).max();
        let reason = inexact.map(|(reg, lane)| frame.get(reg).lane(lane).shadow.nondeterminism()).max();
        let errors = match reason {
            _ if frame.active != all_lanes => vec![UNBOUNDED; matrix.result.places.len()],
            Some(_) => errors_of_sums(frame, matrix, operands, &values),
            None => vec![0.0; matrix.result.places.len()],
        };

        let active = frame.active;
        let ty = matrix.result.ty;
        let bits = ty.bits() as usize;
        results
            .iter()
            .zip(&sums)
            .for_each(|(result, sums)| frame.get_mut(*result).assign(&sums.map(u64::from), active));
        let places = matrix.result.places.iter().map(|&(lane, bit)| (usize::from(lane), usize::from(bit)));
        for ((lane, bit), error) in places.zip(errors).filter(|((lane, _), _)| active >> lane & 1 == 1) {
            let parts = bit / 32..(bit + bits).div_ceil(32);
            let sum =
                parts.clone().rfold(0, |sum, part| sum << 32 | u64::from(sums[part][lane])) >> (bit % 32) & ty.mask();
            let shadow = match (ty.format(), cause) {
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
                (_, Some(cause)) => Shadow::poison(cause, ty),
                _ => Shadow::open(ty.mask(), reason.unwrap_or(Nondeterminism::Undef)),
            };
            for (index, part) in parts.enumerate() {
                let held = frame.get(results[part]).lane(lane);
                let own = shadow.map(|plane| (plane & ty.mask()) << (bit % 32) >> (32 * index) & ones(32));
                frame.get_mut(results[part]).set(lane, LaneValue { shadow: held.shadow.beside(own), ..held });
            }
        }
    }
}

/// How far each sum may be from its value. `values` are those of the registers in `operands`.
fn errors_of_sums(frame: &Frame, matrix: &Matrix, operands: &[Vec<Reg>], values: &[Vec<Register>]) -> Vec<f64> {
    let errors_of = |position: usize| {
        let own = &matrix.operands[position];
        own.places.iter().map(move |&place| error(frame, &operands[position], place, own.ty))
    };
    let count = matrix.result.places.len();
    if (Matrix::FURTHER..operands.len()).flat_map(errors_of).any(|error| error != 0.0) {
        return vec![UNBOUNDED; count];
    }
    let [(a, wide_a), (b, wide_b)] = [0, 1].map(|side| {
        let mut sizes = matrix.operands[side].gather(&values[side]);
        sizes.iter_mut().for_each(|size| *size = if size.is_finite() { size.abs() } else { UNBOUNDED });
        let widened = sizes.iter().zip(errors_of(side)).map(|(size, error)| size + error).collect();
        (matrix.expanded(side, sizes, values), matrix.expanded(side, widened, values))
    });
    let mut plain = vec![0.0; count];
    let mut wide = vec![0.0; count];
    matrix.accumulate(&a, &b, &mut plain);
    matrix.accumulate(&wide_a, &wide_b, &mut wide);
    let of_products = wide.into_iter().zip(plain).map(|(wide, plain)| (wide - plain).abs());
    of_products.zip(errors_of(Matrix::ADDEND)).map(|(products, addend)| products + addend).collect()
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
