//! The promises that an IR instruction, a node or a machine instruction makes about its values.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// The bits are those of LLVM's `SDNodeFlags`, and they are declared in the order in which LLVM prints them.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Flags: u32 {
        const NUW = 1 << 0;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const SAMESIGN = 1 << 14;
        const INBOUNDS = 1 << 15;
        const NNEG = 1 << 4;
        const NNAN = 1 << 5;
        const NINF = 1 << 6;
        const NSZ = 1 << 7;
        const ARCP = 1 << 8;
        const CONTRACT = 1 << 9;
        const AFN = 1 << 10;
        const REASSOC = 1 << 11;
        const NOFPEXCEPT = 1 << 12;
        const UNPREDICTABLE = 1 << 13;
        /// Only IR and machine IR have this one.
        const NUSW = 1 << 16;
    }
}

impl Flags {
    /// The flag that LLVM spells in this way.
    pub fn named(word: &str) -> Option<Self> {
        Self::from_name(&word.to_ascii_uppercase())
    }

    /// The flags as LLVM spells them.
    pub fn words(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_ascii_lowercase())
    }
}
