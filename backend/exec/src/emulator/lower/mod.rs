//! From an [`Inst`] to the [`Operation`] that the emulator runs.

mod alu;
mod control;
mod conversion;
mod cross_lane;
mod memory;

use gcndbg_isa::{BitField, Element, Half, Inst, Operand, Role, Select, Semantics, Subtarget, Traits, Type, Value};

use super::operation::{Destination, Indexed, Location, Operation, Source};
use super::registers::vector_index;
use crate::ops::{Format, Rounding, Ty, ones};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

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

/// Whether two instructions differ at most in their encoding, and in how their constants are spelt.
pub fn is_same_operation(one: &Inst, other: &Inst) -> bool {
    let normalized = |inst: &Inst| {
        let operand = |operand: &Operand| match constant_bits(operand) {
            Some(bits) => {
                let used = if operand.select == Select::Word(Half::Hi) { 32 } else { operand.ty.bits().clamp(16, 64) };
                Operand { value: Value::Integer((bits & ones(used)) as i64), ..*operand }
            }
            None => *operand,
        };
        (inst.opcode, inst.modifiers.clone(), inst.operands.iter().map(operand).collect::<Vec<_>>())
    };
    one.halves().map(normalized).eq(other.halves().map(normalized))
}

/// What a run of this instruction takes for granted about the hardware, if anything.
pub fn assumption(inst: &Inst, subtarget: &Subtarget) -> Option<String> {
    use gcndbg_isa::{AluOp, MemoryOp, feature};
    let mnemonic = inst.opcode.mnemonic_on(subtarget);
    match inst.opcode.semantics {
        Semantics::Valu(alu) => match alu.op {
            AluOp::Dot if alu.result.element.is_float() => Some(format!("{mnemonic} rounds once")),
            AluOp::DotFp8(..) => Some(format!("{mnemonic} rounds once")),
            AluOp::AshrPk if subtarget.has(feature::CDNA) => {
                Some(format!("{mnemonic} keeps the high half of its register, on which sources disagree"))
            }
            _ if inst.opcode.is(Traits::MIX) && alu.result.element == Element::F16 => Some(format!(
                "{mnemonic} rounds to f32 and then to f16, as AMD's manuals have it, though the hardware may round once"
            )),
            _ => None,
        },
        Semantics::Matrix(_) => {
            Some(format!("{mnemonic} shares one definition with its intrinsic, which rounds each sum once"))
        }
        Semantics::Memory(_, MemoryOp::LoadD16(..)) if subtarget.sramecc => {
            Some("SRAM ECC is on, so a d16 load clears the other half".into())
        }
        _ => None,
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

pub fn constant_bits(operand: &Operand) -> Option<u64> {
    match operand.value {
        Value::Integer(value) | Value::Literal(value) => Some(integer_bits(operand, value)),
        Value::Literal64(value) => Some(value as u64),
        Value::Float(value) => Some(float_bits(value, operand.ty)),
        Value::SharedBase => Some(SHARED_APERTURE),
        Value::PrivateBase => Some(PRIVATE_APERTURE),
        Value::Address(address) => Some(address),
        Value::Registers(_) | Value::Scc | Value::Null | Value::Hardware(_) => None,
    }
}

/// A constant that is written as an integer. The literal of a double is its high half.
fn integer_bits(operand: &Operand, value: i64) -> u64 {
    let is_literal = matches!(operand.value, Value::Literal(_)) || value > 64;
    match u32::try_from(value) {
        Ok(high) if operand.ty.element == Element::F64 && is_literal => u64::from(high) << 32,
        _ => value as u64,
    }
}

/// A constant that is written as a float. An integer operand takes it as an f32, or as an f64 if it has 64 bits.
fn float_bits(value: f64, ty: Type) -> u64 {
    match ty.element {
        Element::F16 => Format::Half.encode(value, Rounding::Nearest),
        // Its inline constants are the high halves of f32's.
        Element::Bf16 => Format::Bfloat.encode(value, Rounding::Zero),
        element if element.bits() == 64 => value.to_bits(),
        _ => Format::Single.encode(value, Rounding::Nearest),
    }
}
