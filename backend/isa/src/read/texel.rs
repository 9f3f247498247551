//! Reads the operands and modifiers of format, typed and image instructions.

use super::expression::evaluate;
use super::instruction::Reader;
use super::operand::Class;
use super::{Read, ReadError};
use crate::types::B32;
use crate::{
    AtomicOp, DstUnused, Half, ImageDim, MemoryOp, RegisterRange, Role, Select, TexelForm, TexelFormat, Value, feature,
};

const IMAGE_RESOURCE_DWORDS: u8 = 8;

impl Reader<'_> {
    /// `returns` is whether an atomic gives the old value.
    pub fn texel(&mut self, form: TexelForm, op: MemoryOp, returns: bool) -> Read {
        self.modifiers.texel.tfe = self.statement.flag("tfe");
        if let TexelForm::Image | TexelForm::ImageMip | TexelForm::ImageSizes = form {
            return self.image(op, returns);
        }
        let (MemoryOp::Load(ty) | MemoryOp::Store(ty) | MemoryOp::LoadD16(ty, _) | MemoryOp::StoreD16(ty, _)) = op
        else {
            unreachable!("no other access to a buffer has a format")
        };
        self.modifiers.texel.d16 = ty.element.bits() == 16;
        self.modifiers.texel.dmask = (1 << (ty.bits() / ty.element.bits().min(32))) - 1;
        if form == TexelForm::Typed {
            let text = self.statement.take("format").unwrap_or("1");
            let format = self.typed_format(text).ok_or_else(|| ReadError::Modifier(format!("format:{text}")))?;
            self.modifiers.texel.format = Some(format);
        }
        self.modifiers.offset = self.statement.number("offset")?.unwrap_or(0);
        self.components(op)?;
        self.buffer_address()
    }

    /// As in `33`, `[BUF_FMT_32_FLOAT]` or `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]`.
    fn typed_format(&self, text: &str) -> Option<TexelFormat> {
        let Some(list) = text.strip_prefix('[') else {
            return TexelFormat::with_id(evaluate(text, &|_| None)?.try_into().ok()?, self.subtarget);
        };
        let mut widths = "8";
        let mut number = "UNORM";
        for word in list.strip_suffix(']')?.split(',').map(str::trim) {
            match (word.strip_prefix("BUF_FMT_"), word.strip_prefix("BUF_DATA_FORMAT_")) {
                (Some(unified), _) => (widths, number) = unified.rsplit_once('_')?,
                (_, Some(named)) => widths = named,
                _ => number = word.strip_prefix("BUF_NUM_FORMAT_")?,
            }
        }
        TexelFormat::named(widths, number)
    }

    /// The order is the data or the result, the coordinates, and the resource.
    fn image(&mut self, op: MemoryOp, returns: bool) -> Read {
        let dim = |text: &str| {
            let name = text.strip_prefix("SQ_RSRC_IMG_").unwrap_or(text);
            ImageDim::NAMES.into_iter().find(|(_, own)| *own == name).map(|(dim, _)| dim)
        };
        let texel = &mut self.modifiers.texel;
        texel.dim = self.statement.value("dim", dim)?;
        texel.dmask = self.statement.number("dmask")?.unwrap_or(0);
        texel.da = self.statement.flag("da");
        texel.a16 = self.statement.flag("a16");
        texel.d16 = self.statement.flag("d16");
        // Only a sampler has normalized coordinates.
        self.statement.flag("unorm");

        let data = self.components(op)?;
        if let MemoryOp::Atomic(atomic, _) = op
            && returns
        {
            let count = if atomic == AtomicOp::Cmpswap { data.count / 2 } else { data.count };
            self.implicit(Role::Dst, Value::Registers(RegisterRange { count, ..data }), B32.times(count as u8));
        }
        let coordinates = self.statement.next_operand()?;
        let listed = coordinates.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
        for text in listed.unwrap_or(coordinates).split(',') {
            self.vector_registers(Role::Vaddr, text.trim())?;
        }
        self.operand(Role::Srsrc, B32.times(IMAGE_RESOURCE_DWORDS), Class::Scalar)?;
        Ok(())
    }

    /// Reads the data or the result. Some processors of gfx8 have a dword for each 16-bit component, and others pack them.
    fn components(&mut self, op: MemoryOp) -> Read<RegisterRange> {
        let is_load = matches!(op, MemoryOp::Load(_) | MemoryOp::LoadD16(..));
        let text = self.statement.next_operand()?;
        let registers = self.vector_registers(if is_load { Role::Dst } else { Role::Data }, text)?;
        let texel = self.modifiers.texel;
        if texel.d16 && texel.dmask.count_ones() == 1 && !texel.tfe {
            let half = if let MemoryOp::LoadD16(_, half) | MemoryOp::StoreD16(_, half) = op { half } else { Half::Lo };
            self.operands[0].select = Select::Word(half);
            if is_load && self.subtarget.has(feature::GFX9_UP) && !self.subtarget.sramecc {
                self.modifiers.dst_unused = DstUnused::Preserve;
            }
        }
        Ok(registers)
    }

    /// Adds an operand of as many VGPRs as the text names.
    fn vector_registers(&mut self, role: Role, text: &str) -> Read<RegisterRange> {
        let registers = RegisterRange::read(text).filter(|registers| !registers.is_scalar());
        let registers = registers.ok_or_else(|| ReadError::Operand(text.into()))?;
        self.implicit(role, Value::Registers(registers), B32.times(registers.count as u8));
        Ok(registers)
    }
}
