//! The command line's grammar.

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::options::{CheckOptions, Compile, General, JudgeOptions};
use super::show::Shown;
use super::spelling::respell;

/// A debugger for LLVM's AMDGPU backend. With just a file, it opens the debugger.
#[derive(Debug, Parser)]
#[command(
    name = "gcndbg",
    args_conflicts_with_subcommands = true,
    arg_required_else_help = true,
    subcommand_negates_reqs = true
)]
#[command(after_help = "llc's spellings work too: -mcpu=gfx1030, -mattr=…, -mtriple=…, -global-isel.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub debug: Compile,
    #[command(flatten)]
    pub judge: JudgeOptions,
    #[command(flatten)]
    pub check: CheckOptions,
}

#[derive(Debug, Subcommand)]
pub enum CliCommand {
    /// Print the GCN assembly
    Asm {
        #[command(flatten)]
        compile: Compile,
        /// Record every step on the way, which must not change the assembly
        #[arg(long)]
        record: bool,
        /// Print the IR as the backend gets it, after --passes and any workarounds
        #[arg(long, conflicts_with_all = ["record", "save", "json", "asm", "log"])]
        emit_llvm: bool,
        /// Print the IR that a session holds, or that comes of source or a bundle, just as it is
        #[arg(long, conflicts_with_all = ["record", "save", "json", "asm", "emit_llvm"])]
        emit_input: bool,
        /// Write to this file, as llc does
        #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
        output: Option<PathBuf>,
    },
    /// List the steps
    Steps {
        #[command(flatten)]
        compile: Compile,
        /// Leave out the steps that changed nothing
        #[arg(long)]
        changed: bool,
        /// Add the most VGPRs, AGPRs and SGPRs that are live after each machine pass
        #[arg(long)]
        pressure: bool,
    },
    /// Print one step
    Show {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        shown: Shown,
        #[command(flatten)]
        check: CheckOptions,
    },
    /// Judge the compiled code, by running it and the IR on the same inputs
    ///
    /// It also looks for hazards, missing waits, races and stale caches. Of a .s or a .hsaco that comes with no IR, it checks
    /// the rules that need no run.
    Check {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        options: CheckOptions,
        /// Write the input that the verdict is about as a launch file
        #[arg(long, value_name = "FILE")]
        write_launch: Option<PathBuf>,
        /// Compare what your GPU left in an argument's buffer, as in 2=out.npy or 2=outputs.npz:c
        #[arg(long, value_name = "ARGUMENT=FILE")]
        observed: Option<super::observed::Observed>,
    },
    /// Find the step whose skipping makes the fault go away
    Bisect {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        judge: JudgeOptions,
        #[command(flatten)]
        check: CheckOptions,
    },
    /// Find the step that is wrong, by running the program as it stood after each
    Blame {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        check: CheckOptions,
        /// Also run LLVM's verifiers after each pass
        #[arg(long)]
        verify: bool,
        /// Then bisect, to show the trigger too [default: true, and false with --json]
        #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        trigger: Option<bool>,
    },
    /// List the workarounds; with a file, try each
    // mut_arg would move the file behind the flags for LLVM.
    #[command(mut_args(|argument| argument.required(false)))]
    Workarounds {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        judge: JudgeOptions,
        #[command(flatten)]
        check: CheckOptions,
    },
    /// Compare two compilations: where they part, what each uses, and their code
    Compare {
        #[command(flatten)]
        compile: Compile,
        /// The assembly for the other side. FILE may then be assembly too
        #[arg(conflicts_with = "against")]
        other: Option<PathBuf>,
        /// What differs on the other side, as in '-mcpu=gfx90a -O1'; without it, nothing is turned off there
        #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
        against: Option<String>,
    },
    /// Run a session again and compare with what it recorded
    Replay {
        session: PathBuf,
        /// Replay with this llc, or `built-in`, and say whether the bug is still there
        #[arg(long, value_name = "PATH")]
        llc: Option<String>,
        /// Watch it in the debugger, action by action
        #[arg(long, conflicts_with = "json")]
        watch: bool,
        #[command(flatten)]
        general: General,
    },
    /// Shrink the input with llvm-reduce, keeping the same culprit and a defined program
    Reduce {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        check: CheckOptions,
        /// Where to write the smaller IR
        #[arg(short, long, value_name = "OUT.ll")]
        output: PathBuf,
    },
    /// Write a bug report: an issue in Markdown, the reduced IR, its input and the start of a lit test
    Report {
        #[command(flatten)]
        compile: Compile,
        #[command(flatten)]
        check: CheckOptions,
        /// The folder to write them in
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Report the IR as it is
        #[arg(long)]
        no_reduce: bool,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = gcndbg_sessions::reduce::QUESTION, hide = true)]
    HasFault { fault: PathBuf, module: PathBuf },
}

impl Arguments {
    pub fn read() -> Result<Self> {
        let version = format!("{} (LLVM {})", env!("CARGO_PKG_VERSION"), gcndbg_llvm::llvm_version());
        let matches = Self::command().version(version).get_matches_from(respell(std::env::args_os())?);
        Ok(Self::from_arg_matches(&matches)?)
    }
}
