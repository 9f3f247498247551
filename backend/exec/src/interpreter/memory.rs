//! The interpreter's memory: it checks bounds, finds data races, and generates inputs as they are read.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Supply;
use super::code::Site;
use super::findings::{Findings, What};
use super::object::{Byte, Contents, Kind, Object, nearest};
use super::program::{Program, SMALL_GAP, flat};
use super::race::Actor;
use super::shadow::{Cell, Doubt, Shadow};
use crate::layout::{self, LOCAL, Leaf};
use crate::ops::{Ty, ones};
use crate::runtime::dispatch::{self, Allocation, HEAP, PRIVATE_APERTURE, REACH, SHARED_APERTURE};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Buffer, Launch};
use crate::runtime::pages::PAGE;
use crate::trace::Trace;
use gcndbg_isa::AtomicOp;

/// For each byte, the writes that came after a read which they race with. Only a second run can taint such reads.
pub type Contested = FxHashMap<(usize, i64), Vec<Actor>>;

pub struct Memory<'a> {
    /// In the order of their addresses.
    pub objects: Vec<Object<'a>>,
    /// The running wave's allocas.
    pub stack: Vec<Object<'a>>,
    pub findings: Findings,
    pub contested: Contested,
    /// What the first run found.
    foreseen: &'a Contested,
    updates: FxHashMap<Site, AtomicOp>,
    supply: &'a mut dyn Supply,
    /// Set when an object was used whose contents are not modelled.
    pub unmodelled: Option<String>,
    pub trace: Trace,
}

/// How an access stands to those of other work-items.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hazard {
    None,
    Order,
    Race(Site),
}

#[derive(Clone, Copy)]
pub struct Spot {
    on_stack: bool,
    index: usize,
    offset: i64,
}

impl Spot {
    pub fn after(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes as i64, ..self }
    }
}

impl<'a> Memory<'a> {
    pub fn new(
        program: &'a Program,
        kernel: &Kernel,
        launch: &'a Launch,
        supply: &'a mut dyn Supply,
        foreseen: &'a Contested,
    ) -> Self {
        let lds = kernel.subtarget.lds_bytes();
        let local_address =
            |index: usize| program.dynamic_lds + (index as u64 + 1) * (lds + SMALL_GAP).next_multiple_of(0x1100);
        let mut objects = Vec::new();
        for (address, buffer) in dispatch::segments(kernel, launch, local_address) {
            let segment =
                Object::new(Kind::Segment, address, 1 << 32, (0, buffer.end), Contents::Given(Cow::Owned(buffer)));
            objects.push(Object { writable: false, ..segment });
        }
        for variable in &program.variables {
            let global = &program.unit.module.globals[variable.index];
            let hidden = global.internal || global.constant || global.address_space == LOCAL;
            let kind = if hidden {
                Kind::Internal(global.name.clone())
            } else {
                Kind::Result(Allocation::Variable(global.name.clone()))
            };
            let contents = match &variable.contents {
                Ok(Some(buffer)) => Contents::Given(Cow::Borrowed(buffer)),
                Ok(None) => Contents::Undefined,
                Err(what) => Contents::Unmodelled(what),
            };
            let bounds = (0, layout::size(&global.value_type) as i64);
            let object = Object::new(kind, variable.address, SMALL_GAP / 2, bounds, contents);
            objects.push(Object { writable: !global.constant, ..object });
        }
        let size = launch.lds.map_or(0, i64::from);
        let dynamic = Object::new(
            Kind::DynamicLds,
            flat(program.dynamic_lds, LOCAL),
            SMALL_GAP / 2,
            (0, size),
            Contents::Undefined,
        );
        objects.push(Object { room: (0, launch.lds.map_or(lds as i64, i64::from)), ..dynamic });

        let mut add = |place, base, given: Option<&'a Buffer>, room: (i64, i64), margin| {
            objects.push(match given {
                Some(buffer) => Object::new(
                    Kind::Result(place),
                    base,
                    margin,
                    (buffer.start, buffer.end),
                    Contents::Given(Cow::Borrowed(buffer)),
                ),
                None => Object {
                    room,
                    ..Object::new(Kind::Result(place), base, margin, (0, 0), Contents::Generated(supply.seed() ^ base))
                },
            });
        };
        let anywhere = (-REACH / 2, REACH / 2);
        for (index, (argument, parameter)) in launch.arguments.iter().zip(&kernel.parameters).enumerate() {
            let (place, given) = (Allocation::Argument(index), launch.buffer(&Allocation::Argument(index)));
            match argument {
                Argument::Bytes(_) => {}
                _ if parameter.is_local() => {
                    add(place, flat(local_address(index), LOCAL), given, (0, lds as i64), SMALL_GAP / 2)
                }
                _ => add(place, dispatch::buffer_address(kernel, index), given, anywhere, REACH as u64),
            }
        }
        add(Allocation::Heap, HEAP, launch.heap.as_ref(), anywhere, REACH as u64);
        objects.sort_by_key(|object| object.base);
        let (stack, findings, contested, updates) = Default::default();
        Self {
            objects,
            stack,
            findings,
            contested,
            foreseen,
            updates,
            supply,
            unmodelled: None,
            trace: Trace { item: program.watched, records: Vec::new() },
        }
    }

    pub fn begin_workgroup(&mut self) {
        self.objects.iter_mut().filter(|object| object.base >= SHARED_APERTURE).for_each(Object::reset);
    }

    pub fn bytes_touched(&self) -> usize {
        self.objects.iter().chain(&self.stack).map(|object| object.pages.len() * PAGE).sum()
    }

    /// The object that an address is meant for.
    #[inline]
    pub fn object_at(&mut self, address: u64) -> Option<(bool, usize, &mut Object<'a>)> {
        let on_stack = address >> 32 == PRIVATE_APERTURE >> 32;
        let objects = if on_stack { &mut self.stack } else { &mut self.objects };
        nearest(objects, address).map(|index| (on_stack, index, &mut objects[index]))
    }

    /// Where some bytes lie. If they lie in no object, or may not be written, the run is undefined.
    #[inline]
    pub fn locate(&mut self, address: u64, size: usize, writes: bool, actor: &Actor) -> Option<Spot> {
        if let Some((on_stack, index, object)) = self.object_at(address)
            && let Some(offset) = object.reach(address, size).filter(|_| object.writable || !writes)
        {
            let copy = if let Kind::Stack(stride) = object.kind { stride * actor.lane as i64 } else { 0 };
            if let Contents::Unmodelled(what) = object.contents {
                self.unmodelled = Some(what.into());
            }
            return Some(Spot { on_stack, index, offset: offset + copy });
        }
        self.refuse(address, size, writes, actor);
        None
    }

    #[cold]
    fn refuse(&mut self, address: u64, size: usize, writes: bool, actor: &Actor) {
        let verb = if writes { "writes" } else { "reads" };
        let is_near = |object: &Object| {
            address.wrapping_sub(object.base).wrapping_add(object.margin) < object.end as u64 + 2 * object.margin
        };
        let words = match self.object_at(address).map(|(.., object)| object).filter(|object| is_near(object)) {
            Some(object) if writes && !object.writable => format!("writes to {}, which is constant", object.name()),
            Some(object) => {
                let (offset, length) = (address.wrapping_sub(object.base) as i64, object.room.1 - object.room.0);
                format!(
                    "{verb} {size} bytes at offset {offset} of {}, which has {length} bytes: out of bounds",
                    object.name()
                )
            }
            None if address >> 48 > 0 && address >> 48 < 3 => {
                format!("{verb} at {:#x}, where no object lies", address as u32)
            }
            None => format!("{verb} at {address:#x}, where no object lies"),
        };
        self.findings.undefined(actor.site, actor.item, || What::Words(words));
    }

    #[inline]
    pub fn load(&mut self, spot: Spot, leaf: &Leaf, actor: &Actor) -> Cell {
        let (cell, hazard) = self.read(spot, leaf, actor);
        self.taint(cell, hazard, leaf.ty, actor)
    }

    fn taint(&mut self, cell: Cell, hazard: Hazard, ty: Ty, actor: &Actor) -> Cell {
        match hazard {
            Hazard::None => cell,
            _ if cell.shadow.cause().is_some() => cell,
            Hazard::Order => Cell::open(cell.bits, ty, Doubt::Order),
            Hazard::Race(other) => {
                let cause = self.findings.poison(actor.site, actor.item, || What::Races(Some(other)));
                Cell { shadow: Shadow::poison(cause, ty), ..cell }
            }
        }
    }

    #[inline]
    fn read(&mut self, spot: Spot, leaf: &Leaf, actor: &Actor) -> (Cell, Hazard) {
        let Self { objects, stack, supply, .. } = self;
        let object = if spot.on_stack { &mut stack[spot.index] } else { &mut objects[spot.index] };
        let (address, tracks) = (object.base.wrapping_add(spot.offset as u64), object.writable && !spot.on_stack);
        let (mut cell, mut hazard, mut generated, mut unordered) = (Cell::default(), Hazard::None, None, false);
        object.each_page(spot.offset, leaf.bytes(), |page, places, before| {
            for (index, place) in places.enumerate().map(|(index, place)| (before + index, place)) {
                let byte = &mut page.bytes[place];
                if page.fresh >> place & 1 == 1 {
                    let value = *generated.get_or_insert_with(|| supply.value(actor.site, leaf, address, actor.item));
                    byte.value = (value >> (8 * index)) as u8;
                    (page.initial[place], page.fresh) = (byte.value, page.fresh & !(1 << place));
                }
                cell.bits |= u64::from(byte.value) << (8 * index);
                if byte.tag[0] != 0 {
                    cell.shadow = cell.shadow.beside(Shadow::of_tag(byte.tag, index));
                }
                if !tracks {
                    continue;
                }
                if !actor.follows(byte.written) && !byte.written.is_silent() {
                    match () {
                        _ if actor.atomic && byte.written.is_atomic() => hazard = Hazard::Order,
                        // Several have written the same value, and the reader may be one of them.
                        _ if actor.acquired || byte.written.is_shared() => unordered = true,
                        _ => hazard = Hazard::Race(byte.site),
                    }
                }
                byte.read = actor.after(byte.read);
            }
        });
        if tracks && !self.foreseen.is_empty() {
            let writers =
                (0..leaf.bytes() as i64).filter_map(|byte| self.foreseen.get(&(spot.index, spot.offset + byte)));
            let shares_memory =
                |writer: &&Actor| address < SHARED_APERTURE || writer.item.group() == actor.item.group();
            for writer in writers
                .flatten()
                .filter(shares_memory)
                .filter(|writer| writer.now >= actor.now && !writer.follows(actor.stamp()))
            {
                match () {
                    _ if actor.atomic && writer.atomic => hazard = Hazard::Order,
                    _ if writer.acquired => unordered = true,
                    _ => hazard = Hazard::Race(writer.site),
                }
            }
        }
        if unordered {
            self.findings.fork(actor.site, actor.item, || What::Depends(Doubt::Order));
        }
        (cell, hazard)
    }

    #[inline]
    pub fn store(&mut self, spot: Spot, size: usize, cell: Cell, actor: &Actor) {
        self.write(spot, size, cell, actor, None);
    }

    #[inline]
    fn write(&mut self, spot: Spot, size: usize, cell: Cell, actor: &Actor, update: Option<AtomicOp>) {
        let Self { objects, stack, contested, findings, updates, .. } = self;
        let object = if spot.on_stack { &mut stack[spot.index] } else { &mut objects[spot.index] };
        let mut race = None;
        object.each_page(spot.offset, size, |page, places, before| {
            let fresh = page.fresh;
            page.fresh &= !(ones(places.len() as u32) << places.start);
            for (index, place) in places.enumerate().map(|(index, place)| (before + index, place)) {
                let byte = &mut page.bytes[place];
                let (value, mut tag) = ((cell.bits >> (8 * index)) as u8, cell.shadow.tag(index));
                // Which NaN an operation gives is open, and here it is up to the host.
                let is_same = tag == byte.tag && (value == byte.value || Shadow::allows_any_nan(tag));
                let changes = !is_same || fresh >> place & 1 == 1;
                let ordered = spot.on_stack || actor.follows(byte.written);
                // An update's carry may change a byte in one order and not in another.
                let matters = changes || update.is_some();
                if !ordered && matters {
                    let both_atomic = actor.atomic && byte.written.is_atomic();
                    if both_atomic
                        && update.is_some_and(|own| {
                            crate::ops::atomic::commutes(own) && updates.get(&byte.site) == Some(&own)
                        })
                    {
                    } else if both_atomic || actor.acquired {
                        tag = Shadow::open(255, Doubt::Order).tag(0);
                    } else {
                        let cause = race.get_or_insert_with(|| {
                            findings.poison(actor.site, actor.item, || What::Races(Some(byte.site)))
                        });
                        tag = Shadow::poison(*cause, Ty::Unsigned(8)).tag(0);
                    }
                }
                if matters && !spot.on_stack && !actor.follows(byte.read) {
                    let writers = contested.entry((spot.index, spot.offset + index as i64)).or_default();
                    // The first and the latest writer stand for all.
                    writers.truncate(if actor.atomic { 1 } else { 8 });
                    writers.push(*actor);
                }
                let earlier = byte.written;
                let written = match () {
                    // A reader that is ordered with neither write must still be told of the one that changed the byte.
                    _ if !matters
                        && ordered
                        && earlier.exists()
                        && !earlier.is_silent()
                        && earlier.item == actor.item =>
                    {
                        earlier
                    }
                    _ => actor.after(earlier).silent(!matters && (ordered || earlier.is_silent())),
                };
                *byte = Byte { value, tag, site: actor.site, written, read: byte.read };
            }
        });
    }

    /// Returns the old value.
    pub fn update(
        &mut self,
        spot: Spot,
        leaf: &Leaf,
        update: AtomicOp,
        [operand, expected]: [Cell; 2],
        actor: &Actor,
    ) -> Cell {
        let (old, hazard) = self.read(spot, leaf, actor);
        let bits = crate::ops::atomic::apply(update, leaf.ty, old.bits, operand.bits, expected.bits);
        let inputs = if update == AtomicOp::Swap { &[operand][..] } else { &[old, operand, expected] };
        let loose = inputs.iter().filter(|cell| !cell.shadow.is_exact());
        let rounds = leaf.ty.format().filter(|_| !matches!(update, AtomicOp::Swap | AtomicOp::Cmpswap));
        // The hardware's float atomics may flush denormals, and round differently in another order.
        let is_odd = |format: crate::ops::Format| {
            [old.bits, operand.bits, bits].iter().any(|&bits| format.is_denormal(bits) || format.is_nan(bits))
        };
        let doubt = match (hazard, rounds) {
            (Hazard::Order, Some(_)) if matches!(update, AtomicOp::Add | AtomicOp::Sub) => Some(Doubt::Order),
            (_, Some(format)) if is_odd(format) => Some(Doubt::Rounding),
            _ => None,
        };
        let doubt = loose.clone().map(|cell| cell.shadow.opening().1).max().max(doubt);
        let shadow = match loose.filter_map(|cell| cell.shadow.cause()).max() {
            Some(cause) => Shadow::poison(cause, leaf.ty),
            None => doubt.map_or(Shadow::EXACT, |doubt| Shadow::open(leaf.ty.mask(), doubt)),
        };
        self.updates.insert(actor.site, update);
        self.write(spot, leaf.bytes(), Cell { bits, shadow }, actor, Some(update));
        self.taint(old, hazard, leaf.ty, actor)
    }
}
