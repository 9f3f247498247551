//! The emulator's memory, in one flat address space. What the host did not fill is dirty.

use std::borrow::Cow;

use super::entry::{Entry, SCRATCH_STRIDE};
use super::image::{Image, OFFSET_TABLE};
use crate::layout;
use crate::runtime::dispatch::{self, HEAP, Item, Place, SCRATCH, SHARED_APERTURE};
use crate::runtime::kernel::{Kernel, LARGEST_WORKGROUP};
use crate::runtime::launch::{Buffer, Launch};
use crate::runtime::pages::{PAGE, Pages, split};
use crate::trace::Watch;

/// A load may go this far past a buffer, since the compiler may widen one within a page.
const SLACK: i64 = 4096;
const LDS_GRANULE: u64 = 256;

pub struct Memory<'a> {
    /// In the order of their addresses.
    pub regions: Vec<Region<'a>>,
    last: usize,
    seed: u64,
    pub watch: Watch,
}

pub struct Region<'a> {
    pub place: Option<Place>,
    base: u64,
    start: i64,
    end: i64,
    /// How far outside its bounds a load may go.
    slack: i64,
    writable: bool,
    /// Without one it is dirty.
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
    pub instruction: u32,
    pub item: Item,
}

/// Where the LDS lies that the compiler did not place: first dynamic LDS, then the linker's variables, then arguments.
pub struct LocalLayout<'a> {
    pub symbols: Vec<(&'a str, u64)>,
    end: u64,
}

impl<'a> LocalLayout<'a> {
    pub fn new(image: &Image<'a>, entry: &Entry) -> Self {
        let mut end = entry.static_lds.next_multiple_of(LDS_GRANULE);
        // The lowering pass has given its own variables their addresses.
        let (mut symbols, variables) =
            (Vec::new(), image.listing.local_variables.iter().filter(|(name, _)| !name.starts_with("llvm.amdgcn.")));
        for &(name, size) in variables.clone().filter(|(_, size)| *size > 0) {
            symbols.push((name, end));
            end += size.min(1 << 20).next_multiple_of(LDS_GRANULE);
        }
        symbols.extend(variables.filter(|(_, size)| *size == 0).map(|&(name, _)| (name, end)));
        Self { symbols, end }
    }
}

impl<'a> Memory<'a> {
    pub fn new(
        image: &'a Image,
        entry: &Entry,
        local: &LocalLayout,
        kernel: &Kernel,
        launch: &'a Launch,
        seed: u64,
    ) -> Self {
        let mut regions = Vec::new();
        let mut add = |place, base, buffer: Cow<'a, Buffer>, writable| {
            let slack = if base >= SHARED_APERTURE { 0 } else { SLACK };
            regions.push(Region {
                place,
                base,
                start: buffer.start,
                end: buffer.end,
                slack,
                writable,
                initial: Some(buffer),
                pages: Pages::default(),
            });
        };
        let own_lds = (local.end + u64::from(launch.lds.unwrap_or(0))).next_multiple_of(LDS_GRANULE);
        let (mut addresses, mut free) = (vec![0; launch.arguments.len()], own_lds);
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            let Some(buffer) = launch.buffer(&Place::Argument(index)) else { continue };
            let base = if parameter.is_local() {
                // Not at 0, which a wrong base could hit by chance.
                addresses[index] = (free + 1).next_multiple_of(parameter.target_align.max(LDS_GRANULE));
                free = addresses[index] + buffer.end as u64;
                SHARED_APERTURE + addresses[index]
            } else {
                dispatch::buffer_address(kernel, index)
            };
            add(Some(Place::Argument(index)), base, Cow::Borrowed(buffer), true);
        }
        launch.heap.iter().for_each(|heap| add(Some(Place::Heap), HEAP, Cow::Borrowed(heap), true));
        image.variables.iter().for_each(|(name, base, buffer)| {
            add(Some(Place::Variable((*name).into())), *base, Cow::Borrowed(buffer), true)
        });
        dispatch::segments(kernel, launch, |index| addresses[index])
            .into_iter()
            .for_each(|(base, buffer)| add(None, base, Cow::Owned(buffer), false));
        add(None, OFFSET_TABLE, Cow::Borrowed(&image.offset_table), false);

        let dirty = |base, size: u64, slack| Region {
            place: None,
            base,
            start: 0,
            end: size as i64,
            slack,
            writable: true,
            initial: None,
            pages: Pages::default(),
        };
        regions.push(dirty(SHARED_APERTURE, own_lds, 0));
        let (wave_size, items) =
            (kernel.subtarget.wave_size as u64, launch.workgroup.iter().product::<u32>().min(LARGEST_WORKGROUP));
        let scratch = entry.scratch_bytes.next_multiple_of(4) * wave_size;
        regions.extend(
            (0..u64::from(items).div_ceil(wave_size))
                .map(|wave| dirty(SCRATCH + wave * SCRATCH_STRIDE, scratch, SLACK)),
        );
        regions.sort_by_key(|region| region.base);
        Self { regions, last: 0, seed, watch: Watch::default() }
    }

    pub fn begin_workgroup(&mut self) {
        self.seed = self.seed.wrapping_add(1);
        self.regions
            .iter_mut()
            .filter(|region| region.base >= SHARED_APERTURE || region.initial.is_none())
            .for_each(|region| region.pages = Pages::default());
    }

    pub fn bytes_touched(&self) -> usize {
        self.regions.iter().map(|region| region.pages.len() * PAGE).sum()
    }

    /// The region and the offset of some bytes, if an access may go there.
    #[inline]
    fn find(&mut self, address: u64, size: usize, writes: bool) -> Option<(&mut Region<'a>, i64)> {
        let offset_in = |region: &Region| {
            let (offset, slack) = (address.wrapping_sub(region.base) as i64, if writes { 0 } else { region.slack });
            (offset >= region.start - slack
                && offset <= region.end + slack - size as i64
                && (region.writable || !writes))
                .then_some(offset)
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

    /// Of up to four bytes.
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

    #[inline]
    pub fn store(&mut self, address: u64, size: usize, value: u32, store: Store) -> Option<()> {
        let seed = self.seed;
        let (region, offset) = self.find(address, size, true)?;
        for (offset, byte) in (offset..).zip(&value.to_le_bytes()[..size]) {
            let (start, within) = split(offset);
            let page = region.page(start, seed);
            (page.bytes[within], page.stores[within / 4]) = (*byte, Some(store));
        }
        Some(())
    }

    /// Puts in a byte that another machine has stored, if the place has room for it.
    pub fn put(&mut self, place: &Place, offset: i64, byte: u8) -> Option<()> {
        let (seed, (start, within)) = (self.seed, split(offset));
        let page = self
            .regions
            .iter_mut()
            .find(|region| region.place.as_ref() == Some(place) && region.holds(offset))?
            .page(start, seed);
        (page.bytes[within], page.stores[within / 4]) =
            (byte, Some(Store { instruction: u32::MAX, item: Item::default() }));
        Some(())
    }

    /// For an address where an access failed.
    pub fn describe(&self, address: u64) -> String {
        let distance = |region: &&Region| region.base.abs_diff(address);
        match self.regions.iter().min_by_key(distance).filter(|region| distance(region) < 1 << 33) {
            Some(Region { place: Some(place), base, start, end, .. }) => {
                format!(
                    "offset {} of {}, which has {} bytes",
                    address.wrapping_sub(*base) as i64,
                    crate::text::place(place),
                    end - start
                )
            }
            Some(Region { initial: None, .. }) => {
                format!("{address:#x}, outside the scratch memory that the kernel asks for")
            }
            Some(_) => format!("{address:#x}, in or near memory that the runtime owns"),
            None => format!("{address:#x}, where there is no memory"),
        }
    }
}

impl Region<'_> {
    pub fn holds(&self, offset: i64) -> bool {
        (self.start..self.end).contains(&offset)
    }

    #[inline]
    fn page(&mut self, start: i64, seed: u64) -> &mut Page {
        let (base, bounds, initial) = (self.base, self.start..self.end, &self.initial);
        self.pages.entry(start, || {
            let mut bytes = [0; PAGE];
            fastrand::Rng::with_seed(seed ^ base.wrapping_add(start as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
                .fill(&mut bytes);
            if let Some(given) = initial.as_ref().map(|buffer| buffer.read::<PAGE>(start)) {
                (start..)
                    .zip(&mut bytes)
                    .zip(given)
                    .filter(|((offset, _), _)| bounds.contains(offset))
                    .for_each(|((_, byte), given)| *byte = given);
            }
            Page { bytes, stores: [None; PAGE / 4] }
        })
    }
}
