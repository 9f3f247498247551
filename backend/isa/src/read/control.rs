//! Reads the operands of branches, waits, barriers and the instructions for the hardware's own registers.

use super::expression::integer;
use super::instruction::Reader;
use super::operand::Class;
use super::statement::call;
use super::{Read, ReadError};
use crate::types::{B32, B64, I16, MASK};
use crate::{
    AluWait, BitField, Control, Counter, Encoding, Generation, HardwareField, HardwareRegister, RegisterRange, Role,
    Value, feature, sgpr,
};

/// The fields of `s_wait_loadcnt_dscnt` and `s_wait_storecnt_dscnt`.
const COMBINED_DSCNT: BitField = BitField::new(0, 6);
const COMBINED_OTHER: BitField = BitField::new(8, 6);

const WAITCNT_NAMES: [(&str, Counter); 3] =
    [("vmcnt", Counter::Vmcnt), ("expcnt", Counter::Expcnt), ("lgkmcnt", Counter::Lgkmcnt)];

/// The fields of `s_wait_alu` that bear on a hazard, by their names and their bits.
const DEPCTR_FIELDS: [(&str, BitField, AluWait); 5] = [
    ("depctr_sa_sdst", BitField::bit(0), AluWait::SA_SDST),
    ("depctr_va_vcc", BitField::bit(1), AluWait::VA_VCC),
    ("depctr_vm_vsrc", BitField::new(2, 3), AluWait::VM_VSRC),
    ("depctr_va_sdst", BitField::new(9, 3), AluWait::VA_SDST),
    ("depctr_va_vdst", BitField::new(12, 4), AluWait::VA_VDST),
];

const MSG_DEALLOC_VGPRS: i64 = 3;

/// In the order of their bits in the operand of `s_set_gpr_idx_on`.
const INDEXED_OPERANDS: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

impl Reader<'_> {
    pub fn control(&mut self, op: Control) -> Read {
        match op {
            Control::Hint | Control::Sleep | Control::VectorNop | Control::Endpgm | Control::CodeEnd => {
                _ = self.statement.take_words()
            }
            Control::Export | Control::ParameterLoad => unreachable!("no row of the table is a stand-in"),
            Control::Send => self.send(),
            Control::WaitAlu => self.wait_alu()?,
            Control::Barrier | Control::GprIdxOff => {}
            Control::Nop
            | Control::Trap
            | Control::SetHalt
            | Control::RoundMode
            | Control::DenormMode
            | Control::SetVgprMsb => {
                let value = self.immediate()?;
                self.implicit(Role::Src(0), Value::Integer(value), B32);
            }
            Control::BarrierWait => {
                let id = self.immediate()?;
                self.implicit(Role::Src(0), Value::Integer(id), I16);
            }
            Control::BarrierSignal | Control::BarrierInit | Control::BarrierJoin => {
                self.operand(Role::Src(0), B32, Class::Uniform)?;
            }
            Control::BarrierSignalIsFirst => {
                self.operand(Role::Src(0), B32, Class::Uniform)?;
                self.implicit(Role::Sdst, Value::Scc, MASK);
            }
            Control::BarrierLeave => _ = self.implicit(Role::Sdst, Value::Scc, MASK),
            Control::Branch(_) => {
                let label = self.statement.next_operand()?;
                // A number would be a distance in dwords, which only true addresses can make sense of.
                let address = if integer(label).is_some() { None } else { (self.symbols)(label) };
                let address = address.ok_or_else(|| ReadError::Operand(label.into()))?;
                self.implicit(Role::Src(0), Value::Address(address as u64), B64);
            }
            Control::GetPc => _ = self.operand(Role::Dst, B64, Class::Scalar)?,
            Control::SetPc => _ = self.operand(Role::Src(0), B64, Class::Uniform)?,
            Control::SwapPc => {
                self.operand(Role::Dst, B64, Class::Scalar)?;
                self.operand(Role::Src(0), B64, Class::Uniform)?;
            }
            Control::Waitcnt => self.waitcnt()?,
            Control::Wait(counter) => {
                if self.opcode.shortest_encoding(self.subtarget) == Encoding::SOPK {
                    self.operand(Role::Src(0), B32, Class::Scalar)?;
                }
                self.modifiers.waits = vec![(counter, self.immediate()? as u32)];
            }
            Control::WaitWithDscnt(counter) => {
                let counts = self.immediate()? as u64;
                self.modifiers.waits = vec![
                    (counter, COMBINED_OTHER.get(counts) as u32),
                    (Counter::Dscnt, COMBINED_DSCNT.get(counts) as u32),
                ];
            }
            Control::Setreg => {
                self.hardware_field(Role::Dst)?;
                self.operand(Role::Src(0), B32, Class::Uniform)?;
            }
            Control::Getreg => {
                self.operand(Role::Dst, B32, Class::Scalar)?;
                self.hardware_field(Role::Src(0))?;
            }
            Control::ReadUnpredictable(ty) => {
                self.operand(Role::Dst, ty, Class::Scalar)?;
                self.statement.take_words();
            }
            Control::GprIdxOn => self.gpr_idx_on()?,
        }
        Ok(())
    }

    /// As in `s_waitcnt vmcnt(0) lgkmcnt(1)`, or with all counts in one number.
    fn waitcnt(&mut self) -> Read {
        for word in self.statement.take_words().into_iter().filter(|word| *word != "&") {
            if let Some(counts) = integer(word) {
                self.modifiers.waits.extend(waitcnt_fields(counts as u64, self.subtarget.generation()));
                continue;
            }
            let count = |(name, counter): (&str, Counter)| Some((counter, integer(call(word, name)?)? as u32));
            let wait = WAITCNT_NAMES.into_iter().find_map(count);
            self.modifiers.waits.push(wait.ok_or_else(|| ReadError::Operand(word.into()))?);
        }
        Ok(())
    }

    /// As in `s_wait_alu depctr_sa_sdst(0)`, or with all fields in one number.
    fn wait_alu(&mut self) -> Read {
        for word in self.statement.take_words().into_iter().filter(|word| *word != "&") {
            if integer(word).is_none() && !word.starts_with("depctr_") {
                return Err(ReadError::Operand(word.into()));
            }
            for (name, bits, field) in DEPCTR_FIELDS {
                let count = integer(word).map(|all| bits.get(all as u64) as i64);
                let count = count.or_else(|| integer(call(word, name)?));
                self.modifiers.alu_waits.extend(count.map(|count| (field, count as u32)));
            }
        }
        Ok(())
    }

    fn send(&mut self) {
        let words = self.statement.take_words();
        let message = words.first().map(|word| call(word, "sendmsg").unwrap_or(word));
        let is_dealloc = |message| message == "MSG_DEALLOC_VGPRS" || integer(message) == Some(MSG_DEALLOC_VGPRS);
        self.modifiers.deallocates = self.subtarget.has(feature::GFX11_UP) && message.is_some_and(is_dealloc);
    }

    fn hardware_field(&mut self, role: Role) -> Read {
        let text = self.statement.next_operand()?;
        let field = hardware_field(text).ok_or_else(|| ReadError::Operand(text.into()))?;
        self.implicit(role, Value::Hardware(field), B32);
        Ok(())
    }

    /// As in `s_set_gpr_idx_on s2, gpr_idx(SRC0,DST)`. It puts the index and the list into M0.
    fn gpr_idx_on(&mut self) -> Read {
        self.implicit(Role::Dst, Value::Registers(RegisterRange::sgprs(sgpr::M0, 1)), B32);
        self.operand(Role::Src(0), B32, Class::Uniform)?;
        let words = self.statement.take_words().join(",");
        let list = call(&words, "gpr_idx").unwrap_or(&words);
        let bit =
            |name: &str| INDEXED_OPERANDS.iter().position(|own| *own == name.trim()).map(|position| 1 << position);
        let operands = integer(list).or_else(|| list.split_terminator(',').map(bit).sum());
        let operands = operands.ok_or_else(|| ReadError::Operand(words.clone()))?;
        self.implicit(Role::Src(1), Value::Integer(operands), B32);
        Ok(())
    }
}

/// The counts in the operand of `s_waitcnt`. gfx9 widened `vmcnt` with two bits at the top, and gfx11 moved all three.
fn waitcnt_fields(operand: u64, generation: Generation) -> [(Counter, u32); 3] {
    let field = |shift, width| BitField::new(shift, width).get(operand) as u32;
    let wide_vmcnt = field(0, 4) | field(14, 2) << 4;
    let [vmcnt, expcnt, lgkmcnt] = match generation {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => [field(0, 4), field(4, 3), field(8, 4)],
        Generation::Gfx9 => [wide_vmcnt, field(4, 3), field(8, 4)],
        Generation::Gfx10 => [wide_vmcnt, field(4, 3), field(8, 6)],
        Generation::Gfx11 | Generation::Gfx12 => [field(10, 6), field(0, 3), field(4, 6)],
    };
    [(Counter::Vmcnt, vmcnt), (Counter::Expcnt, expcnt), (Counter::Lgkmcnt, lgkmcnt)]
}

/// As in `hwreg(HW_REG_MODE, 4, 2)`, or as one number.
fn hardware_field(text: &str) -> Option<HardwareField> {
    let Some(arguments) = call(text, "hwreg") else { return Some(HardwareField::from_simm16(integer(text)? as u64)) };
    let arguments: Vec<_> = arguments.split(',').map(str::trim).collect();
    let register = match arguments[0] {
        "HW_REG_MODE" | "HW_REG_WAVE_MODE" => HardwareRegister::Mode,
        "HW_REG_SH_MEM_BASES" => HardwareRegister::ShMemBases,
        "HW_REG_FLAT_SCR_LO" => HardwareRegister::FlatScratchLo,
        "HW_REG_FLAT_SCR_HI" => HardwareRegister::FlatScratchHi,
        "HW_REG_WAVE_SCHED_MODE" => HardwareRegister::SchedMode,
        "HW_REG_IB_STS2" => HardwareRegister::IbSts2,
        other => integer(other).map_or(HardwareRegister::Other, |id| HardwareRegister::with_id(id as u64)),
    };
    let bits = match arguments[1..] {
        [] => BitField::new(0, 32),
        [offset, size] => match (integer(offset)?, integer(size)?) {
            (offset @ 0..32, size @ 1..=32) => BitField::new(offset as u32, size as u32),
            _ => return None,
        },
        _ => return None,
    };
    Some(HardwareField { register, bits })
}
