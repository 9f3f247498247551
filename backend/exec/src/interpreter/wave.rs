//! Runs one wave's steps, with its lanes in lockstep.

use gcndbg_passes::Name;
use gcndbg_passes::ir::Type;

use super::code::{Action, Builtin, Code, Edge, Reg, Register, Site};
use super::findings::What;
use super::memory::Memory;
use super::object::Object;
use super::program::Program;
use super::race::LAST_TIME;
use super::shadow::Cell;
use crate::layout;
use crate::ops::{Lanes, Mode, lanes_of, ones};
use crate::runtime::attributes;
use crate::runtime::dispatch::{KERNARG, WorkItem, Workgroup};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::scheduler::Progress;
use crate::runtime::stop::{Limit, Stop};
use crate::trace::{Subject, TraceRecord, TracedValue};

const MOST_FRAMES: usize = 1024;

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
    pub synchronized: u32,
    pub used_atomics: bool,
    pub acquired: bool,
}

pub struct Frame<'a> {
    pub code: &'a Code,
    pub registers: Vec<Register>,
    step: usize,
    pub active: u64,
    /// The lanes that entered it.
    pub entered: u64,
    /// Where the other lanes wait, latest step first.
    waiting: Vec<(usize, u64)>,
    /// The active lanes that have not yet made the call that it stands at.
    uncalled: u64,
    /// The caller's registers for its result.
    results: &'a [Reg],
    stack_depth: usize,
}

impl<'a> Frame<'a> {
    pub fn new(code: &'a Code, active: u64) -> Self {
        let registers = vec![Register::ZERO; code.registers];
        Self {
            code,
            registers,
            step: 0,
            active,
            entered: active,
            waiting: Vec::new(),
            uncalled: 0,
            results: &[],
            stack_depth: 0,
        }
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> &Register {
        match reg {
            Reg::Local(index) => &self.registers[index as usize],
            Reg::Constant(index) => &self.code.constants[index as usize],
        }
    }

    #[inline]
    pub fn get_mut(&mut self, reg: Reg) -> &mut Register {
        let Reg::Local(index) = reg else { unreachable!("no step writes a constant") };
        &mut self.registers[index as usize]
    }

    /// Gives each active lane of a register a value that may depend on the whole frame as it was.
    #[inline]
    pub fn fill(&mut self, result: Reg, mut value: impl FnMut(&Self, usize) -> Cell) {
        for lane in lanes_of(self.active) {
            let cell = value(self, lane);
            self.get_mut(result).set(lane, cell);
        }
    }

    fn wait_at(&mut self, step: usize, lanes: u64) {
        match self.waiting.binary_search_by(|(other, _)| step.cmp(other)) {
            Ok(index) => self.waiting[index].1 |= lanes,
            Err(index) => self.waiting.insert(index, (step, lanes)),
        }
    }
}

/// A run in progress, with the wave whose turn it is.
pub struct Machine<'a, 'b> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub memory: &'b mut Memory<'a>,
    pub clock: &'b mut Clock,
    pub wave: &'b mut Wave<'a>,
    pub site: Site,
    pub scratch: &'b mut Scratch,
}

pub struct Clock {
    pub now: u32,
    pub group_synchronized: u32,
}

impl Clock {
    pub fn tick(&mut self) -> u32 {
        self.now = (self.now + 1).min(LAST_TIME);
        self.now
    }
}

/// Room for a step's work, which is too large to clear for each.
pub struct Scratch {
    pub sources: [Lanes; 3],
    pub results: Lanes,
    pub moved: Vec<Register>,
    /// The time that the run has taken, in units of one lane on a slow path. Unlike a clock, it is the same each time.
    pub effort: u64,
}

impl Scratch {
    pub fn new() -> Self {
        Self { sources: [[0; _]; 3], results: [0; _], moved: Vec::new(), effort: 0 }
    }
}

impl<'a> Machine<'a, '_> {
    #[inline]
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.wave.frame()
    }

    /// Runs until the wave ends or waits at a barrier, or for at most `limit` steps. Adds those to `steps`.
    pub fn run(&mut self, limit: u64, steps: &mut u64) -> Result<(), Stop> {
        let end = *steps + limit;
        while *steps < end {
            let Some(frame) = self.wave.frames.last_mut() else {
                self.wave.progress.finished = true;
                break;
            };
            let code = frame.code;
            let step = &code.steps[frame.step];
            frame.step += 1;
            *steps += 1;
            self.scratch.effort += 1 + self.wave.width as u64 / 32;
            self.site = step.site;
            match &step.action {
                Action::Compute { alu, spread, sources, result } => self.compute(alu, spread, sources, *result),
                Action::Guard(guard) => self.guard(guard),
                Action::Repack { fields, result, ty } => self.repack(fields, *result, *ty),
                &Action::Select { condition, yes, no, result, ty } => self.select([condition, yes, no], result, ty),
                &Action::Retag { how, value, result, ty } => self.retag(how, value, result, ty),
                &Action::Demand { value, why } => self.demand(value, why),
                Action::Wide { name, flags, sources, results, to } => self.wide(name, *flags, sources, results, *to)?,
                &Action::Read { what, result } => self.read(what, result),
                &Action::Offset { base, index, index_bits, scale, flags, ref pointer, result } => {
                    self.offset([base, index], index_bits, scale, flags, pointer, result);
                }
                &Action::Alloca { size, count, align, result } => self.alloca(size, count, align, result)?,
                Action::Access(access) => self.access(access),
                &Action::Copy { to, from, length, aligns, may_overlap } => {
                    *steps += self.copy(to, from, length, aligns, may_overlap)?
                }
                &Action::Lifetime { pointer, begins } => self.lifetime(pointer, begins),
                &Action::Cross { how, sources, result, ty } => self.cross(how, sources, result, ty),
                Action::Matrix { matrix, operands, scales, results } => self.matrix(matrix, operands, *scales, results),
                &Action::SetMode { field, value } => {
                    let lane = self.frame().active.trailing_zeros() as usize;
                    let value = self.decide(value, lane, "for the mode");
                    self.wave.mode = self.wave.mode.with(field, value as u32);
                }
                Action::Fence => {
                    self.wave.synchronized = self.clock.tick();
                    self.wave.acquired |= self.wave.used_atomics;
                }
                &Action::Barrier { signals, waits } => {
                    if self.wave.progress.barrier(signals, waits) {
                        break;
                    }
                }
                Action::Branch { condition, values, edges } => self.branch(*condition, values, edges),
                Action::Call { callee, arguments, results } => self.call(*callee, arguments, results)?,
                Action::Return(values) => self.leave(values),
                Action::Undefined(words) => {
                    self.undefined_in_all(words);
                    self.leave(&[]);
                }
                Action::EndWave => {
                    if self.frame().active != ones(self.wave.width as u32) {
                        let words = "ends the wave while other lanes are elsewhere";
                        self.memory.findings.fork(self.site, self.wave.item(0), || What::Words(words.into()));
                    }
                    self.wave.frames.clear();
                }
                Action::Trap => {
                    let active = self.frame().active;
                    self.memory.findings.blamed.extend(lanes_of(active).map(|lane| self.wave.item(lane)));
                    return Err(Stop::Trap { at: self.program.describe(self.site) });
                }
                Action::Note(function, position, values) => self.note(function, *position, values),
                Action::Unmodelled(what) => return Err(self.unmodelled(what)),
            }
        }
        Ok(())
    }

    pub fn unmodelled(&self, what: &str) -> Stop {
        Stop::Unmodelled { what: format!("{what}, which {} needs", self.program.describe(self.site)) }
    }

    fn note(&mut self, function: &Name, position: usize, values: &[(Vec<Reg>, Type)]) {
        let (first, frame, watch) = (self.wave.item(0), self.wave.frame(), &mut self.memory.trace);
        let Some(lane) = watch.lane(first, frame.active) else { return };
        let seen = |(regs, ty): &(Vec<Reg>, Type)| {
            let mut bytes = vec![0; layout::store_size(ty) as usize];
            for (leaf, reg) in layout::leaves(ty).unwrap_or_default().iter().zip(regs) {
                layout::deposit(&mut bytes, leaf, frame.get(*reg).lanes[lane]);
            }
            (!regs.is_empty()).then(|| TracedValue { bytes, ty: ty.clone(), is_constant: false })
        };
        let [results, operands] = [&values[..1], &values[1..]].map(|part| part.iter().filter_map(seen).collect());
        watch.records.push(TraceRecord {
            subject: Subject::Instruction(function.clone(), position),
            results,
            operands,
        });
    }

    fn undefined_in_all(&mut self, words: &str) {
        for lane in lanes_of(self.frame().active) {
            self.memory.findings.undefined(self.site, self.wave.item(lane), || What::Words(words.into()));
        }
    }

    /// A value that decides where the run goes.
    #[inline]
    pub fn decide(&mut self, value: Reg, lane: usize, purpose: &'static str) -> u64 {
        let cell = self.frame().get(value).cell(lane);
        self.memory.findings.decide(cell, self.site, self.wave.item(lane), purpose)
    }

    fn demand(&mut self, value: Reg, why: &'static str) {
        let frame = self.frame();
        for lane in lanes_of(frame.active & frame.get(value).loose) {
            let cell = self.frame().get(value).cell(lane);
            self.memory.findings.demand(cell, self.site, self.wave.item(lane), why);
        }
    }

    fn read(&mut self, what: Builtin, result: Reg) {
        let Wave { group, first, mode, .. } = *self.wave;
        let (workgroup, hidden) = (self.launch.workgroup, KERNARG + self.kernel.implicit_offset());
        let wave_size = self.kernel.subtarget.wave_size;
        let metadata = &self.program.function(self.kernel.index).metadata;
        self.frame().fill(result, |_, lane| {
            Cell::exact(match what {
                Builtin::KernelId => attributes::attached(metadata, "llvm.amdgcn.lds.kernel.id")
                    .and_then(|id| attributes::constant(id.first()?))
                    .unwrap_or(0),
                Builtin::ItemId(axis) => group.item(first + lane)[axis].into(),
                Builtin::GroupId(axis) => group.id[axis].into(),
                Builtin::GroupSize(axis) => workgroup[axis].into(),
                Builtin::Lane => lane as u64,
                Builtin::WaveId => (first / wave_size) as u64,
                Builtin::ImplicitArguments => hidden,
                Builtin::Mode => mode.0.into(),
            })
        });
        let (name, axis) = match what {
            Builtin::ItemId(axis @ 1..) => ("workitem", axis),
            Builtin::GroupId(axis @ 1..) => ("workgroup", axis),
            _ => return,
        };
        if self.kernel.has(&format!("amdgpu-no-{name}-id-{}", ["x", "y", "z"][axis])) {
            self.undefined_in_all("reads an id that the kernel's amdgpu-no-… attribute promises it will not");
        }
    }

    fn branch(&mut self, condition: Reg, values: &[u64], edges: &[Edge]) {
        let frame = self.frame();
        let mut left = frame.active;
        lanes_of(left & frame.get(condition).loose)
            .for_each(|lane| _ = self.decide(condition, lane, "as its condition"));
        let (width, frame) = (self.wave.width, self.wave.frame());
        let taken =
            |frame: &Frame, value| crate::ops::mask_where(&frame.get(condition).lanes[..width], |own| own == value);
        for (index, edge) in edges.iter().enumerate() {
            let lanes = values.get(index).map_or(left, |&value| left & taken(frame, value));
            left &= !lanes;
            if lanes == 0 {
                continue;
            }
            // The phis of a block all read before any writes.
            let moved = &mut self.scratch.moved;
            moved.resize(moved.len().max(edge.moves.len()), Register::ZERO);
            moved
                .iter_mut()
                .zip(&edge.moves)
                .for_each(|(held, (_, value))| copy(frame.get(*value), held, lanes, width));
            moved.iter().zip(&edge.moves).for_each(|(held, (phi, _))| copy(held, frame.get_mut(*phi), lanes, width));
            frame.wait_at(edge.target, lanes);
        }
        self.go_on();
    }

    /// Goes to the earliest step that any lane waits at, which may be in the caller.
    fn go_on(&mut self) {
        let frame = self.wave.frame();
        match frame.waiting.pop() {
            Some((step, lanes)) => (frame.step, frame.active) = (step, lanes),
            None => {
                self.memory.stack.truncate(frame.stack_depth);
                self.wave.frames.pop();
            }
        }
    }

    fn call(&mut self, callee: Reg, arguments: &[Reg], results: &'a [Reg]) -> Result<(), Stop> {
        let frame = self.frame();
        let due = if frame.uncalled == 0 { frame.active } else { frame.uncalled };
        let address = self.decide(callee, due.trailing_zeros() as usize, "as its callee");
        let (width, frame) = (self.wave.width, self.wave.frame());
        let lanes = due & crate::ops::mask_where(&frame.get(callee).lanes[..width], |own| own == address);
        frame.uncalled = due & !lanes;
        frame.step -= usize::from(frame.uncalled != 0);

        let Some(index) = self.program.function_at(address).filter(|&index| !self.program.function(index).is_kernel())
        else {
            self.undefined_in_all("calls something that is no function");
            return Ok(());
        };
        let function = self.program.function(index);
        if function.blocks.is_empty() {
            return Err(self.unmodelled(&format!("the missing body of @{}", function.name)));
        }
        if self.wave.frames.len() >= MOST_FRAMES {
            return Err(Stop::Limit(Limit::NestedCalls(MOST_FRAMES)));
        }
        let code = self.program.code(index);
        if code.parameters != arguments.len() {
            self.undefined_in_all("calls a function of another type");
            return Ok(());
        }
        let mut inner = Frame { results, stack_depth: self.memory.stack.len(), ..Frame::new(code, lanes) };
        let frame = self.frame();
        arguments
            .iter()
            .zip(&mut inner.registers)
            .for_each(|(value, parameter)| copy(frame.get(*value), parameter, lanes, width));
        self.wave.frames.push(inner);
        Ok(())
    }

    fn leave(&mut self, values: &[Reg]) {
        if let [.., caller, frame] = &mut self.wave.frames[..] {
            for (value, result) in values.iter().zip(frame.results) {
                copy(frame.get(*value), caller.get_mut(*result), frame.active, self.wave.width);
            }
        }
        self.go_on();
    }
}

impl<'a> Wave<'a> {
    pub fn new(frame: Frame<'a>, group: Workgroup, (first, width): (usize, usize), mode: Mode) -> Self {
        let (stack, progress, synchronized, used_atomics, acquired) = Default::default();
        Self { frames: vec![frame], stack, group, first, width, mode, progress, synchronized, used_atomics, acquired }
    }

    #[inline]
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a running wave has a frame")
    }

    #[inline]
    pub fn item(&self, lane: usize) -> WorkItem {
        WorkItem::new(self.group.number, self.first + lane)
    }
}

#[inline]
fn copy(from: &Register, to: &mut Register, lanes: u64, width: usize) {
    to.assign(&from.lanes[..width], lanes);
    lanes_of(from.loose & lanes).for_each(|lane| to.set(lane, from.cell(lane)));
}
