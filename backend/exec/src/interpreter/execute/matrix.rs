//! MFMA and WMMA, on matrices whose elements may have shadows.
//!
//! Each element's bounds become a distance from its value. The error of a sum is then at most the product of the widened
//! magnitudes less that of the plain ones, plus the error of C.

use super::{Frame, Interpreter};
use crate::interpreter::code::{Reg, WaveValue};
use crate::interpreter::shadow::{FloatRange, LaneValue, Nan, Nondeterminism, Shadow};
use crate::ops::matrix::{ElementPlace, Elements, Matrix, Register};
use crate::ops::{Format, Rounding, Ty, lanes_of, ones};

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

        let is_exact = operands.iter().flatten().all(|&reg| frame.get(reg).inexact & all_lanes == 0);
        let mut errors = match (frame.active == all_lanes, is_exact) {
            (false, _) => vec![UNBOUNDED; matrix.result.places.len()],
            (true, false) => errors_of_sums(frame, matrix, operands, &values),
            (true, true) => Vec::new(),
        };
        let active = frame.active;
        for (result, sums) in results.iter().zip(&sums) {
            frame.get_mut(*result).assign(&sums.map(u64::from), active);
        }
        let ty = matrix.result.ty;
        let has_nan = |sums: &Register| sums.iter().fold(false, |any, &sum| any | f32::from_bits(sum).is_nan());
        if errors.is_empty() && ty == Ty::F32 && !sums.iter().any(has_nan) {
            return;
        }
        errors.resize(matrix.result.places.len(), 0.0);

        let bits = ty.bits() as usize;
        let mut without_bounds = None;
        let places = matrix.result.places.iter().map(|&(lane, bit)| (usize::from(lane), usize::from(bit)));
        for ((lane, bit), error) in places.zip(errors).filter(|((lane, _), _)| active >> lane & 1 == 1) {
            let parts = bit / 32..(bit + bits).div_ceil(32);
            let sum =
                parts.clone().rfold(0, |sum, part| sum << 32 | u64::from(sums[part][lane])) >> (bit % 32) & ty.mask();
            let bounded = match ty.format() {
                Some(format) => format.specialized(
                    #[inline(always)]
                    |format| bounds(format, sum, error),
                ),
                None => (error == 0.0).then_some(Shadow::EXACT),
            };
            let shadow = bounded
                .unwrap_or_else(|| *without_bounds.get_or_insert_with(|| unbounded(frame, operands, all_lanes, ty)));
            for (index, part) in parts.enumerate() {
                let held = frame.get(results[part]).lane(lane);
                let own = shadow.map(|plane| (plane & ty.mask()) << (bit % 32) >> (32 * index) & ones(32));
                frame.get_mut(results[part]).set(lane, LaneValue { shadow: held.shadow.beside(own), ..held });
            }
        }
    }
}

/// The shadow of a float that may be off by `error`, if it has bounds.
#[inline(always)]
fn bounds(format: Format, sum: u64, error: f64) -> Option<Shadow> {
    let mut range = FloatRange::EMPTY;
    if error == 0.0 {
        range.include(format, sum);
    } else if error < UNBOUNDED.sqrt() && format.decode(sum).is_finite() {
        range.low = format.rank(format.encode(format.decode(sum) - error, Rounding::Down));
        range.high = format.rank(format.encode(format.decode(sum) + error, Rounding::Up));
    } else {
        return None;
    }
    Some(Shadow::ranged(format, range))
}

/// The shadow of a sum that has no bounds. It has the gravest reason among all of the operands.
#[cold]
fn unbounded(frame: &Frame, operands: &[Vec<Reg>], lanes: u64, ty: Ty) -> Shadow {
    let registers = operands.iter().flatten().map(|&reg| frame.get(reg));
    let shadows = registers.flat_map(|held| lanes_of(held.inexact & lanes).map(|lane| held.lane(lane).shadow));
    match shadows.clone().filter_map(|shadow| shadow.cause()).max() {
        Some(cause) => Shadow::poison(cause, ty),
        None => {
            let reason = shadows.map(|shadow| shadow.nondeterminism()).max();
            Shadow::open(ty.mask(), reason.unwrap_or(Nondeterminism::Undef))
        }
    }
}

/// How far each sum may be from its value. `values` are those of the registers in `operands`.
fn errors_of_sums(frame: &Frame, matrix: &Matrix, operands: &[Vec<Reg>], values: &[Vec<Register>]) -> Vec<f64> {
    let errors_of = |position: usize| errors_of_elements(frame, &matrix.operands[position], &operands[position]);
    let count = matrix.result.places.len();
    if (Matrix::FURTHER..operands.len()).flat_map(errors_of).any(|error| error != 0.0) {
        return vec![UNBOUNDED; count];
    }
    if operands[..Matrix::ADDEND].iter().flatten().all(|&reg| frame.get(reg).inexact == 0) {
        return errors_of(Matrix::ADDEND);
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

/// How far each element of a matrix may be from its value.
fn errors_of_elements(frame: &Frame, elements: &Elements, registers: &[Reg]) -> Vec<f64> {
    let registers: Vec<_> = registers.iter().map(|&reg| frame.get(reg)).collect();
    let places = elements.places.iter();
    match elements.ty {
        _ if registers.iter().all(|held| held.inexact == 0) => vec![0.0; places.len()],
        Ty::F32 => places.map(|&place| error(&registers, place, Ty::F32)).collect(),
        Ty::F16 => places.map(|&place| error(&registers, place, Ty::F16)).collect(),
        ty => places.map(|&place| error(&registers, place, ty)).collect(),
    }
}

#[inline(always)]
fn error(registers: &[&WaveValue], (lane, bit): ElementPlace, ty: Ty) -> f64 {
    let lane = usize::from(lane);
    let bit = usize::from(bit);
    let word = |index: usize| registers.get(index).map_or(LaneValue::default(), |held| held.lane(lane));
    let low = word(bit / 32);
    let high = if 32_u32.is_multiple_of(ty.bits()) { LaneValue::default() } else { word(bit / 32 + 1) };
    let shadow = low.shadow.beside(high.shadow.map(|plane| plane << 32));
    let field = |plane: u64| plane >> (bit % 32) & ty.mask();
    let held = LaneValue { bits: field(low.bits | high.bits << 32), shadow: shadow.map(field) };
    let format = ty.format().filter(|format| format.bits() >= 16);
    let range = match format {
        Some(_) if held.shadow.is_exact() => return 0.0,
        Some(format) => held.range(format),
        None => None,
    };
    match format.zip(range) {
        // A NaN gives a NaN, whatever its bits.
        Some((_, range)) if !range.has_numbers() => 0.0,
        Some((format, range)) if range.nan == Nan::Never => {
            let [low, high] = [format.decode(format.unrank(range.low)), format.decode(format.unrank(range.high))];
            let value = format.decode(held.bits);
            (low - value).abs().max((high - value).abs()).min(UNBOUNDED)
        }
        _ if field(shadow.open_mask()) == 0 => 0.0,
        _ => UNBOUNDED,
    }
}
