//! Makes text from the input safe to show.

use std::borrow::Cow;

/// Writes control characters and direction overrides as escapes, so that a terminal shows them and does not obey them.
/// Tabs and line ends stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| {
        character.is_control() && !matches!(character, '\n' | '\t')
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape =
        |character: char| if is_unsafe(character) { character.escape_default().to_string() } else { character.into() };
    text.chars().map(escape).collect::<String>().into()
}

/// Like [`printable`], for a single line of the screen. Tabs and line ends become spaces.
pub fn one_line(text: &str) -> String {
    printable(text).replace('\t', "  ").replace('\n', " ")
}

/// Cuts a text to this many characters, and shows that it did.
pub fn shortened(text: &str, length: usize) -> String {
    if text.chars().count() <= length { text.into() } else { text.chars().take(length - 1).chain(['…']).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_commands_become_text() {
        assert_eq!(printable("a\x1b[2J\u{9b}\r\u{202e}é\tb\n"), "a\\u{1b}[2J\\u{9b}\\r\\u{202e}é\tb\n");
    }
}
