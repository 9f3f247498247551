//! The flat address space of a run.
//!
//! The interpreter and the emulator get the same address for each buffer, so a pointer that a kernel stores compares like
//! any other value. The areas lie far apart, so that a wrong address hits none of them.

use gcndbg_isa::CODE_BASE;
use gcndbg_passes::Name;

use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Buffer;

/// The kernarg segment.
pub const KERNARG: u64 = 0x0200_0001_3000;
/// The AQL dispatch packet.
pub const PACKET: u64 = 0x0211_0002_7000;
/// The `amd_queue_t`.
pub const QUEUE: u64 = 0x0223_0005_9000;
/// The [hostcall buffer](super::hostcall).
pub const HOSTCALL: u64 = 0x0235_0003_0000;
/// What [the device libraries](super::library_state) keep for the grid.
pub const LIBRARY_STATE: u64 = 0x0247_0000_0000;
/// The global memory that backs the waves' scratch.
pub const SCRATCH: u64 = 0x0300_0000_0000;
/// The variables that the code uses and the host defines.
pub const HOST_VARIABLES: u64 = 0x0800_0000_0000;
/// What a function that is called on its own has returned, for each work-item in turn.
pub const RESULTS: u64 = 0x0e00_0000_0000;
/// The least address of the arguments' buffers.
const BUFFERS: u64 = 0x1000_0000_0000;
/// The first argument's buffer, below which the others follow. Most bits of their high halves are set, so that code which
/// clears one misses them.
const FIRST_BUFFER: u64 = 0x7dff_0000_0000;
/// The one buffer that all pointers which are loaded from memory lead to.
pub const HEAP: u64 = 0x7f00_0000_0000;
/// The part of the heap that the other pointers among the hidden arguments lead to, past all that generated pointers do.
pub const RUNTIME_BUFFERS: u64 = HEAP + (1 << 34) + (1 << 30);
/// The window through which flat addresses reach LDS.
pub const SHARED_APERTURE: u64 = APERTURE_SPAN;
/// The window through which flat addresses reach scratch.
pub const PRIVATE_APERTURE: u64 = 2 * APERTURE_SPAN;
const APERTURE_SPAN: u64 = 1 << 48;

/// How many bytes a buffer may extend to either side of its pointer.
pub const REACH: i64 = 1 << 36;
/// The distance between two arguments' buffers. It is no power of two, so that a wild index does not land in a neighbour.
const SPACING: u64 = 0x21_0000_0000;
/// How many arguments' buffers there is room for.
pub const MOST_ARGUMENTS: usize = ((FIRST_BUFFER - BUFFERS) / SPACING) as usize - 1;

/// A piece of memory that the host sets up before a launch, and can read after it. A kernel's results are in these.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allocation {
    /// The buffer that the argument at this position points to.
    Argument(usize),
    Heap,
    Variable(Name),
    /// The values that a function has returned.
    Result,
}

/// The memory at [`RESULTS`] before a launch. It has room for any grid.
pub fn empty_results() -> Buffer {
    Buffer { end: REACH, ..Buffer::default() }
}

/// The pointer that a kernel gets for a buffer. It is just below a multiple of 4 GB, which exposes a lost carry into the
/// high half of an address. Neighbouring arguments are at different distances from that, so their low halves differ too.
pub fn buffer_address(kernel: &Kernel, argument: usize) -> u64 {
    const FOUR_GIGABYTES: u64 = 1 << 32;
    const DISTANCES: u64 = 8;
    let position = argument as u64;
    let distance = (1 + position % DISTANCES) * kernel.align_of_buffer(argument);
    FIRST_BUFFER - position * SPACING + FOUR_GIGABYTES - distance
}

/// Whether the compiler or the loader chose this address, so that the interpreter and the emulator differ in it.
pub fn is_placed(address: u64) -> bool {
    let code_and_its_data = CODE_BASE..KERNARG;
    let scratch_and_variables = SCRATCH..BUFFERS;
    let apertures = SHARED_APERTURE..PRIVATE_APERTURE + APERTURE_SPAN;
    code_and_its_data.contains(&address) || scratch_and_variables.contains(&address) || apertures.contains(&address)
}

/// Whether an address is of an argument's buffer or of the heap, which lie at the same place in both machines.
pub fn is_in_buffer(address: u64) -> bool {
    (BUFFERS..SHARED_APERTURE).contains(&address)
}
