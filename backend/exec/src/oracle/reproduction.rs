//! Says whether the emulator reproduces what a real GPU has got wrong, and what it points to if not.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use bytes::Bytes;
use gcndbg_isa::CodeObject;
use rayon::prelude::*;
use serde::Serialize;

use super::compare::observed::{Likeness, Miss, Observed};
use super::inputs::{Survey, is_defined};
use super::kernel_checker::KernelChecker;
use super::large_launch::workgroups_run;
use crate::emulator::{Emulator, LoadedKernel};
use crate::runtime::dispatch::{Allocation, Workgroup};
use crate::runtime::launch::{Buffer, Launch, Piece};
use crate::text::{self, count};

const MOST_WORKGROUPS_NAMED: usize = 8;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Reproduction {
    /// How many workgroups were compared, and how many the launch has.
    pub workgroups_compared: usize,
    pub workgroups: usize,
    /// Those that have stored the wrong elements.
    pub wrong_workgroups: Vec<[u32; 3]>,
    pub wrong_elements: usize,
    /// In how many of those the emulator has the GPU's value, and in how many the IR's.
    pub reproduced: usize,
    pub right_in_emulator: usize,
    #[serde(skip)]
    dimensions: usize,
}

impl KernelChecker {
    /// `bytes` are what the GPU has left in the buffer of this argument.
    pub(super) fn reproduce(&self, code: &CodeObject, argument: usize, bytes: Bytes) -> Result<Reproduction, String> {
        let launch = self.plan.as_complete_launch().ok_or("the GPU's output needs its whole input: give --launch")?;
        let allocation = Allocation::Argument(argument);
        let given = launch.arguments.get(argument).and_then(|_| launch.buffer(&allocation));
        let given = given.ok_or(format!("argument {argument} is no buffer"))?;
        let size = given.end - given.start;
        if bytes.len() as i64 != size {
            return Err(format!("it has {} bytes, and argument {argument} has {size}", bytes.len()));
        }
        let buffer = Buffer { pieces: vec![Piece { offset: given.start, bytes }], ..*given };
        let has_matrices = Survey::of(&self.program, &self.kernel).has_matrices;
        let observed = Observed { allocation, buffer: &buffer, has_matrices };
        let loaded = LoadedKernel::new(code, &self.kernel).map_err(|why| why.to_string())?;

        let all: Vec<_> = Workgroup::all(&launch).map(|group| group.id).collect();
        let batches = self.batches().map_or(std::slice::from_ref(&all), |own| &own.batches);
        let is_whole = batches.len() == 1 && launch.only.is_empty();
        let compare =
            |ids: &Vec<_>| self.on(Launch { only: ids.clone(), ..launch.clone() }).misses(&loaded, &observed, is_whole);
        let misses: Vec<_> =
            batches.par_iter().map(compare).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        let wrong: BTreeSet<_> = misses.iter().map(|miss| miss.item.group()).collect();
        let like = |likeness| misses.iter().filter(|miss| miss.emulator == likeness).count();
        Ok(Reproduction {
            workgroups_compared: batches.iter().map(Vec::len).sum(),
            workgroups: all.len(),
            wrong_workgroups: wrong.into_iter().map(|number| Workgroup::new(&launch, number).id).collect(),
            wrong_elements: misses.len(),
            reproduced: like(Likeness::Gpu),
            right_in_emulator: like(Likeness::Ir),
            dimensions: launch.dimensions(),
        })
    }

    /// `is_whole` says whether the launch has all of its grid.
    fn misses(&self, loaded: &LoadedKernel, observed: &Observed, is_whole: bool) -> Result<Vec<Miss>, String> {
        let input = self.first_input().ok_or("the IR cannot be run on the launch")?;
        let expected = &input.expected;
        if !is_defined(expected) || expected.open_choice.is_some() {
            return Err("the IR gives no one result to compare it with: check without it to see why".into());
        }
        if expected.updates > 0 && !is_whole {
            return Err("the kernel has atomics, so a part of its grid cannot be compared with it".into());
        }
        let emulator = Emulator::new(loaded);
        let run = emulator.run(&expected.launch, self.conditions(expected, 0), &mut []);
        match run.stop {
            Some(_) => Err("the code does not run to its end: check without it to see why".into()),
            None => Ok(observed.misses(&self.program, expected, &run.memory)),
        }
    }
}

impl Display for Reproduction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { workgroups_compared, workgroups, wrong_elements, reproduced, right_in_emulator, .. } = *self;
        let compared = workgroups_run(workgroups_compared, workgroups);
        if wrong_elements == 0 {
            writeln!(f, "The GPU's output agrees with the IR in {compared}.")?;
            return writeln!(
                f,
                "If it is not what you expect there, the fault is in the IR: look at the source and the front end."
            );
        }
        let named = self.wrong_workgroups.iter().take(MOST_WORKGROUPS_NAMED);
        let names: Vec<_> = named.map(|id| text::workgroup_id(&id[..self.dimensions])).collect();
        let others = if names.len() < self.wrong_workgroups.len() { " …" } else { "" };
        let elements = count(wrong_elements, "wrong element");
        let groups = count(self.wrong_workgroups.len(), "workgroup");
        writeln!(f, "In {compared}, the GPU's output has {elements}, from {groups}: {}{others}", names.join(" "))?;
        if reproduced == wrong_elements {
            writeln!(f, "The emulator reproduces them, so the fault is in this code.")
        } else if right_in_emulator < wrong_elements {
            writeln!(f, "The emulator reproduces {reproduced} of them, and gets {right_in_emulator} right.")?;
            writeln!(f, "That points to code whose results depend on timing or on registers that it never sets.")
        } else {
            writeln!(f, "The emulator does not reproduce them: it agrees with the IR. That points to one of these:")?;
            writeln!(f, "  a fault of timing, if the verdict names one")?;
            writeln!(f, "  other code on the GPU than this, or other inputs than the launch's")?;
            writeln!(f, "  a race between workgroups, or with another kernel or a copy")?;
            writeln!(f, "  a hazard or a fault of the hardware that gcndbg does not know")
        }
    }
}
