//! Converts between a texel in memory and the components that a format, typed or image instruction has in registers.
//!
//! A texel has up to four *channels*, and a resource's DST_SEL says which of those each *component* is. With the format
//! `8_8 UNORM` and the selects Y, X, 0, 1, the bytes `ff 00` load as 0.0, 1.0, 0.0, 1.0. A store goes the other way.
//!
//! The rules are those that AMD's rocjitsu has measured on gfx1100 and gfx1201, and has from the manuals for the others.
//! A 16-bit component is taken to be rounded to nearest.

use gcndbg_isa::{BitField, NumberFormat, Subtarget, TexelFormat, feature};

use super::{Format, Rounding, ones, sign_extend};

/// DST_SEL for X, Y, Z and W in their order.
pub const IN_ORDER: u64 = 0xfac;
/// The values of a DST_SEL for the constant 1, and for the first channel.
const SELECT_ONE: u64 = 1;
const SELECT_X: usize = 4;
/// A float of 10 or 11 bits is the top of an f16 without its sign.
const UNSIGNED_HALF_BITS: u32 = 15;

/// The texels of one access.
#[derive(Clone, Copy)]
pub struct Texels {
    pub format: TexelFormat,
    /// DST_SEL_X to DST_SEL_W.
    selects: u64,
    /// That of a component which is a float.
    component: Format,
    subtarget: Subtarget,
}

impl Texels {
    /// An error names what is not modelled.
    pub fn new(format: TexelFormat, selects: u64, is_d16: bool, subtarget: &Subtarget) -> Result<Self, &'static str> {
        if format.number == NumberFormat::Float && format.widths.iter().any(|width| matches!(width, 1..=9)) {
            return Err("a float format of fewer than 10 bits");
        }
        Ok(Self {
            format,
            selects,
            component: if is_d16 { Format::Half } else { Format::Single },
            subtarget: *subtarget,
        })
    }

    /// The first bit of a channel within the texel, and its width.
    pub fn bits_of(&self, channel: usize) -> (u32, u32) {
        (self.format.widths[..channel].iter().copied().map(u32::from).sum(), self.format.widths[channel].into())
    }

    /// The channel that a load gives a component, unless that is a constant.
    pub fn channel_for(&self, component: usize) -> Option<usize> {
        (self.select(component) as usize).checked_sub(SELECT_X).filter(|&channel| channel < self.format.channels())
    }

    /// The component that a store gives a channel, of those in `dmask`. Without one, it gets 0.
    pub fn component_for(&self, channel: usize, dmask: u8) -> Result<Option<usize>, &'static str> {
        let component = (0..4).find(|&component| self.channel_for(component) == Some(channel));
        let component = component.ok_or("a format store whose DST_SEL leaves out a channel")?;
        let first = self.subtarget.has(feature::FORMAT_STORES_REPEAT_FIRST).then_some(0);
        Ok([Some(component), first].into_iter().flatten().find(|component| dmask >> component & 1 == 1))
    }

    /// Whether a channel has the very bits of its component.
    pub fn is_copied(&self, channel: usize) -> bool {
        let is_plain = matches!(self.format.number, NumberFormat::Float | NumberFormat::Uint | NumberFormat::Sint);
        is_plain && self.bits_of(channel).1 == self.component.bits()
    }

    pub fn load(&self, texel: u128, component: usize) -> u32 {
        let Some(channel) = self.channel_for(component) else {
            let one = if self.is_integer() { 1 } else { self.component.encode(1.0, Rounding::Nearest) };
            return if self.select(component) == SELECT_ONE { one as u32 } else { 0 };
        };
        let (first, width) = self.bits_of(channel);
        let bits = (texel >> first) as u64 & ones(width);
        let signed = sign_extend(bits, width);
        let value = match self.format.number {
            _ if self.is_copied(channel) => return bits as u32,
            NumberFormat::Uint => return (bits & ones(self.component.bits())) as u32,
            NumberFormat::Sint => return (signed as u64 & ones(self.component.bits())) as u32,
            NumberFormat::Unorm => bits as f64 / ones(width) as f64,
            NumberFormat::Snorm => (signed as f64 / ones(width - 1) as f64).max(-1.0),
            NumberFormat::Uscaled => bits as f64,
            NumberFormat::Sscaled => signed as f64,
            NumberFormat::Float if width == 32 => Format::Single.decode(bits),
            NumberFormat::Float => Format::Half.decode(bits << UNSIGNED_HALF_BITS.saturating_sub(width)),
        };
        self.component.encode(value, Rounding::Nearest) as u32
    }

    /// The texel that a store makes of the components in `dmask`.
    pub fn store(&self, components: [u32; 4], dmask: u8) -> Result<u128, &'static str> {
        let mut texel = 0;
        for channel in 0..self.format.channels() {
            let (first, width) = self.bits_of(channel);
            let bits = self.component_for(channel, dmask)?.map_or(0, |component| components[component]).into();
            let bits = if self.is_copied(channel) { bits } else { self.converted(bits, width) };
            texel |= u128::from(bits & ones(width)) << first;
        }
        Ok(texel)
    }

    /// A component as a channel of this width.
    fn converted(&self, bits: u64, width: u32) -> u64 {
        let saturates = self.subtarget.has(feature::FORMAT_STORES_SATURATE);
        let value = self.component.decode(bits);
        let signed = sign_extend(bits, self.component.bits());
        let most = ones(width) as f64;
        let most_signed = ones(width - 1) as f64;
        let unorm = (value.clamp(0.0, 1.0) * most).round_ties_even() as u64;
        let snorm = (value.clamp(-1.0, 1.0) * most_signed).round_ties_even() as i64 as u64;
        match self.format.number {
            NumberFormat::Uint if saturates => bits.min(ones(width)),
            NumberFormat::Sint if saturates => signed.clamp(-1 << (width - 1), most_signed as i64) as u64,
            NumberFormat::Uint => bits,
            NumberFormat::Sint => signed as u64,
            NumberFormat::Unorm => unorm,
            NumberFormat::Snorm => snorm,
            NumberFormat::Uscaled if saturates => unorm,
            NumberFormat::Sscaled if saturates => snorm,
            NumberFormat::Uscaled => value.clamp(0.0, most) as u64,
            NumberFormat::Sscaled => value.clamp(-most_signed - 1.0, most_signed) as i64 as u64,
            NumberFormat::Float if width == 32 => Format::Single.encode(value, Rounding::Nearest),
            NumberFormat::Float if width == 16 => {
                Format::Half.encode(value, if saturates { Rounding::Zero } else { Rounding::Nearest })
            }
            NumberFormat::Float => unsigned_float(value, width),
        }
    }

    fn is_integer(&self) -> bool {
        matches!(self.format.number, NumberFormat::Uint | NumberFormat::Sint)
    }

    fn select(&self, component: usize) -> u64 {
        BitField::new(3 * component as u32, 3).get(self.selects)
    }
}

/// The nearest float of 10 or 11 bits. A finite value stays finite, and a negative one becomes 0.
fn unsigned_float(value: f64, width: u32) -> u64 {
    let dropped = UNSIGNED_HALF_BITS - width;
    if value.is_nan() || value == f64::INFINITY {
        return Format::Half.encode(value.abs(), Rounding::Nearest) >> dropped;
    }
    if value <= 0.0 {
        return 0;
    }
    let below = Format::Half.encode(value, Rounding::Zero) >> dropped;
    let middle = Format::Half.decode(below << dropped | 1 << (dropped - 1));
    let rounds_up = value > middle || (value == middle && below % 2 == 1);
    (below + u64::from(rounds_up)).min(Format::Half.largest() >> dropped)
}
