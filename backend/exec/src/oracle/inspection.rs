//! Applies the [checks] that need no run, to a kernel of a module or to code that has no IR.

use gcndbg_isa::{ArgumentMetadata, CodeObject, Subtarget, Xnack};
use gcndbg_passes::runnable::Runnable;
use gcndbg_passes::{Name, names};
use rustc_hash::FxHashSet;

use super::code::{cannot_load, function_at, refused};
use super::{Code, Judgement, Report, Verdict};
use crate::checks::listing::{Flow, Interface};
use crate::checks::{self, Listing, descriptor};
use crate::layout;
use crate::runtime::finding::{Duty, Finding};
use crate::runtime::kernel::Kernel;
use crate::stages;
use crate::text::count;

/// What stands for the name of code that comes before any function's symbol, as hand-written code may.
const UNNAMED: &str = "the code";

/// What the checks have found in one function and in all that it calls.
pub struct Inspection {
    pub findings: Vec<Finding>,
    /// The lines that were looked at, counted from 1.
    pub lines: FxHashSet<usize>,
    /// Those of them that cannot be read, in words.
    pub unread: Option<String>,
    has_descriptor: bool,
    subtarget: Subtarget,
}

/// A finding that needs no run, with what it takes to look for it in earlier stages.
#[derive(Debug, Clone)]
pub struct BrokenRule {
    pub finding: Finding,
    /// The function that has the line which goes wrong.
    pub function: Name,
    subtarget: Subtarget,
    xnack: Xnack,
}

impl Inspection {
    /// Of the function that begins at the line `entry`. `signature` is a kernel as its IR has it.
    pub fn of(
        code: &CodeObject,
        entry: usize,
        name: &str,
        subtarget: &Subtarget,
        interface: Interface,
        signature: Option<&Kernel>,
    ) -> Self {
        let own = Listing::of_code(code, &[entry], subtarget);
        let mut findings = Vec::new();
        let described = code.descriptor(name, subtarget).ok();
        if let Some(described) = &described {
            let metadata = code.metadata(name);
            findings.extend(descriptor::registers(&own, described));
            findings.extend(descriptor::sizes(described, metadata, subtarget));
            if let Some((metadata, kernel)) = metadata.zip(signature) {
                findings.extend(descriptor::arguments(metadata, &arguments_of(kernel)));
            }
        }
        // A call through a pointer may go to any function.
        let has_indirect_call = own.lines.iter().any(|line| line.flow == Flow::Call(None));
        let mut listing = if has_indirect_call { with_all_functions(code, entry, subtarget) } else { own };
        listing.interface = interface;
        findings.extend(checks::of_listing(&listing, code.xnack));
        let unread = listing.unread().next().map(|first| {
            let number = count(listing.unread().count(), "instruction");
            format!("timing around {number} that cannot be read, such as `{}`", first.text)
        });
        let reached = listing.lines.iter().filter(|line| line.flow != Flow::Unreachable);
        let lines = reached.filter_map(|line| line.number).collect();
        Self { findings, lines, unread, has_descriptor: described.is_some(), subtarget: *subtarget }
    }

    /// Adds the findings to the judgement of the runs. What a run has shown to be wrong stays its reason.
    pub fn add_to(self, judgement: &mut Judgement, code: &CodeObject) {
        judgement.not_checked.extend(self.unread);
        let gravest = self.findings.iter().min_by_key(|finding| finding.is_disputed);
        match (gravest, judgement.verdict) {
            (None, _) | (_, Verdict::Wrong) => {}
            (Some(finding), Verdict::Right) if finding.is_disputed => {
                judgement.verdict = Verdict::Unknown;
                judgement.reason =
                    format!("{}. It is not sure that this does harm. Otherwise {}", finding.text, judgement.reason);
            }
            (Some(finding), _) if finding.is_disputed => {}
            (Some(finding), _) => {
                let broken = BrokenRule {
                    finding: finding.clone(),
                    function: function_of(finding, code).into(),
                    subtarget: self.subtarget,
                    xnack: code.xnack,
                };
                judgement.verdict = Verdict::Wrong;
                judgement.reason = finding.text.clone();
                judgement.broken_rule = Some(broken);
            }
        }
        let is_new = |finding: &Finding| {
            judgement.findings.iter().all(|own| own.lines != finding.lines || own.kind != finding.kind)
        };
        let new: Vec<_> = self.findings.into_iter().filter(is_new).collect();
        judgement.findings.extend(new);
    }

    /// The judgement of a function that has no IR, before the findings are added to it.
    fn without_ir(&self, name: &str) -> Judgement {
        let descriptor = if self.has_descriptor { ", and it fits its descriptor" } else { "" };
        let reason = match self.findings.first() {
            // A finding that is not disputed replaces this reason.
            Some(finding) => format!("{}. It is not sure that this does harm", finding.text),
            None => format!(
                "there is no IR to hold its results to. On each way through its {}, the wait states and the waits for \
                 registers suffice{descriptor}",
                count(self.lines.len(), "instruction")
            ),
        };
        let not_checked = vec!["values, races, releases and acquires, which need the IR".into()];
        Judgement { kernel: Some(name.into()), not_checked, ..Judgement::new(Verdict::Unknown, reason) }
    }
}

impl BrokenRule {
    /// Whether a machine pass of this name is the one that must keep the rule. None is for a descriptor.
    pub fn is_kept_by(&self, pass: &str) -> bool {
        self.finding.duty.is_some_and(|duty| stages::passes_with(duty).contains(&pass))
    }

    pub fn is_of_descriptor(&self) -> bool {
        self.finding.duty == Some(Duty::Descriptor)
    }

    /// Whether the function breaks such a rule as it stands. `None` if not as far as it can be read.
    pub fn is_broken_in(&self, machine: &Runnable) -> Option<bool> {
        let listing = stages::listing(machine, &self.subtarget);
        let findings = checks::of_listing(&listing, self.xnack);
        let is_broken = findings.iter().any(|each| each.duty == self.finding.duty && !each.is_disputed);
        (is_broken || listing.unread().next().is_none()).then_some(is_broken)
    }
}

/// Judges code that has no IR. It is `wrong` if it breaks a rule, and else `unknown`. It fails if no function is `picked`.
pub fn check_alone(code: Code, subtarget: &Subtarget, picked: Option<&str>) -> Result<Report, String> {
    let object = match code.load_alone() {
        Ok(object) => object,
        Err(what) => return Ok(Report::without_kernels(Verdict::Unknown, cannot_load(what))),
    };
    let mut functions = object.functions.clone();
    if functions.first().is_none_or(|&(start, _)| start > 0) {
        functions.insert(0, (0, UNNAMED));
    }
    if let Some(picked) = picked {
        let all: Vec<_> = functions.iter().map(|(_, name)| *name).collect();
        let positions = names::select(&all, picked).map_err(|why| format!("the code has {why}"))?;
        functions = positions.into_iter().map(|position| functions[position]).collect();
    }
    // Kernels come first, so that a callee is covered by its caller.
    functions.sort_by_cached_key(|(_, name)| object.descriptor(name, subtarget).is_err());
    let mut covered = FxHashSet::default();
    let mut judgements = Vec::new();
    for (start, name) in functions {
        if object.lines.get(start).is_none_or(|first| covered.contains(&first.number)) {
            continue;
        }
        let mut inspection = Inspection::of(&object, start, name, subtarget, Interface::None, None);
        let mut judgement = inspection.without_ir(name);
        let refusals = code.refusals().iter().filter(|each| inspection.lines.contains(&each.line));
        inspection.findings.extend(refusals.map(refused));
        covered.extend(std::mem::take(&mut inspection.lines));
        inspection.add_to(&mut judgement, &object);
        judgements.push(judgement);
    }
    Ok(Report::of(judgements))
}

/// The name of the function that has the line at which a finding goes wrong. It is empty if there is none.
fn function_of<'a>(finding: &Finding, code: &CodeObject<'a>) -> &'a str {
    let line = finding.lines.last().and_then(|&number| code.lines.iter().position(|line| line.number == number));
    line.map_or("", |line| function_at(code.function_around(line).start, code))
}

/// The listing of a function together with all that are no kernels.
fn with_all_functions<'a>(code: &CodeObject<'a>, entry: usize, subtarget: &Subtarget) -> Listing<'a> {
    let others = code
        .functions
        .iter()
        .filter(|(start, name)| *start < code.lines.len() && code.descriptor(name, subtarget).is_err());
    let entries: Vec<_> = [entry].into_iter().chain(others.map(|(start, _)| *start)).collect();
    Listing::of_code(code, &entries, subtarget)
}

fn arguments_of(kernel: &Kernel) -> Vec<ArgumentMetadata> {
    kernel
        .parameters
        .iter()
        .map(|each| ArgumentMetadata { offset: each.offset, size: layout::size(&each.ty) })
        .collect()
}
