//! Everything that a key can do. The keys, the key bar, the help, the palette and the manual all come from this one
//! list.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gcndbg_passes::bisect::Verdict;

use super::panes::{Aside, EdgeWalk, Motion, RunKey, Walk};

/// What a key stands for. `App::perform` hands each to the part of the debugger that it is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyAction {
    Move(Motion),
    Step(Motion),
    Sideways { right: bool },
    Scroll { right: bool },
    Change { forward: bool },
    NextPane { forward: bool },
    Zoom,
    NextView,
    ShowUnchanged,
    ShowDetails,
    Open(Aside),
    Run(RunKey),
    WalkEdge(EdgeWalk),
    GoToPressureRow,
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
    NextFinding,
    Guards,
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

/// The condition under which a binding applies. `App::holds` tests it.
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
    /// This view is on screen.
    Beside(Aside),
    /// It has the focus too.
    In(Aside),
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
    pub action: KeyAction,
    pub when: When,
    pub bar: Option<BarLabel>,
    pub help: &'static str,
}

/// How the key bar shows a binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BarLabel {
    /// Low ranks stand on the left, and are the last to be cut on a narrow screen.
    pub rank: u8,
    pub words: &'static str,
}

const fn bind(keys: &'static str, action: KeyAction, help: &'static str) -> Binding {
    Binding { keys, action, when: When::Always, bar: None, help }
}

impl Binding {
    const fn when(self, when: When) -> Self {
        Self { when, ..self }
    }

    const fn bar(self, rank: u8, words: &'static str) -> Self {
        Self { bar: Some(BarLabel { rank, words }), ..self }
    }

    pub fn shown_keys(&self) -> &'static str {
        if matches!(self.action, KeyAction::Walk(Walk::ToNumberedOperand(_))) { "1…9" } else { self.keys }
    }

    pub fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

const RUNNING: When = When::Beside(Aside::Run);
const IN_GRAPH: When = When::In(Aside::Graph);

/// All bindings, under the headings of the help. Where two that apply share a key, the later one wins.
#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Binding])] = &[
    ("Move", &[
        bind("↓ j", KeyAction::Move(Motion::Down), "Move down"),
        bind("↑ k", KeyAction::Move(Motion::Up), "Move up"),
        bind("PgDn ^d", KeyAction::Move(Motion::PageDown), "Move a page down"),
        bind("PgUp ^u", KeyAction::Move(Motion::PageUp), "Move a page up"),
        bind("Home g", KeyAction::Move(Motion::Top), "Move to the top"),
        bind("End G", KeyAction::Move(Motion::Bottom), "Move to the bottom"),
        bind("← h", KeyAction::Sideways { right: false }, "Fold a step, or scroll left"),
        bind("→ l", KeyAction::Sideways { right: true }, "Unfold a step, or scroll right"),
        bind("H", KeyAction::Scroll { right: false }, "Scroll left, in a DAG too"),
        bind("L", KeyAction::Scroll { right: true }, "Scroll right, in a DAG too"),
        bind(".", KeyAction::Step(Motion::Down), "Go to the next step, from any pane").bar(24, "step").when(When::InCode),
        bind(",", KeyAction::Step(Motion::Up), "Go to the previous step, from any pane"),
        bind("]", KeyAction::Change { forward: true }, "Jump to the next change, pass or phase").bar(44, "next change"),
        bind("[", KeyAction::Change { forward: false }, "Jump to the previous change, pass or phase"),
        bind("Tab", KeyAction::NextPane { forward: true }, "Focus the next pane").bar(23, "pane"),
        bind("⇧Tab", KeyAction::NextPane { forward: false }, "Focus the previous pane"),
    ]),
    ("View", &[
        bind("z", KeyAction::Zoom, "Give the focused pane the whole screen, or back").bar(42, "zoom"),
        bind("v", KeyAction::NextView, "Switch diffs to side by side, or a DAG to its graph").bar(25, "view"),
        bind("a", KeyAction::ShowUnchanged, "Show or hide the steps that changed nothing").bar(45, "all steps"),
        bind("d", KeyAction::ShowDetails, "Show or hide machine IR's routine flags and debug locations"),
        bind("p", KeyAction::Open(Aside::Run), "Run the program: the GCN, or the step if that has the focus").bar(22, "run"),
        bind("^g", KeyAction::Open(Aside::Graph), "Show the control-flow graph").bar(41, "graph"),
        bind("P", KeyAction::Open(Aside::Pressure), "Show register pressure and spills").bar(41, "pressure"),
    ]),
    ("DAG", &[
        bind("← h", KeyAction::Walk(Walk::ToOperand), "Walk to an operand").bar(14, "operand").when(When::InDag),
        bind("→ l", KeyAction::Walk(Walk::ToUser), "Walk to a user").bar(15, "user").when(When::InDag),
        bind("1 2 3 4 5 6 7 8 9", KeyAction::Walk(Walk::ToNumberedOperand(1)), "Walk to the operand with this number").when(When::Dag),
        bind("J", KeyAction::Walk(Walk::Sideways { forward: true }), "Take the next operand or user instead").when(When::Dag),
        bind("K", KeyAction::Walk(Walk::Sideways { forward: false }), "Take the previous operand or user instead").when(When::Dag),
        bind("+ =", KeyAction::Depth { deeper: true }, "Draw more of the graph").bar(43, "deeper").when(When::InDag),
        bind("-", KeyAction::Depth { deeper: false }, "Draw less of the graph").when(When::Dag),
        bind("e", KeyAction::Chains, "Hide or show chain and glue edges").when(When::Dag),
        bind("D", KeyAction::ExportDot, "Export the DAG as DOT, for Graphviz").when(When::Dag),
    ]),
    ("Follow", &[
        bind("Enter", KeyAction::Follow, "Follow this value; again, to list its trail").bar(12, "follow").when(When::InCode),
        bind("<", KeyAction::Trail { forward: false }, "Go back along the trail").bar(6, "back").when(When::Following),
        bind(">", KeyAction::Trail { forward: true }, "Go forward along the trail").bar(7, "forward").when(When::Following),
        bind("o", KeyAction::Maker, "Go to the step that made this line").bar(13, "made by").when(When::InCode),
    ]),
    ("Find", &[
        bind("f ^p", KeyAction::FindStep, "Find a step, rule or function").bar(26, "find"),
        bind("/", KeyAction::Search, "Search in this pane").bar(46, "search"),
        bind("n", KeyAction::SearchAgain { forward: true }, "Go to the next match").bar(8, "next match").when(When::Searching),
        bind("N", KeyAction::SearchAgain { forward: false }, "Go to the previous match").when(When::Searching),
        bind("r", KeyAction::RunTo, "Run to the next step that touches an opcode, rule or text"),
        bind("R", KeyAction::FirstAppearance, "Go to the first step at which a text appears"),
        bind("#", KeyAction::CountCombines, "Count the combines by rule"),
        bind("m", KeyAction::Bookmark, "Bookmark this step, or remove its bookmark"),
        bind("M", KeyAction::Note, "Write a note on this step"),
        bind("'", KeyAction::Bookmarks, "List the bookmarks and notes"),
    ]),
    ("Compile", &[
        bind("Space", KeyAction::Toggle, "Turn this pass or combine off, or on again").bar(20, "off/on").when(When::Optional),
        bind("X", KeyAction::ToggleWidely, "Turn off this step's whole rule, opcode or pass, or a feature"),
        bind("x", KeyAction::Workarounds, "Try all workarounds, and turn one on or off").bar(39, "workarounds"),
        bind("t", KeyAction::PickSubtarget, "Choose the subtarget").bar(40, "subtarget"),
        bind("S", KeyAction::SwitchSelector, "Switch between SelectionDAG and GlobalISel"),
        bind("O", KeyAction::NextLevel, "Go to the next optimization level"),
        bind("C", KeyAction::PickCompiler, "Choose whose code it is: shipped, the built-in LLVM's or another llc's"),
        bind("c", KeyAction::Compare, "Compare with another subtarget, selector, llc, assembly or toggles").bar(41, "compare"),
        bind("Enter", KeyAction::GoToParting, "Go to the step at which the compared runs part").bar(5, "go to that step").when(When::Comparing),
    ]),
    ("Check", &[
        bind("V", KeyAction::Verdict, "Show the verdict on the code, the blame, and a bisection's result").bar(22, "verdict"),
        bind("B", KeyAction::Blame { verify: false }, "Blame: go to the first step that is wrong").bar(21, "blame"),
        bind("!", KeyAction::Blame { verify: true }, "Blame, and run LLVM's verifiers after each pass"),
        bind("F", KeyAction::NextFinding, "Go to the next finding: a hazard, a race or a missing wait"),
        bind("E", KeyAction::Guards, "Show what this wait or s_nop guards"),
        bind("@", KeyAction::WorkItem, "Show the values that one work-item sees"),
        bind("i", KeyAction::ChooseLaunch, "Check with a launch file, or with generated inputs"),
        bind("I", KeyAction::WriteLaunch, "Write the verdict's input as a launch file"),
    ]),
    ("Bisect", &[
        bind("b", KeyAction::Bisect, "Bisect passes and combines").bar(27, "bisect"),
        bind("g", KeyAction::Mark(Verdict::Good), "Mark the probe as good").bar(1, "good").when(When::Asking),
        bind("b", KeyAction::Mark(Verdict::Bad), "Mark the probe as bad").bar(2, "bad").when(When::Asking),
        bind("s", KeyAction::Mark(Verdict::Unknown), "Skip a probe that you cannot judge").bar(3, "skip").when(When::Asking),
        bind("Bksp", KeyAction::Unmark, "Take back the last mark").bar(4, "unmark").when(When::Asking),
        bind("Esc", KeyAction::EndBisection, "End the bisection").bar(21, "end bisection").when(When::Bisecting),
    ]),
    ("Run", &[
        bind(".", KeyAction::Run(RunKey::Step { forward: true }), "Run one instruction").bar(1, "step").when(RUNNING),
        bind(",", KeyAction::Run(RunKey::Step { forward: false }), "Go back one instruction").bar(2, "back").when(RUNNING),
        bind("]", KeyAction::Run(RunKey::Continue { forward: true }), "Run to the next breakpoint, or to the end").bar(31, "continue").when(RUNNING),
        bind("[", KeyAction::Run(RunKey::Continue { forward: false }), "Go back to the last breakpoint, or to the start").when(RUNNING),
        bind("Enter", KeyAction::Run(RunKey::ToLine), "Run to the listing's line").bar(10, "to line").when(RUNNING),
        bind("Space", KeyAction::Run(RunKey::Breakpoint), "Set a breakpoint at the listing's line, or remove it").bar(24, "break").when(RUNNING),
        bind("F", KeyAction::Run(RunKey::ToFailure), "Go to where it goes wrong").bar(33, "fault").when(RUNNING),
        bind("o", KeyAction::Run(RunKey::ToLastWrite), "Go to the last write of this register or address").bar(3, "last write").when(RUNNING),
        bind("<", KeyAction::Run(RunKey::Return), "Return from there").bar(34, "return").when(RUNNING),
        bind("→ l", KeyAction::Run(RunKey::Lane { next: true }), "Select the next lane").bar(25, "lane").when(When::In(Aside::Run)),
        bind("← h", KeyAction::Run(RunKey::Lane { next: false }), "Select the previous lane").when(When::In(Aside::Run)),
        bind("J", KeyAction::Run(RunKey::Runner { next: true }), "Switch to the next wave, or work-item of a step").bar(26, "wave").when(RUNNING),
        bind("K", KeyAction::Run(RunKey::Runner { next: false }), "Switch to the previous one").when(RUNNING),
        bind("v", KeyAction::Run(RunKey::NextType), "Show values in the next type").bar(4, "type").when(RUNNING),
        bind("@", KeyAction::Run(RunKey::Watch), "Show LDS, scratch or a buffer").bar(32, "memory").when(RUNNING),
    ]),
    ("Graph", &[
        bind("→ l", KeyAction::WalkEdge(EdgeWalk::ToSuccessor), "Walk to a successor").bar(1, "successor").when(IN_GRAPH),
        bind("← h", KeyAction::WalkEdge(EdgeWalk::ToPredecessor), "Walk to a predecessor").bar(2, "predecessor").when(IN_GRAPH),
        bind("J", KeyAction::WalkEdge(EdgeWalk::Sideways { forward: true }), "Take the next edge instead").bar(3, "other").when(IN_GRAPH),
        bind("K", KeyAction::WalkEdge(EdgeWalk::Sideways { forward: false }), "Take the previous edge instead").when(IN_GRAPH),
        bind("D", KeyAction::ExportDot, "Export the graph as DOT, for Graphviz").bar(30, "DOT").when(When::Beside(Aside::Graph)),
    ]),
    ("Pressure", &[
        bind("Enter", KeyAction::GoToPressureRow, "Go to the line or the pass that this row names").bar(1, "go there").when(When::In(Aside::Pressure)),
    ]),
    ("Session", &[
        bind("Esc", KeyAction::Dismiss, "Close a view, or stop comparing, following, searching or showing values").bar(9, "clear").when(When::Dismissable),
        bind("Enter", KeyAction::ReplayNext, "Replay the next action").bar(1, "next action").when(When::Replaying),
        bind("u", KeyAction::Undo, "Undo"),
        bind("^r", KeyAction::Redo, "Redo"),
        bind("y", KeyAction::Copy { whole: false }, "Copy this line, or the step's id"),
        bind("Y", KeyAction::Copy { whole: true }, "Copy the whole listing"),
        bind("w", KeyAction::Save, "Save the session").bar(28, "save"),
        bind("W", KeyAction::SaveAs, "Save the session under another name"),
        bind(":", KeyAction::Palette, "Run a command by name").bar(47, "commands"),
        bind("?", KeyAction::Help, "Show the keys").bar(0, "help"),
        bind("^z", KeyAction::Suspend, "Suspend to the shell"),
        bind("q ^c", KeyAction::Quit, "Quit").bar(29, "quit"),
    ]),
];

/// The table of keys in `docs/keys.md`.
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
    // For these, the condition only decides whether the key bar offers them. The key itself works at any time.
    let is_lenient = |binding: &&Binding| {
        matches!(binding.when, When::Optional | When::InCode) || matches!(binding.action, KeyAction::Depth { .. })
    };
    with_key().find(|binding| holds(binding.when)).or_else(|| with_key().find(is_lenient))
}

/// The name that the bindings use for a key.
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
