// The ways to watch LLVM. This folder holds every place at which gcndbg does. They lean on one version of LLVM, so this
// is what to revisit for the next.
//
// From the least invasive to the most, a hook is one of:
//  - a callback that LLVM offers;
//  - WRAP: the linker's --wrap, which catches calls from one of LLVM's object files to another;
//  - patchSlot: a virtual function's entry in its table;
//  - redirect_calls: a call within one object file, found through the binary's symbols.
#pragma once

#include "../shared.h"

#include "llvm/Support/SaveAndRestore.h"

#include <sys/mman.h>
#include <unistd.h>

#define WRAP(Result, Name, Symbol, Parameters)                                                                         \
  Result real##Name Parameters __asm__("__real_" Symbol);                                                              \
  Result wrap##Name Parameters __asm__("__wrap_" Symbol);                                                              \
  Result wrap##Name Parameters

// A table's symbol stands two words before its first function.
#define TABLE(Name, Symbol)                                                                                            \
  extern void *Name##Symbols[] __asm__(Symbol);                                                                        \
  static void **const Name = Name##Symbols + 2

namespace gcndbg {

// What new machine instructions are for, while that is known.
inline Purpose MakingFor;

// Puts Hook in a table of virtual functions, and returns what was there.
template <class Method, class Signature> Signature *patchSlot(void **Table, Method Virtual, Signature *Hook) {
  // In the Itanium ABI, a pointer to a virtual function begins with its offset in the table, plus one.
  size_t Offset;
  std::memcpy(&Offset, &Virtual, sizeof Offset);
  void **Slot = Table + (Offset - 1) / sizeof(void *);
  uintptr_t Page = getpagesize();
  if (mprotect(reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(Slot) & -Page), Page, PROT_READ | PROT_WRITE))
    on_fatal_error("gcndbg may not write to LLVM's tables of virtual functions");
  return reinterpret_cast<Signature *>(std::exchange(*Slot, reinterpret_cast<void *>(Hook)));
}

inline void **tableOf(const void *Object) { return *static_cast<void **const *>(Object); }

} // namespace gcndbg
