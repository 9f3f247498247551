//! The commands in the walk-throughs print what the pages say.

use std::process::Command;

use crate::support::{Ran, repository, shell};

/// How the pages name the llc of an old release. Its number follows.
const OLD_LLC: &str = "--llc llvm-";

/// A command of a page, and the lines under it. Each of those, but for what `…` leaves out, is in what it prints.
struct Example {
    command: String,
    expected: String,
}

/// In a `console` block, `$ ` begins a command.
fn examples_in(page: &str) -> Vec<Example> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = text.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let example = |text: &str| {
        let (command, expected) = text.split_once('\n').unwrap_or((text, ""));
        Example { command: command.into(), expected: expected.into() }
    };
    blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(example).collect()
}

/// Runs the examples in order, in a copy of this folder.
fn follow(examples: &[Example], folder: &str) {
    assert!(!examples.is_empty());
    let copy = tempfile::tempdir().unwrap();
    Ran::of(Command::new("cp").arg("-r").arg(repository().join(folder).join(".")).arg(copy.path())).done();
    let installed = format!("--llc '{}'/llvm-", repository().join("target/compilers").display());
    for Example { command, expected } in examples {
        let ran = shell(&command.replace(OLD_LLC, &installed), &copy);
        for part in expected.lines().flat_map(|line| line.split('…')).map(str::trim) {
            assert!(ran.out.contains(part) || ran.err.contains(part), "{command}: no {part} in {ran:#?}");
        }
    }
}

fn follow_episodes(with_old_llc: bool) {
    let mut examples = examples_in("examples/episodes/README.md");
    examples.retain(|example| example.command.contains(OLD_LLC) == with_old_llc);
    follow(&examples, "examples/episodes");
}

#[test]
fn the_episodes() {
    follow_episodes(false);
}

/// The tutorial's commands on the one kernel of Triton's, or else the others.
fn tutorial(of_triton: bool) -> Vec<Example> {
    let mut examples = examples_in("docs/tutorial.md");
    let first_other = examples.iter().position(|example| example.command.contains("kernel.ll")).unwrap();
    let others = examples.split_off(first_other);
    if of_triton { examples } else { others }
}

#[test]
fn the_tutorial_with_the_built_in_llvm() {
    follow(&tutorial(false), "examples/perm-ashr-sign-byte");
}

mod needs_triton {
    #[test]
    #[ignore = "needs Triton"]
    fn the_tutorial() {
        let environment = crate::optional::triton();
        let mut examples = super::tutorial(true);
        for example in &mut examples {
            example.command = example.command.replace(".venv", &format!("'{}'", environment.display()));
        }
        super::follow(&examples, "examples/triton");
    }
}

mod needs_old_llvm {
    #[test]
    #[ignore = "needs old releases of LLVM"]
    fn the_episodes() {
        super::follow_episodes(true);
    }
}
