//! The clues, and how much each counts.
//!
//! A line's score is the sum of the weights of its clues, each times how far that holds. The weights are those of a softmax
//! regression over the lines of a run. It was fitted to random edits of one field in the assembly of Triton, IREE and
//! tinygrad, with the edited line as the answer. The round weights, of clues that right code hardly ever has, are set and not
//! fitted. `docs/blame.md` has how well they do on other edits.

#[derive(Clone, Copy, Debug)]
pub enum Clue {
    /// A variant of it is right on each input that was run.
    MendedAlways,
    /// A variant of it mends the failing workgroup.
    Mended,
    /// No other that does so has scored more in its trial.
    MendedBest,
    /// One that does so has an opcode that the code has somewhere.
    MendedFamiliarly,
    /// Several do so.
    MendedInManyWays,
    /// One does so by another destination.
    MendedByDestination,
    /// One does so by another source. A fault of the line that writes that register can be made up for in this way.
    MendedBySource,
    /// One does so by taking a branch the other way.
    MendedByTurn,
    /// A finding is about it.
    InFinding,
    /// Nothing reads its result.
    Dead,
    /// That result is a value of the IR.
    DeadValue,
    /// Its result is overwritten before anything can read it.
    Overwritten,
    /// It is the line that does so.
    Overwrites,
    /// It loads from past the end of LDS, or what nothing has stored there.
    LoadsUnset,
    /// It goes to an address to which the IR does not.
    Stray,
    /// It stores wrong data at the right address.
    WrongData,
    /// It is doubtful, and nothing on the way to it is.
    First,
    /// At some time it leads to a wrong access, and its result is neither a value of the IR nor borne out.
    Doubtful,
    /// The share of its executions that are doubtful.
    AlwaysDoubtful,
    /// How many doubtful steps come before it on the way, on a logarithmic scale.
    Deep,
    /// How few other lines are doubtful before it in the run.
    Early,
    /// Its input is an index of the IR times a constant, and its doubtful result is not.
    BreaksAffine,
    /// The same instructions are sound elsewhere, as in another expansion of one operation.
    Usual,
    /// It is the first doubtful step on its way for which that is not so.
    FirstUnusual,
    /// The first doubtful steps get an input from it.
    FeedsFirst,
    /// It does so, and only moves a value, which may be the wrong one.
    CopyFeedsFirst,
    /// It does so, and little speaks for the value that it computes.
    UnsureFeedsFirst,
    /// The share of the lines with wrong accesses that it leads to.
    LeadsToAllFaults,
    /// The same, if it is doubtful.
    DoubtfulAndLeadsToAll,
    /// It leads to a branch, and nothing bears its result out.
    Steers,
    /// Another line computes the same value of the IR.
    Twin,
    /// How much nearer to the IR the best of its variants has come in its trial.
    Gains,
    /// The share of its results for which nothing speaks.
    Unproven,
    /// The share of them from which a value of the IR is computed.
    BorneOut,
    /// The share from which only a commonplace one is.
    WeaklyBorneOut,
    /// The share of its accesses that the IR makes too.
    AccessAsInIr,
    /// It runs once for the wave.
    Scalar,
}

pub struct Row {
    pub clue: Clue,
    pub weight: f32,
    /// How it is told to the user, as a clause.
    pub words: Option<&'static str>,
}

/// A suspect is explained by the first of its clues that has words.
#[rustfmt::skip]
pub const CLUES: [Row; 37] = [
    Row { clue: Clue::MendedAlways, weight: 4.09, words: Some("with one field of it changed, the code is right") },
    Row { clue: Clue::Mended, weight: 0.24, words: Some("with one field of it changed, the failing workgroup is right") },
    Row { clue: Clue::MendedBest, weight: 0.17, words: None },
    Row { clue: Clue::MendedFamiliarly, weight: 1.06, words: None },
    Row { clue: Clue::MendedInManyWays, weight: 0.35, words: None },
    Row { clue: Clue::MendedByDestination, weight: 0.47, words: None },
    Row { clue: Clue::MendedBySource, weight: -0.67, words: None },
    Row { clue: Clue::MendedByTurn, weight: -0.25, words: None },
    Row { clue: Clue::InFinding, weight: 1.60, words: Some(BREAKS_RULE) },
    Row { clue: Clue::Overwritten, weight: 3.00, words: Some("its result is overwritten before anything reads it") },
    Row { clue: Clue::Overwrites, weight: 4.50, words: Some("it overwrites a result that nothing has read") },
    Row { clue: Clue::LoadsUnset, weight: 4.50, words: Some("it loads from LDS that nothing has stored to") },
    Row { clue: Clue::Dead, weight: 1.27, words: Some("nothing reads its result") },
    Row { clue: Clue::DeadValue, weight: 1.65, words: None },
    Row { clue: Clue::Stray, weight: -1.39, words: Some("it goes to an address to which the IR does not") },
    Row { clue: Clue::WrongData, weight: -2.59, words: Some("it stores wrong data") },
    Row { clue: Clue::First, weight: -0.23, words: Some("its inputs are right, and its result is no value of the IR") },
    Row { clue: Clue::Doubtful, weight: -2.19, words: Some("its result is no value of the IR, and leads to a wrong access") },
    Row { clue: Clue::AlwaysDoubtful, weight: -0.82, words: None },
    Row { clue: Clue::Deep, weight: -1.49, words: None },
    Row { clue: Clue::Early, weight: 2.14, words: None },
    Row { clue: Clue::BreaksAffine, weight: 1.05, words: None },
    Row { clue: Clue::Usual, weight: 0.93, words: None },
    Row { clue: Clue::FirstUnusual, weight: 2.11, words: None },
    Row { clue: Clue::FeedsFirst, weight: 0.80, words: Some("the first wrong result is computed from its result") },
    Row { clue: Clue::CopyFeedsFirst, weight: 1.52, words: None },
    Row { clue: Clue::UnsureFeedsFirst, weight: 0.58, words: None },
    Row { clue: Clue::LeadsToAllFaults, weight: 2.25, words: Some("its result leads to a wrong access") },
    Row { clue: Clue::DoubtfulAndLeadsToAll, weight: 1.52, words: None },
    Row { clue: Clue::Steers, weight: 0.88, words: Some("it steers a branch") },
    Row { clue: Clue::Twin, weight: 0.03, words: Some("another line computes the same value") },
    Row { clue: Clue::Gains, weight: 4.13, words: None },
    Row { clue: Clue::Unproven, weight: 0.83, words: None },
    Row { clue: Clue::BorneOut, weight: -1.04, words: None },
    Row { clue: Clue::WeaklyBorneOut, weight: -0.56, words: None },
    Row { clue: Clue::AccessAsInIr, weight: -1.82, words: None },
    Row { clue: Clue::Scalar, weight: -0.58, words: None },
];

pub const BREAKS_RULE: &str = "it breaks a rule";
