//! Turns the code of a code object into text, with LLVM's disassembler for the single instructions.

use std::collections::BTreeMap;
use std::fmt::Write;

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};
use serde::{Deserialize, Serialize};

use super::{Layout, Section, elf_type, is_code};
use crate::code_object::LITERAL_OFFSET;
use crate::expression::integer;
use crate::read::assembly::{line_of_marker, quoted_if_needed};
use crate::read::relocation::{Relocation, RelocationKind};
use crate::{Control, LoadError, Opcode, Semantics};

/// How LLVM's disassembler prints a literal that is 0, as one is before it is relocated.
const EMPTY_LITERALS: [&str; 2] = ["lit(0x0)", "lit64(0x0)"];
const DWORD: usize = 4;

/// Decodes the instruction with which the bytes begin, and gives its size and its text.
pub type Decoder<'a> = &'a mut dyn FnMut(&[u8]) -> Option<(usize, String)>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disassembly {
    /// The ELF file.
    #[serde(with = "serde_bytes")]
    pub object: Vec<u8>,
    /// In the order of their addresses.
    pub lines: Vec<DisassembledLine>,
    /// The names of the addresses that branches go to.
    pub labels: BTreeMap<u64, String>,
    /// The names of the addresses at which functions begin.
    pub functions: BTreeMap<u64, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DisassembledLine {
    pub address: u64,
    pub size: u64,
    /// Bytes that are no instruction become a `.long`.
    pub text: String,
    /// The line of the assembly that it was made from, where gcndbg has assembled it.
    pub source_line: Option<usize>,
}

/// What the symbols say of the addresses in the code.
#[derive(Default)]
struct Landmarks {
    functions: BTreeMap<u64, Function>,
    /// The compiler's own names of blocks, where the object has kept them.
    block_names: BTreeMap<u64, String>,
    source_lines: BTreeMap<u64, usize>,
}

struct Function {
    name: String,
    /// `None` if its symbol has no size.
    end: Option<u64>,
}

impl Disassembly {
    pub fn new(object: Vec<u8>, decode: Decoder) -> Result<Self, LoadError> {
        let layout = Layout::new(&object)?;
        let landmarks = Landmarks::of(&layout)?;
        let mut lines = Vec::new();
        for (section, address) in layout.sections().filter(|(section, _)| is_code(section)) {
            lines.extend(decode_section(&layout, &section, address, &landmarks, decode)?);
        }
        lines.sort_by_key(|line| line.address);
        let mut labels = BTreeMap::new();
        for line in &mut lines {
            let Some((mnemonic, target)) = branch(line) else { continue };
            let next_label = format!(".LBB_{}", labels.len());
            let name = labels
                .entry(target)
                .or_insert_with(|| landmarks.block_names.get(&target).cloned().unwrap_or(next_label));
            line.text = format!("{mnemonic} {}", quoted_if_needed(name));
        }
        let functions = landmarks.functions.into_iter().map(|(address, function)| (address, function.name)).collect();
        Ok(Self { object, lines, labels, functions })
    }

    /// The code as assembly would show it.
    pub fn listing(&self) -> String {
        let mut listing = String::new();
        for line in &self.lines {
            self.headings(line.address).for_each(|heading| _ = writeln!(listing, "{heading}"));
            _ = writeln!(listing, "\t{}", line.text);
        }
        listing
    }

    /// The number that each instruction's line has in the [listing](Self::listing).
    pub(crate) fn listing_numbers(&self) -> impl Iterator<Item = usize> {
        self.lines.iter().scan(0, |number, line| {
            *number += self.headings(line.address).count() + 1;
            Some(*number)
        })
    }

    /// The lines of the listing that stand before the instruction at this address.
    fn headings(&self, address: u64) -> impl Iterator<Item = String> {
        let function = self.functions.get(&address);
        let label = self.labels.get(&address).filter(|label| Some(*label) != function);
        let declaration = function.map(|name| format!("\t.type {},@function", quoted_if_needed(name)));
        declaration
            .into_iter()
            .chain(function.into_iter().chain(label).map(|name| format!("{}:", quoted_if_needed(name))))
    }
}

impl Landmarks {
    fn of(layout: &Layout) -> Result<Self, LoadError> {
        let mut landmarks = Self::default();
        for symbol in layout.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
            let Some(address) = layout.address_of(&symbol) else { continue };
            let name = symbol.name()?;
            if let Some(number) = line_of_marker(name) {
                landmarks.source_lines.insert(address, number);
            } else if symbol.kind() == SymbolKind::Text {
                let end = (symbol.size() > 0).then(|| address.wrapping_add(symbol.size()));
                landmarks.functions.entry(address).or_insert(Function { name: name.into(), end });
            } else if name.starts_with(".LBB") {
                landmarks.block_names.insert(address, name.into());
            }
        }
        Ok(landmarks)
    }

    /// Whether an address lies in the padding after a function.
    fn is_between_functions(&self, address: u64) -> bool {
        let last_end = self.functions.range(..=address).next_back().and_then(|(_, function)| function.end);
        last_end.is_some_and(|end| address >= end) && !self.source_lines.contains_key(&address)
    }
}

fn decode_section(
    layout: &Layout,
    section: &Section,
    start: u64,
    landmarks: &Landmarks,
    decode: Decoder,
) -> Result<Vec<DisassembledLine>, LoadError> {
    let mut bytes = section.data()?.to_vec();
    let relocations = take_relocations(layout, section, &mut bytes)?;
    let mut lines = Vec::new();
    let mut offset = 0;
    while let Some(dword) = bytes[offset..].first_chunk::<DWORD>() {
        let address = start + offset as u64;
        if landmarks.is_between_functions(address) {
            offset += DWORD;
            continue;
        }
        let undecoded = || (DWORD, format!(".long {:#010x}", u32::from_le_bytes(*dword)));
        let (size, mut text) = decode(&bytes[offset..]).unwrap_or_else(undecoded);
        for (place, relocation) in relocations.range(offset as u64..(offset + size) as u64) {
            let is_in_literal = *place == offset as u64 + LITERAL_OFFSET;
            let empty = EMPTY_LITERALS.into_iter().find(|empty| is_in_literal && text.contains(empty));
            text = match relocation.as_ref().zip(empty) {
                Some((relocation, empty)) => text.replace(empty, relocation),
                // No row has this mnemonic, so a run stops here.
                _ => format!(".reloc {text}"),
            };
        }
        lines.push(DisassembledLine {
            address,
            size: size as u64,
            text,
            source_line: landmarks.source_lines.get(&address).copied(),
        });
        offset += size;
    }
    Ok(lines)
}

/// The relocations of a section by their offsets, each as an operand would spell it, if one can. An addend that is
/// kept in the bytes is taken out of them.
fn take_relocations(
    layout: &Layout,
    section: &Section,
    bytes: &mut [u8],
) -> Result<BTreeMap<u64, Option<String>>, LoadError> {
    let mut relocations = BTreeMap::new();
    for (offset, relocation) in section.relocations() {
        let kind = RelocationKind::of_elf_type(elf_type(&relocation));
        let literal = bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut::<DWORD>);
        let (Some(kind), RelocationTarget::Symbol(index), Some(literal)) = (kind, relocation.target(), literal) else {
            relocations.insert(offset, None);
            continue;
        };
        let in_place = i32::from_le_bytes(std::mem::take(literal));
        let addend = if relocation.has_implicit_addend() { in_place.into() } else { relocation.addend() };
        let symbol = layout.name_of(&layout.file.symbol_by_index(index)?)?;
        relocations.insert(offset, Some(Relocation { symbol: &symbol, kind, addend }.to_string()));
    }
    Ok(relocations)
}

/// The mnemonic of a branch and the address that it goes to. Its operand counts dwords from the next instruction.
fn branch(line: &DisassembledLine) -> Option<(&str, u64)> {
    let (mnemonic, operand) = line.text.split_once(' ')?;
    let (opcode, _) = Opcode::named_anywhere(mnemonic).next()?;
    let Semantics::Control(Control::Branch(_)) = opcode.semantics else { return None };
    let dwords = integer(operand)? as i16;
    Some((mnemonic, (line.address + line.size).wrapping_add_signed(DWORD as i64 * i64::from(dwords))))
}
