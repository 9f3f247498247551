//! What the emulator assumes of the instructions that the hardware sources leave in doubt.

use gcndbg_isa::{AluOp, Element, Inst, MemoryOp, Semantics, Subtarget, Traits, feature};

/// What a run of this instruction takes for granted about the hardware, if anything.
pub fn assumption(inst: &Inst, subtarget: &Subtarget) -> Option<String> {
    let mnemonic = inst.opcode.mnemonic_on(subtarget);
    match inst.opcode.semantics {
        Semantics::Valu(alu) => match alu.op {
            AluOp::Dot if alu.result.element.is_float() => Some(format!("{mnemonic} rounds once")),
            AluOp::DotFp8(..) => Some(format!("{mnemonic} rounds once")),
            AluOp::AshrPk if subtarget.has(feature::CDNA) => {
                Some(format!("{mnemonic} keeps the high half of its register, on which sources disagree"))
            }
            _ if inst.opcode.is(Traits::MIX) && alu.result.element == Element::F16 => Some(format!(
                "{mnemonic} rounds to f32 and then to f16, as AMD's manuals have it, though the hardware may round once"
            )),
            _ => None,
        },
        Semantics::Matrix(_) => {
            Some(format!("{mnemonic} shares one definition with its intrinsic, which rounds each sum once"))
        }
        Semantics::Memory(_, MemoryOp::LoadD16(..)) if subtarget.sramecc => {
            Some("SRAM ECC is on, so a d16 load clears the other half".into())
        }
        _ => None,
    }
}
