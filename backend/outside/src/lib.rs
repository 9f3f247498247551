//! Answers a worker's job with a compiler that is not linked in: an llc of any release, or Triton's code generator.
//!
//! Such a compiler has no hooks, so all is done through its flags. `-debug-pass=Executions` lists the passes,
//! `-print-after-all` shows what each leaves, and `-opt-bisect` and `-debug-counter` turn passes and DAG combines off.
//! To show the program after `si-peephole-sdwa`, say, llc is run with dumps on, and is stopped once that dump has been
//! read.
//!
//! It shows no DAG, and its machine IR is only text, which cannot be run. Combines are known by their numbers alone.
//!
//! This crate links no LLVM, and knows nothing of sessions. To parse IR, it asks its [`Host`].

pub mod triton;

mod host;
mod jobs;
mod listing;
mod llc;
mod log;
mod prepare;
mod runner;
mod steps;

use gcndbg_driver::protocol::{Conclusion, Event, Goal, Output, Rejection, Request, SilentExit};
use gcndbg_passes::Workaround;

pub use self::host::{Conventions, Host, ParsedModule};
use self::jobs::Jobs;
use self::llc::Llc;
use self::runner::Runner;

const NO_DAG: &str = "an outside llc shows no DAG, and its machine IR can be read but not run";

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

/// Answers the request with the compiler at `path`. `note` is added to the target's notes for the user.
///
/// The process must be able to wait for its children, so it must not ignore `SIGCHLD`.
pub fn serve(host: &dyn Host, path: &str, request: &Request, note: Option<String>) -> Result<Conclusion, Abort> {
    let Request { source, options, job } = request;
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
    prepare::require_abilities(&llc, options, &workarounds)?;
    target.notes.extend(note);
    prepare::describe(&llc, &mut target);
    let input = match &module {
        Some(module) if job.goal == Goal::Read => {
            host.send(&Event::Prepared(target));
            host.send(&Event::Unit(module.unit(options, llc.release()).into()));
            return Ok(Conclusion::Compiled(Output::default()));
        }
        Some(module) => {
            let edits_ir = workarounds.iter().any(Workaround::edits_ir);
            prepare::input(host, &llc, &**module, source, edits_ir, &mut target)?
        }
        None => source.bytes.clone(),
    };
    host.send(&Event::Prepared(target.clone()));

    let arguments = prepare::arguments(&target, options);
    let runner = Runner { llc, arguments, input, input_name: source.name.clone(), time_limit: job.time_limit };
    let mut jobs = Jobs::new(host, runner, workarounds);
    let conclusion = jobs.answer(job)?;
    // The checkpoint keeps the list of passes, which later jobs would otherwise have to record again.
    if job.goal == (Goal::Record { checkpoints: true })
        && let Some(later) = host.leave_checkpoint()
    {
        return jobs.answer(&later);
    }
    Ok(conclusion)
}
