//! Large data, other writers, full disks and signals lose nothing.

use std::path::Path;
use std::process::{Child, Stdio};

use gcndbg::debugger::Startup;
use gcndbg_sessions::Destination;
use rustix::process::{Pid, Signal, kill_process};

use crate::fixtures::{UNSAFE_FOLDING_FLAGS, high_half, pack_bytes, unsafe_folding};
use crate::in_memory::{Debugger, session_of};
use crate::support::{Scratch, eventually};

fn size(scratch: &Scratch, name: &str) -> u64 {
    std::fs::metadata(scratch.kernel.beside(name)).unwrap().len()
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = folder.as_ref().read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn signal(child: &mut Child, signal: Signal) -> Option<i32> {
    kill_process(Pid::from_child(child), signal).unwrap();
    child.wait().unwrap().code()
}

#[test]
fn a_large_buffer_is_stored_once_and_written_so_that_it_can_be_read() {
    const BYTES: usize = 24 << 20;
    let scratch = Scratch::of(&unsafe_folding());
    let mut data = vec![0; BYTES];
    fastrand::Rng::with_seed(1).fill(&mut data);
    scratch.write("in.bin", data);
    scratch.write("l.toml", "grid = [1]\nworkgroup = [1]\n[[arg]]\nfile = 'in.bin'\n[[arg]]\nzeros = 4");
    let first = scratch.shell(&format!(
        "gcndbg check kernel.ll {UNSAFE_FOLDING_FLAGS} --launch l.toml --save a.gcndbg --write-launch w.toml"
    ));
    assert_eq!(first.status, 1, "{first:?}");
    for _ in 0..2 {
        assert_eq!(scratch.shell("gcndbg check a.gcndbg --save a.gcndbg").out, first.out);
    }
    assert!(size(&scratch, "a.gcndbg") < 3 * BYTES as u64 / 2);
    // The launch that fails is cut down to what it touches.
    assert!(size(&scratch, "w.toml") < 1000 && !scratch.has("w.npz"));
    assert_eq!(
        scratch
            .shell(&format!("gcndbg check kernel.ll {UNSAFE_FOLDING_FLAGS} --launch w.toml --write-launch w.toml"))
            .out,
        first.out
    );
    scratch.shell("gcndbg report a.gcndbg --no-reduce -o report").done();
    assert_eq!(
        scratch
            .shell(&format!("cd report; gcndbg check reduced.ll {UNSAFE_FOLDING_FLAGS} --launch launch.toml"))
            .status,
        1
    );

    scratch.write("mine.npz", "precious");
    scratch.write("in.bin", vec![0; BYTES]);
    let blocked = scratch.shell("gcndbg check kernel.ll -mcpu=gfx1030 --launch l.toml --write-launch mine.toml");
    assert!(blocked.err.contains("mine.npz") && scratch.read("mine.npz") == "precious", "{blocked:?}");
}

#[test]
fn a_session_on_another_input_is_not_replaced() {
    let scratch = Scratch::of(&pack_bytes());
    let other = high_half();
    let session = scratch.kernel.beside("a.gcndbg");
    scratch.kernel.gcndbg(&["asm", "--save", &session]).done();
    scratch.kernel.gcndbg(&["steps", "--save", &session]).done();
    other.gcndbg(&["asm", "--save", &session]).refused("a session on another input");
}

#[test]
fn two_debuggers_on_one_session_both_keep_their_notes() {
    let scratch = Scratch::of(&pack_bytes());
    let path = scratch.kernel.beside("a.gcndbg");
    scratch.kernel.gcndbg(&["asm", "--save", &path]).done();
    let [mut first, mut second] = [(); 2].map(|()| {
        let startup = Startup { save_as: Some(Destination::own(path.clone().into())), ..Startup::default() };
        Debugger::start(session_of(&scratch.kernel), startup, 200, 30)
    });
    first.press("M mine Enter w").shows("Saved");
    second.press("M theirs Enter w").lacks("Saved").shows("a-2.gcndbg");
    assert!(scratch.read("a.gcndbg").contains("mine") && scratch.read("a-2.gcndbg").contains("theirs"));
}

#[test]
fn a_backup_that_fails_stays_on_screen() {
    let scratch = Scratch::of(&pack_bytes());
    let nowhere = Destination::own(scratch.kernel.beside("gone/a.gcndbg").into());
    let startup = Startup { save_as: Some(nowhere), save_on_exit: true, ..Startup::default() };
    let mut debugger = Debugger::start(session_of(&scratch.kernel), startup, 200, 30);
    eventually("the backup ends", || debugger.app.keep_backup());
    debugger.settle().shows("not safe from a kill").press("j j").shows("no backup");
}

#[test]
fn opening_a_file_tells_of_its_rescued_session() {
    let scratch = Scratch::of(&pack_bytes());
    assert_eq!(scratch.shell("gcndbg asm kernel.ll -mcpu=gfx1030 --save kernel-2.rescued.gcndbg").err, "");
    assert!(scratch.shell("gcndbg asm kernel.ll -mcpu=gfx1030").err.contains("kept in kernel-2.rescued.gcndbg"));
    assert_eq!(scratch.shell("gcndbg asm kernel-2.rescued.gcndbg").err, "");
}

#[test]
fn a_note_of_the_compilers_does_not_hide_where_the_rescued_session_is() {
    let scratch = Scratch::new(r#"define void @f() "target-cpu"="gfx90a" { ret void }"#, "-mcpu=gfx1201");
    let greeting = "unsaved work is kept in kernel.rescued.gcndbg";
    let startup = Startup { greeting: Some(greeting.into()), ..Startup::default() };
    let mut debugger = Debugger::start(session_of(&scratch.kernel), startup, 200, 30);
    debugger.shows(greeting).shows("made for gfx90a");
    debugger.press("↓").lacks(greeting).lacks("made for gfx90a");
}

#[test]
fn a_report_that_does_not_fit_leaves_nothing_and_can_be_tried_again() {
    let scratch = Scratch::of(&unsafe_folding());
    let report = &format!("gcndbg report kernel.ll {UNSAFE_FOLDING_FLAGS} --no-reduce -o report");
    scratch.shell(&format!("trap '' XFSZ; ulimit -f 1; {report}")).refused("issue.md");
    assert_eq!(names_in(scratch.kernel.beside("report")), [""; 0]);
    scratch.shell(report).done();
}

#[test]
fn reduce_finds_out_first_that_it_may_not_write_its_launch() {
    let scratch = Scratch::of(&unsafe_folding());
    scratch.write("out.launch.toml", "# mine");
    scratch.shell(&format!("gcndbg reduce kernel.ll {UNSAFE_FOLDING_FLAGS} -o out.ll")).refused("left as it is");
    assert!(!scratch.has("out.ll"));
}

#[test]
fn an_interrupted_reduction_leaves_a_whole_case_and_nothing_else() {
    let cases = [
        ("reduce", "out.ll", "out", Signal::INT),
        ("reduce", "out.ll", "out", Signal::KILL),
        ("report", "report", "report/partly-reduced", Signal::TERM),
    ];
    for (command, output, stem, how) in cases {
        let scratch = Scratch::of(&unsafe_folding());
        let temporary = tempfile::tempdir().unwrap();
        let mut reduction = scratch.kernel.command(&[command, "-o", &scratch.kernel.beside(output)]);
        let mut child = reduction.env("TMPDIR", temporary.path()).stderr(Stdio::null()).spawn().unwrap();
        let is_at_work = |folder: &String| names_in(temporary.path().join(folder)).len() > 3;
        eventually("llvm-reduce is at work", || names_in(temporary.path()).iter().any(is_at_work));
        assert_eq!(signal(&mut child, how), (how != Signal::KILL).then_some(130));
        eventually("the temporary folder is gone", || names_in(temporary.path()).is_empty());
        let check = format!("gcndbg check {stem}.ll {UNSAFE_FOLDING_FLAGS} --launch {stem}.launch.toml");
        assert_eq!(scratch.shell(&check).status, 1, "{command}");
    }
}

#[test]
fn a_judge_does_not_outlive_a_killed_bisection() {
    let scratch = Scratch::of(&pack_bytes());
    let note = scratch.kernel.beside("pid");
    let judge = format!("sleep 600 & echo $! {{asm}} >{note}.new; mv {note}.new {note}; wait");
    let mut child = scratch.kernel.command(&["bisect", "--run", &judge]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the judge runs", || scratch.has("pid"));
    // The watchdog is started just after the judge.
    let children = || std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
    let has_watchdog = |task: std::fs::DirEntry| {
        let children = std::fs::read_to_string(task.path().join("children")).unwrap_or_default();
        let command = |pid| std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        children.split_whitespace().any(|pid| command(pid).contains("kill -KILL"))
    };
    eventually("the watchdog runs", || children().any(has_watchdog));
    signal(&mut child, Signal::KILL);
    let noted = scratch.read("pid");
    let (pid, assembly) = noted.trim().split_once(' ').unwrap();
    eventually("the judge has ended", || std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty());
    eventually("its files are gone", || !Path::new(assembly).exists());
}
