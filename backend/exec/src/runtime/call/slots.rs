//! Cuts a value into the parts that each take one register, and gives each part its register or its dword of the stack.
//!
//! An aggregate is passed field by field, and a vector element by element. Two 16-bit elements share a register from gfx8
//! on, and what has more than 32 bits takes several, lowest first. So `{ <3 x half>, i64 }` takes four.

use std::ops::Range;

use gcndbg_isa::{Subtarget, feature};
use gcndbg_passes::ir::{Function, Type, Unit};

use super::Extension;
use super::convention::{ARGUMENT_SGPRS, Convention, ImplicitSgpr, SCRATCH_RESOURCE};
use super::refusals::CHECKED_RELEASE;
use crate::layout::{self, FAT_POINTER, Leaf, RESOURCE};
use crate::ops::{Ty, ones, sign_extend};
use crate::runtime::attributes;

const DWORD_BITS: u64 = 32;
const DWORD_BYTES: u64 = 4;
const HALF_BITS: u64 = 16;

/// Up to 32 bits of a value, and the dword in whose low bits they are passed.
#[derive(Debug, Clone, Copy)]
pub struct Slot {
    /// Where they begin in the value as memory holds it.
    pub bit: u64,
    pub bits: u32,
    /// Without one, the rest of the dword may hold anything.
    pub extension: Option<Extension>,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Sgpr(usize),
    Vgpr(usize),
    /// An address in the lane's scratch memory.
    Stack(u64),
}

/// A [`Slot`] that has no place yet.
struct Part {
    bit: u64,
    bits: u32,
    /// Whether it is a whole `i1`, and no element of a vector.
    is_boolean: bool,
}

/// The registers and the stack that are left for a function's next argument.
pub(super) struct Assigner<'a> {
    convention: Convention,
    release: u32,
    subtarget: &'a Subtarget,
    sgprs: std::vec::IntoIter<usize>,
    vgprs: Range<usize>,
    next_on_stack: u64,
}

impl Slot {
    /// Its bits within the value.
    pub fn leaf(&self) -> Leaf {
        Leaf::plain(self.bit, Ty::Unsigned(self.bits as u8))
    }

    /// Its dword, for a value with these bytes. `garbage` fills what is left open.
    pub fn dword(&self, value: &[u8], garbage: u32) -> u32 {
        let bits = layout::extract(value, &self.leaf());
        match self.extension {
            Some(Extension::Zero) => bits as u32,
            Some(Extension::Sign) => sign_extend(bits, self.bits) as u32,
            None => bits as u32 | garbage & !(ones(self.bits) as u32),
        }
    }
}

impl<'a> Assigner<'a> {
    pub fn new(
        unit: &Unit,
        function: &Function,
        convention: Convention,
        subtarget: &'a Subtarget,
        stack_pointer: u64,
    ) -> Self {
        let mut taken = Vec::new();
        if convention == Convention::Gfx || !subtarget.flat_scratch {
            taken.extend(SCRATCH_RESOURCE.each());
        }
        if convention == Convention::C {
            let passed = ImplicitSgpr::ALL.into_iter().filter(|implicit| !implicit.is_waived_by(function));
            taken.extend(passed.flat_map(|implicit| implicit.registers().each()));
        }
        let free: Vec<_> = (0..ARGUMENT_SGPRS).filter(|&sgpr| taken.iter().all(|own| own.first != sgpr)).collect();
        Self {
            convention,
            release: unit.release,
            subtarget,
            sgprs: free.into_iter(),
            vgprs: convention.argument_vgprs(),
            next_on_stack: stack_pointer,
        }
    }

    /// Leaves `v0` to the pointer through which a result is returned.
    pub fn take_first_vgpr(&mut self) {
        self.vgprs.next();
    }

    /// The address of the next bytes of the stack.
    pub fn stack(&mut self, bytes: u64, align: u64) -> u64 {
        let address = self.next_on_stack.next_multiple_of(align.max(DWORD_BYTES));
        self.next_on_stack = address + bytes.max(DWORD_BYTES);
        address
    }

    pub fn argument(&mut self, ty: &Type, own_attributes: &[String]) -> Result<Vec<Slot>, String> {
        let stated_extension = Extension::of(ty, own_attributes)?;
        let is_inreg = attributes::has_keyword(own_attributes, "inreg");
        let mut slots = Vec::new();
        for part in parts(ty, self.release, self.subtarget)? {
            let register = self.register(&part, is_inreg);
            let place = register.unwrap_or_else(|| Place::Stack(self.stack(DWORD_BYTES, DWORD_BYTES)));
            // On the stack an `i1` is loaded as a byte, which must be 0 or 1.
            let is_byte = part.is_boolean && register.is_none();
            if is_byte && stated_extension == Some(Extension::Sign) {
                return Err("gcndbg does not model an i1 signext on the stack".into());
            }
            let extension = if is_byte { Some(Extension::Zero) } else { stated_extension };
            slots.push(Slot { bit: part.bit, bits: part.bits, extension, place });
        }
        Ok(slots)
    }

    fn register(&mut self, part: &Part, is_inreg: bool) -> Option<Place> {
        match self.convention {
            Convention::Gfx if part.is_boolean => None,
            Convention::Gfx if is_inreg => self.sgprs.next().map(Place::Sgpr),
            Convention::C if is_inreg && self.sgprs.len() > 0 => self.sgprs.next().map(Place::Sgpr),
            _ => self.vgprs.next().map(Place::Vgpr),
        }
    }
}

/// The slots of a result in the VGPRs from `v0` on.
pub(super) fn in_vgprs(ty: &Type, release: u32, subtarget: &Subtarget) -> Result<Vec<Slot>, String> {
    let slot = |(vgpr, part): (usize, Part)| Slot {
        bit: part.bit,
        bits: part.bits,
        extension: None,
        place: Place::Vgpr(vgpr),
    };
    Ok(parts(ty, release, subtarget)?.into_iter().enumerate().map(slot).collect())
}

/// The slots of a result that is stored at this address of the stack: one for each byte that is no padding.
pub(super) fn in_memory(ty: &Type, address: u64) -> Result<Vec<Slot>, String> {
    let leaves = layout::leaves(ty)?;
    let mut bytes: Vec<_> =
        leaves.iter().flat_map(|leaf| leaf.bit / 8..(leaf.bit + u64::from(leaf.ty.bits())).div_ceil(8)).collect();
    bytes.dedup();
    let slot = |byte: u64| Slot { bit: 8 * byte, bits: 8, extension: None, place: Place::Stack(address + byte) };
    Ok(bytes.into_iter().map(slot).collect())
}

fn parts(ty: &Type, release: u32, subtarget: &Subtarget) -> Result<Vec<Part>, String> {
    let mut cutter = Cutter { release, has_16_bit_insts: subtarget.has(feature::GFX8_UP), parts: Vec::new() };
    let cut = layout::leaves(ty).and_then(|_| cutter.value(ty, 0));
    cut.map_err(|what| format!("gcndbg does not model how to pass {what}"))?;
    Ok(cutter.parts)
}

struct Cutter {
    release: u32,
    has_16_bit_insts: bool,
    parts: Vec<Part>,
}

impl Cutter {
    /// Adds the parts of a value that begins at this bit. An error names what is not modelled.
    fn value(&mut self, ty: &Type, bit: u64) -> Result<(), String> {
        let fields = match ty {
            Type::Struct { fields, .. } => fields.len(),
            Type::Array(length, _) if layout::size(ty) > 0 => *length as usize,
            Type::Array(..) | Type::Void => 0,
            _ => return self.scalar_or_vector(ty, bit),
        };
        (0..fields)
            .try_for_each(|index| self.value(layout::field(ty, index), bit + 8 * layout::field_offset(ty, index)))
    }

    fn scalar_or_vector(&mut self, ty: &Type, bit: u64) -> Result<(), String> {
        let element = layout::element(ty);
        let width = layout::bits(element);
        let is_vector = matches!(ty, Type::Vector(..));
        if width == HALF_BITS && !self.has_16_bit_insts {
            if layout::format(element).is_some() {
                return Err("half or bfloat before gfx8, where LLVM's two selectors disagree".into());
            }
            if is_vector && self.release > CHECKED_RELEASE {
                return Err(format!("a vector of i16 before gfx8, in LLVM {}", self.release));
            }
        }
        match layout::space(ty) {
            // It is passed as its resource and then its offset, though memory has the offset first.
            Some(FAT_POINTER) if !is_vector => {
                self.add(bit + DWORD_BITS, width - DWORD_BITS, DWORD_BITS);
                self.add(bit, DWORD_BITS, DWORD_BITS);
            }
            Some(space) if space != RESOURCE && width > u64::BITS.into() => {
                return Err(format!("this value with pointers of address space {space}"));
            }
            _ if *ty == Type::Integer(1) => self.parts.push(Part { bit, bits: 1, is_boolean: true }),
            _ if !is_vector || (width == HALF_BITS && self.has_16_bit_insts) || width.is_multiple_of(DWORD_BITS) => {
                self.add(bit, layout::bits(ty), DWORD_BITS);
            }
            _ if width < DWORD_BITS => self.add(bit, layout::bits(ty), width),
            _ => return Err(format!("a vector of i{width}")),
        }
        Ok(())
    }

    /// Adds `bits` bits in parts of `width`, of which the last may be shorter.
    fn add(&mut self, bit: u64, bits: u64, width: u64) {
        let words = layout::words(bits, width).into_iter();
        self.parts.extend(words.map(|word| Part { bit: bit + word.bit, bits: word.ty.bits(), is_boolean: false }));
    }
}
