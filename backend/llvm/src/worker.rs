//! One compilation, from the request to the last event.

use std::convert::Infallible;

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Output, Rejection, Request};
use gcndbg_passes::Tick;
use inkwell::context::Context;

use crate::prepare::{self, EditTime, GeneratedCode, Prepared};
use crate::rejection::bad_input;
use crate::{given, inline_assembly, linked_release, mc, outside, process, provenance, recorder};

/// Answers the request on standard input, and exits.
pub fn serve() -> ! {
    let request: Request = process::start();
    let context = Context::create();
    let Err(rejection) = compile(&context, request);
    process::conclude(Conclusion::Rejected(rejection))
}

/// Sends the request to whoever makes its code: a file, a log, an outside llc or the linked LLVM. Returns only when the
/// compilation cannot begin.
fn compile(context: &Context, mut request: Request) -> Result<Infallible, Rejection> {
    process::limit_time(request.job.time_limit);
    // A judge reads the module first, and later has code encoded. A fork of this worker starts far sooner than a new one.
    if request.job.goal == Goal::Read
        && let Some(job) = process::leave_checkpoint(Tick(0))
    {
        request.job = job;
    }
    if let Goal::Encode(code) = request.job.goal {
        process::send(&Event::Encoded(mc::encode(code)?.into()));
        process::conclude(Conclusion::Compiled(Output::default()))
    }
    if request.job.goal == Goal::InlineAssembly {
        let (module, _) = prepare::read_module(context, &request.source, &request.options)?;
        let code = inline_assembly::all_in(&module);
        process::conclude(Conclusion::Compiled(Output { code, ..Output::default() }))
    }
    let note = provenance::add_tritons_fusion(&request.source, &mut request.options);
    let Request { source, options, job, .. } = &request;
    let answer = match &options.asm {
        _ if options.is_built_in() => return compile_with_linked_llvm(context, request),
        Some(assembly) if !options.has_steps() => given::serve(context, assembly, source, options, &job.goal, note),
        _ => outside::serve(context, &request, note),
    };
    process::conclude(answer?)
}

/// Returns only when the compilation cannot begin.
fn compile_with_linked_llvm(context: &Context, request: Request) -> Result<Infallible, Rejection> {
    let Request { source, options, isolated, job } = request;
    let (prepared, mut target) = Prepared::new(context, &source, &options)?;
    if isolated.is_some_and(|kernels| !prepared.isolate(&kernels)) {
        return Err(bad_input("its kernels cannot be compiled alone"));
    }
    if !matches!(job.goal, Goal::Read | Goal::Text) {
        target.notes.extend(prepared.check_intrinsics(&source)?);
    }
    let has_legacy_passes = target.has_legacy_passes;
    process::send(&Event::Prepared(target));
    let mut effective = prepared.edit(EditTime::BeforeMiddleEnd);
    if job.goal == Goal::Read {
        process::send(&Event::Unit(Box::new(prepared.unit(&options, linked_release()))));
        process::conclude(Conclusion::Compiled(Output::default()))
    }

    let goal = job.goal.clone();
    recorder::start(job, prepared.workarounds.clone());
    if let Some(pipeline) = &options.passes
        && let Err(error) = prepared.optimize(pipeline, has_legacy_passes)
    {
        std::mem::forget(prepared);
        return Err(bad_input(format!("--passes: {error}")));
    }
    effective.extend(prepared.edit(EditTime::AfterMiddleEnd));
    recorder::hooks::on_unlisted_change();
    if goal == Goal::Text {
        process::conclude(Conclusion::Compiled(Output { code: prepared.text(), ..Output::default() }))
    }
    let GeneratedCode { code, deleted } = prepared.generate_code(goal == Goal::Object);
    recorder::finish(code, deleted, options.workarounds.iter().filter(|each| !effective.contains(each)))
}
