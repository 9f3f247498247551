//! Reads the operands of a printed machine instruction.

use std::sync::LazyLock;

use gcndbg_passes::Name;
use gcndbg_passes::machine::{Operand, Register, virtual_number};
use regex::Regex;

use super::{Reader, block_number};
use crate::text::{self, split_outside};

/// The starts of the operands that are kept as they are printed.
const KEPT_AS_TEXT: [&str; 9] =
    ["&", "!", "<0x", "<mcsymbol", "<regmask", "floatpred(", "intpred(", "intrinsic(", "shufflemask("];
/// The kinds of `llvm::InlineAsm::Flag`, from 1 on.
const ASSEMBLY_KINDS: [&str; 6] = ["reguse", "regdef", "regdef-ec", "clobber", "imm", "mem"];
/// Its other fields: the number of operands in the group, and the group that this one is tied to, if it is.
const OPERAND_COUNT_SHIFT: u32 = 3;
const TIED_GROUP_SHIFT: u32 = 16;
const IS_TIED: i64 = 1 << 31;

/// As in `$3:[reguse:VGPR_32 tiedto:$0]`.
static ASSEMBLY_FLAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\$\d+:\[([-a-z]+)[^ \]]*(?: tiedto:\$(\d+))?[^\]]*\]$").expect("it is tested"));

impl Reader<'_> {
    pub(super) fn operand(&mut self, text: &str) -> Option<Operand> {
        if let Ok(number) = text.parse() {
            return Some(Operand::Immediate(number));
        }
        if let Some(flagged) = text.strip_prefix("target-flags(") {
            let (flag, symbol) = flagged.split_once(") ")?;
            let (&number, _) = self.vocabulary.target_flags.iter().find(|(_, name)| *name == flag)?;
            return global(symbol, number).or_else(|| symbol.starts_with('<').then(|| Operand::Other(text.into())));
        }
        if KEPT_AS_TEXT.iter().any(|start| text.starts_with(start)) {
            return Some(Operand::Other(text.into()));
        }
        if let Some(fields) = text.strip_prefix('.') {
            return Some(Operand::Mnemonic(fields.into()));
        }
        let number_after = |prefix| text.strip_prefix(prefix)?.split(['.', ' ']).next()?.parse::<i32>().ok();
        let subregister = || {
            let name = text.strip_prefix("%subreg.")?;
            self.vocabulary.subregisters.iter().position(|(own, ..)| own == name)
        };
        global(text, 0)
            .or_else(|| block_number(text).map(Operand::Block))
            .or_else(|| number_after("%stack.").map(Operand::FrameIndex))
            .or_else(|| Some(Operand::FrameIndex(number_after("%fixed-stack.")? - self.fixed_objects)))
            .or_else(|| Some(Operand::Immediate(subregister()? as i64)))
            .or_else(|| self.typed_constant(text).map(Operand::Bits))
            .or_else(|| assembly_flag(text).map(Operand::Immediate))
            .or_else(|| self.register(text).map(Operand::Register))
    }

    /// As in `implicit killed $vgpr0`, `undef %5.sub0:vreg_64` or `%7:sgpr(s32)(tied-def 0)`.
    pub(super) fn register(&mut self, text: &str) -> Option<Register> {
        let (words, rest) = text.split_at(text.find(['%', '$'])?);
        let rest = rest.split("(tied-def").next()?;
        let (name, class) = rest.split_at(rest.find([':', '(']).unwrap_or(rest.len()));
        let (name, subregister) = name.split_once('.').map_or((name, None), |(name, part)| (name, Some(part.into())));
        if name.starts_with('%') {
            let known = self.printed.classes.entry(virtual_number(name)?).or_default();
            // The longest has both the class and the type.
            let class = class.strip_prefix(':').unwrap_or_default();
            if class.len() > known.len() {
                *known = Name::from(class);
            }
        }
        let mut register = Register {
            name: name.into(),
            subregister,
            class: None,
            defined: false,
            implicit: false,
            undef: false,
            last: false,
        };
        for word in words.split_whitespace() {
            match word {
                "def" | "implicit" | "implicit-def" => {
                    register.defined = word != "implicit";
                    register.implicit = word != "def";
                }
                "dead" | "killed" => register.last = true,
                "undef" => register.undef = true,
                "debug-use" | "early-clobber" | "internal" | "renamable" => {}
                _ => return None,
            }
        }
        Some(register)
    }

    /// As in `i64 -1`, `i1 true` or `float 1.5e+00`.
    fn typed_constant(&self, text: &str) -> Option<Vec<u64>> {
        let (ty, value) = text.split_once(' ')?;
        match (ty.strip_prefix('i').and_then(|bits| bits.parse().ok()), value) {
            (Some(_), "true" | "false") => Some(vec![(value == "true").into()]),
            (Some(bits), _) => text::words(value, bits),
            (None, _) if value.contains(['%', '$']) => None,
            (None, _) => self.vocabulary.conventions.float_literals(text).first().map(|&(_, bits)| vec![bits]),
        }
    }
}

/// As in `@table + 4`. A symbol that is no global of the IR's goes by its text.
fn global(text: &str, target_flags: u32) -> Option<Operand> {
    if text.starts_with('&') {
        return Some(Operand::Other(text.into()));
    }
    let (name, rest) = text::symbol(text)?;
    Some(Operand::Global { name: name.into(), offset: text::offset(rest), target_flags })
}

/// The first two operands of inline assembly, from text such as `&"s_nop 0" [sideeffect] [attdialect]`.
pub fn assembly_template(text: &str) -> Option<[Operand; 2]> {
    let template = split_outside(text, " [").map_or(text, |(template, _)| template);
    template.starts_with('&').then(|| [Operand::Other(template.into()), Operand::Immediate(0)])
}

/// The `llvm::InlineAsm::Flag` for a group of one operand. On this target each register class holds any value whole.
fn assembly_flag(text: &str) -> Option<i64> {
    let found = ASSEMBLY_FLAG.captures(text)?;
    let kind = 1 + ASSEMBLY_KINDS.iter().position(|kind| *kind == &found[1])? as i64;
    let tie = match found.get(2) {
        Some(group) => IS_TIED | group.as_str().parse::<i64>().ok()? << TIED_GROUP_SHIFT,
        None => 0,
    };
    Some(tie | 1 << OPERAND_COUNT_SHIFT | kind)
}
