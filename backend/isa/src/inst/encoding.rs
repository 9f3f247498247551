//! How many bytes an instruction takes, and whether a subtarget can encode it at all.
//!
//! The check covers the encodings, the register files and the literals. It leaves the finer rules, such as the limit of
//! the constant bus and the alignment of register tuples, to LLVM's assembler.

use super::{DppControl, Inst, Operand, Role};
use crate::{Encoding, RegisterFile, RegisterRange, Semantics, Subtarget, feature};

/// The largest constant offset, in bytes, that SMRD holds without a literal.
const LARGEST_SMRD_OFFSET: i64 = 4 * 255;
/// The number of banks from which a VOPD instruction reads each of its sources.
const VOPD_BANKS: [usize; 3] = [4, 4, 2];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotEncodable {
    #[error("{subtarget} has no {what}")]
    Lacks { subtarget: &'static str, what: &'static str },
    #[error("a literal has only 32 bits")]
    WideLiteral,
}

impl Inst {
    /// The text does not tell a VOPD3 instruction from a VOPD one. It takes 4 bytes more.
    pub fn size(&self, subtarget: &Subtarget) -> u64 {
        use Encoding::*;
        let is_smrd = self.encoding == SMEM && subtarget.has(feature::SMRD);
        let dwords = match self.encoding {
            SOP1 | SOP2 | SOPC | SOPK | SOPP | VOP1 | VOP2 | VOPC => 1,
            SMEM if is_smrd => 1 + u64::from(self.modifiers.offset > LARGEST_SMRD_OFFSET),
            // The scales travel in a second instruction, which is joined to the first.
            VOP3P if matches!(self.opcode.semantics, Semantics::Matrix(shape) if shape.scale_block.is_some()) => 4,
            MUBUF | FLAT if subtarget.has(feature::VMEM_96_BITS) => 3,
            // An image's further coordinates take a byte each, if they are listed.
            MUBUF => {
                let addresses = self.operands.iter().filter(|operand| operand.role == Role::Vaddr).count() as u64;
                2 + addresses.saturating_sub(1).div_ceil(4)
            }
            SMEM | VOP3 | VOP3P | VOPD | SDWA | DS | FLAT => 2,
        };
        let has_wide_literal = self.sources().any(|source| source.needs_wide_literal(subtarget));
        let literal = u64::from(self.has_literal(subtarget)) + u64::from(has_wide_literal);
        4 * (dwords + u64::from(self.modifiers.dpp.is_some()) + literal)
    }

    pub fn check_encodable(&self, subtarget: &Subtarget) -> Result<(), NotEncodable> {
        let is_vop3 = matches!(self.encoding, Encoding::VOP3 | Encoding::VOP3P);
        let dpp = self.modifiers.dpp.map(|dpp| dpp.control);
        let has_agpr = self.operands.iter().filter_map(Operand::registers).any(|each| each.file == RegisterFile::Agpr);
        let is_high =
            |range: RegisterRange| !range.is_scalar() && range.first + range.count > RegisterRange::VECTOR_FILE_SIZE;
        let has_high_vgpr = self.operands.iter().filter_map(Operand::registers).any(is_high);
        let needs = [
            (self.encoding == Encoding::SDWA, feature::SDWA, "SDWA"),
            (dpp.is_some(), feature::DPP, "DPP"),
            (matches!(dpp, Some(DppControl::Dpp8(_))), feature::DPP8, "DPP8"),
            (dpp.is_some() && is_vop3, feature::VOP3_DPP, "DPP in VOP3"),
            (is_vop3 && self.has_literal(subtarget), feature::VOP3_LITERAL, "literals in VOP3"),
            (has_agpr, feature::AGPRS, "AGPRs"),
            (has_high_vgpr, feature::VGPR_MSBS, "VGPRs past v255"),
        ];
        if let Some((.., what)) = needs.into_iter().find(|(applies, feature, _)| *applies && !subtarget.has(*feature)) {
            return Err(NotEncodable::Lacks { subtarget: subtarget.name, what });
        }
        if self.halves().flat_map(Self::sources).any(|source| source.is_too_wide(subtarget)) {
            return Err(NotEncodable::WideLiteral);
        }
        Ok(())
    }

    /// Whether this is a VOPD instruction whose halves read no two VGPRs from one bank, as the subtarget counts them.
    pub fn is_vopd_without_bank_conflict(&self, subtarget: &Subtarget) -> bool {
        let Some(other) = &self.dual else { return false };
        (0..).zip(VOPD_BANKS).all(|(position, banks)| {
            let vgpr = |half: &Self| half.registers(Role::Src(position)).filter(|each| each.file == RegisterFile::Vgpr);
            match (vgpr(self), vgpr(other)) {
                (Some(x), Some(y)) if x == y => subtarget.has(feature::VOPD_SHARES_SOURCES),
                (Some(x), Some(y)) => x.first % banks != y.first % banks,
                _ => true,
            }
        })
    }
}
