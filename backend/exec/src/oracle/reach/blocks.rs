//! The blocks of the IR that should have run, and have not.
//!
//! A block need not run if it is [shown to be unreachable](super::feasible), or if it cannot bear on a result: each way on
//! from it ends in a trap, as after a failed assertion, or stores nothing.

use gcndbg_passes::ir::{Block, Function, Opcode};
use gcndbg_passes::names;
use rustc_hash::FxHashSet;

use super::feasible::possible_blocks;
use crate::interpreter::block_order::successors;
use crate::interpreter::{Program, Site};
use crate::oracle::Unreached;
use crate::oracle::inputs::{Input, Inputs, Traits, is_defined};
use crate::oracle::runs::Runs;

pub struct Blocks {
    pub unreached: Vec<Unreached>,
    /// Whether a block has not run, and need not.
    pub has_dead_code: bool,
}

impl Blocks {
    pub fn of(runs: &Runs, inputs: &Inputs) -> Self {
        let program = &*runs.checker.program;
        let kernel = &runs.checker.kernel;
        let telling = runs.agreements.iter().filter(|input| !input.stores.are_all_open());
        let mut reached: FxHashSet<_> = telling.flat_map(|input| input.expected.coverage.blocks()).collect();
        reached.insert(program.site(kernel.index, 0));

        let mut blocks = Self { unreached: Vec::new(), has_dead_code: false };
        let survey = &inputs.survey;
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
            let function = program.function(index);
            let is_possible = possible_blocks(runs.checker, survey, index, &has_run);
            let bears = bearing_blocks(program, function, index != kernel.index);
            for (position, site) in first_sites(program, index).enumerate().filter(|&(position, _)| !has_run[position])
            {
                if is_possible[position] && bears[position] {
                    blocks.unreached.push(unreached(program, site, inputs));
                } else {
                    blocks.has_dead_code = true;
                }
            }
        }
        blocks
    }
}

/// As in "%loop in @scale", for the block that begins at this site.
pub fn in_words(program: &Program, first: Site) -> String {
    match program.block(first) {
        (_, block) if block.name.is_empty() => format!("that begins with {}", program.describe(first)),
        (function, block) => format!("%{} in {}", block.name, names::readable(&function.name)),
    }
}

fn unreached(program: &Program, site: Site, inputs: &Inputs) -> Unreached {
    let (function, block) = program.block(site);
    let has_reached = |input: &&Input| input.expected.coverage.blocks().any(|own| own == site);
    let remark = match inputs
        .drawn()
        .iter()
        .map(|input| &**input)
        .filter(has_reached)
        .max_by_key(|input| is_defined(&input.expected))
    {
        Some(input) if is_defined(&input.expected) => ", but for inputs that decide nothing",
        Some(_) => ", but for inputs on which the IR is undefined or does not end",
        None => "",
    };
    let text = format!("the block {}{remark}", in_words(program, site));
    Unreached { function: function.name.clone(), block: Some(block.name.clone()), lines: Vec::new(), text }
}

/// The site of each block's first instruction.
fn first_sites(program: &Program, function: usize) -> impl Iterator<Item = Site> {
    program.function(function).blocks.iter().scan(0, move |position, block| {
        let site = program.site(function, *position);
        *position += block.instructions.len();
        Some(site)
    })
}

/// For each block, whether a way on from it returns, and may write memory or go back to a caller.
fn bearing_blocks(program: &Program, function: &Function, is_callee: bool) -> Vec<bool> {
    let traits_in = |block: &Block| -> Vec<Traits> {
        let callees = block.instructions.iter().filter_map(|instruction| program.callee(instruction));
        callees.map(|(_, callee)| Traits::of(callee)).collect()
    };
    let traps: Vec<_> = function.blocks.iter().map(|block| traits_in(block).contains(&Traits::TRAP)).collect();
    let has = |block: &Block, opcodes: &[Opcode]| block.instructions.iter().any(|each| opcodes.contains(&each.opcode));
    let returns = leads_to(function, &traps, |block| has(block, &[Opcode::Ret]));
    let writes = leads_to(function, &traps, |block| {
        has(block, &[Opcode::Store, Opcode::AtomicRmw, Opcode::CmpXchg, Opcode::Call])
    });
    returns.iter().zip(writes).map(|(&returns, writes)| returns && (writes || is_callee)).collect()
}

/// For each block, whether it leads to one that `is_end` picks, without passing one that traps.
fn leads_to(function: &Function, traps: &[bool], is_end: impl Fn(&Block) -> bool) -> Vec<bool> {
    let ends = (0..traps.len()).filter(|&block| !traps[block] && is_end(&function.blocks[block]));
    let passable = function.blocks.iter().enumerate().filter(|&(block, _)| !traps[block]);
    let edges = passable.flat_map(|(from, block)| successors(block).map(move |to| (from, to)));
    super::leading_to(traps.len(), edges, ends)
}
