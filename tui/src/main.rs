//! The gcndbg binary, which is also the worker that it starts.

use std::process::ExitCode;

use gcndbg_driver::protocol::WORKER_ARGUMENT;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_ARGUMENT) {
        gcndbg_llvm::serve()
    }
    gcndbg::cli::run()
}
