//! The directives that give a variable its contents.

use crate::code_object::{LoadError, SymbolTable};
use crate::expression::integer;

/// The most bytes that one directive may fill with anything but zeros.
const LONGEST_FILL: u64 = 1 << 30;

pub enum Datum<'a> {
    /// An expression that fills this many bytes.
    Value(u64, &'a str),
    Bytes(Vec<u8>),
    Repeated(u64, u8),
}

impl<'a> Datum<'a> {
    /// Any directive that is no data gives none.
    pub fn read(directive: &str, arguments: &'a str) -> Vec<Self> {
        let values = |size| arguments.split(',').map(|value| Self::Value(size, value)).collect();
        let numbers = || arguments.split(',').filter_map(|number| integer(number.trim())).collect::<Vec<_>>();
        match directive {
            ".byte" => values(1),
            ".short" => values(2),
            ".long" => values(4),
            ".quad" => values(8),
            ".ascii" => vec![Self::Bytes(unescape(arguments))],
            ".asciz" => vec![Self::Bytes(unescape(arguments)), Self::Repeated(1, 0)],
            ".zero" | ".space" | ".fill" => match (directive, &numbers()[..]) {
                (".fill", &[count, 1, byte]) | (".zero" | ".space", &[count, byte]) => {
                    vec![Self::Repeated(count as u64, byte as u8)]
                }
                (".zero" | ".space", &[count]) => vec![Self::Repeated(count as u64, 0)],
                _ => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Value(size, _) | Self::Repeated(size, _) => *size,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }
}

/// A variable's runs of bytes, by their offsets. Runs of zeros are left out.
pub fn contents(variable: &str, data: &[Datum], symbols: &SymbolTable) -> Result<Vec<(u64, Vec<u8>)>, LoadError> {
    let mut runs: Vec<(u64, Vec<u8>)> = Vec::new();
    let mut offset = 0;
    for datum in data {
        let bytes = match datum {
            Datum::Value(size, text) => {
                let unknown = || LoadError::Value { variable: variable.into(), value: (*text).into() };
                symbols.evaluate(text, &|_| None).ok_or_else(unknown)?.to_le_bytes()[..*size as usize].into()
            }
            Datum::Bytes(bytes) => bytes.clone(),
            Datum::Repeated(_, 0) => Vec::new(),
            Datum::Repeated(count @ ..LONGEST_FILL, byte) => vec![*byte; *count as usize],
            Datum::Repeated(count, _) => return Err(LoadError::TooLarge(*count)),
        };
        match runs.last_mut() {
            Some((start, last)) if *start + last.len() as u64 == offset => last.extend(bytes),
            _ => runs.push((offset, bytes)),
        }
        offset += datum.size();
    }
    Ok(runs)
}

/// A string in quotes, with the escapes that LLVM prints.
fn unescape(quoted: &str) -> Vec<u8> {
    let inner = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default();
    let mut bytes = Vec::new();
    let mut rest = inner.as_bytes();
    while !rest.is_empty() {
        let (byte, length) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b'b', ..] => (0x08, 2),
            [b'\\', b'f', ..] => (0x0c, 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (other, 2),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}
