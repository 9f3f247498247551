//! Generic loads, stores and atomics, as the flat and buffer instructions that would do them.

use gcndbg_isa::Space;
use gcndbg_passes::dag::Extension;
use gcndbg_passes::ir::Type;

use super::action::{Operand, Typed};
use super::builder::{Builder, Built, Statement};
use crate::emulator::operation::{
    Atomic, BufferOperands, Data, Location as Register, Operation, Source, Vmem, VmemKind,
};
use crate::layout::{self, CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE};
use crate::ops::Ty;
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

/// In the stage, the address comes first, then the data, and then an atomic's result.
const DATA: usize = 2;
const EXPECTED: usize = 4;
const RETURNED: usize = 6;
pub const RESOURCE: &str = "$sgpr0_sgpr1_sgpr2_sgpr3";

struct Address {
    /// The two vector registers: a flat address, or a buffer's index and offset.
    lanes: [Operand; 2],
    /// A buffer's resource and scalar offset, and whether it is indexed.
    buffer: Option<(Operand, Operand, bool)>,
    offset: i64,
}

impl Builder<'_> {
    pub fn transfer(&mut self, name: &str, statement: &Statement) -> Built {
        if let Some((family, operation)) = name.split_once("buffer_").or(name.split_once("buffer.")) {
            return self.through_buffer(family, operation, statement);
        }
        let space = statement.access.ok_or(name)?.address_space;
        let at = |pointer: &Typed| {
            let high = match space {
                FLAT | GLOBAL | CONSTANT => pointer.operand.part(32, 32),
                LOCAL => Operand::number(SHARED_APERTURE >> 32),
                PRIVATE => Operand::number(PRIVATE_APERTURE >> 32),
                _ => return Err(format!("address space {space}")),
            };
            Ok(Address { lanes: [pointer.operand.part(0, 32), high], buffer: None, offset: 0 })
        };
        let (plain, stored) = (name.replace('_', ""), statement.stored_type.as_ref().ok_or(name)?);
        match (plain.as_str(), &statement.results[..], &statement.operands[..]) {
            ("load" | "sextload" | "zextload" | "atomicload", [result], [pointer, ..]) => {
                self.load(&at(pointer)?, stored, statement.extension, result)
            }
            ("store" | "atomicstore", [], [value, pointer, ..]) => self.store(&at(pointer)?, stored, value),
            (_, [result], [pointer, old]) if name.starts_with("hw.load_d16") => {
                let (half, pair) = (self.temporary(Type::Integer(16)), Type::Vector(2, Type::Integer(16).into()));
                let extension = if name.ends_with("_i8") { Extension::Sign } else { Extension::Zero };
                self.load(&at(pointer)?, &Type::Integer(layout::bits(stored) as u32), Some(extension), &half)?;
                let index = Operand::number(name.contains("_hi").into()).untyped();
                self.formula(
                    "insert_vector_elt",
                    &[old.operand.clone().typed(pair.clone()), half, index],
                    &[result.operand.clone().typed(pair)],
                )
            }
            ("hw.atomiccmpswap" | "hw.atomiccmpxchg", [result], [pointer, pair]) => {
                let bits = layout::bits(&result.ty) as u32;
                self.update(
                    &at(pointer)?,
                    "cmpswap",
                    &pair.operand.part(0, bits).untyped(),
                    Some(&pair.operand.part(bits, bits)),
                    result,
                )
            }
            (_, [old, success @ ..], [pointer, expected, new])
                if plain.starts_with("atomiccmp") && *stored == old.ty =>
            {
                self.update(&at(pointer)?, "cmpswap", new, Some(&expected.operand), old)?;
                success.iter().try_for_each(|success| {
                    let compare = Statement {
                        opcode: "G_ICMP".into(),
                        word: "eq".into(),
                        operands: vec![old.clone(), expected.clone()],
                        results: vec![success.clone()],
                        ..Statement::default()
                    };
                    self.generic(&compare)
                })
            }
            (_, [result], [pointer, value]) if plain.starts_with("atomic") && *stored == result.ty => {
                let operation =
                    ["atomic", "rmw", "load"].iter().fold(plain.as_str(), |rest, start| rest.trim_start_matches(start));
                let operation = operation.replace("wrap", "_wrap").replace("usub", "usub_");
                self.update(&at(pointer)?, &operation, value, None, result)
            }
            _ => Err(name.into()),
        }
    }

    /// `family` is what comes before `buffer` in the name.
    fn through_buffer(&mut self, family: &str, operation: &str, statement: &Statement) -> Built {
        let (operands, unmodelled) = (&statement.operands[..], || statement.opcode.as_str().to_lowercase());
        let words: Vec<_> = operation.split(['_', '.']).collect();
        let values = match words[..] {
            ["load", ..] => 0,
            ["atomic", "cmpswap"] => 2,
            _ => 1,
        };
        let (zero, is_scalar) =
            (Operand::number(0).untyped(), family.ends_with(".s.") || matches!(family, "hw.s" | "hw.s_"));
        let (resource, index, offset, scalar_offset, more, is_indexed) = match operands
            .get(values..)
            .ok_or_else(unmodelled)?
        {
            [resource, offset, ..] if is_scalar => (resource, &zero, offset, &zero, 0, false),
            [resource, index, offset, scalar, more, _, indexed] if family == "hw." => {
                (resource, index, offset, scalar, more.number()?, indexed.number()? != 0)
            }
            [resource, index, offset, scalar, _] if family.contains(".struct.") => {
                (resource, index, offset, scalar, 0, true)
            }
            [resource, offset, scalar, _] if family.contains(".raw.") => (resource, &zero, offset, scalar, 0, false),
            _ => return Err(unmodelled()),
        };
        let buffer = Some((resource.operand.clone(), scalar_offset.operand.clone(), is_indexed));
        let address = Address { lanes: [index.operand.clone(), offset.operand.clone()], buffer, offset: more as i64 };
        let stored = |value: &Typed| match words.get(1).copied() {
            None => Ok(value.ty.clone()),
            Some("byte" | "ubyte" | "sbyte") => Ok(Type::Integer(8)),
            Some("short" | "ushort" | "sshort") => Ok(Type::Integer(16)),
            _ => Err(unmodelled()),
        };
        match (&words[..], statement.results.first()) {
            (["load", size @ ..], Some(result)) if size.len() < 2 => {
                let is_signed = matches!(size, ["byte" | "short" | "sbyte" | "sshort"]);
                self.load(
                    &address,
                    &stored(result)?,
                    Some(if is_signed { Extension::Sign } else { Extension::Zero }),
                    result,
                )
            }
            (["store", ..], None) => self.store(&address, &stored(&operands[0])?, &operands[0]),
            (["atomic", update], Some(result)) => {
                self.update(&address, update, &operands[0], operands[..values].get(1).map(|each| &each.operand), result)
            }
            _ => Err(unmodelled()),
        }
    }

    fn load(&mut self, address: &Address, stored: &Type, extension: Option<Extension>, result: &Typed) -> Built {
        let raw = self.temporary(Type::Integer(8 * layout::store_size(stored) as u32));
        self.pieces(address, &raw, VmemKind::Load)?;
        let value = self.temporary(stored.clone());
        let is_whole = layout::bits(stored) == layout::bits(&result.ty);
        self.formula("bitcast", &[raw], std::slice::from_ref(if is_whole { result } else { &value }))?;
        let name = match extension {
            _ if is_whole => return Ok(()),
            _ if layout::format(layout::element(stored)).is_some() => "fp_extend",
            Some(Extension::Sign) => "sext",
            Some(Extension::Zero) => "zext",
            Some(Extension::Any) | None => "anyext",
        };
        self.formula(name, &[value], std::slice::from_ref(result))
    }

    fn store(&mut self, address: &Address, stored: &Type, value: &Typed) -> Built {
        let mut value = value.clone();
        if layout::bits(stored) != layout::bits(&value.ty) {
            let narrow = self.temporary(stored.clone());
            let name = if layout::format(layout::element(stored)).is_some() { "fp_round" } else { "trunc" };
            self.formula(name, &[value], std::slice::from_ref(&narrow))?;
            value = narrow;
        }
        let raw = self.temporary(Type::Integer(8 * layout::store_size(stored) as u32));
        self.formula("bitcast", &[value], std::slice::from_ref(&raw))?;
        self.pieces(address, &raw, VmemKind::Store)
    }

    fn pieces(&mut self, address: &Address, raw: &Typed, direction: VmemKind) -> Built {
        let (size, mut done) = (layout::store_size(&raw.ty) as u32, 0);
        while done < size {
            let bytes = [16, 8, 4, 2, 1].into_iter().find(|&bytes| done + bytes <= size).unwrap_or(1);
            let data = (
                "$vgpr2_vgpr3_vgpr4_vgpr5",
                &raw.operand.part(8 * done, 8 * bytes),
                matches!(direction, VmemKind::Load),
            );
            self.instruction(address, done, bytes, direction, &[data])?;
            done += bytes;
        }
        Ok(())
    }

    fn update(
        &mut self,
        address: &Address,
        name: &str,
        value: &Typed,
        expected: Option<&Operand>,
        result: &Typed,
    ) -> Built {
        let ((update, signed), bits) =
            (crate::interpreter::names::atomic_named(name).ok_or(name)?, layout::bits(&result.ty) as u32);
        let ty = match (layout::element(&result.ty), name.starts_with('f')) {
            _ if !matches!(bits, 32 | 64) => return Err(format!("an atomic of {bits} bits")),
            (Type::Bfloat, true) => Ty::Float(crate::ops::Format::Bfloat),
            (element, true) => [Ty::F16, Ty::F32, Ty::F64][layout::bits(element) as usize / 32],
            _ if signed => Ty::Signed(bits as u8),
            _ => Ty::Unsigned(bits as u8),
        };
        let old = self.temporary(result.ty.clone());
        let mut data = vec![("$vgpr2_vgpr3", &value.operand, false), ("$vgpr6_vgpr7", &old.operand, true)];
        data.extend(expected.map(|expected| ("$vgpr4_vgpr5", expected, false)));
        self.instruction(
            address,
            0,
            bits / 8,
            VmemKind::Atomic(Atomic { op: update, ty, compare: expected.and(Some(EXPECTED)), result: Some(RETURNED) }),
            &data,
        )?;
        self.copy(&result.operand, &old.operand);
        Ok(())
    }

    fn instruction(
        &mut self,
        address: &Address,
        done: u32,
        bytes: u32,
        direction: VmemKind,
        data: &[(&str, &Operand, bool)],
    ) -> Built {
        let mut stand_ins =
            [data, &[("$vgpr0", &address.lanes[0], false), ("$vgpr1", &address.lanes[1], false)]].concat();
        let mut vmem = Vmem {
            space: Space::Flat,
            vaddr: Some(Source::new(Register::Vgpr(0), Ty::U64)),
            scalar: None,
            buffer: None,
            data: Data::plain(bytes as usize),
            pieces: vec![(address.offset + i64::from(done), DATA)],
            kind: direction,
        };
        if let Some((resource, offset, is_indexed)) = &address.buffer {
            stand_ins.extend([(RESOURCE, resource, false), ("$sgpr4", offset, false)]);
            vmem.space = Space::Buffer;
            vmem.vaddr = Some(Source::new(Register::Vgpr(1), Ty::U32));
            vmem.scalar = Some(Source::new(Register::Sgpr(4), Ty::U32));
            vmem.buffer = Some(BufferOperands { resource: 0, index: is_indexed.then_some(0) });
        }
        self.operation(Operation::Vmem(vmem), &stand_ins)
    }
}
