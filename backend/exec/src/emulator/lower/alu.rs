//! Lowers SALU and VALU instructions to the [parts](Part) that they compute.

use gcndbg_isa::types::{F16, F32, U32};
use gcndbg_isa::{
    AluOp, AluSignature, DstUnused, Element, Encoding, Half, Omod, Operand, Role, Select, Semantics, Traits, Type,
    Value, feature,
};

use super::{Lowered, Lowering};
use crate::emulator::operation::{Destination, Location, OutputScale, Part, Source};
use crate::ops::alu::{Alu, Denormals, Precision};
use crate::ops::lanes::Shuffle;
use crate::ops::{Ty, division, integer};

const SIGN_OF_LOW_HALF: u64 = 1 << 15;
const SIGN_OF_HIGH_HALF: u64 = 1 << 31;

impl Lowering<'_> {
    pub(super) fn parts(&self) -> Lowered<Vec<Part>> {
        let (Semantics::Salu(mut signature) | Semantics::Valu(mut signature)) = self.inst.opcode.semantics else {
            // What is left is a swap.
            return Ok(vec![self.copy(Role::Dst, Role::Src(1))?, self.copy(Role::Dst1, Role::Src(0))?]);
        };
        if self.inst.opcode.is(Traits::CLAMP_MEANS_E5M3) {
            signature.result = self.operand(Role::Dst)?.ty;
        }
        if let AluOp::CvtEach(how) = signature.op {
            return self.conversion(how, signature);
        }
        if let Some(dwords) = Alu::by_dwords(signature) {
            return (0..).zip(dwords).map(|(index, alu)| self.dword(index, alu)).collect();
        }
        if self.inst.opcode.is(Traits::PACKED) {
            return [Half::Lo, Half::Hi].into_iter().map(|half| self.packed(signature, half)).collect();
        }
        let part = self.whole(signature)?;
        Ok(match signature.op {
            _ if self.inst.opcode.is(Traits::SAVES_EXEC) => vec![self.copy(Role::Dst, Role::Src(1))?, part],
            AluOp::DivFmas => {
                let alu = Alu { op: division::SCALE_BACK, ..part.alu.clone() };
                let scaled = Part { alu, only_where_vcc: Some(true), ..part.clone() };
                vec![Part { only_where_vcc: Some(false), ..part }, scaled]
            }
            _ => vec![part],
        })
    }

    fn copy(&self, to: Role, from: Role) -> Lowered<Part> {
        let source = self.source_in(from)?;
        let alu = Alu::new(integer::MOVE, source.ty, &[source.ty]);
        Ok(Part::new(alu, vec![source], vec![self.destination(self.operand(to)?)]))
    }

    /// The part that computes one dword of a wide result.
    fn dword(&self, index: usize, alu: Alu) -> Lowered<Part> {
        let dword_of = |operand| self.location(operand).dword(index);
        let source = |operand| match operand {
            &Operand { ty, .. } if ty.bits() > u64::BITS => Source::new(dword_of(operand), Ty::U32),
            _ => self.source(operand),
        };
        let sources = self.inst.sources().map(source).collect();
        let result = Destination::whole(dword_of(self.operand(Role::Dst)?), u32::BITS);
        self.with_output_modifiers(Part::new(alu, sources, vec![result]))
    }

    /// The one part of an instruction that is not packed.
    fn whole(&self, signature: AluSignature) -> Lowered<Part> {
        let opcode = self.inst.opcode;
        let modifiers = &self.inst.modifiers;
        let is_mix = opcode.is(Traits::MIX);
        // `v_div_fmas` picks its part by VCC, which is then no source of the operation.
        let operands: Vec<_> = self.inst.sources().take(3).collect();
        let mut types: Vec<_> = operands.iter().map(|operand| if is_mix { F32 } else { operand.ty }).collect();
        let mut sources: Vec<_> = operands.iter().map(|operand| self.alu_source(operand, signature.op)).collect();
        if opcode.is(Traits::READS_LANE_ID) {
            types.push(U32);
            sources.push(Source::new(Location::LaneId, Ty::U32));
        }
        let mut alu = self.alu(signature.op, if is_mix { F32 } else { signature.result }, types)?;
        match signature.op {
            AluOp::Bitop3 => alu.env.immediate = modifiers.bitop3,
            AluOp::DotIu => alu.env.immediate = modifiers.neg_lo,
            _ => {}
        }

        let gets_result = |operand: &&Operand| match operand.role {
            Role::Dst => !opcode.is(Traits::SAVES_EXEC),
            role => role == Role::Exec,
        };
        let results = self.inst.operands.iter().filter(gets_result).map(|operand| self.destination(operand)).collect();
        let dpp = modifiers
            .dpp
            .map(|dpp| Shuffle { reads_inactive: modifiers.fi, ..Shuffle::dpp(dpp, modifiers.bound_ctrl) });
        self.with_output_modifiers(Part {
            flag: self.inst.operand(Role::Sdst).map(|operand| self.location(operand)),
            widens: is_mix,
            narrows_to: (is_mix && signature.result != F32).then(|| Ty::of_operand(signature.result, self.subtarget)),
            rounds_as: self.rounds_as(signature),
            dpp,
            dpp_source: self.dpp_source(signature),
            ..Part::new(alu, sources, results)
        })
    }

    /// The type whose field of MODE gives the rounding, where the operation's own result does not tell.
    fn rounds_as(&self, signature: AluSignature) -> Option<Ty> {
        match signature.result {
            // A mix computes in f32, but all of its rounding follows the mode of its result.
            F16 if self.inst.opcode.is(Traits::MIX) => Some(Ty::F16),
            F16 if self.subtarget.has(feature::F16_ROUNDS_AS_F32) => Some(Ty::F32),
            _ => None,
        }
    }

    /// The manuals say that DPP moves src0. But the hardware swaps the operands of some `rev` instructions first.
    fn dpp_source(&self, signature: AluSignature) -> usize {
        let swaps_first = match signature.op {
            AluOp::Sub => !signature.result.element.is_float(),
            AluOp::Lshl | AluOp::Lshr | AluOp::Ashr => self.subtarget.has(feature::DPP_MOVES_SHIFTED_VALUE),
            _ => false,
        };
        usize::from(swaps_first && self.inst.opcode.is(Traits::REVERSED))
    }

    fn alu_source(&self, operand: &Operand, op: AluOp) -> Source {
        let mut source = self.source(operand);
        if op == AluOp::Dot
            && operand.ty.count == 2
            && self.inst.opcode.shortest_encoding(self.subtarget) == Encoding::VOP3P
            && let Role::Src(position) = operand.role
        {
            let halves = [Half::Lo, Half::Hi].map(|half| self.inst.packed_element(position, half));
            source.halves = (halves != [Half::Lo, Half::Hi]).then_some(halves);
        }
        if op == AluOp::Dot && operand.ty.element.is_float() {
            let neg_lo = self.is_negated(operand, Half::Lo);
            let neg_hi = self.is_negated(operand, Half::Hi);
            let bit_if = |is_set: bool, bit: u64| if is_set { bit } else { 0 };
            if operand.ty.count == 2 {
                source.neg |= bit_if(neg_lo, SIGN_OF_LOW_HALF) | bit_if(neg_hi, SIGN_OF_HIGH_HALF);
            } else {
                // On the addend, which has no high half, `neg_hi` means `abs`.
                source.neg |= bit_if(neg_lo, source.ty.top_bit());
                source.abs |= bit_if(neg_hi, source.ty.top_bit());
            }
        }
        source
    }

    /// A source's bit of `neg_lo` or of `neg_hi`.
    fn is_negated(&self, operand: &Operand, half: Half) -> bool {
        let Role::Src(position) = operand.role else { return false };
        let modifiers = &self.inst.modifiers;
        let bits = if half == Half::Lo { modifiers.neg_lo } else { modifiers.neg_hi };
        bits >> position & 1 == 1
    }

    /// The part that computes one half of a packed result.
    fn packed(&self, signature: AluSignature, half: Half) -> Lowered<Part> {
        if self.inst.modifiers.dpp.is_some() {
            return Err("DPP on a packed instruction".into());
        }
        let element = signature.result.scalar();
        let ty = Ty::of_operand(element, self.subtarget);
        let mut sources = Vec::new();
        for (position, operand) in (0..).zip(self.inst.sources()) {
            if signature.op == AluOp::PkMov && position != half as u8 {
                continue;
            }
            let chosen = self.element(operand, self.inst.packed_element(position, half));
            let neg = if self.is_negated(operand, half) { ty.top_bit() } else { 0 };
            sources.push(Source { field: chosen.field, neg, ..Source::new(chosen.location, ty) });
        }
        let alu = self.alu(signature.op, element, vec![element; sources.len()])?;
        self.with_output_modifiers(Part::new(alu, sources, vec![self.element(self.operand(Role::Dst)?, half)]))
    }

    /// Where one element of a packed operand lies: in a half of its register, or in one of its two registers.
    fn element(&self, operand: &Operand, half: Half) -> Destination {
        let is_f32_constant =
            operand.ty.element == Element::Bf16 && self.subtarget.has(feature::PACKED_BF16_CONSTANT_IS_F32);
        let location = match operand.value {
            Value::Float(_) if is_f32_constant => self.location(&Operand { ty: F32, ..*operand }),
            _ => self.location(operand),
        };
        match (Select::Word(half).bits(), operand.ty.element.bits(), half) {
            (Some(field), 16, _) => Destination { location, field, unused: DstUnused::Preserve },
            (_, bits, _)
                if self.subtarget.has(feature::PACKED_F32_SPLATS_SCALARS) && !matches!(location, Location::Vgpr(_)) =>
            {
                Destination::whole(location, bits)
            }
            (_, bits, Half::Lo) => Destination::whole(location, bits),
            (_, bits, Half::Hi) => Destination::whole(location.dword(1), bits),
        }
    }

    /// `sources` are in the order of the assembly.
    fn alu(&self, op: AluOp, result: Type, mut sources: Vec<Type>) -> Lowered<Alu> {
        if self.inst.opcode.is(Traits::REVERSED) {
            sources.swap(0, 1);
        }
        Alu::of(op, result, &sources, self.subtarget).ok_or_else(|| format!("the operation {op:?} on these types"))
    }

    /// Adds `clamp` and `omod`, and says in which order the operation takes the sources.
    fn with_output_modifiers(&self, mut part: Part) -> Lowered<Part> {
        let modifiers = &self.inst.modifiers;
        part.is_reversed = self.inst.opcode.is(Traits::REVERSED);
        if !self.subtarget.has(feature::IEEE_AND_DX10_CLAMP_MODES) {
            // Whatever `s_setreg` has put into those two bits.
            part.alu.env.ieee = false;
            part.always_clamps_nan = true;
        }
        if part.alu.result.format().is_some() {
            part.clamp = modifiers.clamp;
            let depends_on_mode = self.subtarget.has(feature::OMOD_DEPENDS_ON_MODE);
            let is_transcendental = matches!(part.alu.precision, Precision::Approximate(_));
            let always_scales =
                part.alu.denormals == Denormals::Flushed || (is_transcendental && part.alu.result == Ty::F32);
            part.omod = OutputScale {
                exponent: modifiers.omod.exponent(),
                is_ignored_in_ieee_mode: depends_on_mode,
                is_ignored_with_denormals: depends_on_mode && !always_scales,
            };
        } else if modifiers.omod != Omod::None {
            return Err("omod on this instruction".into());
        } else if modifiers.clamp
            && let Some(saturating) = part.alu.clamped
        {
            part.alu.op = saturating;
            part.alu.env.saturate = true;
        } else if modifiers.clamp && part.alu.env.from.format().is_none() {
            // With float sources and another result, it bears only on exceptions.
            return Err("clamp on this instruction".into());
        }
        Ok(part)
    }
}
