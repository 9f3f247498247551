//! The files that a launch takes its data from: NumPy's, and raw bytes.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use npyz::WriterBuilder;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const MOST_ARRAY_MEGABYTES: u64 = 1024;
/// The endings of files that hold data, and whose bytes are not those data.
const OTHER_FORMATS: [&str; 25] = [
    "7z",
    "arrow",
    "bz2",
    "ckpt",
    "csv",
    "gguf",
    "gz",
    "h5",
    "hdf5",
    "json",
    "mat",
    "onnx",
    "parquet",
    "pickle",
    "pkl",
    "pt",
    "pth",
    "safetensors",
    "tar",
    "tsv",
    "txt",
    "xlsx",
    "xz",
    "zip",
    "zst",
];
const WAY_OUT: &str = "save the data with numpy.save or numpy.savez, or as raw bytes with tofile";

pub enum DataFile {
    Raw(Vec<u8>),
    Npy(Vec<u8>),
    Npz(ZipArchive<Cursor<Vec<u8>>>),
}

impl DataFile {
    /// Recognizes NumPy's formats by their content, whatever the file's name. Any file of no known format is raw bytes.
    pub fn open(name: &str, bytes: Vec<u8>) -> io::Result<Self> {
        let ending = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if bytes.starts_with(NPY_MAGIC) || ending == "npy" {
            return Ok(Self::Npy(bytes));
        }
        if OTHER_FORMATS.contains(&ending.as_str()) {
            return Err(io::Error::other(format!("gcndbg does not read .{ending} files: {WAY_OUT}")));
        }
        if bytes.starts_with(ZIP_MAGIC) || ending == "npz" {
            return Ok(Self::Npz(ZipArchive::new(Cursor::new(bytes))?));
        }
        Ok(Self::Raw(bytes))
    }

    /// The bytes of the file's data. `array` names one of the arrays in a `.npz`.
    pub fn data(&mut self, array: Option<&str>) -> io::Result<Vec<u8>> {
        match (self, array) {
            (Self::Raw(bytes), None) => Ok(bytes.clone()),
            (Self::Npy(bytes), None) => read_array(bytes.as_slice()),
            (Self::Npz(archive), _) => {
                let member = choose_member(archive, array)?;
                read_array(archive.by_name(&member)?)
            }
            (_, Some(_)) => Err(io::Error::other("it is no .npz, so it has no array to pick")),
        }
    }
}

/// The name in the zip of the array that is asked for, or of its only one.
fn choose_member(archive: &ZipArchive<Cursor<Vec<u8>>>, array: Option<&str>) -> io::Result<String> {
    let asked = array.map(npyz::npz::file_name_from_array_name);
    if let Some(member) = asked.filter(|member| archive.index_for_name(member).is_some()) {
        return Ok(member);
    }
    let members = archive.file_names().collect::<Result<Vec<_>, _>>()?;
    let arrays: Vec<_> = members.iter().filter_map(|member| npyz::npz::array_name_from_file_name(member)).collect();
    match (&arrays[..], array) {
        ([], _) => Err(io::Error::other(format!("it is a zip with no NumPy array in it: {WAY_OUT}"))),
        ([only], None) => Ok(npyz::npz::file_name_from_array_name(only)),
        ([first, ..], _) => {
            Err(io::Error::other(format!("it has the arrays {}: pick one, as in array = {first:?}", arrays.join(", "))))
        }
    }
}

/// The data of a `.npy`, as they would lie in the memory of a little-endian host.
fn read_array(mut file: impl Read) -> io::Result<Vec<u8>> {
    let header = npyz::NpyHeader::from_reader(&mut file)?;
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
    let length = (size as u64).saturating_mul(header.len());
    if length > MOST_ARRAY_MEGABYTES << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {MOST_ARRAY_MEGABYTES} MB")));
    }
    let mut data = Vec::new();
    file.take(length).read_to_end(&mut data)?;
    if (data.len() as u64) < length {
        return Err(io::Error::other("it is shorter than its header says"));
    }
    Ok(data)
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
