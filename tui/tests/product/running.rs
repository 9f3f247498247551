//! Stepping through the program, a wave's state at a line, and the suspects in wrong code.
//!
//! In round `r`, lane `l` of wave `w` of [`tiles`] multiplies `(64 * w + l + r) & 7` by 2. Row `i` of the product sums four
//! lanes that are 16 apart, so it gains `8 * ((i + r) & 7)`. Lanes 16 to 31 hold row 4 in their first register.

use gcndbg::debugger::Startup;
use gcndbg_sessions::Session;
use serde_json::{Value, json};

use crate::fixtures::{TILES_FAULT, faulty_tiles_code, tiles};
use crate::in_memory::{Debugger, session_on_faulty_tiles};
use crate::support::{Ran, Scratch};

fn show(arguments: &[&str]) -> Ran {
    let [code, launch] = ["code.s", "launch.toml"].map(|name| tiles().beside(name));
    tiles().gcndbg(&[&["show", "--asm", &code, "--launch", &launch, "--step", "emit"], arguments].concat())
}

fn state(arguments: &[&str]) -> Value {
    show(&[arguments, &["--json"]].concat()).json()["state"].clone()
}

fn running(session: Session) -> Debugger {
    Debugger::start(session, Startup::default(), 200, 50)
}

#[test]
fn the_state_is_that_before_a_visit_of_a_line() {
    let first = state(&["--line", "28"]);
    assert_eq!((&first["exec"], &first["in_flight"]), (&json!("0xffffffffffffffff"), &json!({ "vmcnt": 1 })));
    assert_eq!((&first["registers"]["s5"], &first["registers"]["v0"][9]), (&json!("0x00000000"), &json!("0x00000009")));
    assert!(first["never_set"].as_array().unwrap().contains(&json!("a4")), "{first}");

    let last = state(&["--line", "40", "--wave", "1", "--visit", "3"]);
    let sum = format!("{:#010x}", (8.0_f32 * (4.0 + 5.0 + 6.0)).to_bits());
    assert_eq!((&last["scc"], &last["registers"]["a4"][16]), (&json!(false), &json!(sum)));
    assert_eq!(last["registers"]["v0"][0], "0x00000040");
    assert_eq!(state(&["--line", "55"])["exec"], "0x5555555555555555");
    assert!(show(&["--line", "55"]).done().contains("exec 5555555555555555"));
}

#[test]
fn a_place_that_the_run_lacks_is_refused() {
    show(&["--line", "20"]).refused("line 20 of the assembly is no instruction");
    show(&["--line", "28", "--visit", "4"]).refused("wave 0 runs line 28 3 times");
    show(&["--line", "28", "--wave", "2"]).refused("the launch has waves 0 to 1");
    tiles().gcndbg(&["show", "--step", "@tiles/amdgpu-isel", "--line", "9"]).refused("it needs --step emit");
}

#[test]
fn the_edited_line_is_the_first_suspect() {
    let scratch = Scratch::new("", "");
    let code = scratch.write("code.s", faulty_tiles_code());
    let blamed = tiles().gcndbg(&["blame", "--asm", &code, "--json"]).json();
    let first = &blamed["suspects"][0];
    assert_eq!((&first["line"], &first["text"]), (&json!(TILES_FAULT), &json!("v_and_b32_e32 v3, 3, v3")));
    assert_eq!(first["repair"], "v_and_b32_e32 v3, 7, v3");
    assert!(tiles().gcndbg(&["blame", "--asm", &code]).done().starts_with("The first suspect is line 31"));
    assert_eq!(tiles().gcndbg(&["blame", "--asm", &tiles().beside("code.s"), "--json"]).json()["suspects"], json!([]));
}

#[test]
fn last_writes_lead_from_the_wrong_store_through_lds_and_another_wave_to_the_fault() {
    let mut debugger = running(session_on_faulty_tiles());
    debugger.press("p").shows("55 ▶    global_store_dword").shows("Wave 0").shows("✗ Lane 0: the IR stores 121");
    debugger.press("o o").shows("52 ▶    ds_read_b32").shows("Loads from byte 508 of LDS");
    debugger.press("o").shows("45 ▶    ds_write_b32").shows("Wave 1").shows("work-item 127");
    debugger.press("o").shows("34 ▶    v_mfma").shows("A: 16×4 of float, in v3");
    debugger.press("o o").shows("31 ▶    v_and_b32").shows("v3, lane 63: 00000081 = 129");
    debugger.press("< < < <").shows("52 ▶    ds_read_b32").shows("Wave 0").press("F").shows("55 ▶");
}

#[test]
fn a_run_stops_at_breakpoints_both_ways_and_is_kept_in_the_session() {
    let mut debugger = running(session_on_faulty_tiles());
    debugger.press("p [").shows("instruction 1 of").press(",").shows("This is the start of the run.");
    debugger.press("Tab / s_add_i32 Enter Esc Space Tab ]").shows("28●▶").shows("s5: 00000000").shows("vmcnt 1");
    debugger.press("] ] [").shows("s5: 00000001").press(".").shows("29 ▶").shows("← s5*").press(", J").shows("Wave 1");
    debugger.press("J").shows("There is no wave that way.");

    let saved = debugger.app.investigation().session().clone();
    let mut reopened = running(saved);
    reopened.shows("28●▶").shows("Wave 1").shows("s5: 00000001").press("] ]").shows("The wave has ended.");
    reopened.press("Esc").lacks("Wave 1").shows("Step 1 of 1");
}

#[test]
fn a_stage_is_stepped_by_one_work_item() {
    let mut debugger = Debugger::open(&tiles(), 200, 50);
    debugger.press(&format!("i {} Enter @ ^u 5 Enter", tiles().beside("launch.toml")));
    debugger.press("f lower-kernel-arguments Enter Tab p").shows("Run of work-item 5");
    debugger.press("Tab / uitofp Enter Esc Enter Enter Tab").shows("← %small*    0x00000006").shows("(6");
    debugger.press("o").shows("→ %small     0x00000006").press("J").shows("→ %small     0x00000007");
    debugger.press("Esc f si-insert-waitcnts Enter p ]").shows("It has ended.").press(", ,").shows("lane 5 is");
}
