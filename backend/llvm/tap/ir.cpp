// The few facts about IR that the C API has no words for.
#include "shared.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace gcndbg {

rust::Vec<rust::String> attributes_of(const Value *FunctionOrCall, uint32_t Index) {
  auto *Call = dyn_cast<CallBase>(FunctionOrCall);
  AttributeList List = Call ? Call->getAttributes() : cast<Function>(FunctionOrCall)->getAttributes();
  rust::Vec<rust::String> Texts;
  for (Attribute Each : List.getAttributes(Index))
    Texts.push_back(text(Each.getAsString()));
  return Texts;
}

OperationWords operation_words(const Value *V) {
  OperationWords Words;
  Words.opcode = Instruction::getOpcodeName(Operator::getOpcode(V));
  Words.flags = printed([&](raw_ostream &Out) {
    auto Word = [&](bool Present, const char *Text) { Out << (Present ? Text : ""); };
    if (auto *Float = dyn_cast<FPMathOperator>(V))
      Out << Float->getFastMathFlags();
    if (auto *Wrapping = dyn_cast<OverflowingBinaryOperator>(V))
      Word(Wrapping->hasNoUnsignedWrap(), " nuw"), Word(Wrapping->hasNoSignedWrap(), " nsw");
    if (auto *Truncation = dyn_cast<TruncInst>(V))
      Word(Truncation->hasNoUnsignedWrap(), " nuw"), Word(Truncation->hasNoSignedWrap(), " nsw");
    if (auto *Pointer = dyn_cast<GEPOperator>(V)) {
      Word(Pointer->isInBounds(), " inbounds"), Word(Pointer->hasNoUnsignedSignedWrap(), " nusw");
      Word(Pointer->hasNoUnsignedWrap(), " nuw");
    }
    Word(isa<PossiblyExactOperator>(V) && cast<PossiblyExactOperator>(V)->isExact(), " exact");
    Word(isa<PossiblyDisjointInst>(V) && cast<PossiblyDisjointInst>(V)->isDisjoint(), " disjoint");
    Word(isa<PossiblyNonNegInst>(V) && cast<Instruction>(V)->hasNonNeg(), " nneg");
    Word(isa<ICmpInst>(V) && cast<ICmpInst>(V)->hasSameSign(), " samesign");
  });
  AtomicOrdering Ordering = AtomicOrdering::NotAtomic;
  if (auto *Comparison = dyn_cast<CmpInst>(V))
    Words.variant = text(CmpInst::getPredicateName(Comparison->getPredicate()));
  else if (auto *Update = dyn_cast<AtomicRMWInst>(V))
    Words.variant = text(AtomicRMWInst::getOperationName(Update->getOperation())), Ordering = Update->getOrdering();
  else if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(V))
    Ordering = Exchange->getMergedOrdering();
  else if (auto *Load = dyn_cast<LoadInst>(V))
    Ordering = Load->getOrdering();
  else if (auto *Store = dyn_cast<StoreInst>(V))
    Ordering = Store->getOrdering();
  else if (auto *Fence = dyn_cast<FenceInst>(V))
    Ordering = Fence->getOrdering();
  if (Ordering == AtomicOrdering::NotAtomic)
    return Words;
  auto *Atomic = cast<Instruction>(V);
  Words.ordering = toIRString(Ordering);
  Words.scope = text(V->getContext().getSyncScopeName(*getAtomicSyncScopeID(Atomic)).value_or(""));
  // Before LLVM 22 the tag was `amdgpu-as`.
  for (auto [Tag, Space] : MMRAMetadata(*Atomic))
    if (Tag == "amdgpu-synchronize-as" || Tag == "amdgpu-as")
      Words.synchronizes.push_back(text(Space));
  return Words;
}

rust::Vec<int64_t> constant_bits(const Value *V) {
  auto *Float = dyn_cast<ConstantFP>(V);
  return describeBits(Float ? Float->getValueAPF().bitcastToAPInt() : cast<ConstantInt>(V)->getValue()).numbers;
}

rust::String intrinsic_name(const Value *V) {
  Intrinsic::ID Id = cast<Function>(V)->getIntrinsicID();
  return text(Id ? Intrinsic::getBaseName(Id) : "");
}

rust::String global_number(const Value *V) {
  std::string Operand;
  raw_string_ostream Out(Operand);
  V->printAsOperand(Out, false);
  return text(StringRef(Operand).drop_front());
}

rust::String metadata_kind(const Value *Owner, uint32_t Kind) {
  SmallVector<StringRef, 64> Names;
  Owner->getContext().getMDKindNames(Names);
  return text(Names[Kind]);
}

void drop_flags(Value *V) {
  isa<FPMathOperator>(V) ? cast<Instruction>(V)->copyFastMathFlags(FastMathFlags())
                         : cast<Instruction>(V)->dropPoisonGeneratingFlags();
}

} // namespace gcndbg
