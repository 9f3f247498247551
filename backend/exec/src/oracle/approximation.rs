//! Holds a run to all that its approximate instructions may return.
//!
//! Where `v_rcp_f32` and its kin [were measured](crate::ops::transcendental), one run says what the hardware does.
//! Elsewhere the code must be right for any result within the error bound, and the first run takes the correctly rounded
//! one. If that agrees, a second run takes the result that is farthest from it. A difference there makes the verdict
//! `unknown` and not `wrong`, since real hardware seldom errs that much.
//!
//! For example, `v_rcp_f64` alone in place of `1.0 / x` agrees in the first run, and is 2^29 ulp off in the second.
//!
//! An intrinsic such as `llvm.amdgcn.rcp` is correctly rounded in the interpreter too, so the second run spares its
//! instruction throughout the kernel. All other instructions stray at once, so errors that cancel go unseen.

use std::collections::BTreeSet;

use super::outcome::{Difference, Obstacle, RunOutcome};
use crate::emulator::{Conditions, Emulator};
use crate::interpreter::Expected;
use crate::ops::transcendental::Deviation;

/// The outcome of the code under these conditions. `run_once` runs the emulator's kernel on the input of `expected`.
pub fn run<'a>(
    emulator: &Emulator,
    expected: &Expected,
    conditions: Conditions<'a>,
    mut run_once: impl FnMut(Conditions<'a>) -> RunOutcome,
) -> RunOutcome {
    let outcome = run_once(conditions);
    let would_prove_nothing = expected.undefined.is_some() || expected.open_choice.is_some();
    if would_prove_nothing || !matches!(outcome, RunOutcome::Agrees) {
        return outcome;
    }
    let spared = expected.transcendentals;
    let may_stray: BTreeSet<_> = emulator
        .transcendentals()
        .filter(|(transcendental, _)| !transcendental.is_measured() && !transcendental.is_in(spared))
        .map(|(_, mnemonic)| mnemonic)
        .collect();
    if may_stray.is_empty() {
        return outcome;
    }
    // The seed changes from one input to the next, and between the runs of a given input.
    let deviation = Deviation { is_upward: conditions.seed & 1 == 1, spared };
    match run_once(Conditions { approximation: Some(deviation), ..conditions }) {
        RunOutcome::Differs(difference) => {
            let mnemonics = Vec::from_iter(may_stray).join(" or ");
            RunOutcome::Unfinished(Obstacle::NeedsAccuracy { mnemonics, reason: in_words(&difference) })
        }
        _ => outcome,
    }
}

/// An `unknown` lists no mismatches, so this has the first.
fn in_words(difference: &Difference) -> String {
    let reason = difference.reason();
    let Some(first) = difference.comparison.mismatches.first() else { return reason };
    let place = format!("offset {} of {}", first.offset, first.buffer);
    format!("{reason}, as in {} for {} at {place}", first.actual_value, first.expected_value)
}
