//! The bytes with which a global variable starts.

use gcndbg_passes::ir::{Detail, Global, Opcode, Type, Value};

use super::program::{Program, flat};
use crate::layout::{self, LOCAL};
use crate::runtime::attributes;
use crate::runtime::launch::{Buffer, Piece};

const MOST_INITIALIZED_BYTES: u64 = 1 << 30;

impl Program {
    /// `None` for a variable that starts undefined. An error names what is not modelled.
    pub(super) fn contents(&self, global: &Global) -> Result<Option<Buffer>, String> {
        let size = layout::size(&global.value_type);
        match &global.initializer {
            _ if global.address_space == LOCAL => Ok(None),
            Some(Value::Undef(_) | Value::Poison(_)) => Ok(None),
            None | Some(Value::Zero(_)) => Ok(Some(Buffer::default())),
            Some(_) if size > MOST_INITIALIZED_BYTES => Err(format!("a variable of {size} bytes")),
            Some(value) => {
                let mut bytes = vec![0; size as usize];
                self.lay_out(value, 0, &mut bytes)?;
                Ok(Some(Buffer {
                    start: 0,
                    end: size as i64,
                    pieces: vec![Piece { offset: 0, bytes: bytes.into() }],
                    fill: 0,
                }))
            }
        }
    }

    /// Puts a constant into `bytes`, from this bit on.
    fn lay_out(&self, value: &Value, bit: u64, bytes: &mut [u8]) -> Result<(), String> {
        let mut put = |ty: &Type, words: &[u64]| {
            for (mut leaf, word) in layout::leaves(ty)?.into_iter().zip(words) {
                leaf.bit += bit;
                layout::deposit(bytes, &leaf, *word);
            }
            Ok(())
        };
        match value {
            Value::Zero(_) | Value::Undef(_) | Value::Poison(_) => Ok(()),
            Value::Bits(ty, words) => put(ty, words),
            Value::Aggregate(ty, elements) => elements.iter().enumerate().try_for_each(|(index, element)| {
                let start = match ty {
                    Type::Vector(_, element) => index as u64 * layout::bits(element),
                    _ => 8 * layout::field_offset(ty, index),
                };
                self.lay_out(element, bit + start, bytes)
            }),
            _ => {
                let (address, ty) = self.address(value)?;
                put(&ty, &[address])
            }
        }
    }

    /// The value and the type of a constant expression on an address.
    fn address(&self, value: &Value) -> Result<(u64, Type), String> {
        let unmodelled = || "this kind of constant in a variable's initializer".to_owned();
        let expression = match value {
            Value::Global(name) => {
                return self.symbol(name).map(|symbol| (symbol.address, Type::Pointer { address_space: symbol.space }));
            }
            Value::Bits(ty, _) | Value::Zero(ty) => return Ok((attributes::constant(value).unwrap_or(0), ty.clone())),
            Value::Expression(expression) => expression,
            _ => return Err(unmodelled()),
        };
        let (mut address, from) = self.address(&expression.operands[0])?;
        match (expression.opcode, &expression.detail) {
            (Opcode::AddrSpaceCast, _) => address = flat(address, layout::space(&from).unwrap_or(0)),
            (Opcode::IntToPtr | Opcode::PtrToInt | Opcode::BitCast, _) => {}
            (_, Detail::ElementPointer { source }) => {
                let mut ty = &Type::Array(0, Box::new(source.clone()));
                for index in &expression.operands[1..] {
                    let index =
                        attributes::constant(index).filter(|&index| index < 1 << 31).ok_or_else(unmodelled)? as usize;
                    address += layout::field_offset(ty, index);
                    ty = layout::field(ty, index);
                }
            }
            _ => return Err(unmodelled()),
        }
        Ok((address, expression.result.clone()))
    }
}
