//! Has the emulator run one instruction of inline assembly.
//!
//! A result is open in each lane whose sources are not exact. The instruction runs twice, with opposite bits in all that is
//! unset, which shows the bits that it keeps of its destinations, and those that it takes from inactive lanes.

use gcndbg_isa::sgpr;

use super::{Frame, Interpreter};
use crate::emulator::operation::Operation;
use crate::emulator::registers::{Registers, vector_index};
use crate::emulator::{AluUnit, Indexing};
use crate::interpreter::emulated::{Emulated, Place};
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow};
use crate::ops::alu::Precision;
use crate::ops::{LANES, Ty, lanes_of};

impl Interpreter<'_, '_> {
    pub fn emulated(&mut self, emulated: &Emulated) {
        let Emulated { operation, is_per_lane, reads, writes } = emulated;
        if !is_per_lane {
            self.note_convergence();
        }
        if let Operation::Valu { parts, .. } | Operation::Salu { parts, .. } = operation {
            for part in parts {
                if let Precision::Approximate(transcendental) = part.alu.precision {
                    self.memory.findings.transcendentals.insert(transcendental);
                }
            }
        }
        self.workspace.effort += self.wave.width as u64;
        let [mut zeros, mut ones] = [0, u32::MAX].map(|unset| self.run_on_emulator(emulated, unset));

        let frame = self.wave.frame();
        let doubt_in = |frame: &Frame, lanes: u64| {
            let inexact = reads
                .iter()
                .flat_map(|&(_, reg)| lanes_of(frame.get(reg).inexact & lanes).map(move |lane| (reg, lane)));
            let shadows = inexact.map(|(reg, lane)| frame.get(reg).lane(lane).shadow);
            shadows.map(|shadow| (shadow.cause(), shadow.nondeterminism())).max()
        };
        let in_any_lane = doubt_in(frame, frame.active);
        for &(place, old, new) in writes {
            let is_own = *is_per_lane && matches!(place, Place::Register(range) if !range.is_scalar());
            frame.fill(new, |frame, lane| {
                let [bits, other] = [&mut zeros, &mut ones].map(|registers| u64::from(read(registers, place, lane)));
                let old = frame.get(old).lane(lane);
                let shadow = match (if is_own { doubt_in(frame, 1 << lane) } else { in_any_lane }, bits ^ other) {
                    (Some((Some(cause), _)), _) => Shadow::poison(cause, Ty::U32),
                    (Some((None, reason)), _) => Shadow::open(Ty::U32.mask(), reason),
                    (None, 0) => Shadow::EXACT,
                    (None, kept) if *is_per_lane || kept == Ty::U32.mask() => {
                        Shadow::open(kept, old.shadow.nondeterminism())
                    }
                    (None, _) => Shadow::open(Ty::U32.mask(), Nondeterminism::Unspecified),
                };
                LaneValue { bits, shadow }
            });
        }
    }

    /// `unset` fills the inactive lanes, and the open bits of the destinations' old values.
    fn run_on_emulator(&mut self, emulated: &Emulated, unset: u32) -> Registers {
        let subtarget = self.kernel.subtarget;
        let mut registers = Registers::with_garbage(0, subtarget.wave_size);
        registers.mode = self.wave.mode;
        let frame = self.wave.frame();
        registers.set_scalar(sgpr::EXEC, 64, frame.active);
        let olds = emulated.writes.iter().map(|&(place, old, _)| (place, old, true));
        for (place, reg, is_old) in olds.chain(emulated.reads.iter().map(|&(place, reg)| (place, reg, false))) {
            let mut lanes = [unset; LANES];
            for lane in lanes_of(frame.active) {
                let held = frame.get(reg).lane(lane);
                let open = if is_old { held.shadow.open_mask() as u32 } else { 0 };
                lanes[lane] = held.bits as u32 & !open | unset & open;
            }
            let first = lanes[frame.active.trailing_zeros() as usize];
            match place {
                Place::Scc => registers.scc = first != 0,
                Place::Register(range) if range.is_scalar() => registers.sgprs[range.first] = first,
                Place::Register(range) => *registers.vector(vector_index(range)) = lanes,
            }
        }
        registers.run(&emulated.operation, &mut AluUnit::new(None), Indexing::NONE, &subtarget);
        registers
    }
}

fn read(registers: &mut Registers, place: Place, lane: usize) -> u32 {
    match place {
        Place::Scc => registers.scc.into(),
        Place::Register(range) if range.is_scalar() => registers.sgprs[range.first],
        Place::Register(range) => registers.vector(vector_index(range))[lane],
    }
}
