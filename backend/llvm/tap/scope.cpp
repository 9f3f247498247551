// Prints and verifies what the innermost pass works on.
#include "shared.h"

#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/AssemblyAnnotationWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/FormattedStream.h"

using namespace llvm;

namespace gcndbg {

SmallVector<Function *, 1> Scope::functions() const {
  SmallVector<Function *, 1> Functions;
  for (auto &[Handle, Name] : Members)
    if (Function *F = Handle ? cast<Function>(Handle) : M->getFunction(Name))
      Functions.push_back(F);
  return Functions;
}

MachineFunction *Scope::machineFunction() const {
  return Machine ? MachineModule->getMachineFunction(*functions().front()) : nullptr;
}

namespace {

// Notes the line on which each instruction is printed.
struct LineFinder : AssemblyAnnotationWriter {
  const std::string &Text;
  rust::Vec<ListedInstruction> Found;
  size_t Counted = 0, Lines = 0;

  explicit LineFinder(const std::string &Text) : Text(Text) {}
  void emitInstructionAnnot(const Instruction *I, formatted_raw_ostream &Out) override {
    Out.flush();
    Lines += std::count(Text.begin() + std::exchange(Counted, Text.size()), Text.end(), '\n');
    Found.push_back({Lines, text(I->getFunction()->getName()), text(labelOf(I))});
  }
};

} // namespace

Listing listing() {
  const Scope &Current = Scopes.back();
  std::string Text;
  raw_string_ostream Out(Text);
  LineFinder Finder(Text);
  if (MachineFunction *MF = Current.machineFunction()) {
    MF->print(Out);
    for (const MachineBasicBlock &Block : *MF)
      for (const MachineInstr &MI : Block.instrs())
        Finder.Found.push_back({0, text(MF->getName()), text(originOf(MI))});
    return {text(Text), true, std::move(Finder.Found)};
  }
  if (Current.Whole)
    Current.M->print(Out, &Finder);
  for (Function *F : Current.functions()) {
    // On its own, a function gives most of its attributes only as a number.
    if (AttributeSet Attributes = F->getAttributes().getFnAttrs(); Attributes.hasAttributes())
      Out << "; Attributes: " << Attributes.getAsString() << '\n';
    F->print(Out, &Finder);
  }
  return {text(Text), false, std::move(Finder.Found)};
}

Module *current_module() { return Scopes.back().M; }

bool has_machine_function() { return Scopes.back().machineFunction(); }

rust::String emitted() { return text(Emitted); }

rust::String verify() {
  const Scope &Current = Scopes.back();
  return printed([&](raw_ostream &Out) {
    if (MachineFunction *MF = Current.machineFunction()) {
      if (!MF->getProperties().hasFailsVerification())
        MF->verify(static_cast<Pass *>(nullptr), nullptr, &Out, false);
    } else if (Current.Whole)
      verifyModule(*Current.M, &Out);
    else
      for (Function *F : Current.functions())
        if (!F->isDeclaration())
          verifyFunction(*F, &Out);
  });
}

} // namespace gcndbg
