//! The readers of sessions, launches and assembly on damaged files, and a process that is killed while it saves.

use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use gcndbg_driver::Cancel;
use gcndbg_exec::{Checker, Criteria, LaunchPlan};
use gcndbg_sessions::{BuiltInJudge, Conversion, Input};
use rayon::prelude::*;

use crate::support::{Kernel, Scratch, gcndbg, perm, repository, worker};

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
    let (mut rng, mut bytes) = (Rng::with_seed(seed), whole.as_bytes().to_vec());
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

fn checker(kernel: &Kernel) -> std::sync::Arc<Checker> {
    let ((source, options), launch) =
        (kernel.source_and_options(), gcndbg_sessions::read_launch(kernel.beside("launch.toml").as_ref()).ok());
    BuiltInJudge::new(worker(), source, options, Criteria { launch, ..Criteria::default() }.into())
        .checker(&Cancel::default())
        .unwrap()
}

/// Both outcomes must come up, or the damage is too heavy or too light to tell anything.
fn assert_mixed(outcomes: impl ParallelIterator<Item = bool>) {
    let outcomes: Vec<_> = outcomes.collect();
    assert!(
        [true, false]
            .iter()
            .all(|outcome| outcomes.iter().filter(|own| *own == outcome).count() > outcomes.len() / 100)
    );
}

#[test]
fn a_damaged_session_opens_or_is_refused_as_such() {
    let whole = std::fs::read_to_string(repository().join("tui/tests/data/sessions/version-2.gcndbg")).unwrap();
    let scratch = Scratch::new("", "");
    assert_mixed((0..1500).into_par_iter().map(|seed| {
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
        read.is_ok()
    }));
}

#[test]
fn a_damaged_launch_is_refused_or_judged_and_is_written_back_the_same() {
    let kernel = perm().kernel;
    let (whole, assembly) = (std::fs::read_to_string(kernel.beside("launch.toml")).unwrap(), kernel.llc(&[]).done());
    let unit = std::sync::Arc::new(checker(&kernel).unit().clone());
    let parse = |text: &str| LaunchPlan::parse(text, &|_| Err(std::io::ErrorKind::NotFound.into()));
    assert_mixed((0..4000).into_par_iter().map(|seed| {
        let Ok(launch) = parse(&String::from_utf8_lossy(&damaged(&whole, seed))) else { return false };
        let written = |plan: &LaunchPlan| {
            plan.with_sizes(plan.grid.unwrap_or([1; 3]), plan.workgroup.unwrap_or([1; 3])).to_string()
        };
        assert_eq!(written(&parse(&written(&launch)).unwrap()), written(&launch), "{seed}");
        let checker = Checker::new(
            unit.clone(),
            &Criteria { launch: Some(launch), step_limit: 10_000, ..Criteria::default() },
            Duration::MAX,
        );
        checker.is_ok_and(|checker| !checker.judge(&assembly, |_| true, &|| false).worst.reason.is_empty())
    }));
}

#[test]
fn damaged_assembly_gets_a_verdict_with_a_reason() {
    let kernel = Kernel::episode("fptrunc-round/kernel-call.ll", "-mcpu=gfx1100");
    let (whole, checker) = (kernel.llc(&[]).done(), checker(&kernel));
    let code = &whole[..whole.find(".amdgpu_metadata").unwrap()];
    assert_mixed((0..4000).into_par_iter().map(|seed| {
        let verdict = checker.judge(&String::from_utf8_lossy(&damaged(code, seed)), |_| true, &|| false).worst;
        assert!(!verdict.reason.is_empty(), "{seed}");
        verdict.verdict == gcndbg_exec::Verdict::Unknown
    }));
}

#[test]
fn a_kill_while_saving_leaves_the_earlier_session_whole() {
    let padding = "; A comment that makes the session slow to write.\n".repeat(400_000);
    let scratch = Scratch::new(&(std::fs::read_to_string(perm().kernel.path).unwrap() + &padding), "-mcpu=gfx1030");
    let (path, folder) = (scratch.kernel.beside("saved.gcndbg"), scratch.kernel.path.parent().unwrap());
    perm().kernel.gcndbg(&["asm", "--save", &path]).done();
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
