//! `gcndbg reduce` and `gcndbg report` on the bugs of `examples/`.

use std::fmt::Write;
use std::process::Command;

use super::cases::{Case, perm};
use crate::report::read;
use crate::support::{Kernel, Ran, Scratch, gcndbg, text};

/// The miscompile, among 600 lines of work that is compiled right.
fn planted() -> String {
    let mut work = String::from("  %w0 = add i32 %x, 1\n");
    for number in 1..200 {
        let last = number - 1;
        let operation = ["add", "xor", "mul", "sub"][number % 4];
        writeln!(work, "  %w{number} = {operation} i32 %w{last}, {}", 3 + 2 * number).unwrap();
        writeln!(work, "  %at{number} = getelementptr i32, ptr addrspace(1) %dst, i32 {}", 1024 * number).unwrap();
        writeln!(work, "  store i32 %w{number}, ptr addrspace(1) %at{number}").unwrap();
    }
    std::fs::read_to_string(perm().kernel.path).unwrap().replace("  ret void", &(work + "  ret void"))
}

#[test]
fn a_planted_case_is_reduced_and_reported_with_a_command_that_reproduces_it() {
    let scratch = Scratch::new(&planted(), "-mcpu=gfx1030");
    let [session, folder] = ["cured.gcndbg", "report"].map(|name| scratch.kernel.beside(name));
    let culprit = scratch.kernel.gcndbg(&["blame", "--json"]).json()["culprit"].clone();
    scratch.kernel.gcndbg(&["check", "--skip", text(&culprit["id"]), "--save", &session]).done();
    let command = gcndbg(&["report", &session, "-o", &folder, "--json"]).json()["llc"].clone();

    let issue = read(&folder, "issue.md");
    let reduced = read(&folder, "reduced.ll");
    assert!(planted().lines().count() > 500 && reduced.lines().count() < 40, "{reduced}");
    for part in
        [text(&command), &reduced, "LLVM `22.", "matchPERM", "expected 0x", "actual   0x", "-debug-counter=dagcombine="]
    {
        assert!(issue.contains(part.trim()), "no {part} in {issue}");
    }
    assert!(!issue.contains(scratch.kernel.path.parent().unwrap().to_str().unwrap()));

    let shell = |command: &str| Ran::of(Command::new("sh").args(["-c", command]).current_dir(&folder));
    let assembly = scratch.write("stock.s", shell(text(&command)).done());
    let small = Kernel::new(format!("{folder}/reduced.ll"), "-mcpu=gfx1030");
    assert_eq!(
        small.gcndbg(&["check", "--json", "--asm", &assembly, "--launch", &small.beside("launch.toml")]).json()["verdict"],
        "wrong"
    );
    let test = read(&folder, "test.ll");
    let run = test.lines().next().unwrap().strip_prefix("; RUN: ").unwrap();
    shell(&run.replace("llc ", "llc-22 ").replace("FileCheck", "FileCheck-22").replace("%s", "test.ll")).done();
    gcndbg(&["report", &session, "-o", &folder]).refused("may have been edited");
}

#[test]
fn reducing_keeps_the_culprit_of_a_crash_and_of_a_pass() {
    for name in ["crash-ubfe-i64", "sdwa-ashr16-then-zext"] {
        let Case { kernel, facts } = Case::named(name);
        let padded = std::fs::read_to_string(&kernel.path)
            .unwrap()
            .replace("  ret void", "  %idle = mul i32 %lane, 77\n  ret void");
        let scratch = Scratch::new(&padded, &kernel.flags.join(" "));
        let output = scratch.kernel.beside("small.ll");
        let launch = kernel.beside("launch.toml");
        scratch.kernel.gcndbg(&["reduce", "-o", &output, "--launch", &launch]).done();
        let blamed = Kernel { path: output.clone().into(), ..kernel.clone() }.gcndbg(&["blame", "--json"]).json();
        assert_eq!(
            [&blamed["culprit"]["kind"], &blamed["culprit"]["pass"]],
            [&facts["culprit"]["kind"], &facts["culprit"]["pass"]]
        );
        let reduced = std::fs::read_to_string(output).unwrap();
        assert!(reduced.len() <= padded.len() && reduced.lines().count() <= padded.lines().count(), "{reduced}");
        assert!(!reduced.contains("%idle") && !reduced.contains("null"), "{reduced}");
    }
}
