//! Reads one operand: a register, a constant or a symbol, within its source modifiers.

use super::expression::integer;
use super::instruction::Reader;
use super::statement::call;
use super::{Read, ReadError};
use crate::inst::is_inv_2pi;
use crate::{Half, Operand, RegisterRange, Role, Select, Type, Value, sgpr, types};

/// What may stand in some place of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// VGPRs or AGPRs.
    Vector,
    /// SGPRs or `null`.
    Scalar,
    /// Anything that is the same in all lanes: SGPRs or a constant.
    Uniform,
    Any,
}

impl Reader<'_> {
    /// Reads the next operand and adds it to the instruction.
    pub fn operand(&mut self, role: Role, ty: Type, class: Class) -> Read<&mut Operand> {
        let text = self.statement.next_operand()?;
        let operand = self.with_source_modifiers(text, role, ty);
        let operand = operand.filter(|operand| self.suits(operand, class));
        Ok(self.add(operand.ok_or_else(|| ReadError::Operand(text.into()))?))
    }

    /// Reads the next operand, unless it is `off`.
    pub fn operand_or_off(&mut self, role: Role, ty: Type, class: Class) -> Read {
        if self.statement.operands.front() == Some(&"off") {
            self.statement.next_operand()?;
        } else {
            self.operand(role, ty, class)?;
        }
        Ok(())
    }

    /// Adds an operand that the text does not name.
    pub fn implicit(&mut self, role: Role, value: Value, ty: Type) -> &mut Operand {
        self.add(Operand::new(role, value, ty))
    }

    /// Adds an operand for the same registers as an earlier one, which the instruction both reads and writes.
    pub fn tie(&mut self, role: Role, to: Role) {
        let earlier = self.operands.iter().find(|operand| operand.role == to).copied();
        self.operands.extend(earlier.map(|earlier| Operand { role, ..earlier }));
    }

    /// VCC or EXEC, at the size of the wave.
    pub fn lane_mask(&self, first: usize) -> Value {
        Value::Registers(RegisterRange::sgprs(first, self.subtarget.lane_mask_sgprs()))
    }

    /// Reads the next operand as a number that is a field of the instruction.
    pub fn immediate(&mut self) -> Read<i64> {
        let text = self.statement.next_operand()?;
        integer(text).or_else(|| (self.symbols)(text)).ok_or_else(|| ReadError::Operand(text.into()))
    }

    fn add(&mut self, operand: Operand) -> &mut Operand {
        let position = self.operands.len();
        self.operands.push(operand);
        &mut self.operands[position]
    }

    fn with_source_modifiers(&self, text: &str, role: Role, ty: Type) -> Option<Operand> {
        let minus = text.strip_prefix('-').filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
        let negated = call(text, "neg").or(minus);
        let text = negated.unwrap_or(text);
        let absolute = call(text, "abs").or_else(|| text.strip_prefix('|')?.strip_suffix('|'));
        let text = absolute.unwrap_or(text);
        let extended = call(text, "sext");
        let text = extended.unwrap_or(text);

        let (value, half) = match Half::split_off(text) {
            Some((registers, half)) => (Value::Registers(registers), Some(half)),
            None => (self.value(text, ty)?, None),
        };
        let select = match (half, ty.bits()) {
            (Some(half), _) => Select::Word(half),
            (None, 8) => Select::Byte(0),
            (None, 16) => Select::Word(Half::Lo),
            (None, _) => Select::Whole,
        };
        Some(Operand {
            role,
            value,
            ty,
            select,
            abs: absolute.is_some(),
            neg: negated.is_some(),
            sext: extended.is_some(),
        })
    }

    fn value(&self, text: &str, ty: Type) -> Option<Value> {
        if let Some(mut registers) = RegisterRange::read(text) {
            // As an operand of 64 bits, the name of either half stands for the whole.
            if registers.is_scalar() && registers.first >= sgpr::FLAT_SCRATCH_BASE && ty.dwords() == 2 {
                registers = RegisterRange::sgprs(sgpr::FLAT_SCRATCH_BASE, 2);
            }
            return Some(Value::Registers(registers));
        }
        if let Some(inner) = call(text, "lit64") {
            return integer(inner).or_else(|| (self.symbols)(inner)).map(Value::Literal64);
        }
        if let Some(inner) = call(text, "lit") {
            return integer(inner).map(Value::Literal).or_else(|| float(inner));
        }
        match text.strip_prefix("src_").unwrap_or(text) {
            "null" => Some(Value::Null),
            "scc" => Some(Value::Scc),
            "shared_base" => Some(Value::SharedBase),
            "private_base" => Some(Value::PrivateBase),
            _ => integer(text)
                .map(Value::Integer)
                .or_else(|| float(text))
                .or_else(|| (self.symbols)(text).map(Value::Literal)),
        }
    }

    fn suits(&self, operand: &Operand, class: Class) -> bool {
        let Some(registers) = operand.registers() else {
            return match class {
                Class::Vector => false,
                Class::Scalar => operand.value == Value::Null,
                Class::Uniform | Class::Any => true,
            };
        };
        let count = if operand.ty == types::MASK { self.subtarget.lane_mask_sgprs() } else { operand.ty.dwords() };
        let is_right_file = match class {
            Class::Vector => !registers.is_scalar(),
            Class::Scalar | Class::Uniform => registers.is_scalar(),
            Class::Any => true,
        };
        registers.count == count && is_right_file
    }
}

fn float(text: &str) -> Option<Value> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite() && text.contains('.'))?;
    // The inline constant is the double that this spelling gives.
    Some(Value::Float(if is_inv_2pi(value) { 0.159_154_943_091_895_32 } else { value }))
}
