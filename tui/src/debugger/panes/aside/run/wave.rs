//! A workgroup's run of the final code, as a [`Course`] for each of its waves.

use gcndbg_exec::history::{Area, AreaKind, End, History, MOST_MEGABYTES, Register, StepId, View};
use gcndbg_exec::work_item_in_words;
use gcndbg_isa::expression;
use gcndbg_sessions::run::{CodeRun, FailingStep};
use gcndbg_sessions::{RunPlace, Runner};

use super::Course;
use super::table::{Cells, Lanes, Origin, Row, Table};
use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::request::Request;
use crate::describe;

/// How much of some watched memory is shown. A row of scratch has one dword of each lane.
const WATCHED_ROWS: i64 = 16;
const VALUES_IN_A_ROW: i64 = 4;
const MOST_NAMED_AS_WRITTEN: usize = 4;

pub struct Workgroup {
    run: CodeRun,
    /// For each wave, those that it uses.
    registers: Vec<Vec<Register>>,
}

/// Memory that is shown beside the registers.
#[derive(Clone)]
pub struct Watched {
    /// Scratch is always that of the wave on screen.
    area: AreaKind,
    offset: i64,
}

/// One wave at one moment, with what it takes to make its rows.
struct Sight<'a> {
    history: &'a History,
    wave: usize,
    moment: StepId,
    /// The step that is about to run, and the one before.
    step: Option<StepId>,
    previous: Option<StepId>,
    lanes: Lanes,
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

impl Course for Workgroup {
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
        let (wave, taken) = (self.wave(&place.runner).unwrap_or(0), place.taken.unwrap_or(0));
        let moment = history.moment(wave, taken);
        let exec = history.special_registers(wave, moment).exec;
        let sight = Sight {
            history,
            wave,
            moment,
            step: self.steps(place).get(taken).copied(),
            previous: taken.checked_sub(1).and_then(|last| self.steps(place).get(last).copied()),
            lanes: Lanes { subtarget: history.subtarget, view, exec, selected: place.lane },
        };
        let mut rows = sight.step.map(|step| sight.own_rows(step)).unwrap_or_default();
        let own_rows = rows.len();
        rows.extend(watched.into_iter().flat_map(|watched| sight.watched_rows(watched)));
        rows.push(Row::heading("All registers".into()));
        rows.extend(self.registers[wave].iter().map(|&register| sight.register_row(' ', register, moment)));

        let failure = self.run.failure.as_ref().filter(|failure| Some(failure.step) == sight.step);
        let news = match sight.step {
            None => self.end_in_words(sight.previous),
            Some(step) => sight.news(step, failure),
        };
        let status = vec![describe::wave_state(history, wave, moment).join("  "), news];
        Table { status, rows, own_rows, lanes: Some(sight.lanes) }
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

impl Sight<'_> {
    /// Where the instruction goes in memory, and what the last one has written.
    fn news(&self, id: StepId, failure: Option<&FailingStep>) -> String {
        let step = &self.history.steps[id];
        let mut parts = Vec::from_iter(failure.map(|FailingStep { lane, what, .. }| format!("✗ Lane {lane}: {what}.")));
        if let Some(address) = step.addresses(self.lanes.selected).next() {
            let verb = if step.stores() { "Stores to" } else { "Loads from" };
            parts.push(format!("{verb} {}.", self.history.address_in_words(address)));
        }
        let written = self.previous.iter().flat_map(|&previous| self.history.steps[previous].written());
        let written: Vec<_> = written.map(|register| register.to_string()).collect();
        parts.extend(match &written[..] {
            [] => None,
            [first, .., last] if written.len() > MOST_NAMED_AS_WRITTEN => {
                Some(format!("* Just written: {first} to {last}"))
            }
            all => Some(format!("* Just written: {}", all.join(" "))),
        });
        parts.join("  ")
    }

    /// What an instruction reads, and then what it writes. The operands of an MFMA or a WMMA are matrices.
    fn own_rows(&self, id: StepId) -> Vec<Row> {
        let step = &self.history.steps[id];
        let mut rows = self.matrix_rows(id);
        if !rows.is_empty() {
            return rows;
        }
        if !step.stores() {
            rows.extend(self.memory_rows('←', id, id));
        }
        rows.extend(self.history.inputs(id).into_iter().map(|register| self.register_row('←', register, id)));
        rows.extend(step.written().map(|register| self.register_row('→', register, id + 1)));
        if step.stores() {
            rows.extend(self.memory_rows('→', id, id + 1));
        }
        rows
    }

    fn register_row(&self, sign: char, register: Register, moment: StepId) -> Row {
        let held = self.history.held(self.wave, register, moment);
        let high = register.next().filter(|_| self.lanes.view.dwords() > 1);
        let high = high.map(|high| self.history.held(self.wave, high, moment).contents);
        let bits = |lane: usize| {
            let high = high.as_ref().map_or(0, |contents| u64::from(contents[lane]) << 32);
            (held.set_lanes >> lane & 1 == 1).then_some(u64::from(held.contents[lane]) | high)
        };
        let cells = Cells::of_lanes((0..held.contents.len()).map(bits).collect());
        let is_changed = held.writer.is_some() && held.writer == self.previous;
        Row { is_changed, ..Row::new(sign, register, cells, Some(Origin::Register(register))) }
    }

    /// One for each dword that a lane goes to.
    fn memory_rows(&self, sign: char, id: StepId, moment: StepId) -> Vec<Row> {
        let is_per_lane = self.history.inst(id).is_per_lane();
        let lanes = if is_per_lane { self.lanes.subtarget.wave_size } else { 1 };
        let addresses: Vec<Vec<_>> = (0..lanes).map(|lane| self.history.steps[id].addresses(lane).collect()).collect();
        let row = |position: usize| {
            let of_lanes: Vec<_> = addresses.iter().map(|own| own.get(position).copied()).collect();
            self.memory_row(sign, format!("memory {position}"), &of_lanes, Cells::of_lanes, moment)
        };
        (0..addresses.iter().map(Vec::len).max().unwrap_or(0)).map(row).collect()
    }

    fn memory_row(
        &self,
        sign: char,
        label: String,
        addresses: &[Option<u64>],
        cells: fn(Vec<Option<u64>>) -> Cells,
        moment: StepId,
    ) -> Row {
        let bytes = 4 * self.lanes.view.dwords();
        let all = addresses.iter().map(|address| self.history.bytes((*address)?, bytes, moment)).collect();
        let origin = addresses[self.lanes.column_among(addresses.len())].map(Origin::Memory);
        let is_fresh =
            |address: &u64| self.history.last_store(*address, moment).is_some_and(|store| Some(store) == self.previous);
        Row { is_changed: addresses.iter().flatten().any(is_fresh), ..Row::new(sign, label, cells(all), origin) }
    }

    fn matrix_rows(&self, id: StepId) -> Vec<Row> {
        let mut rows = Vec::new();
        for operand in self.history.matrices(id) {
            let size = format!("{}×{}", operand.elements.len() / operand.columns, operand.columns);
            let origin = || Some(Origin::Register(Register::Numbered(operand.registers.nth(0))));
            let heading = format!("{}: {size} of {}, in {}", operand.name, operand.element_type, operand.registers);
            rows.push(Row { origin: origin(), ..Row::heading(heading) });
            let sign = if operand.name == 'D' { '→' } else { '←' };
            for (number, elements) in operand.elements.chunks(operand.columns).enumerate() {
                rows.push(Row::new(
                    sign,
                    format!("{} row {number}", operand.name),
                    Cells::Numbers(elements.into()),
                    origin(),
                ));
            }
        }
        rows
    }

    fn watched_rows(&self, Watched { area, offset }: &Watched) -> Vec<Row> {
        let is_scratch = matches!(area, AreaKind::Scratch(_));
        let kind = if is_scratch { &AreaKind::Scratch(self.wave) } else { area };
        let Some(area) = self.history.areas().find(|area| area.kind == *kind) else { return Vec::new() };
        let wave_size = self.lanes.subtarget.wave_size;
        let size = 4 * self.lanes.view.dwords() as i64;
        let row = |number: i64| {
            let first = offset.wrapping_add(number * if is_scratch { 4 } else { size * VALUES_IN_A_ROW });
            let addresses: Vec<_> = if is_scratch {
                (0..wave_size).map(|lane| Some(area.address(first, lane, wave_size))).collect()
            } else {
                (0..VALUES_IN_A_ROW).map(|at| Some(area.address(first.wrapping_add(at * size), 0, wave_size))).collect()
            };
            let cells = if is_scratch { Cells::Lanes } else { Cells::Memory };
            let is_inside = addresses[0].and_then(|first| self.history.place(first)).is_some();
            is_inside.then(|| self.memory_row(' ', first.to_string(), &addresses, cells, self.moment))
        };
        [Row::heading(format!("Memory: {kind}"))].into_iter().chain((0..WATCHED_ROWS).filter_map(row)).collect()
    }
}
