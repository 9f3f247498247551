// Sets up a compilation as llc does, where the C API would come to other code.
#include "shared.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/InitializePasses.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace gcndbg {
namespace {

struct Diagnostics : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    if (auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info); Remark && !Remark->isEnabled())
      return true;
    rust::String Text = printed([&](raw_ostream &Out) {
      DiagnosticPrinterRawOStream Printer(Out);
      Out << LLVMContext::getDiagnosticMessagePrefix(Info.getSeverity()) << ": ";
      Info.print(Printer);
    });
    on_diagnostic(std::move(Text), Info.getSeverity() == DS_Error);
    return true;
  }
};

const Target &targetOf(const Module &M) {
  std::string Error;
  return *TargetRegistry::lookupTarget(M.getTargetTriple(), Error);
}

} // namespace

bool initialize(rust::Slice<const rust::String> Flags) {
  static codegen::RegisterCodeGenFlags CodeGenFlags;
  // A pass has a name only once it is registered.
  PassRegistry &Registry = *PassRegistry::getPassRegistry();
  for (auto Register : {initializeCore, initializeCodeGen, initializeScalarOpts, initializeVectorization,
                        initializeTransformUtils, initializeIPO})
    Register(Registry);
  install_fatal_error_handler([](void *, const char *Reason, bool) { on_fatal_error(text(Reason)); });

  // Some options keep pointing into their argument.
  static std::vector<std::string> Kept(Flags.begin(), Flags.end());
  std::vector<const char *> Arguments{"LLVM"};
  for (const std::string &Flag : Kept)
    Arguments.push_back(Flag.c_str());
  return cl::ParseCommandLineOptions(Arguments.size(), Arguments.data(), "", &errs());
}

Module *parse(LLVMContext *Context, rust::Str Name, rust::Slice<const uint8_t> Bytes, rust::Str Wanted,
              rust::String &Complaint) {
  Context->setDiagnosticHandler(std::make_unique<Diagnostics>());
  auto Choose = [&](StringRef Own) {
    return Triple(!Wanted.empty() ? Triple::normalize(ref(Wanted)) : !Own.empty() ? Own.str() : "amdgcn-amd-amdhsa");
  };
  // The parser takes default alignments from the layout, so setting it afterwards is too late.
  ParserCallbacks Callbacks([&](StringRef Own, StringRef) -> std::optional<std::string> {
    Triple Chosen = Choose(Own);
    return Chosen.isAMDGCN() ? std::optional(Chosen.computeDataLayout()) : std::nullopt;
  });
  // The copy ends in the null byte that the lexer needs.
  auto Buffer = MemoryBuffer::getMemBufferCopy({reinterpret_cast<const char *>(Bytes.data()), Bytes.size()}, ref(Name));
  SMDiagnostic Diagnostic;
  // The upgrade verifies the module, and aborts on one that is not valid. finish_parsing does both.
  auto &KeepsDebugInfo = *static_cast<cl::opt<bool> *>(cl::getRegisteredOptions()["disable-auto-upgrade-debug-info"]);
  bool AsGiven = KeepsDebugInfo;
  KeepsDebugInfo = true;
  std::unique_ptr<Module> M = parseIR(*Buffer, Diagnostic, *Context, Callbacks);
  KeepsDebugInfo = AsGiven;
  if (M)
    M->setTargetTriple(Choose(M->getTargetTriple().str()));
  else
    Complaint = printed([&](raw_ostream &Out) { Diagnostic.print(nullptr, Out, false, false); });
  return M.release();
}

rust::String finish_parsing(Module *M) {
  bool HasBrokenDebugInfo = false, IsInvalid = false;
  rust::String Complaint = printed([&](raw_ostream &Out) { IsInvalid = verifyModule(*M, &Out, &HasBrokenDebugInfo); });
  if (IsInvalid)
    return Complaint;
  if (HasBrokenDebugInfo || getDebugMetadataVersionFromModule(*M) != DEBUG_METADATA_VERSION)
    UpgradeDebugInfo(*M);
  return {};
}

rust::String bitcode_producer(rust::Slice<const uint8_t> Bytes) {
  MemoryBufferRef Buffer({reinterpret_cast<const char *>(Bytes.data()), Bytes.size()}, "");
  return text(expectedToOptional(getBitcodeProducerString(Buffer)).value_or(""));
}

rust::Vec<rust::String> subtargets(const Module *M) {
  std::unique_ptr<MCSubtargetInfo> Info(targetOf(*M).createMCSubtargetInfo(M->getTargetTriple(), "", ""));
  rust::Vec<rust::String> Names;
  for (const SubtargetSubTypeKV &Processor : Info->getAllProcessorDescriptions())
    Names.push_back(Processor.Key);
  return Names;
}

rust::Vec<RawFeature> subtarget_features(const Module *M, rust::Str Cpu) {
  std::unique_ptr<MCSubtargetInfo> Info(targetOf(*M).createMCSubtargetInfo(M->getTargetTriple(), ref(Cpu), ""));
  rust::Vec<RawFeature> All;
  for (const SubtargetFeatureKV &Feature : Info->getAllProcessorFeatures())
    All.push_back({Feature.Key, Info->hasFeature(Feature.Value)});
  return All;
}

TargetMachine *create_machine(Module *M, rust::Str Cpu, rust::Str Attributes, uint8_t OptLevel) {
  // This supplies a missing plus sign.
  SubtargetFeatures List;
  for (StringRef Feature : split(ref(Attributes), ','))
    List.AddFeature(Feature);
  std::string Features = List.getString();
  TargetOptions Options = codegen::InitTargetOptionsFromCodeGenFlags(M->getTargetTriple());
  // These are the defaults of llc's own flags.
  Options.BinutilsVersion = TargetMachine::parseBinutilsVersion("");
  Options.MCOptions.AsmVerbose = true;
  Options.MCOptions.PreserveAsmComments = true;
  Options.MCOptions.MCUseDwarfDirectory = MCTargetOptions::DefaultDwarfDirectory;
  Options.VerifyArgABICompliance = 0;
  std::optional<CodeModel::Model> Model = codegen::getExplicitCodeModel();
  TargetMachine *Machine =
      targetOf(*M).createTargetMachine(M->getTargetTriple(), ref(Cpu), Features, Options,
                                       codegen::getExplicitRelocModel(), Model, *CodeGenOpt::getLevel(OptLevel));
  if (!Model && M->getCodeModel())
    Machine->setCodeModel(*M->getCodeModel());
  codegen::setFunctionAttributes(ref(Cpu), Features, *M);
  return Machine;
}

rust::Vec<rust::String> features(const TargetMachine *Machine, const Value *V) {
  const MCSubtargetInfo *Chosen = Machine->getSubtargetImpl(*cast<Function>(V));
  // Turning a feature off also turns off the generation that implies it, but the hardware stays what it is.
  std::unique_ptr<const MCSubtargetInfo> Plain(
      Machine->getTarget().createMCSubtargetInfo(Machine->getTargetTriple(), Chosen->getCPU(), ""));
  rust::Vec<rust::String> Names;
  for (const SubtargetFeatureKV &Feature : Chosen->getAllProcessorFeatures())
    if (Chosen->hasFeature(Feature.Value) ||
        (Plain->hasFeature(Feature.Value) && !StringRef(Feature.Key).starts_with("wavefrontsize")))
      Names.push_back(Feature.Key);
  return Names;
}

bool contracts_everywhere(const TargetMachine *Machine) { return Machine->Options.AllowFPOpFusion == FPOpFusion::Fast; }

bool is_legacy_pipeline(TargetMachine *Machine, rust::Str Names) {
  ModulePassManager Passes;
  if (!errorToBool(PassBuilder(Machine).parsePassPipeline(Passes, ref(Names))))
    return false;
  return all_of(split(ref(Names), ','), [](StringRef Name) {
    const PassInfo *Info = PassRegistry::getPassRegistry()->getPassInfo(Name);
    if (!Info || !Info->getNormalCtor())
      return false;
    // A machine pass would find no machine function.
    AnalysisUsage Usage;
    std::unique_ptr<Pass>(Info->createPass())->getAnalysisUsage(Usage);
    return !is_contained(Usage.getRequiredSet(), &MachineModuleInfoWrapperPass::ID);
  });
}

void run_legacy_passes(Module *M, TargetMachine *Machine, rust::Str Names) {
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(M->getTargetTriple())));
  Passes.add(createTargetTransformInfoWrapperPass(Machine->getTargetIRAnalysis()));
  Passes.add(Machine->createPassConfig(Passes));
  for (StringRef Name : split(ref(Names), ','))
    Passes.add(PassRegistry::getPassRegistry()->getPassInfo(Name)->createPass());
  Passes.run(*M);
  // A pass may forget this, and llc then sets it as it reads what opt has written.
  for (GlobalValue &Global : M->global_values())
    if (Global.isImplicitDSOLocal())
      Global.setDSOLocal(true);
}

rust::String registered_pass_name(rust::Str Title) {
  struct : PassRegistrationListener {
    StringRef Title, Name;
    void passEnumerate(const PassInfo *Info) override {
      if (Info->getPassName() == Title)
        Name = Info->getPassArgument();
    }
  } Finder;
  Finder.Title = ref(Title);
  Finder.enumeratePasses();
  return text(Finder.Name);
}

rust::Vec<uint8_t> generate_code(Module *M, TargetMachine *Machine, bool Object) {
  const TargetOptions &Options = Machine->Options;
  // The worker exits next, so freeing the passes and their stream would only take time.
  auto &Passes = *new legacy::PassManager;
  Passes.add(new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(M->getTargetTriple(), Options.VecLib)));
  Passes.add(new RuntimeLibraryInfoWrapper(M->getTargetTriple(), Options.ExceptionModel, Options.FloatABIType,
                                           Options.EABIVersion, Options.MCOptions.ABIName, Options.VecLib));
  auto *Functions = new MachineModuleInfoWrapperPass(Machine);
  MachineModule = &Functions->getMMI();
  CodeGenFileType Type = Object ? CodeGenFileType::ObjectFile : CodeGenFileType::AssemblyFile;
  if (Machine->addPassesToEmitFile(Passes, *new raw_svector_ostream(Emitted), nullptr, Type, false, Functions))
    on_fatal_error("the target cannot write this kind of file");
  Passes.run(*M);
  return bytes(Emitted);
}

Demangled demangle(rust::Str Symbol) {
  std::string Terminated(Symbol);
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Terminated.c_str()) || !Demangler.isFunction())
    return {};
  auto Take = [](char *Owned) {
    rust::String Text = text(Owned ? Owned : "");
    std::free(Owned);
    return Text;
  };
  return {Take(Demangler.getFunctionDeclContextName(nullptr, nullptr)),
          Take(Demangler.getFunctionBaseName(nullptr, nullptr))};
}

} // namespace gcndbg
