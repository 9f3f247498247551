//! Sorts instructions and their registers into the classes that the rules speak of.

use gcndbg_isa::{
    AluOp, AluWait, AtomicOp, Condition, Control, Counter, CrossLane, Element, Encoding, Half, HardwareRegister, Inst,
    MatrixInput, MatrixShape, MatrixUnit, MemoryOp, RegisterFile, RegisterRange, Role, Select, Semantics, Space,
    Subtarget, Traits, Value, feature, sgpr,
};

bitflags::bitflags! {
    /// What an instruction is. Most are several of these.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Class: u64 {
        /// Any that is not left out.
        const ANY = 1 << 0;
        /// All that the vector ALU runs, matrix instructions and `v_nop` too.
        const VALU = 1 << 1;
        /// Not SOPP.
        const SALU = 1 << 2;
        const SMEM = 1 << 3;
        /// Buffer, image, global and scratch.
        const VMEM = 1 << 4;
        const FLAT = 1 << 5;
        const DS = 1 << 6;
        const EXPORT = 1 << 7;
        const BRANCH = 1 << 8;

        const DPP = 1 << 9;
        const TRANS = 1 << 10;
        const DOT = 1 << 11;
        const READLANE = 1 << 12;
        const READFIRSTLANE = 1 << 13;
        const WRITELANE = 1 << 14;
        const PERMLANE = 1 << 15;
        const CNDMASK = 1 << 16;
        const DIV_FMAS = 1 << 17;
        /// SDWA or `op_sel` puts its result above bit 0.
        const MOVES_RESULT = 1 << 18;
        const ACCVGPR_READ = 1 << 19;
        const ACCVGPR_WRITE = 1 << 20;
        const V_NOP = 1 << 21;
        /// A VALU instruction that reads an SGPR other than EXEC, and one that writes one.
        const VALU_READS_SGPR = 1 << 22;
        const VALU_WRITES_SGPR = 1 << 23;

        /// The MFMAs by the unit that runs them. Before CDNA3, XDL has those of f32 too.
        const XDL = 1 << 24;
        const SGEMM = 1 << 25;
        const DGEMM_4X4 = 1 << 26;
        const DGEMM_16X16 = 1 << 27;
        const WMMA = 1 << 28;

        const S_NOP = 1 << 29;
        const SETREG = 1 << 30;
        const GETREG = 1 << 31;
        const DENORM_MODE = 1 << 32;
        const S_MOVREL = 1 << 33;
        const SEND = 1 << 34;
        const DEALLOC_VGPRS = 1 << 35;

        const LOAD_TO_LDS = 1 << 36;
        /// It has over 64 bits of data, and either no SGPR as its offset or one.
        const WIDE_STORE = 1 << 37;
        const WIDE_STORE_WITH_SOFFSET = 1 << 38;
        const FLOAT_ATOMIC = 1 << 39;
        /// A load that writes a register which it reads.
        const OVERWRITES_SOURCE = 1 << 40;

        /// A wait on any counter.
        const WAITCNT = 1 << 41;
        /// It waits for 0 on one counter, or for none in flight in one field of `s_wait_alu`. The last four are
        /// also those that wait so of themselves.
        const WAITS_VMCNT = 1 << 42;
        const WAITS_VSCNT = 1 << 43;
        const WAITS_LGKMCNT = 1 << 44;
        const WAITS_VM_VSRC = 1 << 45;
        const WAITS_VA_VDST = 1 << 46;
        const WAITS_VA_SDST = 1 << 47;
        const WAITS_VA_VCC = 1 << 48;
        const WAITS_SA_SDST = 1 << 49;

        /// It is an `s_wait_alu` for none of the SALU's writes.
        const STATES_SA_SDST = 1 << 50;

        const SET_VGPR_MSB = 1 << 51;

        const DGEMM = Self::DGEMM_4X4.bits() | Self::DGEMM_16X16.bits();
        const MFMA = Self::XDL.bits() | Self::SGEMM.bits() | Self::DGEMM.bits();
    }

    /// How an instruction uses some registers.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Use: u8 {
        const WRITTEN = 1 << 0;
        const SRC0 = 1 << 1;
        const SRC1 = 1 << 2;
        const SRC2 = 1 << 3;
        /// A VALU instruction's carry or condition, which has a bit for each lane.
        const LANE_MASK = 1 << 4;
        /// What is stored.
        const DATA = 1 << 5;
        /// Any other operand, such as an address.
        const OTHER = 1 << 6;
        /// EXEC or M0, where the instruction depends on it without naming it.
        const IMPLIED = 1 << 7;

        const SRC_A_OR_B = Self::SRC0.bits() | Self::SRC1.bits();
        /// Any source but a lane mask.
        const VALUE = Self::SRC_A_OR_B.bits() | Self::SRC2.bits() | Self::DATA.bits() | Self::OTHER.bits();
        const READ = Self::VALUE.bits() | Self::LANE_MASK.bits();
    }

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct File: u8 {
        const VGPR = 1 << 0;
        const AGPR = 1 << 1;
        /// Any scalar register but the three that follow.
        const SGPR = 1 << 2;
        const VCC = 1 << 3;
        const M0 = 1 << 4;
        const EXEC = 1 << 5;

        const VECTOR = Self::VGPR.bits() | Self::AGPR.bits();
        const SGPR_OR_VCC = Self::SGPR.bits() | Self::VCC.bits();
        const SCALAR = Self::SGPR_OR_VCC.bits() | Self::M0.bits() | Self::EXEC.bits();
    }
}

/// One instruction, as the rules see it.
pub struct Classified {
    pub class: Class,
    pub registers: Vec<Registers>,
    pub wait_states: u32,
}

#[derive(Clone, Copy)]
pub struct Registers {
    pub range: RegisterRange,
    pub how: Use,
    pub file: File,
}

impl Classified {
    pub const UNREAD: Self = Self { class: Class::empty(), registers: Vec::new(), wait_states: 0 };

    pub fn of(inst: &Inst, subtarget: &Subtarget) -> Self {
        let mut new =
            Self { class: Class::ANY, registers: registers_of(inst, subtarget), wait_states: inst.wait_states() };
        if new.wait_states == 0 {
            return Self::UNREAD;
        }
        new.class |= inst.halves().map(|half| class_of(half, subtarget)).collect();
        let is_valu = new.is(Class::VALU);
        let not_exec = File::SCALAR - File::EXEC;
        let overwrites_source = new.is(Class::SMEM | Class::VMEM | Class::FLAT)
            && new.each(Use::WRITTEN, File::all()).any(|written| new.overlap(Use::READ, File::all(), written) != 0);
        new.class |= [
            (is_valu && new.has(Use::READ, not_exec), Class::VALU_READS_SGPR),
            (is_valu && new.has(Use::WRITTEN, File::SCALAR), Class::VALU_WRITES_SGPR),
            (is_valu && !new.is(Class::MFMA) && new.has(Use::WRITTEN, File::AGPR), Class::ACCVGPR_WRITE),
            (is_valu && !new.is(Class::MFMA) && new.has(Use::READ, File::AGPR), Class::ACCVGPR_READ),
            (overwrites_source, Class::OVERWRITES_SOURCE),
        ]
        .into_iter()
        .filter_map(|(holds, class)| holds.then_some(class))
        .collect();
        new.class |= stated_waits(inst) | new.implied_waits(inst);
        new
    }

    /// Whether it is any of these.
    #[inline]
    pub fn is(&self, classes: Class) -> bool {
        self.class.intersects(classes)
    }

    #[inline]
    pub fn each(&self, how: Use, file: File) -> impl Iterator<Item = RegisterRange> {
        let matching = self.registers.iter().filter(move |own| own.how.intersects(how) && own.file.intersects(file));
        matching.map(|own| own.range)
    }

    pub fn has(&self, how: Use, file: File) -> bool {
        self.each(how, file).next().is_some()
    }

    /// A bit for each register of `range` that it uses in this way.
    #[inline]
    pub fn overlap(&self, how: Use, file: File, range: RegisterRange) -> u64 {
        self.each(how, file).fold(0, |mask, own| mask | range.overlap(own))
    }

    /// What the hardware waits for before it issues an instruction, as `parse_depctr_wait` in Mesa's aco_ir.cpp has it.
    fn implied_waits(&self, inst: &Inst) -> Class {
        let for_sgprs = Class::WAITS_SA_SDST | Class::WAITS_VA_SDST | Class::WAITS_VA_VCC;
        let touches = |file| self.is(Class::SALU) && self.has(Use::all(), file);
        let condition =
            if let Semantics::Control(Control::Branch(condition)) = inst.opcode.semantics { condition } else { None };
        [
            (self.is(Class::VMEM | Class::FLAT | Class::DS | Class::EXPORT), Class::WAITS_VA_VDST),
            (self.is(Class::VMEM | Class::FLAT | Class::SMEM), for_sgprs),
            (self.is(Class::VALU_WRITES_SGPR), Class::WAITS_SA_SDST),
            (matches!(condition, Some(Condition::Scc0 | Condition::Scc1)), Class::WAITS_SA_SDST),
            (matches!(condition, Some(Condition::Vccz | Condition::Vccnz)), Class::WAITS_SA_SDST | Class::WAITS_VA_VCC),
            (touches(File::SGPR), Class::WAITS_VA_SDST),
            (touches(File::VCC), Class::WAITS_VA_VCC),
        ]
        .into_iter()
        .filter_map(|(holds, class)| holds.then_some(class))
        .collect()
    }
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
    let when = |holds: bool, class| if holds { class } else { Class::empty() };
    match inst.opcode.semantics {
        Semantics::Salu(_) => {
            let is_relative = inst.opcode.traits.intersects(Traits::RELATIVE_SRC | Traits::RELATIVE_DST);
            Class::SALU | when(is_relative, Class::S_MOVREL)
        }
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
            CrossLane::DsSwizzle | CrossLane::DsPermute | CrossLane::DsBpermute => Class::DS,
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
