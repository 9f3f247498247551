//! The instructions that differ from a line in one field: its opcode, a register, a number or a modifier.
//!
//! They are made as text, and most do not read as an instruction. Those are dropped by whoever reads them.

use std::collections::BTreeSet;
use std::ops::Range;

use gcndbg_isa::{Encoding, Inst, MemoryOp, Opcode, RegisterFile, RegisterRange, Semantics, Space, Subtarget, sgpr};
use rustc_hash::FxHashSet;

use crate::history::Register;

/// Words of which any may stand in the place of another.
const ALTERNATIVES: [&[&str]; 4] = [
    &["DWORD", "WORD_0", "WORD_1", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3"],
    &["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"],
    &["offen", "idxen"],
    &["clamp", ""],
];
/// Modifiers that a line may lack.
const ADDITIONS: [&str; 2] = ["clamp", "bound_ctrl:1"];
/// The input modifiers `neg`, `abs` and `sext`, each as what stands before a source and after it.
const INPUT_MODIFIERS: [[&str; 2]; 3] = [["-", ""], ["|", "|"], ["sext(", ")"]];
/// LLVM prints a larger number in hexadecimal, unless it is the value of a modifier.
const LARGEST_INLINE_INTEGER: i64 = 64;
/// The units in which the offsets of an access may count.
const OFFSET_UNITS: [i64; 5] = [1, 4, 8, 256, 512];
const SMALL_NUMBERS: Range<i64> = -1..17;

/// Which field a variant changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Opcode,
    Destination,
    Source,
    Number,
    Modifier,
}

/// What a field may be changed to.
pub struct Choices<'a> {
    pub subtarget: &'a Subtarget,
    /// Those that the wave uses.
    pub registers: &'a [Register],
    /// Numbers that the IR or the code has.
    pub numbers: &'a [i64],
    /// The opcodes, unless any will do.
    pub mnemonics: Option<&'a FxHashSet<&'static str>>,
    /// In bytes, how far an access would have to move to go where the IR's does.
    pub distances: Vec<i64>,
}

/// The part of the hardware that runs an instruction.
#[derive(PartialEq)]
enum Unit {
    Scalar,
    Vector,
    Matrix,
    Memory(Space),
}

impl Unit {
    fn of(semantics: Semantics) -> Self {
        match semantics {
            Semantics::Salu(_) | Semantics::Control(_) => Self::Scalar,
            Semantics::Valu(_) | Semantics::Swap(_) | Semantics::CrossLane(_) => Self::Vector,
            Semantics::Matrix(_) => Self::Matrix,
            Semantics::Memory(space, _) => Self::Memory(space),
        }
    }
}

struct Variants<'a> {
    text: &'a str,
    choices: &'a Choices<'a>,
    all: Vec<(Field, String)>,
}

pub fn of_line(text: &str, inst: &Inst, choices: &Choices) -> Vec<(Field, String)> {
    let mut variants = Variants { text, choices, all: Vec::new() };
    let defs: Vec<_> = inst.defs().iter().map(|access| access.registers).collect();
    let mut unseen_defs = defs.clone();
    let mut halves = inst.halves();
    let mut sources = Vec::new();
    for span in words(text) {
        let word = &text[span.clone()];
        let (name, half) = word.split_at(word.find('.').unwrap_or(word.len()));
        // A VOPD instruction has a second mnemonic after `::`.
        if span.start == 0 || text[..span.start].ends_with(":: ") {
            variants.opcodes(span, halves.next().unwrap_or(inst));
        } else if let Some(range) = RegisterRange::read(name) {
            // Destinations come first, so a register that is named again is a source.
            if let Some(def) = unseen_defs.iter().position(|def| *def == range) {
                unseen_defs.remove(def);
                variants.registers(span, range, half, Field::Destination);
            } else {
                variants.registers(span.clone(), range, half, Field::Source);
                variants.source(span.clone());
                sources.push(span);
            }
        } else if let Some(number) = number(word) {
            variants.numbers(span, number, &defs);
        } else {
            let others = ALTERNATIVES.iter().filter(|words| words.contains(&word)).flat_map(|words| words.iter());
            others.for_each(|other| variants.replace(Field::Modifier, span.clone(), other));
        }
    }
    variants.swaps(&sources);
    variants.additions();
    variants.all
}

impl Variants<'_> {
    fn replace(&mut self, field: Field, span: Range<usize>, new: &str) {
        if self.text[span.clone()] != *new {
            self.all.push((field, [&self.text[..span.start], new, &self.text[span.end..]].concat()));
        }
    }

    /// Any of the same unit. One without a suffix takes whichever encoding holds its operands.
    fn opcodes(&mut self, span: Range<usize>, inst: &Inst) {
        let is_dual = inst.encoding == Encoding::VOPD;
        let suffix = match (inst.encoding, inst.modifiers.dpp) {
            (Encoding::SDWA, _) => "_sdwa",
            (_, Some(_)) => "_dpp",
            _ => "",
        };
        let alike = Opcode::all().filter(|opcode| Unit::of(opcode.semantics) == Unit::of(inst.opcode.semantics));
        let is_choice = |opcode: &Opcode| self.choices.mnemonics.is_none_or(|some| some.contains(opcode.mnemonic()));
        for opcode in alike.filter(|opcode| !does_nothing(opcode.semantics) && is_choice(opcode)) {
            let names =
                opcode.names().filter(|name| self.choices.subtarget.has(name.subtargets) && name.is_vopd == is_dual);
            if let Some(name) = names.last() {
                self.replace(Field::Opcode, span.clone(), &[name.text, suffix].concat());
            }
        }
    }

    /// `half` is what follows the name, as in `.h`.
    fn registers(&mut self, span: Range<usize>, own: RegisterRange, half: &str, field: Field) {
        for register in self.choices.registers {
            let &Register::Numbered(first) = register else { continue };
            let other = RegisterRange { count: own.count, ..first };
            let is_named =
                other.first + other.count <= sgpr::NUMBERED || (other.first == sgpr::VCC && other.count <= 2);
            let is_aligned = other.first.is_multiple_of(own.count.min(2));
            if other.file == own.file && (own.file != RegisterFile::Sgpr || (is_named && is_aligned)) {
                self.replace(field, span.clone(), &format!("{other}{half}"));
            }
        }
        if !half.is_empty() {
            [".l", ".h"].iter().for_each(|half| self.replace(Field::Modifier, span.clone(), &format!("{own}{half}")));
        }
    }

    /// A source may be zero, or gain or lose an input modifier.
    fn source(&mut self, span: Range<usize>) {
        let word = &self.text[span.clone()];
        self.replace(Field::Source, span.clone(), "0");
        for [opening, closing] in INPUT_MODIFIERS {
            if self.text[..span.start].ends_with(opening) && self.text[span.end..].starts_with(closing) {
                self.replace(Field::Modifier, span.start - opening.len()..span.end + closing.len(), word);
            } else {
                self.replace(Field::Modifier, span.clone(), &format!("{opening}{word}{closing}"));
                // Only VOP3 has room for it.
                self.all.last_mut().into_iter().for_each(|(_, text)| *text = text.replace("_e32", "_e64"));
            }
        }
    }

    /// Each source changes places with the next.
    fn swaps(&mut self, sources: &[Range<usize>]) {
        for (one, other) in sources.iter().zip(sources.iter().skip(1)) {
            let swapped = [other.clone(), one.end..other.start, one.clone()].map(|span| &self.text[span]).concat();
            self.replace(Field::Source, one.start..other.end, &swapped);
        }
    }

    /// The line gains a modifier, or an offset if it has none.
    fn additions(&mut self) {
        let text = self.text;
        let distances = self.choices.distances.iter().filter(|_| !text.contains("offset"));
        let offsets = distances.map(|distance| format!("offset:{distance}"));
        for addition in ADDITIONS.map(String::from).into_iter().chain(offsets) {
            self.all.push((Field::Modifier, format!("{text} {addition}")));
        }
    }

    /// A constant may also stand where the result should be accumulated.
    fn numbers(&mut self, span: Range<usize>, magnitude: i64, defs: &[RegisterRange]) {
        let is_negative = self.text[..span.start].ends_with('-');
        let own = if is_negative { -magnitude } else { magnitude };
        let span = span.start - usize::from(is_negative)..span.end;
        let mut others: BTreeSet<_> = SMALL_NUMBERS.chain((0..32).map(|bit| own ^ 1 << bit)).collect();
        others.extend([own - 1, own + 1, own / 2, own * 2, magnitude]);
        others.extend(self.choices.numbers);
        for (distance, unit) in self.choices.distances.iter().flat_map(|each| OFFSET_UNITS.map(|unit| (each, unit))) {
            others.extend((distance % unit == 0).then(|| own.wrapping_add(distance / unit)));
        }
        for other in others.into_iter().filter(|&other| other != own) {
            let text = if other > LARGEST_INLINE_INTEGER && !self.text[..span.start].ends_with(':') {
                format!("{other:#x}")
            } else {
                other.to_string()
            };
            self.replace(Field::Number, span.clone(), &text);
        }
        defs.iter().for_each(|def| self.replace(Field::Source, span.clone(), &def.to_string()));
    }
}

/// Whether an instruction changes no value, and the wave goes on after it.
pub fn does_nothing(semantics: Semantics) -> bool {
    match semantics {
        Semantics::Control(control) => control.is_passive(),
        Semantics::Memory(_, op) => matches!(op, MemoryOp::CacheControl(_) | MemoryOp::Nop),
        _ => false,
    }
}

/// The names and numbers of a line. A run of registers, as in `v[0:3]`, is one.
fn words(text: &str) -> Vec<Range<usize>> {
    let is_of_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.');
    let mut words = Vec::new();
    let mut end = 0;
    while let Some(gap) = text[end..].find(is_of_word) {
        let start = end + gap;
        end = text[start..].find(|letter| !is_of_word(letter)).map_or(text.len(), |length| start + length);
        if text[end..].starts_with('[') {
            end += text[end..].find(']').map_or(0, |bracket| bracket + 1);
        }
        words.push(start..end);
    }
    words
}

fn number(word: &str) -> Option<i64> {
    word.strip_prefix("0x").map_or(word.parse::<u32>(), |hex| u32::from_str_radix(hex, 16)).ok().map(i64::from)
}
