//! What a node or a machine instruction is known to do to memory.

use serde::{Deserialize, Serialize};

use crate::Name;

/// One of LLVM's memory operands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryAccess {
    pub loads: bool,
    pub stores: bool,
    pub volatile: bool,
    pub invariant: bool,
    pub address_space: u32,
    /// Absent when LLVM does not know the size.
    pub bytes: Option<u64>,
    pub align: u64,
    /// The distance from the IR pointer or stack object that the access is based on.
    pub offset: i64,
    /// The atomic ordering, absent for a plain access.
    pub ordering: Option<Name>,
    /// The half-open ranges that `!range` promises for the loaded value.
    pub ranges: Vec<(u64, u64)>,
}
