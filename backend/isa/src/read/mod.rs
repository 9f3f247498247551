//! The readers: the only code that takes meaning from the text of assembly.
//!
//! An instruction is split into words (`statement`), its mnemonic is looked up in the opcode table, and the row says
//! which operands and modifiers to expect (`alu`, `memory`, `control`, `cross_lane`, `matrix`). A word that is left over is an
//! error, so a modifier that is not modelled is never dropped. The syntax is that of LLVM's AMDGPUInstructionSyntax,
//! AMDGPUOperandSyntax and AMDGPUModifierSyntax.

pub mod assembly;
pub mod elf;
pub mod expression;
pub mod relocation;

mod alu;
mod control;
mod cross_lane;
mod instruction;
mod matrix;
mod memory;
mod operand;
mod register;
mod stand_in;
mod statement;
#[cfg(test)]
mod tests;
mod texel;

use crate::CodeObject;

/// Gives the value of an expression that names symbols, such as a label or `table@rel32@lo+4`.
pub type Symbols<'a> = &'a dyn Fn(&str) -> Option<i64>;

/// Why some text is no instruction that gcndbg can run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The table has no row for it. It may be a real instruction that is not modelled.
    #[error("the instruction {0}")]
    UnknownMnemonic(String),
    #[error("{subtarget} has no {mnemonic}")]
    NotOnSubtarget { mnemonic: String, subtarget: &'static str },
    #[error("this number of operands")]
    OperandCount,
    #[error("the operand {0} there")]
    Operand(String),
    #[error("the modifier {0}")]
    Modifier(String),
}

type Read<T = ()> = Result<T, ReadError>;

impl<'a> CodeObject<'a> {
    /// Notes a variable in LDS that needs an address. Those that LLVM's own lowering of LDS makes have one already.
    fn declare_lds_variable(&mut self, name: &'a str, size: u64) {
        if !name.starts_with("llvm.amdgcn.") {
            self.lds_variables.push((name, size));
        }
    }
}
