//! What an instruction has loaded and stored, for observers, and the loads that a run is told to give other values.

use crate::ops::ones;

/// One lane's access to up to a dword. A scalar load counts as lane 0's.
#[derive(Debug, Clone, Copy)]
pub struct Touch {
    pub address: u64,
    pub bytes: u8,
    pub lane: u8,
    pub kind: TouchKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TouchKind {
    /// With its position among all loads of the run.
    Load(u64),
    Store {
        old: u32,
        new: u32,
    },
    /// A store past the end of LDS, which the hardware drops.
    Dropped,
}

/// Other bits for one load, such as it might get if the waves ran in another order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Substitute {
    /// The load's position among all loads of the run.
    pub load: u64,
    /// The aligned dword that it goes to. If it goes elsewhere, the run has taken another way, and it is left alone.
    pub dword: u64,
    /// Which bits of that dword it replaces, and with what.
    pub mask: u32,
    pub bits: u32,
}

#[derive(Default)]
pub struct Traffic {
    /// Those of the last memory instruction.
    pub touches: Vec<Touch>,
    loads: u64,
    /// The next is last.
    substitutes: Vec<Substitute>,
}

impl Touch {
    pub fn is_store(&self) -> bool {
        !matches!(self.kind, TouchKind::Load(_))
    }

    pub fn dword(&self) -> u64 {
        self.address & !3
    }

    /// Its bits within that dword.
    pub fn mask(&self) -> u32 {
        (ones(8 * u32::from(self.bytes)) << self.shift()) as u32
    }

    /// Each aligned dword that it reaches, with its bits there. An unaligned access may reach two.
    pub fn dwords(&self) -> impl Iterator<Item = (u64, u32)> + use<> {
        let mask = ones(8 * u32::from(self.bytes)) << self.shift();
        [(self.dword(), mask as u32), (self.dword() + 4, (mask >> 32) as u32)]
            .into_iter()
            .filter(|(_, mask)| *mask != 0)
    }

    pub fn shift(&self) -> u32 {
        8 * (self.address % 4) as u32
    }

    pub fn covers(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.bytes.into()
    }
}

impl Traffic {
    pub fn new(substitutes: &[Substitute]) -> Self {
        let mut substitutes = substitutes.to_vec();
        substitutes.sort_unstable_by(|one, other| other.cmp(one));
        Self { substitutes, ..Self::default() }
    }

    /// Notes a load that has found `value`, and returns what it is to get.
    #[inline]
    pub fn load(&mut self, address: u64, bytes: usize, lane: usize, mut value: u32) -> u32 {
        let touch = Touch { address, bytes: bytes as u8, lane: lane as u8, kind: TouchKind::Load(self.loads) };
        while let Some(substitute) = self.substitutes.pop_if(|next| next.load == self.loads) {
            let mask = if substitute.dword == touch.dword() { substitute.mask & touch.mask() } else { 0 };
            value = value & !(mask >> touch.shift()) | (substitute.bits & mask) >> touch.shift();
        }
        self.loads += 1;
        self.touches.push(touch);
        value
    }

    #[inline]
    pub fn store(&mut self, address: u64, bytes: usize, lane: usize, kind: TouchKind) {
        self.touches.push(Touch { address, bytes: bytes as u8, lane: lane as u8, kind });
    }
}
