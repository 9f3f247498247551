//! The registers with which a wave starts, as its kernel descriptor asks. See "Initial Kernel Execution State" in LLVM's
//! AMDGPUUsage.
//!
//! The user SGPRs come first, from s0 on. The system SGPRs follow them, and the work-item's ids are in the first VGPRs.
//! All else holds garbage. A function that is called on its own gets a descriptor that is made up, and the rest of its
//! registers from its [caller](super::caller).

use std::ops::Range;

use gcndbg_isa::{
    BitField, CodeObject, DescriptorError, KernelDescriptor, Subtarget, UserSgpr, feature, properties, rsrc1, rsrc2,
    sgpr,
};

use super::addresses::{flat_scratch, flat_scratch_base};
use super::memory::Memory;
use super::registers::Registers;
use crate::ops::buffer::Resource;
use crate::ops::{Mode, ones};
use crate::runtime::call::Call;
use crate::runtime::dispatch::{Cluster, KERNARG, PACKET, QUEUE, SCRATCH, Workgroup};
use crate::runtime::kernel::{Abi, Kernel};

/// Firmware that preloads arguments starts a kernel this far in.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;
/// The distance between the scratch memory of two waves.
const SCRATCH_STRIDE: u64 = 1 << 26;
const MOST_SCRATCH_PER_LANE: u64 = SCRATCH_STRIDE / 64;
/// For each lane, where the compiler cannot know how deep the stack gets.
const DYNAMIC_STACK_BYTES: u64 = 1 << 19;
const MOST_STATIC_LDS: u64 = 1 << 20;
pub(super) const DISPATCH_ID: u64 = 1;

/// The part of MODE that COMPUTE_PGM_RSRC1's FLOAT_MODE becomes.
const MODE_FLOAT_MODE: BitField = BitField::new(0, 8);

// The workgroup info SGPR.
const WAVES_IN_WORKGROUP: BitField = BitField::new(0, 6);
const WAVE_ID: BitField = BitField::new(20, 5);
const IS_FIRST_WAVE: BitField = BitField::bit(31);

// Where the ids arrive with architected SGPRs. ttmp9 has the id in X.
const TTMP7_WORKGROUP_ID_Y: BitField = BitField::new(0, 16);
const TTMP7_WORKGROUP_ID_Z: BitField = BitField::new(16, 16);
const TTMP8_WAVE_ID: BitField = BitField::new(25, 5);

/// It is 0 outside a cluster.
const IB_STS2_CLUSTER_ID: BitField = BitField::new(6, 4);
const IB_STS2_FLAT_ID: BitField = BitField::new(21, 4);

/// The ids in X, Y and Z, where they share v0.
const PACKED_ITEM_IDS: [BitField; 3] = [BitField::new(0, 10), BitField::new(10, 10), BitField::new(20, 10)];

pub struct LaunchState {
    pub descriptor: KernelDescriptor,
    /// The line of the kernel's first instruction.
    pub first_line: usize,
    user_sgprs: Vec<UserSgpr>,
    /// The dwords of the kernarg segment that follow them.
    preloaded: Range<u64>,
    /// Whether a wave begins with those, and not with a prologue that loads them.
    pub starts_preloaded: bool,
    /// For one lane.
    scratch_bytes: u64,
}

/// Why a kernel cannot be launched. Each is a whole sentence.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Descriptor(#[from] DescriptorError),
    #[error("the assembly has no code for this function")]
    NoFunction,
    #[error("the kernel ABI of amdpal is not modelled")]
    Pal,
    #[error("the assembly is for another wave size: choose its own with -mattr=+wavefrontsize32 or 64")]
    WaveSize,
    #[error("the kernel's descriptor asks for more than any subtarget has")]
    TooMuchLds,
    #[error("cannot tell which user registers the kernel asks for: use the triple amdgcn-amd-amdhsa")]
    UserSgprs,
}

/// Where the scratch memory of a wave of the workgroup begins.
pub fn scratch_base(wave: usize) -> u64 {
    SCRATCH + wave as u64 * SCRATCH_STRIDE
}

/// A work-item's ids, from X on, as they share one VGPR.
pub(super) fn packed_item_ids(ids: impl IntoIterator<Item = u32>) -> u32 {
    PACKED_ITEM_IDS.into_iter().zip(ids).map(|(field, id)| field.place(id.into()) as u32).sum()
}

/// ttmp6 has four bits each for the workgroup's ids within its cluster, for the greatest of those, and for the greatest
/// flat one.
fn set_cluster(registers: &mut Registers, cluster: &Cluster) {
    let fields =
        cluster.workgroup_id.into_iter().chain(cluster.size.map(|size| size - 1)).chain([cluster.max_flat_id()]);
    registers.sgprs[sgpr::TTMP + 6] = fields.rfold(0, |all, field| all << 4 | field & 15);
    registers.ib_sts2 =
        (IB_STS2_CLUSTER_ID.place(1) | IB_STS2_FLAT_ID.place(cluster.workgroup_flat_id().into())) as u32;
}

impl LaunchState {
    pub fn new(code: &CodeObject, kernel: &Kernel) -> Result<Self, SetupError> {
        let subtarget = &kernel.subtarget;
        if let Some(call) = &kernel.call {
            return Self::for_call(code, kernel, call);
        }
        if kernel.abi == Abi::Pal {
            return Err(SetupError::Pal);
        }
        let descriptor = code.descriptor(&kernel.name, subtarget)?;
        let first_line = code.line_at(descriptor.entry).ok_or(DescriptorError::NoCode)?;
        if descriptor.wave_size(subtarget).is_some_and(|size| size != subtarget.wave_size) {
            return Err(SetupError::WaveSize);
        }
        if descriptor.group_segment_fixed_size > MOST_STATIC_LDS {
            return Err(SetupError::TooMuchLds);
        }
        let user_sgprs = match descriptor.properties {
            Some(properties) => UserSgpr::enabled_by(properties),
            None => kernel.user_sgprs_without_os(descriptor.user_sgpr_count(subtarget)).ok_or(SetupError::UserSgprs)?,
        };
        let starts_preloaded = subtarget.has(feature::KERNARG_ALWAYS_PRELOADED);
        let mut state =
            Self { descriptor, first_line, user_sgprs, preloaded: 0..0, starts_preloaded, scratch_bytes: 0 };
        if let Some(properties) = descriptor.properties {
            let first = properties::KERNARG_PRELOAD_OFFSET.get(properties);
            state.preloaded = first..first + properties::KERNARG_PRELOAD_LENGTH.get(properties);
        } else if !kernel.preloaded_dwords().is_empty() {
            // The prologue is for HSA's firmware, and knows nothing of the header that comes first without an OS.
            state.preloaded = kernel.preloaded_dwords();
            if !state.starts_preloaded {
                state.first_line =
                    code.line_at(descriptor.entry + PRELOAD_PROLOGUE_BYTES).ok_or(SetupError::UserSgprs)?;
                state.starts_preloaded = true;
            }
        }
        state.add_scratch(descriptor.private_segment_fixed_size);
        if code.has_dynamic_stack(&kernel.name, &descriptor) {
            state.add_scratch(DYNAMIC_STACK_BYTES);
        }
        Ok(state)
    }

    fn for_call(code: &CodeObject, kernel: &Kernel, call: &Call) -> Result<Self, SetupError> {
        let entry = code.address_of(&kernel.name).ok_or(SetupError::NoFunction)?;
        let first_line = code.line_at(entry).ok_or(SetupError::NoFunction)?;
        let unless_turned_off = |attribute| u64::from(!kernel.turns_off(attribute));
        let rsrc1 = rsrc1::FLOAT_MODE.place(kernel.mode().get(MODE_FLOAT_MODE).into())
            | rsrc1::ENABLE_DX10_CLAMP.place(unless_turned_off("amdgpu-dx10-clamp"))
            | rsrc1::ENABLE_IEEE_MODE.place(unless_turned_off("amdgpu-ieee"))
            | rsrc1::WGP_MODE.place((!kernel.subtarget.cumode).into());
        let rsrc2 = rsrc2::ENABLE_SGPR_WORKGROUP_ID.into_iter().map(BitField::mask).sum();
        let descriptor = KernelDescriptor { entry, rsrc1, rsrc2, ..KernelDescriptor::default() };
        let mut state = Self {
            descriptor,
            first_line,
            user_sgprs: Vec::new(),
            preloaded: 0..0,
            starts_preloaded: false,
            scratch_bytes: 0,
        };
        state.add_scratch(call.stack_pointer + DYNAMIC_STACK_BYTES);
        Ok(state)
    }

    /// The bytes of scratch memory that each lane gets.
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch_bytes
    }

    pub fn add_scratch(&mut self, bytes_per_lane: u64) {
        self.scratch_bytes = (self.scratch_bytes + bytes_per_lane).min(MOST_SCRATCH_PER_LANE);
    }

    /// The value of FLAT_SCRATCH for a wave of the workgroup.
    pub fn flat_scratch(&self, wave: usize, subtarget: &Subtarget) -> u64 {
        flat_scratch(scratch_base(wave), self.scratch_bytes, subtarget)
    }

    /// Does what firmware that preloads arguments would. Before gfx1250, final code begins with a prologue
    /// for firmware that does not.
    pub fn preload(&self, registers: &mut Registers, memory: &mut Memory) {
        let first_sgpr: usize = self.user_sgprs.iter().map(|each| each.count()).sum();
        for (register, dword) in registers.sgprs[first_sgpr..sgpr::NUMBERED].iter_mut().zip(self.preloaded.clone()) {
            *register = memory.load(KERNARG + 4 * dword, 4).unwrap_or(*register);
        }
    }

    /// Sets up a wave of the workgroup, in which the first `lanes` lanes are active.
    pub fn set_up(&self, registers: &mut Registers, kernel: &Kernel, group: &Workgroup, wave: usize, lanes: usize) {
        let subtarget = &kernel.subtarget;
        let is_kernel = kernel.call.is_none();
        if is_kernel {
            self.set_kernel_inputs(registers, group, wave, lanes, subtarget);
        }
        registers.set_scalar(sgpr::EXEC, 64, ones(lanes as u32));
        let code_sets_flat_scratch =
            is_kernel && (kernel.abi == Abi::Hsa || self.user_sgprs.contains(&UserSgpr::FlatScratchInit));
        if subtarget.has(feature::ARCHITECTED_FLAT_SCRATCH) || !code_sets_flat_scratch {
            registers.set_scalar(sgpr::FLAT_SCRATCH, 64, self.flat_scratch(wave, subtarget));
        }
        if subtarget.has(feature::GLOBALLY_ADDRESSABLE_SCRATCH) {
            registers.set_scalar(sgpr::FLAT_SCRATCH_BASE, 64, flat_scratch_base(scratch_base(wave)));
        }
        if subtarget.architected_sgprs {
            let cluster = kernel.cluster_size().map(|size| Cluster::around(group.id, size));
            cluster.iter().for_each(|cluster| set_cluster(registers, cluster));
            let [x, y, z] = cluster.map_or(group.id, |cluster| cluster.id).map(u64::from);
            // The only source for the 0 is a comment in LLVM's `getPreloadedValue`. AMD's RDNA4 manual says that Y and Z
            // are set up together.
            let [.., enables_z] = rsrc2::ENABLE_SGPR_WORKGROUP_ID;
            let z = if enables_z.is_set(self.descriptor.rsrc2) { z } else { 0 };
            registers.set_scalar(sgpr::TTMP + 7, 32, TTMP7_WORKGROUP_ID_Y.place(y) | TTMP7_WORKGROUP_ID_Z.place(z));
            registers.set_scalar(sgpr::TTMP + 8, 32, TTMP8_WAVE_ID.place(wave as u64));
            registers.set_scalar(sgpr::TTMP + 9, 32, x);
        }
        registers.mode = self.mode(subtarget);
    }

    /// Sets the user SGPRs, the system SGPRs and the work-items' ids.
    fn set_kernel_inputs(
        &self,
        registers: &mut Registers,
        group: &Workgroup,
        wave: usize,
        lanes: usize,
        subtarget: &Subtarget,
    ) {
        let user = self.user_sgprs.iter().flat_map(|&each| self.user_sgpr_values(each, subtarget));
        registers.sgprs.iter_mut().zip(user).for_each(|(register, value)| *register = value);
        let first_system_sgpr = self.descriptor.user_sgpr_count(subtarget);
        let system = self.system_sgpr_values(group, wave, subtarget);
        registers.sgprs[first_system_sgpr..].iter_mut().zip(system).for_each(|(register, value)| *register = value);
        for lane in 0..lanes {
            self.set_item_ids(registers, lane, group.item(wave * subtarget.wave_size + lane), subtarget);
        }
    }

    fn user_sgpr_values(&self, which: UserSgpr, subtarget: &Subtarget) -> Vec<u32> {
        let value = match which {
            UserSgpr::PrivateSegmentBuffer => return Resource::for_scratch(SCRATCH, subtarget).into(),
            UserSgpr::PrivateSegmentSize => return vec![self.scratch_bytes as u32],
            // The offset of the scratch memory, which is 0, comes before its size.
            UserSgpr::FlatScratchInit if subtarget.has(feature::FLAT_SCRATCH_IS_OFFSET) => {
                return vec![0, self.scratch_bytes as u32];
            }
            UserSgpr::FlatScratchInit => SCRATCH,
            UserSgpr::DispatchPtr => PACKET,
            UserSgpr::QueuePtr => QUEUE,
            UserSgpr::KernargSegmentPtr => KERNARG,
            UserSgpr::DispatchId => DISPATCH_ID,
        };
        vec![value as u32, (value >> 32) as u32]
    }

    fn system_sgpr_values(&self, group: &Workgroup, wave: usize, subtarget: &Subtarget) -> Vec<u32> {
        let is_enabled = |field: BitField| field.is_set(self.descriptor.rsrc2);
        let ids = rsrc2::ENABLE_SGPR_WORKGROUP_ID.into_iter().zip(group.id);
        let mut values: Vec<_> = ids.filter(|(field, _)| is_enabled(*field)).map(|(_, id)| id).collect();
        if is_enabled(rsrc2::ENABLE_SGPR_WORKGROUP_INFO) {
            let waves = group.waves(subtarget.wave_size).count() as u64;
            let info =
                WAVES_IN_WORKGROUP.place(waves) | WAVE_ID.place(wave as u64) | IS_FIRST_WAVE.place((wave == 0).into());
            values.push(info as u32);
        }
        if is_enabled(rsrc2::ENABLE_PRIVATE_SEGMENT) && !subtarget.has(feature::ARCHITECTED_FLAT_SCRATCH) {
            values.push((scratch_base(wave) - SCRATCH) as u32);
        }
        values
    }

    fn set_item_ids(&self, registers: &mut Registers, lane: usize, ids: [u32; 3], subtarget: &Subtarget) {
        let axes = 1 + rsrc2::ENABLE_VGPR_WORKITEM_ID.get(self.descriptor.rsrc2) as usize;
        let ids = ids.into_iter().take(axes);
        if subtarget.has(feature::PACKED_TID) {
            registers.vector(0)[lane] = packed_item_ids(ids);
        } else {
            ids.enumerate().for_each(|(axis, id)| registers.vector(axis)[lane] = id);
        }
    }

    fn mode(&self, subtarget: &Subtarget) -> Mode {
        let field = |field: BitField| field.get(self.descriptor.rsrc1) as u32;
        let mode =
            Mode(0).with(MODE_FLOAT_MODE, field(rsrc1::FLOAT_MODE)).with(Mode::FP16_OVFL, field(rsrc1::FP16_OVFL));
        if subtarget.has(feature::IEEE_AND_DX10_CLAMP_MODES) {
            mode.with(Mode::DX10_CLAMP, field(rsrc1::ENABLE_DX10_CLAMP))
                .with(Mode::IEEE, field(rsrc1::ENABLE_IEEE_MODE))
        } else {
            // Without those bits, minima and maxima ignore signalling NaNs, and a clamped NaN is 0.
            mode.with(Mode::DX10_CLAMP, 1)
        }
    }
}
