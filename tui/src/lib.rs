//! The two front ends: the command line and the debugger. This is a library so that tests can drive the screens.

pub mod cli;
pub mod debugger;

mod describe;
mod text;

/// Never returns in a process that was started as a worker. A binary that compiles must call it first.
pub fn serve_if_worker() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == gcndbg_driver::protocol::WORKER_ARGUMENT) {
        gcndbg_llvm::serve()
    }
}
