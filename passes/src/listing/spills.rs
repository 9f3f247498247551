//! The lines that spill a register or reload one, as LLVM marks them.
//!
//! In assembly the mark is a comment, so a disassembled code object shows none.

use super::{Cfg, Listing, Notation};
use crate::syntax::{self, Class};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spill {
    pub line: usize,
    pub is_reload: bool,
    pub loop_depth: usize,
}

impl Listing {
    /// Those of one function, in order.
    pub fn spills(&self, cfg: &Cfg) -> Vec<Spill> {
        let text: Vec<_> = self.text.lines().collect();
        let mut spills = Vec::new();
        for block in &cfg.blocks {
            for &line in &block.instructions {
                let is_reload = match self.notation {
                    Notation::Ir => None,
                    Notation::MachineIr => in_machine_ir(text[line]),
                    Notation::Assembly => in_assembly(text[line]),
                };
                spills.extend(is_reload.map(|is_reload| Spill { line, is_reload, loop_depth: block.loops.len() }));
            }
        }
        spills
    }
}

/// Whether a line is a reload, if it is that or a spill.
fn in_machine_ir(line: &str) -> Option<bool> {
    if !line.contains("SI_") && !line.contains("%stack.") {
        return None;
    }
    let tokens = syntax::tokens(line);
    let opcode = tokens.iter().find(|token| token.class == Class::Opcode)?.text;
    if opcode.starts_with("SI_SPILL_") || opcode == "SI_RESTORE_S32_FROM_VGPR" {
        return Some(opcode.contains("RESTORE"));
    }
    // Once the frame is laid out, a spill is an access to a slot. Before that, a slot is a temporary's, and an operand too.
    let (operands, access) = line.split_once(" :: (")?;
    (access.contains("%stack.") && !operands.contains('%')).then(|| access.contains("load ("))
}

/// The comment is as in `4-byte Folded Spill`.
fn in_assembly(line: &str) -> Option<bool> {
    let (_, comment) = line.split_once("-byte ")?;
    match comment.trim_start_matches("Folded ").trim_end() {
        "Spill" => Some(false),
        "Reload" => Some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spill_is_told_from_another_access_to_the_stack() {
        let lines = [
            "  SI_SPILL_V32_SAVE %1:vgpr_32, %stack.1, $sgpr32, 0 :: (store (s32) into %stack.1, addrspace 5)",
            "  $sgpr4 = SI_RESTORE_S32_FROM_VGPR $vgpr3, 0",
            "  $vgpr0 = SCRATCH_LOAD_DWORD_ST 892, 0 :: (load (s32) from %stack.173, addrspace 5)",
            "  %2:vgpr_32 = SCRATCH_LOAD_DWORD_SADDR %stack.0, 0, 0 :: (load (s32) from %stack.0, addrspace 5)",
            "  $vgpr0 = SCRATCH_LOAD_DWORD_ST 8, 0 :: (load (s32) from %ir.array, addrspace 5)",
        ];
        assert_eq!(lines.map(in_machine_ir), [Some(false), Some(true), Some(true), None, None]);
        let lines = ["scratch_store_dword off, v0, off ; 4-byte Folded Spill", "scratch_load_dword v0, off, off"];
        assert_eq!(lines.map(in_assembly), [Some(false), None]);
    }
}
