//! Whether the inputs on which code agrees with its IR have put all of it to the test.
//!
//! Agreement says nothing of a block that never ran, or of a result that could have been anything. So `right` needs:
//!
//! - a result, if the IR has stores;
//! - from each store, a value that the IR fixes, in a run of several work-items if the kernel tells them apart;
//! - on generated arguments, a run of each [block](blocks) of the IR and each [stretch](code) of the code that can bear on a
//!   result. Given arguments are the user's choice, and need only reach a tenth of the code.
//!
//! What falls short without touching the verdict is listed as not checked.

mod blocks;
mod code;
mod feasible;
mod printing;
mod range;

use std::collections::BTreeSet;

use gcndbg_passes::ir::Value;

use self::blocks::Blocks;

use super::inputs::{Cut, Freedom, Inputs, LaunchSize, Stores};
use super::kernel_checker::KernelChecker;
use super::runs::{Runs, Undecided};
use super::{FloatCase, Unreached};
use crate::emulator::Coverage;
use crate::interpreter::Site;
use crate::interpreter::coverage::{Goal, REPEATS};
use crate::runtime::launch::Argument;
use crate::text::count;

const LEAST_PERCENT_REACHED: usize = 10;
const TIMING: &str = "faults that need two workgroups to run at once, beyond what atomics and fences demand";

pub struct Reach {
    pub shortfall: Option<Shortfall>,
    pub unreached: Vec<Unreached>,
    pub not_checked: Vec<String>,
}

/// Why the verdict cannot be `right`, as a clause.
pub enum Shortfall {
    /// Better inputs might do.
    OfInputs(String),
    /// The IR gives no result a meaning, on any launch that would prove something.
    OfIr(String),
}

impl Reach {
    pub fn of(runs: &Runs, inputs: &Inputs) -> Self {
        let checker = runs.checker;
        let blocks = Blocks::of(runs, inputs);
        let stretches = code::unreached(runs.emulator);
        let mut not_checked = never_checked(checker);
        not_checked.extend(blocks.prints.then(|| "what it prints, and the code that bears only on that".into()));
        not_checked
            .extend(blocks.allocates.then(|| "the blocks that never ran in functions that use malloc's heap".into()));
        not_checked.extend(other_launches(runs, inputs));
        not_checked.extend(short_loops(runs));
        if let Some(Undecided { why, .. }) = runs.undecided.first() {
            let others = count(runs.undecided.len(), "other input");
            not_checked.push(format!("{others}, which could not be decided, as in: {why}"));
        }

        let lines = count(stretches.iter().map(|stretch| stretch.lines.len()).sum(), "instruction");
        let has_given_arguments = checker.plan.arguments.iter().any(|argument| *argument != Argument::Generated);
        let Coverage { reached, total } = runs.emulator.coverage();
        let never_run = if has_given_arguments {
            not_checked.extend((!stretches.is_empty()).then(|| format!("{lines} that these arguments do not reach")));
            (100 * reached < LEAST_PERCENT_REACHED * total).then(|| "almost nothing ran".into())
        } else if !blocks.unreached.is_empty() {
            Some(format!("no input reached {} of the IR", count(blocks.unreached.len(), "block")))
        } else if stretches.is_empty() {
            None
        } else if blocks.has_dead_code {
            not_checked.push(format!("{lines} that never ran, which are taken for the IR's blocks that need not"));
            None
        } else {
            Some(format!("no input reached {lines} of the code, though each block of the IR ran"))
        };
        let shortfall = open_results(runs, inputs, never_run.is_none()).or(never_run.map(Shortfall::OfInputs));
        Self { shortfall, unreached: blocks.unreached.into_iter().chain(stretches).collect(), not_checked }
    }
}

/// What no verdict on this kernel covers.
pub fn never_checked(checker: &KernelChecker) -> Vec<String> {
    let ignored = &checker.criteria.ignored;
    let set_aside = (!ignored.is_empty()).then(|| format!("{}, as --ignore asks", FloatCase::list(ignored)));
    [TIMING.into()].into_iter().chain(set_aside).collect()
}

/// Says which results could have been anything, if that leaves a store untested.
fn open_results(runs: &Runs, inputs: &Inputs, has_all_run: bool) -> Option<Shortfall> {
    let mut all = Stores::default();
    let mut of_several_items = Stores::default();
    for input in &runs.agreements {
        for (&site, &freedom) in &input.stores.sites {
            all.add(site, freedom);
            of_several_items.add(site, if input.items() > 1 { freedom } else { Freedom::Any });
        }
    }
    if all.sites.is_empty() {
        return inputs.survey.has_stores.then(|| Shortfall::OfInputs("it stored nothing".into()));
    }
    let program = &runs.checker.program;
    if let Some((LaunchSize::OneWorkItem, Cut { why, is_race })) = inputs.deepest_cut()
        && (*is_race || inputs.survey.needs_company())
        && of_several_items.sites.iter().any(|(site, &freedom)| freedom < Freedom::Loose.min(all.sites[site]))
    {
        let state = if *is_race { "free of races" } else { "defined" };
        let words = format!("only a single work-item is {state}, and that proves nothing. Among more, {why}");
        return Some(if *is_race { Shortfall::OfIr(words) } else { Shortfall::OfInputs(words) });
    }
    if has_all_run && all.sites.values().all(|&freedom| freedom == Freedom::Undef) {
        return Some(Shortfall::OfIr("all that it stores comes from undef, or from memory that it never wrote".into()));
    }
    if all.are_all_open() {
        return Some(Shortfall::OfInputs("the IR allows any value for all that it stores".into()));
    }
    let stores_a_constant =
        |site: Site| matches!(program.instruction(site).1.operands.first(), Some(Value::Undef(_) | Value::Poison(_)));
    let open_store = all.sites.iter().find_map(|(&site, freedom)| match freedom {
        Freedom::Undef if !stores_a_constant(site) => Some(format!("{} stores only undef", program.describe(site))),
        Freedom::Loose if !runs.undecided.is_empty() => {
            Some(format!("the IR fixes no bit of what {} stores", program.describe(site)))
        }
        _ => None,
    });
    open_store.map(Shortfall::OfInputs)
}

/// The launches that were given up as undefined, unless one of that size has been compared all the same.
fn other_launches(runs: &Runs, inputs: &Inputs) -> Option<String> {
    let (size, cut) = inputs.deepest_cut()?;
    let wave_size = runs.checker.kernel.subtarget.wave_size as u64;
    let mut plain = runs.agreements.iter().filter(|input| input.is_free_of_races());
    let (largest, is_exceeded) = match size {
        LaunchSize::Workgroups => return None,
        LaunchSize::OneWorkgroup => ("workgroup", plain.any(|input| input.workgroups() > 1)),
        LaunchSize::OneWave => ("wave", plain.any(|input| input.items() > wave_size)),
        LaunchSize::OneWorkItem => ("work-item", plain.any(|input| input.items() > 1)),
    };
    let trouble = if cut.is_race { "races" } else { "is undefined" };
    (!is_exceeded).then(|| format!("all that more than one {largest} at a time may do, since the IR then {trouble}"))
}

/// The loops that were entered and never went round.
fn short_loops(runs: &Runs) -> Vec<String> {
    let goals = runs.agreements.iter().flat_map(|input| &input.expected.coverage.goals);
    let loops = goals.filter_map(|(goal, approach)| match *goal {
        Goal::Repeats { times, header } if times == REPEATS[0] => Some((header, approach.repeats)),
        _ => None,
    });
    let (repeated, single): (BTreeSet<_>, BTreeSet<_>) = loops.partition(|&(_, repeats)| repeats > 0);
    let never = single.iter().filter(|(header, _)| repeated.iter().all(|(other, _)| other != header));
    let in_words = |&(header, _): &(Site, u32)| {
        format!("a second trip of the loop at the block {}", runs.checker.program.describe_block(header))
    };
    never.map(in_words).collect()
}
