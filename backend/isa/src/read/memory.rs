//! Reads the operands and modifiers of SMEM, DS, MUBUF and FLAT instructions.

use super::instruction::Reader;
use super::operand::Class;
use super::{Read, ReadError};
use crate::types::{B32, B64, B128};
use crate::{
    AtomicOp, CacheFlags, DstUnused, Half, MemoryOp, RegisterRange, Role, Scope, Select, Space, Traits, Type, Value,
    feature,
};

const CACHE_FLAGS: [(&str, CacheFlags); 7] = [
    ("glc", CacheFlags::GLC),
    ("slc", CacheFlags::SLC),
    ("dlc", CacheFlags::DLC),
    ("scc", CacheFlags::SCC),
    ("sc0", CacheFlags::SC0),
    ("sc1", CacheFlags::SC1),
    ("nt", CacheFlags::NT),
];

impl Reader<'_> {
    pub fn memory(&mut self, space: Space, op: MemoryOp) -> Read {
        if space == Space::Lds {
            return self.ds(op);
        }
        let returns = self.cache_policy()?;
        match op {
            MemoryOp::CacheControl(_) => return Ok(()),
            MemoryOp::TensorCopy(_) => return self.tensor_descriptor(),
            _ => {}
        }
        if let Some(form) = self.opcode.texel {
            return self.texel(form, op, returns);
        }
        self.modifiers.offset = self.statement.number("offset")?.unwrap_or(0);
        if self.subtarget.has(feature::SCALED_OFFSETS) && !matches!(space, Space::Buffer | Space::ScalarBuffer) {
            self.modifiers.scale_offset = self.statement.flag("scale_offset");
        }
        if !space.is_scalar() && matches!(op, MemoryOp::Load(_)) {
            self.modifiers.lds = self.statement.flag("lds");
        }
        match space {
            Space::Buffer => self.mubuf(op, returns),
            Space::Scalar | Space::ScalarBuffer => self.smem(space, op),
            _ => self.flat(space, op, returns),
        }
    }

    /// Returns whether the policy is one that makes an atomic return the old value.
    pub fn cache_policy(&mut self) -> Read<bool> {
        for (name, flag) in CACHE_FLAGS {
            let is_given = self.statement.flag(name);
            self.modifiers.cache.flags.set(flag, is_given);
        }
        self.modifiers.cache.scope = self.statement.value("scope", scope)?.unwrap_or_default();
        // It only lets a line stay in the cache across an invalidate.
        self.statement.flag("nv");
        let hint_returns = self.statement.take("th").is_some_and(|hint| hint.ends_with("_RETURN"));
        Ok(hint_returns || self.modifiers.cache.flags.intersects(CacheFlags::GLC | CacheFlags::SC0))
    }

    /// A tensor of up to two dimensions needs only the first two groups.
    fn tensor_descriptor(&mut self) -> Read {
        const GROUP_DWORDS: [u8; 4] = [4, 8, 4, 4];
        let groups = if self.statement.operands.len() > 2 { &GROUP_DWORDS[..] } else { &GROUP_DWORDS[..2] };
        for (position, &dwords) in (0..).zip(groups) {
            self.operand(Role::Src(position), B32.times(dwords), Class::Scalar)?;
        }
        Ok(())
    }

    fn smem(&mut self, space: Space, op: MemoryOp) -> Read {
        self.data(Role::Dst, op, Class::Scalar)?;
        match space {
            Space::ScalarBuffer => self.operand(Role::Srsrc, B128, Class::Scalar)?,
            _ => self.operand(Role::Saddr, B64, Class::Scalar)?,
        };
        let Some(&offset) = self.statement.operands.front() else { return Ok(()) };
        if offset == "null" {
            self.statement.next_operand()?;
        } else if RegisterRange::read(offset).is_some() {
            self.operand(Role::Soffset, B32, Class::Scalar)?;
        } else {
            let unit = if self.subtarget.has(feature::SMRD) { 4 } else { 1 };
            self.modifiers.offset = self.modifiers.offset.wrapping_add(self.immediate()?.wrapping_mul(unit));
        }
        Ok(())
    }

    /// The order is the result, the lanes' address, the data, and the scalar base.
    fn flat(&mut self, space: Space, op: MemoryOp, returns: bool) -> Read {
        let has_result = match op {
            MemoryOp::Load(_) | MemoryOp::LoadD16(..) | MemoryOp::LoadTransposed(_) => !self.modifiers.lds,
            MemoryOp::Atomic(..) => returns,
            _ => false,
        };
        if has_result {
            self.data(Role::Dst, op, Class::Vector)?;
        }
        let is_async = self.opcode.is(Traits::ASYNC);
        if is_async && matches!(op, MemoryOp::LoadToLds(_)) {
            self.operand(Role::LdsAddress, B32, Class::Vector)?;
        }
        let base = self.statement.operands.back().and_then(|last| RegisterRange::read(last));
        let has_base = match space {
            Space::Flat => self.subtarget.has(feature::FLAT_SADDR) && base.is_some_and(RegisterRange::is_scalar),
            _ => self.statement.operands.back() != Some(&"off"),
        };
        match space {
            Space::Scratch => self.operand_or_off(Role::Vaddr, B32, Class::Vector)?,
            _ if has_base => _ = self.operand(Role::Vaddr, B32, Class::Vector)?,
            _ => _ = self.operand(Role::Vaddr, B64, Class::Vector)?,
        }
        match op {
            MemoryOp::Store(_) | MemoryOp::StoreD16(..) | MemoryOp::Atomic(..) => {
                _ = self.data(Role::Data, op, Class::Vector)?
            }
            MemoryOp::StoreFromLds(_) => _ = self.operand(Role::LdsAddress, B32, Class::Vector)?,
            _ => {}
        }
        match space {
            Space::Scratch => self.operand_or_off(Role::Saddr, B32, Class::Scalar),
            Space::Flat if !has_base => Ok(()),
            _ => self.operand_or_off(Role::Saddr, B64, Class::Scalar),
        }
    }

    /// The order is the data or the result, the lanes' address, the resource, and the scalar offset.
    fn mubuf(&mut self, op: MemoryOp, returns: bool) -> Read {
        const ADDRESS_OPERANDS: usize = 3;
        match op {
            // Older releases print a destination, which is not written.
            MemoryOp::Load(_) if self.modifiers.lds => {
                if self.statement.operands.len() > ADDRESS_OPERANDS {
                    self.statement.next_operand()?;
                }
            }
            MemoryOp::Load(_) | MemoryOp::LoadD16(..) => _ = self.data(Role::Dst, op, Class::Vector)?,
            MemoryOp::Atomic(_, ty) if returns => {
                let data = self.data(Role::Data, op, Class::Vector)?;
                let result = data.map(|data| Value::Registers(RegisterRange { count: ty.dwords(), ..data }));
                self.implicit(Role::Dst, result.unwrap_or(Value::Null), ty);
            }
            _ => _ = self.data(Role::Data, op, Class::Vector)?,
        }
        self.buffer_address()
    }

    pub fn buffer_address(&mut self) -> Read {
        self.modifiers.idxen = self.statement.flag("idxen");
        self.modifiers.offen = self.statement.flag("offen");
        self.modifiers.addr64 = self.statement.flag("addr64");
        let dwords =
            u8::from(self.modifiers.idxen) + u8::from(self.modifiers.offen) + 2 * u8::from(self.modifiers.addr64);
        if dwords > 0 {
            self.operand(Role::Vaddr, B32.times(dwords), Class::Vector)?;
        } else {
            let text = self.statement.next_operand()?;
            if text != "off" {
                return Err(ReadError::Operand(text.into()));
            }
        }
        self.operand(Role::Srsrc, B128, Class::Scalar)?;
        self.operand_or_off(Role::Soffset, B32, Class::Uniform)
    }

    /// The order is the result, the address, and then the data.
    fn ds(&mut self, op: MemoryOp) -> Read {
        let (has_result, data_roles): (_, &[Role]) = match op {
            MemoryOp::Nop => return Ok(()),
            MemoryOp::Store(_) | MemoryOp::StoreD16(..) => (false, &[Role::Data]),
            MemoryOp::Store2(..) => (false, &[Role::Data, Role::Data1]),
            MemoryOp::Atomic(atomic, _) => {
                let roles: &[Role] = match atomic {
                    AtomicOp::Cmpswap if self.opcode.is(Traits::COMPARE_FIRST) => &[Role::Compare, Role::Data],
                    AtomicOp::Cmpswap => &[Role::Data, Role::Compare],
                    AtomicOp::BarrierArrive if self.opcode.is(Traits::ASYNC) => &[],
                    _ => &[Role::Data],
                };
                (self.opcode.is(Traits::RETURNS), roles)
            }
            _ => (true, &[]),
        };
        if has_result {
            self.data(Role::Dst, op, Class::Vector)?;
        }
        self.operand(Role::Vaddr, B32, Class::Vector)?;
        for &role in data_roles {
            match op {
                MemoryOp::Atomic(_, ty) => _ = self.operand(role, ty, Class::Vector)?,
                _ => _ = self.data(role, op, Class::Vector)?,
            }
        }
        if let MemoryOp::Load2(..) | MemoryOp::Store2(..) = op {
            let first = self.statement.number("offset0")?.unwrap_or(0);
            let second = self.statement.number("offset1")?.unwrap_or(0);
            self.modifiers.offsets = [first, second];
        } else {
            self.modifiers.offset = self.statement.number("offset")?.unwrap_or(0);
        }
        Ok(())
    }

    /// Reads the registers that get or give the data, and returns them.
    fn data(&mut self, role: Role, op: MemoryOp, class: Class) -> Read<Option<RegisterRange>> {
        let dwords = |ty: Type| B32.times(ty.dwords() as u8);
        let (ty, select) = match op {
            MemoryOp::Load(ty) | MemoryOp::LoadToLds(ty) | MemoryOp::LoadTransposed(ty) => (dwords(ty), Select::Whole),
            MemoryOp::LoadD16(_, half) => (B32, Select::Word(half)),
            MemoryOp::Load2(ty, _) => (dwords(ty.times(2)), Select::Whole),
            MemoryOp::Store(ty) if ty.bits() < 32 => (ty, Select::Word(Half::Lo)),
            MemoryOp::StoreD16(ty, half) => (ty, Select::Word(half)),
            MemoryOp::Atomic(AtomicOp::Cmpswap, ty) if role == Role::Data => (ty.times(2), Select::Whole),
            MemoryOp::Store(ty) | MemoryOp::Store2(ty, _) | MemoryOp::Atomic(_, ty) => (ty, Select::Whole),
            MemoryOp::StoreFromLds(_) | MemoryOp::TensorCopy(_) | MemoryOp::CacheControl(_) | MemoryOp::Nop => {
                return Ok(None);
            }
        };
        if matches!(op, MemoryOp::LoadD16(..)) && !self.subtarget.sramecc {
            self.modifiers.dst_unused = DstUnused::Preserve;
        }
        let operand = self.operand(role, ty, class)?;
        if operand.select == Select::Word(Half::Hi) && select != operand.select {
            return Err(ReadError::Operand("in a high half".into()));
        }
        operand.select = select;
        Ok(operand.registers())
    }
}

fn scope(text: &str) -> Option<Scope> {
    match text {
        "SCOPE_CU" => Some(Scope::Cu),
        "SCOPE_SE" => Some(Scope::Se),
        "SCOPE_DEV" => Some(Scope::Dev),
        "SCOPE_SYS" => Some(Scope::Sys),
        _ => None,
    }
}
