//! The relocations in an instruction's literal, as assembly spells them and as ELF numbers them.

use std::fmt::{self, Display, Formatter};

use super::expression::evaluate;
use crate::Half;

/// As in `table@rel32@lo+4`.
pub struct Relocation<'a> {
    pub symbol: &'a str,
    pub kind: RelocationKind,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct RelocationKind {
    pub base: RelocationBase,
    /// Which half of the 64-bit value is taken, unless it is all.
    half: Option<Half>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RelocationBase {
    Absolute,
    /// The distance from the literal to the symbol.
    PcRelative,
    /// The distance from the literal to the symbol's entry in the global offset table.
    GotPcRelative,
}

const fn kind(base: RelocationBase, half: Half) -> RelocationKind {
    RelocationKind { base, half: Some(half) }
}

const fn whole(base: RelocationBase) -> RelocationKind {
    RelocationKind { base, half: None }
}

/// Each with its spelling and the ELF types that mean it, from "Relocation Records" in AMDGPUUsage.
const KINDS: [(RelocationKind, &str, &[u32]); 9] = [
    (kind(RelocationBase::Absolute, Half::Lo), "abs32@lo", &[1, 6]),
    (kind(RelocationBase::Absolute, Half::Hi), "abs32@hi", &[2]),
    (kind(RelocationBase::PcRelative, Half::Lo), "rel32@lo", &[10, 4]),
    (kind(RelocationBase::PcRelative, Half::Hi), "rel32@hi", &[11]),
    (kind(RelocationBase::GotPcRelative, Half::Lo), "gotpcrel32@lo", &[8]),
    (kind(RelocationBase::GotPcRelative, Half::Hi), "gotpcrel32@hi", &[9]),
    (whole(RelocationBase::Absolute), "abs64", &[3]),
    (whole(RelocationBase::PcRelative), "rel64", &[5]),
    (whole(RelocationBase::GotPcRelative), "gotpcrel", &[7]),
];

impl<'a> Relocation<'a> {
    /// `None` for an operand that has no relocation.
    pub fn read(text: &'a str) -> Option<Self> {
        let after_quotes = text.rfind('"').unwrap_or(0);
        let (symbol, rest) = text.split_at(after_quotes + text[after_quotes..].find('@')?);
        let (spelling, addend) = rest[1..].split_at(rest[1..].find(['+', '-']).unwrap_or(rest.len() - 1));
        let (kind, ..) = KINDS.into_iter().find(|(_, own, _)| *own == spelling)?;
        Some(Self { symbol: symbol.trim_matches('"'), kind, addend: evaluate(&format!("0{addend}"), &|_| None)? })
    }
}

impl RelocationKind {
    pub fn of_elf_type(elf_type: u32) -> Option<Self> {
        KINDS.into_iter().find(|(.., types)| types.contains(&elf_type)).map(|(kind, ..)| kind)
    }

    pub fn part_of(self, value: i64) -> i64 {
        match self.half {
            Some(Half::Lo) => (value as u32).into(),
            Some(Half::Hi) => ((value >> 32) as u32).into(),
            None => value,
        }
    }
}

impl Display for Relocation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let spelling = KINDS.iter().find(|(kind, ..)| *kind == self.kind).map_or("", |(_, spelling, _)| spelling);
        write!(f, "{}@{spelling}", super::assembly::quoted_if_needed(self.symbol))?;
        if self.addend == 0 { Ok(()) } else { write!(f, "{:+}", self.addend) }
    }
}
