//! Answers a worker's job with a compiler that is not linked in: an llc or a clang of any release, Triton's code generator,
//! or only the log of one.
//!
//! Such a compiler has no hooks, so all is done through its flags. `-print-after-all` shows what each pass leaves, and
//! `-opt-bisect` and `-debug-counter` turn passes and DAG combines off. One run is [read](log) into [steps] with an index of
//! their dumps. The [IR](ir), the [machine IR](machine) and the [DAGs](dag) at a step are read from those, into the types that
//! the linked LLVM gives. Without assertions there are no DAGs, and combines are known by their numbers alone.
//!
//! This crate links no LLVM, and knows nothing of sessions. To parse IR and to spell instructions, it asks its [`Host`].

pub mod triton;

mod assembly;
mod dag;
mod host;
mod ir;
mod jobs;
mod listing;
mod llc;
mod log;
mod logged;
mod machine;
mod prepare;
mod process;
mod programs;
mod runner;
mod steps;
mod text;

use std::path::Path;

use gcndbg_driver::Outcome;
use gcndbg_driver::protocol::{Conclusion, Event, Goal, Job, Output, Rejection, Request, SilentExit};
use gcndbg_passes::Workaround;

use self::host::Linked;
pub use self::host::{Compiled, Conventions, Host, InstructionSet, ParsedModule, Signature, Slot};
use self::jobs::Jobs;
use self::llc::Llc;
use self::logged::LoggedJobs;
use self::runner::Runner;

/// Why a job ends with no conclusion about the compiler.
#[derive(Debug, thiserror::Error)]
pub enum Abort {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    /// The machine has stopped llc. The worker is to exit, so that the driver starts another.
    #[error("the machine has stopped llc")]
    Exit(SilentExit),
}

impl Abort {
    fn bad_input(message: impl AsRef<str>) -> Self {
        Rejection::BadInput(message.as_ref().trim_end().into()).into()
    }
}

/// Answers a request whose options name a log or a compiler. `note` is added to the target's notes for the user.
///
/// The process must be able to wait for its children, so it must not ignore `SIGCHLD`.
pub fn serve(host: &dyn Host, request: &Request, note: Option<String>) -> Result<Conclusion, Abort> {
    let outcome = match (&request.options.log, &request.options.llc) {
        (Some(log), _) => serve_log(host, log, request, note)?,
        (None, llc) => serve_compiler(host, llc.as_deref().unwrap_or_default(), request, note)?,
    };
    Ok(outcome.map_or_else(Conclusion::Failed, Conclusion::Compiled))
}

fn serve_compiler(host: &dyn Host, path: &str, request: &Request, note: Option<String>) -> Result<Outcome, Abort> {
    let Request { source, options, job, .. } = request;
    let llc = Llc::query(path)?;
    // Its IR may be newer than the built-in LLVM can read. Only the judge needs that.
    let (module, mut target) = match host.parse(source, options) {
        Ok((module, target)) => (Some(module), target),
        Err(Rejection::NoSubtarget { .. }) => return Err(Rejection::NoSubtarget { subtargets: llc.subtargets }.into()),
        Err(why) if job.goal == Goal::Read => return Err(why.into()),
        Err(why) => (None, prepare::target_of_unparsed(host, source, options, why)?),
    };
    host.require_known(&target.cpu, options, &llc.subtargets, &llc.features)?;
    let workarounds: Vec<_> = options.workarounds.iter().filter(|each| target.suits(each)).cloned().collect();
    prepare::require_abilities(&llc, &workarounds)?;
    target.notes.extend(note);
    prepare::describe(&llc, &mut target);
    let input = match &module {
        Some(module) if job.goal == Goal::Read => {
            host.send(&Event::Prepared(target));
            host.send(&Event::Unit(module.unit(options, llc.release()).into()));
            return Ok(Ok(Output::default()));
        }
        Some(module) => {
            let edits_ir = workarounds.iter().any(Workaround::edits_ir);
            prepare::input(host, &llc, &**module, source, edits_ir, &mut target)?
        }
        None => source.bytes.clone(),
    };
    let opt = prepare::opt(&llc, &mut target, options)?;
    host.send(&Event::Prepared(target.clone()));

    let linked = Linked { host, module: module.as_deref(), foreign_release: Some(llc.release()) };
    let runner = Runner {
        llc,
        arguments: prepare::arguments(&target, options),
        opt,
        input,
        input_name: source.name.clone(),
        functions: target.functions,
        time_limit: job.time_limit,
    };
    let mut jobs = Jobs::new(linked, runner, workarounds);
    with_checkpoint(host, job, |job| jobs.answer(job))
}

fn serve_log(host: &dyn Host, path: &str, request: &Request, note: Option<String>) -> Result<Outcome, Abort> {
    let Request { source, options, job, .. } = request;
    if let Some(why) = options.why_fixed().filter(|_| !job.toggles.skips.is_empty() || !options.workarounds.is_empty())
    {
        return Err(Abort::bad_input(why));
    }
    let (module, mut target) = host.parse(source, options)?;
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    target.maker = options.asm.as_ref().map_or(format!("the last machine IR in {name}"), |code| code.label());
    target.compiler = Some(format!("of {name}"));
    target.notes.extend(note);
    host.send(&Event::Prepared(target.clone()));
    match job.goal {
        Goal::Read => host.send(&Event::Unit(module.unit(options, host.release()).into())),
        Goal::Text => return Ok(Ok(Output { code: source.bytes.clone(), ..Output::default() })),
        _ => {
            let linked = Linked { host, module: Some(&*module), foreign_release: None };
            let jobs = LoggedJobs::read(linked, path, options.asm.as_deref(), &target, job)?;
            return with_checkpoint(host, job, |job| jobs.answer(job));
        }
    }
    Ok(Ok(Output::default()))
}

/// Answers a job. After a recording it leaves a checkpoint, which keeps the steps for later jobs, and answers each of those.
fn with_checkpoint(
    host: &dyn Host,
    job: &Job,
    mut answer: impl FnMut(&Job) -> Result<Outcome, Abort>,
) -> Result<Outcome, Abort> {
    let outcome = answer(job)?;
    if job.goal == (Goal::Record { checkpoints: true })
        && let Some(later) = host.leave_checkpoint()
    {
        return answer(&later);
    }
    Ok(outcome)
}
