//! IR as it comes out of a chat, a web page, a dump or an archive, and files that are no IR at all.

use std::sync::LazyLock;

use gcndbg_isa::ELF_MAGIC;
use regex::bytes::{Captures, Regex};

use super::MIR_START;
use crate::disk::{MOST_MEGABYTES, read_at_most};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// As many bytes as git looks at to tell text from binary.
const BYTES_SNIFFED: usize = 8000;
const NO_BREAK_SPACE: &str = "\u{a0}";

/// A code block of Markdown.
static FENCED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?mR)^ {0,3}(?:```|~~~).*\r?\n((?s-u:.*?))^ {0,3}(?:```|~~~)[`~]*\s*?$").expect("it is tested")
});
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s*define\s").expect("it is tested"));
static STRING_COMMENT_OR_SPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u:"[^"]*"|;[^\n]*)|\u{a0}"#).expect("it is tested"));
/// The line that LLVM or Triton prints above a dump of IR.
static BANNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:[;#] )?\*\*\* IR Dump (?:Before|After|At) .*|^// -----// .*IR Dump.*").expect("it is tested")
});

/// Unpacks gzip. Nothing if the bytes are not compressed.
pub fn gunzipped(bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
    if !bytes.starts_with(GZIP_MAGIC) {
        return Ok(None);
    }
    let unpacked = read_at_most(flate2::bufread::MultiGzDecoder::new(bytes), MOST_MEGABYTES);
    unpacked.map(Some).map_err(|error| format!("it cannot be unpacked as gzip: {error}"))
}

/// Refuses a file that is plainly no IR text, and says what it is. Bitcode must not be passed.
pub fn require_ir_text(bytes: &[u8]) -> Result<(), String> {
    let is_content = |line: &&[u8]| !line.trim_ascii().is_empty() && !line.starts_with(b"#");
    let first_line = bytes.split(|&byte| byte == b'\n').find(is_content).unwrap_or_default();
    if bytes.starts_with(ELF_MAGIC) {
        Err("this is an ELF file, such as a code object, and no IR: give the IR that it was made from, and it as --asm"
            .into())
    } else if first_line.starts_with(MIR_START.as_bytes()) && is_mir(bytes) {
        Err("this is MIR, as llc prints it with -stop-after, and gcndbg starts from IR: give what llc was given".into())
    } else if is_objdump_listing(bytes) {
        Err("this is a listing of objdump's, and no IR: give the IR that the code was made from".into())
    } else if bytes[..bytes.len().min(BYTES_SNIFFED)].contains(&0) && !DEFINITION.is_match(bytes) {
        Err("this is a binary file, and neither IR nor bitcode".into())
    } else {
        Ok(())
    }
}

pub fn is_objdump_listing(bytes: &[u8]) -> bool {
    memchr::memmem::find(&bytes[..bytes.len().min(BYTES_SNIFFED)], b"\nDisassembly of section ").is_some()
}

fn is_mir(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, b"\nname:").is_some()
}

/// The module in a code fence of Markdown, on the lines that it had. Nothing if the text is IR as it stands.
pub fn without_fence(text: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let has_fence = ["```", "~~~"].iter().any(|fence| memchr::memmem::find(text, fence.as_bytes()).is_some());
    if !has_fence {
        return Ok(None);
    }
    let blocks = FENCED.captures_iter(text).filter_map(|block| block.get(1));
    match blocks.filter(|block| DEFINITION.is_match(block.as_bytes())).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [module] => Ok(Some(after_blank_lines(lines_in(&text[..module.start()]), module.as_bytes()))),
        ref several => Err(format!("it has {} code fences with IR in them: keep one", several.len())),
    }
}

/// Replaces the non-breaking spaces that a web page leaves in IR. Those in strings and comments stay. Nothing if there
/// are no others.
pub fn with_plain_spaces(text: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(text, NO_BREAK_SPACE.as_bytes())?;
    let plain =
        |found: &Captures| if &found[0] == NO_BREAK_SPACE.as_bytes() { b" ".to_vec() } else { found[0].to_vec() };
    Some(STRING_COMMENT_OR_SPACE.replace_all(text, plain).into_owned()).filter(|plain| plain != text)
}

/// Makes a comment of the banner above a dump, which LLVM's parser would trip over. Nothing if there is no need.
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

/// How many lines end in this text.
pub fn lines_in(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// A module that is cut out of a longer text, after as many blank lines as keep its line numbers.
pub fn after_blank_lines(count: usize, module: &[u8]) -> Vec<u8> {
    [&b"\n".repeat(count), module].concat()
}
