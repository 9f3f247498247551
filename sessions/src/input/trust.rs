//! What a session may ask for without the user's consent.
//!
//! Sessions get passed around. Some of LLVM's options read files, write them or start programs, and its assembler reads
//! any file that inline assembly names. So only what is known to be safe is allowed.

use std::collections::HashSet;
use std::sync::LazyLock;

use gcndbg_driver::protocol::Goal;
use gcndbg_driver::{Cancel, Worker};
use gcndbg_passes::flag_name;
use regex::Regex;
use serde::Deserialize;

use crate::{Command, Session, Setup};

/// The highest `--step-limit` that needs no consent. A run of the judge with more steps takes many minutes.
const MOST_STEPS: u64 = 1_000_000_000;

/// The names of the flags and the passes that are known to be safe, from `safe.toml`.
#[derive(Deserialize)]
struct Safe {
    flags: HashSet<String>,
    passes: HashSet<String>,
}

static SAFE: LazyLock<Safe> = LazyLock::new(|| toml::from_str(include_str!("safe.toml")).expect("it is tested"));
/// A pass in a pipeline, with its parameters.
static PASS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([^(),<\s]+)(<[^<>(),]*>)?|<").expect("it is tested"));
/// A line of inline assembly that can hold no directive but those named here. A directive begins a statement, so the
/// line must spell out its labels and its first word itself, and not leave them to an operand.
static PLAIN_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let label = r"[.\w]+(?:\$\{:uid\})?\s*:\s*";
    let directive = r"\.(?:byte|long|p2align|quad|short)";
    let statement = format!(r"(?:[A-Za-z_]\w*|{directive})(?:\s+[^\s:].*)?");
    Regex::new(&format!(r"^\s*(?:{label})*(?:{statement}|(?:;|//|#).*)?\s*$")).expect("it is tested")
});
/// The marks that hide text from the assembler, so that what follows them may begin a statement after all.
const HIDING: [&str; 5] = ["/*", "$(", "$|", "$)", "${:comment}"];

pub fn is_safe_flag(flag: &str) -> bool {
    flag.starts_with('-') && SAFE.flags.contains(flag_name(flag))
}

pub fn is_safe_pipeline(pipeline: &str) -> bool {
    PASS.captures_iter(pipeline).all(|pass| pass.get(1).is_some_and(|name| SAFE.passes.contains(name.as_str())))
}

/// A description of each thing in a session that needs consent. `own_llc` is the compiler that the user has named.
pub fn untrusted(session: &Session, own_llc: Option<&str>, worker: &Worker) -> Vec<String> {
    let mut untrusted = Vec::new();
    for options in session.commands().filter_map(Command::options) {
        untrusted.extend(options.llc.clone().filter(|llc| Some(llc.as_str()) != own_llc));
        // Another option may stop overriding one of the front end's.
        let flags = options.all_flags().chain(&options.front_end_flags);
        untrusted.extend(flags.filter(|flag| !is_safe_flag(flag)).cloned());
        untrusted.extend(options.passes.clone().filter(|pipeline| !is_safe_pipeline(pipeline)));
    }
    for command in session.commands() {
        if let Command::Check(criteria) = command
            && criteria.step_limit > MOST_STEPS
        {
            untrusted.push(format!("--step-limit {}", criteria.step_limit));
        }
    }
    untrusted.extend(untrusted_assembly(session, worker));
    untrusted.sort_unstable();
    untrusted.dedup();
    untrusted
}

/// The first line of the module's inline assembly that could hold a directive. A worker reads the module to find it.
fn untrusted_assembly(session: &Session, worker: &Worker) -> Option<String> {
    let source = session.source();
    if !source.is_bitcode() && memchr::memmem::find(&source.bytes, b"asm").is_none() {
        return None;
    }
    let mut reading = Setup::default();
    reading.options.triple = session.setup().options.triple.clone();
    match reading.compile(worker, source, Goal::InlineAssembly, &Cancel::default()) {
        Ok(Ok(assembly)) => {
            first_unsafe_line(&assembly.text()).map(|line| format!("the inline assembly `{}`", line.trim()))
        }
        _ => Some("a module whose inline assembly cannot be examined".into()),
    }
}

fn first_unsafe_line(assembly: &str) -> Option<&str> {
    let is_plain = |line: &str| PLAIN_LINE.is_match(line) && HIDING.iter().all(|mark| !line.contains(mark));
    assembly.split(['\n', '\r']).find(|line| !is_plain(line))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    #[test]
    fn only_flags_and_passes_that_are_listed_are_safe() {
        for flag in ["-amdgpu-sdwa-peephole=0", "--misched=si", "-debug-counter=dagcombine=0-6", "-disable-lsr"] {
            assert!(is_safe_flag(flag), "{flag}");
        }
        for flag in ["-load=x.so", "@disable-lsr", "-amdgpu-module-splitting-print-module-dotcfg=x", "-amdgpu-new-one"]
        {
            assert!(!is_safe_flag(flag), "{flag}");
        }
        assert!(is_safe_pipeline("default<O2>,function(instcombine,sroa<modify-cfg>)"));
        for pipeline in ["function(dot-cfg)", "insert-gcov-profiling", "default<O2,dot-callgraph,gvn>", "pgo-instr-use"]
        {
            assert!(!is_safe_pipeline(pipeline), "{pipeline}");
        }
    }

    #[test]
    fn the_catalogue_needs_no_consent() {
        for entry in Catalogue::default().entries {
            assert!(entry.workaround().flags().all(|flag| is_safe_flag(flag)), "{}", entry.name);
        }
    }

    #[test]
    fn inline_assembly_is_safe_only_if_it_can_hold_no_directive() {
        let plain =
            "v_add_f16 $0.l, 1.0, $1 ; a.b\n\tds_read_b32 $0, $1 offset:$2\n.Lloop${:uid}: s_nop 0\n; use $0\n.long 7";
        assert_eq!(first_unsafe_line(plain), None);
        for line in [
            r#".incbin "/etc/hostname""#,
            r#"  .INCLUDE "x""#,
            r#"label : .incbin "x""#,
            r#"a: b:.incbin "x""#,
            r#"a /* */ : .incbin "x""#,
            r#"a $(:$) .incbin "x""#,
            r#"$0 "x""#,
            ".irp name, incbin",
        ] {
            assert_eq!(first_unsafe_line(&format!("s_nop 0\r{line}\n")), Some(line));
        }
    }
}
