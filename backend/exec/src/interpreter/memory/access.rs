//! Loads, stores and atomics on the bytes of an object. Each is held to the rules of the [race detector](super::race).

use gcndbg_isa::AtomicOp;

use super::float_sum::FloatSum;
use super::object::ObjectKind;
use super::page::{Page, Span};
use super::race::{AccessRecord, Accessor, Conflict};
use super::{Memory, ObjectOffset};
use crate::interpreter::findings::Problem;
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow, bytes_with};
use crate::layout::Leaf;
use crate::ops::{Format, Ty, atomic, ones};
use crate::runtime::barriers::LDS_BARRIER_BYTES;
use crate::runtime::dispatch::SHARED_APERTURE;

const BYTE: Ty = Ty::Unsigned(8);
/// How many late writes to one byte are kept before the latest, which together stand for all.
const MOST_LATE_WRITES: usize = 8;
const MOST_LATE_ATOMICS: usize = 1;

/// The conflicts of a read, over all its bytes.
struct Conflicts {
    /// The last one that bears on the value.
    last: Conflict,
    may_be_ordered: bool,
}

impl Conflicts {
    #[inline]
    fn add(&mut self, conflict: Conflict) {
        match conflict {
            Conflict::None => {}
            Conflict::MaybeOrdered => self.may_be_ordered = true,
            Conflict::AtomicOrder | Conflict::Race(_) => self.last = conflict,
        }
    }
}

impl Memory<'_> {
    pub fn load(&mut self, at: ObjectOffset, leaf: &Leaf, accessor: &Accessor) -> LaneValue {
        let (value, conflict) = self.read(at, leaf, accessor);
        self.after_conflict(value, conflict, leaf.ty, accessor)
    }

    /// Has some bytes remember a read. Returns whether it may conflict with a write.
    #[inline(always)]
    pub fn note_read(&mut self, at: ObjectOffset, size: usize, accessor: &Accessor) -> bool {
        let mut may_conflict = !self.known_late_writes.is_empty();
        let object = self.object_mut(at);
        if at.on_stack || !object.writable {
            return false;
        }
        object.each_page(at.offset, size, |page, places| {
            page.reads.add(places, accessor);
            may_conflict |= page.writes.as_ref().is_some_and(|writes| !accessor.follows(writes.of_page));
        });
        may_conflict
    }

    #[inline]
    pub fn store(&mut self, at: ObjectOffset, size: usize, value: LaneValue, accessor: &Accessor) {
        self.write(at, size, value, accessor, None);
    }

    /// Does an atomic operation, and returns the old value.
    pub fn update(
        &mut self,
        at: ObjectOffset,
        leaf: &Leaf,
        op: AtomicOp,
        [operand, expected]: [LaneValue; 2],
        accessor: &Accessor,
    ) -> LaneValue {
        let (old, conflict) = self.read(at, leaf, accessor);
        let bits = atomic::apply(op, leaf.ty, old.bits, operand.bits, expected.bits);
        let inputs = if op == AtomicOp::Swap { &[operand][..] } else { &[old, operand, expected] };
        let inexact = inputs.iter().map(|input| input.shadow).filter(|shadow| !shadow.is_exact());
        // The hardware's float atomics may flush denormals, and round differently in another order.
        let has_special_value = |format: Format| {
            [old.bits, operand.bits, bits].iter().any(|&bits| format.is_denormal(bits) || format.is_nan(bits))
        };
        let own_reason = match (op, leaf.ty.format()) {
            (AtomicOp::Swap | AtomicOp::Cmpswap, _) | (_, None) => None,
            (AtomicOp::Add | AtomicOp::Sub, _) if conflict == Conflict::AtomicOrder => {
                Some(Nondeterminism::AtomicOrder)
            }
            (_, Some(format)) => has_special_value(format).then_some(Nondeterminism::Rounding),
        };
        let reason = inexact.clone().map(|shadow| shadow.nondeterminism()).max().max(own_reason);
        let shadow = match inexact.filter_map(|shadow| shadow.cause()).max() {
            Some(cause) => Shadow::poison(cause, leaf.ty),
            None => reason.map_or(Shadow::EXACT, |reason| Shadow::open(leaf.ty.mask(), reason)),
        };
        let shadow = match (op, leaf.ty.format()) {
            (AtomicOp::Add | AtomicOp::Sub, Some(format)) => {
                let is_ordered = conflict != Conflict::AtomicOrder;
                self.add_to_float_sum(at, [old, operand], bits, is_ordered, format).unwrap_or(shadow)
            }
            _ => shadow,
        };
        self.atomic_ops.insert(accessor.site, op);
        self.write(at, leaf.bytes(), LaneValue { bits, shadow }, accessor, Some(op));
        self.after_conflict(old, conflict, leaf.ty, accessor)
    }

    /// Changes a barrier in LDS. That races with nothing, since waves wait for it with plain loads.
    pub fn set_barrier(&mut self, at: ObjectOffset, bits: u64) {
        let shadow = Shadow::open(atomic::BARRIER_PENDING.mask(), Nondeterminism::AtomicOrder);
        self.updates += 1;
        self.changes = self.changes.map(|changes| changes + 1);
        self.object_mut(at).each_span(at.offset, LDS_BARRIER_BYTES as usize, |page, span, before| {
            page.set(span, LaneValue { bits: bits >> (8 * before), shadow: shadow.map(|plane| plane >> (8 * before)) });
        });
    }

    /// The shadow of a float's new `bits` after an atomic addition, if they have bounds.
    fn add_to_float_sum(
        &mut self,
        at: ObjectOffset,
        [old, operand]: [LaneValue; 2],
        bits: u64,
        is_ordered: bool,
        format: Format,
    ) -> Option<Shadow> {
        let address = self.address_of(at);
        let is_current = |sum: &FloatSum| sum.left.bits == old.bits && sum.left.shadow == old.shadow;
        let earlier = self.float_sums.remove(&address).filter(is_current).or_else(|| FloatSum::of(old, format))?;
        let sum = earlier.after(operand, bits, is_ordered, format)?;
        self.float_sums.insert(address, sum);
        Some(sum.left.shadow)
    }

    /// What a read gives, in view of its conflict.
    fn after_conflict(&mut self, value: LaneValue, conflict: Conflict, ty: Ty, accessor: &Accessor) -> LaneValue {
        match conflict {
            Conflict::None | Conflict::MaybeOrdered => value,
            _ if value.shadow.cause().is_some() => value,
            Conflict::AtomicOrder => LaneValue::open(value.bits, ty, Nondeterminism::AtomicOrder),
            Conflict::Race(other) => {
                let cause = self.findings.poison(accessor.site, accessor.item, || Problem::Races(Some(other)));
                LaneValue { shadow: Shadow::poison(cause, ty), ..value }
            }
        }
    }

    fn read(&mut self, at: ObjectOffset, leaf: &Leaf, accessor: &Accessor) -> (LaneValue, Conflict) {
        let size = leaf.bytes();
        let may_conflict = self.note_read(at, size, accessor);
        self.generate_leaf(at, leaf, accessor);
        let conflict = if may_conflict { self.conflict_of_read(at, size, accessor) } else { Conflict::None };
        (self.contents(at, size), conflict)
    }

    /// Has the supply make up those bytes of some leaves that are fresh. The leaves lie in `size` bytes from `start`.
    #[inline(always)]
    pub fn generate<'leaf>(
        &mut self,
        start: ObjectOffset,
        size: usize,
        leaves: impl Iterator<Item = &'leaf Leaf>,
        accessor: &Accessor,
    ) {
        let mut fresh = 0;
        self.object_mut(start).each_page(start.offset, size, |page, places| {
            fresh |= page.fresh >> places.start & ones(places.len() as u32);
        });
        if fresh != 0 {
            leaves.for_each(|leaf| self.generate_leaf(start.after(leaf.bit / 8), leaf, accessor));
        }
    }

    #[inline]
    fn generate_leaf(&mut self, at: ObjectOffset, leaf: &Leaf, accessor: &Accessor) {
        let Self { objects, supply, .. } = self;
        if at.on_stack {
            return;
        }
        let object = &mut objects[at.index];
        let address = object.base.wrapping_add(at.offset as u64);
        object.each_span(at.offset, leaf.bytes(), |page, span, before| {
            if page.fresh & span.bits() != 0 {
                page.generate(span, supply.value(accessor.site, leaf, address, accessor.item) >> (8 * before));
            }
        });
    }

    /// What up to a word of bytes hold, once they are generated.
    #[inline(always)]
    pub fn contents(&mut self, at: ObjectOffset, size: usize) -> LaneValue {
        let mut value = LaneValue::default();
        self.object_mut(at).each_span(
            at.offset,
            size,
            #[inline(always)]
            |page, span, before| {
                let part = page.get(span);
                value.bits |= part.bits << (8 * before);
                value.shadow = value.shadow.beside(part.shadow.map(|plane| plane << (8 * before)));
            },
        );
        value
    }

    fn conflict_of_read(&mut self, at: ObjectOffset, size: usize, accessor: &Accessor) -> Conflict {
        let mut conflicts = Conflicts { last: Conflict::None, may_be_ordered: false };
        self.object_mut(at).each_page(at.offset, size, |page, places| {
            let Some(writes) = &page.writes else { return };
            places.for_each(|place| {
                conflicts.add(accessor.conflict_with_writes(writes.records[place], writes.sites[place]))
            });
        });
        if !self.known_late_writes.is_empty() {
            let is_in_lds = self.address_of(at) >= SHARED_APERTURE;
            let offsets = at.offset..at.offset + size as i64;
            for writer in offsets.filter_map(|offset| self.known_late_writes.get(&(at.index, offset))).flatten() {
                // Each workgroup has its own LDS.
                if !is_in_lds || writer.item.group() == accessor.item.group() {
                    conflicts.add(accessor.conflict_with_late_write(writer));
                }
            }
        }
        if conflicts.may_be_ordered {
            self.findings.open_choice(accessor.site, accessor.item, || Problem::MayRace);
        }
        conflicts.last
    }

    /// `atomic_op` is set if the value comes from an atomic operation on the old one.
    #[inline]
    fn write(
        &mut self,
        at: ObjectOffset,
        size: usize,
        new: LaneValue,
        accessor: &Accessor,
        atomic_op: Option<AtomicOp>,
    ) {
        let Self { objects, stack, late_writes, findings, atomic_ops, changes, .. } = self;
        let object = if at.on_stack { &mut stack[at.index] } else { &mut objects[at.index] };
        if let ObjectKind::Hostcall = object.kind {
            return;
        }
        let mut race_cause = None;
        object.each_span(at.offset, size, |page, span, before| {
            let mut new =
                LaneValue { bits: new.bits >> (8 * before), shadow: new.shadow.map(|plane| plane >> (8 * before)) };
            if let Some(changes) = changes {
                *changes += u64::from((page.get(span).bits ^ new.bits) & ones(8 * span.count as u32) != 0);
            }
            if at.on_stack {
                return page.set(span, new);
            }
            // An atomic's carry may change a byte in one order and not in another.
            let changing = if atomic_op.is_some() { u64::MAX } else { changing_bytes(page, span, new) };
            let writes = page.writes.get_or_insert_default();
            writes.of_page = accessor.added_to_page(writes.of_page);
            // Most bytes of a word have been accessed together, so what holds for one record is kept for the next.
            let mut last = AccessRecord::default();
            let mut is_ordered = true;
            let mut record = accessor.added_to(last);
            let follows_reads = page.reads.are_followed(span.places(), accessor);
            for (index, place) in span.places().enumerate() {
                let earlier = writes.records[place];
                let earlier_site = std::mem::replace(&mut writes.sites[place], accessor.site);
                if earlier.without_silence() != last {
                    last = earlier.without_silence();
                    is_ordered = accessor.follows_writes(earlier);
                    record = accessor.added_to(earlier);
                }
                if changing >> (8 * index) & 1 == 0 && page.fresh >> place & 1 == 0 {
                    // A reader that is ordered with neither write must still be told of the one that changed the byte.
                    let repeats_own_write =
                        is_ordered && earlier.exists() && !earlier.is_silent() && earlier.item == accessor.item;
                    if !repeats_own_write {
                        writes.records[place] = record.silent_if(is_ordered || earlier.is_silent());
                    }
                    continue;
                }
                writes.records[place] = record;
                if !is_ordered {
                    let both_atomic = accessor.atomic && earlier.is_atomic();
                    let commutes = |op| atomic::commutes(op) && atomic_ops.get(&earlier_site) == Some(&op);
                    if !both_atomic && !accessor.acquired {
                        let race = || Problem::Races(Some(earlier_site));
                        let cause =
                            race_cause.get_or_insert_with(|| findings.poison(accessor.site, accessor.item, race));
                        new.shadow.set_tag(index, Shadow::poison(*cause, BYTE).tag(0));
                    } else if !(both_atomic && atomic_op.is_some_and(commutes)) {
                        new.shadow.set_tag(index, Shadow::open(BYTE.mask(), Nondeterminism::AtomicOrder).tag(0));
                    }
                }
                if !follows_reads && !accessor.follows(page.reads.of(place)) {
                    let writers = late_writes.entry((at.index, at.offset + (before + index) as i64)).or_default();
                    writers.truncate(if accessor.atomic { MOST_LATE_ATOMICS } else { MOST_LATE_WRITES });
                    writers.push(accessor.clone());
                }
            }
            page.fresh &= !span.bits();
            page.set(span, new);
        });
    }
}

/// All the bits of each byte that a store may change.
#[inline]
fn changing_bytes(page: &Page, span: Span, new: LaneValue) -> u64 {
    let old = page.get(span);
    let differing = bytes_with(old.bits ^ new.bits);
    if old.shadow.is_exact() && new.shadow.is_exact() {
        return differing;
    }
    let may_change = |&index: &usize| {
        let tag = new.shadow.tag(index);
        // Which NaN an operation gives is open, and here it is up to the host.
        !Shadow::are_alike(tag, old.shadow.tag(index))
            || (differing >> (8 * index) & 1 == 1 && !Shadow::allows_any_nan(tag))
    };
    (0..span.count).filter(may_change).fold(0, |bytes, index| bytes | BYTE.mask() << (8 * index))
}
