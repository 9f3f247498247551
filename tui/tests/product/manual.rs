//! The commands in the walk-throughs print what the pages say.

use std::process::Command;

use crate::support::{BINARY, Ran, old_llc, repository};

/// In a `console` block, `$ ` begins a command. Each line after it must be a part of what it prints.
fn follow(page: &str, folder: &str) {
    let (text, scratch) = (std::fs::read_to_string(repository().join(page)).unwrap(), tempfile::tempdir().unwrap());
    assert!(
        Command::new("cp")
            .arg("-r")
            .arg(repository().join(folder).join("."))
            .arg(scratch.path())
            .status()
            .unwrap()
            .success()
    );
    let blocks = text.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let commands: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(commands.len() > 4);
    for (command, expected) in commands.into_iter().map(|each| each.split_once('\n').unwrap_or((each, ""))) {
        let release =
            command.split_once("--llc llvm-").map(|(_, rest)| rest.split('/').next().unwrap().parse().unwrap());
        if release.is_some_and(|release| old_llc(release).is_none()) {
            continue;
        }
        let compilers = repository().join("target/compilers");
        let script = command.replacen("gcndbg", "\"$0\"", 1).replace("--llc llvm-", "--llc \"$1\"/llvm-");
        let ran = Ran::of(Command::new("sh").args(["-c", &script, BINARY]).arg(compilers).current_dir(scratch.path()));
        for part in expected.lines().flat_map(|line| line.split('…')).map(str::trim) {
            assert!(ran.out.contains(part) || ran.err.contains(part), "{command}: no {part} in {ran:#?}");
        }
    }
}

#[test]
fn the_episodes() {
    follow("examples/episodes/README.md", "examples/episodes");
}

#[test]
fn the_first_miscompile() {
    follow("docs/tutorial.md", "examples/perm-ashr-sign-byte");
}
