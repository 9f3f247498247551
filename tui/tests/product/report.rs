//! `gcndbg reduce` and `gcndbg report`.

use std::path::Path;

use crate::fixtures::{FOLDING_STEP, UNSAFE_FOLDING_FLAGS, unsafe_folding};
use crate::support::{Kernel, Scratch, gcndbg, text};

pub fn read(folder: &str, name: &str) -> String {
    std::fs::read_to_string(Path::new(folder).join(name)).unwrap()
}

#[test]
fn there_is_nothing_to_reduce_or_report_without_a_fault() {
    let right = Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900");
    let scratch = Scratch::new("", "");
    for command in ["reduce", "report"] {
        right.gcndbg(&[command, "-o", &scratch.kernel.beside("out")]).refused("there is no fault");
    }
    let wrong = Scratch::of(&unsafe_folding());
    wrong.kernel.gcndbg(&["reduce", "-o", &wrong.kernel.beside("kernel.ll")]).refused("is the input");
}

#[test]
fn a_fault_that_only_the_users_judge_sees_is_reported_from_its_bisection() {
    let right = Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900");
    let scratch = Scratch::new("", "");
    let [session, folder] = ["bisected.gcndbg", "report"].map(|name| scratch.kernel.beside(name));
    let found =
        right.gcndbg(&["bisect", "--json", "--run", "! grep -q s_load_dwordx4 {asm}", "--save", &session]).json();
    gcndbg(&["report", &session, "-o", &folder]).done();
    assert!(read(&folder, "issue.md").contains(text(&found["culprit"]["id"])));
}

#[test]
fn names_from_the_input_stay_text_in_markdown_and_dot() {
    let module = std::fs::read_to_string(unsafe_folding().path)
        .unwrap()
        .replace("@biased_load", r#"@"```<b># x""#)
        .replace("%dst", r#"%"\22];<i>\0A# y""#);
    let scratch = Scratch::new(&module, UNSAFE_FOLDING_FLAGS);
    let folder = scratch.kernel.beside("report");
    scratch.kernel.gcndbg(&["report", "--no-reduce", "-o", &folder]).done();
    let issue = read(&folder, "issue.md");
    let mut fence = None;
    assert!(issue.starts_with("# [AMDGPU] Wrong code from ```` the selection"), "{issue}");
    for line in issue.lines().skip(1) {
        let ticks = line.bytes().take_while(|&byte| byte == b'`').count();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            None => assert!(!line.contains(['<', '>']) && !line.starts_with("# "), "{line}"),
            Some(opened) if ticks >= opened => fence = None,
            Some(_) => {}
        }
    }
    let step = FOLDING_STEP.replace("biased_load", "=60=60=60=3cb=3e=23=20x");
    let dot = scratch.kernel.gcndbg(&["show", "--step", &step, "--dot"]).done();
    assert!(
        dot.lines().all(|line| line.replace(r"\\", "").replace("\\\"", "").matches('"').count() % 2 == 0
            && line.matches("label=\"").count() < 2),
        "{dot}"
    );
}
