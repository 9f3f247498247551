//! One instruction, whether it was read from assembly, from a code object or from machine IR.
//!
//! `v_addc_co_u32_e32 v1, vcc, 0, v2, vcc` has the operands `Dst`, `Sdst`, `Src(0)`, `Src(1)` and `Src(2)`. What an
//! opcode reads or writes without naming it is an operand too: `s_addc_u32` has SCC as its `Src(2)` and its `Sdst`, and
//! `v_fmac_f32` has its destination as `Src(2)`. However the text chose a part of a register, with `.h`, `op_sel` or
//! `src0_sel`, the operand has that as its `select`.

mod access;
mod constants;
mod encoding;
mod lanes;
mod modifiers;
mod vgpr_msbs;

pub use self::access::{Access, Halves};
pub use self::constants::is_inv_2pi;
pub use self::encoding::NotEncodable;
pub use self::lanes::{Dpp, DppControl, Swizzle};
pub use self::modifiers::{AluWait, CacheFlags, CachePolicy, DstUnused, Modifiers, Omod, Scope};
pub use self::vgpr_msbs::VgprMsbs;
use crate::{BitField, Control, Encoding, Half, Opcode, RegisterRange, Semantics, Subtarget, Type};

/// The bits of the operand of `s_nop` that count.
const NOP_COUNT: BitField = BitField::new(0, 4);
/// The trap that only tells a debugger, and then returns.
const DEBUG_TRAP: i64 = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Inst {
    pub opcode: &'static Opcode,
    pub encoding: Encoding,
    pub operands: Vec<Operand>,
    pub modifiers: Modifiers,
    /// The second half of a VOPD instruction.
    pub dual: Option<Box<Inst>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Operand {
    pub role: Role,
    pub value: Value,
    pub ty: Type,
    pub select: Select,
    pub abs: bool,
    pub neg: bool,
    /// SDWA's: the selected bits are extended by their sign.
    pub sext: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Dst,
    /// The other register of a swap.
    Dst1,
    /// A carry or a flag: a lane mask for the VALU, and SCC for the SALU.
    Sdst,
    /// EXEC, where an instruction writes it besides its destination.
    Exec,
    /// Counted in the order of the assembly.
    Src(u8),
    /// Each lane's own address or offset. With `idxen`, its index comes first.
    Vaddr,
    /// The base address that all lanes share.
    Saddr,
    /// A buffer resource.
    Srsrc,
    Soffset,
    /// What is stored, or an atomic's operand. A flat or buffer `cmpswap` has the value to compare with after it.
    Data,
    /// What a DS instruction stores at its second address.
    Data1,
    /// What a DS compare and swap compares with.
    Compare,
    /// Each lane's address in LDS, in a copy between LDS and global memory.
    LdsAddress,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value {
    Registers(RegisterRange),
    Scc,
    /// It reads as 0, and what is written to it is dropped.
    Null,
    /// A constant that is written as an integer. It may be the bits of a float.
    Integer(i64),
    Float(f64),
    /// A constant that takes a dword of its own whatever its value, as a relocation does.
    Literal(i64),
    /// The same with two dwords.
    Literal64(i64),
    /// The aperture of LDS in the flat address space.
    SharedBase,
    /// That of scratch memory.
    PrivateBase,
    /// The address to which a branch goes.
    Address(u64),
    Hardware(HardwareField),
}

/// The part of a register that an operand stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Select {
    Whole,
    Word(Half),
    Byte(u8),
}

/// What `s_getreg` and `s_setreg` name, as in `hwreg(HW_REG_MODE, 4, 2)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HardwareField {
    pub register: HardwareRegister,
    pub bits: BitField,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    ShMemBases,
    FlatScratchLo,
    FlatScratchHi,
    /// It says how much the hardware waits of itself.
    SchedMode,
    /// It has the id of the wave's cluster.
    IbSts2,
    /// One that holds an id, a count or a status.
    Other,
}

impl Inst {
    pub fn operand(&self, role: Role) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.role == role)
    }

    /// The registers of the operand with this role, if it has any.
    pub fn registers(&self, role: Role) -> Option<RegisterRange> {
        self.operand(role)?.registers()
    }

    /// `Src(0)` and those after it.
    pub fn sources(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| matches!(operand.role, Role::Src(_)))
    }

    /// How many wait states it stands for between two others.
    pub fn wait_states(&self) -> u32 {
        match (self.opcode.semantics, self.operand(Role::Src(0)).map(|count| count.value)) {
            (Semantics::Control(Control::Nop), Some(Value::Integer(count))) => NOP_COUNT.get(count as u64) as u32 + 1,
            (Semantics::Control(Control::Nop), _) => 0,
            _ => 1,
        }
    }

    pub fn ends_wave(&self) -> bool {
        matches!(self.opcode.semantics, Semantics::Control(Control::Endpgm | Control::CodeEnd))
    }

    /// Whether it is an `s_trap` whose handler does not return.
    pub fn traps(&self) -> bool {
        let is_debug_trap = || self.sources().any(|id| id.value == Value::Integer(DEBUG_TRAP));
        self.opcode.semantics == Semantics::Control(Control::Trap) && !is_debug_trap()
    }

    /// Whether it is there only to wait or to pad.
    pub fn is_wait_or_nop(&self) -> bool {
        let Semantics::Control(control) = self.opcode.semantics else { return false };
        control.is_passive() && !matches!(control, Control::Hint | Control::Sleep | Control::Send)
    }

    /// What takes the place of an instruction that is left out: an `s_nop` of no wait states.
    pub(crate) fn nothing(subtarget: &Subtarget) -> Self {
        let opcode = Opcode::named("s_nop", subtarget).expect("all subtargets have it");
        Self { opcode, encoding: Encoding::SOPP, operands: Vec::new(), modifiers: Modifiers::default(), dual: None }
    }

    /// The instruction itself, and then the second half of a VOPD one.
    pub fn halves(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.dual.as_deref())
    }
}

impl Operand {
    pub fn new(role: Role, value: Value, ty: Type) -> Self {
        Self { role, value, ty, select: Select::Whole, abs: false, neg: false, sext: false }
    }

    pub fn registers(&self) -> Option<RegisterRange> {
        if let Value::Registers(range) = self.value { Some(range) } else { None }
    }
}

impl Role {
    pub fn is_def(self) -> bool {
        matches!(self, Self::Dst | Self::Dst1 | Self::Sdst | Self::Exec)
    }
}

impl Select {
    /// The selected bits of a register, or `None` for all that the operand's type takes.
    pub fn bits(self) -> Option<BitField> {
        match self {
            Self::Whole => None,
            Self::Word(Half::Lo) => Some(BitField::new(0, 16)),
            Self::Word(Half::Hi) => Some(BitField::new(16, 16)),
            Self::Byte(byte) => Some(BitField::new(8 * u32::from(byte), 8)),
        }
    }
}

impl HardwareField {
    const ID: BitField = BitField::new(0, 6);
    const OFFSET: BitField = BitField::new(6, 5);
    const SIZE_LESS_ONE: BitField = BitField::new(11, 5);

    /// From the 16-bit operand of the instruction, which the intrinsics take too.
    pub fn from_simm16(operand: u64) -> Self {
        let bits = BitField::new(Self::OFFSET.get(operand) as u32, Self::SIZE_LESS_ONE.get(operand) as u32 + 1);
        Self { register: HardwareRegister::with_id(Self::ID.get(operand)), bits }
    }
}

impl HardwareRegister {
    pub fn with_id(id: u64) -> Self {
        match id {
            1 => Self::Mode,
            15 => Self::ShMemBases,
            20 => Self::FlatScratchLo,
            21 => Self::FlatScratchHi,
            26 => Self::SchedMode,
            28 => Self::IbSts2,
            _ => Self::Other,
        }
    }
}
