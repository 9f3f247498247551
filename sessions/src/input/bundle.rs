//! Takes a module out of what a toolchain has wrapped it in. Text keeps its line numbers.

use std::sync::LazyLock;

use regex::bytes::Regex;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
static PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^; __CLANG_OFFLOAD_BUNDLE____START__ (\S+)(?s-u:.*?)^; __CLANG_OFFLOAD_BUNDLE____END__")
        .expect("it is tested")
});
/// LLVM's, and Triton's.
static BANNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:[;#] )?\*\*\* IR Dump (?:Before|After|At) .*|^// -----// .*IR Dump.*").expect("it is tested")
});

/// A target's id, the lines before its module, and the module.
type Part<'a> = (&'a [u8], usize, &'a [u8]);

/// The module for the GPU in one of clang's offload bundles. Nothing if this is none.
pub fn device_part(bytes: &[u8], cpu: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    let parts = match bytes.strip_prefix(MAGIC) {
        Some(table) => binary_parts(bytes, table).ok_or("the offload bundle is damaged")?,
        None => PART
            .captures_iter(bytes)
            .filter_map(|found| {
                Some((found.get(1)?.as_bytes(), lines_in(&bytes[..found.get(0)?.start()]), found.get(0)?.as_bytes()))
            })
            .collect(),
    };
    let id = |part: &Part| String::from_utf8_lossy(part.0).into_owned();
    let devices: Vec<_> = parts.iter().filter(|part| id(part).contains("amdgcn")).collect();
    let is_chosen = |part: &&&Part| id(part).split(':').next().and_then(|id| id.rsplit('-').next()) == cpu;
    let (_, lines, module) = match (devices.iter().find(is_chosen), &devices[..]) {
        _ if parts.is_empty() => return Ok(None),
        (Some(part), _) | (None, [part]) => part,
        (None, []) => {
            return Err("this offload bundle has no module for amdgcn: compile with --offload-arch=gfx…".into());
        }
        (None, several) => {
            let ids: Vec<_> = several.iter().map(|part| id(part)).collect();
            return Err(format!("this offload bundle has modules for {}: choose one with -mcpu", ids.join(", ")));
        }
    };
    Ok(Some([&b"\n".repeat(*lines), *module].concat()))
}

/// The layout is that of clang's ClangOffloadBundler document.
fn binary_parts<'a>(whole: &'a [u8], mut table: &'a [u8]) -> Option<Vec<Part<'a>>> {
    let number = |table: &mut &[u8]| Some(u64::from_le_bytes(table.split_off(..8)?.try_into().ok()?) as usize);
    let part = |table: &mut &'a [u8]| {
        let (start, size, length) = (number(table)?, number(table)?, number(table)?);
        Some((table.split_off(..length)?, 0, whole.get(start..start.checked_add(size)?)?))
    };
    (0..number(&mut table)?).map(|_| part(&mut table)).collect()
}

/// Nothing if there is no banner that LLVM's parser would trip over.
pub fn without_banner(bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let line_of = |start| lines_in(&bytes[..start]) + 1;
    match BANNER.find_iter(bytes).take(2).collect::<Vec<_>>()[..] {
        [first, second] if bytes[..first.start()].trim_ascii().is_empty() => Err(format!(
            "this is a log of several dumps, and the second begins at line {}: cut out the one that you mean",
            line_of(second.start())
        )),
        [only] if only.as_bytes().starts_with(b"#") => {
            Err("this is a dump of machine IR: give the LLVM IR that it was made from".into())
        }
        [only] if !only.as_bytes().starts_with(b";") => {
            Ok(Some([&bytes[..only.start()], b"; ", &bytes[only.start()..]].concat()))
        }
        _ => Ok(None),
    }
}

fn lines_in(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}
