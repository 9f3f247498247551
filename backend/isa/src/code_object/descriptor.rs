//! The kernel descriptor: what a kernel asks of the hardware when its waves start. The fields are those of "Kernel
//! Descriptor" in LLVM's AMDGPUUsage. Only those that bear on results or on checks are named here.

use rustc_hash::FxHashMap;

use super::{CodeObject, PgmConfig};
use crate::{BitField, Subtarget, feature};

/// The fields of COMPUTE_PGM_RSRC1.
pub mod rsrc1 {
    use crate::BitField;

    /// These two count granules of registers, less one.
    pub const GRANULATED_WORKITEM_VGPR_COUNT: BitField = BitField::new(0, 6);
    pub const GRANULATED_WAVEFRONT_SGPR_COUNT: BitField = BitField::new(6, 4);
    /// The four fields that follow, which become the low byte of MODE.
    pub const FLOAT_MODE: BitField = BitField::new(12, 8);
    pub const FLOAT_ROUND_MODE_32: BitField = BitField::new(12, 2);
    pub const FLOAT_ROUND_MODE_16_64: BitField = BitField::new(14, 2);
    pub const FLOAT_DENORM_MODE_32: BitField = BitField::new(16, 2);
    pub const FLOAT_DENORM_MODE_16_64: BitField = BitField::new(18, 2);
    pub const ENABLE_DX10_CLAMP: BitField = BitField::bit(21);
    pub const ENABLE_IEEE_MODE: BitField = BitField::bit(23);
    pub const FP16_OVFL: BitField = BitField::bit(26);
    /// Whether a workgroup's waves may run on both compute units of a workgroup processor.
    pub const WGP_MODE: BitField = BitField::bit(29);
}

/// The fields of COMPUTE_PGM_RSRC2.
pub mod rsrc2 {
    use crate::BitField;

    /// Unless the hardware sets up FLAT_SCRATCH, this asks for an SGPR with the wave's offset in scratch memory.
    pub const ENABLE_PRIVATE_SEGMENT: BitField = BitField::bit(0);
    /// Before gfx1250 its top bit asks for a trap handler, which only the runtime may do.
    pub const USER_SGPR_COUNT: BitField = BitField::new(1, 6);
    pub const ENABLE_SGPR_WORKGROUP_ID: [BitField; 3] = [BitField::bit(7), BitField::bit(8), BitField::bit(9)];
    pub const ENABLE_SGPR_WORKGROUP_INFO: BitField = BitField::bit(10);
    /// How many of the work-item's ids after X are set up.
    pub const ENABLE_VGPR_WORKITEM_ID: BitField = BitField::new(11, 2);
    pub const GRANULATED_LDS_SIZE: BitField = BitField::new(15, 9);
}

/// The fields of COMPUTE_PGM_RSRC3.
pub mod rsrc3 {
    use crate::BitField;

    /// Where VGPRs and AGPRs share a file: how many times four registers come before the AGPRs, less one.
    pub const ACCUM_OFFSET: BitField = BitField::new(0, 6);
    /// On gfx1250: how many times four named barriers a workgroup gets.
    pub const NAMED_BAR_CNT: BitField = BitField::new(14, 3);
}

/// The fields of `kernel_code_properties` and of `kernarg_preload`, which together are one dword. The low bits ask
/// for the [user SGPRs](UserSgpr).
pub mod properties {
    use crate::BitField;

    pub const ENABLE_WAVEFRONT_SIZE32: BitField = BitField::bit(10);
    pub const USES_DYNAMIC_STACK: BitField = BitField::bit(11);
    /// Both count dwords of the kernarg segment.
    pub const KERNARG_PRELOAD_LENGTH: BitField = BitField::new(16, 7);
    pub const KERNARG_PRELOAD_OFFSET: BitField = BitField::new(23, 9);
}

/// What the first SGPRs can be asked to hold, in the order in which they get it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserSgpr {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// The address of the kernel's first instruction.
    pub entry: u64,
    /// The bytes of LDS that the kernel has before any dynamic LDS.
    pub group_segment_fixed_size: u64,
    /// The bytes of scratch memory for one lane.
    pub private_segment_fixed_size: u64,
    pub rsrc1: u64,
    pub rsrc2: u64,
    /// Code for no OS has none.
    pub rsrc3: Option<u64>,
    /// Code for no OS has none. Its driver knows which user SGPRs to set up.
    pub properties: Option<u64>,
}

/// How many registers of each file a wave gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RegisterBudget {
    pub vgprs: usize,
    pub agprs: usize,
    /// With VCC and its kin, which lie at their end. From gfx10 on, a wave gets all.
    pub sgprs: Option<usize>,
}

impl RegisterBudget {
    /// That of GRANULATED_WAVEFRONT_SGPR_COUNT. AMDGPUUsage has another for gfx9, which comes to the same once it is
    /// rounded up to what the hardware allocates.
    pub(crate) const SGPR_GRANULE: u64 = 8;
    pub(crate) const ACCUM_GRANULE: u64 = 4;

    pub(crate) fn vgpr_granule(subtarget: &Subtarget) -> u64 {
        match subtarget.wave_size {
            _ if subtarget.has(feature::VGPR_MSBS) => 16,
            64 if !subtarget.has(feature::UNIFIED_VGPRS) => 4,
            _ => 8,
        }
    }
}

/// Where a kernel's descriptor is written down.
pub(crate) enum DescriptorSource<'a> {
    Binary(KernelDescriptor),
    /// The fields of an `.amdhsa_kernel` or an `.amd_kernel_code_t`, each with its expression.
    Directives(FxHashMap<&'a str, &'a str>),
    /// The expressions in `.AMDGPU.config`: a register's address and its value in turn.
    ConfigDirectives(Vec<&'a str>),
    Config(PgmConfig),
}

/// Why a kernel has no descriptor that can be used. Each message is a whole sentence.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DescriptorError {
    #[error("the assembly has no code for this kernel")]
    NoCode,
    #[error("the assembly has no descriptor for this kernel")]
    Missing,
    #[error("cannot evaluate {0} in the kernel's descriptor")]
    Expression(String),
    #[error("the kernel's descriptor has no room for the value of {0}")]
    OutOfRange(String),
}

impl UserSgpr {
    pub const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargSegmentPtr,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    /// The bit of [`properties`] that asks for it.
    pub const fn enable(self) -> BitField {
        BitField::bit(self as u32)
    }

    /// How many SGPRs it takes.
    pub fn count(self) -> usize {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }

    /// Those that a word of [`properties`] asks for.
    pub fn enabled_by(properties: u64) -> Vec<Self> {
        Self::ALL.into_iter().filter(|each| each.enable().is_set(properties)).collect()
    }
}

impl KernelDescriptor {
    pub const SIZE: usize = 64;

    /// From the bytes of a descriptor that lies at `address`.
    pub(crate) fn from_bytes(bytes: &[u8; Self::SIZE], address: u64) -> Self {
        const GROUP_SEGMENT_FIXED_SIZE: usize = 0;
        const PRIVATE_SEGMENT_FIXED_SIZE: usize = 4;
        const KERNEL_CODE_ENTRY_BYTE_OFFSET: usize = 16;
        const COMPUTE_PGM_RSRC3: usize = 44;
        const COMPUTE_PGM_RSRC1: usize = 48;
        const COMPUTE_PGM_RSRC2: usize = 52;
        const KERNEL_CODE_PROPERTIES: usize = 56;
        let dword = |offset: usize| u64::from(u32::from_le_bytes(bytes.as_chunks().0[offset / 4]));
        let entry_offset = dword(KERNEL_CODE_ENTRY_BYTE_OFFSET) | dword(KERNEL_CODE_ENTRY_BYTE_OFFSET + 4) << 32;
        Self {
            entry: address.wrapping_add(entry_offset),
            group_segment_fixed_size: dword(GROUP_SEGMENT_FIXED_SIZE),
            private_segment_fixed_size: dword(PRIVATE_SEGMENT_FIXED_SIZE),
            rsrc1: dword(COMPUTE_PGM_RSRC1),
            rsrc2: dword(COMPUTE_PGM_RSRC2),
            rsrc3: Some(dword(COMPUTE_PGM_RSRC3)),
            properties: Some(dword(KERNEL_CODE_PROPERTIES)),
        }
    }

    pub fn registers(&self, subtarget: &Subtarget) -> RegisterBudget {
        let counted = |field: BitField, word: u64, granule: u64| ((field.get(word) + 1) * granule) as usize;
        let granule = RegisterBudget::vgpr_granule(subtarget);
        let vectors = counted(rsrc1::GRANULATED_WORKITEM_VGPR_COUNT, self.rsrc1, granule);
        let accum_offset = self.rsrc3.filter(|_| subtarget.has(feature::UNIFIED_VGPRS));
        let accum_offset = accum_offset.map(|word| counted(rsrc3::ACCUM_OFFSET, word, RegisterBudget::ACCUM_GRANULE));
        let sgprs = counted(rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT, self.rsrc1, RegisterBudget::SGPR_GRANULE);
        let allocated_together = if subtarget.has(feature::GFX8_UP) { 16 } else { 8 };
        RegisterBudget {
            vgprs: accum_offset.unwrap_or(vectors).min(vectors),
            agprs: vectors.saturating_sub(accum_offset.unwrap_or(0)),
            sgprs: subtarget.has(feature::GFX6_TO_9).then(|| sgprs.next_multiple_of(allocated_together)),
        }
    }

    /// Whether the waves of a workgroup may run on compute units that have their own first caches.
    pub fn spans_compute_units(&self, subtarget: &Subtarget) -> bool {
        subtarget.tgsplit || (subtarget.has(feature::WGP_HAS_TWO_CACHES) && rsrc1::WGP_MODE.is_set(self.rsrc1))
    }

    /// How many named barriers a workgroup gets, where it says.
    pub fn named_barriers(&self) -> Option<u64> {
        self.rsrc3.map(|word| 4 * rsrc3::NAMED_BAR_CNT.get(word))
    }

    pub fn user_sgpr_count(&self, subtarget: &Subtarget) -> usize {
        const BEFORE_GFX1250: BitField = BitField::new(1, 5);
        let field = if subtarget.has(feature::GFX1250) { rsrc2::USER_SGPR_COUNT } else { BEFORE_GFX1250 };
        field.get(self.rsrc2) as usize
    }

    /// The size of its waves, where it has a say in that.
    pub fn wave_size(&self, subtarget: &Subtarget) -> Option<usize> {
        let is_wave32 = properties::ENABLE_WAVEFRONT_SIZE32.is_set(self.properties?);
        subtarget.has(feature::WAVE32).then_some(if is_wave32 { 32 } else { 64 })
    }
}

impl CodeObject<'_> {
    pub fn descriptor(&self, kernel: &str, subtarget: &Subtarget) -> Result<KernelDescriptor, DescriptorError> {
        let entry = self.address_of(kernel).ok_or(DescriptorError::NoCode)?;
        match self.descriptors.get(kernel).ok_or(DescriptorError::Missing)? {
            DescriptorSource::Binary(descriptor) => Ok(*descriptor),
            DescriptorSource::Directives(fields) => self.descriptor_from_directives(fields, entry, subtarget),
            DescriptorSource::ConfigDirectives(words) => {
                self.config_from_directives(words)?.descriptor(entry, subtarget)
            }
            DescriptorSource::Config(config) => config.descriptor(entry, subtarget),
        }
    }

    /// Whether the compiler could not bound the kernel's stack. Before code object version 5 only its symbols say so.
    pub fn has_dynamic_stack(&self, kernel: &str, descriptor: &KernelDescriptor) -> bool {
        let flags = ["has_dyn_sized_stack", "has_recursion", "has_indirect_call"];
        properties::USES_DYNAMIC_STACK.is_set(descriptor.properties.unwrap_or(0))
            || flags.iter().any(|flag| self.symbols.of_ir_name(&format!("{kernel}.{flag}")) == Some(1))
    }

    /// The kernels that have a descriptor of the kind that states a wave size.
    pub(crate) fn described_kernels(&self) -> Vec<&str> {
        let is_described =
            |source: &_| matches!(source, &DescriptorSource::Binary(_) | DescriptorSource::Directives(_));
        let mut kernels: Vec<_> =
            self.descriptors.iter().filter(|(_, source)| is_described(source)).map(|(name, _)| *name).collect();
        kernels.sort_unstable();
        kernels
    }
}
