//! Two compilations of one input: where they part, and what each comes to.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use gcndbg_driver::Cancel;
use gcndbg_passes::{Assembly, Failure, Resources, StepRef, gcn};
use serde::Serialize;

use super::lineup::{self, LinedUp};
use crate::{Recording, StepSummary};

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Absent when every step does the same on both sides, or a side has no steps.
    pub parting: Option<Parting>,
    /// False if a side is given as assembly.
    #[serde(skip)]
    pub has_steps: bool,
    pub sides: [Side; 2],
    /// Empty unless the sides have different compilers.
    pub passes: Vec<LinedUp>,
}

/// The first step whose result differs, as each side has it. A side that does not come to the step has none.
#[derive(Debug, Serialize)]
pub struct Parting {
    pub id: String,
    pub steps: [Option<StepSummary>; 2],
}

/// What one of the two compilations comes to.
#[derive(Debug, Serialize)]
pub struct Side {
    pub label: String,
    pub assembly: Option<String>,
    pub failure: Option<Failure>,
    pub functions: Vec<Resources>,
}

impl Comparison {
    /// Compares two recordings, which must be finished.
    pub fn new(first: &Recording, second: &Recording, cancel: &Cancel) -> Result<Self, String> {
        let are_built_in = [first, second].iter().all(|recording| recording.setup.options.is_built_in());
        let mut sides = [Side::of(first)?, Side::of(second)?];
        // The columns are narrow, so a compiler that both sides share is left out of their labels.
        if are_built_in && let Some(target) = &first.target {
            for side in &mut sides {
                side.label = side.label.trim_start_matches(&target.maker).trim_start().into();
            }
        }
        let has_steps = [first, second].iter().all(|recording| recording.setup.options.has_steps());
        let [ours, theirs] = [first, second].map(|recording| &recording.setup.options);
        let is_one_compiler = (&ours.llc, &ours.log) == (&theirs.llc, &theirs.log);
        let passes = if has_steps && !is_one_compiler { lineup::passes([first, second], cancel)? } else { Vec::new() };
        let parting = match (has_steps, is_one_compiler) {
            (false, _) => None,
            (true, true) => parting(first, second, cancel)?,
            (true, false) => parting_of_compilers(&passes, &sides),
        };
        let parting = parting.map(|id| {
            let steps = [first, second].map(|recording| recording.compilation.find(&id).map(StepSummary::from));
            Parting { id, steps }
        });
        Ok(Self { parting, has_steps, sides, passes }
            .with_distinct_labels([first, second].map(|side| side.setup.options.asm.as_deref())))
    }

    /// Compares two files of assembly, which need no IR.
    pub fn of_assemblies(assemblies: [Assembly; 2]) -> Self {
        let sides = assemblies.each_ref().map(|assembly| Side::new(assembly.label(), Ok(assembly.text.clone())));
        Self { parting: None, has_steps: false, sides, passes: Vec::new() }
            .with_distinct_labels(assemblies.each_ref().map(Some))
    }

    /// Labels two files of the same name by their paths.
    fn with_distinct_labels(mut self, assemblies: [Option<&Assembly>; 2]) -> Self {
        if self.sides[0].label == self.sides[1].label {
            for (side, assembly) in self.sides.iter_mut().zip(assemblies) {
                side.label = assembly.map_or(side.label.clone(), |assembly| assembly.name.clone());
            }
        }
        self
    }
}

impl Side {
    fn of(recording: &Recording) -> Result<Self, String> {
        let outcome =
            recording.result.as_ref().expect("the recording is finished").as_ref().map_err(ToString::to_string)?;
        let code = outcome.as_ref().map(|output| output.text().into_owned()).map_err(Failure::clone);
        Ok(Self::new(recording.label(), code))
    }

    fn new(label: String, code: Result<String, Failure>) -> Self {
        let functions = code.as_deref().map(Resources::of_each_function).unwrap_or_default();
        Self { label, failure: code.as_ref().err().cloned(), assembly: code.ok(), functions }
    }
}

/// The id of the first step whose result differs between the two recordings.
fn parting(first: &Recording, second: &Recording, cancel: &Cancel) -> Result<Option<String>, String> {
    let changes_in = |recording: &Recording, step: StepRef| {
        recording.compilation.find(&step.id()).is_some_and(|same| same.ending().changed)
    };
    let [ours, theirs] = [(first, second), (second, first)].map(|(recording, other)| {
        let matters = |&step: &StepRef| {
            step.ending().changed || step.ending().failed || step.ending().skipped && changes_in(other, step)
        };
        let mut steps: Vec<_> = recording.compilation.steps().filter(matters).collect();
        steps.sort_by_key(|step| step.finishing_order());
        steps
    });
    // The record alone shows how far the two take the same steps, and do the same to their DAGs.
    let agreed = ours.iter().zip(&theirs).take_while(|&(&one, &other)| is_alike(one, other)).count();

    let [our_listings, their_listings] = std::thread::scope(|scope| {
        let theirs = scope.spawn(|| listing_hashes(second, &theirs[..agreed], cancel));
        [listing_hashes(first, &ours[..agreed], cancel), theirs.join().expect("a panic ends the process")]
    });
    if let Some(((id, _), _)) = our_listings?.into_iter().zip(their_listings?).find(|(one, other)| one != other) {
        return Ok(Some(id));
    }
    let our_next = ours.get(agreed);
    let their_next = theirs.get(agreed);
    // Of the two next steps, the one that the other side does not take says most.
    let skipped = [our_next, their_next].into_iter().flatten().find(|step| step.ending().skipped);
    let only_ours = our_next.filter(|&&step| !changes_in(second, step));
    if let Some(step) = skipped.or(only_ours).or(their_next).or(our_next) {
        return Ok(Some(step.id()));
    }
    let [our_code, their_code] = [first, second].map(|recording| recording.output().map(|output| &output.code));
    Ok(if our_code == their_code { None } else { ours.last().map(|step| step.id()) })
}

/// The id of the first shared pass from which on the opcodes differ for good. Failing that, the code may differ in its operands.
fn parting_of_compilers(passes: &[LinedUp], sides: &[Side; 2]) -> Option<String> {
    let [ours, theirs] = sides.each_ref().map(|side| side.assembly.as_deref().map(gcn::code));
    if ours.is_some() && ours == theirs {
        return None;
    }
    let last_agreeing: HashMap<_, _> = passes
        .iter()
        .enumerate()
        .filter(|(_, pass)| pass.agrees)
        .map(|(position, pass)| (&pass.function, position))
        .collect();
    let is_lasting = |(position, pass): &(usize, &LinedUp)| {
        pass.function.is_some() && pass.is_shared() && last_agreeing.get(&pass.function) < Some(position)
    };
    Some(passes.iter().enumerate().find(is_lasting).map_or("emit".into(), |(_, pass)| pass.id.clone()))
}

/// Whether two steps have the same id, end alike, and make the same edits to their DAGs.
fn is_alike(one: StepRef, other: StepRef) -> bool {
    let outline = |step: StepRef| (step.ending().changed, step.ending().failed);
    one.id() == other.id() && outline(one) == outline(other) && one.own_edits().eq(other.own_edits())
}

/// The id of each pass among these steps, with a hash of the listing after it.
fn listing_hashes(recording: &Recording, steps: &[StepRef], cancel: &Cancel) -> Result<Vec<(String, u64)>, String> {
    let mut hashes = Vec::new();
    recording.inspector().each(steps.iter().copied().filter(|step| step.kind().is_pass()), cancel, |step, seen| {
        let mut hasher = DefaultHasher::new();
        // Attributes name the subtarget, so with two subtargets they differ from the start.
        let code = seen
            .latest()
            .listing
            .lines()
            .filter(|line| !line.starts_with("; Attributes:") && !line.starts_with("attributes #"));
        code.for_each(|line| line.hash(&mut hasher));
        hashes.push((step.id(), hasher.finish()));
        ControlFlow::Continue(())
    })?;
    Ok(hashes)
}
