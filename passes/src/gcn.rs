//! Finds the code in an assembly file, most of which is directives and metadata.

use gcndbg_isa::assembly::{self, Section, Statement, without_comment};

/// A label or an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CodeLine<'a> {
    /// Counted from 0.
    pub number: usize,
    /// Without indentation.
    pub text: &'a str,
    pub kind: LineKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Function,
    Block,
    Instruction,
}

impl<'a> CodeLine<'a> {
    /// Without its comment.
    pub fn code(&self) -> &'a str {
        without_comment(self.text)
    }

    /// The name in a function's label.
    pub fn function(&self) -> &'a str {
        let label = self.text.rsplit_once(" ; @").map_or(self.text, |(label, _)| label.trim_end());
        label.trim_end_matches(':').trim_matches('"')
    }
}

pub fn instructions(assembly: &str) -> impl Iterator<Item = CodeLine<'_>> {
    code_lines(assembly).filter(|line| line.kind == LineKind::Instruction)
}

/// The functions' labels, the blocks' labels and the instructions. A block that nothing branches to has only a comment.
pub fn code_lines(text: &str) -> impl Iterator<Item = CodeLine<'_>> {
    let mut is_in_function = false;
    assembly::lines(text).filter(|line| line.section == Section::Code).filter_map(move |line| {
        if let Some(label) = line.label {
            is_in_function = label.begins_function || (is_in_function && !label.name.starts_with(".Lfunc_end"));
        }
        let kind = match (line.label, line.statement) {
            _ if !is_in_function => return None,
            (Some(label), _) if label.begins_function => LineKind::Function,
            (_, Statement::Instruction(_)) => LineKind::Instruction,
            (Some(label), _) if label.name.starts_with(".LBB") => LineKind::Block,
            _ if line.text.starts_with("; %bb.") => LineKind::Block,
            _ => return None,
        };
        Some(CodeLine { number: line.number - 1, text: line.text, kind })
    })
}

/// The function that a line lies in. Lines count from 0.
pub fn function_at(assembly: &str, line: usize) -> Option<&str> {
    let earlier = code_lines(assembly).take_while(|own| own.number <= line);
    earlier.filter(|own| own.kind == LineKind::Function).last().map(|label| label.function())
}

/// `start` is the assembly up to the end of the one function that a toggle has changed, and `earlier` is the whole without
/// that toggle. Nothing calls a kernel, so the code after one stays as it was. The metadata at the end may not.
pub fn with_rest_of(start: &str, earlier: &str) -> Option<String> {
    const BEGIN: &str = "; -- Begin function";
    start[start.rfind(BEGIN)?..].contains("; Kernel info:").then(|| {
        let next = earlier.match_indices(BEGIN).nth(start.matches(BEGIN).count());
        format!("{start}\n\t.text\n{}", next.map_or("", |(at, _)| &earlier[at..]))
    })
}

/// The labels and instructions alone, with the instructions indented.
pub fn code(assembly: &str) -> String {
    let line = |line: CodeLine| match (line.kind, line.text.split_once("  ; ")) {
        (LineKind::Instruction, None) => format!("  {}\n", line.text),
        (LineKind::Instruction, Some((code, comment))) => format!("  {} ; {comment}\n", code.trim_end()),
        (LineKind::Block, Some((label, comment))) => format!("{} ; {comment}\n", label.trim_end()),
        (_, split) => format!("{}\n", split.map_or(line.text, |(label, _)| label.trim_end())),
    };
    code_lines(assembly).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_headers_and_metadata_are_left_out() {
        let assembly = "\t.text\n\t.globl\tk    ; -- Begin function k\nk:      ; @k\n\t.amd_kernel_code_t\n\t\tpriv = 0\n\
                        \t.end_amd_kernel_code_t\n; %bb.0:     ; %entry\n\t.loc 1 2 3\n.Ltmp0:\n\tv_mov_b32 v0, 1    ; why\n\
                        \t; wave barrier\n.LBB0_1:\n\ts_endpgm\n.Lfunc_end0:\n\t.amdgpu_metadata\namdhsa.kernels:\n  - a\n";
        assert_eq!(code(assembly), "k:\n; %bb.0: ; %entry\n  v_mov_b32 v0, 1 ; why\n.LBB0_1:\n  s_endpgm\n");
    }
}
