//! The checks that follow one run of the emulator.
//!
//! The emulator completes each access at once and has no caches, so a missing wait or invalidate changes no value there.
//! These checks keep track of what the hardware would still have [in flight](in_flight).
//!
//! | Module | Finds |
//! |---|---|
//! | [`loads`] | A register that is used before its load is waited for |
//! | [`races`] | Two accesses to one byte that may come in either order |
//! | [`signals`] | A barrier that one wave signals twice |
//! | [`orderings`] | A release, an acquire or an atomic that does not reach its scope |
//! | [`endless`] | A loop whose scalar counter never reaches its end |
//! | [`stack`] | A stack that outgrows what the runtime gives |

pub mod endless;
pub mod races;
pub mod stack;
pub mod stores;

mod caches;
mod in_flight;
mod loads;
mod orderings;
mod signals;

use gcndbg_isa::MemoryOp;

pub use self::in_flight::{Outstanding, WaveCounters};

use self::in_flight::{InFlight, Issued};
use self::loads::Loads;
use self::orderings::Orderings;
use self::races::{Race, Races};
use self::signals::LastSignal;
use crate::emulator::{Instruction, LoadedKernel, Observer, Touch, TouchKind, Wave};
use crate::runtime::finding::{Finding, FindingKind};
use crate::runtime::ordering::Ordering;
use crate::runtime::stop::Stop;

pub struct RunChecks {
    hardware: caches::Hardware,
    /// For each wave of the workgroup.
    waves: Vec<WaveState>,
    /// The memory instruction that is running. There is none in code that observers are not shown.
    current: Option<Issued>,
    races: Races,
    orderings: Orderings,
    dropped_store: Option<Finding>,
    second_signal: Option<Finding>,
}

#[derive(Default)]
struct WaveState {
    in_flight: InFlight,
    loads: Loads,
    last_signal: LastSignal,
}

/// What a run has shown, besides what has stopped it.
pub struct Seen {
    pub races: Vec<Race>,
    pub broken_ordering: Option<Finding>,
    /// The first store past the end of LDS. It does no harm unless its value is missed.
    pub dropped_store: Option<Finding>,
    pub second_signal: Option<Finding>,
}

impl RunChecks {
    /// `orderings` have the emulator's addresses.
    pub fn new(kernel: &LoadedKernel, orderings: Vec<Ordering<u64>>) -> Self {
        let subtarget = *kernel.subtarget();
        let spans_compute_units = kernel.launch_state.descriptor.spans_compute_units(&subtarget);
        let hardware = caches::Hardware { subtarget, spans_compute_units };
        Self {
            hardware,
            waves: Vec::new(),
            current: None,
            races: Races::new(hardware),
            orderings: Orderings::new(hardware, orderings),
            dropped_store: None,
            second_signal: None,
        }
    }

    pub fn finish(self) -> Seen {
        Seen {
            races: self.races.found,
            broken_ordering: self.orderings.first_broken(),
            dropped_store: self.dropped_store,
            // A lone wave has no other to count for.
            second_signal: self.second_signal.filter(|_| self.waves.len() > 1),
        }
    }

    fn add_wave(&mut self, wave: &Wave) {
        if self.waves.len() <= wave.number {
            self.waves.resize_with(wave.number + 1, Default::default);
        }
    }
}

impl Observer for RunChecks {
    fn begin_workgroup(&mut self) {
        self.waves.clear();
        self.races.begin_workgroup();
    }

    fn before(&mut self, instruction: &Instruction, wave: &Wave) -> Result<(), Stop> {
        self.add_wave(wave);
        let subtarget = &self.hardware.subtarget;
        let WaveState { in_flight, loads, .. } = &mut self.waves[wave.number];
        let queues = in_flight::queues(&instruction.inst, wave, subtarget);
        loads.check(instruction, queues, in_flight, wave, subtarget)?;
        self.current = in_flight.issue(instruction, queues, subtarget);
        let Some(issued) = &self.current else { return Ok(()) };
        loads.expect(instruction, issued, wave);
        if let Some((_, MemoryOp::CacheControl(op))) = issued.op {
            self.races.cache_control(op, issued, wave);
            self.orderings.cache_control(op, issued, in_flight, wave);
        }
        Ok(())
    }

    fn after(&mut self, instruction: &Instruction, wave: &Wave) {
        self.current = None;
        if let Some(finding) = self.waves[wave.number].last_signal.follow(instruction, wave) {
            self.second_signal.get_or_insert(finding);
        }
    }

    fn touched(&mut self, touches: &[Touch], is_scalar: bool, wave: &Wave) {
        self.add_wave(wave);
        let in_flight = &self.waves[wave.number].in_flight;
        self.races.add(touches, self.current.as_ref(), is_scalar, in_flight, wave);
        let Some(issued) = &self.current else { return };
        self.orderings.add(touches, issued, in_flight, wave);
        if self.dropped_store.is_none()
            && let Some(touch) = touches.iter().find(|touch| touch.kind == TouchKind::Dropped)
        {
            let text =
                format!("{} stores to {:#x}, past the LDS that the workgroup has", issued.label, touch.address as u32);
            self.dropped_store = Some(Finding::new(FindingKind::Descriptor, [issued.line], text));
        }
    }

    fn arrived(&mut self, wave: &Wave, barrier: u64) {
        self.add_wave(wave);
        self.races.arrive(barrier, self.current.as_ref(), &self.waves[wave.number].in_flight, wave);
    }

    fn settle(&mut self, wave: &Wave) {
        if let Some(state) = self.waves.get_mut(wave.number) {
            state.in_flight.complete_all();
        }
    }

    fn lose_sight(&mut self, wave: &Wave) {
        self.settle(wave);
        self.orderings.give_up();
    }
}
