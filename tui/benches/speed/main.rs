//! Times gcndbg beside what it replaces, in one run, and prints the tables of `docs/performance.md`.
//!
//! `cargo bench -- WORD` measures only the rows with that word, or the table `matrices`, `features` or `front-ends`.
//! `cargo bench -- FILE MCPU` measures a file of your own.
//! `cargo bench -- rules MCPU FILE…` measures the checks that need no run.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod commands;
mod debugger;
mod features;
mod front_ends;
mod inputs;
mod machines;
mod measure;
mod rules;

use std::path::Path;
use std::time::Duration;

use gcndbg_driver::Worker;

use crate::commands::Times;
use crate::debugger::Felt;
use crate::measure::geometric_mean;

const BINARY: &str = env!("CARGO_BIN_EXE_gcndbg");

fn worker() -> Worker {
    Worker { executable: BINARY.into(), time_limit: Duration::from_secs(600) }
}

fn print_rules(files: &[String], cpu: &str) {
    print_heading("Input | llc | The checks that need no run ÷ llc");
    for file in files {
        let [llc, rules] = rules::measure(Path::new(file), cpu);
        println!("| {file} | {llc:.2} s | {:.3} |", rules / llc);
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [word, cpu, files @ ..] = &arguments[..]
        && word == "rules"
    {
        return print_rules(files, cpu);
    }
    let is_wanted = |name: &str| arguments.first().is_none_or(|word| name.contains(word));
    let (inputs, cpu) = match &arguments[..] {
        [file, cpu] => {
            let name = Path::new(file).file_name().unwrap().to_string_lossy();
            (vec![inputs::with_miscompile(&name, &std::fs::read_to_string(file).unwrap())], cpu.as_str())
        }
        _ => (inputs::all().into_iter().filter(|input| is_wanted(&input.name)).collect(), "gfx1030"),
    };
    let folder = tempfile::tempdir().unwrap();
    let [module, launch] = ["input.ll", "launch.toml"].map(|name| folder.path().join(name));
    let measure = |input: inputs::Input| {
        std::fs::write(&module, input.module).and_then(|()| std::fs::write(&launch, input.launch)).unwrap();
        eprintln!("Measuring: {}", input.name);
        (input.name, Times::measure(&module, &launch, cpu), Felt::measure(&module, cpu))
    };
    let mut rows: Vec<_> = inputs.into_iter().map(measure).collect();
    if !rows.is_empty() {
        print_commands(&rows);
        print_debugger(&mut rows);
    }
    let kernels: Vec<_> = machines::WORK.into_iter().filter(|(name, ..)| is_wanted(name)).collect();
    if !kernels.is_empty() {
        print_heading("Kernel | lli's interpreter ÷ gcndbg's | The emulator ÷ the host");
    }
    for (name, ty, work) in kernels {
        let (lead, lag) = machines::measure(ty, work, folder.path());
        println!("| {name} | {lead:.1} | {lag:.1} |");
    }
    if is_wanted("matrices") {
        print_heading("Instruction | The interpreter ÷ the host | The emulator ÷ the host");
        for work in &machines::MATRICES {
            let [interpreter, emulator] = machines::measure_matrix(work);
            println!("| `{}` | {interpreter:.1} | {emulator:.1} |", work.intrinsic);
        }
    }
    if is_wanted("features") {
        features::print(folder.path());
    }
    if is_wanted("front-ends") {
        front_ends::print(folder.path());
    }
}

fn print_heading(columns: &str) {
    println!("\n| {columns} |\n|---|{}", "--:|".repeat(columns.matches('|').count()));
}

fn print_commands(rows: &[(String, Times, Felt)]) {
    print_heading(
        "Input | llc | Memory: llc, recording | Recording ÷ llc | `-print-after-all` ÷ recording | Stock ÷ `bisect` | Stock ÷ `blame`",
    );
    let ratios = |times: &Times| {
        [
            times.recording / times.llc,
            times.printing / times.recording,
            times.stock_bisection / times.bisection,
            times.stock_bisection / times.blame,
        ]
    };
    let in_words = |[recording, others @ ..]: [f64; 4]| {
        format!("{recording:.2} | {}", others.map(|ratio| format!("{ratio:.1}")).join(" | "))
    };
    for (name, times @ Times { llc, megabytes: [theirs, ours], .. }, _) in rows {
        println!("| {name} | {llc:.2} s | {theirs:.0}, {ours:.0} MB | {} |", in_words(ratios(times)));
    }
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|(_, times, _)| ratios(times)[column])));
    println!("| Geometric mean | | | {} |", in_words(means));
}

fn print_debugger(rows: &mut [(String, Times, Felt)]) {
    print_heading(
        "Input | Steps | First step shown | llc ÷ GCN after a toggle | First follow ÷ llc | Key: p99, worst | A step opens: p50, worst",
    );
    let milliseconds = |times: &mut Vec<f64>, share: f64| {
        times.sort_by(f64::total_cmp);
        format!(
            "{:.0}, {:.0} ms",
            1000.0 * times[((times.len() - 1) as f64 * share) as usize],
            1000.0 * times[times.len() - 1]
        )
    };
    for (name, Times { llc, .. }, Felt { steps, first_step, toggle, follow, keys, openings }) in rows {
        let keys = milliseconds(keys, 0.99);
        let openings = milliseconds(openings, 0.5);
        println!(
            "| {name} | {steps} | {:.0} ms | {:.1} | {:.2} | {keys} | {openings} |",
            1000.0 * *first_step,
            *llc / *toggle,
            *follow / *llc
        );
    }
}
