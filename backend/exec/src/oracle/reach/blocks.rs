//! The blocks of the IR that should have run, and have not.
//!
//! A block need not run if it is [shown to be unreachable](super::feasible), or if it cannot bear on a result: each way on
//! from it ends in a trap, as after a failed assertion, or stores nothing. Nor need one that only [prints](super::printing),
//! one that only waits at barriers, as that for Triton's idle waves does, or one of the allocator behind `malloc`, most of which
//! is for a heap that is full.

use gcndbg_passes::ir::{Block, Function, Instruction, Opcode};
use rustc_hash::FxHashSet;

use super::feasible::possible_blocks;
use super::printing::{Printing, hidden_argument};
use crate::interpreter::block_order::successors;
use crate::interpreter::{Program, Site};
use crate::oracle::Unreached;
use crate::oracle::flow::{first_sites, leads_to};
use crate::oracle::inputs::{Inputs, Traits, is_defined};
use crate::oracle::runs::Runs;
use crate::runtime::dispatch::library_state::HEAP_ARGUMENT;

pub struct Blocks {
    pub unreached: Vec<Unreached>,
    /// Whether a block has not run, and need not.
    pub has_dead_code: bool,
    /// Whether the kernel or a callee uses the hostcall buffer.
    pub prints: bool,
    /// Whether a callee uses the heap of `malloc`.
    pub allocates: bool,
}

impl Blocks {
    pub fn of(runs: &Runs, inputs: &Inputs) -> Self {
        let program = &*runs.checker.program;
        let kernel = &runs.checker.kernel;
        let telling = runs.agreements.iter().filter(|input| !input.stores.are_all_open());
        let mut reached: FxHashSet<_> = telling.flat_map(|input| input.expected.coverage.blocks()).collect();
        reached.insert(program.site(kernel.index, 0));

        let survey = &inputs.survey;
        let printing = Printing::of(program, &survey.functions);
        let mut blocks =
            Self { unreached: Vec::new(), has_dead_code: false, prints: printing.is_some(), allocates: false };
        for &index in &survey.functions {
            let has_run: Vec<_> = first_sites(program, index).map(|site| reached.contains(&site)).collect();
            // Where all calls are direct, a function that was never called is accounted for by the block that would call it.
            if !has_run[0] {
                let may_be_called = survey.has_indirect_calls && !program.function(index).is_kernel();
                blocks.unreached.extend(may_be_called.then(|| unreached(program, program.site(index, 0), inputs)));
                continue;
            }
            if !has_run.contains(&false) {
                continue;
            }
            if index != kernel.index && is_allocator(program, index) {
                blocks.allocates = true;
                blocks.has_dead_code = true;
                continue;
            }
            let function = program.function(index);
            let is_possible = possible_blocks(runs.checker, survey, index, &has_run);
            let writes =
                leads_to(program, function, &[Opcode::Store, Opcode::AtomicRmw, Opcode::CmpXchg, Opcode::Call]);
            let does_more_than_print = printing.as_ref().map(|printing| printing.bearing_blocks(index));
            for (position, site) in first_sites(program, index).enumerate().filter(|&(position, _)| !has_run[position])
            {
                let bears = !survey.doomed.contains(&site) && (writes[position] || index != kernel.index);
                let only_prints = does_more_than_print.as_ref().is_some_and(|blocks| !blocks[position]);
                let only_waits = only_waits(program, function, &function.blocks[position]);
                if is_possible[position] && bears && !only_prints && !only_waits {
                    blocks.unreached.push(unreached(program, site, inputs));
                } else {
                    blocks.has_dead_code = true;
                }
            }
        }
        blocks
    }
}

/// Whether a block has barriers, and besides those only fences and a branch that picks no value of a phi.
fn only_waits(program: &Program, function: &Function, block: &Block) -> bool {
    let is_barrier = |instruction: &Instruction| Traits::of_call(program, instruction) == Traits::BARRIER;
    let is_plain = |instruction: &Instruction| matches!(instruction.opcode, Opcode::Fence | Opcode::Br);
    let has_phis = |next: usize| function.blocks[next].instructions[0].opcode == Opcode::Phi;
    block.instructions.iter().any(is_barrier)
        && block.instructions.iter().all(|instruction| is_barrier(instruction) || is_plain(instruction))
        && !successors(block).any(has_phis)
}

/// Whether a function loads the pointer to the heap of `malloc`.
fn is_allocator(program: &Program, function: usize) -> bool {
    let instructions: Vec<_> = program.function(function).instructions().collect();
    let mut loads = instructions.iter().filter(|instruction| instruction.opcode == Opcode::Load);
    loads.any(|load| hidden_argument(program, &load.operands[0], &instructions) == Some(HEAP_ARGUMENT))
}

fn unreached(program: &Program, site: Site, inputs: &Inputs) -> Unreached {
    let (function, block) = program.block(site);
    let drawn = inputs.drawn().iter().map(|input| &input.expected);
    let reaching: Vec<_> = drawn.filter(|expected| expected.coverage.blocks().any(|own| own == site)).collect();
    let remark = if reaching.is_empty() {
        ""
    } else if reaching.into_iter().any(is_defined) {
        ", but for inputs that decide nothing"
    } else {
        ", but for inputs on which the IR is undefined or does not end"
    };
    let text = format!("the block {}{remark}", program.describe_block(site));
    Unreached { function: function.name.clone(), block: Some(block.name.clone()), lines: Vec::new(), text }
}
