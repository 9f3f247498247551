//! One-instruction changes to correct assembly, which the judge should notice.

use fastrand::Rng;
use gcndbg_exec::Verdict;
use gcndbg_passes::gcn::{self, LineKind};
use rayon::prelude::*;

use super::mutator::{Kind, Mutator, with_line};
use super::{Mode, SUBTARGETS, Subject, corpus_without_triton};
use crate::support::Kernel;
use crate::tally::{Tally, assert_tally, number_from};

/// A module with the kernel to mutate. With corpus files to draw from, every other one is of those.
fn draw_subject(seed: u64, files: &[Kernel], rng: &mut Rng) -> Subject {
    let mut subject = match rng.choice(files) {
        Some(file) if seed % 2 == 1 => {
            let cpu = rng.choice(SUBTARGETS).unwrap();
            Subject::retargeted(file, cpu, Mode { opt_level: 2, global_isel: rng.u8(..3) == 0 })
        }
        _ => Subject { launch: None, ..Subject::random(seed / 2) },
    };
    // No judge can see a change to dead code, of which unoptimized kernels are full.
    subject.options.passes = Some("default<O2>".into());
    subject.options.opt_level = 2;
    subject
}

/// The kind and the verdict of each mutant of one kernel. Nothing if the kernel is of no use.
fn mutants(seed: u64, files: &[Kernel]) -> Option<Vec<(Kind, Verdict)>> {
    let mut rng = Rng::with_seed(seed);
    let subject = draw_subject(seed, files, &mut rng);
    let output = subject.compile().ok()?;
    let checker = subject.checker();
    let assembly = output.text();
    let labels: Vec<_> =
        gcn::code_lines(&assembly).filter(|line| line.kind == LineKind::Function).map(|line| line.function()).collect();
    let is_random = files.is_empty() || seed.is_multiple_of(2);
    let kernel = if is_random { "k" } else { rng.choice(labels)? };
    let judge = |assembly: &str| checker.judge(assembly, |name| name == kernel, &|| false).worst.verdict;
    let mut mutator = Mutator::new(&assembly, kernel, seed);
    // A kernel that may as well end at once has no result to spoil.
    let ended_at_once = with_line(&assembly, mutator.code.first()?.0, "s_endpgm");
    if judge(&assembly) != Verdict::Right || judge(&ended_at_once) != Verdict::Wrong {
        return None;
    }
    let fifth = if (seed / 2).is_multiple_of(2) { Kind::Opcode } else { Kind::Operand };
    let kinds = [Kind::Opcode, Kind::Operand, Kind::Modifier, Kind::DroppedWait, fifth];
    let mutant = |(number, kind): (usize, Kind)| {
        let (line, old, new) = mutator.valid_change(kind, &subject)?;
        let changed = with_line(&assembly, line, &new);
        let verdict = judge(&changed);
        if verdict != Verdict::Wrong {
            let kept = subject.keep("--asm", &format!("mutant-{seed}-{number}.s"), &changed);
            println!("{}: {kept} --kernel {kernel}\n  line {}: `{old}` to `{new}`", verdict.name(), line + 1);
        }
        Some((kind, verdict))
    };
    Some(kinds.into_iter().enumerate().filter_map(mutant).collect())
}

/// A mutant that stays `right` is not always a miss, since a change may alter nothing that is stored.
/// The large form needs the corpus.
#[test]
fn changed_assembly_is_caught() {
    const BATCH: u64 = 8;
    let large = number_from("GCNDBG_MUTANTS");
    let wanted = large.unwrap_or(100) as usize;
    let files = if large.is_some() { corpus_without_triton() } else { Vec::new() };
    let mut all = Vec::new();
    // A judge that finds no kernel of use must not keep the test going for ever.
    for first in (0..4 * wanted as u64).step_by(BATCH as usize) {
        all.par_extend(
            (first..first + BATCH).into_par_iter().flat_map_iter(|seed| mutants(seed, &files).unwrap_or_default()),
        );
        if all.len() >= wanted {
            break;
        }
    }
    let tally = Tally::default();
    for (kind, verdict) in &all[..wanted] {
        tally.add(format!("{kind:?}"), verdict.name());
    }
    assert_tally!(tally, unless large.is_some());
}

mod needs_frontends {
    use super::*;
    use crate::optional::{ShippedKernel, shipped_kernels};

    const KINDS: [Kind; 5] = [Kind::Operand, Kind::Deletion, Kind::Opcode, Kind::Operand, Kind::Modifier];

    /// Judges so many mutants of a kernel whose own assembly is right, and prints those that are not `wrong`.
    fn judge_mutants(row: &ShippedKernel, mutants: usize, seed: u64, tally: &Tally) {
        let subject = Subject::as_shipped(row);
        let checker = subject.checker();
        let assembly = std::fs::read_to_string(&row.assembly).unwrap();
        let judge = |assembly: &str| checker.judge(assembly, |_| true, &|| false).worst;
        let label = gcn::code_lines(&assembly).find(|line| line.kind == LineKind::Function).unwrap();
        let mut mutator = Mutator::new(&assembly, label.function(), seed);
        for &kind in KINDS.iter().cycle().take(mutants) {
            let Some((line, old, new)) = mutator.valid_change(kind, &subject) else { continue };
            let judgement = judge(&with_line(&assembly, line, &new));
            if judgement.verdict != Verdict::Wrong {
                println!("{}:{}: `{old}` to `{new}`: {}", row.assembly.display(), line + 1, judgement.headline());
            }
            tally.add(format!("{kind:?}"), judgement.verdict.name());
        }
    }

    /// The small form takes every fourth kernel.
    #[test]
    #[ignore = "needs the output of front ends"]
    fn changes_to_shipped_assembly_are_caught() {
        let large = number_from("GCNDBG_MUTANTS_EACH");
        let seed = number_from("GCNDBG_MUTANTS_SEED").unwrap_or(0);
        let rows = shipped_kernels().into_iter().filter(ShippedKernel::is_judged_right);
        let rows: Vec<_> = rows.step_by(if large.is_some() { 1 } else { 4 }).zip(seed << 32..).collect();
        let tally = Tally::default();
        let mutants = large.map_or(KINDS.len(), |each| each as usize);
        rows.par_iter().with_max_len(1).for_each(|(row, seed)| judge_mutants(row, mutants, *seed, &tally));
        assert_tally!(tally, unless large.is_some());
    }
}
