//! Loads the data, the symbols and the descriptors of a code object, and applies the relocations in its data.

use object::read::elf::{SectionHeader, Sym};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionKind, SymbolKind,
    SymbolSection,
};

use super::{DisassembledLine, Disassembly, Layout, Section, Symbol, elf_type, is_data};
use crate::code_object::{DESCRIPTOR_SUFFIX, DescriptorSource, Metadata, PgmConfig, ir_name};
use crate::read::assembly::{self, Statement, line_of_marker};
use crate::read::relocation::r_amdgpu;
use crate::{CODE_BASE, CodeLine, CodeObject, DataRegion, DeclaredTarget, External, KernelDescriptor, LoadError};

/// The section index of an LDS variable that a linker is still to place.
const SHN_AMDGPU_LDS: u16 = 0xff00;
/// The type of the note that has the metadata.
const NT_AMDGPU_METADATA: u32 = 32;

/// A data symbol, by its offsets in its section.
struct Variable<'a> {
    name: &'a str,
    offset: u64,
    end: u64,
}

impl<'a> CodeObject<'a> {
    /// `source` is the assembly that the object was made from, if gcndbg has assembled it. Lines are then that file's,
    /// and otherwise those of the [listing](Disassembly::listing).
    pub fn from_disassembly(
        disassembly: &'a Disassembly,
        source: Option<&'a str>,
        externals: &[External<'a>],
    ) -> Result<Self, LoadError> {
        let layout = Layout::new(&disassembly.object)?;
        let lines = match source {
            Some(source) => lines_of_source(disassembly, source),
            None => lines_of_listing(disassembly),
        };
        let mut object = Self { lines, ..Self::default() };
        for (&address, name) in &disassembly.functions {
            object.functions.extend(object.line_at(address).map(|line| (line, ir_name(name))));
        }
        object.add_symbols(&layout)?;
        for (&address, name) in &disassembly.labels {
            object.symbols.addresses.insert(name.into(), address);
        }
        object.link(externals);
        object.add_data(&layout)?;
        object.add_configs(&layout)?;
        object.xnack = layout.xnack();
        object.metadata = source.map(Metadata::of_assembly).or_else(|| metadata_note(&layout)).unwrap_or_default();
        Ok(object)
    }

    fn add_symbols(&mut self, layout: &Layout<'a>) -> Result<(), LoadError> {
        for symbol in layout.symbols() {
            let name = layout.name_of(&symbol)?;
            if symbol.elf_symbol().st_shndx(LittleEndian).0 == SHN_AMDGPU_LDS {
                self.declare_lds_variable(symbol.name()?, symbol.size());
            } else if let (Some(address), None) = (layout.address_of(&symbol), line_of_marker(&name)) {
                self.symbols.addresses.insert(name, address);
            }
        }
        Ok(())
    }

    fn add_data(&mut self, layout: &Layout<'a>) -> Result<(), LoadError> {
        for (section, start) in layout.sections().filter(|(section, _)| is_data(section)) {
            let bytes = self.relocated(layout, &section, start)?;
            let is_writable = matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData);
            let part = |name, offset: u64, end: u64| {
                let contents = bytes.get(offset as usize..end as usize).map(|bytes| (0, bytes.to_vec().into()));
                let address = start + offset;
                DataRegion { name, address, size: end - offset, is_writable, contents: Vec::from_iter(contents) }
            };
            let mut covered = 0;
            for Variable { name, offset, end } in variables_in(layout, &section, start)? {
                // An alias lies within the variable that it stands for.
                if offset < covered {
                    continue;
                }
                self.data.extend((covered < offset).then(|| part(None, covered, offset)));
                covered = end;
                let descriptor = bytes.get(offset as usize..).and_then(<[u8]>::first_chunk);
                if let (Some(kernel), Some(descriptor)) = (name.strip_suffix(DESCRIPTOR_SUFFIX), descriptor) {
                    let descriptor = KernelDescriptor::from_bytes(descriptor, start + offset);
                    self.descriptors.insert(kernel, DescriptorSource::Binary(descriptor));
                } else {
                    self.data.push(part(Some(ir_name(name)), offset, end));
                }
            }
            self.data.extend((covered < section.size()).then(|| part(None, covered, section.size())));
        }
        Ok(())
    }

    /// The bytes of a section, with the relocations of an object and those that a linker leaves to the loader.
    fn relocated(&self, layout: &Layout<'a>, section: &Section<'a, '_>, start: u64) -> Result<Vec<u8>, LoadError> {
        let mut bytes = section.data()?.to_vec();
        let file = &layout.file;
        let own = section.relocations().map(|(offset, relocation)| (offset, relocation, file.symbol_table()));
        let dynamic = file.dynamic_relocations().into_iter().flatten().filter_map(|(address, relocation)| {
            let offset = address.checked_sub(section.address()).filter(|&offset| offset < section.size())?;
            Some((offset, relocation, file.dynamic_symbol_table()))
        });
        for (offset, relocation, table) in own.chain(dynamic) {
            let target = match (relocation.target(), table) {
                (RelocationTarget::Symbol(index), Some(table)) => {
                    self.resolve(layout, &table.symbol_by_index(index)?)?
                }
                _ => 0,
            };
            let distance = target.wrapping_sub(start.wrapping_add(offset));
            let (value, size) = match elf_type(&relocation) {
                r_amdgpu::NONE => continue,
                r_amdgpu::ABS32 => (target, 4),
                r_amdgpu::ABS64 => (target, 8),
                r_amdgpu::REL32 => (distance, 4),
                r_amdgpu::REL64 => (distance, 8),
                r_amdgpu::RELATIVE64 => (CODE_BASE, 8),
                other => return Err(LoadError::Relocation(other)),
            };
            let place = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
            let place = place.ok_or_else(|| LoadError::Elf("a relocation lies outside its section".into()))?;
            let in_place = place.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
            let addend = if relocation.has_implicit_addend() { in_place } else { relocation.addend() as u64 };
            place.copy_from_slice(&value.wrapping_add(addend).to_le_bytes()[..size]);
        }
        Ok(bytes)
    }

    fn resolve(&self, layout: &Layout, symbol: &Symbol) -> Result<u64, LoadError> {
        let name = symbol.name()?;
        let address = layout.address_of(symbol).or_else(|| self.symbols.addresses.get(name).copied());
        address.ok_or_else(|| LoadError::Undefined(name.into()))
    }

    /// `.AMDGPU.config` has a run of registers for each function, in the functions' order, and no symbols.
    fn add_configs(&mut self, layout: &Layout) -> Result<(), LoadError> {
        let Some(section) = layout.file.section_by_name(".AMDGPU.config") else { return Ok(()) };
        let words: Vec<_> = section.data()?.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word).into()).collect();
        let runs: Vec<_> =
            words.as_chunks().0.split_inclusive(|[address, _]| *address == PgmConfig::LAST_ADDRESS).collect();
        if runs.len() == self.functions.len() {
            for (&(_, name), pairs) in self.functions.iter().zip(runs) {
                self.descriptors
                    .extend(PgmConfig::from_pairs(pairs).map(|config| (name, DescriptorSource::Config(config))));
            }
        }
        Ok(())
    }
}

impl DeclaredTarget {
    pub fn of_object(bytes: &[u8]) -> Result<Self, LoadError> {
        let layout = Layout::new(bytes)?;
        // What an undefined symbol stands for has no bearing on the target.
        let undefined = layout.symbols().filter(|symbol| symbol.section() == SymbolSection::Undefined);
        let externals: Vec<_> = undefined.filter_map(|symbol| Some((symbol.name().ok()?, 0))).collect();
        let mut object = CodeObject::default();
        object.add_symbols(&layout)?;
        object.link(&externals);
        object.add_data(&layout)?;
        Ok(Self::of(&object, Some(layout.processor()?.name)))
    }
}

fn metadata_note<'a>(layout: &Layout<'a>) -> Option<Metadata<'a>> {
    let file = &layout.file;
    let notes = file.elf_section_table().iter().filter_map(|section| section.notes(LittleEndian, file.data()).ok()?);
    let note = notes.flatten().flatten().find(|note| note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA)?;
    Some(Metadata::of_note(note.desc()))
}

/// The variables of a section, in order. Of two that begin together, the longer comes first.
fn variables_in<'a>(layout: &Layout<'a>, section: &Section, start: u64) -> Result<Vec<Variable<'a>>, LoadError> {
    let mut variables = Vec::new();
    for symbol in layout.symbols().filter(|symbol| symbol.section_index() == Some(section.index())) {
        let Some(address) = layout.address_of(&symbol) else { continue };
        let offset = address.wrapping_sub(start);
        let end = offset.saturating_add(symbol.size());
        if symbol.kind() == SymbolKind::Data && offset < end && end <= section.size() {
            variables.push(Variable { name: symbol.name()?, offset, end });
        }
    }
    variables.sort_by_key(|variable| (variable.offset, std::cmp::Reverse(variable.end)));
    Ok(variables)
}

fn lines_of_listing(disassembly: &Disassembly) -> Vec<CodeLine<'_>> {
    let numbered = disassembly.lines.iter().zip(disassembly.listing_numbers());
    numbered.map(|(line, number)| as_decoded(line, number)).collect()
}

/// An instruction that has no line of its own, such as padding, gets the number of the last one that has.
fn lines_of_source<'a>(disassembly: &'a Disassembly, source: &'a str) -> Vec<CodeLine<'a>> {
    let statements: Vec<_> = assembly::lines(source).map(|line| line.statement).collect();
    let mut number = 0;
    let mut lines = Vec::new();
    for line in &disassembly.lines {
        number = line.source_line.unwrap_or(number);
        let decoded = as_decoded(line, number);
        lines.push(match line.source_line.and_then(|number| statements.get(number.wrapping_sub(1))) {
            Some(&Statement::Instruction(text)) => CodeLine { text, ..decoded },
            Some(_) => decoded,
            None => CodeLine { is_padding: line.text == "s_nop 0", ..decoded },
        });
    }
    lines
}

fn as_decoded(line: &DisassembledLine, number: usize) -> CodeLine<'_> {
    CodeLine { number, address: line.address, text: &line.text, decoded: &line.text, is_padding: false }
}
