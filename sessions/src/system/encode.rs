//! Has a worker put code through LLVM's assembler and disassembler.

use std::sync::Arc;

use gcndbg_driver::protocol::{Event, Goal, MachineCode};
use gcndbg_driver::{Cancel, Compiler, Error, Worker};
use gcndbg_isa::Encoded;
use gcndbg_passes::{Failure, FailureKind, Options, Source, Toggles};

/// The inner error says how LLVM or its process has failed.
pub(crate) fn encode(worker: &Worker, code: MachineCode, cancel: &Cancel) -> Result<Result<Encoded, Failure>, Error> {
    let compiler = Compiler::new(worker.clone(), Arc::new(Source::new("", [])), Options::default());
    let mut encoded = None;
    let outcome = compiler.run(compiler.job(Goal::Encode(code), Toggles::default()), cancel, |event| {
        if let Event::Encoded(result) = event {
            encoded = Some(*result);
        }
    })?;
    Ok(outcome.and_then(|_| encoded.ok_or_else(|| Failure::new(FailureKind::Tap, "the worker has sent no code"))))
}
