//! An investigation as data: the input, and each command with what came of it. Also the file that holds one.
//!
//! The history of commands is all that is saved. The setup, the bookmarks and the stack for undo follow from applying
//! it. This module compiles nothing and judges nothing, and does not know who does.

pub mod command;
pub mod destination;
pub mod file;
pub mod observation;
pub mod position;
pub mod rescue;
pub mod setup;

use std::collections::BTreeMap;
use std::sync::Arc;

use gcndbg_exec::Criteria;
use gcndbg_passes::Source;
use serde::{Deserialize, Serialize};

use crate::session::observation::{Code, Observation};
use crate::{Command, Digest, Judge, Mark, Position, Setup};

/// What the commands so far have asked for. Undo brings back an earlier one.
#[derive(Debug, Clone, Default, PartialEq)]
struct State {
    setup: Setup,
    /// What the built-in judge goes by. It is shared, since a launch may be large and undo keeps many states.
    criteria: Arc<Criteria>,
    /// Present if blame is asked for, with whether it is to run LLVM's verifiers.
    blame: Option<bool>,
    bisection: Option<BisectionRequest>,
    /// A note for each bookmarked step, which may be empty.
    bookmarks: BTreeMap<String, String>,
}

/// A bisection that is asked for.
#[derive(Debug, Clone, PartialEq)]
struct BisectionRequest {
    judge: Judge,
    /// The verdicts so far.
    marks: Vec<Mark>,
}

/// A command, with what came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HistoryEntry {
    pub command: Command,
    /// Absent when the next command came before the work was done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observation>,
}

impl HistoryEntry {
    fn calls_for_work(&self) -> bool {
        !matches!(self.command, Command::Go(_))
    }
}

/// One input and the commands that were given for it.
#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub(crate) source: Arc<Source>,
    /// The version of LLVM that made the observations.
    pub(crate) llvm: String,
    pub(crate) history: Vec<HistoryEntry>,
    /// The listings that the observations name, so that a replay can say which line differs.
    pub(crate) assemblies: BTreeMap<Digest, String>,
    // The rest follows from the history.
    state: State,
    undo: Vec<State>,
    redo: Vec<State>,
    position: Position,
}

impl Session {
    /// A session with no commands. `llvm` is the version of the built-in LLVM.
    pub fn new(source: Arc<Source>, llvm: String) -> Self {
        Self {
            source,
            llvm,
            history: Vec::new(),
            assemblies: BTreeMap::new(),
            state: State::default(),
            undo: Vec::new(),
            redo: Vec::new(),
            position: Position::default(),
        }
    }

    /// A session on another version of the input, with this one's setup, criteria, bookmarks and position.
    pub fn with_source(&self, source: Source) -> Self {
        let mut session = Self::new(Arc::new(source), self.llvm.clone());
        let State { setup, criteria, bookmarks, .. } = self.state.clone();
        session.apply(Command::Configure(setup.options));
        if *criteria != Criteria::default() {
            session.apply(Command::Check(Arc::unwrap_or_clone(criteria)));
        }
        setup.skips.into_iter().for_each(|id| session.apply(Command::Skip(id)));
        bookmarks.into_iter().for_each(|(step, note)| session.apply(Command::Bookmark { step, note }));
        session.apply(Command::Go(Position { node: None, ..self.position.clone() }));
        session
    }

    /// The same commands, for the same module under another name.
    pub fn with_module(&self, source: Arc<Source>) -> Self {
        Self { source, ..self.clone() }
    }

    /// The same commands and results, for another compiler. `None` is the built-in one.
    pub fn with_compiler(&self, llc: Option<&str>) -> Self {
        let mut history = self.history.clone();
        for entry in &mut history {
            match &mut entry.command {
                Command::Configure(options) => {
                    options.llc = llc.map(String::from);
                    options.asm = None;
                    options.log = None;
                }
                Command::Go(position) => position.against = None,
                _ => {}
            }
        }
        Self::from_history(Arc::clone(&self.source), self.llvm.clone(), history, self.assemblies.clone())
    }

    pub(crate) fn from_history(
        source: Arc<Source>,
        llvm: String,
        history: Vec<HistoryEntry>,
        assemblies: BTreeMap<Digest, String>,
    ) -> Self {
        let mut session = Self::new(source, llvm);
        history.iter().for_each(|entry| session.apply(entry.command.clone()));
        Self { history, assemblies, ..session }
    }

    /// The compiler or the file that gave the latest result, as in "LLVM 22.1.8".
    pub fn compiler(&self) -> String {
        match (self.llvm_version(), &self.setup().options.asm) {
            (Some(version), _) => format!("LLVM {version}"),
            (None, Some(assembly)) => assembly.label(),
            (None, None) => "the compiler of a log".into(),
        }
    }

    /// The version of the LLVM that gave the latest result. Given code and a log have none.
    pub(crate) fn llvm_version(&self) -> Option<&str> {
        let options = &self.setup().options;
        if options.asm.is_some() || options.log.is_some() {
            return None;
        }
        let latest = self.history.iter().rev().find_map(|entry| entry.observed.as_ref());
        Some(latest.and_then(|seen| seen.compiler.as_deref()).unwrap_or(&self.llvm))
    }

    /// Adds a command to the history. It starts no work.
    pub fn apply(&mut self, command: Command) {
        match &command {
            Command::Go(position) => {
                self.position = position.clone();
                // Only the end of a walk through the steps is worth keeping.
                self.history.pop_if(|entry| matches!(entry.command, Command::Go(_)));
            }
            Command::Undo => {
                if let Some(earlier) = self.undo.pop() {
                    self.redo.push(std::mem::replace(&mut self.state, earlier));
                }
            }
            Command::Redo => {
                if let Some(later) = self.redo.pop() {
                    self.undo.push(std::mem::replace(&mut self.state, later));
                }
            }
            command => {
                let earlier = self.state.clone();
                self.state.apply(command);
                // Opening the input is not undone. That is the first command, and the one with the front end's sizes.
                let is_start = self.history.is_empty() || self.state.criteria.front_end != earlier.criteria.front_end;
                if self.state != earlier && !is_start {
                    self.undo.push(earlier);
                    self.redo.clear();
                }
            }
        }
        self.history.push(HistoryEntry { command, observed: None });
    }

    pub fn can_undo(&self) -> bool {
        !self.undo.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.redo.is_empty()
    }

    pub fn bookmarks(&self) -> &BTreeMap<String, String> {
        &self.state.bookmarks
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn setup(&self) -> &Setup {
        &self.state.setup
    }

    pub fn criteria(&self) -> &Arc<Criteria> {
        &self.state.criteria
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.history.iter().map(|entry| &entry.command)
    }

    /// Present if blame is asked for, with whether it is to run LLVM's verifiers.
    pub(crate) fn blame(&self) -> Option<bool> {
        self.state.blame
    }

    pub(crate) fn bisection(&self) -> Option<(&Judge, &[Mark])> {
        self.state.bisection.as_ref().map(|bisection| (&bisection.judge, bisection.marks.as_slice()))
    }

    /// The judge of the last bisection, even one that has been ended.
    pub fn last_judge(&self) -> Option<&Judge> {
        self.history
            .iter()
            .rev()
            .find_map(|entry| if let Command::Bisect(judge) = &entry.command { Some(judge) } else { None })
    }

    /// The judge of a bisection that has come to no finding yet.
    pub fn unfinished_bisection(&self) -> Option<&Judge> {
        let (judge, _) = self.bisection()?;
        let observed = self.last_work().and_then(|entry| entry.observed.as_ref());
        let has_finding = observed.is_some_and(|seen| seen.finding.is_some());
        (!has_finding).then_some(judge)
    }

    /// Whether it holds what only a person could make again: notes, bookmarks, or verdicts by hand.
    pub(crate) fn has_handwork(&self) -> bool {
        !self.state.bookmarks.is_empty() || self.commands().any(|command| *command == Command::Bisect(Judge::Person))
    }

    /// Whether it has a bisection whose judge is a command.
    pub(crate) fn runs_a_command(&self) -> bool {
        self.commands().any(|command| matches!(command, Command::Bisect(Judge::Run(_))))
    }

    /// The last command that called for work.
    fn last_work(&self) -> Option<&HistoryEntry> {
        self.history.iter().rfind(|entry| entry.calls_for_work())
    }

    /// Whether the last command that called for work has no result yet.
    pub(crate) fn awaits_observation(&self) -> bool {
        self.last_work().is_some_and(|entry| entry.observed.is_none())
    }

    /// Keeps the result of the last command that called for work. `listing` gives the assembly that it names.
    pub(crate) fn observe(&mut self, observation: Observation, listing: impl FnOnce() -> String) {
        if let Code::Assembly(digest) = &observation.code {
            self.assemblies.entry(digest.clone()).or_insert_with(listing);
        }
        if let Some(entry) = self.history.iter_mut().rfind(|entry| entry.calls_for_work()) {
            entry.observed = Some(observation);
        }
    }
}

impl State {
    fn apply(&mut self, command: &Command) {
        let setup = self.setup.clone();
        match command {
            Command::Configure(options) => self.setup.options = options.clone(),
            Command::Skip(id) => _ = self.setup.skips.insert(id.clone()),
            Command::Unskip(id) => _ = self.setup.skips.remove(id),
            Command::Check(criteria) if *criteria == *self.criteria => {}
            Command::Check(criteria) => {
                self.criteria = Arc::new(criteria.clone());
                self.blame = None;
                self.bisection.take_if(|bisection| bisection.judge == Judge::Check);
            }
            Command::Blame { verify } => self.blame = Some(*verify),
            Command::Bisect(judge) => {
                self.bisection = Some(BisectionRequest { judge: judge.clone(), marks: Vec::new() });
            }
            Command::Mark(mark) => {
                if let Some(bisection) = &mut self.bisection {
                    bisection.marks.push(mark.clone());
                }
            }
            Command::Unmark => {
                if let Some(bisection) = &mut self.bisection {
                    bisection.marks.pop();
                }
            }
            Command::EndBisection => self.bisection = None,
            Command::Bookmark { step, note } => _ = self.bookmarks.insert(step.clone(), note.clone()),
            Command::Unbookmark(step) => _ = self.bookmarks.remove(step),
            Command::Undo | Command::Redo | Command::Go(_) => {}
        }
        // A bisection and a blame hold only for the setup that they were asked for.
        if self.setup != setup {
            self.bisection = None;
            self.blame = None;
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use gcndbg_passes::Options;
    use gcndbg_passes::bisect::Verdict;

    use super::*;

    pub fn session(bytes: &[u8], commands: impl IntoIterator<Item = Command>) -> Session {
        let mut session = Session::new(Arc::new(Source::new("k.ll", bytes)), "22.1.8".into());
        commands.into_iter().for_each(|command| session.apply(command));
        session
    }

    fn go(step: &str) -> Command {
        Command::Go(Position { step: Some(step.into()), ..Position::default() })
    }

    #[test]
    fn a_walk_is_kept_as_its_end() {
        let session = session(b"", [go("a"), go("b"), Command::Skip("b".into()), go("c"), go("d")]);
        assert_eq!(
            session.commands().map(Command::to_string).collect::<Vec<_>>(),
            ["go to b", "turn off b", "go to d"]
        );
    }

    #[test]
    fn marks_can_be_taken_back_and_another_setup_ends_the_bisection() {
        let mark = |verdict| Mark { assembly: Digest::of(b"s_endpgm"), verdict };
        let marks = [Verdict::Bad, Verdict::Good].map(|verdict| Command::Mark(mark(verdict)));
        let mut session =
            session(b"", [Command::Bisect(Judge::Person)].into_iter().chain(marks).chain([Command::Unmark]));
        assert_eq!(session.bisection(), Some((&Judge::Person, [mark(Verdict::Bad)].as_slice())));
        session.apply(Command::Skip("a".into()));
        assert_eq!(session.bisection(), None);
        session.apply(Command::Undo);
        assert_eq!(session.bisection().unwrap().1.len(), 1);
    }

    #[test]
    fn undo_passes_over_walks_and_stops_at_the_start() {
        let bookmark = Command::Bookmark { step: "a".into(), note: "why?".into() };
        let mut session = session(
            b"",
            [
                Command::Configure(Options { opt_level: 0, ..Options::default() }),
                bookmark,
                Command::Skip("a".into()),
                go("b"),
            ],
        );
        let mut after = |command| {
            session.apply(command);
            (session.setup().options.opt_level, session.bookmarks().len(), session.setup().skips.len())
        };
        assert_eq!(
            [Command::Undo, Command::Undo, Command::Undo, Command::Redo].map(&mut after),
            [(0, 1, 0), (0, 0, 0), (0, 0, 0), (0, 1, 0)]
        );
        assert_eq!([Command::Unbookmark("a".into()), Command::Redo].map(after), [(0, 0, 0); 2]);
    }
}
