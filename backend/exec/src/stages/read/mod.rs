//! The readers: they turn DAGs and machine IR, in which LLVM's names are text, into typed [`Statement`]s.
//!
//! This is the only code of the stages that takes meaning from a name. A name that no table has becomes
//! [`Opcode::Unknown`], and a run that comes to it stops as not modelled.

pub mod register;

mod dag;
mod generic;
mod lost;
mod machine;
mod pseudo;
mod symbol;

use gcndbg_passes::dag::Extension;
use gcndbg_passes::ir::Type;
use gcndbg_passes::runnable::LoweredInstruction;
use gcndbg_passes::{Flags, MemoryAccess, Name};

pub use self::machine::opcode_of;
use super::action::{Operand, Typed};
use super::opcode::Opcode;
use crate::interpreter::NodeDetail;
use crate::interpreter::opcode::Unmodelled;
use crate::runtime::finding::Duty;
use crate::trace::Subject;

/// A machine instruction, or a node without its chains and glue.
#[derive(Default)]
pub struct Statement<'a> {
    pub opcode: Opcode,
    /// What messages call it: LLVM's name for the opcode, or the intrinsic's.
    pub name: Name,
    /// For one that is not generic.
    pub lowered: Option<&'a LoweredInstruction>,
    pub results: Vec<Typed>,
    pub operands: Vec<Typed>,
    /// The registers that it reads besides, as a return does.
    pub implicit: Vec<Operand>,
    /// The number of the block that it branches to.
    pub target: Option<i32>,
    pub detail: NodeDetail,
    pub flags: Flags,
    pub access: Option<&'a MemoryAccess>,
    /// The type that it has in memory, and how a load extends that.
    pub stored_type: Option<Type>,
    pub extension: Option<Extension>,
    /// What a trace knows it by.
    pub subject: Option<Subject>,
    /// Set if its operands could not be read.
    pub unmodelled: Option<Unmodelled>,
}

/// The passes after which machine IR must be run in another way, each with whether it has run.
#[derive(Clone, Copy)]
pub struct Milestones {
    /// The function is GlobalISel's.
    pub ir_translator: bool,
    /// The code itself merges lane masks.
    pub divergence_lowering: bool,
    /// A scalar register holds the same value in all lanes.
    pub fix_sgpr_copies: bool,
    /// The code itself keeps the stack.
    pub prolog_epilog: bool,
    pub memory_legalizer: bool,
    pub insert_waitcnts: bool,
}

/// The names that the machine pass with a duty has had. Before LLVM 13, a name is made from the title.
pub fn passes_with(duty: Duty) -> &'static [&'static str] {
    match duty {
        Duty::CacheControl => &["si-memory-legalizer"],
        Duty::Waits => &["si-insert-waitcnts", "si-insert-wait-instructions"],
        Duty::Padding => &["post-RA-hazard-rec", "post-ra-hazard-recognizer"],
        Duty::SgprWaits => &["amdgpu-wait-sgpr-hazards"],
        Duty::Descriptor => &[],
    }
}

impl Milestones {
    pub fn of(passes: &[Name]) -> Self {
        // Each has the names of all releases.
        let has_run = |names: &[&str]| passes.iter().any(|own| names.contains(&own.as_str()));
        Self {
            ir_translator: has_run(&["irtranslator", "ir-translator"]),
            divergence_lowering: has_run(&["amdgpu-global-isel-divergence-lowering"]),
            fix_sgpr_copies: has_run(&["si-fix-sgpr-copies"]),
            prolog_epilog: has_run(&[
                "prologepilog",
                "prolog-epilog",
                "prologue-epilogue-insertion-frame-finalization",
            ]),
            memory_legalizer: has_run(passes_with(Duty::CacheControl)),
            insert_waitcnts: has_run(passes_with(Duty::Waits)),
        }
    }

    /// Whether these can be all passes of a function. If not, a compiler has other names for some.
    pub fn are_complete(self) -> bool {
        (self.ir_translator || self.fix_sgpr_copies) && self.prolog_epilog && self.insert_waitcnts
    }
}
