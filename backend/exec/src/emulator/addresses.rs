//! The address that each lane of a FLAT, MUBUF or DS instruction goes to.
//!
//! All addresses come out in the one flat address space of [`Memory`](super::Memory). LDS lies in its aperture. Scratch
//! memory is swizzled as on the hardware: the dwords of a wave's lanes take turns, so byte 5 of lane 2 in a wave64 lies
//! at `(1 * 64 + 2) * 4 + 1` from the wave's base. A flat access picks its aperture before its offset is added.
//!
//! gfx1250 differs, as section 10.2 of AMD's CDNA5 guide says. It picks the aperture by the whole address, and a flat
//! address of scratch names its wave and its lane.

use gcndbg_isa::{BitField, Space, Subtarget, feature, sgpr};

use super::operation::{Location, Source, Vmem};
use super::registers::Registers;
use crate::ops::buffer::{Position, Resource, interleaved};
use crate::ops::texel::Texels;
use crate::ops::{LANES, Lanes, Ty, lanes_of, mask_where, ones, sign_extend};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SCRATCH, SHARED_APERTURE};

// Up to gfx8, FLAT_SCRATCH has the size for one lane, and the wave's offset in units of 256 bytes.
const FLAT_SCRATCH_SIZE: BitField = BitField::new(0, 32);
const FLAT_SCRATCH_OFFSET: BitField = BitField::new(32, 32);
const FLAT_SCRATCH_UNIT: u64 = 256;

// The fields of a flat address of scratch on gfx1250. The dwords count those of all lanes from address 0.
const SCRATCH_TAG: BitField = BitField::new(58, 6);
const SCRATCH_LANE: BitField = BitField::new(52, 5);
const SCRATCH_DWORD: BitField = BitField::new(2, 50);
/// The tag that Linux's driver chooses.
const PRIVATE_TAG: u64 = 4;
const SCRATCH_ROW_BYTES: u64 = 4 * 32;

/// What the lanes of an instruction share, and each lane's own part of its address.
pub struct Addresses {
    pub space: Space,
    lanes: Lanes,
    indices: Option<Lanes>,
    /// Whether a buffer instruction has `addr64`.
    is_addr64: bool,
    scalar: u64,
    resource: Option<Resource>,
    scratch_base: u64,
    /// The end of the LDS that M0 allows.
    lds_limit: u64,
    /// The lanes whose DS base is negative, on a subtarget where that fails whatever the offset.
    pub negative_bases: u64,
    /// The lanes whose texel lies outside its image or its buffer.
    outside: u64,
    wave_size: u64,
    /// Whether a flat access is as on gfx1250. Its scalar base is then a part of `lanes`.
    goes_by_whole_address: bool,
}

/// The value of FLAT_SCRATCH for a wave whose scratch memory begins at `base`.
pub fn flat_scratch(base: u64, bytes_per_lane: u64, subtarget: &Subtarget) -> u64 {
    if !subtarget.has(feature::FLAT_SCRATCH_IS_OFFSET) {
        return base;
    }
    FLAT_SCRATCH_SIZE.place(bytes_per_lane) | FLAT_SCRATCH_OFFSET.place((base - SCRATCH) / FLAT_SCRATCH_UNIT)
}

/// The flat address of the first byte of lane 0, for a wave on gfx1250 whose scratch memory begins at `base`.
pub fn flat_scratch_base(base: u64) -> u64 {
    SCRATCH_TAG.place(PRIVATE_TAG) | SCRATCH_DWORD.place(base / SCRATCH_ROW_BYTES)
}

/// The memory that a flat address of scratch on gfx1250 stands for.
fn behind_scratch_address(address: u64) -> u64 {
    SCRATCH_DWORD.get(address) * SCRATCH_ROW_BYTES + 4 * SCRATCH_LANE.get(address) + address % 4
}

pub fn is_in_lds(address: u64) -> bool {
    address >> 32 == SHARED_APERTURE >> 32
}

/// Whether an address lies in the global memory that backs scratch.
pub fn is_in_scratch_memory(address: u64) -> bool {
    address >> 40 == SCRATCH >> 40
}

fn is_in_scratch(address: u64) -> bool {
    address >> 32 == PRIVATE_APERTURE >> 32
}

impl Addresses {
    pub fn new(vmem: &Vmem, registers: &mut Registers, subtarget: &Subtarget) -> Self {
        let mut read_lanes = |source: Source| {
            let mut lanes = [0; LANES];
            registers.read(&source, &mut lanes[..subtarget.wave_size]);
            lanes
        };
        let mut lanes = vmem.vaddr.map_or([0; LANES], &mut read_lanes);
        let index = vmem.buffer.and_then(|buffer| buffer.index);
        let indices = index.map(|index| read_lanes(Source::new(Location::Vgpr(index), Ty::U32)));
        let mut scalar = vmem.scalar.map_or(0, |source| registers.read_uniform(&source));
        let is_offset =
            vmem.vaddr.is_some_and(|vaddr| vaddr.ty == Ty::U32) && !matches!(vmem.space, Space::Buffer | Space::Lds);
        if is_offset && subtarget.has(feature::SCALED_OFFSETS) {
            lanes.iter_mut().for_each(|offset| *offset = (sign_extend(*offset, 32) as u64).wrapping_mul(vmem.scale));
        }
        let goes_by_whole_address = vmem.space == Space::Flat && subtarget.has(feature::FLAT_SADDR);
        if goes_by_whole_address {
            let base = std::mem::take(&mut scalar);
            lanes.iter_mut().for_each(|address| *address = address.wrapping_add(base));
        }
        let flat_scratch = registers.scalar(sgpr::FLAT_SCRATCH, 64);
        let scratch_base = if subtarget.has(feature::FLAT_SCRATCH_IS_OFFSET) {
            SCRATCH + FLAT_SCRATCH_OFFSET.get(flat_scratch) * FLAT_SCRATCH_UNIT
        } else {
            flat_scratch
        };
        let checks_base = vmem.space == Space::Lds && subtarget.has(feature::DS_CHECKS_BASE);
        let negative_bases =
            if checks_base { registers.exec() & mask_where(&lanes, |base| (base as i32) < 0) } else { 0 };
        if let (2.., [(offset, _), ..]) = (vmem.forced_alignment, &vmem.pieces[..]) {
            // Two pieces lie a multiple of their size apart, so what aligns one aligns both.
            for base in &mut lanes {
                *base = base.wrapping_sub(base.wrapping_add_signed(*offset) & (vmem.forced_alignment - 1));
            }
        }
        let is_addr64 = vmem.vaddr.is_some_and(|vaddr| vaddr.ty == Ty::U64);
        if let (Space::Buffer, false, [(offset, _), ..]) = (vmem.space, is_addr64, &vmem.pieces[..]) {
            // The instruction's offset wraps in 32 bits, and those of the later dwords do not.
            for base in &mut lanes {
                *base = (base.wrapping_add_signed(*offset) & ones(32)).wrapping_sub(*offset as u64);
            }
        }
        let resource = vmem.buffer.map(|buffer| {
            let [low, high] = registers.resource(buffer.resource);
            Resource::new(low, high, indices.is_some(), subtarget)
        });
        Self {
            space: vmem.space,
            lanes,
            indices,
            is_addr64,
            scalar,
            resource,
            scratch_base,
            lds_limit: if subtarget.has(feature::DS_M0_BOUND) { registers.sgprs[sgpr::M0].into() } else { u64::MAX },
            negative_bases,
            outside: 0,
            wave_size: subtarget.wave_size as u64,
            goes_by_whole_address,
        }
    }

    /// Those of texels that have been found.
    pub fn of_texels(places: [Option<u64>; LANES], subtarget: &Subtarget) -> Self {
        Self {
            space: Space::Global,
            lanes: places.map(Option::unwrap_or_default),
            indices: None,
            is_addr64: false,
            scalar: 0,
            resource: None,
            scratch_base: 0,
            lds_limit: 0,
            negative_bases: 0,
            outside: mask_where(&places.map(|place| place.is_none().into()), |is_outside| is_outside == 1),
            wave_size: subtarget.wave_size as u64,
            goes_by_whole_address: false,
        }
    }

    /// Where a lane's texel lies in a buffer, unless it is out of range.
    pub fn of_texel(&self, lane: usize, offset: i64, texels: &Texels) -> Result<Option<u64>, &'static str> {
        let position = self.position(lane, self.lanes[lane].wrapping_add(offset as u64));
        self.resource.ok_or("a texel with no resource")?.texel_address(position, texels)
    }

    #[inline]
    fn position(&self, lane: usize, offset: u64) -> Position {
        let index = self.indices.as_ref().map_or(0, |indices| indices[lane] as u32);
        Position { index, offset, scalar_offset: self.scalar as u32, lane }
    }

    /// The first of the `active` lanes that takes an address in the aperture of LDS to global memory, which has none.
    pub fn stray_lane(&self, active: u64, offset: i64) -> Option<usize> {
        let is_global = |lane: usize| self.space == Space::Global || !is_in_lds(self.lanes[lane]);
        let address = |lane: usize| self.lanes[lane].wrapping_add(self.scalar).wrapping_add_signed(offset);
        match self.space {
            _ if self.goes_by_whole_address => None,
            Space::Flat | Space::Global => lanes_of(active).find(|&lane| is_in_lds(address(lane)) && is_global(lane)),
            _ => None,
        }
    }

    /// The first of the `active` lanes whose scratch address passes 32 bits, as it does if a base is meant to be negative.
    pub fn overflowing_lane(&self, active: u64, offset: i64) -> Option<usize> {
        if self.space != Space::Scratch {
            return None;
        }
        lanes_of(active).find(|&lane| (self.lanes[lane] + self.scalar) as i64 + offset > u32::MAX.into())
    }

    /// The sets of two or more `active` lanes that go to one address.
    pub fn collisions(&self, active: u64, offset: i64, bytes: usize) -> Vec<u64> {
        let bases_rise = lanes_of(active).map(|lane| self.lanes[lane]).is_sorted_by(|one, next| one < next);
        if self.space == Space::Scratch || (bases_rise && self.indices.is_none()) {
            return Vec::new();
        }
        let mut places: Vec<_> =
            lanes_of(active).filter_map(|lane| Some((self.at(lane, offset, bytes)?, lane))).collect();
        places.sort_unstable();
        let sets = places.chunk_by(|(one, _), (next, _)| one == next).filter(|set| set.len() > 1);
        sets.map(|set| set.iter().fold(0, |mask, (_, lane)| mask | 1 << lane)).collect()
    }

    /// The places of up to a dword: each an address, how many of the bytes come before it, and how many it has. An
    /// access that straddles two dwords falls apart into bytes, since swizzled dwords do not lie side by side.
    #[inline]
    pub fn places(&self, lane: usize, offset: i64, bytes: usize) -> impl Iterator<Item = (u64, usize, usize)> {
        let first = self.at(lane, offset, bytes);
        let straddles = first.is_some_and(|first| first as usize % 4 + bytes > 4);
        let (size, count) = if straddles { (1, bytes) } else { (bytes, 1) };
        (0..count).filter_map(move |byte| {
            let address = if byte == 0 { first } else { self.at(lane, offset.wrapping_add(byte as i64), 1) };
            Some((address?, byte, size))
        })
    }

    /// `None` means out of range: a load then gives zero, and a store does nothing.
    #[inline]
    fn at(&self, lane: usize, offset: i64, bytes: usize) -> Option<u64> {
        let sum = self.lanes[lane].wrapping_add(offset as u64);
        let in_scratch = |offset: u64| {
            self.scratch_base.wrapping_add(interleaved(offset & ones(32), lane as u64, 4, self.wave_size))
        };
        match (self.space, &self.resource) {
            _ if self.goes_by_whole_address && SCRATCH_TAG.get(sum) == PRIVATE_TAG => Some(behind_scratch_address(sum)),
            _ if self.goes_by_whole_address && !is_in_scratch(sum) => Some(sum),
            (Space::Flat, _) if is_in_scratch(self.lanes[lane]) => Some(in_scratch(sum)),
            (Space::Flat, _) if is_in_lds(self.lanes[lane]) => Some(SHARED_APERTURE | sum & ones(32)),
            (Space::Scratch, _) => Some(in_scratch(sum.wrapping_add(self.scalar))),
            (Space::Lds, _) => {
                let address = sum & ones(32);
                let is_allowed = self.negative_bases >> lane & 1 == 0 && address + bytes as u64 <= self.lds_limit;
                is_allowed.then_some(SHARED_APERTURE | address)
            }
            // Either part may be a negative offset, of which the resource holds only 48 bits.
            (_, Some(resource)) if self.is_addr64 => Some(sum.wrapping_add(resource.base + self.scalar) & ones(48)),
            (_, Some(resource)) => resource.address(self.position(lane, sum), bytes as u32),
            _ => (self.outside >> lane & 1 == 0).then_some(sum.wrapping_add(self.scalar)),
        }
    }
}

impl Registers {
    /// The low and the high half of the buffer resource in the four SGPRs from `first` on.
    pub(super) fn resource(&self, first: usize) -> [u64; 2] {
        [self.scalar(first, 64), self.scalar(first + 2, 64)]
    }
}
