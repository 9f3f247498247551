//! What memory holds at each moment of a [`History`]: its first contents, and each store.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{History, StepId};
use crate::emulator::addresses::{is_in_lds, is_in_scratch_memory};
use crate::emulator::launch_state::scratch_base;
use crate::emulator::{Memory, Region, Touch, TouchKind};
use crate::runtime::dispatch::{KERNARG, SHARED_APERTURE};
use crate::runtime::launch::Buffer;
use crate::text;

#[derive(Default)]
pub(super) struct MemoryHistory {
    pub areas: Vec<Area>,
    /// By the address of each byte's dword, in order.
    stores: FxHashMap<u64, Vec<Stored>>,
}

/// The part of a store that lies in one dword.
#[derive(Clone, Copy)]
struct Stored {
    /// `None` in an earlier workgroup.
    step: Option<StepId>,
    mask: u32,
    bits: u32,
}

/// A stretch of memory that the kernel may go to.
pub struct Area {
    pub kind: AreaKind,
    /// The address from which its offsets count.
    pub base: u64,
    pub offsets: Range<i64>,
    initial: Option<Buffer>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AreaKind {
    /// A buffer or a variable, by its name in messages.
    Named(String),
    Kernarg,
    Lds,
    /// That of the wave at this position in the workgroup. The dwords of its lanes take turns.
    Scratch(usize),
    /// The dispatch packet, the queue, and data that has no symbol.
    Other,
}

impl MemoryHistory {
    pub fn add(&mut self, touches: &[Touch], step: Option<StepId>) {
        for touch in touches {
            let TouchKind::Store { new, .. } = touch.kind else { continue };
            // Each workgroup has its own.
            if step.is_none() && (is_in_lds(touch.address) || is_in_scratch_memory(touch.address)) {
                continue;
            }
            let bits = u64::from(new) << touch.shift();
            for (dword, mask) in touch.dwords() {
                let bits = (bits >> (8 * (dword - touch.dword()))) as u32;
                self.stores.entry(dword).or_default().push(Stored { step, mask, bits });
            }
        }
    }

    /// The last store to a byte before a moment.
    fn last_store(&self, address: u64, moment: StepId) -> Option<&Stored> {
        let stores = self.stores.get(&(address & !3))?;
        let earlier = &stores[..stores.partition_point(|store| store.step < Some(moment))];
        earlier.iter().rfind(|store| store.mask >> (8 * (address % 4)) & 1 == 1)
    }
}

impl History {
    /// Those that have any bytes.
    pub fn areas(&self) -> impl Iterator<Item = &Area> {
        self.memory.areas.iter().filter(|area| !area.offsets.is_empty())
    }

    /// As in "byte 16 of LDS".
    pub fn address_in_words(&self, address: u64) -> String {
        self.place(address)
            .map_or_else(|| format!("{address:#x}"), |(area, offset)| format!("byte {offset} of {}", area.kind))
    }

    /// The area that an address lies in, and the offset there. One into scratch is the lane's own.
    pub fn place(&self, address: u64) -> Option<(&Area, i64)> {
        let offset_in = |area: &Area| address.wrapping_sub(area.base) as i64;
        let area = self.areas().find(|area| area.offsets.contains(&offset_in(area)))?;
        let offset = offset_in(area);
        let of_lane = offset / (4 * self.subtarget.wave_size as i64) * 4 + offset % 4;
        Some((area, if matches!(area.kind, AreaKind::Scratch(_)) { of_lane } else { offset }))
    }

    /// So many bytes, the lowest first. `None` if nothing has set any of them.
    pub fn bytes(&self, address: u64, count: usize, moment: StepId) -> Option<u64> {
        let bytes = (0..count as u64)
            .filter_map(|at| Some(u64::from(self.byte(address.wrapping_add(at), moment)?) << (8 * at)));
        bytes.reduce(|bits, byte| bits | byte)
    }

    /// `None` where nothing has set it.
    pub(crate) fn byte(&self, address: u64, moment: StepId) -> Option<u8> {
        if let Some(store) = self.memory.last_store(address, moment) {
            return Some((store.bits >> (8 * (address % 4))) as u8);
        }
        let (area, offset) = self.place(address)?;
        Some(area.initial.as_ref()?.read::<1>(offset)[0])
    }

    /// The last step of the workgroup before a moment that has stored to a byte.
    pub fn last_store(&self, address: u64, moment: StepId) -> Option<StepId> {
        self.memory.last_store(address, moment)?.step
    }
}

impl Area {
    /// The address of the dword at an offset. In scratch, that is an offset of one lane.
    pub fn address(&self, offset: i64, lane: usize, wave_size: usize) -> u64 {
        let is_swizzled = matches!(self.kind, AreaKind::Scratch(_));
        let offset = if is_swizzled {
            (offset & !3).wrapping_mul(wave_size as i64).wrapping_add(4 * lane as i64)
        } else {
            offset
        };
        self.base.wrapping_add_signed(offset)
    }

    pub(super) fn all_of(memory: &Memory) -> Vec<Self> {
        let mut waves = 0..;
        let area = |region: &Region| {
            let kind = match (&region.allocation, region.base) {
                (Some(allocation), _) => AreaKind::Named(text::allocation(allocation)),
                (None, KERNARG) => AreaKind::Kernarg,
                (None, SHARED_APERTURE) => AreaKind::Lds,
                (None, base) if base == scratch_base(waves.start) => AreaKind::Scratch(waves.next().unwrap_or(0)),
                (None, _) => AreaKind::Other,
            };
            let initial = region.initial.as_deref().cloned();
            Self { kind, base: region.base, offsets: region.start..region.end, initial }
        };
        memory.regions.iter().map(area).collect()
    }
}

impl Display for AreaKind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Named(name) => name,
            Self::Kernarg => "kernarg",
            Self::Lds => "LDS",
            Self::Scratch(_) => "scratch",
            Self::Other => "the runtime's memory",
        })
    }
}
