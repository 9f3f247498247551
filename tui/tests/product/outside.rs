//! `--llc`, with Debian's releases, and the historic episodes with the releases that had them.

use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::pack_bytes;
use crate::in_memory::Debugger;
use crate::support::{Kernel, Ran, Scratch, gcndbg, text};

pub const RELEASES: [&str; 3] = ["llc-15", "llc-19", "llc-22"];

pub fn by(llc: &str, kernel: &Kernel) -> Kernel {
    kernel.with(&format!("--llc={llc}"))
}

pub fn cures(kernel: &Kernel, arguments: &[&str]) -> Vec<String> {
    let tried = kernel.gcndbg(&[&["workarounds", "--json"], arguments].concat()).json();
    let each = tried["workarounds"].as_array().unwrap().iter();
    each.filter(|each| each["effect"] == "fixes").map(|each| text(&each["name"]).into()).collect()
}

#[test]
fn each_release_gives_its_own_assembly_and_its_passes_with_their_diffs() {
    for llc in RELEASES {
        let kernel = by(llc, &pack_bytes());
        let declared = std::fs::read_to_string(&kernel.path).unwrap() + "declare i32 @llvm.amdgcn.workitem.id.x()";
        let own =
            Ran::of(Command::new(llc).arg(&Scratch::new(&declared, "").kernel.path).args(["-mcpu=gfx1030", "-o", "-"]))
                .done();
        for arguments in [&["asm"][..], &["asm", "--record"]] {
            let ran = kernel.gcndbg(arguments);
            assert!(ran.err.contains("shows no DAG") && ran.out == own, "{llc}: {ran:?}");
        }
        let steps = kernel.steps(&["--changed"]);
        let of = |pass: &str| {
            steps.iter().find(|step| step["pass"] == pass).unwrap_or_else(|| panic!("{llc} has no {pass}"))
        };
        assert_eq!(
            [&of("load-store-vectorizer")["kind"], &of("si-insert-waitcnts")["kind"]],
            ["ir-pass", "machine-pass"]
        );
        // This pass has nothing to do in a compute kernel.
        let has_idle_pass = |steps: &[Value]| steps.iter().any(|step| step["pass"] == "si-wqm");
        assert!(has_idle_pass(&kernel.steps(&[])) && !has_idle_pass(&steps), "{llc}");
        for (pass, line) in [("load-store-vectorizer", "= load <2 x i32>"), ("si-insert-waitcnts", "S_WAITCNT")] {
            let shown = kernel.gcndbg(&["show", "--step", text(&of(pass)["id"])]).done();
            assert!(shown.lines().any(|own| own.starts_with('+') && own.contains(line)), "{llc}: {shown}");
        }
    }
}

#[test]
fn the_same_release_changes_the_code_in_the_same_passes_from_outside() {
    let kernel = Kernel::data("mixed.ll", "-mcpu=gfx900");
    let changing = |kernel: &Kernel| -> Vec<_> {
        let steps = kernel
            .steps(&["--changed"])
            .into_iter()
            .filter(|step| step["kind"] == "machine-pass" && !step["function"].is_null());
        steps.map(|step| step["id"].clone()).collect()
    };
    let outside = changing(&by("llc-22", &kernel));
    let inside = changing(&kernel);
    // From outside, what an analysis changes is charged to the next pass.
    let only_in = |these: &[Value], others: &[Value]| -> Vec<_> {
        these.iter().filter(|id| !others.contains(id)).map(|id| format!("  {}\n", text(id))).collect()
    };
    let only_outside = only_in(&outside, &inside);
    let shared = outside.len() - only_outside.len();
    insta::assert_snapshot!(format!(
        "{shared} from both sides\nOnly from outside:\n{}Only from inside:\n{}",
        only_outside.concat(),
        only_in(&inside, &outside).concat()
    ));
}

#[test]
fn what_it_lacks_is_refused_with_the_cause() {
    let kernel = by("llc-15", &pack_bytes());
    by("/no/such/llc", &pack_bytes()).gcndbg(&["asm"]).refused("/no/such/llc: No such file");
    by("true", &pack_bytes()).gcndbg(&["asm"]).refused("this is no llc");
    kernel.with("-mcpu=gfx1201").gcndbg(&["asm"]).refused("no subtarget gfx1201");
    kernel.with("-amdgpu-snop-padding=2").gcndbg(&["asm"]).refused("Unknown command line argument");
    kernel.gcndbg(&["asm", "--with", "matchPERM"]).refused("no way to turn off rule:matchPERM");
    let scratch = Scratch::new("", "");
    let hanging =
        scratch.write("llc", "#!/bin/sh\ncase \"$*\" in *Executions*) sleep 600 ;; *) exec llc-15 \"$@\" ;; esac\n");
    Ran::of(Command::new("chmod").args(["+x", &hanging])).done();
    assert!(by(&hanging, &pack_bytes()).gcndbg(&["asm", "--time-limit", "0.2"]).err.contains("time limit"));
}

#[test]
fn it_can_be_debugged_and_be_one_side_of_a_comparison() {
    let compared = pack_bytes().gcndbg(&["compare", "--json", "--against", "--llc llc-15"]).json();
    assert!(
        text(&compared["sides"][1]["label"]).starts_with("llc 15.") && !compared["parting"].is_null(),
        "{compared}"
    );
    let mut debugger = Debugger::open(&by("llc-19", &pack_bytes()), 120, 40);
    debugger.shows("llc 19.").press("f load-store-vec Enter").shows("load <2 x i64>").press("Space").shows("1 off");
    debugger.press("c l Enter").shows("They part at");
}

#[test]
fn the_passes_of_two_releases_are_lined_up_past_those_that_one_lacks() {
    let compared = by("llc-15", &pack_bytes()).gcndbg(&["compare", "--json", "--against", "--llc llc-19"]).json();
    let passes = compared["passes"].as_array().unwrap();
    let position = |end: &str| passes.iter().position(|pass| text(&pass["id"]).ends_with(end)).unwrap();
    let [old, new, shared] =
        ["/simple-register-coalescing", "/register-coalescer", "/si-insert-waitcnts"].map(position);
    assert!(passes[old]["sides"][1].is_null() && passes[new]["sides"][0].is_null(), "{compared}");
    assert!(
        shared > old.max(new) && passes[shared]["sides"].as_array().unwrap().iter().all(|side| side["changed"] == true)
    );
    assert_eq!(passes[position("/load-store-vectorizer")]["agrees"], true);
}

#[test]
fn a_session_runs_its_compiler_only_with_consent() {
    let scratch = Scratch::new("", "");
    let session = scratch.kernel.beside("saved.gcndbg");
    by("llc-22", &pack_bytes()).gcndbg(&["check", "--save", &session]);
    for command in ["replay", "asm", "steps"] {
        gcndbg(&[command, &session]).refused("llc-22\nPass --trust");
    }
    gcndbg(&["replay", &session, "--trust"]).done();
    gcndbg(&["asm", &session, "--llc", "llc-22"]).done();
}

mod needs_old_llvm {
    use super::*;
    use crate::optional::old_llc;

    fn checked(kernel: &Kernel, llc: &str) -> Value {
        by(llc, kernel).gcndbg(&["check", "--json", "--launch", &kernel.beside("launch.toml")]).json()
    }

    #[test]
    #[ignore = "needs old releases of LLVM"]
    fn f16_zext_is_wrong_in_llvm_12_and_right_in_13() {
        let faulty = old_llc(12);
        let fixed = old_llc(13);
        let kernel = Kernel::episode("f16-zext/kernel-typed.ll", "-mcpu=gfx900");
        let wrong = checked(&kernel, &faulty);
        assert_eq!(
            [&wrong["verdict"], &wrong["mismatches"][0]["expected"], &wrong["mismatches"][0]["actual"]],
            ["wrong", "0x00004280", "0x3fc04280"]
        );
        assert!(
            cures(&by(&faulty, &kernel), &["--launch", &kernel.beside("launch.toml")]).contains(&"no-mad-mix".into())
        );
        assert_eq!(
            checked(&Kernel::episode("f16-zext/asm-masked-typed.ll", "-mcpu=gfx900"), &faulty)["verdict"],
            "right"
        );
        assert_eq!(checked(&kernel, &fixed)["verdict"], "right");
        // On gfx900, v_mad_mixlo_f16 flushes a denormal that the IR keeps.
        assert_eq!(by(&fixed, &kernel).gcndbg(&["check", "--ignore", "denormal"]).status, 0);
    }

    #[test]
    #[ignore = "needs old releases of LLVM"]
    fn si_ds_offset_differs_in_llvm_7_and_not_in_8() {
        let faulty = old_llc(7);
        let fixed = old_llc(8);
        let kernel = Kernel::episode("si-ds-offset/kernel-typed.ll", "-mcpu=tahiti");
        let undefined = checked(&kernel, &faulty);
        let launch = kernel.beside("launch.toml");
        assert_eq!(
            [&undefined["verdict"], &undefined["mismatches"][0]["expected"], &undefined["mismatches"][0]["actual"]],
            ["undefined", "0x00000007", "0x00000000"]
        );
        assert!(cures(&by(&faulty, &kernel), &["--launch", &launch]).contains(&"no-load-store-vectorizer".into()));
        let bisected =
            by(&faulty, &kernel).gcndbg(&["bisect", "--json", "--launch", &launch, "--despite-undefined"]).json();
        assert!(text(&bisected["culprit"]["title"]).contains("Load and Store Vectorizer"), "{bisected}");
        let later = checked(&kernel, &fixed);
        assert_eq!([&later["verdict"], &later["mismatches"]], [&json!("undefined"), &json!([])]);
    }
}
