//! Turns a function into actions. DAGs and machine IR are first read as statements, which are then treated alike.

use std::rc::Rc;

use gcndbg_isa::sgpr;
use gcndbg_passes::Name;
use gcndbg_passes::ir::Type;
use gcndbg_passes::runnable::Runnable;
use rustc_hash::FxHashMap;

use super::action::{Action, Location, Operand, Typed};
use super::opcode::Opcode;
use super::read::register::{Bank, RegisterClass, physical};
use super::read::{Milestones, Statement};
use super::storage::CellKind;
use super::{FrameLayout, Function, STACK_ALIGN, StagedCode, StagedFunction, UndefPolicy};
use crate::emulator::{Instruction, LoadedKernel};
use crate::interpreter::Program;
use crate::interpreter::opcode::Unmodelled;
use crate::layout;
use crate::runtime::stop::Stop;

pub type Built<T = ()> = Result<T, Unmodelled>;

pub struct Builder<'a> {
    pub loaded: &'a LoadedKernel<'a>,
    pub program: &'a Program,
    pub machine: &'a Runnable,
    /// The function whose attributes apply, by its position in the program.
    pub function: usize,
    /// That of each virtual register.
    pub classes: Vec<RegisterClass>,
    /// Each with the name of the statement that it stems from.
    pub actions: Vec<(Action, Name)>,
    /// That of the statement that is being built.
    pub name: Name,
    /// The virtual registers come first.
    pub cells: Vec<CellKind>,
    /// The cells for nodes and other temporaries, which each block uses anew.
    temporaries: Vec<usize>,
    /// How many of those the current block has taken.
    pub temporaries_taken: usize,
    /// The cell of each spill slot, by its frame index.
    pub spill_slots: FxHashMap<i32, usize>,
    stack_objects: FxHashMap<i32, Location>,
    /// The instructions that have been read, by their text.
    pub instructions: FxHashMap<&'a str, Result<Rc<Instruction>, Stop>>,
    /// Until `si-fix-sgpr-copies`, SelectionDAG takes a copy of SCC for a lane mask.
    scc_is_mask: bool,
    pub undef_policy: UndefPolicy,
    pub is_watched: bool,
}

/// Adds a function and its actions to `all`.
pub fn build(all: &mut StagedCode, loaded: &LoadedKernel, staged: &StagedFunction, is_watched: bool) {
    let machine = &*staged.machine;
    let has_run = Milestones::of(&staged.passes);
    let is_kernel = machine.function.name == loaded.signature.name && loaded.signature.call.is_none();
    let scalars_may_vary = !has_run.ir_translator && !has_run.fix_sgpr_copies;
    let symbol = all.program.symbol(&machine.function.name).ok();
    let classes: Vec<_> = machine.registers.iter().map(|register| RegisterClass::read(&register.class)).collect();
    let (stack_objects, frame) = lay_out_stack(machine);
    let mut builder = Builder {
        loaded,
        program: all.program,
        machine,
        function: symbol.and_then(|symbol| symbol.function).unwrap_or(loaded.signature.index),
        cells: classes.iter().map(|class| cell_kind(class, has_run.divergence_lowering)).collect(),
        classes,
        actions: Vec::new(),
        name: Name::default(),
        temporaries: Vec::new(),
        temporaries_taken: 0,
        spill_slots: FxHashMap::default(),
        stack_objects,
        instructions: FxHashMap::default(),
        scc_is_mask: scalars_may_vary,
        undef_policy: all.undef_policy,
        is_watched,
    };

    builder.emit(Action::Enter(all.functions.len()));
    if is_kernel
        && !has_run.prolog_epilog
        && let Some(resource) = physical(&machine.scratch_resource)
    {
        builder.copy(&resource, &Operand::scratch_resource());
    }
    if !staged.dags.is_empty() {
        builder.copy_live_ins();
    }
    builder.blocks(staged, all.actions.len());
    all.actions.append(&mut builder.actions);
    all.functions.push(Function {
        is_kernel,
        cells: builder.cells,
        own_frame: (!has_run.prolog_epilog).then_some(frame),
        has_cache_control: has_run.memory_legalizer || has_run.insert_waitcnts,
        has_waits: has_run.insert_waitcnts,
        scalars_may_vary,
    });
}

/// Once the code itself merges lane masks, one with a register class is a scalar like any other.
fn cell_kind(class: &RegisterClass, code_merges_masks: bool) -> CellKind {
    match class.bank {
        Bank::Vreg1 => CellKind::Mask,
        Bank::Unassigned | Bank::Vcc | Bank::Sgpr | Bank::Vgpr if class.is_boolean => CellKind::Mask,
        _ if class.is_boolean && !code_merges_masks => CellKind::Mask,
        Bank::Sgpr | Bank::ScalarClass => CellKind::Scalar,
        _ => CellKind::Vector,
    }
}

/// The location of each stack object by its frame index, and the frame that holds them.
///
/// A negative index is an argument from the caller. Objects that have no offset yet follow those that have one.
fn lay_out_stack(machine: &Runnable) -> (FxHashMap<i32, Location>, FrameLayout) {
    let objects = &machine.function.stack;
    let mut frame = FrameLayout { incoming_bytes: 0, bytes: 0, align: STACK_ALIGN };
    for object in objects {
        let end = |start: i64| (start + object.bytes).max(0) as u64;
        frame.align = frame.align.max(object.align);
        if object.index < 0 {
            frame.incoming_bytes = frame.incoming_bytes.max(end(object.offset));
        }
        if let Some(&offset) = machine.local_offsets.get(&object.index) {
            frame.bytes = frame.bytes.max(end(offset));
        }
    }
    let mut locations = FxHashMap::default();
    for object in objects {
        let location = match machine.local_offsets.get(&object.index) {
            _ if object.index < 0 => Location::Incoming(object.offset),
            Some(&offset) => Location::Frame(offset),
            None => {
                let start = frame.bytes.next_multiple_of(object.align);
                frame.bytes = start + object.bytes.max(0) as u64;
                Location::Frame(start as i64)
            }
        };
        locations.insert(object.index, location);
    }
    (locations, frame)
}

impl<'a> Builder<'a> {
    /// Any statement but a phi, a branch or a part of divergent control flow.
    pub fn statement(&mut self, statement: &Statement<'a>) -> Built {
        match statement.opcode {
            Opcode::NoEffect | Opcode::Marker => Ok(()),
            Opcode::Machine(kind) => self.machine_instruction(kind, statement),
            Opcode::Pseudo(pseudo) => self.pseudo(pseudo, statement),
            Opcode::Compute(op) => self.compute(op, statement),
            Opcode::Memory(op) => self.memory(op, statement),
            Opcode::Hardware(op) => self.hardware(op, statement),
            Opcode::Unknown | Opcode::Phi | Opcode::Structured(_) | Opcode::Branch(_) => Err(Unmodelled::Operation),
        }
    }

    /// A DAG may still use an argument that the selected code does not.
    fn copy_live_ins(&mut self) {
        for (physical, own) in &self.machine.live_ins {
            if let (Ok(physical), Ok(own)) = (self.register(physical, None), self.register(own, None)) {
                self.copy(&own.operand, &physical.operand);
            }
        }
    }

    pub fn emit(&mut self, action: Action) {
        self.actions.push((action, self.name.clone()));
    }

    pub fn copy(&mut self, to: &Operand, from: &Operand) {
        self.copy_lanes(to, from, false);
    }

    /// With `all_lanes`, it ignores EXEC.
    pub fn copy_lanes(&mut self, to: &Operand, from: &Operand, all_lanes: bool) {
        self.emit(Action::Copy { to: to.clone(), from: from.clone(), all_lanes });
    }

    pub fn wave_size(&self) -> u32 {
        self.loaded.signature.subtarget.wave_size as u32
    }

    /// Adds a cell, and returns its number.
    pub fn cell(&mut self, kind: CellKind) -> usize {
        self.cells.push(kind);
        self.cells.len() - 1
    }

    /// A place for a value. It takes whole registers, and lasts to the end of the block.
    pub fn temporary(&mut self, ty: Type) -> Typed {
        if self.temporaries_taken == self.temporaries.len() {
            let cell = self.cell(CellKind::Node);
            self.temporaries.push(cell);
        }
        let cell = self.temporaries[self.temporaries_taken];
        self.temporaries_taken += 1;
        let bits =
            if ty == Type::Integer(1) { self.wave_size() } else { (layout::bits(&ty) as u32).next_multiple_of(32) };
        Operand::new(Location::Cell(cell), bits).typed(ty)
    }

    pub fn scc(&self) -> Typed {
        if self.scc_is_mask {
            Operand::new(Location::Scc { as_mask: true }, self.wave_size()).mask()
        } else {
            Operand::new(Location::Scc { as_mask: false }, 32).untyped()
        }
    }

    pub fn vcc(&self) -> Typed {
        Operand::sgprs(sgpr::VCC, self.wave_size() as usize / 32).mask()
    }

    /// The address of the object with this frame index.
    pub fn stack_object(&self, index: i32) -> Built<Typed> {
        let location = self.stack_objects.get(&index).ok_or("a stack object that selection has dropped")?;
        Ok(Operand::new(location.clone(), 32).untyped())
    }

    /// The part of a register that a constant subregister index names.
    pub fn subregister(&self, register: &Operand, index: &Typed) -> Built<Operand> {
        let (_, at, bits) = self.machine.subregisters.get(index.number()? as usize).ok_or("this subregister")?;
        Ok(register.part(*at, *bits))
    }
}
