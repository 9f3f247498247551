//! `.AMDGPU.config`, which code for no OS has in place of kernel descriptors: the registers that a driver is to set.

use super::{DescriptorError, KernelDescriptor, rsrc2};
use crate::{BitField, Generation, Subtarget, feature};

/// The field of COMPUTE_TMPRING_SIZE that has the scratch memory of one wave.
const TMPRING_WAVESIZE: BitField = BitField::new(12, 18);

/// One function's registers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PgmConfig {
    rsrc1: u64,
    rsrc2: u64,
    tmpring_size: u64,
}

impl PgmConfig {
    /// Each function's part of `.AMDGPU.config` ends with its number of spilled VGPRs, under this address.
    pub const LAST_ADDRESS: u64 = 0x8;
    pub const RSRC1_ADDRESS: u64 = 0xb848;
    const RSRC2_ADDRESS: u64 = 0xb84c;
    const TMPRING_SIZE_ADDRESS: u64 = 0xb860;

    /// From pairs of a register's address and its value.
    pub fn from_pairs(pairs: &[[u64; 2]]) -> Option<Self> {
        let register = |address| pairs.iter().find(|[own, _]| *own == address).map(|[_, value]| *value);
        Some(Self {
            rsrc1: register(Self::RSRC1_ADDRESS)?,
            rsrc2: register(Self::RSRC2_ADDRESS)?,
            tmpring_size: register(Self::TMPRING_SIZE_ADDRESS)?,
        })
    }

    pub(super) fn descriptor(self, entry: u64, subtarget: &Subtarget) -> Result<KernelDescriptor, DescriptorError> {
        // A function that is no entry has these registers too, with nothing in them.
        if self.rsrc1 == 0 && self.rsrc2 == 0 {
            return Err(DescriptorError::Missing);
        }
        let lds_granule = match subtarget.generation() {
            Generation::Gfx6 => 256,
            _ if subtarget.has(feature::GFX950) => 1280,
            _ if subtarget.has(feature::GFX1250) => 2048,
            _ => 512,
        };
        let scratch_granule = if subtarget.has(feature::GFX11_UP) { 256 } else { 1024 };
        let scratch_of_wave = TMPRING_WAVESIZE.get(self.tmpring_size) * scratch_granule;
        Ok(KernelDescriptor {
            entry,
            group_segment_fixed_size: rsrc2::GRANULATED_LDS_SIZE.get(self.rsrc2) * lds_granule,
            private_segment_fixed_size: scratch_of_wave / subtarget.wave_size as u64,
            rsrc1: self.rsrc1,
            rsrc2: self.rsrc2,
            rsrc3: None,
            properties: None,
        })
    }
}
