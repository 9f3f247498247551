//! Runs a function as it stood before its code was final: as DAGs, generic instructions or machine IR.
//!
//! A draft takes the place of the function's assembly, and runs on the same wave, with the same EXEC, memory and calls.
//! Virtual registers and nodes live in cells. A machine instruction runs as LLVM's printer spells it, on registers that
//! stand in for its operands, and a generic one as a [formula](crate::interpreter::Formula) of the reference's. Bits that
//! the program leaves open get dirt, so a run is one that the draft allows.

mod action;
mod builder;
mod control;
mod from_dag;
mod from_machine;
mod generic;
mod names;
mod pseudo;
mod run;
mod stand_in;
mod storage;
mod transfer;

use std::collections::BTreeMap;
use std::sync::Arc;

use gcndbg_passes::Name;
use gcndbg_passes::dag::Dag;
use gcndbg_passes::runnable::Runnable;
use rustc_hash::FxHashMap;

pub use self::action::Action;
pub use self::names::physical_bits;
pub use self::storage::Activation;
use self::storage::Kind;
use crate::emulator::Loaded;
use crate::interpreter::Program;
use crate::runtime::dispatch::CODE;

/// Where the actions lie, for the return address of a call.
const ADDRESSES: u64 = CODE + (1 << 35);
/// For each lane. The frames of drafts are larger than the final ones, which have only what is not in registers.
pub const STACK_BYTES: u64 = 1 << 18;

#[derive(Clone)]
pub struct Draft {
    pub machine: Arc<Runnable>,
    /// By number, the blocks that are still DAGs. Of those, the machine function gives only the phis.
    pub dags: BTreeMap<i32, Arc<Dag>>,
    /// The machine passes that have run on it, or are running.
    pub passes: Vec<Name>,
}

/// The drafts of one run. Their actions are counted on from the assembly's instructions.
#[derive(Default)]
pub struct Drafts<'a> {
    pub program: Option<&'a Program>,
    /// Whether poison, and the bits above a small value in its register, get dirt too.
    pub is_harsh: bool,
    first: usize,
    /// Each with the opcode that it stems from.
    actions: Vec<(Action, Name)>,
    functions: Vec<Function>,
    /// From a function's first instruction to the first action of its draft.
    starts: FxHashMap<usize, usize>,
}

struct Function {
    is_kernel: bool,
    cells: Vec<Kind>,
    /// Once the frame is laid out, the code itself keeps the stack and the caller's registers.
    own_frame: Option<Frame>,
    has_waits: bool,
    /// Until `si-fix-sgpr-copies`, a scalar register may stand for a value that differs between lanes.
    scalars_may_vary: bool,
}

struct Frame {
    /// The bytes that the caller's arguments take, and those of the function's own objects.
    incoming: u64,
    bytes: u64,
    align: u64,
}

impl<'a> Drafts<'a> {
    /// `is_watched` adds what it takes to see values.
    pub fn new(loaded: &Loaded, program: &'a Program, drafts: &[Draft], is_harsh: bool, is_watched: bool) -> Self {
        let mut all = Self {
            program: Some(program),
            is_harsh,
            first: loaded.image.listing.instructions.len(),
            ..Self::default()
        };
        for draft in drafts {
            if let Some(start) = loaded.function_start(&draft.machine.function.name) {
                all.starts.insert(start, all.first + all.actions.len());
                builder::build(&mut all, loaded, program, draft, is_watched);
            }
        }
        all
    }

    pub fn have_own_frames(&self) -> bool {
        self.functions.iter().any(|function| function.own_frame.is_some())
    }

    #[inline]
    pub fn action(&self, index: usize) -> Option<&(Action, Name)> {
        self.actions.get(index.checked_sub(self.first)?)
    }

    /// Where the run goes when it comes to this instruction from elsewhere.
    pub fn in_place_of(&self, instruction: usize) -> usize {
        self.starts.get(&instruction).copied().unwrap_or(instruction)
    }

    pub fn action_at(&self, address: u64) -> Option<usize> {
        Some(address.checked_sub(ADDRESSES)? as usize).filter(|&index| self.action(index).is_some())
    }
}
