//! The pseudo instructions that later passes expand, and the nodes that need no instruction.

use std::slice;

use gcndbg_isa::sgpr;
use gcndbg_passes::ir::Type;

use super::action::{Action, Location, Operand, Placeholder, Typed};
use super::builder::{Builder, Built};
use super::opcode::{Indirect, Pseudo};
use super::read::Statement;
use super::read::register::physical;
use crate::emulator::operation::Location::Sgpr;
use crate::emulator::operation::{Operation, Source};
use crate::interpreter::opcode::{
    Arithmetic, CrossLaneIntrinsic, FloatOp, IntNode, IntOp, Intrinsic, NodeOp, Rearrangement, Sign, Unmodelled,
};
use crate::ops::{Rounding, Ty};

/// An element of a vector in registers, at an index that is not known yet.
struct Element<'a> {
    vector: &'a Operand,
    bits: u32,
    index: &'a Operand,
    /// What is added to the index.
    first: u32,
}

impl Builder<'_> {
    pub fn pseudo(&mut self, pseudo: Pseudo, statement: &Statement) -> Built {
        use Pseudo::*;
        let Statement { results, operands, implicit, .. } = statement;
        let result = results.first().map(|result| &result.operand);
        let sources: Vec<_> = operands.iter().map(|each| &each.operand).collect();
        match (pseudo, result, &sources[..]) {
            (Copy | CopyToRegClass | WholeWaveCopy | Move | Move64, ..) | (PcRelative, _, [_]) => {
                for (result, &from) in results.iter().zip(&sources) {
                    self.copy_lanes(&result.operand, from, pseudo == WholeWaveCopy);
                }
            }
            (SetInactive, Some(result), &[_, value, ..]) | (StrictWwm, Some(result), &[value, ..]) => {
                let op = NodeOp::Intrinsic(Intrinsic::CrossLane(CrossLaneIntrinsic::StrictWwm));
                self.formula(op, &[value.integer(result.bits)], &[result.integer(result.bits)])?
            }
            // A physical register holds whatever it did.
            (ImplicitDef, Some(Operand { location: Location::Register(_), .. }), _) => {}
            (ImplicitDef | Garbage, Some(result), _) => {
                self.copy(result, &Operand::new(Location::Garbage, result.bits))
            }
            (ExtractSubreg, Some(result), [source, _]) => self.copy(result, &self.subregister(source, &operands[1])?),
            (InsertSubreg | SubregToReg, Some(result), [rest, part, _]) => {
                self.copy(result, rest);
                self.copy(&self.subregister(result, &operands[2])?, part);
            }
            (SubregToReg, Some(result), [part, _]) => self.copy(&self.subregister(result, &operands[1])?, part),
            (RegSequence, Some(result), _) => {
                // A node names its register class first.
                for [part, index] in operands.as_rchunks().1 {
                    self.copy(&self.subregister(result, index)?, &part.operand);
                }
            }
            (PcRelative, Some(result), [low, high]) => {
                self.copy(&result.part(0, 32), low);
                self.copy(&result.part(32, 32), high);
            }
            (GetPc, Some(result), _) => self.copy(result, &Operand::number(0)),
            (GroupStaticSize, Some(result), _) => {
                self.copy(result, &Operand::number(self.loaded.launch_state.descriptor.group_segment_fixed_size))
            }
            (WaveAddress, Some(result), _) => self.copy(result, &Operand::new(Location::StackTop, 32)),
            (InitM0, _, [value, ..]) => self.copy(&Operand::sgprs(sgpr::M0, 1), value),

            (Int64(op), Some(result), [a, b]) => {
                self.formula(NodeOp::Int(op), &[a.integer(64), b.integer(64)], &[result.integer(64)])?
            }
            (WithCarry { arithmetic, takes_carry }, Some(result), [a, b, carry_in @ ..]) => {
                let op = if takes_carry {
                    IntNode::WithCarry(arithmetic)
                } else {
                    IntNode::WithOverflow(arithmetic, Sign::Unsigned)
                };
                let mut operands = vec![a.integer(32), b.integer(32)];
                operands.extend(carry_in.iter().map(|carry| carry.mask()));
                let mut outputs = vec![result.integer(32)];
                outputs.extend(results.get(1).map(|carry| carry.operand.mask()));
                self.formula(NodeOp::OnInts(op), &operands, &outputs)?
            }
            // Selection puts a glued carry in VCC or in SCC, and comes to its user first.
            (GluedCarry { arithmetic, takes_carry }, Some(_), _) => {
                self.with_carry_in_vcc(arithmetic, takes_carry, operands, &results[0])?;
                self.copy(&self.scc().operand, &self.vcc().operand);
            }
            (CarryToVcc(arithmetic), Some(result), [a, b]) => {
                self.with_carry_in_vcc(arithmetic, false, &[a.integer(32), b.integer(32)], &result.integer(32))?
            }
            (Cndmask64, Some(result), [no, yes, mask]) => {
                let operands = [mask.mask(), yes.integer(64), no.integer(64)];
                self.formula(NodeOp::Rearrange(Rearrangement::Select), &operands, &[result.integer(64)])?
            }
            (FptruncRoundToF16, Some(result), _) => {
                self.fptrunc_round(operands, Type::Float, result.clone().typed(Type::Half))?
            }
            (FptruncRoundToF32, Some(result), _) => {
                self.fptrunc_round(operands, Type::Double, result.clone().typed(Type::Float))?
            }
            (WaveReduce(op), Some(_), [value, _]) => {
                let op = NodeOp::Intrinsic(Intrinsic::CrossLane(CrossLaneIntrinsic::WaveReduce(op)));
                self.formula(op, &[(*value).clone().typed(results[0].ty.clone()), operands[1].clone()], results)?
            }
            (InlineAsm, ..) => self.inline_asm(statement)?,

            (Spill { is_whole_wave, .. }, None, &[from, to, ..])
            | (Spill { is_whole_wave, .. }, Some(to), &[from, ..]) => self.copy_lanes(to, from, is_whole_wave),
            (SpillToLane, Some(vgpr), [value, lane, _]) => self.write_lane(vgpr, value, lane),
            (RestoreFromLane, Some(result), [vgpr, lane]) => self.read_lane(result, vgpr, lane),
            (Indirect(kind, bits), Some(result), _) => self.indirect(kind, bits, result, operands)?,

            (Call, _, [callee, ..]) => self.emit(Action::Call((*callee).clone())),
            (TailCall, _, [callee, ..]) => {
                self.emit(Action::Return { kept: implicit.clone(), tail_callee: Some((*callee).clone()) })
            }
            (Return | ReturnToAddress, ..) => self.emit(Action::Return { kept: implicit.clone(), tail_callee: None }),
            _ => return Err(Unmodelled::Operation),
        }
        Ok(())
    }

    fn with_carry_in_vcc(
        &mut self,
        arithmetic: Arithmetic,
        takes_carry: bool,
        operands: &[Typed],
        result: &Typed,
    ) -> Built {
        let mut operands = operands.to_vec();
        operands.push(if takes_carry { self.vcc() } else { Typed::constant(Type::Integer(1), &[0]) });
        self.formula(NodeOp::OnInts(IntNode::WithCarry(arithmetic)), &operands, &[result.clone(), self.vcc()])
    }

    fn fptrunc_round(&mut self, operands: &[Typed], from: Type, result: Typed) -> Built {
        let is_zero = |modifier: &Typed| modifier.number() == Ok(0);
        let (value, mode) = match operands {
            [value, mode] => (value, mode),
            // From gfx11 on there are modifiers, before the value and between it and the rounding.
            [before, value, after @ .., mode] if is_zero(before) && after.iter().all(is_zero) => (value, mode),
            _ => return Err("a rounding truncation with modifiers".into()),
        };
        let op = FloatOp::FptruncRound(Rounding::of_mode_field(mode.number()? as u32));
        self.formula(NodeOp::Float(op), &[value.operand.clone().typed(from)], &[result])
    }

    fn write_lane(&mut self, vgpr: &Operand, value: &Operand, lane: &Operand) {
        let [value_source, lane_source] = [0, 1].map(|sgpr| Source::new(Sgpr(sgpr), Ty::U32));
        let placeholders = vec![
            Placeholder::result(Operand::vgprs(0, 1), vgpr),
            Placeholder::source(Operand::sgprs(0, 1), value),
            Placeholder::source(Operand::sgprs(1, 1), lane),
        ];
        self.operation(Operation::WriteLane { result: 0, value: value_source, lane: lane_source }, placeholders);
    }

    fn read_lane(&mut self, result: &Operand, vgpr: &Operand, lane: &Operand) {
        let placeholders = vec![
            Placeholder::result(Operand::sgprs(0, 1), result),
            Placeholder::source(Operand::vgprs(0, 1), vgpr),
            Placeholder::source(Operand::sgprs(1, 1), lane),
        ];
        let lane = Some(Source::new(Sgpr(1), Ty::U32));
        self.operation(Operation::ReadLane { result: Sgpr(0), value: 0, lane }, placeholders);
    }

    /// A `movrels` whose operand `start` is a part of a virtual register, which it names as an implicit operand.
    pub fn movrels(&mut self, result: &Typed, start: &Typed, vector: &Operand, statement: &Statement) -> Built {
        let register = statement.lowered.and_then(|lowered| lowered.placeholders.first()?.as_deref());
        let bits = register.and_then(physical).map_or(result.operand.bits, |register| register.bits);
        let first = start.operand.at.checked_sub(vector.at).ok_or("this form")? / bits;
        self.access_element(Element { vector, bits, index: &Operand::sgprs(sgpr::M0, 1), first }, None, &result.operand)
    }

    fn indirect(&mut self, kind: Indirect, bits: u32, result: &Operand, operands: &[Typed]) -> Built {
        let m0 = Operand::sgprs(sgpr::M0, 1).untyped();
        let position_of =
            |subregister: &Typed| self.subregister(&Operand::number(0), subregister).map(|part| part.at / bits);
        let (vector, value, index, first) = match (kind, operands) {
            (Indirect::Read, [vector, index, first]) => (vector, None, index, first.number()? as u32),
            (Indirect::Write, [vector, index, first, value]) => (vector, Some(value), index, first.number()? as u32),
            (Indirect::ReadGprIdx, [vector, index, start]) => (vector, None, index, position_of(start)?),
            (Indirect::WriteGprIdx, [vector, value, index, start]) => (vector, Some(value), index, position_of(start)?),
            (Indirect::WriteMovrel, [vector, value, start]) => (vector, Some(value), &m0, position_of(start)?),
            _ => return Err(Unmodelled::Operation),
        };
        let element = Element { vector: &vector.operand, bits, index: &index.operand, first };
        self.access_element(element, value.map(|value| &value.operand), result)
    }

    /// With a value, the result is the vector with that in place of the element. Without one, it is the element.
    fn access_element(&mut self, element: Element, value: Option<&Operand>, result: &Operand) -> Built {
        let Element { vector, bits, index, first } = element;
        let position = self.temporary(Type::Integer(32));
        let first = Typed::constant(Type::Integer(32), &[first.into()]);
        self.formula(NodeOp::Int(IntOp::ADD), &[index.integer(32), first], slice::from_ref(&position))?;
        let ty = Type::Vector(vector.bits / bits, Type::Integer(bits).into());
        let vector = vector.clone().typed(ty.clone());
        match value {
            Some(value) => {
                let op = NodeOp::Rearrange(Rearrangement::InsertVectorElt);
                self.formula(op, &[vector, value.integer(bits), position], &[result.clone().typed(ty)])
            }
            None => self.formula(
                NodeOp::Rearrange(Rearrangement::ExtractVectorElt),
                &[vector, position],
                &[result.integer(bits)],
            ),
        }
    }
}
