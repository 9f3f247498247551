//! Puts values of the IR into the registers of inline assembly, and takes them out again.

use gcndbg_isa::{Operand as IsaOperand, RegisterRange, Value};
use gcndbg_passes::ir::Type;
use rustc_hash::FxHashMap;

use super::super::memory::dword_vector;
use super::super::{Lowered, Lowering, Operand, Qualifiers};
use crate::emulator::constant_bits;
use crate::interpreter::code::{Reg, ShadowChange};
use crate::interpreter::emulated::Place;
use crate::interpreter::opcode::{CrossLaneIntrinsic, Unmodelled};
use crate::interpreter::read::inline_asm::Substitute;
use crate::interpreter::shadow::Nondeterminism;
use crate::layout;
use crate::ops::Ty;

/// The dword that each register holds, so far.
pub(super) type File = FxHashMap<Place, Reg>;

impl Lowering<'_> {
    /// How many registers an operand takes. An `i1` is a lane mask.
    pub(super) fn dwords_of(&self, ty: &Type) -> usize {
        let bits = if *ty == Type::Integer(1) { self.program.subtarget.wave_size as u64 } else { layout::bits(ty) };
        bits.div_ceil(32) as usize
    }

    /// Puts an operand into its registers. The bits above it are unspecified. With `reads_first_lane`, an SGPR gets what
    /// the first active lane has.
    pub(super) fn put(
        &mut self,
        file: &mut File,
        place: Substitute,
        value: &Operand,
        reads_first_lane: bool,
    ) -> Lowered<()> {
        let Substitute::Registers(range) = place else { return Ok(()) };
        let mut value = value.clone();
        if value.ty == Type::Integer(1) {
            value = self.ballot(&value);
        } else if layout::space(&value.ty).is_some_and(|_| layout::bits(&value.ty) <= 64) {
            value.regs = self.with_changed_shadow(&value, ShadowChange::PtrToInt)?;
        }
        let whole = dword_vector(range.count as u32);
        let unspecified = Operand::new(self.unspecified(&whole, Nondeterminism::Unspecified)?, &whole);
        let mut dwords = self.with_low_bits(&unspecified, &value)?;
        if reads_first_lane && range.is_scalar() {
            dwords = dwords.into_iter().map(|dword| self.first_lane(dword, Ty::U32)).collect();
        }
        file.extend(Place::all(range).zip(dwords));
        Ok(())
    }

    /// The dwords of `old`, with as many of its low bits replaced as `new` has.
    fn with_low_bits(&mut self, old: &Operand, new: &Operand) -> Lowered {
        let width = [32, 16, 8].into_iter().find(|&width| layout::bits(&new.ty).is_multiple_of(width));
        let width = width.ok_or(Unmodelled::Operation)?;
        let mut parts = self.split(old, width)?;
        parts.iter_mut().zip(self.split(new, width)?).for_each(|(part, new)| *part = new);
        self.join(&parts, width, &old.ty)
    }

    /// The value of this type that an operand's registers hold.
    pub(super) fn take(&mut self, file: &File, place: Substitute, ty: &Type) -> Lowered {
        let Substitute::Registers(range) = place else { return Err(Unmodelled::Operation) };
        let dwords = held(file, range)?;
        if *ty == Type::Integer(1) {
            let wide = Type::Integer(32 * range.count as u32);
            let mask = Operand::new(self.join(&dwords, 32, &wide)?, &wide);
            return self.cross_lane_intrinsic(CrossLaneIntrinsic::InverseBallot, Qualifiers::default(), &[mask], ty);
        }
        let value = Operand::new(self.join(&dwords, 32, ty)?, ty);
        if layout::space(ty).is_some() {
            self.with_changed_shadow(&value, ShadowChange::IntToPtr)
        } else {
            Ok(value.regs)
        }
    }

    /// A source's registers as a vector of dwords, or its constant.
    pub(super) fn asm_source(&mut self, file: &File, operand: &IsaOperand) -> Lowered<Operand> {
        let dwords = match (operand.value, constant_bits(operand)) {
            (Value::Registers(range), _) => held(file, range)?,
            (Value::Null, _) => vec![Reg::ZERO; operand.ty.dwords()],
            (_, Some(bits)) if operand.ty.dwords() <= 2 || bits == 0 => (0..operand.ty.dwords())
                .map(|index| self.number(bits >> (32 * index.min(1)) & Ty::U32.mask()))
                .collect(),
            _ => return Err(Unmodelled::Operation),
        };
        Ok(Operand { ty: dword_vector(dwords.len() as u32), regs: dwords })
    }
}

/// Fails if a register is no operand, and has not been written.
fn held(file: &File, range: RegisterRange) -> Lowered {
    Place::all(range).map(|place| file.get(&place).copied().ok_or(Unmodelled::Operation)).collect()
}
