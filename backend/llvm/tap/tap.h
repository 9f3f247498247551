// What Rust calls. src/tap.rs declares the same functions, with their comments, and cxx checks that the two agree.
#pragma once

#include "rust/cxx.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
class Value;
} // namespace llvm

namespace gcndbg {

struct AnalysisRun;
struct Assembled;
struct Demangled;
struct GenericInstruction;
struct Listing;
struct NodeState;
struct Numbered;
struct OperationWords;
struct PrintedNode;
struct RawDetail;
struct RawFeature;
struct RawFunction;
struct RawOperandForm;
struct RawLoweredInstruction;
struct RawSignature;
struct RawSurroundings;
struct RawTarget;
struct RawValue;
struct TaggedFunction;

bool initialize(rust::Slice<const rust::String> Flags);
llvm::Module *parse(llvm::LLVMContext *Context, rust::Str Name, rust::Slice<const uint8_t> Bytes, rust::Str Triple,
                    rust::String &Complaint);
rust::String finish_parsing(llvm::Module *M);
rust::String bitcode_producer(rust::Slice<const uint8_t> Bytes);
rust::Vec<rust::String> subtargets(const llvm::Module *M);
rust::Vec<RawFeature> subtarget_features(const llvm::Module *M, rust::Str Cpu);
llvm::TargetMachine *create_machine(llvm::Module *M, rust::Str Cpu, rust::Str Attributes, uint8_t OptLevel);
rust::Vec<rust::String> features(const llvm::TargetMachine *Machine, const llvm::Value *Function);
bool contracts_everywhere(const llvm::TargetMachine *Machine);
bool is_legacy_pipeline(llvm::TargetMachine *Machine, rust::Str Names);
void run_legacy_passes(llvm::Module *M, llvm::TargetMachine *Machine, rust::Str Names);
rust::String registered_pass_name(rust::Str Title);
rust::Vec<uint8_t> generate_code(llvm::Module *M, llvm::TargetMachine *Machine, bool Object);
Demangled demangle(rust::Str Symbol);

Assembled assemble(rust::Str Triple, rust::Str Cpu, rust::Str Features, rust::Str Text);

void install_dag_hooks();
void install_translator_hook();
bool install_legalizer_hooks();
void install_printer_hook();
AnalysisRun analysis_under_way();

uint64_t fingerprint();
Listing listing();
llvm::Module *current_module();
bool has_machine_function();
rust::String emitted();
rust::String verify();

rust::Vec<rust::String> attributes_of(const llvm::Value *FunctionOrCall, uint32_t Index);
OperationWords operation_words(const llvm::Value *InstructionOrExpression);
rust::Vec<int64_t> constant_bits(const llvm::Value *IntegerOrFloat);
rust::String intrinsic_name(const llvm::Value *Function);
rust::String global_number(const llvm::Value *Unnamed);
rust::String metadata_kind(const llvm::Value *Owner, uint32_t Kind);
void drop_flags(llvm::Value *Instruction);

void remember_names(llvm::Module *M);
rust::String origin_of(const llvm::Value *Instruction);
rust::String origin_at(uint32_t Order);
rust::String instruction_being_built();
TaggedFunction tag_instructions();

void all_nodes(rust::Vec<size_t> &Nodes);
RawValue root();
NodeState read_node(size_t Node, rust::Vec<RawValue> &Operands);
uint32_t node_order(size_t Node);
void node_users(size_t Node, rust::Vec<size_t> &Users);
rust::String node_name(size_t Node);
rust::Vec<rust::String> node_types(size_t Node);
bool node_is_legal(size_t Node);
int32_t dag_block();
RawDetail node_detail(size_t Node);
PrintedNode print_node(size_t Node);

RawFunction machine_function();
RawSurroundings surroundings();
GenericInstruction generic_instruction();

RawTarget current_target();
rust::Vec<Numbered> subregisters(RawTarget For);
rust::Vec<Numbered> target_flags(RawTarget For);
RawSignature signature_of(RawTarget For, rust::Str Opcode);
RawLoweredInstruction lower_instruction(RawTarget For, rust::Str Opcode, rust::Slice<const RawOperandForm> Slots,
                                        bool WithResults);

} // namespace gcndbg
