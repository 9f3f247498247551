//! Everything that a key can do. The keys, the key bar, the help, the palette and the manual all come from this one list.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gcndbg_passes::bisect::Verdict;

use super::panes::{Motion, Walk};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Step(Motion),
    Sideways { right: bool },
    Scroll { right: bool },
    Change { forward: bool },
    NextPane,
    PreviousPane,
    Zoom,
    NextView,
    ShowUnchanged,
    Walk(Walk),
    Depth { deeper: bool },
    Chains,
    Follow,
    Trail { forward: bool },
    Maker,
    Search,
    SearchAgain { forward: bool },
    FindStep,
    RunTo,
    FirstAppearance,
    CountCombines,
    Bookmark,
    Note,
    Bookmarks,
    Toggle,
    ToggleWidely,
    Workarounds,
    PickSubtarget,
    SwitchSelector,
    NextLevel,
    PickCompiler,
    Compare,
    GoToParting,
    Undo,
    Redo,
    Verdict,
    Blame { verify: bool },
    WorkItem,
    ChooseLaunch,
    WriteLaunch,
    Bisect,
    Mark(Verdict),
    Unmark,
    EndBisection,
    ReplayNext,
    Dismiss,
    Copy { whole: bool },
    ExportDot,
    Save,
    SaveAs,
    Palette,
    Help,
    Suspend,
    Quit,
}

/// When a binding holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Always,
    /// The selected step can be turned off or on.
    Optional,
    /// The selected step has a DAG.
    Dag,
    /// The DAG has the focus.
    InDag,
    /// A pane other than the tree has the focus.
    InCode,
    Following,
    Searching,
    Comparing,
    Dismissable,
    Replaying,
    Bisecting,
    /// A bisection waits for a verdict.
    Asking,
}

pub struct Binding {
    /// Names of keys, with spaces between them.
    pub keys: &'static str,
    pub action: Action,
    pub when: When,
    /// Its place and its words in the key bar, where the first places are the last to be cut.
    pub bar: Option<(u8, &'static str)>,
    pub help: &'static str,
}

const fn bind(keys: &'static str, action: Action, help: &'static str) -> Binding {
    Binding { keys, action, when: When::Always, bar: None, help }
}

impl Binding {
    const fn when(self, when: When) -> Self {
        Self { when, ..self }
    }

    const fn bar(self, place: u8, words: &'static str) -> Self {
        Self { bar: Some((place, words)), ..self }
    }

    pub fn shown_keys(&self) -> &'static str {
        if self.keys.starts_with("1 2") { "1…9" } else { self.keys }
    }

    pub fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

/// Where two bindings that hold share a key, the later one wins.
#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Binding])] = &[
    ("Move", &[
        bind("↓ j", Action::Move(Motion::Down), "Move down"),
        bind("↑ k", Action::Move(Motion::Up), "Move up"),
        bind("PgDn ^d", Action::Move(Motion::PageDown), "Move a page down"),
        bind("PgUp ^u", Action::Move(Motion::PageUp), "Move a page up"),
        bind("Home g", Action::Move(Motion::Top), "Move to the top"),
        bind("End G", Action::Move(Motion::Bottom), "Move to the bottom"),
        bind("← h", Action::Sideways { right: false }, "Fold a step, or scroll left"),
        bind("→ l", Action::Sideways { right: true }, "Unfold a step, or scroll right"),
        bind("H", Action::Scroll { right: false }, "Scroll left, in a DAG too"),
        bind("L", Action::Scroll { right: true }, "Scroll right, in a DAG too"),
        bind(".", Action::Step(Motion::Down), "Go to the next step, from any pane").bar(24, "step").when(When::InCode),
        bind(",", Action::Step(Motion::Up), "Go to the previous step, from any pane"),
        bind("]", Action::Change { forward: true }, "Jump to the next change, pass or phase").bar(44, "next change"),
        bind("[", Action::Change { forward: false }, "Jump to the previous change, pass or phase"),
        bind("Tab", Action::NextPane, "Focus the next pane").bar(23, "pane"),
        bind("⇧Tab", Action::PreviousPane, "Focus the previous pane"),
    ]),
    ("View", &[
        bind("z", Action::Zoom, "Give the focused pane the whole screen, or back").bar(42, "zoom"),
        bind("v", Action::NextView, "Switch diffs to side by side, or a DAG to its graph").bar(25, "view"),
        bind("a", Action::ShowUnchanged, "Show or hide the steps that changed nothing").bar(45, "all steps"),
    ]),
    ("DAG", &[
        bind("← h", Action::Walk(Walk::ToOperand), "Walk to an operand").bar(14, "operand").when(When::InDag),
        bind("→ l", Action::Walk(Walk::ToUser), "Walk to a user").bar(15, "user").when(When::InDag),
        bind("1 2 3 4 5 6 7 8 9", Action::Walk(Walk::ToNumberedOperand(1)), "Walk to the operand with this number").when(When::Dag),
        bind("J", Action::Walk(Walk::Sideways { forward: true }), "Take the next operand or user instead").when(When::Dag),
        bind("K", Action::Walk(Walk::Sideways { forward: false }), "Take the previous operand or user instead").when(When::Dag),
        bind("+ =", Action::Depth { deeper: true }, "Draw more of the graph").bar(43, "deeper").when(When::InDag),
        bind("-", Action::Depth { deeper: false }, "Draw less of the graph").when(When::Dag),
        bind("e", Action::Chains, "Hide or show chain and glue edges").when(When::Dag),
        bind("D", Action::ExportDot, "Export the DAG as DOT, for Graphviz").when(When::Dag),
    ]),
    ("Follow", &[
        bind("Enter", Action::Follow, "Follow this value; again, to list its trail").bar(12, "follow").when(When::InCode),
        bind("<", Action::Trail { forward: false }, "Go back along the trail").bar(6, "back").when(When::Following),
        bind(">", Action::Trail { forward: true }, "Go forward along the trail").bar(7, "forward").when(When::Following),
        bind("o", Action::Maker, "Go to the step that made this line").bar(13, "made by").when(When::InCode),
    ]),
    ("Find", &[
        bind("f ^p", Action::FindStep, "Find a step, rule or function").bar(26, "find"),
        bind("/", Action::Search, "Search in this pane").bar(46, "search"),
        bind("n", Action::SearchAgain { forward: true }, "Go to the next match").bar(8, "next match").when(When::Searching),
        bind("N", Action::SearchAgain { forward: false }, "Go to the previous match").when(When::Searching),
        bind("r", Action::RunTo, "Run to the next step that touches an opcode, rule or text"),
        bind("R", Action::FirstAppearance, "Go to the first step at which a text appears"),
        bind("#", Action::CountCombines, "Count the combines by rule"),
        bind("m", Action::Bookmark, "Bookmark this step, or remove its bookmark"),
        bind("M", Action::Note, "Write a note on this step"),
        bind("'", Action::Bookmarks, "List the bookmarks and notes"),
    ]),
    ("Compile", &[
        bind("Space", Action::Toggle, "Turn this pass or combine off, or on again").bar(20, "off/on").when(When::Optional),
        bind("X", Action::ToggleWidely, "Turn off this step's whole rule, opcode or pass, or a feature"),
        bind("x", Action::Workarounds, "Try all workarounds, and turn one on or off").bar(39, "workarounds"),
        bind("t", Action::PickSubtarget, "Choose the subtarget").bar(40, "subtarget"),
        bind("S", Action::SwitchSelector, "Switch between SelectionDAG and GlobalISel"),
        bind("O", Action::NextLevel, "Go to the next optimization level"),
        bind("C", Action::PickCompiler, "Choose whose code it is: shipped, the built-in LLVM's or another llc's"),
        bind("c", Action::Compare, "Compare with another subtarget, selector, llc, assembly or toggles").bar(41, "compare"),
        bind("Enter", Action::GoToParting, "Go to the step at which the compared runs part").bar(5, "go to that step").when(When::Comparing),
    ]),
    ("Check", &[
        bind("V", Action::Verdict, "Show the verdict on the code, the blame, and a bisection's result").bar(22, "verdict"),
        bind("B", Action::Blame { verify: false }, "Blame: go to the first step that is wrong").bar(21, "blame"),
        bind("!", Action::Blame { verify: true }, "Blame, and run LLVM's verifiers after each pass"),
        bind("@", Action::WorkItem, "Show the values that one work-item sees"),
        bind("i", Action::ChooseLaunch, "Check with a launch file, or with generated inputs"),
        bind("I", Action::WriteLaunch, "Write the verdict's input as a launch file"),
    ]),
    ("Bisect", &[
        bind("b", Action::Bisect, "Bisect passes and combines").bar(27, "bisect"),
        bind("g", Action::Mark(Verdict::Good), "Mark the probe as good").bar(1, "good").when(When::Asking),
        bind("b", Action::Mark(Verdict::Bad), "Mark the probe as bad").bar(2, "bad").when(When::Asking),
        bind("s", Action::Mark(Verdict::Unknown), "Skip a probe that you cannot judge").bar(3, "skip").when(When::Asking),
        bind("Bksp", Action::Unmark, "Take back the last mark").bar(4, "unmark").when(When::Asking),
        bind("Esc", Action::EndBisection, "End the bisection").bar(21, "end bisection").when(When::Bisecting),
    ]),
    ("Session", &[
        bind("Esc", Action::Dismiss, "Stop comparing, following, searching or showing values").bar(9, "clear").when(When::Dismissable),
        bind("Enter", Action::ReplayNext, "Replay the next action").bar(1, "next action").when(When::Replaying),
        bind("u", Action::Undo, "Undo"),
        bind("^r", Action::Redo, "Redo"),
        bind("y", Action::Copy { whole: false }, "Copy this line, or the step's id"),
        bind("Y", Action::Copy { whole: true }, "Copy the whole listing"),
        bind("w", Action::Save, "Save the session").bar(28, "save"),
        bind("W", Action::SaveAs, "Save the session under another name"),
        bind(":", Action::Palette, "Run a command by name").bar(47, "commands"),
        bind("?", Action::Help, "Show the keys").bar(0, "help"),
        bind("^z", Action::Suspend, "Suspend to the shell"),
        bind("q ^c", Action::Quit, "Quit").bar(29, "quit"),
    ]),
];

/// The table in the manual.
pub fn keys_as_markdown() -> String {
    let rows = GROUPS.iter().flat_map(|(group, bindings)| {
        bindings.iter().enumerate().map(move |(index, binding)| (if index == 0 { *group } else { "" }, binding))
    });
    let row = |(group, binding): (&str, &Binding)| {
        format!("| {group} | `{}` | {} |\n", binding.shown_keys().replace(' ', "` `"), binding.help)
    };
    "| | Keys | Action |\n|---|---|---|\n".to_owned() + &rows.map(row).collect::<String>()
}

pub fn bindings() -> impl DoubleEndedIterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| bindings.iter())
}

/// The binding that a key has while the conditions that `holds` accepts are true.
pub fn binding_for(key: &str, holds: impl Fn(When) -> bool) -> Option<&'static Binding> {
    let with_key = || bindings().rev().filter(|binding| binding.keys.split(' ').any(|name| name == key));
    // These say what the key bar offers. Their actions have an answer at any time.
    let is_lenient = |binding: &&Binding| {
        matches!(binding.when, When::Optional | When::InCode) || matches!(binding.action, Action::Depth { .. })
    };
    with_key().find(|binding| holds(binding.when)).or_else(|| with_key().find(is_lenient))
}

/// A key as the list names it.
pub fn name_of(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => return format!("^{letter}"),
        KeyCode::Char(letter) => return letter.into(),
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "⇧Tab",
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Backspace => "Bksp",
        _ => "",
    };
    name.into()
}
