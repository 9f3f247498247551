//! The amdgcn intrinsics that work across lanes.

use gcndbg_passes::ir::{Instruction, Type};

use super::builder::three;
use super::{Lowered, Lowering, Operand, scalar_type};
use crate::interpreter::code::{Action, Builtin, Cross, Reg};
use crate::interpreter::shadow::Doubt;
use crate::interpreter::spread::Spread;
use crate::layout;
use crate::ops::lanes::{Pattern, Shuffle};
use crate::ops::{Ty, integer};
use gcndbg_isa::{AtomicOp, Dpp, DppControl, Swizzle};

impl Lowering<'_> {
    /// `None` for a name that is not known.
    pub fn across_lanes(
        &mut self,
        name: &str,
        instruction: &Instruction,
        operands: &[Operand],
    ) -> Lowered<Option<Vec<Reg>>> {
        let result = &instruction.result;
        let known = |index: usize| self.known(&operands[index]);
        // Each source is split into leaves like the result, unless it is one register for all of them.
        let (how, sources): (_, &[&Operand]) = match (name, operands) {
            ("readfirstlane", [value]) => (Cross::ReadFirst, &[value]),
            ("readlane", [value, lane]) => (Cross::ReadLane, &[value, lane]),
            ("writelane", [value, lane, old]) => (Cross::WriteLane, &[value, lane, old]),
            ("ds.bpermute", [address, value]) => (Cross::Pull, &[value, address]),
            ("ds.permute", [address, value]) => (Cross::Push, &[value, address]),
            ("ds.swizzle", [value, _]) => match Swizzle::from_offset(known(1)?) {
                Some(swizzle) => (Cross::Shuffle(Shuffle::new(Pattern::Swizzle(swizzle))), &[value]),
                None => return Ok(None),
            },
            ("update.dpp", [old, value, ..]) => {
                (Cross::Shuffle(dpp(known(2)?, known(3)?, known(4)?, known(5)? != 0)?), &[value, old])
            }
            ("mov.dpp" | "mov.dpp8" | "permlane64", [value, ..]) => {
                let shuffle = match name {
                    "mov.dpp" => dpp(known(1)?, known(2)?, known(3)?, known(4)? != 0)?,
                    "mov.dpp8" => Shuffle::new(Pattern::Dpp(DppControl::from_dpp8_bits(known(1)?))),
                    _ => Shuffle { reads_inactive: true, ..Shuffle::new(Pattern::Across(32)) },
                };
                let old = Operand { regs: self.unspecified(result, Doubt::Undef)?, ty: result.clone() };
                return self.each_leaf(Cross::Shuffle(shuffle), &[value, &old], result).map(Some);
            }
            ("permlane16" | "permlanex16", [old, value, low, high, ..]) => {
                let pattern = Pattern::Row { selectors: 0, crosses: name == "permlanex16" };
                let shuffle =
                    Shuffle { reads_inactive: known(4)? != 0, zeroes: known(5)? != 0, ..Shuffle::new(pattern) };
                let selectors = Operand {
                    regs: self.join(&[low.regs[0], high.regs[0]], 32, &Type::Integer(64))?,
                    ty: Type::Integer(64),
                };
                return self.each_leaf(Cross::Shuffle(shuffle), &[value, old, &selectors], result).map(Some);
            }
            ("permlane16.swap" | "permlane32.swap", [first, second, ..]) => {
                let span = if name == "permlane16.swap" { 16 } else { 32 };
                let swap =
                    |register| self.cross(Cross::Swap { register, span }, &[first.regs[0], second.regs[0]], Ty::U32);
                return Ok(Some([0, 1].map(swap).into()));
            }
            ("ballot", [condition]) => (Cross::Ballot, &[condition]),
            ("icmp" | "fcmp", _) => {
                return Ok(Some(match self.numbered_comparison(instruction, operands)? {
                    Some(condition) => vec![self.cross(Cross::Ballot, &[condition], scalar_type(result)?)],
                    None => self.unspecified(result, Doubt::Undef)?,
                }));
            }
            ("inverse.ballot", [mask]) => {
                let ((mask, ty), lane) = (mask.single()?, self.read(Builtin::Lane));
                let mask = self.first_lane(mask, ty);
                let shifted = self.compute(integer::SHIFT_RIGHT, Spread::Shift, ty, &[mask, lane]);
                return Ok(Some(vec![self.copied(shifted, Ty::BIT)]));
            }
            (_, [value, _]) if name.starts_with("wave.reduce.") => {
                let (operation, (value, ty)) = (&name["wave.reduce.".len()..], value.single()?);
                let Some((update, signed)) =
                    crate::interpreter::names::atomic_named(operation).filter(|_| ty.format().is_none())
                else {
                    return Ok(None);
                };
                let update = if update == AtomicOp::Sub { AtomicOp::Add } else { update };
                let total = self.cross(Cross::Reduce(update, if signed { ty.signed() } else { ty }), &[value], ty);
                return Ok(Some(vec![if operation == "sub" {
                    self.compute(integer::SUBTRACT, Spread::Carry, ty, &[Reg::ZERO, total])
                } else {
                    total
                }]));
            }
            ("ds.read.tr8.b64" | "ds.read.tr16.b64", [pointer]) => {
                let word = self.plain_load(pointer.target()?, &Type::Integer(64))?;
                let element_bits = if name == "ds.read.tr8.b64" { 8 } else { 16 };
                let transposed = self.cross(Cross::Transpose { element_bits }, &word, Ty::U64);
                return self.join(&[transposed], 64, result).map(Some);
            }
            _ if name.starts_with("mfma.") || name.starts_with("wmma.") => return self.matrix(name, operands, result),
            _ => return Ok(None),
        };
        self.each_leaf(how, sources, result).map(Some)
    }

    fn each_leaf(&mut self, how: Cross, sources: &[&Operand], result: &Type) -> Lowered {
        let sources =
            |index: usize| sources.iter().map(|source| source.regs[index % source.regs.len()]).collect::<Vec<_>>();
        Ok(layout::leaves(result)?
            .iter()
            .enumerate()
            .map(|(index, leaf)| self.cross(how, &sources(index), leaf.ty))
            .collect())
    }

    pub fn cross(&mut self, how: Cross, sources: &[Reg], ty: Ty) -> Reg {
        self.define(|result| Action::Cross { how, sources: three(sources), result, ty })
    }

    pub fn first_lane(&mut self, value: Reg, ty: Ty) -> Reg {
        self.cross(Cross::ReadFirst, &[value], ty)
    }

    fn matrix(&mut self, name: &str, operands: &[Operand], result: &Type) -> Lowered<Option<Vec<Reg>>> {
        let known = |index: usize| operands.get(index).map_or(Ok(0), |operand| self.known(operand));
        let (controls, places, scales) = match operands {
            [.., scale_a, _, scale_b] if name.starts_with("mfma.scale.") => {
                // LLVM takes two zero scales for none.
                let scales = [(scale_a.regs[0], known(5)? as u32 & 3), (scale_b.regs[0], known(7)? as u32 & 3)];
                (
                    [known(3)?, 0, known(4)?],
                    [0, 1, 2],
                    Some(scales).filter(|scales| scales.iter().any(|(scale, _)| *scale != Reg::ZERO)),
                )
            }
            [_, _, _, _, _, _] if name.starts_with("wmma.i32") && known(5)? == 0 => {
                ([known(0)?, known(2)?, 0], [1, 3, 4], None)
            }
            [_, _, _] | [_, _, _, _, _, _] if !name.starts_with("wmma.i32") => {
                ([known(3)?, known(4)?, known(5)?], [0, 1, 2], None)
            }
            _ => return Ok(None),
        };
        let Some(matrix) = crate::interpreter::names::matrix_named(name, controls, &self.program.subtarget) else {
            return Ok(None);
        };
        let [a, b, c] = places.map(|place| self.split(&operands[place], 32));
        let (mut a, mut b, results) =
            (a?, b?, (0..matrix.result_registers()).map(|_| self.fresh()).collect::<Vec<_>>());
        a.truncate(matrix.input_registers(0));
        b.truncate(matrix.input_registers(1));
        self.emit(Action::Matrix { matrix: Box::new(matrix), operands: [a, b, c?], scales, results: results.clone() });
        self.join(&results, 32, result).map(Some)
    }
}

fn dpp(control: u64, row_mask: u64, bank_mask: u64, bound_ctrl: bool) -> Lowered<Shuffle> {
    let control = DppControl::from_bits(control).ok_or("this DPP control")?;
    Ok(Shuffle::dpp(Dpp { control, row_mask: row_mask as u8, bank_mask: bank_mask as u8 }, bound_ctrl))
}
