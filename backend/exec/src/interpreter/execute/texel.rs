//! Runs the accesses of format and typed buffers and of images. A component that is copied keeps its shadow, and one that is
//! converted loses its bounds.

use gcndbg_isa::NumberFormat;

use super::Interpreter;
use crate::interpreter::code::{Reg, TexelAccess, TexelKind, TexelSource};
use crate::interpreter::memory::race::Accessor;
use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow};
use crate::layout::Leaf;
use crate::ops::image::Image;
use crate::ops::texel::Texels;
use crate::ops::{Ty, buffer, lanes_of};
use crate::runtime::stop::Stop;

type Modelled<T = ()> = Result<T, &'static str>;

impl Interpreter<'_, '_> {
    pub(super) fn texel(&mut self, access: &TexelAccess) -> Result<(), Stop> {
        self.workspace.effort += 4 * self.wave.width as u64;
        let mut lanes = lanes_of(self.frame().active);
        lanes.try_for_each(|lane| self.texel_of_lane(access, lane)).map_err(|what| self.unmodelled(what))
    }

    fn texel_of_lane(&mut self, access: &TexelAccess, lane: usize) -> Modelled {
        let subtarget = &self.kernel.subtarget;
        let (texels, address) = match &access.source {
            &TexelSource::Buffer(target, format) => {
                let place = self.place_in_buffer(target, lane).ok_or("a texel with no resource")?;
                let texels = buffer::texels(place.high_half, format, access.is_d16, subtarget)?;
                (texels, place.resource.texel_address(place.position, &texels)?)
            }
            TexelSource::Image { resource, dim, coordinates } => {
                let mut decided = |reg: Reg| self.decide(reg, lane, "in its address") as u32;
                let image = Image::new(std::array::from_fn(|dword| decided(resource[dword])), subtarget)?;
                let coordinates: Vec<_> = coordinates.iter().copied().map(decided).collect();
                if let TexelKind::Sizes(components) = &access.kind {
                    for &(component, reg) in components {
                        self.frame()
                            .get_mut(reg)
                            .set(lane, LaneValue::exact(image.size(component, coordinates[0]).into()));
                    }
                    return Ok(());
                }
                (
                    Texels::new(image.format, image.selects, access.is_d16, subtarget)?,
                    image.address(*dim, &coordinates)?,
                )
            }
        };
        let accessor = self.accessor(lane);
        match (&access.kind, address) {
            (TexelKind::Load(components), _) => {
                let ty = if access.is_d16 { Ty::Unsigned(16) } else { Ty::U32 };
                self.load_texel(&texels, address, components, ty, &accessor);
            }
            (TexelKind::Store(components), Some(address)) => {
                self.store_texel(&texels, address, components, &accessor)?
            }
            (&TexelKind::Locate(bytes, _), _) if bytes != texels.format.bytes() => {
                return Err("an atomic on a texel of another size");
            }
            (&TexelKind::Locate(_, result), _) => {
                self.frame().get_mut(result).set(lane, LaneValue::exact(address.unwrap_or(0)))
            }
            (TexelKind::Store(_) | TexelKind::Sizes(_), _) => {}
        }
        Ok(())
    }

    fn load_texel(
        &mut self,
        texels: &Texels,
        address: Option<u64>,
        components: &[(usize, Reg)],
        ty: Ty,
        accessor: &Accessor,
    ) {
        let mut texel = 0;
        let mut shadows = [Shadow::EXACT; 4];
        for (leaf, channels) in pieces(texels) {
            let Some(address) = address else { break };
            let (held, _) = self.read_for_copy(address + leaf.bit / 8, &leaf, accessor);
            texel |= u128::from(held.bits) << leaf.bit;
            shadows[channels].fill(held.shadow);
        }
        for &(component, reg) in components {
            let shadow = match texels.channel_for(component) {
                Some(channel) if texels.is_copied(channel) => shadows[channel],
                Some(channel) => converted([shadows[channel]], ty),
                None => Shadow::EXACT,
            };
            self.frame()
                .get_mut(reg)
                .set(accessor.lane, LaneValue { bits: texels.load(texel, component).into(), shadow });
        }
    }

    fn store_texel(
        &mut self,
        texels: &Texels,
        address: u64,
        components: &[(usize, Reg)],
        accessor: &Accessor,
    ) -> Modelled {
        let mut values = [LaneValue::exact(0); 4];
        let mut dmask = 0;
        for &(component, reg) in components {
            values[component] = self.frame().get(reg).lane(accessor.lane);
            dmask |= 1 << component;
        }
        let texel = texels.store(values.map(|held| held.bits as u32), dmask)?;
        let shadow_of = |channel| {
            let component = texels.component_for(channel, dmask).ok().flatten();
            component.map_or(Shadow::EXACT, |component| values[component].shadow)
        };
        for (leaf, channels) in pieces(texels) {
            let shadow = match texels.is_copied(channels.start) {
                true => shadow_of(channels.start),
                false => converted(channels.map(shadow_of), leaf.ty),
            };
            let bits = (texel >> leaf.bit) as u64 & leaf.ty.mask();
            self.write_for_copy(address + leaf.bit / 8, &leaf, (LaneValue { bits, shadow }, None), accessor);
        }
        Ok(())
    }
}

/// The parts in which a texel is accessed, each with its channels: one for each, unless they share bytes.
fn pieces(texels: &Texels) -> Vec<(Leaf, std::ops::Range<usize>)> {
    let format = texels.format;
    if format.widths.iter().any(|width| width % 8 != 0) {
        return vec![(Leaf::plain(0, Ty::U32), 0..format.channels())];
    }
    let piece = |channel| {
        let (first, width) = texels.bits_of(channel);
        let ty = match (format.number, width) {
            (NumberFormat::Float, 16) => Ty::F16,
            (NumberFormat::Float, _) => Ty::F32,
            _ => Ty::Unsigned(width as u8),
        };
        (Leaf::plain(first.into(), ty), channel..channel + 1)
    };
    (0..format.channels()).map(piece).collect()
}

/// The shadow of a value of this type that is converted from values with these.
fn converted(sources: impl IntoIterator<Item = Shadow>, ty: Ty) -> Shadow {
    let inexact: Vec<_> = sources.into_iter().filter(|shadow| !shadow.is_exact()).collect();
    let reason: Option<Nondeterminism> = inexact.iter().map(|shadow| shadow.nondeterminism()).max();
    match inexact.iter().filter_map(|shadow| shadow.cause()).max() {
        Some(cause) => Shadow::poison(cause, ty),
        None => reason.map_or(Shadow::EXACT, |reason| Shadow::open(ty.mask(), reason)),
    }
}
