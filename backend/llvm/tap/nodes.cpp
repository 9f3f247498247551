// Reads the nodes of the current DAG.
#include "shared.h"

#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/SelectionDAG.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/ModuleSlotTracker.h"

using namespace llvm;

namespace gcndbg {
namespace {

SDNode &at(size_t Address) { return *reinterpret_cast<SDNode *>(Address); }

RawValue raw(SDValue Value) { return {reinterpret_cast<size_t>(Value.getNode()), Value.getResNo()}; }

// SDNode::print_details numbers the whole module anew for each memory operand, so this keeps the numbers.
void printAccess(raw_ostream &Out, const MachineMemOperand &Access) {
  const MachineFunction &MF = Dag->getMachineFunction();
  static ModuleSlotTracker &Slots = *new ModuleSlotTracker(MF.getFunction().getParent(), false);
  Slots.incorporateFunction(MF.getFunction());
  SmallVector<StringRef, 0> ScopeNames;
  Access.print(Out, Slots, ScopeNames, *Dag->getContext(), &MF.getFrameInfo(), MF.getSubtarget().getInstrInfo());
}

RawDetail describeMemory(const MemSDNode &N) {
  auto *Load = dyn_cast<LoadSDNode>(&N);
  auto *Atomic = dyn_cast<AtomicSDNode>(&N);
  ISD::LoadExtType Extension = Load                                          ? Load->getExtensionType()
                               : Atomic && N.getOpcode() == ISD::ATOMIC_LOAD ? Atomic->getExtensionType()
                                                                             : ISD::NON_EXTLOAD;
  RawDetail Detail = detail(RawKind::Memory, {Extension}, N.getMemoryVT().getEVTString());
  Detail.accesses.push_back(describe(*N.getMemOperand()));
  Detail.text = printed([&](raw_ostream &Out) {
    printAccess(Out << '<', *N.getMemOperand());
    if (Extension != ISD::NON_EXTLOAD)
      Out << ", " << std::array{"", "anyext", "sext", "zext"}[Extension] << " from " << N.getMemoryVT();
    if (auto *Store = dyn_cast<StoreSDNode>(&N); Store && Store->isTruncatingStore())
      Out << ", trunc to " << N.getMemoryVT();
    Out << '>';
  });
  return Detail;
}

RawDetail describeMemory(const MachineSDNode &N) {
  RawDetail Detail = detail(RawKind::Memory, {ISD::NON_EXTLOAD});
  Detail.text = printed([&](raw_ostream &Out) {
    ListSeparator Space(" ");
    Out << "<Mem:";
    for (const MachineMemOperand *Access : N.memoperands()) {
      Detail.accesses.push_back(describe(*Access));
      printAccess(Out << Space, *Access);
    }
    Out << '>';
  });
  return Detail;
}

RawDetail describeValue(const SDNode &N) {
  if (auto *Integer = dyn_cast<ConstantSDNode>(&N))
    return describeBits(Integer->getAPIntValue());
  if (auto *Float = dyn_cast<ConstantFPSDNode>(&N))
    return describeBits(Float->getValueAPF().bitcastToAPInt());
  if (auto *Reg = dyn_cast<RegisterSDNode>(&N)) {
    const TargetRegisterInfo *Names = Dag->getSubtarget().getRegisterInfo();
    return detail(RawKind::Register, {}, printed([&](raw_ostream &Out) { Out << printReg(Reg->getReg(), Names); }));
  }
  if (auto *Global = dyn_cast<GlobalAddressSDNode>(&N))
    return detail(RawKind::Global, {Global->getOffset(), Global->getTargetFlags()},
                  text(Global->getGlobal()->getName()));
  if (auto *Frame = dyn_cast<FrameIndexSDNode>(&N))
    return detail(RawKind::FrameIndex, {Frame->getIndex()});
  if (auto *Type = dyn_cast<VTSDNode>(&N))
    return detail(RawKind::Type, {}, Type->getVT().getEVTString());
  if (auto *Cast = dyn_cast<AddrSpaceCastSDNode>(&N))
    return detail(RawKind::AddressSpaces, {Cast->getSrcAddressSpace(), Cast->getDestAddressSpace()});
  if (auto *Assertion = dyn_cast<AssertAlignSDNode>(&N))
    return detail(RawKind::Align, {int64_t(Assertion->getAlign().value())});
  RawDetail Detail = detail(RawKind::None);
  if (auto *Shuffle = dyn_cast<ShuffleVectorSDNode>(&N)) {
    Detail.kind = RawKind::Mask;
    copy(Shuffle->getMask(), std::back_inserter(Detail.numbers));
  }
  return Detail;
}

} // namespace

void all_nodes(rust::Vec<size_t> &Nodes) {
  for (SDNode &N : Dag->allnodes())
    Nodes.push_back(reinterpret_cast<size_t>(&N));
}

RawValue root() { return raw(Dag->getRoot()); }

NodeState read_node(size_t Node, rust::Vec<RawValue> &Operands) {
  SDNode &N = at(Node);
  if (N.getOpcode() == ISD::DELETED_NODE)
    return {true, false, 0, 0, 0, 0};
  for (SDValue Operand : N.op_values())
    Operands.push_back(raw(Operand));
  uint64_t Memory = 0;
  if (auto *Machine = dyn_cast<MachineSDNode>(&N))
    Memory = fingerprintOf(Machine->memoperands());
  else if (auto *Access = dyn_cast<MemSDNode>(&N))
    Memory = fingerprintOf(Access->getMemOperand());
  return {false, N.isDivergent(), int32_t(N.getOpcode()), N.getFlags().Flags, reinterpret_cast<size_t>(N.value_begin()),
          Memory};
}

uint32_t node_order(size_t Node) { return at(Node).getIROrder(); }

void node_users(size_t Node, rust::Vec<size_t> &Users) {
  for (SDNode *User : at(Node).users())
    Users.push_back(reinterpret_cast<size_t>(User));
}

rust::String node_name(size_t Node) { return text(at(Node).getOperationName(Dag)); }

rust::Vec<rust::String> node_types(size_t Node) {
  rust::Vec<rust::String> Names;
  for (EVT Type : at(Node).values())
    Names.push_back(Type.getEVTString());
  return Names;
}

bool node_is_legal(size_t Node) {
  return all_of(at(Node).values(), [](EVT Type) {
    return !(Type.isInteger() || Type.isFloatingPoint()) || Dag->getTargetLoweringInfo().isTypeLegal(Type);
  });
}

int32_t dag_block() { return Dag->FLI->MBB->getNumber(); }

RawDetail node_detail(size_t Node) {
  SDNode &N = at(Node);
  if (auto *Machine = dyn_cast<MachineSDNode>(&N))
    return Machine->memoperands_empty() ? detail(RawKind::None) : describeMemory(*Machine);
  if (auto *Access = dyn_cast<MemSDNode>(&N))
    return describeMemory(*Access);
  // LLVM prints these with their addresses, which differ from run to run.
  if (auto *Block = dyn_cast<BasicBlockSDNode>(&N)) {
    RawDetail Detail = detail(RawKind::Block, {Block->getBasicBlock()->getNumber()});
    Detail.text = "<%bb." + std::to_string(Detail.numbers[0]) + ">";
    return Detail;
  }
  if (isa<SrcValueSDNode, MDNodeSDNode>(N))
    return detail(RawKind::None);

  RawDetail Detail = describeValue(N);
  if (Detail.kind != RawKind::None || N.getNumOperands() == 0) {
    // The flags are recorded apart, and print_details would put them first.
    SDNodeFlags Flags = std::exchange(N.Flags, {});
    Detail.text = printed([&](raw_ostream &Out) { N.print_details(Out, Dag); });
    N.Flags = Flags;
  }
  return Detail;
}

PrintedNode print_node(size_t Node) {
  SDNode &N = at(Node);
  return {text(N.getOperationName(Dag)), printed([&](raw_ostream &Out) { N.print_types(Out, Dag); }),
          printed([&](raw_ostream &Out) { N.print_details(Out, Dag); })};
}

// gcndbg_passes::Flags has the same bits.
static_assert(SDNodeFlags::NoUnsignedWrap == 1 && SDNodeFlags::NonNeg == 1 << 4 && SDNodeFlags::InBounds == 1 << 15);

} // namespace gcndbg
