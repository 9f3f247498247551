//! The files of a bug report: an issue in Markdown, the module, its input, and the start of a lit test.
//!
//! Whatever stems from the input goes in code blocks, where Markdown leaves it alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcndbg_exec::Launch;
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::{Assembly, Source};

use crate::blame::{Blame, Cause};
use crate::text::{one_line, printable};
use crate::{BisectionResult, CatalogueEntry, Investigation, disk, launch_files, shell};

const ISSUE: &str = "issue.md";
pub const MODULE: &str = "reduced.ll";
const LAUNCH: &str = "launch.toml";
const TEST: &str = "test.ll";
const CODE: &str = "code.s";
const OBJECT: &str = "code.hsaco";
pub const FILES: [&str; 6] = [ISSUE, MODULE, LAUNCH, TEST, CODE, OBJECT];

/// The issue quotes files up to this size, and only names longer ones.
const MOST_BYTES_QUOTED: usize = 12_000;
const MOST_FIXES: usize = 3;

/// All that a report says.
pub struct Findings {
    pub(super) module: Arc<Source>,
    /// As in "22.1.8", if a compiler has been run.
    pub(super) llvm_version: Option<String>,
    /// The setup in a few words.
    pub(super) label: String,
    /// The notes of the user's bookmarks.
    pub(super) notes: Vec<String>,
    /// Absent where only the user's own judge sees the fault.
    pub(super) blame: Option<Arc<Blame>>,
    pub(super) bisection: Option<Arc<BisectionResult>>,
    /// The workarounds that fix the fault, the cheapest first.
    pub(super) fixes: Vec<CatalogueEntry>,
    pub(super) origin: CodeOrigin,
}

/// Where the code in a report comes from.
pub(super) enum CodeOrigin {
    Compiled,
    /// A log, in which nothing could be turned off.
    Logged,
    /// It was given as assembly. The flags say what its IR allows.
    Given {
        assembly: Arc<Assembly>,
        flags: Vec<String>,
    },
}

impl Findings {
    pub(super) fn new(module: Arc<Source>, original: &Investigation) -> Self {
        let session = original.session();
        Self {
            module,
            llvm_version: session.llvm_version().map(String::from),
            label: original.recording().label(),
            notes: session.bookmarks().values().filter(|note| !note.is_empty()).cloned().collect(),
            blame: None,
            bisection: None,
            fixes: Vec::new(),
            origin: CodeOrigin::Compiled,
        }
    }

    /// The command with which a stock LLVM shows the fault.
    pub fn command(&self) -> Option<&String> {
        self.bisection.as_ref()?.as_it_stands.as_ref().ok()
    }

    /// Writes all of the files or none, and returns their paths.
    pub fn write(&self, folder: &Path) -> Result<Vec<PathBuf>, String> {
        super::create_folder(folder)?;
        let launch = match self.launch() {
            Some(launch) => launch_files(launch, &folder.join(LAUNCH)).map_err(|error| error.to_string())?,
            None => Vec::new(),
        };
        let launch_text = launch.last().map(|(_, text)| String::from_utf8_lossy(text));
        let mut files = vec![
            (folder.join(ISSUE), self.issue(launch_text.as_deref()).into_bytes()),
            (folder.join(MODULE), self.module.bytes.clone()),
        ];
        files.extend(launch);
        files.extend(self.lit_test().map(|test| (folder.join(TEST), test)));
        if let CodeOrigin::Given { assembly, .. } = &self.origin {
            files.push((folder.join(CODE), assembly.text.clone().into_bytes()));
            files.extend(assembly.object.iter().map(|object| (folder.join(OBJECT), object.to_vec())));
        }
        disk::replace_all(&files).map_err(|error| error.to_string())?;
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    fn launch(&self) -> Option<&Launch> {
        self.blame.as_ref()?.check.worst.launch.as_ref()
    }

    fn is_crash(&self) -> bool {
        self.blame.as_ref().is_some_and(|blame| matches!(blame.cause, Cause::Crash(..)))
    }

    /// The text of the issue. `launch` is the text of the launch file.
    fn issue(&self, launch: Option<&str>) -> String {
        let mut text = self.heading() + &self.reproduction();
        if let Some(launch) = launch {
            text +=
                "\n## The input\n\nThe IR was run in an interpreter and the code in an emulator, and not on a GPU.\n\n";
            text += &file(LAUNCH, "toml", launch);
        }
        if let Some(blame) = &self.blame {
            if !self.is_crash() {
                let values = block("text", &blame.check.worst.to_string());
                text += &format!("\n## The right and the wrong values\n\n{values}");
            }
            if !matches!(self.origin, CodeOrigin::Given { .. }) {
                text += &format!("\n## The step at fault\n\n{}", block("text", &blame.to_string()));
            }
        }
        if matches!(self.origin, CodeOrigin::Compiled) {
            text += &self.workarounds();
        }
        if !self.notes.is_empty() {
            text += &format!("\n## Notes\n\n{}", block("text", &self.notes.join("\n")));
        }
        text
    }

    /// The title, and a line on the versions and the setup.
    fn heading(&self) -> String {
        let fault = if self.is_crash() { "Crash" } else { "Wrong code" };
        let culprit = self.blame.as_ref().and_then(|blame| blame.culprit());
        let from = culprit.map(|step| format!(" from {}", span(&step.in_words()))).unwrap_or_default();
        let llvm = self.llvm_version.as_ref().map(|version| format!("LLVM {}, ", span(version))).unwrap_or_default();
        let setup = span(&self.label);
        format!("# [AMDGPU] {fault}{from}\n\n{llvm}{setup}. Found with gcndbg {}.\n", env!("CARGO_PKG_VERSION"))
    }

    /// The section with the module, and the command that shows the fault.
    fn reproduction(&self) -> String {
        let module = file(MODULE, "llvm", &String::from_utf8_lossy(&self.module.bytes));
        let mut text = format!("\n## To reproduce\n\n{module}");
        text.extend(self.command().map(|command| format!("\n{}", block("sh", command))));
        if let CodeOrigin::Given { assembly, flags } = &self.origin {
            let code = if assembly.object.is_some() { OBJECT } else { CODE };
            let mut words = vec!["gcndbg", "check", MODULE, "--asm", code, "--launch", LAUNCH];
            if !flags.is_empty() {
                words.push("--");
                words.extend(flags.iter().map(String::as_str));
            }
            let command = shell::join(words);
            text += &format!("\n{}\n{}", file(CODE, "asm", &assembly.text), block("sh", &command));
        }
        text
    }

    /// The section on the ways around the fault.
    fn workarounds(&self) -> String {
        let mut text = String::from("\n## Workarounds\n\n");
        let bisected = self
            .bisection
            .as_ref()
            .filter(|report| matches!(report.finding, Finding::Culprits(_)) || self.blame.is_none());
        text.extend(
            bisected.map(|report| block("text", &format!("{}\n\n{}", report.text(), report.commands())) + "\n"),
        );
        for fix in self.fixes.iter().take(MOST_FIXES) {
            text += &format!("- {}, for llc: {}\n", span(&fix.name), span(&fix.llc()));
        }
        if bisected.is_none() && self.fixes.is_empty() {
            text += "None was found.\n";
        }
        text
    }

    /// The module behind a `RUN:` line, as the start of a test for LLVM. Nothing if no stock command shows the fault.
    fn lit_test(&self) -> Option<Vec<u8>> {
        let mut test = format!("; RUN: {} | FileCheck %s\n", one_line(&lit_pipeline(self.command()?)?));
        // A word before a colon could pass for a directive of lit or FileCheck.
        test.extend(self.blame.iter().map(|blame| format!("\n; {}\n", one_line(&blame.headline()).replace(':', ""))));
        test += "; Once that is fixed, have update_llc_test_checks.py write the checks.\n\n; CHECK: s_endpgm\n\n";
        Some([test.as_bytes(), &self.module.bytes].concat())
    }
}

/// A reproducer as a lit test has it: with plain `opt` and `llc`, and `%s` for the module. Nothing if it runs another
/// program, as it does when gcndbg must respell the IR or the compiler is a clang.
fn lit_pipeline(reproducer: &str) -> Option<String> {
    let reproducer = reproducer.replace(&format!(" {MODULE} "), " %s ");
    let mut commands = reproducer.split(" | ").peekable();
    let mut pipeline = Vec::new();
    while let Some(command) = commands.next() {
        let program = if commands.peek().is_some() { "opt" } else { "llc" };
        // The arguments of both begin with the triple.
        let (_, arguments) = command.split_once(" -mtriple=")?;
        pipeline.push(format!("{program} -mtriple={arguments}"));
    }
    Some(pipeline.join(" | "))
}

/// A file's name with its text, or only its name if it is long.
fn file(name: &str, language: &str, text: &str) -> String {
    if text.len() > MOST_BYTES_QUOTED {
        format!("See `{name}`, which is attached.\n")
    } else {
        format!("`{name}`:\n\n{}", block(language, text))
    }
}

/// A run of backticks that is longer than any in the text, and has at least this many.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|character| character != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

/// The text as a code block.
fn block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", printable(text.trim_matches('\n')))
}

/// The text as inline code.
fn span(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", one_line(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lit_test_runs_only_opt_and_llc() {
        let outside = "/old/opt -mtriple=amdgcn -passes=gvn reduced.ll -o - | /old/llc -mtriple=amdgcn -O2 - -o -";
        assert_eq!(
            lit_pipeline(outside).unwrap(),
            "opt -mtriple=amdgcn -passes=gvn %s -o - | llc -mtriple=amdgcn -O2 - -o -"
        );
        assert_eq!(
            lit_pipeline("gcndbg asm --emit-llvm -mcpu=gfx900 reduced.ll | llc-22 -mtriple=amdgcn - -o -"),
            None
        );
        assert_eq!(lit_pipeline("clang -cc1 -S -triple amdgcn reduced.ll -o -"), None);
    }
}
