//! Turning the selected step off: alone, or with all others of its rule, opcode or pass.

use gcndbg_passes::{Change, StepRef, Workaround};
use gcndbg_sessions::{Command, Recording, Session};

use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::request::Request;

/// Turns one step off, or on again.
pub fn toggle_step(step: Option<StepRef>, session: &Session) -> Request {
    let Some(step) = step else { return Request::Nothing };
    let id = step.id();
    if session.setup().skips.contains(&id) {
        Command::Unskip(id).into()
    } else if step.ending().skipped {
        Request::say("A workaround keeps this step off. x lists those that are on.")
    } else if step.ending().optional {
        Command::Skip(id).into()
    } else {
        Request::complain("LLVM cannot do without this step. Only optional passes and combines can be turned off.")
    }
}

/// Offers the toggles that cover a step, from the narrowest to the widest. Each is for its function, or for all.
pub fn pick_wide_toggle(step: Option<StepRef>, recording: &Recording) -> Request {
    let Some(step) = step else { return Request::Nothing };
    let scopes: Vec<Option<&str>> = step.function().map(Some).into_iter().chain([None]).collect();
    let mut items = Vec::new();
    for (change, reach) in changes_that_cover(step) {
        for &function in &scopes {
            let workaround = Workaround::of(change.clone(), function).to_string();
            items.push(toggle_item(workaround, &format!("{reach}, {}", scope_in_words(function))));
        }
    }
    for &function in &scopes {
        items.push(Item::new("a subtarget feature…", &scope_in_words(function), pick_feature(function, recording)));
    }
    Overlay::pick("Turn off", items).into()
}

/// The changes that would turn this step off among others, each with its reach in words.
fn changes_that_cover(step: StepRef) -> Vec<(Change, &'static str)> {
    let mut changes = Vec::new();
    if let Some(rewrite) = step.rewrite().filter(|rewrite| rewrite.kind.is_combine()) {
        if !rewrite.rule.is_empty() {
            changes.push((Change::Rule(rewrite.rule.to_string()), "every combine of this rule"));
        }
        let opcode = gcndbg_passes::dag::short_opcode(&rewrite.opcode);
        changes.push((Change::Opcode(opcode.into()), "every combine on this opcode"));
    }
    let optional_pass = step.lineage().find(|outer| outer.kind().is_pass() && outer.ending().optional);
    if let Some(pass) = optional_pass.and_then(StepRef::pass) {
        changes.push((Change::Pass(pass.name.to_string()), "every run of this pass"));
    }
    changes
}

/// Offers to turn each subtarget feature off, and on if the subtarget lacks it.
fn pick_feature(function: Option<&str>, recording: &Recording) -> Request {
    let scope = function.map_or(String::new(), |name| format!("@{name}"));
    let mut items = Vec::new();
    for (name, &is_present) in recording.target.iter().flat_map(|target| &target.features) {
        // Even an absent one can be turned off: LLVM turns some on by itself, which the subtarget's table does not
        // show.
        items
            .push(toggle_item(format!("feature:-{name}{scope}"), if is_present { "the subtarget has it" } else { "" }));
        if !is_present {
            items.push(toggle_item(format!("feature:+{name}{scope}"), ""));
        }
    }
    Overlay::pick("Feature", items).into()
}

fn toggle_item(workaround: String, note: &str) -> Item<Request> {
    Item::new(&workaround, note, Request::ToggleWorkaround(workaround.clone()))
}

fn scope_in_words(function: Option<&str>) -> String {
    function.map_or("everywhere".into(), |name| format!("in {}", gcndbg_passes::names::readable(name)))
}
