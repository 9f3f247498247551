//! Takes a module out of one of clang's offload bundles. Text keeps its line numbers.

use std::io::Read;
use std::sync::LazyLock;

use gcndbg_passes::Options;
use regex::bytes::Regex;

use super::pasted::{after_blank_lines, lines_in};
use crate::disk::{MOST_MEGABYTES, read_at_most};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const DAMAGED: &str = "the offload bundle is damaged";
/// One target's part of a bundle that is text.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^; __CLANG_OFFLOAD_BUNDLE____START__ (\S+)(?s-u:.*?)^; __CLANG_OFFLOAD_BUNDLE____END__")
        .expect("it is tested")
});

/// One target's module in an offload bundle.
struct Part<'a> {
    /// As in `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    id: &'a [u8],
    /// How many lines of the bundle come before the module.
    earlier_lines: usize,
    module: &'a [u8],
}

/// Whether a binary bundle begins here.
pub fn begins(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

/// The module for the GPU in one of clang's offload bundles. Nothing if the bytes are no bundle.
pub fn device_part(bytes: &[u8], options: &Options) -> Result<Option<Vec<u8>>, String> {
    if bytes.starts_with(COMPRESSED_MAGIC) {
        let inner = decompressed(bytes)?;
        let part = if inner.starts_with(COMPRESSED_MAGIC) { None } else { device_part(&inner, options)? };
        return Ok(Some(part.ok_or(DAMAGED)?));
    }
    let parts = match bytes.strip_prefix(MAGIC) {
        Some(table) => binary_parts(bytes, table).ok_or(DAMAGED)?,
        None => text_parts(bytes),
    };
    if parts.is_empty() {
        return Ok(None);
    }
    let part = choose(&parts, options)?;
    Ok(Some(after_blank_lines(part.earlier_lines, part.module)))
}

/// The part for the subtarget and its settings, such as `xnack`. An only part is taken for any other subtarget too.
fn choose<'a>(parts: &'a [Part<'a>], options: &Options) -> Result<&'a Part<'a>, String> {
    let id = |part: &Part| String::from_utf8_lossy(part.id).into_owned();
    let devices: Vec<_> = parts.iter().filter(|part| id(part).contains("amdgcn")).collect();
    let target = |part: &Part| {
        let mut own = Options::default();
        let id = id(part);
        own.set_target_id(&id[id.rfind("-gfx")? + 1..]).ok().map(|()| own)
    };
    let is_for_cpu = |part: &&Part| target(part).is_some_and(|own| own.cpu == options.cpu);
    let agrees = |part: &&Part| {
        let opposite = |feature: &str| format!("{}{}", if feature.starts_with('+') { '-' } else { '+' }, &feature[1..]);
        let features = target(part).unwrap_or_default().features;
        features.split_terminator(',').all(|feature| !options.has_feature(&opposite(feature)))
    };
    let for_cpu: Vec<_> = devices.iter().copied().filter(is_for_cpu).collect();
    let suitable: Vec<_> = for_cpu.iter().copied().filter(agrees).collect();
    let exact = suitable.iter().find(|part| target(part).is_some_and(|own| own.target_id() == options.target_id()));
    match (exact, &suitable[..], &devices[..]) {
        (Some(part), ..) | (_, [part], _) => Ok(part),
        (_, _, [only]) if for_cpu.is_empty() => Ok(only),
        (_, _, []) => Err("this offload bundle has no module for amdgcn: compile with --offload-arch=gfx…".into()),
        _ => {
            let ids: Vec<_> = devices.iter().map(|part| id(part)).collect();
            Err(format!("this offload bundle has modules for {}: choose one with -mcpu", ids.join(", ")))
        }
    }
}

/// Unpacks a compressed bundle. Its header is that of clang's ClangOffloadBundler document: the magic, a version, a
/// method, sizes and a hash.
fn decompressed(bundle: &[u8]) -> Result<Vec<u8>, String> {
    const VERSION_OFFSET: usize = 4;
    const METHOD_OFFSET: usize = 6;
    const ZLIB: u16 = 0;
    const ZSTD: u16 = 1;
    let field = |offset: usize| Some(u16::from_le_bytes(*bundle.get(offset..)?.first_chunk()?));
    let version = field(VERSION_OFFSET).ok_or(DAMAGED)?;
    let method = field(METHOD_OFFSET).ok_or(DAMAGED)?;
    let header_bytes = match version {
        1 => 20,
        2 => 24,
        3 => 32,
        _ => return Err(format!("this compressed offload bundle has version {version}, and gcndbg reads up to 3")),
    };
    let data = bundle.get(header_bytes..).ok_or(DAMAGED)?;
    let decoder: Box<dyn Read> = match method {
        ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(data)),
        ZSTD => Box::new(ruzstd::decoding::StreamingDecoder::new(data).map_err(|error| format!("{DAMAGED}: {error}"))?),
        _ => {
            return Err(format!(
                "this offload bundle is compressed by method {method}, which is neither zlib nor zstd"
            ));
        }
    };
    read_at_most(decoder, MOST_MEGABYTES).map_err(|error| format!("the offload bundle cannot be unpacked: {error}"))
}

/// The parts of a bundle that is text. Other text has none.
fn text_parts(text: &[u8]) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    for found in PART.captures_iter(text) {
        if let (Some(whole), Some(id)) = (found.get(0), found.get(1)) {
            let earlier_lines = lines_in(&text[..whole.start()]);
            parts.push(Part { id: id.as_bytes(), earlier_lines, module: whole.as_bytes() });
        }
    }
    parts
}

/// The parts of a binary bundle, or nothing if it is damaged. `table` follows the magic: a count, and for each part its
/// offset, its size and its id, as in clang's ClangOffloadBundler document.
fn binary_parts<'a>(whole: &'a [u8], mut table: &'a [u8]) -> Option<Vec<Part<'a>>> {
    let number = |table: &mut &[u8]| Some(u64::from_le_bytes(table.split_off(..8)?.try_into().ok()?) as usize);
    let part = |table: &mut &'a [u8]| {
        let start = number(table)?;
        let size = number(table)?;
        let id_length = number(table)?;
        let id = table.split_off(..id_length)?;
        Some(Part { id, earlier_lines: 0, module: whole.get(start..start.checked_add(size)?)? })
    };
    (0..number(&mut table)?).map(|_| part(&mut table)).collect()
}
