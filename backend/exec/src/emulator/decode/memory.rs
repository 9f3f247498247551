//! Memory instructions.

use super::lanes::swizzle;
use super::syntax::{Statement, register};
use super::{Decoded, Decoder, split_half};
use crate::emulator::instruction::{Data, Direction, Operation, Permutation, Place, Source, Space, Transfer};
use crate::emulator::registers::Counter;
use crate::interpreter::names::type_named;
use crate::ops::Ty;
use crate::ops::lanes::Shuffle;
use gcndbg_isa::AtomicOp;

impl Data {
    /// As in `dwordx2`, `sbyte_d16_hi` or `d16_b16`.
    fn named(name: &str) -> Option<Self> {
        let half = name.contains("d16").then_some(name.contains("d16_hi"));
        let size = name.replace("d16_hi", "").replace("d16", "");
        let (bytes, signed) = match size.trim_matches('_') {
            "byte" | "ubyte" | "u8" => (1, false),
            "sbyte" | "i8" => (1, true),
            "short" | "ushort" | "u16" => (2, false),
            "sshort" | "i16" => (2, true),
            "dword" => (4, false),
            other => {
                let dwords = other
                    .strip_prefix("dwordx")
                    .and_then(|count| count.parse::<u8>().ok())
                    .map(|count| 32 * usize::from(count));
                (dwords.or_else(|| other.strip_prefix('b')?.parse().ok())? / 8, false)
            }
        };
        (matches!(bytes, 1 | 2 | 4 | 8 | 12 | 16 | 32 | 64) && (half.is_none() || bytes <= 2)).then_some(Self {
            bytes,
            signed,
            half,
        })
    }

    pub fn registers(&self) -> usize {
        self.bytes.div_ceil(4)
    }
}

impl Decoder<'_> {
    pub(super) fn scalar_load(&self, name: &str, statement: &mut Statement) -> Decoded {
        let (family, size) = name
            .split_once("load_")
            .filter(|(family, _)| matches!(*family, "" | "buffer_"))
            .ok_or_else(|| statement.unknown())?;
        let (data, through_resource) = (Data::named(size).ok_or_else(|| statement.unknown())?, !family.is_empty());
        let [result, base, offsets @ ..] = &statement.operands.clone()[..] else {
            return Err("this number of operands".into());
        };
        let mut offsets = offsets.iter().map(|text| self.uniform(text, Ty::U32)).collect::<Decoded<Vec<_>>>()?;
        offsets.extend(statement.number("offset")?.map(|offset| Source::new(Place::Constant(offset as u64), Ty::U32)));
        for offset in &mut offsets {
            if let Place::Constant(bytes) = offset.place {
                // gfx6 and gfx7 count a constant in dwords.
                *offset = Source::new(
                    Place::Constant(bytes << if self.subtarget.generation() as u8 + 6 < 8 { 2 } else { 0 }),
                    Ty::U64,
                );
            }
        }
        let (first, base) =
            (self.scalars(result, data.registers())?, self.scalars(base, if through_resource { 4 } else { 2 })?);
        Ok(Operation::ScalarLoad { first, data, base, through_resource, offsets })
    }

    /// The update, the type of each element, and the size of all.
    fn atomic(&self, name: &str) -> Option<(AtomicOp, Ty, Data)> {
        let (name, wide) = name.strip_suffix("_x2").map_or((name, false), |name| (name, true));
        let typed = name.rsplit_once('_').and_then(|(stem, ty)| Some((stem, type_named(ty, self.subtarget)?)));
        let (update, signed) = crate::interpreter::names::atomic_named(typed.map_or(name, |(stem, _)| stem))?;
        let ty = match (typed, if wide { Ty::U64 } else { Ty::U32 }) {
            (Some((_, ty)), _) => ty,
            _ if name.starts_with('f') => [Ty::F32, Ty::F64][usize::from(wide)],
            (_, ty) if signed => ty.signed(),
            (_, ty) => ty,
        };
        Some((update, ty, Data { bytes: ty.bits().max(32) as usize / 8, signed: false, half: None }))
    }

    fn data_registers(&self, text: &str, data: &Data) -> Decoded<usize> {
        self.vectors(split_half(text).0, data.registers())
    }

    pub(super) fn transfer(&mut self, unit: &str, name: &str, statement: &mut Statement) -> Decoded {
        let (verb, rest) = name.split_once('_').unwrap_or((name, ""));
        if matches!(verb, "wbinvl1" | "inv" | "invl2" | "wbl2" | "wb" | "wbinv" | "gl0" | "gl1") {
            // Counting one that the hardware does not count could only hide a missing wait, never invent one.
            return Ok(Operation::Count(Counter::Vector));
        }
        let mut operands = statement.operands.clone();
        let to_lds = statement.flag("lds") || rest.starts_with("lds_");
        let atomic = if verb == "atomic" { self.atomic(rest) } else { None };
        let data = atomic
            .map(|(.., data)| data)
            .or_else(|| Data::named(rest.trim_start_matches("lds_")).filter(|_| matches!(verb, "load" | "store")));
        let data = data.ok_or_else(|| statement.unknown())?;

        // A buffer instruction names its data first. The others name a result first, and data after the address.
        let addresses = match unit {
            "flat" => 1,
            "buffer" => 3,
            _ => 2,
        };
        let count = operands.len().checked_sub(addresses).ok_or("this number of operands")?;
        let result = (unit != "buffer" && count == 1 + usize::from(verb != "load")).then(|| operands.remove(0));
        let value = (operands.len() == addresses + 1).then(|| operands.remove(usize::from(unit != "buffer")));
        let (direction, first) = match (atomic, result.or(value).filter(|_| verb != "store").or(value)) {
            (Some((update, ty, _)), _) => {
                let size = data.registers();
                let first = self.vectors(
                    value.ok_or("this number of operands")?,
                    if update == AtomicOp::Cmpswap { 2 * size } else { size },
                )?;
                let returns = statement.flag("glc")
                    | statement.flag("sc0")
                    | statement.take("th").is_some_and(|hint| hint.contains("RETURN"));
                let result = if unit == "buffer" {
                    Some(first)
                } else {
                    result.map(|text| self.vectors(text, size)).transpose()?
                };
                (Direction::Atomic { update, ty, expected: first + size, result: result.filter(|_| returns) }, first)
            }
            _ if to_lds && verb == "load" => (Direction::LoadToLds, 0),
            (_, Some(text)) if !to_lds => {
                (if verb == "load" { Direction::Load } else { Direction::Store }, self.data_registers(text, &data)?)
            }
            _ => return Err("this number of operands".into()),
        };
        let vector = |text: &str, count: usize| {
            Ok::<_, String>(if count == 0 && text == "off" {
                None
            } else {
                Some((self.vectors(text, count)?, 32 * count as u32))
            })
        };
        let scalar = |text: &str, ty| (text != "off").then(|| self.uniform(text, ty)).transpose();
        let (space, vector, scalar) = match (unit, &operands[..]) {
            ("flat", [address]) => (Space::Flat, vector(address, 2)?, None),
            ("global", [address, base]) => {
                (Space::Global, vector(address, if register(base).is_some() { 1 } else { 2 })?, scalar(base, Ty::U64)?)
            }
            ("scratch", [address, base]) => {
                (Space::Scratch, vector(address, usize::from(*address != "off"))?, scalar(base, Ty::U32)?)
            }
            ("buffer", [address, resource, offset]) => {
                let [indexed, offset_given, wide] =
                    ["idxen", "offen", "addr64"].map(|name| usize::from(statement.flag(name)));
                let mut given = vector(address, indexed + offset_given + 2 * wide)?;
                let index = given.filter(|_| indexed == 1).map(|(first, _)| first);
                if indexed == 1 {
                    given = index.filter(|_| offset_given == 1).map(|index| (index + 1, 32));
                }
                (Space::Buffer { resource: self.scalars(resource, 4)?, index }, given, scalar(offset, Ty::U32)?)
            }
            _ => return Err("this number of operands".into()),
        };
        self.note_d16(&data, direction);
        let pieces = vec![(statement.number("offset")?.unwrap_or(0), first)];
        Ok(Operation::Transfer(Transfer { space, vector, scalar, data, pieces, direction }))
    }

    fn note_d16(&mut self, data: &Data, direction: Direction) {
        if self.subtarget.sramecc && data.half.is_some() && matches!(direction, Direction::Load) {
            self.assumption = Some("SRAM ECC is on, so a d16 load clears the other half".into());
        }
    }

    pub(super) fn local(&mut self, name: &str, statement: &mut Statement) -> Decoded {
        let operands = statement.operands.clone();
        match (name, &operands[..]) {
            ("nop", []) => return Ok(Operation::Count(Counter::Local)),
            ("swizzle_b32", [result, value]) => {
                let pattern = swizzle(statement.take("offset").unwrap_or("0")).ok_or("this swizzle")?;
                return self.permute(result, value, Permutation::Fixed(Shuffle::new(pattern)), true);
            }
            ("bpermute_b32" | "permute_b32", [result, address, value]) => {
                let (address, offset) = (self.vectors(address, 1)?, statement.number("offset")?.unwrap_or(0) as u64);
                let how = if name == "permute_b32" {
                    Permutation::Push { address, offset }
                } else {
                    Permutation::Pull { address, offset }
                };
                return self.permute(result, value, how, true);
            }
            _ => {}
        }
        let name = name
            .replace("load", "read")
            .replace("store_", "write_")
            .replace("cmpwrite", "cmpstore")
            .replace("_2addr", "2")
            .replace("_stride64", "st64");
        let (verb, rest) = name.split_once('_').ok_or_else(|| statement.unknown())?;
        let (size, transposed) =
            rest.split_once("_tr_b").map_or((rest, None), |(size, bits)| (size, bits.parse().ok().or(Some(0))));
        let moves = verb.starts_with("read") || verb.starts_with("write");
        let atomic = if moves { None } else { self.atomic(&name.replace("_rtn", "")) };
        let data = atomic
            .map(|(.., data)| data)
            .or_else(|| Data::named(size).filter(|_| moves))
            .ok_or_else(|| statement.unknown())?;
        let offsets = match verb.split_once('2') {
            Some((_, stride)) => {
                let unit = data.bytes as i64 * if stride == "st64" { 64 } else { 1 };
                [statement.number("offset0")?, statement.number("offset1")?]
                    .map(|offset| offset.unwrap_or(0).wrapping_mul(unit))
                    .into()
            }
            None => vec![statement.number("offset")?.unwrap_or(0)],
        };
        let (size, returns) = (data.registers(), verb.starts_with("read") || name.contains("_rtn"));
        let Some(([result @ .., address], values)) = operands.split_at_checked(1 + usize::from(returns)) else {
            return Err("this number of operands".into());
        };
        let result = result.first().map(|text| self.vectors(split_half(text).0, size * offsets.len())).transpose()?;
        let values = values.iter().map(|text| self.data_registers(text, &data)).collect::<Decoded<Vec<_>>>()?;
        let (direction, firsts) = match (atomic, result, &values[..]) {
            // gfx11 renamed it, and swapped its operands.
            (Some((update @ AtomicOp::Cmpswap, ty, _)), _, &[first, second]) => {
                let [new, expected] = if verb == "cmpstore" { [first, second] } else { [second, first] };
                (Direction::Atomic { update, ty, expected, result }, vec![new])
            }
            (Some((update, ty, _)), _, &[expected]) if update != AtomicOp::Cmpswap => {
                (Direction::Atomic { update, ty, expected, result }, values)
            }
            (None, Some(result), []) => match transposed {
                None => (Direction::Load, vec![result, result + size]),
                Some(bits @ (8 | 16)) if data.bytes == 8 => (Direction::TransposingLoad(bits), vec![result]),
                _ => return Err(statement.unknown()),
            },
            (None, None, _) if values.len() == offsets.len() => (Direction::Store, values),
            _ => return Err("this number of operands".into()),
        };
        self.note_d16(&data, direction);
        let (vector, pieces) = (Some((self.vectors(address, 1)?, 32)), offsets.into_iter().zip(firsts).collect());
        Ok(Operation::Transfer(Transfer { space: Space::Local, vector, scalar: None, data, pieces, direction }))
    }
}
