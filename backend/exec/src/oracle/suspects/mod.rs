//! Goes from a wrong result to the instructions of the final code that are likeliest to be at fault, with no compiler.
//!
//! One workgroup is run twice. The interpreter keeps a [ledger](crate::interpreter::ledger) of its values, and the emulator
//! a [history](crate::history) of its registers. Nothing ties a line of the code to an instruction of the IR, so they are
//! matched by what they hold: a VGPR whose 64 lanes are those of some value of the IR is hardly so by chance.
//!
//! | Module | Works out |
//! |---|---|
//! | [`flow`] | Which step has made each input of another, through registers, lanes, LDS and scratch |
//! | [`matches`] | Which results are values of the IR |
//! | [`accesses`] | Which loads and stores the IR makes too |
//! | [`overwrites`] | Which results are lost before anything reads them |
//! | [`standing`] | Which other results are borne out by what is made of them, and which lead to a wrong store |
//! | [`clues`], [`weights`] | What all that says of each line, and how much it counts |
//! | [`variants`], [`trial`], [`proposal`], [`repair`] | Whether a change to one field of a likely line makes the code right |
//!
//! The clues point to the first instruction whose inputs are right and whose result is not. They go astray within the
//! expansion of one operation, such as a division, and where a wrong value is another one of the IR's. There a repair tells
//! more. It is all a ranking, and no proof. An instruction that is missing has no line, so one that lacks its result is named.

mod accesses;
mod clues;
mod flow;
mod matches;
mod overwrites;
mod proposal;
mod repair;
mod standing;
mod trial;
mod variants;
mod weights;

use gcndbg_isa::CodeObject;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use self::clues::Inquiry;
use self::flow::Flow;
use self::matches::Index;
pub use self::repair::Budget;
use self::standing::Standings;
use self::trial::Yardstick;
use crate::emulator::{Emulator, LoadedKernel};
use crate::history::History;
use crate::interpreter::ledger::Ledger;
use crate::oracle::Interrupted;
use crate::runtime::dispatch::Workgroup;
use crate::runtime::finding::Finding;
use crate::runtime::launch::Launch;

const MOST_SUSPECTS: usize = 5;
/// The number of the run that has the failing workgroup, and as few others as it needs to go wrong.
const WORKGROUP_RUN: usize = 0;

/// A line of the final code that may be at fault.
#[derive(Debug, Clone, Serialize)]
pub struct Suspect {
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    /// The weightiest thing that speaks against it, as a clause.
    pub why: &'static str,
    /// An instruction with which in its place the failing input is right, if one was found.
    pub repair: Option<String>,
}

/// What is known of one workgroup of a run that has gone wrong.
pub struct Case<'a> {
    pub kernel: &'a LoadedKernel<'a>,
    pub launch: &'a Launch,
    pub group: Workgroup,
    pub history: &'a History,
    pub ledger: &'a Ledger,
    /// Each dword of the IR's constants.
    pub constants: FxHashSet<u32>,
    /// The addresses of the dwords that the run leaves wrong.
    pub wrong_dwords: Vec<u64>,
    pub findings: &'a [Finding],
    pub interrupted: Interrupted<'a>,
    pub budget: Budget,
    /// Whether other code is right in the run of this number, within a limit of steps. The first is [`WORKGROUP_RUN`].
    pub is_right: &'a (dyn Fn(&Emulator, usize, Option<u64>) -> bool + Sync),
    /// How long each run is, where the workgroup alone is 1.
    pub run_lengths: Vec<f64>,
}

impl Case<'_> {
    /// The likeliest first.
    pub fn suspects(&self) -> Vec<Suspect> {
        let flow = Flow::of(self.history);
        let indexes: Vec<_> = self.ledger.waves.par_iter().map(|wave| Index::new(wave, &self.constants)).collect();
        let (matches, accesses) = rayon::join(|| matches::of_outputs(self, &flow, &indexes), || accesses::judge(self));
        let standings = Standings::new(self, flow, matches, &accesses);
        let mut inquiry = Inquiry::new(self, &standings);
        let present = standings.present_values(self.history);
        let yardstick =
            Yardstick { history: self.history, standings: &standings, accesses: &accesses, indexes: &indexes, present };
        let proposals = repair::search(self, &yardstick, inquiry.order_of_search());
        inquiry.note_proposals(&proposals);
        inquiry.suspects(&proposals).take(MOST_SUSPECTS).collect()
    }
}

impl Suspect {
    /// The lines of some findings, where no value is wrong. Of each, the one that goes wrong comes first.
    pub(super) fn of_findings(findings: &[Finding], code: &CodeObject) -> Vec<Self> {
        let text_of = |number| code.lines.iter().find(|line| line.number == number).map_or("", |line| line.text).into();
        let mut seen = FxHashSet::default();
        let lines = findings.iter().filter(|finding| !finding.is_disputed).flat_map(|each| each.lines.iter().rev());
        let lines = lines.filter(|&&line| seen.insert(line)).take(MOST_SUSPECTS);
        lines.map(|&line| Self { line, text: text_of(line), why: weights::BREAKS_RULE, repair: None }).collect()
    }
}
