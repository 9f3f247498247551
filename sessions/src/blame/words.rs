//! A blame as the text of a bug report.

use std::fmt::{self, Display, Formatter};

use gcndbg_exec::{Suspect, work_item_in_words};
use gcndbg_passes::Assembly;

use super::{Blame, Cause, Culprit, Exhibit, Hop, Lapse};
use crate::StepSummary;

impl Blame {
    /// The finding in one sentence.
    pub fn headline(&self) -> String {
        let verdict = &self.check.worst;
        match &self.cause {
            Cause::Nothing => format!("Nothing is wrong: {}.", verdict.reason),
            Cause::Input => format!("The input is at fault. It is {}", verdict.headline()),
            Cause::Unjudged => format!("Cannot tell: the final code is {}", verdict.headline()),
            Cause::Disturbed(failure) => format!("Cannot tell: {failure}"),
            Cause::NoSteps => match self.suspects.first() {
                Some(first) => format!("The first suspect is line {}, `{}`.", first.line, first.text),
                None => format!("Cannot tell which step is wrong: {}.", Assembly::NO_STEPS),
            },
            Cause::Crash(Some(step), _) => format!("LLVM fails in {}.", step.in_words()),
            Cause::Crash(None, _) => "LLVM fails outside any step.".into(),
            Cause::Invalid(step) => format!("LLVM's verifier rejects the result of {}.", step.in_words()),
            Cause::Step(culprit) => format!("The first wrong step is {}.", culprit.step.in_words()),
            Cause::Rule(step, Lapse::NotKept) => {
                format!("The step that should have kept the rule is {}.", step.in_words())
            }
            Cause::Rule(step, Lapse::Broken) => format!("The rule holds until {} breaks it.", step.in_words()),
            Cause::NoKeeper => "Cannot tell: this compiler has no pass that gcndbg knows to keep the rule.".into(),
            Cause::Range(_, why) => format!("The fault lies within a range of steps, which cannot be narrowed: {why}."),
        }
    }
}

impl Display for Blame {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        match &self.cause {
            Cause::Input if self.check.worst.differs == Some(true) => {
                writeln!(f, "To blame by the differences all the same, pass --despite-undefined.")?
            }
            Cause::Crash(step, failure) => {
                if let Some(step) = step {
                    facts(f, step)?;
                }
                writeln!(f, "\n{failure}")?;
            }
            Cause::Invalid(step) | Cause::Rule(step, _) => facts(f, step)?,
            Cause::Step(culprit) => write!(f, "{culprit}")?,
            Cause::Range([first, last], _) => writeln!(f, "  from        {}\n  to          {}", first.id, last.id)?,
            _ => {}
        }
        if let Cause::Step(_) | Cause::Range(..) | Cause::Rule(..) | Cause::NoKeeper | Cause::NoSteps = self.cause {
            writeln!(f, "\nThe final code is {}", self.check.worst.headline())?;
            if let Some(first) = self.check.worst.mismatches.first() {
                write!(f, "{first}")?;
            }
        }
        suspects(f, &self.suspects)?;
        writeln!(f, "\n{}", self.check.code)?;
        if let (Cause::NoSteps, [_, ..]) = (&self.cause, &self.suspects[..]) {
            writeln!(f, "No step is named, since {}.", Assembly::NO_STEPS)?;
        }
        for flagged in &self.flagged {
            writeln!(f, "\nThis step leaves something malformed: {}\n{}", flagged.step.id, flagged.what.trim_end())?;
        }
        Ok(())
    }
}

impl Display for Culprit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        facts(f, &self.step)?;
        if let Some(later) = &self.comes_true {
            writeln!(
                f,
                "\nIt leaves open what the IR defines, as poison or as unused bits. That first gives a wrong result after"
            )?;
            writeln!(f, "{}, which is free to do so.", later.id)?;
        }
        if let Some([first, last]) = &self.among {
            writeln!(f, "\nThe steps from {} to {} can only be run together.", first.id, last.id)?;
            writeln!(
                f,
                "The values first go astray in this one's part, but a caller and its callee may merely disagree."
            )?;
        }
        let evidence = &self.evidence;
        let work_item = work_item_in_words(&evidence.work_item);
        exhibits(f, &format!("Before, with the values of {work_item}:"), '-', &evidence.before)?;
        exhibits(f, "After:", '+', &evidence.after)?;
        match (&evidence.value, self.judgement.mismatches.first()) {
            (Some(value), _) => {
                writeln!(f, "\nThe first value that it changes is {}:", value.place)?;
                right_and_wrong(f, &value.right, &value.wrong, &value.differing_bits)?;
                route(f, &evidence.route)
            }
            (None, Some(first)) => {
                writeln!(f, "\nIt changes what is stored at offset {} of {}:", first.offset, first.buffer)?;
                right_and_wrong(f, &first.expected, &first.actual, &first.differing_bits())
            }
            (None, None) => writeln!(f, "\nAfter it, {}", self.judgement.reason),
        }
    }
}

fn suspects(f: &mut Formatter, suspects: &[Suspect]) -> fmt::Result {
    if !suspects.is_empty() {
        writeln!(f, "\nSuspects in the final code, the likeliest first:")?;
    }
    for Suspect { line, text, why, repair } in suspects {
        writeln!(f, "  line {line:<6} {text}\n              {why}")?;
        repair.iter().try_for_each(|repair| writeln!(f, "              the runs are right with: {repair}"))?;
    }
    Ok(())
}

fn route(f: &mut Formatter, hops: &[Hop]) -> fmt::Result {
    if !hops.is_empty() {
        writeln!(f, "\nThe way that it has come, the latest line first:")?;
    }
    for Hop { text, place, value, exec, lane, takes_effect } in hops {
        writeln!(f, "  {text}")?;
        if *takes_effect {
            writeln!(f, "      puts {value} in {place}, under exec {exec}")?;
        } else {
            writeln!(f, "      does not put {value} in {place}: lane {lane} is off in exec {exec}")?;
        }
    }
    Ok(())
}

fn right_and_wrong(f: &mut Formatter, right: &str, wrong: &str, differing_bits: &str) -> fmt::Result {
    writeln!(f, "  right       {right}\n  wrong       {wrong}\n  differing   {differing_bits}")
}

/// Writes what is known of a step, one fact to a line.
fn facts(f: &mut Formatter, step: &StepSummary) -> fmt::Result {
    let facts = [
        ("step", Some(step.id.clone())),
        ("pass", step.title.as_ref().map(ToString::to_string)),
        (if step.kind == "isel" { "chosen" } else { "rule" }, step.rule.as_ref().map(ToString::to_string)),
        ("node", step.node.clone()),
        ("dagcombine", step.visit.map(|visit| visit.to_string())),
    ];
    let mut known = facts.into_iter().filter_map(|(label, fact)| Some((label, fact.filter(|fact| !fact.is_empty())?)));
    known.try_for_each(|(label, fact)| writeln!(f, "  {label:<11} {fact}"))
}

fn exhibits(f: &mut Formatter, heading: &str, sign: char, exhibits: &[Exhibit]) -> fmt::Result {
    if !exhibits.is_empty() {
        writeln!(f, "\n{heading}")?;
    }
    for Exhibit { text, changed, values } in exhibits {
        writeln!(f, "{} {text}", if *changed { sign } else { ' ' })?;
        if !values.is_empty() {
            writeln!(f, "      {values}")?;
        }
    }
    Ok(())
}
