//! The value of a symbol in an operand, under the relocation that its target flag names.

use crate::layout::LOCAL;
use crate::stages::builder::{Builder, Built};

#[derive(Clone, Copy)]
struct Relocation {
    base: Base,
    is_high_half: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Absolute,
    /// The symbol's distance from the operand.
    PcRelative,
    /// The distance of the symbol's entry in the global offset table.
    GotPcRelative,
}

impl Relocation {
    const NONE: Self = Self { base: Base::Absolute, is_high_half: false };

    fn named(target_flag: &str) -> Option<Self> {
        let (base, is_high_half) = match target_flag {
            "amdgpu-abs32-lo" | "amdgpu-abs64" => (Base::Absolute, false),
            "amdgpu-abs32-hi" => (Base::Absolute, true),
            "amdgpu-rel32-lo" | "amdgpu-rel64" => (Base::PcRelative, false),
            "amdgpu-rel32-hi" => (Base::PcRelative, true),
            "amdgpu-gotprel" | "amdgpu-gotprel32-lo" | "amdgpu-gotprel64" => (Base::GotPcRelative, false),
            "amdgpu-gotprel32-hi" => (Base::GotPcRelative, true),
            _ => return None,
        };
        Some(Self { base, is_high_half })
    }
}

impl Builder<'_> {
    /// `past_pc` is how far the operand lies past the last `s_getpc_b64`, which gives 0 in a stage.
    pub fn symbol(&self, name: &str, offset: i64, target_flags: u32, past_pc: u64) -> Built<u64> {
        let relocation = match self.machine.target_flags.get(&target_flags) {
            _ if target_flags == 0 => Some(Relocation::NONE),
            flag => flag.and_then(|flag| Relocation::named(flag)),
        };
        let Relocation { base, is_high_half } = relocation.ok_or_else(|| format!("this relocation of @{name}"))?;
        let address = match self.machine.addresses.get(name) {
            Some(address) => *address,
            None if base == Base::GotPcRelative => self.loaded.code.got_entry(name),
            None => self.address_of(name),
        };
        let address = address.ok_or_else(|| format!("the symbol @{name}"))?.wrapping_add_signed(offset);
        let value = if base == Base::Absolute { address } else { address.wrapping_sub(past_pc) };
        Ok(if is_high_half { value >> 32 } else { value })
    }

    /// An LDS variable that nothing has placed is dynamic LDS, which follows the others.
    fn address_of(&self, name: &str) -> Option<u64> {
        let placed =
            self.loaded.linked(name).map(|address| address as u64).or_else(|| self.loaded.code.address_of(name));
        let is_lds = self.program.symbol(name).is_ok_and(|symbol| symbol.space == LOCAL) || is_lowered_lds(name);
        placed.or(is_lds.then_some(self.loaded.launch_state.descriptor.group_segment_fixed_size))
    }
}

/// Whether `amdgpu-lower-module-lds` has made the variable, as it does `llvm.amdgcn.NAME.dynlds`.
fn is_lowered_lds(name: &str) -> bool {
    name.starts_with("llvm.amdgcn.") && matches!(name.rsplit_once('.'), Some((_, "lds" | "dynlds")))
}
