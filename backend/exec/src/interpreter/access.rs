//! The steps that make pointers and use them.

use gcndbg_passes::Flags;

use super::code::{Access, AccessKind, Reg, Target};
use super::compute::{exposed, resolved};
use super::findings::What;
use super::object::{Contents, Kind, Object};
use super::program::{FIRST_SMALL_ADDRESS, SMALL_GAP, flat};
use super::race::Actor;
use super::shadow::{Cell, Doubt, Shadow};
use super::wave::Machine;
use crate::layout::{self, CONSTANT, Leaf, PRIVATE};
use crate::ops::buffer::{Position, Resource};
use crate::ops::{Ty, lanes_of, ones, sign_extend};
use crate::runtime::dispatch::PRIVATE_APERTURE;
use crate::runtime::pages::Pages;
use crate::runtime::stop::{Limit, Stop};

const MOST_STACK_BYTES: u64 = 1 << 24;
const MOST_COPIED_BYTES: u64 = 1 << 24;

impl Machine<'_, '_> {
    fn actor(&self, lane: usize) -> Actor {
        Actor {
            item: self.wave.item(lane),
            lane,
            site: self.site,
            wave_size: self.kernel.subtarget.wave_size as u32,
            now: self.clock.now,
            wave_synchronized: self.wave.synchronized,
            group_synchronized: self.clock.group_synchronized,
            atomic: false,
            volatile: false,
            acquired: self.wave.acquired,
        }
    }

    pub fn offset(
        &mut self,
        sources: [Reg; 2],
        index_bits: u32,
        scale: u64,
        flags: Flags,
        pointer: &Leaf,
        result: Reg,
    ) {
        self.scratch.effort += self.wave.width as u64 / 4;
        let (ty, signed) = (pointer.ty, pointer.ty.signed());
        for lane in lanes_of(self.frame().active) {
            let (item, frame) = (self.wave.item(lane), self.wave.frame());
            let [base, index] = sources.map(|source| frame.get(source).cell(lane));
            let count = sign_extend(index.bits, index_bits);
            let bits = base.bits.wrapping_add((count as u64).wrapping_mul(scale)) & ty.mask();
            let mut broken = None;
            if !flags.is_empty() && count != 0 {
                let distance = i128::from(count) * i128::from(scale);
                let wraps =
                    |distance: i128| ty.saturate(i128::from(base.bits) + distance) != i128::from(base.bits) + distance;
                let unsigned = i128::from(count as u64 & ty.mask()).saturating_mul(scale.into()).min(1 << 100);
                let in_bounds = |machine: &mut Self, space| {
                    let object = machine.memory.object_at(flat(base.bits, space));
                    object.is_some_and(|(.., object)| {
                        [base.bits, bits].iter().all(|&end| object.reach(flat(end, space), 0).is_some())
                    })
                };
                broken = match pointer.space {
                    _ if flags.contains(Flags::NUW) && wraps(unsigned) => Some("nuw"),
                    Some(space) if flags.contains(Flags::INBOUNDS) && !in_bounds(self, space) => Some("inbounds"),
                    _ if flags.contains(Flags::NUSW) && (signed.saturate(distance) != distance || wraps(distance)) => {
                        Some("nusw")
                    }
                    _ => None,
                };
            }
            let shadow = if base.shadow.is_exact() && index.shadow.is_exact() && broken.is_none() {
                Shadow::EXACT
            } else {
                let what = |promise| What::Breaks(promise, vec![(count as u64, Ty::Signed(64))]);
                let cause = base.shadow.cause().max(index.shadow.cause());
                let cause = cause
                    .or_else(|| broken.map(|promise| self.memory.findings.poison(self.site, item, || what(promise))));
                let doubt = base.shadow.opening().1.max(index.shadow.opening().1);
                cause.map_or(Shadow::open(ty.mask(), doubt), |cause| Shadow::poison(cause, ty))
            };
            self.frame().get_mut(result).set(lane, Cell { bits, shadow });
        }
    }

    pub fn alloca(&mut self, size: u64, count: Reg, align: u64, result: Reg) -> Result<(), Stop> {
        let count =
            lanes_of(self.frame().active).map(|lane| self.decide(count, lane, "as its size")).max().unwrap_or(0);
        let size = size.saturating_mul(count);
        let free = self
            .memory
            .stack
            .last()
            .map_or(FIRST_SMALL_ADDRESS, |top| top.base - PRIVATE_APERTURE + top.end as u64 + SMALL_GAP);
        let address = free.next_multiple_of(align.max(256));
        if size > MOST_STACK_BYTES || address + size >= 1 << 31 {
            self.memory.findings.blamed.insert(self.wave.item(0));
            return Err(Stop::Limit(Limit::StackSize));
        }
        let kind = Kind::Stack(size.next_multiple_of(8) as i64);
        self.memory.stack.push(Object::new(
            kind,
            flat(address, PRIVATE),
            SMALL_GAP / 2,
            (0, size as i64),
            Contents::Undefined,
        ));
        self.frame().fill(result, |_, _| Cell::exact(address));
        Ok(())
    }

    /// An alloca holds undef when its life begins, and nothing that may be used after its end.
    pub fn lifetime(&mut self, pointer: Reg, begins: bool) {
        let (width, frame) = (self.wave.width, self.wave.frame());
        let (active, first) = (frame.active, frame.active.trailing_zeros() as usize);
        let address = flat(frame.get(pointer).lanes[first], PRIVATE);
        let shadow = match begins {
            true => Shadow::open(255, Doubt::Undef),
            false => {
                let what = || What::Words("ends the life of an alloca that is read later".into());
                Shadow::poison(self.memory.findings.poison(self.site, self.wave.item(first), what), Ty::Unsigned(8))
            }
        };
        let Some((true, _, object)) = self.memory.object_at(address) else { return };
        let Kind::Stack(stride) = object.kind else { return };
        if begins && active == ones(width as u32) {
            object.pages = Pages::default();
            return;
        }
        for (start, page) in object.pages.iter_mut() {
            let is_active = |place: usize| active >> ((start + place as i64) / stride).min(63) & 1 == 1;
            page.bytes
                .iter_mut()
                .enumerate()
                .filter(|(place, _)| is_active(*place))
                .for_each(|(_, byte)| byte.tag = shadow.tag(0));
        }
    }

    pub fn access(&mut self, access: &Access) {
        if access.volatile {
            self.clock.tick();
        }
        self.wave.used_atomics |= access.atomic;
        self.scratch.effort += (access.parts.len() * self.wave.width) as u64;
        let size = access.parts.last().map_or(0, |(leaf, _)| leaf.bit as usize / 8 + leaf.bytes());
        let writes = !matches!(access.kind, AccessKind::Load);
        for lane in lanes_of(self.frame().active) {
            let actor = Actor { atomic: access.atomic, volatile: access.volatile, ..self.actor(lane) };
            if access.enabled.is_some_and(|enabled| self.decide(enabled, lane, "as its mask") == 0) {
                continue;
            }
            let (whole, buffer) = match access.target {
                Target::Pointer(pointer, space) => {
                    let address = self.pointer(pointer, space, access.align, writes, &actor);
                    (self.memory.locate(address, size, writes, &actor), None)
                }
                Target::Buffer { resource, index, offset, scalar_offset } => {
                    let mut part = |reg| self.decide(reg, lane, "in its address");
                    let ([low, high], index) = (resource.map(&mut part), index.map(|index| part(index) as u32));
                    let at = Position {
                        index,
                        offset: part(offset) as u32,
                        scalar_offset: part(scalar_offset) as u32,
                        lane,
                    };
                    (None, Some((Resource::new(low, high, &self.kernel.subtarget), at)))
                }
            };
            for (number, (leaf, reg)) in access.parts.iter().enumerate() {
                let (frame, within) = (self.wave.frame(), leaf.bit / 8);
                // The outer `None` is out of a buffer's range, and the inner one is undefined.
                let spot = match buffer {
                    None => Some(whole.map(|spot| spot.after(within))),
                    Some((resource, at)) => {
                        // The range is checked for each dword as a whole.
                        let (dword, at) =
                            (within & !3, Position { offset: at.offset.wrapping_add(within as u32 & !3), ..at });
                        let address = resource.address(at, (size as u64 - dword).min(4) as u32);
                        address.map(|address| self.memory.locate(address + within % 4, leaf.bytes(), writes, &actor))
                    }
                };
                let cell = match (&access.kind, spot) {
                    (AccessKind::Store, Some(Some(spot))) => {
                        self.memory.store(spot, leaf.bytes(), stored(frame.get(*reg).cell(lane), leaf), &actor);
                        continue;
                    }
                    (AccessKind::Store, _) => continue,
                    (_, None) => Cell::exact(0),
                    (_, Some(None)) => Cell::open(0, leaf.ty, Doubt::Any),
                    (AccessKind::Load, Some(Some(spot))) => loaded(self.memory.load(spot, leaf, &actor), leaf),
                    (AccessKind::Update(update, operands), Some(Some(spot))) => {
                        let operands = operands[number].map(|operand| stored(frame.get(operand).cell(lane), leaf));
                        loaded(self.memory.update(spot, leaf, *update, operands, &actor), leaf)
                    }
                };
                frame.get_mut(*reg).set(lane, cell);
            }
        }
        self.wave.acquired |= access.acquires;
    }

    /// The flat address.
    #[inline]
    fn pointer(&mut self, pointer: Reg, space: u32, align: u64, writes: bool, actor: &Actor) -> u64 {
        let address = self.decide(pointer, actor.lane, "as its address");
        if address & (align - 1) != 0 {
            let words =
                || format!("promises an alignment of {align}, at an address that is {} past one", address % align);
            self.memory.findings.undefined(self.site, actor.item, || What::Words(words()));
        }
        if writes && space == CONSTANT {
            self.memory
                .findings
                .undefined(self.site, actor.item, || What::Words("writes to the constant address space".into()));
        }
        flat(address, space)
    }

    /// Returns how many steps it is worth.
    pub fn copy(
        &mut self,
        to: (Reg, u32),
        from: (Reg, Option<u32>),
        length: Reg,
        aligns: [u64; 2],
        may_overlap: bool,
    ) -> Result<u64, Stop> {
        let mut longest = 0;
        for lane in lanes_of(self.frame().active) {
            let (actor, length) = (self.actor(lane), self.decide(length, lane, "as its length"));
            if length > MOST_COPIED_BYTES {
                self.memory.findings.blamed.insert(actor.item);
                return Err(Stop::Limit(Limit::CopiedBytes(MOST_COPIED_BYTES)));
            }
            if length == 0 {
                continue;
            }
            longest = longest.max(length);
            let target = self.pointer(to.0, to.1, aligns[0], true, &actor);
            let source = from.1.map(|space| self.pointer(from.0, space, aligns[1], false, &actor));
            if !may_overlap && source.is_some_and(|source| (1..length).contains(&source.abs_diff(target))) {
                self.memory
                    .findings
                    .undefined(self.site, actor.item, || What::Words("copies between ranges that overlap".into()));
            }
            let leaves = layout::words(8 * length, if source.is_some() { 32 } else { 8 });
            let filler = self.frame().get(from.0).cell(lane);
            let mut read = |leaf: &Leaf| match source
                .map(|source| self.memory.locate(source.wrapping_add(leaf.bit / 8), leaf.bytes(), false, &actor))
            {
                Some(Some(spot)) => self.memory.load(spot, leaf, &actor),
                Some(None) => Cell::open(0, leaf.ty, Doubt::Any),
                None => filler,
            };
            let cells: Vec<_> = leaves.iter().map(&mut read).collect();
            for (leaf, cell) in leaves.iter().zip(cells) {
                if let Some(spot) = self.memory.locate(target.wrapping_add(leaf.bit / 8), leaf.bytes(), true, &actor) {
                    self.memory.store(spot, leaf.bytes(), cell, &actor);
                }
            }
        }
        Ok(longest / 4)
    }
}

/// The bits that fill up the last byte are unspecified.
#[inline]
fn stored(cell: Cell, leaf: &Leaf) -> Cell {
    let padding = ones(8 * leaf.bytes() as u32) & !leaf.ty.mask();
    match () {
        _ if leaf.space.is_some() => exposed(cell, leaf.ty),
        _ if padding == 0 || cell.shadow.cause().is_some() => cell,
        _ => {
            let (open, doubt) = cell.shadow.opening();
            Cell { shadow: Shadow::open(open | padding, doubt), ..cell }
        }
    }
}

#[inline]
fn loaded(cell: Cell, leaf: &Leaf) -> Cell {
    let (mask, bits) = (leaf.ty.mask(), cell.bits & leaf.ty.mask());
    match cell.shadow.cause() {
        Some(cause) => Cell { bits, shadow: Shadow::poison(cause, leaf.ty) },
        None if leaf.space.is_some() => resolved(cell),
        None if leaf.ty.bits().is_multiple_of(8) => cell,
        // LangRef leaves the result undefined unless a store of the same type wrote it.
        None if bits != cell.bits => Cell::open(bits, leaf.ty, Doubt::Undef),
        None => {
            let (open, doubt) = cell.shadow.opening();
            Cell { bits, shadow: Shadow::open(open & mask, doubt) }
        }
    }
}
