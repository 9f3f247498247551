//! The bugs of `examples/` in other compilers.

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
        assert_eq!([&blamed["range"][0]["pass"], &blamed["range"][1]["kind"]], ["amdgpu-isel", "emit"], "{blamed}");
        let division = by(llc, &Case::named("sdiv24-min-by-minus-one").kernel);
        assert_eq!(division.gcndbg(&["blame", "--json"]).json()["culprit"]["pass"], "amdgpu-codegenprepare", "{llc}");
    }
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
}
