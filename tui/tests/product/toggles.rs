//! Steps can be turned off, by ids that last.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use gcndbg_driver::Cancel;
use gcndbg_passes::bisect::Candidate;
use gcndbg_passes::{Toggles, gcn};
use serde_json::Value;

use crate::fixtures::{PACK_COMBINE, SDWA_PASS, generated, high_half, pack_bytes};
use crate::llvm22::examples;
use crate::support::{Kernel, Scratch, text};

fn ids(steps: &[Value], kind: &str) -> Vec<String> {
    steps.iter().filter(|step| step["kind"] == kind).map(|step| text(&step["id"]).to_owned()).collect()
}

#[test]
fn skipping_a_pass_does_what_llcs_switch_for_it_does() {
    let kernel = high_half();
    let skipped = kernel.gcndbg(&["asm", "--skip", SDWA_PASS]).done();
    assert_eq!(skipped, kernel.llc(&["-opt-disable=si-peephole-sdwa"]).done());
    assert_ne!(skipped, kernel.llc(&[]).done());
}

#[test]
fn a_middle_end_pass_can_be_skipped() {
    let kernel = Kernel::data("mixed.ll", "-mcpu=gfx900 -passes=function(instcombine)");
    let skipped = |arguments: &[&str]| {
        kernel.gcndbg(&[&["show", "--step", "@unnamed/expand-ir-insts"], arguments].concat()).done()
    };
    assert!(!skipped(&[]).contains("add i32 %1, 0"));
    assert!(skipped(&["--skip", "@unnamed/opt.instcombine"]).contains("add i32 %1, 0"));
}

#[test]
fn a_skipped_step_stays_in_the_list() {
    let steps = pack_bytes().steps(&["--skip", PACK_COMBINE]);
    let step = steps.iter().find(|step| step["id"] == PACK_COMBINE).unwrap();
    assert_eq!((&step["skipped"], &step["changed"]), (&true.into(), &false.into()));
}

#[test]
fn an_id_outlives_other_toggles_where_the_counter_does_not() {
    let kernel = pack_bytes();
    let other =
        ["--skip", "@pack_bytes/load-store-vectorizer", "--skip", "@pack_bytes/amdgpu-isel/%entry/combine1/shl@%dst"];
    let steps = kernel.steps(&other);
    assert!(text(&steps.iter().find(|step| step["id"] == PACK_COMBINE).unwrap()["rule"]).contains("matchPERM"));

    // In a function of unnamed values, an earlier pass renumbers them all.
    let kernel = Kernel::data("mixed.ll", "-mcpu=gfx900");
    let negation = "@unnamed/amdgpu-isel/%2/combine1/add@%7";
    let find = |steps: Vec<Value>| steps.into_iter().find(|step| step["id"] == negation).unwrap();
    let no_cse = ["--skip", "@unnamed/early-cse", "--skip", "@unnamed/early-cse:2", "--skip", "@unnamed/early-cse:3"];
    let plain = find(kernel.steps(&[]));
    let toggled = find(kernel.steps(&[&no_cse[..], &["--skip", "@walk/amdgpu-isel"]].concat()));
    assert_eq!(plain["rule"], toggled["rule"]);
    assert_ne!(plain["visit"], toggled["visit"]);
}

#[test]
fn every_combine_can_be_skipped_by_its_id_and_leaves_those_before_it_alone() {
    for (kernel, kind) in [(pack_bytes(), "dag-combine"), (pack_bytes().with("-global-isel"), "gisel-combine")] {
        let combines = ids(&kernel.steps(&[]), kind);
        assert!(combines.len() > 10);
        for (position, id) in combines.iter().enumerate() {
            let steps = kernel.steps(&["--skip", id]);
            let skipped: Vec<_> =
                steps.iter().filter(|step| step["skipped"] == true).map(|step| text(&step["id"])).collect();
            assert_eq!(skipped, [id]);
            let now: BTreeSet<_> = ids(&steps, kind).into_iter().collect();
            assert!(combines[..position].iter().all(|earlier| now.contains(earlier)), "{id}");
        }
    }
}

#[test]
fn a_skip_that_can_turn_nothing_off_is_refused() {
    let kernel = pack_bytes();
    kernel.gcndbg(&["asm", "--skip", "@pack_bytes/no-such-pass"]).refused("matches no step");
    kernel.gcndbg(&["steps", "--skip", "@pack_bytes/greedy"]).refused("cannot do without");
}

#[test]
fn a_skip_that_another_one_hides_is_only_a_warning() {
    let first = "@pack_bytes/amdgpu-isel/%entry/combine1/shl@%dst";
    let second = format!("{first}+1");
    assert_eq!(pack_bytes().gcndbg(&["asm", "--skip", &second]).err, "");
    let ran = pack_bytes().gcndbg(&["asm", "--skip", first, "--skip", &second]);
    assert!(ran.status == 0 && ran.err.contains("does not come to it"), "{ran:?}");
}

/// Turns off some steps, one at a time, both from the recording's checkpoints and from the start.
fn compare_checkpoints(kernel: &Kernel) {
    let recording = kernel.record();
    let candidates = Candidate::all_in(&recording.compilation);
    for candidate in candidates.iter().step_by(candidates.len().div_ceil(6)) {
        let resumed = recording.probe(Toggles::skipping([candidate.id.clone()].into()))(&Cancel::default()).unwrap();
        let resumed = resumed.ok().map(|output| output.text().into_owned());
        let anew = kernel.gcndbg(&["asm", "--record", "--skip", &candidate.id]);
        assert!(resumed == (anew.status == 0).then_some(anew.out), "{kernel:?}: {}", candidate.id);
    }
}

#[test]
fn code_from_a_checkpoint_is_the_code_from_the_start() {
    let mixed =
        ["-mcpu=gfx900", "-mcpu=gfx1100 -global-isel -passes=default<O2>"].map(|flags| Kernel::data("mixed.ll", flags));
    mixed.iter().chain(&generated()[..2]).chain(&examples()[..1]).for_each(compare_checkpoints);
}

#[test]
fn the_code_shown_right_after_a_toggle_is_that_of_the_whole_compilation() {
    let one = std::fs::read_to_string(pack_bytes().path).unwrap();
    let (head, kernel) = one.split_at(one.find("define").unwrap());
    let kernels: String = (0..4).map(|number| kernel.replace("pack_bytes", &format!("k{number}"))).collect();
    let module = Scratch::new(&format!("{head}{kernels}"), "-mcpu=gfx1030");
    let id = PACK_COMBINE.replace("pack_bytes", "k1");
    let early = OnceCell::new();
    let preview = module.kernel.record().preview(Toggles::skipping([id.clone()].into()));
    preview(&Cancel::default(), &|code| early.set(code).unwrap()).unwrap().unwrap();
    let early = gcn::code(early.get().unwrap());
    assert_eq!(early, gcn::code(&module.kernel.gcndbg(&["asm", "--skip", &id]).done()));
    assert_ne!(early, gcn::code(&module.kernel.llc(&[]).done()));
}

mod needs_corpus {
    use super::*;
    use crate::optional::corpus;

    /// The corpus has kernels that take long enough to leave checkpoints in the middle of instruction selection.
    #[test]
    #[ignore = "needs the corpus"]
    fn code_from_a_checkpoint_is_the_code_from_the_start() {
        corpus().iter().skip(9).step_by(40).for_each(compare_checkpoints);
    }
}
