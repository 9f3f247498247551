//! What a kernel's descriptor asks for, and the registers that a wave then starts with. See "Initial Kernel Execution
//! State" in AMDGPUUsage.

use std::ops::Range;

use gcndbg_passes::ir::Unit;

use super::image::Image;
use super::memory::Memory;
use super::registers::{EXEC, FLAT_SCRATCH, Registers, TRAP_TEMPORARIES};
use crate::ops::buffer::Resource;
use crate::ops::{Mode, ones};
use crate::runtime::dispatch::{KERNARG, PACKET, QUEUE, SCRATCH, Workgroup};
use crate::runtime::kernel::{Abi, Kernel};
use gcndbg_isa::Subtarget;

/// The distance between the scratch memory of two waves.
pub const SCRATCH_STRIDE: u64 = 1 << 26;
/// For each lane, where the compiler cannot know how deep the stack gets.
const DYNAMIC_STACK_BYTES: u64 = 1 << 19;

/// In their order, with their sizes.
const USER_REGISTERS: [(&str, usize); 7] = [
    ("private_segment_buffer", 4),
    ("dispatch_ptr", 2),
    ("queue_ptr", 2),
    ("kernarg_segment_ptr", 2),
    ("dispatch_id", 2),
    ("flat_scratch_init", 2),
    ("private_segment_size", 1),
];

/// The addresses of COMPUTE_PGM_RSRC1, COMPUTE_PGM_RSRC2 and COMPUTE_TMPRING_SIZE.
const CONFIGURATION: [i64; 3] = [0xb848, 0xb84c, 0xb860];

pub struct Entry {
    pub instruction: usize,
    user: [bool; 7],
    user_count: usize,
    /// The dwords of the kernarg segment that follow the other user registers.
    preloaded: Range<usize>,
    /// The workgroup's three ids, its information word, and the wave's scratch offset.
    system: [bool; 5],
    item_ids: usize,
    mode: Mode,
    pub static_lds: u64,
    /// For one lane.
    pub scratch_bytes: u64,
}

impl Entry {
    /// An error is a whole sentence.
    pub fn find(image: &Image, kernel: &Kernel, unit: &Unit) -> Result<Self, String> {
        let (listing, name) = (&image.listing, kernel.name.as_str());
        let instruction = listing.labels.get(name).copied().filter(|&first| first < listing.instructions.len());
        let instruction = instruction.ok_or("the assembly has no code for this kernel")?;
        let value = |text: &str| {
            image
                .evaluate(text, &|_| None)
                .map(|value| value as u64)
                .ok_or(format!("cannot evaluate {text} in the kernel's descriptor"))
        };
        let mut entry = match (listing.descriptors.get(name), listing.configurations.get(name)) {
            (Some(fields), _) => {
                // A field is named differently in `.amdhsa_kernel` and in `.amd_kernel_code_t`.
                let field = |new: &str, old: &str, default| {
                    fields.get(&*format!(".amdhsa_{new}")).or(fields.get(old)).map_or(Ok(default), |text| value(text))
                };
                if kernel.subtarget.generation() as u8 + 6 >= 10
                    && (field("wavefront_size32", "enable_wavefront_size32", 0)? == 1)
                        != (kernel.subtarget.wave_size == 32)
                {
                    return Err(
                        "the assembly is for another wave size: choose its own with -mattr=+wavefrontsize32 or 64"
                            .into(),
                    );
                }
                Self::described(instruction, field)?
            }
            (_, Some(words)) if kernel.abi != Abi::Pal && !words.is_empty() => {
                let register = |address| {
                    let pair = words.chunks_exact(2).find(|pair| value(pair[0]) == Ok(address as u64));
                    pair.map_or(Err("the kernel's configuration lacks a register".into()), |pair| value(pair[1]))
                };
                let [first, second, scratch] = CONFIGURATION.map(register);
                Self::configured(instruction, [first?, second?, scratch?], kernel, unit)?
            }
            _ if kernel.abi == Abi::Pal => return Err("the kernel ABI of amdpal is not modelled".into()),
            _ => return Err("the assembly has no descriptor for this kernel".into()),
        };
        if ["has_dyn_sized_stack", "has_recursion", "has_indirect_call"]
            .iter()
            .any(|flag| value(&format!("\"{name}.{flag}\"")) == Ok(1))
        {
            entry.scratch_bytes += DYNAMIC_STACK_BYTES;
        }
        if kernel.subtarget.generation() as u8 + 6 >= 12 {
            // It has neither bit: minima and maxima ignore signalling NaNs, and a clamped NaN is 0.
            entry.mode = entry.mode.with(Mode::IEEE, 0).with(Mode::DX10_CLAMP, 1);
        }
        entry.scratch_bytes = entry.scratch_bytes.min(SCRATCH_STRIDE / 64);
        if entry.user_count > 32 || entry.static_lds > 1 << 20 {
            return Err("the kernel's descriptor asks for more than any subtarget has".into());
        }
        Ok(entry)
    }

    fn described(instruction: usize, field: impl Fn(&str, &str, u64) -> Result<u64, String>) -> Result<Self, String> {
        let (mut user, mut system, mut least) = ([false; 7], [false; 5], 0);
        for (wanted, (name, size)) in user.iter_mut().zip(USER_REGISTERS) {
            *wanted = field(&format!("user_sgpr_{name}"), &format!("enable_sgpr_{name}"), 0)? != 0;
            least += size as u64 * u64::from(*wanted);
        }
        for (wanted, name) in system.iter_mut().zip(["id_x", "id_y", "id_z", "info"]) {
            *wanted = field(
                &format!("system_sgpr_workgroup_{name}"),
                &format!("enable_sgpr_workgroup_{name}"),
                (name == "id_x").into(),
            )? != 0;
        }
        system[4] =
            field("system_sgpr_private_segment_wavefront_offset", "enable_sgpr_private_segment_wave_byte_offset", 0)?
                != 0;
        let mut floats = 0;
        for (name, shift, default) in
            [("round_mode_32", 0, 0), ("round_mode_16_64", 2, 0), ("denorm_mode_32", 4, 0), ("denorm_mode_16_64", 6, 3)]
        {
            floats |= field(&format!("float_{name}"), "", default)? << shift;
        }
        let mode = field("", "float_mode", floats)?
            | field("dx10_clamp", "enable_dx10_clamp", 1)? << 8
            | field("ieee_mode", "enable_ieee_mode", 1)? << 9
            | field("fp16_overflow", "", 0)? << 23;
        let preloaded_first = field("user_sgpr_kernarg_preload_offset", "", 0)?.min(1 << 16) as usize;
        let dynamic_stack = field("uses_dynamic_stack", "is_dynamic_callstack", 0)?.min(1) * DYNAMIC_STACK_BYTES;
        Ok(Self {
            instruction,
            user,
            preloaded: preloaded_first
                ..preloaded_first + field("user_sgpr_kernarg_preload_length", "", 0)?.min(32) as usize,
            user_count: field("user_sgpr_count", "user_sgpr_count", least)? as usize,
            system,
            item_ids: field("system_vgpr_workitem_id", "enable_vgpr_workitem_id", 0)?.min(2) as usize + 1,
            mode: Mode(mode as u32),
            static_lds: field("group_segment_fixed_size", "workgroup_group_segment_byte_size", 0)?,
            scratch_bytes: field("private_segment_fixed_size", "workitem_private_segment_byte_size", 0)?
                .min(SCRATCH_STRIDE)
                + dynamic_stack,
        })
    }

    /// Without an OS the listing only counts the user registers. LLVM's `GCNUserSGPRUsageInfo` picks them by attribute,
    /// and where the attributes were inferred, by use.
    fn configured(
        instruction: usize,
        [first, second, scratch]: [u64; 3],
        kernel: &Kernel,
        unit: &Unit,
    ) -> Result<Self, String> {
        let (subtarget, user_count) = (kernel.subtarget, (second >> 1 & 31) as usize);
        let by_attribute = |name: &str| !kernel.has(&format!("amdgpu-no-{name}"));
        let by_use = |name: &str| {
            let intrinsic = format!("llvm.amdgcn.{}", name.replace('-', "."));
            unit.module.functions.iter().any(|function| function.name == intrinsic)
        };
        let choices: [&dyn Fn(&str) -> bool; 2] = [&by_attribute, &by_use];
        let layouts = choices.into_iter().flat_map(|wants| {
            let layout = |kernarg, scratch| {
                [false, wants("dispatch-ptr"), wants("queue-ptr"), kernarg, wants("dispatch-id"), scratch, false]
            };
            [layout(true, false), layout(!kernel.parameters.is_empty(), false), layout(true, true)]
        });
        let count = |user: &[bool; 7]| {
            user.iter().zip(USER_REGISTERS).map(|(&wanted, (_, size))| usize::from(wanted) * size).sum::<usize>()
        };
        // The number of the kernel's LDS table may follow. Where the count is padded, it confirms nothing.
        let is_certain = !unit.optimized
            || ["dispatch-ptr", "queue-ptr", "dispatch-id"].iter().all(|name| by_attribute(name) == by_use(name));
        let fits =
            |user: &[bool; 7]| if subtarget.pads_user_sgprs { is_certain } else { count(user) == user_count & !1 };
        let user = layouts
            .into_iter()
            .find(fits)
            .ok_or("cannot tell which user registers the kernel asks for: use the triple amdgcn-amd-amdhsa")?;
        let lds_granule = if subtarget.generation() as u8 + 6 == 6 {
            256
        } else if subtarget.lds_bytes() > 1 << 16 {
            1280
        } else {
            512
        };
        let scratch_granule = if subtarget.generation() as u8 + 6 >= 11 { 256 } else { 1024 };
        Ok(Self {
            instruction,
            user,
            user_count,
            preloaded: 0..0,
            system: [7, 8, 9, 10, 0].map(|bit| second >> bit & 1 == 1),
            item_ids: (second >> 11 & 3).min(2) as usize + 1,
            mode: Mode((first >> 12 & 255 | (first >> 21 & 1) << 8 | (first >> 23 & 1) << 9) as u32),
            static_lds: (second >> 15 & 511) * lds_granule,
            scratch_bytes: (scratch >> 12 & ones(18)) * scratch_granule / subtarget.wave_size as u64,
        })
    }

    /// The value of FLAT_SCRATCH for a wave whose scratch memory begins here.
    pub fn flat_scratch(&self, start: u64, subtarget: &Subtarget) -> u64 {
        if subtarget.generation() as u8 + 6 <= 8 { (start - SCRATCH) >> 8 << 32 | self.scratch_bytes } else { start }
    }

    /// Does what firmware that preloads arguments would. Final code begins with a prologue for firmware that does not.
    pub fn preload(&self, registers: &mut Registers, memory: &mut Memory) {
        let first: usize =
            self.user.iter().zip(USER_REGISTERS).map(|(&wanted, (_, size))| usize::from(wanted) * size).sum();
        for (register, dword) in registers.scalars[first..].iter_mut().zip(self.preloaded.clone()) {
            *register = memory.load(KERNARG + 4 * dword as u64, 4).unwrap_or(*register);
        }
    }

    /// Sets up the wave that has these work-items. All else keeps its dirt.
    pub fn start(&self, registers: &mut Registers, kernel: &Kernel, group: &Workgroup, (first, width): (usize, usize)) {
        let subtarget = &kernel.subtarget;
        let (wave, halves) =
            ((first / subtarget.wave_size) as u64, |value: u64| vec![value as u32, (value >> 32) as u32]);
        let offset = wave * SCRATCH_STRIDE;
        let flat_start = if subtarget.generation() as u8 + 6 <= 8 { self.scratch_bytes << 32 } else { SCRATCH };
        let values = [
            Resource::for_scratch(SCRATCH, subtarget).into(),
            halves(PACKET),
            halves(QUEUE),
            halves(KERNARG),
            halves(1),
            halves(flat_start),
            vec![self.scratch_bytes as u32],
        ];
        let user = values.into_iter().zip(self.user).filter(|(_, wanted)| *wanted).flat_map(|(values, _)| values);
        registers.scalars.iter_mut().zip(user).for_each(|(register, value)| *register = value);
        let information =
            u32::from(first == 0) << 31 | (wave as u32) << 20 | group.waves(subtarget.wave_size).count() as u32;
        let system =
            group.id.into_iter().chain([information, offset as u32]).zip(self.system).filter(|(_, wanted)| *wanted);
        registers.scalars[self.user_count..]
            .iter_mut()
            .zip(system)
            .for_each(|(register, (value, _))| *register = value);

        let mut set = |first: usize, values: &[u32]| registers.scalars[first..][..values.len()].copy_from_slice(values);
        set(EXEC, &halves(ones(width as u32)));
        // Only the code for amdhsa sets up flat scratch itself.
        if subtarget.has(gcndbg_isa::feature::ARCHITECTED_FLAT_SCRATCH) || !(kernel.abi == Abi::Hsa || self.user[5]) {
            set(FLAT_SCRATCH, &halves(self.flat_scratch(SCRATCH + offset, subtarget)));
        }
        if subtarget.architected_sgprs {
            set(TRAP_TEMPORARIES + 7, &[group.id[2] << 16 | group.id[1], (wave as u32) << 25, group.id[0]]);
        }
        for lane in 0..width {
            let ids = &group.item(first + lane)[..self.item_ids];
            if subtarget.has(gcndbg_isa::feature::PACKED_TID) {
                registers.vector_mut(0)[lane] = ids.iter().rfold(0, |packed, id| packed << 10 | id);
            } else {
                ids.iter().enumerate().for_each(|(axis, id)| registers.vector_mut(axis)[lane] = *id);
            }
        }
        registers.mode = self.mode;
    }
}
