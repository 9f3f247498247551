//! The processors that gcndbg models, by the names that `-mcpu` takes.

use self::Family::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// Processors that have the same instructions. The order lets most [features](crate::feature) be a range of families.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Gfx600,
    Gfx700,
    Gfx801,
    Gfx9Generic,
    Gfx900,
    Gfx904,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx94Generic,
    Gfx942,
    Gfx950,
    Gfx1010,
    Gfx1011,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
    Gfx1250,
}

impl Family {
    pub fn generation(self) -> Generation {
        match self {
            Gfx600 => Generation::Gfx6,
            Gfx700 => Generation::Gfx7,
            Gfx801 => Generation::Gfx8,
            Gfx9Generic | Gfx900 | Gfx904 | Gfx906 | Gfx908 | Gfx90a | Gfx94Generic | Gfx942 | Gfx950 => {
                Generation::Gfx9
            }
            Gfx1010 | Gfx1011 | Gfx1030 => Generation::Gfx10,
            Gfx1100 | Gfx1150 => Generation::Gfx11,
            Gfx1200 | Gfx1250 => Generation::Gfx12,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    /// Its `EF_AMDGPU_MACH` in the header of a code object.
    pub mach: u8,
    /// `None` for a processor whose code objects are recognized, but whose instructions are not modelled.
    pub family: Option<Family>,
    aliases: &'static [&'static str],
}

impl Processor {
    pub fn all() -> &'static [Self] {
        PROCESSORS
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name == name || processor.aliases.contains(&name))
    }

    pub fn with_mach(mach: u8) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.mach == mach)
    }
}

const fn row(name: &'static str, mach: u8, family: Family, aliases: &'static [&'static str]) -> Processor {
    Processor { name, mach, family: Some(family), aliases }
}

const fn unmodelled(name: &'static str, mach: u8) -> Processor {
    Processor { name, mach, family: None, aliases: &[] }
}

const PROCESSORS: &[Processor] = &[
    row("gfx600", 0x20, Gfx600, &["tahiti"]),
    row("gfx601", 0x21, Gfx600, &["pitcairn", "verde"]),
    row("gfx602", 0x3a, Gfx600, &["hainan", "oland"]),
    row("gfx700", 0x22, Gfx700, &["kaveri"]),
    row("gfx701", 0x23, Gfx700, &["hawaii"]),
    row("gfx702", 0x24, Gfx700, &[]),
    row("gfx703", 0x25, Gfx700, &["kabini", "mullins"]),
    row("gfx704", 0x26, Gfx700, &["bonaire"]),
    row("gfx705", 0x3b, Gfx700, &[]),
    row("gfx801", 0x28, Gfx801, &["carrizo"]),
    row("gfx802", 0x29, Gfx801, &["iceland", "tonga"]),
    row("gfx803", 0x2a, Gfx801, &["fiji", "polaris10", "polaris11"]),
    row("gfx805", 0x3c, Gfx801, &["tongapro"]),
    row("gfx810", 0x2b, Gfx801, &["stoney"]),
    row("gfx9-generic", 0x51, Gfx9Generic, &[]),
    row("gfx900", 0x2c, Gfx900, &[]),
    row("gfx902", 0x2d, Gfx900, &[]),
    row("gfx904", 0x2e, Gfx904, &[]),
    row("gfx906", 0x2f, Gfx906, &[]),
    row("gfx908", 0x30, Gfx908, &[]),
    row("gfx909", 0x31, Gfx900, &[]),
    row("gfx90a", 0x3f, Gfx90a, &[]),
    row("gfx90c", 0x32, Gfx900, &[]),
    row("gfx9-4-generic", 0x5f, Gfx94Generic, &[]),
    row("gfx942", 0x4c, Gfx942, &[]),
    row("gfx950", 0x4f, Gfx950, &[]),
    row("gfx10-1-generic", 0x52, Gfx1010, &[]),
    row("gfx1010", 0x33, Gfx1010, &[]),
    row("gfx1011", 0x34, Gfx1011, &[]),
    row("gfx1012", 0x35, Gfx1011, &[]),
    row("gfx1013", 0x42, Gfx1010, &[]),
    row("gfx10-3-generic", 0x53, Gfx1030, &[]),
    row("gfx1030", 0x36, Gfx1030, &[]),
    row("gfx1031", 0x37, Gfx1030, &[]),
    row("gfx1032", 0x38, Gfx1030, &[]),
    row("gfx1033", 0x39, Gfx1030, &[]),
    row("gfx1034", 0x3e, Gfx1030, &[]),
    row("gfx1035", 0x3d, Gfx1030, &[]),
    row("gfx1036", 0x45, Gfx1030, &[]),
    row("gfx11-generic", 0x54, Gfx1100, &[]),
    row("gfx1100", 0x41, Gfx1100, &[]),
    row("gfx1101", 0x46, Gfx1100, &[]),
    row("gfx1102", 0x47, Gfx1100, &[]),
    row("gfx1103", 0x44, Gfx1100, &[]),
    row("gfx1150", 0x43, Gfx1150, &[]),
    row("gfx1151", 0x4a, Gfx1150, &[]),
    row("gfx1152", 0x55, Gfx1150, &[]),
    row("gfx1153", 0x58, Gfx1150, &[]),
    row("gfx12-generic", 0x59, Gfx1200, &[]),
    row("gfx1200", 0x48, Gfx1200, &[]),
    row("gfx1201", 0x4e, Gfx1200, &[]),
    row("gfx1250", 0x49, Gfx1250, &[]),
    unmodelled("gfx1251", 0x5a),
];
