//! Everything that a key can do. The keys, the key bar and the help all come from this one list.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gcndbg_passes::bisect::Verdict;

use super::panes::Motion;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Step(Motion),
    Left,
    Right,
    NextChange,
    PreviousChange,
    NextPane,
    PreviousPane,
    Zoom,
    ShowUnchanged,
    Toggle,
    PickSubtarget,
    SwitchSelector,
    NextLevel,
    Bisect,
    Mark(Verdict),
    Unmark,
    EndBisection,
    Save,
    SaveAs,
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

    pub fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

/// Where two bindings that hold share a key, the later one wins.
pub const GROUPS: &[(&str, &[Binding])] = &[
    (
        "Move",
        &[
            bind("↓ j", Action::Move(Motion::Down), "Move down").bar(10, "next"),
            bind("↑ k", Action::Move(Motion::Up), "Move up"),
            bind("PgDn ^d", Action::Move(Motion::PageDown), "Move a page down"),
            bind("PgUp ^u", Action::Move(Motion::PageUp), "Move a page up"),
            bind("Home g", Action::Move(Motion::Top), "Move to the top"),
            bind("End G", Action::Move(Motion::Bottom), "Move to the bottom"),
            bind("← h", Action::Left, "Fold a step; scroll text left"),
            bind("→ l", Action::Right, "Unfold a step; scroll text right"),
            bind(".", Action::Step(Motion::Down), "Go to the next step, from any pane"),
            bind(",", Action::Step(Motion::Up), "Go to the previous step, from any pane"),
            bind("]", Action::NextChange, "Jump to the next change, or the next pass or phase"),
            bind("[", Action::PreviousChange, "Jump to the previous change, pass or phase"),
            bind("Tab", Action::NextPane, "Focus the next pane").bar(12, "pane"),
            bind("⇧Tab", Action::PreviousPane, "Focus the previous pane"),
        ],
    ),
    (
        "View",
        &[
            bind("z", Action::Zoom, "Give the focused pane the whole screen, or back").bar(30, "zoom"),
            bind("a", Action::ShowUnchanged, "Show or hide the steps that changed nothing").bar(31, "all steps"),
        ],
    ),
    (
        "Compile",
        &[
            bind("Space", Action::Toggle, "Turn the selected pass or combine off, or on again")
                .bar(11, "off/on")
                .when(When::Optional),
            bind("t", Action::PickSubtarget, "Choose the subtarget").bar(21, "subtarget"),
            bind("S", Action::SwitchSelector, "Switch between SelectionDAG and GlobalISel"),
            bind("O", Action::NextLevel, "Go to the next optimization level"),
        ],
    ),
    (
        "Bisect",
        &[
            bind("b", Action::Bisect, "Bisect passes and combines").bar(20, "bisect"),
            bind("g", Action::Mark(Verdict::Good), "Mark the probe as good").bar(1, "good").when(When::Asking),
            bind("b", Action::Mark(Verdict::Bad), "Mark the probe as bad").bar(2, "bad").when(When::Asking),
            bind("s", Action::Mark(Verdict::Unknown), "Skip a probe that you cannot judge")
                .bar(3, "skip")
                .when(When::Asking),
            bind("Bksp", Action::Unmark, "Take back the last mark").bar(4, "unmark").when(When::Bisecting),
            bind("Esc", Action::EndBisection, "End the bisection").bar(13, "end bisection").when(When::Bisecting),
        ],
    ),
    (
        "Session",
        &[
            bind("w", Action::Save, "Save the session").bar(22, "save"),
            bind("W", Action::SaveAs, "Save the session under another name"),
            bind("?", Action::Help, "Show the keys").bar(0, "help"),
            bind("^z", Action::Suspend, "Suspend to the shell"),
            bind("q ^c", Action::Quit, "Quit").bar(23, "quit"),
        ],
    ),
];

pub fn bindings() -> impl DoubleEndedIterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| bindings.iter())
}

/// The binding that a key has while the conditions that `holds` accepts are true.
pub fn binding_for(key: &str, holds: impl Fn(When) -> bool) -> Option<&'static Binding> {
    let mut with_key = bindings().filter(|binding| binding.keys.split(' ').any(|name| name == key));
    // A step that cannot be turned off still gets an answer.
    with_key.rfind(|binding| binding.when == When::Optional || holds(binding.when))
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
