//! `freeze`, which gives each undefined bit one value for all its uses.
//!
//! The interpreter cannot know which value the code picks. So it leaves the bits open, and numbers each byte that has
//! some. Once the code has stored a copy of such a byte, the judge has the [`Supply`](crate::interpreter::Supply) of a
//! second run give that value.

use super::Interpreter;
use crate::interpreter::code::Reg;
use crate::interpreter::shadow::{FrozenByte, LaneValue, Nondeterminism, Shadow};
use crate::ops::{Ty, lanes_of};

impl Interpreter<'_, '_> {
    pub fn freeze(&mut self, value: Reg, result: Reg, ty: Ty) {
        for lane in lanes_of(self.frame().active) {
            let mut held = self.frame().get(value).lane(lane);
            match held.shadow.open_bits() {
                _ if held.shadow.cause().is_some() => held = self.frozen(held.bits, ty.mask(), lane),
                (open, Nondeterminism::Undef) => held = self.frozen(held.bits, open, lane),
                _ => {}
            }
            self.frame().get_mut(result).set(lane, held);
        }
    }

    fn frozen(&mut self, bits: u64, open: u64, lane: usize) -> LaneValue {
        let mut bytes = bits.to_le_bytes();
        let mut shadow = Shadow::EXACT;
        for (position, open) in open.to_le_bytes().into_iter().enumerate().filter(|&(_, open)| open != 0) {
            let origins = &mut self.memory.findings.frozen;
            let Some(number) = FrozenByte::new(origins.len()) else {
                shadow = shadow.beside(Shadow::open(u64::from(open) << (8 * position), Nondeterminism::Unspecified));
                continue;
            };
            origins.push((self.site, self.wave.item(lane)));
            match self.memory.supply.frozen(number) {
                Some(chosen) => bytes[position] = bytes[position] & !open | chosen & open,
                None => shadow = shadow.beside(Shadow::of_tag(number.tag(open), position)),
            }
        }
        LaneValue { bits: u64::from_le_bytes(bytes), shadow }
    }
}
