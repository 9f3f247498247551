//! The width and the register file of a virtual register, from its printed class or type.

use gcndbg_isa::RegisterFile::{self, Agpr, Sgpr, Vgpr};

/// How the names of register classes begin. The width comes next, and then any constraints, as in `sreg_64_xexec`. A class
/// that allows a VGPR among others counts as one.
const FILES: [(&str, RegisterFile); 11] = [
    ("agpr_", Agpr),
    ("areg_", Agpr),
    ("av_", Vgpr),
    ("ccr_sgpr_", Sgpr),
    ("gfx_ccr_sgpr_", Sgpr),
    ("sgpr_", Sgpr),
    ("sreg_", Sgpr),
    ("ttmp_", Sgpr),
    ("vgpr_", Vgpr),
    ("vreg_", Vgpr),
    ("vs_", Vgpr),
];

/// Of a class, or of one of GlobalISel's banks. `None` while the register has neither.
pub fn file(text: &str) -> Option<RegisterFile> {
    match text.split('(').next()? {
        // `vreg_1` is a lane mask.
        "sgpr" | "vcc" | "vreg_1" | "m0_class" => Some(Sgpr),
        "vgpr" => Some(Vgpr),
        "agpr" => Some(Agpr),
        class => FILES.iter().find(|(start, _)| class.starts_with(start)).map(|(_, file)| *file),
    }
}

/// Of text such as `vreg_64_align2`, `sgpr(s32)` or `_(<2 x p1>)`. A type counts before a class.
pub fn bits(text: &str) -> Option<u32> {
    if let Some((_, ty)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        return type_bits(ty);
    }
    if text == "m0_class" {
        return Some(32);
    }
    FILES
        .iter()
        .find_map(|(start, _)| text.strip_prefix(start)?.split('_').next()?.trim_start_matches("lo").parse().ok())
}

/// Of one of GlobalISel's types. Later releases tell integers from floats, as in `i32` and `bf16`.
pub fn type_bits(ty: &str) -> Option<u32> {
    if let Some((length, element)) = ty.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')?.split_once(" x ")) {
        return Some(length.parse::<u32>().ok()? * type_bits(element)?);
    }
    let (kind, number) = ty.split_at(ty.find(|each: char| each.is_ascii_digit())?);
    match (kind, number.parse().ok()?) {
        ("s" | "i" | "f" | "bf", bits) => Some(bits),
        // AMDGPUUsage has the width of each address space's pointers.
        ("p", 2 | 3 | 5 | 6) => Some(32),
        ("p", 7) => Some(160),
        ("p", 8) => Some(128),
        ("p", 9) => Some(192),
        ("p", _) => Some(64),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_width_is_read_or_else_unknown() {
        let widths = [
            "vreg_1",
            "sreg_32_xm0_xexec",
            "vgpr_lo16",
            "vgpr_32_lo128",
            "av_1024_align2",
            "sgpr_64(p3)",
            "_(<3 x f16>)",
        ];
        assert_eq!(widths.map(bits), [1, 32, 16, 32, 1024, 32, 48].map(Some));
        assert_eq!(["_", "sgpr", "xreg_64", "_(token)"].map(bits), [None; 4]);
    }
}
