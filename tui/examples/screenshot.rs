//! Draws the README's picture from the real debugger: `cargo run --example screenshot > docs/screen.svg`.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{Event, KeyCode};
use gcndbg::debugger::{App, Startup};
use gcndbg_driver::Worker;
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{Checkpoints, Command, Investigation, Session};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

const KERNEL: &str = include_str!("../../examples/perm-ashr-sign-byte/kernel.ll");
/// Find the combine, and follow its node.
const KEYS: &str = "fmatchPERM\n\t\n";

const CELL: (usize, usize) = (9, 18);
const BACKGROUND: &str = "#ffffff";

fn main() -> Result<()> {
    gcndbg::serve_if_worker();
    let source = Source::new("kernel.ll", KERNEL);
    let mut session = Session::new(Arc::new(source), gcndbg_llvm::llvm_version());
    session.apply(Command::Configure(Options { cpu: Some("gfx1030".into()), ..Options::default() }));
    let investigation = Investigation::new(Worker::own_binary(Duration::from_secs(60)), session, Checkpoints::Leave);
    let mut app = App::new(investigation, Startup { colour: true, ..Startup::default() });
    let mut terminal = Terminal::new(TestBackend::new(150, 46))?;
    let keys = KEYS.chars().map(|key| match key {
        '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        key => KeyCode::Char(key),
    });
    for key in keys.map(Some).chain([None]) {
        app.settle();
        terminal.draw(|frame| app.draw(frame))?;
        if let Some(key) = key {
            app.handle(Event::Key(key.into()));
        }
    }
    print!("{}", svg(terminal.backend().buffer())?);
    Ok(())
}

fn svg(screen: &Buffer) -> Result<String> {
    let width = usize::from(screen.area.width) * CELL.0;
    let height = usize::from(screen.area.height) * CELL.1;
    let font = r#"font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15""#;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {font} xml:space="preserve">"#
    );
    writeln!(svg, "\n<rect width=\"100%\" height=\"100%\" fill=\"{BACKGROUND}\"/>")?;
    for (row, cells) in screen.content.chunks(screen.area.width.into()).enumerate() {
        let mut x = 0;
        let y = row * CELL.1;
        for run in cells.chunk_by(|one, next| one.style() == next.style()) {
            let length = run.len() * CELL.0;
            let text = run.iter().map(Cell::symbol).collect::<String>();
            let has = |modifier| run[0].modifier.contains(modifier);
            let mut colour = if has(Modifier::DIM) { "#7d8595".into() } else { hex(run[0].fg) };
            if has(Modifier::REVERSED) {
                write!(svg, r#"<rect x="{x}" y="{y}" width="{length}" height="{}" fill="{colour}"/>"#, CELL.1)?;
                colour = BACKGROUND.into();
            }
            if !text.trim().is_empty() {
                let weight = if has(Modifier::BOLD) { 700 } else { 400 };
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                write!(
                    svg,
                    r#"<text x="{x}" y="{}" textLength="{length}" fill="{colour}" font-weight="{weight}">{text}</text>"#,
                    y + 14
                )?;
            }
            x += length;
        }
        svg.push('\n');
    }
    Ok(svg + "</svg>\n")
}

/// The terminal's colours from 16 on are a cube with six levels of red, green and blue.
fn hex(colour: Color) -> String {
    let Color::Indexed(index @ 16..) = colour else { return "#24292f".into() };
    let level = |weight: u8| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / weight % 6)];
    format!("#{:02x}{:02x}{:02x}", level(36), level(6), level(1))
}
