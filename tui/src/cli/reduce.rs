//! `gcndbg reduce`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, bail};
use gcndbg_exec::LaunchPlan;
use gcndbg_passes::Source;
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::reduce::{Fault, launch_beside};
use gcndbg_sessions::{Investigation, report};
use serde_json::json;

use super::interruption::Interruption;
use super::options::{CheckOptions, Compile};
use super::{CannotTell, Status, compilation, open, output, save};

pub fn run(compile: &Compile, check: &CheckOptions, path: &Path) -> Result<Status> {
    save::require_replaceable(compile, path)?;
    let (mut investigation, blame) = blamed(compile, check)?;
    if let Some(why) = investigation.recording().setup.options.why_fixed() {
        bail!("each smaller module must be compiled, but {why}");
    }
    let fault =
        Fault::of(&investigation, &blame).ok_or_else(|| anyhow!("there is no fault to keep. {}", blame.headline()))?;
    save::if_asked(compile, &mut investigation)?;
    // Inputs that are generated for the smaller kernel may miss the fault, so the failing one is written beside it.
    let is_generated = !investigation.session().criteria().launch.as_ref().is_some_and(LaunchPlan::is_whole);
    let mut launch_path = None;
    if is_generated && let Some(launch) = &blame.check.worst.launch {
        gcndbg_sessions::write_launch(launch, launch_path.insert(launch_beside(path)))?;
    }
    let Some(reduced) = shrink(&fault, &blame, investigation.session().source(), path)? else {
        return Ok(Status::Interrupted);
    };
    let lines = reduced.iter().filter(|&&byte| byte == b'\n').count();
    if compile.general.json {
        output::print_json(
            &json!({ "output": path, "lines": lines, "launch": launch_path, "culprit": blame.culprit() }),
        );
    } else {
        let launch = launch_path.map_or(String::new(), |path| format!(" It fails on {}.", path.display()));
        output::print(&format!("{} has {lines} lines, and the same culprit.{launch}\n", path.display()));
    }
    Ok(Status::Done)
}

/// Opens the input, and finds its fault.
pub fn blamed(compile: &Compile, check: &CheckOptions) -> Result<(Investigation, Arc<Blame>)> {
    let mut session = open::session(compile)?.session;
    check.apply(&mut session, None)?;
    let mut investigation = compilation::recorded_to_judge(compile, session)?;
    let blame = report::blame_fault(&mut investigation).map_err(Error::msg)?;
    if let Cause::Disturbed(failure) = &blame.cause {
        bail!(CannotTell(failure.to_string()));
    }
    Ok((investigation, blame))
}

/// Reduces the module into `path`. After a signal it returns nothing, and leaves the best so far there.
pub fn shrink(fault: &Fault, blame: &Blame, source: &Arc<Source>, path: &Path) -> Result<Option<Vec<u8>>> {
    let interruption = Interruption::watch()?;
    output::tell(&format!("{} Reducing…", blame.headline()));
    let reduced = fault.reduce(source, path, || interruption.has_come()).map_err(Error::msg)?;
    if reduced.is_none() {
        output::tell(&format!("The smallest module so far is in {}", path.display()));
    }
    Ok(reduced)
}

/// Answers `llvm-reduce`, to which the status 0 means that the module still has the fault.
pub fn answer(question: &Path, module: &Path) -> Result<Status> {
    Ok(if gcndbg_sessions::reduce::answer(question, module)? { Status::Done } else { Status::Negative })
}
