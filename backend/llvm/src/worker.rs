//! One compilation, from the request to the last event.

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Output, Rejection, Request};
use gcndbg_passes::Tick;
use inkwell::context::Context;

use crate::prepare::{self, Prepared, bad_input};
use crate::{given, inline_assembly, linked_release, mc, outside, process, provenance, recorder};

/// Answers the request on standard input, and exits.
pub fn serve() -> ! {
    let request: Request = process::start();
    let context = Context::create();
    let rejection = compile(&context, request);
    process::conclude(Conclusion::Rejected(rejection))
}

/// Sends the request to whoever makes its code: a file, a log, an outside llc or the linked LLVM. Returns only when the
/// compilation cannot begin.
fn compile(context: &Context, mut request: Request) -> Rejection {
    process::limit_time(request.job.time_limit);
    // A judge reads the module first, and later has code encoded. A fork of this worker starts far sooner than a new one.
    if request.job.goal == Goal::Read
        && let Some(job) = process::leave_checkpoint(Tick(0))
    {
        request.job = job;
    }
    if let Goal::Encode(code) = request.job.goal {
        return match mc::encode(code) {
            Ok(encoded) => {
                process::send(&Event::Encoded(encoded.into()));
                process::conclude(Conclusion::Compiled(Output::default()))
            }
            Err(rejection) => rejection,
        };
    }
    if request.job.goal == Goal::InlineAssembly {
        return match prepare::read_module(context, &request.source, &request.options) {
            Ok((module, _)) => {
                let code = inline_assembly::all_in(&module);
                process::conclude(Conclusion::Compiled(Output { code, ..Output::default() }))
            }
            Err(rejection) => rejection,
        };
    }
    let note = provenance::add_tritons_fusion(&request.source, &mut request.options);
    let Request { source, options, job, .. } = &request;
    let answer = match &options.asm {
        _ if options.is_built_in() => return compile_with_linked_llvm(context, request),
        Some(assembly) if !options.has_steps() => given::serve(context, assembly, source, options, &job.goal, note),
        _ => outside::serve(context, &request, note),
    };
    match answer {
        Ok(conclusion) => process::conclude(conclusion),
        Err(rejection) => rejection,
    }
}

/// Returns only when the compilation cannot begin.
fn compile_with_linked_llvm(context: &Context, request: Request) -> Rejection {
    let Request { source, options, isolated, job } = request;
    let (prepared, mut target) = match Prepared::new(context, &source, &options) {
        Ok(prepared) => prepared,
        Err(rejection) => return rejection,
    };
    if isolated.is_some_and(|kernels| !prepared.isolate(&kernels)) {
        return bad_input("its kernels cannot be compiled alone");
    }
    if !matches!(job.goal, Goal::Read | Goal::Text) {
        match prepared.check_intrinsics(&source) {
            Ok(notes) => target.notes.extend(notes),
            Err(rejection) => return rejection,
        }
    }
    let has_legacy_passes = target.has_legacy_passes;
    process::send(&Event::Prepared(target));
    let mut effective = prepared.edit(true);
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
        return bad_input(format!("--passes: {error}"));
    }
    effective.extend(prepared.edit(false));
    recorder::hooks::on_unlisted_change();
    if goal == Goal::Text {
        process::conclude(Conclusion::Compiled(Output { code: prepared.text(), ..Output::default() }))
    }
    let (code, deleted) = prepared.generate_code(goal == Goal::Object);
    recorder::finish(code, deleted, options.workarounds.iter().filter(|each| !effective.contains(each)))
}
