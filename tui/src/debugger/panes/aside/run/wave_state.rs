//! One wave's registers and memory at one moment of a run, as the rows of a table.

use gcndbg_exec::history::{AreaKind, History, Register, StepId};
use gcndbg_sessions::run::FailingStep;

use super::table::{Cells, Lanes, Origin, Row};

/// How much of some watched memory is shown. A row of scratch has one dword of each lane.
const WATCHED_ROWS: i64 = 16;
const VALUES_IN_A_ROW: i64 = 4;
const MOST_NAMED_AS_WRITTEN: usize = 4;

/// Memory that is shown beside the registers.
#[derive(Clone)]
pub struct Watched {
    /// Scratch is always that of the wave on screen.
    pub area: AreaKind,
    pub offset: i64,
}

/// One wave at one moment, with what it takes to make its rows.
pub struct WaveState<'a> {
    pub history: &'a History,
    pub wave: usize,
    pub moment: StepId,
    /// The step that is about to run, and the one before.
    pub step: Option<StepId>,
    pub previous: Option<StepId>,
    pub lanes: Lanes,
}

impl WaveState<'_> {
    /// Where the instruction goes in memory, and what the last one has written.
    pub fn news(&self, id: StepId, failure: Option<&FailingStep>) -> String {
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
    pub fn own_rows(&self, id: StepId) -> Vec<Row> {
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

    pub fn register_row(&self, sign: char, register: Register, moment: StepId) -> Row {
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

    pub fn watched_rows(&self, Watched { area, offset }: &Watched) -> Vec<Row> {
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
