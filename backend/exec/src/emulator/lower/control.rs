//! Lowers branches, barriers and the instructions for the hardware's own registers.

use gcndbg_isa::{
    BarrierId, BitField, Control, HardwareField, HardwareRegister, NamedBarrierOp, Role, Subtarget, Value, VgprMsbs,
    feature, sgpr,
};

use super::{Lowered, Lowering};
use crate::emulator::operation::{Destination, Indexed, Location, Operation, Part, Source};
use crate::ops::alu::Alu;
use crate::ops::{Mode, Ty, integer};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

const DWORD: BitField = BitField::new(0, 32);

// SH_MEM_BASES has the top 16 bits of each aperture.
const PRIVATE_BASE: BitField = BitField::new(0, 16);
const SHARED_BASE: BitField = BitField::new(16, 16);
const APERTURE_SHIFT: u32 = 48;

impl Lowering<'_> {
    pub(super) fn control(&self, op: Control, next_address: u64) -> Lowered {
        let first_source = || self.source_in(Role::Src(0));
        let result = || self.operand(Role::Dst).map(|operand| self.location(operand));
        Ok(match op {
            Control::Wait(_) if self.inst.registers(Role::Src(0)).is_some() => {
                return Err("a wait whose count depends on an SGPR".into());
            }
            Control::Hint | Control::Nop | Control::VectorNop | Control::Send => Operation::Nothing,
            Control::WaitAlu | Control::Waitcnt | Control::Wait(_) | Control::WaitWithDscnt(_) => Operation::Nothing,
            Control::Export | Control::ParameterLoad => return Err("graphics".into()),
            Control::Endpgm => Operation::Endpgm,
            Control::Trap if !self.inst.traps() => Operation::Nothing,
            Control::SetHalt if self.constant(Role::Src(0))? % 2 == 0 => Operation::Nothing,
            Control::Trap | Control::SetHalt | Control::CodeEnd => Operation::Trap,
            Control::Branch(condition) => Operation::Branch { target: self.constant(Role::Src(0))?, condition },
            Control::GetPc => copy(result()?, Source::new(Location::Constant(next_address), Ty::U64)),
            Control::SetPc => Operation::Jump { target: first_source()?, link: Location::NULL, return_address: 0 },
            Control::SwapPc => {
                Operation::Jump { target: first_source()?, link: result()?, return_address: next_address }
            }
            Control::Barrier => Operation::Barrier { signals: true, waits: true },
            Control::BarrierSignal | Control::BarrierSignalIsFirst => self.barrier(NamedBarrierOp::Signal)?,
            Control::BarrierWait => self.barrier(NamedBarrierOp::Wait)?,
            Control::BarrierInit => self.barrier(NamedBarrierOp::Init)?,
            Control::BarrierJoin => self.barrier(NamedBarrierOp::Join)?,
            Control::BarrierLeave => self.barrier(NamedBarrierOp::Leave)?,
            Control::Sleep => Operation::Sleep,
            Control::RoundMode => Operation::SetMode { field: Mode::FP_ROUND, value: first_source()? },
            Control::DenormMode => Operation::SetMode { field: Mode::FP_DENORM, value: first_source()? },
            Control::SetVgprMsb => {
                let msbs = VgprMsbs::of_immediate(self.constant(Role::Src(0))?);
                Operation::SetMode {
                    field: VgprMsbs::IN_MODE,
                    value: Source::new(Location::Constant(msbs.0.into()), Ty::U32),
                }
            }
            Control::Setreg => setreg(self.hardware_field(Role::Dst)?, first_source()?, self.subtarget)?,
            Control::Getreg => getreg(self.hardware_field(Role::Src(0))?, result()?, self.subtarget),
            Control::ReadUnpredictable(ty) => Operation::Unpredictable { result: result()?, bits: ty.bits() },
            Control::GprIdxOff => Operation::SetGprIdx { indexed: Indexed::empty(), index: None },
            Control::GprIdxOn => {
                let indexed = Indexed::from_bits_truncate(self.constant(Role::Src(1))? as u8);
                Operation::SetGprIdx { indexed, index: Some(first_source()?) }
            }
        })
    }

    fn barrier(&self, op: NamedBarrierOp) -> Lowered {
        let id = match self.source_in(Role::Src(0)).map(|source| source.location) {
            Ok(Location::Constant(id)) => Some(id),
            Ok(Location::Sgpr(sgpr::M0)) | Err(_) => None,
            Ok(_) => return Err("a barrier's id in a register other than M0".into()),
        };
        barrier(op, id, self.operand(Role::Sdst).is_ok(), self.subtarget)
    }

    fn constant(&self, role: Role) -> Lowered<u64> {
        match self.source_in(role)?.location {
            Location::Constant(value) => Ok(value),
            _ => Err(format!("a {role:?} that is no constant")),
        }
    }

    fn hardware_field(&self, role: Role) -> Lowered<HardwareField> {
        match self.operand(role)?.value {
            Value::Hardware(field) => Ok(field),
            _ => Err(format!("a {role:?} that is no hardware register")),
        }
    }
}

/// `id` is `None` if it is in M0, where only that of a named barrier is modelled.
pub fn barrier(op: NamedBarrierOp, id: Option<u64>, sets_scc: bool, subtarget: &Subtarget) -> Lowered {
    let barrier = id.map(|id| BarrierId::of(id).ok_or("this barrier")).transpose()?;
    Ok(match (barrier, op) {
        (Some(BarrierId::Workgroup), NamedBarrierOp::Signal) if sets_scc => Operation::SignalIsFirst,
        (Some(BarrierId::Workgroup), NamedBarrierOp::Signal) => Operation::Barrier { signals: true, waits: false },
        (Some(BarrierId::Workgroup), NamedBarrierOp::Wait) => Operation::Barrier { signals: false, waits: true },
        _ if !subtarget.has(feature::GFX1250) => return Err("a barrier that this subtarget lacks".into()),
        // The interpreter makes sure that no result depends on it.
        (Some(BarrierId::Cluster), NamedBarrierOp::Signal | NamedBarrierOp::Wait) if !sets_scc => Operation::Nothing,
        (Some(BarrierId::Named(id)), _) => Operation::NamedBarrier { op, id: Some(id), sets_scc },
        (None, _) => Operation::NamedBarrier { op, id: None, sets_scc },
        _ => return Err("this use of a barrier".into()),
    })
}

fn setreg(field: HardwareField, value: Source, subtarget: &Subtarget) -> Lowered {
    match (field.register, field.bits) {
        (HardwareRegister::Mode, field) if subtarget.has(feature::VGPR_MSBS) => {
            Ok(Operation::SetModeAndVgprMsbs { field, value })
        }
        (HardwareRegister::SchedMode, _) if subtarget.has(feature::GFX12) => Ok(Operation::Nothing),
        (HardwareRegister::Mode, field) => Ok(Operation::SetMode { field, value }),
        (HardwareRegister::FlatScratchLo, DWORD) => Ok(copy(Location::Sgpr(sgpr::FLAT_SCRATCH), value)),
        (HardwareRegister::FlatScratchHi, DWORD) => Ok(copy(Location::Sgpr(sgpr::FLAT_SCRATCH + 1), value)),
        _ => Err("writing this hardware register".into()),
    }
}

fn getreg(field: HardwareField, result: Location, subtarget: &Subtarget) -> Operation {
    match field.register {
        HardwareRegister::IbSts2 if subtarget.has(feature::CLUSTERS) => {
            Operation::GetIbSts2 { field: field.bits, result }
        }
        HardwareRegister::Mode => Operation::GetMode { field: field.bits, result },
        HardwareRegister::ShMemBases => {
            let bases = PRIVATE_BASE.place(PRIVATE_APERTURE >> APERTURE_SHIFT)
                | SHARED_BASE.place(SHARED_APERTURE >> APERTURE_SHIFT);
            copy(result, Source::new(Location::Constant(field.bits.get(bases)), Ty::U32))
        }
        _ => Operation::Unpredictable { result, bits: 32 },
    }
}

fn copy(to: Location, from: Source) -> Operation {
    let alu = Alu::new(integer::MOVE, from.ty, &[from.ty]);
    let part = Part::new(alu, vec![from], vec![Destination::whole(to, from.ty.bits())]);
    Operation::Salu { parts: vec![part], indexed: Indexed::empty() }
}
