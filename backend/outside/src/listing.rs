//! The dumps of an outside llc as listings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use gcndbg_passes::{InstructionLine, Name, Snapshot};
use regex::Regex;

use crate::Conventions;
use crate::log::Dump;

/// The numbers of metadata and attribute groups. They depend on how much of the module is printed.
static NUMBERING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[!#]\d+").expect("it is tested"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^define [^@]*@(?:"([^"]*)"|([^(]*))\("#).expect("it is tested"));

/// A dump's lines, without what can change while no instruction does: a machine function's heading and slot indexes.
fn lines(dump: &Dump) -> impl Iterator<Item = &str> {
    let is_frame = |line: &str| line.starts_with("# Machine code for") || line.starts_with("# End machine code");
    let lines = dump.text.lines().filter(move |line| !is_frame(line));
    lines.map(|line| if dump.is_machine { without_slot_index(line) } else { line })
}

/// Drops the `48B` that stands before a tab once LLVM has numbered the instructions.
fn without_slot_index(line: &str) -> &str {
    match line.split_once('\t') {
        Some((index, rest)) if index.trim_end_matches('B').bytes().all(|byte| byte.is_ascii_digit()) => rest,
        _ => line,
    }
}

/// A hash of a dump's content, which tells whether a pass has changed it.
pub fn fingerprint(dump: &Dump) -> u64 {
    let mut hasher = DefaultHasher::new();
    lines(dump).for_each(|line| NUMBERING.replace_all(line, "").hash(&mut hasher));
    hasher.finish()
}

/// The listing of `only` one function, or else of all that the dump has.
pub fn snapshot(conventions: &dyn Conventions, dump: &Dump, only: Option<&Name>) -> Snapshot {
    let is_module = dump.text.contains("\ntarget triple");
    let mut kept = Vec::new();
    let mut instructions = Vec::new();
    // A dump of machine IR holds one function. In IR, this is the one that the line is in.
    let mut function = if dump.is_machine { only.cloned() } else { None };
    for line in lines(dump) {
        if !dump.is_machine
            && let Some(found) = DEFINITION.captures(line)
        {
            function = found.iter().skip(1).flatten().next().map(|name| name.as_str().into());
        }
        let is_wanted = only.is_none() || !is_module || function.as_ref() == only;
        let is_leading_blank = kept.is_empty() && line.is_empty();
        if is_wanted && !is_leading_blank {
            let is_instruction =
                if dump.is_machine { conventions.is_machine_instruction(line) } else { is_ir_instruction(line) };
            if is_instruction && let Some(function) = function.clone() {
                instructions.push(InstructionLine { line: kept.len(), function, origin: None });
            }
            kept.push(line);
        }
        if !dump.is_machine && line == "}" {
            function = None;
        }
    }
    let listing = kept.join("\n").trim_end().to_owned() + "\n";
    Snapshot { listing, instructions, machine: dump.is_machine, program: None }
}

/// The cases of a switch and its closing bracket have lines of their own, which are no instructions.
fn is_ir_instruction(line: &str) -> bool {
    line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']', ';']))
}
