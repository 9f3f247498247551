//! What an atomic update leaves in memory.

use super::{Env, Ty, float, integer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Update {
    Exchange,
    CompareExchange,
    Add,
    Subtract,
    SubtractFrom,
    And,
    Nand,
    Or,
    Xor,
    Min,
    Max,
    Minimum,
    Maximum,
    Increment,
    Decrement,
    SubtractIfEnough,
    SubtractSaturating,
}

impl Update {
    /// By its name in `atomicrmw`, in a buffer intrinsic or in a mnemonic. The flag says that the name makes it signed.
    pub fn named(name: &str) -> Option<(Self, bool)> {
        let update = match name {
            "xchg" | "swap" | "wrxchg" | "storexchg" => Self::Exchange,
            "cmpswap" | "cmpst" | "cmpstore" => Self::CompareExchange,
            "add" | "fadd" | "pk_add" => Self::Add,
            "sub" | "fsub" => Self::Subtract,
            "rsub" => Self::SubtractFrom,
            "and" => Self::And,
            "nand" => Self::Nand,
            "or" => Self::Or,
            "xor" => Self::Xor,
            "min" | "smin" | "umin" | "fmin" | "min_num" => Self::Min,
            "max" | "smax" | "umax" | "fmax" | "max_num" => Self::Max,
            "fminimum" => Self::Minimum,
            "fmaximum" => Self::Maximum,
            "inc" | "uinc_wrap" => Self::Increment,
            "dec" | "udec_wrap" => Self::Decrement,
            "cond_sub" | "usub_cond" => Self::SubtractIfEnough,
            "csub" | "sub_clamp" | "usub_sat" => Self::SubtractSaturating,
            _ => return None,
        };
        Some((update, matches!(name, "min" | "max" | "smin" | "smax")))
    }

    /// Whether several of them leave the same value in any order, rounding aside.
    pub fn commutes(self) -> bool {
        use Update::*;
        matches!(self, Add | Subtract | And | Or | Xor | Min | Max | Minimum | Maximum | SubtractSaturating)
    }

    pub fn apply(self, ty: Ty, old: u64, operand: u64, expected: u64) -> u64 {
        let run = |whole, real| {
            let op: super::Op = if ty.format().is_some() { real } else { whole };
            op.once(Env { ieee: false, ..Env::of(ty) }, [old, operand, 0])
        };
        ty.mask()
            & match self {
                Self::Exchange => operand,
                Self::CompareExchange if old == expected => operand,
                Self::CompareExchange => old,
                Self::Add => run(integer::ADD, float::ADD),
                Self::Subtract => run(integer::SUBTRACT, float::SUBTRACT),
                Self::SubtractFrom => operand.wrapping_sub(old),
                Self::And => old & operand,
                Self::Nand => !(old & operand),
                Self::Or => old | operand,
                Self::Xor => old ^ operand,
                Self::Min => run(integer::MIN, float::MIN),
                Self::Max => run(integer::MAX, float::MAX),
                Self::Minimum => run(integer::MIN, float::MINIMUM),
                Self::Maximum => run(integer::MAX, float::MAXIMUM),
                Self::Increment if old >= operand => 0,
                Self::Increment => old + 1,
                Self::Decrement if old == 0 || old > operand => operand,
                Self::Decrement => old - 1,
                Self::SubtractIfEnough => old.checked_sub(operand).unwrap_or(old),
                Self::SubtractSaturating => old.saturating_sub(operand),
            }
    }
}
