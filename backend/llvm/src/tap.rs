//! The boundary with the C++ in `tap/`, which reaches what LLVM's C API cannot. It reports and obeys; every decision is
//! made on this side.
//!
//! Nodes cross as addresses, because LLVM frees and reuses them between calls. Only an address that was reported since
//! the current DAG began may be read: the DAG's allocator keeps that memory until the DAG ends.

#![allow(unsafe_code, reason = "this is the boundary with LLVM")]
#![allow(clippy::missing_safety_doc, reason = "cxx does not carry the comments over")]

pub use bridge::*;

use crate::binary::redirect_calls;
use crate::recorder::hooks::*;

#[cxx::bridge(namespace = "gcndbg")]
mod bridge {
    struct PassRun {
        name: String,
        title: String,
        /// The function's name, when `has_function`.
        function: String,
        has_function: bool,
        /// The header block of the loop or region, where the pass runs on one.
        unit: String,
        machine: bool,
        middle_end: bool,
        /// Equal for runs that see the same content, and 0 where that is not known.
        scope: usize,
    }

    struct AnalysisRun {
        name: String,
        function: String,
    }

    /// `gcndbg_passes::Phase`, again: cxx shares only the enums that its bridge declares.
    enum RawPhase {
        Build,
        Combine1,
        LegalizeTypes,
        CombineAfterTypes,
        LegalizeVectors,
        CombineAfterVectors,
        Legalize,
        Combine2,
        Select,
        Schedule,
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    struct RawValue {
        node: usize,
        result: u32,
    }

    /// All of a node that can change, apart from its operands. It is cheap to read and to compare.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct NodeState {
        deleted: bool,
        divergent: bool,
        /// Negative for a machine instruction.
        opcode: i32,
        flags: u32,
        /// The address of the list of types, which LLVM interns.
        types: usize,
        /// A hash of the memory operands.
        memory: u64,
    }

    #[derive(Default)]
    struct RawAccess {
        loads: bool,
        stores: bool,
        is_volatile: bool,
        invariant: bool,
        address_space: u32,
        /// Negative when it is not known.
        bytes: i64,
        align: u64,
        offset: i64,
        ordering: String,
        range_bounds: Vec<u64>,
    }

    /// What the `name` and `numbers` of a node's detail or a machine operand hold.
    enum RawKind {
        None,
        Bits,
        Immediate,
        Register,
        /// The offset and the target flags.
        Global,
        FrameIndex,
        Block,
        Type,
        Mask,
        AddressSpaces,
        Align,
        /// The type in memory, and LLVM's `LoadExtType`.
        Memory,
    }

    struct RawDetail {
        kind: RawKind,
        name: String,
        numbers: Vec<i64>,
        accesses: Vec<RawAccess>,
        /// How LLVM prints it.
        text: String,
    }

    struct RawOperand {
        detail: RawDetail,
        subregister: String,
        register_class: String,
        defined: bool,
        implicit: bool,
        undef: bool,
        last: bool,
    }

    struct RawInstruction {
        opcode: String,
        operands: Vec<RawOperand>,
        /// The names of `gcndbg_passes::Flags`.
        flags: Vec<String>,
        accesses: Vec<RawAccess>,
        bundled: bool,
        generic: bool,
        origin: String,
    }

    struct RawBlock {
        number: i32,
        successors: Vec<i32>,
        live_ins: Vec<String>,
        instructions: Vec<RawInstruction>,
    }

    struct RawStackObject {
        index: i32,
        bytes: i64,
        align: u64,
        offset: i64,
    }

    struct RawFunction {
        name: String,
        stack: Vec<RawStackObject>,
        blocks: Vec<RawBlock>,
    }

    struct Numbered {
        name: String,
        first: i64,
        second: i64,
    }

    /// The fields of `gcndbg_passes::runnable::Runnable`, with their numbers in order.
    struct RawSurroundings {
        registers: Vec<Numbered>,
        live_ins: Vec<Numbered>,
        local_offsets: Vec<Numbered>,
        addresses: Vec<Numbered>,
        /// What the target keeps for the function, as YAML.
        target_info: String,
    }

    /// The subtarget that a target machine has for a function.
    #[derive(Clone, Copy)]
    struct RawTarget {
        machine: *const TargetMachine,
        function: *const Value,
    }

    /// An opcode's explicit operands, the results first.
    struct RawSignature {
        is_known: bool,
        results: usize,
        operands: Vec<RawSlot>,
        implicit_results: Vec<String>,
    }

    struct RawSlot {
        takes_register: bool,
        takes_immediate: bool,
    }

    /// A register if it has a name, and otherwise an immediate.
    struct RawOperandForm {
        is_value: bool,
        name: String,
        immediate: i64,
    }

    struct RawLoweredInstruction {
        text: String,
        placeholders: Vec<String>,
        results: usize,
        implicit_results: Vec<String>,
    }

    /// A generic instruction that GlobalISel's combiner is about to try.
    struct GenericInstruction {
        opcode: String,
        /// Its first register, as in `%7`.
        register_name: String,
        defines: bool,
        block: String,
        origin: String,
    }

    /// The parts of an IR operation that LLVM has words for.
    struct OperationWords {
        opcode: String,
        flags: String,
        /// A comparison's predicate, or an `atomicrmw`'s operation.
        variant: String,
        ordering: String,
        scope: String,
        /// The address spaces that `!mmra` narrows a fence to.
        synchronizes: Vec<String>,
    }

    struct PrintedNode {
        opcode: String,
        types: String,
        details: String,
    }

    struct Listing {
        text: String,
        machine: bool,
        instructions: Vec<ListedInstruction>,
    }

    struct ListedInstruction {
        /// Known only for IR.
        line: usize,
        function: String,
        origin: String,
    }

    struct TaggedFunction {
        name: String,
        instructions: Vec<Tagged>,
    }

    /// Tags are given in order, from 1. All but `tag` and `new_opcode` are filled in only when a tag is first given.
    struct Tagged {
        tag: u32,
        /// Empty unless it differs from the last time.
        new_opcode: String,
        parent: u32,
        /// What `on_node_scheduled` returned.
        node: u32,
        origin: String,
        source: String,
    }

    struct RawFeature {
        name: String,
        present: bool,
    }

    struct Assembled {
        /// An ELF file, unless there are errors.
        object: Vec<u8>,
        errors: Vec<AssemblerError>,
    }

    struct AssemblerError {
        /// Counted from 1. It is 0 for an error that has no line.
        line: usize,
        message: String,
    }

    struct Demangled {
        context: String,
        name: String,
    }

    extern "Rust" {
        fn on_pass_begin(run: PassRun);
        /// `number` is the one that `-opt-bisect` gives this run.
        fn on_pass_gate(number: u64) -> bool;
        fn on_pass_end();
        /// A pass that is no step says that it changed something.
        fn on_unlisted_change();

        /// Returns whether the nodes of this DAG are to be reported.
        fn on_dag_begin(block: String) -> bool;
        fn on_dag_end();
        fn on_phase_begin(phase: RawPhase);
        fn on_phase_end();
        fn on_combine_visit(node: usize) -> bool;
        fn on_target_hook(entering: bool, had_result: bool);
        /// The operation legalizer or the selector turns to a node.
        fn on_node_visit(node: usize, selecting: bool);
        fn on_visits_end();
        /// The type or vector legalizer turns to a node, or has finished when it is 0.
        fn on_focus(node: usize);
        fn on_node_inserted(node: usize);
        fn on_node_deleted(node: usize);
        fn on_node_updated(node: usize);
        fn on_node_edited(node: usize);
        fn on_node_reused(node: usize);
        /// Returns a token for the instructions that are emitted for the node, or 0.
        fn on_node_scheduled(node: usize) -> u32;
        fn on_instruction_printed(tag: u32, offset: usize);
        fn on_replace(from: RawValue, to: RawValue);

        /// `key` stays the same for one instruction, and differs from that of any other that exists.
        fn on_generic_try(key: u64) -> bool;
        fn on_generic_edit();
        fn on_generic_tried(applied: bool, rule_number: u32);

        fn on_diagnostic(text: String, error: bool);
        fn on_fatal_error(text: String);

        /// Makes `caller` call `hook` in place of `callee`, and returns the callee's address, or 0.
        fn redirect_calls(caller: &str, callee: &str, hook: usize) -> usize;
    }

    unsafe extern "C++" {
        include!("gcndbg-llvm/tap/tap.h");

        #[namespace = "llvm"]
        type LLVMContext;
        #[namespace = "llvm"]
        type Module;
        #[namespace = "llvm"]
        type TargetMachine;
        #[namespace = "llvm"]
        type Value;

        // driver.cpp
        /// On a bad flag, it says why on standard error and returns false.
        fn initialize(flags: &[String]) -> bool;
        /// Returns null with a complaint, or a module that has not been verified.
        unsafe fn parse(
            context: *mut LLVMContext,
            name: &str,
            bytes: &[u8],
            triple: &str,
            complaint: &mut String,
        ) -> *mut Module;
        /// Returns the verifier's complaint, if any. Like llc, it strips debug information that is broken or too old.
        unsafe fn finish_parsing(module: *mut Module) -> String;
        /// As in `LLVM24.0.0git`. Empty for text.
        fn bitcode_producer(bytes: &[u8]) -> String;
        unsafe fn subtargets(module: *const Module) -> Vec<String>;
        unsafe fn subtarget_features(module: *const Module, cpu: &str) -> Vec<RawFeature>;
        unsafe fn create_machine(module: *mut Module, cpu: &str, features: &str, opt_level: u8) -> *mut TargetMachine;
        unsafe fn features(machine: *const TargetMachine, function: *const Value) -> Vec<String>;
        unsafe fn contracts_everywhere(machine: *const TargetMachine) -> bool;
        /// Whether this is a list of IR passes that only the legacy pass manager can run.
        unsafe fn is_legacy_pipeline(machine: *mut TargetMachine, names: &str) -> bool;
        /// Runs such a list, as opt does when each name is a flag.
        unsafe fn run_legacy_passes(module: *mut Module, machine: *mut TargetMachine, names: &str);
        /// The name of the legacy pass that is registered with this title. Empty if there is none.
        fn registered_pass_name(title: &str) -> String;
        unsafe fn generate_code(module: *mut Module, machine: *mut TargetMachine, object: bool) -> Vec<u8>;
        fn demangle(symbol: &str) -> Demangled;

        // assembler.cpp
        fn assemble(triple: &str, cpu: &str, features: &str, text: &str) -> Assembled;

        // hooks/
        fn install_dag_hooks();
        fn install_translator_hook();
        /// Returns whether the legalizers could be reached.
        fn install_legalizer_hooks() -> bool;
        fn install_printer_hook();
        fn analysis_under_way() -> AnalysisRun;

        // scope.cpp and fingerprint.cpp: what the innermost pass works on.
        /// 0 when the pass has freed it.
        fn fingerprint() -> u64;
        fn listing() -> Listing;
        fn current_module() -> *mut Module;
        fn has_machine_function() -> bool;
        fn emitted() -> String;
        /// What LLVM's verifier has to say, if anything.
        fn verify() -> String;

        // ir.cpp
        unsafe fn attributes_of(function_or_call: *const Value, index: u32) -> Vec<String>;
        unsafe fn operation_words(instruction_or_expression: *const Value) -> OperationWords;
        unsafe fn constant_bits(integer_or_float: *const Value) -> Vec<i64>;
        /// Empty for a function that is no intrinsic.
        unsafe fn intrinsic_name(function: *const Value) -> String;
        unsafe fn global_number(unnamed: *const Value) -> String;
        unsafe fn metadata_kind(owner: *const Value, kind: u32) -> String;
        /// All fast-math flags, or else those that can give poison.
        unsafe fn drop_flags(instruction: *mut Value);

        // origins.cpp
        unsafe fn remember_names(module: *mut Module);
        unsafe fn origin_of(instruction: *const Value) -> String;
        fn origin_at(order: u32) -> String;
        fn instruction_being_built() -> String;
        /// Empty unless the innermost pass has a machine function.
        fn tag_instructions() -> TaggedFunction;

        // nodes.cpp
        fn all_nodes(nodes: &mut Vec<usize>);
        fn root() -> RawValue;
        unsafe fn read_node(node: usize, operands: &mut Vec<RawValue>) -> NodeState;
        unsafe fn node_order(node: usize) -> u32;
        unsafe fn node_users(node: usize, users: &mut Vec<usize>);
        unsafe fn node_name(node: usize) -> String;
        unsafe fn node_types(node: usize) -> Vec<String>;
        unsafe fn node_is_legal(node: usize) -> bool;
        fn dag_block() -> i32;
        unsafe fn node_detail(node: usize) -> RawDetail;
        unsafe fn print_node(node: usize) -> PrintedNode;

        // machine.cpp
        fn machine_function() -> RawFunction;
        fn surroundings() -> RawSurroundings;
        /// Only inside `on_generic_try`.
        fn generic_instruction() -> GenericInstruction;

        // lowering.cpp
        /// That of the machine function which the innermost pass works on.
        fn current_target() -> RawTarget;
        /// Each index's name, first bit and width.
        unsafe fn subregisters(target: RawTarget) -> Vec<Numbered>;
        unsafe fn target_flags(target: RawTarget) -> Vec<Numbered>;
        unsafe fn signature_of(target: RawTarget, opcode: &str) -> RawSignature;
        /// Without `with_results`, the slots begin after the results.
        unsafe fn lower_instruction(
            target: RawTarget,
            opcode: &str,
            slots: &[RawOperandForm],
            with_results: bool,
        ) -> RawLoweredInstruction;
    }
}
