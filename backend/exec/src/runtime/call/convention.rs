//! The registers of the calling conventions: those with a fixed job, and those that a function must preserve.

use std::ops::Range;

use gcndbg_isa::{RegisterFile, RegisterRange, Subtarget, feature, sgpr};
use gcndbg_passes::ir::Function;

use crate::runtime::attributes;
use crate::runtime::kernel::ImplicitInput;

/// The resource for scratch memory, where that is reached through buffer instructions.
pub const SCRATCH_RESOURCE: RegisterRange = RegisterRange::sgprs(0, 4);
pub const RETURN_ADDRESS: usize = 30;
pub const STACK_POINTER: usize = 32;
pub const FRAME_POINTER: usize = 33;
/// The VGPR in which the three work-item ids are packed.
pub const WORKITEM_IDS: usize = 31;

/// The SGPRs and the VGPRs that can hold arguments end before these.
pub(super) const ARGUMENT_SGPRS: usize = 30;
const ARGUMENT_VGPRS: usize = 32;
/// `amdgpu_gfx` returns in more VGPRs, if the function may use that many.
const MOST_GFX_RESULT_VGPRS: usize = 136;

/// From `v40` on, callee-saved and clobbered VGPRs take turns in stripes.
const FIRST_SAVED_VGPR: usize = 40;
const STRIPE: usize = 8;
const SAVED_AGPRS: Range<usize> = 32..RegisterRange::VECTOR_FILE_SIZE;
/// The callee-saved SGPRs besides the return address and the stack and frame pointers.
const SAVED_SGPRS_STRIPED: &[Range<usize>] = &[34..40, 48..56, 64..72, 80..88, 96..sgpr::NUMBERED];
const SAVED_SGPRS_BEFORE_STRIPES: Range<usize> = 34..sgpr::NUMBERED;
const SAVED_SGPRS_OF_GFX: &[Range<usize>] = &[4..30, 64..sgpr::NUMBERED];
const FIRST_RELEASE_WITH_STRIPED_SGPRS: u32 = 21;

/// LLVM's numbers for the conventions of graphics stages.
const SHADERS: [(u32, &str); 9] = [
    (87, "amdgpu_vs"),
    (88, "amdgpu_gs"),
    (89, "amdgpu_ps"),
    (90, "amdgpu_cs"),
    (93, "amdgpu_hs"),
    (95, "amdgpu_ls"),
    (96, "amdgpu_es"),
    (104, "amdgpu_cs_chain"),
    (105, "amdgpu_cs_chain_preserve"),
];
pub(super) const AMDGPU_KERNEL: u32 = 91;
const CCC: u32 = 0;
const FASTCC: u32 = 8;
const COLDCC: u32 = 9;
const AMDGPU_GFX: u32 = 100;
const AMDGPU_GFX_WHOLE_WAVE: u32 = 124;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    /// `ccc`, `fastcc` and `coldcc`, which are all the same here.
    C,
    /// `amdgpu_gfx`, which has no implicit arguments.
    Gfx,
}

/// What must be the same on return as on entry.
#[derive(Debug)]
pub struct Preserved {
    pub registers: Vec<RegisterRange>,
    /// Whether that holds for the inactive lanes of every other VGPR too.
    pub inactive_lanes: bool,
}

/// What a kernel passes on to its callees in SGPRs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImplicitSgpr {
    DispatchPtr,
    QueuePtr,
    ImplicitargPtr,
    DispatchId,
    WorkgroupId(usize),
    LdsKernelId,
}

impl ImplicitSgpr {
    pub const ALL: [Self; 8] = [
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::ImplicitargPtr,
        Self::DispatchId,
        Self::WorkgroupId(0),
        Self::WorkgroupId(1),
        Self::WorkgroupId(2),
        Self::LdsKernelId,
    ];

    pub fn registers(self) -> RegisterRange {
        match self {
            Self::DispatchPtr => RegisterRange::sgprs(4, 2),
            Self::QueuePtr => RegisterRange::sgprs(6, 2),
            Self::ImplicitargPtr => RegisterRange::sgprs(8, 2),
            Self::DispatchId => RegisterRange::sgprs(10, 2),
            Self::WorkgroupId(axis) => RegisterRange::sgprs(12 + axis, 1),
            Self::LdsKernelId => RegisterRange::sgprs(15, 1),
        }
    }

    /// Whether a function's attributes give up its registers, so that `inreg` arguments get them.
    pub(super) fn is_waived_by(self, function: &Function) -> bool {
        let waives = |input: ImplicitInput| attributes::is_set(&function.attributes.function, input.waiver);
        match self {
            Self::DispatchPtr => waives(ImplicitInput::DISPATCH_PTR),
            Self::QueuePtr => waives(ImplicitInput::QUEUE_PTR),
            Self::ImplicitargPtr => waives(ImplicitInput::IMPLICITARG_PTR),
            Self::DispatchId => waives(ImplicitInput::DISPATCH_ID),
            Self::WorkgroupId(axis) => {
                waives(ImplicitInput::WORKGROUP_ID[axis]) && waives(ImplicitInput::CLUSTER_ID[axis])
            }
            Self::LdsKernelId => waives(ImplicitInput::LDS_KERNEL_ID),
        }
    }
}

pub fn is_shader(function: &Function) -> bool {
    SHADERS.iter().any(|(number, _)| *number == function.calling_convention)
}

impl Convention {
    /// An error says why a function of its convention is not run.
    pub fn of(function: &Function) -> Result<Self, String> {
        match function.calling_convention {
            CCC | FASTCC | COLDCC => Ok(Self::C),
            AMDGPU_GFX => Ok(Self::Gfx),
            AMDGPU_GFX_WHOLE_WAVE => Err("gcndbg does not model the calling convention amdgpu_gfx_whole_wave".into()),
            number => Err(match SHADERS.iter().find(|(own, _)| *own == number) {
                Some((_, name)) => format!("it is an {name} shader, and graphics stages are not run"),
                None => format!("gcndbg does not model the calling convention cc {number}"),
            }),
        }
    }

    pub(super) fn argument_vgprs(self) -> Range<usize> {
        match self {
            Self::C => 0..WORKITEM_IDS,
            Self::Gfx => 0..ARGUMENT_VGPRS,
        }
    }

    /// Whether a result that would take this many VGPRs goes through memory instead.
    pub(super) fn returns_in_memory(self, vgprs: usize) -> Result<bool, String> {
        let in_memory = vgprs > ARGUMENT_VGPRS;
        if self == Self::Gfx && in_memory && vgprs <= MOST_GFX_RESULT_VGPRS {
            return Err(format!("gcndbg does not model a result of {vgprs} VGPRs under amdgpu_gfx"));
        }
        Ok(in_memory)
    }

    pub(super) fn callee_saved(self, release: u32, subtarget: &Subtarget) -> Vec<RegisterRange> {
        let sgprs = match self {
            Self::Gfx => SAVED_SGPRS_OF_GFX,
            Self::C if release >= FIRST_RELEASE_WITH_STRIPED_SGPRS => SAVED_SGPRS_STRIPED,
            Self::C => &[SAVED_SGPRS_BEFORE_STRIPES],
        };
        let mut saved: Vec<_> = sgprs.iter().map(|run| RegisterRange::sgprs(run.start, run.len())).collect();
        let stripes = (FIRST_SAVED_VGPR..RegisterRange::VECTOR_FILE_SIZE).step_by(2 * STRIPE);
        saved.extend(stripes.map(|first| RegisterRange::vgprs(first, STRIPE)));
        if subtarget.has(feature::CDNA2_UP) {
            saved.push(RegisterRange { file: RegisterFile::Agpr, first: SAVED_AGPRS.start, count: SAVED_AGPRS.len() });
        }
        saved
    }
}

impl Preserved {
    /// What every function preserves, even one that saves no registers for its callers.
    pub(super) fn by_all(subtarget: &Subtarget) -> Self {
        let mut registers = vec![
            RegisterRange::sgprs(sgpr::EXEC, subtarget.wave_size / u32::BITS as usize),
            RegisterRange::sgprs(STACK_POINTER, 1),
            RegisterRange::sgprs(FRAME_POINTER, 1),
            RegisterRange::sgprs(sgpr::FLAT_SCRATCH, 2),
        ];
        if !subtarget.flat_scratch {
            registers.push(SCRATCH_RESOURCE);
        }
        Self { registers, inactive_lanes: true }
    }
}
