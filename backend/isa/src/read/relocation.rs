//! The relocations in an instruction's literal, as assembly spells them and as ELF numbers them.

use std::fmt::{self, Display, Formatter};

use super::expression::evaluate;
use crate::Half;

/// The types of ELF's relocations, from "Relocation Records" in AMDGPUUsage. There each begins with `R_AMDGPU_`.
pub mod r_amdgpu {
    pub const NONE: u32 = 0;
    pub const ABS32_LO: u32 = 1;
    pub const ABS32_HI: u32 = 2;
    pub const ABS64: u32 = 3;
    pub const REL32: u32 = 4;
    pub const REL64: u32 = 5;
    pub const ABS32: u32 = 6;
    pub const GOTPCREL: u32 = 7;
    pub const GOTPCREL32_LO: u32 = 8;
    pub const GOTPCREL32_HI: u32 = 9;
    pub const REL32_LO: u32 = 10;
    pub const REL32_HI: u32 = 11;
    pub const RELATIVE64: u32 = 13;
}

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

/// Each with its spelling and the ELF types that mean it.
const KINDS: [(RelocationKind, &str, &[u32]); 9] = [
    (kind(RelocationBase::Absolute, Half::Lo), "abs32@lo", &[r_amdgpu::ABS32_LO, r_amdgpu::ABS32]),
    (kind(RelocationBase::Absolute, Half::Hi), "abs32@hi", &[r_amdgpu::ABS32_HI]),
    (kind(RelocationBase::PcRelative, Half::Lo), "rel32@lo", &[r_amdgpu::REL32_LO, r_amdgpu::REL32]),
    (kind(RelocationBase::PcRelative, Half::Hi), "rel32@hi", &[r_amdgpu::REL32_HI]),
    (kind(RelocationBase::GotPcRelative, Half::Lo), "gotpcrel32@lo", &[r_amdgpu::GOTPCREL32_LO]),
    (kind(RelocationBase::GotPcRelative, Half::Hi), "gotpcrel32@hi", &[r_amdgpu::GOTPCREL32_HI]),
    (whole(RelocationBase::Absolute), "abs64", &[r_amdgpu::ABS64]),
    (whole(RelocationBase::PcRelative), "rel64", &[r_amdgpu::REL64]),
    (whole(RelocationBase::GotPcRelative), "gotpcrel", &[r_amdgpu::GOTPCREL]),
];

impl<'a> Relocation<'a> {
    /// `None` for an operand that has no relocation.
    pub fn read(text: &'a str) -> Option<Self> {
        let after_quotes = text.rfind('"').unwrap_or(0);
        let at_sign = after_quotes + text[after_quotes..].find('@')?;
        let symbol = text[..at_sign].trim_matches('"');
        let rest = &text[at_sign + 1..];
        let (spelling, addend) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
        let (kind, ..) = KINDS.into_iter().find(|(_, own, _)| *own == spelling)?;
        Some(Self { symbol, kind, addend: evaluate(&format!("0{addend}"), &|_| None)? })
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
