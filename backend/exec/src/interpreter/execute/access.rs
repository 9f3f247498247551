//! The micro-ops that make pointers and use them.

use gcndbg_passes::Flags;

use crate::interpreter::code::{Access, AccessKind, MemoryCopy, Offset, Reg, Target};
use crate::interpreter::execute::Interpreter;
use crate::interpreter::execute::compute::{as_integer, as_pointer};
use crate::interpreter::findings::Problem;
use crate::interpreter::memory::ObjectOffset;
use crate::interpreter::memory::object::{Contents, Object, ObjectKind};
use crate::interpreter::memory::race::Accessor;
use crate::interpreter::path::TermId;
use crate::interpreter::program::{FIRST_SMALL_ADDRESS, SMALL_GAP, flat};
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow};
use crate::layout::{self, CONSTANT, Leaf, PRIVATE};
use crate::ops::buffer::{Position, Resource};
use crate::ops::{Ty, lanes_of, ones, sign_extend};
use crate::runtime::dispatch::PRIVATE_APERTURE;
use crate::runtime::pages::{PAGE, Pages};
use crate::runtime::stop::{Limit, Stop};

const MOST_STACK_BYTES: u64 = 1 << 24;
const STACK_ALIGN: u64 = 16;
const MOST_COPIED_BYTES: u64 = 1 << 24;

/// Where the bytes of one lane's access lie.
enum Extent {
    /// Side by side in one object, from here on.
    Whole(ObjectOffset),
    /// In no object, which has made the run undefined.
    Undefined,
    /// Each dword has its own address, or is out of range.
    InBuffer(Resource, Position),
}

/// Where one lane goes through a buffer resource.
pub(super) struct PlaceInBuffer {
    pub resource: Resource,
    /// The resource's high 64 bits, which have its format.
    pub high_half: u64,
    pub position: Position,
}

impl Interpreter<'_, '_> {
    #[inline]
    pub(super) fn accessor(&self, lane: usize) -> Accessor {
        Accessor {
            item: self.wave.item(lane),
            lane,
            site: self.site,
            wave_size: self.kernel.subtarget.wave_size as u32,
            now: self.clock.now,
            wave_synchronized: self.wave.synchronized,
            group_synchronized: self.clock.group_synchronized,
            seen: self.wave.progress.seen.clone(),
            atomic: false,
            volatile: false,
            acquired: self.wave.acquired,
        }
    }

    pub fn offset(&mut self, offset: &Offset) {
        self.workspace.effort += self.wave.width as u64 / 4;
        let ty = offset.pointer.ty;
        for lane in lanes_of(self.frame().active) {
            let item = self.wave.item(lane);
            let base = self.frame().get(offset.base).lane(lane);
            let index = self.frame().get(offset.index).lane(lane);
            let count = sign_extend(index.bits, offset.index_bits);
            let bits = base.bits.wrapping_add((count as u64).wrapping_mul(offset.scale)) & ty.mask();
            let promises_something = !offset.flags.is_empty() && count != 0;
            let broken = if promises_something { self.broken_flag(offset, base.bits, count, bits) } else { None };
            let shadow = if base.shadow.is_exact() && index.shadow.is_exact() && broken.is_none() {
                Shadow::EXACT
            } else {
                let what = |promise| Problem::Breaks(promise, vec![(count as u64, Ty::Signed(64))]);
                let cause = base.shadow.cause().max(index.shadow.cause());
                let cause = cause
                    .or_else(|| broken.map(|promise| self.memory.findings.poison(self.site, item, || what(promise))));
                let reason = base.shadow.nondeterminism().max(index.shadow.nondeterminism());
                cause.map_or(Shadow::open(ty.mask(), reason), |cause| Shadow::poison(cause, ty))
            };
            self.frame().get_mut(offset.result).set(lane, LaneValue { bits, shadow });
        }
    }

    /// The flag of a `getelementptr` that is broken by going `count` elements from `base`, to `result`.
    #[inline]
    fn broken_flag(&mut self, offset: &Offset, base: u64, count: i64, result: u64) -> Option<&'static str> {
        let Offset { flags, scale, pointer: Leaf { ty, space, .. }, .. } = *offset;
        let distance = i128::from(count) * i128::from(scale);
        let unsigned_distance = i128::from(count as u64 & ty.mask()).saturating_mul(scale.into()).min(1 << 100);
        let wraps = |distance: i128| ty.saturate(i128::from(base) + distance) != i128::from(base) + distance;
        let mut is_in_bounds = |space| {
            let object = self.memory.object_at(flat(base, space));
            object.is_some_and(|(.., object)| {
                [base, result].iter().all(|&end| object.reach(flat(end, space), 0).is_some())
            })
        };
        if flags.contains(Flags::NUW) && wraps(unsigned_distance) {
            Some("nuw")
        } else if flags.contains(Flags::INBOUNDS) && space.is_some_and(|space| !is_in_bounds(space)) {
            Some("inbounds")
        } else if flags.contains(Flags::NUSW) && (ty.signed().saturate(distance) != distance || wraps(distance)) {
            Some("nusw")
        } else {
            None
        }
    }

    /// Adds an object to the stack, with a copy for each lane. All get the largest size that any lane asks for.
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
        self.wave.stack_bytes += size + align.max(STACK_ALIGN);
        self.memory.stack_bytes = self.memory.stack_bytes.map(|most| most.max(self.wave.stack_bytes));
        let kind = ObjectKind::Stack(size.next_multiple_of(8) as i64);
        self.memory.stack.push(Object::new(
            kind,
            flat(address, PRIVATE),
            SMALL_GAP / 2,
            (0, size as i64),
            Contents::Undefined,
        ));
        self.frame().fill(result, |_, _| LaneValue::exact(address));
        Ok(())
    }

    /// An alloca holds undef when its life begins, and nothing that may be used after its end.
    pub fn lifetime(&mut self, pointer: Reg, begins: bool) {
        let width = self.wave.width;
        let frame = self.wave.frame();
        let active = frame.active;
        let first = frame.active.trailing_zeros() as usize;
        let address = flat(frame.get(pointer).lanes[first], PRIVATE);
        let shadow = match begins {
            true => Shadow::open(255, Nondeterminism::Undef),
            false => {
                let what = || Problem::Other("ends the life of an alloca that is read later".into());
                Shadow::poison(self.memory.findings.poison(self.site, self.wave.item(first), what), Ty::Unsigned(8))
            }
        };
        let Some((true, _, object)) = self.memory.object_at(address) else { return };
        let ObjectKind::Stack(stride) = object.kind else { return };
        if begins && active == ones(width as u32) {
            object.pages = Pages::default();
            return;
        }
        for (start, page) in object.pages.iter_mut() {
            let is_active = |place: usize| active >> ((start + place as i64) / stride).min(63) & 1 == 1;
            (0..PAGE).filter(|&place| is_active(place)).for_each(|place| page.set_tag(place, shadow.tag(0)));
        }
    }

    /// Makes the access for each active lane in turn, in [whole words](super::words) where it can.
    pub fn access(&mut self, access: &Access) {
        if access.volatile {
            self.clock.tick();
        }
        if access.volatile || access.atomicity.is_some() {
            self.wave.polls += 1;
            self.memory.changes.get_or_insert(0);
        }
        self.wave.used_atomics |= access.atomic;
        self.memory.has_atomic_moves |= access.atomic && !matches!(access.kind, AccessKind::Atomic(..));
        self.workspace.effort += (access.parts.len() * self.wave.width) as u64;
        let size = access.parts.last().map_or(0, |(leaf, _)| leaf.bit as usize / 8 + leaf.bytes());
        let by_words = self.memory.ledger.is_none() && access.fills_words();
        if by_words {
            self.prepare_words(access, size);
        }
        let polls = self.barriers.has_any_in_lds() && !access.kind.writes();
        let mut moved = 0;
        for lane in lanes_of(self.frame().active) {
            let accessor = Accessor { atomic: access.atomic, volatile: access.volatile, ..self.accessor(lane) };
            if access.enabled.is_some_and(|enabled| self.decide(enabled, lane, "as its mask") == 0) {
                continue;
            }
            let extent = self.extent(access, size, &accessor);
            if polls && let Extent::Whole(start) = extent {
                self.barriers.poll(self.memory.address_of(start), &mut self.wave.progress);
            }
            if let Extent::Whole(start) = extent
                && by_words
                && !self.is_followed(lane)
                && self.move_words(access, start, size, &accessor)
            {
                moved |= 1 << lane;
            } else {
                self.access_parts(access, &extent, size, &accessor);
            }
        }
        if moved != 0 && !access.kind.writes() {
            self.unpack_words(access, moved);
        }
        self.wave.acquired |= access.acquires;
    }

    #[inline(always)]
    fn extent(&mut self, access: &Access, size: usize, accessor: &Accessor) -> Extent {
        let lane = accessor.lane;
        let writes = access.kind.writes();
        if let Target::Pointer(pointer, space) = access.target {
            let address = self.pointer(pointer, space, access.align, writes, accessor);
            return self.memory.locate(address, size, writes, accessor).map_or(Extent::Undefined, Extent::Whole);
        }
        let Some(PlaceInBuffer { resource, position, .. }) = self.place_in_buffer(access.target, lane) else {
            return Extent::Undefined;
        };
        let is_atomic = matches!(access.kind, AccessKind::Atomic(..));
        let address = resource.linear_address(position, size as u32).filter(|_| !is_atomic);
        let start = address.and_then(|address| self.memory.try_to_locate(address, size, writes, lane));
        start.map_or(Extent::InBuffer(resource, position), Extent::Whole)
    }

    /// `None` if the target is a pointer.
    #[inline(always)]
    pub(super) fn place_in_buffer(&mut self, target: Target, lane: usize) -> Option<PlaceInBuffer> {
        let Target::Buffer { resource, index, offset, scalar_offset } = target else { return None };
        let subtarget = &self.kernel.subtarget;
        let mut part = |reg| self.decide(reg, lane, "in its address");
        let [low, high] = resource.map(&mut part);
        let resource = match scalar_offset {
            Some(_) => Resource::new(low, high, index.is_some(), subtarget),
            None => Resource::for_scalar_load(low, high, subtarget),
        };
        let position = Position {
            index: index.map_or(0, &mut part) as u32,
            offset: part(offset),
            scalar_offset: scalar_offset.map_or(0, &mut part) as u32,
            lane,
        };
        Some(PlaceInBuffer { resource, high_half: high, position })
    }

    /// One lane's access of any kind, one part after the other.
    fn access_parts(&mut self, access: &Access, extent: &Extent, size: usize, accessor: &Accessor) {
        let lane = accessor.lane;
        let writes = access.kind.writes();
        for (number, (leaf, reg)) in access.parts.iter().enumerate() {
            let within = leaf.bit / 8;
            // The outer `None` is out of a buffer's range, and the inner one is undefined.
            let location = match *extent {
                Extent::Whole(start) => Some(Some(start.after(within))),
                Extent::Undefined => Some(None),
                Extent::InBuffer(resource, at) => {
                    // The range is checked for each dword as a whole.
                    let dword = within & !3;
                    let at = Position { offset: at.offset + dword, ..at };
                    let address = resource.address(at, (size as u64 - dword).min(4) as u32);
                    let align = size as u64;
                    if let (AccessKind::Atomic(..), 0, Some(address)) = (&access.kind, number, address)
                        && !address.is_multiple_of(align)
                    {
                        self.memory
                            .findings
                            .undefined(self.site, accessor.item, || Problem::Misaligned { align, address });
                    }
                    address.map(|address| self.memory.locate(address + within % 4, leaf.bytes(), writes, accessor))
                }
            };
            if let (0, Some(Some(location))) = (number, location) {
                self.note_access(location, lane, writes, Some(access));
            }
            let followed = if self.is_followed(lane) { location.flatten() } else { None };
            let is_generated = followed.is_some_and(|location| self.memory.is_as_generated(location));
            if let (Some(location), AccessKind::Store) = (followed, &access.kind) {
                let term = self.follow(|follower, at| follower.term(*reg, at)).flatten();
                self.follow_store(location, leaf, term);
            }
            if let (Some(_), Some(Some(location))) = (&self.memory.ledger, location) {
                self.enter_part(location, leaf, *reg, lane, &access.kind);
            }
            let frame = self.wave.frame();
            let held = match (&access.kind, location) {
                (AccessKind::Store, Some(Some(location))) => {
                    self.memory.store(location, leaf.bytes(), stored(frame.get(*reg).lane(lane), leaf), accessor);
                    continue;
                }
                (AccessKind::Store, _) => continue,
                (_, None) => LaneValue::exact(0),
                (_, Some(None)) => LaneValue::open(0, leaf.ty, Nondeterminism::Unspecified),
                (AccessKind::Load, Some(Some(location))) => loaded(self.memory.load(location, leaf, accessor), leaf),
                (AccessKind::Atomic(update, operands), Some(Some(location))) => {
                    self.memory.updates += 1;
                    let operands = operands[number].map(|operand| stored(frame.get(operand).lane(lane), leaf));
                    loaded(self.memory.update(location, leaf, *update, operands, accessor), leaf)
                }
            };
            frame.get_mut(*reg).set(lane, held);
            if let Some(location) = followed {
                let term = self.follow_load(location, leaf, held.bits, is_generated);
                self.follow(|follower, at| follower.set(at.depth, *reg, term));
            }
        }
    }

    /// An atomic counts as a load, and as a store of anything.
    #[cold]
    fn enter_part(&mut self, location: ObjectOffset, leaf: &Leaf, reg: Reg, lane: usize, kind: &AccessKind) {
        let data = match kind {
            AccessKind::Load => None,
            AccessKind::Store => Some(stored(self.frame().get(reg).lane(lane), leaf)),
            AccessKind::Atomic(..) => {
                self.enter_access(location, leaf, lane, None);
                Some(LaneValue::open(0, leaf.ty, Nondeterminism::AtomicOrder))
            }
        };
        self.enter_access(location, leaf, lane, data);
    }

    /// The flat address in a pointer, whose promises are checked on the way.
    #[inline]
    pub(super) fn pointer(&mut self, pointer: Reg, space: u32, align: u64, writes: bool, accessor: &Accessor) -> u64 {
        let address = self.decide(pointer, accessor.lane, "as its address");
        if address & (align - 1) != 0 {
            self.memory.findings.undefined(self.site, accessor.item, || Problem::Misaligned { align, address });
        }
        if writes && space == CONSTANT {
            self.memory
                .findings
                .undefined(self.site, accessor.item, || Problem::Other("writes to the constant address space".into()));
        }
        flat(address, space)
    }

    /// Copies or fills memory. Returns how many steps that is worth.
    pub fn copy(&mut self, copy: &MemoryCopy) -> Result<u64, Stop> {
        let MemoryCopy { to: (to, to_space), from, from_space, length, aligns, may_overlap } = *copy;
        let mut longest = 0;
        for lane in lanes_of(self.frame().active) {
            let accessor = self.accessor(lane);
            let length = self.decide(length, lane, "as its length");
            if length > MOST_COPIED_BYTES {
                self.memory.findings.blamed.insert(accessor.item);
                return Err(Stop::Limit(Limit::CopiedBytes(MOST_COPIED_BYTES)));
            }
            if length == 0 {
                continue;
            }
            longest = longest.max(length);
            let target = self.pointer(to, to_space, aligns[0], true, &accessor);
            let source = from_space.map(|space| self.pointer(from, space, aligns[1], false, &accessor));
            if !may_overlap && source.is_some_and(|source| (1..length).contains(&source.abs_diff(target))) {
                self.memory.findings.undefined(self.site, accessor.item, || {
                    Problem::Other("copies between ranges that overlap".into())
                });
            }
            let leaves = layout::words(8 * length, if source.is_some() { 32 } else { 8 });
            let filler = self.frame().get(from).lane(lane);
            let mut read = |leaf: &Leaf| match source {
                Some(source) => self.read_for_copy(source.wrapping_add(leaf.bit / 8), leaf, &accessor),
                None => (filler, None),
            };
            let values: Vec<_> = leaves.iter().map(&mut read).collect();
            for (leaf, piece) in leaves.iter().zip(values) {
                self.write_for_copy(target.wrapping_add(leaf.bit / 8), leaf, piece, &accessor);
            }
        }
        Ok(longest / 4)
    }

    /// Stores what [`Self::read_for_copy`] gives.
    pub(super) fn write_for_copy(
        &mut self,
        address: u64,
        leaf: &Leaf,
        (held, term): (LaneValue, Option<TermId>),
        accessor: &Accessor,
    ) {
        let Some(location) = self.memory.locate(address, leaf.bytes(), true, accessor) else { return };
        self.memory.store(location, leaf.bytes(), held, accessor);
        self.note_access(location, accessor.lane, true, None);
        self.enter_access(location, leaf, accessor.lane, Some(held));
        if self.is_followed(accessor.lane) {
            self.follow_store(location, leaf, term);
        }
    }

    /// One piece of a copy's source, with its term if the work-item is followed.
    pub(super) fn read_for_copy(
        &mut self,
        address: u64,
        leaf: &Leaf,
        accessor: &Accessor,
    ) -> (LaneValue, Option<TermId>) {
        let Some(location) = self.memory.locate(address, leaf.bytes(), false, accessor) else {
            return (LaneValue::open(0, leaf.ty, Nondeterminism::Unspecified), None);
        };
        self.note_access(location, accessor.lane, false, None);
        self.enter_access(location, leaf, accessor.lane, None);
        if !self.is_followed(accessor.lane) {
            return (self.memory.load(location, leaf, accessor), None);
        }
        let is_generated = self.memory.is_as_generated(location);
        let held = self.memory.load(location, leaf, accessor);
        (held, self.follow_load(location, leaf, held.bits, is_generated))
    }
}

/// A value as memory gets it. The bits that fill up its last byte are unspecified.
#[inline]
fn stored(held: LaneValue, leaf: &Leaf) -> LaneValue {
    let padding = ones(8 * leaf.bytes() as u32) & !leaf.ty.mask();
    if leaf.space.is_some() {
        return as_integer(held, leaf.ty);
    }
    if padding == 0 || held.shadow.cause().is_some() {
        return held;
    }
    let (open, reason) = held.shadow.open_bits();
    LaneValue { shadow: Shadow::open(open | padding, reason), ..held }
}

/// The value that some bytes of memory give a leaf.
#[inline]
pub fn loaded(held: LaneValue, leaf: &Leaf) -> LaneValue {
    let mask = leaf.ty.mask();
    let bits = held.bits & leaf.ty.mask();
    match held.shadow.cause() {
        Some(cause) => LaneValue { bits, shadow: Shadow::poison(cause, leaf.ty) },
        None if leaf.space.is_some() => as_pointer(held),
        None if leaf.ty.bits().is_multiple_of(8) => held,
        // LangRef leaves the result undefined unless a store of the same type wrote it.
        None if bits != held.bits => LaneValue::open(bits, leaf.ty, Nondeterminism::Undef),
        None => {
            let (open, reason) = held.shadow.open_bits();
            LaneValue { bits, shadow: Shadow::open(open & mask, reason) }
        }
    }
}
