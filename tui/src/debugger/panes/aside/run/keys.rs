//! What the keys do in a run.

use gcndbg_exec::history::View;
use gcndbg_sessions::{Command, Investigation, RunPlace, Runner};

use super::{RunView, go_in_run};
use crate::debugger::request::Request;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunKey {
    Step { forward: bool },
    Continue { forward: bool },
    ToLine,
    ToFailure,
    ToLastWrite,
    Return,
    Breakpoint,
    Runner { next: bool },
    Lane { next: bool },
    NextType,
    Watch,
}

impl RunView {
    /// `line` is the one at the listing's cursor.
    pub fn perform(&mut self, key: RunKey, line: usize, investigation: &mut Investigation) -> Request {
        let moved = match key {
            RunKey::Runner { next } => self.other_runner(next, investigation).map_err(String::from),
            RunKey::Breakpoint => return self.toggle_breakpoint(line, investigation),
            RunKey::Watch => {
                let workgroup = self.shown().and_then(|(run, place)| Some(run.workgroup()?.ask_what_to_watch(place)));
                return workgroup.unwrap_or_else(|| Request::say("Memory is shown in a run of the final code."));
            }
            RunKey::NextType => {
                self.view = (self.view + 1) % View::ALL.len();
                return Request::Nothing;
            }
            RunKey::Return => {
                let Some((place, row)) = self.earlier_places.pop() else {
                    return Request::say("`o` has not been used.");
                };
                self.viewport.cursor = row;
                self.is_cursor_restored = true;
                go_in_run(Some(place), investigation);
                return Request::Nothing;
            }
            _ => self.moved(key, line, investigation),
        };
        let place = match moved {
            Ok(place) => place,
            Err(why) => return Request::say(why),
        };
        if key == RunKey::ToLastWrite {
            self.earlier_places.extend(self.place.clone().map(|place| (place, self.viewport.cursor)));
        }
        let keeps_row = matches!(key, RunKey::Lane { .. } | RunKey::Runner { .. });
        let is_row_outdated = self.is_cursor_restored || self.viewport.cursor < self.own_rows;
        if key == RunKey::ToLastWrite || (is_row_outdated && !keeps_row) {
            self.viewport.cursor = 0;
        }
        go_in_run(Some(place), investigation);
        Request::Nothing
    }

    /// Where a key leads within the recorded run. An error says why it leads nowhere.
    fn moved(&self, key: RunKey, line: usize, investigation: &Investigation) -> Result<RunPlace, String> {
        let run = self.run().ok_or("There is no run yet.")?;
        // The screen may lag behind keys that were typed ahead.
        let place = run.settled(investigation.session().position().run.as_ref().ok_or("There is no run.")?)?;
        let now = place.taken.unwrap_or(0);
        let end = run.length(&place);
        let breakpoints = self.breakpoints(investigation);
        let is_breakpoint = |&taken: &usize| {
            run.line(&place, taken).zip(breakpoints).is_some_and(|(line, lines)| lines.contains(&(line + 1)))
        };
        let taken = match key {
            RunKey::Step { forward: true } => {
                Some(now + 1).filter(|&next| next <= end).ok_or("This is the end of the run.")?
            }
            RunKey::Step { forward: false } => now.checked_sub(1).ok_or("This is the start of the run.")?,
            RunKey::Continue { forward: true } => (now + 1..end).find(is_breakpoint).unwrap_or(end),
            RunKey::Continue { forward: false } => (0..now).rfind(is_breakpoint).unwrap_or(0),
            RunKey::ToLine => {
                let is_at_line = |&taken: &usize| run.line(&place, taken) == Some(line);
                let visit = (now + 1..end).find(is_at_line).or((0..=now).rfind(is_at_line));
                visit.ok_or_else(|| format!("It never runs line {}.", line + 1))?
            }
            RunKey::ToFailure => return Ok(run.failure().ok_or("Nothing is known to go wrong in this run.")?),
            RunKey::ToLastWrite => {
                let table = run.table(&place, View::Hex, self.watched.as_ref());
                let row = table.rows.get(self.viewport.cursor).filter(|row| row.origin.is_some());
                let row = row.ok_or("Select a register or some memory first.")?;
                let writer = row.origin.as_ref().and_then(|origin| run.last_write(&place, origin));
                return writer.ok_or_else(|| format!("No instruction has written {} before this.", row.label));
            }
            RunKey::Lane { next } => return Ok(RunPlace { lane: stepped(place.lane, next).unwrap_or(0), ..place }),
            _ => now,
        };
        Ok(RunPlace { taken: Some(taken), ..place })
    }

    /// Another wave stands at the same visit of the same line, if it has that. Another work-item has come as far.
    fn other_runner(&self, next: bool, investigation: &Investigation) -> Result<RunPlace, &'static str> {
        let mut place = investigation.session().position().run.clone().ok_or("There is no run.")?;
        let workgroup = self.run().and_then(|run| run.workgroup());
        let earlier = place.clone();
        match &mut place.runner {
            Runner::Wave { number, .. } => {
                let exists = |other: &usize| workgroup.is_none_or(|workgroup| *other < workgroup.waves_in_launch());
                let other = number.and_then(|number| stepped(number, next)).filter(exists);
                *number = Some(other.ok_or("There is no wave that way.")?);
            }
            Runner::WorkItem(axes) => {
                let x = axes.first_mut().ok_or("There is no work-item that way.")?;
                *x = stepped(*x as usize, next).ok_or("There is no work-item that way.")? as u32;
            }
        }
        let same_visit = workgroup.and_then(|workgroup| workgroup.same_visit(&earlier, &place));
        Ok(RunPlace { taken: same_visit.or(place.taken), ..place })
    }

    fn toggle_breakpoint(&self, line: usize, investigation: &Investigation) -> Request {
        let Some(id) = self.listing_id(investigation) else { return Request::say("There is no run yet.") };
        let mut position = investigation.session().position().clone();
        let lines = position.breakpoints.entry(id).or_default();
        if !lines.remove(&(line + 1)) {
            lines.insert(line + 1);
        }
        position.breakpoints.retain(|_, lines| !lines.is_empty());
        Command::Go(position).into()
    }
}

fn stepped(number: usize, is_up: bool) -> Option<usize> {
    if is_up { number.checked_add(1) } else { number.checked_sub(1) }
}
