//! The passes of two different compilers, side by side.
//!
//! Their pipelines differ, and so does the way they print. So passes are paired by id, and what they leave is compared by its
//! opcodes alone.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use gcndbg_driver::Cancel;
use gcndbg_passes::syntax::{self, Class};
use gcndbg_passes::{Snapshot, StepRef};
use serde::Serialize;

use crate::Recording;

/// A pass that changes the code or fails on at least one side.
#[derive(Debug, Serialize)]
pub struct LinedUp {
    pub id: String,
    pub function: Option<String>,
    /// Absent on a side that lacks the pass.
    pub sides: [Option<PassResult>; 2],
    /// Whether both sides have it, and have the same opcodes after it.
    pub agrees: bool,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct PassResult {
    pub changed: bool,
    pub failed: bool,
    /// How many instructions it leaves.
    pub instructions: usize,
    #[serde(skip)]
    opcodes: u64,
}

impl LinedUp {
    pub fn is_shared(&self) -> bool {
        self.sides.iter().all(Option::is_some)
    }
}

/// In the order of the first side. A pass that only the second has follows the one before it there.
pub(super) fn passes(recordings: [&Recording; 2], cancel: &Cancel) -> Result<Vec<LinedUp>, String> {
    let passes =
        recordings.map(|each| each.compilation.steps().filter(|step| step.kind().is_pass()).collect::<Vec<_>>());
    let matters = |step: &&StepRef| step.ending().changed || step.ending().failed;
    let wanted: HashSet<_> = passes.iter().flatten().filter(matters).map(|step| step.id()).collect();
    // The holder of the combiner's visits is no pass of the compiler's, and has no end.
    let is_wanted =
        |step: &StepRef| wanted.contains(&step.id()) && (step.ending().tick.is_some() || step.ending().failed);
    let passes = passes.map(|all| all.into_iter().filter(is_wanted).collect::<Vec<_>>());
    let (ours, theirs) =
        rayon::join(|| results(recordings[0], &passes[0], cancel), || results(recordings[1], &passes[1], cancel));
    let results = [ours?, theirs?];

    let line_up = |id: String| {
        let sides = results.each_ref().map(|side| side.get(&id).copied());
        let agrees =
            matches!(sides, [Some(one), Some(other)] if (one.opcodes, one.failed) == (other.opcodes, other.failed));
        let step = recordings.iter().find_map(|each| each.compilation.find(&id));
        LinedUp { function: step.and_then(StepRef::function).map(String::from), id, sides, agrees }
    };
    let [ours, theirs] = passes.map(|all| all.into_iter().map(|step| step.id()).collect());
    Ok(merged(ours, theirs).into_iter().map(line_up).collect())
}

fn results(recording: &Recording, passes: &[StepRef], cancel: &Cancel) -> Result<HashMap<String, PassResult>, String> {
    let mut results = HashMap::new();
    recording.inspector().each(passes.iter().copied(), cancel, |step, seen| {
        let latest = seen.latest();
        let ending = step.ending();
        let result = PassResult {
            changed: ending.changed,
            failed: ending.failed,
            instructions: latest.instructions.len(),
            opcodes: hash_of_opcodes(latest),
        };
        results.insert(step.id(), result);
        ControlFlow::Continue(())
    })?;
    Ok(results)
}

fn hash_of_opcodes(snapshot: &Snapshot) -> u64 {
    let lines: Vec<_> = snapshot.listing.lines().collect();
    let mut hasher = DefaultHasher::new();
    for instruction in &snapshot.instructions {
        let tokens = syntax::tokens(lines[instruction.line]);
        tokens.iter().find(|token| token.class == Class::Opcode).map(|token| token.text).hash(&mut hasher);
    }
    hasher.finish()
}

fn merged(ours: Vec<String>, theirs: Vec<String>) -> Vec<String> {
    let shared: HashSet<_> = ours.iter().cloned().collect();
    let mut followers = HashMap::<_, Vec<_>>::new();
    let mut last_shared = None;
    for id in theirs {
        if shared.contains(&id) {
            last_shared = Some(id);
        } else {
            followers.entry(last_shared.clone()).or_default().push(id);
        }
    }
    let mut all = followers.remove(&None).unwrap_or_default();
    for id in ours {
        let following = followers.remove(&Some(id.clone())).unwrap_or_default();
        all.push(id);
        all.extend(following);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_of_one_side_follows_the_one_before_it() {
        let ids = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        assert_eq!(merged(ids("a b d"), ids("x a y z d")), ids("x a y z b d"));
    }
}
