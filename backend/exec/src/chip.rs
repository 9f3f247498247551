//! What the machines need to know of a subtarget. It is read off the features that LLVM gives it.

use gcndbg_passes::ir::Subtarget;

use crate::ops::Format;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chip {
    /// 6 for gfx6, and so on.
    pub generation: u8,
    pub wave_size: usize,
    pub lds_bytes: u64,
    /// Whether the three work-item ids share v0.
    pub packs_ids: bool,
    /// Whether the hardware sets up the scratch base itself.
    pub architected_scratch: bool,
    /// Whether the stack is reached with scratch instructions, and not through a buffer.
    pub flat_stack: bool,
    /// Whether the workgroup ids arrive in ttmp7 and ttmp9.
    pub architected_ids: bool,
    /// Whether a d16 load clears the other half of its register, as `GCNSubtarget::d16PreservesUnusedBits` says it may.
    pub d16_clears: bool,
    /// Whether LLVM asks for more user SGPRs than it needs, to work around a bug.
    pub pads_user_registers: bool,
    /// The formats that `fp8` and `bf8` stand for.
    pub eight_bit_floats: [Format; 2],
}

impl Chip {
    /// `asked` is the function's `target-features`.
    pub fn new(subtarget: &Subtarget, asked: &str) -> Result<Self, String> {
        let has = |name: &str| subtarget.features.split(',').any(|feature| feature == name);
        let generations =
            [("gfx12", 12), ("gfx11", 11), ("gfx10", 10), ("gfx9", 9), ("volcanic-islands", 8), ("sea-islands", 7)];
        let generation = generations.into_iter().chain([("southern-islands", 6)]).find(|(name, _)| has(name));
        let (Some((_, generation)), false) = (generation, has("gfx1250-insts")) else {
            return Err(format!("gcndbg does not model {}", subtarget.cpu));
        };
        Ok(Self {
            generation,
            wave_size: if has("wavefrontsize32") { 32 } else { 64 },
            lds_bytes: if has("gfx950-insts") { 160 << 10 } else { 64 << 10 },
            packs_ids: has("packed-tid"),
            architected_scratch: has("architected-flat-scratch"),
            flat_stack: has("architected-flat-scratch") || (has("enable-flat-scratch") && has("flat-scratch-insts")),
            architected_ids: has("architected-sgprs"),
            d16_clears: has("sramecc-support") && !asked.contains("-sramecc"),
            pads_user_registers: has("user-sgpr-init16-bug") && has("wavefrontsize32"),
            eight_bit_floats: if has("gfx940-insts") && !has("gfx950-insts") {
                [Format::E4M3Fnuz, Format::E5M2Fnuz]
            } else {
                [Format::E4M3, Format::E5M2]
            },
        })
    }
}
