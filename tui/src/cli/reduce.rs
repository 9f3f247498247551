//! `gcndbg reduce`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use gcndbg_exec::LaunchPlan;
use gcndbg_passes::Source;
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::reduce::Fault;
use gcndbg_sessions::{Command, Investigation};
use serde_json::json;

use super::options::{CheckOptions, Compile};
use super::{CannotTell, Status, blame, open, output};

pub fn run(compile: &Compile, check: &CheckOptions, path: &Path) -> Result<Status> {
    let is_input = path
        .canonicalize()
        .is_ok_and(|path| compile.file.as_ref().is_some_and(|file| file.canonicalize().is_ok_and(|file| file == path)));
    ensure!(!is_input, "{} is the input, which is left as it is: give another name", path.display());
    let (mut investigation, blame) = blamed(compile, check)?;
    let fault =
        Fault::of(&investigation, &blame).ok_or_else(|| anyhow!("there is no fault to keep. {}", blame.headline()))?;
    open::save_if_asked(compile, &mut investigation)?;
    output::tell(&format!("{} Reducing…", blame.headline()));
    let reduced = fault.reduce(investigation.session().source(), path).map_err(|why| anyhow!(why))?;

    // Inputs that are generated for the smaller kernel may miss the fault.
    let is_generated = !investigation.session().criteria().launch.as_ref().is_some_and(LaunchPlan::is_whole);
    let generated = blame.check.worst.launch.as_ref().filter(|_| is_generated);
    let launch_path = generated.map(|_| path.with_extension("launch.toml"));
    generated.zip(launch_path.as_ref()).map_or(Ok(()), |(launch, path)| gcndbg_sessions::write_launch(launch, path))?;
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

/// For `llvm-reduce`, to which 0 means that the module will do.
pub fn answer(fault: &Path, module: &Path) -> Result<Status> {
    let fault: Fault = serde_json::from_slice(&std::fs::read(fault)?)?;
    Ok(if fault.is_in(Source::new("candidate", std::fs::read(module)?)) { Status::Done } else { Status::Negative })
}
