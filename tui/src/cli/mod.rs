//! The commands. Each turns its arguments into a session, lets an investigation do the work, and prints the result.

mod arguments;
mod asm;
mod bisect;
mod blame;
mod check;
mod compare;
mod compilation;
mod completions;
mod debug;
mod interruption;
mod observed;
mod open;
mod options;
mod output;
mod progress;
mod reduce;
mod replay;
mod report;
mod run_line;
mod save;
mod show;
mod spelling;
mod state;
mod steps;
mod workarounds;

use std::fmt;
use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;

use arguments::{Arguments, CliCommand};

/// The exit statuses, on which scripts depend.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// The compiler failed, the code is wrong, nothing is wrong, or the replay differs.
    Negative = 1,
    BadInput = 2,
    CannotTell = 125,
    Interrupted = 130,
}

/// The error of a command that the machine or a limit has kept from an answer.
#[derive(Debug)]
struct CannotTell(String);

impl fmt::Display for CannotTell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Cannot tell: {}", self.0)
    }
}

impl std::error::Error for CannotTell {}

pub fn run() -> ExitCode {
    let status = dispatch().and_then(|status| output::finish().map(|()| status)).unwrap_or_else(|error| {
        if error.is::<CannotTell>() {
            output::tell(&error.to_string());
            Status::CannotTell
        } else {
            output::tell(&format!("error: {error:#}"));
            Status::BadInput
        }
    });
    progress::end();
    ExitCode::from(status as u8)
}

fn dispatch() -> Result<Status> {
    let arguments = Arguments::read()?;
    if let Some(activity) = arguments.command.as_ref().and_then(activity) {
        progress::start(activity);
    }
    match arguments.command {
        Some(CliCommand::Asm { compile, record, emit_llvm, emit_input, output }) => {
            let outcome = if emit_llvm {
                asm::ir(&compile)?
            } else if emit_input {
                asm::input(&compile)?
            } else if record {
                compilation::compiled_and_recorded(&compile, open::session(&compile)?.session)?
            } else {
                compilation::compiled(&compile, open::session(&compile)?.session)?
            };
            asm::deliver(&compile, &outcome, output.as_deref())
        }
        Some(CliCommand::Steps { compile, changed, pressure }) => steps::run(&compile, changed, pressure),
        Some(CliCommand::Show { compile, shown, check }) => show::run(&compile, shown, &check),
        Some(CliCommand::Check { compile, options, write_launch, observed }) => {
            check::run(&compile, &options, write_launch.as_deref(), observed.as_ref())
        }
        Some(CliCommand::Bisect { compile, judge, check }) => bisect::run(&compile, judge.judge()?, &check),
        Some(CliCommand::Blame { compile, check, verify, trigger }) => blame::run(&compile, &check, verify, trigger),
        Some(CliCommand::Workarounds { compile, judge, check }) => workarounds::run(&compile, judge.judge()?, &check),
        Some(CliCommand::Compare { compile, other, against }) => compare::run(&compile, other, against.as_deref()),
        Some(CliCommand::Replay { session, llc, watch, general }) => {
            replay::run(&session, llc.as_deref(), watch, &general)
        }
        Some(CliCommand::Reduce { compile, check, output }) => reduce::run(&compile, &check, &output),
        Some(CliCommand::Report { compile, check, output, no_reduce }) => {
            report::run(&compile, &check, &output, !no_reduce)
        }
        Some(CliCommand::Completions { shell }) => completions::run(shell),
        Some(CliCommand::HasFault { fault, module }) => reduce::answer(&fault, &module),
        None => debug::run(&arguments.debug, arguments.judge.judge()?, &arguments.check),
    }
}

/// What a command says while it works. One that may draw on the terminal, or read from it, says nothing.
fn activity(command: &CliCommand) -> Option<&'static str> {
    let (activity, compile) = match command {
        CliCommand::Asm { compile, .. } | CliCommand::Compare { compile, .. } => ("Compiling", compile),
        CliCommand::Steps { compile, .. } | CliCommand::Show { compile, .. } => ("Recording", compile),
        CliCommand::Check { compile, .. } => ("Checking", compile),
        CliCommand::Bisect { compile, .. } => ("Bisecting", compile),
        CliCommand::Blame { compile, .. } => ("Looking for the wrong step", compile),
        CliCommand::Workarounds { compile, .. } => ("Trying workarounds", compile),
        CliCommand::Reduce { compile, .. } => ("Reducing", compile),
        CliCommand::Report { compile, .. } => ("Making the report", compile),
        CliCommand::Replay { watch: false, .. } => return Some("Replaying"),
        CliCommand::Replay { .. } | CliCommand::Completions { .. } | CliCommand::HasFault { .. } => return None,
    };
    let is_typed = compile.file.as_ref().is_none_or(|file| file == "-") && std::io::stdin().is_terminal();
    (!is_typed).then_some(activity)
}
