//! A bug report as text. Whatever stems from the input goes in code blocks, where Markdown leaves it alone.

use std::sync::Arc;

use gcndbg_exec::Launch;
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::{Assembly, Source};
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::{BisectionResult, CatalogueEntry, Investigation};

use crate::text::{one_line, printable};

pub const ISSUE: &str = "issue.md";
pub const MODULE: &str = "reduced.ll";
pub const LAUNCH: &str = "launch.toml";
pub const TEST: &str = "test.ll";
pub const CODE: &str = "code.s";
pub const FILES: [&str; 5] = [ISSUE, MODULE, LAUNCH, TEST, CODE];

/// Longer files are only named.
const MOST_BYTES_QUOTED: usize = 12_000;
const MOST_CURES: usize = 3;

pub struct Findings {
    pub module: Arc<Source>,
    pub compiler: String,
    pub label: String,
    pub notes: Vec<String>,
    /// Absent where only the user's own judge sees the fault.
    pub blame: Option<Arc<Blame>>,
    pub bisection: Option<Arc<BisectionResult>>,
    pub cures: Vec<CatalogueEntry>,
    /// Code that was given as assembly, with the flags that say what its IR allows.
    pub given: Option<(Arc<Assembly>, Vec<String>)>,
}

impl Findings {
    pub fn new(module: Arc<Source>, original: &Investigation) -> Self {
        let session = original.session();
        Self {
            module,
            compiler: session.compiler(),
            label: original.recording().label(),
            notes: session.bookmarks().values().filter(|note| !note.is_empty()).cloned().collect(),
            blame: None,
            bisection: None,
            cures: Vec::new(),
            given: None,
        }
    }

    pub fn command(&self) -> Option<&String> {
        self.bisection.as_ref()?.as_it_stands.as_ref().ok()
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.blame.as_ref()?.check.worst.launch.as_ref()
    }

    /// `launch` is the text of the launch file.
    pub fn issue(&self, launch: Option<&str>) -> String {
        let is_crash = self.blame.as_ref().is_some_and(|blame| matches!(blame.cause, Cause::Crash(..)));
        let culprit = self
            .blame
            .as_ref()
            .and_then(|blame| blame.culprit())
            .map(|step| format!(" from {}", span(&step.in_words())));
        let mut text =
            format!("# [AMDGPU] {}{}\n\n", if is_crash { "Crash" } else { "Wrong code" }, culprit.unwrap_or_default());
        let version = self.compiler.strip_prefix("LLVM ").map(|version| format!("LLVM {}, ", span(version)));
        text += &format!(
            "{}{}. Found with gcndbg {}.\n",
            version.unwrap_or_default(),
            span(&self.label),
            env!("CARGO_PKG_VERSION")
        );
        text += &format!("\n## To reproduce\n\n{}", file(MODULE, "llvm", &String::from_utf8_lossy(&self.module.bytes)));
        text.extend(self.command().map(|command| format!("\n{}", block("sh", command))));
        if let Some((assembly, flags)) = &self.given {
            let check = ["gcndbg", "check", MODULE, "--asm", CODE, "--launch", LAUNCH];
            let flags = flags.first().map(|_| "--").into_iter().chain(flags.iter().map(String::as_str));
            let command = gcndbg_sessions::shell::join(check.into_iter().chain(flags));
            text += &format!("\n{}\n{}", file(CODE, "asm", &assembly.text), block("sh", &command));
        }
        if let Some(launch) = launch {
            text +=
                "\n## The input\n\nThe IR was run in an interpreter and the code in an emulator, and not on a GPU.\n\n";
            text += &file(LAUNCH, "toml", launch);
        }
        if let Some(blame) = self.blame.as_ref().filter(|_| !is_crash) {
            text +=
                &format!("\n## The right and the wrong values\n\n{}", block("text", &blame.check.worst.to_string()));
        }
        if self.given.is_none() {
            text += &self.steps();
        }
        if !self.notes.is_empty() {
            text += &format!("\n## Notes\n\n{}", block("text", &self.notes.join("\n")));
        }
        text
    }

    /// The sections on the step at fault and on the ways around it.
    fn steps(&self) -> String {
        let blamed = self.blame.iter().map(|blame| block("text", &blame.to_string()));
        let mut text: String = blamed.map(|blame| format!("\n## The step at fault\n\n{blame}")).collect();
        text += "\n## Workarounds\n\n";
        let bisected = self
            .bisection
            .as_ref()
            .filter(|report| matches!(report.finding, Finding::Culprits(_)) || self.blame.is_none());
        text.extend(
            bisected.map(|report| block("text", &format!("{}\n\n{}", report.text(), report.commands())) + "\n"),
        );
        for cure in self.cures.iter().take(MOST_CURES) {
            text += &format!("- {}, for llc: {}\n", span(&cure.name), span(&cure.llc()));
        }
        if bisected.is_none() && self.cures.is_empty() {
            text += "None was found.\n";
        }
        text
    }

    /// Nothing where no stock command reproduces the fault.
    pub fn lit_test(&self) -> Option<Vec<u8>> {
        let command = self.command()?.replace(&format!(" {MODULE} "), " %s ").replace("opt-22 ", "opt ");
        let llc = command.split(" | ").map(|part| {
            if part.starts_with("opt ") {
                part.into()
            } else {
                format!("llc -mtriple={}", part.split_once(" -mtriple=").unwrap_or_default().1)
            }
        });
        let mut test = format!("; RUN: {} | FileCheck %s\n", one_line(&llc.collect::<Vec<String>>().join(" | ")));
        test.extend(self.blame.iter().map(|blame| format!("\n; {}\n", one_line(&blame.headline()).replace(':', ""))));
        test += "; Once that is fixed, have update_llc_test_checks.py write the checks.\n\n; CHECK: s_endpgm\n\n";
        Some([test.as_bytes(), &self.module.bytes].concat())
    }
}

/// The names that LLVM's printer puts at the top are paths on this machine.
pub fn without_local_names(module: &[u8]) -> Vec<u8> {
    let is_local = |line: &&[u8]| line.starts_with(b"; ModuleID") || line.starts_with(b"source_filename");
    module.split_inclusive(|&byte| byte == b'\n').filter(|line| !is_local(line)).flatten().copied().collect()
}

fn file(name: &str, language: &str, text: &str) -> String {
    if text.len() > MOST_BYTES_QUOTED {
        format!("See `{name}`, which is attached.\n")
    } else {
        format!("`{name}`:\n\n{}", block(language, text))
    }
}

/// More backticks than the text has in a row, and at least this many.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|character| character != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text.trim_matches('\n')))
}

fn span(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", one_line(text))
}
