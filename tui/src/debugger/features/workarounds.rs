//! The panel that tries every workaround of the catalogue, and turns one on or off.

use gcndbg_sessions::{Attempt, Catalogue, Effect, Investigation, Judge, Recipe, Session, Setup, WorkaroundTrials};

use super::compilers;
use crate::debugger::job::STILL_COMPILING;
use crate::debugger::overlays::{Item, Overlay};
use crate::debugger::request::Request;
use crate::describe;

pub struct WorkaroundPanel {
    catalogue: Catalogue,
    /// Finished trials are kept for the next time that the panel opens. Unfinished ones stop when it closes.
    tried: Option<TriedSetup>,
}

/// A setup, and the trials of each workaround on top of it.
struct TriedSetup {
    setup: Setup,
    trials: WorkaroundTrials,
}

impl WorkaroundPanel {
    pub fn new(catalogue: Catalogue) -> Self {
        Self { catalogue, tried: None }
    }

    pub fn is_trying(&self) -> bool {
        self.tried.as_ref().is_some_and(|tried| tried.trials.end.is_none())
    }

    pub fn forget_trials(&mut self) {
        self.tried = None;
    }

    /// `recipe` is how the input's file becomes IR, which the workarounds that are flags for clang need.
    pub fn open(&mut self, investigation: &mut Investigation, recipe: Option<Recipe>) -> Request {
        let setup = investigation.session().setup().clone();
        if self.tried.as_ref().is_none_or(|tried| tried.setup != setup) {
            let all = self.catalogue.entries.iter().map(|entry| entry.workaround()).collect();
            let Some(trials) = investigation.try_workarounds(Judge::Check, all, recipe) else {
                return Request::say(STILL_COMPILING);
            };
            self.tried = Some(TriedSetup { setup, trials });
        }
        let mut window = Overlay::live();
        self.fill(&mut window);
        window.into()
    }

    /// Puts the next result into the open window, if that is the panel. Returns whether there was one.
    pub fn update(&mut self, window: Option<&mut Overlay<Request>>) -> bool {
        let Some(window) = window.filter(|window| window.is_live()) else {
            if self.is_trying() {
                self.forget_trials();
            }
            return false;
        };
        let has_news = self.tried.as_mut().is_some_and(|tried| tried.trials.advance(false));
        if has_news {
            self.fill(window);
        }
        has_news
    }

    /// Turns a workaround on, or off if it is on. The text is what `--with` takes.
    pub fn toggle(&self, text: &str, session: &Session) -> Request {
        let on = &session.setup().options.workarounds;
        if let Some(index) = on.iter().position(|workaround| workaround.to_string() == text) {
            return compilers::configure(session, |options| _ = options.workarounds.remove(index));
        }
        match self.catalogue.resolve(text) {
            Ok(workaround) => compilers::configure(session, |options| options.workarounds.push(workaround)),
            Err(why) => Request::complain(why),
        }
    }

    /// Lists the workarounds that are on, and then those that have been tried.
    fn fill(&self, window: &mut Overlay<Request>) {
        let Some(TriedSetup { setup, trials }) = &self.tried else { return };
        let on = setup.options.workarounds.iter();
        let on = on.map(|workaround| item('●', &workaround.to_string(), "on", self.description(&workaround.name)));
        let tried = trials.attempts.iter().map(|attempt| self.attempt_item(attempt));
        let title = match &trials.end {
            None => format!("Workarounds: {} of {} tried…", trials.attempts.len(), trials.count),
            Some(Ok(())) => "Workarounds, the cheapest cure first".into(),
            Some(Err(reason)) => format!("Workarounds: {reason}"),
        };
        window.refill(&title, on.chain(tried).collect());
    }

    fn attempt_item(&self, attempt: &Attempt) -> Item<Request> {
        let sign = if attempt.effect == Effect::Fixes { '✓' } else { ' ' };
        let cost = describe::cost_or_failure(attempt);
        let note: Vec<_> =
            [&cost, self.description(&attempt.name)].into_iter().filter(|part| !part.is_empty()).collect();
        item(sign, &attempt.name, attempt.effect.words(), &note.join(" · "))
    }

    fn description(&self, name: &str) -> &str {
        self.catalogue.entries.iter().find(|entry| entry.name == name).map_or("", |entry| &entry.does)
    }
}

fn item(sign: char, name: &str, effect: &str, note: &str) -> Item<Request> {
    Item::new(&format!("{sign} {name:<27} {effect}"), note, Request::ToggleWorkaround(name.into()))
}
