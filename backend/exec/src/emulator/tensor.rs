//! Runs gfx1250's tensor copies, which the wave makes as a whole. They count as lane 0's accesses.

use std::ops::Range;

use gcndbg_isa::Direction;

use super::machine::{Exception, Machine};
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
        Ok(())
    }

    fn copy(&mut self, from: u64, to: u64, bytes: usize) -> Result<(), Exception> {
        let value = self.load_at(from, bytes, 0)?;
        self.store_at(to, bytes, value, 0)
    }
}
