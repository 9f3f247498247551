//! A work-item's run of a stage, as a [`RecordedRun`].

use std::collections::HashSet;

use gcndbg_exec::history::View;
use gcndbg_exec::work_item_in_words;
use gcndbg_sessions::run::{StageRun, StageValue};
use gcndbg_sessions::{RunPlace, Runner};

use super::table::{Cells, Origin, Row, Table};
use super::{RecordedRun, Watched};

/// The results of so many earlier instructions are listed.
const MOST_EARLIER: usize = 200;

impl RecordedRun for StageRun {
    fn has(&self, runner: &Runner) -> bool {
        matches!(runner, Runner::WorkItem(own) if *own == self.work_item)
    }

    fn failure(&self) -> Option<RunPlace> {
        None
    }

    fn settled(&self, place: &RunPlace) -> Result<RunPlace, String> {
        Ok(RunPlace {
            runner: place.runner.clone(),
            taken: Some(place.taken.unwrap_or(0).min(self.step_count())),
            lane: 0,
        })
    }

    fn length(&self, _: &RunPlace) -> usize {
        self.step_count()
    }

    fn line(&self, _: &RunPlace, taken: usize) -> Option<usize> {
        self.step(taken).map(|(line, _)| line.number)
    }

    fn title(&self, _: &RunPlace) -> String {
        format!("Run of {}", work_item_in_words(&self.work_item))
    }

    fn table(&self, place: &RunPlace, _: View, _: Option<&Watched>) -> Table {
        let taken = place.taken.unwrap_or(0);
        let row = |sign, value: StageValue| {
            let is_changed = value.writer + 1 == taken;
            let origin = Some(Origin::Step(value.writer)).filter(|_| value.writer < taken);
            Row { is_changed, ..Row::new(sign, value.name, Cells::Text(value.value.to_string()), origin) }
        };
        let mut rows: Vec<_> = self.inputs(taken).into_iter().map(|input| row('←', input)).collect();
        let record = self.step(taken).map(|(_, record)| record);
        // An argument, or a register of the launch, has no step that writes it.
        let operands = record.iter().flat_map(|record| &record.operands).filter(|operand| !operand.is_constant);
        let operands: Vec<_> = operands.map(ToString::to_string).collect();
        rows.extend(
            (operands.len() > rows.len()).then(|| Row::new('←', "operands", Cells::Text(operands.join(", ")), None)),
        );
        rows.extend(self.results(taken).into_iter().map(|result| row('→', result)));
        let own_rows = rows.len();
        rows.push(Row::heading("Earlier results, the latest first".into()));
        let mut seen = HashSet::new();
        let earlier = (0..taken).rev().take(MOST_EARLIER).flat_map(|step| self.results(step));
        rows.extend(earlier.filter(|result| seen.insert(result.name)).map(|result| row(' ', result)));

        let status = match record {
            None => Some(self.trouble.as_ref().map_or("It has ended.".into(), |why| format!("It stops here: {why}."))),
            Some(record) => record.exec.map(|exec| {
                format!(
                    "exec {:016x}  lane {} is {}",
                    exec.mask,
                    exec.lane,
                    if record.is_active() { "on" } else { "off" }
                )
            }),
        };
        Table { status: Vec::from_iter(status), rows, own_rows, lanes: None }
    }

    fn last_write(&self, place: &RunPlace, origin: &Origin) -> Option<RunPlace> {
        let &Origin::Step(step) = origin else { return None };
        Some(RunPlace { taken: Some(step), ..place.clone() })
    }
}
