//! What a launch gives for one of a kernel's parameters, or for a variable.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::encoding::{as_base64, as_text};
use crate::ops::{Rounding, Ty};
use crate::runtime::dispatch::REACH;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// Memory that the kernel gets a pointer to.
    Buffer(Buffer),
    /// A scalar as a launch file has it. It becomes bytes once the parameter's type is known.
    Number(#[serde(with = "as_text")] Number),
    /// The bytes that go into the kernarg segment.
    Bytes(#[serde(with = "as_base64")] Vec<u8>),
    /// It is left for the oracle to make up.
    Generated,
}

/// A number of any type that TOML has.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a number")]
pub enum Number {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Bool(bool),
}

/// The first contents of a buffer. It is sparse.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    /// Its bounds, in bytes from the pointer that the kernel gets.
    pub start: i64,
    pub end: i64,
    /// Its data, in order of their offsets. No two pieces overlap.
    pub pieces: Vec<Piece>,
    /// The byte that it holds wherever no piece lies.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub fill: u8,
}

/// A run of bytes in a buffer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub offset: i64,
    /// They are shared, since each command of a session and each verdict keeps its launch. They may lie in
    /// a mapped file.
    #[serde(with = "as_base64")]
    pub bytes: Bytes,
}

impl Argument {
    pub(super) fn buffer(&self) -> Option<&Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    pub(super) fn buffer_mut(&mut self) -> Option<&mut Buffer> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }
}

impl Piece {
    pub fn end(&self) -> i64 {
        self.offset.saturating_add(self.bytes.len() as i64)
    }
}

impl Buffer {
    /// A buffer that begins at its pointer, and holds just these bytes.
    pub fn of(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { start: 0, end: bytes.len() as i64, pieces: vec![Piece { offset: 0, bytes }], fill: 0 }
    }

    /// How many bytes its pieces have.
    pub fn data_bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.bytes.len()).sum()
    }

    /// The bytes at an offset from its pointer. Its fill goes on beyond its bounds.
    pub fn read<const N: usize>(&self, offset: i64) -> [u8; N] {
        let mut bytes = [self.fill; N];
        let end = offset + N as i64;
        let first = self.pieces.partition_point(|piece| piece.end() <= offset);
        for piece in self.pieces[first..].iter().take_while(|piece| piece.offset < end) {
            let from = piece.offset.max(offset);
            let to = piece.end().min(end);
            let part = &piece.bytes[(from - piece.offset) as usize..(to - piece.offset) as usize];
            bytes[(from - offset) as usize..][..part.len()].copy_from_slice(part);
        }
        bytes
    }

    /// Whether its pieces are in order and within it, and it fits its part of the address space.
    pub(super) fn is_sound(&self) -> bool {
        let edges = self.pieces.iter().flat_map(|piece| [piece.offset, piece.end()]);
        [-REACH, self.start].into_iter().chain(edges).chain([self.end, REACH]).is_sorted()
    }
}

impl Number {
    /// Its bits as a value of type `ty`. An integer may be given as signed or as unsigned.
    pub(super) fn bits(self, ty: Ty) -> Result<u64, String> {
        let integer = match self {
            Self::Signed(value) => value.into(),
            Self::Unsigned(value) => value.into(),
            Self::Bool(value) => value.into(),
            Self::Float(value) => match ty.format() {
                Some(format) => return Ok(format.encode(value, Rounding::Nearest)),
                None if value.fract() == 0.0 => value as i128,
                None => return Err(format!("{value} is no integer")),
            },
        };
        match ty.format() {
            Some(format) => Ok(format.encode(integer as f64, Rounding::Nearest)),
            None if [ty.signed(), ty.unsigned()].iter().any(|ty| ty.saturate(integer) == integer) => {
                Ok(integer as u64 & ty.mask())
            }
            None => Err(format!("{integer} does not fit {} bits", ty.bits())),
        }
    }
}

fn is_zero(byte: &u8) -> bool {
    *byte == 0
}
