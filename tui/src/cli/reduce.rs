//! `gcndbg reduce`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use gcndbg_exec::LaunchPlan;
use gcndbg_passes::Source;
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::reduce::Fault;
use gcndbg_sessions::{Command, Investigation};
use serde_json::json;

use super::interruption::Interruption;
use super::options::{CheckOptions, Compile};
use super::{CannotTell, Status, blame, open, output};

pub fn run(compile: &Compile, check: &CheckOptions, path: &Path) -> Result<Status> {
    open::require_replaceable(compile, path)?;
    let (mut investigation, blame) = blamed(compile, check)?;
    let fault =
        Fault::of(&investigation, &blame).ok_or_else(|| anyhow!("there is no fault to keep. {}", blame.headline()))?;
    open::save_if_asked(compile, &mut investigation)?;
    // Inputs that are generated for the smaller kernel may miss the fault.
    let is_generated = !investigation.session().criteria().launch.as_ref().is_some_and(LaunchPlan::is_whole);
    let launch = blame.check.worst.launch.as_ref().filter(|_| is_generated);
    let launch_path = launch.map(|_| launch_beside(path));
    if let Some(launch) = launch {
        gcndbg_sessions::write_launch(launch, &launch_beside(path))?;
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

/// Where the session's toggles hide the fault, they are taken back.
pub fn blamed(compile: &Compile, check: &CheckOptions) -> Result<(Investigation, Arc<Blame>)> {
    let mut session = open::session(compile)?.session;
    check.apply(&mut session, None)?;
    let mut investigation = open::recorded_to_judge(compile, session)?;
    let mut found = blame::find(&mut investigation, false)?;
    if let Cause::Disturbed(failure) = &found.cause {
        bail!(CannotTell(failure.to_string()));
    }
    let setup = investigation.session().setup().clone();
    if setup.is_toggled() && Fault::of(&investigation, &found).is_none() {
        investigation.apply(Command::Configure(setup.untoggled().options));
        setup.skips.into_iter().for_each(|id| investigation.apply(Command::Unskip(id)));
        investigation.settle();
        found = blame::find(&mut investigation, false)?;
    }
    Ok((investigation, found))
}

pub fn launch_beside(module: &Path) -> PathBuf {
    module.with_extension("launch.toml")
}

/// Returns nothing after a signal, which leaves the best so far in `path`.
pub fn shrink(fault: &Fault, blame: &Blame, source: &Arc<Source>, path: &Path) -> Result<Option<Vec<u8>>> {
    let interruption = Interruption::watch()?;
    output::tell(&format!("{} Reducing…", blame.headline()));
    let reduced = fault.reduce(source, path, || interruption.has_come()).map_err(|why| anyhow!(why))?;
    if reduced.is_none() {
        output::tell(&format!("The smallest module so far is in {}", path.display()));
    }
    Ok(reduced)
}

/// For `llvm-reduce`, to which 0 means that the module will do.
pub fn answer(question: &Path, module: &Path) -> Result<Status> {
    Ok(if gcndbg_sessions::reduce::answer(question, module)? { Status::Done } else { Status::Negative })
}
