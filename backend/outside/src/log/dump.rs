//! What a compiler prints of the program after one pass.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHasher;

const MACHINE_START: &str = "# Machine code for function ";
const MACHINE_END: &str = "# End machine code for function ";
const ATTRIBUTES_COMMENT: &str = "; Function Attrs:";
/// The words with which a line of IR can begin, besides a sign or a label.
const IR_WORDS: [&str; 8] = [
    "attributes ",
    "declare ",
    "define ",
    "module asm ",
    "source_filename ",
    "target ",
    "uselistorder",
    "Printing <null>",
];

static LABEL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^([-\w$.]+|"[^"]*"): *(;.*)?$"#).expect("it is tested"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^define [^@]*@(?:"([^"]*)"|([^(]*))\("#).expect("it is tested"));

#[derive(Debug, Default)]
pub struct Dump {
    pub text: String,
    /// Where the text stands in the log.
    pub span: Range<u64>,
    is_machine: bool,
}

/// How much of the program a dump has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Module,
    /// Whole functions, without the declarations, attributes and metadata that they refer to.
    Functions,
    /// The blocks of a loop, with its preheader and its exits.
    Loop,
    /// The blocks of a region, in depth-first order.
    Region,
    /// One machine function.
    Machine,
}

/// A function's definition in IR text.
pub struct Definition<'a> {
    pub name: &'a str,
    /// From the comment on its attributes to its closing brace.
    pub text: &'a str,
    /// Where that stands in the whole.
    pub range: Range<usize>,
}

impl Dump {
    /// A dump whose text begins at this offset of the log.
    pub fn at(offset: u64) -> Self {
        Self { span: offset..offset, ..Self::default() }
    }

    /// Adds a line that ends at this offset, unless it is no part of the dump. Nothing marks the end of IR.
    pub fn take(&mut self, line: &str, end: u64) -> bool {
        self.is_machine |= line.starts_with(MACHINE_START) && self.text.trim().is_empty();
        let belongs = if self.is_machine { !self.has_ended() } else { is_ir(line) };
        if belongs {
            self.text.extend([line, "\n"]);
            self.span.end = end;
        }
        belongs
    }

    fn has_ended(&self) -> bool {
        self.text.ends_with(".\n") && self.text.lines().next_back().is_some_and(|last| last.starts_with(MACHINE_END))
    }

    /// Nothing if it is empty, or is machine IR that breaks off.
    pub fn extent(&self) -> Option<Extent> {
        if self.is_machine {
            return self.has_ended().then_some(Extent::Machine);
        }
        let mut lines = self.text.lines();
        let first = lines.find(|line| !line.is_empty() && !line.starts_with("Printing"))?;
        let starts = |words: &[&str]| words.iter().any(|word| first.starts_with(word));
        Some(if starts(&["; ModuleID", "source_filename", "target "]) {
            Extent::Module
        } else if starts(&["; Preheader:", "; Loop:"]) {
            Extent::Loop
        } else if starts(&[ATTRIBUTES_COMMENT, "define ", "declare "]) {
            Extent::Functions
        } else {
            Extent::Region
        })
    }

    pub fn machine_function(&self) -> Option<&str> {
        let heading = self.text.trim_start().lines().next()?.strip_prefix(MACHINE_START)?;
        Some(heading.rsplit_once(':')?.0)
    }
}

fn is_ir(line: &str) -> bool {
    line.is_empty()
        || line.starts_with([' ', ';', '@', '%', '$', '!', '}'])
        || IR_WORDS.iter().any(|word| line.starts_with(word))
        || label(line).is_some()
}

/// The label that a line of IR consists of.
pub fn label(line: &str) -> Option<&str> {
    Some(LABEL.captures(line)?.get(1)?.as_str())
}

pub fn definitions(text: &str) -> Vec<Definition<'_>> {
    let mut all = Vec::new();
    let mut open = None;
    let mut comment = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let end = offset + line.len();
        if line.starts_with("define ") {
            let name = DEFINITION.captures(line).and_then(|found| found.iter().skip(1).flatten().next());
            open = name.map(|name| (name.as_str(), comment.unwrap_or(offset)));
        } else if line.trim_end() == "}"
            && let Some((name, start)) = open.take()
        {
            all.push(Definition { name, text: &text[start..end], range: start..end });
        }
        comment = line.starts_with(ATTRIBUTES_COMMENT).then_some(offset);
        offset = end;
    }
    all
}

/// A machine function's lines, without what can change while no instruction does: its heading and slot indexes.
pub fn machine_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_frame = |line: &str| line.starts_with(MACHINE_START) || line.starts_with(MACHINE_END);
    text.lines().filter(move |line| !is_frame(line)).map(without_slot_index)
}

/// Drops the `48B` that stands before a tab once LLVM has numbered the instructions.
fn without_slot_index(line: &str) -> &str {
    line.trim_start_matches(|each: char| each.is_ascii_digit() || each == 'B').strip_prefix('\t').unwrap_or(line)
}

/// A hash of some lines. It leaves out the numbers of metadata and of attribute groups, which depend on how much of the
/// module is printed.
pub fn fingerprint<'a>(lines: impl IntoIterator<Item = &'a str>) -> u64 {
    let mut hasher = FxHasher::default();
    for mut rest in lines.into_iter().map(str::as_bytes) {
        while let Some(sign) = memchr::memchr2(b'!', b'#', rest) {
            hasher.write(&rest[..sign]);
            let digits = rest[sign + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            rest = &rest[sign + 1 + digits..];
        }
        hasher.write(rest);
    }
    hasher.finish()
}
