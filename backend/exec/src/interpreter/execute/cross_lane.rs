//! The micro-ops in which lanes see each other.

use gcndbg_isa::AtomicOp;

use crate::interpreter::code::{CrossLaneOp, Reg};
use crate::interpreter::execute::{Frame, Interpreter};
use crate::interpreter::findings::Problem;
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow};
use crate::ops::lanes::{self, Pattern, Pick, Transposition};
use crate::ops::{Ty, atomic, lanes_of, ones};

impl Interpreter<'_, '_> {
    /// Records it if the IR does not say which lanes take part in this operation.
    pub fn note_convergence(&mut self) {
        let is_unclear = |frame: &Frame| frame.code.converges_freely && frame.active != frame.entered;
        if self.wave.frames.iter().any(is_unclear) {
            let words = "works across lanes where LLVM may choose which of them have met again";
            self.memory.findings.open_choice(self.site, self.wave.item(0), || Problem::Other(words.into()));
        }
    }

    /// An operand that the hardware takes from an SGPR must be the same in all lanes, or else the result is undef.
    pub fn cross_lane(&mut self, op: CrossLaneOp, [value, second, third]: [Reg; 3], result: Reg, ty: Ty) {
        self.note_convergence();
        self.workspace.effort += self.wave.width as u64 / 2;
        let subtarget = self.kernel.subtarget;
        let frame = self.wave.frame();
        let active = frame.active;
        let first = frame.active.trailing_zeros() as usize;
        // What an inactive lane holds is up to the register allocator.
        let in_lane = |frame: &Frame, reg, lane: usize| {
            if active >> lane & 1 == 1 {
                frame.get(reg).lane(lane)
            } else {
                LaneValue::open(0, ty, Nondeterminism::Undef)
            }
        };
        if let CrossLaneOp::SetInactive = op {
            let is_uniform = frame.get(second).is_uniform(active);
            let inactive =
                if is_uniform { in_lane(frame, second, first) } else { LaneValue::open(0, ty, Nondeterminism::Undef) };
            for lane in 0..subtarget.wave_size {
                let held = if active >> lane & 1 == 1 { in_lane(frame, value, lane) } else { inactive };
                frame.get_mut(result).set(lane, held);
            }
            return;
        }
        let scalars = match op {
            CrossLaneOp::ReadLane => &[second][..],
            CrossLaneOp::Uniform => &[value],
            CrossLaneOp::WriteLane => &[value, second],
            CrossLaneOp::Shuffle(shuffle) if !matches!(shuffle.pattern, Pattern::Rule(..)) => &[third],
            _ => &[],
        };
        if !scalars.iter().all(|&reg| frame.get(reg).is_uniform(active)) {
            return frame.fill(result, |_, _| LaneValue::open(0, ty, Nondeterminism::Undef));
        }
        let chosen = frame.get(second).lanes[first] as usize % subtarget.wave_size;
        let of_all_lanes = match op {
            CrossLaneOp::Ballot => Some(ballot(frame, value, ty)),
            CrossLaneOp::Reduce(update, ty) => Some(reduced(frame, value, update, ty)),
            CrossLaneOp::Exec if active == ones(subtarget.wave_size as u32) => Some(LaneValue::exact(active)),
            CrossLaneOp::Exec => Some(LaneValue::open(active, ty, Nondeterminism::Unspecified)),
            _ => None,
        };
        frame.fill(result, |frame, lane| {
            let (held, control) = match op {
                CrossLaneOp::Ballot | CrossLaneOp::Exec | CrossLaneOp::Reduce(..) => {
                    (of_all_lanes.unwrap_or_default(), Reg::ZERO)
                }
                CrossLaneOp::ReadFirstLane | CrossLaneOp::Uniform => (in_lane(frame, value, first), Reg::ZERO),
                CrossLaneOp::ReadLane => (in_lane(frame, value, chosen), second),
                CrossLaneOp::WriteLane => (in_lane(frame, if lane == chosen { value } else { third }, lane), second),
                CrossLaneOp::Gather => match frame.get(second).lanes[lane] as usize {
                    source if source < subtarget.wave_size => (in_lane(frame, value, source), second),
                    _ => (LaneValue::open(0, ty, Nondeterminism::Undef), second),
                },
                CrossLaneOp::SetInactive => unreachable!("it has written its lanes"),
                CrossLaneOp::Bpermute { fi } => match lanes::addressed(frame.get(second).lanes[lane], lane, &subtarget)
                {
                    source if fi || active >> source & 1 == 1 => (in_lane(frame, value, source), second),
                    _ => (LaneValue::exact(0), second),
                },
                CrossLaneOp::Permute => {
                    let senders = lanes_of(active)
                        .filter(|&from| lanes::addressed(frame.get(second).lanes[from], from, &subtarget) == lane);
                    let unsure =
                        lanes_of(active & frame.get(second).inexact).next().map(|from| frame.get(second).lane(from));
                    let held = senders.last().map_or(LaneValue::exact(0), |from| in_lane(frame, value, from));
                    return unsure.map_or(held, |address| steered(held, address, ty));
                }
                CrossLaneOp::Shuffle(mut shuffle) => {
                    if let Pattern::Row { selectors, .. } = &mut shuffle.pattern {
                        *selectors = frame.get(third).lanes[first];
                    }
                    let own = frame.get(third).lanes[lane];
                    match shuffle.with_operands([own, own >> 32]).pick(lane, active, subtarget.wave_size) {
                        Pick::Lane(source) => (in_lane(frame, value, source), third),
                        Pick::Zero => (LaneValue::exact(0), third),
                        Pick::Keep => (in_lane(frame, second, lane), third),
                    }
                }
                CrossLaneOp::Swap { register, span } => {
                    let (register, source) = lanes::swapped(register, lane, span);
                    (in_lane(frame, [value, second][register], source), Reg::ZERO)
                }
                CrossLaneOp::Transpose { how, word } => (
                    transposed(how, lane, word, |from| [value, second].map(|reg| in_lane(frame, reg, from))),
                    Reg::ZERO,
                ),
            };
            steered(held, frame.get(control).lane(lane), ty)
        });
    }
}

/// One word of what a transposing load gives a lane. Elements of whole bytes keep their tags, and others their open bits.
fn transposed(how: Transposition, lane: usize, word: u32, loaded: impl Fn(usize) -> [LaneValue; 2]) -> LaneValue {
    let plane = |of: fn(LaneValue) -> u64| {
        let whole = |from| loaded(from).map(of).into_iter().rfold(0, |all, word| all << 64 | u128::from(word));
        (how.gather(lane, whole) >> (64 * word)) as u64
    };
    let bits = plane(|held| held.bits);
    let width = how.element_bits;
    if !width.is_multiple_of(8) {
        return LaneValue { bits, shadow: Shadow::open(plane(|held| held.shadow.open_mask()), Nondeterminism::Undef) };
    }
    let per_word = 64 / width as usize;
    let shadows = (0..per_word).map(|place| {
        let (from, position) = how.source(lane, word as usize * per_word + place);
        let moved =
            |plane: u64| (plane >> (position % per_word * width as usize) & ones(width)) << (place as u32 * width);
        loaded(from)[position / per_word].shadow.map(moved)
    });
    LaneValue { bits, shadow: shadows.fold(Shadow::EXACT, Shadow::beside) }
}

/// An open condition leaves only its own lane's bit open.
fn ballot(frame: &Frame, condition: Reg, ty: Ty) -> LaneValue {
    let mask = combined(frame, condition, ty, |mask, bit, lane| mask | bit << lane);
    if mask.shadow.cause().is_some() {
        return mask;
    }
    let open = frame.active & frame.get(condition).inexact & ty.mask();
    LaneValue { shadow: Shadow::open(open, mask.shadow.nondeterminism()), ..mask }
}

/// Folds the values of all active lanes into one.
fn combined(frame: &Frame, value: Reg, ty: Ty, fold: impl Fn(u64, u64, usize) -> u64) -> LaneValue {
    let register = frame.get(value);
    let bits = lanes_of(frame.active).fold(0, |total, lane| fold(total, register.lanes[lane], lane)) & ty.mask();
    lanes_of(frame.active & register.inexact)
        .fold(LaneValue::exact(bits), |held, lane| steered(held, register.lane(lane), ty))
}

/// The active lanes' values, combined from the first to the last. A subtraction takes them all from 0.
///
/// Floats may be combined in any order, which matters to a sum, and to the extremes of zeros, denormals and NaNs.
fn reduced(frame: &Frame, value: Reg, update: AtomicOp, ty: Ty) -> LaneValue {
    let first = frame.active.trailing_zeros() as usize;
    let fold = |total, bits, lane| match update {
        _ if lane == first && update != AtomicOp::Sub => bits,
        _ => atomic::apply(update, ty, total, bits, 0),
    };
    let held = combined(frame, value, ty, fold);
    let Some(format) = ty.format() else { return held };
    let is_ordinary = |lane: usize| {
        let bits = frame.get(value).lanes[lane];
        format.decode(bits).abs() > 0.0 && !format.is_denormal(bits)
    };
    if matches!(update, AtomicOp::Min | AtomicOp::Max) && lanes_of(frame.active).all(is_ordinary) {
        return held;
    }
    steered(held, LaneValue::open(held.bits, ty, Nondeterminism::Rounding), ty)
}

/// A value that `control` has chosen. If that is open or poison, the value could have been any other.
fn steered(held: LaneValue, control: LaneValue, ty: Ty) -> LaneValue {
    match control.shadow.cause().max(held.shadow.cause()) {
        _ if control.shadow.is_exact() => held,
        Some(cause) => LaneValue { shadow: Shadow::poison(cause, ty), ..held },
        None => LaneValue::open(held.bits, ty, control.shadow.nondeterminism().max(held.shadow.nondeterminism())),
    }
}
