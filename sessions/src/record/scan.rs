//! Finds steps by what they did to the code.

use std::ops::ControlFlow;

use gcndbg_driver::Cancel;
use gcndbg_passes::dag::{Detail, Edit, Node};
use gcndbg_passes::diff::{LineDiff, Relation};
use gcndbg_passes::{StepIndex, StepKind, StepRef, Subject};

use crate::{Inspection, Recording};

/// What a search through the steps looks for. Case is ignored, since GCN and machine IR spell an opcode differently.
#[derive(Debug, Clone)]
pub enum Sought {
    /// The next step after this one that has the text in its name, rule or opcode, or in a line or node that it
    /// changed.
    Touching { text: String, after: StepIndex },
    /// The first step that brings the text into the code.
    Appearing(String),
}

impl Recording {
    /// The first step that has what is sought. It may have to compile again, to print the passes.
    pub fn find_step(&self, sought: &Sought, cancel: &Cancel) -> Result<Option<StepIndex>, String> {
        let (Sought::Touching { text, .. } | Sought::Appearing(text)) = sought;
        let text = text.to_lowercase();
        let touching = matches!(sought, Sought::Touching { .. });
        let start = if let Sought::Touching { after, .. } = sought { after.0 + 1 } else { 0 };
        let has = |haystack: &str| haystack.to_lowercase().contains(&text);
        let changed = || self.compilation.steps().skip(start as usize).filter(|step| step.ending().changed);

        // The recording has each DAG, but no listing of a pass. Only the passes before its first match need printing.
        let in_record = changed().find(|&step| {
            let named = match step.subject() {
                Subject::Pass(pass) => has(&pass.name),
                Subject::Rewrite(rewrite) => has(&rewrite.rule) || has(&rewrite.opcode),
                Subject::Phase { .. } => false,
                Subject::Emit => return self.output().is_some_and(|output| has(&output.text())),
            };
            touching && named
                || step.own_edits().any(|edit| matches!(edit, Edit::Put(_, node) if has(&searchable(&node))))
        });
        let earlier =
            changed().filter(|step| step.kind().is_pass() && in_record.is_none_or(|found| step.end() <= found.index));
        let mut found = in_record.map(|step| step.index);
        self.inspector().each(earlier, cancel, |step, seen| {
            let before = has(&seen.before.listing);
            let after = has(&seen.latest().listing);
            let in_changed_line =
                |(old, new)| LineDiff::new(old, new).rows().any(|row| matches!(row.sign, '+' | '-') && has(row.text));
            let is_sought = match (before, after) {
                (false, true) => true,
                (true, false) => touching,
                (true, true) => touching && seen.listings().is_some_and(in_changed_line),
                (false, false) => false,
            };
            if is_sought {
                found = Some(step.index);
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        Ok(found)
    }

    /// The last IR pass, up to `until`, that added or changed this line of a function. None if it is the input's own.
    pub fn maker_of_line(
        &self,
        until: StepIndex,
        function: &str,
        line: &str,
        cancel: &Cancel,
    ) -> Result<Option<StepIndex>, String> {
        let concerns = |step: &StepRef| {
            step.kind() == StepKind::IrPass
                && step.ending().changed
                && step.function().is_none_or(|own| own == function)
        };
        let mut passes = Vec::new();
        let steps = self.compilation.steps().take(until.0 as usize + 1).filter(concerns);
        self.inspector().each(steps, cancel, |step, seen| {
            passes.push((step.index, seen));
            ControlFlow::Continue(())
        })?;

        let mut line = line.trim().to_owned();
        for (step, seen) in passes.iter().rev() {
            match earlier_form(seen, function, &line) {
                Some(earlier) => line = earlier,
                None => return Ok(Some(*step)),
            }
        }
        Ok(None)
    }
}

/// A node's text, with a constant in hex too, as GCN has it.
fn searchable(node: &Node) -> String {
    match &node.detail {
        Detail::Bits(words) => format!("{} {:#x}", node.operation(), words[0]),
        _ => format!("{} = {}", node.types.join(","), node.operation()),
    }
}

/// How a line read before a pass, unless the pass made it.
fn earlier_form(seen: &Inspection, function: &str, line: &str) -> Option<String> {
    let (before, after) = seen.listings()?;
    let diff = LineDiff::new(before, after);
    let mut own_lines =
        seen.latest().instructions.iter().filter(|each| each.function == function).map(|each| each.line);
    // A line that the pass removed is not in its result.
    let Some(number) = own_lines.find(|&number| diff.after[number].trim() == line) else { return Some(line.into()) };
    let pair = diff.pairs.iter().find(|pair| pair.after.as_ref().is_some_and(|side| side.line == number))?;
    if pair.relation == Relation::Different {
        return None;
    }
    Some(diff.before[pair.before.as_ref()?.line].trim().into())
}
