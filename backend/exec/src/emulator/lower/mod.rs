//! From an [`Inst`] to the [`Operation`] that the emulator runs.

mod alu;
mod assumption;
mod constant;
mod control;
mod conversion;
mod cross_lane;
mod memory;
mod texel;

use gcndbg_isa::{BitField, Inst, Operand, Role, Semantics, Subtarget, Traits, Value};

pub use self::assumption::assumption;
pub use self::constant::{constant_bits, is_same_operation};
pub use self::control::barrier as lower_barrier;
use super::operation::{Destination, Indexed, Location, Operation, Source};
use super::registers::vector_index;
use crate::ops::{Ty, ones};

/// An error names what is not modelled.
type Lowered<T = Operation> = Result<T, String>;

struct Lowering<'a> {
    inst: &'a Inst,
    subtarget: &'a Subtarget,
}

/// `address` is where the instruction lies. An error names what is not modelled.
pub fn lower(inst: &Inst, address: u64, subtarget: &Subtarget) -> Result<Operation, String> {
    let lowering = Lowering { inst, subtarget };
    match inst.opcode.semantics {
        Semantics::Salu(_) | Semantics::Valu(_) | Semantics::Swap(_) => {
            let mut parts = Vec::new();
            for inst in inst.halves() {
                parts.extend(Lowering { inst, subtarget }.parts()?);
            }
            let mut indexed = Indexed::empty();
            indexed.set(Indexed::SRC0, inst.opcode.is(Traits::RELATIVE_SRC));
            indexed.set(Indexed::DST, inst.opcode.is(Traits::RELATIVE_DST));
            Ok(if inst.is_per_lane() { Operation::Valu { parts, indexed } } else { Operation::Salu { parts, indexed } })
        }
        Semantics::CrossLane(op) => lowering.cross_lane(op),
        Semantics::Matrix(shape) => lowering.matrix(shape),
        Semantics::Memory(..) => lowering.memory(),
        Semantics::Control(op) => lowering.control(op, address + inst.size(subtarget)),
    }
}

impl Lowering<'_> {
    fn operand(&self, role: Role) -> Lowered<&Operand> {
        self.inst.operand(role).ok_or_else(|| format!("this instruction without its {role:?}"))
    }

    fn location(&self, operand: &Operand) -> Location {
        match operand.value {
            Value::Registers(range) if range.is_scalar() => Location::Sgpr(range.first),
            Value::Registers(range) => Location::Vgpr(vector_index(range)),
            Value::Scc => Location::Scc,
            _ => match constant_bits(operand) {
                Some(bits) if self.inst.splats(operand, self.subtarget) => {
                    let half = bits & ones(16);
                    Location::Constant(half << 16 | half)
                }
                Some(bits) => Location::Constant(bits),
                None => Location::NULL,
            },
        }
    }

    /// The operand with its selection and its source modifiers.
    fn source(&self, operand: &Operand) -> Source {
        let ty = Ty::of_operand(operand.ty, self.subtarget);
        let sign_if = |is_set: bool| if is_set { ty.top_bit() } else { 0 };
        Source {
            field: selected_bits(operand),
            sext: operand.sext,
            abs: sign_if(operand.abs),
            neg: sign_if(operand.neg),
            ..Source::new(self.location(operand), ty)
        }
    }

    fn source_in(&self, role: Role) -> Lowered<Source> {
        Ok(self.source(self.operand(role)?))
    }

    fn destination(&self, operand: &Operand) -> Destination {
        Destination {
            location: self.location(operand),
            field: selected_bits(operand),
            unused: self.inst.modifiers.dst_unused,
        }
    }

    /// The index of an operand's first VGPR.
    fn vgpr(&self, role: Role) -> Lowered<usize> {
        match self.location(self.operand(role)?) {
            Location::Vgpr(first) => Ok(first),
            _ => Err(format!("a {role:?} that is no VGPR")),
        }
    }

    fn sgpr(&self, role: Role) -> Lowered<usize> {
        match self.location(self.operand(role)?) {
            Location::Sgpr(first) => Ok(first),
            _ => Err(format!("a {role:?} that is no SGPR")),
        }
    }
}

fn selected_bits(operand: &Operand) -> BitField {
    operand.select.bits().unwrap_or(BitField::new(0, operand.ty.bits().clamp(32, 64)))
}
