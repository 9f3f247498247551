//! Compiles a session, with or without a recording, and tells the user what LLVM and the toggles have to say of that.

use std::sync::Arc;

use anyhow::{Result, bail};
use gcndbg_driver::protocol::{Event, Goal, Target};
use gcndbg_driver::{Cancel, Compiler, Outcome};
use gcndbg_passes::{FailureKind, Options, Source};
use gcndbg_sessions::{Checkpoints, Investigation, Recording, Session, Setup};

use super::open::{investigation, worker};
use super::options::Compile;
use super::output::tell;
use super::{CannotTell, save};

/// Compiles without recording, unless `--save` or a failure needs a recording.
pub fn compiled(compile: &Compile, session: Session) -> Result<Outcome> {
    if compile.save.is_none() {
        let options = &session.setup().options;
        let mut target = None;
        let compiler = Compiler::new(worker(&compile.general), Arc::clone(session.source()), options.clone());
        let outcome =
            compiler.run(compiler.job(Goal::Assembly, session.setup().toggles()), &Cancel::default(), |event| {
                if let Event::Prepared(prepared) = event {
                    target = Some(prepared);
                }
            })?;
        // Only a recording knows the node that LLVM failed in, but that is not worth waiting out the time limit twice.
        let is_worth_recording =
            outcome.as_ref().is_err_and(|failure| !matches!(failure.kind, FailureKind::Limit | FailureKind::Killed));
        if !is_worth_recording {
            review(compile, session.source(), options, target.as_ref(), &outcome, &compile.setup.skip)?;
            return Ok(outcome);
        }
    }
    compiled_and_recorded(compile, session)
}

pub fn compiled_and_recorded(compile: &Compile, session: Session) -> Result<Outcome> {
    let mut investigation = recorded(compile, session, Checkpoints::None)?;
    save::if_asked(compile, &mut investigation)?;
    Ok(investigation.outcome().expect("the compilation has ended").clone())
}

/// Records the compilation. It is an error if that cannot begin, but not if LLVM fails on the way.
pub fn recorded(compile: &Compile, session: Session, checkpoints: Checkpoints) -> Result<Investigation> {
    let mut investigation = investigation(compile, session, checkpoints);
    record(compile, &mut investigation)?;
    Ok(investigation)
}

/// Like `recorded`, for work with the built-in judge.
pub fn recorded_to_judge(compile: &Compile, session: Session) -> Result<Investigation> {
    let mut investigation = investigation(compile, session, Checkpoints::Leave);
    let _preparation = investigation.prepare_judge();
    record(compile, &mut investigation)?;
    Ok(investigation)
}

fn record(compile: &Compile, investigation: &mut Investigation) -> Result<()> {
    while investigation.is_compiling() {
        investigation.advance(true);
    }
    review_recording(compile, investigation.session(), investigation.recording(), &compile.setup.skip)
}

/// Fails if a finished recording could not begin, and otherwise does what `review` does.
pub fn review_recording(compile: &Compile, session: &Session, recording: &Recording, asked: &[String]) -> Result<()> {
    match recording.result.as_ref().expect("the compilation has ended") {
        Ok(outcome) => {
            review(compile, session.source(), &recording.setup.options, recording.target.as_ref(), outcome, asked)
        }
        Err(error) => bail!("{error}"),
    }
}

/// Passes on the notes and LLVM's warnings, and refuses a skip in `asked` that can never turn anything off.
pub fn review(
    compile: &Compile,
    source: &Arc<Source>,
    options: &Options,
    target: Option<&Target>,
    outcome: &Outcome,
    asked: &[String],
) -> Result<()> {
    target.iter().flat_map(|target| &target.notes).for_each(|note| tell(&format!("note: {note}")));
    let Ok(output) = outcome else { return Ok(()) };
    tell(&output.log);
    if !output.unmatched.is_empty() {
        let setup = Setup { options: options.clone(), ..Setup::default() }.untoggled();
        let untoggled = Recording::make(&worker(&compile.general), source, setup, false, &Cancel::default());
        for id in &output.unmatched {
            match untoggled.compilation.find(id) {
                None if asked.contains(id) && options.workarounds.is_empty() => {
                    bail!("--skip {id} matches no step: `gcndbg steps` lists their ids")
                }
                Some(step) if !step.ending().optional => bail!("--skip {id}: LLVM cannot do without this step"),
                _ => {}
            }
        }
    }
    output.warnings().for_each(|warning| tell(&format!("warning: {warning}")));
    Ok(())
}

/// Fails with "cannot tell" where the machine or a limit has stopped the compilation.
pub fn require_conclusive(investigation: &Investigation) -> Result<()> {
    match investigation.recording().failure() {
        Some(failure) if !failure.is_llvms() => bail!(CannotTell(failure.to_string())),
        _ => Ok(()),
    }
}
