//! Reads one instruction: finds its row, has the reader for its kind fill it in, and settles its encoding.

use std::borrow::Cow;

use super::statement::Statement;
use super::{Read, ReadError, Symbols};
use crate::{
    Encoding, Half, Inst, Modifiers, Omod, Opcode, Operand, Processor, RegisterRange, Role, Semantics, Subtarget,
    Traits, sgpr,
};

/// What the end of a mnemonic says of its encoding.
#[derive(Clone, Copy, PartialEq)]
enum Suffix {
    None,
    E32,
    E64,
    Sdwa,
}

/// `_dpp` says no more than the modifiers do, so it counts as the encoding that it extends.
const SUFFIXES: [(&str, Suffix); 5] = [
    ("_e32", Suffix::E32),
    ("_e64", Suffix::E64),
    ("_e64_dpp", Suffix::E64),
    ("_dpp", Suffix::E32),
    ("_sdwa", Suffix::Sdwa),
];

/// An instruction while it is being read.
pub struct Reader<'a> {
    pub statement: Statement<'a>,
    pub subtarget: &'a Subtarget,
    pub symbols: Symbols<'a>,
    pub opcode: &'static Opcode,
    pub operands: Vec<Operand>,
    pub modifiers: Modifiers,
}

impl Inst {
    /// `text` has no label and no comment. It need not be encodable, as machine IR often is not before it is legalized.
    pub fn read(text: &str, subtarget: &Subtarget, symbols: Symbols) -> Result<Self, ReadError> {
        let text = &*with_whole_vgpr_numbers(text);
        let Some((first, second)) = text.split_once("::") else { return read_single(text, subtarget, symbols) };
        let [first, second] = [first, second].map(|half| read_single(half.trim(), subtarget, symbols));
        match (first?, second?) {
            (first, second) if first.encoding == Encoding::VOPD && second.encoding == Encoding::VOPD => {
                Ok(Self { dual: Some(second.into()), ..first })
            }
            _ => Err(ReadError::Operand("::".into())),
        }
    }

    /// Reads a line of a listing whose subtarget and symbols are not known, as the first subtarget that can. That is
    /// enough to tell its operands' roles.
    pub fn read_for_any_subtarget(text: &str) -> Option<Self> {
        let (mnemonic, _) = split_suffix(text.split_whitespace().next()?);
        // The oldest and the newest that have an opcode cover the ways in which its operands are written.
        let mut subtargets = Opcode::named_anywhere(mnemonic).flat_map(|(_, feature)| {
            let mut having =
                Processor::all().iter().filter(move |each| each.family.is_some_and(|family| feature.includes(family)));
            [having.next(), having.next_back()].into_iter().flatten().filter_map(Subtarget::of)
        });
        subtargets.find_map(|subtarget| {
            let read = |wave_size| Self::read(text, &Subtarget { wave_size, ..subtarget }, &|_| Some(0)).ok();
            read(64).or_else(|| read(32))
        })
    }
}

impl Opcode {
    /// Whether a word is the mnemonic of some row, with or without a suffix for its encoding.
    pub fn is_mnemonic(word: &str) -> bool {
        Self::named_anywhere(split_suffix(word).0).next().is_some()
    }
}

/// LLVM prints a VGPR past v255 by its field, and then by its number in a comment: `v1 /*v257*/`. This keeps the number.
fn with_whole_vgpr_numbers(text: &str) -> Cow<'_, str> {
    let Some((before, rest)) = text.split_once("/*") else { return text.into() };
    let Some((comment, after)) = rest.split_once("*/") else { return text.into() };
    let names_vgpr = RegisterRange::read(comment).is_some() || Half::split_off(comment).is_some();
    let (kept, name) = match before.rfind('v') {
        Some(field) if names_vgpr => (&before[..field], comment),
        _ => (before, ""),
    };
    [kept, name, &with_whole_vgpr_numbers(after)].concat().into()
}

fn read_single(text: &str, subtarget: &Subtarget, symbols: Symbols) -> Read<Inst> {
    let statement = Statement::split(text);
    let (mnemonic, suffix) = split_suffix(statement.mnemonic);
    let Some(opcode) = Opcode::named(mnemonic, subtarget) else {
        return Err(match Opcode::named_anywhere(mnemonic).next() {
            Some(_) => ReadError::NotOnSubtarget { mnemonic: mnemonic.into(), subtarget: subtarget.name },
            None => ReadError::UnknownMnemonic(statement.mnemonic.into()),
        });
    };
    let mut reader = Reader::new(statement, opcode, subtarget, symbols);
    match opcode.semantics {
        Semantics::Salu(signature) => reader.salu(signature)?,
        Semantics::Valu(signature) => reader.valu(signature)?,
        Semantics::Swap(ty) => reader.swap(ty)?,
        Semantics::CrossLane(op) => reader.cross_lane(op)?,
        Semantics::Matrix(shape) => reader.matrix(shape)?,
        Semantics::Memory(space, op) => reader.memory(space, op)?,
        Semantics::Control(op) => reader.control(op)?,
    }
    reader.statement.finish()?;

    let shortest = opcode.shortest_encoding(subtarget);
    let is_short = matches!(shortest, Encoding::VOP1 | Encoding::VOP2 | Encoding::VOPC);
    let encoding = match suffix {
        _ if opcode.names().any(|name| name.is_vopd && name.text == mnemonic) => Encoding::VOPD,
        Suffix::Sdwa => Encoding::SDWA,
        Suffix::E64 if is_short => Encoding::VOP3,
        Suffix::None if is_short && reader.needs_vop3() => Encoding::VOP3,
        _ => shortest,
    };
    Ok(reader.into_inst(encoding))
}

fn split_suffix(mnemonic: &str) -> (&str, Suffix) {
    let split = SUFFIXES.iter().find_map(|(text, suffix)| Some((mnemonic.strip_suffix(text)?, *suffix)));
    split.unwrap_or((mnemonic, Suffix::None))
}

impl<'a> Reader<'a> {
    pub fn new(
        statement: Statement<'a>,
        opcode: &'static Opcode,
        subtarget: &'a Subtarget,
        symbols: Symbols<'a>,
    ) -> Self {
        Self { statement, subtarget, symbols, opcode, operands: Vec::new(), modifiers: Modifiers::default() }
    }

    pub fn into_inst(self, encoding: Encoding) -> Inst {
        Inst { opcode: self.opcode, encoding, operands: self.operands, modifiers: self.modifiers, dual: None }
    }

    /// Whether a VALU instruction has something for which its 32-bit encoding has no room.
    fn needs_vop3(&self) -> bool {
        if !matches!(self.opcode.semantics, Semantics::Valu(_)) || self.opcode.is(Traits::LITERAL_K) {
            return false;
        }
        let does_not_fit = |operand: &Operand| {
            let has_modifier = (operand.abs || operand.neg) && self.modifiers.dpp.is_none();
            match (operand.role, operand.registers()) {
                (Role::Exec, _) => false,
                (_, registers) if operand.ty == crate::types::MASK => {
                    registers.is_none_or(|registers| registers.first != sgpr::VCC)
                }
                (Role::Src(1), registers) => has_modifier || registers.is_none_or(RegisterRange::is_scalar),
                _ => has_modifier,
            }
        };
        self.modifiers.clamp || self.modifiers.omod != Omod::None || self.operands.iter().any(does_not_fit)
    }
}
