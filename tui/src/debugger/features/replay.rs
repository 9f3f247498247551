//! Watching a replay, one command for each key. The `Replay` itself knows how far it has come.

use gcndbg_sessions::{Investigation, Replay};

use crate::debugger::panes::Panes;
use crate::debugger::request::Request;

pub fn apply_next(replay: Option<&mut Replay>, panes: &mut Panes, investigation: &mut Investigation) -> Request {
    let Some(replay) = replay else { return Request::Nothing };
    if replay.is_waiting() {
        return Request::say("The last action is still at work.");
    }
    replay.apply_next(investigation);
    panes.return_to_place(investigation);
    Request::Nothing
}

/// How the replay has gone so far, and what comes next.
pub fn banner(replay: &Replay) -> String {
    let so_far = match &replay.difference {
        Some(first) => format!("command {} differs: {}", first.position, first.what.lines().next().unwrap_or_default()),
        None if replay.is_waiting() => "at work…".into(),
        None if replay.disturbance.is_some() => "cannot tell, since the compilation was stopped".into(),
        None if !replay.notes.is_empty() => "the same code, which this gcndbg judges otherwise".into(),
        None => "same as recorded".into(),
    };
    let next = replay.upcoming().map_or("That was the last.".into(), |next| format!("Next: {next}"));
    let (done, all) = replay.progress();
    format!("Replay, {done} of {all}: {so_far}. {next}")
}
