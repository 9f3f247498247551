//! `gcndbg bisect` on the miscompiles of `examples/`.

use std::process::Command;

use super::cases::Case;
use crate::support::{Kernel, Ran, Scratch, text};

#[test]
fn a_pattern_leads_to_the_labelled_combine() {
    for name in ["perm-ashr-sign-byte", "fdot2-runtime-lanes", "fneg-through-med3-nan", "legacy-min-zero-tie"] {
        let Case { kernel, facts } = Case::named(name);
        let culprit =
            kernel.gcndbg(&["bisect", "--json", "--bad-asm", text(&facts["bad_asm"])]).json()["culprit"].clone();
        assert_eq!(culprit["visit"], facts["culprit"]["visit"], "{name}: {culprit}");
    }
}

#[test]
fn whatever_is_named_cures_the_case() {
    for case in Case::all("wrong") {
        let ran = case.kernel.gcndbg(&["bisect", "--json", "--bad-asm", text(&case.facts["bad_asm"])]);
        let printed = ran.json();
        let skips = printed["culprits"].as_array().unwrap().iter().flat_map(|step| ["--skip", text(&step["id"])]);
        let assembly = case.kernel.gcndbg(&["asm"].into_iter().chain(skips).collect::<Vec<_>>()).done();
        assert_eq!(
            (ran.status, case.is_bad(&assembly)),
            if printed["culprit"].is_null() { (125, true) } else { (0, false) },
            "{ran:?}"
        );
    }
}

/// Asserts that the culprits cure the kernel, that each is needed, and that stock LLVM gives both codes. Returns them.
#[track_caller]
fn cured_by(kernel: &Kernel, options: &[&str]) -> Vec<serde_json::Value> {
    let printed = kernel.gcndbg(&[&["bisect", "--json"], options].concat()).json();
    let steps = printed["culprits"].as_array().unwrap();
    let without = |command, kept: usize| {
        let skips = steps
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != kept)
            .flat_map(|(_, step)| ["--skip", text(&step["id"])]);
        kernel.gcndbg(
            &[command]
                .into_iter()
                .chain(skips)
                .chain(if command == "check" { options } else { &[] }.iter().copied())
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(without("check", usize::MAX).status, 0, "{kernel:?}: {printed}");
    assert!((0..steps.len()).all(|kept| without("check", kept).status == 1), "{printed}");
    let code = |assembly: String| gcndbg_passes::gcn::code(&assembly);
    for (side, ours) in [("bad", kernel.gcndbg(&["asm"])), ("good", without("asm", usize::MAX))] {
        let stock = Ran::of(Command::new("sh").args(["-c", text(&printed["llc"][side])]));
        if kernel.flags.iter().any(|flag| flag.starts_with("-passes")) {
            assert_eq!(code(stock.out), code(ours.out), "{printed}");
        } else {
            assert_eq!(stock.out, ours.out, "{printed}");
        }
    }
    steps.clone()
}

#[test]
fn each_case_that_a_counter_or_limit_hides_is_cured_and_reproduced() {
    let cases = Case::all("wrong").into_iter().filter(|case| case.facts["goes_away_with"].to_string().contains('='));
    let counts: Vec<_> =
        cases.map(|case| cured_by(&case.kernel, &["--launch", &case.kernel.beside("launch.toml")]).len()).collect();
    assert!(counts.len() == 9 && counts.iter().any(|&count| count > 1), "{counts:?}");
    assert_eq!(cured_by(&Case::named("gisel-empty-clamp-range").kernel, &[])[0]["kind"], "gisel-combine");
    cured_by(&Case::named("crash-sdwa-or-of-ballot").kernel, &[]);
    assert_eq!(
        cured_by(&Case::named("wave-sum-of-constant").kernel.with("-passes=early-cse,dce"), &[])[0]["id"],
        "@wave_sum_of_constant/opt.early-cse"
    );
}

#[test]
fn a_kernel_with_two_faults_yields_both() {
    let body = |name| {
        let module = std::fs::read_to_string(Case::named(name).kernel.path).unwrap();
        module.split_once("%out) {").unwrap().1.split_once("ret void").unwrap().0.to_owned()
    };
    let second = body("sdwa-ashr16-then-zext").replace('%', "%second.").replace("entry:", "");
    let parameters =
        ["in", "out", "second.in", "second.out"].map(|name| format!("ptr addrspace(1) noalias %{name}")).join(", ");
    let scratch = Scratch::new(
        &format!("define amdgpu_kernel void @k({parameters}) {{{}{second}ret void\n}}", body("perm-ashr-sign-byte")),
        "-mcpu=gfx900",
    );
    let found = serde_json::to_string(&cured_by(&scratch.kernel, &[])).unwrap();
    assert!(found.contains("matchPERM") && found.contains("si-peephole-sdwa"), "{found}");
}
