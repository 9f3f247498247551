//! Reads a launch file, which is TOML. `docs/launches.md` describes its keys.

use std::collections::{BTreeMap, HashMap, hash_map};
use std::io;

use bytes::Bytes;
use serde::Deserialize;

use super::data_file::DataFile;
use super::{Argument, Buffer, LaunchPlan, Number, Piece};
use crate::ops::{Format, Ty};
use crate::runtime::dispatch::REACH;

/// The keys that give a buffer as a list of numbers, with the type of those.
const TYPES: [(&str, Ty); 12] = [
    ("u8", Ty::Unsigned(8)),
    ("u16", Ty::Unsigned(16)),
    ("u32", Ty::U32),
    ("u64", Ty::U64),
    ("i8", Ty::Signed(8)),
    ("i16", Ty::Signed(16)),
    ("i32", Ty::Signed(32)),
    ("i64", Ty::Signed(64)),
    ("f16", Ty::F16),
    ("bf16", Ty::Float(Format::Bfloat)),
    ("f32", Ty::F32),
    ("f64", Ty::F64),
];
const FILE_KEYS: [&str; 9] = ["kernel", "grid", "workgroup", "only", "lds", "exec", "arg", "heap", "global"];
/// The other keys of an argument's table.
const OTHER_KEYS: [&str; 10] =
    ["zeros", "fill", "file", "array", "value", "bytes", "generate", "before", "at", "offset"];

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    /// The file is no TOML of the right structure.
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    /// Its keys or values make no sense. This is the whole message.
    #[error("{0}")]
    Meaning(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    kernel: Option<String>,
    grid: Option<Vec<u32>>,
    workgroup: Option<Vec<u32>>,
    #[serde(default)]
    only: Vec<Vec<u32>>,
    lds: Option<u32>,
    exec: Option<u64>,
    #[serde(default)]
    arg: Vec<toml::Spanned<Table>>,
    heap: Option<Table>,
    #[serde(default)]
    global: BTreeMap<String, Table>,
}

/// An `[[arg]]`, an `[[arg.at]]`, a `[global.NAME]` or the `[heap]`. It is read by hand, so that a mistake gets a message that names it.
type Table = BTreeMap<String, KeyValue>;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, a list of numbers or a file's name")]
enum KeyValue {
    Number(Number),
    Numbers(Vec<Number>),
    Text(String),
    Tables(Vec<Table>),
}

type ReadFile<'a> = &'a dyn Fn(&str) -> io::Result<Bytes>;

/// The files that a launch names. Each is read once.
struct Files<'a> {
    read: ReadFile<'a>,
    open: HashMap<String, DataFile>,
}

impl Files<'_> {
    fn data(&mut self, name: &str, array: Option<&str>) -> io::Result<Bytes> {
        let file = match self.open.entry(name.into()) {
            hash_map::Entry::Occupied(open) => open.into_mut(),
            hash_map::Entry::Vacant(vacant) => vacant.insert(DataFile::open(name, (self.read)(name)?)?),
        };
        file.data(array)
    }
}

impl LaunchPlan {
    /// `read` gives the contents of a file that the launch names.
    pub fn parse(text: &str, read: ReadFile) -> Result<Self, LaunchError> {
        let file: File = toml::from_str(text).map_err(|error| syntax_error(error, text))?;
        let sizes = |name, given: Option<Vec<u32>>| {
            given.as_deref().map(Self::axes).transpose().map_err(|why| LaunchError::Meaning(format!("{name} {why}")))
        };
        let files = &mut Files { read, open: HashMap::new() };
        let arguments = file.arg.into_iter().enumerate().map(|(index, table)| {
            let start = table.span().start;
            let at_line = |why| LaunchError::Meaning(format!("line {}: argument {index}: {why}", line_at(text, start)));
            argument(table.into_inner(), files).map_err(at_line)
        });
        let only: Result<_, _> = file.only.iter().map(|id| Self::workgroup_id(id)).collect();
        let in_heap = |why| LaunchError::Meaning(format!("heap: {why}"));
        Ok(Self {
            kernel: file.kernel,
            grid: sizes("grid", file.grid)?,
            workgroup: sizes("workgroup", file.workgroup)?,
            only: only.map_err(|why| LaunchError::Meaning(format!("only {why}")))?,
            lds: file.lds,
            exec: file.exec,
            arguments: arguments.collect::<Result<_, _>>()?,
            heap: file.heap.map(|table| buffer(table, files)).transpose().map_err(in_heap)?,
            variables: variables(file.global, files)?,
        })
    }
}

fn variables(tables: BTreeMap<String, Table>, files: &mut Files) -> Result<BTreeMap<String, Argument>, LaunchError> {
    let mut variables = BTreeMap::new();
    for (name, table) in tables {
        let contents = argument(table, files).map_err(|why| LaunchError::Meaning(format!("@{name}: {why}")))?;
        variables.insert(name, contents);
    }
    Ok(variables)
}

/// The parser's own error, or for an unknown key one that names the nearest.
fn syntax_error(error: toml::de::Error, text: &str) -> LaunchError {
    let key = error.message().strip_prefix("unknown field `").and_then(|rest| rest.split('`').next());
    let Some(complaint) = key.and_then(|key| unknown_among(FILE_KEYS, key)) else { return error.into() };
    let offset = error.span().map_or(0, |span| span.start);
    LaunchError::Meaning(format!("line {}: {complaint}", line_at(text, offset)))
}

/// The line that a byte is on, counted from 1.
fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

fn argument(table: Table, files: &mut Files) -> Result<Argument, String> {
    let only_key = if table.len() == 1 { table.first_key_value() } else { None };
    match only_key.map(|(key, entry)| (key.as_str(), entry)) {
        Some(("value", KeyValue::Number(number))) => Ok(Argument::Number(*number)),
        Some(("bytes", KeyValue::Numbers(numbers))) => encode(numbers, Ty::Unsigned(8)).map(Argument::Bytes),
        Some(("generate", KeyValue::Number(Number::Bool(true)))) => Ok(Argument::Generated),
        _ => buffer(table, files).map(Argument::Buffer),
    }
}

/// A buffer is either one piece, or `zeros` with pieces `at` some offsets.
fn buffer(mut table: Table, files: &mut Files) -> Result<Buffer, String> {
    let start = -size(&mut table, "before", 0)?.unwrap_or(0);
    let pieces = table.remove("at").map_or(Ok(Vec::new()), |at| pieces(at, files))?;
    let Some(length) = size(&mut table, "zeros", 0)? else {
        let whole = Piece { offset: start, bytes: contents(table, files)? };
        let end = pieces.iter().map(Piece::end).fold(whole.end(), i64::max);
        return Ok(Buffer { start, end, pieces: laid_over(&whole, pieces), fill: 0 });
    };
    let fill = match table.remove("fill") {
        None => 0,
        Some(KeyValue::Number(byte)) => byte.bits(Ty::Unsigned(8))? as u8,
        Some(_) => return Err("fill takes one byte".into()),
    };
    if let Some(key) = table.keys().next() {
        return Err(unknown(key).unwrap_or(format!("zeros and {key} exclude each other")));
    }
    Ok(Buffer { start, end: start + length, pieces, fill })
}

/// The tables `[[arg.at]]`, in order of their offsets.
fn pieces(at: KeyValue, files: &mut Files) -> Result<Vec<Piece>, String> {
    let KeyValue::Tables(tables) = at else { return Err("at takes tables, as in [[arg.at]]".into()) };
    let piece = |mut table: Table| {
        let offset = size(&mut table, "offset", -REACH)?.ok_or("a piece has no offset")?;
        Ok(Piece { offset, bytes: contents(table, files)? })
    };
    let mut pieces = tables.into_iter().map(piece).collect::<Result<Vec<_>, String>>()?;
    pieces.sort_by_key(|piece| piece.offset);
    Ok(pieces)
}

/// Some pieces, with what they leave of `whole` between them.
fn laid_over(whole: &Piece, pieces: Vec<Piece>) -> Vec<Piece> {
    let part = |from: i64, to: i64| {
        let [first, end] = [from, to].map(|offset| (offset.clamp(whole.offset, whole.end()) - whole.offset) as usize);
        (first < end).then(|| Piece { offset: whole.offset + first as i64, bytes: whole.bytes.slice(first..end) })
    };
    let mut all = Vec::new();
    let mut covered = whole.offset;
    for piece in pieces {
        all.extend(part(covered, piece.offset));
        covered = piece.end();
        all.push(piece);
    }
    all.extend(part(covered, whole.end()));
    all
}

/// Takes a number of bytes out of a table.
fn size(table: &mut Table, key: &str, least: i64) -> Result<Option<i64>, String> {
    match table.remove(key) {
        None => Ok(None),
        Some(KeyValue::Number(Number::Signed(size))) if (least..=REACH).contains(&size) => Ok(Some(size)),
        Some(_) => Err(format!("{key} takes a number of bytes from {least} to {REACH}")),
    }
}

/// The bytes of one piece, from a list of numbers or a file.
fn contents(mut table: Table, files: &mut Files) -> Result<Bytes, String> {
    if let Some(complaint) = table.keys().find_map(|key| unknown(key)) {
        return Err(complaint);
    }
    let array = match table.remove("array") {
        Some(KeyValue::Text(array)) if table.contains_key("file") => Some(array),
        Some(_) => return Err("array takes a name in quotes, beside a file".into()),
        None => None,
    };
    let [(key, entry)] = table.iter().collect::<Vec<_>>()[..] else {
        let keys = table.keys().map(String::as_str).collect::<Vec<_>>().join(" and ");
        return Err(if keys.is_empty() { "it is empty".into() } else { format!("{keys} exclude each other") });
    };
    match (key.as_str(), entry, TYPES.iter().find(|(name, _)| name == key)) {
        (_, KeyValue::Numbers(numbers), Some((_, ty))) => encode(numbers, *ty).map(Bytes::from),
        ("file", KeyValue::Text(name), _) => {
            files.data(name, array.as_deref()).map_err(|error| format!("{name}: {error}"))
        }
        ("file", ..) => Err("file takes a name in quotes".into()),
        ("fill", ..) => Err("fill needs zeros, which gives the size".into()),
        ("value", ..) => Err("value takes one number".into()),
        ("generate", ..) => Err("generate can only be true".into()),
        _ => Err(format!("{key} takes a list of numbers")),
    }
}

/// The complaint about a key, if an argument's table has no such key.
fn unknown(key: &str) -> Option<String> {
    unknown_among(TYPES.iter().map(|(name, _)| *name).chain(OTHER_KEYS), key)
}

fn unknown_among(keys: impl IntoIterator<Item = &'static str>, key: &str) -> Option<String> {
    let nearest = keys.into_iter().min_by_key(|known| strsim::damerau_levenshtein(known, &key.to_lowercase()))?;
    (nearest != key).then(|| format!("there is no key {key}: the nearest is {nearest}"))
}

fn encode(numbers: &[Number], ty: Ty) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for number in numbers {
        bytes.extend(&number.bits(ty)?.to_le_bytes()[..ty.bits() as usize / 8]);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::launch::data_file;

    fn argument(table: &str) -> Result<Argument, String> {
        let npy = |header: &str| {
            let header = format!("{{'descr': '<u2', {header}}}\n");
            [
                b"\x93NUMPY\x01\x00",
                &(header.len() as u16).to_le_bytes()[..],
                header.as_bytes(),
                &[1, 0, 2, 0, 3, 0, 4, 0],
            ]
            .concat()
        };
        let read = |name: &str| match name {
            "a.npy" | "A.NPY" | "a.bin" => Ok(npy("'fortran_order': False, 'shape': (2,)")),
            "columns.npy" => Ok(npy("'fortran_order': True, 'shape': (2, 2)")),
            "one.npz" | "one.zip" => data_file::archive(&[("x".into(), &[7, 8])]),
            "two.npz" => data_file::archive(&[("x".into(), &[7, 8]), ("y".into(), &[9])]),
            "a.safetensors" => {
                let tensor = |name, start| {
                    format!(r#""{name}":{{"dtype":"F16","shape":[1],"data_offsets":[{start},{}]}}"#, start + 2)
                };
                let header = format!("{{{},{}}}", tensor("x", 0), tensor("y", 2));
                Ok([&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[1, 2, 3, 4]].concat())
            }
            "a.csv" | "raw" | "cut.safetensors" => Ok(b"1,2".into()),
            _ => Err(io::ErrorKind::NotFound.into()),
        };
        let launch = LaunchPlan::parse(&format!("[[arg]]\n{table}"), &|name| read(name).map(Bytes::from));
        launch.map(|mut launch| launch.arguments.remove(0)).map_err(|error| error.to_string())
    }

    #[test]
    fn each_way_to_give_a_buffer() {
        for (table, bytes) in [
            ("i16 = [-2, 3]", vec![0xfe, 0xff, 3, 0]),
            ("u64 = [0xffffffffffffff01]", vec![1, 255, 255, 255, 255, 255, 255, 255]),
            ("f16 = [1, -0.0, inf]", vec![0, 0x3c, 0, 0x80, 0, 0x7c]),
            ("bf16 = [1.5]", vec![0xc0, 0x3f]),
            ("file = 'a.npy'", vec![1, 0, 2, 0]),
            ("file = 'A.NPY'", vec![1, 0, 2, 0]),
            ("file = 'a.bin'", vec![1, 0, 2, 0]),
            ("file = 'one.npz'", vec![7, 8]),
            ("file = 'two.npz'\narray = 'y'", vec![9]),
            ("file = 'a.safetensors'\narray = 'y'", vec![3, 4]),
            ("file = 'raw'", b"1,2".into()),
        ] {
            assert_eq!(argument(table), Ok(Argument::Buffer(Buffer::of(bytes))), "{table}");
        }
        let Ok(Argument::Buffer(sparse)) = argument("zeros = 8\nbefore = 2\n[[arg.at]]\noffset = -1\nu8 = [7, 8]")
        else {
            panic!()
        };
        assert_eq!((sparse.start, sparse.end, sparse.read(-2)), (-2, 6, [0, 7, 8, 0]));
        let Ok(Argument::Buffer(filled)) = argument("zeros = 3\nfill = 9\n[[arg.at]]\noffset = 1\nu8 = [7]") else {
            panic!()
        };
        assert_eq!(filled.read(0), [9, 7, 9]);
        let Ok(Argument::Buffer(patched)) = argument("u8 = [1, 2, 3]\n[[arg.at]]\noffset = 1\nu8 = [7]") else {
            panic!()
        };
        assert_eq!((patched.end, patched.read(0)), (3, [1, 7, 3]));
    }

    #[test]
    fn mistakes_are_named() {
        for (table, cause) in [
            ("zeroes = 4", "argument 0: there is no key zeroes: the nearest is zeros"),
            ("u8 = [256]", "256 does not fit 8 bits"),
            ("u32 = [1.5]", "1.5 is no integer"),
            ("u32 = [1]\nf32 = [1]", "f32 and u32 exclude each other"),
            ("u32 = 1", "u32 takes a list"),
            ("zeros = 4\nfill = 256", "256 does not fit 8 bits"),
            ("fill = 1", "fill needs zeros"),
            ("zeros = -1", "zeros takes a number of bytes"),
            ("file = 'b.bin'", "b.bin: entity not found"),
            ("file = 'a.csv'", "does not read .csv files"),
            ("file = 'one.zip'", "does not read .zip files"),
            ("file = 'two.npz'", "it has the arrays x, y"),
            ("file = 'a.safetensors'", "it has the arrays x, y"),
            ("file = 'cut.safetensors'", "it is no safetensors file"),
            ("file = 'columns.npy'", "Fortran order"),
            ("", "it is empty"),
        ] {
            assert!(argument(table).unwrap_err().contains(cause), "{table}: {:?}", argument(table));
        }
    }
}
