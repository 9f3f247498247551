//! Runs gfx1250's tensor copies, which the wave makes as a whole. They count as lane 0's accesses.

use std::ops::Range;

use gcndbg_isa::Direction;

use super::machine::{Exception, Machine};
use crate::ops::atomic;
use crate::ops::tensor::{DWORDS, Element, Tile};
use crate::runtime::dispatch::SHARED_APERTURE;

impl Machine<'_, '_> {
    pub(super) fn tensor_copy(&mut self, direction: Direction, groups: &[Range<usize>]) -> Result<(), Exception> {
        let mut sgprs = groups.iter().flat_map(|group| &self.wave.registers.sgprs[group.clone()]);
        let descriptor: [u32; DWORDS] = std::array::from_fn(|_| sgprs.next().copied().unwrap_or(0));
        let tile = Tile::new(&descriptor, direction).map_err(Exception::unmodelled)?;
        let bytes = tile.element_bytes.min(4);
        for Element { global, lds } in tile.elements() {
            for within in (0..tile.element_bytes as u64).step_by(bytes) {
                let lds = SHARED_APERTURE + lds + within;
                match (direction, global) {
                    (Direction::ToLds, None) => self.store_at(lds, bytes, 0, 0)?,
                    (Direction::ToLds, Some(global)) => self.copy(global + within, lds, bytes)?,
                    (Direction::FromLds, None) => {}
                    (Direction::FromLds, Some(global)) => self.copy(lds, global + within, bytes)?,
                }
            }
        }
        self.show_touches(false);
        tile.barrier.map_or(Ok(()), |barrier| self.arrive_after_copy(SHARED_APERTURE + barrier))
    }

    /// Observers are not shown these accesses, since they would take them for a part of the copy.
    fn arrive_after_copy(&mut self, barrier: u64) -> Result<(), Exception> {
        let first_touch = self.memory.traffic.touches.len();
        let low = self.load_at(barrier, 4, 0)?;
        let high = self.load_at(barrier + 4, 4, 0)?;
        let new = atomic::arrive_at_barrier(u64::from(high) << 32 | u64::from(low), 1);
        self.store_at(barrier, 4, new as u32, 0)?;
        self.arrive_in_lds(first_touch);
        Ok(())
    }

    fn copy(&mut self, from: u64, to: u64, bytes: usize) -> Result<(), Exception> {
        let value = self.load_at(from, bytes, 0)?;
        self.store_at(to, bytes, value, 0)
    }
}
