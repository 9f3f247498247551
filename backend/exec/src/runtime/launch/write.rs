//! Writes a launch file.

use std::fmt::{self, Display, Formatter, Write};
use std::io;

use super::{Argument, Buffer, Launch, Number, Piece, data_file, dimensions};
use crate::layout;
use crate::ops::{Rounding, Ty, sign_extend};
use crate::runtime::kernel::Kernel;

const WORDS_IN_A_LINE: usize = 8;
/// A buffer with more data than this goes to a file of its own, since text takes three times the room.
const MOST_BYTES_SPELLED: usize = 64 << 10;

impl Launch {
    /// The same launch with its scalars as numbers, which are easier to read and to edit than bytes.
    pub(crate) fn with_numbers(mut self, kernel: &Kernel) -> Self {
        for (argument, parameter) in self.arguments.iter_mut().zip(&kernel.parameters) {
            if let Argument::Bytes(bytes) = argument
                && let Ok(&[leaf]) = layout::leaves(&parameter.ty).as_deref()
                && let Some(number) = exact_number(layout::number(bytes), leaf.ty)
            {
                *argument = Argument::Number(number);
            }
        }
        self
    }
}

/// The number that gives these bits back when it is read, if there is one. A NaN would lose its payload.
fn exact_number(bits: u64, ty: Ty) -> Option<Number> {
    match ty.format() {
        Some(format) => {
            let value = format.decode(bits);
            let is_exact = !format.is_nan(bits) && format.encode(value, Rounding::Nearest) == bits;
            is_exact.then_some(Number::Float(value))
        }
        None if ty.bits() == 1 => Some(Number::Unsigned(bits)),
        None => Some(Number::Signed(sign_extend(bits, ty.bits()))),
    }
}

/// A launch file, with the `.npz` that it names if it has much data.
pub struct WrittenLaunch {
    pub text: String,
    pub data: Option<Vec<u8>>,
}

struct Writer<'a> {
    text: String,
    /// The name of the file for large pieces. Without one, all are spelled out.
    data_file: Option<&'a str>,
    /// The arrays that go into that file, with their names.
    arrays: Vec<(String, &'a [u8])>,
}

impl Launch {
    /// `data_file` is the name that the `.npz` will have beside the launch file.
    pub fn write(&self, data_file: &str) -> io::Result<WrittenLaunch> {
        let mut writer = Writer { text: String::new(), data_file: Some(data_file), arrays: Vec::new() };
        writer.launch(self).map_err(io::Error::other)?;
        let data = (!writer.arrays.is_empty()).then(|| data_file::archive(&writer.arrays)).transpose()?;
        Ok(WrittenLaunch { text: writer.text, data })
    }
}

impl Display for Launch {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut writer = Writer { text: String::new(), data_file: None, arrays: Vec::new() };
        writer.launch(self)?;
        f.write_str(&writer.text)
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Signed(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{}", format!("{value:?}").to_lowercase()),
        }
    }
}

impl<'a> Writer<'a> {
    fn launch(&mut self, launch: &'a Launch) -> fmt::Result {
        let Launch { kernel, grid, workgroup, only, lds, exec, arguments, heap, variables } = launch;
        if let Some(kernel) = kernel {
            writeln!(self.text, "kernel = {}", toml::Value::from(kernel.as_str()))?;
        }
        let axes = launch.dimensions().max(dimensions(*workgroup));
        writeln!(self.text, "grid = {:?}\nworkgroup = {:?}", &grid[..axes], &workgroup[..axes])?;
        if !only.is_empty() {
            let ids: Vec<_> = only.iter().map(|id| &id[..axes]).collect();
            writeln!(self.text, "only = {ids:?}")?;
        }
        if let Some(bytes @ 1..) = lds {
            writeln!(self.text, "lds = {bytes}")?;
        }
        if let Some(mask) = exec {
            writeln!(self.text, "exec = {mask:#x}")?;
        }
        for (index, argument) in arguments.iter().enumerate() {
            writeln!(self.text, "\n[[arg]]")?;
            self.argument(argument, "arg", &format!("arg{index}"))?;
        }
        for (index, (name, contents)) in variables.iter().enumerate() {
            let table = format!("global.{}", key(name));
            writeln!(self.text, "\n[{table}]")?;
            self.argument(contents, &table, &format!("global{index}"))?;
        }
        if let Some(heap) = heap.as_ref().filter(|heap| heap.start < heap.end) {
            writeln!(self.text, "\n[heap]")?;
            self.buffer(heap, "heap", "heap")?;
        }
        Ok(())
    }

    /// `table` is the name of its table, and `array` is its name in the `.npz`.
    fn argument(&mut self, argument: &'a Argument, table: &str, array: &str) -> fmt::Result {
        match argument {
            Argument::Buffer(buffer) => self.buffer(buffer, table, array),
            Argument::Number(number) => writeln!(self.text, "value = {number}"),
            Argument::Bytes(bytes) => writeln!(self.text, "bytes = {bytes:?}"),
            Argument::Generated => writeln!(self.text, "generate = true"),
        }
    }

    fn buffer(&mut self, buffer: &'a Buffer, table: &str, array: &str) -> fmt::Result {
        if buffer.start != 0 {
            writeln!(self.text, "before = {}", -buffer.start)?;
        }
        let is_large = buffer.data_bytes() > MOST_BYTES_SPELLED;
        if let [whole] = &buffer.pieces[..]
            && (whole.offset, whole.end()) == (buffer.start, buffer.end)
        {
            return self.piece(whole, is_large.then(|| array.into()));
        }
        writeln!(self.text, "zeros = {}", buffer.end - buffer.start)?;
        if buffer.fill != 0 {
            writeln!(self.text, "fill = {:#04x}", buffer.fill)?;
        }
        for piece in &buffer.pieces {
            writeln!(self.text, "[[{table}.at]]\noffset = {}", piece.offset)?;
            self.piece(piece, is_large.then(|| format!("{array}_at_{}", piece.offset)))?;
        }
        Ok(())
    }

    /// Puts a piece into the `.npz` if it has an `array` name there, and into the text otherwise.
    fn piece(&mut self, piece: &'a Piece, array: Option<String>) -> fmt::Result {
        let Some((file, array)) = self.data_file.zip(array) else { return spell(&mut self.text, piece) };
        writeln!(self.text, "file = {}\narray = {array:?}", toml::Value::from(file))?;
        self.arrays.push((array, &piece.bytes));
        Ok(())
    }
}

/// A name as a key of TOML, in quotes if it needs them.
fn key(name: &str) -> String {
    let is_bare = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_bare { name.into() } else { toml::Value::from(name).to_string() }
}

/// Writes a piece as a list of dwords, or of bytes if it has no whole number of dwords.
fn spell(f: &mut String, piece: &Piece) -> fmt::Result {
    let size = if piece.bytes.len().is_multiple_of(4) { 4 } else { 1 };
    let word = |bytes: &[u8]| format!("{:#0width$x}", layout::number(bytes), width = 2 + 2 * size);
    let line = |bytes: &[u8]| bytes.chunks(size).map(word).collect::<Vec<_>>().join(", ");
    match &piece.bytes.chunks(size * WORDS_IN_A_LINE).map(line).collect::<Vec<_>>()[..] {
        lines @ [_, _, ..] => writeln!(f, "u{} = [\n  {},\n]", 8 * size, lines.join(",\n  ")),
        lines => writeln!(f, "u{} = [{}]", 8 * size, lines.concat()),
    }
}
