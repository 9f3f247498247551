//! One work-item's run of IR, a DAG or machine IR.

use std::collections::{HashMap, HashSet};

use gcndbg_exec::{TraceRecord, TracedValue, work_item_in_words};

use super::LineCounts;
use crate::blame::def_use::{DefUse, registers};
use crate::blame::{StepValues, TracedLine};

pub struct StageRun {
    pub work_item: Vec<u32>,
    /// Why the run ends early, if it does.
    pub trouble: Option<String>,
    lines: Vec<TracedLine>,
    /// Each execution in order, with its position in `lines`.
    steps: Vec<(usize, TraceRecord)>,
    /// For each name, the steps that write it, each with which of its results that is.
    writers: HashMap<String, Vec<(usize, usize)>>,
}

/// What a name holds at some moment.
pub struct StageValue<'a> {
    /// As the line that has written it has it, which may be a whole tuple.
    pub name: &'a str,
    pub value: &'a TracedValue,
    pub writer: usize,
}

impl StageRun {
    /// Of the program after a step.
    pub fn new(values: StepValues, work_item: Vec<u32>) -> Result<Self, String> {
        let StepValues { sides: [_, mut lines], trouble } = values;
        let mut ordered = Vec::new();
        for (position, line) in lines.iter_mut().enumerate() {
            let runs = line.runs.drain(..).chain(line.inactive_runs.drain(..));
            ordered.extend(runs.map(|(order, record)| (order, position, record)));
        }
        if ordered.is_empty() {
            return Err(trouble.unwrap_or_else(|| format!("{} runs none of this", work_item_in_words(&work_item))));
        }
        ordered.sort_unstable_by_key(|(order, ..)| *order);
        let steps: Vec<_> = ordered.into_iter().map(|(_, position, record)| (position, record)).collect();

        let def_uses: Vec<_> = lines.iter().map(DefUse::of).collect();
        let mut writers = HashMap::<String, Vec<_>>::new();
        for (step, (line, record)) in steps.iter().enumerate() {
            for (result, name) in def_uses[*line].defined.iter().enumerate().take(record.results.len()) {
                registers(name)
                    .into_iter()
                    .for_each(|part| writers.entry(part.into()).or_default().push((step, result)));
            }
        }
        Ok(Self { work_item, trouble, lines, steps, writers })
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// A step's line and its values.
    pub fn step(&self, step: usize) -> Option<(&TracedLine, &TraceRecord)> {
        self.steps.get(step).map(|(line, record)| (&self.lines[*line], record))
    }

    /// What a step reads, as the earlier steps have left it.
    pub fn inputs(&self, step: usize) -> Vec<StageValue<'_>> {
        let used = self.step(step).map(|(line, _)| DefUse::of(line).used).unwrap_or_default();
        let mut inputs: Vec<_> = used.into_iter().filter_map(|name| self.held(name, step)).collect();
        inputs.dedup_by_key(|input| input.name);
        inputs
    }

    fn held(&self, name: &str, moment: usize) -> Option<StageValue<'_>> {
        let writers = self.writers.get(name)?;
        let (writer, result) = *writers[..writers.partition_point(|(step, _)| *step < moment)].last()?;
        self.results(writer).into_iter().nth(result)
    }

    /// What a step writes.
    pub fn results(&self, writer: usize) -> Vec<StageValue<'_>> {
        let Some((line, record)) = self.step(writer) else { return Vec::new() };
        let named = DefUse::of(line).defined.into_iter().zip(&record.results);
        named.map(|(name, value)| StageValue { name, value, writer }).collect()
    }

    pub fn line_counts(&self) -> LineCounts {
        let mut counts = HashMap::new();
        for (line, record) in &self.steps {
            *counts.entry(self.lines[*line].number).or_default() += usize::from(record.is_active());
        }
        if self.trouble.is_none() && self.steps.len() < TraceRecord::MOST {
            // A line has not run if others with its opcode have values, and it has none.
            let opcodes: Vec<_> = self.lines.iter().map(|line| DefUse::of(line).opcode).collect();
            let traced: HashSet<_> = self.steps.iter().map(|(line, _)| opcodes[*line]).collect();
            for (line, _) in self.lines.iter().zip(opcodes).filter(|(_, opcode)| traced.contains(opcode)) {
                counts.entry(line.number).or_default();
            }
        }
        LineCounts { runner: work_item_in_words(&self.work_item), counts, is_complete: false }
    }
}
