//! The debugger, on a screen in memory.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use gcndbg::debugger::{App, Startup};
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{Checkpoints, Investigation, Session};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use crate::measure::seconds;

/// What a user of the debugger waits for, in seconds.
pub struct Felt {
    pub steps: usize,
    pub first_step: f64,
    pub toggle: f64,
    pub follow: f64,
    pub keys: Vec<f64>,
    pub openings: Vec<f64>,
}

impl Felt {
    pub fn measure(path: &Path, cpu: &str) -> Self {
        let source = Source::new(path.display().to_string(), std::fs::read(path).unwrap());
        let mut session = Session::new(Arc::new(source), String::new());
        session.apply(gcndbg_sessions::Command::Configure(Options { cpu: Some(cpu.into()), ..Options::default() }));
        let mut app = App::new(Investigation::new(crate::worker(), session, Checkpoints::Leave), Startup::default());
        let mut terminal = Terminal::new(TestBackend::new(200, 50)).unwrap();
        let first_step = seconds(|| {
            while app.investigation().recording().compilation.is_empty() {
                app.tick();
                std::thread::sleep(Duration::from_millis(1));
            }
            terminal.draw(|frame| app.draw(frame)).unwrap();
        });
        let mut keys = Vec::new();
        let mut press = |app: &mut App, key: KeyEvent| {
            keys.push(seconds(|| {
                app.handle(Event::Key(key));
                app.tick();
                terminal.draw(|frame| app.draw(frame)).unwrap();
            }));
        };
        // Keys are timed while the steps stream in, too.
        while app.investigation().is_compiling() {
            press(&mut app, KeyCode::Down.into());
            std::thread::sleep(Duration::from_millis(30));
        }
        app.settle();

        let compilation = &app.investigation().recording().compilation;
        let steps = compilation.len();
        let spread = |wanted: fn(gcndbg_passes::StepRef) -> bool, count: usize| {
            let ids: Vec<_> = compilation
                .steps()
                .filter(|&step| step.ending().changed && wanted(step))
                .map(|step| step.id())
                .collect();
            ids.iter().step_by(ids.len().div_ceil(count).max(1)).cloned().collect::<Vec<_>>()
        };
        let passes = spread(|step| step.kind().is_pass(), 30);
        let combines = spread(|step| step.kind().is_combine(), 30);
        let mut openings = Vec::new();
        for id in passes.iter().chain(&combines) {
            openings.push(seconds(|| {
                app.go_to(id.clone());
                app.settle();
            }));
            [KeyCode::PageDown, KeyCode::Char('a'), KeyCode::Char('a')]
                .into_iter()
                .for_each(|key| press(&mut app, key.into()));
            app.settle();
        }
        app.go_to(combines[combines.len() / 2].clone());
        app.settle();
        let follow = seconds(|| {
            press(&mut app, KeyCode::Enter.into());
            app.settle();
        });
        // Walk the DAG, search the GCN, and type into the finder and the count of combines. Then use each view of the GCN.
        let of_steps = ["\thhlJ1+++jjjkkk>>><<<", "\t/v_perm\nnnN\t", "fsimplify\x1b", "#shl\x1b"];
        let of_views = ["p....,,,,],,,,ojjovvvl[\tG\n\tJKp", "\x07lllhhJGg\x07", "Pjjj\n\tjjjGg\tP"];
        for letter in of_steps.concat().chars().chain(of_views.concat().chars()) {
            press(&mut app, key_of(letter));
            app.settle();
        }
        app.go_to(combines[combines.len() / 2].clone());
        let toggle = seconds(|| {
            press(&mut app, KeyCode::Char(' ').into());
            while app.investigation().code().is_none() {
                std::thread::sleep(Duration::from_millis(1));
                app.tick();
            }
        });
        Self { steps, first_step, toggle, follow, keys, openings }
    }
}

/// The key with which a terminal sends a character.
fn key_of(letter: char) -> KeyEvent {
    match letter {
        '\t' => KeyCode::Tab.into(),
        '\n' => KeyCode::Enter.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x07' => KeyEvent::new(KeyCode::Char('g'), KeyModifiers::CONTROL),
        _ => KeyCode::Char(letter).into(),
    }
}
