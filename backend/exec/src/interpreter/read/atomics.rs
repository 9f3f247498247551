//! Reads the ordering and the scope of an atomic or a fence. The scopes are those of "Memory Scopes" in AMDGPUUsage.

use gcndbg_passes::ir::{AtomicOrdering, Detail};

use crate::runtime::ordering::SyncScope;

/// Each name, with its scope and whether it orders only accesses of one address space. Others are narrower than a workgroup.
const SCOPES: [(&str, SyncScope, bool); 8] = [
    ("", SyncScope::System, false),
    ("one-as", SyncScope::System, true),
    ("agent", SyncScope::Agent, false),
    ("agent-one-as", SyncScope::Agent, true),
    ("cluster", SyncScope::Workgroup, false),
    ("cluster-one-as", SyncScope::Workgroup, true),
    ("workgroup", SyncScope::Workgroup, false),
    ("workgroup-one-as", SyncScope::Workgroup, true),
];

/// An atomic or a fence that bears on other waves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Atomicity {
    pub ordering: AtomicOrdering,
    pub scope: SyncScope,
    pub is_one_address_space: bool,
    pub orders_lds: bool,
    pub orders_global: bool,
}

impl Atomicity {
    pub fn of(detail: &Detail) -> Option<Self> {
        let Detail::Memory { ordering, scope, synchronizes, .. } = detail else { return None };
        let &(_, scope, is_one_address_space) = SCOPES.iter().find(|(name, ..)| name == scope)?;
        let orders = |space| synchronizes.is_empty() || synchronizes.iter().any(|own| own == space);
        Some(Self {
            ordering: ordering.filter(|&ordering| ordering != AtomicOrdering::Unordered)?,
            scope,
            is_one_address_space,
            orders_lds: orders("local"),
            orders_global: orders("global"),
        })
    }
}
