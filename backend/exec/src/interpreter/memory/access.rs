//! Loads, stores and atomics on the bytes of an object. Each is held to the rules of the [race detector](super::race).

use gcndbg_isa::AtomicOp;

use super::float_sum::FloatSum;
use super::object::Byte;
use super::race::{Accessor, Conflict};
use super::{Memory, ObjectOffset};
use crate::interpreter::findings::Problem;
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow};
use crate::layout::Leaf;
use crate::ops::{Format, Ty, atomic, ones};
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
    #[inline]
    pub fn load(&mut self, at: ObjectOffset, leaf: &Leaf, accessor: &Accessor) -> LaneValue {
        let (value, conflict) = self.read(at, leaf, accessor);
        self.after_conflict(value, conflict, leaf.ty, accessor)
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

    #[inline]
    fn read(&mut self, at: ObjectOffset, leaf: &Leaf, accessor: &Accessor) -> (LaneValue, Conflict) {
        let Self { objects, stack, supply, .. } = self;
        let object = if at.on_stack { &mut stack[at.index] } else { &mut objects[at.index] };
        let address = object.base.wrapping_add(at.offset as u64);
        let may_race = object.writable && !at.on_stack;
        let mut value = LaneValue::default();
        let mut conflicts = Conflicts { last: Conflict::None, may_be_ordered: false };
        let mut generated = None;
        object.each_page(at.offset, leaf.bytes(), |page, places, before| {
            for (index, place) in (before..).zip(places) {
                let byte = &mut page.bytes[place];
                if page.fresh >> place & 1 == 1 {
                    let bits =
                        *generated.get_or_insert_with(|| supply.value(accessor.site, leaf, address, accessor.item));
                    byte.value = (bits >> (8 * index)) as u8;
                    page.initial[place] = byte.value;
                    page.fresh &= !(1 << place);
                }
                value.bits |= u64::from(byte.value) << (8 * index);
                if byte.tag[0] != 0 {
                    value.shadow = value.shadow.beside(Shadow::of_tag(byte.tag, index));
                }
                if may_race {
                    conflicts.add(accessor.conflict_with_writes(byte.written, byte.site));
                    byte.read = accessor.added_to(byte.read);
                }
            }
        });
        if may_race && !self.known_late_writes.is_empty() {
            let offsets = at.offset..at.offset + leaf.bytes() as i64;
            for writer in offsets.filter_map(|offset| self.known_late_writes.get(&(at.index, offset))).flatten() {
                // Each workgroup has its own LDS.
                if address < SHARED_APERTURE || writer.item.group() == accessor.item.group() {
                    conflicts.add(accessor.conflict_with_late_write(writer));
                }
            }
        }
        if conflicts.may_be_ordered {
            self.findings.open_choice(accessor.site, accessor.item, || Problem::MayRace);
        }
        (value, conflicts.last)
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
        let Self { objects, stack, late_writes, findings, atomic_ops, .. } = self;
        let object = if at.on_stack { &mut stack[at.index] } else { &mut objects[at.index] };
        let mut race_cause = None;
        object.each_page(at.offset, size, |page, places, before| {
            let fresh = page.fresh;
            page.fresh &= !(ones(places.len() as u32) << places.start);
            for (index, place) in (before..).zip(places) {
                let byte = &mut page.bytes[place];
                let earlier = byte.written;
                let value = (new.bits >> (8 * index)) as u8;
                let mut tag = new.shadow.tag(index);
                // Which NaN an operation gives is open, and here it is up to the host.
                let is_same = Shadow::are_alike(tag, byte.tag) && (value == byte.value || Shadow::allows_any_nan(tag));
                // An atomic's carry may change a byte in one order and not in another.
                let may_change = !is_same || fresh >> place & 1 == 1 || atomic_op.is_some();
                let is_ordered = at.on_stack || accessor.follows(earlier);

                if may_change && !is_ordered {
                    let both_atomic = accessor.atomic && earlier.is_atomic();
                    let commutes = |op| atomic::commutes(op) && atomic_ops.get(&byte.site) == Some(&op);
                    if !both_atomic && !accessor.acquired {
                        let race = || Problem::Races(Some(byte.site));
                        let cause =
                            race_cause.get_or_insert_with(|| findings.poison(accessor.site, accessor.item, race));
                        tag = Shadow::poison(*cause, BYTE).tag(0);
                    } else if !(both_atomic && atomic_op.is_some_and(commutes)) {
                        tag = Shadow::open(BYTE.mask(), Nondeterminism::AtomicOrder).tag(0);
                    }
                }
                if may_change && !at.on_stack && !accessor.follows(byte.read) {
                    let writers = late_writes.entry((at.index, at.offset + index as i64)).or_default();
                    writers.truncate(if accessor.atomic { MOST_LATE_ATOMICS } else { MOST_LATE_WRITES });
                    writers.push(*accessor);
                }

                // A reader that is ordered with neither write must still be told of the one that changed the byte.
                let repeats_own_write = !may_change
                    && is_ordered
                    && earlier.exists()
                    && !earlier.is_silent()
                    && earlier.item == accessor.item;
                let is_silent = !may_change && (is_ordered || earlier.is_silent());
                let written = if repeats_own_write { earlier } else { accessor.added_to(earlier).silent_if(is_silent) };
                *byte = Byte { value, tag, site: accessor.site, written, read: byte.read };
            }
        });
    }
}
