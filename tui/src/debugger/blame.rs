//! Blame in the debugger, and the values that one work-item sees.

use std::collections::HashMap;
use std::sync::Arc;

use gcndbg_exec::{Report, work_item_in_words};
use gcndbg_passes::StepIndex;
use gcndbg_sessions::blame::{Blame, Cause, Valued};
use gcndbg_sessions::{Command, Task};

use super::App;
use super::overlays::Overlay;
use super::panes::{LineKey, Pane};

/// The values in the two panes of code.
pub struct Lane {
    work_item: Vec<u32>,
    panes: [Values; 2],
}

#[derive(Default)]
struct Values {
    /// The step, and the verdict whose input is run.
    about: Option<(StepIndex, Arc<Report>)>,
    loading: Option<Task<Result<Valued, String>>>,
    lines: HashMap<LineKey, String>,
    trouble: Option<String>,
}

impl App {
    pub(super) fn blame(&mut self, verify: bool) {
        self.command(Command::Blame { verify });
        self.awaits_blame = true;
    }

    pub(super) fn known_blame(&self) -> Option<&Blame> {
        self.investigation.blame()?.as_deref().ok()
    }

    /// Goes to the culprit once it is known, and shows the values of the work-item that fails.
    pub(super) fn follow_blame(&mut self) -> bool {
        let Some(blame) = self.investigation.blame().filter(|_| self.awaits_blame).cloned() else { return false };
        self.awaits_blame = false;
        match blame {
            Ok(blame) => {
                let first = if let Cause::Range([first, _], _) = &blame.cause { Some(first) } else { blame.culprit() };
                let step = first.or(blame.flagged.first().map(|flagged| &flagged.step));
                step.into_iter().for_each(|step| self.go_to(step.id.clone()));
                if let Cause::Step(culprit) = &blame.cause {
                    self.lane = Some(Lane::new(culprit.evidence.work_item.clone()));
                }
                self.say(format!("{} V shows the report.", blame.headline()));
            }
            Err(reason) => self.complain(reason),
        }
        true
    }

    pub(super) fn ask_for_work_item(&mut self) {
        let failing = || Some(&self.investigation.verdict()?.as_ref().ok()?.worst.mismatches.first()?.work_item);
        let work_item = self.lane.as_ref().map(|lane| &lane.work_item).or_else(failing);
        let suggestion =
            work_item.map_or("0".into(), |axes| axes.iter().map(u32::to_string).collect::<Vec<_>>().join(","));
        self.overlay =
            Some(Overlay::prompt("Show the values of this work-item, or of none", &suggestion, |app, text| match text
                .split([',', ' ', '(', ')'])
                .filter(|axis| !axis.is_empty())
                .map(str::parse)
                .collect::<Result<Vec<_>, _>>()
            {
                Ok(axes) if axes.len() <= 3 => app.lane = (!axes.is_empty()).then(|| Lane::new(axes)),
                _ => app.complain("A work-item is one to three numbers, as in 5 or 5,1."),
            }));
    }

    /// Returns whether there was news.
    pub(super) fn follow_lane(&mut self) -> bool {
        let (selected, investigation) = (self.selected().map(|step| step.index), &mut self.investigation);
        let Some(Lane { work_item, panes }) = &mut self.lane else { return false };
        let emit = investigation.recording().compilation.steps().next_back().map(|step| step.index);
        let verdict =
            investigation.verdict().and_then(|verdict| verdict.clone().ok()).filter(|_| !investigation.is_compiling());
        let mut has_news = false;
        for (values, step) in panes.iter_mut().zip([selected, emit]) {
            let about = step.zip(verdict.clone());
            let key = |about: &Option<(StepIndex, Arc<Report>)>| {
                about.as_ref().map(|(step, report)| (*step, Arc::as_ptr(report)))
            };
            if key(&about) != key(&values.about) {
                let loading = about
                    .as_ref()
                    .and_then(|(step, _)| investigation.values(*step, work_item.clone()))
                    .map(Task::spawn);
                (*values, has_news) = (Values { about, loading, ..Values::default() }, true);
            }
            if let Some(result) = values.loading.as_ref().and_then(|task| task.next(false)) {
                let valued = result.unwrap_or_else(|why| Valued { trouble: Some(why), ..Valued::default() });
                let sides = [false, true].into_iter().zip(&valued.sides);
                values.lines = sides
                    .flat_map(|(later, lines)| lines.iter().map(move |line| ((later, line.number), line.values())))
                    .collect();
                (values.loading, values.trouble, has_news) = (None, valued.trouble, true);
            }
        }
        has_news
    }
}

impl Lane {
    fn new(work_item: Vec<u32>) -> Self {
        Self { work_item, panes: Default::default() }
    }

    pub fn is_loading(&self) -> bool {
        self.panes.iter().any(|values| values.loading.is_some())
    }

    pub fn lines(&self, pane: Pane) -> &HashMap<LineKey, String> {
        &self.panes[usize::from(pane == Pane::Gcn)].lines
    }

    pub fn banner(&self) -> String {
        let work_item = work_item_in_words(&self.work_item);
        match self.panes.iter().find_map(|values| values.trouble.as_ref()) {
            Some(why) => format!("Some values of {work_item} are missing: {why}"),
            None => format!("The values of {work_item} are shown as: result ← operands"),
        }
    }
}
