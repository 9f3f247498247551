// Sees the phases of each DAG, the node that LLVM turns to, and what changes.
#include "hook.h"

#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/Support/DebugCounter.h"

using namespace llvm;

TABLE(Lowering, "_ZTVN4llvm16SITargetLoweringE");
TABLE(Selector, "_ZTVN4llvm18AMDGPUDAGToDAGISelE");

namespace gcndbg {

static size_t address(const SDNode *N) { return reinterpret_cast<size_t>(N); }

//===--- The phases of a DAG ---===//

// Whether Rust wants to hear of this DAG's nodes.
static bool Watching;

// A handle is a node on the stack that keeps a value alive. It is no part of the DAG.
static bool isWatched(const SDNode *N) { return Watching && N && N->getOpcode() != ISD::HANDLENODE; }

// Listeners must end in the reverse order of their making, so each lasts for one phase.
struct PhaseScope : SelectionDAG::DAGUpdateListener {
  explicit PhaseScope(RawPhase Phase) : DAGUpdateListener(*Dag) { on_phase_begin(Phase); }
  ~PhaseScope() override { on_phase_end(); }
  void NodeInserted(SDNode *N) override {
    if (isWatched(N))
      on_node_inserted(address(N));
  }
  void NodeUpdated(SDNode *N) override {
    if (isWatched(N))
      on_node_updated(address(N));
  }
  void NodeDeleted(SDNode *N, SDNode *Successor) override {
    if (isWatched(N))
      on_node_deleted(address(N));
    NodeUpdated(Successor);
  }
};

// For the phases that begin in one hook and end in another.
static std::optional<PhaseScope> LongPhase;
static bool Building;

static void beginBuild(const BasicBlock *Block) {
  if (std::exchange(Building, true))
    return;
  forgetBuiltInstructions();
  Watching = on_dag_begin(text(labelOf(Block)));
  on_phase_begin(RawPhase::Build);
}

WRAP(void, BuildInstruction, "_ZN4llvm19SelectionDAGBuilder5visitERKNS_11InstructionE",
     (void *Self, const Instruction &I)) {
  beginBuild(I.getParent());
  noteBuiltInstruction(I);
  realBuildInstruction(Self, I);
}

WRAP(void, Combine, "_ZN4llvm12SelectionDAG7CombineENS_12CombineLevelEPNS_14BatchAAResultsENS_15CodeGenOptLevelE",
     (SelectionDAG * Self, CombineLevel Level, void *Aliases, CodeGenOptLevel OptLevel)) {
  if (Level == BeforeLegalizeTypes) {
    // The parts of a lowered switch are built from no instruction.
    beginBuild(Self->FLI->MBB->getBasicBlock());
    notePhis(*Self->FLI);
    Dag = Self;
    Building = false;
    on_phase_end();
  }
  PhaseScope Phase(std::array{RawPhase::Combine1, RawPhase::CombineAfterTypes, RawPhase::CombineAfterVectors,
                              RawPhase::Combine2}[Level]);
  realCombine(Self, Level, Aliases, OptLevel);
}

WRAP(bool, LegalizeTypes, "_ZN4llvm12SelectionDAG13LegalizeTypesEv", (SelectionDAG * Self)) {
  PhaseScope Phase(RawPhase::LegalizeTypes);
  return realLegalizeTypes(Self);
}

WRAP(bool, LegalizeVectors, "_ZN4llvm12SelectionDAG15LegalizeVectorsEv", (SelectionDAG * Self)) {
  PhaseScope Phase(RawPhase::LegalizeVectors);
  return realLegalizeVectors(Self);
}

WRAP(void, Legalize, "_ZN4llvm12SelectionDAG8LegalizeEv", (SelectionDAG * Self)) {
  PhaseScope Phase(RawPhase::Legalize);
  realLegalize(Self);
}

static void (*realPreprocess)(SelectionDAGISel *);
static void preprocess(SelectionDAGISel *Self) {
  LongPhase.emplace(RawPhase::Select);
  realPreprocess(Self);
}

static void (*realPostprocess)(SelectionDAGISel *);
static void postprocess(SelectionDAGISel *Self) {
  on_visits_end();
  realPostprocess(Self);
  LongPhase.reset();
}

WRAP(void, Schedule, "_ZN4llvm18ScheduleDAGSDNodes3RunEPNS_12SelectionDAGEPNS_17MachineBasicBlockE",
     (void *Self, SelectionDAG *Scheduled, MachineBasicBlock *Block)) {
  LongPhase.emplace(RawPhase::Schedule);
  realSchedule(Self, Scheduled, Block);
}

#define WRAP_EMIT(Name)                                                                                                \
  WRAP(void, Name,                                                                                                     \
       "_ZN4llvm12InstrEmitter15" #Name "EPNS_6SDNodeEbbRNS_13SmallDenseMapINS_7SDValueENS_8RegisterELj16ENS_"         \
       "12DenseMapInfoIS4_vEENS_6detail12DenseMapPairIS4_S5_EEEE",                                                     \
       (void *Self, SDNode *N, bool IsClone, bool IsCloned, void *Registers)) {                                        \
    SaveAndRestore For(MakingFor, {instructionOf(N), Watching ? on_node_scheduled(address(N)) : 0});                   \
    real##Name(Self, N, IsClone, IsCloned, Registers);                                                                 \
  }
WRAP_EMIT(EmitMachineNode)
WRAP_EMIT(EmitSpecialNode)

WRAP(void, Clear, "_ZN4llvm12SelectionDAG5clearEv", (SelectionDAG * Self)) {
  if (Dag) {
    LongPhase.reset();
    LiveInsOfDag = Dag->getMachineFunction().getRegInfo().liveins();
    on_dag_end();
  }
  Dag = nullptr;
  Watching = false;
  realClear(Self);
}

//===--- The node that LLVM turns to ---===//

static DebugCounter::CounterInfo *CombineCounter;

// Node is no declared argument. It is what DAGCombiner::combine happens to leave in the second argument register, so
// Rust takes it only if it is a live node.
WRAP(bool, Counter, "_ZN4llvm12DebugCounter17shouldExecuteImplERNS0_11CounterInfoE",
     (DebugCounter::CounterInfo & Counter, size_t Node)) {
  bool Allowed = realCounter(Counter, Node);
  return (&Counter != CombineCounter || on_combine_visit(Node)) && Allowed;
}

template <auto &Real, class... Arguments> static SDValue inTarget(Arguments... Given) {
  if (!Watching)
    return Real(Given...);
  on_target_hook(true, false);
  SDValue Result = Real(Given...);
  on_target_hook(false, bool(Result));
  return Result;
}
static SDValue (*realTargetCombine)(void *, SDNode *, void *);
static SDValue (*realLowerOperation)(void *, SDValue, void *);

static void (*realSelect)(SelectionDAGISel *, SDNode *);
static void select(SelectionDAGISel *Self, SDNode *N) {
  if (Watching)
    on_node_visit(address(N), true);
  realSelect(Self, N);
}

static void (*realLegalizeOperation)(void *, SDNode *);
static void legalizeOperation(void *Self, SDNode *N) {
  if (Watching)
    on_node_visit(address(N), false);
  realLegalizeOperation(Self, N);
}

// The type and vector legalizers are one step each, so their node matters only when they fail.
struct Focus {
  static inline const SDNode *Current;
  const SDNode *Outer = Current;
  explicit Focus(const SDNode *N) { set(N); }
  ~Focus() { set(Outer); }
  static void set(const SDNode *N) {
    Current = N;
    if (Watching)
      on_focus(address(N));
  }
};

static SDValue (*realLegalizeVector)(void *, SDValue);
static SDValue legalizeVector(void *Self, SDValue Value) {
  Focus On(Value.getNode());
  return realLegalizeVector(Self, Value);
}

#define WRAP_TYPE_ACTION(Result, Length, Name)                                                                         \
  WRAP(Result, Name, "_ZN4llvm16DAGTypeLegalizer" #Length #Name "EPNS_6SDNodeEj",                                      \
       (void *Self, SDNode *N, unsigned Index)) {                                                                      \
    Focus On(N);                                                                                                       \
    return real##Name(Self, N, Index);                                                                                 \
  }
#define WRAP_TYPE_ACTIONS(ResultLength, OperandLength, Action)                                                         \
  WRAP_TYPE_ACTION(void, ResultLength, Action##Result) WRAP_TYPE_ACTION(bool, OperandLength, Action##Operand)
WRAP_TYPE_ACTIONS(17, 18, ExpandFloat)
WRAP_TYPE_ACTIONS(19, 20, ExpandInteger)
WRAP_TYPE_ACTIONS(18, 19, PromoteFloat)
WRAP_TYPE_ACTIONS(20, 21, PromoteInteger)
WRAP_TYPE_ACTIONS(21, 22, ScalarizeVector)
WRAP_TYPE_ACTIONS(17, 18, SoftenFloat)
WRAP_TYPE_ACTIONS(21, 22, SoftPromoteHalf)
WRAP_TYPE_ACTIONS(17, 18, SplitVector)
WRAP_TYPE_ACTIONS(17, 18, WidenVector)

//===--- Changes to a DAG that its listeners do not hear of ---===//

static void replacing(SDValue From, SDValue To) {
  if (isWatched(From.getNode()) && To && From != To)
    on_replace({address(From.getNode()), From.getResNo()}, {address(To.getNode()), To.getResNo()});
}

WRAP(void, ReplaceNode, "_ZN4llvm12SelectionDAG18ReplaceAllUsesWithEPNS_6SDNodeES2_",
     (SelectionDAG * Self, SDNode *From, SDNode *To)) {
  for (unsigned Result = 0; Result < std::min(From->getNumValues(), To->getNumValues()); ++Result)
    replacing({From, Result}, {To, Result});
  realReplaceNode(Self, From, To);
}

WRAP(void, ReplaceResults, "_ZN4llvm12SelectionDAG18ReplaceAllUsesWithEPNS_6SDNodeEPKNS_7SDValueE",
     (SelectionDAG * Self, SDNode *From, const SDValue *To)) {
  for (unsigned Result = 0; Result < From->getNumValues(); ++Result)
    replacing({From, Result}, To[Result]);
  realReplaceResults(Self, From, To);
}

WRAP(void, ReplaceOnlyValue, "_ZN4llvm12SelectionDAG18ReplaceAllUsesWithENS_7SDValueES1_",
     (SelectionDAG * Self, SDValue From, SDValue To)) {
  replacing(From, To);
  realReplaceOnlyValue(Self, From, To);
}

WRAP(void, ReplaceValue, "_ZN4llvm12SelectionDAG25ReplaceAllUsesOfValueWithENS_7SDValueES1_",
     (SelectionDAG * Self, SDValue From, SDValue To)) {
  replacing(From, To);
  realReplaceValue(Self, From, To);
}

WRAP(void, ReplaceValues, "_ZN4llvm12SelectionDAG26ReplaceAllUsesOfValuesWithEPKNS_7SDValueES3_j",
     (SelectionDAG * Self, const SDValue *From, const SDValue *To, unsigned Count)) {
  for (unsigned Index = 0; Index < Count; ++Index)
    replacing(From[Index], To[Index]);
  realReplaceValues(Self, From, To, Count);
}

WRAP(void, DeleteNode, "_ZN4llvm12SelectionDAG10DeleteNodeEPNS_6SDNodeE", (SelectionDAG * Self, SDNode *N)) {
  if (isWatched(N))
    on_node_deleted(address(N));
  realDeleteNode(Self, N);
}

static SDNode *edited(SDNode *N) {
  if (isWatched(N))
    on_node_edited(address(N));
  return N;
}

#define UPDATE "_ZN4llvm12SelectionDAG18UpdateNodeOperandsEPNS_6SDNodeENS_"
WRAP(SDNode *, Update1, UPDATE "7SDValueE", (SelectionDAG * Self, SDNode *N, SDValue A)) {
  return edited(realUpdate1(Self, N, A));
}
WRAP(SDNode *, Update2, UPDATE "7SDValueES3_", (SelectionDAG * Self, SDNode *N, SDValue A, SDValue B)) {
  return edited(realUpdate2(Self, N, A, B));
}
WRAP(SDNode *, Update3, UPDATE "7SDValueES3_S3_", (SelectionDAG * Self, SDNode *N, SDValue A, SDValue B, SDValue C)) {
  return edited(realUpdate3(Self, N, A, B, C));
}
WRAP(SDNode *, Update4, UPDATE "7SDValueES3_S3_S3_",
     (SelectionDAG * Self, SDNode *N, SDValue A, SDValue B, SDValue C, SDValue D)) {
  return edited(realUpdate4(Self, N, A, B, C, D));
}
WRAP(SDNode *, Update5, UPDATE "7SDValueES3_S3_S3_S3_",
     (SelectionDAG * Self, SDNode *N, SDValue A, SDValue B, SDValue C, SDValue D, SDValue E)) {
  return edited(realUpdate5(Self, N, A, B, C, D, E));
}
WRAP(SDNode *, UpdateAll, UPDATE "8ArrayRefINS_7SDValueEEE", (SelectionDAG * Self, SDNode *N, ArrayRef<SDValue> All)) {
  return edited(realUpdateAll(Self, N, All));
}

WRAP(SDNode *, Morph, "_ZN4llvm12SelectionDAG11MorphNodeToEPNS_6SDNodeEjNS_8SDVTListENS_8ArrayRefINS_7SDValueEEE",
     (SelectionDAG * Self, SDNode *N, unsigned Opcode, SDVTList Types, ArrayRef<SDValue> Operands)) {
  return edited(realMorph(Self, N, Opcode, Types, Operands));
}

// Asking for a node that exists returns that one, often with fewer flags or another alignment.
WRAP(FoldingSetNode *, Find,
     "_ZN4llvm14FoldingSetBase19FindNodeOrInsertPosERKNS_16FoldingSetNodeIDERPvRKNS0_14FoldingSetInfoE",
     (FoldingSetBase * Self, void *Key, void *Position, void *Info)) {
  FoldingSetNode *Found = realFind(Self, Key, Position, Info);
  if (Found && Watching && Dag && Self == &Dag->CSEMap)
    on_node_reused(address(static_cast<SDNode *>(Found)));
  return Found;
}

//===--- Installation ---===//

void install_dag_hooks() {
  CombineCounter = DebugCounter::instance().getCounterInfo("dagcombine");
  CombineCounter->Active = true;
  realTargetCombine =
      patchSlot(Lowering, &TargetLowering::PerformDAGCombine, inTarget<realTargetCombine, void *, SDNode *, void *>);
  realLowerOperation =
      patchSlot(Lowering, &TargetLowering::LowerOperation, inTarget<realLowerOperation, void *, SDValue, void *>);
  realPreprocess = patchSlot(Selector, &SelectionDAGISel::PreprocessISelDAG, preprocess);
  realSelect = patchSlot(Selector, &SelectionDAGISel::Select, select);
  realPostprocess = patchSlot(Selector, &SelectionDAGISel::PostprocessISelDAG, postprocess);
}

template <class Signature>
static bool redirect(std::initializer_list<const char *> Callers, const char *Callee, Signature *Hook,
                     Signature *&Real) {
  return all_of(Callers, [&](const char *Caller) {
    Real = reinterpret_cast<Signature *>(redirect_calls(Caller, Callee, reinterpret_cast<size_t>(Hook)));
    return Real != nullptr;
  });
}

bool install_legalizer_hooks() {
  const char *Vector = "_ZN12_GLOBAL__N_115VectorLegalizer10LegalizeOpEN4llvm7SDValueE";
  return redirect({"_ZN4llvm12SelectionDAG8LegalizeEv",
                   "_ZN4llvm12SelectionDAG10LegalizeOpEPNS_6SDNodeERNS_14SmallSetVectorIS2_Lj16EEE"},
                  "_ZN12_GLOBAL__N_120SelectionDAGLegalize10LegalizeOpEPN4llvm6SDNodeE", legalizeOperation,
                  realLegalizeOperation) &&
         redirect({"_ZN4llvm12SelectionDAG15LegalizeVectorsEv", Vector}, Vector, legalizeVector, realLegalizeVector);
}

} // namespace gcndbg
