//! The state of a wave: its call frames, and which of its lanes are where.

use crate::interpreter::code::{Code, Reg, WaveValue};
use crate::interpreter::fences::OpenAccesses;
use crate::interpreter::memory::object::Object;
use crate::interpreter::shadow::LaneValue;
use crate::ops::{Mode, lanes_of, ones};
use crate::runtime::dispatch::{WorkItem, Workgroup};
use crate::runtime::scheduler::Progress;

pub struct Wave<'a> {
    pub frames: Vec<Frame<'a>>,
    /// Its allocas, while another wave runs.
    pub stack: Vec<Object<'a>>,
    pub group: Workgroup,
    /// Its first work-item within the workgroup, and how many it has.
    pub first: usize,
    pub width: usize,
    pub mode: Mode,
    pub progress: Progress,
    /// The time of its last fence.
    pub synchronized: u32,
    pub used_atomics: bool,
    /// How many volatile or ordered atomic accesses it has made, by which it may wait for others.
    pub polls: u64,
    /// Whether it may have learnt of others' writes through an atomic.
    pub acquired: bool,
    pub open: OpenAccesses,
    /// The most bytes that its allocas so far can take on a stack.
    pub stack_bytes: u64,
    /// In whole-wave mode, the active lanes and the width to which it goes back.
    outside_whole_wave: (u64, usize),
}

/// One call of a function.
pub struct Frame<'a> {
    pub code: &'a Code,
    pub registers: Vec<WaveValue>,
    /// The next step of the active lanes.
    pub step: usize,
    pub active: u64,
    /// The lanes that entered it.
    pub entered: u64,
    /// Where the other lanes wait, latest step first.
    pub(super) waiting: Vec<(usize, u64)>,
    /// The active lanes that have not yet made the call that it stands at.
    pub(super) uncalled: u64,
    /// The end of each loop that has repeated since it was entered, with how often. The innermost is last.
    pub(super) repeats: Vec<(usize, u32)>,
    /// The caller's registers for its result.
    pub results: &'a [Reg],
    /// How many allocas the wave had at the call.
    pub(super) stack_depth: usize,
}

impl<'a> Frame<'a> {
    pub fn new(code: &'a Code, active: u64) -> Self {
        let registers = vec![WaveValue::ZERO; code.registers];
        Self {
            code,
            registers,
            step: 0,
            active,
            entered: active,
            waiting: Vec::new(),
            uncalled: 0,
            repeats: Vec::new(),
            results: &[],
            stack_depth: 0,
        }
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> &WaveValue {
        match reg {
            Reg::Local(index) => &self.registers[index as usize],
            Reg::Constant(index) => &self.code.constants[index as usize],
        }
    }

    #[inline]
    pub fn get_mut(&mut self, reg: Reg) -> &mut WaveValue {
        let Reg::Local(index) = reg else { unreachable!("no step writes a constant") };
        &mut self.registers[index as usize]
    }

    /// Gives each active lane of a register a value that may depend on the whole frame as it was.
    #[inline]
    pub fn fill(&mut self, result: Reg, mut value: impl FnMut(&Self, usize) -> LaneValue) {
        for lane in lanes_of(self.active) {
            let held = value(self, lane);
            self.get_mut(result).set(lane, held);
        }
    }

    /// Has some lanes wait until the wave comes to a step.
    pub(super) fn wait_at(&mut self, step: usize, lanes: u64) {
        match self.waiting.binary_search_by(|(other, _)| step.cmp(other)) {
            Ok(index) => self.waiting[index].1 |= lanes,
            Err(index) => self.waiting.insert(index, (step, lanes)),
        }
    }
}

impl<'a> Wave<'a> {
    pub fn new(frame: Frame<'a>, group: Workgroup, first: usize, width: usize, mode: Mode) -> Self {
        Self {
            frames: vec![frame],
            stack: Vec::new(),
            group,
            first,
            width,
            mode,
            progress: Progress::default(),
            synchronized: 0,
            used_atomics: false,
            polls: 0,
            acquired: false,
            open: OpenAccesses::default(),
            stack_bytes: 0,
            outside_whole_wave: (0, 0),
        }
    }

    /// Lanes that have no work-item take part too.
    pub(super) fn enter_whole_wave(&mut self, wave_size: usize) {
        self.outside_whole_wave = (self.frame().active, self.width);
        self.frame().active = ones(wave_size as u32);
        self.width = wave_size;
    }

    pub(super) fn leave_whole_wave(&mut self) {
        (self.frame().active, self.width) = self.outside_whole_wave;
    }

    #[inline]
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a running wave has a frame")
    }

    /// The work-item in its last active lane.
    #[inline]
    pub fn last_active_item(&mut self) -> WorkItem {
        let lane = self.frame().active.checked_ilog2().unwrap_or(0);
        self.item(lane as usize)
    }

    #[inline]
    pub fn item(&self, lane: usize) -> WorkItem {
        WorkItem::new(self.group.number, self.first + lane)
    }
}
