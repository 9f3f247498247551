//! Addresses through a buffer resource, the 128-bit descriptor that AMD's manuals call V#.
//!
//! A lane goes to `base + soffset + index * stride + offset`, unless the resource is swizzled. Out of range, a load gives
//! 0 and a store does nothing. What is in range depends on the generation, and from gfx10 on also on OOB_SELECT. With
//! NUM_RECORDS = 8 and no stride, a dword at offset 4 is in range, but from gfx8 on not with an `soffset` of 4.
//!
//! The rules are those that AMD's rocjitsu emulator has checked on gfx950, gfx11 and gfx12, and has from the manuals for
//! gfx10. Those for gfx6 to gfx8 are CLRX's. A resource whose TYPE is not a buffer's is taken for a buffer.

use std::ops::Range;

use gcndbg_isa::{BitField, Subtarget, TexelFormat, feature};

use super::ones;
use super::texel::{IN_ORDER, Texels};

// The fields of a resource's low 64 bits.
const BASE_ADDRESS: BitField = BitField::new(0, 48);
const STRIDE: BitField = BitField::new(48, 14);
const SWIZZLE_ENABLE: BitField = BitField::bit(63);
const WIDE_SWIZZLE_ENABLE: BitField = BitField::new(62, 2);

// The fields of its high 64 bits.
const NUM_RECORDS: BitField = BitField::new(0, 32);
const DST_SEL: BitField = BitField::new(32, 12);
const NUM_FORMAT: BitField = BitField::new(44, 3);
const DATA_FORMAT: BitField = BitField::new(47, 4);
const GFX10_FORMAT: BitField = BitField::new(44, 7);
const GFX11_FORMAT: BitField = BitField::new(44, 6);
/// A swizzled element has `2 << ELEMENT_SIZE` bytes.
const ELEMENT_SIZE: BitField = BitField::new(51, 2);
/// `8 << INDEX_STRIDE` indices are interleaved.
const INDEX_STRIDE: BitField = BitField::new(53, 2);
/// The lane's number is added to the index.
const ADD_TID_ENABLE: BitField = BitField::bit(55);
const OOB_SELECT: BitField = BitField::new(60, 2);

/// The fields of all 128 bits of a resource on gfx1250, from section 9.4 of AMD's CDNA5 guide.
pub mod wide {
    use std::ops::Range;

    pub const BASE_ADDRESS: Range<u32> = 0..57;
    pub const NUM_RECORDS: Range<u32> = 57..102;
    pub const STRIDE: Range<u32> = 108..122;
    pub const STRIDE_SCALE: Range<u32> = 122..124;
    pub const SWIZZLE_ENABLE: Range<u32> = 124..125;
    pub const OOB_SELECT: Range<u32> = 125..126;
    /// The factors that STRIDE_SCALE picks.
    pub const STRIDE_FACTORS: [u64; 4] = [1, 4, 8, 32];
}

// The values of OOB_SELECT.
const OOB_STRUCTURED_WITH_OFFSET: u64 = 0;
const OOB_STRUCTURED: u64 = 1;
const OOB_DISABLED: u64 = 2;
const OOB_RAW: u64 = 3;

/// The value of the wide SWIZZLE_ENABLE for elements of 16 bytes.
const SWIZZLE_16_BYTES: u64 = 3;
/// The FORMAT of an unsigned dword, from gfx10 on.
const FORMAT_32_UINT: u64 = 20;

/// A resource, as one instruction sees it.
#[derive(Debug, Clone, Copy)]
pub struct Resource {
    pub base: u64,
    stride: u64,
    records: u64,
    swizzle: Option<Swizzle>,
    adds_lane: bool,
    check: RangeCheck,
    /// Whether `soffset` is taken off NUM_RECORDS before the check.
    counts_scalar_offset: bool,
}

#[derive(Debug, Clone, Copy)]
struct Swizzle {
    element_bytes: u64,
    /// How many indices are interleaved.
    group: u64,
}

/// What must hold for an access to be in range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum RangeCheck {
    /// The resource is unbound, so nothing is in range.
    Never,
    Always,
    /// NUM_RECORDS is not 0.
    HasRecords,
    /// The access ends within NUM_RECORDS bytes.
    Bytes,
    /// The index is below NUM_RECORDS.
    Index,
    /// So it is, and the access ends within the stride.
    IndexAndOffset,
    /// With its index, the access ends within NUM_RECORDS bytes. It may have to end within the stride too.
    Extent {
        within_stride: bool,
    },
}

/// Where one lane goes within a buffer.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    /// It is 0 without `idxen`.
    pub index: u32,
    /// The lane's offset and the instruction's add up in 32 bits, but the later dwords of an access do not wrap.
    pub offset: u64,
    /// It is left out of the swizzle.
    pub scalar_offset: u32,
    pub lane: usize,
}

impl Resource {
    /// For a vector instruction, which `is_indexed` if it has `idxen`.
    pub fn new(low: u64, high: u64, is_indexed: bool, subtarget: &Subtarget) -> Self {
        if subtarget.has(feature::BUFFER_RESOURCE_57_BITS) {
            return Self::of_wide_fields(low, high);
        }
        let has_add_tid = ADD_TID_ENABLE.is_set(high);
        let swizzle = Swizzle::of(low, high, is_indexed, subtarget);
        let index_replaces_lane = subtarget.has(feature::BUFFER_INDEX_REPLACES_TID)
            || (subtarget.has(feature::BUFFER_SWIZZLE_NEEDS_TID) && swizzle.is_none());
        let adds_lane = has_add_tid && !(is_indexed && index_replaces_lane);
        let format_is_stride = adds_lane && subtarget.has(feature::BUFFER_FORMAT_EXTENDS_STRIDE);
        let high_stride = if format_is_stride { DATA_FORMAT.get(high) << STRIDE.width } else { 0 };

        let check = RangeCheck::of(low, high, is_indexed, swizzle.is_some(), subtarget);
        let counts_scalar_offset = if subtarget.has(feature::BUFFER_OOB_SELECT) {
            OOB_SELECT.get(high) == OOB_RAW
        } else {
            check == RangeCheck::Bytes && subtarget.has(feature::BUFFER_CHECKS_SOFFSET)
        };
        Self {
            base: BASE_ADDRESS.get(low),
            stride: STRIDE.get(low) | high_stride,
            records: NUM_RECORDS.get(high),
            swizzle,
            adds_lane,
            check,
            counts_scalar_offset,
        }
    }

    fn of_wide_fields(low: u64, high: u64) -> Self {
        let field = |bits| wide_field(low, high, bits);
        let swizzle = (field(wide::SWIZZLE_ENABLE) == 1).then_some(Swizzle { element_bytes: 16, group: 32 });
        let extent = RangeCheck::Extent { within_stride: field(wide::OOB_SELECT) == 1 };
        Self {
            base: field(wide::BASE_ADDRESS),
            stride: field(wide::STRIDE) * wide::STRIDE_FACTORS[field(wide::STRIDE_SCALE) as usize],
            records: field(wide::NUM_RECORDS),
            swizzle,
            adds_lane: false,
            check: if swizzle.is_some() { RangeCheck::Always } else { extent },
            counts_scalar_offset: true,
        }
    }

    /// For `s_buffer_load`. It ignores the format and the swizzle, and the stride only multiplies the size.
    pub fn for_scalar_load(low: u64, high: u64, subtarget: &Subtarget) -> Self {
        let [base, records, stride] = if subtarget.has(feature::BUFFER_RESOURCE_57_BITS) {
            [wide::BASE_ADDRESS, wide::NUM_RECORDS, wide::STRIDE].map(|bits| wide_field(low, high, bits))
        } else {
            [BASE_ADDRESS.get(low), NUM_RECORDS.get(high), STRIDE.get(low)]
        };
        Self {
            base,
            stride: 0,
            records: records * stride.max(1),
            swizzle: None,
            adds_lane: false,
            check: RangeCheck::Bytes,
            counts_scalar_offset: false,
        }
    }

    /// The four dwords of the resource for scratch memory, in which the dwords of a wave's lanes take turns.
    pub fn for_scratch(base: u64, subtarget: &Subtarget) -> [u32; 4] {
        let low = BASE_ADDRESS.place(base) | swizzle_enable(subtarget).place(1);
        let mut high = NUM_RECORDS.mask()
            | ELEMENT_SIZE.place(subtarget.has(feature::BUFFER_ELEMENT_SIZE).into())
            | INDEX_STRIDE.place((subtarget.wave_size / 8).ilog2().into())
            | ADD_TID_ENABLE.mask();
        if subtarget.has(feature::BUFFER_OOB_SELECT) {
            high |= GFX10_FORMAT.place(FORMAT_32_UINT) | OOB_SELECT.place(OOB_DISABLED);
        }
        [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32]
    }

    /// The address of any number of bytes, if all of them are in range and follow each other.
    #[inline]
    pub fn linear_address(&self, at: Position, bytes: u32) -> Option<u64> {
        self.address(at, bytes).filter(|_| self.swizzle.is_none() && !self.adds_lane)
    }

    /// The address of a texel, unless any of it is out of range.
    pub fn texel_address(&self, at: Position, texels: &Texels) -> Result<Option<u64>, &'static str> {
        let bytes = texels.format.bytes() as u32;
        if self.swizzle.is_some_and(|swizzle| swizzle.element_bytes < bytes.into()) {
            return Err("a texel that a swizzle splits");
        }
        Ok(self.address(at, bytes))
    }

    /// The address of up to a dword, unless it is out of range.
    #[inline]
    pub fn address(&self, at: Position, bytes: u32) -> Option<u64> {
        let index = u64::from(at.index) + if self.adds_lane { at.lane as u64 } else { 0 };
        let scalar_offset = u64::from(at.scalar_offset);
        let records = if self.counts_scalar_offset { self.records.saturating_sub(scalar_offset) } else { self.records };
        let end = at.offset + u64::from(bytes);
        let is_in_range = match self.check {
            RangeCheck::Never => false,
            RangeCheck::Always => true,
            RangeCheck::HasRecords => records != 0,
            RangeCheck::Bytes => end <= records,
            RangeCheck::Index => index < records,
            RangeCheck::IndexAndOffset => index < records && end <= self.stride,
            RangeCheck::Extent { within_stride } => {
                index * self.stride + end <= records && (!within_stride || scalar_offset + end <= self.stride)
            }
        };
        let within = match self.swizzle {
            Some(Swizzle { element_bytes, group }) => {
                index / group * self.stride * group + interleaved(at.offset, index, element_bytes, group)
            }
            None => index * self.stride + at.offset,
        };
        // The stack pointer is a scalar offset, from which a frame's objects may lie at negative offsets.
        let total = within + scalar_offset;
        is_in_range.then_some(self.base + if self.adds_lane { total & ones(32) } else { total })
    }
}

impl Swizzle {
    fn of(low: u64, high: u64, is_indexed: bool, subtarget: &Subtarget) -> Option<Self> {
        let enable = swizzle_enable(subtarget).get(low);
        let lacks_index = if subtarget.has(feature::BUFFER_INDEX_REPLACES_TID) {
            !is_indexed
        } else {
            subtarget.has(feature::BUFFER_SWIZZLE_NEEDS_TID)
        };
        if enable == 0 || (lacks_index && !ADD_TID_ENABLE.is_set(high)) {
            return None;
        }
        let element_bytes = match enable {
            SWIZZLE_16_BYTES => 16,
            _ if subtarget.has(feature::BUFFER_ELEMENT_SIZE) => 2 << ELEMENT_SIZE.get(high),
            _ => 4,
        };
        Some(Self { element_bytes, group: 8 << INDEX_STRIDE.get(high) })
    }
}

impl RangeCheck {
    fn of(low: u64, high: u64, is_indexed: bool, is_swizzled: bool, subtarget: &Subtarget) -> Self {
        let has_stride = STRIDE.is_set(low);
        let has_add_tid = ADD_TID_ENABLE.is_set(high);
        let is_scratch = has_add_tid && !is_indexed;
        if !subtarget.has(feature::BUFFER_OOB_SELECT) {
            let is_gfx9 = subtarget.has(feature::GFX9);
            return match (has_stride, is_indexed) {
                _ if is_scratch => Self::Always,
                _ if !DATA_FORMAT.is_set(high) && !has_add_tid => Self::Never,
                (false, _) => Self::Bytes,
                (true, false) if is_gfx9 => Self::Bytes,
                (true, true) if !is_gfx9 => Self::IndexAndOffset,
                (true, _) => Self::Index,
            };
        }
        let is_gfx10 = subtarget.has(feature::GFX10);
        match OOB_SELECT.get(high) {
            _ if !format_field(subtarget).is_some_and(|format| format.is_set(high)) => Self::Never,
            // The sources disagree on how gfx10 checks a swizzled access, so the stack is left unchecked.
            _ if is_gfx10 && is_scratch && !has_stride => Self::Always,
            OOB_STRUCTURED_WITH_OFFSET if is_gfx10 && !has_stride => Self::Bytes,
            OOB_STRUCTURED_WITH_OFFSET => Self::IndexAndOffset,
            OOB_STRUCTURED => Self::Index,
            OOB_DISABLED => Self::HasRecords,
            _ if is_swizzled && has_stride => Self::IndexAndOffset,
            _ => Self::Bytes,
        }
    }
}

/// The texels of a format access through the resource with these high 64 bits, or of one that is typed with its own format.
pub fn texels(
    high: u64,
    typed: Option<TexelFormat>,
    is_d16: bool,
    subtarget: &Subtarget,
) -> Result<Texels, &'static str> {
    if let Some(format) = typed {
        return Texels::new(format, IN_ORDER, is_d16, subtarget);
    }
    let id = match format_field(subtarget) {
        Some(unified) => unified.get(high),
        None => DATA_FORMAT.get(high) | NUM_FORMAT.get(high) << DATA_FORMAT.width,
    };
    let format = TexelFormat::with_id(id, subtarget).ok_or("this format of a buffer")?;
    Texels::new(format, DST_SEL.get(high), is_d16, subtarget)
}

/// The high 64 bits of a resource with another format, and with its channels in order.
pub fn with_format(high: u64, format: TexelFormat, subtarget: &Subtarget) -> u64 {
    let id = format.id(subtarget).unwrap_or_default();
    let high = match format_field(subtarget) {
        Some(unified) => unified.replace(high, id),
        None => NUM_FORMAT.replace(DATA_FORMAT.replace(high, id), id >> DATA_FORMAT.width),
    };
    DST_SEL.replace(high, IN_ORDER)
}

/// A raw resource as one with this stride, whose index is held to the same bytes.
pub fn with_stride([low, high]: [u64; 2], stride: u64, subtarget: &Subtarget) -> [u64; 2] {
    if subtarget.has(feature::BUFFER_RESOURCE_57_BITS) {
        return [low, high | stride << (wide::STRIDE.start - u64::BITS)];
    }
    let high = NUM_RECORDS.replace(high, NUM_RECORDS.get(high) / stride);
    let has_oob_select = subtarget.has(feature::BUFFER_OOB_SELECT);
    [STRIDE.replace(low, stride), if has_oob_select { OOB_SELECT.replace(high, OOB_STRUCTURED) } else { high }]
}

/// The unified FORMAT, on a subtarget that has it.
fn format_field(subtarget: &Subtarget) -> Option<BitField> {
    subtarget.has(feature::GFX10_UP).then_some(if subtarget.has(feature::GFX10) { GFX10_FORMAT } else { GFX11_FORMAT })
}

fn wide_field(low: u64, high: u64, bits: Range<u32>) -> u64 {
    ((u128::from(high) << 64 | u128::from(low)) >> bits.start) as u64 & ones(bits.len() as u32)
}

fn swizzle_enable(subtarget: &Subtarget) -> BitField {
    if subtarget.has(feature::WIDE_SWIZZLE_ENABLE) { WIDE_SWIZZLE_ENABLE } else { SWIZZLE_ENABLE }
}

/// The place of a byte when the elements of `group` neighbours take turns.
pub fn interleaved(offset: u64, index: u64, element: u64, group: u64) -> u64 {
    (offset / element * group + index % group) * element + offset % element
}
