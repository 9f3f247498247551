//! Cuts a listing into functions and basic blocks, and reads where each block may go next.

use std::collections::HashSet;

use gcndbg_isa::assembly::{self, Section, Statement};
use gcndbg_isa::{Condition, Control, Opcode, Semantics};

use super::{Listing, Notation};
use crate::gcn::{self, LineKind};
use crate::machine::is_instruction_line;
use crate::syntax::{self, Class, Token};

/// What LLVM makes of a divergent branch, in IR and in machine IR.
const DIVERGENT_INTRINSICS: [&str; 3] = ["@llvm.amdgcn.if", "@llvm.amdgcn.else", "@llvm.amdgcn.loop"];
const DIVERGENT_OPCODES: [&str; 6] =
    ["SI_IF", "SI_ELSE", "SI_LOOP", "SI_WATERFALL_LOOP", "S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ"];

pub struct PrintedFunction<'a> {
    /// A listing of machine IR does not name its one function.
    pub name: Option<&'a str>,
    pub blocks: Vec<PrintedBlock<'a>>,
}

#[derive(Default)]
pub struct PrintedBlock<'a> {
    /// The names by which a branch may go to it.
    pub labels: Vec<&'a str>,
    /// The line at which it begins.
    pub line: usize,
    pub instructions: Vec<usize>,
    pub targets: Vec<&'a str>,
    pub falls_through: bool,
    pub is_divergent: bool,
}

pub fn functions(listing: &Listing) -> Vec<PrintedFunction<'_>> {
    let mut functions = match listing.notation {
        Notation::Ir => of_ir(&listing.text),
        Notation::MachineIr => vec![of_machine_ir(&listing.text)],
        Notation::Assembly => of_assembly(&listing.text),
    };
    functions.retain(|function| !function.blocks.is_empty());
    functions
}

fn of_ir(text: &str) -> Vec<PrintedFunction<'_>> {
    let mut functions = Vec::<PrintedFunction>::new();
    let mut is_in_function = false;
    for (number, line) in text.lines().enumerate() {
        if line.starts_with("define ") {
            let name = syntax::tokens(line).into_iter().find_map(|token| token.text.strip_prefix('@'));
            functions.push(PrintedFunction { name: name.map(|name| name.trim_matches('"')), blocks: Vec::new() });
            is_in_function = true;
            continue;
        }
        is_in_function &= line != "}";
        let Some(PrintedFunction { blocks, .. }) = functions.last_mut().filter(|_| is_in_function) else { continue };
        let tokens = syntax::tokens(line);
        match &tokens[..] {
            [] | [Token { class: Class::Comment, .. }] => {}
            [label, Token { text: ":", .. }, ..] => blocks.push(PrintedBlock::labelled(label.text, number)),
            _ => {
                // The entry block need have no label.
                if blocks.is_empty() {
                    blocks.push(PrintedBlock::labelled("entry", number));
                }
                blocks.last_mut().into_iter().for_each(|block| block.add_ir(number, &tokens));
            }
        }
    }
    functions
}

fn of_machine_ir(text: &str) -> PrintedFunction<'_> {
    let mut blocks = Vec::<PrintedBlock>::new();
    for (number, line) in text.lines().enumerate() {
        if line.starts_with("bb.") {
            blocks.push(PrintedBlock::labelled(machine_block_name(line), number));
        }
        let Some(block) = blocks.last_mut() else { continue };
        if let Some(successors) = line.trim_start().strip_prefix("successors: ") {
            let listed = successors.split(';').next().unwrap_or_default();
            block.targets = listed.split('%').skip(1).map(machine_block_name).collect();
        } else if is_instruction_line(line) {
            block.instructions.push(number);
            block.is_divergent |= syntax::tokens(line).iter().any(marks_divergence);
        }
    }
    PrintedFunction { name: None, blocks }
}

/// The `bb.3` with which a text such as `bb.3.loop:` begins.
pub fn machine_block_name(text: &str) -> &str {
    let rest = text.trim_start_matches("bb.").trim_start_matches(|each: char| each.is_ascii_digit());
    &text[..text.len() - rest.len()]
}

fn marks_divergence(token: &Token) -> bool {
    let without_types = token.text.trim_end_matches(".i32").trim_end_matches(".i64");
    DIVERGENT_INTRINSICS.contains(&without_types) || DIVERGENT_OPCODES.contains(&token.text)
}

/// A block begins at each label that is named, at each of LLVM's comments for one, and after each branch.
fn of_assembly(text: &str) -> Vec<PrintedFunction<'_>> {
    let lines: Vec<_> = assembly::lines(text).filter(|line| line.section == Section::Code).collect();
    let words_of = |line: &assembly::Line<'_>| match line.statement {
        Statement::Instruction(instruction) => words(instruction).map(String::from).collect(),
        _ => Vec::new(),
    };
    let named: HashSet<_> = lines.iter().flat_map(words_of).collect();
    let labels = lines.iter().filter_map(|line| Some((line.number - 1, line.label?.name)));
    let mut labels = labels.filter(|(_, name)| named.contains(*name)).peekable();

    let mut functions = Vec::<PrintedFunction>::new();
    let mut has_branched = false;
    for line in gcn::code_lines(text) {
        if line.kind == LineKind::Function {
            functions.push(PrintedFunction { name: Some(line.function()), blocks: Vec::new() });
            while labels.next_if(|(number, _)| *number <= line.number).is_some() {}
            continue;
        }
        let Some(PrintedFunction { blocks, .. }) = functions.last_mut() else { continue };
        let mut names = Vec::new();
        while let Some((_, name)) = labels.next_if(|(number, _)| *number <= line.number) {
            names.push(name);
        }
        if line.kind == LineKind::Block && names.is_empty() {
            names.extend(line.text.trim_start_matches("; %").split(':').next());
        }
        if !names.is_empty() || has_branched || blocks.is_empty() {
            let block = PrintedBlock { labels: names, line: line.number, falls_through: true, ..<_>::default() };
            blocks.push(block);
        }
        has_branched = match blocks.last_mut() {
            Some(block) if line.kind == LineKind::Instruction => block.add_gcn(line.number, line.code()),
            _ => false,
        };
    }
    functions
}

fn words(instruction: &str) -> impl Iterator<Item = &str> {
    instruction.split([' ', '\t', ',', '(', ')', '-']).filter(|word| !word.is_empty())
}

impl<'a> PrintedBlock<'a> {
    fn labelled(label: &'a str, line: usize) -> Self {
        Self { labels: vec![label], line, ..Self::default() }
    }

    fn add_ir(&mut self, number: usize, tokens: &[Token<'a>]) {
        // The cases of a switch and its closing bracket have lines of their own.
        if tokens.iter().any(|token| token.class == Class::Opcode) {
            self.instructions.push(number);
        }
        let targets = tokens.windows(2).filter(|pair| pair[0].text == "label");
        self.targets.extend(targets.filter_map(|pair| pair[1].text.strip_prefix('%')));
        self.is_divergent |= tokens.iter().any(marks_divergence);
    }

    /// Returns whether the instruction ends the block.
    fn add_gcn(&mut self, number: usize, instruction: &'a str) -> bool {
        self.instructions.push(number);
        let mut words = words(instruction);
        let opcode = words.next().and_then(|mnemonic| Opcode::named_anywhere(mnemonic).next());
        let Some(Semantics::Control(control)) = opcode.map(|(opcode, _)| opcode.semantics) else {
            // A long branch adds its distance to the PC, as in `s_add_u32 s0, s0, (.LBB0_3-.Lpost_getpc0)&4294967295`.
            self.targets.extend(words.find(|word| word.starts_with(".LBB")));
            return false;
        };
        match control {
            Control::Branch(condition) => {
                self.targets.extend(words.next());
                self.falls_through = condition.is_some();
                self.is_divergent = matches!(condition, Some(Condition::Execz | Condition::Execnz));
            }
            Control::Endpgm | Control::SetPc => self.falls_through = false,
            _ => return false,
        }
        true
    }
}
