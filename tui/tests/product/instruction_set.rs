//! Holds the opcode table and the reader of assembly text to LLVM's assembler and disassembler.

use std::collections::BTreeSet;

use gcndbg_driver::protocol::{Event, Goal, MachineCode};
use gcndbg_driver::{Cancel, Compiler};
use gcndbg_exec::is_same_operation;
use gcndbg_isa::{
    CodeObject, DeclaredTarget, Encoded, Inst, KernelDescriptor, Opcode, Processor, ReadError, Semantics, Subtarget,
    feature, rsrc1,
};
use gcndbg_passes::{Options, Source, Toggles};
use rayon::prelude::*;

use crate::fixtures::generated;
use crate::llvm22::examples;
use crate::support::{Kernel, worker};
use crate::tally::{Tally, assert_tally};

fn encode(text: &str, triple: &str, subtarget: &Subtarget) -> Encoded {
    let processor = subtarget.name.into();
    let code =
        MachineCode::Assembly { text: text.into(), triple: triple.into(), processor, wave_size: subtarget.wave_size };
    let compiler = Compiler::new(worker(), Source::new("", []).into(), Options::default());
    let mut encoded = None;
    let keep = |event| {
        if let Event::Encoded(result) = event {
            encoded = Some(*result);
        }
    };
    compiler.run(compiler.job(Goal::Encode(code), Toggles::default()), &Cancel::default(), keep).unwrap().unwrap();
    encoded.unwrap()
}

/// A mnemonic alone is refused in one way if the processor lacks it, and in another if it only lacks operands.
#[test]
fn each_mnemonic_is_on_the_processors_whose_assembler_knows_it() {
    // The second half of a VOPD instruction cannot begin a line.
    let names = Opcode::all().flat_map(Opcode::names).filter(|name| !name.is_vopd).map(|name| name.text);
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    let subtargets: Vec<_> = Processor::all().iter().filter_map(Subtarget::of).collect();
    let differences = subtargets.par_iter().flat_map_iter(|subtarget| {
        // The last line asks for the syntax with halves of registers, which some instructions have alone.
        let text = format!("{}\nv_nop v0.l\n", names.join("\n"));
        let Encoded::Refused(refusals) = encode(&text, "amdgcn-amd-amdhsa", subtarget) else {
            panic!("none is refused")
        };
        let lacks =
            |message: &str| message.contains("not supported on this GPU") || message.contains("invalid instruction");
        let lacking: BTreeSet<_> =
            refusals.iter().filter(|refusal| lacks(&refusal.message)).map(|refusal| refusal.line).collect();
        let differs =
            |(line, name): &(usize, &&str)| Opcode::named(name, subtarget).is_some() == lacking.contains(line);
        // On gfx1250 the assembler also takes gfx12.0's matrix instructions, which AMD's CDNA5 manual does not have.
        let is_older_matrix = |name: &str| {
            let older = Opcode::named(name, &Subtarget::named("gfx1200").unwrap());
            subtarget.has(feature::GFX1250)
                && older.is_some_and(|older| matches!(older.semantics, Semantics::Matrix(_)))
        };
        let differing = (1..).zip(&names).filter(differs).filter(|(_, name)| !is_older_matrix(name));
        differing.map(|(_, name)| format!("{name} on {:?}", subtarget.family)).collect::<Vec<_>>()
    });
    let expected = [
        // The assembler takes them, though gfx6 has no access of three dwords.
        "buffer_load_dwordx3 on Gfx600",
        "buffer_store_dwordx3 on Gfx600",
        // There the assembler takes this name of an older instruction for v_mfma_f32_32x32x4_2b_bf16.
        "v_mfma_f32_32x32x4bf16 on Gfx942",
        "v_mfma_f32_32x32x4bf16 on Gfx94Generic",
        "v_mfma_f32_32x32x4bf16 on Gfx950",
    ];
    assert_eq!(Vec::from_iter(differences.collect::<BTreeSet<_>>()), expected);
}

/// Reads assembly both as text and through the assembler, asserts that the two agree, and counts what could be compared.
fn hold_text_to_encoding(name: &str, text: &str, triple: &str, subtarget: &Subtarget, tally: &Tally) {
    let disassembly = match encode(text, triple, subtarget) {
        Encoded::Assembled(disassembly) => disassembly,
        Encoded::Refused(refusals) => return tally.add(format!("{name}: {}", refusals[0].message), "refused"),
        Encoded::TextOnly(why) => return tally.add(why, "files"),
        Encoded::Given(_) => unreachable!("it was given as text"),
    };
    let Ok(encoded) = CodeObject::from_disassembly(&disassembly, Some(text), &[]) else {
        return tally.add("data that refers to the host's symbols", "files");
    };
    let written = CodeObject::from_assembly(text, &[]).unwrap();
    let numbers = |code: &CodeObject| {
        code.lines.iter().filter(|line| !line.is_padding).map(|line| line.number).collect::<Vec<_>>()
    };
    assert_eq!(numbers(&written), numbers(&encoded), "{name}");

    let mut differences = Vec::new();
    for (line, decoded) in encoded.lines.iter().zip(&disassembly.lines).filter(|(line, _)| !line.is_padding) {
        let read = |text| encoded.inst_at(text, line.address, subtarget, &|_| Some(0));
        // The text does not tell VOPD3 from VOPD: the assembler takes the longer form where the shorter cannot do.
        let is_vopd3 = |inst: &Inst| inst.dual.is_some() && decoded.size == 12 && subtarget.has(feature::VOPD3);
        let fits = |inst: &Inst| {
            (inst.size(subtarget) == decoded.size || is_vopd3(inst)) && inst.check_encodable(subtarget).is_ok()
        };
        match (read(line.text), read(line.decoded)) {
            (Ok(written), Ok(again)) if is_same_operation(&written, &again) && fits(&written) => {
                tally.add("instructions", "the same")
            }
            (Err(error), Err(_)) if !matches!(error, ReadError::NotOnSubtarget { .. }) => {
                tally.add("instructions", "not modelled")
            }
            _ => differences.push(format!("`{}` decodes as `{}`, of {} bytes", line.text, line.decoded, decoded.size)),
        }
    }
    for (_, function) in &encoded.functions {
        let descriptor = |code: &CodeObject| Some(known_fields(code.descriptor(function, subtarget).ok()?, subtarget));
        match [&written, &encoded].map(descriptor) {
            [None, None] => tally.add("functions", "with no descriptor"),
            [written, encoded] if written == encoded => tally.add("functions", "with the same descriptor"),
            both => differences.push(format!("the descriptors of {function} are {both:?}")),
        }
    }
    assert!(differences.is_empty(), "{name} on {}:\n{}", subtarget.name, differences.join("\n"));
}

/// The fields that the text reader knows, and the counts of VGPRs and of AGPRs.
fn known_fields(descriptor: KernelDescriptor, subtarget: &Subtarget) -> (KernelDescriptor, [usize; 2]) {
    // Where the subtarget has no such modes, the reader leaves these two bits at their defaults.
    let known = rsrc1::FLOAT_MODE.mask() | rsrc1::FP16_OVFL.mask();
    let budget = descriptor.registers(subtarget);
    let fields = KernelDescriptor { entry: 0, rsrc1: descriptor.rsrc1 & known, rsrc3: None, ..descriptor };
    (fields, [budget.vgprs, budget.agprs])
}

fn hold_compiled_text_to_encoding(kernels: &[Kernel]) -> Tally {
    let tally = Tally::default();
    kernels.par_iter().for_each(|kernel| {
        let text = kernel.gcndbg(&["asm"]).done();
        let (_, options) = kernel.source_and_options();
        let Some(mut subtarget) = Subtarget::named(options.cpu.as_deref().unwrap()) else { return };
        if options.has_feature("+wavefrontsize64") || DeclaredTarget::of_assembly(&text).wave_size == Some(64) {
            subtarget.wave_size = 64;
        }
        let name = kernel.path.file_name().unwrap().to_string_lossy();
        let triple = options.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa");
        hold_text_to_encoding(&name, &text, triple, &subtarget, &tally);
    });
    tally
}

#[test]
fn the_text_of_generated_kernels_and_the_examples_reads_as_its_encoding() {
    let linked = ["-mcpu=gfx900", "-mcpu=gfx1201"].map(|flags| Kernel::data("linked.ll", flags));
    assert_tally!(hold_compiled_text_to_encoding(&[generated(), &examples(), &linked].concat()), unless false);
}

mod needs_corpus {
    use super::*;

    #[test]
    #[ignore = "needs the corpus"]
    fn the_text_of_the_corpus_reads_as_its_encoding() {
        assert_tally!(hold_compiled_text_to_encoding(&crate::optional::corpus()), unless false);
    }
}

mod needs_frontends {
    use super::*;

    #[test]
    #[ignore = "needs the output of front ends"]
    fn shipped_assembly_reads_as_its_encoding() {
        let tally = Tally::default();
        crate::optional::shipped_kernels().par_iter().for_each(|row| {
            let text = std::fs::read_to_string(&row.assembly).unwrap();
            let Some(plain) = Subtarget::named(&row.cpu) else { return };
            let wave_size = DeclaredTarget::of_assembly(&text).wave_size.unwrap_or(plain.wave_size);
            let name = row.folder.file_name().unwrap().to_string_lossy();
            hold_text_to_encoding(&name, &text, "amdgcn-amd-amdhsa", &Subtarget { wave_size, ..plain }, &tally);
        });
        assert_tally!(tally, unless false);
    }
}
