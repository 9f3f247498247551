//! Prepares assembly for LLVM's assembler, which may be of another release than the compiler that printed it.
//!
//! All that no run depends on is blanked: metadata, debug information, and the line that names the target. That is where
//! releases differ most. Each line keeps its number, and each instruction gets a label with that number, by which the
//! decoded instruction finds its line again.

use std::fmt::Write;

use super::data::Datum;
use super::{Line, Section, Statement, lines, target_id};
use crate::Half;

const MARKER: &str = ".Lgcndbg.line.";

/// Directives and descriptor fields that bear on no result.
const IRRELEVANT: [&str; 7] =
    [".loc", ".file", ".ident", ".addrsig", ".addrsig_sym", ".cfi_sections", ".amdhsa_inst_pref_size"];

#[derive(Default)]
pub struct ForAssembler {
    pub text: String,
    /// The settings of its target id, as `-mattr` spells them.
    pub features: Vec<String>,
    /// Whether some operand names a half of a VGPR. LLVM's assembler takes either that syntax or the older one.
    pub has_true16: bool,
    /// Whether its kernels begin with an `amd_kernel_code_t`, which is not read from an object.
    pub has_kernel_headers: bool,
    /// The size of all its variables.
    pub data_bytes: u64,
}

pub fn for_assembler(assembly: &str) -> ForAssembler {
    let mut prepared = ForAssembler::default();
    // A label within a macro would be defined once for each use.
    let mut macro_depth = 0_usize;
    for line in lines(assembly) {
        match line.statement {
            Statement::Directive { name: ".macro" | ".rept" | ".irp" | ".irpc", .. } => macro_depth += 1,
            Statement::Directive { name: ".endm" | ".endmacro" | ".endr", .. } => {
                macro_depth = macro_depth.saturating_sub(1)
            }
            Statement::Directive { name: ".amd_kernel_code_t", .. } => prepared.has_kernel_headers = true,
            Statement::Directive { name, arguments } if line.section == Section::Data => {
                let sizes = Datum::read(name, arguments).into_iter().map(|datum| datum.size());
                prepared.data_bytes = sizes.fold(prepared.data_bytes, u64::saturating_add);
            }
            Statement::Instruction(text) => prepared.has_true16 |= names_a_half(text),
            _ => {}
        }
        if let Some(id) = target_id(line.statement) {
            prepared.features = id.split(':').skip(1).filter_map(feature_of_setting).collect();
        } else if is_relevant(&line) {
            if is_code(&line) && macro_depth == 0 {
                _ = write!(prepared.text, "{MARKER}{}: ", line.number);
            }
            prepared.text += super::without_comment(line.text);
        }
        prepared.text.push('\n');
    }
    prepared
}

/// The number of the line that a label of [`for_assembler`] stands for.
pub fn line_of_marker(symbol: &str) -> Option<usize> {
    symbol.strip_prefix(MARKER)?.parse().ok()
}

fn is_code(line: &Line) -> bool {
    line.section == Section::Code
        && matches!(line.statement, Statement::Instruction(_) | Statement::Directive { name: ".long" | ".quad", .. })
}

fn is_relevant(line: &Line) -> bool {
    match line.statement {
        Statement::Metadata => false,
        Statement::Assignment { .. } => true,
        Statement::Directive { name, .. } | Statement::DescriptorField { name, .. }
            if IRRELEVANT.contains(&name) || name.starts_with(".cfi_") =>
        {
            false
        }
        // These declare something wherever they stand.
        Statement::Directive { name: ".amdgpu_lds" | ".comm" | ".lcomm" | ".type" | ".globl" | ".weak", .. } => true,
        _ => line.section != Section::Other,
    }
}

/// From `xnack-` to `-xnack`.
fn feature_of_setting(setting: &str) -> Option<String> {
    let name = setting.strip_suffix(['+', '-'])?;
    Some(format!("{}{name}", &setting[name.len()..]))
}

fn names_a_half(instruction: &str) -> bool {
    instruction.contains('.')
        && instruction.split([' ', ',', '|', '-', '(', ')']).any(|word| Half::split_off(word).is_some())
}
