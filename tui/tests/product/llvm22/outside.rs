//! The bugs of `examples/` in other compilers.

use rayon::prelude::*;
use serde_json::Value;

use super::cases::{Case, perm};
use crate::outside::{RELEASES, by, cures};
use crate::support::{Scratch, gcndbg, text};

fn shell(command: &Value) -> String {
    crate::support::shell(text(command), ".").done()
}

#[test]
fn each_release_is_judged_cured_bisected_and_blamed() {
    let case = Case::named("sdwa-ashr16-then-zext").kernel;
    for llc in RELEASES {
        let kernel = by(llc, &case);
        let run = |command| kernel.gcndbg(&[command, "--json", "--launch", &case.beside("launch.toml")]).json();
        assert_eq!(run("check")["verdict"], "wrong", "{llc}");
        assert!(cures(&kernel, &[]).contains(&"no-sdwa".into()), "{llc}");

        let bisected = run("bisect");
        assert_eq!(bisected["culprit"]["pass"], "si-peephole-sdwa", "{bisected}");
        assert!(shell(&bisected["llc"]["bad"]).contains("_sdwa") && !shell(&bisected["llc"]["good"]).contains("_sdwa"));
        assert_eq!(
            shell(&bisected["llc"]["good"]),
            kernel.gcndbg(&["asm", "--skip", text(&bisected["culprit"]["id"])]).done()
        );

        let blamed = run("blame");
        assert_eq!(blamed["culprit"]["pass"], "si-peephole-sdwa", "{blamed}");
        assert!(blamed["evidence"]["value"].is_object(), "{blamed}");
        let division = by(llc, &Case::named("sdiv24-min-by-minus-one").kernel);
        assert_eq!(division.gcndbg(&["blame", "--json"]).json()["culprit"]["pass"], "amdgpu-codegenprepare", "{llc}");
    }
}

#[test]
fn each_example_is_blamed_on_the_same_pass_from_outside_and_from_a_log() {
    Case::all("wrong").into_par_iter().chain(Case::all("crash")).for_each(|Case { kernel, facts }| {
        let scratch = Scratch::new("", "");
        let log = scratch.write("log", kernel.llc(&["-print-after-all"]).err);
        for way in [["--llc", "llc-22"], ["--log", &log]] {
            let blamed = kernel.gcndbg(&["blame", "--json", way[0], way[1]]).json();
            assert_eq!(blamed["culprit"]["pass"], facts["culprit"]["pass"], "{kernel:?} {way:?}: {blamed}");
        }
    });
}

#[test]
fn the_trigger_within_selection_is_found_by_the_counter() {
    let report = by("llc-22", &Case::named("fdot2-runtime-lanes").kernel).gcndbg(&["blame"]).done();
    assert!(report.contains("The trigger is a DAG combine") && report.contains("V_DOT2"), "{report}");
}

#[test]
fn clang_is_debugged_with_a_source_file() {
    let scratch = Scratch::new("", "");
    let source =
        "kernel void k(global float2 *p) { p += __builtin_amdgcn_workitem_id_x(); p->x = (0.0f - p->x) * p->y; }";
    let blamed = gcndbg(&["blame", &scratch.write("k.cl", source), "-mcpu=gfx90a", "--llc", "clang-22"]).done();
    assert!(blamed.contains("the pass amdgpu-isel in @k") && blamed.contains("The code is from clang 22"), "{blamed}");
}

#[test]
fn the_opt_beside_an_llc_runs_the_middle_end() {
    let kernel = by("llc-19", &Case::named("sdiv24-min-by-minus-one").kernel);
    let steps = kernel.steps(&["--passes", "default<O2>"]);
    assert!(steps.iter().any(|step| text(&step["id"]).ends_with("/opt.InstCombinePass")), "{steps:?}");
    let blamed = kernel.gcndbg(&["blame", "--json", "--passes", "default<O2>"]).json();
    assert_eq!(blamed["culprit"]["pass"], "amdgpu-codegenprepare", "{blamed}");
}

#[test]
fn a_release_with_the_counter_is_bisected_by_combine() {
    let Case { kernel, facts } = Case::named("fdot2-runtime-lanes");
    let bisected = by("llc-22", &kernel).gcndbg(&["bisect", "--json"]).json();
    assert_eq!(bisected["culprit"]["visit"], facts["culprit"]["visit"], "{bisected}");
    assert!(!shell(&bisected["llc"]["good"]).contains("v_dot2"));
}

#[test]
fn its_crashes_and_its_verifier_name_their_pass() {
    let crash = by("llc-22", &Case::named("crash-sdwa-or-of-ballot").kernel).gcndbg(&["blame", "--json"]).json();
    assert_eq!([&crash["culprit"]["title"], &crash["failure"]["kind"]], ["SI Peephole SDWA", "signal"], "{crash}");
    let verified =
        by("llc-22", &Case::named("select-reads-stale-scc").kernel).gcndbg(&["blame", "--json", "--verify"]).json();
    assert_eq!(verified["flagged"][0]["step"]["pass"], "si-pre-emit-peephole", "{verified}");
}

#[test]
fn a_replay_with_another_compiler_says_whether_that_has_the_bug() {
    let scratch = Scratch::new("", "");
    let session = scratch.kernel.beside("saved.gcndbg");
    by("llc-22", &perm().kernel).gcndbg(&["check", "--save", &session]);
    assert_eq!(gcndbg(&["replay", &session, "--json", "--llc", "llc-15"]).json()["bug"], "gone");

    std::fs::remove_file(&session).unwrap();
    by("llc-15", &Case::named("sdwa-ashr16-then-zext").kernel).gcndbg(&["check", "--save", &session]);
    assert!(gcndbg(&["replay", &session, "--llc", "built-in"]).out.contains("The bug is still there with LLVM 22"));
}

mod needs_triton {
    use super::*;
    use crate::in_memory::Debugger;
    use crate::optional;

    #[test]
    #[ignore = "needs Triton"]
    fn a_bug_that_tritons_llvm_has_is_found_in_it_and_one_that_it_has_fixed_is_not() {
        let triton = optional::triton().display().to_string();
        let verdict = |case: &str| {
            let kernel = Case::named(case).kernel.with(&format!("--llc={triton}"));
            kernel.gcndbg(&["check", "--json"]).json()["verdict"].clone()
        };
        assert_eq!(verdict("fsub-zero-as-neg-modifier"), "wrong");
        assert_eq!(verdict("perm-ashr-sign-byte"), "right");
    }

    #[test]
    #[ignore = "needs Triton"]
    fn its_dags_are_steps_that_are_blamed_and_drawn() {
        let kernel = by(&optional::triton().display().to_string(), &Case::named("fsub-zero-as-neg-modifier").kernel);
        let blamed = kernel.gcndbg(&["blame", "--json", "--launch", &kernel.beside("launch.toml")]).json();
        assert_eq!(
            [&blamed["culprit"]["phase"], &blamed["evidence"]["value"]["wrong"]],
            ["select", "0x80000000 (-0.0)"]
        );
        let combines = kernel.steps(&[]).into_iter().filter(|step| step["kind"] == "dag-combine");
        assert!(combines.count() > 0);
        Debugger::open(&kernel, 200, 50)
            .press("B")
            .shows("the phase select of amdgpu-isel")
            .shows("│V_LSHLREV_B32_e64 t26, t66");
    }
}
