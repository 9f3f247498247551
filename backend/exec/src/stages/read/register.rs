//! The names of registers and of their classes in machine IR.

use gcndbg_isa::RegisterRange;
use gcndbg_passes::ir::Type;

use crate::runtime::call::convention::{FRAME_POINTER, STACK_POINTER};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::stages::action::{Location, Operand, Typed};
use crate::stages::builder::{Builder, Built};

/// What is known of a virtual register, from text such as `sreg_64`, `sgpr(s32)` or `_(<2 x p1>)`.
#[derive(Debug, Clone, Copy)]
pub struct RegisterClass {
    pub bank: Bank,
    /// Whether its type is `s1`, or `i1` as later releases have it.
    pub is_boolean: bool,
    /// The number of elements, if its type is a vector.
    pub length: Option<u32>,
    /// That of its pointer, or its pointers.
    pub address_space: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bank {
    /// GlobalISel has given it no bank yet.
    Unassigned,
    /// These three are GlobalISel's banks.
    Vcc,
    Sgpr,
    Vgpr,
    /// SelectionDAG's `vreg_1`, a lane mask whose lanes are not merged yet.
    Vreg1,
    /// Any class of SGPRs.
    ScalarClass,
    /// Any other class or bank.
    VectorClass,
}

impl RegisterClass {
    pub fn read(text: &str) -> Self {
        let (bank, ty) = text.trim_end_matches(')').split_once('(').unwrap_or((text, ""));
        let vector = ty.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')?.split_once(" x "));
        let element = vector.map_or(ty, |(_, element)| element);
        Self {
            bank: match bank {
                "_" => Bank::Unassigned,
                "vcc" => Bank::Vcc,
                "sgpr" => Bank::Sgpr,
                "vgpr" => Bank::Vgpr,
                "vreg_1" => Bank::Vreg1,
                _ if bank.split('_').any(|word| matches!(word, "sreg" | "sgpr")) => Bank::ScalarClass,
                _ => Bank::VectorClass,
            },
            is_boolean: matches!(ty, "s1" | "i1"),
            length: vector.and_then(|(length, _)| length.parse().ok()),
            address_space: element.strip_prefix('p').and_then(|space| space.parse().ok()),
        }
    }

    /// The type of a register of this class that has `bits` bits. Pointers and floats count as integers.
    fn ty(&self, bits: u32) -> Type {
        self.length.map_or(Type::Integer(bits), |length| Type::Vector(length, Type::Integer(bits / length).into()))
    }
}

impl Builder<'_> {
    /// A virtual or a physical register, or a subregister of one.
    pub fn register(&self, name: &str, subregister: Option<&str>) -> Built<Typed> {
        let unknown = || format!("the register {name}");
        let register = match virtual_number(name) {
            Some(number) => {
                let bits = self.machine.registers.get(number).ok_or_else(unknown)?.bits;
                let held_bits = if bits == 1 { self.wave_size() } else { bits };
                Operand::new(Location::Cell(number), held_bits).typed(self.classes[number].ty(bits))
            }
            None if name == "$scc" => self.scc(),
            None => physical(name).ok_or_else(unknown)?.untyped(),
        };
        let Some(subregister) = subregister else { return Ok(register) };
        let (_, at, bits) =
            self.machine.subregisters.iter().find(|(own, ..)| own == subregister).ok_or_else(unknown)?;
        Ok(register.operand.part(*at, *bits).untyped())
    }
}

/// The 5 of `%5`.
pub fn virtual_number(name: &str) -> Option<usize> {
    name.strip_prefix('%')?.parse().ok()
}

/// Whether it is a virtual register or a numbered one, and not EXEC, MODE or the like.
pub fn holds_a_value(name: &str) -> bool {
    name.starts_with('%') || ["$sgpr", "$vgpr", "$agpr"].iter().any(|file| name.starts_with(file))
}

/// As in `$vgpr0_vgpr1`, `$vgpr3_hi16` or `$exec_lo`.
pub fn physical(name: &str) -> Option<Operand> {
    let name = name.strip_prefix('$')?;
    match name.rsplit_once('_') {
        Some((register, "lo16")) => Some(dwords(register)?.part(0, 16)),
        Some((register, "hi16")) => Some(dwords(register)?.part(16, 16)),
        _ => dwords(name),
    }
}

fn dwords(name: &str) -> Option<Operand> {
    match name {
        "src_shared_base" | "src_shared_base_lo" => Some(Operand::number(SHARED_APERTURE)),
        "src_private_base" | "src_private_base_lo" => Some(Operand::number(PRIVATE_APERTURE)),
        "sgpr_null" | "sgpr_null64" | "noreg" => Some(Operand::number(0)),
        // These three stand for registers that are chosen when selection is over.
        "private_rsrc_reg" => Some(Operand::scratch_resource()),
        "sp_reg" => Some(Operand::sgprs(STACK_POINTER, 1)),
        "fp_reg" => Some(Operand::sgprs(FRAME_POINTER, 1)),
        _ => RegisterRange::of_machine_ir(name).map(Operand::registers),
    }
}
