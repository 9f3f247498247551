//! Writes a launch file.

use std::fmt::{self, Display, Formatter};

use super::{Argument, Buffer, Launch, Number, Piece};
use crate::kernel::Kernel;
use crate::layout;
use crate::ops::{Rounding, sign_extend};

const WORDS_IN_A_LINE: usize = 8;

impl Launch {
    /// The same with its scalars as numbers, wherever a number gives the same bits back.
    pub(crate) fn with_numbers(mut self, kernel: &Kernel) -> Self {
        for (argument, parameter) in self.arguments.iter_mut().zip(&kernel.parameters) {
            if let (Argument::Bytes(bytes), Ok([leaf])) = (&*argument, layout::leaves(&parameter.ty).as_deref()) {
                let bits = layout::number(bytes);
                *argument = Argument::Number(match leaf.ty.format() {
                    Some(format)
                        if format.is_nan(bits) || format.encode(format.decode(bits), Rounding::Nearest) != bits =>
                    {
                        continue;
                    }
                    Some(format) => Number::Real(format.decode(bits)),
                    None if leaf.ty.bits() == 1 => Number::Unsigned(bits),
                    None => Number::Signed(sign_extend(bits, leaf.ty.bits())),
                });
            }
        }
        self
    }
}

impl Display for Launch {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(kernel) = &self.kernel {
            writeln!(f, "kernel = {}", toml::Value::from(kernel.as_str()))?;
        }
        let axes = self.dimensions().max(self.workgroup.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1));
        writeln!(f, "grid = {:?}\nworkgroup = {:?}", &self.grid[..axes], &self.workgroup[..axes])?;
        self.lds.iter().filter(|&&bytes| bytes > 0).try_for_each(|bytes| writeln!(f, "lds = {bytes}"))?;
        for argument in &self.arguments {
            writeln!(f, "\n[[arg]]")?;
            match argument {
                Argument::Buffer(buffer) => write_buffer(f, buffer, "arg")?,
                Argument::Number(number) => writeln!(f, "value = {number}")?,
                Argument::Bytes(bytes) => writeln!(f, "bytes = {bytes:?}")?,
                Argument::Generated => writeln!(f, "generate = true")?,
            }
        }
        self.heap.iter().filter(|heap| heap.start < heap.end).try_for_each(|heap| {
            writeln!(f, "\n[heap]")?;
            write_buffer(f, heap, "heap")
        })
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Truth(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{}", format!("{value:?}").to_lowercase()),
        }
    }
}

fn write_buffer(f: &mut Formatter, buffer: &Buffer, table: &str) -> fmt::Result {
    if buffer.start != 0 {
        writeln!(f, "before = {}", -buffer.start)?;
    }
    match &buffer.pieces[..] {
        [whole] if (whole.offset, whole.end()) == (buffer.start, buffer.end) => write_contents(f, whole),
        pieces => {
            writeln!(f, "zeros = {}", buffer.end - buffer.start)?;
            pieces.iter().try_for_each(|piece| {
                writeln!(f, "[[{table}.at]]\noffset = {}", piece.offset)?;
                write_contents(f, piece)
            })
        }
    }
}

fn write_contents(f: &mut Formatter, piece: &Piece) -> fmt::Result {
    let size = if piece.bytes.len().is_multiple_of(4) { 4 } else { 1 };
    let word = |bytes: &[u8]| format!("{:#0width$x}", layout::number(bytes), width = 2 + 2 * size);
    let line = |bytes: &[u8]| bytes.chunks(size).map(word).collect::<Vec<_>>().join(", ");
    match &piece.bytes.chunks(size * WORDS_IN_A_LINE).map(line).collect::<Vec<_>>()[..] {
        lines @ [_, _, ..] => writeln!(f, "u{} = [\n  {},\n]", 8 * size, lines.join(",\n  ")),
        lines => writeln!(f, "u{} = [{}]", 8 * size, lines.concat()),
    }
}
