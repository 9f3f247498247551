//! The checks of timing at scale: real code has no finding, and has one once a wait or an `s_nop` is weakened.

use fastrand::Rng;
use gcndbg_exec::{Checks, Finding, ModuleChecker, Report};
use gcndbg_passes::gcn::{self, LineKind};
use rayon::prelude::*;
use regex::Regex;

use super::mutator::with_line;
use super::{MODES, Mode, SUBTARGETS, Subject, is_triton};
use crate::optional::{corpus, shipped_kernels};
use crate::tally::{Tally, assert_tally, number_from};

/// A module with code that some compiler has made of it.
struct Compiled {
    subject: Subject,
    assembly: String,
}

/// Each file of the corpus for each subtarget, or one in so many of those. `$GCNDBG_LLC` names another compiler.
fn compiled_corpus(one_in: usize, modes: &[Mode]) -> Vec<Compiled> {
    let mut subjects = Vec::new();
    for file in corpus() {
        if is_triton(&file) {
            subjects.push(Subject::of(&file));
        } else {
            let cpus = SUBTARGETS.iter().chain(&["gfx1250"]);
            subjects.extend(cpus.flat_map(|cpu| modes.iter().map(|&mode| Subject::retargeted(&file, cpu, mode))));
        }
    }
    let compile = |mut subject: Subject| {
        subject.options.llc = std::env::var("GCNDBG_LLC").ok();
        let assembly = subject.try_to_compile().ok()?.ok()?.text().into_owned();
        Some(Compiled { subject, assembly })
    };
    subjects.into_par_iter().step_by(one_in).filter_map(compile).collect()
}

fn findings(report: &Report) -> Vec<Finding> {
    report.findings().cloned().collect()
}

fn by_rules(checker: &ModuleChecker, assembly: &str) -> Report {
    checker.judge_by(Checks::Rules, assembly, |_| true, &|| false)
}

mod needs_corpus {
    use super::*;

    /// The large form takes all files, in all modes. `docs/timing.md` explains each finding.
    #[test]
    #[ignore = "needs the corpus"]
    fn unedited_code_has_only_known_findings() {
        let is_large = number_from("GCNDBG_WHOLE_CORPUS").is_some();
        let all = if is_large { compiled_corpus(1, &MODES) } else { compiled_corpus(13, &MODES[1..2]) };
        let tally = Tally::default();
        all.par_iter().for_each(|Compiled { subject, assembly }| {
            for kernel in by_rules(&subject.checker(), assembly).kernels {
                let outcome = if kernel.findings.is_empty() { "without findings" } else { "with findings" };
                tally.add(subject.options.cpu.clone().unwrap(), outcome);
                if let Some(finding) = kernel.findings.first() {
                    println!("{} {}: {}", subject.source.name, subject.flags(), finding.text);
                }
            }
        });
        assert_tally!(tally, unless is_large);
    }

    mod needs_frontends {
        use super::*;

        /// Half of the edits are to the corpus, and half to what front ends have shipped. Those that are not found are printed.
        #[test]
        #[ignore = "needs the corpus and the output of front ends"]
        fn weakened_waits_and_nops_are_found() {
            let large = number_from("GCNDBG_MUTANTS");
            let shipped = shipped_kernels().into_iter().filter(|row| row.is_judged_right());
            let shipped = shipped.step_by(if large.is_some() { 1 } else { 7 }).map(|row| Compiled {
                subject: Subject::as_shipped(&row),
                assembly: std::fs::read_to_string(&row.assembly).unwrap(),
            });
            let groups = [shipped.collect(), compiled_corpus(if large.is_some() { 1 } else { 41 }, &MODES[1..2])];
            let mut rng = Rng::with_seed(number_from("GCNDBG_MUTANTS_SEED").unwrap_or(0));
            let tally = Tally::default();
            for group in &groups {
                let guards =
                    group.iter().flat_map(|code| guards(&code.assembly).into_iter().map(move |guard| (code, guard)));
                let mut drawn = rng.choose_multiple(guards, large.unwrap_or(60) as usize / 2);
                drawn.sort_by_key(|(code, _)| std::ptr::from_ref(*code));
                let edits: Vec<_> =
                    drawn.into_iter().map(|(code, guard)| (code, guard.edited(&mut rng), guard)).collect();
                edits.par_chunk_by(|one, next| std::ptr::eq(one.0, next.0)).for_each(|edits| {
                    let code = edits[0].0;
                    let checker = code.subject.checker();
                    for (_, new, guard) in edits {
                        tally.add(guard.kind(), judge_edit(code, &checker, guard, new));
                    }
                });
            }
            assert_tally!(tally, unless large.is_some());
        }
    }
}

/// A wait or a nop.
struct Guard {
    /// Counted from 0.
    line: usize,
    text: String,
}

fn guards(assembly: &str) -> Vec<Guard> {
    let is_guard = |text: &str| ["s_nop", "v_nop", "s_wait"].iter().any(|start| text.starts_with(start));
    let instructions = gcn::code_lines(assembly).filter(|line| line.kind == LineKind::Instruction);
    let all = instructions.map(|line| Guard { line: line.number, text: line.code().trim().into() });
    all.filter(|guard| is_guard(&guard.text)).collect()
}

impl Guard {
    fn kind(&self) -> &'static str {
        match self.text.split(' ').next().unwrap() {
            "s_nop" | "v_nop" => "nop",
            "s_wait_alu" | "s_waitcnt_depctr" => "s_wait_alu",
            _ => "wait",
        }
    }

    /// Nothing, or else a wait for one more or a nop of one less.
    fn edited(&self, rng: &mut Rng) -> String {
        let number = Regex::new(r"\b(0x[0-9a-f]+|\d+)\b").unwrap();
        let Some(count) = rng.choice(number.find_iter(&self.text).collect::<Vec<_>>()) else { return String::new() };
        let value = gcndbg_isa::expression::integer(count.as_str()).unwrap();
        let weaker = match self.kind() {
            "nop" if value > 0 => value - 1,
            "wait" => value + 1,
            _ => return String::new(),
        };
        let weakened = format!("{}{weaker}{}", &self.text[..count.start()], &self.text[count.end()..]);
        if rng.bool() { weakened } else { String::new() }
    }
}

fn judge_edit(code: &Compiled, checker: &ModuleChecker, guard: &Guard, new: &str) -> &'static str {
    let edited = with_line(&code.assembly, guard.line, new);
    let labels =
        gcn::code_lines(&code.assembly).filter(|line| line.kind == LineKind::Function && line.number < guard.line);
    let function = labels.last().unwrap().function();
    let is_own = |name: &str| name == function;
    let has_own_verdict = !checker.judge_by(Checks::Rules, &code.assembly, is_own, &|| false).kernels.is_empty();
    for checks in [Checks::Rules, Checks::Runs] {
        let found = |assembly: &str| {
            findings(&checker.judge_by(checks, assembly, |name| is_own(name) || !has_own_verdict, &|| false))
        };
        let mut after = found(&edited);
        if !after.is_empty() {
            let before = found(&code.assembly);
            after.retain(|finding| !before.contains(finding));
        }
        if !after.is_empty() {
            return if after.iter().all(|finding| finding.is_disputed) { "disputed" } else { "found" };
        }
    }
    let lines: Vec<_> = gcn::instructions(&code.assembly).collect();
    let position = lines.iter().position(|line| line.number == guard.line).unwrap();
    let around: Vec<_> =
        lines[position.saturating_sub(3)..lines.len().min(position + 4)].iter().map(|line| line.code()).collect();
    let Subject { source, options, .. } = &code.subject;
    let cpu = options.cpu.as_deref().unwrap();
    println!(
        "{} {cpu} {function} line {}: `{}` to `{new}` in: {}",
        source.name,
        guard.line + 1,
        guard.text,
        around.join(" / ")
    );
    "not found"
}
