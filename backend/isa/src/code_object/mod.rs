//! Code as a loader leaves it: instructions and data at their addresses, with symbols and kernel descriptors.
//!
//! Two readers make a [`CodeObject`]. The one for ELF gives true addresses and the binary descriptor. The one for
//! assembly text serves where LLVM cannot assemble or decode the code, and makes up addresses that are true only across
//! a relocation. In both, an instruction stays text until [`CodeObject::inst`] is asked for it, because most of a large
//! module belongs to other kernels than the one that is run.

mod config;
mod descriptor;
mod metadata;
mod symbols;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use rustc_hash::FxHashMap;

pub(crate) use self::config::PgmConfig;
pub(crate) use self::descriptor::DescriptorSource;
pub use self::descriptor::{
    DescriptorError, KernelDescriptor, RegisterBudget, UserSgpr, properties, rsrc1, rsrc2, rsrc3,
};
pub(crate) use self::metadata::Metadata;
pub use self::metadata::{ArgumentMetadata, KernelMetadata};
pub(crate) use self::symbols::{LITERAL_OFFSET, SymbolTable};
use crate::{Control, Inst, Opcode, ReadError, Semantics, Subtarget, Symbols, VgprMsbs, feature};

/// Where code is loaded, and with it all of a linked code object.
pub const CODE_BASE: u64 = 0x0100_0000_0000;
/// Where the global offset table is put, for code that is not linked yet.
pub const GOT_BASE: u64 = CODE_BASE + (1 << 36);
/// Where the data of code that is not linked yet is put.
pub const DATA_BASE: u64 = 0x0400_0000_0000;
/// The most bytes that a variable may have.
pub const LARGEST_VARIABLE: u64 = 1 << 36;

/// A symbol that the code may use without defining it, and its address.
pub type External<'a> = (&'a str, u64);

#[derive(Default)]
pub struct CodeObject<'a> {
    /// In the order of their addresses.
    pub lines: Vec<CodeLine<'a>>,
    /// Each function's first line and its name, in that order.
    pub functions: Vec<(usize, &'a str)>,
    pub data: Vec<DataRegion<'a>>,
    /// The LDS variables that a linker is still to place, with their sizes.
    pub lds_variables: Vec<(&'a str, u64)>,
    pub xnack: Xnack,
    /// The number of a line that is read as if it were not there.
    pub left_out: Option<usize>,
    pub(crate) metadata: Metadata<'a>,
    pub(crate) descriptors: FxHashMap<&'a str, DescriptorSource<'a>>,
    pub(crate) symbols: SymbolTable<'a>,
    /// The lines that set the high bits of VGPR numbers, in order.
    pub(crate) vgpr_msbs_set: OnceLock<Vec<(usize, VgprMsbs)>>,
}

/// What code says of XNACK, with which an access is run again after a page fault.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Xnack {
    /// Also where it says nothing.
    #[default]
    Off,
    /// It may be run with XNACK or without.
    Any,
    On,
}

/// One instruction, not yet read.
#[derive(Debug, Clone, Copy)]
pub struct CodeLine<'a> {
    /// In the assembly, or in the listing of a code object. It counts from 1.
    pub number: usize,
    pub address: u64,
    /// What stands on that line.
    pub text: &'a str,
    /// What its bytes decode to. Without bytes, that is `text`.
    pub decoded: &'a str,
    /// Whether the assembler has put it in to align what follows.
    pub is_padding: bool,
}

/// A variable, or data that has no symbol.
pub struct DataRegion<'a> {
    /// As the IR names it.
    pub name: Option<&'a str>,
    pub address: u64,
    pub size: u64,
    pub is_writable: bool,
    /// Runs of bytes by their offsets. The rest is zeros.
    pub contents: Vec<(u64, Bytes)>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("a variable of {0} bytes")]
    TooLarge(u64),
    #[error("the value {value} of {variable}")]
    Value { variable: String, value: String },
    #[error("a relocation of type {0}")]
    Relocation(u32),
    #[error("a reference to {0}, which nothing defines")]
    Undefined(String),
    #[error("this ELF file: {0}")]
    Elf(String),
}

impl<'a> CodeObject<'a> {
    /// Reads one line. `linked` gives the symbols whose values depend on the kernel, such as the addresses in LDS.
    pub fn inst(&self, line: usize, subtarget: &Subtarget, linked: Symbols) -> Result<Inst, ReadError> {
        let CodeLine { number, decoded, address, .. } = self.lines[line];
        if self.left_out == Some(number) {
            return Ok(Inst::nothing(subtarget));
        }
        Ok(self.in_place_of(line, self.inst_at(decoded, address, subtarget, linked)?, subtarget))
    }

    /// An instruction with the VGPRs that it would name on this line.
    pub fn in_place_of(&self, line: usize, inst: Inst, subtarget: &Subtarget) -> Inst {
        if subtarget.has(feature::VGPR_MSBS) { inst.with_vgpr_msbs(self.vgpr_msbs(line, subtarget)) } else { inst }
    }

    /// The high bits of VGPR numbers that the lines above one in its function leave set. A run may come to the line
    /// with others.
    pub fn vgpr_msbs(&self, line: usize, subtarget: &Subtarget) -> VgprMsbs {
        let changes = self.vgpr_msbs_set.get_or_init(|| {
            let lines = self.lines.iter().enumerate();
            lines.filter_map(|(position, line)| Some((position, line.vgpr_msbs_set(subtarget)?))).collect()
        });
        let above = &changes[..changes.partition_point(|&(position, _)| position < line)];
        match above.last() {
            Some((position, msbs)) if self.function_around(line).contains(position) => *msbs,
            _ => VgprMsbs::default(),
        }
    }

    /// Reads an instruction as if it stood at this address.
    pub fn inst_at(&self, text: &str, address: u64, subtarget: &Subtarget, linked: Symbols) -> Result<Inst, ReadError> {
        Inst::read(text, subtarget, &|operand| self.symbols.operand(operand, address, linked))
    }

    /// The line of the instruction that begins at this address.
    pub fn line_at(&self, address: u64) -> Option<usize> {
        self.lines.binary_search_by_key(&address, |line| line.address).ok()
    }

    /// The lines of the function that a line is in.
    pub fn function_around(&self, line: usize) -> Range<usize> {
        let next = self.functions.partition_point(|&(start, _)| start <= line);
        let start = next.checked_sub(1).map_or(0, |own| self.functions[own].0);
        start..self.functions.get(next).map_or(self.lines.len(), |&(start, _)| start)
    }

    /// The address of a function or a variable, by its name in the IR.
    pub fn address_of(&self, name: &str) -> Option<u64> {
        self.symbols.of_ir_name(name).map(|address| address as u64)
    }

    /// The address of a symbol's entry in the global offset table.
    pub fn got_entry(&self, name: &str) -> Option<u64> {
        self.symbols.got_entry(name)
    }

    /// The address that the global offset table holds at this place.
    pub fn got_target(&self, entry: u64) -> Option<u64> {
        self.symbols.got_target(entry)
    }

    /// Gives the undefined symbols their addresses, and makes the global offset table for all that have one.
    pub(crate) fn link(&mut self, externals: &[External<'a>]) {
        for &(name, address) in externals {
            self.symbols.addresses.entry(Cow::Borrowed(name)).or_insert(address);
        }
        let table = self.symbols.make_got();
        let size = table.len() as u64;
        self.data.push(DataRegion {
            name: None,
            address: GOT_BASE,
            size,
            is_writable: false,
            contents: vec![(0, table.into())],
        });
    }
}

impl CodeLine<'_> {
    /// The high bits of VGPR numbers that it sets. This is asked of each line, so the mnemonic rules out most first.
    fn vgpr_msbs_set(&self, subtarget: &Subtarget) -> Option<VgprMsbs> {
        let opcode = Opcode::named(self.decoded.split_whitespace().next()?, subtarget)?;
        if !matches!(opcode.semantics, Semantics::Control(Control::SetVgprMsb | Control::Setreg)) {
            return None;
        }
        Inst::read(self.decoded, subtarget, &|_| None).ok()?.vgpr_msbs_set()
    }
}

/// The address for the next piece of unlinked data. The gap makes an access past the end of the last one fail.
pub fn address_after(address: u64, size: u64) -> u64 {
    const GAP: u64 = 1 << 24;
    (address + size).next_multiple_of(GAP) + GAP
}

/// The symbol of a kernel's descriptor is the kernel's name with this at its end.
pub(crate) const DESCRIPTOR_SUFFIX: &str = ".kd";

/// The assembler marks a private symbol of the IR with this prefix, as it does its own labels.
pub(crate) const PRIVATE_PREFIX: &str = ".L";

/// A symbol's name in the IR.
pub(crate) fn ir_name(symbol: &str) -> &str {
    symbol.strip_prefix(PRIVATE_PREFIX).unwrap_or(symbol)
}
