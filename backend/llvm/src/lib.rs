//! The worker process: it compiles one module with the LLVM that is linked in, and reports each step as it happens.
//!
//! A worker has one thread, so that it can fork at any moment. It never frees LLVM's objects, since it exits next.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("gcndbg's hooks into LLVM are written for x86-64 Linux");

mod allocas;
mod binary;
mod capi;
mod functions;
mod given;
mod inline_assembly;
mod isolate;
mod mc;
mod outside;
mod parse;
mod prepare;
mod process;
mod provenance;
mod read;
mod recorder;
mod rejection;
mod releases;
mod rewrite;
mod subtarget;
mod tap;
mod worker;

pub use outside::serve_as_tritons_llc;
pub use worker::serve;

/// The version of the LLVM inside, such as `22.1.8`.
pub fn llvm_version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

/// The major version of the LLVM inside.
fn linked_release() -> u32 {
    inkwell::support::get_llvm_version().0
}
