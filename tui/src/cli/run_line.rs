//! Takes the options of one of LLVM's tests from its `RUN:` line.

use anyhow::{Context, Result, ensure};
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{RunLine, shell};

use super::options::{Compile, SetupOptions};
use super::output::tell;

/// Adds to `base` the options of the line that `--run-line` picks. By default that is the first, unless a subtarget is
/// chosen already.
pub fn apply(compile: &Compile, source: &Source, mut base: Options) -> Result<Options> {
    if compile.run_line.is_none() && source.run_lines().next().is_none() {
        return Ok(base);
    }
    if compile.run_line.is_some() {
        // A session may have the options of another line, which must not stay.
        base = Options { llc: base.llc, workarounds: base.workarounds, ..Options::default() };
    }
    let lines = RunLine::all_in(source);
    let fallback = RunLine::subtarget_in(source);
    let listed = |(index, line): (usize, &RunLine)| format!("\n  {}  llc {}", index + 1, shell::join(&line.words));
    let list: String = lines.iter().enumerate().map(listed).collect();
    let module_names_subtarget = String::from_utf8_lossy(&source.bytes).contains("\"target-cpu\"=");
    let line = match compile.run_line {
        Some(number) => Some(lines.get(number.get() - 1).with_context(|| {
            format!("--run-line {number}: {} has {} RUN lines that compile for amdgcn{list}", source.name, lines.len())
        })?),
        None if compile.setup.options(&base, &source.bytes)?.cpu.is_some() => None,
        None if module_names_subtarget => lines.first(),
        None => lines.iter().find(|line| line.names_subtarget()).or(fallback.as_ref()),
    };
    let Some(line) = line else { return Ok(base) };

    let command = format!("llc {}", shell::join(&line.words));
    let given = SetupOptions::of_llc(&line.words).with_context(|| format!("the RUN line `{command}`"))?;
    let mut options = given.without_assembly(&base)?;
    let is_safe = options.llvm_flags.iter().all(|flag| gcndbg_sessions::is_safe_flag(flag))
        && options.passes.as_deref().is_none_or(gcndbg_sessions::is_safe_pipeline);
    ensure!(
        is_safe || compile.general.trust,
        "the RUN line `{command}` has flags that are not known to be safe, and may touch files: pass --trust, or give -mcpu \
         and your own flags"
    );
    // The line's flags count as the front end's, so that the user's own can override them.
    options.front_end_flags.append(&mut options.llvm_flags);
    if module_names_subtarget && compile.run_line.is_none() {
        options.cpu = base.cpu;
    }
    let how = if lines.contains(line) {
        "it is compiled as its RUN line says"
    } else {
        "no RUN line has llc compile just this module to the end, so only a subtarget is taken"
    };
    tell(&format!("note: {how}: {command}"));
    if compile.run_line.is_none() && lines.len() > 1 {
        tell(&format!("note: --run-line N picks another:{list}"));
    }
    Ok(options)
}
