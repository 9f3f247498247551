// Sees machine instructions being made, combined by GlobalISel, and printed.
#include "hook.h"

#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/GlobalISel/Combiner.h"
#include "llvm/CodeGen/TargetLowering.h"

using namespace llvm;

TABLE(Lowering, "_ZTVN4llvm16SITargetLoweringE");
TABLE(Printer, "_ZTVN4llvm16AMDGPUAsmPrinterE");

namespace gcndbg {

// The translator asks this about each instruction before it translates it.
static bool (*realFallsBack)(void *, const Instruction &);
static bool fallsBack(void *Self, const Instruction &I) {
  MakingFor = {&I};
  return realFallsBack(Self, I);
}

struct CombinerClass {
  bool (*TryCombine)(const Combiner *, MachineInstr &);
  bool (*TestPredicate)(const Combiner *, unsigned);
};
static DenseMap<void **, CombinerClass> Combiners;

// A combiner's simple predicates ask whether each rule is enabled, and are numbered from 1.
static unsigned LastRule;
static bool testPredicate(const Combiner *Self, unsigned Predicate) {
  LastRule = Predicate - 1;
  return Combiners.at(tableOf(Self)).TestPredicate(Self, Predicate);
}

static bool tryCombine(const Combiner *Self, MachineInstr &MI) {
  // Addresses are reused, but registers are not.
  bool HasRegister = MI.getNumOperands() && MI.getOperand(0).isReg();
  uint64_t Key =
      uint64_t(MI.getOpcode()) << 32 | (HasRegister ? MI.getOperand(0).getReg().id() : MI.getParent()->getNumber());
  Tried = &MI;
  SaveAndRestore For(MakingFor, purposeOf(MI));
  bool Applied = on_generic_try(Key) && Combiners.at(tableOf(Self)).TryCombine(Self, MI);
  Tried = nullptr;
  on_generic_tried(Applied, LastRule);
  return Applied;
}

WRAP(bool, CombineInstructions, "_ZN4llvm8Combiner20combineMachineInstrsEv", (Combiner * Self)) {
  if (!Combiners.contains(tableOf(Self)))
    Combiners[tableOf(Self)] = {patchSlot(tableOf(Self), &Combiner::tryCombineAll, tryCombine),
                                patchSlot(tableOf(Self), &Combiner::testSimplePredicate, testPredicate)};
  return realCombineInstructions(Self);
}

// DebugLoc has a destructor, so it is passed by address.
WRAP(MachineInstr *, CreateInstruction,
     "_ZN4llvm15MachineFunction18CreateMachineInstrERKNS_11MCInstrDescENS_8DebugLocEb",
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

void install_translator_hook() { realFallsBack = patchSlot(Lowering, &TargetLowering::fallBackToDAGISel, fallsBack); }

void install_printer_hook() { realPrint = patchSlot(Printer, &AsmPrinter::emitInstruction, print); }

} // namespace gcndbg
