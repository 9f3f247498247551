//! Which instruction counts on which counter, and in what order they complete.
//!
//! Instructions of one [`Queue`] complete in order, or in none. A wait for at most N in flight so covers all of an ordered
//! queue but its last N, and nothing of another unless N is 0. A full counter makes the hardware wait for the oldest.
//! The facts are those of Mesa's aco_insert_waitcnt.cpp, and for gfx1250 those of AMD's CDNA5 guide.

use gcndbg_isa::{
    CacheOp, Control, Counter, CrossLane, Inst, MemoryOp, RegisterRange, Role, Semantics, Space, Subtarget, Traits,
    feature,
};

/// The kinds of instruction that are counted apart. Some share a counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    /// Loads from vector memory, and before gfx10 stores too.
    Vmem,
    Store,
    Lds,
    Smem,
    /// Flat accesses that go to vector memory, where those keep no order.
    FlatVmem,
    /// Those that go to LDS.
    FlatLds,
    Export,
    /// From gfx12 on, these two are counted apart from other loads.
    Sample,
    Bvh,
    /// Copies to LDS and from it keep no order with each other.
    AsyncLoad,
    AsyncStore,
    Tensor,
}

impl Queue {
    pub const COUNT: usize = 12;
    pub const ALL: [Self; Self::COUNT] = [
        Self::Vmem,
        Self::Store,
        Self::Lds,
        Self::Smem,
        Self::FlatVmem,
        Self::FlatLds,
        Self::Export,
        Self::Sample,
        Self::Bvh,
        Self::AsyncLoad,
        Self::AsyncStore,
        Self::Tensor,
    ];

    /// Those through which an instruction completes. A flat one has that of vector memory first, and then that of LDS.
    pub fn of(inst: &Inst, subtarget: &Subtarget) -> &'static [Self] {
        let (space, op) = match inst.opcode.semantics {
            Semantics::Memory(space, op) => (space, op),
            Semantics::CrossLane(CrossLane::DsSwizzle | CrossLane::DsPermute | CrossLane::DsBpermute { .. }) => {
                return &[Self::Lds];
            }
            Semantics::Control(Control::ReadUnpredictable(_)) => return &[Self::Smem],
            Semantics::Control(Control::Export | Control::ParameterLoad) => return &[Self::Export],
            _ => return &[],
        };
        // To count a cache operation that the hardware does not could only hide a missing wait, and never invent one.
        let is_store = match op {
            MemoryOp::Store(_) | MemoryOp::StoreD16(..) => true,
            MemoryOp::CacheControl(CacheOp::WriteBack | CacheOp::WriteBackAndInvalidate) => true,
            MemoryOp::Atomic(..) => inst.operand(Role::Dst).is_none(),
            _ => false,
        };
        let counts_apart = is_store && subtarget.has(feature::VSCNT);
        let has_own_counter = |traits| inst.opcode.is(traits) && subtarget.has(feature::SPLIT_COUNTERS);
        match space {
            _ if matches!(op, MemoryOp::TensorCopy(_)) => &[Self::Tensor],
            _ if matches!(op, MemoryOp::StoreFromLds(_)) => &[Self::AsyncStore],
            _ if inst.opcode.is(Traits::ASYNC) => &[Self::AsyncLoad],
            Space::Lds => &[Self::Lds],
            Space::Scalar | Space::ScalarBuffer => &[Self::Smem],
            Space::Flat if counts_apart => &[Self::Store, Self::Lds],
            Space::Flat if subtarget.has(feature::FLAT_NEEDS_WAIT_FOR_ZERO) && !subtarget.tgsplit => {
                &[Self::FlatVmem, Self::FlatLds]
            }
            Space::Flat => &[Self::Vmem, Self::Lds],
            _ if counts_apart => &[Self::Store],
            _ if has_own_counter(Traits::SAMPLES) => &[Self::Sample],
            _ if has_own_counter(Traits::BVH) => &[Self::Bvh],
            _ if inst.operand(Role::Data).is_some() && subtarget.has(feature::STORES_COUNT_ON_EXPCNT) => {
                &[Self::Vmem, Self::Export]
            }
            _ => &[Self::Vmem],
        }
    }

    pub fn counter(self, subtarget: &Subtarget) -> Counter {
        match (self, subtarget.has(feature::SPLIT_COUNTERS)) {
            (Self::Vmem | Self::FlatVmem, false) => Counter::Vmcnt,
            (Self::Lds | Self::Smem | Self::FlatLds, false) => Counter::Lgkmcnt,
            (Self::Store, false) => Counter::Vscnt,
            (Self::Vmem | Self::FlatVmem, true) => Counter::Loadcnt,
            (Self::Lds | Self::FlatLds, true) => Counter::Dscnt,
            (Self::Smem, true) => Counter::Kmcnt,
            (Self::Store, true) => Counter::Storecnt,
            (Self::Export, _) => Counter::Expcnt,
            (Self::Sample, _) => Counter::Samplecnt,
            (Self::Bvh, _) => Counter::Bvhcnt,
            (Self::AsyncLoad | Self::AsyncStore, _) => Counter::Asynccnt,
            (Self::Tensor, _) => Counter::Tensorcnt,
        }
    }

    pub fn counted_by(counter: Counter) -> &'static [Self] {
        match counter {
            Counter::Vmcnt | Counter::Loadcnt => &[Self::Vmem, Self::FlatVmem],
            Counter::Vscnt | Counter::Storecnt => &[Self::Store],
            Counter::Lgkmcnt => &[Self::Lds, Self::Smem, Self::FlatLds],
            Counter::Dscnt => &[Self::Lds],
            Counter::Kmcnt => &[Self::Smem],
            Counter::Expcnt => &[Self::Export],
            Counter::Samplecnt => &[Self::Sample],
            Counter::Bvhcnt => &[Self::Bvh],
            Counter::Asynccnt => &[Self::AsyncLoad, Self::AsyncStore],
            Counter::Tensorcnt => &[Self::Tensor],
            Counter::Xcnt => &[],
        }
    }

    /// Whether a counter counts any of these queues.
    pub fn any_counted_by(queues: &[Self], counter: Counter) -> bool {
        Self::counted_by(counter).iter().any(|queue| queues.contains(queue))
    }

    /// Whether its instructions complete in the order in which they were issued.
    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::Smem | Self::FlatVmem | Self::FlatLds)
    }

    /// Whether a wait for at most `left` covers an instruction after which `younger` have been issued.
    pub fn is_covered(self, younger: u64, left: u64) -> bool {
        left == 0 || (younger >= left && self.is_ordered())
    }

    /// The most that its counter holds.
    pub fn capacity(self, subtarget: &Subtarget) -> u64 {
        match self {
            Self::Export | Self::Bvh => 7,
            Self::Vmem if subtarget.has(feature::GFX9_UP) => 63,
            _ if subtarget.has(feature::GFX10_UP) => 63,
            _ => 15,
        }
    }

    /// Whether a load may go to a register that an earlier one of the same queue has yet to write.
    pub fn writes_in_order(self, subtarget: &Subtarget) -> bool {
        match self {
            Self::Vmem => subtarget.has(feature::VMEM_WRITES_IN_ORDER),
            Self::Lds | Self::Export => true,
            _ => false,
        }
    }
}

/// Whether an instruction that writes one half of a VGPR conflicts with a load from vector memory into the other.
pub fn disturbs_other_half(inst: &Inst, subtarget: &Subtarget) -> bool {
    let is_valu = matches!(inst.opcode.semantics, Semantics::Valu(_) | Semantics::Swap(_));
    is_valu && subtarget.has(feature::D16_WRITES_WHOLE_VGPR)
}

/// The sentence for a register that is used too early. `user` and `load` are labels.
pub fn early_use(user: &str, register: RegisterRange, counter: Counter, load: &str) -> String {
    format!("{user} uses {register} before a wait on {counter} covers its load at {}", load.trim_end_matches(','))
}
