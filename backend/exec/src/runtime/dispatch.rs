//! What a runtime sets up for a launch. Both machines get the same addresses, so pointers compare like other values.

use std::time::{Duration, Instant};

use gcndbg_isa::CODE_BASE;
use gcndbg_passes::Name;

use crate::layout;
use crate::runtime::kernel::{Abi, Kernel, LARGEST_WORKGROUP};
use crate::runtime::launch::{Argument, Buffer, Launch};

pub const KERNARG: u64 = 0x0200_0001_3000;
pub const PACKET: u64 = 0x0211_0002_7000;
pub const QUEUE: u64 = 0x0223_0005_9000;
pub const SCRATCH: u64 = 0x0300_0000_0000;
/// Where the variables lie that the code uses, and that the host defines.
pub const HOST_VARIABLES: u64 = 0x0800_0000_0000;
const BUFFERS: u64 = 0x1000_0000_0000;
/// Where pointers that are found in memory lead.
pub const HEAP: u64 = 0x7f00_0000_0000;
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// The most memory that a run of the reference may touch.
pub const MOST_MEGABYTES: usize = 32;
/// A buffer reaches at most this far to either side of its pointer.
pub const REACH: i64 = 1 << 36;
/// No power of two, so that a wild index does not land in a neighbour.
const SPACING: u64 = 0x25_0000_0000;
pub const MOST_ARGUMENTS: usize = ((HEAP - BUFFERS) / SPACING) as usize - 1;

/// Memory that outlives the kernel, or that the host would set up for it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allocation {
    Argument(usize),
    Heap,
    Variable(Name),
}

/// Why a machine could not run a launch to its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// Names what is not modelled.
    Unmodelled(String),
    /// The code has an instruction that no hardware of this subtarget can run. It is a whole sentence.
    Invalid(String),
    /// Names the limit.
    Limit(String),
    Trap(String),
    /// The code broke a rule of the hardware.
    Fault(String),
}

/// Each buffer begins just below a multiple of 4 GB, which exposes a lost carry in an address.
pub fn buffer_address(kernel: &Kernel, argument: usize) -> u64 {
    BUFFERS + argument as u64 * SPACING + (1 << 32) - kernel.parameters[argument].target_align.max(kernel.buffer_align)
}

/// Whether the compiler or the loader chose this address, so that the two machines differ in it.
pub fn is_placed(address: u64) -> bool {
    (CODE_BASE..KERNARG).contains(&address) || (SCRATCH..BUFFERS).contains(&address) || matches!(address >> 48, 1 | 2)
}

/// A work-item, as its workgroup's number and its own number within that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct WorkItem(pub u32);

impl WorkItem {
    pub fn new(group: u32, index: usize) -> Self {
        Self(group * LARGEST_WORKGROUP + index as u32)
    }

    /// The reverse of `in_grid`.
    pub fn at(coordinates: &[u32], launch: &Launch) -> Option<Self> {
        let along: [u32; 3] = std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0));
        let number = |place: [u32; 3], [x, y, _]: [u32; 3]| place[0] + x * (place[1] + y * place[2]);
        (0..3).all(|axis| along[axis] < launch.grid[axis]).then(|| {
            let group = Workgroup::new(
                launch,
                number(std::array::from_fn(|axis| along[axis] / launch.workgroup[axis]), counts(launch)),
            );
            Self::new(
                group.number,
                number(std::array::from_fn(|axis| along[axis] % launch.workgroup[axis]), group.size) as usize,
            )
        })
    }

    pub fn group(self) -> u32 {
        self.0 / LARGEST_WORKGROUP
    }

    /// Its number there, which is that of its wave and then its lane.
    pub fn in_workgroup(self) -> u32 {
        self.0 % LARGEST_WORKGROUP
    }

    /// On each axis that the grid has.
    pub fn in_grid(self, launch: &Launch) -> Vec<u32> {
        let group = Workgroup::new(launch, self.group());
        let local = group.item(self.in_workgroup() as usize);
        (0..launch.dimensions()).map(|axis| group.id[axis] * launch.workgroup[axis] + local[axis]).collect()
    }

    pub fn describe(self, launch: &Launch) -> String {
        crate::text::work_item(&self.in_grid(launch))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Workgroup {
    pub number: u32,
    pub id: [u32; 3],
    /// One at the grid's edge may be smaller than the rest.
    size: [u32; 3],
}

impl Workgroup {
    fn new(launch: &Launch, number: u32) -> Self {
        let id = coordinates(number, counts(launch));
        let size = std::array::from_fn(|axis| {
            launch.workgroup[axis].min(launch.grid[axis] - id[axis] * launch.workgroup[axis])
        });
        Self { number, id, size }
    }

    pub fn all(launch: &Launch) -> impl Iterator<Item = Self> {
        (0..counts(launch).iter().product()).map(|number| Self::new(launch, number))
    }

    /// The first work-item of each wave, and how many it has.
    pub fn waves(&self, wave_size: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let items = self.size.iter().product::<u32>() as usize;
        (0..items).step_by(wave_size).map(move |first| (first, wave_size.min(items - first)))
    }

    pub fn item(&self, index: usize) -> [u32; 3] {
        coordinates(index as u32, self.size)
    }
}

fn counts(launch: &Launch) -> [u32; 3] {
    std::array::from_fn(|axis| launch.grid[axis].div_ceil(launch.workgroup[axis]))
}

fn coordinates(number: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [number % x, number / x % y, number / x / y]
}

/// The kernarg segment, the dispatch packet and the queue, with their addresses. The layouts are those of AMDGPUUsage.
/// `local_address` gives the LDS of an argument, which each machine places for itself.
pub fn segments(kernel: &Kernel, launch: &Launch, local_address: impl Fn(usize) -> u64) -> [(u64, Buffer); 3] {
    let hidden = kernel.implicit_offset() as usize;
    let [mut kernarg, mut packet, mut queue] = [hidden + 256, 64, 256].map(|size| vec![0_u8; size]);
    let put = |bytes: &mut [u8], offset: usize, size: usize, value: u64| {
        bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    };
    for (index, (parameter, argument)) in kernel.parameters.iter().zip(&launch.arguments).enumerate() {
        let (offset, size) = (parameter.offset as usize, layout::store_size(&parameter.ty) as usize);
        match argument {
            Argument::Bytes(bytes) => kernarg[offset..offset + bytes.len()].copy_from_slice(bytes),
            _ if parameter.is_local() => put(&mut kernarg, offset, size, local_address(index)),
            _ => put(&mut kernarg, offset, size, buffer_address(kernel, index)),
        }
    }
    for axis in 0..3 {
        let [grid, workgroup, count] =
            [launch.grid, launch.workgroup, counts(launch)].map(|sizes| u64::from(sizes[axis]));
        put(&mut packet, 4 + 2 * axis, 2, workgroup);
        put(&mut packet, 12 + 4 * axis, 4, grid);
        if kernel.abi == Abi::Bare {
            [count, grid, workgroup]
                .into_iter()
                .zip([0, 12, 24])
                .for_each(|(size, at)| put(&mut kernarg, at + 4 * axis, 4, size));
        }
        if kernel.abi == Abi::Hsa && kernel.code_object_version >= 5 {
            put(&mut kernarg, hidden + 4 * axis, 4, grid / workgroup);
            put(&mut kernarg, hidden + 12 + 2 * axis, 2, workgroup);
            put(&mut kernarg, hidden + 18 + 2 * axis, 2, grid % workgroup);
        }
    }
    let (dimensions, lds) = (launch.dimensions() as u64, launch.lds.unwrap_or(0).into());
    let (private, shared) = (PRIVATE_APERTURE >> 32, SHARED_APERTURE >> 32);
    let fields = [(64, 2, dimensions), (120, 4, lds), (192, 4, private), (196, 4, shared), (200, 8, QUEUE)];
    fields.into_iter().for_each(|(offset, size, value)| put(&mut kernarg, hidden + offset, size, value));
    [(2, 2, dimensions), (28, 4, lds), (40, 8, KERNARG)]
        .into_iter()
        .for_each(|(at, size, value)| put(&mut packet, at, size, value));
    [(0x40, shared), (0x44, private)].into_iter().for_each(|(offset, value)| put(&mut queue, offset, 4, value));
    [(KERNARG, kernarg), (PACKET, packet), (QUEUE, queue)].map(|(address, bytes)| (address, Buffer::of(bytes)))
}

/// The time at which a run is given up.
#[derive(Debug, Clone, Copy, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self(Instant::now().checked_add(limit))
    }

    pub fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| Instant::now() > deadline)
    }

    pub fn check(self) -> Result<(), Stop> {
        if self.has_passed() { Err(Stop::Limit("its time (--time-limit)".into())) } else { Ok(()) }
    }
}
