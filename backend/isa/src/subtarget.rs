//! A processor together with the settings that change what its code does.

use crate::feature::{self, Feature};
use crate::processor::{Family, Generation, Processor};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Subtarget {
    /// The processor's name, as in `gfx942`.
    pub name: &'static str,
    pub family: Family,
    pub wave_size: usize,
    /// Whether SRAM ECC may be on. A d16 load then clears the other half of its register.
    pub sramecc: bool,
    /// Whether the stack is reached with scratch instructions, and not through a buffer resource.
    pub flat_scratch: bool,
    /// Whether the workgroup ids arrive in trap temporaries.
    pub architected_sgprs: bool,
    /// Whether the compiler asks for more user SGPRs than it needs, to work around a fault of the processor.
    pub pads_user_sgprs: bool,
    /// Whether a workgroup may be split over compute units. It then has no LDS.
    pub tgsplit: bool,
    /// Whether a workgroup is kept on one compute unit of a workgroup processor.
    pub cumode: bool,
}

impl Subtarget {
    /// The processor with its default settings, or `None` if it is not modelled.
    pub fn named(processor: &str) -> Option<Self> {
        Self::of(Processor::named(processor)?)
    }

    pub fn of(processor: &Processor) -> Option<Self> {
        let family = processor.family?;
        Some(Self {
            name: processor.name,
            family,
            wave_size: if feature::WAVE32.includes(family) { 32 } else { 64 },
            sramecc: feature::SRAMECC.includes(family),
            flat_scratch: feature::ARCHITECTED_FLAT_SCRATCH.includes(family),
            architected_sgprs: feature::ARCHITECTED_SGPRS.includes(family),
            pads_user_sgprs: false,
            tgsplit: false,
            cumode: false,
        })
    }

    #[inline(always)]
    pub fn has(&self, feature: Feature) -> bool {
        feature.includes(self.family)
    }

    pub fn generation(&self) -> Generation {
        self.family.generation()
    }

    /// How many SGPRs hold a bit for each lane.
    pub(crate) fn lane_mask_sgprs(&self) -> usize {
        self.wave_size / 32
    }

    /// The most LDS that one workgroup can have.
    pub fn lds_bytes(&self) -> u64 {
        match self.family {
            Family::Gfx950 => 160 << 10,
            Family::Gfx1250 => 320 << 10,
            _ => 64 << 10,
        }
    }
}
