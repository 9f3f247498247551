//! Styles. Text keeps the terminal's own colours, and each other colour only repeats what a sign or a word already
//! says.

use gcndbg_passes::syntax::Class;
use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

// These are of middle brightness, to be read on white and on black. Terminals brighten the first 16 colours for bold
// text, which makes them vanish on white.
const BLUE: Color = Color::Indexed(32);
const TEAL: Color = Color::Indexed(30);
const GREEN: Color = Color::Indexed(28);
const RED: Color = Color::Indexed(167);
const ORANGE: Color = Color::Indexed(130);
const PURPLE: Color = Color::Indexed(133);

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().fg(BLUE).bold();
pub const ADDED: Style = Style::new().fg(GREEN);
pub const REMOVED: Style = Style::new().fg(RED);
pub const CHANGED: Style = Style::new().fg(ORANGE);
pub const ALARM: Style = Style::new().fg(RED).bold();
pub const CURSOR: Style = Style::new().fg(Color::Reset).reversed().not_dim();
pub const CHANGED_WORD: Style = Style::new().bold().underlined();
pub const HIT: Style = Style::new().reversed();
pub const VALUE: Style = Style::new().fg(BLUE);
pub const LINK: Style = Style::new().fg(PURPLE).bold();

pub fn of_class(class: Class) -> Style {
    match class {
        Class::Opcode => STRONG,
        Class::Name => Style::new().fg(TEAL),
        Class::Number => Style::new().fg(PURPLE),
        Class::Type | Class::Comment => FAINT,
        Class::Word | Class::Punctuation => PLAIN,
    }
}

pub fn of_sign(sign: char) -> Style {
    match sign {
        '+' => ADDED,
        '-' => REMOVED,
        '~' | '↑' | '↓' => CHANGED,
        _ => PLAIN,
    }
}

/// Leaves only bold, dim and the like, for `NO_COLOR`.
pub fn remove_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.fg = Color::Reset;
        cell.bg = Color::Reset;
    }
}
