//! Lends the linked LLVM and the worker's connection to `gcndbg_outside`, which serves `--llc` and `--log`.

use std::ffi::OsString;

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Job, Rejection, Request, Target};
use gcndbg_outside::{Abort, Compiled, Conventions, Host, InstructionSet, ParsedModule};
use gcndbg_passes::ir::{Module, Unit};
use gcndbg_passes::{Name, Options, Pass, Source, Tick};
use inkwell::context::Context;

use crate::prepare::{EditTime, Prepared};
use crate::recorder::{self, place};
use crate::{linked_release, parse, process, read, rejection, releases, tap};

struct Worker<'a> {
    context: &'a Context,
}

/// Answers the request with its compiler or its log. `note` is added to the target's notes for the user.
pub fn serve(context: &Context, request: &Request, note: Option<String>) -> Result<Conclusion, Rejection> {
    process::await_children(true);
    match gcndbg_outside::serve(&Worker { context }, request, note) {
        Ok(conclusion) => Ok(conclusion),
        Err(Abort::Rejected(rejection)) => Err(rejection),
        Err(Abort::Exit(why)) => process::exit(why),
    }
}

/// Runs Triton's code generator as an llc, and exits. `words` are Triton's package folder and then llc's arguments.
pub fn serve_as_tritons_llc(words: impl Iterator<Item = OsString>) -> ! {
    gcndbg_outside::triton::serve(&BuiltInConventions, words)
}

impl Host for Worker<'_> {
    fn conventions(&self) -> &dyn Conventions {
        &BuiltInConventions
    }

    fn release(&self) -> u32 {
        linked_release()
    }

    fn parse(&self, source: &Source, options: &Options) -> Result<(Box<dyn ParsedModule + '_>, Target), Rejection> {
        let (prepared, target) = Prepared::new(self.context, source, options)?;
        Ok((Box::new(prepared), target))
    }

    fn parse_dump(&self, text: &str, kernel: &Name) -> Result<Module, Rejection> {
        let (module, _) = parse::module(self.context, &Source::new("its dump", text), None)?;
        Ok(read::module(module.as_mut_ptr(), Some(kernel)))
    }

    fn compile(&self, text: &str, target: &Target, job: &Job) -> Result<Compiled, Rejection> {
        let prepared = Prepared::with_module(self.context, &Source::new("the module in the log", text), target)?;
        let sizes = prepared.variables().collect();
        recorder::start(Job { goal: Goal::Assembly, ..job.clone() }, Vec::new());
        let code = prepared.generate_code(false).code;
        // The passes are never freed, and they point into it.
        std::mem::forget(prepared);
        Ok(Compiled { assembly: String::from_utf8_lossy(&code).into(), sizes })
    }

    fn require_known(
        &self,
        cpu: &str,
        options: &Options,
        subtargets: &[String],
        features: &[String],
    ) -> Result<(), Rejection> {
        rejection::require_known("subtarget", cpu, subtargets)?;
        rejection::check_features(options, features)
    }

    fn send(&self, event: &Event) {
        process::send(event);
    }

    fn leave_checkpoint(&self) -> Option<Job> {
        // A checkpoint never waits for its forks, but each of those waits for its llc.
        process::await_children(false);
        let job = process::leave_checkpoint(Tick(0));
        process::await_children(true);
        job
    }
}

impl ParsedModule for Prepared<'_> {
    fn has_newer_syntax(&self) -> bool {
        self.spelling.is_newer
    }

    fn triple_names_subtarget(&self) -> bool {
        self.spelling.cpu.is_some()
    }

    fn had_flat_allocas(&self) -> bool {
        self.spelling.had_flat_allocas
    }

    fn require_known_intrinsics(&self, source: &Source) -> Result<(), Rejection> {
        self.check_intrinsics(source).map(drop)
    }

    fn missing_declarations(&self, text: &str) -> String {
        Prepared::missing_declarations(self, text)
    }

    fn edited_text(&self) -> Vec<u8> {
        self.edit(EditTime::BeforeMiddleEnd);
        self.edit(EditTime::AfterMiddleEnd);
        self.text()
    }

    fn instructions(&self, function: &str) -> Option<Box<dyn InstructionSet + '_>> {
        Some(Box::new(Prepared::instructions(self, function)?))
    }

    fn unit(&self, options: &Options, release: u32) -> Unit {
        self.edit(EditTime::BeforeMiddleEnd);
        Prepared::unit(self, options, release)
    }
}

struct BuiltInConventions;

impl Conventions for BuiltInConventions {
    fn pass_id(&self, pass: &Pass, earlier: u32) -> Name {
        let mut id = place::of_pass(pass.function.as_deref(), &pass.name, pass.middle_end, "");
        place::push_occurrence(&mut id, earlier);
        id
    }

    fn place(&self, name: &str, earlier: u32) -> Name {
        let mut place = Name::default();
        place::push_escaped(&mut place, name);
        place::push_occurrence(&mut place, earlier);
        place
    }

    fn rewrite_place(&self, opcode: &str, earlier_nodes: u32, earlier_rewrites: u32) -> Name {
        place::of_rewrite(opcode, None, earlier_nodes, earlier_rewrites)
    }

    fn pass_name(&self, title: &str) -> Name {
        let registered = tap::registered_pass_name(title);
        if registered.is_empty() { place::name_from_title(title) } else { registered.into() }
    }

    fn float_literals(&self, text: &str) -> Vec<(u32, u64)> {
        releases::float_literals(text.as_bytes())
    }

    fn subtarget_in_triple(&self, text: &[u8]) -> Option<String> {
        releases::downgrade(text).triple?.cpu
    }

    fn newer_triple(&self, triple: &str, cpu: &str) -> String {
        releases::triple_with_subarch(triple, cpu).unwrap_or(triple.into())
    }

    fn newer_text(&self, text: Vec<u8>) -> Vec<u8> {
        releases::upgrade(&text).unwrap_or(text)
    }
}
