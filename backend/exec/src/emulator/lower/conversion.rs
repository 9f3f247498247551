//! Lowers a conversion of small floats to one part for each element.

use gcndbg_isa::{AluSignature, BitField, Conversion, DstUnused, Omod, Operand, Role};

use super::{Lowered, Lowering, selected_bits};
use crate::emulator::operation::{Destination, Location, Part, Source};
use crate::ops::Ty;
use crate::ops::alu::Alu;
use crate::ops::small_floats::NO_SCALE;

impl Lowering<'_> {
    pub(super) fn conversion(&self, how: Conversion, signature: AluSignature) -> Lowered<Vec<Part>> {
        let modifiers = &self.inst.modifiers;
        if modifiers.clamp || modifiers.omod != Omod::None || modifiers.dpp.is_some() {
            return Err("clamp, omod or DPP on this conversion".into());
        }
        let inputs = how.inputs(signature.sources.len()) as u8;
        let further = |is_given: bool, position: u8, otherwise: u64| -> Lowered<Source> {
            let given = is_given.then(|| self.source_in(Role::Src(position))).transpose()?;
            Ok(Source { ty: Ty::U32, ..given.unwrap_or(Source::new(Location::Constant(otherwise), Ty::U32)) })
        };
        let seed = further(how.is_stochastic, inputs, 0)?;
        let scale = further(how.is_scaled, signature.sources.len() as u8 - 1, NO_SCALE)?;
        let part = |index: u8| {
            let alu = Alu::converting(how, signature, index, self.subtarget);
            let input = self.operand(Role::Src(index % inputs))?;
            let (location, field) = self.place_of_element(input, index / inputs);
            let sign_if = |is_set: bool| if is_set { alu.sources[0].top_bit() } else { 0 };
            let element = Source {
                field,
                abs: sign_if(input.abs),
                neg: sign_if(input.neg),
                ..Source::new(location, alu.sources[0])
            };
            let (location, field) = self.place_of_element(self.operand(Role::Dst)?, index);
            Ok(Part::new(
                alu,
                vec![element, seed, scale],
                vec![Destination { location, field, unused: DstUnused::Preserve }],
            ))
        };
        (0..signature.result.count).map(part).collect()
    }

    fn place_of_element(&self, operand: &Operand, index: u8) -> (Location, BitField) {
        let width = operand.ty.element.bits();
        let bit = selected_bits(operand).shift + width * u32::from(index);
        let location = (0..bit / 32).fold(self.location(operand), |location, _| location.next());
        (location, BitField::new(bit % 32, width))
    }
}
