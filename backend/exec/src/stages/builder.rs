//! Turns a draft into actions. DAGs and machine IR are first read as statements, which are then treated alike.

use std::rc::Rc;

use gcndbg_passes::dag::Extension;
use gcndbg_passes::ir::Type;
use gcndbg_passes::runnable::{Runnable, Spelling};
use gcndbg_passes::{Flags, MemoryAccess, Name};
use rustc_hash::FxHashMap;

use super::action::{Action, Location, Operand, StandIn, Typed};
use super::names::{generic_type, physical};
use super::storage::Kind;
use super::{Draft, Drafts, Frame, Function};
use crate::emulator::operation::Operation;
use crate::emulator::{Instruction, LoadedKernel};
use crate::interpreter::Program;
use crate::layout::{self, LOCAL};
use crate::runtime::stop::Stop;
use crate::trace::Subject;

/// An error names what is not modelled. That stops a run only if the run gets there.
pub type Built<T = ()> = Result<T, String>;

pub struct Builder<'a> {
    pub loaded: &'a LoadedKernel<'a>,
    pub program: &'a Program,
    pub machine: &'a Runnable,
    /// Among the program's, for its attributes.
    pub function: usize,
    pub actions: Vec<(Action, Name)>,
    /// The opcode that is being built.
    pub opcode: Name,
    /// The virtual registers come first.
    pub cells: Vec<Kind>,
    /// The cells for nodes and other temporaries, which each block uses anew, and how many this block has taken.
    pub temporaries: (Vec<usize>, usize),
    /// For the spill slots, by stack object.
    pub slots: FxHashMap<i32, usize>,
    pub stack: FxHashMap<i32, Location>,
    operations: FxHashMap<String, Result<Rc<Instruction>, Stop>>,
    /// Until `si-fix-sgpr-copies`, SelectionDAG takes a copy of SCC for a lane mask.
    pub scc_is_mask: bool,
    pub is_harsh: bool,
    pub is_watched: bool,
}

/// An instruction or a node, without its chains.
#[derive(Default)]
pub struct Statement<'a> {
    /// As LLVM names it, or the intrinsic's name.
    pub opcode: Name,
    /// For one that is not generic.
    pub spelling: Option<&'a Spelling>,
    pub results: Vec<Typed>,
    pub operands: Vec<Typed>,
    /// The physical registers that it names besides, as a return does.
    pub implicit: Vec<Operand>,
    pub target: Option<i32>,
    /// A predicate or a mask.
    pub word: String,
    pub flags: Flags,
    pub access: Option<&'a MemoryAccess>,
    pub stored_type: Option<Type>,
    pub extension: Option<Extension>,
    pub subject: Option<Subject>,
    pub unmodelled: Option<String>,
}

pub fn build(drafts: &mut Drafts, loaded: &LoadedKernel, program: &Program, draft: &Draft, is_watched: bool) {
    let has_run = |pass: &str| draft.passes.iter().any(|own| own == pass);
    let (machine, is_generic) = (&*draft.machine, has_run("irtranslator"));
    let is_kernel = machine.function.name == loaded.signature.name;
    let function = program
        .symbol(&machine.function.name)
        .ok()
        .and_then(|symbol| symbol.function)
        .unwrap_or(loaded.signature.index);
    let (stack, frame) = lay_out(machine);
    let scalars_may_vary = !is_generic && !has_run("si-fix-sgpr-copies");
    let (actions, opcode, temporaries, slots, operations) = Default::default();
    let cells = machine
        .registers
        .iter()
        .map(|register| kind_of(&register.class, has_run("amdgpu-global-isel-divergence-lowering")))
        .collect();
    let (scc_is_mask, is_harsh) = (scalars_may_vary, drafts.is_harsh);
    let mut builder = Builder {
        loaded,
        program,
        machine,
        function,
        actions,
        opcode,
        cells,
        temporaries,
        slots,
        stack,
        operations,
        scc_is_mask,
        is_harsh,
        is_watched,
    };

    builder.emit(Action::Enter(drafts.functions.len()));
    let own_frame = (!has_run("prologepilog")).then_some(frame);
    if let Some(resource) = physical(&machine.scratch_resource).filter(|_| is_kernel && own_frame.is_some()) {
        builder.copy(&resource, &Operand::new(Location::ScratchResource, 128));
    }
    // A DAG may still use an argument that the selected code does not.
    for (register, own) in machine.live_ins.iter().filter(|_| !draft.dags.is_empty()) {
        if let (Ok(register), Ok(own)) = (builder.register(register, None), builder.register(own, None)) {
            builder.copy(&own.operand, &register.operand);
        }
    }
    builder.blocks(draft, drafts.actions.len());
    drafts.actions.append(&mut builder.actions);
    drafts.functions.push(Function {
        is_kernel,
        cells: builder.cells,
        own_frame,
        has_waits: has_run("si-insert-waitcnts"),
        scalars_may_vary,
    });
}

/// Once masks are merged by the code itself, one with a register class is a scalar like any other.
fn kind_of(class: &str, merges_masks: bool) -> Kind {
    let bank = class.split('(').next().unwrap_or_default();
    match bank {
        "vreg_1" => Kind::Mask,
        _ if class.ends_with("(s1)") && !merges_masks => Kind::Mask,
        "_" | "vcc" | "sgpr" | "vgpr" if class.ends_with("(s1)") => Kind::Mask,
        _ if bank.contains("sreg") || bank.contains("sgpr") => Kind::Scalar,
        _ => Kind::Vector,
    }
}

fn lay_out(machine: &Runnable) -> (FxHashMap<i32, Location>, Frame) {
    let (objects, offsets) = (&machine.function.stack, &machine.local_offsets);
    let end_of = |start: Option<&i64>, bytes: i64| start.map_or(0, |start| (start + bytes).max(0) as u64);
    let mut frame = Frame {
        incoming: objects
            .iter()
            .map(|each| end_of(Some(&each.offset).filter(|_| each.index < 0), each.bytes))
            .max()
            .unwrap_or(0),
        bytes: objects.iter().map(|each| end_of(offsets.get(&each.index), each.bytes)).max().unwrap_or(0),
        align: objects.iter().map(|each| each.align).fold(16, u64::max),
    };
    let mut locations = FxHashMap::default();
    for object in objects {
        let mut next = || {
            let start = frame.bytes.next_multiple_of(object.align);
            frame.bytes = start + object.bytes.max(0) as u64;
            start as i64
        };
        let own = || Location::Frame(offsets.get(&object.index).copied().unwrap_or_else(&mut next));
        locations.insert(object.index, (object.index >= 0).then(own).unwrap_or(Location::Incoming(object.offset)));
    }
    (locations, frame)
}

impl Builder<'_> {
    pub fn emit(&mut self, action: Action) {
        self.actions.push((action, self.opcode.clone()));
    }

    pub fn copy(&mut self, to: &Operand, from: &Operand) {
        self.emit(Action::Copy { to: to.clone(), from: from.clone(), all_lanes: false });
    }

    pub fn wave_size(&self) -> u32 {
        self.loaded.signature.subtarget.wave_size as u32
    }

    pub fn cell(&mut self, kind: Kind) -> usize {
        self.cells.push(kind);
        self.cells.len() - 1
    }

    /// It takes whole registers, and lasts to the end of the block.
    pub fn temporary(&mut self, ty: Type) -> Typed {
        if self.temporaries.1 == self.temporaries.0.len() {
            let cell = self.cell(Kind::Node);
            self.temporaries.0.push(cell);
        }
        self.temporaries.1 += 1;
        let bits =
            if ty == Type::Integer(1) { self.wave_size() } else { (layout::bits(&ty) as u32).next_multiple_of(32) };
        Operand::new(Location::Cell(self.temporaries.0[self.temporaries.1 - 1]), bits).typed(ty)
    }

    /// A constant of at most 64 bits, or its words.
    pub fn constant(&self, ty: Type, words: &[u64]) -> Typed {
        if ty == Type::Integer(1) {
            return Operand::number(if words[0] & 1 == 1 { u64::MAX } else { 0 }).typed(ty);
        }
        let dwords = words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect();
        Operand::new(Location::Constant(dwords), 64 * words.len() as u32).typed(ty)
    }

    pub fn register(&self, name: &str, subregister: Option<&str>) -> Built<Typed> {
        let unknown = || format!("the register {name}");
        let whole = match name.strip_prefix('%').and_then(|number| number.parse::<usize>().ok()) {
            Some(index) => {
                let register = self.machine.registers.get(index).ok_or_else(unknown)?;
                let bits = if register.bits == 1 { self.wave_size() } else { register.bits };
                Operand::new(Location::Cell(index), bits).typed(generic_type(&register.class, register.bits))
            }
            None if name == "$scc" && self.scc_is_mask => {
                Operand::new(Location::Scc { as_mask: true }, self.wave_size()).typed(Type::Integer(1))
            }
            None if name == "$scc" => Operand::new(Location::Scc { as_mask: false }, 32).untyped(),
            None => physical(name).ok_or_else(unknown)?.untyped(),
        };
        let Some(subregister) = subregister else { return Ok(whole) };
        let (_, at, bits) =
            self.machine.subregisters.iter().find(|(own, ..)| own == subregister).ok_or_else(unknown)?;
        Ok(whole.operand.part(*at, *bits).untyped())
    }

    pub fn stack_object(&self, index: i32) -> Built<Typed> {
        Ok(Operand::new(self.stack.get(&index).ok_or("a stack object that selection has dropped")?.clone(), 32)
            .untyped())
    }

    /// `literal` is where the operand lies past the last `s_getpc_b64`, which gives 0 here.
    pub fn symbol(&self, name: &str, offset: i64, flags: u32, literal: u64) -> Built<u64> {
        let (loaded, unknown) = (self.loaded, || format!("the symbol @{name}"));
        let relocation = self.machine.target_flags.get(&flags).map_or("", |name| name.as_str());
        let is_local = self.program.symbol(name).is_ok_and(|symbol| symbol.space == LOCAL) || name.ends_with("lds");
        let address = match self.machine.addresses.get(name) {
            Some(address) => *address,
            None if relocation.contains("got") => loaded.code.got_entry(name).ok_or_else(unknown)?,
            None => {
                let placed = loaded.linked(name).map(|address| address as u64);
                placed
                    .or_else(|| loaded.code.address_of(name))
                    .or(is_local.then_some(loaded.launch_state.descriptor.group_segment_fixed_size))
                    .ok_or_else(unknown)?
            }
        };
        let value =
            address.wrapping_add_signed(offset).wrapping_sub(if relocation.contains("rel") { literal } else { 0 });
        Ok(if relocation.ends_with("-hi") { value >> 32 } else { value })
    }

    /// Each stand-in is a register in the text, as machine IR names it, with the operand and whether that is a result.
    pub fn spelled(&mut self, text: &str, stand_ins: &[(&str, &Operand, bool)]) -> Built {
        let kernel = self.loaded;
        let decode = || {
            let read = kernel.code.inst_at(text, 0, kernel.subtarget(), &|name| kernel.linked(name));
            Instruction::new(read, 0, &self.opcode, kernel.subtarget()).map(Rc::new)
        };
        let action = match self.operations.entry(text.into()).or_insert_with(decode).clone() {
            Ok(instruction) => Action::Spelled { instruction, stand_ins: stand_ins_of(stand_ins)? },
            Err(stop) => Action::Stop(stop),
        };
        self.emit(action);
        Ok(())
    }

    pub fn operation(&mut self, operation: Operation, stand_ins: &[(&str, &Operand, bool)]) -> Built {
        self.emit(Action::Operation { operation, stand_ins: stand_ins_of(stand_ins)? });
        Ok(())
    }
}

fn stand_ins_of(stand_ins: &[(&str, &Operand, bool)]) -> Built<Vec<StandIn>> {
    let stand_in = |&(name, own, is_result): &(&str, &Operand, bool)| {
        let register = physical(name)?;
        let bits = register.bits.min(own.bits);
        Some(StandIn { register: register.part(0, bits), own: own.part(0, bits), is_result })
    };
    Ok(stand_ins.iter().map(stand_in).collect::<Option<_>>().ok_or("one of its registers")?)
}

impl Typed {
    pub fn number(&self) -> Built<u64> {
        match &self.operand.location {
            Location::Constant(words) => Ok(words.iter().take(2).rfold(0, |bits, &word| bits << 32 | u64::from(word))),
            _ => Err("an operand that is no constant".into()),
        }
    }
}
