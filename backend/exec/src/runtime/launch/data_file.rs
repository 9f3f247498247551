//! The files that a launch takes its data from: NumPy's, safetensors, and raw bytes.
//!
//! Data that lie in a file as they will in memory are not copied, so a mapped file costs only what is read of it.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use bytes::Bytes;
use npyz::WriterBuilder;
use safetensors::SafeTensors;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// The most that is unpacked of a compressed array.
const MOST_ARRAY_MEGABYTES: u64 = 1024;
/// The endings of files that hold data, and whose bytes are not those data.
const OTHER_FORMATS: [&str; 24] = [
    "7z", "arrow", "bz2", "ckpt", "csv", "gguf", "gz", "h5", "hdf5", "json", "mat", "onnx", "parquet", "pickle", "pkl",
    "pt", "pth", "tar", "tsv", "txt", "xlsx", "xz", "zip", "zst",
];
const WAY_OUT: &str = "save the data with numpy.save or numpy.savez, as safetensors, or as raw bytes with tofile";

pub enum DataFile {
    Raw(Bytes),
    Npy(Bytes),
    /// With the whole file.
    Npz(ZipArchive<Cursor<Bytes>>, Bytes),
    Safetensors(Bytes),
}

impl DataFile {
    /// Recognizes NumPy's formats by their content, whatever the file's name. Any file of no known format is raw bytes.
    pub fn open(name: &str, bytes: Bytes) -> io::Result<Self> {
        let ending = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if bytes.starts_with(NPY_MAGIC) || ending == "npy" {
            return Ok(Self::Npy(bytes));
        }
        if ending == "safetensors" {
            return Ok(Self::Safetensors(bytes));
        }
        if OTHER_FORMATS.contains(&ending.as_str()) {
            return Err(io::Error::other(format!("gcndbg does not read .{ending} files: {WAY_OUT}")));
        }
        if bytes.starts_with(ZIP_MAGIC) || ending == "npz" {
            return Ok(Self::Npz(ZipArchive::new(Cursor::new(bytes.clone()))?, bytes));
        }
        Ok(Self::Raw(bytes))
    }

    /// The bytes of the file's data. `array` names one of several arrays.
    pub fn data(&mut self, array: Option<&str>) -> io::Result<Bytes> {
        match (self, array) {
            (Self::Raw(bytes), None) => Ok(bytes.clone()),
            (Self::Npy(bytes), None) => array_within(bytes),
            (Self::Npz(archive, whole), _) => member(archive, whole, array),
            (Self::Safetensors(bytes), _) => tensor(bytes, array),
            (_, Some(_)) => Err(io::Error::other("it is no .npz and no .safetensors, so it has no array to pick")),
        }
    }
}

/// The array that is asked for, or the only one.
fn choose<'a>(arrays: &[&'a str], asked: Option<&str>) -> io::Result<&'a str> {
    const MOST_LISTED: usize = 20;
    match (arrays, asked) {
        ([], _) => Err(io::Error::other(format!("it has no array in it: {WAY_OUT}"))),
        ([only], None) => Ok(only),
        ([first, ..], _) => arrays.iter().copied().find(|&name| Some(name) == asked).ok_or_else(|| {
            let listed = arrays[..arrays.len().min(MOST_LISTED)].join(", ");
            let others = if arrays.len() > MOST_LISTED { " and others" } else { "" };
            io::Error::other(format!("it has the arrays {listed}{others}: pick one, as in array = {first:?}"))
        }),
    }
}

fn tensor(file: &Bytes, asked: Option<&str>) -> io::Result<Bytes> {
    let invalid = |error| io::Error::other(format!("it is no safetensors file: {error}"));
    let tensors = SafeTensors::deserialize(file).map_err(invalid)?;
    let mut names = tensors.names();
    names.sort_unstable();
    Ok(file.slice_ref(tensors.tensor(choose(&names, asked)?).map_err(invalid)?.data()))
}

fn member(archive: &mut ZipArchive<Cursor<Bytes>>, whole: &Bytes, asked: Option<&str>) -> io::Result<Bytes> {
    let listed = |name: &String| archive.index_for_name(name).is_some();
    let name = match asked.map(npyz::npz::file_name_from_array_name).filter(listed) {
        Some(name) => name,
        None => {
            let members = archive.file_names().collect::<Result<Vec<_>, _>>()?;
            let arrays: Vec<_> = members.iter().filter_map(|each| npyz::npz::array_name_from_file_name(each)).collect();
            npyz::npz::file_name_from_array_name(choose(&arrays, asked)?)
        }
    };
    let mut member = archive.by_name(&name)?;
    if let (CompressionMethod::Stored, Some(start)) = (member.compression(), member.data_start()) {
        let stored = whole.get(start as usize..).and_then(|rest| rest.get(..member.size() as usize));
        return array_within(&whole.slice_ref(stored.ok_or_else(too_short)?));
    }
    let length = array_length(&mut member)?;
    if length > MOST_ARRAY_MEGABYTES << 20 {
        let why = format!("it unpacks to more than the limit of {MOST_ARRAY_MEGABYTES} MB: save it uncompressed");
        return Err(io::Error::other(why));
    }
    let mut data = Vec::new();
    member.take(length).read_to_end(&mut data)?;
    if (data.len() as u64) < length { Err(too_short()) } else { Ok(data.into()) }
}

/// The data of a `.npy`.
fn array_within(file: &Bytes) -> io::Result<Bytes> {
    let mut rest = &file[..];
    let length = array_length(&mut rest)?;
    Ok(file.slice_ref(rest.get(..length as usize).ok_or_else(too_short)?))
}

fn too_short() -> io::Error {
    io::Error::other("it is shorter than its header says")
}

/// Reads the header of a `.npy`, and gives the size of its data. They must lie as in the memory of a little-endian host.
fn array_length(file: &mut impl Read) -> io::Result<u64> {
    let header = npyz::NpyHeader::from_reader(file)?;
    let size = match header.dtype().num_bytes() {
        Some(size) if !header.uses_pickled_array() => size,
        _ => return Err(io::Error::other("it holds Python objects, and not numbers")),
    };
    if header.dtype().descr().contains('>') {
        return Err(io::Error::other("it is big-endian: save it with a little-endian dtype"));
    }
    if header.order() == npyz::Order::Fortran && header.shape().iter().filter(|&&length| length > 1).count() > 1 {
        return Err(io::Error::other(
            "it is in Fortran order: save numpy.ascontiguousarray(a) for its rows, or a.T for its memory as it is",
        ));
    }
    Ok((size as u64).saturating_mul(header.len()))
}

/// A `.npz` with each of these as an array of bytes.
pub fn archive(arrays: &[(String, &[u8])]) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        let mut npy = Vec::new();
        let options = npyz::WriteOptions::<u8>::new().default_dtype().shape(&[bytes.len() as u64]);
        let mut writer = options.writer(&mut npy).begin_nd()?;
        writer.extend(bytes.iter().copied())?;
        writer.finish()?;
        let quickly = SimpleFileOptions::default().compression_level(Some(1));
        archive.start_file(npyz::npz::file_name_from_array_name(name), quickly)?;
        archive.write_all(&npy)?;
    }
    Ok(archive.finish()?.into_inner())
}
