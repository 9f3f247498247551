//! Splits an instruction into its mnemonic, operands and modifiers, as AMDGPUInstructionSyntax sets them out.

use super::Decoded;
use crate::emulator::expression::integer;
use crate::emulator::instruction::Place;
use crate::emulator::registers::{ACCUMULATORS, EXEC, FLAT_SCRATCH, M0, TRAP_TEMPORARIES, VCC, XNACK_MASK};

/// They steer the caches, which are not modelled.
const HINTS: [&str; 9] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "th", "scope"];

pub struct Statement<'a> {
    pub mnemonic: &'a str,
    pub operands: Vec<&'a str>,
    /// Those that no decoder has taken yet. One that is left makes the instruction unknown.
    modifiers: Vec<(&'a str, &'a str)>,
}

impl<'a> Statement<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mnemonic, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (mut operands, mut modifiers) = (Vec::new(), Vec::new());
        for piece in split_outside_brackets(rest, |c| c == ',') {
            let mut words = split_outside_brackets(piece, char::is_whitespace).into_iter().peekable();
            let is_modifier = |word: &&str| {
                HINTS.contains(word) && *word != "scc"
                    || word.split(['[', '(']).next().is_some_and(|start| start.contains(':'))
            };
            operands.extend(words.next_if(|word| !is_modifier(word)));
            modifiers.extend(words.map(|word| word.split_once(':').unwrap_or((word, ""))));
        }
        Self { mnemonic, operands, modifiers }
    }

    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        self.modifiers.iter().position(|(own, _)| *own == name).map(|at| self.modifiers.remove(at).1)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take(name).is_some()
    }

    pub fn number(&mut self, name: &str) -> Decoded<Option<i64>> {
        self.take(name).map(|text| integer(text).ok_or_else(|| format!("the modifier {name}:{text}"))).transpose()
    }

    /// As in `op_sel:[0,1]`.
    pub fn list(&mut self, name: &str) -> Decoded<Option<Vec<u64>>> {
        let numbers = |text: &str| {
            text.trim_matches(['[', ']']).split(',').map(|each| each.trim().parse().ok()).collect::<Option<_>>()
        };
        self.take(name).map(|text| numbers(text).ok_or_else(|| format!("the modifier {name}:{text}"))).transpose()
    }

    /// A list of bits as a number, first bit lowest.
    pub fn bits(&mut self, name: &str, default: u64) -> Decoded<u64> {
        Ok(self.list(name)?.map_or(default, |list| list.iter().rfold(0, |bits, bit| bits << 1 | bit & 1)))
    }

    /// The modifiers that are left, as words.
    pub fn take_words(&mut self) -> impl Iterator<Item = &'a str> {
        self.modifiers.drain(..).map(|(word, _)| word)
    }

    pub fn exactly<const N: usize>(&self) -> Decoded<[&'a str; N]> {
        self.operands[..].try_into().map_err(|_| "this number of operands".into())
    }

    pub fn finish(&self) -> Decoded<()> {
        self.modifiers
            .iter()
            .find(|(name, _)| !HINTS.contains(name))
            .map_or(Ok(()), |(name, _)| Err(format!("the modifier {name}")))
    }
}

fn split_outside_brackets(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let separates = |c: char| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        quoted ^= c == '"';
        depth == 0 && !quoted && is_separator(c)
    };
    text.split(separates).map(str::trim).filter(|piece| !piece.is_empty()).collect()
}

/// What is inside `name(…)`.
pub fn call<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')
}

/// A register or a run of them, with how many there are.
pub fn register(text: &str) -> Option<(Place, usize)> {
    for (name, first) in [("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH), ("xnack_mask", XNACK_MASK)] {
        match text.strip_prefix(name) {
            Some("") => return Some((Place::Scalar(first), 2)),
            Some(half @ ("_lo" | "_hi")) => return Some((Place::Scalar(first + usize::from(half == "_hi")), 1)),
            _ => {}
        }
    }
    if text == "m0" {
        return Some((Place::Scalar(M0), 1));
    }
    let (file, numbers) = text.split_at(text.find(|c: char| !c.is_ascii_lowercase())?);
    let numbers = numbers.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(numbers);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    let (place, size) = match file {
        "s" => (Place::Scalar(first), VCC),
        "ttmp" => (Place::Scalar(TRAP_TEMPORARIES.saturating_add(first)), 16),
        "v" => (Place::Vector(first), ACCUMULATORS),
        "a" => (Place::Vector(ACCUMULATORS.saturating_add(first)), ACCUMULATORS),
        _ => return None,
    };
    (first <= last && last < size).then(|| (place, last - first + 1))
}
