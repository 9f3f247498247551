//! The values that one work-item sees as a program runs.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter};

use gcndbg_isa::Role;
use gcndbg_passes::Name;
use gcndbg_passes::dag::NodeId;
use gcndbg_passes::ir::Type;

use crate::emulator::{Instruction, Observer, Wave};
use crate::runtime::dispatch::WorkItem;
use crate::{layout, text};

const MOST_SIGHTINGS: usize = 1 << 18;
const MOST_ELEMENTS_SHOWN: usize = 8;

/// One execution of an instruction or a node.
#[derive(Debug, Clone)]
pub struct TraceRecord {
    pub subject: Subject,
    pub results: Vec<TracedValue>,
    pub operands: Vec<TracedValue>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// In a function and a block.
    Node(Name, i32, NodeId),
    /// Of IR or machine IR, counted through a function.
    Instruction(Name, usize),
    /// Of the assembly, counted from 1.
    Line(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub struct TracedValue {
    /// The lowest first. Bits beyond the type are zero.
    pub bytes: Vec<u8>,
    pub ty: Type,
    pub is_constant: bool,
}

#[derive(Default)]
pub struct Trace {
    pub item: Option<WorkItem>,
    pub records: Vec<TraceRecord>,
}

impl Trace {
    /// The work-item's lane in the wave that begins at `first`, if it is among `active` there.
    #[inline]
    pub fn lane(&self, first: WorkItem, active: u64) -> Option<usize> {
        let lane = self.item?.0.checked_sub(first.0).filter(|&lane| lane < 64 && active >> lane & 1 == 1)?;
        (self.records.len() < MOST_SIGHTINGS).then_some(lane as usize)
    }
}

/// Notes what each line of the final code writes for the watched work-item, or else what it stores.
impl Observer for &RefCell<Trace> {
    fn after(&mut self, instruction: &Instruction, wave: &Wave) {
        let mut watch = self.borrow_mut();
        let Some(lane) = watch.lane(wave.item(0), wave.registers.exec()) else { return };
        let Some(number) = instruction.line_number else { return };
        let written = instruction.accesses.defs.first().map(|access| access.registers);
        let stored = instruction.inst.registers(Role::Data);
        let Some(registers) = written.or(stored) else { return };
        let value =
            TracedValue::of_words(wave.registers.in_lane(registers, lane), Type::Integer(32 * registers.count as u32));
        watch.records.push(TraceRecord { subject: Subject::Line(number), results: vec![value], operands: Vec::new() });
    }
}

impl TracedValue {
    pub fn of_words(words: impl Iterator<Item = u32>, ty: Type) -> Self {
        let mut bytes: Vec<_> = words.flat_map(u32::to_le_bytes).collect();
        bytes.resize(layout::store_size(&ty) as usize, 0);
        let unused = 8 * bytes.len() as u64 - layout::bits(&ty);
        bytes.last_mut().into_iter().for_each(|last| *last &= 255 >> unused);
        Self { bytes, ty, is_constant: false }
    }

    /// Has a bit set where the two differ, as far as both reach.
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
                    format!("0x{hex} ({})", text::value(layout::number(bytes), crate::ops::Ty::Float(format)))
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
