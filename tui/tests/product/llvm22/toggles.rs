//! Toggles and workarounds that cure the miscompiles of `examples/`.

use super::cases::Case;
use crate::support::{Kernel, text};
use crate::workarounds::{verdict, with_effect};

#[test]
fn each_faulty_combine_is_named_and_skipping_it_removes_the_wrong_code() {
    let cases: Vec<_> =
        Case::all("wrong").into_iter().filter(|case| case.facts["culprit"]["kind"] == "dag-combine").collect();
    assert_eq!(cases.len(), 6);
    for case in cases {
        let culprit = &case.facts["culprit"];
        let steps = case.kernel.steps(&[]);
        let step = steps.iter().find(|step| step["visit"] == culprit["visit"]).unwrap();
        assert_eq!((&step["kind"], &step["pass"]), (&culprit["kind"], &culprit["pass"]));
        assert!(text(&step["rule"]).contains(culprit["rule"].as_str().unwrap_or("PerformDAGCombine")), "{step}");
        assert!(case.is_bad(&case.kernel.gcndbg(&["asm"]).done()));
        for arguments in [&["asm"][..], &["asm", "--record"]] {
            let cured = case.kernel.gcndbg(&[arguments, &["--skip", text(&step["id"])]].concat()).done();
            assert!(!case.is_bad(&cured), "{step}");
        }
    }
}

#[test]
fn a_globalisel_combine_is_named_and_can_be_skipped() {
    let case = Case::named("gisel-empty-clamp-range");
    let steps = case.kernel.steps(&[]);
    let step = steps
        .iter()
        .find(|step| step["rule"].as_str().is_some_and(|rule| rule.contains("applyClampI64ToI16")))
        .unwrap();
    assert_eq!((&step["kind"], &step["pass"]), (&case.facts["culprit"]["kind"], &case.facts["culprit"]["pass"]));
    assert!(!case.is_bad(&case.kernel.gcndbg(&["asm", "--skip", text(&step["id"])]).done()));
    let shown = case.kernel.gcndbg(&["show", "--step", text(&step["id"])]).done();
    assert!(shown.lines().any(|line| line.starts_with('+') && line.contains("G_AMDGPU_SMED3")), "{shown}");
}

#[test]
fn the_rounding_mode_is_restored() {
    for flags in ["-mcpu=gfx900", "-mcpu=gfx1100"] {
        let kernel = Kernel::episode("fptrunc-round/kernel-call.ll", flags);
        assert_eq!(
            [&[][..], &["--with", "restore-rounding"]].map(|options| verdict(&kernel, options)),
            ["wrong", "right"]
        );
    }
}

#[test]
fn each_is_reported_with_its_effect_and_cost() {
    let kernel = Case::named("sdwa-ashr16-then-zext").kernel;
    insta::assert_snapshot!(kernel.gcndbg(&["workarounds", "--launch", &kernel.beside("launch.toml")]).done());
    for judge in [&["--run", "! grep -q _sdwa {asm}"], &["--bad-asm", "_sdwa"]] {
        assert!(with_effect(&kernel, judge, "fixes").contains(&"no-sdwa".into()));
    }
    assert!(with_effect(&Case::named("crash-sdwa-or-of-ballot").kernel, &[], "fixes").contains(&"no-sdwa".into()));
    assert_eq!(
        with_effect(&Kernel::episode("fptrunc-round/kernel.ll", "-mcpu=gfx1100"), &[], "crashes"),
        ["no-dag-combiner"]
    );
}

#[test]
fn vetoing_a_faulty_globalisel_rule_cures_the_case() {
    let generic = Case::named("gisel-empty-clamp-range").kernel;
    let rule = generic.gcndbg(&["bisect", "--json"]).json()["culprit"]["rule"].clone();
    assert_eq!(verdict(&generic, &["--with", text(&rule)]), "right");
}
