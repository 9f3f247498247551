//! Finding steps and lines, and marking them.

use std::collections::HashMap;

use gcndbg_passes::{Name, StepIndex, StepRef};
use gcndbg_sessions::{Command, Sought};

use super::overlays::{Item, Overlay, Supply};
use super::panes::Pane;
use super::{App, actions};
use crate::describe;

/// How many steps the finder looks at in one go.
const BATCH: u32 = 2048;

impl App {
    pub(super) fn search(&mut self) {
        self.overlay = Some(Overlay::prompt("Search in this pane", "", |app, text| {
            app.search = text;
            app.search_again(true);
        }));
    }

    pub(super) fn search_again(&mut self, forward: bool) {
        let text = self.search.clone();
        let found = match self.focused_text() {
            Some(pane) => pane.search(&text, forward),
            None => self.tree.search(&self.investigation.recording().compilation, &text, forward),
        };
        if found { self.after_move() } else { self.say(format!("No match for {text} in this pane")) }
    }

    pub(super) fn find_step(&mut self) {
        let steps = self.investigation.recording().compilation.len() as u32;
        let supply = steps_to_find(steps, self.tree.outline.show_unchanged);
        self.overlay = Some(Overlay::pick_step_from("Go to a step, rule or function", supply));
    }

    pub(super) fn ask_what_to_run_to(&mut self) {
        let title = "Run to the next step that touches this opcode, rule or text";
        self.overlay = Some(Overlay::prompt(title, &self.run_to.clone(), |app, text| {
            let after = app.selected().map_or(StepIndex(0), |step| step.index);
            app.run_to.clone_from(&text);
            app.seek(Sought::Touching { text, after }, "No later step touches that.");
        }));
    }

    pub(super) fn ask_what_appears(&mut self) {
        self.overlay = Some(Overlay::prompt("Go to the first step at which this text appears", "", |app, text| {
            app.seek(
                Sought::Appearing(text),
                "No step brings that text in: it is in the input already, or it never appears.",
            );
        }));
    }

    fn seek(&mut self, sought: Sought, otherwise: &'static str) {
        let (Sought::Touching { text, .. } | Sought::Appearing(text)) = sought.clone();
        self.errand("Looking", move |recording, cancel| {
            let found = recording.find_step(&sought, cancel)?.ok_or(otherwise)?;
            Ok(move |app: &mut App| {
                app.search = text;
                app.go_to_step(found);
            })
        });
    }

    /// Choosing a rule goes to its next combine.
    pub(super) fn count_combines(&mut self) {
        let selected = self.selected().map(|step| step.index);
        let mut rules: HashMap<&str, Vec<StepIndex>> = HashMap::new();
        for step in self.investigation.recording().compilation.steps() {
            if let Some(rewrite) = step.rewrite().filter(|_| step.kind().is_combine() && step.ending().changed) {
                rules.entry(&rewrite.rule).or_default().push(step.index);
            }
        }
        let mut rules: Vec<_> = rules.into_iter().collect();
        rules.sort_by_key(|(rule, steps)| (std::cmp::Reverse(steps.len()), *rule));
        let title = format!("{} combines, by rule", rules.iter().map(|(_, steps)| steps.len()).sum::<usize>());
        let item = |(rule, steps): (&str, Vec<StepIndex>)| {
            let next = steps.iter().find(|&&step| Some(step) > selected).unwrap_or(&steps[0]);
            Item::new(&format!("{:>5}  {rule}", steps.len()), "").standing_for(next.0)
        };
        self.overlay = Some(Overlay::pick_step(&title, rules.into_iter().map(item).collect()));
    }

    pub(super) fn toggle_bookmark(&mut self) {
        let Some(step) = self.selected().map(StepRef::id) else { return };
        let is_marked = self.investigation.session().bookmarks().contains_key(&step);
        self.command(if is_marked {
            Command::Unbookmark(step)
        } else {
            Command::Bookmark { step, note: String::new() }
        });
    }

    pub(super) fn write_note(&mut self) {
        let Some(step) = self.selected().map(StepRef::id) else { return };
        let old = self.investigation.session().bookmarks().get(&step).cloned().unwrap_or_default();
        self.overlay =
            Some(Overlay::prompt("Note on this step", &old, |app, note| app.command(Command::Bookmark { step, note })));
    }

    pub(super) fn list_bookmarks(&mut self) {
        let compilation = &self.investigation.recording().compilation;
        let mut bookmarks: Vec<_> = self
            .investigation
            .session()
            .bookmarks()
            .iter()
            .map(|(id, note)| (compilation.find(id), id, note))
            .collect();
        if bookmarks.is_empty() {
            return self.say("There are no bookmarks. m marks the selected step, and M adds a note.");
        }
        bookmarks.sort_by_key(|(step, ..)| step.map(|step| step.index));
        let item = |(step, id, note): (Option<StepRef>, &String, &String)| {
            Item::new(&step.map_or_else(|| format!("{id} (not in this compilation)"), describe::label), note)
                .standing_for(id)
        };
        self.overlay = Some(Overlay::pick("Bookmarks", bookmarks.into_iter().map(item).collect(), App::go_to));
    }

    /// Every action that makes sense now, by name.
    pub(super) fn open_palette(&mut self) {
        let bindings = actions::bindings().enumerate().filter(|(_, binding)| self.holds(binding.when));
        let items = bindings.map(|(index, binding)| Item::new(binding.help, binding.shown_keys()).standing_for(index));
        self.overlay = Some(Overlay::pick("Commands", items.collect(), |app, index| {
            index
                .parse()
                .ok()
                .and_then(|index| actions::bindings().nth(index))
                .into_iter()
                .for_each(|binding| app.perform(binding.action));
        }));
    }

    /// Goes from a comparison to the step at which its sides part.
    pub(super) fn go_to_parting(&mut self) {
        let Some(id) = self.compare.parting.clone() else { return };
        self.compare_with(None);
        self.focus = Pane::Steps;
        self.go_to(id);
    }
}

/// Goes over the first `count` steps twice: for every function, and then for every step that did something.
fn steps_to_find(count: u32, with_unchanged: bool) -> Supply {
    let starts = (0..count).step_by(BATCH as usize);
    let mut batches = [true, false].into_iter().flat_map(move |round| starts.clone().map(move |start| (round, start)));
    let mut names: HashMap<Name, String> = HashMap::new();
    Box::new(move |compilation| {
        let (lists_functions, start) = batches.next()?;
        let steps = (start..count.min(start + BATCH)).filter_map(|index| compilation.get(StepIndex(index)));
        let steps = steps.filter(|step| with_unchanged || step.ending().is_eventful());
        Some(if lists_functions {
            let function = |step: StepRef| {
                let name = step.function().filter(|&name| !names.contains_key(name))?;
                let shown = names.entry(name.into()).or_insert(gcndbg_passes::names::readable(name));
                Some(Item::new(shown, "function").standing_for(step.index.0))
            };
            steps.filter_map(function).collect()
        } else {
            let item = |step: StepRef| {
                let name = step.function().and_then(|name| names.get(name)).map_or("", String::as_str);
                let note = match step.phase() {
                    Some((block, phase)) if step.rewrite().is_some() => format!("{} {block} {name}", phase.name()),
                    Some((block, _)) => format!("{block} {name}"),
                    None => name.into(),
                };
                Item::new(&describe::label(step), &note).standing_for(step.index.0)
            };
            steps.map(item).collect()
        })
    })
}
