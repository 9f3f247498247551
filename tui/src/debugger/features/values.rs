//! The values that one work-item sees, written beside each line of the selected step and of the GCN.
//!
//! They come from running the program at that step on the input that the verdict is about. So they are loaded again
//! whenever the step or the verdict changes, and there are none while LLVM is still compiling.

use std::collections::HashMap;

use gcndbg_exec::{Report, work_item_in_words};
use gcndbg_passes::StepIndex;
use gcndbg_sessions::blame::StepValues;
use gcndbg_sessions::{Investigation, Task};

use crate::debugger::overlays::Overlay;
use crate::debugger::panes::{LineKey, Pane, Same};
use crate::debugger::request::Request;

pub struct WorkItemValues {
    /// Its coordinates on one to three axes.
    work_item: Vec<u32>,
    in_step: PaneValues,
    in_gcn: PaneValues,
}

#[derive(Default)]
struct PaneValues {
    /// The run that is shown or on its way.
    run: Option<StepRun>,
    loading: Option<Task<Result<StepValues, String>>>,
    lines: HashMap<LineKey, String>,
    /// Why some values are missing.
    trouble: Option<String>,
}

/// A step, and the verdict whose input it is run on.
#[derive(PartialEq)]
struct StepRun {
    step: StepIndex,
    verdict: Same<Report>,
}

impl WorkItemValues {
    pub fn new(work_item: Vec<u32>) -> Self {
        Self { work_item, in_step: PaneValues::default(), in_gcn: PaneValues::default() }
    }

    pub fn is_loading(&self) -> bool {
        self.in_step.loading.is_some() || self.in_gcn.loading.is_some()
    }

    /// Loads what is missing in the background. Returns whether anything changed.
    pub fn update(&mut self, selected: Option<StepIndex>, investigation: &mut Investigation) -> bool {
        let emit = investigation.recording().compilation.steps().next_back().map(|step| step.index);
        let step_changed = self.in_step.update(selected, &self.work_item, investigation);
        let gcn_changed = self.in_gcn.update(emit, &self.work_item, investigation);
        step_changed || gcn_changed
    }

    /// The text to write beside each line of a pane, if that pane shows values.
    pub fn lines(&self, pane: Pane, investigation: &Investigation) -> Option<&HashMap<LineKey, String>> {
        // Given code has no steps, and the step pane then shows its IR as plain text.
        let has_steps = investigation.recording().setup.options.has_steps();
        match pane {
            Pane::Step if has_steps => Some(&self.in_step.lines),
            Pane::Gcn => Some(&self.in_gcn.lines),
            Pane::Step | Pane::Tree | Pane::Aside | Pane::Compare => None,
        }
    }

    pub fn banner(&self) -> String {
        let work_item = work_item_in_words(&self.work_item);
        match self.in_step.trouble.as_ref().or(self.in_gcn.trouble.as_ref()) {
            Some(why) => format!("Some values of {work_item} are missing: {why}"),
            None => format!("The values of {work_item} are shown as: result ← operands"),
        }
    }
}

impl PaneValues {
    fn update(&mut self, step: Option<StepIndex>, work_item: &[u32], investigation: &mut Investigation) -> bool {
        let wanted = match (step, investigation.verdict()) {
            (Some(step), Some(Ok(verdict))) if !investigation.is_compiling() => {
                Some(StepRun { step, verdict: Same::of(verdict) })
            }
            _ => None,
        };
        let is_stale = wanted != self.run;
        if is_stale {
            let work = wanted.as_ref().and_then(|run| investigation.values(run.step, work_item.to_vec()));
            *self = Self { run: wanted, loading: work.map(Task::spawn), ..Self::default() };
        }
        let Some(result) = self.loading.as_ref().and_then(|task| task.next(false)) else { return is_stale };
        self.loading = None;
        match result {
            Ok(valued) => {
                for (is_later, lines) in [false, true].into_iter().zip(&valued.sides) {
                    let keyed = lines.iter().map(|line| (LineKey { is_later, number: line.number }, line.values()));
                    self.lines.extend(keyed);
                }
                self.trouble = valued.trouble;
            }
            Err(why) => self.trouble = Some(why),
        }
        true
    }
}

/// The work-item that is shown, or else the first that stores a wrong value.
pub fn chosen_work_item(shown: Option<&WorkItemValues>, investigation: &Investigation) -> Vec<u32> {
    let failing = || Some(investigation.verdict()?.as_ref().ok()?.failing_work_item());
    shown.map(|values| values.work_item.clone()).or_else(failing).unwrap_or(vec![0])
}

pub fn ask_for_work_item(shown: Option<&WorkItemValues>, investigation: &Investigation) -> Request {
    let suggestion = chosen_work_item(shown, investigation).iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    Overlay::prompt("Show the values of this work-item, or of none", &suggestion, show_work_item).into()
}

fn show_work_item(typed: &str) -> Request {
    let axes = typed.split([',', ' ', '(', ')']).filter(|axis| !axis.is_empty());
    match axes.map(str::parse).collect::<Result<Vec<_>, _>>() {
        Ok(axes) if axes.is_empty() => Request::ShowValues(None),
        Ok(axes) if axes.len() <= 3 => Request::ShowValues(Some(axes)),
        _ => Request::complain("A work-item is one to three numbers, as in 5 or 5,1."),
    }
}
