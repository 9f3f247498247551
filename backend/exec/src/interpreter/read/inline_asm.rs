//! Reads inline assembly and its constraints.
//!
//! Each operand is given registers that the text does not name, and each line is then read like any other instruction. For
//! two `i32` in VGPRs, `v_lshlrev_b32 $0, 4, $1` is read as `v_lshlrev_b32 v0, 4, v1`.

use gcndbg_isa::{Inst, Opcode, RegisterFile, RegisterRange, Semantics, Subtarget, sgpr};
use gcndbg_passes::ir::{self, Instruction};

#[derive(Debug, Clone, Default)]
pub struct InlineAsm {
    /// The lines, with real line breaks.
    pub template: String,
    pub outputs: Vec<Output>,
    pub inputs: Vec<Constraint>,
    /// `None` in a DAG or in machine IR, whose constraints are not all read.
    pub clobbers: Option<Clobbers>,
}

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub constraint: Constraint,
    /// Whether it has `&`, without which it may share its registers with an input.
    pub is_early_clobber: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    /// Any registers, of this file if that is known.
    Registers(Option<RegisterFile>),
    /// As in `{v5}`.
    Named(RegisterRange),
    Immediate,
    /// It is the first value of the output with this number.
    Tied(usize),
}

#[derive(Debug, Clone, Default)]
pub struct Clobbers {
    pub registers: Vec<RegisterRange>,
    pub scc: bool,
}

/// What is known of an operand before it has a place.
#[derive(Clone, Copy)]
pub struct OperandShape {
    pub dwords: usize,
    /// Its value, if it is a constant.
    pub constant: Option<i64>,
}

/// What takes the place of one of the operands `$0`, `$1` and so on. The outputs come first.
#[derive(Clone, Copy)]
pub enum Substitute {
    Registers(RegisterRange),
    Immediate(i64),
}

pub struct AsmLine<'a> {
    pub written: &'a str,
    /// With its operands in place.
    pub text: String,
    /// A wait or a hint has none.
    pub inst: Option<Inst>,
}

impl InlineAsm {
    /// What an instruction calls, if that is inline assembly.
    pub fn called_by(instruction: &Instruction) -> Option<Self> {
        match instruction.operands.last()? {
            ir::Value::Other(callee) if instruction.opcode == ir::Opcode::Call => Self::read(callee),
            _ => None,
        }
    }

    /// From the callee as LLVM prints it: `ptr asm sideeffect "v_not_b32 $0, $1", "=v,v"`.
    pub fn read(text: &str) -> Option<Self> {
        let [_, template, _, constraints, _] = text.split('"').collect::<Vec<_>>()[..] else { return None };
        let mut asm = Self { template: unescaped(template), ..Self::default() };
        let mut clobbers = Clobbers::default();
        for text in constraints.split(',').filter(|text| !text.is_empty()) {
            match (text.strip_prefix('='), text.strip_prefix('~')) {
                // An indirect output is a pointer among the inputs.
                (Some(output), _) if !output.contains('*') => asm.outputs.push(Output {
                    constraint: constraint(output.trim_start_matches('&')),
                    is_early_clobber: output.starts_with('&'),
                }),
                (_, Some("{scc}")) => clobbers.scc = true,
                (_, Some(clobber)) => clobbers.registers.extend(named_register(clobber)),
                _ => asm.inputs.push(constraint(text)),
            }
        }
        Some(Self { clobbers: Some(clobbers), ..asm })
    }

    /// The template on one line, as LLVM prints it.
    pub fn printed(&self) -> String {
        self.template.replace('\n', "\\0A").replace('\t', "\\09")
    }

    /// The lines that have more than a comment, without it.
    pub fn code_lines(&self) -> impl Iterator<Item = &str> {
        let without_comment = self.template.lines().filter_map(|line| line.split(';').next()?.split("//").next());
        without_comment.map(str::trim).filter(|line| !line.is_empty())
    }

    /// Whether it has an MFMA or a WMMA.
    pub fn has_matrices(&self) -> bool {
        let mnemonics = self.code_lines().filter_map(|line| line.split_whitespace().next());
        let mut opcodes = mnemonics.flat_map(Opcode::named_anywhere);
        opcodes.any(|(opcode, _)| matches!(opcode.semantics, Semantics::Matrix(_)))
    }

    /// Whether it has an `s_trap` that ends the wave, as Triton's assertions do.
    pub fn traps(&self) -> bool {
        self.code_lines().filter_map(Inst::read_for_any_subtarget).any(|inst| inst.traps())
    }

    /// The constraint of each operand.
    pub fn constraints(&self) -> impl Iterator<Item = Constraint> {
        self.outputs.iter().map(|output| output.constraint).chain(self.inputs.iter().copied())
    }

    /// Whether the compiler may give an output the registers of an input that is not tied to it.
    pub fn may_share_registers(&self, output: usize) -> bool {
        let Output { constraint, is_early_clobber } = self.outputs[output];
        matches!(constraint, Constraint::Registers(_))
            && !is_early_clobber
            && !self.inputs.contains(&Constraint::Tied(output))
    }

    /// Gives each operand its place. `guess` is the file of those whose constraint does not tell.
    pub fn place(&self, operands: &[OperandShape], guess: RegisterFile) -> Option<Vec<Substitute>> {
        let words = self.code_lines().flat_map(|line| line.split([' ', '\t', ',', '(', ')', '|', '-', '.']));
        let mut taken: Vec<_> = words.filter_map(RegisterRange::read).collect();
        taken.extend(self.clobbers.iter().flat_map(|clobbers| &clobbers.registers));
        taken.extend(
            self.constraints().filter_map(|each| if let Constraint::Named(own) = each { Some(own) } else { None }),
        );
        let mut places = Vec::new();
        for (constraint, &OperandShape { dwords: count, constant }) in self.constraints().zip(operands) {
            places.push(match constraint {
                Constraint::Immediate => Substitute::Immediate(constant?),
                Constraint::Tied(output) => *places.get(output)?,
                Constraint::Named(first) => Substitute::Registers(RegisterRange { count, ..first }),
                Constraint::Registers(file) => {
                    let file = file.unwrap_or(guess);
                    let size =
                        if file == RegisterFile::Sgpr { sgpr::NUMBERED } else { RegisterRange::VECTOR_FILE_SIZE };
                    let mut ranges = (0..=size.checked_sub(count)?).map(|first| RegisterRange { file, first, count });
                    let free = ranges.find(|range| taken.iter().all(|other| !other.meets(*range)))?;
                    taken.push(free);
                    Substitute::Registers(free)
                }
            });
        }
        Some(places)
    }

    /// `None` if any line is not understood.
    pub fn lines(&self, operands: &[Substitute], subtarget: &Subtarget) -> Option<Vec<AsmLine<'_>>> {
        let read = |written| {
            let text = substituted(written, operands)?;
            let is_passive = has_no_effect(&text, subtarget);
            let inst = if is_passive { None } else { Some(Inst::read(&text, subtarget, &|_| None).ok()?) };
            Some(AsmLine { written, text, inst })
        };
        self.code_lines().map(read).collect()
    }
}

/// A template with LLVM's escapes for line breaks and tabs undone.
pub fn unescaped(template: &str) -> String {
    template.replace("\\0A", "\n").replace("\\09", "\t")
}

/// A line with each `$1` or `${1}` replaced.
fn substituted(line: &str, operands: &[Substitute]) -> Option<String> {
    let mut parts = line.split('$');
    let mut text = parts.next()?.to_owned();
    for part in parts {
        let (number, rest) = match part.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => part.split_at(part.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(part.len())),
        };
        text += &match operands.get(number.parse::<usize>().ok()?)? {
            Substitute::Registers(range) => range.to_string(),
            Substitute::Immediate(value) => value.to_string(),
        };
        text += rest;
    }
    Some(text)
}

/// The codes are those of LangRef's "Supported Constraint Code List".
fn constraint(text: &str) -> Constraint {
    match (text, text.parse(), named_register(text)) {
        (_, Ok(output), _) => Constraint::Tied(output),
        (.., Some(register)) => Constraint::Named(register),
        ("v" | "^VA", ..) => Constraint::Registers(Some(RegisterFile::Vgpr)),
        ("s" | "r", ..) => Constraint::Registers(Some(RegisterFile::Sgpr)),
        ("a", ..) => Constraint::Registers(Some(RegisterFile::Agpr)),
        ("i" | "n" | "I" | "J" | "A" | "B" | "C", ..) => Constraint::Immediate,
        _ => Constraint::Registers(None),
    }
}

/// The register in a constraint such as `{v5}`.
fn named_register(constraint: &str) -> Option<RegisterRange> {
    RegisterRange::read(constraint.strip_prefix('{')?.strip_suffix('}')?)
}

fn has_no_effect(line: &str, subtarget: &Subtarget) -> bool {
    let mnemonic = line.split_whitespace().next().unwrap_or_default();
    let without_operands = || Inst::read(mnemonic, subtarget, &|_| None).ok().map(|inst| inst.opcode);
    let semantics = Opcode::named(mnemonic, subtarget).or_else(without_operands).map(|opcode| opcode.semantics);
    matches!(semantics, Some(Semantics::Control(control)) if control.is_passive())
}
