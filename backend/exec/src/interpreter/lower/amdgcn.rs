//! The amdgcn intrinsics that work within one lane, and are more than one ALU instruction.

use gcndbg_isa::types::{F16, F32, I32};
use gcndbg_isa::{AluOp, HardwareField, HardwareRegister, feature};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Builtin, MicroOp, Reg, ShadowChange};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{Amdgcn, Unmodelled};
use crate::interpreter::shadow::{Curve, Nondeterminism, Propagation};
use crate::ops::alu::{Alu, Denormals};
use crate::ops::{EQUAL, Rounding, Ty, division, float, integer};
use crate::runtime::dispatch::{KERNARG, PACKET, PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};

impl Lowering<'_> {
    pub fn amdgcn(&mut self, intrinsic: Amdgcn, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        let value = match (intrinsic, operands) {
            (Amdgcn::WorkitemId(axis), _) => self.read(Builtin::ItemId(axis)),
            (Amdgcn::WorkgroupId(axis), _) => self.read(Builtin::GroupId(axis)),
            (Amdgcn::WorkgroupSize(axis), _) => self.read(Builtin::GroupSize(axis)),
            (Amdgcn::Cluster(..) | Amdgcn::ClusterWorkgroupFlatId | Amdgcn::ClusterWorkgroupMaxFlatId, _)
                if !self.program.subtarget.has(feature::GFX1250) =>
            {
                // The subtarget has no clusters, and LLVM compiles these to nothing.
                return self.unspecified(to, Nondeterminism::Undef);
            }
            (Amdgcn::Cluster(value, axis), _) => self.read(Builtin::Cluster(value, axis)),
            (Amdgcn::ClusterWorkgroupFlatId, _) => self.read(Builtin::ClusterWorkgroupFlatId),
            (Amdgcn::ClusterWorkgroupMaxFlatId, _) => self.read(Builtin::ClusterWorkgroupMaxFlatId),
            (Amdgcn::WorkItemNumber, _) => self.read(Builtin::WorkItemNumber),
            (Amdgcn::WaveId, _) => self.read(Builtin::WaveId),
            (Amdgcn::ImplicitargPtr, _) => self.read(Builtin::ImplicitArguments),
            (Amdgcn::LdsKernelId, _) => self.read(Builtin::KernelId),
            (Amdgcn::DispatchPtr, _) => self.number(PACKET),
            (Amdgcn::QueuePtr, _) => self.number(QUEUE),
            (Amdgcn::KernargSegmentPtr, _) => self.number(if self.function.is_kernel() { KERNARG } else { 0 }),
            (Amdgcn::WavefrontSize, _) => self.number(self.program.subtarget.wave_size as u64),
            (Amdgcn::GroupStaticSize, _) => return self.unspecified(to, Nondeterminism::Address),
            (Amdgcn::IsShared, [pointer]) => self.is_in_aperture(pointer, SHARED_APERTURE)?,
            (Amdgcn::IsPrivate, [pointer]) => self.is_in_aperture(pointer, PRIVATE_APERTURE)?,

            // The backend adds these five. Here each lane's copy of a mask only says whether that lane is in it.
            (Amdgcn::If | Amdgcn::Else, [taken]) => {
                let taken = self.copied(taken.regs[0], Ty::BIT);
                return Ok(vec![taken, self.compare(EQUAL, Ty::BIT, taken, Reg::ZERO)]);
            }
            (Amdgcn::IfBreak, [leaves, has_left]) => {
                self.compute(integer::OR, Propagation::Or, Ty::BIT, &[leaves.regs[0], has_left.regs[0]])
            }
            (Amdgcn::Loop, [has_left]) => self.copied(has_left.regs[0], Ty::BIT),
            (Amdgcn::EndCf, _) => return Ok(Vec::new()),

            (Amdgcn::Barrier { signals, waits }, _) => return self.effect(MicroOp::Barrier { signals, waits }),
            (Amdgcn::WaveFence, _) => return self.fence(None),
            (Amdgcn::Wait(mnemonic), [counts]) => {
                let text = format!("{mnemonic} {}", self.known(counts)?);
                return self.fence(Sync::of_wait(&text, &self.program.subtarget));
            }
            (Amdgcn::AsyncMark, _) => return self.effect(MicroOp::Sync(Sync::AsyncMark)),
            (Amdgcn::WaitForMark, [left]) => return self.fence(Some(Sync::WaitForMark(self.known(left)? as usize))),
            (Amdgcn::WaitForTensors, [left]) => {
                return self.fence(Some(Sync::WaitForTensors(self.known(left)? as u32)));
            }
            (Amdgcn::Endpgm, _) => return self.effect(MicroOp::EndWave),
            (Amdgcn::Getreg, _) => return self.unspecified(to, Nondeterminism::Unspecified),
            (Amdgcn::Setreg, [field, value]) => return self.setreg(field, value),

            (Amdgcn::DivScale, [numerator, denominator, scales_numerator]) => {
                let value = if self.known(scales_numerator)? == 0 { denominator } else { numerator };
                return self.div_scale([value, denominator, numerator], flags);
            }
            (Amdgcn::DivFmas, [a, b, c, is_scaled]) => self.div_fmas([a, b, c], is_scaled, flags)?,
            (Amdgcn::CvtPkrtz, [_, _]) => return self.cvt_pkrtz(operands, flags, to),
            (Amdgcn::Sudot(ty), [a_is_signed, a, b_is_signed, rest @ ..]) => {
                let signs = self.known(a_is_signed)? | self.known(b_is_signed)? << 1;
                let alu = self.alu_on(AluOp::DotIu, I32, &[ty, ty, I32])?.with(signs as u8);
                return self.alu_instruction(AluOp::DotIu, alu, flags, &[std::slice::from_ref(a), rest].concat(), to);
            }
            (Amdgcn::CvtFromFp8(source, result), [dword, position]) => {
                let alu = self.alu_on(if source.count == 1 { AluOp::Cvt } else { AluOp::CvtPk }, result, &[source])?;
                let parts = self.split(dword, source.bits().into())?;
                let part = *parts.get(self.known(position)? as usize).ok_or(Unmodelled::Operation)?;
                let converted = self.run(alu, Propagation::All, &[part]);
                return self.join(&[converted], result.bits().into(), to);
            }
            (Amdgcn::CvtPkToFp8(pair), [sources @ .., old, half]) => {
                return self.convert_into_half(pair, sources, old, half);
            }

            (Amdgcn::MakeBufferRsrc, [_, _, _, _]) => return self.make_buffer_rsrc(operands, to),
            (Amdgcn::LoadToLds { is_async }, [pointer, lds, size, offset, ..]) => {
                return self.load_to_lds(pointer.target()?, lds, size, offset.regs[0], is_async);
            }
            (Amdgcn::AsyncCopy(direction, bytes), [global, lds, offset, ..]) => {
                return self.async_copy(direction, bytes, [global, lds, offset]);
            }
            (Amdgcn::TensorCopy(direction), [groups @ .., _cache_policy]) => {
                let descriptor = groups.iter().flat_map(|group| &group.regs).copied().collect();
                return self.effect(MicroOp::TensorCopy { direction, descriptor });
            }
            (Amdgcn::Load, [pointer, ..]) => return self.plain_load(pointer.target()?, to),
            _ => return Err(Unmodelled::Operation),
        };
        Ok(vec![value])
    }

    fn alu_on(&self, op: AluOp, result: gcndbg_isa::Type, sources: &[gcndbg_isa::Type]) -> Lowered<Alu> {
        Alu::of(op, result, sources, &self.program.subtarget).ok_or(Unmodelled::Operation)
    }

    fn setreg(&mut self, field: &Operand, value: &Operand) -> Lowered {
        let field = HardwareField::from_simm16(self.known(field)?);
        match field.register {
            HardwareRegister::Mode => self.effect(MicroOp::SetMode { field: field.bits, value: value.regs[0] }),
            HardwareRegister::SchedMode if self.program.subtarget.has(feature::GFX12) => Ok(Vec::new()),
            _ => Err("a register other than MODE".into()),
        }
    }

    /// Takes the value, the denominator and the numerator. Gives the scaled value and the flag.
    pub fn div_scale(&mut self, operands: [&Operand; 3], flags: Flags) -> Lowered {
        let (_, ty) = operands[0].single()?;
        let sources = operands.map(|operand| operand.regs[0]);
        let propagation = Propagation::Float(self.tolerance(Curve::Discontinuous, flags));
        let scaled = self.run(Alu::new(division::SCALE, ty, &[ty; 3]), propagation, &sources);
        let flag = self.run(Alu::new(division::IS_SCALED, Ty::BIT, &[ty; 3]), propagation, &sources);
        Ok(vec![scaled, flag])
    }

    fn div_fmas(&mut self, operands: [&Operand; 3], is_scaled: &Operand, flags: Flags) -> Lowered<Reg> {
        let (_, ty) = operands[0].single()?;
        let sources = operands.map(|operand| operand.regs[0]);
        let propagation = Propagation::Float(self.tolerance(Curve::Discontinuous, flags));
        let alu = |op| Alu::new(op, ty, &[ty; 3]).denormals(Denormals::KeptInSources);
        let scaled = self.run(alu(division::SCALE_BACK), propagation, &sources);
        let plain = self.run(alu(float::FMA), propagation, &sources);
        Ok(self.select(is_scaled.regs[0], scaled, plain, ty))
    }

    /// Each half is converted alone, so that it keeps its own bounds.
    fn cvt_pkrtz(&mut self, operands: &[Operand], flags: Flags, to: &Type) -> Lowered {
        let alu = self.alu_on(AluOp::Cvt, F16, &[F32])?.rounding(Rounding::Zero);
        let tolerance = self.tolerance(Curve::Monotonic, flags);
        let convert = |operand: &Operand| self.run_float(alu.clone(), tolerance, flags, &operand.regs);
        let halves: Vec<_> = operands.iter().map(convert).collect();
        self.join(&halves, 16, to)
    }

    /// A conversion of floats to a pair of bytes, which replaces one half of the dword `old`.
    fn convert_into_half(
        &mut self,
        pair: gcndbg_isa::Type,
        sources: &[Operand],
        old: &Operand,
        half: &Operand,
    ) -> Lowered {
        let alu = self.alu_on(AluOp::CvtPk, pair, &[F32, F32])?;
        let half = self.known(half)? as usize;
        // Front ends pass `poison` for a half that they will replace next. It must not spoil the other.
        let old = &Operand::new(self.with_changed_shadow(old, ShadowChange::Freeze)?, &old.ty);
        let mut halves = self.split(old, 16)?;
        halves[half] = self.alu_instruction(AluOp::CvtPk, alu, Flags::empty(), sources, &Type::Integer(16))?[0];
        self.join(&halves, 16, &old.ty)
    }
}
