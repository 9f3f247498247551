//! Lends the linked LLVM and the worker's connection to `gcndbg_outside`, which runs the compiler that `--llc` names.

use std::ffi::OsString;

use gcndbg_driver::protocol::{Conclusion, Event, Job, Rejection, Request, Target};
use gcndbg_outside::{Abort, Conventions, Host, ParsedModule};
use gcndbg_passes::ir::{Module, Unit};
use gcndbg_passes::{Name, Options, Source, Tick};
use inkwell::context::Context;

use crate::prepare::{self, Prepared};
use crate::recorder::place;
use crate::{linked_release, parse, process, read, releases};

struct Worker<'a> {
    context: &'a Context,
}

/// Answers the request with the compiler at `path`. `note` is added to the target's notes for the user.
pub fn serve(context: &Context, path: &str, request: &Request, note: Option<String>) -> Result<Conclusion, Rejection> {
    process::await_children(true);
    match gcndbg_outside::serve(&Worker { context }, path, request, note) {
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

    fn require_known(
        &self,
        cpu: &str,
        options: &Options,
        subtargets: &[String],
        features: &[String],
    ) -> Result<(), Rejection> {
        prepare::require_known("subtarget", cpu, subtargets)?;
        prepare::check_features(options, features)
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
        self.edit(true);
        self.edit(false);
        self.text()
    }

    fn unit(&self, options: &Options, release: u32) -> Unit {
        self.edit(true);
        Prepared::unit(self, options, release)
    }
}

struct BuiltInConventions;

impl Conventions for BuiltInConventions {
    fn pass_id(&self, function: Option<&str>, name: &str, earlier: u32) -> Name {
        let mut id = place::of_pass(function, name, false, "");
        place::push_occurrence(&mut id, earlier);
        id
    }

    fn pass_name(&self, title: &str) -> Name {
        place::name_from_title(title)
    }

    fn is_machine_instruction(&self, line: &str) -> bool {
        read::is_machine_instruction(line)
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
