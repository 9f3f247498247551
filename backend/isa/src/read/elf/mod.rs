//! The reader of code objects: ELF files, linked (`.hsaco`) or not (`.o`).
//!
//! It works in two steps, because only LLVM can decode instructions and LLVM runs in another process. There,
//! [`Disassembly::new`] turns the code into text whose branches and relocations name symbols. Here,
//! [`CodeObject::from_disassembly`](crate::CodeObject::from_disassembly) adds the data and the descriptors. Both
//! take their addresses from one `Layout`.
//!
//! Code objects of version 3 and later are read, and objects for no OS.

mod disassembly;
mod load;

use std::borrow::Cow;

use object::elf::EM_AMDGPU;
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64, FileHeader};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionIndex, SectionKind, SymbolKind, SymbolSection,
};
use rustc_hash::FxHashMap;

pub use self::disassembly::{Decoder, DisassembledLine, Disassembly};
use super::relocation::r_amdgpu;
use crate::{BitField, CODE_BASE, DATA_BASE, LARGEST_VARIABLE, LoadError, Processor, Xnack, address_after};

type Section<'a, 'file> = ElfSection64<'a, 'file, LittleEndian>;
type Symbol<'a, 'file> = ElfSymbol64<'a, 'file, LittleEndian>;

pub const ELF_MAGIC: &[u8] = b"\x7fELF";
/// The field of the header's flags that names the processor.
const EF_AMDGPU_MACH: BitField = BitField::new(0, 8);
const EF_AMDGPU_FEATURE_XNACK: BitField = BitField::new(8, 2);
const CODE_ALIGNMENT: u64 = 4096;

/// A code object, with an address for each section that is loaded.
struct Layout<'a> {
    file: ElfFile64<'a, LittleEndian>,
    addresses: FxHashMap<SectionIndex, u64>,
}

impl From<object::Error> for LoadError {
    fn from(error: object::Error) -> Self {
        Self::Elf(error.to_string())
    }
}

impl<'a> Layout<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self, LoadError> {
        let file = ElfFile64::<LittleEndian>::parse(bytes)?;
        if file.elf_header().e_machine(LittleEndian) != EM_AMDGPU {
            return Err(LoadError::Elf("it is not for an AMD GPU".into()));
        }
        let is_linked = file.kind() != ObjectKind::Relocatable;
        let mut addresses = FxHashMap::default();
        let mut next_code = CODE_BASE;
        let mut next_data = DATA_BASE;
        for section in file.sections().filter(|section| is_code(section) || is_data(section)) {
            let end = section.address().saturating_add(section.size());
            if end > LARGEST_VARIABLE {
                return Err(LoadError::TooLarge(end));
            }
            if is_linked {
                addresses.insert(section.index(), CODE_BASE + section.address());
            } else if is_code(&section) {
                addresses.insert(section.index(), next_code);
                next_code = (next_code + section.size()).next_multiple_of(CODE_ALIGNMENT);
            } else {
                addresses.insert(section.index(), next_data);
                next_data = address_after(next_data, section.size());
            }
        }
        Ok(Self { file, addresses })
    }

    fn flags(&self) -> u64 {
        self.file.elf_header().e_flags(LittleEndian).0.into()
    }

    fn processor(&self) -> Result<&'static Processor, LoadError> {
        let mach = EF_AMDGPU_MACH.get(self.flags());
        Processor::with_mach(mach as u8).ok_or_else(|| {
            LoadError::Elf(format!("it is for a processor that gcndbg does not know (EF_AMDGPU_MACH {mach:#x})"))
        })
    }

    /// Before version 4 the field is one bit, which then reads as `Any`.
    fn xnack(&self) -> Xnack {
        match EF_AMDGPU_FEATURE_XNACK.get(self.flags()) {
            1 => Xnack::Any,
            3 => Xnack::On,
            _ => Xnack::Off,
        }
    }

    /// The loaded sections, each with its address.
    fn sections(&self) -> impl Iterator<Item = (Section<'a, '_>, u64)> {
        self.file
            .sections()
            .filter_map(|section| self.addresses.get(&section.index()).map(|&address| (section, address)))
    }

    /// The full table, or the dynamic one of a code object that has been stripped.
    fn symbols(&self) -> impl Iterator<Item = Symbol<'a, '_>> {
        if self.file.symbols().next().is_some() { self.file.symbols() } else { self.file.dynamic_symbols() }
    }

    /// `None` for a symbol that is undefined, or in a section that is not loaded.
    fn address_of(&self, symbol: &Symbol) -> Option<u64> {
        match symbol.section() {
            SymbolSection::Absolute => Some(symbol.address()),
            SymbolSection::Section(index) => {
                let start = self.file.section_by_index(index).ok()?.address();
                Some(self.addresses.get(&index)?.wrapping_add(symbol.address().wrapping_sub(start)))
            }
            _ => None,
        }
    }

    /// A section's symbol has no name of its own, and two sections may share one, so it gets its index too.
    fn name_of(&self, symbol: &Symbol<'a, '_>) -> Result<Cow<'a, str>, LoadError> {
        Ok(match (symbol.kind(), symbol.section_index()) {
            (SymbolKind::Section, Some(index)) => {
                format!("{}.{}", self.file.section_by_index(index)?.name()?, index.0).into()
            }
            _ => symbol.name()?.into(),
        })
    }
}

fn is_code(section: &Section) -> bool {
    section.kind() == SectionKind::Text
}

fn is_data(section: &Section) -> bool {
    use SectionKind::*;
    matches!(section.kind(), Data | ReadOnlyData | ReadOnlyString | UninitializedData)
}

fn elf_type(relocation: &object::Relocation) -> u32 {
    if let object::RelocationFlags::Elf { r_type } = relocation.flags() { r_type.0 } else { r_amdgpu::NONE }
}
