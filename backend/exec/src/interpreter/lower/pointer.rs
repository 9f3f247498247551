//! Arithmetic on pointers, and their casts.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{MicroOp, Offset, Reg, ShadowChange};
use crate::interpreter::shadow::Propagation;
use crate::layout::{self, CONSTANT, FAT_POINTER, FLAT, GLOBAL, LOCAL, PRIVATE, RESOURCE};
use crate::ops::{EQUAL, Ty, integer};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

/// The null pointer of LDS and of the stack.
const SEGMENT_NULL: u64 = 0xffff_ffff;

impl Lowering<'_> {
    /// A `getelementptr` on one pointer.
    pub fn element_pointer(&mut self, source: &Type, flags: Flags, operands: &[Operand]) -> Lowered {
        let mut regs = operands[0].regs.clone();
        let pointer = layout::leaves(&operands[0].ty)?[0];
        let mut ty = &Type::Array(0, Box::new(source.clone()));
        for operand in &operands[1..] {
            let (index, index_bits, scale);
            if let Type::Struct { .. } = ty {
                let field = self.known(operand)? as usize;
                index = self.number(layout::field_offset(ty, field));
                index_bits = 64;
                scale = 1;
                ty = layout::field(ty, field);
            } else {
                index = operand.regs[0];
                index_bits = layout::bits(&operand.ty).min(64) as u32;
                scale = layout::field_offset(ty, 1);
                ty = layout::field(ty, 0);
            }
            if index != Reg::ZERO {
                let base = regs[0];
                regs[0] = self.define(|result| {
                    MicroOp::Offset(Offset { base, index, index_bits, scale, flags, pointer, result })
                });
            }
        }
        Ok(regs)
    }

    /// A pointer plus a constant, with no promise.
    pub fn displaced(&mut self, pointer: Reg, space: u32, bytes: u64) -> Reg {
        let ty = if matches!(space, LOCAL | PRIVATE) { Ty::U32 } else { Ty::U64 };
        let bytes = self.number(bytes);
        self.add(ty, pointer, bytes)
    }

    pub fn ptrtoint(&mut self, pointer: &Operand, to: &Type) -> Lowered {
        let mut exposed = Operand::new(self.with_changed_shadow(pointer, ShadowChange::PtrToInt)?, &pointer.ty);
        if let Some(RESOURCE | FAT_POINTER) = layout::space(&pointer.ty) {
            // A resource's last word has its size and its flags, which only look like an address.
            exposed.regs.pop();
            exposed.regs.extend(pointer.regs.last());
        }
        self.bitcast(&exposed, to)
    }

    pub fn inttoptr(&mut self, integer: &Operand, to: &Type) -> Lowered {
        let resized = Operand::new(self.bitcast(integer, to)?, to);
        self.with_changed_shadow(&resized, ShadowChange::IntToPtr)
    }

    pub fn addrspacecast(&mut self, pointer: &Operand, to: &Type) -> Lowered {
        let from = layout::space(&pointer.ty).unwrap_or(FLAT);
        let into = layout::space(to).unwrap_or(FLAT);
        let address = pointer.regs[0];
        let segment_null = self.number(SEGMENT_NULL);
        match (from, into) {
            (FLAT | GLOBAL | CONSTANT, FLAT | GLOBAL | CONSTANT) if from != into => Ok(pointer.regs.clone()),
            (RESOURCE, FAT_POINTER) => Ok([&[Reg::ZERO], &pointer.regs[..]].concat()),
            (LOCAL | PRIVATE, FLAT) => {
                let aperture = self.number(if from == LOCAL { SHARED_APERTURE } else { PRIVATE_APERTURE });
                let flat = self.compute(integer::OR, Propagation::Or, Ty::U64, &[address, aperture]);
                let is_null = self.compare(EQUAL, Ty::U64, address, segment_null);
                Ok(vec![self.select(is_null, Reg::ZERO, flat, Ty::U64)])
            }
            (FLAT, LOCAL | PRIVATE) => {
                let offset = self.copied(address, Ty::U32);
                let is_null = self.compare(EQUAL, Ty::U64, address, Reg::ZERO);
                Ok(vec![self.select(is_null, segment_null, offset, Ty::U32)])
            }
            _ => Err(format!("a cast from address space {from} to {into}").into()),
        }
    }

    /// Whether a flat pointer leads into the window for LDS or for scratch that begins at `aperture`.
    pub fn is_in_aperture(&mut self, pointer: &Operand, aperture: u64) -> Lowered<Reg> {
        let base = self.number(aperture >> 32);
        let high_half = self.split(pointer, 32)?[1];
        Ok(self.compare(EQUAL, Ty::U32, high_half, base))
    }
}
