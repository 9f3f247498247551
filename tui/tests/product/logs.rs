//! `--log`: the steps of a compiler that cannot be run again.

use std::process::Command;

use gcndbg_passes::gcn;

use crate::fixtures::pack_bytes;
use crate::llvm22::Case;
use crate::support::{Kernel, Ran, Scratch, gcndbg, text};

/// A copy of a kernel, with the `log` and the `code.s` that this llc makes of it.
fn logged(kernel: &Kernel, llc: &str) -> Scratch {
    let scratch = Scratch::of(kernel);
    let mut command = Command::new(llc);
    let ran = Ran::of(command.arg(&scratch.kernel.path).args(&kernel.flags).args(["-print-after-all", "-o", "-"]));
    scratch.write("log", ran.err);
    scratch.write("code.s", ran.out);
    scratch
}

fn miscompiled() -> Scratch {
    logged(&Case::named("sdwa-ashr16-then-zext").kernel, "llc-19")
}

fn with_log(scratch: &Scratch, name: &str, arguments: &[&str]) -> Ran {
    scratch.kernel.gcndbg(&[arguments, &["--log", &scratch.kernel.beside(name)]].concat())
}

#[test]
fn a_log_is_blamed_however_it_was_saved() {
    let scratch = miscompiled();
    scratch
        .shell("gzip -k log && iconv -t UTF-16 log > wide && sed 's/$/\\r/' log > crlf && cat log code.s > both")
        .done();
    for name in ["log", "log.gz", "wide", "crlf", "both"] {
        assert_eq!(
            with_log(&scratch, name, &["blame", "--json"]).json()["culprit"]["pass"],
            "si-peephole-sdwa",
            "{name}"
        );
    }
    assert!(with_log(&scratch, "log", &["blame"]).done().contains("give it with --asm"));
    let with_code = with_log(&scratch, "log", &["blame", "--asm", &scratch.kernel.beside("code.s")]).done();
    assert!(with_code.contains("si-peephole-sdwa") && with_code.contains("The code is code.s"), "{with_code}");
}

#[test]
fn the_code_that_is_put_together_has_the_compilers_own_instructions() {
    let instructions = |assembly: &str| {
        let mut all: Vec<_> = gcn::instructions(assembly).map(|line| line.code().trim().to_owned()).collect();
        // Labels have other names, and functions come in another order.
        all.retain(|line| !line.contains(".LBB") && line != "s_code_end");
        all.sort();
        all
    };
    for (llc, cpu) in [("llc-19", "gfx803"), ("llc-19", "gfx1030"), ("llc-22", "gfx942")] {
        let scratch = logged(&Kernel::data("mixed.ll", &format!("-mcpu={cpu}")), llc);
        assert_eq!(instructions(&with_log(&scratch, "log", &["asm"]).done()), instructions(&scratch.read("code.s")));
    }
}

#[test]
fn a_log_gives_diffs_a_session_and_a_report() {
    let scratch = miscompiled();
    let shown = with_log(&scratch, "log", &["show", "--step", "@sdwa_ashr16_then_zext/si-peephole-sdwa"]).done();
    assert!(shown.lines().any(|line| line.starts_with('+') && line.contains("_sdwa")), "{shown}");

    let session = scratch.kernel.beside("saved.gcndbg");
    with_log(&scratch, "log", &["blame", "--save", &session]).done();
    assert!(gcndbg(&["replay", &session]).done().contains("Same as recorded"));

    let reported = with_log(&scratch, "log", &["report", "--json", "-o", &scratch.kernel.beside("report")]).json();
    let issue = std::fs::read_to_string(text(&reported["files"][0])).unwrap();
    assert!(issue.contains("## The step at fault") && !issue.contains("## Workarounds"), "{issue}");
}

#[test]
fn what_a_log_cannot_give_is_refused_with_the_cause() {
    let scratch = miscompiled();
    with_log(&scratch, "log", &["bisect"]).refused("the steps are those of a log");
    with_log(&scratch, "log", &["reduce", "-o", &scratch.kernel.beside("small.ll")]).refused("must be compiled");
    with_log(&scratch, "code.s", &["steps"]).refused("it has no dump");
    scratch.write("twice", scratch.read("log").repeat(2));
    with_log(&scratch, "twice", &["steps"]).refused("several compilations");
    let log = scratch.read("log");
    scratch.write("cut", &log[..log.find("(si-insert-waitcnts)").unwrap()]);
    with_log(&scratch, "cut", &["check"]).refused("it ends before");
    pack_bytes().gcndbg(&["steps", "--log", &scratch.kernel.beside("log")]).refused("no function of this module");
}
