//! Reads the `RUN:` lines of one of LLVM's tests, which say how llc is to compile it.

use gcndbg_passes::{Source, flag_name};

/// The flags with which llc does not go from the IR to assembly, or needs a build with assertions.
const OTHER_JOBS: [&str; 11] = [
    "debug",
    "debug-only",
    "enable-new-pm",
    "passes",
    "print-pipeline-passes",
    "run-pass",
    "start-after",
    "start-before",
    "stats",
    "stop-after",
    "stop-before",
];
const REDIRECTIONS: [&str; 3] = ["<", ">", "2>"];

/// A `RUN:` line that compiles for amdgcn to the end.
#[derive(Debug, Clone, PartialEq)]
pub struct RunLine {
    /// llc's arguments, without its files, and any `-passes` of an opt before it.
    pub words: Vec<String>,
}

impl RunLine {
    pub fn all_in(source: &Source) -> Vec<Self> {
        whole_lines(source).iter().filter_map(|words| Self::parse(words, source)).collect()
    }

    /// A line made of only the target flags of the first line that names a subtarget, whatever else that line does.
    pub fn subtarget_in(source: &Source) -> Option<Self> {
        whole_lines(source).iter().find_map(|words| {
            let option = |name| Some(format!("-{name}={}", value(words, name)?));
            let target: Vec<_> = ["mtriple", "march", "mcpu", "mattr"].into_iter().filter_map(option).collect();
            Self::of_llc(&target, None, source).filter(Self::names_subtarget)
        })
    }

    /// Reads a pipeline of any number of opts and then an llc.
    fn parse(words: &[String], source: &Source) -> Option<Self> {
        let mut passes: Option<String> = None;
        for command in words.split(|word| matches!(word.as_str(), "|" | "&&" | ";")) {
            match command {
                [program, rest @ ..] if program == "opt" => {
                    let start = passes.map_or("-passes=".into(), |earlier| earlier + ",");
                    passes = Some(start + value(rest, "passes")?);
                }
                [program, rest @ ..] if program == "llc" => return Self::of_llc(rest, passes, source),
                [not, rest @ ..] if not == "not" => {
                    let start = rest.iter().position(|word| word == "llc")?;
                    return Self::of_llc(&rest[start + 1..], passes, source);
                }
                // Another program may do anything to the input.
                _ => return None,
            }
        }
        None
    }

    /// The line for these arguments of llc's, unless they are for another target or another job.
    fn of_llc(arguments: &[String], passes: Option<String>, source: &Source) -> Option<Self> {
        let triple = value(arguments, "mtriple");
        let architecture = value(arguments, "march");
        let is_other_job = arguments.iter().any(|word| word.starts_with('-') && OTHER_JOBS.contains(&flag_name(word)));
        if is_other_job || architecture.or(triple).is_some_and(|target| !target.starts_with("amdg")) {
            return None;
        }
        let mut words = Vec::from_iter(passes);
        let mut arguments = arguments.iter();
        while let Some(word) = arguments.next() {
            if REDIRECTIONS.contains(&word.as_str()) || word == "-o" {
                arguments.next();
            } else if !word.starts_with(['%', '<', '>']) && !word.starts_with("2>") && word != "-" {
                // The shell needs no space before a redirection.
                words.push(word.trim_end_matches("%s").trim_end_matches('<').into());
            }
        }
        // llc takes the rest of the triple from the module, and without one there from its host, which has no HSA.
        let has_own_triple = memchr::memmem::find(&source.bytes, b"target triple").is_some();
        if triple.is_none()
            && !has_own_triple
            && let Some(architecture) = architecture
        {
            words.push(format!("-mtriple={architecture}"));
        }
        Some(Self { words })
    }

    pub fn names_subtarget(&self) -> bool {
        value(&self.words, "mcpu").is_some()
    }
}

/// The words of each `RUN:` line. One that ends in a backslash goes on in the next.
fn whole_lines(source: &Source) -> Vec<Vec<String>> {
    let mut lines = Vec::new();
    let mut whole = String::new();
    for line in source.run_lines().map(str::trim_end) {
        whole += line.strip_suffix('\\').unwrap_or(line);
        if !line.ends_with('\\') {
            lines.extend(shlex::split(&std::mem::take(&mut whole).replace('|', " | ")));
        }
    }
    lines
}

/// The last value of an option, whether it is written `-mcpu=gfx900` or `-mcpu gfx900`.
fn value<'a>(words: &'a [String], option: &str) -> Option<&'a str> {
    let position = words.iter().rposition(|word| word.starts_with('-') && flag_name(word) == option)?;
    words[position].split_once('=').map(|(_, value)| value).or(words.get(position + 1).map(String::as_str))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        RunLine::all_in(&Source::new("k.ll", text)).iter().map(|line| line.words.join(" ")).collect()
    }

    #[test]
    fn a_line_is_taken_whole() {
        let test = "; RUN: llc -global-isel -O0 -mattr=+a \\\r\n; RUN:   -mattr='-b,+c' -o - < %s 2>&1|FileCheck %s\n\
                    ; RUN: opt -S -passes='default<O1>' %s | not --crash llc -mcpu gfx900 -o /dev/null\n";
        assert_eq!(lines(test), ["-global-isel -O0 -mattr=+a -mattr=-b,+c", "-passes=default<O1> -mcpu gfx900"]);
    }

    #[test]
    fn a_redirection_needs_no_space_and_each_opt_counts() {
        assert_eq!(lines("; RUN: llc -verify-machineinstrs< %s"), ["-verify-machineinstrs"]);
        assert_eq!(lines("; RUN: opt -passes=sroa %s | opt -passes=gvn | llc"), ["-passes=sroa,gvn"]);
    }

    #[test]
    fn a_line_that_is_left_out_still_names_a_subtarget() {
        let source = Source::new("k.ll", "; RUN: llc -mcpu=gfx90a -O0 -stop-after=greedy %s");
        assert_eq!(RunLine::subtarget_in(&source).unwrap().words, ["-mcpu=gfx90a"]);
    }

    #[test]
    fn lines_that_give_no_amdgcn_assembly_of_this_module_are_left_out() {
        for line in ["llc -mtriple=r600 %s", "llc -stop-after=greedy %s", "opt -passes=gvn %s", "sed s/a/b/ %s | llc"] {
            assert!(lines(&format!("; RUN: {line}")).is_empty(), "{line}");
        }
    }

    #[test]
    fn an_architecture_leaves_the_modules_triple() {
        assert_eq!(lines("; RUN: llc -march=amdgcn\ntarget triple = \"amdgcn-amd-amdhsa\""), ["-march=amdgcn"]);
        assert_eq!(lines("; RUN: llc -march=amdgcn"), ["-march=amdgcn -mtriple=amdgcn"]);
    }
}
