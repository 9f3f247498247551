// Leads from blocks, instructions, nodes and machine instructions back to their names in the user's input.
#include "shared.h"

#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/SelectionDAGNodes.h"
#include "llvm/IR/DIBuilder.h"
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

struct Known {
  Purpose For;
  uint32_t Tag = 0;
  // As last reported.
  unsigned Opcode = ~0u;
};
DenseMap<const MachineInstr *, Known> MachineInstructions;
uint32_t LastTag;
// A tag travels as a line number past those of any real file.
constexpr unsigned TagLines = 1u << 30;

// SelectionDAGBuilder gives order 1 to the arguments, and counts on from there.
const Instruction *builtInstruction(unsigned Order) { return Order - 2 < Built.size() ? Built[Order - 2] : nullptr; }

rust::String sourceOf(const Instruction *I) {
  const DILocation *At = I ? I->getDebugLoc().get() : nullptr;
  if (!At || !At->getLine())
    return "";
  return text((At->getFilename() + ":" + Twine(At->getLine()) + ":" + Twine(At->getColumn())).str());
}

// The register allocator's copies and spills have no location. They stand for the value that they move.
uint32_t tagOfMovedValue(const MachineInstr &MI) {
  if (!MI.isCopy() && none_of(MI.operands(), [](const MachineOperand &Operand) { return Operand.isFI(); }))
    return 0;
  const MachineRegisterInfo &Registers = MI.getMF()->getRegInfo();
  for (const MachineOperand &Operand : reverse(MI.operands()))
    if (Operand.isReg() && Operand.getReg().isVirtual())
      for (const MachineOperand &Other : Registers.reg_nodbg_operands(Operand.getReg()))
        if (uint32_t Tag = Other.isDef() == Operand.isDef() ? 0 : tagOf(*Other.getParent()))
          return Tag;
  return 0;
}

// The scope stays, because the writing of debug information relies on it.
void putTag(MachineInstr &MI, uint32_t Tag) {
  const DILocation *Old = MI.getDebugLoc().get();
  if (MI.isDebugInstr() || (Old && Old->getLine() == TagLines + Tag))
    return;
  Function &F = MI.getMF()->getFunction();
  static DISubprogram *Nowhere = DIBuilder(*F.getParent()).createFunction(nullptr, "", "", nullptr, 0, nullptr, 0);
  DILocalScope *In = Old ? Old->getScope() : F.getSubprogram() ? F.getSubprogram() : Nowhere;
  MI.setDebugLoc(DILocation::get(F.getContext(), TagLines + Tag, 0, In, Old ? Old->getInlinedAt() : nullptr));
}

} // namespace

// A new instruction counts as part of the one that it helps to compute or, failing that, of what it is computed from.
StringRef labelOf(const Instruction *I) {
  auto Search = [Start = I](auto Next) {
    const Instruction *At = Start;
    for (unsigned Left = Lookahead; At && Left; At = Next(*At), --Left)
      if (StringRef Label = InputNames.lookup(At); !Label.empty())
        return Label;
    return StringRef();
  };
  StringRef Label = Search([](const Instruction &At) { return At.use_empty() ? At.getNextNode() : At.user_back(); });
  return !Label.empty() ? Label : Search([](const Instruction &At) {
    auto Operand = find_if(At.operand_values(), IsaPred<Instruction>);
    return Operand == At.value_op_end() ? nullptr : cast<Instruction>(*Operand);
  });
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

// A constant or an argument stems from no instruction, so it counts as part of its user.
const Instruction *instructionOf(const SDNode *N) {
  for (unsigned Left = Lookahead; Left && !builtInstruction(N->getIROrder()) && !N->use_empty(); --Left)
    N = *N->user_begin();
  return builtInstruction(N->getIROrder());
}

rust::String origin_at(uint32_t Order) { return text(labelOf(builtInstruction(Order))); }

rust::String instruction_being_built() {
  return Built.empty() ? "" : printed([](raw_ostream &Out) { Built.back()->print(Out); });
}

void forgetMachineInstructions() { MachineInstructions.clear(); }

void noteMade(const MachineInstr &MI, Purpose For) {
  if (For.I || For.NodeToken)
    MachineInstructions[&MI] = {For};
}

void noteDeleted(const MachineInstr &MI) { MachineInstructions.erase(&MI); }

Purpose purposeOf(const MachineInstr &MI) { return MachineInstructions.lookup(&MI).For; }

uint32_t tagOf(const MachineInstr &MI) { return MachineInstructions.lookup(&MI).Tag; }

bool isTag(const DILocation *Location) { return LastTag && Location && Location->getLine() > TagLines; }

// They are made before any DAG is, one for each register of each phi.
void notePhis(const FunctionLoweringInfo &Lowering) {
  const BasicBlock *Block = Lowering.MBB->getBasicBlock();
  if (!Block)
    return;
  DenseMap<Register, const Instruction *> FirstRegisters;
  for (const PHINode &Phi : Block->phis())
    FirstRegisters[Lowering.ValueMap.lookup(&Phi)] = &Phi;
  const Instruction *Phi = nullptr;
  for (const MachineInstr &MI : Lowering.MBB->phis())
    noteMade(MI, {Phi = FirstRegisters.lookup_or(MI.getOperand(0).getReg(), Phi)});
}

TaggedFunction tag_instructions() {
  MachineFunction *MF = Scopes.back().machineFunction();
  if (!MF)
    return {};
  TaggedFunction All{text(MF->getName()), {}};
  for (MachineBasicBlock &Block : *MF)
    for (MachineInstr &MI : Block.instrs()) {
      Known &Own = MachineInstructions[&MI];
      Tagged Each{Own.Tag, {}, 0, 0, {}, {}};
      if (!Own.Tag) {
        uint32_t Parent = isTag(MI.getDebugLoc()) ? MI.getDebugLoc().getLine() - TagLines
                          : Own.For.I             ? 0
                                                  : tagOfMovedValue(MI);
        Own.Tag = ++LastTag;
        Each = {Own.Tag, {}, Parent, Own.For.NodeToken, text(labelOf(Own.For.I)), sourceOf(Own.For.I)};
      }
      if (std::exchange(Own.Opcode, MI.getOpcode()) != MI.getOpcode())
        Each.new_opcode = opcodeOf(MI);
      putTag(MI, Own.Tag);
      All.instructions.push_back(std::move(Each));
    }
  return All;
}

} // namespace gcndbg
