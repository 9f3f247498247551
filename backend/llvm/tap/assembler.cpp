// Runs LLVM's assembler, which the C API does not reach.
#include "shared.h"

#include "llvm/MC/MCAsmBackend.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/VirtualFileSystem.h"

using namespace llvm;

namespace gcndbg {

// The worker exits next, so nothing here is freed.
Assembled assemble(rust::Str TripleName, rust::Str Cpu, rust::Str Features, rust::Str Text) {
  Triple Chosen(ref(TripleName));
  std::string Error;
  const Target &Amdgpu = *TargetRegistry::lookupTarget(Chosen, Error);
  auto &Options = *new MCTargetOptions;
  Options.MCNoWarn = true;
  // Private variables and the labels of blocks keep their names in the object.
  Options.MCSaveTempLabels = true;
  const MCRegisterInfo *Registers = Amdgpu.createMCRegInfo(Chosen);
  const MCAsmInfo *Syntax = Amdgpu.createMCAsmInfo(*Registers, Chosen, Options);
  const MCSubtargetInfo *Subtarget = Amdgpu.createMCSubtargetInfo(Chosen, ref(Cpu), ref(Features));
  const MCInstrInfo *Instructions = Amdgpu.createMCInstrInfo();

  Assembled Result;
  // With an empty file system, `.include` and `.incbin` cannot read the user's files.
  auto &Sources = *new SourceMgr(makeIntrusiveRefCnt<vfs::InMemoryFileSystem>());
  Sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy(ref(Text)), SMLoc());
  Sources.setDiagHandler(
      [](const SMDiagnostic &Diagnostic, void *Into) {
        if (Diagnostic.getKind() == SourceMgr::DK_Error)
          static_cast<Assembled *>(Into)->errors.push_back(
              {size_t(std::max(Diagnostic.getLineNo(), 0)), text(Diagnostic.getMessage())});
      },
      &Result);
  auto &Context = *new MCContext(Chosen, Syntax, Registers, Subtarget, &Sources, &Options);
  Context.setObjectFileInfo(Amdgpu.createMCObjectFileInfo(Context, true));
  Context.setDiagnosticHandler(
      [&](const SMDiagnostic &Diagnostic, bool, const SourceMgr &, std::vector<const MDNode *> &) {
        Sources.getDiagHandler()(Diagnostic, Sources.getDiagContext());
      });

  auto &Bytes = *new SmallVector<char, 0>;
  MCAsmBackend *Backend = Amdgpu.createMCAsmBackend(*Subtarget, *Registers, Options);
  MCStreamer *Streamer = Amdgpu.createMCObjectStreamer(
      Chosen, Context, std::unique_ptr<MCAsmBackend>(Backend),
      Backend->createObjectWriter(*new raw_svector_ostream(Bytes)),
      std::unique_ptr<MCCodeEmitter>(Amdgpu.createMCCodeEmitter(*Instructions, Context)), *Subtarget);
  MCAsmParser *Parser = createMCAsmParser(Sources, Context, *Streamer, *Syntax);
  Parser->setTargetParser(*Amdgpu.createMCAsmParser(*Subtarget, *Parser, *Instructions, Options));
  Parser->Run(false);
  Result.object = bytes(Bytes);
  return Result;
}

} // namespace gcndbg
