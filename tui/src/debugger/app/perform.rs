//! The two switchboards: from an action to the part that it is for, and from a part's request to its effect.

use gcndbg_sessions::{Command, Position};

use super::App;
use crate::debugger::actions::KeyAction;
use crate::debugger::features::values::{self, WorkItemValues};
use crate::debugger::features::{
    bisect, bookmarks, check, compilers, export, finder, findings, replay, search, toggles,
};
use crate::debugger::overlays::Overlay;
use crate::debugger::panes;
use crate::debugger::request::{Leave, Request};

impl App {
    /// An action that concerns only one part returns at once. Any other gives a request.
    pub(super) fn perform(&mut self, action: KeyAction) {
        let panes = &mut self.panes;
        let investigation = &mut self.investigation;
        let selected = panes.selected(investigation);
        let request = match action {
            KeyAction::Move(motion) => return panes.go(motion, investigation),
            KeyAction::Step(motion) => return panes.go_in_tree(motion, investigation),
            KeyAction::Sideways { right } => panes.go_sideways(right, investigation),
            KeyAction::Scroll { right } => return panes.scroll_sideways(right, investigation),
            KeyAction::Change { forward } => return panes.jump_to_change(forward, investigation),
            KeyAction::NextPane { forward } => return panes.focus_next(forward, investigation),
            KeyAction::Zoom => return panes.toggle_zoom(),
            KeyAction::NextView => return panes.next_view(),
            KeyAction::ShowUnchanged => return panes.toggle_unchanged(investigation),
            KeyAction::ShowDetails => return panes.toggle_details(),
            KeyAction::Open(aside) => {
                let work_item = values::chosen_work_item(self.values.as_ref(), investigation);
                return panes.toggle_aside(aside, work_item, investigation);
            }
            KeyAction::Run(key) => panes.run(key, investigation),
            KeyAction::WalkEdge(walk) => panes.walk_edge(walk),
            KeyAction::GoToPressureRow => return panes.go_to_pressure_row(investigation),
            KeyAction::Walk(walk) => panes.walk(walk, investigation),
            KeyAction::Depth { deeper } => return panes.change_depth(deeper),
            KeyAction::Chains => return panes.toggle_chains(),

            KeyAction::Follow => self.follower.follow(panes, investigation),
            KeyAction::Trail { forward } => self.follower.go_along_trail(forward, panes, investigation),
            KeyAction::Maker => self.follower.go_to_maker(panes, investigation),

            KeyAction::Search => search::ask_what_to_search_for(),
            KeyAction::SearchAgain { forward } => self.search.go_to_match(forward, panes, investigation),
            KeyAction::RunTo => self.search.ask_what_to_run_to(),
            KeyAction::FirstAppearance => search::ask_what_appears(),
            KeyAction::FindStep => finder::find_step(&investigation.recording().compilation, panes.shows_unchanged()),
            KeyAction::CountCombines => finder::count_combines(&investigation.recording().compilation, selected),
            KeyAction::Bookmark => bookmarks::toggle(selected, investigation.session()),
            KeyAction::Note => bookmarks::ask_for_note(selected, investigation.session()),
            KeyAction::Bookmarks => bookmarks::list(investigation),

            KeyAction::Toggle => toggles::toggle_step(selected, investigation.session()),
            KeyAction::ToggleWidely => toggles::pick_wide_toggle(selected, investigation.recording()),
            KeyAction::Workarounds => {
                self.workarounds.open(investigation, self.watch.as_ref().map(|watch| watch.recipe().clone()))
            }
            KeyAction::PickSubtarget => compilers::pick_subtarget(investigation),
            KeyAction::SwitchSelector => compilers::switch_selector(investigation.session()),
            KeyAction::NextLevel => compilers::next_level(investigation.session()),
            KeyAction::PickCompiler => compilers::pick_compiler(investigation.session()),
            KeyAction::Compare => compilers::pick_comparison(investigation),
            KeyAction::GoToParting => panes.go_to_parting(),

            KeyAction::Verdict => check::show_verdict(investigation),
            KeyAction::Blame { verify } => self.blamer.start(verify),
            KeyAction::NextFinding => findings::go_to_next(panes, investigation),
            KeyAction::Guards => findings::ask_what_is_guarded(panes, investigation),
            KeyAction::WorkItem => values::ask_for_work_item(self.values.as_ref(), investigation),
            KeyAction::ChooseLaunch => check::ask_for_launch(investigation.session()),
            KeyAction::WriteLaunch => check::ask_where_to_write_launch(investigation),

            KeyAction::Bisect => bisect::pick_judge(),
            KeyAction::Mark(verdict) => bisect::mark(verdict, investigation.bisection()),
            KeyAction::Unmark => Command::Unmark.into(),
            KeyAction::EndBisection => Command::EndBisection.into(),

            KeyAction::Dismiss => return self.dismiss(),
            KeyAction::ReplayNext => replay::apply_next(self.replay.as_mut(), panes, investigation),
            KeyAction::Undo if investigation.session().can_undo() => Command::Undo.into(),
            KeyAction::Redo if investigation.session().can_redo() => Command::Redo.into(),
            KeyAction::Undo | KeyAction::Redo => Request::say("There is nothing more to undo or redo."),
            KeyAction::Copy { whole } => export::copy(whole, panes, investigation),
            KeyAction::ExportDot => export::ask_where_to_write_dot(panes, investigation),
            KeyAction::Save => self.saver.save_or_ask(investigation.session()),
            KeyAction::SaveAs => self.saver.ask_for_name(investigation.session(), false),
            KeyAction::Palette => finder::open_palette(|when| self.holds(when)),
            KeyAction::Help => Overlay::help().into(),
            KeyAction::Suspend => Request::Leave(Leave::Suspend),
            KeyAction::Quit => {
                panes.remember_place(investigation);
                self.saver.quit(investigation)
            }
        };
        self.carry_out(request);
    }

    pub(super) fn carry_out(&mut self, request: Request) {
        match request {
            Request::Nothing => {}
            Request::Several(requests) => requests.into_iter().for_each(|request| self.carry_out(request)),
            Request::Perform(action) => self.perform(action),
            Request::Show(message) => self.message.show(message),
            Request::Open(overlay) => self.overlay = Some(*overlay),
            Request::Await(job) => self.job = Some(*job),
            Request::Apply(command) => {
                self.apply(*command);
                self.saver.note_change();
            }
            Request::ApplyUncounted(command) => self.apply(*command),
            Request::CompareWith(setup) => {
                let against = setup.map(|setup| *setup);
                let place = Position { against, ..self.investigation.session().position().clone() };
                self.investigation.apply(Command::Go(place));
            }
            Request::Focus(pane) => self.panes.set_focus(pane),
            Request::GoTo(id) => self.panes.go_to(id, &mut self.investigation),
            Request::GoToStep(index) => self.panes.go_to_step(index, &mut self.investigation),
            Request::Highlight(text) => self.search.highlight(text),
            Request::RevealInStep(text) => self.panes.reveal_in_step(text),
            Request::RevealInGcn(line) => self.panes.reveal_gcn_line(line),
            Request::Watch(watched) => self.panes.watch(watched),
            Request::RunTo(text) => {
                let selected = self.panes.selected(&self.investigation);
                let next = self.search.run_to(text, selected, &self.investigation);
                self.carry_out(next);
            }
            Request::GoToFirstAppearance(text) => {
                self.carry_out(search::go_to_first_appearance(text, &self.investigation));
            }
            Request::ShowTrail(followed) => self.follower.show(*followed, &mut self.panes),
            Request::ShowValues(work_item) => self.values = work_item.map(WorkItemValues::new),
            Request::ToggleWorkaround(text) => {
                self.carry_out(self.workarounds.toggle(&text, self.investigation.session()));
            }
            Request::Copy(text) => self.clipboard = Some(text),
            Request::Save { path, then_quit } => {
                self.panes.remember_place(&mut self.investigation);
                let next = self.saver.save(path.as_deref(), then_quit, &self.investigation);
                self.carry_out(next);
            }
            Request::Leave(leave) => self.leave = Some(leave),
        }
    }

    /// The user's place goes into the session first, so that a replay shows where each command was given.
    fn apply(&mut self, command: Command) {
        self.panes.remember_place(&mut self.investigation);
        self.bisector.note(&command);
        self.investigation.apply(command);
    }

    /// What Esc does: it ends the first of these that is going on.
    fn dismiss(&mut self) {
        if self.job.is_some() {
            self.job = None;
        } else if panes::is_comparing(&self.investigation) {
            self.carry_out(Request::CompareWith(None));
        } else if self.follower.trail().is_some() {
            self.follower.stop();
        } else if self.search.is_active() {
            self.search.stop();
        } else if self.panes.aside(&self.investigation).is_some() {
            self.panes.close_aside(&mut self.investigation);
        } else if self.values.is_some() {
            self.values = None;
        } else {
            self.panes.unpin_node(&mut self.investigation);
        }
    }
}
