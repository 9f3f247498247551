//! Saving, reopening and replaying.

use gcndbg::debugger::Startup;
use gcndbg_sessions::{Checkpoints, Replay};
use serde_json::Value;

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, pack_bytes, unallocatable};
use crate::in_memory::Debugger;
use crate::support::{Kernel, gcndbg, repository, text, worker};

/// Runs a command with `--save`, and hands the file to `check`.
pub fn saved(kernel: &Kernel, arguments: &[&str], check: impl FnOnce(&str)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.gcndbg").display().to_string();
    kernel.gcndbg(&[arguments, &["--save", &path]].concat());
    check(&path);
}

fn edit(path: &str, change: impl FnOnce(&mut Value)) {
    let mut file = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    change(&mut file);
    std::fs::write(path, file.to_string()).unwrap();
}

#[test]
fn a_session_holds_its_input_and_toggles() {
    let folder = tempfile::tempdir().unwrap();
    let copy = Kernel::new(folder.path().join("kernel.ll"), "-mcpu=gfx1030");
    std::fs::copy(pack_bytes().path, &copy.path).unwrap();
    let cured = copy.gcndbg(&["asm", "--skip", PACK_COMBINE]).done();
    saved(&copy, &["asm", "--skip", PACK_COMBINE], |session| {
        std::fs::remove_file(&copy.path).unwrap();
        assert_eq!(gcndbg(&["asm", session]).done(), cured);
        assert!(gcndbg(&["asm", session, "-mcpu=gfx900"]).done().contains("gfx900"));
        assert!(gcndbg(&["replay", session]).done().starts_with("Same as recorded"));
    });
}

#[test]
fn a_replay_shows_the_first_difference() {
    saved(&pack_bytes(), &["steps"], |session| {
        edit(session, |file| {
            file["input"]["text"] = text(&file["input"]["text"]).replace("lshr i32 %y, 16", "lshr i32 %y, 8").into()
        });
        let ran = gcndbg(&["replay", session]);
        assert!(
            ran.status == 1 && ran.out.lines().any(|line| line.starts_with('-') && line.contains(PACK_SELECTOR)),
            "{ran:?}"
        );
        assert_eq!(gcndbg(&["replay", "--json", session]).json()["same"], false);
    });
}

#[test]
fn a_crash_replays_as_the_same_crash() {
    saved(&unallocatable(), &["steps"], |session| {
        assert!(gcndbg(&["replay", session]).done().starts_with("Same as recorded"));
    });
}

#[test]
fn a_replay_bisects_again_from_the_recorded_verdicts_and_runs_no_command() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("ran");
    let judge = format!("touch {}; ! grep -q {PACK_SELECTOR} {{asm}}", trace.display());
    saved(&pack_bytes(), &["bisect", "--run", &judge], |session| {
        std::fs::remove_file(&trace).unwrap();
        gcndbg(&["replay", session]).done();
        gcndbg(&["steps", session, "--save", session]).done();
        edit(session, |file| file["history"][3]["command"]["mark"]["verdict"] = "bad".into());
        let ran = gcndbg(&["replay", session]);
        assert!(ran.status == 1 && ran.out.contains("the bisection differs"), "{ran:?}");
        assert!(!trace.exists());
    });
}

#[test]
fn flags_that_write_files_need_consent() {
    let folder = tempfile::tempdir().unwrap();
    let written = folder.path().join("written");
    saved(
        &pack_bytes().with(&format!("-print-after=greedy -ir-dump-directory={}", written.display())),
        &["asm"],
        |session| {
            gcndbg(&["replay", session]).refused("--trust");
            gcndbg(&["asm", session]).refused("-ir-dump-directory");
            gcndbg(&["replay", session, "--trust"]).done();
        },
    );
}

#[test]
fn the_other_side_of_a_comparison_needs_consent_too() {
    saved(&pack_bytes(), &["compare", "--against", "-- -info-output-file=-"], |session| {
        gcndbg(&["replay", session]).refused("-info-output-file");
        gcndbg(&["replay", session, "--trust"]).done();
    });
    saved(&pack_bytes(), &["compare", "--against", "-- -amdgpu-sdwa-peephole=0"], |session| {
        gcndbg(&["replay", session]).done();
    });
}

#[test]
fn files_that_are_no_usable_session_are_refused() {
    gcndbg(&["replay", pack_bytes().path.to_str().unwrap()]).refused("is not a session");
    saved(&pack_bytes(), &["asm"], |session| {
        edit(session, |file| file["format_version"] = 999.into());
        gcndbg(&["replay", session]).refused("format version 999");
        std::fs::write(session, &std::fs::read(session).unwrap()[..200]).unwrap();
        gcndbg(&["steps", session]).refused("damaged");
    });
}

#[test]
fn a_place_that_cannot_be_saved_to_is_refused_before_any_work() {
    let kernel = pack_bytes();
    kernel.gcndbg(&["bisect", "--ask", "--save", "/no/such/folder/a.gcndbg"]).refused("cannot save");
    kernel.gcndbg(&["asm", "--save", kernel.path.to_str().unwrap()]).refused("left as it is");
}

/// The paths of the sessions in `tests/data`, one of each released format.
pub fn released_sessions() -> [String; 3] {
    [1, 2, 3].map(|format| {
        repository().join(format!("tui/tests/data/sessions/version-{format}.gcndbg")).display().to_string()
    })
}

/// Each was saved with the combine turned off that makes this selector.
#[test]
fn every_released_format_still_opens_with_its_toggles() {
    for session in &released_sessions() {
        let assembly = gcndbg(&["asm", session]).done();
        assert!(assembly.contains("v_or3_b32") && !assembly.contains("0x4010606"), "{session}: {assembly}");
    }
}

#[test]
fn a_replay_can_be_watched_action_by_action() {
    let mut first = Debugger::open(&pack_bytes(), 120, 30);
    first.press(&format!("b a {PACK_SELECTOR} Enter Space"));
    let replay = Replay::new(first.app.investigation().session().clone());
    let session = replay.investigation(worker(), String::new(), Checkpoints::Leave).session().clone();
    let mut again = Debugger::start(session, Startup { replay: Some(replay), ..Startup::default() }, 120, 30);
    again.shows("Replay, 1 of").shows("same as recorded").lacks("1 off");
    again.press_until("Enter", "Next: turn off");
    again.is_at(PACK_COMBINE).press("Enter").shows("1 off").shows("same as recorded. That was the last");
}
