//! The three structures that a runtime fills in for a kernel to read: the kernarg segment, the dispatch packet and the
//! queue. Fields that are not named here hold zero.

use std::ops::Range;

use super::grid::workgroup_counts;
use super::memory_map::{
    HOSTCALL, KERNARG, PACKET, PRIVATE_APERTURE, QUEUE, RUNTIME_BUFFERS, SHARED_APERTURE, buffer_address,
};
use super::{hostcall, library_state};
use crate::layout;
use crate::runtime::kernel::{Abi, Kernel};
use crate::runtime::launch::{Argument, Buffer, Launch};

/// The distance between the buffers that the hidden arguments point to.
const RUNTIME_BUFFER_BYTES: u64 = 1 << 24;

/// A little-endian integer in a structure.
#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    bytes: usize,
}

/// The hidden arguments of code object v5, which follow the kernel's own. AMDGPUUsage has each as `hidden_` and its name.
mod hidden {
    use super::Field;

    pub const SIZE: usize = 256;
    pub const BLOCK_COUNT_X: Field = Field { offset: 0, bytes: 4 };
    pub const GROUP_SIZE_X: Field = Field { offset: 12, bytes: 2 };
    pub const REMAINDER_X: Field = Field { offset: 18, bytes: 2 };
    pub const GRID_DIMS: Field = Field { offset: 64, bytes: 2 };
    /// The offsets of the pointers to `default_queue` and `completion_action`.
    pub const POINTERS: &[usize] = &[104, 112];
    pub const PRINTF_BUFFER: Field = Field { offset: super::hostcall::HIDDEN_ARGUMENTS[0] as usize, bytes: 8 };
    pub const HOSTCALL_BUFFER: Field = Field { offset: super::hostcall::HIDDEN_ARGUMENTS[1] as usize, bytes: 8 };
    pub const MULTIGRID_SYNC_ARG: Field = Field { offset: 88, bytes: 8 };
    pub const HEAP_V1: Field = Field { offset: super::library_state::HEAP_ARGUMENT as usize, bytes: 8 };
    /// Before v5, they are to the buffer for printf or hostcall, `default_queue`, `completion_action` and `multigrid_sync_arg`.
    pub const POINTERS_BEFORE_V5: &[usize] = &[24, 32, 40, 48];
    pub const DYNAMIC_LDS_SIZE: Field = Field { offset: 120, bytes: 4 };
    pub const PRIVATE_BASE: Field = Field { offset: 192, bytes: 4 };
    pub const SHARED_BASE: Field = Field { offset: 196, bytes: 4 };
    pub const QUEUE_PTR: Field = Field { offset: 200, bytes: 8 };
}

/// What comes before the kernel's own arguments where the triple has no OS: LLVM's `SI::KernelInputOffsets`.
mod kernel_input {
    use super::Field;

    pub const NGROUPS_X: Field = Field { offset: 0, bytes: 4 };
    pub const GLOBAL_SIZE_X: Field = Field { offset: 12, bytes: 4 };
    pub const LOCAL_SIZE_X: Field = Field { offset: 24, bytes: 4 };
}

/// HSA's `hsa_kernel_dispatch_packet_t`.
mod packet {
    use super::Field;

    pub const SIZE: usize = 64;
    /// Its low bits are the number of dimensions.
    pub const SETUP: Field = Field { offset: 2, bytes: 2 };
    pub const WORKGROUP_SIZE_X: Field = Field { offset: 4, bytes: 2 };
    pub const GRID_SIZE_X: Field = Field { offset: 12, bytes: 4 };
    pub const GROUP_SEGMENT_SIZE: Field = Field { offset: 28, bytes: 4 };
    pub const KERNARG_ADDRESS: Field = Field { offset: 40, bytes: 8 };
}

/// ROCm's `amd_queue_t`.
mod queue {
    use super::Field;

    pub const SIZE: usize = 256;
    pub const GROUP_SEGMENT_APERTURE_BASE_HI: Field = Field { offset: 0x40, bytes: 4 };
    pub const PRIVATE_SEGMENT_APERTURE_BASE_HI: Field = Field { offset: 0x44, bytes: 4 };
}

impl Field {
    fn set(self, structure: &mut [u8], value: u64) {
        structure[self.offset..][..self.bytes].copy_from_slice(&value.to_le_bytes()[..self.bytes]);
    }

    /// Sets this field, which is for x, and the two that follow it for y and z.
    fn set_xyz(self, structure: &mut [u8], values: [u32; 3]) {
        for (axis, value) in values.into_iter().enumerate() {
            Self { offset: self.offset + axis * self.bytes, ..self }.set(structure, value.into());
        }
    }
}

/// The kernarg segment, the dispatch packet and the queue, each with its address.
///
/// `local_address` gives the LDS address for the argument at a position, since each machine lays out LDS for itself.
/// `bounds` gives those of the buffer that a resource argument leads to.
pub fn segments(
    kernel: &Kernel,
    launch: &Launch,
    local_address: impl Fn(usize) -> u64,
    bounds: impl Fn(usize) -> Range<i64>,
) -> [(u64, Buffer); 3] {
    [
        (KERNARG, Buffer::of(kernarg_segment(kernel, launch, local_address, bounds))),
        (PACKET, Buffer::of(dispatch_packet(launch))),
        (QUEUE, Buffer::of(amd_queue())),
    ]
}

fn kernarg_segment(
    kernel: &Kernel,
    launch: &Launch,
    local_address: impl Fn(usize) -> u64,
    bounds: impl Fn(usize) -> Range<i64>,
) -> Vec<u8> {
    let hidden_start = kernel.implicit_offset() as usize;
    let mut segment = vec![0; hidden_start + hidden::SIZE];
    for (index, (parameter, argument)) in kernel.parameters.iter().zip(&launch.arguments).enumerate() {
        let field = Field { offset: parameter.offset as usize, bytes: layout::store_size(&parameter.ty) as usize };
        match (argument, parameter.resource_kind()) {
            (Argument::Bytes(bytes), _) => segment[field.offset..][..bytes.len()].copy_from_slice(bytes),
            (_, Some(kind)) => {
                let resource = kind.encode(buffer_address(kernel, index), bounds(index), kernel);
                segment[field.offset..][..resource.len()].copy_from_slice(&resource);
            }
            _ if parameter.is_local() => field.set(&mut segment, local_address(index)),
            _ => field.set(&mut segment, buffer_address(kernel, index)),
        }
    }
    if kernel.abi == Abi::Bare {
        kernel_input::NGROUPS_X.set_xyz(&mut segment, workgroup_counts(launch));
        kernel_input::GLOBAL_SIZE_X.set_xyz(&mut segment, launch.grid);
        kernel_input::LOCAL_SIZE_X.set_xyz(&mut segment, launch.workgroup);
    }
    set_hidden_arguments(&mut segment[hidden_start..], kernel, launch);
    segment
}

fn set_hidden_arguments(bytes: &mut [u8], kernel: &Kernel, launch: &Launch) {
    let is_hsa = kernel.abi == Abi::Hsa;
    // Other ABIs and versions begin with the grid's global offsets, which are zero.
    if is_hsa && kernel.code_object_version >= 5 {
        let whole_workgroups = std::array::from_fn(|axis| launch.grid[axis] / launch.workgroup[axis]);
        let remainders = std::array::from_fn(|axis| launch.grid[axis] % launch.workgroup[axis]);
        hidden::BLOCK_COUNT_X.set_xyz(bytes, whole_workgroups);
        hidden::GROUP_SIZE_X.set_xyz(bytes, launch.workgroup);
        hidden::REMAINDER_X.set_xyz(bytes, remainders);
        set_runtime_pointers(bytes, hidden::POINTERS);
        hidden::PRINTF_BUFFER.set(bytes, hostcall::PRINTF_BUFFER);
        hidden::HOSTCALL_BUFFER.set(bytes, HOSTCALL);
        hidden::MULTIGRID_SYNC_ARG.set(bytes, library_state::GRID_INFO);
        hidden::HEAP_V1.set(bytes, library_state::MALLOC_HEAP);
    } else if is_hsa {
        set_runtime_pointers(bytes, hidden::POINTERS_BEFORE_V5);
    }
    hidden::GRID_DIMS.set(bytes, launch.dimensions() as u64);
    hidden::DYNAMIC_LDS_SIZE.set(bytes, launch.lds.unwrap_or(0).into());
    hidden::PRIVATE_BASE.set(bytes, high_half(PRIVATE_APERTURE));
    hidden::SHARED_BASE.set(bytes, high_half(SHARED_APERTURE));
    hidden::QUEUE_PTR.set(bytes, QUEUE);
}

/// Points the hidden argument at each of these offsets to a buffer of its own.
fn set_runtime_pointers(bytes: &mut [u8], offsets: &[usize]) {
    for (number, &offset) in (0..).zip(offsets) {
        Field { offset, bytes: 8 }.set(bytes, RUNTIME_BUFFERS + number * RUNTIME_BUFFER_BYTES);
    }
}

fn dispatch_packet(launch: &Launch) -> Vec<u8> {
    let mut bytes = vec![0; packet::SIZE];
    packet::SETUP.set(&mut bytes, launch.dimensions() as u64);
    packet::WORKGROUP_SIZE_X.set_xyz(&mut bytes, launch.workgroup);
    packet::GRID_SIZE_X.set_xyz(&mut bytes, launch.grid);
    packet::GROUP_SEGMENT_SIZE.set(&mut bytes, launch.lds.unwrap_or(0).into());
    packet::KERNARG_ADDRESS.set(&mut bytes, KERNARG);
    bytes
}

fn amd_queue() -> Vec<u8> {
    let mut bytes = vec![0; queue::SIZE];
    queue::GROUP_SEGMENT_APERTURE_BASE_HI.set(&mut bytes, high_half(SHARED_APERTURE));
    queue::PRIVATE_SEGMENT_APERTURE_BASE_HI.set(&mut bytes, high_half(PRIVATE_APERTURE));
    bytes
}

fn high_half(address: u64) -> u64 {
    address >> u32::BITS
}
