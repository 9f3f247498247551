//! gfx1250's tensor copies, which the wave makes as a whole. They count as accesses of its first active lane.

use gcndbg_isa::Direction;

use super::Interpreter;
use super::compute::as_pointer;
use crate::interpreter::code::Reg;
use crate::interpreter::fences::Sync;
use crate::interpreter::memory::race::Accessor;
use crate::interpreter::program::flat;
use crate::interpreter::shadow::{LaneValue, Nondeterminism};
use crate::layout::{LOCAL, Leaf};
use crate::ops::Ty;
use crate::ops::tensor::{BARRIER_ADDRESS_DWORD, BARRIER_REACH, DWORDS, Element, LDS_ADDRESS_DWORD, Tile};
use crate::runtime::stop::Stop;

impl Interpreter<'_, '_> {
    pub(super) fn tensor_copy(&mut self, direction: Direction, descriptor: &[Reg]) -> Result<(), Stop> {
        let lane = self.frame().active.trailing_zeros() as usize;
        let accessor = self.accessor(lane);
        let mut dwords = [0; DWORDS];
        for (position, &reg) in descriptor.iter().enumerate() {
            let held = self.frame().get(reg).lane(lane);
            let held =
                if matches!(position, LDS_ADDRESS_DWORD | BARRIER_ADDRESS_DWORD) { as_pointer(held) } else { held };
            dwords[position] = self.memory.findings.decide(held, self.site, accessor.item, "in its descriptor") as u32;
        }
        let tile = Tile::new(&dwords, direction).map_err(|what| self.unmodelled(what))?;
        self.sync(Sync::TensorCopy);
        // The descriptor has only a size. A generated float is as good an integer as any, so that is what is asked for.
        let ty = match tile.element_bytes {
            1 => Ty::Unsigned(8),
            2 => Ty::F16,
            4 => Ty::F32,
            _ => Ty::F64,
        };
        let leaf = Leaf::plain(0, ty);
        for Element { global, lds } in tile.elements() {
            self.workspace.effort += 2;
            let lds = flat(lds, LOCAL);
            match (direction, global) {
                (Direction::ToLds, None) => self.store_element(lds, &leaf, LaneValue::exact(0), &accessor),
                (Direction::ToLds, Some(global)) => self.copy_element(global, lds, &leaf, &accessor),
                (Direction::FromLds, None) => {}
                (Direction::FromLds, Some(global)) => self.copy_element(lds, global, &leaf, &accessor),
            }
        }
        if let Some(low_bits) = tile.barrier {
            let barrier = self.memory.written_in_lds(low_bits, BARRIER_REACH);
            let barrier =
                barrier.ok_or_else(|| self.unmodelled("a barrier in LDS that its address does not single out"))?;
            self.arrive_at(barrier, 1, lane);
        }
        Ok(())
    }

    fn copy_element(&mut self, from: u64, to: u64, leaf: &Leaf, accessor: &Accessor) {
        let held = match self.memory.locate(from, leaf.bytes(), false, accessor) {
            Some(location) => self.memory.load(location, leaf, accessor),
            None => LaneValue::open(0, leaf.ty, Nondeterminism::Unspecified),
        };
        self.store_element(to, leaf, held, accessor);
    }

    fn store_element(&mut self, to: u64, leaf: &Leaf, held: LaneValue, accessor: &Accessor) {
        let Some(location) = self.memory.locate(to, leaf.bytes(), true, accessor) else { return };
        self.memory.store(location, leaf.bytes(), held, accessor);
        if self.is_followed(accessor.lane) {
            self.follow_store(location, leaf, None);
        }
    }
}
