//! Sorts an instruction and its registers into their [classes](super::class).

use gcndbg_isa::{
    AluOp, AluWait, AtomicOp, Condition, Control, Counter, CrossLane, Element, Encoding, Half, HardwareRegister, Inst,
    MatrixInput, MatrixShape, MatrixUnit, MemoryOp, RegisterFile, RegisterRange, Role, Select, Semantics, Space,
    Subtarget, Traits, Value, feature, sgpr,
};

use super::class::{Class, Classified, File, Registers, Use};

impl Classified {
    pub fn of(inst: &Inst, subtarget: &Subtarget) -> Self {
        let wait_states = inst.wait_states();
        if wait_states == 0 {
            return Self::UNREAD;
        }
        let by_opcode: Class = inst.halves().map(|half| class_of(half, subtarget)).collect();
        let mut new = Self { class: Class::ANY | by_opcode, registers: registers_of(inst, subtarget), wait_states };
        // Each of these goes by the classes before it.
        new.class |= new.by_registers();
        new.class |= stated_waits(inst) | new.implied_waits(inst);
        new
    }

    /// The classes that follow from which registers it reads and writes.
    fn by_registers(&self) -> Class {
        let is_valu = self.is(Class::VALU);
        let is_read = |range| self.overlap(Use::READ, File::all(), range) != 0;
        let overwrites_source =
            self.is(Class::SMEM | Class::VMEM | Class::FLAT) && self.each(Use::WRITTEN, File::all()).any(is_read);
        when(is_valu && self.has(Use::READ, File::SCALAR - File::EXEC), Class::VALU_READS_SGPR)
            | when(is_valu && self.has(Use::WRITTEN, File::SCALAR), Class::VALU_WRITES_SGPR)
            | when(is_valu && !self.is(Class::MFMA) && self.has(Use::WRITTEN, File::AGPR), Class::ACCVGPR_WRITE)
            | when(overwrites_source, Class::OVERWRITES_SOURCE)
    }

    /// What the hardware waits for before it issues an instruction, as `parse_depctr_wait` in Mesa's aco_ir.cpp has it.
    fn implied_waits(&self, inst: &Inst) -> Class {
        let for_sgprs = Class::WAITS_SA_SDST | Class::WAITS_VA_SDST | Class::WAITS_VA_VCC;
        let salu_touches = |file| self.is(Class::SALU) && self.has(Use::all(), file);
        let for_condition = match inst.opcode.semantics {
            Semantics::Control(Control::Branch(Some(Condition::Scc0 | Condition::Scc1))) => Class::WAITS_SA_SDST,
            Semantics::Control(Control::Branch(Some(Condition::Vccz | Condition::Vccnz))) => {
                Class::WAITS_SA_SDST | Class::WAITS_VA_VCC
            }
            _ => Class::empty(),
        };
        for_condition
            | when(self.is(Class::VMEM | Class::FLAT | Class::DS | Class::EXPORT), Class::WAITS_VA_VDST)
            | when(self.is(Class::VMEM | Class::FLAT | Class::SMEM), for_sgprs)
            | when(self.is(Class::VALU_WRITES_SGPR), Class::WAITS_SA_SDST)
            | when(salu_touches(File::SGPR), Class::WAITS_VA_SDST)
            | when(salu_touches(File::VCC), Class::WAITS_VA_VCC)
    }
}

fn when(holds: bool, class: Class) -> Class {
    if holds { class } else { Class::empty() }
}

fn registers_of(inst: &Inst, subtarget: &Subtarget) -> Vec<Registers> {
    let is_sparse = matches!(inst.opcode.semantics, Semantics::Matrix(shape) if shape.is_sparse);
    let named = inst.halves().flat_map(|half| &half.operands).filter_map(|operand| {
        let how = match operand.role {
            // The rules take the indices as they do A, and the accumulator as C.
            Role::Src(2) if is_sparse => Use::SRC0,
            Role::Src(3) if is_sparse => Use::SRC2,
            role if role.is_def() => Use::WRITTEN,
            Role::Src(_) if operand.ty.element == Element::Mask => Use::LANE_MASK,
            Role::Src(0) => Use::SRC0,
            Role::Src(1) => Use::SRC1,
            Role::Src(2) => Use::SRC2,
            Role::Data => Use::DATA,
            _ => Use::OTHER,
        };
        Some((operand.registers()?, how))
    });
    let implied = inst.special_uses(subtarget).into_iter().map(|range| (range, Use::IMPLIED));
    named.chain(implied).map(|(range, how)| Registers { range, how, file: file_of(range) }).collect()
}

fn file_of(range: RegisterRange) -> File {
    match (range.file, range.first & !1) {
        (RegisterFile::Vgpr, _) => File::VGPR,
        (RegisterFile::Agpr, _) => File::AGPR,
        (_, sgpr::VCC) => File::VCC,
        (_, sgpr::M0) => File::M0,
        (_, sgpr::EXEC) => File::EXEC,
        _ => File::SGPR,
    }
}

fn class_of(inst: &Inst, subtarget: &Subtarget) -> Class {
    match inst.opcode.semantics {
        Semantics::Salu(_) => Class::SALU | when(inst.opcode.is_relative(), Class::S_MOVREL),
        Semantics::Valu(alu) => {
            let select = inst.operand(Role::Dst).map(|result| result.select);
            let is_moved = matches!(select, Some(Select::Word(Half::Hi) | Select::Byte(1..)));
            let moves_result = when(is_moved && !inst.opcode.is(Traits::MIX), Class::MOVES_RESULT);
            Class::VALU | of_operation(alu.op) | when(inst.modifiers.dpp.is_some(), Class::DPP) | moves_result
        }
        Semantics::Swap(_) => Class::VALU,
        Semantics::CrossLane(op) => match op {
            CrossLane::ReadFirstLane => Class::VALU | Class::READFIRSTLANE,
            CrossLane::ReadLane => Class::VALU | Class::READLANE,
            CrossLane::WriteLane => Class::VALU | Class::WRITELANE,
            CrossLane::DsSwizzle | CrossLane::DsPermute | CrossLane::DsBpermute { .. } => Class::DS,
            CrossLane::Permlane16
            | CrossLane::PermlaneX16
            | CrossLane::Permlane(_)
            | CrossLane::Permlane64
            | CrossLane::PermlaneSwap(_) => Class::VALU | Class::PERMLANE,
        },
        Semantics::Matrix(shape) => Class::VALU | of_matrix(inst, shape, subtarget),
        Semantics::Memory(..) => of_access(inst),
        Semantics::Control(control) => match control {
            Control::Nop => Class::S_NOP,
            Control::VectorNop => Class::VALU | Class::V_NOP,
            Control::Send => Class::SEND | when(inst.modifiers.deallocates, Class::DEALLOC_VGPRS),
            Control::Export => Class::EXPORT,
            Control::Branch(_) => Class::BRANCH,
            Control::Setreg => Class::SALU | Class::SETREG,
            Control::Getreg => Class::SALU | Class::GETREG,
            Control::DenormMode => Class::DENORM_MODE,
            Control::SetVgprMsb => Class::SET_VGPR_MSB,
            Control::Waitcnt | Control::Wait(_) | Control::WaitWithDscnt(_) => Class::WAITCNT,
            _ if inst.encoding == Encoding::SMEM => Class::SMEM,
            _ => when(inst.encoding != Encoding::SOPP, Class::SALU),
        },
    }
}

fn of_operation(op: AluOp) -> Class {
    use AluOp::*;
    match op {
        Rcp | Rsq | RsqLegacy | Sqrt | Exp | Log | Sin | Cos | Tanh => Class::TRANS,
        Dot | DotIu => Class::DOT,
        Cndmask => Class::CNDMASK,
        DivFmas => Class::DIV_FMAS,
        _ => Class::empty(),
    }
}

fn of_matrix(inst: &Inst, shape: MatrixShape, subtarget: &Subtarget) -> Class {
    match (shape.unit, shape.inputs[0]) {
        (MatrixUnit::Wmma, _) => Class::WMMA,
        (_, MatrixInput::Of(Element::F64)) if shape.size == 4 => Class::DGEMM_4X4,
        (_, MatrixInput::Of(Element::F64)) => Class::DGEMM_16X16,
        (_, MatrixInput::Of(Element::F32)) if subtarget.has(feature::CDNA3_UP) && !inst.opcode.is(Traits::XF32) => {
            Class::SGEMM
        }
        _ => Class::XDL,
    }
}

fn of_access(inst: &Inst) -> Class {
    let Some((space, op)) = inst.memory_op() else { return Class::empty() };
    let unit = match space {
        Space::Scalar | Space::ScalarBuffer => return Class::SMEM,
        Space::Lds => return Class::DS,
        Space::Flat => Class::FLAT,
        Space::Global | Space::Scratch | Space::Buffer => Class::VMEM,
    };
    let is_wide = inst.registers(Role::Data).is_some_and(|data| data.count > 2);
    let kind = match op {
        MemoryOp::LoadToLds(_) => Class::LOAD_TO_LDS,
        MemoryOp::Atomic(op, ty) if op != AtomicOp::Cmpswap && matches!(ty.element, Element::F32 | Element::F64) => {
            Class::FLOAT_ATOMIC
        }
        // An image's resource has 256 bits, and such a store is exempt.
        _ if !is_wide || inst.registers(Role::Srsrc).is_some_and(|resource| resource.count > 4) => Class::empty(),
        _ if inst.registers(Role::Soffset).is_some() => Class::WIDE_STORE_WITH_SOFFSET,
        _ => Class::WIDE_STORE,
    };
    unit | kind
}

fn stated_waits(inst: &Inst) -> Class {
    let counters = inst.modifiers.waits.iter().filter(|(_, left)| *left == 0).map(|(counter, _)| match counter {
        Counter::Vmcnt => Class::WAITS_VMCNT,
        Counter::Vscnt => Class::WAITS_VSCNT,
        Counter::Lgkmcnt => Class::WAITS_LGKMCNT,
        _ => Class::empty(),
    });
    let fields = inst.modifiers.alu_waits.iter().filter(|(_, left)| *left == 0).map(|(field, _)| match *field {
        AluWait::VA_VDST => Class::WAITS_VA_VDST,
        AluWait::VA_SDST => Class::WAITS_VA_SDST,
        AluWait::VA_VCC => Class::WAITS_VA_VCC,
        AluWait::SA_SDST => Class::WAITS_SA_SDST | Class::STATES_SA_SDST,
        _ => Class::WAITS_VM_VSRC,
    });
    counters.chain(fields).collect()
}

/// The register that an `s_setreg` or an `s_getreg` names, if it can be told from the others.
pub fn hardware_register(inst: &Inst) -> Option<HardwareRegister> {
    let named = inst.operands.iter().find_map(|operand| match operand.value {
        Value::Hardware(field) => Some(field.register),
        _ => None,
    });
    named.filter(|&register| register != HardwareRegister::Other)
}

/// How many passes of four cycles an MFMA takes, unless it is of f64. The figures are those of AMD's matrix
/// instruction calculator, and of the CDNA4 manual.
pub fn passes(inst: &Inst, subtarget: &Subtarget) -> u32 {
    /// The two formats of 8 bits have the first numbers.
    const FIRST_NARROW_FORMAT: u8 = 2;
    let Semantics::Matrix(shape) = inst.opcode.semantics else { return 0 };
    let is_halved = subtarget.has(feature::CDNA3_UP)
        && shape.blocks == 1
        && match shape.inputs[0] {
            MatrixInput::Of(Element::F32) => inst.opcode.is(Traits::XF32),
            MatrixInput::F8F6F4 => inst.modifiers.matrix_formats.iter().all(|&format| format >= FIRST_NARROW_FORMAT),
            _ => true,
        };
    shape.size as u32 / if is_halved { 4 } else { 2 }
}
