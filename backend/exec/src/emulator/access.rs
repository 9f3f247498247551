//! Runs memory instructions.

use super::alu::{read, read_uniform};
use super::instruction::{Data, Direction, Field, Place, Source, Space, Transfer};
use super::memory::Store;
use super::registers::{BOTH, Counter, FLAT_SCRATCH, M0, Name};
use super::wave::Machine;
use crate::ops::buffer::{Position, Resource, interleaved};
use crate::ops::lanes::transposed;
use crate::ops::{LANES, Lanes, Ty, lanes_of, mask_where, ones, sign_extend};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SCRATCH, SHARED_APERTURE, Stop};

/// What the lanes of an instruction share, and each lane's own part of its address.
struct Addresses {
    space: Space,
    lanes: Lanes,
    indices: Option<Lanes>,
    wide: bool,
    scalar: u64,
    resource: Option<Resource>,
    scratch: u64,
    /// Up to gfx8, M0 bounds a DS address.
    local_limit: u64,
    /// Southern Islands checks a DS base on its own, so that a negative one fails whatever the offset.
    failing: u64,
    wave_size: u64,
}

impl Addresses {
    /// Where a dword or less lies. Out of range, a load gives zero and a store does nothing.
    #[inline]
    fn at(&self, lane: usize, offset: i64, bytes: usize) -> Option<u64> {
        let sum = self.lanes[lane].wrapping_add(offset as u64);
        let private = |offset: u64| {
            Some(self.scratch.wrapping_add(interleaved(offset & ones(32), lane as u64, 4, self.wave_size)))
        };
        match (self.space, &self.resource) {
            (Space::Flat, _) if sum >> 32 == PRIVATE_APERTURE >> 32 => private(sum),
            (Space::Scratch, _) => private(sum.wrapping_add(self.scalar)),
            (Space::Local, _)
                if self.failing >> lane & 1 == 1 || (sum & ones(32)) + bytes as u64 > self.local_limit =>
            {
                None
            }
            (Space::Local, _) => Some(SHARED_APERTURE | sum & ones(32)),
            // Either part may be a negative offset, of which the resource holds only 48 bits.
            (_, Some(resource)) if self.wide => Some(sum.wrapping_add(resource.base + self.scalar) & ones(48)),
            (_, Some(resource)) => {
                let index = self.indices.as_ref().map(|indices| indices[lane] as u32);
                resource.address(
                    Position { index, offset: sum as u32, scalar_offset: self.scalar as u32, lane },
                    bytes as u32,
                )
            }
            _ => Some(sum.wrapping_add(self.scalar)),
        }
    }

    /// The places of some bytes, each with how many bytes come before it and how many it has. In private memory the lanes'
    /// dwords take turns, so an unaligned access falls apart.
    #[inline]
    fn pieces(&self, lane: usize, offset: i64, bytes: usize) -> impl Iterator<Item = (u64, usize, usize)> {
        let first = self.at(lane, offset, bytes);
        let straddles = first.is_some_and(|first| first as usize % 4 + bytes > 4);
        let (step, count) = if straddles { (1, bytes) } else { (bytes, 1) };
        let piece = move |byte: usize| {
            Some((if byte == 0 { first } else { self.at(lane, offset.wrapping_add(byte as i64), 1) }?, byte, step))
        };
        (0..count).filter_map(piece)
    }
}

impl Machine<'_, '_> {
    fn addresses(&mut self, transfer: &Transfer) -> Addresses {
        let (subtarget, registers) = (self.kernel.subtarget, &mut self.wave.registers);
        let mut lanes_from = |(first, bits): (usize, u32)| {
            let mut lanes = [0; LANES];
            read(
                registers,
                &Source::new(Place::Vector(first), Ty::Unsigned(bits as u8)),
                &mut lanes[..subtarget.wave_size],
            );
            lanes
        };
        let lanes = transfer.vector.map_or([0; LANES], &mut lanes_from);
        let (indices, resource) = match transfer.space {
            Space::Buffer { resource, index } => (
                index.map(|index| lanes_from((index, 32))),
                Some(Resource::new(
                    registers.wide_scalar(resource, 64),
                    registers.wide_scalar(resource + 2, 64),
                    &subtarget,
                )),
            ),
            _ => (None, None),
        };
        let scratch = registers.wide_scalar(FLAT_SCRATCH, 64);
        let checks_base = subtarget.generation() as u8 + 6 == 6 && transfer.space == Space::Local;
        let failing = if checks_base { registers.exec() & mask_where(&lanes, |base| base >> 31 != 0) } else { 0 };
        if failing != 0 {
            self.assumptions.insert("on gfx6, a DS access with a negative base reads 0 and writes nothing");
        }
        Addresses {
            failing,
            space: transfer.space,
            lanes,
            indices,
            wide: transfer.vector.is_some_and(|(_, bits)| bits == 64),
            scalar: transfer.scalar.map_or(0, |source| read_uniform(registers, &source)),
            resource,
            scratch: if subtarget.generation() as u8 + 6 <= 8 { SCRATCH + (scratch >> 32 << 8) } else { scratch },
            local_limit: if subtarget.generation() as u8 + 6 <= 8 { registers.scalars[M0].into() } else { u64::MAX },
            wave_size: subtarget.wave_size as u64,
        }
    }

    #[inline]
    fn load_at(&mut self, address: u64, bytes: usize, lane: usize) -> Result<u32, Stop> {
        let value = self.memory.load(address, bytes).or(is_local(address).then_some(0));
        value.ok_or_else(|| self.bad_access("loads from", address, lane))
    }

    #[inline]
    fn store_at(&mut self, address: u64, bytes: usize, value: u32, lane: usize) -> Result<(), Stop> {
        let store = Store { instruction: self.current as u32, item: self.wave.item(lane) };
        let stored = self.memory.store(address, bytes, value, store).or(is_local(address).then_some(()));
        stored.ok_or_else(|| self.bad_access("stores to", address, lane))
    }

    #[inline]
    fn load(&mut self, addresses: &Addresses, lane: usize, offset: i64, bytes: usize) -> Result<u32, Stop> {
        let mut pieces = addresses.pieces(lane, offset, bytes);
        pieces.try_fold(0, |value, (address, before, size)| {
            Ok(value | self.load_at(address, size, lane)? << (8 * before))
        })
    }

    #[inline]
    fn store(&mut self, addresses: &Addresses, lane: usize, offset: i64, bytes: usize, value: u32) -> Result<(), Stop> {
        let mut pieces = addresses.pieces(lane, offset, bytes);
        pieces.try_for_each(|(address, before, size)| self.store_at(address, size, value >> (8 * before), lane))
    }

    #[cold]
    fn bad_access(&self, verb: &str, address: u64, lane: usize) -> Stop {
        self.fault(&format!(
            "{verb} {}, in {}",
            self.memory.describe(address),
            self.wave.item(lane).describe(self.launch)
        ))
    }

    pub fn transfer(&mut self, transfer: &Transfer) -> Result<(), Stop> {
        let (addresses, active, data) = (self.addresses(transfer), self.wave.registers.exec(), transfer.data);
        let (size, field) =
            (data.bytes.min(4), data.half.map_or(Field::low(8 * data.bytes.min(4) as u32), Field::half));
        let at = |offset: i64, word: usize| offset.wrapping_add(4 * word as i64);
        let mut loaded = Vec::new();
        for &(offset, first) in &transfer.pieces {
            match transfer.direction {
                Direction::Store => {
                    for word in 0..data.registers() {
                        let values = *self.wave.registers.vector(first + word, field.halves());
                        lanes_of(active).try_for_each(|lane| {
                            self.store(&addresses, lane, at(offset, word), size, values[lane] >> field.shift)
                        })?;
                    }
                }
                Direction::Atomic { update, ty, expected, result } => {
                    let mut operands = [[0; LANES]; 2];
                    for (values, first) in operands
                        .iter_mut()
                        .zip([first, expected])
                        .take(1 + usize::from(update == gcndbg_isa::AtomicOp::Cmpswap))
                    {
                        read(
                            &mut self.wave.registers,
                            &Source::new(Place::Vector(first), Ty::Unsigned(8 * data.bytes as u8)),
                            values,
                        );
                    }
                    let mut old = vec![[0; LANES]; data.registers()];
                    for lane in lanes_of(active) {
                        for (word, old) in old.iter_mut().enumerate() {
                            old[lane] = self.load(&addresses, lane, at(offset, word), 4)?;
                        }
                        let whole = old.iter().rfold(0, |whole, word| whole << 32 | u64::from(word[lane]));
                        let element = |shift: u32| {
                            let [old, operand, expected] =
                                [whole, operands[0][lane], operands[1][lane]].map(|bits| bits >> shift & ty.mask());
                            crate::ops::atomic::apply(update, ty, old, operand, expected) << shift
                        };
                        let new = (0..8 * data.bytes as u32)
                            .step_by(ty.bits() as usize)
                            .fold(0, |new, shift| new | element(shift));
                        (0..old.len()).try_for_each(|word| {
                            self.store(&addresses, lane, at(offset, word), 4, (new >> (32 * word)) as u32)
                        })?;
                    }
                    loaded.extend(result.into_iter().flat_map(|result| (result..).zip(old.clone())));
                }
                _ => {
                    for word in 0..data.registers() {
                        let mut values = [0; LANES];
                        for lane in lanes_of(active) {
                            values[lane] = data.extended(self.load(&addresses, lane, at(offset, word), size)?);
                        }
                        loaded.push((first + word, values));
                    }
                }
            }
        }
        match transfer.direction {
            Direction::LoadToLds => {
                let start = u64::from(self.wave.registers.scalar(M0)).wrapping_add(transfer.pieces[0].0 as u64);
                let stride = if data.bytes > 4 { 16 } else { 4 };
                for (word, values) in loaded.drain(..) {
                    let slot = |lane: usize| {
                        SHARED_APERTURE | start.wrapping_add((lane * stride + 4 * word) as u64) & ones(32)
                    };
                    lanes_of(active).try_for_each(|lane| self.store_at(slot(lane), 4, values[lane], lane))?;
                }
            }
            Direction::TransposingLoad(bits) => {
                let whole: Lanes =
                    std::array::from_fn(|lane| u64::from(loaded[0].1[lane]) | u64::from(loaded[1].1[lane]) << 32);
                for lane in 0..LANES {
                    let element = |place| {
                        Some(transposed(lane, place, bits))
                            .map_or(0, |(source, from)| whole[source] >> (from as u32 * bits) & ones(bits))
                    };
                    let value = (0..64 / bits as usize).rfold(0, |value, place| value << bits | element(place));
                    (loaded[0].1[lane], loaded[1].1[lane]) = (value as u32, (value >> 32) as u32);
                }
            }
            _ => {}
        }

        let counter = self.count(transfer, &addresses, active, loaded.is_empty());
        let (registers, keeps) = (&mut self.wave.registers, data.half.is_some() && !self.kernel.subtarget.sramecc);
        for (index, values) in loaded {
            registers.expect(Name::Vector(index), if keeps { field.halves() } else { BOTH }, counter, self.current);
            let (own, register) =
                (if data.half.is_some() { 0xffff << field.shift } else { u32::MAX }, registers.vector_mut(index));
            lanes_of(active).for_each(|lane| {
                register[lane] = values[lane] << field.shift & own | if keeps { register[lane] & !own } else { 0 }
            });
        }
        Ok(())
    }

    /// Counts the instruction, and returns the counter that its result arrives on.
    fn count(&mut self, transfer: &Transfer, addresses: &Addresses, active: u64, returns_nothing: bool) -> Counter {
        let registers = &mut self.wave.registers;
        // From gfx10 on, stores have a counter of their own.
        let is_store = returns_nothing && !matches!(transfer.direction, Direction::LoadToLds);
        if transfer.space != Space::Local && !(is_store && self.kernel.subtarget.generation() as u8 + 6 >= 10) {
            registers.issue(Counter::Vector);
        }
        if matches!(transfer.space, Space::Local | Space::Flat) {
            registers.issue(Counter::Local);
        }
        let is_lds = transfer.space == Space::Local
            || (transfer.space == Space::Flat && lanes_of(active).any(|lane| is_local(addresses.lanes[lane])));
        if is_lds { Counter::Local } else { Counter::Vector }
    }

    pub fn scalar_load(
        &mut self,
        first: usize,
        data: Data,
        base: usize,
        through_resource: bool,
        offsets: &[Source],
    ) -> Result<(), Stop> {
        let (registers, size) = (&mut self.wave.registers, data.bytes.min(4));
        let offset = offsets.iter().fold(0_u64, |sum, offset| sum.wrapping_add(read_uniform(registers, offset)));
        let start = registers.wide_scalar(base, 64);
        let resource =
            through_resource.then(|| Resource::new(start, registers.wide_scalar(base + 2, 64), &self.kernel.subtarget));
        registers.issue(Counter::Scalar);
        for word in 0..data.registers() {
            let offset = offset.wrapping_add(4 * word as u64);
            let position = Position { index: None, offset: offset as u32, scalar_offset: 0, lane: 0 };
            let address =
                resource.map_or(Some(start.wrapping_add(offset)), |resource| resource.address(position, size as u32));
            // The scalar unit ignores the low bits.
            let value = address.map_or(Ok(0), |address| self.load_at(address & !(size as u64 - 1), size, 0))?;
            self.wave.registers.expect(Name::Scalar(first + word), BOTH, Counter::Scalar, self.current);
            self.wave.registers.scalars[first + word] = data.extended(value);
        }
        Ok(())
    }
}

impl Data {
    #[inline]
    fn extended(&self, value: u32) -> u32 {
        if self.signed { sign_extend(value.into(), 8 * self.bytes as u32) as u32 } else { value }
    }
}

fn is_local(address: u64) -> bool {
    address >> 32 == SHARED_APERTURE >> 32
}
