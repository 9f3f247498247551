//! The steps in which lanes see each other.

use super::code::{Cross, Reg};
use super::findings::What;
use super::shadow::{Cell, Doubt, Range, Shadow};
use super::wave::{Frame, Machine};
use crate::ops::lanes::{self, Pattern, Pick};
use crate::ops::matrix::{Matrix, Place, Register};
use crate::ops::{Rounding, Ty, lanes_of, ones};

/// Stands for an element's error where that is not known. Its square is still finite.
const UNBOUNDED: f64 = 1e150;

impl Machine<'_, '_> {
    fn note_convergence(&mut self) {
        let is_unclear = |frame: &Frame| frame.code.converges_freely && frame.active != frame.entered;
        if self.wave.frames.iter().any(is_unclear) {
            let words = "works across lanes where LLVM may choose which of them have met again";
            self.memory.findings.fork(self.site, self.wave.item(0), || What::Words(words.into()));
        }
    }

    pub fn cross(&mut self, how: Cross, [value, second, third]: [Reg; 3], result: Reg, ty: Ty) {
        self.note_convergence();
        self.scratch.effort += self.wave.width as u64 / 2;
        let (subtarget, frame) = (self.kernel.subtarget, self.wave.frame());
        let (active, first) = (frame.active, frame.active.trailing_zeros() as usize);
        // What an inactive lane holds is up to the register allocator.
        let of = |frame: &Frame, reg, lane: usize| {
            if active >> lane & 1 == 1 { frame.get(reg).cell(lane) } else { Cell::open(0, ty, Doubt::Undef) }
        };
        let is_uniform = |reg| lanes_of(active).all(|lane| frame.get(reg).lanes[lane] == frame.get(reg).lanes[first]);
        let scalars = match how {
            Cross::ReadLane => &[second][..],
            Cross::WriteLane => &[value, second],
            Cross::Shuffle(_) => &[third],
            _ => &[],
        };
        if !scalars.iter().all(|&reg| is_uniform(reg)) {
            return frame.fill(result, |_, _| Cell::open(0, ty, Doubt::Undef));
        }
        let chosen = frame.get(second).lanes[first] as usize % subtarget.wave_size;
        let together = match how {
            Cross::Ballot => Some(combined(frame, value, ty, 0, |mask, bit, lane| mask | bit << lane)),
            Cross::Reduce(update, ty) => {
                let fold = |total, bits, lane| {
                    if lane == first { bits } else { crate::ops::atomic::apply(update, ty, total, bits, 0) }
                };
                Some(combined(frame, value, ty, 0, fold))
            }
            _ => None,
        };
        frame.fill(result, |frame, lane| {
            let (cell, control) = match how {
                Cross::Ballot | Cross::Reduce(..) => (together.unwrap_or_default(), Reg::ZERO),
                Cross::ReadFirst => (of(frame, value, first), Reg::ZERO),
                Cross::ReadLane => (of(frame, value, chosen), second),
                Cross::WriteLane => (of(frame, if lane == chosen { value } else { third }, lane), second),
                Cross::Pull => match lanes::addressed(frame.get(second).lanes[lane], lane, &subtarget) {
                    source if active >> source & 1 == 1 => (of(frame, value, source), second),
                    _ => (Cell::exact(0), second),
                },
                Cross::Push => {
                    let senders = lanes_of(active)
                        .filter(|&from| lanes::addressed(frame.get(second).lanes[from], from, &subtarget) == lane);
                    let unsure =
                        lanes_of(active & frame.get(second).loose).next().map(|from| frame.get(second).cell(from));
                    let cell = senders.last().map_or(Cell::exact(0), |from| of(frame, value, from));
                    return unsure.map_or(cell, |address| steered(cell, address, ty));
                }
                Cross::Shuffle(mut shuffle) => {
                    if let Pattern::Row { selectors, .. } = &mut shuffle.pattern {
                        *selectors = frame.get(third).lanes[first];
                    }
                    match shuffle.pick(lane, active, subtarget.wave_size) {
                        Pick::Lane(source) => (of(frame, value, source), third),
                        Pick::Zero => (Cell::exact(0), third),
                        Pick::Keep => (of(frame, second, lane), third),
                    }
                }
                Cross::Swap { register, span } => {
                    let (register, source) = lanes::swapped(register, lane, span);
                    (of(frame, [value, second][register], source), Reg::ZERO)
                }
                Cross::Transpose { element_bits } => {
                    let element = |cell: Cell, place: usize| {
                        let (source, from) = lanes::transposed(lane, place, element_bits);
                        let source = of(frame, value, source);
                        let moved = |plane: u64| {
                            (plane >> (from as u32 * element_bits) & ones(element_bits))
                                << (place as u32 * element_bits)
                        };
                        Cell {
                            bits: cell.bits | moved(source.bits),
                            shadow: cell.shadow.beside(source.shadow.map(moved)),
                        }
                    };
                    ((0..64 / element_bits as usize).fold(Cell::default(), element), Reg::ZERO)
                }
            };
            steered(cell, frame.get(control).cell(lane), ty)
        });
    }

    /// An element's bounds become a distance from its value, and those are multiplied like the elements.
    pub fn matrix(
        &mut self,
        matrix: &Matrix,
        operands: &[Vec<Reg>; 3],
        scales: Option<[(Reg, u32); 2]>,
        results: &[Reg],
    ) {
        self.note_convergence();
        let (whole, frame) = (ones(self.kernel.subtarget.wave_size as u32), self.wave.frame());
        let words = |reg: &Reg| -> Register { frame.get(*reg).lanes.map(|bits| bits as u32) };
        let [a, b, c] = operands.each_ref().map(|regs| regs.iter().map(words).collect::<Vec<_>>());
        let factors = scales.map(|scales| scales.map(|(reg, byte)| (words(&reg), byte)));
        self.scratch.effort += (matrix.input_places[0].len() + matrix.result_places.len()) as u64 / 2;
        let sums = matrix.run([&a, &b, &c], factors);

        let all = || operands.iter().flatten().chain(scales.iter().flatten().map(|(reg, _)| reg));
        let loose = all().flat_map(|&reg| lanes_of(frame.get(reg).loose & whole).map(move |lane| (reg, lane)));
        let cause = loose.clone().filter_map(|(reg, lane)| frame.get(reg).cell(lane).shadow.cause()).max();
        let doubt = loose.clone().map(|(reg, lane)| frame.get(reg).cell(lane).shadow.opening().1).max();
        let mut errors = vec![0.0; matrix.result_places.len()];
        if frame.active != whole || scales.iter().flatten().any(|(reg, _)| frame.get(*reg).loose != 0) {
            errors.fill(UNBOUNDED);
        } else if doubt.is_some() {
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

        let (active, bits) = (frame.active, matrix.result.bits() as usize);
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
                    let mut range = Range::EMPTY;
                    range.include(format, sum);
                    Shadow::ranged(format, range)
                }
                _ if error == 0.0 => continue,
                (Some(format), _) if error < UNBOUNDED.sqrt() && format.decode(sum).is_finite() => {
                    let bound = |by: f64, rounding| format.rank(format.encode(format.decode(sum) + by, rounding));
                    Shadow::ranged(
                        format,
                        Range { low: bound(-error, Rounding::Down), high: bound(error, Rounding::Up), ..Range::EMPTY },
                    )
                }
                (_, Some(cause)) => Shadow::poison(cause, matrix.result),
                _ => Shadow::open(matrix.result.mask(), doubt.unwrap_or(Doubt::Undef)),
            };
            for (index, part) in parts.enumerate() {
                let shadow = shadow.map(|plane| plane >> (32 * index) & ones(32));
                frame.get_mut(results[part]).set(lane, Cell { bits: sums[part][lane].into(), shadow });
            }
        }
    }
}

/// How far an element of a matrix may be from its value.
fn error(frame: &Frame, registers: &[Reg], (lane, bit): Place, ty: Ty) -> f64 {
    let (lane, bit) = (usize::from(lane), usize::from(bit));
    let word = |index: usize| registers.get(index).map_or(Cell::default(), |reg| frame.get(*reg).cell(lane));
    let (low, high) = (word(bit / 32), word(bit / 32 + 1));
    if low.shadow.is_exact() && high.shadow.is_exact() {
        return 0.0;
    }
    let shadow = low.shadow.beside(high.shadow.map(|plane| plane << 32));
    let field = |plane: u64| plane >> (bit % 32) & ty.mask();
    if field(shadow.opening().0) == 0 {
        return 0.0;
    }
    let cell = Cell { bits: field(low.bits | high.bits << 32), shadow: shadow.map(field) };
    match ty.format().filter(|format| format.bits() >= 16).and_then(|format| Some((format, cell.range(format)?))) {
        // A NaN gives a NaN, whatever its bits.
        Some((_, range)) if !range.has_numbers() => 0.0,
        Some((format, range)) if range.nan == super::shadow::Nan::Never => {
            let distance = |rank| (format.decode(format.unrank(rank)) - format.decode(cell.bits)).abs();
            distance(range.low).max(distance(range.high)).min(UNBOUNDED)
        }
        _ => UNBOUNDED,
    }
}

/// One value from those of all active lanes.
fn combined(frame: &Frame, value: Reg, ty: Ty, start: u64, fold: impl Fn(u64, u64, usize) -> u64) -> Cell {
    let register = frame.get(value);
    let bits = lanes_of(frame.active).fold(start, |total, lane| fold(total, register.lanes[lane], lane)) & ty.mask();
    lanes_of(frame.active & register.loose).fold(Cell::exact(bits), |cell, lane| steered(cell, register.cell(lane), ty))
}

/// A value that could have been any other if `control` had been.
fn steered(cell: Cell, control: Cell, ty: Ty) -> Cell {
    match control.shadow.cause().max(cell.shadow.cause()) {
        _ if control.shadow.is_exact() => cell,
        Some(cause) => Cell { shadow: Shadow::poison(cause, ty), ..cell },
        None => Cell::open(cell.bits, ty, control.shadow.opening().1.max(cell.shadow.opening().1)),
    }
}
