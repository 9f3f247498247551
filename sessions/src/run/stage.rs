//! One work-item's run of IR, a DAG or machine IR.

use std::collections::{HashMap, HashSet};

use gcndbg_exec::{TraceRecord, TracedValue, work_item_in_words};

use super::LineCounts;
use crate::blame::def_use::{DefUse, registers};
use crate::blame::{Execution, StepValues, TracedLine};

pub struct StageRun {
    pub work_item: Vec<u32>,
    /// Why the run ends early, if it does.
    pub trouble: Option<String>,
    lines: Vec<TracedLine>,
    /// Each execution, in order.
    steps: Vec<RunStep>,
    /// For each name, the writes to it in order.
    writes: HashMap<String, Vec<Write>>,
}

struct RunStep {
    /// Its position in `lines`.
    line: usize,
    execution: Execution,
}

struct Write {
    step: usize,
    /// Which of the step's results it is.
    result: usize,
}

/// What a name holds at some moment.
pub struct StageValue<'a> {
    /// As the line that has written it has it, which may be a whole tuple.
    pub name: &'a str,
    pub value: &'a TracedValue,
    /// The step that has written it.
    pub writer: usize,
}

impl StageRun {
    /// Of the program after a step.
    pub fn new(values: StepValues, work_item: Vec<u32>) -> Result<Self, String> {
        let StepValues { sides: [_, mut lines], trouble } = values;
        let mut steps = Vec::new();
        for (line, traced) in lines.iter_mut().enumerate() {
            let executions = traced.executions.drain(..).chain(traced.inactive_executions.drain(..));
            steps.extend(executions.map(|execution| RunStep { line, execution }));
        }
        if steps.is_empty() {
            return Err(trouble.unwrap_or_else(|| format!("{} runs none of this", work_item_in_words(&work_item))));
        }
        steps.sort_unstable_by_key(|step| step.execution.order);

        let def_uses: Vec<_> = lines.iter().map(DefUse::of).collect();
        let mut writes = HashMap::<String, Vec<_>>::new();
        for (step, RunStep { line, execution }) in steps.iter().enumerate() {
            for (result, name) in def_uses[*line].defined.iter().enumerate().take(execution.record.results.len()) {
                for register in registers(name) {
                    writes.entry(register.into()).or_default().push(Write { step, result });
                }
            }
        }
        Ok(Self { work_item, trouble, lines, steps, writes })
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// A step's line and its values.
    pub fn step(&self, step: usize) -> Option<(&TracedLine, &TraceRecord)> {
        self.steps.get(step).map(|step| (&self.lines[step.line], &step.execution.record))
    }

    /// What a step reads, as the earlier steps have left it.
    pub fn inputs(&self, step: usize) -> Vec<StageValue<'_>> {
        let used = self.step(step).map(|(line, _)| DefUse::of(line).used).unwrap_or_default();
        let mut inputs: Vec<_> = used.into_iter().filter_map(|name| self.held(name, step)).collect();
        inputs.dedup_by_key(|input| input.name);
        inputs
    }

    fn held(&self, name: &str, moment: usize) -> Option<StageValue<'_>> {
        let writes = self.writes.get(name)?;
        let latest = writes[..writes.partition_point(|write| write.step < moment)].last()?;
        self.results(latest.step).into_iter().nth(latest.result)
    }

    /// What a step writes.
    pub fn results(&self, writer: usize) -> Vec<StageValue<'_>> {
        let Some((line, record)) = self.step(writer) else { return Vec::new() };
        let named = DefUse::of(line).defined.into_iter().zip(&record.results);
        named.map(|(name, value)| StageValue { name, value, writer }).collect()
    }

    pub fn line_counts(&self) -> LineCounts {
        let mut counts = HashMap::new();
        for RunStep { line, execution } in &self.steps {
            *counts.entry(self.lines[*line].number).or_default() += usize::from(execution.record.is_active());
        }
        if self.trouble.is_none() && self.steps.len() < TraceRecord::MOST {
            // A line has not run if others with its opcode have values, and it has none.
            let opcodes: Vec<_> = self.lines.iter().map(|line| DefUse::of(line).opcode).collect();
            let traced: HashSet<_> = self.steps.iter().map(|step| opcodes[step.line]).collect();
            for (line, _) in self.lines.iter().zip(opcodes).filter(|(_, opcode)| traced.contains(opcode)) {
                counts.entry(line.number).or_default();
            }
        }
        LineCounts { runner: work_item_in_words(&self.work_item), counts, is_complete: false }
    }
}
