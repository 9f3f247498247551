//! Holds a run to all that its approximate instructions may return.
//!
//! Where `v_rcp_f32` and its kin [were measured](crate::ops::transcendental), one run says what the hardware does.
//! Elsewhere the first run rounds them correctly, and a second run checks whether its outcome hangs on that:
//!
//! | If the first run | The second has | And if that has the opposite outcome |
//! |---|---|---|
//! | Agrees | The greatest error that the bound allows | The code needs more than the hardware promises: `unknown` |
//! | Differs | The error that was measured on other processors | The code may be made for that error: undecided |
//!
//! For example, `v_rcp_f64` alone in place of `1.0 / x` agrees in the first run, and is 2^29 ulp off in the second.
//!
//! An intrinsic such as `llvm.amdgcn.rcp` is correctly rounded in the interpreter too, so the second run spares its
//! instruction throughout the kernel. All other instructions stray at once, so errors that cancel go unseen.

use std::collections::BTreeSet;

use super::outcome::{Obstacle, RunOutcome};
use crate::emulator::{Conditions, Emulator};
use crate::interpreter::Expected;
use crate::ops::transcendental::{Deviation, Error};

/// The outcome of the code under these conditions. `run_once` runs the emulator's kernel on the input of `expected`.
pub fn run(
    emulator: &Emulator,
    expected: &Expected,
    conditions: Conditions,
    mut run_once: impl FnMut(Conditions) -> RunOutcome,
) -> RunOutcome {
    let outcome = run_once(conditions);
    // On such an input a difference would prove nothing.
    if expected.undefined.is_some() || expected.open_choice.is_some() {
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
    let mnemonics = Vec::from_iter(may_stray).join(" or ");
    let mut run_with = |error| run_once(Conditions { approximation: Some(Deviation { error, spared }), ..conditions });
    match outcome {
        // The seed changes from one input to the next, and between the runs of a given input.
        RunOutcome::Agrees => match run_with(Error::Greatest { is_upward: conditions.seed & 1 == 1 }) {
            RunOutcome::Differs(difference) => {
                RunOutcome::Unfinished(Obstacle::NeedsAccuracy { mnemonics, reason: difference.reason() })
            }
            _ => outcome,
        },
        RunOutcome::Differs(_) if !run_with(Error::AsMeasured).differs() => {
            RunOutcome::Undecided(format!("the results differ, but not if {mnemonics} errs as it does on gfx1100"))
        }
        _ => outcome,
    }
}
