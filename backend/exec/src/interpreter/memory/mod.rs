//! The interpreter's memory: it checks bounds, finds [data races](race), and generates inputs as they are read.

pub mod object;
pub mod page;
pub mod race;

mod access;
mod float_sum;
mod setup;

use std::ops::Range;

use gcndbg_isa::AtomicOp;
use rustc_hash::FxHashMap;

use self::float_sum::FloatSum;
use self::object::{Contents, Object, ObjectKind, nearest};
use self::race::Accessor;
pub use self::race::LateWrites;
use super::Supply;
use super::code::Site;
use super::coverage::Coverage;
use super::fences::Fences;
use super::findings::{Findings, Problem};
use super::follower::Follower;
use super::ledger::Ledger;
use super::orderings::Demands;
use super::program::{Program, Watched};
use crate::runtime::dispatch::{Allocation, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;
use crate::runtime::ordering::Place;
use crate::runtime::pages::PAGE;
use crate::trace::Trace;

pub struct Memory<'a> {
    /// All objects but the allocas, in the order of their addresses.
    pub objects: Vec<Object<'a>>,
    /// The running wave's allocas.
    pub stack: Vec<Object<'a>>,
    /// The position in `objects` of the one that was used last, with the addresses that are meant for it.
    recent: (usize, Range<u64>),
    pub findings: Findings,
    pub late_writes: LateWrites,
    /// In a second run, the late writes of the first.
    known_late_writes: &'a LateWrites,
    /// The operation of each atomic instruction that has run.
    atomic_ops: FxHashMap<Site, AtomicOp>,
    /// The floats that atomics have added to, by their addresses.
    float_sums: FxHashMap<u64, FloatSum>,
    pub supply: &'a mut dyn Supply,
    /// Set when an object was used whose contents are not modelled.
    pub unmodelled: Option<String>,
    pub trace: Trace,
    pub ledger: Option<Ledger>,
    pub coverage: Coverage,
    pub follower: Option<Follower>,
    pub fences: Fences,
    pub demands: Demands,
    /// Whether an atomic load or store has run.
    pub has_atomic_moves: bool,
    /// How many atomic updates the lanes have made.
    pub updates: u64,
    /// How many stores have changed it. They are counted only once a wave has polled, since none can spin before.
    pub changes: Option<u64>,
    /// Where the waves spin for ever, if no other order of their lanes could end that.
    pub spin: Option<Site>,
    pub has_resumed_workgroups: bool,
    /// Whether a wave has come to a cluster's barrier, which holds no workgroup back here.
    pub has_cluster_barriers: bool,
    /// The most bytes that one lane's allocas can take on a stack. It is `None` after a call, whose frame is the compiler's.
    pub stack_bytes: Option<u64>,
}

/// A byte of an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
        let objects = setup::objects(program, kernel, launch, supply.seed());
        let (item, ledger) = match program.watched {
            Some(Watched::Item(item)) => (Some(item), None),
            Some(Watched::Workgroup(group)) => (None, Some(Ledger::new(group))),
            None => (None, None),
        };
        Self {
            objects,
            stack: Vec::new(),
            recent: (0, 0..0),
            findings: Findings::default(),
            late_writes: LateWrites::default(),
            known_late_writes,
            atomic_ops: FxHashMap::default(),
            float_sums: FxHashMap::default(),
            supply,
            unmodelled: None,
            trace: Trace { item, records: Vec::new() },
            ledger,
            coverage: Coverage::default(),
            follower: None,
            fences: Fences::default(),
            demands: Demands::default(),
            has_atomic_moves: false,
            updates: 0,
            changes: None,
            spin: None,
            has_resumed_workgroups: false,
            has_cluster_barriers: false,
            stack_bytes: Some(0),
        }
    }

    pub fn begin_workgroup(&mut self) {
        self.lds().for_each(Object::reset);
    }

    /// The objects of which each workgroup has its own.
    pub fn lds(&mut self) -> impl Iterator<Item = &mut Object<'a>> {
        self.objects.iter_mut().filter(|object| object.base >= SHARED_APERTURE)
    }

    pub fn bytes_touched(&self) -> usize {
        self.objects.iter().chain(&self.stack).map(|object| object.pages.len() * PAGE).sum()
    }

    /// The flat address of a byte. Each lane's copy of an alloca has its own.
    pub fn address_of(&self, at: ObjectOffset) -> u64 {
        self.object(at).base.wrapping_add(at.offset as u64)
    }

    /// Whether a byte is one that the supply makes up, and nothing has written it.
    pub fn is_as_generated(&self, at: ObjectOffset) -> bool {
        let object = self.object(at);
        matches!(object.contents, Contents::Generated(_)) && !object.is_written(at.offset)
    }

    /// The one byte of LDS that has been written and whose address leaves this remainder, if there is just one.
    ///
    /// Addresses are larger here than on the hardware, so a field that would hold one there has only its low bits.
    pub fn written_in_lds(&self, remainder: u64, modulus: u64) -> Option<ObjectOffset> {
        let in_lds = self.objects.iter().enumerate().filter(|(_, object)| object.base >= SHARED_APERTURE);
        let mut written = in_lds.filter_map(|(index, object)| {
            let offset = (remainder.wrapping_sub(object.base) % modulus) as i64;
            object.is_written(offset).then_some(ObjectOffset { on_stack: false, index, offset })
        });
        written.next().filter(|_| written.next().is_none())
    }

    /// A byte of global memory, by the name that the emulator has for it too.
    pub fn place(&self, at: ObjectOffset) -> Option<Place> {
        let allocation = match &self.object(at).kind {
            ObjectKind::Visible(allocation) => allocation.clone(),
            ObjectKind::Internal(name) => Allocation::Variable(name.clone()),
            _ => return None,
        };
        Some(Place { allocation, offset: at.offset })
    }

    #[inline]
    pub fn object(&self, at: ObjectOffset) -> &Object<'a> {
        if at.on_stack { &self.stack[at.index] } else { &self.objects[at.index] }
    }

    #[inline]
    fn object_mut(&mut self, at: ObjectOffset) -> &mut Object<'a> {
        if at.on_stack { &mut self.stack[at.index] } else { &mut self.objects[at.index] }
    }

    /// The object that an address is meant for, with whether it is on the stack, and its index.
    #[inline(always)]
    pub fn object_at(&mut self, address: u64) -> Option<(bool, usize, &mut Object<'a>)> {
        if address >> 32 == PRIVATE_APERTURE >> 32 {
            return nearest(&self.stack, address).map(|index| (true, index, &mut self.stack[index]));
        }
        if !self.recent.1.contains(&address) {
            let index = nearest(&self.objects, address)?;
            let end = self.objects.get(index + 1).map_or(u64::MAX, Object::least_address);
            self.recent = (index, self.objects[index].least_address()..end);
        }
        Some((false, self.recent.0, &mut self.objects[self.recent.0]))
    }

    /// Where some bytes lie. If they lie in no object, or may not be written, the run is undefined.
    #[inline]
    pub fn locate(&mut self, address: u64, size: usize, writes: bool, accessor: &Accessor) -> Option<ObjectOffset> {
        let found = self.try_to_locate(address, size, writes, accessor.lane);
        if found.is_none() {
            self.refuse(address, size, writes, accessor);
        }
        found
    }

    #[inline(always)]
    pub fn try_to_locate(&mut self, address: u64, size: usize, writes: bool, lane: usize) -> Option<ObjectOffset> {
        let (on_stack, index, object) = self.object_at(address)?;
        let offset = object.reach(address, size).filter(|_| object.writable || !writes)?;
        let copy = if let ObjectKind::Stack(stride) = object.kind { stride * lane as i64 } else { 0 };
        if let Contents::Unmodelled(what) = object.contents {
            self.unmodelled = Some(what.into());
        }
        Some(ObjectOffset { on_stack, index, offset: offset + copy })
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
