//! An instruction that has been read and lowered, with what observers and messages need of it.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use gcndbg_isa::{Access, Inst, ReadError, Role, Semantics, Subtarget, Value, VgprMsbs};

use super::alu::Indexing;
use super::lower::{assumption, lower};
use super::operation::{Indexed, Operation};
use crate::ops::alu::Precision;
use crate::ops::transcendental::Transcendental;
use crate::runtime::stop::Stop;

pub struct Instruction {
    pub inst: Inst,
    pub operation: Operation,
    pub accesses: Accesses,
    /// What messages call it, as in "line 12, `s_endpgm`,".
    pub label: Rc<str>,
    /// Its number in the assembly, if it is a line of the final code.
    pub line_number: Option<usize>,
    /// The high bits with which its VGPRs were worked out, where those come from MODE.
    pub vgpr_msbs: Option<VgprMsbs>,
    /// Whether it has run with any lane active.
    pub has_run: Cell<bool>,
}

/// The registers that an instruction writes, and those that it reads.
#[derive(Clone)]
pub struct Accesses {
    pub defs: Vec<Access>,
    pub uses: Vec<Access>,
}

impl Accesses {
    fn of(inst: &Inst, subtarget: &Subtarget) -> Self {
        Self { defs: inst.defs(), uses: inst.uses(subtarget) }
    }
}

impl Instruction {
    /// `address` is where it lies. The error is what stops a run that comes to it.
    pub fn new(read: Result<Inst, ReadError>, address: u64, label: &str, subtarget: &Subtarget) -> Result<Self, Stop> {
        let unmodelled =
            |what: &dyn std::fmt::Display| Stop::Unmodelled { what: format!("{what}, which {label} needs") };
        let inst = read.map_err(|error| match error {
            ReadError::NotOnSubtarget { .. } => Stop::Invalid(format!("{label} cannot be run: {error}")),
            _ => unmodelled(&error),
        })?;
        Ok(Self {
            operation: lower(&inst, address, subtarget).map_err(|what| unmodelled(&what))?,
            accesses: Accesses::of(&inst, subtarget),
            label: label.into(),
            line_number: None,
            vgpr_msbs: None,
            has_run: Cell::new(false),
            inst,
        })
    }

    /// Its accesses when an index is added to some of its register numbers.
    pub fn accesses_under(&self, indexing: Indexing, subtarget: &Subtarget) -> Cow<'_, Accesses> {
        if indexing.operands.is_empty() {
            return Cow::Borrowed(&self.accesses);
        }
        let is_salu = matches!(self.inst.opcode.semantics, Semantics::Salu(_));
        let mut inst = self.inst.clone();
        for operand in &mut inst.operands {
            let bit = match operand.role {
                Role::Dst => Indexed::DST,
                Role::Src(position) => Indexed::source(position.into()),
                _ => continue,
            };
            if let Value::Registers(range) = &mut operand.value
                && indexing.operands.intersects(bit)
                && range.is_scalar() == is_salu
            {
                range.first += indexing.index;
            }
        }
        Cow::Owned(Accesses::of(&inst, subtarget))
    }

    /// What its result takes for granted about the hardware.
    pub fn assumption(&self, subtarget: &Subtarget) -> impl Iterator<Item = String> {
        let unmeasured = self.transcendental().filter(|transcendental| !transcendental.is_measured()).map(|_| {
            let mnemonic = self.inst.opcode.mnemonic_on(subtarget);
            format!(
                "{mnemonic} is taken as correctly rounded, and is also tried at its error bound unless the IR names it"
            )
        });
        self.inst.halves().filter_map(|inst| assumption(inst, subtarget)).chain(unmeasured)
    }

    pub fn transcendental(&self) -> Option<Transcendental> {
        let Operation::Valu { parts, .. } = &self.operation else { return None };
        let Precision::Approximate(transcendental) = parts.first()?.alu.precision else { return None };
        Some(transcendental)
    }
}
