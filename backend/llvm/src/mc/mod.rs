//! Encodes and decodes instructions with LLVM's MC layer, so that the judge runs what a GPU would get.
//!
//! Assembly is assembled into an object, and that is disassembled again. So an operand that the encoding cannot hold is
//! either refused, or comes back as what was really encoded. LLVM cannot disassemble gfx6 and gfx7, so there only the
//! refusals are of use.

mod disassembler;

use gcndbg_driver::protocol::{MachineCode, Rejection};
use gcndbg_isa::assembly::{self, Statement};
use gcndbg_isa::{DeclaredTarget, Disassembly, Encoded, Inst, Refusal, Subtarget, feature};
use inkwell::targets::{InitializationConfig, Target};

use self::disassembler::Disassembler;
use crate::rejection::bad_input;
use crate::tap;

/// LLVM's feature for the syntax in which an operand names a half of a VGPR.
const TRUE16_SYNTAX: &str = "real-true16";
/// How the assembler's complaint about the sources of a VOPD instruction ends.
const BANK_CONFLICT: &str = "operands must use different VGPR banks";
/// Its complaint about a matrix instruction whose accumulator is neither its destination nor apart from it.
const PARTIAL_OVERLAP: &str = "must not partially overlap with dst";
/// An object holds each zero of a variable, where the text holds only their number.
const MOST_DATA_MEGABYTES: u64 = 64;

pub fn encode(code: MachineCode) -> Result<Encoded, Rejection> {
    Target::initialize_amd_gpu(&InitializationConfig::default());
    match code {
        MachineCode::Assembly { text, triple, processor, wave_size } => {
            Ok(assemble(&text, &triple, &processor, wave_size))
        }
        MachineCode::Object(bytes) => {
            let declared =
                DeclaredTarget::of_object(&bytes).map_err(|error| bad_input(format!("gcndbg cannot load {error}")))?;
            let processor = declared.processor.unwrap_or_default();
            disassemble(bytes, &processor, declared.wave_size).map(Encoded::Given).map_err(bad_input)
        }
    }
}

fn assemble(text: &str, triple: &str, processor: &str, wave_size: usize) -> Encoded {
    let prepared = assembly::for_assembler(text);
    if prepared.data_bytes > MOST_DATA_MEGABYTES << 20 {
        return Encoded::TextOnly(format!("it has more than {MOST_DATA_MEGABYTES} MB of variables"));
    }
    let mut features = prepared.features;
    features.push(format!("+wavefrontsize{wave_size}"));
    features.push(format!("{}{TRUE16_SYNTAX}", if prepared.has_true16 { '+' } else { '-' }));
    let run = |features: &[String]| tap::assemble(triple, processor, &features.join(","), &prepared.text);
    let mut assembled = run(&features);
    if prepared.has_true16 && !assembled.errors.is_empty() {
        // Inline assembly may have the other syntax. A line is refused only if it is refused in both.
        features.push(format!("-{TRUE16_SYNTAX}"));
        let other = run(&features);
        assembled.errors.retain(|error| other.errors.iter().any(|own| own.line == error.line));
        if assembled.errors.is_empty() {
            return Encoded::TextOnly("it mixes two syntaxes for 16-bit operands".into());
        }
    }

    if let Some(first) = assembled.errors.first() {
        let statements: Vec<_> = assembly::lines(text).map(|line| line.statement).collect();
        let is_invalid = |refusal: &Refusal| match statements.get(refusal.line.wrapping_sub(1)) {
            Some(Statement::Instruction(instruction)) => !is_too_strict(&refusal.message, instruction, processor),
            _ => false,
        };
        let errors = assembled.errors.iter().map(|error| Refusal {
            line: error.line,
            message: error.message.clone(),
            has_encoding: error.message.ends_with(PARTIAL_OVERLAP),
        });
        let refusals: Vec<_> = errors.filter(is_invalid).collect();
        if refusals.is_empty() {
            return Encoded::TextOnly(format!("LLVM's assembler refuses line {}: {}", first.line, first.message));
        }
        return Encoded::Refused(refusals);
    }
    if prepared.has_kernel_headers {
        return Encoded::TextOnly("its kernels begin with an amd_kernel_code_t".into());
    }
    disassemble(assembled.object, processor, Some(wave_size)).map_or_else(Encoded::TextOnly, Encoded::Assembled)
}

/// Whether the assembler has refused what the hardware allows, and later releases emit: on gfx12, one VGPR as the same
/// source in both halves of a VOPD instruction.
fn is_too_strict(message: &str, instruction: &str, processor: &str) -> bool {
    let Some(subtarget) = Subtarget::named(processor) else { return false };
    message.ends_with(BANK_CONFLICT)
        && subtarget.has(feature::VOPD_SHARES_SOURCES)
        && Inst::read_for_any_subtarget(instruction).is_some_and(|inst| inst.is_vopd_without_bank_conflict(&subtarget))
}

fn disassemble(object: Vec<u8>, processor: &str, wave_size: Option<usize>) -> Result<Disassembly, String> {
    let cannot = || format!("LLVM cannot disassemble {processor}");
    let has = |feature| Subtarget::named(processor).is_some_and(|subtarget| subtarget.has(feature));
    if has(feature::GFX6_TO_7) {
        return Err(cannot());
    }
    let mut features = Vec::from_iter(wave_size.map(|size| format!("+wavefrontsize{size}")));
    // The other syntax would print a high half as a register from v128 on.
    features.extend(has(feature::TRUE16).then(|| format!("+{TRUE16_SYNTAX}")));
    let mut disassembler = Disassembler::new(processor, &features.join(",")).ok_or_else(cannot)?;
    Disassembly::new(object, &mut |bytes| disassembler.decode(bytes))
        .map_err(|error| format!("gcndbg cannot load {error}"))
}
