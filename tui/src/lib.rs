//! The two front ends: the command line and the debugger. This is a library so that tests can drive the screens.

pub mod cli;
pub mod debugger;

mod describe;

use gcndbg_driver::protocol::WORKER_ARGUMENT;
use gcndbg_driver::triton::TRITON_ARGUMENT;
use gcndbg_sessions::text;

/// Takes over a process that was started as a worker or as Triton's llc, and then never returns. Any binary that
/// compiles must call this first, since a worker is the same binary started again.
pub fn serve_if_worker() {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next().as_ref().and_then(|first| first.to_str()) {
        Some(WORKER_ARGUMENT) => gcndbg_llvm::serve(),
        Some(TRITON_ARGUMENT) => gcndbg_llvm::serve_as_tritons_llc(arguments),
        _ => {}
    }
}
