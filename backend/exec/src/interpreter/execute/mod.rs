//! Runs one wave's micro-ops, with its lanes in lockstep.

mod access;
mod barriers;
mod compute;
mod control;
mod cross_lane;
mod emulated;
mod formula;
mod freeze;
mod matrix;
mod observe;
mod spin;
mod sync;
mod tensor;
mod texel;
mod wave;
mod wide;
mod words;

use gcndbg_passes::Name;
use gcndbg_passes::ir::Type;

pub use self::formula::{FormulaRunner, WaveContext};
pub use self::wave::{Frame, Wave};
use super::code::{Builtin, MicroOp, Reg, Site, WaveValue};
use super::findings::Problem;
use super::memory::Memory;
use super::memory::race::Clock;
use super::opcode::ClusterValue;
use super::program::Program;
use super::read::attributes::{self, NO_WORKGROUP_ID, NO_WORKITEM_ID};
use super::shadow::{LaneValue, Nondeterminism, Together};
use crate::layout;
use crate::ops::{Lanes, lanes_of, ones};
use crate::runtime::barriers::Barriers;
use crate::runtime::dispatch::{Cluster, KERNARG};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::stop::Stop;
use crate::trace::{Subject, TraceRecord, TracedValue};

/// The clock runs fast, so that a wait for it takes few steps.
const TICKS_PER_EFFORT: u64 = 1 << 10;

/// A run in progress, with the wave whose turn it is.
pub struct Interpreter<'a, 'b> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub memory: &'b mut Memory<'a>,
    pub clock: &'b mut Clock,
    pub wave: &'b mut Wave<'a>,
    pub barriers: &'b mut Barriers,
    pub site: Site,
    pub workspace: &'b mut Workspace,
}

/// Room for a step's work, which is too large to clear for each.
pub struct Workspace {
    /// The sources after their denormals are flushed.
    pub sources: [Lanes; 3],
    pub results: Lanes,
    pub together: Box<Together>,
    /// The data of a load or a store.
    pub words: Vec<WaveValue>,
    /// The values for the phis of a block.
    pub moved: Vec<WaveValue>,
    /// The time that the run has taken, in units of one lane on a slow path. Unlike a clock, it is the same each time.
    pub effort: u64,
}

impl Workspace {
    pub fn new() -> Self {
        Self {
            sources: [[0; _]; 3],
            results: [0; _],
            together: Box::new(Together::new()),
            words: Vec::new(),
            moved: Vec::new(),
            effort: 0,
        }
    }
}

impl<'a> Interpreter<'a, '_> {
    #[inline]
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.wave.frame()
    }

    /// Runs until the wave ends, sleeps or waits at a barrier, or for at most `limit` steps. Adds those to `steps`.
    pub fn run(&mut self, limit: u64, steps: &mut u64) -> Result<(), Stop> {
        let end = *steps + limit;
        while *steps < end {
            let Some(frame) = self.wave.frames.last_mut() else {
                self.wave.progress.finished = true;
                self.memory.fences.end(&self.wave.open);
                break;
            };
            let code = frame.code;
            let step = &code.steps[frame.step];
            frame.step += 1;
            *steps += 1;
            self.workspace.effort += 1 + self.wave.width as u64 / 32;
            self.site = step.site;
            self.follow(|follower, at| follower.before(&step.op, at));
            match &step.op {
                MicroOp::Compute { alu, propagation, sources, result } => {
                    self.compute(alu, propagation, sources, *result);
                    self.note_outcomes(alu, propagation, sources, *result);
                }
                MicroOp::Guard(guard) => self.guard(guard),
                MicroOp::Repack { fields, result, ty } => self.repack(fields, *result, *ty),
                &MicroOp::Select { condition, yes, no, result, ty } => self.select([condition, yes, no], result, ty),
                &MicroOp::ChangeShadow { change, value, result, ty } => self.change_shadow(change, value, result, ty),
                &MicroOp::RequireDefined { value, purpose } => self.require_defined(value, purpose),
                MicroOp::Wide(wide) => self.wide(wide)?,
                &MicroOp::Read { what, result } => self.read(what, result),
                &MicroOp::Clock { result, ty } => {
                    let ticks = (self.workspace.effort * TICKS_PER_EFFORT) & ty.mask();
                    self.frame().fill(result, |_, _| LaneValue::open(ticks, ty, Nondeterminism::Unspecified));
                }
                MicroOp::Offset(offset) => self.offset(offset),
                &MicroOp::Alloca { size, count, align, result } => self.alloca(size, count, align, result)?,
                MicroOp::Access(access) => self.access(access),
                MicroOp::Texel(access) => self.texel(access)?,
                MicroOp::Copy(copy) => *steps += self.copy(copy)?,
                MicroOp::TensorCopy { direction, descriptor } => self.tensor_copy(*direction, descriptor)?,
                &MicroOp::Lifetime { pointer, begins } => self.lifetime(pointer, begins),
                &MicroOp::CrossLane { op, sources, result, ty } => self.cross_lane(op, sources, result, ty),
                MicroOp::Matrix { matrix, operands, results } => self.matrix(matrix, operands, results),
                &MicroOp::SetMode { field, value } => {
                    let lane = self.frame().active.trailing_zeros() as usize;
                    let value = self.decide(value, lane, "for the mode");
                    self.wave.mode = self.wave.mode.with(field, value as u32);
                }
                MicroOp::EnterWholeWave => self.wave.enter_whole_wave(self.kernel.subtarget.wave_size),
                MicroOp::LeaveWholeWave => self.wave.leave_whole_wave(),
                MicroOp::RequireWholeWave => {
                    if self.frame().active != ones(self.kernel.subtarget.wave_size as u32) {
                        return Err(self.unmodelled("whole-wave mode with inactive lanes in this form"));
                    }
                }
                MicroOp::Fence => {
                    self.wave.synchronized = self.clock.tick();
                    self.wave.acquired |= self.wave.used_atomics;
                }
                &MicroOp::Sync(sync) => self.sync(sync),
                &MicroOp::Barrier { signals, waits } => {
                    if self.barrier(signals, waits) {
                        break;
                    }
                }
                MicroOp::ClusterBarrier => self.memory.has_cluster_barriers = true,
                &MicroOp::NamedBarrier { op, barrier, members } => {
                    if self.named_barrier(op, barrier, members) {
                        break;
                    }
                }
                &MicroOp::ArriveInLds { barrier, count } => self.arrive_in_lds(barrier, count),
                MicroOp::Sleep => break,
                MicroOp::Branch { condition, values, edges } => self.branch(*condition, values, edges),
                &MicroOp::Repeat(header) => self.repeat(header),
                MicroOp::Call { callee, arguments, results } => self.call(*callee, arguments, results)?,
                MicroOp::Return(values) => self.leave(values),
                MicroOp::Undefined(words) => {
                    self.undefined_in_all(words);
                    self.leave(&[]);
                }
                MicroOp::Emulated(emulated) => self.emulated(emulated),
                MicroOp::Flawed(words) => self.undefined_in_all(words),
                MicroOp::EndWave => {
                    if self.frame().active != ones(self.wave.width as u32) {
                        let words = "ends the wave while other lanes are elsewhere";
                        self.memory.findings.open_choice(self.site, self.wave.item(0), || Problem::Other(words.into()));
                    }
                    self.wave.frames.clear();
                }
                MicroOp::Trap => {
                    let active = self.frame().active;
                    self.memory.findings.blamed.extend(lanes_of(active).map(|lane| self.wave.item(lane)));
                    return Err(Stop::Trap { at: self.program.describe(self.site) });
                }
                MicroOp::Trace { function, position, opcode, values } => {
                    self.trace(function, *position, values);
                    self.enter_values(*opcode, values);
                }
                MicroOp::Unmodelled(what) => return Err(self.unmodelled(what)),
            }
        }
        Ok(())
    }

    pub fn unmodelled(&self, what: &str) -> Stop {
        Stop::Unmodelled { what: format!("{what}, which {} needs", self.program.describe(self.site)) }
    }

    fn trace(&mut self, function: &Name, position: usize, values: &[(Vec<Reg>, Type)]) {
        let first = self.wave.item(0);
        let frame = self.wave.frame();
        let watch = &mut self.memory.trace;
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
            exec: None,
        });
    }

    fn undefined_in_all(&mut self, words: &str) {
        for lane in lanes_of(self.frame().active) {
            self.memory.findings.undefined(self.site, self.wave.item(lane), || Problem::Other(words.into()));
        }
    }

    /// The bits of a value that decides where the run goes.
    #[inline(always)]
    pub fn decide(&mut self, value: Reg, lane: usize, purpose: &'static str) -> u64 {
        let held = self.frame().get(value);
        if held.inexact >> lane & 1 == 0 { held.lanes[lane] } else { self.decide_in_doubt(value, lane, purpose) }
    }

    #[cold]
    fn decide_in_doubt(&mut self, value: Reg, lane: usize, purpose: &'static str) -> u64 {
        let held = self.frame().get(value).lane(lane);
        self.memory.findings.decide(held, self.site, self.wave.item(lane), purpose)
    }

    fn require_defined(&mut self, value: Reg, purpose: &'static str) {
        let frame = self.frame();
        for lane in lanes_of(frame.active & frame.get(value).inexact) {
            let held = self.frame().get(value).lane(lane);
            self.memory.findings.require_defined(held, self.site, self.wave.item(lane), purpose);
        }
    }

    fn read(&mut self, what: Builtin, result: Reg) {
        let Wave { group, first, mode, .. } = *self.wave;
        let workgroup = self.launch.workgroup;
        let first_number = self.wave.item(0).number(self.launch);
        let hidden = KERNARG + self.kernel.implicit_offset();
        let wave_size = self.kernel.subtarget.wave_size;
        let function = self.program.function(self.kernel.index);
        let cluster = Cluster::around(group.id, self.kernel.cluster_size().unwrap_or([1; 3]));
        self.frame().fill(result, |_, lane| {
            LaneValue::exact(match what {
                Builtin::Cluster(ClusterValue::Id, axis) => cluster.id[axis].into(),
                Builtin::Cluster(ClusterValue::WorkgroupId, axis) => cluster.workgroup_id[axis].into(),
                Builtin::Cluster(ClusterValue::WorkgroupMaxId, axis) => (cluster.size[axis] - 1).into(),
                Builtin::ClusterWorkgroupFlatId => cluster.workgroup_flat_id().into(),
                Builtin::ClusterWorkgroupMaxFlatId => cluster.max_flat_id().into(),
                Builtin::KernelId => attributes::lds_kernel_id(function),
                Builtin::ItemId(axis) => group.item(first + lane)[axis].into(),
                Builtin::GroupId(axis) => group.id[axis].into(),
                Builtin::GroupSize(axis) => workgroup[axis].into(),
                Builtin::Lane => lane as u64,
                Builtin::WorkItemNumber => first_number + lane as u64,
                Builtin::WaveId => (first / wave_size) as u64,
                Builtin::ImplicitArguments => hidden,
                Builtin::Mode => mode.0.into(),
            })
        });
        let promise = match what {
            Builtin::ItemId(axis @ 1..) => NO_WORKITEM_ID[axis],
            Builtin::GroupId(axis @ 1..) => NO_WORKGROUP_ID[axis],
            _ => return,
        };
        if self.kernel.has(promise) {
            self.undefined_in_all("reads an id that the kernel's amdgpu-no-… attribute promises it will not");
        }
    }
}
