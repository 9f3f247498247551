//! A workgroup's run of the final code, as a [`RecordedRun`] for each of its waves.

use gcndbg_exec::history::{Area, AreaKind, End, MOST_MEGABYTES, Register, StepId, View};
use gcndbg_exec::work_item_in_words;
use gcndbg_isa::expression;
use gcndbg_sessions::run::CodeRun;
use gcndbg_sessions::{RunPlace, Runner};

use super::RecordedRun;
use super::table::{Lanes, Origin, Row, Table};
use super::wave_state::{Watched, WaveState};
use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::request::Request;
use crate::describe;

pub struct Workgroup {
    run: CodeRun,
    /// For each wave, those that it uses.
    registers: Vec<Vec<Register>>,
}

impl Workgroup {
    pub fn new(run: CodeRun) -> Self {
        Self { registers: (0..run.history.waves.len()).map(|wave| run.history.registers(wave)).collect(), run }
    }

    pub fn waves_in_launch(&self) -> usize {
        self.run.history.waves_in_launch
    }

    /// The runner's position in the workgroup.
    fn wave(&self, runner: &Runner) -> Option<usize> {
        let Runner::Wave { number, .. } = runner else { return None };
        (*number)?.checked_sub(self.run.history.first_wave).filter(|&wave| wave < self.run.history.waves.len())
    }

    fn steps(&self, place: &RunPlace) -> &[StepId] {
        self.wave(&place.runner).map_or(&[], |wave| &self.run.history.waves[wave].steps)
    }

    fn place_of(&self, step: StepId, lane: usize) -> RunPlace {
        let history = &self.run.history;
        let number = Some(history.first_wave + history.steps[step].wave);
        RunPlace {
            runner: Runner::Wave { kernel: self.run.kernel.clone(), number },
            taken: Some(history.taken_before(step)),
            lane,
        }
    }

    /// How far the wave of `other` has come when it runs the line of `place` for as many times, or for its last.
    pub fn same_visit(&self, place: &RunPlace, other: &RunPlace) -> Option<usize> {
        let history = &self.run.history;
        let step = *self.steps(place).get(place.taken?)?;
        let line = history.steps[step].line;
        let visit = history.visits(self.wave(&place.runner)?, line).position(|own| own == step)?;
        history.visits(self.wave(&other.runner)?, line).take(visit + 1).last().map(|step| history.taken_before(step))
    }

    /// Offers each area, and then asks for an offset. The one that the instruction goes to is suggested.
    pub fn ask_what_to_watch(&self, place: &RunPlace) -> Request {
        let history = &self.run.history;
        let step = place.taken.and_then(|taken| self.steps(place).get(taken));
        let accessed = step.and_then(|&step| history.steps[step].addresses(place.lane).next());
        let accessed = accessed.and_then(|address| history.place(address));
        let wave = self.wave(&place.runner);
        let is_offered = |area: &&Area| match area.kind {
            AreaKind::Scratch(own) => Some(own) == wave,
            AreaKind::Other => false,
            _ => true,
        };
        let mut areas: Vec<_> = history.areas().filter(is_offered).collect();
        areas.sort_by_key(|area| accessed.is_none_or(|(own, _)| own.kind != area.kind));
        let item = |area: &Area| {
            let offset = accessed.filter(|(own, _)| own.kind == area.kind).map_or(0, |(_, offset)| offset & !3);
            let kind = area.kind.clone();
            let watch = move |typed: &str| match expression::integer(typed.trim()) {
                Some(offset) => Request::Watch(Some(Watched { area: kind.clone(), offset })),
                None => Request::complain("An offset is a number of bytes, as in 64 or 0x40."),
            };
            let prompt = Overlay::prompt(&format!("Show {} from this offset", area.kind), &offset.to_string(), watch);
            Item::new(&area.kind.to_string(), "", prompt.into())
        };
        let none = Item::new("no memory", "", Request::Watch(None));
        Overlay::pick("Show memory", areas.into_iter().map(item).chain([none]).collect()).into()
    }

    fn end_in_words(&self, last: Option<StepId>) -> String {
        let history = &self.run.history;
        match &history.end {
            _ if last.is_some_and(|last| history.inst(last).ends_wave()) => "The wave has ended.".into(),
            End::Finished => "The wave has ended.".into(),
            End::Stopped(why) => format!("The run stops: {why}."),
            End::Cut => format!("The record ends here, at {MOST_MEGABYTES} MB."),
        }
    }
}

impl RecordedRun for Workgroup {
    fn has(&self, runner: &Runner) -> bool {
        matches!(runner, Runner::Wave { kernel, .. } if *kernel == self.run.kernel) && self.wave(runner).is_some()
    }

    fn failure(&self) -> Option<RunPlace> {
        self.run.failure.as_ref().map(|failure| self.place_of(failure.step, failure.lane))
    }

    fn settled(&self, place: &RunPlace) -> Result<RunPlace, String> {
        let history = &self.run.history;
        let Runner::Wave { number: Some(number), .. } = place.runner else {
            let start = || (!history.steps.is_empty()).then(|| self.place_of(0, 0));
            return self.failure().or_else(start).ok_or_else(|| self.end_in_words(None));
        };
        self.wave(&place.runner).ok_or_else(|| format!("the run ends before wave {number} begins"))?;
        Ok(RunPlace {
            runner: Runner::Wave { kernel: self.run.kernel.clone(), number: Some(number) },
            taken: Some(place.taken.unwrap_or(0).min(self.length(place))),
            lane: place.lane.min(history.subtarget.wave_size - 1),
        })
    }

    fn length(&self, place: &RunPlace) -> usize {
        self.steps(place).len()
    }

    fn line(&self, place: &RunPlace, taken: usize) -> Option<usize> {
        self.steps(place).get(taken).map(|&step| self.run.history.steps[step].line - 1)
    }

    fn title(&self, place: &RunPlace) -> String {
        let history = &self.run.history;
        let wave = self.wave(&place.runner).unwrap_or(0);
        let work_item =
            history.waves[wave].work_items.get(place.lane).map(|id| format!(", {}", work_item_in_words(id)));
        format!(
            "Wave {}, {}{}",
            history.first_wave + wave,
            self.run.workgroup_in_words(),
            work_item.unwrap_or_default()
        )
    }

    fn table(&self, place: &RunPlace, view: View, watched: Option<&Watched>) -> Table {
        let history = &self.run.history;
        let wave = self.wave(&place.runner).unwrap_or(0);
        let taken = place.taken.unwrap_or(0);
        let moment = history.moment(wave, taken);
        let exec = history.special_registers(wave, moment).exec;
        let state = WaveState {
            history,
            wave,
            moment,
            step: self.steps(place).get(taken).copied(),
            previous: taken.checked_sub(1).and_then(|last| self.steps(place).get(last).copied()),
            lanes: Lanes { subtarget: history.subtarget, view, exec, selected: place.lane },
        };
        let mut rows = state.step.map(|step| state.own_rows(step)).unwrap_or_default();
        let own_rows = rows.len();
        rows.extend(watched.into_iter().flat_map(|watched| state.watched_rows(watched)));
        rows.push(Row::heading("All registers".into()));
        rows.extend(self.registers[wave].iter().map(|&register| state.register_row(' ', register, moment)));

        let failure = self.run.failure.as_ref().filter(|failure| Some(failure.step) == state.step);
        let news = match state.step {
            None => self.end_in_words(state.previous),
            Some(step) => state.news(step, failure),
        };
        let status = vec![describe::wave_state(history, wave, moment).join("  "), news];
        Table { status, rows, own_rows, lanes: Some(state.lanes) }
    }

    fn last_write(&self, place: &RunPlace, origin: &Origin) -> Option<RunPlace> {
        let history = &self.run.history;
        let wave = self.wave(&place.runner)?;
        let moment = history.moment(wave, place.taken?);
        match *origin {
            Origin::Register(register) => {
                Some(self.place_of(history.last_write(wave, register, place.lane, moment)?, place.lane))
            }
            Origin::Memory(address) => {
                let store = history.last_store(address, moment)?;
                Some(self.place_of(store, history.steps[store].lane_at(address)?))
            }
            Origin::Step(_) => None,
        }
    }

    fn workgroup(&self) -> Option<&Workgroup> {
        Some(self)
    }
}
