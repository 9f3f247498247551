//! Runs memory instructions: FLAT, MUBUF and DS for each active lane, and SMEM for the wave.
//!
//! An access takes effect at once, a dword at a time. Waits and caches are for [checks](crate::checks).

use gcndbg_isa::{BitField, Select, Space, feature, sgpr};

use super::addresses::{Addresses, is_in_lds};
use super::machine::{Exception, Machine};
use super::memory::Store;
use super::operation::{Atomic, Data, Location, Smem, Source, Vmem, VmemKind};
use super::traffic::TouchKind;
use crate::ops::buffer::{Position, Resource};
use crate::ops::lanes::Transposition;
use crate::ops::matrix::Register;
use crate::ops::{LANES, Ty, atomic, lanes_of, ones, sign_extend};
use crate::runtime::dispatch::SHARED_APERTURE;
use crate::runtime::finding::FindingKind;

type Done<T = ()> = Result<T, Exception>;

impl Machine<'_, '_> {
    pub(super) fn vmem(&mut self, vmem: &Vmem) -> Done {
        if let Some(texel) = &vmem.texel {
            return self.texel(vmem, texel);
        }
        let addresses = Addresses::new(vmem, &mut self.wave.registers, &self.subtarget);
        if addresses.negative_bases != 0 {
            self.emulator.assume("on gfx6, a DS access with a negative base reads 0 and writes nothing");
        }
        for &(offset, first) in &vmem.pieces {
            self.check_bases(&addresses, offset)?;
            match vmem.kind {
                VmemKind::Store => self.store_registers(&addresses, offset, first, vmem.data)?,
                VmemKind::Atomic(atomic) => self.atomic(&addresses, offset, first, vmem.data, atomic)?,
                VmemKind::Load => {
                    for dword in 0..vmem.data.dwords() {
                        let values = self.load_dword(&addresses, offset, dword, vmem.data)?;
                        self.write_loaded(first + dword, &values, vmem.data);
                    }
                }
                VmemKind::LoadToLds => self.load_to_lds(&addresses, offset, vmem.data)?,
                VmemKind::AsyncLoad => self.async_load(&addresses, offset, first, vmem.data)?,
                VmemKind::AsyncStore => self.async_store(&addresses, offset, first, vmem.data)?,
                VmemKind::TransposingLoad(how) => self.load_transposed(&addresses, offset, first, vmem.data, how)?,
            }
        }
        Ok(())
    }

    /// Refuses an address that is right only if its parts are added in another way than the hardware's.
    fn check_bases(&self, addresses: &Addresses, offset: i64) -> Done {
        let active = self.wave.registers.exec();
        if let Some(lane) = addresses.stray_lane(active, offset) {
            let item = self.wave.item(lane).describe(self.launch);
            return Err(Exception::of_kind(
                FindingKind::Access,
                format!(
                    "goes to global memory at an address of LDS, in {item}: only a flat address that is in the aperture \
                 before its offset is added reaches LDS"
                ),
            ));
        }
        if self.subtarget.has(feature::SCRATCH_BASES_UNSIGNED)
            && let Some(lane) = addresses.overflowing_lane(active, offset)
        {
            let item = self.wave.item(lane).describe(self.launch);
            return Err(Exception::of_kind(
                FindingKind::Access,
                format!(
                    "has a negative base, in {item}: before gfx12, the SGPR and the VGPR of a scratch address are unsigned"
                ),
            ));
        }
        Ok(())
    }

    pub(super) fn smem(&mut self, smem: &Smem) -> Done {
        let registers = &mut self.wave.registers;
        let size = smem.data.bytes.min(4);
        // The scalar unit ignores the low bits of an address.
        let aligned = |value: u64| value & !(size as u64 - 1);
        let aligns_parts = self.subtarget.has(feature::SMEM_ALIGNS_BEFORE_ADDING);
        let part = |value: u64| if aligns_parts { aligned(value) } else { value };
        let base = part(registers.scalar(smem.base, 64));
        let soffset = smem.soffset.map_or(0, |source| registers.read_uniform(&source)) * smem.scale;
        let offset = part(soffset).wrapping_add(part(smem.offset as u64)) as i64;
        let resource =
            smem.is_buffer.then(|| Resource::for_scalar_load(base, registers.resource(smem.base)[1], &self.subtarget));
        if offset < 0 && !smem.is_buffer {
            self.emulator.assume("a scalar load may go below its base, which the manuals leave undefined");
        }
        let mut result = smem.result;
        for dword in 0..smem.data.dwords() {
            let offset = dword_offset(offset, dword);
            let address = match resource {
                Some(resource) => u64::try_from(offset).ok().and_then(|offset| {
                    let position = Position { index: 0, offset: aligned(offset), scalar_offset: 0, lane: 0 };
                    resource.address(position, size as u32)
                }),
                None => Some(base.wrapping_add_signed(offset)),
            };
            let value = address.map_or(Ok(0), |address| self.load_at(aligned(address), size, 0))?;
            self.wave.registers.write_scalar(result, 32, extended(value, smem.data).into());
            result = result.dword(1);
        }
        Ok(())
    }

    /// One dword of the data for each active lane.
    #[inline]
    fn load_dword(&mut self, addresses: &Addresses, offset: i64, dword: usize, data: Data) -> Done<Register> {
        let mut values = [0; LANES];
        for lane in lanes_of(self.wave.registers.exec()) {
            values[lane] = extended(self.load(addresses, lane, dword_offset(offset, dword), data.bytes.min(4))?, data);
        }
        Ok(values)
    }

    fn write_loaded(&mut self, index: usize, values: &Register, data: Data) {
        let active = self.wave.registers.exec();
        let register = self.wave.registers.vector(index);
        match d16_field(data) {
            None => lanes_of(active).for_each(|lane| register[lane] = values[lane]),
            Some(field) => {
                for lane in lanes_of(active) {
                    let kept = if self.subtarget.sramecc { 0 } else { register[lane] };
                    register[lane] = field.replace(kept.into(), values[lane].into()) as u32;
                }
            }
        }
    }

    fn store_registers(&mut self, addresses: &Addresses, offset: i64, first: usize, data: Data) -> Done {
        let shift = d16_field(data).map_or(0, |field| field.shift);
        let mut storing = self.wave.registers.exec();
        for lanes in addresses.collisions(storing, offset, data.bytes.min(4)) {
            storing = storing & !lanes | 1 << self.winner(lanes, first, data);
        }
        for dword in 0..data.dwords() {
            let values = *self.wave.registers.vector(first + dword);
            for lane in lanes_of(storing) {
                self.store(addresses, lane, dword_offset(offset, dword), data.bytes.min(4), values[lane] >> shift)?;
            }
        }
        Ok(())
    }

    /// The lane whose data stays, of some that store to one address.
    ///
    /// The hardware promises none. So the greatest data stays under an even seed, and the least under an odd one: if
    /// the lanes differ where the IR has one value, one of those two runs shows a wrong one.
    fn winner(&mut self, lanes: u64, first: usize, data: Data) -> usize {
        let shift = d16_field(data).map_or(0, |field| field.shift);
        let mut stored = [0_u128; LANES];
        for dword in 0..data.dwords() {
            let values = self.wave.registers.vector(first + dword);
            for lane in lanes_of(lanes) {
                let value = u64::from(values[lane] >> shift) & ones(8 * data.bytes as u32);
                stored[lane] |= u128::from(value) << (32 * dword);
            }
        }
        let least = lanes_of(lanes).min_by_key(|&lane| stored[lane]).unwrap_or(0);
        let greatest = lanes_of(lanes).max_by_key(|&lane| stored[lane]).unwrap_or(0);
        if stored[least] == stored[greatest] {
            return greatest;
        }
        self.emulator.has_chosen_among_lanes.set(true);
        if self.wave.registers.has_odd_seed() { least } else { greatest }
    }

    /// The lanes take their turns from the lowest.
    pub(super) fn atomic(
        &mut self,
        addresses: &Addresses,
        offset: i64,
        first: usize,
        data: Data,
        atomic: Atomic,
    ) -> Done {
        let bits = 8 * data.bytes as u32;
        let mut read = |first: usize| {
            let mut values = [0; LANES];
            self.wave.registers.read(&Source::new(Location::Vgpr(first), Ty::Unsigned(bits as u8)), &mut values);
            values
        };
        let operands = atomic.constant.map_or_else(|| read(first), |constant| [constant; LANES]);
        let expected = atomic.compare.map_or([0; LANES], read);
        let is_lds_float = addresses.space == Space::Lds && atomic.ty.format().is_some();
        let mode = self.wave.registers.mode;
        for lane in lanes_of(self.wave.registers.exec()) {
            let mut old = 0;
            for dword in 0..data.dwords() {
                old |= u64::from(self.load(addresses, lane, dword_offset(offset, dword), 4)?) << (32 * dword);
            }
            let mut new = 0;
            for shift in (0..bits).step_by(atomic.ty.bits() as usize) {
                let element = BitField::new(shift, atomic.ty.bits());
                let [old, operand, expected] = [old, operands[lane], expected[lane]].map(|bits| element.get(bits));
                new |= element.place(if is_lds_float {
                    atomic::apply_to_lds_float(atomic.op, atomic.ty, [old, operand], mode, &self.subtarget)
                } else {
                    atomic::apply(atomic.op, atomic.ty, old, operand, expected)
                });
            }
            for dword in 0..data.dwords() {
                self.store(addresses, lane, dword_offset(offset, dword), 4, (new >> (32 * dword)) as u32)?;
                if let Some(result) = atomic.result {
                    self.wave.registers.vector(result + dword)[lane] = (old >> (32 * dword)) as u32;
                }
            }
        }
        Ok(())
    }

    /// Each lane has a slot of 4 bytes after the address in M0, or of 16 for more than a dword. The offset counts on
    /// both sides.
    fn load_to_lds(&mut self, addresses: &Addresses, offset: i64, data: Data) -> Done {
        let start = u64::from(self.wave.registers.sgprs[sgpr::M0]).wrapping_add_signed(offset);
        let slot_size = if data.bytes > 4 { 16 } else { 4 };
        for dword in 0..data.dwords() {
            let values = self.load_dword(addresses, offset, dword, data)?;
            for lane in lanes_of(self.wave.registers.exec()) {
                let address = start.wrapping_add((lane * slot_size + 4 * dword) as u64) & ones(32);
                self.store_at(SHARED_APERTURE | address, 4, values[lane], lane)?;
            }
        }
        Ok(())
    }

    /// The offset counts on both sides. A lane whose address lies past all of LDS is taken to load nothing.
    fn async_load(&mut self, addresses: &Addresses, offset: i64, lds: usize, data: Data) -> Done {
        let starts = *self.wave.registers.vector(lds);
        let bytes = data.bytes.min(4);
        for lane in lanes_of(self.wave.registers.exec()) {
            let start = u64::from(starts[lane].wrapping_add(offset as u32));
            if start >= self.subtarget.lds_bytes() {
                continue;
            }
            for dword in 0..data.dwords() {
                let value = self.load(addresses, lane, dword_offset(offset, dword), bytes)?;
                self.store_at(SHARED_APERTURE | (start + 4 * dword as u64), bytes, value, lane)?;
            }
        }
        Ok(())
    }

    fn async_store(&mut self, addresses: &Addresses, offset: i64, lds: usize, data: Data) -> Done {
        let starts = *self.wave.registers.vector(lds);
        let bytes = data.bytes.min(4);
        for lane in lanes_of(self.wave.registers.exec()) {
            for dword in 0..data.dwords() {
                let offset = dword_offset(offset, dword);
                let address = u64::from(starts[lane].wrapping_add(offset as u32));
                let value = self.load_at(SHARED_APERTURE | address, bytes, lane)?;
                self.store(addresses, lane, offset, bytes, value)?;
            }
        }
        Ok(())
    }

    fn load_transposed(
        &mut self,
        addresses: &Addresses,
        offset: i64,
        first: usize,
        data: Data,
        how: Transposition,
    ) -> Done {
        let mut loaded = [0; LANES];
        for dword in 0..data.dwords() {
            let values = self.load_dword(addresses, offset, dword, data)?;
            loaded.iter_mut().zip(values).for_each(|(all, value)| *all |= u128::from(value) << (32 * dword));
        }
        let mut results = [0; LANES];
        lanes_of(self.wave.registers.exec()).for_each(|lane| results[lane] = how.gather(lane, |from| loaded[from]));
        for dword in 0..data.dwords() {
            self.write_loaded(first + dword, &results.map(|result| (result >> (32 * dword)) as u32), data);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn load(&mut self, addresses: &Addresses, lane: usize, offset: i64, bytes: usize) -> Done<u32> {
        let mut value = 0;
        for (address, before, size) in addresses.places(lane, offset, bytes) {
            value |= self.load_at(address, size, lane)? << (8 * before);
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn store(&mut self, addresses: &Addresses, lane: usize, offset: i64, bytes: usize, value: u32) -> Done {
        let mut places = addresses.places(lane, offset, bytes);
        places.try_for_each(|(address, before, size)| self.store_at(address, size, value >> (8 * before), lane))
    }

    /// Past the end of LDS, the hardware reads zeros.
    #[inline]
    pub(super) fn load_at(&mut self, address: u64, bytes: usize, lane: usize) -> Done<u32> {
        match self.memory.load(address, bytes) {
            Some(value) => Ok(self.memory.traffic.load(address, bytes, lane, value)),
            None if is_in_lds(address) => Ok(0),
            None => Err(self.bad_access("loads from", address, lane)),
        }
    }

    /// Past the end of LDS, the hardware drops the store.
    #[inline]
    pub(super) fn store_at(&mut self, address: u64, bytes: usize, value: u32, lane: usize) -> Done {
        let store = Store { line: self.line, item: self.wave.item(lane) };
        let kind = match self.memory.store(address, bytes, value, store) {
            Some(old) => TouchKind::Store { old, new: value & ones(8 * bytes as u32) as u32 },
            None if is_in_lds(address) => TouchKind::Dropped,
            None => return Err(self.bad_access("stores to", address, lane)),
        };
        self.memory.traffic.store(address, bytes, lane, kind);
        Ok(())
    }

    #[cold]
    fn bad_access(&self, verb: &str, address: u64, lane: usize) -> Exception {
        let item = self.wave.item(lane).describe(self.launch);
        let (kind, place) = self.memory.describe(address);
        Exception::of_kind(kind, format!("{verb} {place}, in {item}"))
    }
}

fn dword_offset(offset: i64, dword: usize) -> i64 {
    offset.wrapping_add(4 * dword as i64)
}

fn d16_field(data: Data) -> Option<BitField> {
    Select::Word(data.d16?).bits()
}

/// A loaded value as its register gets it.
#[inline]
fn extended(value: u32, data: Data) -> u32 {
    if data.is_signed { sign_extend(value.into(), 8 * data.bytes as u32) as u32 } else { value }
}
