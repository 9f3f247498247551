//! Workarounds in the debugger: the panel that tries them all, and the toggles that are wider than a step.

use gcndbg_passes::{Change, Workaround};
use gcndbg_sessions::{Attempt, Cures, Effect, Entry, Judge, Setup};

use super::App;
use super::overlays::{Item, Overlay};
use crate::describe;

/// The trials of one setup. They stop when the panel closes before they end.
pub struct Panel {
    setup: Setup,
    cures: Cures,
}

impl App {
    pub(super) fn open_workarounds(&mut self) {
        let setup = self.investigation.session().setup().clone();
        if self.panel.as_ref().is_none_or(|panel| panel.setup != setup) {
            let all = self.catalogue.entries.iter().map(Entry::workaround).collect();
            let recipe = self.watch.as_ref().map(|watch| watch.recipe.clone());
            let Some(cures) = self.investigation.try_workarounds(Judge::Check, all, recipe) else {
                return self.say("That has to wait until LLVM has finished.");
            };
            self.panel = Some(Panel { setup, cures });
        }
        self.overlay = Some(Overlay::live(App::toggle_by_name));
        self.fill_panel();
    }

    pub(super) fn is_trying_workarounds(&self) -> bool {
        self.panel.as_ref().is_some_and(|panel| panel.cures.end.is_none())
    }

    /// Returns whether there was news.
    pub(super) fn follow_workarounds(&mut self) -> bool {
        if self.is_trying_workarounds() && !self.overlay.as_ref().is_some_and(|overlay| overlay.is_live) {
            self.panel = None;
        }
        let has_news = self.panel.as_mut().is_some_and(|panel| panel.cures.advance(false));
        if has_news {
            self.fill_panel();
        }
        has_news
    }

    fn fill_panel(&mut self) {
        let (Some(Panel { setup, cures }), Some(overlay)) = (&self.panel, &mut self.overlay) else { return };
        let does =
            |name: &str| self.catalogue.entries.iter().find(|entry| entry.name == name).map_or("", |entry| &entry.does);
        let item = |sign, name: &str, effect: &str, note: &str| {
            Item::new(&format!("{sign} {name:<27} {effect}"), note).standing_for(name)
        };
        let on = setup.options.workarounds.iter().map(|each| item('●', &each.to_string(), "on", does(&each.name)));
        let tried = |attempt: &Attempt| {
            let cost = describe::cost_or_failure(attempt);
            let note = [&cost, does(&attempt.name)].into_iter().filter(|part| !part.is_empty());
            item(
                if attempt.effect == Effect::Fixes { '✓' } else { ' ' },
                &attempt.name,
                attempt.effect.words(),
                &note.collect::<Vec<_>>().join(" · "),
            )
        };
        let title = match &cures.end {
            None => format!("Workarounds: {} of {} tried…", cures.attempts.len(), cures.count),
            Some(Ok(())) => "Workarounds, the cheapest cure first".into(),
            Some(Err(reason)) => format!("Workarounds: {reason}"),
        };
        overlay.refill(&title, on.chain(cures.attempts.iter().map(tried)).collect());
    }

    /// Offers the toggles that cover the selected step, from the narrowest to the widest.
    pub(super) fn pick_wide_toggle(&mut self) {
        let Some(step) = self.selected() else { return };
        let mut changes = Vec::new();
        if let Some(rewrite) = step.rewrite().filter(|rewrite| rewrite.kind.is_combine()) {
            changes.extend(
                (!rewrite.rule.is_empty())
                    .then(|| (Change::Rule(rewrite.rule.to_string()), "every combine of this rule")),
            );
            changes.push((
                Change::Opcode(gcndbg_passes::dag::short_opcode(&rewrite.opcode).into()),
                "every combine on this opcode",
            ));
        }
        if let Some(pass) = step
            .lineage()
            .filter(|each| each.kind().is_pass())
            .find(|each| each.ending().optional)
            .and_then(|each| each.pass())
        {
            changes.push((Change::Pass(pass.name.to_string()), "every run of this pass"));
        }
        let scopes = || step.function().map(Some).into_iter().chain([None]);
        let within = |function: Option<&str>| {
            function.map_or("everywhere".into(), |name| format!("in {}", gcndbg_passes::names::readable(name)))
        };
        let mut items = Vec::new();
        for (change, what) in changes {
            let item = |function| {
                Item::new(
                    &Workaround::of(change.clone(), function).to_string(),
                    &format!("{what}, {}", within(function)),
                )
            };
            items.extend(scopes().map(item));
        }
        let features = |function: Option<&str>| {
            Item::new("a subtarget feature…", &within(function))
                .standing_for(function.map_or(String::new(), |name| format!("@{name}")))
        };
        items.extend(scopes().map(features));
        self.overlay = Some(Overlay::pick("Turn off", items, |app, text| {
            if text.is_empty() || text.starts_with('@') { app.pick_feature(&text) } else { app.toggle_by_name(text) }
        }));
    }

    fn pick_feature(&mut self, scope: &str) {
        let features = self.investigation.recording().target.iter().flat_map(|target| &target.features);
        let signs = |(name, &present): (&String, &bool)| {
            let item = |sign, note| Item::new(&format!("feature:{sign}{name}{scope}"), note);
            // LLVM turns some on by itself, which its table of the subtarget does not show.
            [item('-', if present { "the subtarget has it" } else { "" })]
                .into_iter()
                .chain((!present).then(|| item('+', "")))
        };
        self.overlay = Some(Overlay::pick("Feature", features.flat_map(signs).collect(), App::toggle_by_name));
    }

    /// Takes what `--with` does. One that is on is turned off.
    fn toggle_by_name(&mut self, text: String) {
        let on =
            self.investigation.session().setup().options.workarounds.iter().position(|each| each.to_string() == text);
        match (on, self.catalogue.resolve(&text)) {
            (Some(index), _) => self.configure(|options| _ = options.workarounds.remove(index)),
            (None, Ok(workaround)) => self.configure(|options| options.workarounds.push(workaround)),
            (None, Err(why)) => self.complain(why),
        }
    }
}
