//! Splits the text of an instruction into its mnemonic, its operands and its modifiers.

use std::collections::VecDeque;

use super::expression::evaluate;
use super::{Read, ReadError};

/// The modifiers that can follow a mnemonic directly, where they would be taken for an operand.
const BARE_MODIFIERS: [&str; 7] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "nv"];

pub struct Statement<'a> {
    pub mnemonic: &'a str,
    /// Those that have not been read yet.
    pub operands: VecDeque<&'a str>,
    /// Likewise, each as its name and what follows the colon.
    modifiers: Vec<(&'a str, &'a str)>,
}

impl<'a> Statement<'a> {
    pub fn split(text: &'a str) -> Self {
        let (mnemonic, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let mut statement = Self { mnemonic, operands: VecDeque::new(), modifiers: Vec::new() };
        for piece in split_outside_brackets(rest, |c| c == ',') {
            let mut words = split_outside_brackets(piece, char::is_whitespace).peekable();
            statement.operands.extend(words.next_if(|word| !is_modifier(word)));
            statement.modifiers.extend(words.map(|word| word.split_once(':').unwrap_or((word, ""))));
        }
        statement
    }

    pub fn next_operand(&mut self) -> Read<&'a str> {
        self.operands.pop_front().ok_or(ReadError::OperandCount)
    }

    /// Removes a modifier, and returns what follows its colon.
    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        let position = self.modifiers.iter().position(|(own, _)| *own == name)?;
        Some(self.modifiers.remove(position).1)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take(name).is_some()
    }

    /// Removes a modifier and reads its value with `read`, which gives `None` for one that is not valid.
    pub fn value<T>(&mut self, name: &str, read: impl FnOnce(&str) -> Option<T>) -> Read<Option<T>> {
        let Some(text) = self.take(name) else { return Ok(None) };
        read(text).map(Some).ok_or_else(|| ReadError::Modifier(format!("{name}:{text}")))
    }

    pub fn number<T: TryFrom<i64>>(&mut self, name: &str) -> Read<Option<T>> {
        self.value(name, |text| evaluate(text, &|_| None)?.try_into().ok())
    }

    /// As in `quad_perm:[1,0,3,2]`.
    pub fn list(&mut self, name: &str) -> Read<Option<Vec<u8>>> {
        self.value(name, |text| text.trim_matches(['[', ']']).split(',').map(|each| each.trim().parse().ok()).collect())
    }

    /// A list of bits, as in `op_sel:[0,1]`, as a number with the first bit lowest.
    pub fn bits(&mut self, name: &str) -> Read<Option<u8>> {
        Ok(self.list(name)?.map(|list| list.iter().rfold(0, |bits, bit| bits << 1 | bit & 1)))
    }

    /// Removes all that is left, for the instructions that have a syntax of their own.
    pub fn take_words(&mut self) -> Vec<&'a str> {
        self.operands.drain(..).chain(self.modifiers.drain(..).map(|(word, _)| word)).collect()
    }

    /// Fails if anything has not been read.
    pub fn finish(&self) -> Read {
        match self.modifiers.first() {
            _ if !self.operands.is_empty() => Err(ReadError::OperandCount),
            Some((name, _)) => Err(ReadError::Modifier((*name).into())),
            None => Ok(()),
        }
    }
}

fn is_modifier(word: &str) -> bool {
    let before_brackets = word.split(['[', '(', '"']).next().unwrap_or(word);
    BARE_MODIFIERS.contains(&word) || before_brackets.contains(':')
}

fn split_outside_brackets(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let mut is_quoted = false;
    let separates = move |c: char| {
        match c {
            '"' => is_quoted = !is_quoted,
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        depth == 0 && !is_quoted && is_separator(c)
    };
    text.split(separates).map(str::trim).filter(|piece| !piece.is_empty())
}

/// What is inside `name(…)`.
pub fn call<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')
}
