//! `gcndbg completions`

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::arguments::Arguments;
use super::{Status, output};

pub fn run(shell: Shell) -> Result<Status> {
    // The generators would offer hidden commands too.
    let all = Arguments::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    let mut command = Command::new("gcndbg").args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "gcndbg", &mut script);
    output::print(&String::from_utf8(script)?);
    Ok(Status::Done)
}
