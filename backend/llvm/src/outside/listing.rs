//! The dumps of an outside llc as listings.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use gcndbg_passes::{InstructionLine, Name, Snapshot};
use regex::Regex;

use super::log::Dump;
use crate::read::is_machine_instruction;

/// The numbers of metadata and attributes depend on how much of the module is printed.
static NUMBERING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[!#]\d+").expect("it is tested"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^define [^@]*@(?:"([^"]*)"|([^(]*))\("#).expect("it is tested"));

/// Without what changes with no instruction: a machine function's frame, and its slot indexes.
fn lines(dump: &Dump) -> impl Iterator<Item = &str> {
    let unindexed = |line| match str::split_once(line, '\t') {
        Some((index, rest))
            if dump.is_machine && index.trim_end_matches('B').bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            rest
        }
        _ => line,
    };
    dump.text
        .lines()
        .filter(|line| !line.starts_with("# Machine code for") && !line.starts_with("# End machine code"))
        .map(unindexed)
}

pub fn fingerprint(dump: &Dump) -> u64 {
    let mut hasher = DefaultHasher::new();
    lines(dump).for_each(|line| NUMBERING.replace_all(line, "").hash(&mut hasher));
    hasher.finish()
}

/// Of one function, or of all that the dump has.
pub fn snapshot(dump: &Dump, only: Option<&Name>) -> Snapshot {
    let (mut kept, mut instructions) = (Vec::new(), Vec::new());
    let mut function = only.filter(|_| dump.is_machine).cloned();
    let is_module = dump.text.contains("\ntarget triple");
    for line in lines(dump) {
        if let Some(found) = DEFINITION.captures(line).filter(|_| !dump.is_machine) {
            function = found.iter().skip(1).flatten().next().map(|name| name.as_str().into());
        }
        if (only.is_none() || !is_module || function.as_ref() == only) && !(kept.is_empty() && line.is_empty()) {
            // The cases of a switch and its closing bracket have lines of their own.
            let is_instruction = if dump.is_machine {
                is_machine_instruction(line)
            } else {
                line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']', ';']))
            };
            instructions.extend(function.clone().filter(|_| is_instruction).map(|function| InstructionLine {
                line: kept.len(),
                function,
                origin: None,
            }));
            kept.push(line);
        }
        function.take_if(|_| line == "}" && !dump.is_machine);
    }
    Snapshot {
        listing: kept.join("\n").trim_end().to_owned() + "\n",
        instructions,
        machine: dump.is_machine,
        program: None,
    }
}
