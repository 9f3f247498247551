//! Which caches lie between a wave and the others of a scope, and what takes an access past them.
//!
//! The facts are the descriptions of the caches under "Memory Model" in LLVM's AMDGPUUsage, and not its code sequences.
//!
//! | Processors | A workgroup shares | An agent shares | Not kept coherent with the host |
//! |---|---|---|---|
//! | gfx6 to gfx908 | L1 | L2 | |
//! | gfx90a | L1, unless it is split | L2 | L2 |
//! | gfx942, gfx950 | L1, unless it is split | Memory: it may have several L2s | L2 |
//! | gfx10, gfx11 | GL0 in CU mode, and else GL1 | L2 | |
//! | gfx12 | The same, but GL1 holds nothing stale | L2 | L2 |
//!
//! The first caches write through. The scalar cache is coherent with none of them.

use gcndbg_isa::{CacheFlags, CacheOp, CachePolicy, MemoryOp, Scope, Subtarget, feature};

use crate::runtime::ordering::SyncScope;

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Caches: u8 {
        /// The compute unit's own.
        const FIRST = 1 << 0;
        const GL1 = 1 << 1;
        /// The lines of L2 that another L2 of the agent may have changed, and those that the host may have.
        const L2_FOR_AGENT = 1 << 2;
        const L2_FOR_SYSTEM = 1 << 3;
    }
}

#[derive(Clone, Copy)]
pub struct Hardware {
    pub subtarget: Subtarget,
    /// Whether the waves of a workgroup may have different first caches.
    pub spans_compute_units: bool,
}

impl Hardware {
    /// Those that may hold what is stale to a scope.
    pub fn between(&self, scope: SyncScope) -> Caches {
        let has = |feature| self.subtarget.has(feature);
        let mut caches = Caches::empty();
        caches.set(Caches::FIRST, scope > SyncScope::Workgroup || self.spans_compute_units);
        caches.set(Caches::GL1, scope > SyncScope::Workgroup && has(feature::GFX10_TO_11));
        caches.set(Caches::L2_FOR_AGENT, scope > SyncScope::Workgroup && has(feature::CDNA3_UP));
        caches.set(Caches::L2_FOR_SYSTEM, scope == SyncScope::System && has(feature::CDNA2_UP.or(feature::GFX12)));
        caches
    }

    /// Those in which a store with this policy may stay until it is written back.
    pub fn holding_back(&self, op: MemoryOp, policy: CachePolicy, scope: SyncScope) -> Caches {
        let passed = match self.scope_of(op, policy) {
            Some(own) => self.between(own),
            None if matches!(op, MemoryOp::Atomic(..)) => Caches::all(),
            None => Caches::empty(),
        };
        (self.between(scope) - passed) & (Caches::L2_FOR_AGENT | Caches::L2_FOR_SYSTEM)
    }

    /// Those that an access goes past.
    pub fn bypassed(&self, op: MemoryOp, policy: CachePolicy) -> Caches {
        if self.has_scoped_policies() {
            return self.scope_of(op, policy).map_or(Caches::empty(), |scope| self.within(scope));
        }
        let is_load = matches!(
            op,
            MemoryOp::Load(_) | MemoryOp::LoadD16(..) | MemoryOp::LoadToLds(_) | MemoryOp::LoadTransposed(_)
        );
        if is_load && !policy.flags.contains(CacheFlags::GLC) {
            Caches::empty()
        } else if is_load && self.subtarget.has(feature::GFX10) && !policy.flags.contains(CacheFlags::DLC) {
            Caches::FIRST
        } else {
            Caches::all()
        }
    }

    pub fn invalidated(&self, op: CacheOp, policy: CachePolicy) -> Caches {
        match op {
            CacheOp::InvalidateFirst => Caches::FIRST,
            CacheOp::InvalidateGl1 => Caches::GL1,
            CacheOp::InvalidateL2 => Caches::L2_FOR_SYSTEM,
            CacheOp::Invalidate | CacheOp::WriteBackAndInvalidate => self.bypassed(MemoryOp::CacheControl(op), policy),
            CacheOp::WriteBack => Caches::empty(),
        }
    }

    pub fn written_back(&self, op: CacheOp, policy: CachePolicy) -> Caches {
        match op {
            CacheOp::WriteBack | CacheOp::WriteBackAndInvalidate => self.bypassed(MemoryOp::CacheControl(op), policy),
            _ => Caches::empty(),
        }
    }

    /// As in "L1 and L2".
    pub fn names(&self, caches: Caches) -> String {
        let name = |cache| match cache {
            Caches::FIRST if self.subtarget.has(feature::GFX10_UP) => "GL0",
            Caches::FIRST => "L1",
            Caches::GL1 => "GL1",
            _ => "L2",
        };
        let mut names: Vec<_> = caches.iter().map(name).collect();
        names.dedup();
        names.join(" and ")
    }

    fn has_scoped_policies(&self) -> bool {
        self.subtarget.has(feature::CDNA3_UP.or(feature::GFX12))
    }

    /// Those that a policy for this scope deals with.
    fn within(&self, scope: SyncScope) -> Caches {
        self.between(scope) | Caches::FIRST
    }

    /// The scope that a policy names, on the processors where it does.
    fn scope_of(&self, op: MemoryOp, policy: CachePolicy) -> Option<SyncScope> {
        let [sc0, sc1] = [CacheFlags::SC0, CacheFlags::SC1].map(|flag| policy.flags.contains(flag));
        match (policy.scope, sc1, sc0) {
            // In an atomic, `sc0` asks for the old value.
            _ if self.subtarget.has(feature::CDNA3_UP) && matches!(op, MemoryOp::Atomic(..)) => {
                Some(if sc1 { SyncScope::System } else { SyncScope::Agent })
            }
            (Scope::Sys, ..) | (_, true, true) => Some(SyncScope::System),
            (Scope::Dev, ..) | (_, true, false) => Some(SyncScope::Agent),
            (Scope::Se, ..) | (_, false, true) => Some(SyncScope::Workgroup),
            (Scope::Cu, false, false) => None,
        }
    }
}
