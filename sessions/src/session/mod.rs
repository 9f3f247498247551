//! An investigation as data: the input, and each command with what came of it.

pub mod command;
pub mod destination;
pub mod file;
pub mod observation;
pub mod setup;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcndbg_exec::Criteria;
use gcndbg_passes::Source;
use serde::{Deserialize, Serialize};

use crate::session::observation::Observation;
use crate::{Command, Digest, Judge, Mark, Position, Setup, disk};

/// The extension of a file in which unsaved work is kept.
pub const RESCUED: &str = "rescued.gcndbg";

/// What undo brings back.
#[derive(Debug, Clone, Default, PartialEq)]
struct Work {
    setup: Setup,
    /// Shared, since a launch may be large and each command keeps a copy for undo.
    criteria: Arc<Criteria>,
    /// Whether the blame that is asked for runs the verifiers.
    blame: Option<bool>,
    bisection: Option<(Judge, Vec<Mark>)>,
    /// A note for each bookmarked step, which may be empty.
    bookmarks: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HistoryEntry {
    pub command: Command,
    /// Absent when the next command came before the work was done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observation>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub(crate) source: Arc<Source>,
    /// The version of LLVM that made the observations.
    pub(crate) llvm: String,
    pub(crate) history: Vec<HistoryEntry>,
    /// The listings that the observations name, so that a replay can say which line differs.
    pub(crate) assemblies: BTreeMap<Digest, String>,
    // The rest follows from the history.
    work: Work,
    undo: Vec<Work>,
    redo: Vec<Work>,
    place: Position,
}

impl Session {
    pub fn new(source: Arc<Source>, llvm: String) -> Self {
        let (history, assemblies, work, undo, redo, place) = Default::default();
        Self { source, llvm, history, assemblies, work, undo, redo, place }
    }

    /// A session on another version of the input, with this one's setup, criteria, bookmarks and place.
    pub fn with_source(&self, source: Source) -> Self {
        let mut session = Self::new(Arc::new(source), self.llvm.clone());
        let Work { setup, criteria, bookmarks, .. } = self.work.clone();
        session.apply(Command::Configure(setup.options));
        if *criteria != Criteria::default() {
            session.apply(Command::Check(Arc::unwrap_or_clone(criteria)));
        }
        setup.skips.into_iter().for_each(|id| session.apply(Command::Skip(id)));
        bookmarks.into_iter().for_each(|(step, note)| session.apply(Command::Bookmark { step, note }));
        session.apply(Command::Go(Position { node: None, ..self.place.clone() }));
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
                }
                Command::Go(place) => place.against = None,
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

    /// What gave the latest result, as in "LLVM 22.1.8".
    pub fn compiler(&self) -> String {
        if let Some(assembly) = &self.setup().options.asm {
            return assembly.label();
        }
        let latest = self.history.iter().rev().find_map(|entry| entry.observed.as_ref());
        format!("LLVM {}", latest.and_then(|seen| seen.compiler.as_deref()).unwrap_or(&self.llvm))
    }

    pub fn apply(&mut self, command: Command) {
        match &command {
            Command::Go(place) => {
                self.place = place.clone();
                // Only the end of a walk through the steps is worth keeping.
                self.history.pop_if(|entry| matches!(entry.command, Command::Go(_)));
            }
            Command::Undo => {
                self.redo.extend(self.undo.pop().map(|earlier| std::mem::replace(&mut self.work, earlier)))
            }
            Command::Redo => self.undo.extend(self.redo.pop().map(|later| std::mem::replace(&mut self.work, later))),
            command => {
                let earlier = self.work.clone();
                self.work.apply(command);
                // The first command is how the session came to be, and so is the one with its front end's sizes.
                let is_start = self.history.is_empty() || self.work.criteria.front_end != earlier.criteria.front_end;
                if self.work != earlier && !is_start {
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
        &self.work.bookmarks
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn setup(&self) -> &Setup {
        &self.work.setup
    }

    pub fn criteria(&self) -> &Arc<Criteria> {
        &self.work.criteria
    }

    pub fn place(&self) -> &Position {
        &self.place
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.history.iter().map(|entry| &entry.command)
    }

    pub(crate) fn blame(&self) -> Option<bool> {
        self.work.blame
    }

    pub(crate) fn bisection(&self) -> Option<(&Judge, &[Mark])> {
        self.work.bisection.as_ref().map(|(judge, marks)| (judge, marks.as_slice()))
    }

    /// That of the last bisection, even one that has been ended.
    pub fn last_judge(&self) -> Option<&Judge> {
        self.history
            .iter()
            .rev()
            .find_map(|entry| if let Command::Bisect(judge) = &entry.command { Some(judge) } else { None })
    }

    /// The judge of a bisection that has come to no finding yet.
    pub fn unfinished_bisection(&self) -> Option<&Judge> {
        let is_finished = self.history.iter().rfind(|entry| !matches!(entry.command, Command::Go(_)));
        let is_finished =
            is_finished.is_some_and(|entry| entry.observed.as_ref().is_some_and(|seen| seen.finding.is_some()));
        self.bisection().filter(|_| !is_finished).map(|(judge, _)| judge)
    }

    /// `kernel.dot` for `some/kernel.ll`, or `kernel-2.dot` when that is taken.
    pub fn unused_name(&self, extension: &str) -> PathBuf {
        disk::unused_name(self.stem().as_ref(), extension)
    }

    /// The files in the current folder in which unsaved work on an input of this name has been kept.
    pub fn rescued(&self) -> Vec<PathBuf> {
        let stem = self.stem();
        let is_rescued = |name: &String| {
            let number = name.strip_prefix(&stem).and_then(|rest| rest.strip_suffix(&format!(".{RESCUED}")));
            number.is_some_and(|number| {
                number.is_empty() || number.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
            })
        };
        let entries = std::fs::read_dir(".").into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        BTreeSet::from_iter(names.filter(is_rescued).map(PathBuf::from)).into_iter().collect()
    }

    fn stem(&self) -> String {
        Path::new(&self.source.name).file_stem().unwrap_or_default().to_string_lossy().replace(['<', '>'], "")
    }

    /// Whether it holds what only a person could make again: notes, bookmarks, or verdicts by hand.
    pub(crate) fn has_handwork(&self) -> bool {
        !self.work.bookmarks.is_empty() || self.commands().any(|command| *command == Command::Bisect(Judge::Person))
    }

    /// Whether it has a bisection whose judge is a command.
    pub(crate) fn runs_a_command(&self) -> bool {
        self.commands().any(|command| matches!(command, Command::Bisect(Judge::Run(_))))
    }

    /// The last command that called for work, if nothing is yet known of its result.
    pub(crate) fn unobserved(&mut self) -> Option<&mut Option<Observation>> {
        let entry = self.history.iter_mut().rfind(|entry| !matches!(entry.command, Command::Go(_)))?;
        entry.observed.is_none().then_some(&mut entry.observed)
    }
}

impl Work {
    fn apply(&mut self, command: &Command) {
        let setup = self.setup.clone();
        match command {
            Command::Configure(options) => self.setup.options = options.clone(),
            Command::Skip(id) => _ = self.setup.skips.insert(id.clone()),
            Command::Unskip(id) => _ = self.setup.skips.remove(id),
            Command::Check(criteria) if *criteria == *self.criteria => {}
            Command::Check(criteria) => {
                (self.criteria, self.blame) = (Arc::new(criteria.clone()), None);
                self.bisection.take_if(|(judge, _)| *judge == Judge::Check);
            }
            Command::Blame { verify } => self.blame = Some(*verify),
            Command::Bisect(judge) => self.bisection = Some((judge.clone(), Vec::new())),
            Command::Mark(mark) => self.bisection.iter_mut().for_each(|(_, marks)| marks.push(mark.clone())),
            Command::Unmark => self.bisection.iter_mut().for_each(|(_, marks)| _ = marks.pop()),
            Command::EndBisection => self.bisection = None,
            Command::Bookmark { step, note } => _ = self.bookmarks.insert(step.clone(), note.clone()),
            Command::Unbookmark(step) => _ = self.bookmarks.remove(step),
            Command::Undo | Command::Redo | Command::Go(_) => {}
        }
        // These are about one setup.
        if self.setup != setup {
            (self.bisection, self.blame) = (None, None);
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
