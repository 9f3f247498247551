//! The real binary in a pseudo-terminal.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::fixtures::{PACK_SELECTOR, pack_bytes, unallocatable};
use crate::support::{BINARY, Kernel, eventually, gcndbg};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(45);

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    modes_at_start: String,
}

impl Terminal {
    fn open(kernel: &Kernel, folder: &Path) -> Self {
        let rows = 30;
        let cols = 110;
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let modes_at_start = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::new(BINARY);
        command.arg(&kernel.path);
        command.args(&kernel.flags);
        command.cwd(folder);
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let keys = pair.master.take_writer().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        Self { child, master: pair.master, keys, output, emulator: vt100::Parser::new(rows, cols, 0), modes_at_start }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until `wanted` accepts the screen, and returns that.
    #[track_caller]
    fn until(&mut self, wanted: impl Fn(&str) -> bool) -> String {
        loop {
            let screen = self.emulator.screen().contents();
            if wanted(&screen) {
                return screen;
            }
            let bytes = self.output.recv_timeout(DEADLINE).unwrap_or_else(|_| panic!("the screen stays at:\n{screen}"));
            self.emulator.process(&bytes);
        }
    }

    /// Waits until the screen has all of these.
    #[track_caller]
    fn see(&mut self, texts: &[&str]) -> &mut Self {
        self.until(|screen| texts.iter().all(|text| screen.contains(text)));
        self
    }

    /// The debugger's workers and checkpoints, which are all in its session.
    fn processes(&self) -> impl Fn() -> usize + use<> {
        let session = self.child.process_id().unwrap().to_string();
        let is_ours = move |stat: &String| {
            let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
            fields[0] != "Z" && fields[3] == session
        };
        move || {
            let stats = std::fs::read_dir("/proc")
                .unwrap()
                .filter_map(|entry| std::fs::read_to_string(entry.ok()?.path().join("stat")).ok());
            stats.filter(&is_ours).count()
        }
    }

    /// Waits for the exit, and checks that the terminal is as it was and that no worker is left.
    #[track_caller]
    fn exits(&mut self, status: u32) -> String {
        let processes = self.processes();
        while let Ok(bytes) = self.output.recv_timeout(DEADLINE) {
            self.emulator.process(&bytes);
        }
        assert_eq!(self.child.wait().unwrap().exit_code(), status);
        let screen = self.emulator.screen();
        assert!(
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        );
        assert_eq!(format!("{:?}", self.master.get_termios()), self.modes_at_start);
        eventually("the workers have ended", || processes() == 0);
        screen.contents()
    }
}

/// Whether the GCN pane has this text on a line with this sign.
fn in_gcn(screen: &str, sign: char, text: &str) -> bool {
    screen.lines().any(|line| line.split_once(&format!(" {sign}  ")).is_some_and(|(_, code)| code.contains(text)))
}

#[test]
fn from_an_instruction_to_its_combine_to_a_replay() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(&pack_bytes(), folder.path());
    terminal.see(&["gfx1030 -O2 SelectionDAG", "✓ right", "s_load_dwordx4"]);
    terminal.press("\t\tG").see(&[PACK_SELECTOR]);
    terminal.press("\tfmatchPERM\r").see(&["performOrCombine › matchPERM", "AMDGPUISD::PERM"]);

    let is_turned_off = |screen: &str| {
        in_gcn(screen, '-', PACK_SELECTOR) && in_gcn(screen, '+', "v_") && screen.contains("off │ DAG combine")
    };
    // The code comes before its verdict, and a session holds a result only once both are in.
    let is_judged = |screen: &str| screen.contains("✓ right") && !screen.contains("compiling…");
    terminal.press(" ").until(|screen| is_turned_off(screen) && is_judged(screen));
    terminal.press("w").see(&["Save the session as", "kernel.gcndbg"]).press("\r").see(&["Saved kernel.gcndbg"]);
    terminal.press("q").exits(0);

    let session = folder.path().join("kernel.gcndbg");
    assert!(gcndbg(&["replay", session.to_str().unwrap()]).done().contains("2 results compared"));
    let mut terminal = Terminal::open(&Kernel::new(session, ""), folder.path());
    terminal.until(is_turned_off);
    terminal.press(" ").see(&["performOrCombine › matchPERM"]).press("q").see(&["unsaved changes"]).press("q").exits(0);
}

#[test]
fn a_compilation_that_fails_opens_at_its_failure() {
    let mut terminal = Terminal::open(&unallocatable(), Path::new("/"));
    terminal.see(&["LLVM failed", "failed │", "in pass amdgpu-isel"]);
    terminal.press("g").see(&["define amdgpu_kernel"]).press("q").exits(0);
}

#[test]
fn a_module_without_a_subtarget_asks_for_one() {
    let mut terminal = Terminal::open(&Kernel::new(pack_bytes().path, ""), Path::new("/"));
    terminal.see(&["Subtarget"]).press("tahiti\r").see(&["tahiti -O2", "s_load_dwordx4"]);
    terminal.press("tgfx1201\r").see(&["gfx1201 -O2", "s_load_b128"]).press("qq").exits(0);
}

#[test]
fn the_terminal_is_restored_after_bad_input_and_after_signals() {
    let mut terminal = Terminal::open(&Kernel::new(pack_bytes().path, "-mcpu=gfx1O30"), Path::new("/"));
    assert!(terminal.exits(2).contains("the nearest is gfx1030"));
    for signal in ["TERM", "INT", "HUP"] {
        let mut terminal = Terminal::open(&pack_bytes(), Path::new("/"));
        terminal.see(&["s_load_dwordx4"]);
        kill(&terminal, signal);
        terminal.exits(0);
    }
}

#[test]
fn a_hang_up_loses_no_work() {
    let folder = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::open(&pack_bytes(), folder.path());
    terminal.see(&["s_load_dwordx4", "✓ right"]).press("Mhard won\r").see(&["★ hard won"]);
    kill(&terminal, "HUP");
    assert!(terminal.exits(0).contains("saved in kernel.rescued.gcndbg"));
    Terminal::open(&Kernel::new(folder.path().join("kernel.rescued.gcndbg"), ""), folder.path())
        .see(&["★ hard won"])
        .press("q")
        .exits(0);
}

#[test]
fn work_survives_a_kill_and_its_backup_goes_with_a_proper_exit() {
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("kernel.rescued.gcndbg");
    let with_a_note = || {
        let mut terminal = Terminal::open(&pack_bytes(), folder.path());
        terminal.see(&["s_load_dwordx4", "✓ right"]).press("Mhard won\r").see(&["★ hard won"]);
        eventually("the backup has the note", || {
            std::fs::read_to_string(&backup).is_ok_and(|saved| saved.contains("hard won"))
        });
        terminal
    };
    with_a_note().press("q").see(&["unsaved"]).press("q").exits(0);
    assert!(!backup.exists());
    kill(&with_a_note(), "KILL");
    Terminal::open(&Kernel::new(&backup, ""), folder.path()).see(&["★ hard won"]).press("q").exits(0);
    assert!(backup.exists());
}

fn kill(terminal: &Terminal, signal: &str) {
    let command = format!("kill -{signal} {}", terminal.child.process_id().unwrap());
    assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
}

#[test]
fn no_worker_outlives_a_killed_debugger() {
    let mut terminal = Terminal::open(&pack_bytes(), Path::new("/"));
    terminal.see(&["s_load_dwordx4"]);
    let processes = terminal.processes();
    assert!(processes() > 1);
    kill(&terminal, "KILL");
    eventually("the workers have ended", || processes() == 0);
}

#[test]
fn a_long_command_says_that_it_is_at_work_until_it_has_an_answer() {
    let folder = tempfile::tempdir().unwrap();
    let Kernel { path, flags } = pack_bytes();
    let judge = format!("until [ -e go ]; do sleep 0.05; done; ! grep -q {PACK_SELECTOR} {{asm}}");
    let words = [path.display().to_string(), "--run".into(), judge];
    let mut terminal =
        Terminal::open(&Kernel { path: "bisect".into(), flags: [&words[..], &flags].concat() }, folder.path());
    terminal.see(&["Bisecting… "]);
    std::fs::write(folder.path().join("go"), "").unwrap();
    let screen = terminal.exits(0);
    assert!(screen.contains("The good code") && !screen.contains("Bisecting…"), "{screen}");
}
