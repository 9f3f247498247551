//! The amdgcn intrinsics that work within one lane, and are more than one ALU instruction.

use gcndbg_isa::types::{F16, F32, I32};
use gcndbg_isa::{AluOp, HardwareField, HardwareRegister, feature};
use gcndbg_passes::Flags;
use gcndbg_passes::ir::Type;

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, Builtin, MicroOp, Reg};
use crate::interpreter::fences::Sync;
use crate::interpreter::opcode::{Amdgcn, Unmodelled, atomic_op};
use crate::interpreter::shadow::{Curve, Nondeterminism, Propagation};
use crate::layout;
use crate::ops::alu::{Alu, Denormals};
use crate::ops::{EQUAL, Rounding, Ty, division, float, integer};
use crate::runtime::dispatch::{KERNARG, PACKET, PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};

impl Lowering<'_> {
    pub fn amdgcn(&mut self, intrinsic: Amdgcn, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        if let Some(value) = self.value_of_launch(intrinsic) {
            return Ok(vec![value]);
        }
        match (intrinsic, operands) {
            // The subtarget has no clusters, and LLVM compiles these to nothing.
            (Amdgcn::Cluster(..) | Amdgcn::ClusterWorkgroupFlatId | Amdgcn::ClusterWorkgroupMaxFlatId, _) => {
                self.unspecified(to, Nondeterminism::Undef)
            }
            (Amdgcn::GroupStaticSize, _) => self.unspecified(to, Nondeterminism::Address),
            (Amdgcn::IsShared, [pointer]) => Ok(vec![self.is_in_aperture(pointer, SHARED_APERTURE)?]),
            (Amdgcn::IsPrivate, [pointer]) => Ok(vec![self.is_in_aperture(pointer, PRIVATE_APERTURE)?]),

            // The backend adds these five. Here each lane's copy of a mask only says whether that lane is in it.
            (Amdgcn::If | Amdgcn::Else, [taken]) => {
                let taken = self.copied(taken.regs[0], Ty::BIT);
                Ok(vec![taken, self.compare(EQUAL, Ty::BIT, taken, Reg::ZERO)])
            }
            (Amdgcn::IfBreak, [leaves, has_left]) => {
                Ok(vec![self.compute(integer::OR, Propagation::Or, Ty::BIT, &[leaves.regs[0], has_left.regs[0]])])
            }
            (Amdgcn::Loop, [has_left]) => Ok(vec![self.copied(has_left.regs[0], Ty::BIT)]),
            (Amdgcn::EndCf, _) => Ok(Vec::new()),

            (Amdgcn::Barrier, _) => self.effect(MicroOp::Barrier { signals: true, waits: true }),
            (Amdgcn::ClusterBarrier, _) => {
                self.emit(MicroOp::Barrier { signals: true, waits: true });
                self.effect(MicroOp::ClusterBarrier)
            }
            (Amdgcn::SplitBarrier(op), [id]) => self.split_barrier(op, id, to),
            (Amdgcn::NamedBarrier(op), [barrier, members @ ..]) => {
                self.named_barrier(op, barrier.regs[0], members.first().map_or(Reg::ZERO, |members| members.regs[0]))
            }
            (Amdgcn::ArriveInLds, [barrier, count @ ..]) => self.arrive_in_lds(barrier, count.first(), to),
            (Amdgcn::Sleep, _) => self.effect(MicroOp::Sleep),
            (Amdgcn::WaveFence, _) => self.fence(None),
            (Amdgcn::Wait(mnemonic), [counts]) => {
                let text = format!("{mnemonic} {}", self.known(counts)?);
                self.fence(Sync::of_wait(&text, &self.program.subtarget))
            }
            (Amdgcn::AsyncMark, _) => self.effect(MicroOp::Sync(Sync::AsyncMark)),
            (Amdgcn::WaitForMark, [left]) => self.fence(Some(Sync::WaitForMark(self.known(left)? as usize))),
            (Amdgcn::WaitForTensors, [left]) => self.fence(Some(Sync::WaitForTensors(self.known(left)? as u32))),
            (Amdgcn::Endpgm, _) => self.effect(MicroOp::EndWave),
            (Amdgcn::Getreg, _) => self.unspecified(to, Nondeterminism::Unspecified),
            (Amdgcn::Setreg, [field, value]) => self.setreg(field, value),

            (Amdgcn::MakeBufferRsrc, [_, _, _, _]) => self.make_buffer_rsrc(operands, to),
            (Amdgcn::LoadToLds { is_async }, [pointer, lds, size, offset, ..]) => {
                self.load_to_lds(pointer.target()?, lds, size, offset.regs[0], is_async)
            }
            (Amdgcn::AsyncCopy(direction, bytes), [global, lds, offset, ..]) => {
                self.async_copy(direction, bytes, [global, lds, offset])
            }
            (Amdgcn::TensorCopy(direction), [groups @ .., _cache_policy]) => {
                let descriptor = groups.iter().flat_map(|group| &group.regs).copied().collect();
                self.effect(MicroOp::TensorCopy { direction, descriptor })
            }
            (Amdgcn::Load, [pointer, ..]) => self.plain_load(pointer.target()?, to),
            (Amdgcn::Store, [pointer, value, ..]) => self.store(Access::new(pointer.target()?, 1), value),
            (Amdgcn::CooperativeLoad, [pointer, ..]) => {
                self.load(Access { atomic: true, acquires: true, ..aligned(pointer, to)? }, to)
            }
            (Amdgcn::CooperativeStore, [pointer, value, ..]) => {
                self.store(Access { atomic: true, ..aligned(pointer, &value.ty)? }, value)
            }
            (Amdgcn::Atomic(op), [pointer, value]) => self.atomic(aligned(pointer, to)?, atomic_op(op), value, None),
            (Amdgcn::SetHalt, [state]) if self.known(state)? % 2 == 0 => Ok(Vec::new()),
            (Amdgcn::SetHalt, _) => self.effect(MicroOp::Trap),
            _ => self.amdgcn_arithmetic(intrinsic, flags, operands, to),
        }
    }

    /// The result of an intrinsic that only reads an id, a size or a pointer of the launch.
    fn value_of_launch(&mut self, intrinsic: Amdgcn) -> Option<Reg> {
        let has_clusters = self.program.subtarget.has(feature::GFX1250);
        Some(match intrinsic {
            Amdgcn::WorkitemId(axis) => self.read(Builtin::ItemId(axis)),
            Amdgcn::WorkgroupId(axis) => self.read(Builtin::GroupId(axis)),
            Amdgcn::WorkgroupSize(axis) => self.read(Builtin::GroupSize(axis)),
            Amdgcn::Cluster(value, axis) if has_clusters => self.read(Builtin::Cluster(value, axis)),
            Amdgcn::ClusterWorkgroupFlatId if has_clusters => self.read(Builtin::ClusterWorkgroupFlatId),
            Amdgcn::ClusterWorkgroupMaxFlatId if has_clusters => self.read(Builtin::ClusterWorkgroupMaxFlatId),
            Amdgcn::WorkItemNumber => self.read(Builtin::WorkItemNumber),
            Amdgcn::WaveId => self.read(Builtin::WaveId),
            Amdgcn::ImplicitargPtr => self.read(Builtin::ImplicitArguments),
            Amdgcn::LdsKernelId => self.read(Builtin::KernelId),
            Amdgcn::DispatchPtr => self.number(PACKET),
            Amdgcn::QueuePtr => self.number(QUEUE),
            Amdgcn::KernargSegmentPtr => self.number(if self.function.is_kernel() { KERNARG } else { 0 }),
            Amdgcn::WavefrontSize => self.number(self.program.subtarget.wave_size as u64),
            _ => return None,
        })
    }

    fn setreg(&mut self, field: &Operand, value: &Operand) -> Lowered {
        let field = HardwareField::from_simm16(self.known(field)?);
        match field.register {
            HardwareRegister::Mode => self.effect(MicroOp::SetMode { field: field.bits, value: value.regs[0] }),
            HardwareRegister::SchedMode if self.program.subtarget.has(feature::GFX12) => Ok(Vec::new()),
            _ => Err("a register other than MODE".into()),
        }
    }

    fn amdgcn_arithmetic(&mut self, intrinsic: Amdgcn, flags: Flags, operands: &[Operand], to: &Type) -> Lowered {
        match (intrinsic, operands) {
            (Amdgcn::DivScale, [numerator, denominator, scales_numerator]) => {
                let value = if self.is_set(scales_numerator)? { numerator } else { denominator };
                self.div_scale([value, denominator, numerator], flags)
            }
            (Amdgcn::DivFmas, [a, b, c, is_scaled]) => Ok(vec![self.div_fmas([a, b, c], is_scaled, flags)?]),
            (Amdgcn::CvtPkrtz, [_, _]) => self.cvt_pkrtz(operands, flags, to),
            (Amdgcn::Sudot(ty), [a_is_signed, a, b_is_signed, rest @ ..]) => {
                let signs = self.known(a_is_signed)? | self.known(b_is_signed)? << 1;
                let alu = self.alu_on(AluOp::DotIu, I32, &[ty, ty, I32])?.with(signs as u8);
                self.alu_instruction(AluOp::DotIu, alu, flags, &[std::slice::from_ref(a), rest].concat(), to)
            }
            (Amdgcn::CvtFromFp8(source, result), [dword, position]) => {
                let alu = self.alu_on(if source.count == 1 { AluOp::Cvt } else { AluOp::CvtPk }, result, &[source])?;
                let parts = self.split(dword, source.bits().into())?;
                let part = *parts.get(self.known(position)? as usize).ok_or(Unmodelled::Operation)?;
                let converted = self.run(alu, Propagation::All, &[part]);
                self.join(&[converted], result.bits().into(), to)
            }
            (Amdgcn::CvtPkToFp8(pair), [sources @ .., old, half]) => self.convert_into_half(pair, sources, old, half),
            _ => Err(Unmodelled::Operation),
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
        let mut halves = self.parts_to_replace(old, 16)?;
        halves[half] = self.alu_instruction(AluOp::CvtPk, alu, Flags::empty(), sources, &Type::Integer(16))?[0];
        self.join(&halves, 16, &old.ty)
    }
}

/// An access to a value of this type, which must be aligned to its size.
fn aligned(pointer: &Operand, ty: &Type) -> Lowered<Access> {
    Ok(Access::new(pointer.target()?, layout::store_size(ty)))
}
