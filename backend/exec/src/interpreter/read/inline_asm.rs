//! Reads inline assembly, as far as it is comments, waits, hints, and plain ALU and matrix instructions on its operands.
//!
//! Each line is given registers in place of its operands, and is then read like any other instruction. For two `i32`,
//! `v_lshlrev_b32 $0, 4, $1` is read as `v_lshlrev_b32 v0, 4, v64`, and each register leads back to its operand.

use gcndbg_isa::expression::integer;
use gcndbg_isa::{Element, Inst, Opcode, RegisterFile, RegisterRange, Role, Semantics, Subtarget, Traits, Value};

/// The registers for the operand at position N of a line begin at N times this. The largest accumulator has as many.
const REGISTERS_PER_POSITION: usize = 32;
/// The traits with which an instruction still reads nothing but its written sources, and writes nothing but its
/// destination and SCC.
const PLAIN_TRAITS: Traits = Traits::REVERSED
    .union(Traits::SETS_SCC)
    .union(Traits::LITERAL_K)
    .union(Traits::KEEPS_HIGH_HALF)
    .union(Traits::SCALAR_RESULT);
/// A larger integer is a literal, which for a double is its high half.
const LARGEST_INLINE_INTEGER: i64 = 64;

#[derive(Debug, Clone, Default)]
pub struct InlineAsm {
    /// The lines, with real line breaks.
    pub template: String,
    /// For each output, the register that its constraint names, as in `={v5}`.
    pub outputs: Vec<Option<RegisterRange>>,
    pub inputs: Vec<InputConstraint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InputConstraint {
    Register,
    Immediate,
    /// It is the first value of the output with this number.
    Tied(usize),
}

/// What takes the place of one of the operands `$0`, `$1` and so on. The outputs come first.
#[derive(Clone, Copy)]
pub enum Substitute {
    /// This many registers.
    Registers(usize),
    Immediate(i64),
}

/// An instruction on the operands.
pub struct AsmInstruction {
    pub opcode: &'static Opcode,
    /// The number of an output.
    pub destination: usize,
    pub sources: Vec<AsmSource>,
}

#[derive(Clone, Copy)]
pub enum AsmSource {
    /// By its number.
    Operand(usize),
    Constant(i64),
}

impl InlineAsm {
    /// From the callee as LLVM prints it: `ptr asm sideeffect "v_not_b32 $0, $1", "=v,v"`.
    pub fn read(text: &str) -> Option<Self> {
        let [_, template, _, constraints, _] = text.split('"').collect::<Vec<_>>()[..] else { return None };
        let mut asm = Self { template: unescaped(template), ..Self::default() };
        for constraint in constraints.split(',') {
            match constraint.strip_prefix('=') {
                // An indirect output is a pointer among the inputs.
                Some(output) if !output.contains('*') => asm.outputs.push(named_register(output)),
                _ if constraint.is_empty() || constraint.starts_with('~') => {}
                _ if matches!(constraint, "i" | "n") => asm.inputs.push(InputConstraint::Immediate),
                _ => asm.inputs.push(constraint.parse().map_or(InputConstraint::Register, InputConstraint::Tied)),
            }
        }
        Some(asm)
    }

    /// The template on one line, as LLVM prints it.
    pub fn printed(&self) -> String {
        self.template.replace('\n', "\\0A").replace('\t', "\\09")
    }

    /// The lines that have more than a comment, without it.
    pub fn code_lines(&self) -> impl Iterator<Item = &str> {
        self.template.lines().filter_map(|line| line.split(';').next()).map(str::trim).filter(|line| !line.is_empty())
    }

    /// Whether it has an MFMA or a WMMA.
    pub fn has_matrices(&self) -> bool {
        let mnemonics = self.code_lines().filter_map(|line| line.split_whitespace().next());
        let mut opcodes = mnemonics.flat_map(Opcode::named_anywhere);
        opcodes.any(|(opcode, _)| matches!(opcode.semantics, Semantics::Matrix(_)))
    }

    /// The instructions that have an effect. `None` if any line is not understood.
    pub fn instructions(&self, operands: &[Substitute], subtarget: &Subtarget) -> Option<Vec<AsmInstruction>> {
        let mut instructions = Vec::new();
        for line in self.code_lines() {
            let (mnemonic, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            if has_no_effect(mnemonic, subtarget) {
                continue;
            }
            let words: Vec<_> = rest.split(',').map(|word| self.word(word.trim(), operands)).collect::<Option<_>>()?;
            let read = |file| read_with_registers(mnemonic, &words, operands, file, subtarget);
            let inst = read(RegisterFile::Vgpr).or_else(|| read(RegisterFile::Sgpr))?;
            instructions.push(self.plain_instruction(&inst, &words)?);
        }
        Some(instructions)
    }

    /// Reads `$2`, an integer, or a register that an output's constraint names.
    fn word(&self, text: &str, operands: &[Substitute]) -> Option<AsmSource> {
        let number = match (text.strip_prefix('$'), RegisterRange::read(text)) {
            (Some(number), _) => number.parse().ok()?,
            (None, Some(register)) => self.outputs.iter().position(|output| *output == Some(register))?,
            (None, None) => return integer(text).map(AsmSource::Constant),
        };
        Some(match operands.get(number)? {
            Substitute::Registers(_) => AsmSource::Operand(number),
            Substitute::Immediate(value) => AsmSource::Constant(*value),
        })
    }

    fn plain_instruction(&self, inst: &Inst, words: &[AsmSource]) -> Option<AsmInstruction> {
        let is_plain = match inst.opcode.semantics {
            Semantics::Salu(signature) | Semantics::Valu(signature) => {
                signature.sources.iter().all(|ty| ty.element != Element::Mask)
            }
            Semantics::Matrix(_) => true,
            _ => false,
        };
        if !is_plain || !PLAIN_TRAITS.contains(inst.opcode.traits) {
            return None;
        }
        let source = |operand: &gcndbg_isa::Operand| match operand.value {
            Value::Registers(range) => words.get(range.first / REGISTERS_PER_POSITION).copied(),
            Value::Integer(value) if operand.ty.element != Element::F64 || value <= LARGEST_INLINE_INTEGER => {
                Some(AsmSource::Constant(value))
            }
            _ => None,
        };
        let AsmSource::Operand(destination) = source(inst.operand(Role::Dst)?)? else { return None };
        let sources = inst.sources().map(source).collect::<Option<_>>()?;
        (destination < self.outputs.len()).then_some(AsmInstruction { opcode: inst.opcode, destination, sources })
    }
}

/// A template with LLVM's escapes for line breaks and tabs undone.
pub fn unescaped(template: &str) -> String {
    template.replace("\\0A", "\n").replace("\\09", "\t")
}

/// The register in a constraint such as `{v5}`.
fn named_register(constraint: &str) -> Option<RegisterRange> {
    RegisterRange::read(constraint.strip_prefix('{')?.strip_suffix('}')?)
}

fn has_no_effect(mnemonic: &str, subtarget: &Subtarget) -> bool {
    let without_operands = || Inst::read(mnemonic, subtarget, &|_| None).ok().map(|inst| inst.opcode);
    let semantics = Opcode::named(mnemonic, subtarget).or_else(without_operands).map(|opcode| opcode.semantics);
    matches!(semantics, Some(Semantics::Control(control)) if control.is_passive())
}

/// Reads a line with all its operands in one register file. Which file an operand is in makes no difference to its value.
fn read_with_registers(
    mnemonic: &str,
    words: &[AsmSource],
    operands: &[Substitute],
    file: RegisterFile,
    subtarget: &Subtarget,
) -> Option<Inst> {
    let mut texts = Vec::new();
    for (position, word) in words.iter().enumerate() {
        texts.push(match *word {
            AsmSource::Constant(value) => value.to_string(),
            AsmSource::Operand(number) => match operands[number] {
                Substitute::Registers(count @ 1..=REGISTERS_PER_POSITION) => {
                    RegisterRange { file, first: position * REGISTERS_PER_POSITION, count }.to_string()
                }
                _ => return None,
            },
        });
    }
    Inst::read(&format!("{mnemonic} {}", texts.join(", ")), subtarget, &|_| None).ok()
}
