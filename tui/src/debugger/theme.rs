//! Styles. They use the terminal's own palette and background, so that they suit light and dark ones alike, and each
//! colour only repeats what a sign or a word already says.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().fg(Color::Cyan).bold();
pub const ADDED: Style = Style::new().fg(Color::Green);
pub const REMOVED: Style = Style::new().fg(Color::Red);
pub const CHANGED: Style = Style::new().fg(Color::Yellow);
pub const ALARM: Style = Style::new().fg(Color::Red).bold();
pub const CURSOR: Style = Style::new().fg(Color::Reset).reversed().not_dim();

pub fn of_sign(sign: char) -> Style {
    match sign {
        '+' => ADDED,
        '-' => REMOVED,
        '~' => CHANGED,
        _ => PLAIN,
    }
}

/// For `NO_COLOR`.
pub fn remove_colour(buffer: &mut Buffer) {
    buffer.content.iter_mut().for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
}
