//! The rules that the code breaks, and those that an `s_nop` or a wait keeps.

use gcndbg_exec::Finding;
use gcndbg_sessions::Investigation;

use super::check::why_no_verdict;
use crate::debugger::job::BackgroundJob;
use crate::debugger::overlays::Overlay;
use crate::debugger::panes::{Pane, Panes};
use crate::debugger::request::Request;

/// Goes to the finding after the one that the cursor is at, or to the first.
pub fn go_to_next(panes: &mut Panes, investigation: &Investigation) -> Request {
    let Some(Ok(report)) = investigation.verdict() else { return why_no_verdict(investigation) };
    let mut findings: Vec<_> = report.findings().collect();
    findings.sort_by_key(|finding| finding.lines.last());
    let cursor = panes.gcn_line().filter(|_| panes.focus() == Pane::Gcn);
    let later = findings.iter().find(|finding| finding.lines.last().copied() > cursor);
    let Some(finding) = later.or(findings.first()) else {
        return Request::say("The code breaks no rule that is checked.");
    };
    panes.go_to_gcn_lines(&finding.lines);
    Request::complain(&finding.text)
}

/// Judges the code as if the cursor's line were not there, and shows what that finds.
pub fn ask_what_is_guarded(panes: &Panes, investigation: &mut Investigation) -> Request {
    let Some(line) = panes.gcn_line().filter(|_| panes.focus() == Pane::Gcn) else {
        return Request::say("Put the cursor on a wait or a nop in the GCN first.");
    };
    let Some(work) = investigation.guarded_by(line) else { return why_no_verdict(investigation) };
    BackgroundJob::start("Checking without this line", investigation, move |_, cancel| {
        let findings = work(cancel).map_err(|why| format!("Cannot tell what line {line} guards: {why}."))?;
        Ok(Overlay::text("Guards", &in_words(line, &findings)).into())
    })
}

fn in_words(line: usize, findings: &[Finding]) -> String {
    if findings.is_empty() {
        return format!(
            "Nothing is found without line {line}. It is not needed, or it keeps a rule that is not checked."
        );
    }
    let listed: String = findings.iter().map(|finding| format!("\n{}.\n", finding.text)).collect();
    format!("Without line {line}:\n{listed}")
}
