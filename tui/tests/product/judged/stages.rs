//! On code that is right, the program is right after every step at which it can be run.

use std::collections::BTreeSet;

use fastrand::Rng;
use gcndbg_driver::Cancel;
use gcndbg_exec::{Judgement, UndefPolicy, Verdict};
use gcndbg_sessions::blame::{Cause, Stages, find_cause};
use gcndbg_sessions::{Recording, Setup};
use rayon::prelude::*;

use super::operations::operations_of;
use super::{MODES, SUBTARGETS, Subject};
use crate::llvm22::examples;
use crate::support::{Scratch, worker};
use crate::tally::{Tally, assert_tally, number_from};

/// How much of a module is run.
#[derive(Clone, Copy)]
pub struct Sample {
    pub kernels: usize,
    /// Of each kernel.
    pub moments: usize,
}

/// Shows `look` the stages and the final judgement of up to `most` kernels whose final code is right. In a module
/// without kernels, those are functions.
pub fn with_right_kernels(
    subject: &Subject,
    most: usize,
    rng: &mut Rng,
    mut look: impl FnMut(&Stages, &Judgement, &mut Rng),
) {
    let setup = Setup { options: subject.options.clone(), ..Setup::default() };
    let cancel = Cancel::default();
    let recording = Recording::make(&worker(), &subject.source, setup, true, &cancel);
    let Some(assembly) = recording.output().map(|output| output.text()) else { return };
    let checker = subject.checker();
    let functions = &checker.unit().module.functions;
    let has_kernels = functions.iter().any(|function| function.is_kernel());
    let kernels =
        functions.iter().filter(|function| function.is_kernel() == has_kernels && !function.blocks.is_empty());
    let names = rng.choose_multiple(kernels.map(|kernel| &kernel.name), most);
    let report = checker.judge(&assembly, |name| names.iter().any(|own| *own == name), &|| false);
    for kernel in report.kernels.iter().filter(|kernel| kernel.verdict == Verdict::Right) {
        look(&Stages::new(&recording, checker.stage_checker(kernel, &assembly).unwrap(), &cancel), kernel, rng);
    }
}

/// Runs a sample of a module's moments, and counts their verdicts by the kind of step. It prints the first that is not
/// right of each verdict and kernel.
pub fn run_stages(subject: &Subject, sample: Sample, seed: u64, tally: &Tally) {
    with_right_kernels(subject, sample.kernels, &mut Rng::with_seed(seed), |stages, kernel, rng| {
        let all = stages.moments();
        let mut printed = BTreeSet::new();
        for (position, &moment) in rng.choose_multiple(all.iter().enumerate(), sample.moments) {
            let judgement = match stages.version(moment) {
                Ok(version) => stages.checker.judge(&version, UndefPolicy::Benign),
                Err(why) => Judgement::new(Verdict::Unknown, why),
            };
            let step = *stages.steps_to(moment).last().unwrap();
            tally.add(step.kind().name(), judgement.verdict.name());
            if judgement.verdict == Verdict::Right || !printed.insert(judgement.verdict) {
                continue;
            }
            let name = format!("{seed}-{}.toml", stages.checker.kernel());
            let kept = subject.keep("--launch", &name, &kernel.launch.as_ref().unwrap().to_string());
            println!("{}\n  {kept} --step '{}'", judgement.headline(), step.id());
            if judgement.verdict == Verdict::Wrong && subject.options.is_built_in() {
                match find_cause(stages, &all[..=position], &|_, moment| stages.version(moment), &judgement).unwrap().0
                {
                    Cause::Step(culprit) => println!("{culprit}"),
                    other => println!("{other:?}"),
                }
            }
        }
        let flaw = stages.builds().find_map(gcndbg_passes::dag::first_flaw);
        assert_eq!(flaw, None, "{} {}", subject.source.name, subject.flags());
    });
}

#[track_caller]
pub fn assert_none_wrong(tally: &Tally) {
    assert_eq!(tally.count_of("wrong"), 0, "{tally}");
}

#[test]
fn stages_of_random_kernels() {
    let first = number_from("GCNDBG_FIRST_KERNEL");
    let count = number_from("GCNDBG_KERNELS");
    let is_large = first.is_some() || count.is_some();
    let first = first.unwrap_or(0);
    let tally = Tally::default();
    (first..first + count.unwrap_or(18)).into_par_iter().for_each(|seed| {
        run_stages(&Subject::random(seed), Sample { kernels: 1, moments: 20 }, seed, &tally);
    });
    assert_none_wrong(&tally);
    assert_tally!(tally, unless is_large);
}

/// Most are compiled right for another subtarget or in another mode, and the others are left out.
#[test]
fn stages_of_the_examples() {
    let tally = Tally::default();
    examples().par_iter().enumerate().for_each(|(turn, file)| {
        let subject = Subject::retargeted(file, SUBTARGETS[turn % SUBTARGETS.len()], MODES[turn % MODES.len()]);
        run_stages(&subject, Sample { kernels: 1, moments: 12 }, turn as u64, &tally);
    });
    assert_none_wrong(&tally);
    insta::assert_snapshot!(tally.to_string());
}

#[test]
fn stages_of_single_operations() {
    let rounds = number_from("GCNDBG_ROUNDS");
    let cpus = if rounds.is_some() { &SUBTARGETS[..] } else { &["gfx803", "gfx1100"] };
    let sample = Sample { kernels: 1000, moments: 12 * rounds.unwrap_or(1) as usize };
    let tally = Tally::default();
    cpus.par_iter().enumerate().for_each(|(seed, cpu)| run_stages(&operations_of(cpu), sample, seed as u64, &tally));
    assert_none_wrong(&tally);
    assert_tally!(tally, unless rounds.is_some());
}

/// It has arguments of each kind, a frame, a divergent branch, and a call.
#[test]
fn stages_of_a_function() {
    let module = "define i32 @callee(i32 %x) noinline {
  %y = mul i32 %x, %x
  ret i32 %y
}
define signext i16 @f(<28 x i32> %v, ptr addrspace(5) %p, i32 inreg %n, i64 %wide, i8 zeroext %small) {
entry:
  %slot = alloca i32, addrspace(5)
  %x = extractelement <28 x i32> %v, i32 27
  store volatile i32 %x, ptr addrspace(5) %slot
  %is_odd = trunc i64 %wide to i1
  br i1 %is_odd, label %odd, label %join
odd:
  %square = call i32 @callee(i32 %n)
  store i32 %square, ptr addrspace(5) %p
  br label %join
join:
  %kept = load volatile i32, ptr addrspace(5) %slot
  %added = zext i8 %small to i32
  %sum = add i32 %kept, %added
  %r = trunc i32 %sum to i16
  ret i16 %r
}";
    ["-mcpu=gfx900 -O0", "-mcpu=gfx1201", "-mcpu=gfx942 -global-isel"].par_iter().for_each(|flags| {
        let tally = Tally::default();
        let subject = Subject::of(&Scratch::new(module, flags).kernel);
        run_stages(&subject, Sample { kernels: 2, moments: 10_000 }, 0, &tally);
        assert_none_wrong(&tally);
        assert_eq!([tally.count_in("emit").min(1), tally.count_of("unknown")], [1, 0], "{tally}");
    });
}

/// Asserts that every stage of a small kernel can be run, and is right.
///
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
    let tally = Tally::default();
    run_stages(&Subject::of(&Scratch::new(&module, flags).kernel), Sample { kernels: 1, moments: 10_000 }, 0, &tally);
    assert_none_wrong(&tally);
    // The last stage is there only if the kernel was compiled right, and so was run at all.
    assert_eq!([tally.count_in("emit"), tally.count_of("unknown")], [1, 0], "{tally}");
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

mod needs_corpus {
    use super::*;
    use crate::judged::{corpus_with_kernels, is_triton};

    /// In each round, each file is compiled for the next subtarget. The small form takes one file in five of one round.
    #[test]
    #[ignore = "needs the corpus"]
    fn stages_of_the_corpus() {
        let files = corpus_with_kernels();
        let rounds = number_from("GCNDBG_ROUNDS");
        let first_round = number_from("GCNDBG_FIRST_ROUND");
        let first = first_round.unwrap_or(0) as usize * files.len();
        let seeds = first..first + rounds.unwrap_or(1) as usize * files.len();
        let sample = Sample { kernels: if rounds.is_some() { 4 } else { 2 }, moments: 12 };
        let tally = Tally::default();
        seeds.step_by(if rounds.is_some() { 1 } else { 5 }).par_bridge().for_each(|seed| {
            let file = &files[seed % files.len()];
            let turn = seed % files.len() + seed / files.len();
            let subject = if is_triton(file) {
                Subject::of(file)
            } else {
                Subject::retargeted(file, SUBTARGETS[turn % SUBTARGETS.len()], MODES[turn % MODES.len()])
            };
            run_stages(&subject, sample, seed as u64, &tally);
        });
        assert_none_wrong(&tally);
        assert_tally!(tally, unless rounds.is_some() || first_round.is_some());
    }
}
