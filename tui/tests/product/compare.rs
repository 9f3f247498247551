//! `gcndbg compare`

use serde_json::{Value, json};

use crate::support::{Case, Kernel, PERM_COMBINE, perm, text};

fn compared(kernel: &Kernel, arguments: &[&str]) -> Value {
    kernel.gcndbg(&[&["compare", "--json"], arguments].concat()).json()
}

#[test]
fn runs_part_at_the_step_that_is_turned_off() {
    for id in [PERM_COMBINE, "@perm_ashr_sign_byte/load-store-vectorizer", "@perm_ashr_sign_byte/postmisched"] {
        let parting = &compared(&perm().kernel, &["--skip", id])["parting"];
        assert_eq!(
            (text(&parting["id"]), &parting["steps"][0]["skipped"], &parting["steps"][1]["changed"]),
            (id, &json!(true), &json!(true))
        );
    }
    let printed = perm().kernel.gcndbg(&["compare", "--against", &format!("--skip {PERM_COMBINE}")]).done();
    insta::assert_snapshot!(printed);
}

#[test]
fn subtargets_part_where_the_code_first_differs_and_not_where_attributes_do() {
    let same = compared(&perm().kernel, &["--against", "-mcpu=gfx1031"]);
    assert_eq!(same["parting"]["id"], "emit");
    let selectors = compared(&perm().kernel, &["--against", "-global-isel"]);
    assert!(selectors["sides"][1]["label"] == "gfx1030 -O2 GlobalISel" && selectors["parting"].is_object());
    let shift = compared(&Case::named("sdwa-ashr16-then-zext").kernel, &["--against", "-- -amdgpu-sdwa-peephole=0"]);
    assert_eq!(shift["parting"]["id"], "@sdwa_ashr16_then_zext/si-peephole-sdwa");
    // Both sides run this pass and change the code with it, each in its own way.
    let folding = &compared(&perm().kernel, &["--against", "-mcpu=gfx900"])["parting"];
    assert_eq!(folding["id"], "@perm_ashr_sign_byte/si-fold-operands");
    assert!(folding["steps"].as_array().unwrap().iter().all(|step| step["changed"] == true));
    assert!(compared(&perm().kernel, &["--against", "-- -amdgpu-dpp-combine=0"])["parting"].is_null());
}

#[test]
fn each_function_has_the_figures_that_llvm_reports() {
    let functions =
        &compared(&Kernel::data("mixed.ll", "-mcpu=gfx90a"), &["--against", "-O0"])["sides"][0]["functions"];
    let blend = json!({ "function": "blend", "instructions": 9, "sgprs": 36, "vgprs": 4, "agprs": 0, "scratch": 0, "lds": null, "occupancy": null });
    assert_eq!(functions[0], blend);
    assert_eq!([&functions[1]["vgprs"], &functions[1]["lds"], &functions[1]["occupancy"]], [32, 256, 8]);
}

#[test]
fn a_side_that_crashes_is_compared_and_bad_sides_are_refused() {
    let ran =
        Case::named("crash-sdwa-or-of-ballot").kernel.gcndbg(&["compare", "--against", "-- -amdgpu-sdwa-peephole=0"]);
    assert!(ran.status == 1 && ran.out.contains("si-peephole-sdwa\n  gfx1030 -O2 SelectionDAG: fails"), "{ran:?}");
    perm().kernel.gcndbg(&["compare"]).refused("both sides are the same");
    perm().kernel.gcndbg(&["compare", "--against", "-mcpu=gfx9000"]).refused("no subtarget gfx9000");
    perm().kernel.gcndbg(&["compare", "--against", "--skip nothing"]).refused("matches no step");
}
