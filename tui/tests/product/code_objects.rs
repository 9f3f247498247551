//! Objects and code objects as the code, and assembly as it is encoded.

use crate::fixtures::{PACK_SELECTOR, pack_bytes};
use crate::support::{Kernel, Scratch, gcndbg, repository, text};

/// Compiles `kernel.ll` into `k.s`, `k.o` and `k.hsaco`.
fn built(kernel: &Kernel) -> Scratch {
    let scratch = Scratch::of(kernel);
    let llc = format!("llc-22 {} kernel.ll", kernel.flags.join(" "));
    scratch.shell(&format!("{llc} -o k.s && {llc} -filetype=obj -o k.o && ld.lld-22 -shared k.o -o k.hsaco")).done();
    scratch
}

/// Writes a copy of a binary file in which one dword has become another.
fn patch(scratch: &Scratch, name: &str, copy: &str, old: u32, new: u32) {
    let mut bytes = std::fs::read(scratch.kernel.beside(name)).unwrap();
    let dword = bytes.as_chunks_mut().0.iter_mut().find(|dword| **dword == old.to_le_bytes()).unwrap();
    *dword = new.to_le_bytes();
    scratch.write(copy, bytes);
}

#[test]
fn calls_tables_and_variables_work_in_text_in_an_object_and_in_a_code_object() {
    for flags in ["-mcpu=gfx803", "-mcpu=gfx942 -O0", "-mcpu=gfx1030 -mattr=+wavefrontsize64", "-mcpu=gfx1201"] {
        let scratch = built(&Kernel::data("linked.ll", flags));
        for code in ["k.s", "k.o", "k.hsaco"] {
            // The subtarget and the wave size come from the code.
            let report = scratch.shell(&format!("gcndbg check kernel.ll --asm {code} --grid 64 --json")).json();
            assert_eq!(report["verdict"], "right", "{flags} {code}: {}", report["reason"]);
            assert!(!report["assumptions"].to_string().contains("not checked"), "{flags} {code}: {report}");
        }
        // The table's last entry, which only the loaded data have.
        patch(&scratch, "k.hsaco", "bad.hsaco", 49, 48);
        assert!(scratch.shell("gcndbg check kernel.ll --asm bad.hsaco --grid 64").out.starts_with("wrong"), "{flags}");
    }
}

#[test]
fn a_fault_in_a_code_object_is_shown_on_a_line_of_its_listing() {
    let scratch = built(&pack_bytes());
    let selector = u32::from_str_radix(&PACK_SELECTOR[2..], 16).unwrap();
    patch(&scratch, "k.hsaco", "bad.hsaco", selector, selector ^ 1);
    let report = scratch.shell("gcndbg check kernel.ll --asm bad.hsaco --json --save s.gcndbg").json();
    assert_eq!(report["verdict"], "wrong", "{report}");

    let listing = scratch.shell("gcndbg asm kernel.ll --asm bad.hsaco").done();
    let line = &report["mismatches"][0]["line"];
    let cited = listing.lines().nth(line["number"].as_u64().unwrap() as usize - 1).unwrap();
    assert_eq!(cited.trim(), text(&line["text"]));
    assert!(cited.contains("global_store_dword"), "{listing}");
    assert!(scratch.shell("gcndbg compare k.hsaco bad.hsaco").out.contains(&format!("{:#x}", selector ^ 1)));

    // A session and a report each hold the code object itself.
    scratch.shell("gcndbg report kernel.ll --asm bad.hsaco -o report && rm bad.hsaco").done();
    assert!(scratch.shell("gcndbg check s.gcndbg").out.starts_with("wrong"));
    let again = scratch.shell("cd report && gcndbg check reduced.ll --asm code.hsaco --launch launch.toml");
    assert!(again.out.starts_with("wrong"), "{again:?}");
}

#[test]
fn the_binary_descriptor_decides_what_a_wave_starts_with() {
    let scratch = built(&pack_bytes());
    let edited = scratch
        .read("k.s")
        .replace(".amdhsa_user_sgpr_kernarg_segment_ptr 1", ".amdhsa_user_sgpr_kernarg_segment_ptr 0");
    scratch.write("edited.s", edited);
    scratch.shell("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx1030 -filetype=obj edited.s -o edited.o").done();
    assert!(scratch.shell("gcndbg check kernel.ll --asm edited.o").out.starts_with("wrong"));
}

#[test]
fn an_instruction_that_cannot_be_encoded_is_never_right() {
    let scratch = built(&pack_bytes().with("-mcpu=gfx803"));
    let good = scratch.read("k.s");
    assert!(scratch.shell("gcndbg check kernel.ll --asm k.s").out.starts_with("right"));
    for (instruction, why) in [
        ("v_xor3_b32 v3, v0, v0, v0", "not supported on this GPU"),
        ("v_xor_nc_num_i32 v3, v0, v0", "invalid instruction"),
        ("v_fma_f32 v3, s0, s1, v0", "constant bus"),
    ] {
        // It changes no result, and in the second place it never runs.
        for edit in [format!("{instruction}\n\ts_endpgm"), format!("s_endpgm\n\t{instruction}")] {
            scratch.write("edited.s", good.replacen("s_endpgm", &edit, 1));
            let out = scratch.shell("gcndbg check kernel.ll --asm edited.s").out;
            assert!(out.starts_with("unknown") && out.contains(instruction) && out.contains(why), "{out}");
        }
    }
}

/// LLVM 24 emits the first for gfx12, and LLVM 22's assembler refuses all four.
#[test]
fn on_gfx12_both_halves_of_a_vopd_instruction_may_read_one_register() {
    for (cpu, sources, verdict) in [
        ("gfx1201", ["v1, v0", "v2, v0"], "right"),
        ("gfx1201", ["v1, v0", "v2, v4"], "unknown"),
        ("gfx1201", ["v0, v1", "v0, v5"], "unknown"),
        ("gfx1100", ["v1, v0", "v2, v0"], "unknown"),
    ] {
        let scratch = built(&pack_bytes().with(&format!("-mcpu={cpu}")));
        let pair = format!("v_dual_sub_f32 v6, {} :: v_dual_sub_f32 v7, {}", sources[0], sources[1]);
        scratch.write("edited.s", scratch.read("k.s").replacen("s_endpgm", &format!("{pair}\n\ts_endpgm"), 1));
        let out = scratch.shell("gcndbg check kernel.ll --asm edited.s").out;
        assert!(out.starts_with(verdict) && out.contains("different VGPR banks"), "{cpu}, {pair}: {out}");
    }
}

#[test]
fn a_literal_that_loses_bits_when_it_is_encoded_is_wrong() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %out, double %x) {
  %sum = fadd double %x, 1.1
  store double %sum, ptr addrspace(1) %out
  ret void
}";
    let scratch = Scratch::new(module, "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030");
    let code = scratch.kernel.gcndbg(&["asm"]).done();
    // A double's literal is only its high half.
    let edited = regex::Regex::new(r"v_add_f64 (v\[\d+:\d+\]), (s\[\d+:\d+\]), .*")
        .unwrap()
        .replace(&code, "v_add_f64 $1, $2, 1.1");
    assert_ne!(edited, code);
    scratch.write("edited.s", edited.as_bytes());
    let out = scratch.shell("gcndbg check kernel.ll --asm edited.s --grid 1").out;
    assert!(
        out.starts_with("wrong") && out.contains("fault is in its encoding") && out.contains("0x3ff19999"),
        "{out}"
    );
}

#[test]
fn the_assembler_reads_no_file() {
    let scratch = built(&pack_bytes());
    let included = scratch.write("included.s", "v_invented v0\n");
    scratch.write("edited.s", format!("{}\n.text\n.include \"{included}\"\n", scratch.read("k.s")));
    let out = scratch.shell("gcndbg check kernel.ll --asm edited.s").out;
    assert!(out.contains("Could not find include file"), "{out}");
}

#[test]
fn an_object_that_cannot_be_used_is_refused_with_the_cause() {
    let scratch = built(&pack_bytes());
    scratch.shell("head -c 900 k.hsaco >cut.hsaco && llc-22 -mcpu=kaveri -filetype=obj kernel.ll -o old.o").done();
    scratch.shell("gcndbg check kernel.ll --asm cut.hsaco").refused("cannot load this ELF file");
    scratch.shell("gcndbg check kernel.ll --asm /bin/sh").refused("not for an AMD GPU");
    scratch.shell("gcndbg check kernel.ll --asm old.o").refused("cannot disassemble gfx700");
    scratch.shell("gcndbg check kernel.ll --asm k.hsaco -mcpu=gfx900").refused("is for gfx1030");
}

#[test]
fn a_session_of_format_4_opens_with_its_code_object() {
    let session = repository().join("tui/tests/data/sessions/version-4.gcndbg").display().to_string();
    let listing = gcndbg(&["asm", &session]).done();
    assert!(listing.contains("v_perm_b32"), "{listing}");
    let verdict = gcndbg(&["check", &session]).done();
    assert!(verdict.starts_with("right") && verdict.contains("k.hsaco"), "{verdict}");
    gcndbg(&["replay", &session]).done();
}

mod needs_frontends {
    use rayon::prelude::*;

    use super::*;
    use crate::optional::shipped_kernels;

    #[test]
    #[ignore = "needs the output of front ends"]
    fn each_shipped_code_object_gets_the_verdict_of_its_assembly() {
        shipped_kernels().par_iter().for_each(|row| {
            let object = row.assembly.with_extension("hsaco");
            let report =
                Kernel::new(&row.folder, "").gcndbg(&["check", "--json", "--asm", object.to_str().unwrap()]).json();
            assert_eq!(report["verdict"], row.verdict, "{}: {}", object.display(), report["reason"]);
            assert!(text(&report["code"]).contains(".hsaco"), "{report}");
        });
    }
}
