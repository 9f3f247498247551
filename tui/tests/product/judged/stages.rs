//! On code that is right, the program is right after every step at which it can be run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use fastrand::Rng;
use gcndbg_driver::Cancel;
use gcndbg_exec::{Criteria, Judgement, Verdict};
use gcndbg_sessions::blame::{Cause, Stages, find_cause};
use gcndbg_sessions::{Recording, Setup};
use rayon::prelude::*;

use super::corpus::{MODES, files_with_kernels, is_triton, retargeted};
use super::operations::operations_of;
use super::random::Draw;
use super::{SUBTARGETS, Subject, count_from};
use crate::support::{Scratch, worker};

/// For each kind of step, how many gave each verdict.
#[derive(Default)]
struct Tally(Mutex<BTreeMap<&'static str, BTreeMap<Verdict, usize>>>);

/// Shows `look` the stages of up to `most` kernels whose final code is right.
pub fn with_right_kernels(
    subject: &Subject,
    criteria: Criteria,
    (most, rng): (usize, &mut Rng),
    mut look: impl FnMut(&Stages, &Judgement, &mut Rng),
) {
    let (setup, cancel) = (Setup { options: subject.options.clone(), ..Setup::default() }, Cancel::default());
    let recording = Recording::make(&worker(), &subject.source, setup, true, &cancel);
    let Some(assembly) = recording.output().map(|output| output.text()) else { return };
    let checker = subject.checker(criteria);
    let names = rng.choose_multiple(checker.unit().subtargets.iter().map(|(name, _)| name), most);
    let report = checker.judge(&assembly, |name| names.iter().any(|own| *own == name), &|| false);
    for kernel in report.kernels.iter().filter(|kernel| kernel.verdict == Verdict::Right) {
        look(&Stages::new(&recording, checker.examiner(kernel, &assembly).unwrap(), &cancel), kernel, rng);
    }
}

impl Tally {
    /// Runs some moments of some kernels.
    fn add(&self, subject: &Subject, criteria: Criteria, seed: u64, (kernels, moments): (usize, usize)) {
        with_right_kernels(subject, criteria, (kernels, &mut Rng::with_seed(seed)), |stages, kernel, rng| {
            let (all, mut has_told) = (stages.moments(), BTreeSet::new());
            for (position, &moment) in rng.choose_multiple(all.iter().enumerate(), moments) {
                let judgement = stages.examiner.judge(&stages.version(moment).unwrap(), false);
                let step = *stages.steps_to(moment).last().unwrap();
                if judgement.verdict != Verdict::Right && has_told.insert(judgement.verdict) {
                    let name = format!("{seed}-{}.toml", stages.examiner.kernel());
                    let kept = subject.keep("--launch", &name, &kernel.launch.as_ref().unwrap().to_string());
                    println!("{}\n  {kept} --step '{}'", judgement.headline(), step.id());
                    if judgement.verdict == Verdict::Wrong {
                        match find_cause(stages, &all[..=position], &|_, moment| stages.version(moment), &judgement)
                            .unwrap()
                            .0
                        {
                            Cause::Step(culprit) => println!("{culprit}"),
                            other => println!("{other:?}"),
                        }
                    }
                }
                *self.0.lock().unwrap().entry(step.kind().name()).or_default().entry(judgement.verdict).or_default() +=
                    1;
            }
            let flaw = stages.builds().find_map(gcndbg_passes::dag::first_flaw);
            assert_eq!(flaw, None, "{} {}", subject.source.name, subject.flags());
        });
    }

    fn conclude(self) {
        let tally = self.0.into_inner().unwrap();
        assert!(!tally.is_empty());
        println!("| Kind of step | Steps | Can be run | Wrong |\n|---|--:|--:|--:|");
        let figures = tally.iter().map(|(kind, verdicts)| {
            let count = |verdict| verdicts.get(&verdict).copied().unwrap_or(0);
            let all: usize = verdicts.values().sum();
            let share = 100.0 * (all - count(Verdict::Unknown)) as f64 / all as f64;
            println!("| `{kind}` | {all} | {share:.1}% | {} |", count(Verdict::Wrong));
            (share, count(Verdict::Wrong))
        });
        assert!(figures.collect::<Vec<_>>().iter().all(|&(share, wrong)| share >= 85.0 && wrong == 0));
    }
}

#[test]
fn stages_of_the_corpus() {
    let (files, tally) = (files_with_kernels(), Tally::default());
    if files.is_empty() {
        return;
    }
    let rounds = count_from("GCNDBG_ROUNDS");
    let first = count_from("GCNDBG_FIRST_ROUND").unwrap_or(0) as usize * files.len();
    let seeds =
        (first..first + rounds.unwrap_or(1) as usize * files.len()).step_by(if rounds.is_some() { 1 } else { 5 });
    seeds.par_bridge().for_each(|seed| {
        let (file, turn) = (&files[seed % files.len()], seed % files.len() + seed / files.len());
        let (source, options) = file.source_and_options();
        let subject = if is_triton(file) {
            Subject { source, options }
        } else {
            retargeted(file, SUBTARGETS[turn % SUBTARGETS.len()], MODES[turn % MODES.len()])
        };
        tally.add(&subject, Criteria::default(), seed as u64, (if rounds.is_some() { 4 } else { 2 }, 12));
    });
    tally.conclude();
}

#[test]
fn stages_of_random_kernels() {
    let (first, count) = (count_from("GCNDBG_FIRST_KERNEL").unwrap_or(0), count_from("GCNDBG_KERNELS").unwrap_or(18));
    let tally = Tally::default();
    (first..first + count).into_par_iter().for_each(|seed| {
        let draw = Draw::new(seed);
        tally.add(&draw.subject, Criteria { launch: Some(draw.launch().into()), ..Criteria::default() }, seed, (1, 20));
    });
    tally.conclude();
}

#[test]
fn stages_of_single_operations() {
    let (tally, rounds) = (Tally::default(), count_from("GCNDBG_ROUNDS"));
    let cpus = if rounds.is_some() { &SUBTARGETS[..] } else { &["gfx803", "gfx1100"] };
    let moments = 12 * rounds.unwrap_or(1) as usize;
    cpus.par_iter().enumerate().for_each(|(seed, cpu)| {
        tally.add(&operations_of(cpu), Criteria::default(), seed as u64, (1000, moments));
    });
    tally.conclude();
}

/// `work` begins with `%x`, a `<4 x i32>`, and ends in a store without its address.
fn run_every_stage(work: &str, flags: &str) {
    let module = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p) {{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <4 x i32>, ptr addrspace(1) %p, i32 %id
  %x = load <4 x i32>, ptr addrspace(1) %own
  {work}, ptr addrspace(1) %own
  ret void
}}"
    );
    let ((source, options), tally) = (Scratch::new(&module, flags).kernel.source_and_options(), Tally::default());
    tally.add(&Subject { source, options }, Criteria::default(), 0, (1, 10_000));
    tally.conclude();
}

/// Its expansion has glued carries of 64 bits, and some that a combine replaces with `carry_false`.
#[test]
fn every_stage_of_a_wide_remainder() {
    let work = "%all = bitcast <4 x i32> %x to i128
  %narrow = trunc i128 %all to i48
  %rest = urem i48 %narrow, 48
  %r = zext i48 %rest to i64
  store i64 %r";
    run_every_stage(work, "-mcpu=gfx942");
}

/// After coalescing, the half that an SDWA move keeps comes from a subregister.
#[test]
fn every_stage_of_packing_a_vector() {
    run_every_stage("%r = trunc <4 x i32> %x to <4 x i16>\n store <4 x i16> %r", "-mcpu=gfx942 -global-isel");
}

/// The instruction's product has 48 bits, of which the intrinsic's result keeps 32.
#[test]
fn every_stage_of_a_cut_product() {
    let work = "%a = extractelement <4 x i32> %x, i32 0
  %b = extractelement <4 x i32> %x, i32 1
  %product = call i32 @llvm.amdgcn.mul.i24(i32 %a, i32 %b)
  %r = call i32 @llvm.usub.sat(i32 %product, i32 %a)
  store i32 %r";
    run_every_stage(work, "-mcpu=gfx90a");
}

#[test]
fn every_stage_of_a_parity() {
    let work = "%a = extractelement <4 x i32> %x, i32 0
  %count = call i32 @llvm.ctpop(i32 %a)
  %r = and i32 %count, 1
  store i32 %r";
    run_every_stage(work, "-mcpu=gfx900");
}
