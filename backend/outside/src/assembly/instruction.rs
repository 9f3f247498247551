//! Spells the final machine IR of a function as assembly.

use std::fmt::Write;
use std::sync::LazyLock;

use gcndbg_isa::RegisterRange;
use gcndbg_passes::machine::{Function, Instruction, Operand};
use gcndbg_passes::runnable::{InstructionForm, OperandForm};
use regex::{Captures, Regex};

use crate::InstructionSet;
use crate::machine::Vocabulary;
use crate::machine::forms::Fitter;

/// The instructions that become no code.
const WITHOUT_CODE: [&str; 20] = [
    "ASYNCMARK",
    "ATOMIC_FENCE",
    "BUNDLE",
    "CFI_INSTRUCTION",
    "DBG_INSTR_REF",
    "DBG_LABEL",
    "DBG_PHI",
    "DBG_VALUE",
    "DBG_VALUE_LIST",
    "FAKE_USE",
    "IGLP_OPT",
    "IMPLICIT_DEF",
    "KILL",
    "MEMBARRIER",
    "SCHED_BARRIER",
    "SCHED_GROUP_BARRIER",
    "SI_MASKED_UNREACHABLE",
    "SI_MASK_BRANCH",
    "WAIT_ASYNCMARK",
    "WAVE_BARRIER",
];
/// The pseudo instructions that only the printer replaces, each with its instruction and how many operands that keeps.
const REPLACED: [(&str, &str, usize); 5] = [
    ("S_GETPC_B64_pseudo", "S_GETPC_B64", 0),
    ("S_SETPC_B64_return", "S_SETPC_B64", 1),
    ("SI_CALL", "S_SWAPPC_B64", 1),
    ("SI_TCRETURN", "S_SETPC_B64", 1),
    ("SI_TCRETURN_GFX", "S_SETPC_B64", 1),
];
const SPECIFIERS: [(&str, &str); 7] = [
    ("amdgpu-abs32-hi", "@abs32@hi"),
    ("amdgpu-abs32-lo", "@abs32@lo"),
    ("amdgpu-gotprel", "@GOTPCREL"),
    ("amdgpu-gotprel32-hi", "@gotpcrel32@hi"),
    ("amdgpu-gotprel32-lo", "@gotpcrel32@lo"),
    ("amdgpu-rel32-hi", "@rel32@hi"),
    ("amdgpu-rel32-lo", "@rel32@lo"),
];
/// The literal that stands for a symbol or a block while the linked LLVM prints the instruction.
const STAND_IN: i64 = 0x7abc;
/// The first operands of inline assembly are its text and its effects. Each later one follows a flag.
const FIRST_ASSEMBLY_OPERAND: usize = 3;

/// An operand in inline assembly, an escaped dollar, or a byte that LLVM has escaped.
static TEMPLATE_PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(\d+)|\$\{(\d+)(?::\w)?\}|\$\$|\$\{:uid\}|\\([0-9A-F]{2}|\\)").expect("it is tested")
});

pub struct Speller<'a> {
    fitter: Fitter<'a>,
    vocabulary: &'a Vocabulary<'a>,
    module: &'a str,
    /// The function's position, which keeps its labels apart from the others'.
    number: usize,
    /// How many pieces of inline assembly have been spelled.
    pieces: usize,
}

impl<'a> Speller<'a> {
    pub fn new(
        instructions: &'a dyn InstructionSet,
        vocabulary: &'a Vocabulary,
        function: &Function,
        module: &'a str,
        number: usize,
    ) -> Self {
        Self { fitter: Fitter::new(instructions, function, None), vocabulary, module, number, pieces: 0 }
    }

    /// An instruction that cannot be spelled is given by its opcode. The judge then names that as unknown.
    pub fn function(mut self, function: &Function) -> String {
        let mut text = String::new();
        for block in &function.blocks {
            let _ = writeln!(text, "{}:", self.label(block.number));
            for instruction in block.instructions.iter().filter(|each| !WITHOUT_CODE.contains(&each.opcode.as_str())) {
                let spelled = match instruction.opcode.as_str() {
                    "INLINEASM" => self.inline_assembly(instruction),
                    _ => self.instruction(instruction),
                };
                let _ = writeln!(text, "\t{}", spelled.unwrap_or_else(|| format!("unknown_{}", instruction.opcode)));
            }
        }
        text
    }

    fn label(&self, block: i32) -> String {
        format!(".LBB{}_{block}", self.number)
    }

    fn instruction(&mut self, instruction: &Instruction) -> Option<String> {
        let mut form = InstructionForm::of_instruction(instruction);
        if let Some(&(_, opcode, kept)) = REPLACED.iter().find(|(pseudo, ..)| form.opcode == *pseudo) {
            form.opcode = opcode.into();
            form.operands.truncate(kept);
        }
        let mut name = None;
        for (form, operand) in form.operands.iter_mut().zip(instruction.explicit_operands().1) {
            if *form == OperandForm::Value {
                *form = OperandForm::Immediate(STAND_IN);
                name = Some(self.name_of(operand)?);
            }
        }
        let text = Some(self.fitter.lower(&form).text).filter(|text| !text.is_empty())?;
        let Some(name) = name else { return Some(text) };
        let printed =
            [format!("{STAND_IN:#x}"), STAND_IN.to_string()].into_iter().find(|printed| text.contains(printed))?;
        Some(text.replace(&printed, &name))
    }

    fn name_of(&self, operand: &Operand) -> Option<String> {
        match operand {
            Operand::Block(block) => Some(self.label(*block)),
            Operand::Global { name, offset, target_flags } => {
                let specifier = match self.vocabulary.target_flags.get(target_flags) {
                    Some(flag) => SPECIFIERS.iter().find(|(own, _)| own == flag)?.1,
                    None => "",
                };
                let offset = if *offset == 0 { String::new() } else { format!("{offset:+}") };
                Some(format!("{}{specifier}{offset}", symbol(name, self.module)))
            }
            Operand::Other(text) => text.strip_prefix('&').map(String::from),
            _ => None,
        }
    }

    fn inline_assembly(&mut self, instruction: &Instruction) -> Option<String> {
        let Operand::Other(template) = instruction.operands.first()? else { return None };
        let operand = |number: &str| match instruction
            .operands
            .get(FIRST_ASSEMBLY_OPERAND + 2 * number.parse::<usize>().ok()?)?
        {
            Operand::Register(register) => {
                Some(RegisterRange::of_machine_ir(register.name.strip_prefix('$')?)?.to_string())
            }
            Operand::Immediate(value) => Some(value.to_string()),
            _ => None,
        };
        self.pieces += 1;
        let part = |found: &Captures| match (found.get(1).or(found.get(2)), found.get(3), &found[0]) {
            (Some(number), ..) => operand(number.as_str()),
            (_, Some(byte), _) => Some(u8::from_str_radix(byte.as_str(), 16).map_or('\\', char::from).into()),
            (.., "$$") => Some("$".into()),
            _ => Some(format!("{}_{}", self.number, self.pieces)),
        };
        let template = template.strip_prefix('&')?.trim_matches('"');
        let is_whole = TEMPLATE_PART.captures_iter(template).all(|found| part(&found).is_some());
        is_whole.then(|| TEMPLATE_PART.replace_all(template, |found: &Captures| part(found).unwrap_or_default()).into())
    }
}

/// The symbol for a global of this module.
pub fn symbol(name: &str, module: &str) -> String {
    let is_private = [format!("\n@{name} = private "), format!("\n@\"{name}\" = private ")]
        .iter()
        .any(|start| module.contains(start));
    let symbol = format!("{}{name}", if is_private { ".L" } else { "" });
    let is_plain = symbol.chars().all(|each| each.is_ascii_alphanumeric() || "_$.".contains(each));
    if is_plain { symbol } else { format!("\"{symbol}\"") }
}
