//! Watching a replay.

use gcndbg_sessions::Replay;

use super::App;

impl App {
    pub(super) fn replay_next(&mut self) {
        let Some(replay) = &mut self.replay else { return };
        if replay.is_waiting() {
            return self.say("The last action is still at work.");
        }
        replay.apply_next(&mut self.investigation);
        self.return_to_place();
    }

    /// Returns whether a result has been compared.
    pub(super) fn follow_replay(&mut self) -> bool {
        self.replay.as_mut().is_some_and(|replay| replay.compare(&self.investigation))
    }
}

pub fn banner(replay: &Replay) -> String {
    let so_far = match &replay.difference {
        Some(first) => format!("command {} differs: {}", first.position, first.what.lines().next().unwrap_or_default()),
        None if replay.is_waiting() => "at work…".into(),
        None if replay.disturbance.is_some() => "cannot tell, since the compilation was stopped".into(),
        None if !replay.notes.is_empty() => "the same code, which this gcndbg judges otherwise".into(),
        None => "same as recorded".into(),
    };
    let (next, (done, all)) =
        (replay.upcoming().map_or("That was the last.".into(), |next| format!("Next: {next}")), replay.progress());
    format!("Replay, {done} of {all}: {so_far}. {next}")
}
