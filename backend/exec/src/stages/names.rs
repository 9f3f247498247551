//! What LLVM's names of registers and types stand for.

use gcndbg_isa::RegisterRange;
use gcndbg_passes::ir::Type;

use super::action::{Location, Operand};
use crate::emulator::operation::Location as Register;
use crate::emulator::registers::vector_index;
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

pub const STACK_POINTER: usize = 32;
pub const RETURN_ADDRESS: usize = 30;

/// As in `$vgpr0_vgpr1`, `$vgpr3_hi16` or `$exec_lo`.
pub fn physical(name: &str) -> Option<Operand> {
    let name = name.strip_prefix('$')?;
    let half =
        [("_lo16", 0), ("_hi16", 16)].into_iter().find_map(|(suffix, at)| Some((name.strip_suffix(suffix)?, at)));
    let whole = half.map_or(name, |(whole, _)| whole);
    let short = |first: &str| first.replace("gpr", "");
    let (place, count) = match whole.trim_end_matches("_lo") {
        "src_shared_base" => return Some(Operand::number(SHARED_APERTURE)),
        "src_private_base" => return Some(Operand::number(PRIVATE_APERTURE)),
        "sgpr_null" | "sgpr_null64" | "noreg" => return Some(Operand::number(0)),
        "private_rsrc_reg" => return Some(Operand::new(Location::ScratchResource, 128)),
        "sp_reg" => (Register::Sgpr(STACK_POINTER), 1),
        "fp_reg" => (Register::Sgpr(STACK_POINTER + 1), 1),
        _ if whole.contains("gpr") || whole.starts_with("ttmp") => {
            (register(&short(whole.split('_').next()?))?.0, whole.split('_').count())
        }
        _ => register(&whole.replace("flat_scr", "flat_scratch"))?,
    };
    let whole = Operand::new(Location::Register(place), 32 * count as u32);
    Some(half.map_or(whole.clone(), |(_, at)| whole.part(at, 16)))
}

/// The first register and their number, in an operand of the assembly.
fn register(text: &str) -> Option<(Register, usize)> {
    let range = RegisterRange::read(text)?;
    Some((
        if range.is_scalar() { Register::Sgpr(range.first) } else { Register::Vgpr(vector_index(range)) },
        range.count,
    ))
}

/// As in `i32` or `v2bf16`. Chains, glue and the like have none.
pub fn node_type(name: &str) -> Option<Type> {
    if let Some(rest) = name.strip_prefix('v') {
        let (length, element) = rest.split_at(rest.find(char::is_alphabetic)?);
        return Some(Type::Vector(length.parse().ok()?, node_type(element)?.into()));
    }
    Some(match name {
        "Untyped" => Type::Integer(32),
        "f16" => Type::Half,
        "bf16" => Type::Bfloat,
        "f32" => Type::Float,
        "f64" => Type::Double,
        _ => Type::Integer(name.strip_prefix('i')?.parse().ok()?),
    })
}

/// The type in a class such as `sgpr(s32)` or `_(<2 x p1>)`, whose register has this many bits.
pub fn generic_type(class: &str, bits: u32) -> Type {
    let length = class.split_once('<').and_then(|(_, rest)| rest.split(' ').next()?.parse::<u32>().ok());
    length.map_or(Type::Integer(bits), |length| Type::Vector(length, Type::Integer(bits / length).into()))
}

/// That of the pointer, or the pointers, in such a class.
pub fn address_space(class: &str) -> Option<u64> {
    class.rsplit_once('p')?.1.trim_end_matches([')', '>']).parse().ok()
}
