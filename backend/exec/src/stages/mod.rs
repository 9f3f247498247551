//! Runs a function as it stood at some stage before its code was final: as DAGs, generic instructions or machine IR.
//!
//! The staged function takes the place of its own assembly in the emulator, and runs on the same wave, with the same
//! EXEC, memory and calls. Blame can so run a kernel after each step, and find the first that leaves a wrong value.
//! `read` turns nodes and instructions into typed statements, and each statement becomes a few [actions](Action):
//!
//! | Statement | How it runs |
//! |---|---|
//! | `%2:vgpr_32 = V_ADD_U32_e64 %0, %1, 0` | LLVM prints it as `v_add_u32_e64 v0, v1, v2`. The emulator runs that on placeholder registers, with the values of `%0` and `%1` copied in, and `%2` copied out |
//! | `t5: i32 = mulhu t1, t2` | As a [formula](crate::interpreter::Formula) of the interpreter's |
//! | `G_LOAD`, `AtomicLoadAdd` | As the flat or buffer instruction that would do it |
//! | `COPY`, `REG_SEQUENCE`, `SI_IF` | As the copies and the changes to EXEC that later passes make of it |
//!
//! Virtual registers and nodes live in *cells*, which hold a value for each lane. Bits that the program leaves undefined
//! get garbage, so a run is one of those that the stage allows. It is only one: a DAG runs in one order of its nodes, and
//! a fault that needs other garbage or another order stays hidden. Caches and waits are checked once their passes have run.

mod action;
mod builder;
mod call;
mod compute;
mod control;
mod instruction;
mod listing;
mod masks;
mod memory;
mod opcode;
mod placeholder;
mod pseudo;
mod read;
mod run;
mod schedule;
mod storage;

use std::collections::BTreeMap;
use std::sync::Arc;

use gcndbg_passes::Name;
use gcndbg_passes::dag::Dag;
use gcndbg_passes::runnable::Runnable;
use rustc_hash::FxHashMap;

pub use self::listing::listing;
pub use self::read::passes_with;

use self::action::Action;
use self::storage::CellKind;
use crate::emulator::LoadedKernel;
use crate::interpreter::Program;

/// The address that the first action counts as having, so that a call can return to one.
const ACTIONS_BASE: u64 = gcndbg_isa::CODE_BASE + (1 << 35);
/// The scratch memory that each lane gets besides its own. The frames of staged functions are larger than the final
/// ones, which have only what is not in registers.
const STACK_BYTES: u64 = 1 << 18;

const STACK_ALIGN: u64 = 16;

/// What a run makes of the values that a stage leaves undefined.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UndefPolicy {
    /// Undefined bits get garbage, but poison gets what the hardware would compute.
    Benign,
    /// Poison gets garbage too, and so do the bits above a small value in its register. This finds the step that makes
    /// a promise which a later step relies on.
    Adversarial,
}

/// A function at one stage of its compilation.
#[derive(Clone)]
pub struct StagedFunction {
    pub machine: Arc<Runnable>,
    /// By number, the blocks that are still DAGs. Of those, the machine function gives only the phis.
    pub dags: BTreeMap<i32, Arc<Dag>>,
    /// The machine passes that have run on it, or are running.
    pub passes: Vec<Name>,
}

impl StagedFunction {
    /// Whether the stages of a function can be told apart by the names of all its machine passes.
    pub fn knows_pipeline(passes: &[Name]) -> bool {
        read::Milestones::of(passes).are_complete()
    }
}

/// The staged functions of one run, ready to run.
pub struct StagedCode<'a> {
    program: &'a Program,
    undef_policy: UndefPolicy,
    /// Each with the name of the statement that it stems from.
    actions: Vec<(Action, Name)>,
    functions: Vec<Function>,
    /// From the address of a function's final code to the first action of its stage.
    starts: FxHashMap<u64, usize>,
}

struct Function {
    is_kernel: bool,
    cells: Vec<CellKind>,
    /// The frame that the run keeps for it. Once the frame is laid out, the code itself keeps the stack and the caller's registers.
    own_frame: Option<FrameLayout>,
    /// Whether `si-memory-legalizer` has run, and `si-insert-waitcnts`, so that the checks of caches and of waits apply.
    has_cache_control: bool,
    has_waits: bool,
    /// Until `si-fix-sgpr-copies`, a scalar register may stand for a value that differs between lanes.
    scalars_may_vary: bool,
}

struct FrameLayout {
    /// The bytes that the caller's arguments take, and those of the function's own objects.
    incoming_bytes: u64,
    bytes: u64,
    align: u64,
}

impl<'a> StagedCode<'a> {
    /// `is_watched` adds what it takes to see values. The kernel gets more scratch memory if the staged functions need it.
    pub fn new(
        kernel: &mut LoadedKernel,
        program: &'a Program,
        functions: &[StagedFunction],
        undef_policy: UndefPolicy,
        is_watched: bool,
    ) -> Self {
        let mut all =
            Self { program, undef_policy, actions: Vec::new(), functions: Vec::new(), starts: FxHashMap::default() };
        for staged in functions {
            let address = kernel.code.address_of(&staged.machine.function.name);
            if let Some(address) = address.filter(|&address| kernel.code.line_at(address).is_some()) {
                all.starts.insert(address, all.actions.len());
                builder::build(&mut all, kernel, staged, is_watched);
            }
        }
        if all.functions.iter().any(|function| function.own_frame.is_some()) {
            kernel.launch_state.add_scratch(STACK_BYTES);
        }
        all
    }

    /// The bytes of the frames that the run itself keeps.
    pub fn frame_bytes(&self) -> u64 {
        let frames = self.functions.iter().filter_map(|function| function.own_frame.as_ref());
        frames.map(|frame| frame.incoming_bytes + frame.bytes + 2 * frame.align).sum()
    }

    /// The action at which a run goes on when it jumps to this address, unless that is in the final code.
    fn action_at(&self, address: u64) -> Option<usize> {
        let returned_to = address.checked_sub(ACTIONS_BASE).map(|index| index as usize);
        self.starts.get(&address).copied().or(returned_to.filter(|&index| index < self.actions.len()))
    }
}
