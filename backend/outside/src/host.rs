//! What this crate needs from the worker process that it runs in.

use gcndbg_driver::protocol::{Event, Job, Rejection, Target};
use gcndbg_passes::ir::{Module, Unit};
use gcndbg_passes::{Name, Options, Source};

/// The worker: the LLVM that it links, and its connection to the debugger.
pub trait Host {
    fn conventions(&self) -> &dyn Conventions;

    /// The major version of the linked LLVM.
    fn release(&self) -> u32;

    /// Parses the user's module, and finds the target that the options and the module choose.
    fn parse(&self, source: &Source, options: &Options) -> Result<(Box<dyn ParsedModule + '_>, Target), Rejection>;

    /// Parses an IR dump that the outside llc has printed. Of its kernels, only this one is kept.
    fn parse_dump(&self, text: &str, kernel: &Name) -> Result<Module, Rejection>;

    /// Refuses a subtarget, or a feature in the options, that is not in these lists of the outside llc's.
    fn require_known(
        &self,
        cpu: &str,
        options: &Options,
        subtargets: &[String],
        features: &[String],
    ) -> Result<(), Rejection>;

    fn send(&self, event: &Event);

    /// Leaves a paused copy of the worker and returns `None`. For each later job, it returns again in a new process.
    fn leave_checkpoint(&self) -> Option<Job>;
}

/// The user's module, as the linked LLVM has parsed it.
pub trait ParsedModule {
    /// Whether the file is written in the syntax of a release later than the linked one.
    fn has_newer_syntax(&self) -> bool;

    /// Whether its triple names the subtarget, as in `amdgpu9.42-amd-amdhsa`.
    fn triple_names_subtarget(&self) -> bool;

    /// Whether it had allocas in the flat address space, which parsing has moved to the private one.
    fn had_flat_allocas(&self) -> bool;

    /// Refuses a module that calls an intrinsic of a later release.
    fn require_known_intrinsics(&self, source: &Source) -> Result<(), Rejection>;

    /// Declarations for the intrinsics that this text of the module calls without declaring them.
    fn missing_declarations(&self, text: &str) -> String;

    /// The module as text, after the workarounds have edited it.
    fn edited_text(&self) -> Vec<u8>;

    /// The module as data for the judge, with the defaults of this LLVM release.
    fn unit(&self, options: &Options, release: u32) -> Unit;
}

/// How the built-in compiler names steps and spells IR. An outside one does the same, so that ids and files carry over.
pub trait Conventions {
    /// The id of a run of a pass, given how many runs of it on this function came `earlier`.
    fn pass_id(&self, function: Option<&str>, name: &str, earlier: u32) -> Name;

    /// The name for a pass of which only the title is known.
    fn pass_name(&self, title: &str) -> Name;

    /// Whether a line of printed machine IR is an instruction.
    fn is_machine_instruction(&self, line: &str) -> bool;

    /// The subtarget that the triple in this IR text names, as triples do from LLVM 23 on.
    fn subtarget_in_triple(&self, text: &[u8]) -> Option<String>;

    /// The triple as LLVM 23 and later spell it for this subtarget, or as it is if they have no such spelling.
    fn newer_triple(&self, triple: &str, cpu: &str) -> String;

    /// IR text with its attributes as LLVM 23 and later spell them.
    fn newer_text(&self, text: Vec<u8>) -> Vec<u8>;
}
