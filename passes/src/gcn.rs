//! Finds the code in an assembly file, most of which is directives and metadata.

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

fn without_comment(text: &str) -> &str {
    text.split(';').next().unwrap_or_default().trim_end()
}

pub fn code_lines(assembly: &str) -> impl Iterator<Item = CodeLine<'_>> {
    // LLVM frames each function with its type and a label, whatever the triple. A front end may turn the comments off.
    let (mut in_function, mut named, mut in_header) = (false, false, false);
    assembly.lines().enumerate().filter_map(move |(number, line)| {
        let text = line.trim();
        let code = without_comment(text);
        if line.contains("; -- Begin function") || (code.starts_with(".type") && code.ends_with("@function")) {
            (in_function, named) = (true, false);
        } else if code.starts_with(".Lfunc_end") {
            in_function = false;
        } else if code == ".amd_kernel_code_t" || code == ".end_amd_kernel_code_t" {
            in_header = !in_header;
        }
        let kind = match code {
            _ if !in_function || in_header => return None,
            _ if text.starts_with("; %bb.") || code.starts_with(".LBB") => LineKind::Block,
            _ if code.is_empty() || code.starts_with('.') => return None,
            _ if !line.starts_with('\t') && !std::mem::replace(&mut named, true) => LineKind::Function,
            _ if code.ends_with(':') => return None,
            _ => LineKind::Instruction,
        };
        Some(CodeLine { number, text, kind })
    })
}

/// `start` is the assembly up to the end of the one function that a toggle has changed, and `earlier` is the whole without
/// that toggle. Nothing calls a kernel, so the code after one stays as it was. The metadata at the end may not.
pub fn with_rest_of(start: &str, earlier: &str) -> Option<String> {
    const BEGIN: &str = "; -- Begin function";
    start[start.rfind(BEGIN)?..].contains("; Kernel info:").then(|| {
        let next = earlier.match_indices(BEGIN).nth(start.matches(BEGIN).count());
        format!("{start}\n{}", next.map_or("", |(at, _)| &earlier[at..]))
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
