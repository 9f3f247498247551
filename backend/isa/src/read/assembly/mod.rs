//! The reader of assembly files.
//!
//! [`lines`] tells what each line is. From that, `load` makes a [`CodeObject`](crate::CodeObject) without an assembler,
//! and [`for_assembler`] makes the text that LLVM's assembler gets. They know the directives that LLVM prints. Macros and
//! conditional assembly are left to the assembler.

mod data;
mod descriptor;
mod load;
mod prepare;

use std::borrow::Cow;

pub(crate) use self::prepare::line_of_marker;
pub use self::prepare::{ForAssembler, for_assembler};
use crate::code_object::PRIVATE_PREFIX;

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    /// All of it, with its comment and without its indentation.
    pub text: &'a str,
    pub section: Section,
    pub label: Option<Label<'a>>,
    pub statement: Statement<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Code,
    Data,
    /// `.AMDGPU.config`, which code for no OS has in place of kernel descriptors.
    Config,
    /// Debug information, notes and the like, on which no run depends.
    Other,
}

#[derive(Debug, Clone, Copy)]
pub struct Label<'a> {
    pub name: &'a str,
    pub begins_function: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Statement<'a> {
    None,
    /// Without its comment.
    Instruction(&'a str),
    /// It changes the section.
    Section,
    /// `.set name, value` or `name = value`.
    Assignment {
        name: &'a str,
        value: &'a str,
    },
    /// A line within `.amdhsa_kernel` or `.amd_kernel_code_t`.
    DescriptorField {
        name: &'a str,
        value: &'a str,
    },
    /// A line of the metadata, or the directive that opens or closes it.
    Metadata,
    Directive {
        name: &'a str,
        arguments: &'a str,
    },
}

/// The directives that open a run of lines with a syntax of their own.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Descriptor,
    Metadata,
}

struct Scanner<'a> {
    section: Section,
    block: Option<Block>,
    /// The name that the last `.type` has declared a function.
    declared_function: Option<&'a str>,
    has_function: bool,
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut scanner = Scanner { section: Section::Code, block: None, declared_function: None, has_function: false };
    text.lines().zip(1..).map(move |(text, number)| scanner.line(text.trim(), number))
}

impl<'a> Scanner<'a> {
    fn line(&mut self, text: &'a str, number: usize) -> Line<'a> {
        let code = without_comment(text);
        let (label, statement) = match (self.block, split_label(code)) {
            (Some(block), _) => (None, self.within(block, code)),
            (None, Some((name, rest))) => (Some(self.label(name)), self.statement(rest)),
            (None, None) => (None, self.statement(code)),
        };
        Line { number, text, section: self.section, label, statement }
    }

    /// Assembly that is written by hand may declare no function. Its first public label then begins one.
    fn label(&mut self, name: &'a str) -> Label<'a> {
        let is_first = !self.has_function && !name.starts_with(PRIVATE_PREFIX);
        let begins_function = self.section == Section::Code && (self.declared_function == Some(name) || is_first);
        self.has_function |= begins_function;
        Label { name, begins_function }
    }

    fn within(&mut self, block: Block, code: &'a str) -> Statement<'a> {
        let is_end = code.starts_with(".end_amd");
        if is_end {
            self.block = None;
        }
        let (name, value) = split_word(code);
        match block {
            Block::Metadata => Statement::Metadata,
            Block::Descriptor if is_end => Statement::Directive { name, arguments: value },
            Block::Descriptor if code.is_empty() => Statement::None,
            Block::Descriptor => Statement::DescriptorField { name, value: value.trim_start_matches("= ") },
        }
    }

    fn statement(&mut self, code: &'a str) -> Statement<'a> {
        let (name, arguments) = split_word(code);
        if let Some(value) = arguments.strip_prefix("= ") {
            return Statement::Assignment { name: name.trim_matches('"'), value };
        }
        if !name.starts_with('.') {
            return if code.is_empty() { Statement::None } else { Statement::Instruction(code) };
        }
        let (first, others) = split_argument(arguments);
        match name {
            ".text" | ".hsatext" | ".data" | ".bss" | ".rodata" | ".section" => {
                self.section = section_named(if name == ".section" { first } else { name });
                return Statement::Section;
            }
            ".set" => return Statement::Assignment { name: first, value: others },
            ".amdgpu_metadata" | ".amd_amdgpu_hsa_metadata" | ".amdgpu_pal_metadata" => {
                self.block = Some(Block::Metadata);
                return Statement::Metadata;
            }
            ".amdhsa_kernel" | ".amd_kernel_code_t" => self.block = Some(Block::Descriptor),
            ".type" if others == "@function" => self.declared_function = Some(first),
            _ => {}
        }
        Statement::Directive { name, arguments }
    }
}

fn section_named(name: &str) -> Section {
    const OTHERS: [&str; 6] = [".debug", ".note", ".AMDGPU", ".amdgpu", ".eh_frame", ".comment"];
    match name {
        ".AMDGPU.config" => Section::Config,
        _ if name.starts_with(".text") || name == ".hsatext" => Section::Code,
        _ if OTHERS.iter().any(|start| name.starts_with(start)) => Section::Other,
        _ => Section::Data,
    }
}

/// A line up to its `;` or `//`, unless that is within quotes.
pub fn without_comment(line: &str) -> &str {
    let bytes = line.as_bytes();
    let mut is_quoted = false;
    let mut position = 0;
    while let Some(&byte) = bytes.get(position) {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => position += 1,
            b';' if !is_quoted => break,
            b'/' if !is_quoted && bytes.get(position + 1) == Some(&b'/') => break,
            _ => {}
        }
        position += 1;
    }
    line[..position.min(line.len())].trim_end()
}

fn split_label(code: &str) -> Option<(&str, &str)> {
    let (label, rest) = match code.strip_prefix('"') {
        Some(quoted) => quoted.split_once("\":")?,
        None => {
            let end = code.find(|c: char| c == ':' || c.is_ascii_whitespace())?;
            (&code[..end], code[end..].strip_prefix(':')?)
        }
    };
    Some((label, rest.trim_start()))
}

fn split_word(code: &str) -> (&str, &str) {
    code.split_once(|c: char| c.is_ascii_whitespace()).map_or((code, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The first argument of a directive, without its quotes, and the others.
fn split_argument(arguments: &str) -> (&str, &str) {
    let quoted = arguments.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    match quoted {
        Some((first, others)) => (first, others.trim_start_matches([',', ' ', '\t'])),
        None => arguments.split_once(',').map_or((arguments, ""), |(first, others)| (first.trim(), others.trim())),
    }
}

/// A symbol's name as assembly must write it.
pub fn quoted_if_needed(name: &str) -> Cow<'_, str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain { name.into() } else { format!("\"{name}\"").into() }
}

/// The processor and its settings in an `.amdgcn_target`, as in `gfx90a:xnack-`.
fn target_id(statement: Statement<'_>) -> Option<&str> {
    let Statement::Directive { name: ".amdgcn_target" | ".amd_amdgpu_isa", arguments } = statement else { return None };
    let (triple, _) = split_argument(arguments);
    Some(&triple[triple.find("gfx")?..])
}
