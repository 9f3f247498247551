//! The line above the key bar that tells the user something until the next key.

use ratatui::style::Style;

use super::theme;

pub struct Message {
    text: String,
    style: Style,
}

impl Message {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), style: theme::STRONG }
    }

    pub fn alarming(text: impl ToString) -> Self {
        Self { text: text.to_string(), style: theme::ALARM }
    }
}

pub struct MessageLine {
    /// What the user must be told on opening, such as where a rescued session is. No message replaces it.
    greeting: Option<String>,
    latest: Option<Message>,
}

impl MessageLine {
    /// The hint is shown only if there is no greeting, and gives way to the first message.
    pub fn new(greeting: Option<String>, hint: Option<&str>) -> Self {
        let latest = if greeting.is_some() { None } else { hint.map(Message::plain) };
        Self { greeting, latest }
    }

    pub fn show(&mut self, message: Message) {
        self.latest = Some(message);
    }

    pub fn clear(&mut self) {
        self.greeting = None;
        self.latest = None;
    }

    pub fn banner(&self) -> Option<(String, Style)> {
        match (&self.greeting, &self.latest) {
            (Some(greeting), Some(latest)) => Some((format!("{greeting} · {}", latest.text), latest.style)),
            (Some(greeting), None) => Some((greeting.clone(), theme::STRONG)),
            (None, Some(latest)) => Some((latest.text.clone(), latest.style)),
            (None, None) => None,
        }
    }
}
