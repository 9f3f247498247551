// What the files of the tap share with each other.
#pragma once

#include "gcndbg-llvm/src/tap.rs.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Support/raw_ostream.h"

namespace llvm {
class FunctionLoweringInfo;
class MachineModuleInfo;
class SDNode;
class SelectionDAG;
} // namespace llvm

namespace gcndbg {

// What a pass works on: the whole module, or some of its functions.
struct Scope {
  llvm::Module *M;
  bool Whole = false;
  bool Machine = false;
  // A pass may delete a function and give its name to a new one.
  llvm::SmallVector<std::pair<llvm::WeakVH, std::string>, 1> Members = {};

  void add(llvm::Function &F) { Members.emplace_back(&F, F.getName()); }
  llvm::SmallVector<llvm::Function *, 1> functions() const;
  // Null for an IR pass, before instruction selection, and once the function is freed.
  llvm::MachineFunction *machineFunction() const;
};

// The passes under way, innermost last.
inline std::vector<Scope> Scopes;
inline llvm::MachineModuleInfo *MachineModule;
// The DAG of the block being selected, if there is one.
inline llvm::SelectionDAG *Dag;
// The registers that the latest DAG's function starts with. Selection ends by dropping those that are no longer used.
inline std::vector<std::pair<llvm::MCRegister, llvm::Register>> LiveInsOfDag;
// The instruction that GlobalISel's combiner is trying, if there is one.
inline llvm::MachineInstr *Tried;
// The code that has been emitted so far.
inline llvm::SmallString<0> &Emitted = *new llvm::SmallString<0>;

// origins.cpp
// What a machine instruction was made for.
struct Purpose {
  const llvm::Instruction *I = nullptr;
  uint32_t NodeToken = 0;
};
std::string labelOf(const llvm::BasicBlock *Block);
llvm::StringRef labelOf(const llvm::Instruction *I);
void forgetBuiltInstructions();
void noteBuiltInstruction(const llvm::Instruction &I);
const llvm::Instruction *instructionOf(const llvm::SDNode *N);
void forgetMachineInstructions();
void noteMade(const llvm::MachineInstr &MI, Purpose For);
void notePhis(const llvm::FunctionLoweringInfo &Lowering);
void noteDeleted(const llvm::MachineInstr &MI);
Purpose purposeOf(const llvm::MachineInstr &MI);
bool isTag(const llvm::DILocation *Location);
uint32_t tagOf(const llvm::MachineInstr &MI);
inline llvm::StringRef originOf(const llvm::MachineInstr &MI) { return labelOf(purposeOf(MI).I); }

// machine.cpp
rust::String opcodeOf(const llvm::MachineInstr &MI);
RawAccess describe(const llvm::MachineMemOperand &Access);
RawDetail describeBits(const llvm::APInt &Bits);

// fingerprint.cpp
uint64_t fingerprintOf(llvm::ArrayRef<llvm::MachineMemOperand *> Accesses);

// Names in IR may be any bytes.
inline rust::String text(llvm::StringRef Text) {
  return Text.empty() ? rust::String() : rust::String::lossy(Text.data(), Text.size());
}

inline rust::Vec<uint8_t> bytes(llvm::ArrayRef<char> Bytes) {
  rust::Vec<uint8_t> Copy;
  Copy.reserve(Bytes.size());
  std::memcpy(Copy.data(), Bytes.data(), Bytes.size());
  Copy.set_len(Bytes.size());
  return Copy;
}

inline llvm::StringRef ref(rust::Str Text) { return {Text.data(), Text.size()}; }

template <class Printer> rust::String printed(Printer Print) {
  llvm::SmallString<128> Buffer;
  llvm::raw_svector_ostream Out(Buffer);
  Print(Out);
  return text(Buffer);
}

inline RawDetail detail(RawKind Kind, std::initializer_list<int64_t> Numbers = {}, rust::String Name = {}) {
  return {Kind, std::move(Name), Numbers, {}, {}};
}

} // namespace gcndbg
