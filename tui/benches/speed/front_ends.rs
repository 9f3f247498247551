//! `check` on the code that front ends have shipped, beside a compilation of their IR.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{best_of, geometric_mean, megabytes, quiet, run};
use crate::{BINARY, print_heading};

/// Each check takes far longer than a compilation, so there is time for only a few.
const ROUNDS: usize = 2;

/// Takes the kernels of `$GCNDBG_FRONTENDS` or `../shared/frontends`, as the tests do.
pub fn print(scratch: &Path) {
    let output = scratch.join("front-end.s");
    let root = std::env::var_os("GCNDBG_FRONTENDS").map_or(repository().join("../shared/frontends"), PathBuf::from);
    let Ok(index) = std::fs::read_to_string(root.join("index.tsv")) else {
        return println!("\nThe front ends' kernels are skipped: there is no {}", root.display());
    };
    print_heading("Kernel | llc | `check` ÷ llc | Memory: llc, `check`");
    let mut ratios = Vec::new();
    for row in index.lines().skip(1) {
        let [folder, cpu, ir, assembly, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let [ir, assembly] = [ir, assembly].map(|name| root.join(folder).join(name));
        let Some(llc) = compilers(&ir, cpu, &output).into_iter().find(|llc| llc().status().unwrap().success()) else {
            println!("| {folder} | none compiles it | | |");
            continue;
        };
        let check = || {
            let mut command = quiet(BINARY);
            command.arg("check").arg(&ir).arg(format!("-mcpu={cpu}")).arg("--asm").arg(&assembly);
            command
        };
        let [theirs, ours] =
            best_of(ROUNDS, [&|| run(&mut llc()), &|| assert_ne!(check().status().unwrap().code(), Some(2))]);
        let [their_memory, our_memory] = [llc(), check()].map(|mut command| megabytes(&mut command));
        println!("| {folder} | {theirs:.2} s | {:.1} | {their_memory:.0}, {our_memory:.0} MB |", ours / theirs);
        ratios.push(ours / theirs);
    }
    println!("| Geometric mean | | {:.1} | |", geometric_mean(ratios.into_iter()));
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// llc, and then what can stand for it on IR that it refuses: the built-in LLVM, and Triton's.
fn compilers<'a>(ir: &'a Path, cpu: &'a str, output: &'a Path) -> [impl Fn() -> Command + 'a; 3] {
    let triton = repository().join("target/front-ends/python").display().to_string();
    let words = [vec!["llc-22"], vec![BINARY, "asm"], vec![BINARY, "triton-llc", &triton]];
    words.map(|words| words.into_iter().map(String::from).collect::<Vec<_>>()).map(|words| {
        move || {
            let mut command = quiet(&words[0]);
            command.args(&words[1..]).args(["-O3", &format!("-mcpu={cpu}"), "-o"]).arg(output).arg(ir);
            command
        }
    })
}
