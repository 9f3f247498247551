//! The commands. Each turns its arguments into a session, lets an investigation do the work, and prints the result.

mod arguments;
mod asm;
mod bisect;
mod blame;
mod check;
mod compare;
mod interruption;
mod open;
mod output;
mod replay;
mod show;
mod steps;
mod workarounds;

use std::io;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::debugger;
use arguments::{Action, Arguments};

/// The exit statuses of the command-line contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// The compiler failed, the code is wrong, nothing is wrong, or the replay differs.
    Negative = 1,
    BadInput = 2,
    CannotTell = 125,
    Interrupted = 130,
}

pub fn run() -> ExitCode {
    let status = dispatch().unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::Done;
        }
        output::tell(&format!("error: {error:#}"));
        Status::BadInput
    });
    ExitCode::from(status as u8)
}

fn dispatch() -> Result<Status> {
    let arguments = Arguments::read()?;
    match arguments.command {
        Some(Action::Asm { compile, emit_llvm: true, .. }) => asm::print_ir(&compile),
        Some(Action::Asm { compile, record, .. }) => asm::run(&compile, record),
        Some(Action::Steps { compile, changed }) => steps::run(&compile, changed),
        Some(Action::Show { compile, step, dot, work_item, check }) => {
            show::run(&compile, &step, dot, work_item, &check)
        }
        Some(Action::Check { compile, options, asm, write_launch }) => {
            check::run(&compile, &options, asm.as_deref(), write_launch.as_deref())
        }
        Some(Action::Bisect { compile, judge, check }) => bisect::run(&compile, judge.judge()?, &check),
        Some(Action::Blame { compile, check, verify, trigger }) => blame::run(&compile, &check, verify, trigger),
        Some(Action::Workarounds { compile, judge, check }) => workarounds::run(&compile, judge.judge()?, &check),
        Some(Action::Compare { compile, against }) => compare::run(&compile, against.as_deref()),
        Some(Action::Replay { session, general }) => replay::run(&session, &general),
        None => {
            let compile = arguments.debug;
            ensure!(!compile.general.json, "--json needs a command, such as: gcndbg steps FILE --json");
            let mut opened = open::session(&compile)?;
            arguments.check.apply(&mut opened.session, None)?;
            let save_as = compile.save.clone().or(opened.path);
            let colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            let launch = debugger::Launch {
                judge: arguments.judge.judge()?,
                save_as,
                save_on_exit: compile.save.is_some(),
                colour,
                catalogue: compile.setup.catalogue()?,
                watch: opened.module_path,
            };
            if let Some(path) = debugger::run(open::investigation(&compile, opened.session, true), launch)? {
                output::tell(&format!("The session is saved in {}", path.display()));
            }
            Ok(Status::Done)
        }
    }
}
