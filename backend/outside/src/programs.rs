//! The program at any step of a compilation that was made elsewhere: as a listing, or in a form that can be run.

use std::ops::ControlFlow;

use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::{Event, Output};
use gcndbg_passes::runnable::InstructionForm;
use gcndbg_passes::{Failure, FailureKind, Name, Snapshot, Tick};

use crate::host::Linked;
use crate::log::dump::{Extent, definitions};
use crate::runner::{Flags, Runner};
use crate::steps::{PassStep, Steps};
use crate::{Abort, ir, listing, machine};

const NO_PROGRAM: &str = "a compiler without assertions does not show its DAGs";

pub struct Programs<'a> {
    pub linked: Linked<'a>,
    pub steps: &'a Steps,
    /// The compiler with the flags that gave these steps, if it can be run again.
    pub compiler: Option<(&'a Runner, Flags)>,
}

impl Programs<'_> {
    /// Sends the listing at each of these moments.
    pub fn inspect(&self, ticks: &[Tick]) -> Result<Outcome, Abort> {
        // For many steps, it would take too long to compile again.
        let may_compile = ticks.len() <= 2;
        for &tick in ticks {
            let Some((step, end)) = self.steps.at(tick) else { return Ok(cannot(NO_PROGRAM)) };
            match self.snapshot(step, end, may_compile)? {
                Ok(snapshot) => self.linked.host.send(&Event::Snapshot(snapshot)),
                Err(why) => return Ok(cannot(why)),
            }
        }
        Ok(Ok(Output::default()))
    }

    /// Sends the program at this moment, to be run. See [`Goal::Examine`](gcndbg_driver::protocol::Goal::Examine).
    pub fn examine(&self, tick: Tick, kernel: &Name, forms: &[InstructionForm]) -> Result<Outcome, Abort> {
        let Some((step, end)) = self.steps.at(tick) else { return Ok(cannot(NO_PROGRAM)) };
        let event = match self.machine_function(step, end) {
            Some(name) => machine::runnable::read(self.linked, self.steps, name, end, forms)
                .map(|each| Event::Runnable(each.into())),
            None => self.module_to_run(end)?.and_then(|text| {
                self.linked.host.parse_dump(&text, kernel).map(Event::Module).map_err(|why| why.to_string())
            }),
        };
        Ok(event.map_or_else(cannot, |event| {
            self.linked.host.send(&event);
            Ok(Output::default())
        }))
    }

    /// If the compiler has failed in its IR verifier, the first pass after which the linked LLVM's has the same complaint.
    pub fn first_invalid(&self, failure: &Failure) -> Result<Option<Failure>, Abort> {
        if !failure.is_of_ir_verifier() {
            return Ok(None);
        }
        let ir = self.steps.dumps(self.steps.passes.len()).filter(|(_, dump)| dump.extent != Extent::Machine);
        for (position, _) in ir {
            let step = &self.steps.passes[position];
            let Ok(module) = self.module_to_run(position + 1)? else { continue };
            let Err(why) = self.linked.host.parse_dump(&module, &Name::default()) else { continue };
            let why = why.to_string();
            let mut complaints = failure.message.lines().filter(|line| !line.is_empty() && !line.starts_with(' '));
            if let Some(complaint) = complaints.find(|line| why.contains(line)) {
                return Ok(Some(Failure {
                    step: Some(step.id.to_string()),
                    ..Failure::new(FailureKind::Invalid, complaint)
                }));
            }
        }
        Ok(None)
    }

    /// The module as the compiler was given it, for want of a dump.
    pub fn input(&self) -> String {
        let text = self.linked.module.map(|module| module.edited_text()).unwrap_or_default();
        String::from_utf8_lossy(&text).into()
    }

    /// The step's function, if that is machine IR after the first `end` passes.
    fn machine_function<'s>(&self, step: &'s PassStep, end: usize) -> Option<&'s Name> {
        let name = step.pass.function.as_ref().filter(|_| step.pass.machine)?;
        self.steps.machine_dumps(name, end).next().map(|_| name)
    }

    fn snapshot(&self, step: &PassStep, end: usize, may_compile: bool) -> Result<Result<Snapshot, String>, Abort> {
        if let Some(name) = self.machine_function(step, end)
            && let Some((_, dump)) = self.steps.machine_dumps(name, end).next_back()
        {
            return Ok(self.steps.text(dump).map(|text| listing::of_machine_function(&text, name)));
        }
        let Some(name) = &step.pass.function else {
            return Ok(ir::module_to_show(self.steps, end, || self.input()).map(|text| listing::of_ir(&text)));
        };
        let function = ir::function(self.steps, name, end);
        let module = match function.lacks {
            Some(position) if may_compile => self.printed_again(position)?,
            _ => function.text.is_empty().then(|| self.input()),
        };
        let in_module = module.as_deref().map(definitions).into_iter().flatten().find(|each| each.name == name);
        let text = match (in_module, function.lacks.filter(|&position| position + 1 == end), &step.dump) {
            (Some(definition), ..) => Ok(definition.text.into()),
            // The blocks that this very pass has printed are all that can be shown.
            (None, Some(_), Some(dump)) if self.steps.passes[end - 1].id == step.id => self.steps.text(dump),
            _ => Ok(function.text),
        };
        Ok(text.map(|text| listing::of_ir(&text)))
    }

    /// The whole module after the first `end` passes. The compiler's own printing has the metadata that dumps of functions lack.
    fn module_to_run(&self, end: usize) -> Result<Result<String, String>, Abort> {
        let last = self.steps.dumps(end).rfind(|(_, dump)| dump.extent != Extent::Machine);
        if let Some((position, dump)) = last
            && matches!(dump.extent, Extent::Functions | Extent::Loop)
            && let Some(module) = self.printed_again(position)?
        {
            return Ok(Ok(module));
        }
        Ok(ir::module_to_run(self.steps, end, || self.input()))
    }

    /// The whole module after the pass at this position, if the compiler is at hand and prints that.
    fn printed_again(&self, position: usize) -> Result<Option<String>, Abort> {
        let Some((runner, flags)) = &self.compiler else { return Ok(None) };
        let PassStep { key, pass, has_own_name, .. } = &self.steps.passes[position];
        let mut flags = flags.clone().numbering();
        let own = if pass.middle_end { &mut flags.opt } else { &mut flags.llc };
        own.push("-print-module-scope".into());
        own.push(if *has_own_name && !pass.middle_end {
            format!("-print-after={}", pass.name)
        } else {
            "-print-after-all".into()
        });
        // That flag takes a list.
        own.extend(
            key.function.iter().filter(|name| !name.contains(',')).map(|name| format!("-filter-print-funcs={name}")),
        );
        let mut module = None;
        runner.run(&flags, |run| {
            if run.key != *key {
                return ControlFlow::Continue(());
            }
            module = run.dump.filter(|dump| dump.extent() == Some(Extent::Module)).map(|dump| dump.text);
            ControlFlow::Break(())
        })?;
        // A pass over the call graph may print the module once for each function.
        Ok(module.map(|text| text[text.rfind("; ModuleID").unwrap_or(0)..].into()))
    }
}

/// The outcome of a job that cannot be done, for this reason.
pub fn cannot(why: impl Into<String>) -> Outcome {
    Err(Failure::new(FailureKind::Tap, why))
}
