//! Reads the operands and modifiers of SALU and VALU instructions.

use super::instruction::Reader;
use super::operand::Class;
use super::{Read, ReadError};
use crate::types::{BF16, F16, MASK};
use crate::{
    AluOp, AluSignature, DstUnused, Element, Encoding, Half, Omod, RegisterRange, Role, Select, Traits, Type, Value,
    feature, sgpr,
};

const SDWA_SOURCE_SELECTS: [&str; 2] = ["src0_sel", "src1_sel"];
/// In a packed instruction, the high half of the result comes from the high halves unless the text says otherwise.
const DEFAULT_OP_SEL_HI: u8 = 0b111;

impl Reader<'_> {
    pub fn salu(&mut self, signature: AluSignature) -> Read {
        let AluSignature { result, sources, .. } = signature;
        if result == MASK {
            self.implicit(Role::Dst, Value::Scc, MASK);
        } else {
            self.operand(Role::Dst, result, Class::Scalar)?.select = Select::Whole;
        }
        let has_simm16 = self.opcode.shortest_encoding(self.subtarget) == Encoding::SOPK;
        let reads_high_half = self.opcode.is(Traits::HIGH_SOURCE);
        for (index, &ty) in sources.iter().enumerate() {
            let role = self.next_source();
            if has_simm16 && index + 1 == sources.len() {
                let value = self.simm16(ty)?;
                self.implicit(role, Value::Integer(value), ty);
            } else if reads_high_half {
                self.operand(role, ty, Class::Uniform)?.select = Select::Word(Half::Hi);
            } else {
                self.operand(role, ty, Class::Uniform)?;
            }
        }

        if self.opcode.is(Traits::TIED) {
            self.tie(self.next_source(), Role::Dst);
        }
        if self.opcode.is(Traits::SAVES_EXEC) {
            let exec = Value::Registers(RegisterRange::sgprs(sgpr::EXEC, result.dwords()));
            self.implicit(self.next_source(), exec, result);
            self.implicit(Role::Exec, exec, result);
        }
        if self.opcode.is(Traits::READS_SCC) {
            self.implicit(self.next_source(), Value::Scc, MASK);
        }
        if self.opcode.is(Traits::SETS_SCC) {
            self.implicit(Role::Sdst, Value::Scc, MASK);
        }
        Ok(())
    }

    pub fn valu(&mut self, signature: AluSignature) -> Read {
        self.packed_modifiers(signature)?;
        self.valu_destinations(signature)?;
        for (index, &ty) in (0..).zip(signature.sources) {
            self.valu_source(index, ty)?;
        }
        if let AluOp::CvtEach(how) = signature.op {
            if how.has_block_scale {
                self.modifiers.scale_sel = self.statement.number("scale_sel")?.unwrap_or(0);
            }
            self.op_sel_of_conversion(signature)?;
        } else {
            self.op_sel(signature)?;
        }
        self.sdwa()?;
        self.byte_sel(signature)?;

        if self.opcode.is(Traits::TIED) {
            self.tie(self.next_source(), Role::Dst);
        }
        if self.opcode.is(Traits::READS_VCC) {
            self.implicit(self.next_source(), self.lane_mask(sgpr::VCC), MASK);
        }
        if self.opcode.is(Traits::WRITES_EXEC) {
            self.implicit(Role::Exec, self.lane_mask(sgpr::EXEC), MASK);
        }
        if signature.op == AluOp::Bitop3 {
            self.modifiers.bitop3 = self.statement.number("bitop3")?.unwrap_or(0);
        }
        self.clamp();
        self.modifiers.omod = self.omod()?;
        self.dpp()
    }

    fn clamp(&mut self) {
        let is_set = self.statement.flag("clamp");
        if is_set && self.opcode.is(Traits::CLAMP_MEANS_E5M3) && self.subtarget.has(feature::GFX1250) {
            for operand in self.operands.iter_mut().filter(|operand| operand.ty.element == Element::Fp8) {
                operand.ty.element = Element::E5m3;
            }
        } else {
            self.modifiers.clamp = is_set;
        }
    }

    pub fn swap(&mut self, ty: Type) -> Read {
        self.operand(Role::Dst, ty, Class::Vector)?;
        self.operand(Role::Dst1, ty, Class::Vector)?;
        self.tie(Role::Src(0), Role::Dst);
        self.tie(Role::Src(1), Role::Dst1);
        self.modifiers.dst_unused = DstUnused::Preserve;
        Ok(())
    }

    fn next_source(&self) -> Role {
        Role::Src(self.operands.iter().filter(|operand| matches!(operand.role, Role::Src(_))).count() as u8)
    }

    /// SOPK's constant, extended as its type says.
    fn simm16(&mut self, ty: Type) -> Read<i64> {
        let value = self.immediate()?;
        if i16::try_from(value).is_err() && u16::try_from(value).is_err() {
            return Err(ReadError::Operand(value.to_string()));
        }
        Ok(if let Element::Signed(_) = ty.element { (value as i16).into() } else { (value as u16).into() })
    }

    fn valu_destinations(&mut self, signature: AluSignature) -> Read {
        let result = signature.result;
        if result == MASK {
            if self.statement.operands.len() > signature.sources.len() {
                self.operand(Role::Dst, MASK, Class::Scalar)?;
            } else if !(self.opcode.is(Traits::WRITES_EXEC) && self.subtarget.has(feature::CMPX_WRITES_ONLY_EXEC)) {
                self.implicit(Role::Dst, self.lane_mask(sgpr::VCC), MASK);
            }
        } else if self.opcode.is(Traits::SCALAR_RESULT) {
            self.operand(Role::Dst, result, Class::Scalar)?.select = Select::Whole;
        } else {
            self.operand(Role::Dst, result, Class::Vector)?;
            if result.bits() <= 16 && self.keeps_other_half() {
                self.modifiers.dst_unused = DstUnused::Preserve;
            }
        }
        if self.opcode.is(Traits::HIGH_RESULT) {
            self.select(Role::Dst, Select::Word(Half::Hi));
        }
        if self.opcode.is(Traits::CARRY_OUT) {
            self.operand(Role::Sdst, MASK, Class::Scalar)?;
        }
        Ok(())
    }

    /// Whether a 16-bit result leaves the other half of its register as it was.
    fn keeps_other_half(&self) -> bool {
        if self.opcode.is(Traits::CLEARS_HIGH_HALF_ON_CDNA) && self.subtarget.has(feature::CDNA) {
            return false;
        }
        let does_on_gfx9 = self.opcode.traits.intersects(Traits::KEEPS_HIGH_HALF | Traits::MIX);
        self.subtarget.has(feature::KEEPS_HIGH_HALVES) || (does_on_gfx9 && self.subtarget.has(feature::VOP3_OP_SEL))
    }

    fn valu_source(&mut self, index: u8, ty: Type) -> Read {
        let role = Role::Src(index);
        let is_widened = self.opcode.is(Traits::MIX) && self.modifiers.op_sel_hi >> index & 1 == 1;
        if ty == MASK && self.statement.operands.is_empty() {
            self.implicit(role, self.lane_mask(sgpr::VCC), MASK);
        } else if ty == MASK {
            self.operand(role, ty, Class::Uniform)?;
        } else if is_widened {
            let half = if self.modifiers.op_sel >> index & 1 == 1 { Half::Hi } else { Half::Lo };
            let narrow = if self.opcode.is(Traits::MIX_BF16) { BF16 } else { F16 };
            self.operand(role, narrow, Class::Any)?.select = Select::Word(half);
        } else {
            self.operand(role, ty, Class::Any)?;
        }
        Ok(())
    }

    /// The modifiers of VOP3P.
    fn packed_modifiers(&mut self, AluSignature { op, sources, .. }: AluSignature) -> Read {
        let is_dot2 = op == AluOp::Dot
            && sources[0].count == 2
            && self.opcode.shortest_encoding(self.subtarget) == Encoding::VOP3P;
        let is_packed = self.opcode.is(Traits::PACKED) || is_dot2;
        if is_packed || self.opcode.is(Traits::MIX) {
            self.modifiers.op_sel = self.statement.bits("op_sel")?.unwrap_or(0);
            let default = if is_packed { DEFAULT_OP_SEL_HI } else { 0 };
            self.modifiers.op_sel_hi = self.statement.bits("op_sel_hi")?.unwrap_or(default);
        }
        if is_packed || matches!(op, AluOp::Dot | AluOp::DotIu) {
            self.modifiers.neg_lo = self.statement.bits("neg_lo")?.unwrap_or(0);
            self.modifiers.neg_hi = self.statement.bits("neg_hi")?.unwrap_or(0);
        }
        Ok(())
    }

    /// VOP3's `op_sel` has a bit for each source, and a last one for the destination. Each picks a high half.
    fn op_sel(&mut self, signature: AluSignature) -> Read {
        let bits = self.statement.list("op_sel")?.unwrap_or_default();
        let written = signature.sources.len();
        let sources = (0..).map(Role::Src).zip(bits.iter().take(written));
        let destination = bits.get(written..).and_then(<[u8]>::last).map(|bit| (Role::Dst, bit));
        for (role, _) in sources.chain(destination).filter(|(_, bit)| **bit == 1) {
            let is_narrow = self.operands.iter().any(|each| each.role == role && each.select != Select::Whole);
            if !is_narrow {
                return Err(ReadError::Modifier("op_sel on an operand of 32 bits".into()));
            }
            self.select(role, Select::Word(Half::Hi));
        }
        Ok(())
    }

    /// The first two bits of `op_sel` pick the part of a narrow source, and the last two that of a narrow result.
    fn op_sel_of_conversion(&mut self, signature: AluSignature) -> Read {
        let bits = self.statement.list("op_sel")?.unwrap_or_default();
        let bit = |position: usize| bits.get(position).copied().unwrap_or(0);
        let byte = |first: usize| Select::Byte((bit(first) & 1) + 2 * (bit(first + 1) & 1));
        match signature.sources[0].bits() {
            8 => self.select(Role::Src(0), byte(0)),
            16 if bit(0) == 1 => self.select(Role::Src(0), Select::Word(Half::Hi)),
            _ => {}
        }
        let last_after_sources = bits.get(signature.sources.len()..).and_then(<[u8]>::last);
        match signature.result.bits() {
            8 => self.select(Role::Dst, byte(2)),
            16 if last_after_sources == Some(&1) => self.select(Role::Dst, Select::Word(Half::Hi)),
            _ => {}
        }
        Ok(())
    }

    /// `byte_sel` picks the byte of a first source that has 8 bits, or else of such a result.
    fn byte_sel(&mut self, signature: AluSignature) -> Read {
        let role = match (signature.sources[0].bits(), signature.result.bits()) {
            (8, _) => Role::Src(0),
            (_, 8) => Role::Dst,
            _ => return Ok(()),
        };
        if let Some(byte) = self.statement.value("byte_sel", |text| text.parse().ok().filter(|&byte| byte < 4))? {
            self.select(role, Select::Byte(byte));
        }
        Ok(())
    }

    fn sdwa(&mut self) -> Read {
        for (role, name) in (0..).map(Role::Src).zip(SDWA_SOURCE_SELECTS) {
            if let Some(select) = self.statement.value(name, sdwa_select)? {
                self.select(role, select);
            }
        }
        if let Some(select) = self.statement.value("dst_sel", sdwa_select)? {
            self.select(Role::Dst, select);
            self.modifiers.dst_unused = self.statement.value("dst_unused", dst_unused)?.unwrap_or(DstUnused::Preserve);
        }
        Ok(())
    }

    fn select(&mut self, role: Role, select: Select) {
        if let Some(operand) = self.operands.iter_mut().find(|operand| operand.role == role) {
            operand.select = select;
        }
    }

    fn omod(&mut self) -> Read<Omod> {
        let factor: u8 = self.statement.number("mul")?.unwrap_or(1);
        let divisor: u8 = self.statement.number("div")?.unwrap_or(1);
        match (factor, divisor) {
            (1, 1) => Ok(Omod::None),
            (2, 1) => Ok(Omod::Mul2),
            (4, 1) => Ok(Omod::Mul4),
            (1, 2) => Ok(Omod::Div2),
            _ => Err(ReadError::Modifier(format!("mul:{factor} div:{divisor}"))),
        }
    }
}

fn sdwa_select(text: &str) -> Option<Select> {
    Some(match text {
        "BYTE_0" => Select::Byte(0),
        "BYTE_1" => Select::Byte(1),
        "BYTE_2" => Select::Byte(2),
        "BYTE_3" => Select::Byte(3),
        "WORD_0" => Select::Word(Half::Lo),
        "WORD_1" => Select::Word(Half::Hi),
        "DWORD" => Select::Whole,
        _ => return None,
    })
}

fn dst_unused(text: &str) -> Option<DstUnused> {
    match text {
        "UNUSED_PAD" => Some(DstUnused::Pad),
        "UNUSED_SEXT" => Some(DstUnused::Sext),
        "UNUSED_PRESERVE" => Some(DstUnused::Preserve),
        _ => None,
    }
}
