//! The intrinsics for format and typed buffers, and for images.

use gcndbg_isa::{ImageDim, TexelFormat};
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, MicroOp, Reg, Target, TexelAccess, TexelKind, TexelSource};
use crate::interpreter::opcode::{BufferIndexing, ImageOp, Unmodelled, atomic_op};
use crate::interpreter::shadow::Nondeterminism;
use crate::layout::{self, GLOBAL};
use crate::ops::{GREATER, Ty, image, lanes_of};

const ALL_COMPONENTS: u64 = 0xf;

impl Lowering<'_> {
    /// A store has `data`. The other operands are the resource, the address, and for a typed access its format.
    pub fn format_access(
        &mut self,
        indexing: BufferIndexing,
        (data, operands): (&[Operand], &[Operand]),
        is_typed: bool,
        to: &Type,
    ) -> Lowered {
        let [resource, address @ .., _cache_policy] = operands else { return Err(Unmodelled::Operation) };
        let target = self.buffer_target(indexing, resource, &mut address.iter().map(|operand| operand.regs[0]))?;
        let format = match address.last().filter(|_| is_typed) {
            Some(id) => Some(TexelFormat::with_id(self.known(id)?, &self.program.subtarget).ok_or("this format")?),
            None => None,
        };
        let source = TexelSource::Buffer(target, format);
        match data {
            [data] => self.store_texel(source, ALL_COMPONENTS, data),
            _ => self.load_texel(source, ALL_COMPONENTS, TexelKind::Load, to),
        }
    }

    /// The operands are the data, `dmask` unless it is an atomic, the coordinates, the resource, and two sets of flags.
    pub fn image(&mut self, op: ImageOp, dim: ImageDim, operands: &[Operand], to: &Type) -> Lowered {
        let [first @ .., resource, _tfe_and_lwe, _cache_policy] = operands else { return Err(Unmodelled::Operation) };
        let (leading, coordinates) = first.split_at_checked(op.leading_operands()).ok_or(Unmodelled::Operation)?;
        let resource = self.split(resource, 32)?;
        if resource.len() != image::DWORDS {
            return Err("an image resource of 128 bits".into());
        }
        let source =
            TexelSource::Image { resource, dim, coordinates: coordinates.iter().map(|each| each.regs[0]).collect() };
        match (op, leading) {
            (ImageOp::Load, [dmask]) => self.load_texel(source, self.known(dmask)?, TexelKind::Load, to),
            (ImageOp::Sizes, [dmask]) => self.load_texel(source, self.known(dmask)?, TexelKind::Sizes, to),
            (ImageOp::Store, [data, dmask]) => self.store_texel(source, self.known(dmask)?, data),
            (ImageOp::FloatAtomic(_, format), _) if layout::format(layout::element(to)) != Some(format) => {
                Err("an atomic on data of this type".into())
            }
            (ImageOp::Atomic(op) | ImageOp::FloatAtomic(op, _), [data]) => {
                self.on_texel(source, to, |this, access| this.atomic(access, atomic_op(op), data, None))
            }
            (ImageOp::Cmpswap, [data, expected]) => {
                self.on_texel(source, to, |this, access| this.compare_and_swap(access, expected, data))
            }
            _ => Err(Unmodelled::Operation),
        }
    }

    /// The elements that `dmask` leaves over are undef. A struct has a status after them, which says that no page was missing.
    fn load_texel(
        &mut self,
        source: TexelSource,
        dmask: u64,
        kind: fn(Vec<(usize, Reg)>) -> TexelKind,
        to: &Type,
    ) -> Lowered {
        let has_status = matches!(to, Type::Struct { .. });
        let ty = if has_status { layout::field(to, 0) } else { to };
        let mut regs = self.unspecified(ty, Nondeterminism::Undef)?;
        let mut components = Vec::new();
        for (component, reg) in lanes_of(dmask & ALL_COMPONENTS).zip(&mut regs) {
            *reg = self.fresh();
            components.push((component, *reg));
        }
        self.emit(MicroOp::Texel(TexelAccess { source, kind: kind(components), is_d16: is_d16(ty)? }));
        regs.extend(has_status.then_some(Reg::ZERO));
        Ok(regs)
    }

    fn store_texel(&mut self, source: TexelSource, dmask: u64, data: &Operand) -> Lowered {
        let components = lanes_of(dmask & ALL_COMPONENTS).zip(data.regs.iter().copied()).collect();
        self.effect(MicroOp::Texel(TexelAccess {
            source,
            kind: TexelKind::Store(components),
            is_d16: is_d16(&data.ty)?,
        }))
    }

    /// Has `atomic` work on the bits of a texel, which are of this type. Outside the image, the old value is 0.
    fn on_texel(
        &mut self,
        source: TexelSource,
        ty: &Type,
        atomic: impl FnOnce(&mut Self, Access) -> Lowered,
    ) -> Lowered {
        let bytes = layout::store_size(ty) as usize;
        let locate =
            |result| MicroOp::Texel(TexelAccess { source, kind: TexelKind::Locate(bytes, result), is_d16: false });
        let address = self.define(locate);
        let is_inside = self.compare(GREATER, Ty::U64, address, Reg::ZERO);
        let old =
            atomic(self, Access { enabled: Some(is_inside), ..Access::new(Target::Pointer(address, GLOBAL), 1) })?;
        let leaves = layout::leaves(ty)?;
        Ok(old.into_iter().zip(leaves).map(|(old, leaf)| self.select(is_inside, old, Reg::ZERO, leaf.ty)).collect())
    }
}

/// Whether the components of data of this type have 16 bits, and not 32.
fn is_d16(ty: &Type) -> Lowered<bool> {
    match layout::bits(layout::element(ty)) {
        bits @ (16 | 32) if layout::length(ty) <= 4 => Ok(bits == 16),
        _ => Err("components of this type".into()),
    }
}
