//! What this crate needs from the worker process that it runs in.

use std::collections::HashMap;

use gcndbg_driver::protocol::{Event, Job, Rejection, Target};
use gcndbg_passes::ir::{Module, Unit};
use gcndbg_passes::runnable::{InstructionForm, LoweredInstruction};
use gcndbg_passes::{Name, Options, Pass, Source};

/// The worker: the LLVM that it links, and its connection to the debugger.
pub trait Host {
    fn conventions(&self) -> &dyn Conventions;

    /// The major version of the linked LLVM.
    fn release(&self) -> u32;

    /// Parses the user's module, and finds the target that the options and the module choose.
    fn parse(&self, source: &Source, options: &Options) -> Result<(Box<dyn ParsedModule + '_>, Target), Rejection>;

    /// Parses an IR dump that the outside llc has printed. Of its kernels, only this one is kept.
    fn parse_dump(&self, text: &str, kernel: &Name) -> Result<Module, Rejection>;

    /// Compiles a module with the linked LLVM. A worker can do that once.
    fn compile(&self, text: &str, target: &Target, job: &Job) -> Result<Compiled, Rejection>;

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

/// What the linked LLVM has made of a module.
pub struct Compiled {
    pub assembly: String,
    /// The bytes of each variable.
    pub sizes: HashMap<Name, u64>,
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

    /// The linked LLVM's instructions for this function's subtarget. Nothing if the module defines no function.
    fn instructions(&self, function: &str) -> Option<Box<dyn InstructionSet + '_>>;

    /// The module as data for the judge, with the defaults of this LLVM release.
    fn unit(&self, options: &Options, release: u32) -> Unit;
}

/// What the linked LLVM knows of one subtarget's machine instructions. It spells those of other releases too.
pub trait InstructionSet {
    /// See [`Runnable::subregisters`](gcndbg_passes::runnable::Runnable::subregisters).
    fn subregisters(&self) -> Vec<(Name, u32, u32)>;

    /// The name of each flag that a symbol's operand can have, by its number.
    fn target_flags(&self) -> HashMap<u32, Name>;

    /// Nothing for an opcode that it lacks.
    fn signature(&self, opcode: &str) -> Option<Signature>;

    /// The form must fit the opcode's signature.
    fn lower(&self, form: &InstructionForm) -> LoweredInstruction;
}

/// An opcode's explicit operands.
#[derive(Debug, Clone)]
pub struct Signature {
    pub results: usize,
    /// Those after the results.
    pub operands: Vec<Slot>,
    /// The registers that it writes besides.
    pub implicit_results: Vec<Name>,
}

/// What may stand as an operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Register,
    /// A register or a constant.
    Source,
    /// A modifier, an offset or the like.
    Immediate,
}

/// How the built-in compiler names steps and spells IR. An outside one does the same, so that ids and files carry over.
pub trait Conventions {
    /// The id of a run of a pass, given how many runs of it on this function came `earlier`.
    fn pass_id(&self, pass: &Pass, earlier: u32) -> Name;

    /// The part of an id for a block or a phase, given how many of this name came `earlier`.
    fn place(&self, name: &str, earlier: u32) -> Name;

    /// The part of an id for a rewrite, given how many nodes of its opcode and how many rewrites of its node came before.
    fn rewrite_place(&self, opcode: &str, earlier_nodes: u32, earlier_rewrites: u32) -> Name;

    /// The name for a pass of which only the title is known.
    fn pass_name(&self, title: &str) -> Name;

    /// The width and the bits of each float literal in IR text of any release.
    fn float_literals(&self, text: &str) -> Vec<(u32, u64)>;

    /// The subtarget that the triple in this IR text names, as triples do from LLVM 23 on.
    fn subtarget_in_triple(&self, text: &[u8]) -> Option<String>;

    /// The triple as LLVM 23 and later spell it for this subtarget, or as it is if they have no such spelling.
    fn newer_triple(&self, triple: &str, cpu: &str) -> String;

    /// IR text with its attributes and named barriers as LLVM 23 and later spell them.
    fn newer_text(&self, text: Vec<u8>) -> Vec<u8>;
}

/// The linked LLVM, with the user's module if it can read that.
#[derive(Clone, Copy)]
pub(crate) struct Linked<'a> {
    pub host: &'a dyn Host,
    pub module: Option<&'a dyn ParsedModule>,
    /// The major version of the compiler whose output is read. A log does not tell.
    pub foreign_release: Option<u32>,
}

impl<'a> Linked<'a> {
    pub fn conventions(self) -> &'a dyn Conventions {
        self.host.conventions()
    }

    pub fn instructions(self, function: &str) -> Result<Box<dyn InstructionSet + 'a>, String> {
        let instructions = self.module.and_then(|module| module.instructions(function));
        instructions.ok_or("the built-in LLVM cannot read this module".into())
    }
}
