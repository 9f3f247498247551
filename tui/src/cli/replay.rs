//! `gcndbg replay`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use gcndbg_passes::bisect::Verdict;
use gcndbg_sessions::{Checkpoints, Command, Conversion, Difference, Input, Investigation, Judge, Replay, Session};
use serde_json::{Value, json};

use super::options::General;
use super::{CannotTell, Status, debug, open, output};
use crate::debugger::Startup;

pub fn run(path: &Path, llc: Option<&str>, watch: bool, general: &General) -> Result<Status> {
    let Input::Session(mut session) =
        gcndbg_sessions::read(path, &Conversion::default()).with_context(|| path.display().to_string())?
    else {
        bail!("{} is not a session: save one with --save, or with the w key in the debugger", path.display())
    };
    let llc = llc.map(gcndbg_sessions::compiler_path).transpose()?;
    if let Some(llc) = &llc {
        *session = session.with_compiler(llc.as_deref());
    }
    open::require_trust(&session, path, llc.flatten().as_deref(), general)?;
    let mut replay = Replay::new(Session::clone(&session));
    let checkpoints = if watch { Checkpoints::Leave } else { Checkpoints::None };
    let mut again = replay.investigation(open::worker(general), gcndbg_llvm::llvm_version(), checkpoints);
    if watch {
        return debug::enter(again, Startup { replay: Some(replay), ..Startup::default() });
    }
    replay.finish(&mut again);
    if let Some(why) = replay.disturbance.take() {
        bail!(CannotTell(why));
    }
    let then = session.compiler();
    let now = again.session().compiler();
    ensure!(
        replay.same > 0 || replay.difference.is_some(),
        "{} was saved before any compilation had ended, so there is nothing to compare",
        path.display()
    );
    let has_other_compiler = then != now && again.outcome().is_some();
    let bug = if has_other_compiler { Some(bug_now(&session, general)?) } else { None };
    if general.json {
        output::print_json(&as_json(&replay, bug.map(|(verdict, _)| verdict)));
    } else {
        output::print(&as_text(&replay));
        if let Some((verdict, reason)) = bug {
            let finding = match verdict {
                Verdict::Good => "The bug is not there",
                Verdict::Bad => "The bug is still there",
                Verdict::Unknown => "Cannot tell whether the bug is there",
            };
            output::print(&format!("\nThe session was recorded with {then}. {finding} with {now}:\n{reason}\n"));
        }
    }
    Ok(if replay.difference.is_none() { Status::Done } else { Status::Negative })
}

fn as_json(replay: &Replay, bug: Option<Verdict>) -> Value {
    let bug = bug.map(|verdict| match verdict {
        Verdict::Good => "gone",
        Verdict::Bad => "still-there",
        Verdict::Unknown => "unknown",
    });
    json!({ "same": replay.difference.is_none(), "difference": replay.difference, "notes": replay.notes, "bug": bug })
}

fn as_text(replay: &Replay) -> String {
    let (_, commands) = replay.progress();
    let mut text = match &replay.difference {
        None => format!("Same as recorded: {commands} commands, {} results compared.\n", replay.same),
        Some(first) => format!("Command {} ({}): {}\n", first.position, first.command, first.what),
    };
    for Difference { position, command, what } in &replay.notes {
        text += &format!(
            "\nCommand {position} ({command}) gives the same code, but this gcndbg judges or searches otherwise: {what}\n"
        );
    }
    text
}

/// What the session's own judge says of the code with nothing turned off.
fn bug_now(recorded: &Session, general: &General) -> Result<(Verdict, String)> {
    let judge = match recorded.last_judge() {
        Some(Judge::Run(_)) if !general.trust => {
            return Ok((Verdict::Unknown, "the session's judge is a command, which --trust runs".into()));
        }
        Some(judge @ (Judge::Run(_) | Judge::BadAsm(_) | Judge::Crash)) => judge.clone(),
        _ => Judge::Check,
    };
    let mut session = Session::new(Arc::clone(recorded.source()), String::new());
    session.apply(Command::Configure(recorded.setup().untoggled().options));
    session.apply(Command::Check(Arc::unwrap_or_clone(Arc::clone(recorded.criteria()))));
    let mut investigation = Investigation::new(open::worker(general), session, Checkpoints::None);
    investigation.settle();
    // Trials with no workaround judge just the code as it stands.
    let mut trial = investigation.try_workarounds(judge, Vec::new(), None).context("there is no code")?;
    while trial.advance(true) {}
    trial.end.take().transpose().map_err(Error::msg)?;
    trial.base.take().context("there is no verdict")
}
