//! The bits that an inline constant or a literal stands for, which depend on its operand's type.

use gcndbg_isa::{Element, Half, Inst, Operand, RegisterRange, Role, Select, Type, Value, types};

use crate::ops::{Format, Rounding, ones};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

const LARGEST_INLINE_INTEGER: i64 = 64;

/// `None` for an operand that is no constant.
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

/// Whether two instructions differ at most in their encoding, and in how their constants are spelt.
pub fn is_same_operation(one: &Inst, other: &Inst) -> bool {
    let normalized = |inst: &Inst| {
        let operand = |operand: &Operand| match constant_bits(operand) {
            Some(bits) => {
                let used = if operand.select == Select::Word(Half::Hi) { 32 } else { operand.ty.bits().clamp(16, 64) };
                Operand { value: Value::Integer((bits & ones(used)) as i64), ..*operand }
            }
            // Before gfx10, an image instruction's encoding has only the first of its coordinates.
            None if operand.role == Role::Vaddr && inst.opcode.texel.is_some() => {
                let first = operand.registers().map(|registers| RegisterRange { count: 1, ..registers });
                Operand { value: first.map_or(operand.value, Value::Registers), ty: types::B32, ..*operand }
            }
            None => *operand,
        };
        (inst.opcode, inst.modifiers.clone(), inst.operands.iter().map(operand).collect::<Vec<_>>())
    };
    one.halves().map(normalized).eq(other.halves().map(normalized))
}

/// A constant that is written as an integer. The literal of a double is its high half.
fn integer_bits(operand: &Operand, value: i64) -> u64 {
    let is_literal = matches!(operand.value, Value::Literal(_)) || value > LARGEST_INLINE_INTEGER;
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
