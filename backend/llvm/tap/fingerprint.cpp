// Hashes all that a listing shows, in a small part of the time that printing takes. LLVM interns types, constants,
// attributes and metadata, so their addresses stand for their content. Instructions and blocks count by position.
#include "shared.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace gcndbg {
namespace {

// Where each block and instruction of a function stands. A region pass has the whole function hashed for each region,
// so this goes by LLVM's own numbers and not by a map.
class Positions {
  SmallVector<unsigned, 64> BlockByNumber;

public:
  explicit Positions(const Function &F) : BlockByNumber(F.getMaxBlockNumber()) {
    unsigned Blocks = 0;
    for (const BasicBlock &Block : F) {
      BlockByNumber[Block.getNumber()] = ++Blocks;
      // LLVM only compares these, and leaves gaps in them.
      unsigned Order = 0;
      for (const Instruction &I : Block)
        if (I.Order != ++Order)
          I.Order = Order;
    }
  }

  uint64_t of(const Value *V) const {
    auto *I = dyn_cast<Instruction>(V);
    const BasicBlock *Block = I ? I->getParent() : dyn_cast<BasicBlock>(V);
    if (!Block || Block->getNumber() >= BlockByNumber.size())
      return reinterpret_cast<uintptr_t>(V);
    return uint64_t(BlockByNumber[Block->getNumber()]) << 32 | (I ? I->Order : 0);
  }
};

struct Hasher {
  uint64_t State = 1;

  void mix(uint64_t Word) {
    __uint128_t Product = __uint128_t(State ^ Word) * 0x9e3779b97f4a7c15;
    State = (uint64_t(Product) ^ uint64_t(Product >> 64)) + 1;
  }
  void mix(const void *Address) { mix(reinterpret_cast<uintptr_t>(Address)); }
  void mix(StringRef Text) { mix(Text.empty() ? 0 : size_t(hash_value(Text))); }
  template <class... Parts> void add(Parts... Each) { (mix(Each), ...); }

  template <class Owner> void addMetadata(const Owner &O) {
    SmallVector<std::pair<unsigned, MDNode *>, 4> All;
    O.getAllMetadata(All);
    for (auto [Kind, Node] : All)
      add(Kind, Node);
  }

  void addGlobal(const GlobalValue &G) {
    add(G.getName(), G.getValueType(), G.getAddressSpace(), G.getLinkage(), G.getVisibility(), G.isDSOLocal(),
        unsigned(G.getUnnamedAddr()), G.getSection());
    for (const Value *Operand : G.operand_values())
      add(Operand);
    if (auto *Object = dyn_cast<GlobalObject>(&G)) {
      add(encode(Object->getAlign()), Object->getComdat());
      addMetadata(*Object);
    }
  }

  void addInstruction(const Instruction &I, const Positions &Position) {
    add(uint64_t(I.getOpcode()) << 32 | I.getRawSubclassOptionalData() << 16 | I.getSubclassDataFromValue(),
        I.getType());
    if (I.hasName())
      add(I.getName());
    for (const Value *Operand : I.operand_values())
      add(Position.of(Operand));
    if (I.hasMetadata())
      addMetadata(I);
    for (const DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
      add(Record.getVariable(), Record.getExpression());
      for (const Value *Location : Record.location_ops())
        add(Position.of(Location));
    }
    if (I.isAtomic())
      add(*getAtomicSyncScopeID(&I));
    if (auto *Call = dyn_cast<CallBase>(&I))
      add(Call->getAttributes().getRawPointer());
    else if (auto *Pointer = dyn_cast<GetElementPtrInst>(&I))
      add(Pointer->getSourceElementType());
    else if (auto *Alloca = dyn_cast<AllocaInst>(&I))
      add(Alloca->getAllocatedType());
    else if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I))
      add(Shuffle->getShuffleMaskForBitcode());
    else if (auto *Extract = dyn_cast<ExtractValueInst>(&I))
      add(size_t(hash_value(Extract->getIndices())));
    else if (auto *Insert = dyn_cast<InsertValueInst>(&I))
      add(size_t(hash_value(Insert->getIndices())));
    else if (auto *Phi = dyn_cast<PHINode>(&I))
      for (const BasicBlock *From : Phi->blocks())
        add(Position.of(From));
  }

  void addFunction(const Function &F) {
    addGlobal(F);
    add(F.getCallingConv(), F.getAttributes().getRawPointer());
    for (const Argument &Parameter : F.args())
      add(Parameter.getName());
    Positions Position(F);
    for (const BasicBlock &Block : F) {
      add(Block.getName());
      for (const Instruction &I : Block) {
        // With a state for each, the processor can work on several at once.
        Hasher Own;
        Own.addInstruction(I, Position);
        add(Own.State);
      }
    }
  }

  void addModule(const Module &M) {
    for (const Function &F : M)
      addFunction(F);
    for (const GlobalVariable &Variable : M.globals()) {
      addGlobal(Variable);
      add(Variable.isConstant(), Variable.isExternallyInitialized());
    }
    for (const GlobalAlias &Alias : M.aliases())
      addGlobal(Alias);
    for (const NamedMDNode &Named : M.named_metadata())
      for (const MDNode *Node : Named.operands())
        add(Node);
  }

  void addAccesses(ArrayRef<MachineMemOperand *> Accesses) {
    for (const MachineMemOperand *Access : Accesses) {
      const MachinePointerInfo &Pointer = Access->getPointerInfo();
      const AAMDNodes &Alias = Access->getAAInfo();
      add(Pointer.V.getOpaqueValue(), Pointer.Offset, Pointer.AddrSpace, Access->getFlags(), Access->getRanges(),
          Access->getBaseAlign().value(), Access->getMemoryType().getUniqueRAWLLTData(),
          unsigned(Access->getSuccessOrdering()), unsigned(Access->getFailureOrdering()), Access->getSyncScopeID(),
          Alias.TBAA, Alias.Scope, Alias.NoAlias);
    }
  }

  void addOperand(const MachineOperand &Operand, const MachineRegisterInfo &Registers) {
    if (Operand.isImm())
      return add(Operand.getImm());
    if (!Operand.isReg())
      return add(size_t(hash_value(Operand)));
    // The first word holds the kind, the subregister, every flag and the register.
    uint64_t Word;
    std::memcpy(&Word, &Operand, sizeof Word);
    add(Word);
    if (Register Used = Operand.getReg(); Used.isVirtual() && (Operand.isDef() || Operand.isUndef()))
      add(Registers.getRegClassOrRegBank(Used).getOpaqueValue(), Registers.getType(Used).getUniqueRAWLLTData());
  }

  void addMachineFunction(const MachineFunction &MF) {
    const MachineFrameInfo &Frame = MF.getFrameInfo();
    for (int Index = Frame.getObjectIndexBegin(); Index < Frame.getObjectIndexEnd(); ++Index) {
      const auto &Object = Frame.Objects[Index + Frame.getNumFixedObjects()];
      add(Object.Size, Object.SPOffset, Object.Alignment.value(), Object.StackID);
    }
    const MachineRegisterInfo &Registers = MF.getRegInfo();
    for (auto [Physical, Virtual] : Registers.liveins())
      add(Physical.id(), Virtual.id());
    for (const MachineBasicBlock &Block : MF) {
      add(Block.getNumber(), Block.getAlignment().value());
      for (auto Successor = Block.succ_begin(); Successor != Block.succ_end(); ++Successor)
        add((*Successor)->getNumber(), Block.getSuccProbability(Successor).getNumerator());
      for (const auto &LiveIn : Block.liveins_dbg())
        add(LiveIn.PhysReg.id(), LiveIn.LaneMask.getAsInteger());
      for (const MachineInstr &MI : Block.instrs()) {
        Hasher Own;
        Own.add(uint64_t(MI.getFlags()) << 32 | MI.getOpcode(), MI.getDebugLoc().getAsMDNode());
        for (const MachineOperand &Operand : MI.operands())
          Own.addOperand(Operand, Registers);
        Own.addAccesses(MI.memoperands());
        add(Own.State);
      }
    }
  }
};

} // namespace

uint64_t fingerprintOf(ArrayRef<MachineMemOperand *> Accesses) {
  Hasher Hash;
  Hash.addAccesses(Accesses);
  return Hash.State;
}

uint64_t fingerprint() {
  const Scope &Current = Scopes.back();
  Hasher Hash;
  if (Current.Machine) {
    MachineFunction *MF = Current.machineFunction();
    if (!MF)
      return 0;
    Hash.addMachineFunction(*MF);
  } else if (Current.Whole) {
    Hash.addModule(*Current.M);
  } else {
    for (Function *F : Current.functions())
      Hash.addFunction(*F);
  }
  return Hash.State;
}

} // namespace gcndbg
