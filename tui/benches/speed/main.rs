//! Times gcndbg beside what it replaces, in one run: `cargo bench`, or `cargo bench -- FILE MCPU` for a file of your own.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod inputs;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use gcndbg::debugger::{App, Launch};
use gcndbg_driver::Worker;
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{Investigation, Session};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

const BINARY: &str = env!("CARGO_BIN_EXE_gcndbg");

fn main() {
    println!(
        "| Input | Steps | llc | Recording ÷ llc | Stock bisection ÷ `bisect` | GCN after a toggle ÷ llc | First follow ÷ llc | Key, p99 / worst | Step opens, p50 / worst |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    if let [file, cpu] = &std::env::args().skip(1).filter(|argument| argument != "--bench").collect::<Vec<_>>()[..] {
        return measure(&Path::new(file).file_name().unwrap().to_string_lossy(), Path::new(file), cpu, false);
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, module) in inputs::all() {
        let path = folder.path().join("input.ll");
        std::fs::write(&path, module).unwrap();
        measure(name, &path, "gfx1030", true);
    }
}

fn measure(name: &str, path: &Path, cpu: &str, bisect: bool) {
    let tool = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).arg(path).arg(format!("-mcpu={cpu}")).stdout(Stdio::null()).stderr(Stdio::null());
        command
    };
    let run = |mut command: Command| assert!(command.status().unwrap().success(), "{command:?}");
    let llc = fastest(|| run(tool("llc-22", &["-o", "-"])));
    let recording = fastest(|| run(tool(BINARY, &["steps", "--json"])));
    let judge = format!("! grep -q {} {{asm}}", inputs::WRONG_CODE);
    let speedup = bisect.then(|| {
        let assembly = path.with_extension("s");
        let llc = |flag: &str| tool("llc-22", &[flag, "-o", assembly.to_str().unwrap()]);
        let stock = fastest(|| stock_bisection(llc, &judge.replace("{asm}", assembly.to_str().unwrap())));
        format!("{:.1}", stock / fastest(|| run(tool(BINARY, &["bisect", "--run", &judge]))))
    });
    let Felt { steps, toggle, follow, mut keys, mut openings } = Felt::measure(path, cpu);
    let milliseconds = |times: &mut Vec<f64>, share: f64| {
        times.sort_by(f64::total_cmp);
        1000.0 * times[((times.len() - 1) as f64 * share) as usize]
    };
    println!(
        "| {name} | {steps} | {llc:.2} s | {:.2} | {} | {:.2} | {:.2} | {:.0} / {:.0} ms | {:.0} / {:.0} ms |",
        recording / llc,
        speedup.unwrap_or_default(),
        toggle / llc,
        follow / llc,
        milliseconds(&mut keys, 0.99),
        milliseconds(&mut keys, 1.0),
        milliseconds(&mut openings, 0.5),
        milliseconds(&mut openings, 1.0),
    );
}

/// The best of up to five runs, in seconds. Slow work gets fewer.
fn fastest(mut work: impl FnMut()) -> f64 {
    let start = Instant::now();
    let more = |run: &u32| *run == 0 || start.elapsed() < Duration::from_secs(6);
    (0..5).take_while(more).map(|_| seconds(&mut work)).fold(f64::INFINITY, f64::min)
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// A binary search on the `dagcombine` counter, in which a crash counts as good.
fn stock_bisection(llc: impl Fn(&str) -> Command, judge: &str) {
    let counters =
        String::from_utf8(llc("-print-debug-counter").stderr(Stdio::piped()).output().unwrap().stderr).unwrap();
    let count = counters.split("dagcombine").nth(1).unwrap().split(['{', ',']).nth(1).unwrap();
    let (mut good, mut bad) = (0, count.parse::<u64>().unwrap());
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        let compiles = llc(&format!("-debug-counter=dagcombine=0-{middle}")).status().unwrap().success();
        if !compiles || Command::new("sh").args(["-c", judge]).status().unwrap().success() {
            good = middle
        } else {
            bad = middle
        }
    }
}

/// What a user of the debugger waits for, in seconds.
struct Felt {
    steps: usize,
    toggle: f64,
    follow: f64,
    keys: Vec<f64>,
    openings: Vec<f64>,
}

impl Felt {
    fn measure(path: &Path, cpu: &str) -> Self {
        let source = Source::new(path.display().to_string(), std::fs::read(path).unwrap());
        let mut session = Session::new(Arc::new(source), String::new());
        session.apply(gcndbg_sessions::Command::Configure(Options { cpu: Some(cpu.into()), ..Options::default() }));
        let worker = Worker { executable: BINARY.into(), time_limit: Duration::from_secs(600) };
        let mut app = App::new(Investigation::new(worker, session, true), Launch::default());
        let mut terminal = Terminal::new(TestBackend::new(200, 50)).unwrap();
        let mut keys = Vec::new();
        let mut press = |app: &mut App, key: KeyCode| {
            keys.push(seconds(|| {
                app.handle(Event::Key(key.into()));
                app.tick();
                terminal.draw(|frame| app.draw(frame)).unwrap();
            }));
        };
        // Keys are timed while the steps stream in, too.
        while app.investigation().is_compiling() {
            press(&mut app, KeyCode::Down);
            std::thread::sleep(Duration::from_millis(30));
        }
        app.settle();

        let compilation = &app.investigation().recording().compilation;
        let steps = compilation.len();
        let spread = |wanted: fn(gcndbg_passes::StepRef) -> bool, count: usize| {
            let ids: Vec<_> = compilation
                .steps()
                .filter(|&step| step.ending().changed && wanted(step))
                .map(|step| step.id())
                .collect();
            ids.iter().step_by(ids.len().div_ceil(count).max(1)).cloned().collect::<Vec<_>>()
        };
        let (passes, combines) =
            (spread(|step| step.kind().is_pass(), 30), spread(|step| step.kind().is_combine(), 30));
        let mut openings = Vec::new();
        for id in passes.iter().chain(&combines) {
            openings.push(seconds(|| {
                app.go_to(id.clone());
                app.settle();
            }));
            [KeyCode::PageDown, KeyCode::Char('a'), KeyCode::Char('a')]
                .into_iter()
                .for_each(|key| press(&mut app, key));
            app.settle();
        }
        app.go_to(combines[combines.len() / 2].clone());
        app.settle();
        let follow = seconds(|| {
            press(&mut app, KeyCode::Enter);
            app.settle();
        });
        // Walk the DAG, search the GCN, and type into the finder and the count of combines.
        for keys in ["\thhlJ1+++jjjkkk>>><<<", "\t/v_perm\nnnN\t", "fsimplify\x1b", "#shl\x1b"] {
            let named = [('\t', KeyCode::Tab), ('\n', KeyCode::Enter), ('\x1b', KeyCode::Esc)];
            for key in keys.chars() {
                press(
                    &mut app,
                    named.iter().find(|(name, _)| *name == key).map_or(KeyCode::Char(key), |(_, code)| *code),
                );
                app.settle();
            }
        }
        app.go_to(combines[combines.len() / 2].clone());
        let toggle = seconds(|| {
            press(&mut app, KeyCode::Char(' '));
            while app.investigation().outcome().is_none() {
                std::thread::sleep(Duration::from_millis(1));
                app.tick();
            }
        });
        Self { steps, toggle, follow, keys, openings }
    }
}
