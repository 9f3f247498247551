//! `gcndbg reduce` and `gcndbg report`.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use crate::support::{Case, Kernel, PERM_COMBINE, Ran, Scratch, gcndbg, perm, text};

/// The miscompile, among 600 lines of work that is compiled right.
fn planted() -> String {
    let mut work = String::from("  %w0 = add i32 %x, 1\n");
    for number in 1..200 {
        let (last, operation) = (number - 1, ["add", "xor", "mul", "sub"][number % 4]);
        writeln!(work, "  %w{number} = {operation} i32 %w{last}, {}", 3 + 2 * number).unwrap();
        writeln!(work, "  %at{number} = getelementptr i32, ptr addrspace(1) %dst, i32 {}", 1024 * number).unwrap();
        writeln!(work, "  store i32 %w{number}, ptr addrspace(1) %at{number}").unwrap();
    }
    std::fs::read_to_string(perm().kernel.path).unwrap().replace("  ret void", &(work + "  ret void"))
}

fn read(folder: &str, name: &str) -> String {
    std::fs::read_to_string(Path::new(folder).join(name)).unwrap()
}

#[test]
fn a_planted_case_is_reduced_and_reported_with_a_command_that_reproduces_it() {
    let scratch = Scratch::new(&planted(), "-mcpu=gfx1030");
    let [session, folder] = ["cured.gcndbg", "report"].map(|name| scratch.kernel.beside(name));
    let culprit = scratch.kernel.gcndbg(&["blame", "--json"]).json()["culprit"].clone();
    scratch.kernel.gcndbg(&["check", "--skip", text(&culprit["id"]), "--save", &session]).done();
    let command = gcndbg(&["report", &session, "-o", &folder, "--json"]).json()["llc"].clone();

    let (issue, reduced) = (read(&folder, "issue.md"), read(&folder, "reduced.ll"));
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
        let (output, launch) = (scratch.kernel.beside("small.ll"), kernel.beside("launch.toml"));
        scratch.kernel.gcndbg(&["reduce", "-o", &output, "--launch", &launch]).done();
        let blamed = Kernel { path: output.clone().into(), ..kernel.clone() }.gcndbg(&["blame", "--json"]).json();
        assert_eq!(
            [&blamed["culprit"]["kind"], &blamed["culprit"]["pass"]],
            [&facts["culprit"]["kind"], &facts["culprit"]["pass"]]
        );
        let reduced = std::fs::read_to_string(output).unwrap();
        assert!(!reduced.contains("%idle") && !reduced.contains("null"), "{reduced}");
    }
}

#[test]
fn there_is_nothing_to_reduce_or_report_without_a_fault() {
    let (right, scratch) = (Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900"), Scratch::new("", ""));
    for command in ["reduce", "report"] {
        right.gcndbg(&[command, "-o", &scratch.kernel.beside("out")]).refused("there is no fault");
    }
    perm().kernel.gcndbg(&["reduce", "-o", perm().kernel.path.to_str().unwrap()]).refused("is the input");
}

#[test]
fn a_fault_that_only_the_users_judge_sees_is_reported_from_its_bisection() {
    let (right, scratch) = (Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900"), Scratch::new("", ""));
    let [session, folder] = ["bisected.gcndbg", "report"].map(|name| scratch.kernel.beside(name));
    let found =
        right.gcndbg(&["bisect", "--json", "--run", "! grep -q s_load_dwordx4 {asm}", "--save", &session]).json();
    gcndbg(&["report", &session, "-o", &folder]).done();
    assert!(read(&folder, "issue.md").contains(text(&found["culprit"]["id"])));
}

#[test]
fn names_from_the_input_stay_text_in_markdown_and_dot() {
    let module = std::fs::read_to_string(perm().kernel.path)
        .unwrap()
        .replace("@perm_ashr_sign_byte", r#"@"```<b># x""#)
        .replace("%dst", r#"%"\22];<i>\0A# y""#);
    let scratch = Scratch::new(&module, "-mcpu=gfx1030");
    let folder = scratch.kernel.beside("report");
    scratch.kernel.gcndbg(&["report", "--no-reduce", "-o", &folder]).done();
    let (issue, mut fence) = (read(&folder, "issue.md"), None);
    assert!(issue.starts_with("# [AMDGPU] Wrong code from ```` the combine"), "{issue}");
    for line in issue.lines().skip(1) {
        let ticks = line.bytes().take_while(|&byte| byte == b'`').count();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            None => assert!(!line.contains(['<', '>']) && !line.starts_with("# "), "{line}"),
            Some(opened) => fence = fence.filter(|_| ticks < opened),
        }
    }
    let step = PERM_COMBINE.replace("perm_ashr_sign_byte", "=60=60=60=3cb=3e=23=20x");
    let dot = scratch.kernel.gcndbg(&["show", "--step", &step, "--dot"]).done();
    assert!(
        dot.lines().all(|line| line.replace(r"\\", "").replace("\\\"", "").matches('"').count() % 2 == 0
            && line.matches("label=\"").count() < 2),
        "{dot}"
    );
}
