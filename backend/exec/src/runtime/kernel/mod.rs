//! A kernel as a runtime sees it: its subtarget, its parameters, and what its attributes promise of any launch.

mod buffers;
mod implicit;
mod parameters;
mod user_sgprs;
mod variables;

use std::sync::Arc;

use gcndbg_isa::{Subtarget, UserSgpr, feature};
use gcndbg_passes::Name;
use gcndbg_passes::ir::{Detail, Function, Unit};

pub use self::implicit::ImplicitInput;
pub use self::parameters::Parameter;
pub use self::variables::{HostVariable, Initializer};
use super::attributes::{self, Denormals};
use super::call::Call;
use super::dispatch::BufferUse;
use crate::ops::Mode;

/// The most work-items that the hardware allows in a workgroup.
pub const LARGEST_WORKGROUP: u32 = 1024;
/// The alignment of the buffers that runtimes allocate.
pub const RUNTIME_BUFFER_ALIGN: u64 = 256;
const CLUSTER_INTRINSICS: [&str; 8] = [
    "llvm.amdgcn.cluster.workgroup.id.x",
    "llvm.amdgcn.cluster.workgroup.id.y",
    "llvm.amdgcn.cluster.workgroup.id.z",
    "llvm.amdgcn.cluster.workgroup.flat.id",
    "llvm.amdgcn.cluster.workgroup.max.id.x",
    "llvm.amdgcn.cluster.workgroup.max.id.y",
    "llvm.amdgcn.cluster.workgroup.max.id.z",
    "llvm.amdgcn.cluster.workgroup.max.flat.id",
];

#[derive(Debug, Clone)]
pub struct Kernel {
    pub name: Name,
    /// Its position among the module's functions.
    pub index: usize,
    /// Set if it is only the made-up caller of a function. Its name is then that function's.
    pub call: Option<Arc<Call>>,
    pub subtarget: Subtarget,
    pub abi: Abi,
    pub code_object_version: u32,
    pub parameters: Vec<Parameter>,
    pub host_variables: Vec<HostVariable>,
    /// The least alignment of each buffer that it is given.
    pub buffer_align: u64,
    pub buffer_use: BufferUse,
    pub flat_workgroup_size: FlatWorkgroupSize,
    /// The shape that `!reqd_work_group_size` demands.
    pub required_workgroup: Option<[u32; 3]>,
    /// The function's attributes, as LLVM prints them.
    attributes: Vec<String>,
    /// The optional user SGPRs whose intrinsics the module declares.
    used_sgprs: Vec<UserSgpr>,
    /// Whether the module declares an intrinsic that only has a value in a cluster.
    reads_cluster: bool,
    /// Whether the middle end runs first, and may infer attributes that the IR does not show.
    is_optimized: bool,
}

/// The convention by which a kernel gets its arguments and registers, which the triple's OS decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    Hsa,
    Mesa,
    Pal,
    /// The triple names no OS.
    Bare,
}

/// The bounds on the work-items in a workgroup, from `amdgpu-flat-work-group-size`. Both are included.
#[derive(Debug, Clone, Copy)]
pub struct FlatWorkgroupSize {
    pub min: u32,
    pub max: u32,
}

impl FlatWorkgroupSize {
    const ANY: Self = Self { min: 1, max: LARGEST_WORKGROUP };

    fn of(function: &Function) -> Self {
        match attributes::numbers(&function.attributes.function, "amdgpu-flat-work-group-size")[..] {
            [min, max] if 1 <= min && min <= max && max <= LARGEST_WORKGROUP => Self { min, max },
            _ => Self::ANY,
        }
    }
}

impl Kernel {
    /// The function at `index` of the module. An error says why it cannot be run.
    pub fn new(unit: &Unit, index: usize) -> Result<Self, String> {
        let function = &unit.module.functions[index];
        let abi = attributes::abi(&unit.triple);
        Ok(Self {
            name: function.name.clone(),
            index,
            call: None,
            subtarget: subtarget(unit, function)?,
            abi,
            code_object_version: unit.code_object_version,
            parameters: parameters::lay_out(function, abi),
            host_variables: variables::of_host(&unit.module),
            buffer_align: buffer_align(function),
            buffer_use: buffers::used_by(&unit.module, index),
            flat_workgroup_size: FlatWorkgroupSize::of(function),
            required_workgroup: required_workgroup(function),
            attributes: function.attributes.function.clone(),
            used_sgprs: user_sgprs::used_in(&unit.module),
            reads_cluster: unit.module.functions.iter().any(is_cluster_intrinsic),
            is_optimized: unit.optimized,
        })
    }

    /// The caller at `index` of the module, which makes this call of `callee`.
    pub fn calling(unit: &Unit, index: usize, callee: &Function, call: Call) -> Result<Self, String> {
        let caller = Self::new(unit, index)?;
        Ok(Self { name: callee.name.clone(), call: Some(Arc::new(call)), buffer_align: buffer_align(callee), ..caller })
    }

    /// An amdhsa kernel whose one argument points to global memory.
    #[cfg(test)]
    pub fn with_one_buffer(name: &str, subtarget: Subtarget) -> Self {
        let ty = gcndbg_passes::ir::Type::Pointer { address_space: crate::layout::GLOBAL };
        Self {
            name: name.into(),
            index: 0,
            call: None,
            subtarget,
            abi: Abi::Hsa,
            code_object_version: 5,
            parameters: vec![Parameter { ty, by_reference: false, is_inreg: false, offset: 0, target_align: 1 }],
            host_variables: Vec::new(),
            buffer_align: RUNTIME_BUFFER_ALIGN,
            buffer_use: BufferUse::default(),
            flat_workgroup_size: FlatWorkgroupSize::ANY,
            required_workgroup: None,
            attributes: Vec::new(),
            used_sgprs: Vec::new(),
            reads_cluster: false,
            is_optimized: false,
        }
    }

    pub fn host_variable(&self, name: &str) -> Option<&HostVariable> {
        self.host_variables.iter().find(|variable| variable.name == name)
    }

    /// Whether it has the string attribute of this name, such as `amdgpu-no-queue-ptr`.
    pub fn has(&self, attribute: &str) -> bool {
        attributes::is_set(&self.attributes, attribute)
    }

    /// Whether it has the string attribute of this name with the value `"false"`.
    pub fn turns_off(&self, attribute: &str) -> bool {
        attributes::boolean(&self.attributes, attribute) == Some(false)
    }

    /// The most workgroups that it and its subtarget allow on each axis.
    pub fn max_num_workgroups(&self) -> [u32; 3] {
        /// With architected SGPRs, the ids in Y and Z share ttmp7.
        const IN_TTMPS: [u32; 3] = [u32::MAX, 1 << 16, 1 << 16];
        let of_subtarget = if self.subtarget.architected_sgprs { IN_TTMPS } else { [u32::MAX; 3] };
        let stated = attributes::numbers(&self.attributes, "amdgpu-max-num-workgroups");
        std::array::from_fn(|axis| match stated.get(axis) {
            None | Some(0) => of_subtarget[axis],
            Some(&most) => of_subtarget[axis].min(most),
        })
    }

    /// The workgroups of each cluster, if it is launched in clusters. One that allows any size gets the least.
    pub fn cluster_size(&self) -> Option<[u32; 3]> {
        const MOST_WORKGROUPS: u32 = 16;
        let given = <[u32; 3]>::try_from(attributes::numbers(&self.attributes, "amdgpu-cluster-dims"));
        match given {
            _ if !self.subtarget.has(feature::CLUSTERS) => None,
            Ok(size) if size.contains(&0) => None,
            Ok(size) if size.iter().all(|&each| each <= MOST_WORKGROUPS) => Some(size),
            Ok(_) => Some([1; 3]),
            Err(_) => self.reads_cluster.then_some([1; 3]),
        }
    }

    /// The value of the MODE register that its attributes ask for.
    pub fn mode(&self) -> Mode {
        let fp_denorm = |attribute| {
            let mode = attributes::denormal_mode(&self.attributes, attribute);
            let unless_flushed = |denormals, bit| if denormals == Denormals::Flushed { 0 } else { bit };
            unless_flushed(mode.inputs, Mode::KEEPS_INPUT_DENORMALS)
                | unless_flushed(mode.outputs, Mode::KEEPS_OUTPUT_DENORMALS)
        };
        Mode(0)
            .with(Mode::FP_DENORM_32, fp_denorm("denormal-fp-math-f32"))
            .with(Mode::FP_DENORM_16_64, fp_denorm("denormal-fp-math"))
            .with(Mode::DX10_CLAMP, 1)
            .with(Mode::IEEE, 1)
    }
}

/// The processor that LLVM has chosen for a function, with the settings that it has compiled for.
pub fn subtarget(unit: &Unit, function: &Function) -> Result<Subtarget, String> {
    let (_, chosen) = unit.subtargets.iter().find(|(name, _)| *name == function.name).ok_or("it is not defined")?;
    let has = |feature| attributes::lists_feature(&chosen.features, feature);
    let plain = Subtarget::named(&chosen.cpu).ok_or_else(|| format!("gcndbg does not model {}", chosen.cpu))?;
    let is_wave32 = has("wavefrontsize32");
    Ok(Subtarget {
        wave_size: if is_wave32 { 32 } else { 64 },
        sramecc: plain.sramecc && !attributes::disables_feature(&function.attributes.function, "sramecc"),
        flat_scratch: plain.flat_scratch || (has("enable-flat-scratch") && plain.has(feature::SCRATCH_INSTS)),
        architected_sgprs: has("architected-sgprs"),
        pads_user_sgprs: has("user-sgpr-init16-bug") && is_wave32,
        tgsplit: has("tgsplit"),
        cumode: has("cumode"),
        ..plain
    })
}

fn is_cluster_intrinsic(function: &Function) -> bool {
    CLUSTER_INTRINSICS.contains(&function.name.as_str())
}

/// The alignment that runtimes give a buffer, or more if one of the kernel's own accesses takes more for granted.
fn buffer_align(function: &Function) -> u64 {
    let aligns = function.instructions().filter_map(|instruction| match instruction.detail {
        Detail::Memory { align, .. } => Some(u64::from(align)),
        _ => None,
    });
    aligns.fold(RUNTIME_BUFFER_ALIGN, u64::max)
}

fn required_workgroup(function: &Function) -> Option<[u32; 3]> {
    let operands = attributes::attached(&function.metadata, "reqd_work_group_size")?;
    let sizes: Vec<_> = operands.iter().filter_map(attributes::constant).map(|size| size as u32).collect();
    sizes.try_into().ok()
}
