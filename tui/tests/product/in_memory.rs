//! The debugger on a terminal in memory.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use gcndbg::debugger::{App, Startup};
use gcndbg_exec::Criteria;
use gcndbg_passes::Source;
use gcndbg_passes::dag::NodeId;
use gcndbg_sessions::{Checkpoints, Command, Investigation, Session};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use crate::fixtures::{broken_promise, faulty_tiles_code, tiles};
use crate::support::{Kernel, Scratch, worker};

pub struct Debugger {
    pub app: App,
    pub terminal: Terminal<TestBackend>,
}

impl Debugger {
    pub fn open(kernel: &Kernel, width: u16, height: u16) -> Self {
        Self::start(session_of(kernel), Startup { colour: true, ..Startup::default() }, width, height)
    }

    /// With the criteria under which the built-in judge finds the fault in `broken_promise`.
    pub fn on_the_broken_promise(width: u16, height: u16) -> Self {
        let kernel = broken_promise();
        let launch = gcndbg_sessions::read_launch(kernel.beside("launch.toml").as_ref()).unwrap();
        let mut session = session_of(&kernel);
        session.apply(Command::Check(Criteria {
            launch: Some(launch),
            despite_undefined: true,
            ..Criteria::default()
        }));
        Self::start(session, Startup::default(), width, height)
    }

    pub fn start(session: Session, startup: Startup, width: u16, height: u16) -> Self {
        let app = App::new(Investigation::new(worker(), session, Checkpoints::Leave), startup);
        let mut debugger = Self { app, terminal: Terminal::new(TestBackend::new(width, height)).unwrap() };
        debugger.settle();
        debugger
    }

    pub fn draw(&mut self) {
        self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
    }

    pub fn settle(&mut self) -> &mut Self {
        self.app.settle();
        self.draw();
        self
    }

    /// Presses keys by the names that the help gives them. Any other word is typed.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split_whitespace().flat_map(keys_of) {
            self.app.handle(Event::Key(key));
            self.settle();
        }
        self
    }

    /// Presses these keys again and again until the screen has this text.
    #[track_caller]
    pub fn press_until(&mut self, keys: &str, text: &str) -> &mut Self {
        for _ in 0..100 {
            if !self.screen().contains(text) {
                self.press(keys);
            }
        }
        self.shows(text)
    }

    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let place = screen
            .lines()
            .zip(0..)
            .find_map(|(line, row)| Some((line[..line.find(text)?].chars().count() as u16, row)));
        let (column, row) = place.unwrap_or_else(|| panic!("no {text} in\n{screen}"));
        self.app.handle(mouse(MouseEventKind::Down(MouseButton::Left), column, row));
        self.settle()
    }

    pub fn screen(&self) -> String {
        let buffer = self.terminal.backend().buffer();
        let line = |cells: &[ratatui::buffer::Cell]| {
            cells.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n"
        };
        buffer.content.chunks(buffer.area.width.into()).map(line).collect()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.screen().contains(text), "no {text} in\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.screen().contains(text), "{text} in\n{}", self.screen());
        self
    }

    /// The selected node has the thick box, in the picture on the right where there are two.
    #[track_caller]
    pub fn is_at_node(&mut self, node: NodeId) -> &mut Self {
        let screen = self.screen();
        let thick = regex::Regex::new(r"┏[-+~]?(t\d+) ").unwrap();
        let boxes = screen.lines().flat_map(|line| {
            thick
                .captures_iter(line)
                .map(|found| (line[..found.get(0).unwrap().start()].chars().count(), found[1].to_owned()))
        });
        assert_eq!(boxes.max().map(|(_, node)| node), Some(node.to_string()), "{screen}");
        self
    }

    #[track_caller]
    pub fn is_at(&mut self, id: &str) -> &mut Self {
        assert_eq!(self.app.investigation().session().position().step.as_deref(), Some(id));
        self
    }
}

pub fn session_of(kernel: &Kernel) -> Session {
    let (source, options) = kernel.source_and_options();
    let mut session =
        Session::new(Arc::new(Source { name: "kernel.ll".into(), ..Source::clone(&source) }), String::new());
    session.apply(Command::Configure(options));
    session
}

/// A session that takes an assembly file as a kernel's code.
pub fn session_on_code(kernel: &Kernel, assembly: &str) -> Session {
    let mut session = session_of(kernel);
    let mut options = session.setup().options.clone();
    let assembly = gcndbg_sessions::read_assembly(assembly.as_ref()).unwrap();
    gcndbg_sessions::take_assembly(Arc::new(assembly), &mut options);
    session.apply(Command::Configure(options));
    session
}

/// The same on the faulty code of [`tiles`], with its launch.
pub fn session_on_faulty_tiles() -> Session {
    let scratch = Scratch::new("", "");
    let mut session = session_on_code(&tiles(), &scratch.write("code.s", faulty_tiles_code()));
    let launch = gcndbg_sessions::read_launch(tiles().beside("launch.toml").as_ref()).unwrap();
    session.apply(Command::Check(Criteria { launch: Some(launch), ..Criteria::default() }));
    session
}

pub fn keys_of(word: &str) -> Vec<KeyEvent> {
    use KeyCode::*;
    let named = [
        ("Enter", Enter),
        ("Esc", Esc),
        ("Tab", Tab),
        ("⇧Tab", BackTab),
        ("Space", Char(' ')),
        ("Bksp", Backspace),
        ("↓", Down),
        ("↑", Up),
    ];
    let paging = [("←", Left), ("→", Right), ("PgUp", PageUp), ("PgDn", PageDown), ("Home", Home), ("End", End)];
    match (named.iter().chain(&paging).find(|(name, _)| *name == word), word.strip_prefix('^')) {
        (Some(&(_, code)), _) => vec![code.into()],
        (_, Some(letter)) => letter.chars().map(|letter| KeyEvent::new(Char(letter), KeyModifiers::CONTROL)).collect(),
        _ => word.chars().map(|letter| Char(letter).into()).collect(),
    }
}

pub fn mouse(kind: MouseEventKind, column: u16, row: u16) -> Event {
    Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
}
