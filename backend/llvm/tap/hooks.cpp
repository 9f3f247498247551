// Every place at which gcndbg watches LLVM. These lean on one version of it, so this is the file to revisit for the next.
//
// From the least invasive to the most, a hook is one of:
//  - a callback that LLVM offers;
//  - WRAP: the linker's --wrap, which catches calls from one of LLVM's object files to another;
//  - patchSlot: a virtual function's entry in its table;
//  - redirect_calls: a call within one object file, found through the binary's symbols.
#include "shared.h"

#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/Analysis/RegionInfo.h"
#include "llvm/Analysis/RegionPass.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/GlobalISel/Combiner.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/SelectionDAGISel.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Support/DebugCounter.h"
#include "llvm/Support/SaveAndRestore.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;

#define WRAP(Result, Name, Symbol, Parameters)                                                                         \
  Result real##Name Parameters __asm__("__real_" Symbol);                                                              \
  Result wrap##Name Parameters __asm__("__wrap_" Symbol);                                                              \
  Result wrap##Name Parameters

extern void *LoweringTable[] __asm__("_ZTVN4llvm16SITargetLoweringE");
extern void *PrinterTable[] __asm__("_ZTVN4llvm16AMDGPUAsmPrinterE");
extern void *SelectorTable[] __asm__("_ZTVN4llvm18AMDGPUDAGToDAGISelE");

namespace gcndbg {

// Puts Hook in a table of virtual functions, and returns what was there.
template <class Method, class Signature> static Signature *patchSlot(void **Table, Method Virtual, Signature *Hook) {
  // In the Itanium ABI, a pointer to a virtual function begins with its offset in the table, plus one.
  size_t Offset;
  std::memcpy(&Offset, &Virtual, sizeof Offset);
  void **Slot = Table + (Offset - 1) / sizeof(void *);
  uintptr_t Page = getpagesize();
  if (mprotect(reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(Slot) & -Page), Page, PROT_READ | PROT_WRITE))
    on_fatal_error("gcndbg may not write to LLVM's tables of virtual functions");
  return reinterpret_cast<Signature *>(std::exchange(*Slot, reinterpret_cast<void *>(Hook)));
}

static void **tableOf(const void *Object) { return *static_cast<void **const *>(Object); }

static size_t address(const SDNode *N) { return reinterpret_cast<size_t>(N); }

//===--- Passes ---===//

// Whether the innermost pass is a step, which analyses are not.
static bool InStep;
// What new machine instructions are for, while that is known.
static Purpose MakingFor;

static void beginPass(Scope Covered, StringRef Name, StringRef Title, const BasicBlock *Unit, bool MiddleEnd) {
  SmallVector<Function *, 1> Functions = Covered.functions();
  size_t Key = Covered.Whole ? 1 : Functions.size() == 1 ? reinterpret_cast<size_t>(Functions[0]) + Covered.Machine : 0;
  PassRun Run{text(Name),
              text(Title),
              text(Functions.empty() ? "" : Functions[0]->getName()),
              !Functions.empty(),
              text(Unit ? labelOf(Unit) : ""),
              Covered.Machine,
              MiddleEnd,
              Key};
  Scopes.push_back(std::move(Covered));
  if (Scopes.back().Machine && !Scopes.back().machineFunction())
    forgetMachineInstructions();
  on_pass_begin(std::move(Run));
}

static void endPass() {
  MakingFor = {};
  on_pass_end();
  Scopes.pop_back();
}

// What a pass runs on, and the block that tells one loop or region from another.
using Unit = std::pair<Scope, const BasicBlock *>;

static Unit unitOf(const Module &M) { return {{const_cast<Module *>(&M), true}, nullptr}; }

static Unit unitOf(const Function &F, const BasicBlock *Header = nullptr) {
  Scope Covered{const_cast<Module *>(F.getParent())};
  Covered.add(const_cast<Function &>(F));
  return {Covered, Header};
}

static Unit unitOf(const Loop &L) { return unitOf(*L.getHeader()->getParent(), L.getHeader()); }

static Unit unitOf(const Region &R) { return unitOf(*R.getEntry()->getParent(), R.getEntry()); }

static Unit unitOf(const CallGraphSCC &Cycle) {
  Scope Covered{&Cycle.CG.getModule()};
  for (CallGraphNode *Node : Cycle)
    if (Function *F = Node->getFunction())
      Covered.add(*F);
  return {Covered, nullptr};
}

static Unit unitOf(const LazyCallGraph::SCC &Cycle) {
  Scope Covered{Cycle.begin()->getFunction().getParent()};
  for (LazyCallGraph::Node &Node : Cycle)
    Covered.add(Node.getFunction());
  return {Covered, nullptr};
}

// The legacy pass manager, which runs the backend, has no callbacks. Each class of pass gets its slot patched instead.
struct PassClass {
  void *Run;
  bool IsStep, Machine;
};
static DenseMap<void **, PassClass> PassClasses;

// The analysis under way, if there is one. It matters only when LLVM fails in it.
static std::pair<const Pass *, const Function *> Analysis;

static StringRef nameOf(const Pass &P) {
  const PassInfo *Info = Pass::lookupPassInfo(P.getPassID());
  return Info ? Info->getPassArgument() : "";
}

AnalysisRun analysis_under_way() {
  auto [P, F] = Analysis;
  return {text(P ? nameOf(*P) : ""), text(F ? F->getName() : "")};
}

// Manager is the second argument of loop and region passes. The others ignore it.
template <class IR> static bool runPass(Pass *P, IR &On, void *Manager) {
  PassClass Class = PassClasses.at(tableOf(P));
  SaveAndRestore Step(InStep, Class.IsStep);
  auto Run = reinterpret_cast<bool (*)(Pass *, IR &, void *)>(Class.Run);
  if (!Class.IsStep) {
    SaveAndRestore Running(Analysis, {P, nullptr});
    if constexpr (std::is_same_v<IR, Function>)
      Analysis.second = &On;
    bool Modified = Run(P, On, Manager);
    if (Modified)
      on_unlisted_change();
    return Modified;
  }
  auto [Covered, Header] = unitOf(On);
  Covered.Machine = Class.Machine;
  beginPass(std::move(Covered), nameOf(*P), P->getPassName(), Header, false);
  bool Modified = Run(P, On, Manager);
  endPass();
  return Modified;
}

static void *patchRun(Pass &P) {
  auto Patch = [&](auto Virtual, auto Hook) { return reinterpret_cast<void *>(patchSlot(tableOf(&P), Virtual, Hook)); };
  switch (P.getPassKind()) {
  case PT_Module:
    return Patch(&ModulePass::runOnModule, runPass<Module>);
  case PT_CallGraphSCC:
    return Patch(&CallGraphSCCPass::runOnSCC, runPass<CallGraphSCC>);
  case PT_Function:
    return Patch(&FunctionPass::runOnFunction, runPass<Function>);
  case PT_Loop:
    return Patch(&LoopPass::runOnLoop, runPass<Loop>);
  case PT_Region:
    return Patch(&RegionPass::runOnRegion, runPass<Region>);
  default:
    return nullptr;
  }
}

// Every pass manager asks for a pass's timer just before it runs the pass.
WRAP(void *, PassTimer, "_ZN4llvm12getPassTimerEPNS_4PassE", (Pass * P)) {
  if (!P->getAsPMDataManager() && !PassClasses.contains(tableOf(P))) {
    AnalysisUsage Usage;
    P->getAnalysisUsage(Usage);
    const PassInfo *Info = Pass::lookupPassInfo(P->getPassID());
    // Some passes that edit the IR are registered as analyses, such as stack-protector and amdgpu-perf-hint.
    bool Analyses = Info && Info->isAnalysis() && Usage.getPreservesAll() && P->getPassKind() != PT_CallGraphSCC;
    bool Machine =
        P->getPassKind() == PT_Function && is_contained(Usage.getRequiredSet(), &MachineModuleInfoWrapperPass::ID);
    PassClasses[tableOf(P)] = {patchRun(*P), !Analyses, Machine};
  }
  return realPassTimer(P);
}

// An optional pass asks this before it does anything. LLVM's own gate, which -opt-bisect-limit sets, keeps its say.
struct Gate : OptPassGate {
  OptPassGate &Stock;
  explicit Gate(OptPassGate &Stock) : Stock(Stock) {}
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef Name, StringRef On) const override {
    bool Allowed = !Stock.isEnabled() || Stock.shouldRunPass(Name, On);
    return (!InStep || on_pass_gate()) && Allowed;
  }
};

WRAP(OptPassGate &, GlobalGate, "_ZN4llvm17getGlobalPassGateEv", ()) {
  static Gate Ours(realGlobalGate());
  return Ours;
}

// The middle end's pass manager has callbacks, but the C API gives no way to add one.
WRAP(void, Instrument,
     "_ZN4llvm24StandardInstrumentations17registerCallbacksERNS_28PassInstrumentationCallbacksEPNS_"
     "15AnalysisManagerINS_6ModuleEJEEE",
     (void *Self, PassInstrumentationCallbacks &Callbacks, void *Analyses)) {
  realInstrument(Self, Callbacks, Analyses);
  static auto IsStep = [](StringRef Class) {
    return !isSpecialPass(Class, {"PassManager", "PassAdaptor", "AnalysisManagerProxy", "DevirtSCCRepeatedPass",
                                  "ModuleInlinerWrapperPass", "CoroConditionalWrapper", "RequireAnalysisPass",
                                  "InvalidateAnalysisPass"});
  };
  // An optional pass begins where it is asked about, and any other just before it runs.
  static bool Begun;
  auto Begin = [&Callbacks](StringRef Class, Any IR) {
    if (!IsStep(Class) || std::exchange(Begun, true))
      return;
    auto [Covered, Header] = any_cast<const Module *>(&IR)     ? unitOf(*any_cast<const Module *>(IR))
                             : any_cast<const Function *>(&IR) ? unitOf(*any_cast<const Function *>(IR))
                             : any_cast<const Loop *>(&IR)     ? unitOf(*any_cast<const Loop *>(IR))
                                                               : unitOf(*any_cast<const LazyCallGraph::SCC *>(IR));
    beginPass(std::move(Covered), Callbacks.getPassNameForClassName(Class), Class, Header, true);
  };
  auto End = [](StringRef Class, auto &&...) {
    Begun = false;
    if (IsStep(Class))
      endPass();
  };
  Callbacks.registerShouldRunOptionalPassCallback([=](StringRef Class, Any IR) {
    Begin(Class, IR);
    return !IsStep(Class) || on_pass_gate();
  });
  Callbacks.registerBeforeNonSkippedPassCallback([=](StringRef Class, Any IR) {
    Begin(Class, IR);
    Begun = false;
  });
  Callbacks.registerBeforeSkippedPassCallback(End);
  Callbacks.registerAfterPassCallback(End);
  Callbacks.registerAfterPassInvalidatedCallback(End);
}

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

//===--- Machine instructions, and GlobalISel ---===//

// The translator asks this about each instruction before it translates it.
static bool (*realFallsBack)(void *, const Instruction &);
static bool fallsBack(void *Self, const Instruction &I) {
  MakingFor = {&I};
  return realFallsBack(Self, I);
}

static DenseMap<void **, bool (*)(const Combiner *, MachineInstr &)> Combiners;

static bool tryCombine(const Combiner *Self, MachineInstr &MI) {
  // Addresses are reused, but registers are not.
  bool HasRegister = MI.getNumOperands() && MI.getOperand(0).isReg();
  uint64_t Key = uint64_t(MI.getOpcode()) << 32 | (HasRegister ? MI.getOperand(0).getReg().id() : MI.getParent()->getNumber());
  Tried = &MI;
  SaveAndRestore For(MakingFor, purposeOf(MI));
  bool Applied = on_generic_try(Key) && Combiners.at(tableOf(Self))(Self, MI);
  Tried = nullptr;
  on_generic_tried(Applied);
  return Applied;
}

WRAP(bool, CombineInstructions, "_ZN4llvm8Combiner20combineMachineInstrsEv", (Combiner * Self)) {
  if (!Combiners.contains(tableOf(Self)))
    Combiners[tableOf(Self)] = patchSlot(tableOf(Self), &Combiner::tryCombineAll, tryCombine);
  return realCombineInstructions(Self);
}

// DebugLoc has a destructor, so it is passed by address.
WRAP(MachineInstr *, CreateInstruction, "_ZN4llvm15MachineFunction18CreateMachineInstrERKNS_11MCInstrDescENS_8DebugLocEb",
     (MachineFunction * Self, const MCInstrDesc &Description, DebugLoc *Location, bool NoImplicit)) {
  if (Tried)
    on_generic_edit();
  MachineInstr *MI = realCreateInstruction(Self, Description, Location, NoImplicit);
  noteMade(*MI, MakingFor);
  return MI;
}

WRAP(void, DeleteInstruction, "_ZN4llvm15MachineFunction18deleteMachineInstrEPNS_12MachineInstrE",
     (MachineFunction * Self, MachineInstr *MI)) {
  noteDeleted(*MI);
  realDeleteInstruction(Self, MI);
}

WRAP(void, EraseInstruction, "_ZN4llvm12MachineInstr15eraseFromParentEv", (MachineInstr * Self)) {
  if (Tried)
    on_generic_edit();
  realEraseInstruction(Self);
}

// Merging two tags would leave none. Outside a trace there are no tags.
WRAP(DILocation *, Merge, "_ZN4llvm10DILocation17getMergedLocationEPS0_S1_", (DILocation * One, DILocation *Other)) {
  return isTag(One) ? One : realMerge(One, Other);
}

static void (*realPrint)(AsmPrinter *, const MachineInstr *);
static void print(AsmPrinter *Self, const MachineInstr *MI) {
  // The printer would go through a bundle by itself, with calls that pass by its table.
  for (auto Inner = std::next(MI->getIterator()); MI->isBundle() && Inner != getBundleEnd(MI->getIterator()); ++Inner)
    print(Self, &*Inner);
  if (MI->isBundle())
    return;
  on_instruction_printed(tagOf(*MI), Emitted.size());
  realPrint(Self, MI);
}

WRAP(void, PrintInline, "_ZN4llvm10AsmPrinter13emitInlineAsmEPKNS_12MachineInstrE",
     (AsmPrinter * Self, const MachineInstr *MI)) {
  if (realPrint)
    on_instruction_printed(tagOf(*MI), Emitted.size());
  realPrintInline(Self, MI);
}

//===--- Installation ---===//

void install_printer_hook() { realPrint = patchSlot(PrinterTable + 2, &AsmPrinter::emitInstruction, print); }

void install_hooks() {
  CombineCounter = DebugCounter::instance().getCounterInfo("dagcombine");
  CombineCounter->Active = true;
  // A table's symbol stands two words before its first function.
  void **Lowering = LoweringTable + 2, **Selector = SelectorTable + 2;
  realTargetCombine = patchSlot(Lowering, &TargetLowering::PerformDAGCombine,
                                inTarget<realTargetCombine, void *, SDNode *, void *>);
  realLowerOperation =
      patchSlot(Lowering, &TargetLowering::LowerOperation, inTarget<realLowerOperation, void *, SDValue, void *>);
  realFallsBack = patchSlot(Lowering, &TargetLowering::fallBackToDAGISel, fallsBack);
  realPreprocess = patchSlot(Selector, &SelectionDAGISel::PreprocessISelDAG, preprocess);
  realSelect = patchSlot(Selector, &SelectionDAGISel::Select, select);
  realPostprocess = patchSlot(Selector, &SelectionDAGISel::PostprocessISelDAG, postprocess);
}

template <class Signature>
static bool redirect(std::initializer_list<const char *> Callers, const char *Callee, Signature *Hook, Signature *&Real) {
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
