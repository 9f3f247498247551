//! `gcndbg blame`, and blame in the debugger.

use serde_json::Value;

use crate::fixtures::{FOLDING_STEP, PROMISE_COMBINE, broken_promise, despite_the_promise, pack_bytes, unsafe_folding};
use crate::in_memory::Debugger;
use crate::support::{Kernel, Scratch, gcndbg, text};

/// The broken promise's input, 0x9a3c51e7, shifted right by 7 as its IR says and as its code does.
const SHIFTED_IN_ONES: &str = "0xff3478a3";
const SHIFTED_IN_ZEROS: &str = "0x013478a3";

#[track_caller]
pub fn blamed(kernel: &Kernel, arguments: &[&str], status: i32) -> Value {
    let ran = kernel.gcndbg(&[&["blame", "--json"], arguments].concat());
    assert_eq!(ran.status, status, "{ran:?}");
    ran.json()
}

#[test]
fn a_planted_fault_is_named_with_its_value_and_its_trigger() {
    let blame = blamed(&broken_promise(), &[&despite_the_promise()[..], &["--trigger"]].concat(), 0);
    assert_eq!([&blame["culprit"]["id"], &blame["triggers"][0]["id"]], [PROMISE_COMBINE; 2]);
    let value = &blame["evidence"]["value"];
    assert_eq!(
        [&value["right"], &value["wrong"], &value["differing_bits"]],
        [SHIFTED_IN_ONES, SHIFTED_IN_ZEROS, "0xfe000000"]
    );
    assert_eq!(blamed(&unsafe_folding(), &[], 0)["culprit"]["id"], FOLDING_STEP);
}

/// A stack of varying size can be run only once its frame is laid out. The last step before those that cannot be run
/// still has the input's poison, for which no pass may be blamed.
#[test]
fn steps_that_cannot_be_run_give_a_range_and_the_reason() {
    let original = std::fs::read_to_string(broken_promise().path).unwrap();
    let stack = "  %n = add i32 %lane, 4
  %room = alloca i32, i32 %n, addrspace(5)
  store volatile i32 1, ptr addrspace(5) %room
  ret void";
    let module = Scratch::new(&original.replace("  ret void", stack), "-mcpu=gfx1030");
    let blame = blamed(&module.kernel, &despite_the_promise(), 125);
    let steps = module.kernel.steps(&[]);
    let position = |id: &Value| steps.iter().position(|step| step["id"] == *id).unwrap();
    let range = position(&blame["range"][0]["id"])..=position(&blame["range"][1]["id"]);
    assert!(range.contains(&position(&PROMISE_COMBINE.into())), "{blame}");
    assert!(blame["culprit"].is_null() && text(&blame["reason"]).contains("does not model"), "{blame}");
}

#[test]
fn a_blame_is_saved_and_replayed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("blamed.gcndbg").display().to_string();
    unsafe_folding().gcndbg(&["blame", "--save", &path]).done();
    gcndbg(&["replay", &path]).done();
    let saved = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, saved.replace(&format!("\"blame\": \"{FOLDING_STEP}"), "\"blame\": \"emit")).unwrap();
    assert!(gcndbg(&["replay", &path]).out.contains("the blame differs"));
}

#[test]
fn a_step_is_shown_with_the_values_of_a_work_item() {
    let show = |step, item| {
        let arguments = ["show", "--step", step, "--work-item", item];
        broken_promise().gcndbg(&[&arguments[..], &despite_the_promise()].concat()).done()
    };
    assert!(show("@scale_down/amdgpu-lower-kernel-arguments", "0").contains(&format!("; {SHIFTED_IN_ONES} ←")));
    assert!(show("emit", "0").contains(&format!("; {SHIFTED_IN_ZEROS}")));
    assert!(show("emit", "99").contains("the launch has no such work-item"));
}

#[test]
fn one_key_goes_to_the_culprit_and_shows_its_values() {
    let mut debugger = Debugger::on_the_broken_promise(200, 50);
    debugger.press("B").is_at(PROMISE_COMBINE).shows("✗✗ sra").shows("✓ ").shows(&format!("{SHIFTED_IN_ZEROS} ←"));
    debugger.press("V").shows("differing   0xfe000000");
    debugger.press("Esc f lower-kernel-arguments Enter").shows(&format!("{SHIFTED_IN_ONES} ←"));
    debugger.press("@ ^u 99 Enter").shows("the launch has no such work-item").press("Esc").lacks("work-item");
    debugger.press("B Space").lacks("✗✗").press("B").shows("The input is at fault");
    Debugger::open(&pack_bytes(), 200, 50).press("B").shows("Nothing is wrong");
}
