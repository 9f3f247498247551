//! The trace of one work-item: each instruction or node that it runs, with the values that it sees there.
//!
//! The interpreter, the stages and the emulator all write the same records, so that blame can set the values before a step
//! beside those after it.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter};

use gcndbg_isa::Role;
use gcndbg_passes::Name;
use gcndbg_passes::dag::NodeId;
use gcndbg_passes::ir::Type;

use crate::emulator::{Instruction, Observer, Wave};
use crate::ops::{LANES, Ty};
use crate::runtime::dispatch::WorkItem;
use crate::{layout, text};

const MOST_ELEMENTS_SHOWN: usize = 8;

/// One execution of an instruction or a node.
#[derive(Debug, Clone)]
pub struct TraceRecord {
    pub subject: Subject,
    pub results: Vec<TracedValue>,
    pub operands: Vec<TracedValue>,
    /// Only machine IR and DAGs tell. Those are also traced while the work-item's lane is off.
    pub exec: Option<Exec>,
}

/// The exec mask under which something has run, with the traced work-item's lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exec {
    pub mask: u64,
    pub lane: usize,
}

impl TraceRecord {
    /// A trace ends after this many, though the run goes on.
    pub const MOST: usize = 1 << 18;

    /// Whether the work-item's lane was on.
    pub fn is_active(&self) -> bool {
        self.exec.is_none_or(|exec| exec.mask >> exec.lane & 1 == 1)
    }
}

/// What a record is an execution of.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A node of a DAG, with its function and the number of its block.
    Node(Name, i32, NodeId),
    /// An instruction of IR or machine IR, with its function and its position there.
    Instruction(Name, usize),
    /// A line of the assembly, counted from 1.
    Line(usize),
}

impl Subject {
    pub fn function(&self) -> Option<&Name> {
        match self {
            Self::Node(function, ..) | Self::Instruction(function, _) => Some(function),
            Self::Line(_) => None,
        }
    }
}

/// A result or an operand, in one lane.
#[derive(Debug, Clone, PartialEq)]
pub struct TracedValue {
    /// Its bytes, the lowest first. Bits beyond the type are zero.
    pub bytes: Vec<u8>,
    pub ty: Type,
    /// Whether the listing already shows it.
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Trace {
    /// The work-item that is traced. Without one, nothing is recorded.
    pub item: Option<WorkItem>,
    pub records: Vec<TraceRecord>,
}

impl Trace {
    /// The lane to record in the wave that begins at `first`, if the traced work-item is among the `active` lanes there.
    #[inline]
    pub fn lane(&self, first: WorkItem, active: u64) -> Option<usize> {
        let lane = self.item?.0.checked_sub(first.0)? as usize;
        let is_active = lane < LANES && active >> lane & 1 == 1;
        (is_active && self.records.len() < TraceRecord::MOST).then_some(lane)
    }
}

/// Notes what each line of the final code writes for the traced work-item, or else what it stores.
impl Observer for &RefCell<Trace> {
    fn after(&mut self, instruction: &Instruction, wave: &Wave) {
        let mut trace = self.borrow_mut();
        let Some(lane) = trace.lane(wave.item(0), wave.registers.exec()) else { return };
        let Some(number) = instruction.line_number else { return };
        let written = instruction.accesses.defs.first().map(|access| access.registers);
        let stored = instruction.inst.registers(Role::Data);
        let Some(registers) = written.or(stored) else { return };
        let value =
            TracedValue::of_words(wave.registers.in_lane(registers, lane), Type::Integer(32 * registers.count as u32));
        let record =
            TraceRecord { subject: Subject::Line(number), results: vec![value], operands: Vec::new(), exec: None };
        trace.records.push(record);
    }
}

impl TracedValue {
    /// The value of a type in these dwords, the lowest first.
    pub fn of_words(words: impl Iterator<Item = u32>, ty: Type) -> Self {
        let mut bytes: Vec<_> = words.flat_map(u32::to_le_bytes).collect();
        bytes.resize(layout::store_size(&ty) as usize, 0);
        let unused = 8 * bytes.len() as u64 - layout::bits(&ty);
        if let Some(last) = bytes.last_mut() {
            *last &= u8::MAX >> unused;
        }
        Self { bytes, ty, is_constant: false }
    }

    /// Its dwords, the lowest first. A shorter rest is filled with zeros.
    pub fn words(&self) -> impl Iterator<Item = u32> {
        self.bytes.chunks(4).map(|bytes| layout::number(bytes) as u32)
    }

    /// The bits in which two values differ, as far as both reach. It is `None` if there are none.
    pub fn differing_bits(&self, other: &Self) -> Option<Self> {
        let bytes: Vec<_> = self.bytes.iter().zip(&other.bytes).map(|(own, other)| own ^ other).collect();
        bytes.iter().any(|&byte| byte != 0).then(|| Self {
            ty: Type::Integer(8 * bytes.len() as u32),
            bytes,
            is_constant: false,
        })
    }
}

impl Display for TracedValue {
    /// As in `0x3fc00000 (1.5)` or `<0x0001, 0x0002>`.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let element = layout::element(&self.ty);
        let scalar = |bytes: &[u8]| {
            let hex: String = bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect();
            match (element, layout::format(element)) {
                (Type::Integer(1), _) if *element == self.ty => (bytes != [0]).to_string(),
                (_, Some(format)) => {
                    format!("0x{hex} ({})", text::value(layout::number(bytes), Ty::Float(format)))
                }
                _ => format!("0x{hex}"),
            }
        };
        if *element == self.ty || !layout::bits(element).is_multiple_of(8) {
            return write!(f, "{}", scalar(&self.bytes));
        }
        let elements = self.bytes.chunks(layout::store_size(element) as usize);
        let rest = if elements.len() > MOST_ELEMENTS_SHOWN { ", …" } else { "" };
        write!(f, "<{}{rest}>", elements.take(MOST_ELEMENTS_SHOWN).map(scalar).collect::<Vec<_>>().join(", "))
    }
}
