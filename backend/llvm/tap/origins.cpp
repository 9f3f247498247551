// Leads from blocks, instructions, nodes and machine instructions back to their names in the user's input.
#include "shared.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/ValueMap.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace gcndbg {
namespace {

// How far to look from a new instruction for the one of the input that it helps to compute.
constexpr unsigned Lookahead = 64;

// What the input calls each argument, block and instruction. The map follows a value that is replaced, and forgets one
// that is deleted.
auto &InputNames = *new ValueMap<const Value *, StringRef>;
// The instructions of the current DAG, in the order of its building.
std::vector<const Instruction *> Built;
// The machine instructions that a selector or a combine made, and what for.
DenseMap<const MachineInstr *, StringRef> MachineOrigins;

} // namespace

StringRef labelOf(const Instruction *I) {
  for (unsigned Left = Lookahead; I && Left; --Left) {
    if (StringRef Label = InputNames.lookup(I); !Label.empty())
      return Label;
    I = I->use_empty() ? I->getNextNode() : I->user_back();
  }
  return "";
}

void remember_names(Module *M) {
  StringSaver Saver(*new BumpPtrAllocator);
  for (Function &F : *M) {
    unsigned Unnamed = 0, Position = 0;
    auto Remember = [&](const Value &V) {
      InputNames[&V] = V.getType()->isVoidTy() ? Saver.save("i" + Twine(Position))
                       : V.hasName()           ? Saver.save("%" + V.getName())
                                               : Saver.save("%" + Twine(Unnamed++));
    };
    for_each(F.args(), Remember);
    for (BasicBlock &Block : F) {
      Remember(Block);
      for (Instruction &I : Block) {
        Remember(I);
        ++Position;
      }
    }
  }
}

std::string labelOf(const BasicBlock *Block) {
  if (StringRef Label = InputNames.lookup(Block); !Label.empty())
    return Label.str();
  return Block && Block->hasName() ? "%" + Block->getName().str() : "block";
}

rust::String origin_of(const Value *I) { return text(labelOf(cast<Instruction>(I))); }

void forgetBuiltInstructions() { Built.clear(); }

void noteBuiltInstruction(const Instruction &I) { Built.push_back(&I); }

// SelectionDAGBuilder gives order 1 to the arguments, and counts on from there.
const Instruction *builtInstruction(unsigned Order) { return Order - 2 < Built.size() ? Built[Order - 2] : nullptr; }

rust::String origin_at(uint32_t Order) { return text(labelOf(builtInstruction(Order))); }

rust::String instruction_being_built() {
  return Built.empty() ? "" : printed([](raw_ostream &Out) { Built.back()->print(Out); });
}

void forgetMachineOrigins() { MachineOrigins.clear(); }

void noteMachineOrigin(const MachineInstr &MI, StringRef Origin) {
  if (Origin.empty())
    MachineOrigins.erase(&MI);
  else
    MachineOrigins[&MI] = Origin;
}

StringRef originOf(const MachineInstr &MI) { return MachineOrigins.lookup(&MI); }

} // namespace gcndbg
