//! `gcndbg compare`

use serde_json::{Value, json};

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, SDWA_PASS, high_half, pack_bytes};
use crate::support::{Kernel, text};

fn compared(kernel: &Kernel, arguments: &[&str]) -> Value {
    kernel.gcndbg(&[&["compare", "--json"], arguments].concat()).json()
}

#[test]
fn runs_part_at_the_step_that_is_turned_off() {
    for id in [PACK_COMBINE, "@pack_bytes/load-store-vectorizer", "@pack_bytes/postmisched"] {
        let parting = &compared(&pack_bytes(), &["--skip", id])["parting"];
        assert_eq!(
            (text(&parting["id"]), &parting["steps"][0]["skipped"], &parting["steps"][1]["changed"]),
            (id, &json!(true), &json!(true))
        );
    }
    let printed = pack_bytes().gcndbg(&["compare", "--against", &format!("--skip {PACK_COMBINE}")]).done();
    let is_removed = |line: &str| line.starts_with('-') && line.contains(PACK_SELECTOR);
    assert!(printed.contains(PACK_COMBINE) && printed.lines().any(is_removed), "{printed}");
}

#[test]
fn subtargets_part_where_the_code_first_differs_and_not_where_attributes_do() {
    let same = compared(&pack_bytes(), &["--against", "-mcpu=gfx1031"]);
    assert_eq!(same["parting"]["id"], "emit");
    let selectors = compared(&pack_bytes(), &["--against", "-global-isel"]);
    assert!(selectors["sides"][1]["label"] == "gfx1030 -O2 GlobalISel" && selectors["parting"].is_object());
    let shift = compared(&high_half(), &["--against", "-- -amdgpu-sdwa-peephole=0"]);
    assert_eq!(shift["parting"]["id"], SDWA_PASS);
    // Both sides run this pass and change the code with it, each in its own way.
    let folding = &compared(&pack_bytes(), &["--against", "-mcpu=gfx900"])["parting"];
    assert_eq!(folding["id"], "@pack_bytes/si-fold-operands");
    assert_eq!([&folding["steps"][0]["changed"], &folding["steps"][1]["changed"]], [true, true]);
    assert!(compared(&pack_bytes(), &["--against", "-- -amdgpu-dpp-combine=0"])["parting"].is_null());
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
fn bad_sides_are_refused() {
    pack_bytes().gcndbg(&["compare"]).refused("both sides are the same");
    pack_bytes().gcndbg(&["compare", "--against", "-mcpu=gfx9000"]).refused("no subtarget gfx9000");
    pack_bytes().gcndbg(&["compare", "--against", "--skip nothing"]).refused("matches no step");
}
