//! What LLVM's instructions, intrinsics and nodes mean, as plain data.
//!
//! LLVM has several names for most operations: `lshr` in IR is `srl` in a DAG and `G_LSHR` in GlobalISel. The readers
//! turn each name into one of these types, here `IntOp::Lshr`, and all other code matches on the types.

mod intrinsic;
mod node;
mod scalar;

pub use self::intrinsic::{
    AluForm, Amdgcn, BufferAccess, BufferIndexing, ClusterValue, CrossLaneIntrinsic, ElementKind, ImageOp, Intrinsic,
    atomic_op,
};
pub use self::node::{FloatNode, IntNode, NodeOp, Rearrangement};
pub use self::scalar::{Arithmetic, FloatOp, IntOp, ScalarOp, Sign};

/// Why something cannot be run. It stops a run only if the run gets there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unmodelled {
    /// The operation itself, at least on these operands. The caller knows its name.
    Operation,
    /// Something that the operation needs, as in "address space 9".
    Detail(String),
}

impl Unmodelled {
    /// What is not modelled, in words. `operation` is what to call the operation itself.
    pub fn describe(self, operation: impl FnOnce() -> String) -> String {
        match self {
            Self::Operation => operation(),
            Self::Detail(words) => words,
        }
    }
}

impl From<String> for Unmodelled {
    fn from(words: String) -> Self {
        Self::Detail(words)
    }
}

impl From<&str> for Unmodelled {
    fn from(words: &str) -> Self {
        Self::Detail(words.into())
    }
}
