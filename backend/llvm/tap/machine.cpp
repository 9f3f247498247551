// Reads machine IR.
#include "shared.h"

#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/AMDGPUAddrSpace.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// Gives a variable's place in LDS, and chooses one if lowering has not yet. The target's private headers are not
// installed.
unsigned allocateLDSGlobal(const MachineFunctionInfo *, const DataLayout &, const GlobalVariable &, Align) __asm__(
    "_ZN4llvm21AMDGPUMachineFunction17allocateLDSGlobalERKNS_10DataLayoutERKNS_14GlobalVariableENS_5AlignE");

namespace gcndbg {
namespace {

constexpr std::pair<MachineInstr::MIFlag, const char *> FlagNames[] = {
    {MachineInstr::NoUWrap, "NUW"},       {MachineInstr::NoSWrap, "NSW"},
    {MachineInstr::IsExact, "EXACT"},     {MachineInstr::Disjoint, "DISJOINT"},
    {MachineInstr::SameSign, "SAMESIGN"}, {MachineInstr::InBounds, "INBOUNDS"},
    {MachineInstr::NonNeg, "NNEG"},       {MachineInstr::FmNoNans, "NNAN"},
    {MachineInstr::FmNoInfs, "NINF"},     {MachineInstr::FmNsz, "NSZ"},
    {MachineInstr::FmArcp, "ARCP"},       {MachineInstr::FmContract, "CONTRACT"},
    {MachineInstr::FmAfn, "AFN"},         {MachineInstr::FmReassoc, "REASSOC"},
    {MachineInstr::NoUSWrap, "NUSW"},     {MachineInstr::NoFPExcept, "NOFPEXCEPT"},
};

bool isUsedIn(const Value &V, const Function &F) {
  return any_of(V.users(), [&](const User *U) {
    return isa<Instruction>(U) ? cast<Instruction>(U)->getFunction() == &F : isa<ConstantExpr>(U) && isUsedIn(*U, F);
  });
}

rust::String nameOf(Register Reg, const MachineFunction &MF) {
  return printed([&](raw_ostream &Out) { Out << printReg(Reg, MF.getSubtarget().getRegisterInfo()); });
}

rust::String classOf(Register Reg, const MachineFunction &MF) {
  return printed([&](raw_ostream &Out) {
    const MachineRegisterInfo &Info = MF.getRegInfo();
    LLT Type = Info.getType(Reg);
    if (Type.isValid() || Info.getRegClassOrRegBank(Reg))
      Out << printRegClassOrBank(Reg, Info, MF.getSubtarget().getRegisterInfo());
    if (Type.isValid())
      Out << '(' << Type << ')';
  });
}

RawDetail describeValue(const MachineOperand &Operand, const MachineFunction &MF) {
  switch (Operand.getType()) {
  case MachineOperand::MO_Register:
    return detail(RawKind::Register, {}, nameOf(Operand.getReg(), MF));
  case MachineOperand::MO_Immediate:
    return detail(RawKind::Immediate, {Operand.getImm()});
  case MachineOperand::MO_CImmediate:
    return describeBits(Operand.getCImm()->getValue());
  case MachineOperand::MO_FPImmediate:
    return describeBits(Operand.getFPImm()->getValueAPF().bitcastToAPInt());
  case MachineOperand::MO_MachineBasicBlock:
    return detail(RawKind::Block, {Operand.getMBB()->getNumber()});
  case MachineOperand::MO_FrameIndex:
    return detail(RawKind::FrameIndex, {Operand.getIndex()});
  case MachineOperand::MO_GlobalAddress:
    return detail(RawKind::Global, {Operand.getOffset(), Operand.getTargetFlags()},
                  text(Operand.getGlobal()->getName()));
  default:
    RawDetail Detail = detail(RawKind::None);
    Detail.text = printed([&](raw_ostream &Out) { Operand.print(Out, MF.getSubtarget().getRegisterInfo()); });
    return Detail;
  }
}

RawOperand describe(const MachineOperand &Operand, const MachineFunction &MF) {
  RawOperand Raw{describeValue(Operand, MF), {}, {}, false, false, false, false};
  if (!Operand.isReg())
    return Raw;
  const TargetRegisterInfo *Names = MF.getSubtarget().getRegisterInfo();
  if (Operand.getSubReg())
    Raw.subregister = Names->getSubRegIndexName(Operand.getSubReg());
  if (Register Reg = Operand.getReg(); Reg.isVirtual())
    Raw.register_class = classOf(Reg, MF);
  Raw.defined = Operand.isDef();
  Raw.implicit = Operand.isImplicit();
  Raw.undef = Operand.isUndef();
  Raw.last = Operand.isKill() || Operand.isDead();
  return Raw;
}

RawInstruction describe(const MachineInstr &MI, const MachineFunction &MF) {
  RawInstruction Raw{opcodeOf(MI), {}, {}, {}, MI.isBundledWithPred(), MI.isPreISelOpcode(), text(originOf(MI))};
  for (const MachineOperand &Operand : MI.operands())
    Raw.operands.push_back(describe(Operand, MF));
  for (auto [Flag, Name] : FlagNames)
    if (MI.getFlag(Flag))
      Raw.flags.push_back(Name);
  for (const MachineMemOperand *Access : MI.memoperands())
    Raw.accesses.push_back(gcndbg::describe(*Access));
  return Raw;
}

} // namespace

rust::String opcodeOf(const MachineInstr &MI) {
  return text(MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode()));
}

RawDetail describeBits(const APInt &Bits) {
  RawDetail Detail = detail(RawKind::Bits);
  std::copy_n(Bits.getRawData(), Bits.getNumWords(), std::back_inserter(Detail.numbers));
  return Detail;
}

RawAccess describe(const MachineMemOperand &Access) {
  RawAccess Raw{Access.isLoad(),
                Access.isStore(),
                Access.isVolatile(),
                Access.isInvariant(),
                Access.getAddrSpace(),
                Access.getSize().hasValue() ? int64_t(Access.getSize().getValue().getKnownMinValue()) : -1,
                Access.getAlign().value(),
                Access.getOffset(),
                Access.isAtomic() ? toIRString(Access.getMergedOrdering()) : "",
                {}};
  if (const MDNode *Ranges = Access.getRanges())
    for (const MDOperand &Bound : Ranges->operands())
      if (auto *Integer = mdconst::extract<ConstantInt>(Bound); Integer->getBitWidth() <= 64)
        Raw.range_bounds.push_back(Integer->getZExtValue());
  return Raw;
}

RawFunction machine_function() {
  const MachineFunction &MF = *Scopes.back().machineFunction();
  RawFunction Raw{text(MF.getName()), {}, {}};
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  for (int Index = Frame.getObjectIndexBegin(); Index < Frame.getObjectIndexEnd(); ++Index)
    if (!Frame.isDeadObjectIndex(Index))
      Raw.stack.push_back(
          {Index, Frame.getObjectSize(Index), Frame.getObjectAlign(Index).value(), Frame.getObjectOffset(Index)});
  for (const MachineBasicBlock &Block : MF) {
    RawBlock Each{Block.getNumber(), {}, {}, {}};
    for (const MachineBasicBlock *Successor : Block.successors())
      Each.successors.push_back(Successor->getNumber());
    for (const auto &LiveIn : Block.liveins_dbg())
      Each.live_ins.push_back(nameOf(LiveIn.PhysReg, MF));
    for (const MachineInstr &MI : Block.instrs())
      Each.instructions.push_back(describe(MI, MF));
    Raw.blocks.push_back(std::move(Each));
  }
  return Raw;
}

RawSurroundings surroundings() {
  const MachineFunction &MF = *Scopes.back().machineFunction();
  const MachineRegisterInfo &Info = MF.getRegInfo();
  const TargetRegisterInfo &Names = *MF.getSubtarget().getRegisterInfo();
  RawSurroundings Raw;
  for (unsigned Index = 0; Index < Info.getNumVirtRegs(); ++Index) {
    Register Reg = Register::index2VirtReg(Index);
    bool HasSize = Info.getType(Reg).isValid() || Info.getRegClassOrNull(Reg);
    Raw.registers.push_back({classOf(Reg, MF), HasSize ? int64_t(Names.getRegSizeInBits(Reg, Info)) : 0, 0});
  }
  for (auto [Physical, Virtual] : LiveInsOfDag)
    if (Virtual)
      Raw.live_ins.push_back({nameOf(Physical, MF), Virtual.virtRegIndex(), 0});
  for (int Index = 0; Index < MF.getFrameInfo().getLocalFrameObjectCount(); ++Index) {
    auto [Object, Offset] = MF.getFrameInfo().getLocalFrameObjectMap(Index);
    Raw.local_offsets.push_back({{}, Object, Offset});
  }
  for (const GlobalVariable &Variable : MF.getFunction().getParent()->globals())
    if (std::optional<ConstantRange> Range = Variable.getAbsoluteSymbolRange(); Range && Range->isSingleElement())
      Raw.addresses.push_back({text(Variable.getName()), Range->getLower().getSExtValue(), 0});
    else if (Variable.getAddressSpace() == AMDGPUAS::LOCAL_ADDRESS && Variable.hasLocalLinkage() &&
             isUsedIn(Variable, MF.getFunction()))
      Raw.addresses.push_back(
          {text(Variable.getName()),
           allocateLDSGlobal(MF.getInfo<MachineFunctionInfo>(), MF.getDataLayout(), Variable, Align()), 0});
  std::unique_ptr<yaml::MachineFunctionInfo> Own(MF.getTarget().convertFuncInfoToYAML(MF));
  Raw.target_info = printed([&](raw_ostream &Out) {
    yaml::Output Writer(Out);
    Writer << Own;
  });
  return Raw;
}

GenericInstruction generic_instruction() {
  // The legalizer's instructions have no origin. It puts them just before the one that they serve.
  const MachineInstr *Served = Tried;
  for (unsigned Left = 64; Left && originOf(*Served).empty() && Served->getNextNode(); --Left)
    Served = Served->getNextNode();
  bool HasRegister = Tried->getNumOperands() && Tried->getOperand(0).isReg();
  return {opcodeOf(*Tried), HasRegister ? nameOf(Tried->getOperand(0).getReg(), *Tried->getMF()) : "",
          HasRegister && Tried->getOperand(0).isDef(), text(labelOf(Tried->getParent()->getBasicBlock())),
          text(originOf(*Served))};
}

} // namespace gcndbg
