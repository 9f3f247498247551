//! The buffer resources and buffer fat pointers that a host makes for a kernel.

use std::ops::Range;

use gcndbg_isa::{Subtarget, feature};

use crate::ops::buffer::wide;

/// The last dword of a raw buffer's resource, as AMD's Composable Kernel sets it: a 32-bit format, and from gfx10 on the
/// range check in bytes.
const RAW_FLAGS_GFX6: u32 = 0x0002_0000;
const RAW_FLAGS_GFX10: u32 = 0x3101_4000;
const RAW_FLAGS_GFX11: u32 = 0x3100_4000;

/// The sizes of generated buffers. The small one leaves some accesses out of range.
const GENERATED_BYTES: [i64; 3] = [1 << 19, 200, 1 << 19];

/// The two forms in which IR holds the resource of a buffer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResourceKind {
    /// The 128 bits alone: a `ptr addrspace(8)`, or the `<4 x i32>` of the older intrinsics.
    Plain,
    /// A `ptr addrspace(7)`, in which a 32-bit offset comes first.
    FatPointer,
}

impl ResourceKind {
    /// The bytes of a value that leads to `address`, in a raw buffer with these bounds around it.
    ///
    /// A plain resource has no offset, so its buffer begins at `address`.
    pub fn encode(self, address: u64, bounds: Range<i64>, subtarget: &Subtarget) -> Vec<u8> {
        let offset = if self == Self::FatPointer { -bounds.start } else { 0 };
        let base = address - offset as u64;
        let num_records = u32::try_from(bounds.end + offset).unwrap_or(u32::MAX);
        let mut bytes = Vec::new();
        if self == Self::FatPointer {
            bytes.extend((offset as u32).to_le_bytes());
        }
        if subtarget.has(feature::BUFFER_RESOURCE_57_BITS) {
            bytes.extend((u128::from(base) | u128::from(num_records) << wide::NUM_RECORDS.start).to_le_bytes());
            return bytes;
        }
        bytes.extend(base.to_le_bytes());
        bytes.extend(num_records.to_le_bytes());
        bytes.extend(raw_flags(subtarget).to_le_bytes());
        bytes
    }

    /// The bounds of a generated buffer. They cannot grow to fit, since the resource states them.
    ///
    /// A fat pointer points `align` bytes into its buffer, so that code which drops its offset is wrong.
    pub fn generated_bounds(self, seed: u64, align: u64) -> Range<i64> {
        let start = if self == Self::FatPointer { -(align as i64) } else { 0 };
        start..GENERATED_BYTES[seed as usize % GENERATED_BYTES.len()]
    }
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
