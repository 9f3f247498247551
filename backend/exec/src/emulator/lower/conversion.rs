//! Lowers a conversion of small floats to one part for each element.

use gcndbg_isa::{AluSignature, BitField, Conversion, DstUnused, Omod, Operand, Role};

use super::{Lowered, Lowering, selected_bits};
use crate::emulator::operation::{Destination, Location, Part, Source};
use crate::ops::Ty;
use crate::ops::alu::Alu;
use crate::ops::small_floats::{BlockScale, CONVERT_BY_BLOCK, NO_SCALE};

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
        let block_scale = || {
            let block = BlockScale::new(modifiers.scale_sel, signature.sources[0].element.bits());
            block.ok_or("this scale_sel")
        };
        let block = how.has_block_scale.then(block_scale).transpose()?;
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
            let results = vec![Destination { location, field, unused: DstUnused::Preserve }];
            let Some(block) = block else { return Ok(Part::new(alu, vec![element, seed, scale], results)) };
            let alu = Alu { op: CONVERT_BY_BLOCK, ..alu.with(block.immediate()) };
            let sources = vec![element, Source::new(Location::LaneId, Ty::U32), scale];
            Ok(Part { dpp: Some(block.shuffle), dpp_source: 2, ..Part::new(alu, sources, results) })
        };
        (0..signature.result.count).map(part).collect()
    }

    fn place_of_element(&self, operand: &Operand, index: u8) -> (Location, BitField) {
        let width = operand.ty.element.bits();
        let bit = selected_bits(operand).shift + width * u32::from(index);
        (self.location(operand).dword(bit as usize / 32), BitField::new(bit % 32, width))
    }
}
