//! How a function that is no kernel is launched: each work-item calls it once, on arguments of its own.
//!
//! The compiler under test never sees the caller, so this serves for given assembly too. There are two callers, which both
//! follow one [`Call`]:
//!
//! - The interpreter runs a kernel that is [made up](caller) as IR. It takes a parameter for each of the function's, so
//!   inputs, launch files and messages count them alike.
//! - The emulator's own caller puts the arguments where the [convention] has them, and takes the result from there.
//!
//! For `i32 @f(i32 %x, ptr %p, i32 inreg %n)`, work-item 5 passes element 5 of buffer 0 in `v0`, a pointer to its own part
//! of buffer 1 in `v[1:2]`, and the scalar argument 2 in `s16`. What comes back in `v0` is stored as element 5 of
//! [`Allocation::Result`], and compared like any other memory.
//!
//! The conventions are from "Non-Kernel Functions" in AMDGPUUsage. What that leaves out has only LLVM's source for a source:
//! `AMDGPUCallingConv.td` and `SIISelLowering.cpp`. Where releases or selectors disagree, the function is refused. The
//! caller knows nothing of what real callers promise beyond the attributes, and a flat pointer always leads to global memory.

pub mod caller;
pub mod convention;

mod refusals;
mod slots;

use std::ops::Range;

use gcndbg_isa::Subtarget;
use gcndbg_passes::ir::{Function, Linkage, Type, Unit};

use self::convention::{Convention, Preserved};
use self::slots::Assigner;
pub use self::slots::{Place, Slot};
use super::attributes;
use super::dispatch::Allocation;
use super::references::{Reach, References};
use crate::layout::{self, CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE};

/// The bytes that a pointer to the stack leads to, unless its attributes say that there are more.
const DEFAULT_STACK_OBJECT_BYTES: u64 = 256;
const STACK_ALIGN: u64 = 16;
/// The caller's own data lies between its objects on the stack, and after them.
const STACK_GAP: u64 = 256;
/// Between the parts that two work-items get of a buffer in global memory. It is no power of two, so that a constant offset
/// does not land in a neighbour.
const GLOBAL_SPREAD: Spread = Spread { spacing: 0x11_0000, period: 1 << 14 };
const LDS_SPREAD: Spread = Spread { spacing: 128, period: 256 };

/// Where a function's arguments and result lie, and what else it owes its caller.
#[derive(Debug)]
pub struct Call {
    pub convention: Convention,
    pub arguments: Vec<Passed>,
    pub result: Returned,
    /// The stack pointer on entry, as an address in a lane's scratch memory.
    pub stack_pointer: u64,
    pub preserved: Preserved,
    /// Whether the IR has a way to end the wave without a return.
    pub may_end_wave: bool,
}

/// One argument.
#[derive(Debug)]
pub struct Passed {
    pub source: Source,
    /// Where its value goes. A `byval` argument has none, since its object is where the function looks for it.
    pub slots: Vec<Slot>,
}

/// How the launch's argument at the same position becomes a work-item's.
#[derive(Debug)]
pub enum Source {
    /// All work-items pass it as it is, as they must with `inreg`.
    Uniform,
    /// It is a buffer with a value of this type for each work-item.
    PerWorkItem(Type),
    /// It is a buffer, and each work-item passes a pointer to its own part.
    Pointer(Spread),
    /// It is a buffer with a value for each work-item, which passes a pointer to a copy on its stack.
    OnStack(StackObject),
}

/// How the work-items share out a buffer.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    /// The bytes from one work-item's pointer to the next one's.
    pub spacing: u64,
    /// After this many work-items the parts repeat. It is a power of two.
    pub period: u64,
}

#[derive(Debug)]
pub struct StackObject {
    pub ty: Type,
    pub address: u64,
    pub align: u64,
    /// Whether what the function leaves in it counts as a result, and goes back to the buffer.
    pub is_copied_back: bool,
}

#[derive(Debug)]
pub struct Returned {
    /// The function's result type, widened as `signext` or `zeroext` promises.
    pub ty: Type,
    pub extension: Option<Extension>,
    pub slots: Vec<Slot>,
    /// A result with too many registers goes to these addresses on the stack, the first of which is passed in `v0`.
    pub in_memory: Option<Range<u64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    Zero,
    Sign,
}

/// Hands out the addresses of the caller's objects on the stack.
struct CallerFrame {
    end: u64,
}

impl Call {
    /// The call of the function at `index` of the module. An error says why it cannot be made.
    pub fn new(unit: &Unit, references: &References, index: usize, subtarget: &Subtarget) -> Result<Self, String> {
        let function = &unit.module.functions[index];
        let convention = Convention::of(function)?;
        let reach = references.reach(index);
        let has_known_callers = function.linkage == Linkage::Local && !references.is_address_taken(index);
        refusals::check(unit, function, convention, &reach, has_known_callers)?;

        let mut frame = CallerFrame { end: 0 };
        let result = Returned::new(unit, function, convention, subtarget, &mut frame)?;
        let mut sources = Vec::new();
        for position in 0..function.parameters.len() {
            sources.push(Source::new(function, position, &mut frame));
        }
        let stack_pointer = frame.stack_pointer(function, &sources);
        let mut assigner = Assigner::new(unit, function, convention, subtarget, stack_pointer);
        if result.in_memory.is_some() {
            assigner.take_first_vgpr();
        }
        let mut arguments = Vec::new();
        for (position, mut source) in sources.into_iter().enumerate() {
            let own_attributes = &function.attributes.parameters[position];
            let slots = match &mut source {
                Source::OnStack(object) if attributes::is_byval(own_attributes) => {
                    object.address = assigner.stack(layout::size(&object.ty), object.align);
                    Vec::new()
                }
                _ => assigner.argument(&function.parameters[position], own_attributes)?,
            };
            arguments.push(Passed { source, slots });
        }
        Ok(Self {
            convention,
            arguments,
            result,
            stack_pointer,
            preserved: preserved(unit, function, convention, subtarget, &reach, has_known_callers),
            may_end_wave: reach.has_intrinsic("llvm.amdgcn.endpgm"),
        })
    }

    /// Where the part of an allocation begins that belongs to the work-item of this number.
    pub fn start_of_part(&self, allocation: &Allocation, work_item: u64) -> u64 {
        match allocation {
            Allocation::Result => work_item * layout::size(&self.result.ty),
            Allocation::Argument(position) => match &self.arguments[*position].source {
                Source::Uniform => 0,
                Source::Pointer(spread) => work_item % spread.period * spread.spacing,
                Source::PerWorkItem(ty) | Source::OnStack(StackObject { ty, .. }) => work_item * layout::size(ty),
            },
            Allocation::Heap | Allocation::Variable(_) => 0,
        }
    }

    /// Whether the function may write at this address of the stack.
    pub fn may_write_stack_at(&self, address: u64) -> bool {
        let holds = |argument: &Passed| match &argument.source {
            Source::OnStack(object) => (object.address..object.address + layout::size(&object.ty)).contains(&address),
            _ => false,
        };
        address >= self.stack_pointer
            || self.result.in_memory.as_ref().is_some_and(|result| result.contains(&address))
            || self.arguments.iter().any(holds)
    }
}

impl Source {
    /// The type of each work-item's value, where the launch has a list of those.
    pub fn listed_type(&self) -> Option<&Type> {
        match self {
            Self::PerWorkItem(ty) | Self::OnStack(StackObject { ty, .. }) => Some(ty),
            Self::Uniform | Self::Pointer(_) => None,
        }
    }

    fn new(function: &Function, position: usize, frame: &mut CallerFrame) -> Self {
        let own_attributes = &function.attributes.parameters[position];
        let stated_align = attributes::align(own_attributes);
        match function.parameters[position] {
            Type::Pointer { address_space: PRIVATE } => {
                let bytes = attributes::dereferenceable(own_attributes).unwrap_or(0).max(DEFAULT_STACK_OBJECT_BYTES);
                let dwords = Type::Array(bytes.div_ceil(4), Type::Integer(32).into());
                let ty = function.pointees[position].clone().unwrap_or(dwords);
                if attributes::is_byval(own_attributes) {
                    let align = stated_align.unwrap_or(layout::align(&ty));
                    return Self::OnStack(StackObject { ty, address: 0, align, is_copied_back: false });
                }
                let align = stated_align.unwrap_or(1).max(layout::align(&ty)).max(STACK_GAP);
                let address = frame.place(layout::size(&ty), align).start;
                let is_copied_back = !attributes::has_keyword(own_attributes, "dead_on_return");
                Self::OnStack(StackObject { ty, address, align, is_copied_back })
            }
            _ if attributes::has_keyword(own_attributes, "inreg") => Self::Uniform,
            Type::Pointer { address_space: FLAT | GLOBAL | CONSTANT } => Self::Pointer(GLOBAL_SPREAD),
            Type::Pointer { address_space: LOCAL } => {
                Self::Pointer(Spread { spacing: LDS_SPREAD.spacing.max(stated_align.unwrap_or(1)), ..LDS_SPREAD })
            }
            ref ty => Self::PerWorkItem(ty.clone()),
        }
    }
}

impl Returned {
    fn new(
        unit: &Unit,
        function: &Function,
        convention: Convention,
        subtarget: &Subtarget,
        frame: &mut CallerFrame,
    ) -> Result<Self, String> {
        let extension = Extension::of(&function.result, &function.attributes.result)?;
        let ty = match (&function.result, extension) {
            (Type::Integer(bits), Some(_)) => Type::Integer(bits.next_multiple_of(u32::BITS)),
            (ty, _) => ty.clone(),
        };
        let mut slots = slots::in_vgprs(&ty, unit.release, subtarget)?;
        let mut in_memory = None;
        if convention.returns_in_memory(slots.len())? {
            let addresses = frame.place(layout::size(&ty), layout::align(&ty).max(STACK_GAP));
            slots = slots::in_memory(&ty, addresses.start)?;
            in_memory = Some(addresses);
        }
        Ok(Self { ty, extension, slots, in_memory })
    }
}

impl Extension {
    /// What the attributes of a parameter or a result of this type promise of the rest of its register.
    fn of(ty: &Type, own_attributes: &[String]) -> Result<Option<Self>, String> {
        let spellings = [("zeroext", Self::Zero), ("signext", Self::Sign)];
        match spellings.into_iter().find(|(keyword, _)| attributes::has_keyword(own_attributes, keyword)) {
            Some((_, extension)) if matches!(ty, Type::Integer(_)) => Ok(Some(extension)),
            Some((keyword, _)) => Err(format!("gcndbg does not model {keyword} on what is no scalar integer")),
            None => Ok(None),
        }
    }
}

impl CallerFrame {
    fn place(&mut self, bytes: u64, align: u64) -> Range<u64> {
        let start = (self.end + STACK_GAP).next_multiple_of(align);
        self.end = start + bytes;
        start..self.end
    }

    /// It is aligned no more than it must be, which exposes a frame that is not realigned.
    fn stack_pointer(mut self, function: &Function, sources: &[Source]) -> u64 {
        let mut align = STACK_ALIGN;
        for (source, own_attributes) in sources.iter().zip(&function.attributes.parameters) {
            if let Source::OnStack(object) = source
                && attributes::is_byval(own_attributes)
            {
                align = align.max(object.align);
            }
        }
        self.place(0, align.max(STACK_GAP)).start + align
    }
}

fn preserved(
    unit: &Unit,
    function: &Function,
    convention: Convention,
    subtarget: &Subtarget,
    reach: &Reach,
    has_known_callers: bool,
) -> Preserved {
    let mut preserved = Preserved::by_all(subtarget);
    // With interprocedural register allocation, the callers of such a function save its registers for it.
    let may_skip_saves = has_known_callers && attributes::has_keyword(&function.attributes.function, "norecurse");
    if !may_skip_saves {
        preserved.registers.extend(convention.callee_saved(unit.release, subtarget));
    }
    // This intrinsic writes its lane whether that is active or not.
    preserved.inactive_lanes = !reach.has_intrinsic("llvm.amdgcn.writelane");
    preserved
}
