// Sees each pass begin and end, and lets Rust turn off the optional ones.
#include "hook.h"

#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/Analysis/RegionInfo.h"
#include "llvm/Analysis/RegionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/PassInstrumentation.h"

using namespace llvm;

namespace gcndbg {

// Whether the innermost pass is a step, which analyses are not.
static bool InStep;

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

static uint64_t TimesAsked;

// An optional pass asks this before it does anything. LLVM's own gate, which -opt-bisect-limit sets, keeps its say.
struct Gate : OptPassGate {
  OptPassGate &Stock;
  explicit Gate(OptPassGate &Stock) : Stock(Stock) {}
  bool isEnabled() const override { return true; }
  bool shouldRunPass(StringRef Name, StringRef On) const override {
    bool Allowed = !Stock.isEnabled() || Stock.shouldRunPass(Name, On);
    ++TimesAsked;
    return (!InStep || on_pass_gate(TimesAsked)) && Allowed;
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
    return !IsStep(Class) || on_pass_gate(TimesAsked);
  });
  Callbacks.registerBeforeNonSkippedPassCallback([=](StringRef Class, Any IR) {
    Begin(Class, IR);
    Begun = false;
  });
  Callbacks.registerBeforeSkippedPassCallback(End);
  Callbacks.registerAfterPassCallback(End);
  Callbacks.registerAfterPassInvalidatedCallback(End);
}

} // namespace gcndbg
