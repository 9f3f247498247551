//! What the instructions do that steer a wave, or move values between its lanes.

use std::fmt::{self, Display, Formatter};

use crate::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// Bears only on speed, on the scalar and instruction caches or on a debugger. Its operands are not read.
    Hint,
    /// `s_nop`, which stands for one more wait state than its operand.
    Nop,
    /// `v_nop`, which counts as a VALU instruction.
    VectorNop,
    /// `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
    WaitAlu,
    /// Sends M0 to another unit, as `s_sendmsg` does.
    Send,
    /// Only a [stand-in](crate::Inst::stand_in) is one of these two. An export counts on `expcnt`.
    Export,
    /// A load of a pixel's attribute from LDS, which counts on `expcnt`.
    ParameterLoad,
    Endpgm,
    /// `s_trap`. Trap 3 is the debugger's, and returns at once.
    Trap,
    /// `s_sethalt`, which stops the wave if its operand is odd.
    SetHalt,
    /// `s_code_end`, the padding after the code, which is not to be run.
    CodeEnd,
    Branch(Option<Condition>),
    GetPc,
    SetPc,
    SwapPc,
    /// Signals the workgroup's barrier and waits for it.
    Barrier,
    /// This and the next two take the id of the workgroup's barrier, of the cluster's or of a named one.
    BarrierSignal,
    /// It also sets SCC to whether the wave is the first to signal.
    BarrierSignalIsFirst,
    BarrierWait,
    BarrierInit,
    BarrierJoin,
    BarrierLeave,
    /// `s_sleep`, which lets the other waves run.
    Sleep,
    /// `s_waitcnt`, with a count for each of several counters.
    Waitcnt,
    /// Waits for one counter.
    Wait(Counter),
    /// Waits for this counter and for `dscnt`.
    WaitWithDscnt(Counter),
    RoundMode,
    DenormMode,
    Setreg,
    Getreg,
    /// Reads a clock or an id, which no run can foresee. It arrives as a scalar load does.
    ReadUnpredictable(Type),
    /// `s_set_vgpr_msb`.
    SetVgprMsb,
    GprIdxOn,
    GprIdxOff,
}

impl Control {
    /// Whether it changes no register and no memory, and the wave goes on after it.
    pub fn is_passive(self) -> bool {
        let pads = matches!(self, Self::Hint | Self::Sleep | Self::Nop | Self::VectorNop | Self::Send);
        pads || matches!(self, Self::WaitAlu | Self::Waitcnt | Self::Wait(_) | Self::WaitWithDscnt(_))
    }
}

/// The barrier that an id stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BarrierId {
    Workgroup,
    Cluster,
    Named(u64),
}

impl BarrierId {
    pub const LAST_NAMED: u64 = 16;

    /// `None` for the trap handler's barriers, and for what is no id.
    pub fn of(id: u64) -> Option<Self> {
        match id as i16 {
            -1 => Some(Self::Workgroup),
            -3 => Some(Self::Cluster),
            named => u64::try_from(named).ok().filter(|&named| named <= Self::LAST_NAMED).map(Self::Named),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NamedBarrierOp {
    Init,
    Join,
    Signal,
    Wait,
    Leave,
}

impl NamedBarrierOp {
    /// The others act on the barrier that the wave has joined, whatever their operand says.
    pub fn names_its_barrier(self) -> bool {
        !matches!(self, Self::Wait | Self::Leave)
    }
}

/// When a conditional branch is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Scc0,
    Scc1,
    Vccz,
    Vccnz,
    Execz,
    Execnz,
}

/// The counters of instructions in flight. The first four are those up to gfx11.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Vmcnt,
    Vscnt,
    Lgkmcnt,
    Expcnt,
    Loadcnt,
    Storecnt,
    Dscnt,
    Kmcnt,
    Samplecnt,
    Bvhcnt,
    Asynccnt,
    Tensorcnt,
    /// It counts the accesses whose addresses are not yet translated.
    Xcnt,
}

impl Display for Counter {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CrossLane {
    ReadFirstLane,
    ReadLane,
    WriteLane,
    /// Each lane reads a lane of its own row of 16.
    Permlane16,
    /// Each lane reads a lane of the row beside its own.
    PermlaneX16,
    /// Each lane works out the lane that it reads from two further sources.
    Permlane(LaneRule),
    /// The halves of a wave64 change places.
    Permlane64,
    /// Two registers exchange runs of this many lanes.
    PermlaneSwap(u8),
    DsSwizzle,
    /// Each lane sends its value to the lane that it names.
    DsPermute,
    /// Each lane reads the lane that it names. Without `fi`, an inactive one gives 0.
    DsBpermute {
        fi: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LaneRule {
    /// A VGPR names a lane of the own row of 16, or of the row beside it.
    Var {
        crosses: bool,
    },
    /// These take a scalar, and the size of the groups within which they work.
    Bcast,
    Up,
    Down,
    Xor,
}
