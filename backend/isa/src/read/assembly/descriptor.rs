//! Builds a kernel descriptor from its directives, as the assembler would.

use rustc_hash::FxHashMap;

use crate::code_object::PgmConfig;
use crate::{
    BitField, CodeObject, DescriptorError, KernelDescriptor, RegisterBudget, Subtarget, UserSgpr, properties, rsrc1,
    rsrc2, rsrc3,
};

#[derive(Clone, Copy)]
enum Word {
    GroupSegmentSize,
    PrivateSegmentSize,
    Rsrc1,
    Rsrc2,
    Properties,
}

/// One field: its names in `.amdhsa_kernel` and in `.amd_kernel_code_t`, where it lies, and its default.
struct Field(&'static [&'static str], Word, BitField, u64);

const DWORD: BitField = BitField::new(0, 32);
const USER_SGPR_COUNT: &[&str] = &[".amdhsa_user_sgpr_count", "user_sgpr_count"];

const fn user_sgpr(names: &'static [&'static str], sgpr: UserSgpr) -> Field {
    Field(names, Word::Properties, sgpr.enable(), 0)
}

#[rustfmt::skip]
const FIELDS: &[Field] = {
    use {UserSgpr::*, Word::*, properties::*, rsrc1::*, rsrc2::*};
    &[
        Field(&[".amdhsa_group_segment_fixed_size", "workgroup_group_segment_byte_size"], GroupSegmentSize, DWORD, 0),
        Field(&[".amdhsa_private_segment_fixed_size", "workitem_private_segment_byte_size"],
            Word::PrivateSegmentSize, DWORD, 0),

        Field(&[".amdhsa_float_round_mode_32"], Rsrc1, FLOAT_ROUND_MODE_32, 0),
        Field(&[".amdhsa_float_round_mode_16_64"], Rsrc1, FLOAT_ROUND_MODE_16_64, 0),
        Field(&[".amdhsa_float_denorm_mode_32"], Rsrc1, FLOAT_DENORM_MODE_32, 0),
        Field(&[".amdhsa_float_denorm_mode_16_64"], Rsrc1, FLOAT_DENORM_MODE_16_64, 3),
        Field(&["float_mode"], Rsrc1, FLOAT_MODE, 0),
        Field(&[".amdhsa_dx10_clamp", "enable_dx10_clamp"], Rsrc1, ENABLE_DX10_CLAMP, 1),
        Field(&[".amdhsa_ieee_mode", "enable_ieee_mode"], Rsrc1, ENABLE_IEEE_MODE, 1),
        Field(&[".amdhsa_fp16_overflow"], Rsrc1, FP16_OVFL, 0),
        Field(&[".amdhsa_workgroup_processor_mode", "enable_wgp_mode"], Rsrc1, WGP_MODE, 1),

        Field(&[
            ".amdhsa_enable_private_segment",
            ".amdhsa_system_sgpr_private_segment_wavefront_offset",
            "enable_sgpr_private_segment_wave_byte_offset",
        ], Rsrc2, ENABLE_PRIVATE_SEGMENT, 0),
        Field(self::USER_SGPR_COUNT, Rsrc2, rsrc2::USER_SGPR_COUNT, 0),
        Field(&[".amdhsa_system_sgpr_workgroup_id_x", "enable_sgpr_workgroup_id_x"], Rsrc2, ENABLE_SGPR_WORKGROUP_ID[0], 1),
        Field(&[".amdhsa_system_sgpr_workgroup_id_y", "enable_sgpr_workgroup_id_y"], Rsrc2, ENABLE_SGPR_WORKGROUP_ID[1], 0),
        Field(&[".amdhsa_system_sgpr_workgroup_id_z", "enable_sgpr_workgroup_id_z"], Rsrc2, ENABLE_SGPR_WORKGROUP_ID[2], 0),
        Field(&[".amdhsa_system_sgpr_workgroup_info", "enable_sgpr_workgroup_info"], Rsrc2, ENABLE_SGPR_WORKGROUP_INFO, 0),
        Field(&[".amdhsa_system_vgpr_workitem_id", "enable_vgpr_workitem_id"], Rsrc2, ENABLE_VGPR_WORKITEM_ID, 0),

        user_sgpr(&[".amdhsa_user_sgpr_private_segment_buffer", "enable_sgpr_private_segment_buffer"], PrivateSegmentBuffer),
        user_sgpr(&[".amdhsa_user_sgpr_dispatch_ptr", "enable_sgpr_dispatch_ptr"], DispatchPtr),
        user_sgpr(&[".amdhsa_user_sgpr_queue_ptr", "enable_sgpr_queue_ptr"], QueuePtr),
        user_sgpr(&[".amdhsa_user_sgpr_kernarg_segment_ptr", "enable_sgpr_kernarg_segment_ptr"], KernargSegmentPtr),
        user_sgpr(&[".amdhsa_user_sgpr_dispatch_id", "enable_sgpr_dispatch_id"], DispatchId),
        user_sgpr(&[".amdhsa_user_sgpr_flat_scratch_init", "enable_sgpr_flat_scratch_init"], FlatScratchInit),
        user_sgpr(&[".amdhsa_user_sgpr_private_segment_size", "enable_sgpr_private_segment_size"],
            UserSgpr::PrivateSegmentSize),
        Field(&[".amdhsa_user_sgpr_kernarg_preload_length"], Properties, KERNARG_PRELOAD_LENGTH, 0),
        Field(&[".amdhsa_user_sgpr_kernarg_preload_offset"], Properties, KERNARG_PRELOAD_OFFSET, 0),
        Field(&[".amdhsa_wavefront_size32", "enable_wavefront_size32"], Properties, ENABLE_WAVEFRONT_SIZE32, 0),
        Field(&[".amdhsa_uses_dynamic_stack", "is_dynamic_callstack"], Properties, USES_DYNAMIC_STACK, 0),
    ]
};

/// The bits of the registers in `.AMDGPU.config` that count VGPRs and SGPRs. They alone may be unknown, and then allow all.
const REGISTER_COUNTS: BitField = BitField::new(0, 10);
/// What the assembler may add to `.amdhsa_next_free_sgpr`, for VCC, XNACK_MASK and FLAT_SCRATCH.
const MOST_RESERVED_SGPRS: u64 = 6;

impl CodeObject<'_> {
    pub(crate) fn descriptor_from_directives(
        &self,
        directives: &FxHashMap<&str, &str>,
        entry: u64,
        subtarget: &Subtarget,
    ) -> Result<KernelDescriptor, DescriptorError> {
        let mut words = [0; 5];
        for Field(_, word, bits, default) in FIELDS {
            words[*word as usize] |= bits.place(*default);
        }
        words[Word::Properties as usize] |=
            properties::ENABLE_WAVEFRONT_SIZE32.place((subtarget.wave_size == 32).into());
        for Field(names, word, bits, _) in FIELDS {
            let Some((name, text)) = names.iter().find_map(|name| directives.get_key_value(name)) else { continue };
            let value =
                self.symbols.evaluate(text, &|_| None).ok_or_else(|| DescriptorError::Expression((*text).into()))?;
            if value as u64 > bits.largest() {
                return Err(DescriptorError::OutOfRange((*name).into()));
            }
            words[*word as usize] = bits.replace(words[*word as usize], value as u64);
        }
        let [group_segment_fixed_size, private_segment_fixed_size, rsrc1, mut rsrc2, properties] = words;
        if !USER_SGPR_COUNT.iter().any(|name| directives.contains_key(name)) {
            let asked_for: usize = UserSgpr::enabled_by(properties).into_iter().map(UserSgpr::count).sum();
            let count = asked_for as u64 + properties::KERNARG_PRELOAD_LENGTH.get(properties);
            rsrc2 = rsrc2::USER_SGPR_COUNT.replace(rsrc2, count);
        }
        let (register_counts, rsrc3) = self.register_counts(directives, subtarget);
        Ok(KernelDescriptor {
            entry,
            group_segment_fixed_size,
            private_segment_fixed_size,
            rsrc1: rsrc1 | register_counts,
            rsrc2,
            rsrc3,
            properties: Some(properties),
        })
    }

    /// The fields of COMPUTE_PGM_RSRC1 that count registers, and COMPUTE_PGM_RSRC3. A count that cannot be evaluated
    /// allows all registers.
    fn register_counts(&self, directives: &FxHashMap<&str, &str>, subtarget: &Subtarget) -> (u64, Option<u64>) {
        let value = |name| Some(self.symbols.evaluate(directives.get(name)?, &|_| None)? as u64);
        let granules = |count: u64, granule: u64| count.div_ceil(granule).saturating_sub(1);
        let place = |field: BitField, value: Option<u64>| field.place(value.unwrap_or(u64::MAX).min(field.largest()));

        let vgprs =
            value(".amdhsa_next_free_vgpr").map(|count| granules(count, RegisterBudget::vgpr_granule(subtarget)));
        let vgprs = vgprs.or_else(|| value("granulated_workitem_vgpr_count"));
        let sgprs = value(".amdhsa_next_free_sgpr").map(|count| count.saturating_add(MOST_RESERVED_SGPRS));
        let sgprs = sgprs.map(|count| granules(count, RegisterBudget::SGPR_GRANULE));
        let sgprs = sgprs.or_else(|| value("granulated_wavefront_sgpr_count"));
        let accum_offset = value(".amdhsa_accum_offset").map(|offset| granules(offset, RegisterBudget::ACCUM_GRANULE));
        let counts =
            place(rsrc1::GRANULATED_WORKITEM_VGPR_COUNT, vgprs) | place(rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT, sgprs);
        let accum_offset = accum_offset.map(|offset| rsrc3::ACCUM_OFFSET.place(offset));
        let named_barriers = value(".amdhsa_named_barrier_count").map(|count| rsrc3::NAMED_BAR_CNT.place(count));
        (counts, accum_offset.or(named_barriers))
    }

    pub(crate) fn config_from_directives(&self, words: &[&str]) -> Result<PgmConfig, DescriptorError> {
        let mut pairs = Vec::new();
        for &[address, text] in words.as_chunks().0 {
            let unknown = || DescriptorError::Expression(text.into());
            let address = self.symbols.evaluate(address, &|_| None).ok_or_else(unknown)? as u64;
            let value = self.symbols.evaluate_partly(text).ok_or_else(unknown)?;
            let may_be_unknown = if address == PgmConfig::RSRC1_ADDRESS { REGISTER_COUNTS.mask() } else { 0 };
            if value.unknown as u64 & !may_be_unknown != 0 {
                return Err(unknown());
            }
            pairs.push([address, (value.bits | value.unknown) as u64]);
        }
        PgmConfig::from_pairs(&pairs).ok_or(DescriptorError::Missing)
    }
}
