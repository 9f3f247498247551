// Prints what the innermost pass works on.
#include "shared.h"

#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/IR/Module.h"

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

Listing listing() {
  const Scope &Current = Scopes.back();
  if (MachineFunction *MF = Current.machineFunction())
    return {printed([&](raw_ostream &Out) { MF->print(Out); }), true};
  auto Print = [&](raw_ostream &Out) {
    if (Current.Whole)
      Current.M->print(Out, nullptr);
    for (Function *F : Current.functions()) {
      // On its own, a function gives most of its attributes only as a number.
      if (AttributeSet Attributes = F->getAttributes().getFnAttrs(); Attributes.hasAttributes())
        Out << "; Attributes: " << Attributes.getAsString() << '\n';
      F->print(Out);
    }
  };
  return {printed(Print), false};
}

Module *current_module() { return Scopes.back().M; }

} // namespace gcndbg
