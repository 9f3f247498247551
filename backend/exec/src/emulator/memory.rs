//! The emulator's memory, in one flat address space. What the host has not filled holds garbage.

use std::borrow::Cow;

use gcndbg_isa::DataRegion;

use super::LoadedKernel;
use super::launch_state::scratch_base;
use super::loaded::LDS_GRANULE;
use super::traffic::Traffic;
use crate::layout;
use crate::runtime::dispatch::{self, Allocation, HEAP, HOSTCALL, LIBRARY_STATE, RESULTS, SHARED_APERTURE, WorkItem};
use crate::runtime::finding::FindingKind;
use crate::runtime::kernel::LARGEST_WORKGROUP;
use crate::runtime::launch::{Buffer, Launch, Piece};
use crate::runtime::ordering::Place;
use crate::runtime::pages::{PAGE, Pages, split};

/// A load may go this far past a buffer, since the compiler may widen one within a page.
const SLACK: i64 = 4096;

pub struct Memory<'a> {
    /// In the order of their addresses.
    pub regions: Vec<Region<'a>>,
    /// The region of the last access, which the next is likely to be in too.
    last: usize,
    seed: u64,
    /// How many stores have changed it.
    pub changes: u64,
    pub(super) traffic: Traffic,
}

/// One allocation.
pub struct Region<'a> {
    /// What it is to the launch. The runtime's own memory, scratch and static LDS have none.
    pub allocation: Option<Allocation>,
    pub base: u64,
    /// Its bounds, as offsets from `base`.
    pub start: i64,
    pub end: i64,
    /// How far outside its bounds a load may go.
    slack: i64,
    writable: bool,
    /// What it holds at first. Without that, it holds garbage.
    pub initial: Option<Cow<'a, Buffer>>,
    pub pages: Pages<Page>,
}

pub struct Page {
    pub bytes: [u8; PAGE],
    /// The last store to each dword.
    pub stores: [Option<Store>; PAGE / 4],
}

#[derive(Debug, Clone, Copy)]
pub struct Store {
    /// The line of the final code, if that is what stored.
    pub line: Option<u32>,
    pub item: WorkItem,
}

impl<'a> Memory<'a> {
    /// The memory with which a run begins. LDS has the kernel's own variables first, then dynamic LDS, and then the
    /// buffers of the arguments that point to LDS.
    pub fn new(kernel: &LoadedKernel, launch: &'a Launch, seed: u64) -> Self {
        let signature = kernel.signature;
        let own_lds = (kernel.lds_end + u64::from(launch.lds.unwrap_or(0))).next_multiple_of(LDS_GRANULE);
        let mut regions = vec![Region::of_garbage(SHARED_APERTURE, own_lds, 0)];
        let mut lds_addresses = vec![0; launch.arguments.len()];
        let mut free_lds = own_lds;
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let Some(buffer) = launch.buffer(&Allocation::Argument(index)) else { continue };
            let base = if parameter.is_local() {
                // Not at 0, which a wrong base could hit by chance.
                lds_addresses[index] = (free_lds + 1).next_multiple_of(parameter.target_align.max(LDS_GRANULE));
                free_lds = lds_addresses[index] + buffer.end as u64;
                SHARED_APERTURE + lds_addresses[index]
            } else {
                dispatch::buffer_address(signature, index)
            };
            regions.push(Region::filled(Some(Allocation::Argument(index)), base, Cow::Borrowed(buffer)));
        }
        regions
            .extend(launch.heap.iter().map(|heap| Region::filled(Some(Allocation::Heap), HEAP, Cow::Borrowed(heap))));
        regions.extend(kernel.code.data.iter().map(|data| Region::of_data(data, launch)));
        let bounds = |index| launch.buffer(&Allocation::Argument(index)).map_or(0..0, |own| own.start..own.end);
        for (base, buffer) in dispatch::segments(signature, launch, |index| lds_addresses[index], bounds) {
            regions.push(Region { writable: false, ..Region::filled(None, base, Cow::Owned(buffer)) });
        }

        regions.push(Region::filled(None, HOSTCALL, Cow::Owned(dispatch::hostcall::buffer())));
        regions.push(Region::filled(None, LIBRARY_STATE, Cow::Owned(dispatch::library_state::buffer(launch))));
        if signature.call.is_some() {
            regions.push(Region::filled(Some(Allocation::Result), RESULTS, Cow::Owned(dispatch::empty_results())));
        }

        let wave_size = signature.subtarget.wave_size;
        let items = launch.workgroup.iter().product::<u32>().min(LARGEST_WORKGROUP) as usize;
        let scratch = kernel.launch_state.scratch_bytes().next_multiple_of(4) * wave_size as u64;
        regions
            .extend((0..items.div_ceil(wave_size)).map(|wave| Region::of_garbage(scratch_base(wave), scratch, SLACK)));
        regions.sort_by_key(|region| region.base);
        Self { regions, last: 0, seed, changes: 0, traffic: Traffic::default() }
    }

    /// Gives LDS and scratch memory new garbage.
    pub fn begin_workgroup(&mut self) {
        self.seed = self.seed.wrapping_add(1);
        self.of_workgroup().for_each(|pages| *pages = Pages::default());
    }

    /// The pages of LDS and of scratch memory.
    pub(super) fn of_workgroup(&mut self) -> impl Iterator<Item = &mut Pages<Page>> {
        let own = self.regions.iter_mut().filter(|region| region.base >= SHARED_APERTURE || region.initial.is_none());
        own.map(|region| &mut region.pages)
    }

    pub fn bytes_touched(&self) -> usize {
        self.regions.iter().map(|region| region.pages.len() * PAGE).sum()
    }

    /// The region and the offset of some bytes, if an access may go there.
    #[inline]
    fn find(&mut self, address: u64, size: usize, writes: bool) -> Option<(&mut Region<'a>, i64)> {
        let offset_in = |region: &Region| {
            let offset = address.wrapping_sub(region.base) as i64;
            let slack = if writes { 0 } else { region.slack };
            let is_within = offset >= region.start - slack && offset <= region.end + slack - size as i64;
            (is_within && (region.writable || !writes)).then_some(offset)
        };
        // One wave's slack may reach into the next wave's scratch memory.
        let last = &self.regions[self.last];
        if !offset_in(last).is_some_and(|offset| last.holds(offset)) {
            let after = self.regions.partition_point(|region| region.base <= address);
            self.last = (after.saturating_sub(1)..self.regions.len().min(after + 1))
                .find(|&index| offset_in(&self.regions[index]).is_some())?;
        }
        let region = &mut self.regions[self.last];
        offset_in(region).map(|offset| (region, offset))
    }

    /// Loads up to four bytes. `None` means that there is no memory there.
    #[inline]
    pub fn load(&mut self, address: u64, size: usize) -> Option<u32> {
        let seed = self.seed;
        let (region, offset) = self.find(address, size, false)?;
        let (start, within) = split(offset);
        Some(match region.page(start, seed).bytes.get(within..within + size) {
            Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]),
            Some(bytes) => layout::number(bytes) as u32,
            None => (offset..offset + size as i64)
                .map(split)
                .rfold(0, |value, (start, within)| value << 8 | u32::from(region.page(start, seed).bytes[within])),
        })
    }

    /// Stores up to four bytes, and returns what they were. A store to the hostcall buffer changes nothing.
    #[inline]
    pub fn store(&mut self, address: u64, size: usize, value: u32, store: Store) -> Option<u32> {
        let seed = self.seed;
        let (region, offset) = self.find(address, size, true)?;
        let mut bytes = value.to_le_bytes();
        bytes[size..].fill(0);
        let new = bytes;
        if region.base == HOSTCALL {
            return Some(u32::from_le_bytes(new));
        }
        for (offset, byte) in (offset..).zip(&mut bytes[..size]) {
            let (start, within) = split(offset);
            let page = region.page(start, seed);
            std::mem::swap(&mut page.bytes[within], byte);
            page.stores[within / 4] = Some(store);
        }
        self.changes += u64::from(bytes != new);
        Some(u32::from_le_bytes(bytes))
    }

    pub fn address_of(&self, place: &Place) -> Option<u64> {
        let region = self.regions.iter().find(|region| region.allocation.as_ref() == Some(&place.allocation))?;
        Some(region.base.wrapping_add_signed(place.offset))
    }

    /// Puts in a byte that another machine has stored, if the place has room for it.
    pub fn put(&mut self, allocation: &Allocation, offset: i64, byte: u8) -> Option<()> {
        let seed = self.seed;
        let (start, within) = split(offset);
        let page = self
            .regions
            .iter_mut()
            .find(|region| region.allocation.as_ref() == Some(allocation) && region.holds(offset))?
            .page(start, seed);
        page.bytes[within] = byte;
        page.stores[within / 4] = Some(Store { line: None, item: WorkItem::default() });
        Some(())
    }

    /// The last store to each dword of the region that begins at `base`, with that dword's address.
    pub fn stores_in(&self, base: u64) -> impl Iterator<Item = (u64, Store)> {
        let pages =
            self.regions.iter().filter(move |region| region.base == base).flat_map(|region| region.pages.iter());
        pages.flat_map(move |(start, page)| {
            let addresses = (base.wrapping_add_signed(start)..).step_by(4);
            addresses.zip(page.stores).filter_map(|(address, store)| Some((address, store?)))
        })
    }

    /// Says where an address lies at which an access has failed, and what kind of fault that makes it.
    pub fn describe(&self, address: u64) -> (FindingKind, String) {
        let distance = |region: &&Region| region.base.abs_diff(address);
        let words = match self.regions.iter().min_by_key(distance).filter(|region| distance(region) < 1 << 33) {
            Some(Region { allocation: Some(allocation), base, start, end, .. }) => {
                format!(
                    "offset {} of {}, which has {} bytes",
                    address.wrapping_sub(*base) as i64,
                    crate::text::allocation(allocation),
                    end - start
                )
            }
            Some(Region { initial: None, .. }) => {
                let words = format!("{address:#x}, outside the scratch memory that the kernel asks for");
                return (FindingKind::Descriptor, words);
            }
            Some(_) => format!("{address:#x}, in or near memory that the runtime owns"),
            None => format!("{address:#x}, where there is no memory"),
        };
        (FindingKind::Access, words)
    }
}

impl<'a> Region<'a> {
    pub fn filled(allocation: Option<Allocation>, base: u64, buffer: Cow<'a, Buffer>) -> Self {
        let slack = if base >= SHARED_APERTURE { 0 } else { SLACK };
        let Buffer { start, end, .. } = *buffer;
        Self { allocation, base, start, end, slack, writable: true, initial: Some(buffer), pages: Pages::default() }
    }

    fn of_garbage(base: u64, size: u64, slack: i64) -> Self {
        Self {
            allocation: None,
            base,
            start: 0,
            end: size as i64,
            slack,
            writable: true,
            initial: None,
            pages: Pages::default(),
        }
    }

    /// What the launch gives for a variable takes the place of its initializer.
    fn of_data(data: &DataRegion, launch: &'a Launch) -> Self {
        let pieces = data.contents.iter().map(|(offset, bytes)| Piece { offset: *offset as i64, bytes: bytes.clone() });
        let buffer = Buffer { start: 0, end: data.size as i64, pieces: pieces.collect(), fill: 0 };
        let allocation = data.name.map(|name| Allocation::Variable(name.into()));
        let given = allocation.as_ref().and_then(|variable| launch.buffer(variable));
        let contents = given.map_or(Cow::Owned(buffer), Cow::Borrowed);
        Self { writable: data.is_writable, ..Self::filled(allocation, data.address, contents) }
    }

    pub fn holds(&self, offset: i64) -> bool {
        (self.start..self.end).contains(&offset)
    }

    /// The page that begins at this offset. It gets its contents when it is first used.
    #[inline]
    fn page(&mut self, start: i64, seed: u64) -> &mut Page {
        self.pages.entry(start, || {
            let address = self.base.wrapping_add(start as u64);
            let mut bytes = [0; PAGE];
            fastrand::Rng::with_seed(seed ^ address.wrapping_mul(0x9e37_79b9_7f4a_7c15)).fill(&mut bytes);
            if let Some(initial) = &self.initial {
                for ((offset, byte), given) in (start..).zip(&mut bytes).zip(initial.read::<PAGE>(start)) {
                    if (self.start..self.end).contains(&offset) {
                        *byte = given;
                    }
                }
            }
            Page { bytes, stores: [None; PAGE / 4] }
        })
    }
}
