// Lowers a machine instruction to an MCInst before it has registers, and has LLVM's own printer write that as assembly.
// A physical register of the right class is the placeholder for each operand that has none yet.
#include "shared.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// The target's private headers are not installed.
int pseudoToMCOpcode(const TargetInstrInfo *, int) __asm__("_ZNK4llvm11SIInstrInfo16pseudoToMCOpcodeEi");
struct True16Forms {
  unsigned Pseudo, High, Low;
};
const True16Forms *true16Forms(unsigned) __asm__("_ZN4llvm6AMDGPU15getT16D16HelperEj");

namespace gcndbg {
namespace {

// Each worker that lowers wants only a few of the target's tens of thousands of names, so no table of them pays.
unsigned opcodeNamed(StringRef Name, const MCInstrInfo &Instructions) {
  auto All = seq(Instructions.getNumOpcodes());
  // TableGen numbers the generic opcodes first, then the target's pseudo instructions by name, and then the rest.
  auto Pseudo = partition_point(All, [&](unsigned Opcode) {
    return !isTargetSpecificOpcode(Opcode) ||
           (Instructions.get(Opcode).isPseudo() && Instructions.getName(Opcode) < Name);
  });
  auto IsIt = [&](unsigned Opcode) { return Instructions.getName(Opcode) == Name; };
  auto Found = Pseudo != All.end() && IsIt(*Pseudo) ? Pseudo : find_if(All, IsIt);
  return Found == All.end() ? 0 : *Found;
}

MCRegister registerNamed(StringRef Name, const MCRegisterInfo &Names) {
  static StringMap<MCRegister> &Known = *new StringMap<MCRegister>;
  auto [Entry, IsNew] = Known.try_emplace(Name);
  if (IsNew && Name.starts_with("$"))
    for (unsigned Reg = 1; Reg < Names.getNumRegs() && !Entry->second; ++Reg)
      if (strcasecmp(Names.getName(Reg), Entry->getKeyData() + 1) == 0)
        Entry->second = Reg;
  return Entry->second;
}

MCInstPrinter &printerOf(const TargetMachine &Machine) {
  static MCInstPrinter *Printer = Machine.getTarget().createMCInstPrinter(
      Machine.getTargetTriple(), 0, *Machine.getMCAsmInfo(), *Machine.getMCInstrInfo(), *Machine.getMCRegisterInfo());
  return *Printer;
}

// A register of the class that no earlier operand overlaps.
// It is a vector register where the class has one, since that can hold any value.
MCRegister placeholderIn(const TargetRegisterClass &Class, const TargetRegisterInfo &Names, const MCInst &Earlier) {
  for (StringRef File : {"VGPR", "AGPR", "SGPR"})
    for (MCRegister Reg : Class) {
      auto Overlaps = [&](const MCOperand &Other) {
        return Other.isReg() && Other.getReg() && Names.regsOverlap(Reg, Other.getReg());
      };
      StringRef Name = Names.getName(Reg);
      if (Name.consume_front(File) && isDigit(Name.front()) && !Name.ends_with("HI16") && none_of(Earlier, Overlaps))
        return Reg;
    }
  return {};
}

const TargetSubtargetInfo &subtargetOf(RawTarget For) {
  return *For.machine->getSubtargetImpl(*cast<Function>(For.function));
}

rust::String nameOf(MCRegister Reg, const MCRegisterInfo &Names) {
  return text("$" + StringRef(Names.getName(Reg)).lower());
}

rust::Vec<rust::String> implicitResults(const MCInstrDesc &Description, const TargetSubtargetInfo &Subtarget) {
  rust::Vec<rust::String> All;
  for (MCPhysReg Reg : Description.implicit_defs())
    All.push_back(nameOf(Reg, *Subtarget.getRegisterInfo()));
  return All;
}

// A terminator is the same instruction in another place.
StringRef withoutTerminator(StringRef Name) {
  Name.consume_back("_term");
  return Name;
}

} // namespace

RawTarget current_target() {
  const MachineFunction &MF = *Scopes.back().machineFunction();
  return {&MF.getTarget(), &MF.getFunction()};
}

rust::Vec<Numbered> subregisters(RawTarget For) {
  const TargetRegisterInfo &Names = *subtargetOf(For).getRegisterInfo();
  // Index 0 stands for the whole register.
  rust::Vec<Numbered> All;
  All.push_back({});
  for (unsigned Index = 1; Index < Names.getNumSubRegIndices(); ++Index)
    All.push_back({Names.getSubRegIndexName(Index), Names.getSubRegIdxOffset(Index), Names.getSubRegIdxSize(Index)});
  return All;
}

rust::Vec<Numbered> target_flags(RawTarget For) {
  rust::Vec<Numbered> All;
  for (auto [Number, Name] : subtargetOf(For).getInstrInfo()->getSerializableDirectMachineOperandTargetFlags())
    All.push_back({Name, Number, 0});
  return All;
}

RawSignature signature_of(RawTarget For, rust::Str Name) {
  const TargetInstrInfo &Instructions = *subtargetOf(For).getInstrInfo();
  unsigned Opcode = opcodeNamed(withoutTerminator(ref(Name)), Instructions);
  const MCInstrDesc &Description = Instructions.get(Opcode);
  RawSignature Raw{Opcode != 0, Description.getNumDefs(), {}, implicitResults(Description, subtargetOf(For))};
  for (auto [Index, Operand] : enumerate(Description.operands())) {
    bool TakesRegister = Instructions.getRegClass(Description, Index);
    Raw.operands.push_back({TakesRegister, !TakesRegister || Operand.OperandType != MCOI::OPERAND_REGISTER});
  }
  return Raw;
}

RawLoweredInstruction lower_instruction(RawTarget For, rust::Str Name, rust::Slice<const RawOperandForm> Given,
                                        bool WithResults) {
  const TargetSubtargetInfo &Subtarget = subtargetOf(For);
  const TargetInstrInfo &Instructions = *Subtarget.getInstrInfo();
  const TargetRegisterInfo &Names = *Subtarget.getRegisterInfo();

  unsigned Opcode = opcodeNamed(withoutTerminator(ref(Name)), Instructions);
  const MCInstrDesc &Named = Instructions.get(Opcode);
  RawLoweredInstruction Raw{{}, {}, Named.getNumDefs(), implicitResults(Named, Subtarget)};
  std::vector<RawOperandForm> Slots(WithResults ? 0 : Raw.results, {true, {}, 0});
  Slots.insert(Slots.end(), Given.begin(), Given.end());
  Slots.resize(std::min<size_t>(Slots.size(), Instructions.get(Opcode).getNumOperands()));
  bool NeedsPlaceholders = any_of(Slots, [](const RawOperandForm &Slot) { return Slot.is_value; });

  if (const True16Forms *Forms = true16Forms(Opcode)) {
    Opcode = Forms->Low;
    for (RawOperandForm &Slot : Slots)
      if (StringRef Reg = ref(Slot.name); !NeedsPlaceholders) {
        bool High = Reg.consume_back("_hi16");
        Reg.consume_back("_lo16");
        Opcode = High ? Forms->High : Opcode;
        Slot.name = text(Reg);
      }
  }
  int Encoded = pseudoToMCOpcode(&Instructions, Opcode);
  if (Encoded < 0 || Instructions.get(Encoded).isPseudo())
    return Raw;

  const MCInstrDesc &Description = Instructions.get(Opcode);
  MCInst Instruction;
  Instruction.setOpcode(Encoded);
  for (unsigned Index = 0; Index < std::max(Description.getNumOperands(), Instructions.get(Encoded).getNumOperands());
       ++Index) {
    RawOperandForm Slot = Index < Slots.size() ? Slots[Index] : RawOperandForm{};
    int Tied = Description.getOperandConstraint(Index, MCOI::TIED_TO);
    StringRef Own = ref(Slot.name);
    bool IsConstant = Own.contains("null") || Own.starts_with("$src_") || Own == "$noreg";
    MCRegister Reg = registerNamed(Own, Names);
    bool IsPlaceholder = Slot.is_value || (NeedsPlaceholders && !Own.empty() && !IsConstant);
    if (Tied >= 0 && (IsPlaceholder || Index >= Slots.size()))
      Reg = Instruction.getOperand(Tied).getReg();
    else if (const TargetRegisterClass *Class = Instructions.getRegClass(Description, Index); IsPlaceholder)
      Reg = Class ? placeholderIn(*Class, Names, Instruction) : MCRegister();
    if (!Reg && (IsPlaceholder || !Own.empty()))
      return Raw;
    Instruction.addOperand(Reg ? MCOperand::createReg(Reg) : MCOperand::createImm(Slot.immediate));
    Raw.placeholders.push_back(IsPlaceholder ? nameOf(Reg, Names) : "");
  }
  Raw.text = printed([&](raw_ostream &Out) { printerOf(*For.machine).printInst(&Instruction, 0, "", Subtarget, Out); });
  return Raw;
}

} // namespace gcndbg
