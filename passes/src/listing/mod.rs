//! What can be read off a printed program: its control flow, its register pressure and its spills.
//!
//! All of it comes from the text that LLVM prints, so it is the same for any compiler, for a log and for shipped assembly.
//! Lines are counted from 0.

mod abridge;
mod accesses;
mod blocks;
mod cfg;
mod pressure;
mod spills;

pub use abridge::Abridged;
pub use cfg::{Block, Cfg};
pub use pressure::{LiveValue, Liveness, Pressure};
pub use spills::Spill;

use crate::Snapshot;

#[derive(Debug, Clone)]
pub struct Listing {
    pub notation: Notation,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Ir,
    MachineIr,
    Assembly,
}

impl Listing {
    pub fn of_assembly(text: impl Into<String>) -> Self {
        Self { notation: Notation::Assembly, text: text.into() }
    }
}

impl From<&Snapshot> for Listing {
    fn from(snapshot: &Snapshot) -> Self {
        let notation = if snapshot.machine { Notation::MachineIr } else { Notation::Ir };
        Self { notation, text: snapshot.listing.clone() }
    }
}
