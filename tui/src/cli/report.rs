//! `gcndbg report`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use gcndbg_driver::Cancel;
use gcndbg_driver::protocol::Goal;
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::{Assembly, Options, Source};
use gcndbg_sessions::blame::{Blame, Cause};
use gcndbg_sessions::reduce::Fault;
use gcndbg_sessions::{CatalogueEntry, Command, Effect, Investigation, Judge, Session, Setup, disk};
use serde_json::json;

use super::issue::{self, CODE, FILES, Findings, ISSUE, LAUNCH, MODULE, TEST};
use super::options::{CheckOptions, Compile};
use super::{Status, blame, open, output, reduce};

/// The stem of the module while it is being reduced.
const PARTIAL: &str = "partly-reduced";

pub fn run(compile: &Compile, check: &CheckOptions, folder: &Path, reduces: bool) -> Result<Status> {
    for path in FILES.map(|name| folder.join(name)) {
        ensure!(
            !path.exists(),
            "{} exists, and may have been edited: remove it, or give another folder",
            path.display()
        );
    }
    let (mut original, blamed) = reduce::blamed(compile, check)?;
    let findings = match original.session().setup().options.asm.clone() {
        Some(assembly) => of_given_code(compile, &mut original, blamed, assembly)?,
        None => {
            let partial = reduces.then(|| disk::unused_name(&folder.join(PARTIAL), "ll"));
            let Some(findings) = of_compilation(compile, &mut original, &blamed, partial.as_deref())? else {
                return Ok(Status::Interrupted);
            };
            write(compile, &findings, folder)?;
            partial.iter().for_each(|module| remove_partial(module));
            return Ok(Status::Done);
        }
    };
    write(compile, &findings, folder).map(|()| Status::Done)
}

/// Puts the launch beside the module that is about to be reduced, so that an interruption leaves a whole case.
fn prepare_partial(blamed: &Blame, partial: &Path) -> Result<()> {
    let folder = partial.parent().unwrap_or(partial);
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    if let Some(launch) = &blamed.check.worst.launch {
        gcndbg_sessions::write_launch(launch, &reduce::launch_beside(partial))?;
    }
    Ok(())
}

fn remove_partial(module: &Path) {
    let launch = reduce::launch_beside(module);
    for path in [module, &launch, &launch.with_extension("npz")] {
        // Not each of them is always there.
        let _ = std::fs::remove_file(path);
    }
}

/// With no compiler there is nothing to reduce or to bisect, so the report holds the code itself.
fn of_given_code(
    compile: &Compile,
    original: &mut Investigation,
    blame: Arc<Blame>,
    assembly: Arc<Assembly>,
) -> Result<Findings> {
    ensure!(matches!(blame.cause, Cause::NoSteps), "there is no fault to report. {}", blame.headline());
    open::save_if_asked(compile, original)?;
    let module = Source::new(MODULE, original.session().source().bytes.clone());
    let flags = original.recording().meaningful_flags();
    Ok(Findings { blame: Some(blame), given: Some((assembly, flags)), ..Findings::new(module.into(), original) })
}

/// Reduces if there is a `partial` file to do it in. Returns nothing after a signal.
fn of_compilation(
    compile: &Compile,
    original: &mut Investigation,
    blamed: &Blame,
    partial: Option<&Path>,
) -> Result<Option<Findings>> {
    let fault = Fault::of(original, blamed);
    // Another judge may have seen a fault that the built-in one cannot.
    let bisected = original.bisection().is_some().then(|| blame::bisect(original)).flatten();
    let bisected = bisected
        .filter(|report| matches!(report.finding, Finding::Culprits(_) | Finding::Range { .. } | Finding::NotOptional));
    ensure!(fault.is_some() || bisected.is_some(), "there is no fault to report. {}", blamed.headline());
    open::save_if_asked(compile, original)?;

    let (session, worker) = (original.session(), open::worker(&compile.general));
    let options = Options { passes: None, workarounds: Vec::new(), ..session.setup().options.clone() };
    let whole =
        Setup { options, ..Setup::default() }.compile(&worker, session.source(), Goal::Text, &Cancel::default())?;
    // A judge's marks hold for the assembly of just this module.
    let whole = whole.map_err(|failure| anyhow!("{failure}"))?.code;
    let mut module = if fault.is_some() { issue::without_local_names(&whole) } else { session.source().bytes.clone() };
    if let Some((fault, partial)) = fault.as_ref().zip(partial) {
        prepare_partial(blamed, partial)?;
        match reduce::shrink(fault, blamed, session.source(), partial) {
            Ok(Some(reduced)) => module = issue::without_local_names(&reduced),
            Ok(None) => return Ok(None),
            Err(why) => output::tell(&format!("warning: the IR is reported as it is: {why}")),
        }
    }
    let module = Arc::new(Source::new(MODULE, module));
    let catalogue = compile.setup.catalogue()?;
    let mut findings = Findings::new(Arc::clone(&module), original);
    match fault {
        Some(mut fault) => {
            // An input that is generated for the smaller kernel is smaller too.
            let launch = std::mem::replace(&mut fault.criteria.launch, session.criteria().launch.clone());
            if session.criteria().has_arguments() || !fault.is_in(Source::clone(&module)) {
                fault.criteria.launch = launch;
            }
            let mut session = Session::new(module, gcndbg_llvm::llvm_version());
            session.apply(Command::Configure(fault.setup.options));
            fault
                .setup
                .skips
                .into_iter()
                .map(Command::Skip)
                .chain([Command::Check(fault.criteria)])
                .for_each(|command| session.apply(command));
            examine(Investigation::new(worker, session, true), &catalogue.entries, &mut findings)?;
        }
        None => {
            let mut again = Investigation::new(worker, session.with_module(module), true);
            findings.bisection = blame::bisect(&mut again);
        }
    }
    Ok(Some(findings))
}

/// Writes all of the files or none.
fn write(compile: &Compile, findings: &Findings, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let launch = findings.launch().map(|launch| gcndbg_sessions::launch_files(launch, &folder.join(LAUNCH)));
    let launch = launch.transpose()?.unwrap_or_default();
    let launch_text = launch.last().map(|(_, text)| String::from_utf8_lossy(text));
    let texts = [
        (ISSUE, Some(findings.issue(launch_text.as_deref()).into_bytes())),
        (MODULE, Some(findings.module.bytes.clone())),
        (TEST, findings.lit_test()),
        (CODE, findings.given.as_ref().map(|(assembly, _)| assembly.text.clone().into_bytes())),
    ];
    let mut files: Vec<_> = texts.into_iter().filter_map(|(name, text)| Some((folder.join(name), text?))).collect();
    files.splice(2..2, launch);
    disk::replace_all(&files)?;
    let written: Vec<_> = files.into_iter().map(|(path, _)| path).collect();
    if compile.general.json {
        output::print_json(&json!({ "files": written, "llc": findings.command() }));
    } else {
        output::print(&written.iter().map(|path| format!("Wrote {}\n", path.display())).collect::<String>());
    }
    Ok(())
}

/// All that the report says is found anew on the module that it holds.
fn examine(mut investigation: Investigation, entries: &[CatalogueEntry], findings: &mut Findings) -> Result<()> {
    investigation.settle();
    findings.blame = Some(blame::find(&mut investigation, false)?);
    findings.bisection = blame::bisect(&mut investigation);
    let mut trials = investigation
        .try_workarounds(Judge::Check, entries.iter().map(CatalogueEntry::workaround).collect(), None)
        .context("there is no code")?;
    while trials.advance(true) {}
    let cures = trials.attempts.iter().filter(|attempt| attempt.effect == Effect::Fixes);
    findings.cures = cures.filter_map(|cure| entries.iter().find(|entry| entry.name == cure.name)).cloned().collect();
    Ok(())
}
