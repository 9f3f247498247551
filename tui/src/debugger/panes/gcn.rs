//! The emitted code: as a diff once something is turned off, and the probe's while a bisection asks about one.

use std::collections::HashSet;

use gcndbg_driver::Outcome;
use gcndbg_exec::Report;
use gcndbg_passes::{Resources, StepRef, gcn};
use gcndbg_sessions::blame::Blame;
use gcndbg_sessions::{BisectionState, Digest, Investigation, Setup, Task};

use super::TextPane;
use super::document::{Document, Remark, Row};
use super::same::Same;
use crate::describe;

#[derive(Default)]
pub struct GcnPane {
    pub text: TextPane,
    title: String,
    wanted: Option<CodeKey>,
    loading: Option<Task<Content>>,
    functions: Vec<Function>,
    marked: Marked,
    /// What the title says of the marked lines.
    legend: String,
    /// The function that the pane last scrolled to.
    function: Option<String>,
    /// The lines to go to at the next update, in place of the step's function.
    sought: Vec<usize>,
}

/// The verdict and the blame whose lines are marked.
#[derive(Default, PartialEq)]
struct Marked {
    report: Option<Same<Report>>,
    blame: Option<Same<Blame>>,
}

struct Content {
    title: String,
    document: Document,
    functions: Vec<Function>,
}

struct Function {
    name: String,
    /// The row of its label.
    row: usize,
    /// Its registers, scratch and occupancy in words.
    resources: String,
}

/// All that the pane's content depends on. It is loaded again when this changes.
#[derive(PartialEq)]
struct CodeKey {
    setup: Setup,
    /// The code that a bisection asks about.
    probe: Option<Digest>,
    is_diff: bool,
    /// False while the code is a preview, in which only the toggled kernel is new.
    is_final: bool,
    side_by_side: bool,
}

impl GcnPane {
    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn title(&self) -> String {
        let title = if self.title.is_empty() { "GCN" } else { &self.title };
        let resources = self.function_at_cursor().map(|function| &function.resources).filter(|words| !words.is_empty());
        format!("{title}{}{}", self.legend, resources.map_or(String::new(), |words| format!(" │ {words}")))
    }

    fn function_at_cursor(&self) -> Option<&Function> {
        self.functions[..self.functions.partition_point(|function| function.row <= self.text.viewport.cursor)].last()
    }

    pub fn function_name(&self) -> Option<&str> {
        Some(&self.function_at_cursor()?.name)
    }

    /// The number in the assembly of the cursor's line.
    pub fn line_number(&self) -> Option<usize> {
        number_of(self.text.row()?)
    }

    /// Goes to the last of some lines of the assembly, with the first in sight too if there is room.
    pub fn go_to_lines(&mut self, numbers: &[usize]) {
        self.sought = numbers.to_vec();
    }

    /// Loads the code in the background, and scrolls to the step's function. Returns whether anything changed.
    pub fn update(&mut self, investigation: &Investigation, step: Option<StepRef>, side_by_side: bool) -> bool {
        self.load(investigation, side_by_side);
        let loaded = self.loading.as_ref().and_then(|task| task.next(false));
        let mut changed = loaded.is_some();
        let function = step.and_then(StepRef::function);
        if let Some(Content { title, document, functions }) = loaded {
            // A diff opens at its first change. Taking the function as reached keeps it from scrolling away from that.
            let has_changes = !document.tally().is_empty();
            self.function = if has_changes { function.map(String::from) } else { None };
            self.title = title;
            self.loading = None;
            self.functions = functions;
            self.marked = Marked::default();
            self.legend.clear();
            self.text.open(document);
        }
        changed |= self.mark_lines(investigation);
        if let Some(function) = function.filter(|&function| Some(function) != self.function.as_deref()) {
            self.function = Some(function.into());
            if let Some(label) = self.functions.iter().find(|own| own.name == function) {
                self.text.viewport.jump_to_top(label.row);
            }
        }
        if self.loading.is_none() {
            for number in self.sought.drain(..) {
                changed |= self.text.go_to_first(|row| number_of(row) == Some(number));
            }
        }
        changed
    }

    /// Marks the lines of findings, the suspects, and the lines that no input has run. Returns whether that is a change.
    fn mark_lines(&mut self, investigation: &Investigation) -> bool {
        let is_judged_code = self.loading.is_none() && self.wanted.as_ref().is_some_and(|key| key.is_final);
        let report = investigation.verdict().and_then(|verdict| verdict.as_ref().ok());
        let report = if is_judged_code { report } else { None };
        let blame = report.and(investigation.blame()).and_then(|blame| blame.as_ref().ok());
        let marked = Marked { report: report.map(Same::of), blame: blame.map(Same::of) };
        if marked == self.marked {
            return false;
        }
        self.marked = marked;
        let suspects = blame.map_or(&[][..], |blame| &blame.suspects);
        let unreached = report.map(|report| report.unreached_lines()).unwrap_or_default();
        let findings: Vec<_> = report.iter().flat_map(|report| report.findings()).collect();
        let in_findings: HashSet<_> = findings.iter().flat_map(|finding| &finding.lines).collect();
        for row in &mut self.text.document.rows {
            row.cell.remark = match number_of(row) {
                Some(number) if in_findings.contains(&number) => Some(Remark::InFinding),
                Some(number) if suspects.iter().any(|suspect| suspect.line == number) => Some(Remark::Suspect),
                Some(number) if unreached.contains(&number) => Some(Remark::Unreached),
                _ => None,
            };
        }
        let rows = &self.text.document.rows;
        let never_ran = rows.iter().filter(|row| row.cell.remark == Some(Remark::Unreached)).count();
        self.legend.clear();
        if !findings.is_empty() {
            self.legend += &format!(" │ {} {} found", Remark::InFinding.mark(), findings.len());
        }
        if never_ran > 0 {
            self.legend += &format!(" │ {} {never_ran} never ran", Remark::Unreached.mark());
        }
        true
    }

    fn load(&mut self, investigation: &Investigation, side_by_side: bool) {
        let setup = investigation.session().setup();
        let bisection = investigation.bisection().map(|bisection| &bisection.state);
        if matches!(bisection, Some(BisectionState::Searching)) && self.wanted.is_some() {
            // The last probe stays until the next is ready.
            return;
        }
        let mut probe = None;
        let mut before = if setup.is_toggled() { investigation.untoggled() } else { None };
        let mut after = investigation.code();
        if let Some(BisectionState::Asking { assembly, outcome }) = bisection {
            probe = Some(assembly);
            before = investigation.outcome();
            after = Some(&**outcome);
        }
        let Some(after) = after else { return self.show_lack_of_code(investigation) };
        let wanted = Some(CodeKey {
            setup: setup.clone(),
            probe: probe.cloned(),
            is_diff: before.is_some(),
            is_final: investigation.outcome().is_some(),
            side_by_side,
        });
        if wanted != self.wanted {
            let is_probe = probe.is_some();
            let before = before.cloned();
            let after = after.clone();
            self.wanted = wanted;
            self.loading = Some(Task::spawn(move |_| content(before, after, is_probe, side_by_side)));
        }
    }

    /// Keeps the old code while LLVM is at work, and shows why if it has refused the input.
    fn show_lack_of_code(&mut self, investigation: &Investigation) {
        // After a reload, the same setup gives other code.
        self.wanted = None;
        if !investigation.is_compiling()
            && let Some(Err(error)) = &investigation.recording().result
        {
            self.title.clear();
            self.functions.clear();
            self.loading = None;
            self.text.open(Document::prose(&error.to_string()));
        }
    }
}

/// A row's number in the assembly. A probe's rows have none.
fn number_of(row: &Row) -> Option<usize> {
    row.line().map(|line| line + 1)
}

fn content(before: Option<Outcome>, after: Outcome, is_probe: bool, side_by_side: bool) -> Content {
    let after = match after {
        Ok(output) => output,
        Err(failure) => {
            let document = Document::prose(&failure.to_string());
            return Content { title: "LLVM failed".into(), document, functions: Vec::new() };
        }
    };
    let earlier = before.as_ref().and_then(|before| Some(before.as_ref().ok()?.text()));
    let document = Document::gcn(earlier.as_deref(), &after.text(), side_by_side, !is_probe);
    let remark = match (&before, document.tally()) {
        (None, _) => String::new(),
        (Some(Err(_)), _) => " │ LLVM no longer fails".into(),
        (_, tally) if tally.is_empty() => " │ the same code".into(),
        (_, tally) => format!(" │{tally}"),
    };
    let title = format!("GCN{}{remark}", if is_probe { " of this probe" } else { "" });
    Content { title, functions: functions(&document, earlier.as_deref(), &after.text()), document }
}

fn functions(document: &Document, before: Option<&str>, after: &str) -> Vec<Function> {
    let earlier = before.map(Resources::of_each_function).unwrap_or_default();
    let later_rows = document.rows.iter().enumerate().filter(|(_, row)| !row.is_earlier());
    let labels = later_rows.zip(gcn::code_lines(after)).filter(|(_, line)| line.kind == gcn::LineKind::Function);
    let label_rows = labels.map(|((row, _), _)| row);
    let function = |(row, own): (usize, Resources)| {
        let resources = describe::resources(&own, earlier.iter().find(|each| each.function == own.function));
        Function { name: own.function, row, resources }
    };
    label_rows.zip(Resources::of_each_function(after)).map(function).collect()
}
