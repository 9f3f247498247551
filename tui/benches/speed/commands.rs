//! The commands, beside what is used without them.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::BINARY;
use crate::inputs::WRONG_CODE;
use crate::measure::{fastest_of, megabytes, quiet, run, run_with_timeout};

/// In seconds, but for the memory.
pub struct Times {
    pub llc: f64,
    pub recording: f64,
    pub printing: f64,
    /// Of llc, and of the recording.
    pub megabytes: [f64; 2],
    pub stock_bisection: f64,
    pub bisection: f64,
    pub blame: f64,
}

impl Times {
    pub fn measure(module: &Path, launch: &Path, cpu: &str) -> Self {
        let tool = |program: &str, arguments: &[&str]| {
            let mut command = quiet(program);
            command.args(arguments).arg(module).arg(format!("-mcpu={cpu}"));
            command
        };
        let judge = format!("! grep -q {WRONG_CODE} {{asm}}");
        let assembly = module.with_extension("s").display().to_string();
        let llc = |flag: &str| tool("llc-22", &[flag, "-o", &assembly]);
        let recording = || tool(BINARY, &["steps", "--json"]);
        let [plain, recorded] = fastest_of([&|| run(&mut llc("-O2")), &|| run(&mut recording())]);
        let [printing, stock_bisection, bisection, blame] = fastest_of([
            &|| run_with_timeout(&mut llc("-print-after-all")),
            &|| stock_bisection(llc, &judge.replace("{asm}", &assembly)),
            &|| run(&mut tool(BINARY, &["bisect", "--run", &judge])),
            &|| run(tool(BINARY, &["blame", "--json"]).arg("--launch").arg(launch)),
        ]);
        let megabytes = [llc("-O2"), recording()].map(|mut command| megabytes(&mut command));
        Self { llc: plain, recording: recorded, printing, megabytes, stock_bisection, bisection, blame }
    }
}

/// A binary search on the `dagcombine` counter, in which a crash counts as good.
fn stock_bisection(llc: impl Fn(&str) -> Command, judge: &str) {
    let counters =
        String::from_utf8(llc("-print-debug-counter").stderr(Stdio::piped()).output().unwrap().stderr).unwrap();
    let count = counters.split("dagcombine").nth(1).unwrap().split(['{', ',']).nth(1).unwrap();
    let mut good = 0;
    let mut bad = count.parse::<u64>().unwrap();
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
