//! Single features, each beside the simplest other way to the same answer.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::front_ends::repository;
use crate::measure::{fastest_of, quiet, run};
use crate::{BINARY, inputs, print_heading};

const CPU: &str = "-mcpu=gfx1030";

pub fn print(scratch: &Path) {
    print_heading("Work | Beside | Its time | The other's | Ratio");
    let row = |work: &str, beside: &str, [ours, theirs]: [f64; 2]| {
        println!("| {work} | {beside} | {ours:.2} s | {theirs:.2} s | {:.2} |", ours / theirs);
    };
    row("`check --kernel` among 400", "That kernel alone", one_kernel(scratch));
    for input in inputs::all().into_iter().filter(|input| ["30 blocks", "40 kernels"].contains(&&*input.name)) {
        let [with_llc, with_log, printing] = other_compiler(&input, scratch);
        row(&format!("`blame --llc` of {}", input.name), "`-print-after-all`", [with_llc, printing]);
        row(&format!("`blame --log` of {}", input.name), "`-print-after-all`", [with_log, printing]);
    }
    for example in ["perm-ashr-sign-byte", "mad64-drops-mask24"] {
        row(&format!("`reduce` of {example}"), "`llvm-reduce` with `check`", reduce(example, scratch));
    }
}

fn gcndbg(arguments: &[&str], module: &Path) {
    run(quiet(BINARY).args(arguments).arg(module).arg(CPU));
}

fn one_kernel(scratch: &Path) -> [f64; 2] {
    let [among, alone] = [400, 1].map(|kernels| {
        let path = scratch.join(format!("{kernels}.ll"));
        std::fs::write(&path, inputs::right_kernels(kernels)).unwrap();
        move || gcndbg(&["check", "--kernel", "bench0"], &path)
    });
    fastest_of([&among, &alone])
}

/// The seconds of `blame` with llc as another compiler, of `blame` with its log, and of writing that log.
fn other_compiler(input: &inputs::Input, scratch: &Path) -> [f64; 3] {
    let [module, launch, log, assembly] =
        ["other.ll", "other.toml", "other.log", "other.s"].map(|name| scratch.join(name));
    std::fs::write(&module, &input.module).and_then(|()| std::fs::write(&launch, &input.launch)).unwrap();
    let print = || {
        let log = std::fs::File::create(&log).unwrap();
        run(quiet("llc-22").args([CPU, "-print-after-all", "-o"]).arg(&assembly).arg(&module).stderr(log));
    };
    let [launch, log, assembly] = [&launch, &log, &assembly].map(|path| path.to_str().unwrap());
    let with_llc = || gcndbg(&["blame", "--launch", launch, "--llc", "llc-22"], &module);
    let with_log = || gcndbg(&["blame", "--launch", launch, "--log", log, "--asm", assembly], &module);
    let [printing, with_llc, with_log] = fastest_of([&print, &with_llc, &with_log]);
    [with_llc, with_log, printing]
}

fn reduce(example: &str, scratch: &Path) -> [f64; 2] {
    let module = repository().join("examples").join(example).join("kernel.ll");
    let [script, output] = ["is-wrong", "reduced.ll"].map(|name| scratch.join(name));
    std::fs::write(&script, format!("#!/bin/sh\n'{BINARY}' check \"$1\" {CPU} | grep -q '^wrong'\n")).unwrap();
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    let ours = || gcndbg(&["reduce", "-o", output.to_str().unwrap()], &module);
    let theirs = || run(quiet("llvm-reduce-22").arg("--test").arg(&script).arg("-o").arg(&output).arg(&module));
    fastest_of([&ours, &theirs])
}
