//! Code that is given as assembly, in the commands, the debugger and sessions.

use std::process::Command;

use gcndbg::debugger::Startup;
use gcndbg_sessions::{Conversion, Input};

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, pack_bytes};
use crate::in_memory::Debugger;
use crate::support::{BINARY, Kernel, Ran, Scratch, gcndbg, text};

/// It takes another byte than the IR asks for.
const SPOILT_SELECTOR: &str = "0x4020606";

/// The kernel without its flags, and the paths of its wrong and its right code.
fn given() -> (Scratch, String, String) {
    let kernel = pack_bytes();
    let scratch = Scratch::new(&std::fs::read_to_string(&kernel.path).unwrap(), "");
    let code = std::fs::read_to_string(kernel.beside("packed.s")).unwrap();
    let wrong = scratch.write("wrong.s", code.replace(PACK_SELECTOR, SPOILT_SELECTOR));
    let right = scratch.write("right.s", code);
    (scratch, wrong, right)
}

#[test]
fn two_files_of_assembly_are_compared_with_or_without_their_ir() {
    let (scratch, wrong, right) = given();
    let alone = gcndbg(&["compare", &wrong, &right]).done();
    assert!(alone.contains("--- wrong.s\n+++ right.s") && alone.contains(SPOILT_SELECTOR), "{alone}");
    let with_compiler =
        scratch.kernel.with("-mcpu=gfx1030").gcndbg(&["compare", "--against", &format!("--asm {wrong}")]);
    assert!(with_compiler.done().contains("--- built-in LLVM 22 gfx1030 -O2 SelectionDAG\n+++ wrong.s gfx1030"));
    gcndbg(&["compare", &wrong]).refused("give a second file");
    assert!(gcndbg(&["check", &wrong]).out.contains("there is no IR to hold its results to"));
}

#[test]
fn commands_that_need_steps_say_how_to_get_them() {
    let (scratch, wrong, _) = given();
    for command in ["blame", "bisect", "steps", "workarounds"] {
        let ran = scratch.kernel.gcndbg(&[command, "--asm", &wrong]);
        assert!((ran.out.clone() + &ran.err).contains("pass its compiler as --llc"), "{ran:?}");
    }
}

#[test]
fn a_report_holds_the_code_and_a_command_that_shows_its_fault() {
    let (scratch, wrong, right) = given();
    let folder = scratch.kernel.beside("report");
    scratch.kernel.gcndbg(&["report", "--asm", &right, "-o", &folder]).refused("no fault to report");
    scratch.kernel.gcndbg(&["report", "--asm", &wrong, "-o", &folder]).done();
    let issue = std::fs::read_to_string(format!("{folder}/issue.md")).unwrap();
    let command = issue.lines().find_map(|line| line.strip_prefix("gcndbg check ")).unwrap();
    let again = Ran::of(Command::new(BINARY).arg("check").args(command.split(' ')).current_dir(&folder));
    assert!(again.status == 1 && again.out.starts_with("wrong"), "{again:?}");
}

#[test]
fn a_session_keeps_the_code_once_and_the_debugger_goes_on_from_it_to_a_compiler() {
    let (scratch, wrong, _) = given();
    let session = scratch.kernel.beside("a.gcndbg");
    assert_eq!(scratch.kernel.gcndbg(&["check", "--asm", &wrong, "--save", &session]).status, 1);
    std::fs::remove_file(wrong).unwrap();
    assert_eq!(std::fs::read_to_string(&session).unwrap().matches(".amdhsa_kernel ").count(), 1);
    gcndbg(&["replay", &session]).done();
    let report = Kernel::new(&session, "").gcndbg(&["check", "--json"]).json();
    assert_eq!((text(&report["verdict"]), text(&report["code"])), ("wrong", "The code is wrong.s, for gfx1030."));

    let Ok(Input::Session(session)) = gcndbg_sessions::read(session.as_ref(), &Conversion::default()) else { panic!() };
    let mut debugger = Debugger::start(*session, Startup::default(), 160, 40);
    debugger.shows("wrong.s gfx1030  ✗ wrong").shows("The IR that the code is held to").shows("global_load_dwordx2");
    debugger
        .press("C b")
        .shows("built-in LLVM 22 gfx1030")
        .shows("✓ right")
        .press("f matchPERM Enter")
        .is_at(PACK_COMBINE);
}
