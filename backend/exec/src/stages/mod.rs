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

use self::action::Action;
use self::storage::Kind;
use crate::emulator::LoadedKernel;
use crate::interpreter::Program;

/// Where the actions lie, for the return address of a call.
const ADDRESSES: u64 = gcndbg_isa::CODE_BASE + (1 << 35);
/// For each lane. The frames of drafts are larger than the final ones, which have only what is not in registers.
const STACK_BYTES: u64 = 1 << 18;

#[derive(Clone)]
pub struct Draft {
    pub machine: Arc<Runnable>,
    /// By number, the blocks that are still DAGs. Of those, the machine function gives only the phis.
    pub dags: BTreeMap<i32, Arc<Dag>>,
    /// The machine passes that have run on it, or are running.
    pub passes: Vec<Name>,
}

/// The drafts of one run.
pub struct Drafts<'a> {
    program: &'a Program,
    /// Whether poison, and the bits above a small value in its register, get dirt too.
    is_harsh: bool,
    /// Each with the opcode that it stems from.
    actions: Vec<(Action, Name)>,
    functions: Vec<Function>,
    /// From the address of a function's final code to the first action of its draft.
    starts: FxHashMap<u64, usize>,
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
    /// `is_watched` adds what it takes to see values. The kernel gets more scratch memory if the drafts need it.
    pub fn new(
        kernel: &mut LoadedKernel,
        program: &'a Program,
        drafts: &[Draft],
        is_harsh: bool,
        is_watched: bool,
    ) -> Self {
        let mut all =
            Self { program, is_harsh, actions: Vec::new(), functions: Vec::new(), starts: FxHashMap::default() };
        for draft in drafts {
            let address = kernel.code.address_of(&draft.machine.function.name);
            if let Some(address) = address.filter(|&address| kernel.code.line_at(address).is_some()) {
                all.starts.insert(address, all.actions.len());
                builder::build(&mut all, kernel, program, draft, is_watched);
            }
        }
        if all.functions.iter().any(|function| function.own_frame.is_some()) {
            kernel.launch_state.add_scratch(STACK_BYTES);
        }
        all
    }

    /// The action at which a run goes on when it jumps to this address, unless that is in the final code.
    fn action_at(&self, address: u64) -> Option<usize> {
        let returned_to = address.checked_sub(ADDRESSES).map(|index| index as usize);
        self.starts.get(&address).copied().or(returned_to.filter(|&index| index < self.actions.len()))
    }
}
