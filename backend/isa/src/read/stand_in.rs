//! Reads samples, exports, interpolation, and the forms of images and formats that are not modelled, as [stand-ins](crate::opcode::stand_in).
//!
//! The manuals name these by a stem and then variants, as in `image_sample` with `_c_lz_o`. Only the registers are read.

use super::expression::integer;
use super::instruction::Reader;
use super::statement::Statement;
use crate::opcode::stand_in::*;
use crate::types::B32;
use crate::{
    Control, Counter, DstUnused, Half, Inst, MemoryOp, Opcode, RegisterRange, Role, Select, Semantics, Subtarget, Value,
};

const SAMPLE_VARIANTS: &[&str] = &["b", "c", "cd", "cl", "d", "g16", "l", "lz", "o"];
const TEXEL_VARIANTS: &[&str] = &["mip", "pck", "sgn"];
const FORMAT_VARIANTS: &[&str] = &["format", "d16", "hi", "x", "xy", "xyz", "xyzw"];
const ATOMIC_VARIANTS: &[&str] = &[
    "add", "and", "bf16", "cmpswap", "dec", "f16", "fcmpswap", "flt", "fmax", "fmin", "inc", "int", "max", "min", "or",
    "pk", "smax", "smin", "sub", "swap", "uint", "umax", "umin", "xor",
];
const INTERPOLATION_VARIANTS: &[&str] =
    &["e32", "e64", "f16", "f32", "legacy", "mov", "p1", "p10", "p1ll", "p1lv", "p2", "rtz"];

/// Each stem, with the variants that may follow it and what stands for it.
static STEMS: [(&str, &[&str], &Opcode); 23] = [
    ("buffer_load", FORMAT_VARIANTS, &LOAD),
    ("buffer_store", FORMAT_VARIANTS, &STORE),
    ("ds_direct_load", &[], &PARAMETER_LOAD),
    ("ds_param_load", &[], &PARAMETER_LOAD),
    ("exp", &[], &EXPORT),
    ("export", &[], &EXPORT),
    ("image_atomic", ATOMIC_VARIANTS, &ATOMIC),
    ("image_bvh64_intersect_ray", &[], &BVH),
    ("image_bvh8_intersect_ray", &[], &BVH),
    ("image_bvh_intersect_ray", &[], &BVH),
    ("image_gather4", SAMPLE_VARIANTS, &SAMPLE),
    ("image_gather4h", &[], &SAMPLE),
    ("image_get_lod", &[], &SAMPLE),
    ("image_get_resinfo", &[], &LOAD),
    ("image_load", TEXEL_VARIANTS, &LOAD),
    ("image_msaa_load", &[], &SAMPLE),
    ("image_sample", SAMPLE_VARIANTS, &SAMPLE),
    ("image_store", TEXEL_VARIANTS, &STORE),
    ("lds_direct_load", &[], &PARAMETER_LOAD),
    ("lds_param_load", &[], &PARAMETER_LOAD),
    ("tbuffer_load", FORMAT_VARIANTS, &LOAD),
    ("tbuffer_store", FORMAT_VARIANTS, &STORE),
    ("v_interp", INTERPOLATION_VARIANTS, &INTERPOLATION),
];

impl Inst {
    /// An instruction that has no row, with enough of it for checks of timing. It cannot be run.
    pub fn stand_in(text: &str, subtarget: &Subtarget) -> Option<Self> {
        let statement = Statement::split(text);
        let (opcode, variants) = STEMS.iter().find_map(|&(stem, known, opcode)| {
            let mut words = statement.mnemonic.strip_prefix(stem)?.split('_');
            let is_whole_stem = words.next() == Some("");
            let variants: Vec<_> = words.collect();
            (is_whole_stem && variants.iter().all(|word| known.contains(word))).then_some((opcode, variants))
        })?;
        let mut reader = Reader::new(statement, opcode, subtarget, &|_| None);
        let returns = reader.cache_policy().ok()?;
        if let Some(count) = reader.statement.take("wait_exp").and_then(integer) {
            reader.modifiers.waits.push((Counter::Expcnt, count as u32));
        }
        reader.registers_only(returns);
        // A lone 16-bit component leaves the other half of its register alone.
        if variants.contains(&"d16") && variants.contains(&"x") {
            let half = if variants.contains(&"hi") { Half::Hi } else { Half::Lo };
            reader.operands.first_mut()?.select = Select::Word(half);
            reader.modifiers.dst_unused = DstUnused::Preserve;
        }
        Some(reader.into_inst(opcode.shortest_encoding(subtarget)))
    }
}

impl Reader<'_> {
    /// Takes each register among the operands. `returns` is whether an atomic gives the old value.
    fn registers_only(&mut self, returns: bool) {
        let words = self.statement.take_words();
        // An image's address may be a list, as in `[v2, v5]`.
        let names = words.into_iter().flat_map(|word| match word.strip_prefix('[') {
            Some(list) => list.strip_suffix(']').unwrap_or(list).split(',').collect(),
            None => vec![word],
        });
        let named = |name: &str| {
            let name = name.trim_matches([' ', '-', '|']);
            RegisterRange::read(name).or_else(|| Some(Half::split_off(name)?.0))
        };
        for (position, registers) in names.filter_map(named).enumerate() {
            let role = match (self.opcode.semantics, position) {
                (Semantics::Control(Control::Export), _) => Role::Data,
                (Semantics::Memory(_, MemoryOp::Store(_) | MemoryOp::Atomic(..)), 0) => Role::Data,
                (_, 0) => Role::Dst,
                (Semantics::Memory(..), _) if !registers.is_scalar() => Role::Vaddr,
                (Semantics::Memory(..), _) if registers.count == 1 => Role::Soffset,
                (Semantics::Memory(..), _) => Role::Srsrc,
                _ => Role::Src(position as u8 - 1),
            };
            self.implicit(role, Value::Registers(registers), B32.times(registers.count as u8));
        }
        if returns && matches!(self.opcode.semantics, Semantics::Memory(_, MemoryOp::Atomic(..))) {
            self.tie(Role::Dst, Role::Data);
        }
    }
}
