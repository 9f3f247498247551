//! Saving, reopening and replaying.

use std::path::Path;

use gcndbg::debugger::Launch;
use gcndbg_sessions::Replay;
use serde_json::Value;

use crate::in_memory::Debugger;
use crate::support::{Case, Kernel, PERM_COMBINE, gcndbg, perm, repository, text, worker};

/// Runs a command with `--save`, and hands the file to `check`.
fn saved(kernel: &Kernel, arguments: &[&str], check: impl FnOnce(&str)) {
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
    std::fs::copy(perm().kernel.path, &copy.path).unwrap();
    let cured = copy.gcndbg(&["asm", "--skip", PERM_COMBINE]).done();
    saved(&copy, &["asm", "--skip", PERM_COMBINE], |session| {
        std::fs::remove_file(&copy.path).unwrap();
        assert_eq!(gcndbg(&["asm", session]).done(), cured);
        assert!(gcndbg(&["asm", session, "-mcpu=gfx900"]).done().contains("gfx900"));
        assert!(gcndbg(&["replay", session]).done().starts_with("Same as recorded"));
    });
}

#[test]
fn a_replay_shows_the_first_difference() {
    saved(&perm().kernel, &["steps"], |session| {
        edit(session, |file| {
            file["input"]["text"] = text(&file["input"]["text"]).replace("ashr i32", "lshr i32").into()
        });
        let ran = gcndbg(&["replay", session]);
        assert!(
            ran.status == 1 && ran.out.lines().any(|line| line.starts_with('-') && line.contains("0x4010606")),
            "{ran:?}"
        );
        assert_eq!(gcndbg(&["replay", "--json", session]).json()["same"], false);
    });
}

#[test]
fn a_crash_replays_as_the_same_crash() {
    for case in Case::all("crash") {
        saved(&case.kernel, &["steps"], |session| _ = gcndbg(&["replay", session]).done());
    }
}

#[test]
fn a_replay_bisects_again_from_the_recorded_verdicts_and_runs_no_command() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("ran");
    let judge = format!("touch {}; ! grep -q 0x4010606 {{asm}}", trace.display());
    saved(&perm().kernel, &["bisect", "--run", &judge], |session| {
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
        &perm().kernel.with(&format!("-print-after=greedy -ir-dump-directory={}", written.display())),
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
    saved(&perm().kernel, &["compare", "--against", "-- -info-output-file=-"], |session| {
        gcndbg(&["replay", session]).refused("-info-output-file");
        gcndbg(&["replay", session, "--trust"]).done();
    });
    saved(&perm().kernel, &["compare", "--against", "-- -amdgpu-sdwa-peephole=0"], |session| {
        gcndbg(&["replay", session]).done();
    });
}

#[test]
fn files_that_are_no_usable_session_are_refused() {
    gcndbg(&["replay", perm().kernel.path.to_str().unwrap()]).refused("is not a session");
    saved(&perm().kernel, &["asm"], |session| {
        edit(session, |file| file["format_version"] = 999.into());
        gcndbg(&["replay", session]).refused("format version 999");
        std::fs::write(session, &std::fs::read(session).unwrap()[..200]).unwrap();
        gcndbg(&["steps", session]).refused("damaged");
    });
}

#[test]
fn a_place_that_cannot_be_saved_to_is_refused_before_any_work() {
    let kernel = perm().kernel;
    kernel.gcndbg(&["bisect", "--ask", "--save", "/no/such/folder/a.gcndbg"]).refused("cannot save");
    kernel.gcndbg(&["asm", "--save", kernel.path.to_str().unwrap()]).refused("left as it is");
}

#[test]
fn every_released_format_still_replays() {
    let folder = repository().join("tui/tests/data/sessions");
    let sessions: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!sessions.is_empty());
    for session in sessions.iter().map(|path| Path::to_str(path).unwrap()) {
        assert!(!gcndbg(&["asm", session]).done().contains("0x4010606"));
        gcndbg(&["replay", session]).done();
    }
}

#[test]
fn a_replay_can_be_watched_action_by_action() {
    let mut first = Debugger::open(&perm().kernel, 120, 30);
    first.press("B Space");
    let replay = Replay::new(first.app.investigation().session().clone());
    let session = replay.investigation(worker(), String::new(), true).session().clone();
    let mut again = Debugger::launch(session, Launch { replay: Some(replay), ..Launch::default() }, 120, 30);
    again.shows("Replay, 1 of").shows("same as recorded").shows("✗ wrong");
    while !again.screen().contains("Next: turn off") {
        again.press("Enter");
    }
    again.is_at(PERM_COMBINE).press("Enter").shows("✓ right").shows("same as recorded. That was the last");
}
