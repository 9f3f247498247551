//! Runs format, typed and image instructions: it finds each lane's texel, and converts it.

use gcndbg_isa::{Subtarget, TexelForm};

use super::addresses::Addresses;
use super::machine::{Exception, Machine};
use super::operation::{TexelAccess, Vmem, VmemKind};
use crate::ops::image::{self, Image};
use crate::ops::texel::Texels;
use crate::ops::{LANES, buffer, lanes_of};

type Done<T = ()> = Result<T, Exception>;

impl Machine<'_, '_> {
    pub(super) fn texel(&mut self, vmem: &Vmem, access: &TexelAccess) -> Done {
        self.emulator.assume("a format or image instruction shares one definition with its intrinsic");
        let resource = vmem.buffer.map_or(0, |buffer| buffer.resource);
        let (offset, first) = vmem.pieces[0];
        let active = self.wave.registers.exec();
        let modifiers = access.modifiers;
        let mut places = [None; LANES];
        let texels = if let TexelForm::Format | TexelForm::Typed = access.form {
            let [_, high] = self.wave.registers.resource(resource);
            let texels = buffer::texels(high, modifiers.format, modifiers.d16, &self.subtarget)
                .map_err(Exception::unmodelled)?;
            let addresses = Addresses::new(vmem, &mut self.wave.registers, &self.subtarget);
            for lane in lanes_of(active) {
                places[lane] = addresses.of_texel(lane, offset, &texels).map_err(Exception::unmodelled)?;
            }
            texels
        } else {
            let image = image_in(&self.wave.registers.sgprs[resource..], &self.subtarget)?;
            if access.form == TexelForm::ImageSizes {
                let levels = self.coordinates(access, 1);
                self.write_components(vmem, access, |lane, component| image.size(component, levels[lane][0]));
                return Ok(());
            }
            let dim = modifiers.dim.unwrap_or(image.dim.layered(modifiers.da));
            let count = dim.axes().len() + usize::from(access.form == TexelForm::ImageMip);
            let coordinates = self.coordinates(access, count);
            for lane in lanes_of(active) {
                places[lane] = image.address(dim, &coordinates[lane][..count]).map_err(Exception::unmodelled)?;
            }
            Texels::new(image.format, image.selects, modifiers.d16, &self.subtarget).map_err(Exception::unmodelled)?
        };
        let addresses = Addresses::of_texels(places, &self.subtarget);
        match vmem.kind {
            VmemKind::Atomic(atomic) if texels.format.bytes() == vmem.data.bytes => {
                self.atomic(&addresses, 0, first, vmem.data, atomic)
            }
            VmemKind::Atomic(_) => Err(Exception::unmodelled("an atomic on a texel of another size")),
            VmemKind::Store => self.store_texels(&addresses, &texels, access),
            _ => self.load_texels(&addresses, &texels, vmem, access),
        }
    }

    fn load_texels(&mut self, addresses: &Addresses, texels: &Texels, vmem: &Vmem, access: &TexelAccess) -> Done {
        let mut loaded = [0; LANES];
        for lane in lanes_of(self.wave.registers.exec()) {
            for (offset, bytes) in dwords_of(texels) {
                loaded[lane] |= u128::from(self.load(addresses, lane, offset, bytes)?) << (8 * offset);
            }
        }
        self.write_components(vmem, access, |lane, component| texels.load(loaded[lane], component));
        Ok(())
    }

    fn store_texels(&mut self, addresses: &Addresses, texels: &Texels, access: &TexelAccess) -> Done {
        let dmask = access.modifiers.dmask;
        for lane in lanes_of(self.wave.registers.exec()) {
            let mut components = [0; 4];
            for (component, &(vgpr, field)) in lanes_of(dmask.into()).zip(&access.components) {
                components[component] = field.get(self.wave.registers.vector(vgpr)[lane].into()) as u32;
            }
            let texel = texels.store(components, dmask).map_err(Exception::unmodelled)?;
            for (offset, bytes) in dwords_of(texels) {
                self.store(addresses, lane, offset, bytes, (texel >> (8 * offset)) as u32)?;
            }
        }
        Ok(())
    }

    /// `value` gives a lane's component. All else of the result becomes 0, which for `tfe` says that no page was missing.
    fn write_components(&mut self, vmem: &Vmem, access: &TexelAccess, value: impl Fn(usize, usize) -> u32) {
        let registers = &mut self.wave.registers;
        let (_, first) = vmem.pieces[0];
        for lane in lanes_of(registers.exec()) {
            if !access.preserves {
                (first..first + vmem.data.dwords()).for_each(|vgpr| registers.vector(vgpr)[lane] = 0);
            }
            for (component, &(vgpr, field)) in lanes_of(access.modifiers.dmask.into()).zip(&access.components) {
                let held = &mut registers.vector(vgpr)[lane];
                *held = field.replace((*held).into(), value(lane, component).into()) as u32;
            }
        }
    }

    /// The first `count` coordinates of each lane.
    fn coordinates(&mut self, access: &TexelAccess, count: usize) -> [[u32; 4]; LANES] {
        let mut all = [[0; 4]; LANES];
        let is_a16 = access.modifiers.a16;
        for position in 0..count {
            let register = self.wave.registers.vector(access.coordinates[if is_a16 { position / 2 } else { position }]);
            for (own, &dword) in all.iter_mut().zip(register.iter()) {
                own[position] = if is_a16 { dword >> (16 * (position % 2)) & 0xffff } else { dword };
            }
        }
        all
    }
}

fn image_in(sgprs: &[u32], subtarget: &Subtarget) -> Done<Image> {
    Image::new(std::array::from_fn::<_, { image::DWORDS }, _>(|dword| sgprs[dword]), subtarget)
        .map_err(Exception::unmodelled)
}

/// The offset and the size of each dword of a texel, or of its one narrower part.
fn dwords_of(texels: &Texels) -> impl Iterator<Item = (i64, usize)> + use<> {
    let bytes = texels.format.bytes();
    (0..bytes as i64).step_by(4).map(move |offset| (offset, bytes.min(4)))
}
