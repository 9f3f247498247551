//! The crashes of `examples/`, in each command and in the debugger.

use super::cases::Case;
use crate::bisect::culprits;
use crate::blame::blamed;
use crate::in_memory::Debugger;
use crate::sessions::saved;
use crate::support::{gcndbg, text};

#[test]
fn the_crash_cases_keep_their_steps_and_name_the_place() {
    let expected = [
        ("crash-sdwa-or-of-ballot", "Segmentation fault", None, "SIPeepholeSDWA::"),
        ("crash-strict-trunc-to-bfloat", "unsupported library call operation", Some("strict_fp_round"), "makeLibCall"),
        ("crash-ubfe-i64", "Cannot select: t", Some("i64 = AMDGPUISD::BFE_U32"), "CannotYetSelect"),
    ];
    assert_eq!(Case::all("crash").len(), expected.len());
    for (name, message, node, innermost) in expected {
        let Case { kernel, facts } = Case::named(name);
        let ran = kernel.gcndbg(&["steps", "--json"]);
        assert_eq!(ran.status, 1);
        let printed = ran.json();
        let steps = printed["steps"].as_array().unwrap();
        let failure = &printed["failure"];
        let last = steps.last().unwrap();
        assert!(steps.len() > 50 && steps.iter().any(|step| step["kind"] == "dag-combine"));
        assert_eq!((&last["kind"], &last["pass"]), (&facts["culprit"]["kind"], &facts["culprit"]["pass"]));
        assert_eq!((&last["failed"], &last["id"]), (&true.into(), &failure["step"]));
        assert_eq!(failure["function"], name.replace('-', "_"));
        assert!(text(&failure["message"]).contains(message), "{failure}");
        assert!(text(&failure["stack"][0]).contains(innermost), "{failure}");
        assert!(node.is_none_or(|node| text(&failure["node"]).ends_with(node)), "{failure}");

        let asm = kernel.gcndbg(&["asm"]);
        assert!(asm.status == 1 && asm.out.is_empty() && asm.err == ran.err, "{asm:?}");
        let before = kernel.gcndbg(&["show", "--step", &format!("@{}/codegenprepare", text(&failure["function"]))]);
        assert!(before.done().contains("define amdgpu_kernel"));
        let at_crash = kernel.gcndbg(&["show", "--step", text(&last["id"])]);
        assert!(at_crash.status == 1 && at_crash.out.contains(node.unwrap_or("V_OR_B32")), "{at_crash:?}");
    }
}

#[test]
fn a_crash_leads_to_the_pass_that_crashes() {
    assert_eq!(
        culprits(&Case::named("crash-sdwa-or-of-ballot").kernel, &["--crash"]),
        ["@crash_sdwa_or_of_ballot/si-peephole-sdwa"]
    );
}

#[test]
fn a_crash_is_named_with_its_pass_function_and_node() {
    let failure = &blamed(&Case::named("crash-ubfe-i64").kernel, &[], 0)["failure"];
    assert_eq!([&failure["pass"], &failure["function"]], ["amdgpu-isel", "crash_ubfe_i64"]);
    assert!(text(&failure["node"]).ends_with("BFE_U32"), "{failure}");
}

#[test]
fn a_side_that_crashes_is_compared() {
    let ran =
        Case::named("crash-sdwa-or-of-ballot").kernel.gcndbg(&["compare", "--against", "-- -amdgpu-sdwa-peephole=0"]);
    assert!(ran.status == 1 && ran.out.contains("si-peephole-sdwa\n  gfx1030 -O2 SelectionDAG: fails"), "{ran:?}");
}

#[test]
fn the_built_in_judge_bisects_a_crash() {
    let crash = Case::named("crash-sdwa-or-of-ballot").kernel;
    assert_eq!(crash.gcndbg(&["bisect", "--json"]).json()["culprit"]["pass"], "si-peephole-sdwa");
}

#[test]
fn each_crash_replays_as_the_same_crash() {
    for case in Case::all("crash") {
        saved(&case.kernel, &["steps"], |session| _ = gcndbg(&["replay", session]).done());
    }
}

#[test]
fn the_debugger_opens_each_at_its_crash() {
    for Case { kernel, facts } in Case::all("crash") {
        let pass = format!("in pass {}", text(&facts["culprit"]["pass"]));
        Debugger::open(&kernel, 110, 30).shows("LLVM failed").shows("failed │").shows(&pass);
    }
}
