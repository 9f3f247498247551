//! The interpreter's memory: it checks bounds, finds [data races](race), and generates inputs as they are read.

pub mod object;
pub mod race;

mod access;

use std::borrow::Cow;

use gcndbg_isa::AtomicOp;
use rustc_hash::FxHashMap;

use self::object::{Contents, Object, ObjectKind, nearest};
use self::race::Accessor;
pub use self::race::LateWrites;
use super::Supply;
use super::code::Site;
use super::findings::{Findings, Problem};
use super::program::{Program, SMALL_GAP, flat};
use crate::layout::{self, LOCAL};
use crate::runtime::dispatch::{self, Allocation, HEAP, PRIVATE_APERTURE, REACH, SHARED_APERTURE};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Buffer, Launch};
use crate::runtime::pages::PAGE;
use crate::trace::Trace;

pub struct Memory<'a> {
    /// All objects but the allocas, in the order of their addresses.
    pub objects: Vec<Object<'a>>,
    /// The running wave's allocas.
    pub stack: Vec<Object<'a>>,
    pub findings: Findings,
    pub late_writes: LateWrites,
    /// In a second run, the late writes of the first.
    known_late_writes: &'a LateWrites,
    /// The operation of each atomic instruction that has run.
    atomic_ops: FxHashMap<Site, AtomicOp>,
    supply: &'a mut dyn Supply,
    /// Set when an object was used whose contents are not modelled.
    pub unmodelled: Option<String>,
    pub trace: Trace,
}

/// A byte of an object.
#[derive(Clone, Copy)]
pub struct ObjectOffset {
    on_stack: bool,
    index: usize,
    offset: i64,
}

impl ObjectOffset {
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
        known_late_writes: &'a LateWrites,
    ) -> Self {
        let lds = kernel.subtarget.lds_bytes();
        let local_address =
            |index: usize| program.dynamic_lds + (index as u64 + 1) * (lds + SMALL_GAP).next_multiple_of(0x1100);
        let mut objects = Vec::new();
        for (address, buffer) in dispatch::segments(kernel, launch, local_address) {
            let segment = Object::new(
                ObjectKind::Segment,
                address,
                1 << 32,
                (0, buffer.end),
                Contents::Given(Cow::Owned(buffer)),
            );
            objects.push(Object { writable: false, ..segment });
        }
        for variable in &program.variables {
            let global = &program.unit.module.globals[variable.index];
            let hidden = global.internal || global.constant || global.address_space == LOCAL;
            let kind = if hidden {
                ObjectKind::Internal(global.name.clone())
            } else {
                ObjectKind::Visible(Allocation::Variable(global.name.clone()))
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
            ObjectKind::DynamicLds,
            flat(program.dynamic_lds, LOCAL),
            SMALL_GAP / 2,
            (0, size),
            Contents::Undefined,
        );
        objects.push(Object { room: (0, launch.lds.map_or(lds as i64, i64::from)), ..dynamic });

        let mut add = |place, base, given: Option<&'a Buffer>, room: (i64, i64), margin| {
            objects.push(match given {
                Some(buffer) => Object::new(
                    ObjectKind::Visible(place),
                    base,
                    margin,
                    (buffer.start, buffer.end),
                    Contents::Given(Cow::Borrowed(buffer)),
                ),
                None => Object {
                    room,
                    ..Object::new(
                        ObjectKind::Visible(place),
                        base,
                        margin,
                        (0, 0),
                        Contents::Generated(supply.seed() ^ base),
                    )
                },
            });
        };
        let anywhere = (-REACH / 2, REACH / 2);
        for (index, (argument, parameter)) in launch.arguments.iter().zip(&kernel.parameters).enumerate() {
            let place = Allocation::Argument(index);
            let given = launch.buffer(&Allocation::Argument(index));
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
        Self {
            objects,
            stack: Vec::new(),
            findings: Findings::default(),
            late_writes: LateWrites::default(),
            known_late_writes,
            atomic_ops: FxHashMap::default(),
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

    /// The object that an address is meant for, with whether it is on the stack, and its index.
    #[inline]
    pub fn object_at(&mut self, address: u64) -> Option<(bool, usize, &mut Object<'a>)> {
        let on_stack = address >> 32 == PRIVATE_APERTURE >> 32;
        let objects = if on_stack { &mut self.stack } else { &mut self.objects };
        nearest(objects, address).map(|index| (on_stack, index, &mut objects[index]))
    }

    /// Where some bytes lie. If they lie in no object, or may not be written, the run is undefined.
    #[inline]
    pub fn locate(&mut self, address: u64, size: usize, writes: bool, accessor: &Accessor) -> Option<ObjectOffset> {
        if let Some((on_stack, index, object)) = self.object_at(address)
            && let Some(offset) = object.reach(address, size)
            && (object.writable || !writes)
        {
            let copy = if let ObjectKind::Stack(stride) = object.kind { stride * accessor.lane as i64 } else { 0 };
            if let Contents::Unmodelled(what) = object.contents {
                self.unmodelled = Some(what.into());
            }
            return Some(ObjectOffset { on_stack, index, offset: offset + copy });
        }
        self.refuse(address, size, writes, accessor);
        None
    }

    /// Makes the run undefined, and says why an access is not allowed.
    #[cold]
    fn refuse(&mut self, address: u64, size: usize, writes: bool, accessor: &Accessor) {
        let verb = if writes { "writes" } else { "reads" };
        let is_near = |object: &Object| {
            address.wrapping_sub(object.base).wrapping_add(object.margin) < object.end as u64 + 2 * object.margin
        };
        let words = match self.object_at(address).map(|(.., object)| object).filter(|object| is_near(object)) {
            Some(object) if writes && !object.writable => format!("writes to {}, which is constant", object.name()),
            Some(object) => {
                let offset = address.wrapping_sub(object.base) as i64;
                let length = object.room.1 - object.room.0;
                format!(
                    "{verb} {size} bytes at offset {offset} of {}, which has {length} bytes: out of bounds",
                    object.name()
                )
            }
            None if (SHARED_APERTURE..PRIVATE_APERTURE + SHARED_APERTURE).contains(&address) => {
                format!("{verb} at {:#x}, where no object lies", address as u32)
            }
            None => format!("{verb} at {address:#x}, where no object lies"),
        };
        self.findings.undefined(accessor.site, accessor.item, || Problem::Other(words));
    }
}
