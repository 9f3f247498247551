//! Has a worker put code through LLVM's assembler and disassembler.

use gcndbg_driver::protocol::{Event, Goal, MachineCode};
use gcndbg_driver::{Cancel, Compiler, Error, Worker};
use gcndbg_isa::Encoded;
use gcndbg_passes::{Failure, FailureKind, Options, Source, Tick, Toggles};

/// A compiler for [`encode`], where there is no module.
pub fn encoder(worker: Worker) -> Compiler {
    Compiler::new(worker, Source::new("", []).into(), Options::default())
}

/// The inner error says how LLVM or its process has failed. `compiler` only lends its worker, and its module
/// plays no part.
pub fn encode(compiler: &Compiler, code: MachineCode, cancel: &Cancel) -> Result<Result<Encoded, Failure>, Error> {
    let mut encoded = None;
    let outcome = compiler.resume(compiler.job(Goal::Encode(code), Toggles::default()), Tick(0), cancel, |event| {
        if let Event::Encoded(result) = event {
            encoded = Some(*result);
        }
    })?;
    Ok(outcome.and_then(|_| encoded.ok_or_else(|| Failure::new(FailureKind::Tap, "the worker has sent no code"))))
}
