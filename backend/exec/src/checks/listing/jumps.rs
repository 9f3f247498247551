//! Tells where calls and long branches go, from the way in which code makes their addresses:
//!
//! ```text
//! s_getpc_b64 s[4:5]
//! s_add_u32 s4, s4, callee@rel32@lo+4
//! s_addc_u32 s5, s5, callee@rel32@hi+12
//! s_swappc_b64 s[30:31], s[4:5]
//! ```
//!
//! It reads a function from top to bottom, and follows only the low half of an address. One that goes through memory or a
//! VGPR is lost, unless it is loaded from the global offset table.

use gcndbg_isa::{AluOp, CodeObject, Control, Inst, MemoryOp, RegisterRange, Role, Semantics, Space, Value};

/// Each SGPR that holds the low half of an address, with all of that address.
#[derive(Default)]
pub struct Addresses(Vec<(usize, u64)>);

impl Addresses {
    pub fn held_by(&self, registers: RegisterRange) -> Option<u64> {
        let held = self.0.iter().find(|(own, _)| registers.is_scalar() && *own == registers.first);
        held.map(|(_, address)| *address)
    }

    /// Takes note of what the instruction at this address writes.
    pub fn follow(&mut self, inst: &Inst, address: u64, code: &CodeObject) {
        let Some(result) = inst.registers(Role::Dst).filter(|result| result.is_scalar()) else { return };
        let made = self.made_by(inst, address, code);
        self.0.retain(|(own, _)| !(result.first..result.first + result.count).contains(own));
        self.0.extend(made.map(|made| (result.first, made)));
    }

    fn made_by(&self, inst: &Inst, address: u64, code: &CodeObject) -> Option<u64> {
        let held = |role| self.held_by(inst.registers(role)?);
        match inst.opcode.semantics {
            Semantics::Control(Control::GetPc) => Some(address + 4),
            Semantics::Memory(Space::Scalar, MemoryOp::Load(_)) => {
                code.got_target(held(Role::Saddr)?.wrapping_add_signed(inst.modifiers.offset))
            }
            Semantics::Salu(alu) => match (alu.op, inst.operand(Role::Src(1)).map(|operand| operand.value)) {
                (AluOp::Mov, None) => held(Role::Src(0)),
                (AluOp::Add, Some(Value::Integer(distance) | Value::Literal(distance))) => {
                    let start = held(Role::Src(0))?;
                    Some(start.wrapping_add_signed((distance as i32).into()))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
