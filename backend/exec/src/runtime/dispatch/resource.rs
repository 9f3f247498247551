//! The buffer resources, buffer fat pointers and image resources that a host makes for a kernel.

use std::ops::Range;

use fastrand::Rng;
use gcndbg_isa::{ImageDim, NumberFormat, Subtarget, TexelFormat, feature};

use crate::ops::buffer::{self, wide};
use crate::ops::image::Image;
use crate::runtime::kernel::Kernel;

/// The last dword of a raw buffer's resource, as AMD's Composable Kernel sets it: a 32-bit format, and from gfx10 on the
/// range check in bytes.
const RAW_FLAGS_GFX6: u32 = 0x0002_0000;
const RAW_FLAGS_GFX10: u32 = 0x3101_4000;
const RAW_FLAGS_GFX11: u32 = 0x3100_4000;

/// The sizes of generated buffers. The small one leaves some accesses out of range.
const GENERATED_BYTES: [i64; 3] = [1 << 19, 200, 1 << 19];

/// The stride of a buffer that is only indexed, and the format of one whose data is converted.
const STRIDE: u64 = 64;
const FOUR_FLOATS: TexelFormat = TexelFormat { widths: [32; 4], number: NumberFormat::Float };

/// Each size differs, so that code which mixes up two coordinates is wrong.
const IMAGE_SIZES: [u64; 3] = [256, 96, 48];
/// An image has one of these, unless atomics work on it. With an integer format, LLVM may not fold a conversion into a load.
const IMAGE_FORMATS: [TexelFormat; 4] = [
    FOUR_FLOATS,
    TexelFormat { widths: [8; 4], number: NumberFormat::Unorm },
    FOUR_FLOATS,
    TexelFormat { widths: [16; 4], number: NumberFormat::Float },
];

/// How a kernel uses its buffer resources, where a raw one would not do.
#[derive(Debug, Clone, Copy, Default)]
pub struct BufferUse {
    /// All its accesses have an index, which a stride of 0 would hide.
    pub is_indexed: bool,
    pub is_formatted: bool,
}

/// The forms in which IR holds a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResourceKind {
    /// The 128 bits alone: a `ptr addrspace(8)`, or the `<4 x i32>` of the older intrinsics.
    Plain,
    /// A `ptr addrspace(7)`, in which a 32-bit offset comes first.
    FatPointer,
    /// The 256 bits of an image. One for atomics has their size.
    Image { dim: ImageDim, atomic_bytes: Option<u8> },
}

impl ResourceKind {
    /// The bytes of a value that leads to `address`, in a buffer with these bounds around it.
    ///
    /// A plain resource has no offset, so its buffer begins at `address`. An image has sizes of its own.
    pub fn encode(self, address: u64, bounds: Range<i64>, kernel: &Kernel) -> Vec<u8> {
        let subtarget = &kernel.subtarget;
        match self {
            Self::Plain => plain(address, bounds.end, kernel).into_iter().flat_map(u64::to_le_bytes).collect(),
            Self::FatPointer => {
                let offset = -bounds.start;
                let resource = raw(address - offset as u64, bounds.end + offset, subtarget);
                (offset as u32)
                    .to_le_bytes()
                    .into_iter()
                    .chain(resource.into_iter().flat_map(u64::to_le_bytes))
                    .collect()
            }
            Self::Image { dim, atomic_bytes } => {
                let format = match atomic_bytes {
                    Some(bytes) => {
                        TexelFormat { widths: [32, if bytes > 4 { 32 } else { 0 }, 0, 0], number: NumberFormat::Uint }
                    }
                    None => *Rng::with_seed(address).choice(&IMAGE_FORMATS).expect("there are some"),
                };
                Image::resource(address, dim, format, IMAGE_SIZES, subtarget)
                    .into_iter()
                    .flat_map(u32::to_le_bytes)
                    .collect()
            }
        }
    }

    /// The size of the resource itself.
    pub fn bits(self) -> u64 {
        if let Self::Image { .. } = self { 256 } else { 128 }
    }

    /// The bounds of a generated buffer. They cannot grow to fit, since the resource states them.
    ///
    /// A fat pointer points `align` bytes into its buffer, so that code which drops its offset is wrong.
    pub fn generated_bounds(self, seed: u64, align: u64) -> Range<i64> {
        let start = if self == Self::FatPointer { -(align as i64) } else { 0 };
        start..GENERATED_BYTES[seed as usize % GENERATED_BYTES.len()]
    }
}

/// The two halves of a resource that suits the kernel's accesses.
fn plain(base: u64, bytes: i64, kernel: &Kernel) -> [u64; 2] {
    let subtarget = &kernel.subtarget;
    let [low, mut high] = raw(base, bytes, subtarget);
    if kernel.buffer_use.is_formatted {
        high = buffer::with_format(high, FOUR_FLOATS, subtarget);
    }
    if kernel.buffer_use.is_indexed { buffer::with_stride([low, high], STRIDE, subtarget) } else { [low, high] }
}

/// The two halves of a raw buffer's resource.
fn raw(base: u64, bytes: i64, subtarget: &Subtarget) -> [u64; 2] {
    let num_records = u32::try_from(bytes).unwrap_or(u32::MAX);
    if subtarget.has(feature::BUFFER_RESOURCE_57_BITS) {
        let whole = u128::from(base) | u128::from(num_records) << wide::NUM_RECORDS.start;
        return [whole as u64, (whole >> u64::BITS) as u64];
    }
    [base, u64::from(raw_flags(subtarget)) << u32::BITS | u64::from(num_records)]
}

fn raw_flags(subtarget: &Subtarget) -> u32 {
    if subtarget.has(feature::GFX11_UP) {
        RAW_FLAGS_GFX11
    } else if subtarget.has(feature::GFX10) {
        RAW_FLAGS_GFX10
    } else {
        RAW_FLAGS_GFX6
    }
}
