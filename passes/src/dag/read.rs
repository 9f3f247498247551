//! Reads LLVM's names of value types, and of the few kinds of node that a DAG's own code must tell apart.

use super::Node;
use crate::ir::Type;

/// The type with a name such as `i32` or `v2bf16`. Chains, glue and the like have none.
pub fn value_type(name: &str) -> Option<Type> {
    if let Some(rest) = name.strip_prefix('v') {
        let (length, element) = rest.split_at(rest.find(char::is_alphabetic)?);
        return Some(Type::Vector(length.parse().ok()?, value_type(element)?.into()));
    }
    Some(match name {
        // A register of a class that has no type. It is widened once its class is known.
        "Untyped" => Type::Integer(32),
        "f16" => Type::Half,
        "bf16" => Type::Bfloat,
        "f32" => Type::Float,
        "f64" => Type::Double,
        _ => Type::Integer(name.strip_prefix('i')?.parse().ok()?),
    })
}

/// The width of a value type. Chains, glue and the like have none.
pub fn value_bits(name: &str) -> Option<u32> {
    Some(Dimensions::of(name).bits()).filter(|&bits| bits > 0)
}

/// What the operands of a generic node must be like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TypeRule {
    /// This many operands, each of the result's type.
    SameAsResult(usize),
    /// This many operands, of which the first has the result's type.
    FirstAsResult(usize),
    Select,
    Vselect,
    Setcc,
    ExtractVectorElt,
    BuildVector,
    Bitcast,
    Truncate,
    Extend,
}

impl Node {
    /// Whether it calls an intrinsic. It then goes by the intrinsic's name, and has its number as an operand.
    pub fn is_intrinsic(&self) -> bool {
        self.opcode.starts_with("llvm.")
    }

    pub fn is_integer_constant(&self) -> bool {
        matches!(self.opcode.as_str(), "Constant" | "OpaqueConstant" | "TargetConstant" | "OpaqueTargetConstant")
    }

    /// Whether it is a constant that selection leaves as an immediate operand.
    pub fn is_target_constant(&self) -> bool {
        matches!(self.opcode.as_str(), "TargetConstant" | "OpaqueTargetConstant" | "TargetConstantFP")
    }

    pub(super) fn type_rule(&self) -> Option<TypeRule> {
        Some(match self.opcode.as_str() {
            "fneg" | "fabs" | "fsqrt" | "fcanonicalize" | "freeze" => TypeRule::SameAsResult(1),
            "abs" | "bswap" | "bitreverse" | "ctpop" | "ctlz" | "cttz" => TypeRule::SameAsResult(1),
            "add" | "sub" | "mul" | "and" | "or" | "xor" | "mulhs" | "mulhu" => TypeRule::SameAsResult(2),
            "sdiv" | "udiv" | "srem" | "urem" | "smin" | "smax" | "umin" | "umax" => TypeRule::SameAsResult(2),
            "uaddsat" | "usubsat" | "saddsat" | "ssubsat" => TypeRule::SameAsResult(2),
            "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fminnum" | "fmaxnum" => TypeRule::SameAsResult(2),
            "fma" | "fmad" => TypeRule::SameAsResult(3),
            "shl" | "srl" | "sra" | "rotl" | "rotr" => TypeRule::FirstAsResult(2),
            "insert_vector_elt" => TypeRule::FirstAsResult(3),
            "select" => TypeRule::Select,
            "vselect" => TypeRule::Vselect,
            "setcc" => TypeRule::Setcc,
            "extract_vector_elt" => TypeRule::ExtractVectorElt,
            "BUILD_VECTOR" => TypeRule::BuildVector,
            "bitcast" => TypeRule::Bitcast,
            "truncate" => TypeRule::Truncate,
            "zero_extend" | "sign_extend" | "any_extend" => TypeRule::Extend,
            _ => return None,
        })
    }
}

/// The size of a value type. This reads all of LLVM's, of which [`value_type`] has only those that can be run.
#[derive(Clone, Copy)]
pub(super) struct Dimensions {
    /// The number of elements, which is 0 for a scalar.
    pub length: u32,
    pub element_bits: u32,
}

impl Dimensions {
    pub fn of(ty: &str) -> Self {
        let vector = ty.strip_prefix('v').and_then(|rest| Some(rest.split_at(rest.find(['i', 'f', 'b'])?)));
        let (length, element) = vector.unwrap_or(("0", ty));
        let element_bits = element.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
        Self { length: length.parse().unwrap_or(0), element_bits }
    }

    pub fn bits(self) -> u32 {
        self.length.max(1) * self.element_bits
    }
}
