//! Kills, limits, closed pipes and a judge that drops out never change an answer into another.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use gcndbg_driver::{Cancel, Worker};
use gcndbg_sessions::{Recording, Setup};
use rustix::process::{Pid, Signal, kill_process};

use crate::fixtures::{
    PACK_COMBINE, PACK_SELECTOR, UNSAFE_FOLDING_FLAGS, broken_promise, despite_the_promise, pack_bytes, unallocatable,
    unsafe_folding,
};
use crate::support::{BINARY, Kernel, Ran, Scratch, gcndbg, text, worker};

const MOST_EXTRA_ROUNDS: u64 = 50;
const MARK: &str = "GCNDBG_TEST_RUN";

/// The workers and the outside llcs of the run that has this mark. Orphaned forks have no parent to tell by.
fn compilers_of(mark: &str) -> Vec<Pid> {
    let setting = format!("{MARK}={mark}\0");
    let own = |entry: std::fs::DirEntry| {
        let name = std::fs::read_to_string(entry.path().join("comm")).ok()?;
        let environment = std::fs::read(entry.path().join("environ")).ok()?;
        let is_compiler = matches!(name.trim(), "gcndbg-worker" | "llc-22");
        let is_ours = String::from_utf8_lossy(&environment).contains(&setting);
        (is_compiler && is_ours).then(|| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))?
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(own).collect()
}

/// Runs the command, and signals one or all of its compilers at the first chance after `delay`. Says whether it hit
/// any.
fn disturbed(mut command: Command, delay: Duration, rng: &mut Rng) -> (Ran, bool) {
    let mark = format!("{}-{}", std::process::id(), rng.u64(..));
    command.env(MARK, &mark);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| Ran::of(&mut command));
        std::thread::sleep(delay);
        let mut victims = Vec::new();
        while victims.is_empty() && !run.is_finished() {
            victims = compilers_of(&mark);
        }
        rng.shuffle(&mut victims);
        let count = if rng.bool() { 1 } else { victims.len() };
        let signal = rng.choice([Signal::KILL, Signal::KILL, Signal::TERM, Signal::SEGV]).unwrap();
        let hits = victims.into_iter().take(count).filter(|&victim| kill_process(victim, signal).is_ok()).count();
        (run.join().unwrap(), hits > 0)
    })
}

#[test]
fn a_worker_that_is_killed_at_any_moment_gives_the_same_answer_or_none() {
    let scratch = Scratch::of(&unsafe_folding());
    let wrong = &scratch.kernel;
    let kernel = &pack_bytes();
    let session = wrong.beside("saved.gcndbg");
    wrong.gcndbg(&["blame", "--save", &session]).done();
    let crash = unallocatable();
    let promise = broken_promise();
    let [launch_option, launch, despite] = despite_the_promise();
    let outside = kernel.with("--llc=llc-22");
    let saved = Kernel::new(&session, "");
    let reduced = wrong.beside("reduced.ll");
    let report = wrong.beside("report");
    let commands: [(&Kernel, &[&str]); 15] = [
        (kernel, &["asm"]),
        (kernel, &["asm", "--with", "matchPERM"]),
        (kernel, &["steps", "--json"]),
        (kernel, &["show", "--step", "@pack_bytes/si-fold-operands"]),
        (wrong, &["check"]),
        (&promise, &["bisect", launch_option, launch, despite]),
        (wrong, &["blame"]),
        (wrong, &["workarounds"]),
        (kernel, &["compare", "--skip", PACK_COMBINE]),
        (wrong, &["report", "--no-reduce", "-o", &report]),
        (wrong, &["reduce", "-o", &reduced]),
        (&saved, &["replay"]),
        (&crash, &["bisect"]),
        (&crash, &["blame"]),
        (&outside, &["bisect", "--bad-asm", PACK_SELECTOR]),
    ];
    let seeds = std::env::var("GCNDBG_SEEDS").map_or(4, |count| count.parse().unwrap());
    for (position, (kernel, arguments)) in commands.into_iter().enumerate() {
        let command = || {
            let _ = std::fs::remove_dir_all(&report);
            kernel.command(arguments)
        };
        let start = Instant::now();
        let calm = Ran::of(&mut command());
        let took = start.elapsed();
        let mut hits = 0;
        let rounds = if arguments[0] == "reduce" { 1 } else { seeds };
        // The briefest commands may be over before their compilers are seen, and then get more rounds.
        for seed in 0..rounds + MOST_EXTRA_ROUNDS {
            if seed >= rounds && hits > 0 {
                break;
            }
            let mut rng = Rng::with_seed(seed * 100 + position as u64);
            let delay = if seed == 0 || seed >= rounds { Duration::ZERO } else { took.mul_f64(rng.f64()) };
            let (ran, has_hit) = disturbed(command(), delay, &mut rng);
            hits += usize::from(has_hit);
            let is_same = (ran.status, &ran.out) == (calm.status, &calm.out);
            assert!(is_same || ran.status == 125, "{arguments:?}, seed {seed}: {ran:#?}\nundisturbed: {calm:#?}");
        }
        assert!(hits > 0, "{arguments:?} was never disturbed");
    }
}

/// An llc that does something else whenever it is asked to compile.
fn llc_that(scratch: &Scratch, does: &str) -> String {
    let path =
        scratch.write("llc", format!("#!/bin/sh\ncase \"$*\" in *-debug-pass*) {does};; esac\nexec llc-22 \"$@\"\n"));
    scratch.shell("chmod +x llc").done();
    path
}

#[test]
fn a_compiler_that_is_always_killed_names_no_culprit_and_is_not_recorded() {
    let scratch = Scratch::of(&pack_bytes());
    let kernel = scratch.kernel.with(&format!("--llc={}", llc_that(&scratch, "kill -KILL $$")));
    let session = kernel.beside("a.gcndbg");
    for command in ["asm", "check", "bisect", "blame", "workarounds"] {
        let ran = kernel.gcndbg(&[command, "--save", &session]);
        assert!(ran.status == 125 && (ran.out.clone() + &ran.err).contains("killed"), "{command}: {ran:?}");
        assert!(!scratch.read("a.gcndbg").contains("observed"));
    }
}

#[test]
fn a_time_limit_or_a_cap_on_memory_cannot_tell() {
    let division = |n| {
        format!("%x{n} = load volatile i64, ptr %p\n%y{n} = udiv i64 {n}, %x{n}\nstore volatile i64 %y{n}, ptr %p\n")
    };
    let body: String = (3..4000).map(division).collect();
    let scratch = Scratch::new(&format!("define amdgpu_kernel void @k(ptr %p) {{\n{body}ret void\n}}"), "-mcpu=gfx900");
    for command in ["check", "bisect", "blame"] {
        let ran = scratch.kernel.gcndbg(&[command, "--json", "--time-limit", "0.5"]);
        assert!(ran.status == 125 && ran.json()["culprit"].is_null(), "{ran:?}");
        assert!(text(&ran.json()["reason"]).contains("time limit"), "{ran:?}");
    }

    let capped = scratch.write("capped", format!("#!/bin/sh\nulimit -d 100000\nexec {BINARY} \"$@\"\n"));
    scratch.shell("chmod +x capped").done();
    let (source, options) = scratch.kernel.source_and_options();
    let worker = Worker { executable: capped.into(), ..worker() };
    let recording = Recording::make(&worker, &source, Setup { options, ..Setup::default() }, false, &Cancel::default());
    let failure = recording.failure().unwrap();
    assert!(!failure.is_llvms() && failure.message.contains("out of memory"), "{failure}");
}

#[test]
fn a_pass_that_hangs_is_named() {
    let scratch = Scratch::of(&pack_bytes());
    let stalls = "llc-22 \"$@\" 2>&1 >/dev/null | sed \"/Executing Pass 'SI Fold Operands'/q\" >&2; sleep 600";
    let kernel = scratch.kernel.with(&format!("--llc={}", llc_that(&scratch, stalls)));
    let blame = kernel.gcndbg(&["blame", "--time-limit", "30", "--json"]).json();
    assert_eq!(blame["failure"]["kind"], "limit", "{blame}");
    assert!(text(&blame["culprit"]["id"]).contains("si-fold-operands"), "{blame}");
}

#[test]
fn the_time_limit_stops_the_judge_and_a_session_cannot_ask_for_endless_steps() {
    let endless = "define amdgpu_kernel void @k(ptr %p) {\n  br label %l\nl:\n  %i = phi i32 [0, %0], [%j, %l]\n\
                   %j = add i32 %i, 1\n  store volatile i32 %j, ptr %p\n  br label %l\n}";
    let scratch = Scratch::new(endless, "-mcpu=gfx900");
    let session = scratch.kernel.beside("a.gcndbg");
    let limits = ["--step-limit", "999999999999", "--time-limit", "2", "--save", &session];
    let ran = scratch.kernel.gcndbg(&[&["check"], &limits[..]].concat());
    assert!(ran.status == 125 && ran.out.contains("the time limit of 2 s"), "{ran:?}");
    scratch.write("a.gcndbg", scratch.read("a.gcndbg").replace("999999999999", &u64::MAX.to_string()));
    gcndbg(&["replay", &session]).refused("--step-limit 18446744073709551615");
    gcndbg(&["replay", &session, "--trust", "--time-limit", "2"]).done();
}

#[test]
fn a_closed_pipe_costs_neither_the_status_nor_a_file() {
    let scratch = Scratch::of(&unsafe_folding());
    let into_closed_pipe = |arguments: &[&str]| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        scratch.kernel.command(arguments).stdout(writer).stderr(Stdio::null()).status().unwrap().code()
    };
    assert_eq!(into_closed_pipe(&["check", "--write-launch", &scratch.kernel.beside("l.toml")]), Some(1));
    assert_eq!(into_closed_pipe(&["blame", "--save", &scratch.kernel.beside("a.gcndbg")]), Some(0));
    assert!(scratch.has("l.toml") && scratch.has("a.gcndbg"));
    scratch
        .shell(&format!("gcndbg blame kernel.ll {UNSAFE_FOLDING_FLAGS} --save b.gcndbg >/dev/full"))
        .refused("cannot write the output");
    assert!(scratch.has("b.gcndbg"));
}

#[test]
fn one_accident_of_the_judges_never_names_another_culprit() {
    let scratch = Scratch::of(&pack_bytes());
    let count = scratch.kernel.beside("count");
    let bisect = |position: usize, status: u8| {
        scratch.write("count", "");
        let judge = format!(
            "echo >>{count}; [ $(wc -l <{count}) = {position} ] && exit {status}; ! grep -q {PACK_SELECTOR} {{asm}}"
        );
        scratch.kernel.gcndbg(&["bisect", "--json", "--run", &judge])
    };
    assert_eq!(bisect(0, 0).json()["culprit"]["id"], PACK_COMBINE);
    for position in 1..=scratch.read("count").len() {
        assert_eq!(bisect(position, 255).json()["culprit"]["id"], PACK_COMBINE, "{position}");
        for status in [0, 1] {
            let ran = bisect(position, status);
            assert!(ran.status == 125 || ran.json()["culprit"]["id"] == PACK_COMBINE, "{position}: {ran:?}");
        }
    }
}
