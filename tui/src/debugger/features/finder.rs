//! The lists in which the user finds something by typing a part of its name: a step, a rule or a command.

use std::collections::HashMap;
use std::ops::Range;

use gcndbg_passes::{Compilation, Name, StepIndex, StepRef};

use crate::debugger::actions::{self, Binding, When};
use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::request::Request;
use crate::describe;

/// How many steps the finder looks at in one go.
const BATCH: u32 = 2048;

/// Lists every function, and then every step. There can be a million, so the list fills while the user types.
pub fn find_step(compilation: &Compilation, with_unchanged: bool) -> Request {
    let all = 0..compilation.len() as u32;
    let mut lister = StepLister { for_functions: all.clone(), for_steps: all, with_unchanged, names: HashMap::new() };
    let supply = Box::new(move |compilation: &Compilation| lister.next_batch(compilation));
    Overlay::pick_supplied("Go to a step, rule or function", supply).about_the_recording().into()
}

/// Makes the finder's items, in two rounds over the steps.
struct StepLister {
    /// The steps that have yet to be searched for new functions.
    for_functions: Range<u32>,
    /// The steps that have yet to be listed themselves.
    for_steps: Range<u32>,
    with_unchanged: bool,
    /// The readable name of each function that has been listed.
    names: HashMap<Name, String>,
}

impl StepLister {
    fn next_batch(&mut self, compilation: &Compilation) -> Option<Vec<Item<Request>>> {
        let lists_functions = !self.for_functions.is_empty();
        let left = if lists_functions { &mut self.for_functions } else { &mut self.for_steps };
        let batch = left.start..left.end.min(left.start + BATCH);
        if batch.is_empty() {
            return None;
        }
        left.start = batch.end;
        let with_unchanged = self.with_unchanged;
        let steps = batch.filter_map(|index| compilation.get(StepIndex(index)));
        let steps = steps.filter(|step| with_unchanged || step.ending().is_eventful());
        if lists_functions {
            Some(steps.filter_map(|step| self.function_item(step)).collect())
        } else {
            Some(steps.map(|step| self.step_item(step)).collect())
        }
    }

    /// An item for the step's function, if this is the first step in it.
    fn function_item(&mut self, step: StepRef) -> Option<Item<Request>> {
        let name = step.function().filter(|&name| !self.names.contains_key(name))?;
        let readable = self.names.entry(name.into()).or_insert(gcndbg_passes::names::readable(name));
        Some(Item::new(readable, "function", Request::GoToStep(step.index)))
    }

    fn step_item(&self, step: StepRef) -> Item<Request> {
        let function = step.function().and_then(|name| self.names.get(name)).map_or("", String::as_str);
        let note = match step.phase() {
            Some((block, phase)) if step.rewrite().is_some() => format!("{} {block} {function}", phase.name()),
            Some((block, _)) => format!("{block} {function}"),
            None => function.into(),
        };
        Item::new(&describe::label(step), &note, Request::GoToStep(step.index))
    }
}

/// Lists the rules by how many combines each made. Choosing one goes to its next combine after the selected step.
pub fn count_combines(compilation: &Compilation, selected: Option<StepRef>) -> Request {
    let selected = selected.map(|step| step.index);
    let mut rules: HashMap<&str, Vec<StepIndex>> = HashMap::new();
    for step in compilation.steps().filter(|step| step.kind().is_combine() && step.ending().changed) {
        if let Some(rewrite) = step.rewrite() {
            rules.entry(&rewrite.rule).or_default().push(step.index);
        }
    }
    let mut rules: Vec<_> = rules.into_iter().collect();
    rules.sort_by_key(|(rule, steps)| (std::cmp::Reverse(steps.len()), *rule));
    let title = format!("{} combines, by rule", rules.iter().map(|(_, steps)| steps.len()).sum::<usize>());
    let item = |(rule, steps): (&str, Vec<StepIndex>)| {
        let next = steps.iter().find(|&&step| Some(step) > selected).unwrap_or(&steps[0]);
        Item::new(&format!("{:>5}  {rule}", steps.len()), "", Request::GoToStep(*next))
    };
    Overlay::pick(&title, rules.into_iter().map(item).collect()).about_the_recording().into()
}

/// Lists every action whose condition holds, by its help.
pub fn open_palette(holds: impl Fn(When) -> bool) -> Request {
    let item = |binding: &Binding| Item::new(binding.help, binding.shown_keys(), Request::Perform(binding.action));
    Overlay::pick("Commands", actions::bindings().filter(|binding| holds(binding.when)).map(item).collect()).into()
}
