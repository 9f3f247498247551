//! The readers of sessions, launches and assembly on damaged files, and a process that is killed while it saves.

use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use gcndbg_driver::Cancel;
use gcndbg_exec::{Criteria, LaunchPlan, ModuleChecker};
use gcndbg_sessions::{BuiltInJudge, Conversion, Input};
use rayon::prelude::*;

use crate::fixtures::pack_bytes;
use crate::support::{Kernel, Scratch, gcndbg, repository, worker};
use crate::tally::Tally;

const SPLINTERS: [&str; 14] = [
    "-1",
    "0",
    "99999999999999999999",
    "4294967295",
    "1e999",
    "nan",
    "\"",
    "[",
    "]",
    "{",
    "\n",
    ",",
    "v[255:300]",
    "\u{0}é",
];

/// Cuts, drops, repeats and replaces parts.
fn damaged(whole: &str, seed: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut bytes = whole.as_bytes().to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let word = bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let end = (start + if rng.bool() { word } else { rng.usize(..40) }).min(bytes.len());
        match rng.u8(..8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            3 => bytes[start..end].iter_mut().for_each(|byte| *byte = rng.u8(..)),
            _ => drop(bytes.splice(start..end, rng.choice(SPLINTERS).unwrap().bytes())),
        }
    }
    bytes
}

fn checker(kernel: &Kernel) -> std::sync::Arc<ModuleChecker> {
    let (source, options) = kernel.source_and_options();
    let launch = gcndbg_sessions::read_launch(kernel.beside("launch.toml").as_ref()).ok();
    BuiltInJudge::new(worker(), source, options, Criteria { launch, ..Criteria::default() }.into())
        .checker(&Cancel::default())
        .unwrap()
}

/// Counts what has come of each seed. Damage is of use only if the file sometimes survives it, and sometimes not.
fn tally_of(seeds: u64, outcome: impl Fn(u64) -> &'static str + Sync) -> String {
    let tally = Tally::default();
    (0..seeds).into_par_iter().for_each(|seed| tally.add("damaged files", outcome(seed)));
    tally.to_string()
}

#[test]
fn a_damaged_session_opens_or_is_refused_as_such() {
    let whole = std::fs::read_to_string(repository().join("tui/tests/data/sessions/version-2.gcndbg")).unwrap();
    let scratch = Scratch::new("", "");
    let tally = tally_of(1500, |seed| {
        let path = scratch.write(&format!("{seed}.gcndbg"), damaged(&whole, seed));
        let read = gcndbg_sessions::read(path.as_ref(), &Conversion::default());
        match &read {
            Ok(Input::Session(_)) if seed % 16 == 0 => {
                assert!([0, 1, 2].contains(&gcndbg(&["replay", &path]).status), "{seed}")
            }
            Ok(input) => assert!(matches!(input, Input::Session(_))),
            Err(error) => assert!(
                ["damaged", "format version"].iter().any(|cause| error.to_string().contains(cause)),
                "{seed}: {error}"
            ),
        }
        if read.is_ok() { "open" } else { "are refused" }
    });
    insta::assert_snapshot!(tally);
}

#[test]
fn a_damaged_launch_is_refused_or_judged_and_is_written_back_the_same() {
    let kernel = pack_bytes();
    let whole = std::fs::read_to_string(kernel.beside("launch.toml")).unwrap();
    let assembly = kernel.llc(&[]).done();
    let unit = std::sync::Arc::new(checker(&kernel).unit().clone());
    let parse = |text: &str| LaunchPlan::parse(text, &|_| Err(std::io::ErrorKind::NotFound.into()));
    let tally = tally_of(4000, |seed| {
        let Ok(launch) = parse(&String::from_utf8_lossy(&damaged(&whole, seed))) else { return "cannot be read" };
        let written = |plan: &LaunchPlan| {
            plan.with_sizes(plan.grid.unwrap_or([1; 3]), plan.workgroup.unwrap_or([1; 3])).to_string()
        };
        assert_eq!(written(&parse(&written(&launch)).unwrap()), written(&launch), "{seed}");
        let checker = ModuleChecker::new(
            unit.clone(),
            &Criteria { launch: Some(launch), step_limit: 10_000, ..Criteria::default() },
            Duration::MAX,
        );
        let Ok(checker) = checker else { return "do not fit the kernel" };
        let judgement = checker.judge(&assembly, |_| true, &|| false).worst;
        assert!(!judgement.reason.is_empty(), "{seed}");
        judgement.verdict.name()
    });
    insta::assert_snapshot!(tally);
}

#[test]
fn damaged_assembly_gets_a_verdict_with_a_reason() {
    let kernel = Kernel::episode("fptrunc-round/kernel-call.ll", "-mcpu=gfx1100");
    // With the workaround, the code is right to begin with.
    let whole = kernel.gcndbg(&["asm", "--with", "restore-rounding"]).done();
    let checker = checker(&kernel);
    let code = &whole[..whole.find(".amdgpu_metadata").unwrap()];
    let tally = tally_of(4000, |seed| {
        let verdict = checker.judge(&String::from_utf8_lossy(&damaged(code, seed)), |_| true, &|| false).worst;
        assert!(!verdict.reason.is_empty(), "{seed}");
        verdict.verdict.name()
    });
    insta::assert_snapshot!(tally);
}

#[test]
fn a_kill_while_saving_leaves_the_earlier_session_whole() {
    let padding = "; A comment that makes the session slow to write.\n".repeat(400_000);
    let scratch = Scratch::new(&(std::fs::read_to_string(pack_bytes().path).unwrap() + &padding), "-mcpu=gfx1030");
    let path = scratch.kernel.beside("saved.gcndbg");
    let folder = scratch.kernel.path.parent().unwrap();
    scratch.kernel.gcndbg(&["asm", "--save", &path]).done();
    let is_writing = || {
        let mut files = std::fs::read_dir(folder).unwrap().flatten();
        files.any(|file| file.file_name().to_string_lossy().starts_with(".gcndbg-"))
    };
    let is_caught = (0..20).any(|_| {
        let mut child = scratch.kernel.command(&["asm", "--save", &path]).stdout(Stdio::null()).spawn().unwrap();
        while !is_writing() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(100));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        gcndbg(&["replay", &path]).done();
        is_writing()
    });
    assert!(is_caught);
}
