//! Which new name each old name has become, as the lines that define them show.

use compact_str::format_compact;
use gcndbg_isa::RegisterRange;
use rustc_hash::FxHashMap;

use crate::Name;
use crate::statement::Statement;
use crate::syntax::{self, Class, Token};

#[derive(Default)]
pub struct Renaming(FxHashMap<Name, Name>);

impl Renaming {
    /// Learns from a line that is still to come. A register that is written often has no one new name, so only the
    /// names that are defined once are learnt ahead.
    pub fn foresee(&mut self, old: &[Token], new: &[Token]) {
        self.0.extend(defined_names(old, new).filter(|(old, _)| !is_register(old)));
    }

    pub fn define(&mut self, old: &[Token], new: &[Token]) {
        self.0.extend(defined_names(old, new));
    }

    /// This line is the same on both sides, so what it defines has its old name again.
    pub fn keep(&mut self, line: &str) {
        if !self.0.is_empty() {
            let tokens = syntax::tokens(line);
            defined_names(&tokens, &tokens).for_each(|(name, _)| _ = self.0.remove(&name));
        }
    }

    /// Whether two tokens of the same shape stand for the same thing.
    pub fn explains(&self, old: &Token, new: &Token) -> bool {
        // Nothing defines these in a function's listing.
        let only_numbers = old.text.starts_with(['!', '#']) || old.class != Class::Name;
        let renamed = |(old, new): (Name, Name)| *self.0.get(&old).unwrap_or(&old) == new;
        if only_numbers || old.text == new.text {
            return true;
        }
        let old_parts = parts(old.text);
        let new_parts = parts(new.text);
        old_parts.len() == new_parts.len() && old_parts.into_iter().zip(new_parts).all(renamed)
    }
}

/// A token without the number that a renumbering would change.
pub fn shape(token: &Token) -> Name {
    let without_digits = |text: &str| text.chars().filter(|each| !each.is_ascii_digit()).collect::<Name>();
    let is_label_or_slot = token.class == Class::Number && token.start == 0;
    if token.class == Class::Comment && !token.text.starts_with('#') {
        // Comments list predecessors and loops, by names that are numbered too.
        return without_digits(token.text);
    }
    if token.class != Class::Name && !is_label_or_slot || token.text.starts_with('@') {
        return token.text.into();
    }
    let (name, subregister) = token.text.split_at(token.text.find(".sub").unwrap_or(token.text.len()));
    without_digits(name) + subregister
}

fn defined_names(old: &[Token], new: &[Token]) -> impl Iterator<Item = (Name, Name)> {
    let names = |tokens: &[Token]| {
        Statement::read(tokens)
            .results
            .into_iter()
            .flat_map(|position| parts(tokens[position].text))
            .collect::<Vec<_>>()
    };
    names(old).into_iter().zip(names(new))
}

/// The single registers of a tuple, or else the one name as both its definition and its uses spell it.
fn parts(name: &str) -> Vec<Name> {
    let range = name.strip_suffix(']').and_then(|range| range.get(2..)?.split_once(':'));
    if let Some((Ok(first), Ok(last))) = range.map(|(first, last)| (first.parse::<u16>(), last.parse::<u16>())) {
        return (first..=last).take(64).map(|number| format_compact!("{}{number}", &name[..1])).collect();
    }
    if let Some(tuple) = name.strip_prefix('$') {
        return tuple.split('_').map(|register| format_compact!("${register}")).collect();
    }
    let name = name.trim_start_matches('%');
    let block = name.strip_prefix("bb.").map(|rest| "bb.".len() + rest.find('.').unwrap_or(rest.len()));
    vec![name[..block.or(name.find(".sub")).unwrap_or(name.len())].into()]
}

fn is_register(part: &str) -> bool {
    part.starts_with('$') || RegisterRange::read(part).is_some()
}
