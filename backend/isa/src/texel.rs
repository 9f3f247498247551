//! What format, typed and image instructions say of their texels: the format in memory, and the shape of an image.
//!
//! The numbers of the formats are those of AMD's rocjitsu.

use crate::{Subtarget, feature};

use NumberFormat::*;

/// How an opcode finds its texels and their format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TexelForm {
    /// In a buffer, with the resource's format, as in `buffer_load_format_x`.
    Format,
    /// In a buffer, with the instruction's format, as in `tbuffer_load_format_x`.
    Typed,
    Image,
    /// Its last coordinate is the mip level.
    ImageMip,
    /// `image_get_resinfo`, which takes a mip level and gives the image's sizes.
    ImageSizes,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TexelFormat {
    /// The bits of each channel, from the lowest up. Those that it lacks have none.
    pub widths: [u8; 4],
    pub number: NumberFormat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NumberFormat {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

/// Cubes and multisampled images are left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageDim {
    D1,
    D2,
    D3,
    D1Array,
    D2Array,
}

/// The modifiers of those instructions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TexelModifiers {
    /// That of a typed access.
    pub format: Option<TexelFormat>,
    /// The components that it moves.
    pub dmask: u8,
    /// Before gfx10, the resource's type and `da` say this.
    pub dim: Option<ImageDim>,
    pub da: bool,
    /// Whether the coordinates, and the components, have 16 bits.
    pub a16: bool,
    pub d16: bool,
    /// Whether a load writes one more dword, which says if its page was missing.
    pub tfe: bool,
}

/// Each with its name in the assembly, and its NUM_FORMAT before gfx10.
const NUMBER_FORMATS: [(NumberFormat, &str, u64); 7] = [
    (Unorm, "UNORM", 0),
    (Snorm, "SNORM", 1),
    (Uscaled, "USCALED", 2),
    (Sscaled, "SSCALED", 3),
    (Uint, "UINT", 4),
    (Sint, "SINT", 5),
    (Float, "FLOAT", 7),
];

const ANY: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const FIXED: &[NumberFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const DWORDS: &[NumberFormat] = &[Uint, Sint, Float];

/// The widths of each DATA_FORMAT from 1 on, with the number formats that gfx10, and then gfx11, count for it.
const DATA_FORMATS: [([u8; 4], [&[NumberFormat]; 2]); 14] = [
    ([8, 0, 0, 0], [FIXED; 2]),
    ([16, 0, 0, 0], [ANY; 2]),
    ([8, 8, 0, 0], [FIXED; 2]),
    ([32, 0, 0, 0], [DWORDS; 2]),
    ([16, 16, 0, 0], [ANY; 2]),
    ([11, 11, 10, 0], [ANY, &[Float]]),
    ([10, 11, 11, 0], [ANY, &[Float]]),
    ([2, 10, 10, 10], [FIXED, &[Unorm, Snorm, Uint, Sint]]),
    ([10, 10, 10, 2], [FIXED; 2]),
    ([8, 8, 8, 8], [FIXED; 2]),
    ([32, 32, 0, 0], [DWORDS; 2]),
    ([16, 16, 16, 16], [ANY; 2]),
    ([32, 32, 32, 0], [DWORDS; 2]),
    ([32, 32, 32, 32], [DWORDS; 2]),
];

impl TexelFormat {
    /// From gfx10 on the id is the unified FORMAT. Before that, it is `DATA_FORMAT | NUM_FORMAT << 4`.
    pub fn with_id(id: u64, subtarget: &Subtarget) -> Option<Self> {
        if !subtarget.has(feature::GFX10_UP) {
            let &(widths, _) = DATA_FORMATS.get((id as usize % 16).checked_sub(1)?)?;
            let &(number, ..) = NUMBER_FORMATS.iter().find(|(.., own)| *own == id >> 4)?;
            return Some(Self { widths, number });
        }
        let generation = usize::from(subtarget.has(feature::GFX11_UP));
        let of_widths = |&(widths, numbers): &([u8; 4], [&'static [NumberFormat]; 2])| {
            numbers[generation].iter().map(move |&number| Self { widths, number })
        };
        DATA_FORMATS.iter().flat_map(of_widths).nth((id as usize).checked_sub(1)?)
    }

    pub fn id(self, subtarget: &Subtarget) -> Option<u64> {
        (1..128).find(|&id| Self::with_id(id, subtarget) == Some(self))
    }

    /// From the assembly's words, such as `2_10_10_10` and `UNORM`. Those have the highest channel first.
    pub(crate) fn named(widths: &str, number: &str) -> Option<Self> {
        let mut parts = widths.rsplit('_').map(str::parse::<u8>).collect::<Result<Vec<_>, _>>().ok()?;
        parts.resize(parts.len().max(4), 0);
        let &(widths, _) = DATA_FORMATS.iter().find(|(own, _)| own[..] == parts)?;
        let &(number, ..) = NUMBER_FORMATS.iter().find(|(_, name, _)| *name == number)?;
        Some(Self { widths, number })
    }

    pub fn channels(self) -> usize {
        self.widths.iter().filter(|&&width| width > 0).count()
    }

    pub fn bytes(self) -> usize {
        self.widths.iter().map(|&width| usize::from(width)).sum::<usize>() / 8
    }
}

impl ImageDim {
    /// Each with the end of its name in the assembly. Intrinsics have that in lower case, with no underscore.
    pub const NAMES: [(Self, &str); 5] = [
        (Self::D1, "1D"),
        (Self::D2, "2D"),
        (Self::D3, "3D"),
        (Self::D1Array, "1D_ARRAY"),
        (Self::D2Array, "2D_ARRAY"),
    ];

    /// The axis of each coordinate, with 0 for x. An array's layer counts as z.
    pub fn axes(self) -> &'static [usize] {
        match self {
            Self::D1 => &[0],
            Self::D2 => &[0, 1],
            Self::D1Array => &[0, 2],
            Self::D3 | Self::D2Array => &[0, 1, 2],
        }
    }

    /// The shape of one layer, or with `is_array` that of an array of those.
    pub fn layered(self, is_array: bool) -> Self {
        match (self, is_array) {
            (Self::D1 | Self::D1Array, false) => Self::D1,
            (Self::D1 | Self::D1Array, true) => Self::D1Array,
            (Self::D2 | Self::D2Array, false) => Self::D2,
            (Self::D2 | Self::D2Array, true) => Self::D2Array,
            (Self::D3, _) => Self::D3,
        }
    }
}
