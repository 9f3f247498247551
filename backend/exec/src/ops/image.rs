//! Addresses through an image resource, the 256-bit descriptor that AMD's manuals call T#.
//!
//! Only linear images of one mip level are modelled, in which rows and then slices follow each other. Outside the image, a
//! load gives 0 and a store does nothing.
//!
//! The fields for gfx9, gfx11 and gfx12 are those of AMD's rocjitsu, and the others those of the ROCm runtime's image library.

use std::ops::Range;

use gcndbg_isa::{ImageDim, Subtarget, TexelFormat, feature};

use super::texel::IN_ORDER;

pub const DWORDS: usize = 8;

/// The bits of the fields that all generations share. The base counts in units of 256 bytes.
const BASE_ADDRESS: Range<usize> = 0..40;
const DST_SEL: Range<usize> = 96..108;
const TILING: Range<usize> = 116..121;
const TYPE: Range<usize> = 124..128;
const DEPTH: Range<usize> = 128..141;
const BASE_UNIT: u64 = 256;

const TYPES: [(u64, ImageDim); 5] =
    [(8, ImageDim::D1), (9, ImageDim::D2), (10, ImageDim::D3), (12, ImageDim::D1Array), (13, ImageDim::D2Array)];

/// The bits of the other fields on one generation. Each size is one less than it counts.
struct Layout {
    /// Before gfx10, its low six bits are DATA_FORMAT and the others NUM_FORMAT.
    format: Range<usize>,
    width: Range<usize>,
    height: Range<usize>,
    last_level: Range<usize>,
    base_array: Range<usize>,
    pitch: Pitch,
    /// The value of the tiling field for a linear image.
    linear: u64,
}

enum Pitch {
    Field(Range<usize>),
    /// A row is rounded up to this many bytes.
    Aligned(u64),
}

const GFX6: Layout = Layout {
    format: 52..62,
    width: 64..78,
    height: 78..92,
    last_level: 112..116,
    base_array: 160..173,
    pitch: Pitch::Field(141..155),
    linear: 8,
};
const GFX9: Layout = Layout { pitch: Pitch::Field(141..157), linear: 0, ..GFX6 };
const GFX10: Layout =
    Layout { format: 52..61, width: 62..76, base_array: 144..157, pitch: Pitch::Aligned(256), ..GFX9 };
const GFX11: Layout = Layout { format: 52..60, ..GFX10 };
const GFX12: Layout =
    Layout { format: 49..57, width: 62..78, height: 78..94, last_level: 111..116, pitch: Pitch::Aligned(128), ..GFX10 };

#[derive(Clone, Copy)]
pub struct Image {
    pub base: u64,
    pub dim: ImageDim,
    pub format: TexelFormat,
    pub selects: u64,
    /// In texels. The last counts slices or layers.
    pub sizes: [u64; 3],
    row_bytes: u64,
}

impl Layout {
    fn of(subtarget: &Subtarget) -> Self {
        let newer = [(feature::GFX12, GFX12), (feature::GFX11, GFX11), (feature::GFX10, GFX10), (feature::GFX9, GFX9)];
        newer.into_iter().find(|(generation, _)| subtarget.has(*generation)).map_or(GFX6, |(_, layout)| layout)
    }
}

impl Image {
    /// An error names what is not modelled.
    pub fn new(dwords: [u32; DWORDS], subtarget: &Subtarget) -> Result<Self, &'static str> {
        let field =
            |bits: Range<usize>| bits.rfold(0, |value, bit| value << 1 | u64::from(dwords[bit / 32] >> (bit % 32) & 1));
        let layout = Layout::of(subtarget);
        let &(_, dim) = TYPES.iter().find(|(number, _)| *number == field(TYPE)).ok_or("this type of image")?;
        if field(TILING) != layout.linear || field(layout.last_level) != 0 || field(layout.base_array) != 0 {
            return Err("an image that is tiled, has mip levels or is a part of an array");
        }
        let id = match field(layout.format) {
            unified if subtarget.has(feature::GFX10_UP) => Some(unified),
            both => (both % 64 < 16).then_some((both % 64) | (both / 64) << 4),
        };
        let format = id.and_then(|id| TexelFormat::with_id(id, subtarget)).ok_or("this format of an image")?;
        let stated = [layout.width, layout.height, DEPTH].map(|bits| field(bits) + 1);
        let sizes = std::array::from_fn(|axis| if dim.axes().contains(&axis) { stated[axis] } else { 1 });
        let texel_bytes = format.bytes() as u64;
        let row_bytes = match layout.pitch {
            Pitch::Field(bits) => (field(bits) + 1) * texel_bytes,
            // A flat image has its pitch in the place of a depth.
            Pitch::Aligned(_) if dim == ImageDim::D2 && stated[2] > 1 => stated[2] * texel_bytes,
            Pitch::Aligned(bytes) => (stated[0] * texel_bytes).next_multiple_of(bytes),
        };
        Ok(Self { base: field(BASE_ADDRESS) * BASE_UNIT, dim, format, selects: field(DST_SEL), sizes, row_bytes })
    }

    /// The resource of an image whose rows are multiples of 256 bytes, with its channels in order.
    pub fn resource(
        base: u64,
        dim: ImageDim,
        format: TexelFormat,
        sizes: [u64; 3],
        subtarget: &Subtarget,
    ) -> [u32; DWORDS] {
        let mut dwords = [0; DWORDS];
        let mut set = |bits: Range<usize>, value: u64| {
            bits.zip(0..).for_each(|(bit, from)| dwords[bit / 32] |= ((value >> from & 1) as u32) << (bit % 32));
        };
        let layout = Layout::of(subtarget);
        let id = format.id(subtarget).unwrap_or_default();
        set(BASE_ADDRESS, base / BASE_UNIT);
        set(layout.format, if subtarget.has(feature::GFX10_UP) { id } else { (id % 16) | (id / 16) << 6 });
        set(DST_SEL, IN_ORDER);
        set(TILING, layout.linear);
        set(TYPE, TYPES.iter().find(|(_, own)| *own == dim).map_or(0, |(number, _)| *number));
        for (axis, bits) in [layout.width, layout.height, DEPTH].into_iter().enumerate() {
            set(bits, if dim.axes().contains(&axis) { sizes[axis] - 1 } else { 0 });
        }
        if let Pitch::Field(bits) = layout.pitch {
            set(bits, sizes[0] - 1);
        }
        dwords
    }

    /// The address of a texel, unless it lies outside. `coordinates` are those of `dim`, and then perhaps the mip level.
    pub fn address(&self, dim: ImageDim, coordinates: &[u32]) -> Result<Option<u64>, &'static str> {
        if dim.layered(false) != self.dim.layered(false) {
            return Err("an access to an image of other dimensions");
        }
        let (within, level) = coordinates.split_at(dim.axes().len());
        let mut at = [0; 3];
        dim.axes().iter().zip(within).for_each(|(&axis, &coordinate)| at[axis] = u64::from(coordinate));
        let is_inside = level.iter().all(|&level| level == 0) && (0..3).all(|axis| at[axis] < self.sizes[axis]);
        let row = at[2] * self.sizes[1] + at[1];
        Ok(is_inside.then(|| self.base + row * self.row_bytes + at[0] * self.format.bytes() as u64))
    }

    /// One component of what `image_get_resinfo` gives: a size, or last the number of mip levels.
    pub fn size(&self, component: usize, level: u32) -> u32 {
        let axis = self.dim.axes().get(component);
        match (level, component) {
            (_, 3) => 1,
            (0, _) => axis.map_or(1, |&axis| self.sizes[axis] as u32),
            _ => 0,
        }
    }
}
