//! Files and commands as they come out of a chat or a bug report.

use crate::fixtures::pack_bytes;
use crate::support::Scratch;

#[test]
fn ir_in_a_fence_with_non_breaking_spaces_or_in_gzip_gives_the_same_code() {
    let scratch = Scratch::of(&pack_bytes());
    let module = scratch.read("kernel.ll");
    let expected = scratch.kernel.gcndbg(&["asm"]).done();
    let fenced = format!("It fails:\n```sh\nllc k.ll\n```\n```llvm\n{module}```\nWhy?");
    scratch.write("fenced.ll", &fenced);
    scratch.write("windows.ll", fenced.replace('\n', "\r\n"));
    scratch.write("spaces.ll", module.replace(' ', "\u{a0}"));
    scratch.shell("gzip -k kernel.ll").done();
    for name in ["fenced.ll", "windows.ll", "spaces.ll", "kernel.ll.gz"] {
        assert_eq!(scratch.shell(&format!("gcndbg asm {name} -mcpu=gfx1030")).done(), expected, "{name}");
    }
}

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    let scratch = Scratch::of(&pack_bytes());
    let llc = "llc-22 -mcpu=gfx1030 kernel.ll";
    let make = format!("{llc} -stop-after=greedy -o k.mir; {llc} -filetype=obj -o k.o; llvm-objdump-22 -d k.o >k.txt");
    scratch.shell(&make).done();
    scratch.write("filtered.ll", scratch.read("kernel.ll").replace("align 4\n", "align 4, !tbaa !7\n"));
    scratch.write("noise", [7, 0, 0, 200].repeat(3000));
    let refusals = [
        ("asm k.mir", "this is MIR"),
        ("asm k.o", "this is an ELF file"),
        ("asm k.txt", "objdump"),
        ("asm noise", "this is a binary file"),
        ("asm filtered.ll", "metadata is missing"),
        ("check kernel.ll --asm k.txt", "objdump"),
        ("check kernel.ll --asm k.mir", "this is MIR"),
    ];
    for (command, cause) in refusals {
        let ran = scratch.shell(&format!("gcndbg {command} -mcpu=gfx1030"));
        ran.refused(cause);
        assert!(ran.err.len() < 500, "{ran:?}");
    }
    let stopped = scratch.shell("gcndbg check kernel.ll -mcpu=gfx1030 -stop-after=greedy");
    assert!(stopped.status == 125 && stopped.out.contains("MIR"), "{stopped:?}");
}

#[test]
fn a_pasted_command_of_llcs_works() {
    let scratch = Scratch::of(&pack_bytes());
    let flags =
        "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 -O1 -amdgpu-waitcnt-forcezero -verify-machineinstrs kernel.ll";
    scratch.shell(&format!("llc-22 {flags} -o theirs.s; gcndbg asm llc-22 {flags} -o ours.s")).done();
    assert_eq!(scratch.read("ours.s"), scratch.read("theirs.s"));
    assert!(scratch.shell(&format!("gcndbg check {flags} -filetype=obj -o k.o")).done().starts_with("right"));
    assert_eq!(
        scratch.shell("gcndbg check llc -mcpu=gfx1030 --print-after=greedy --json < kernel.ll").json()["verdict"],
        "right"
    );
    scratch.shell(&format!("gcndbg asm {flags} --save a.gcndbg -o a.gcndbg")).refused("is a session");
    scratch.shell(&format!("gcndbg asm {flags} -o kernel.ll")).refused("is the input");
}

#[test]
fn types_that_are_nested_too_deep_are_refused_by_the_judge() {
    let ty = format!("{}i32{}", "{".repeat(3000), "}".repeat(3000));
    let module =
        format!("define amdgpu_kernel void @k(ptr %p) {{\n  store {ty} zeroinitializer, ptr %p\n  ret void\n}}");
    let ran = Scratch::new(&module, "-mcpu=gfx900").kernel.gcndbg(&["check"]);
    assert!(ran.status == 125 && ran.out.contains("nested more than 256 deep"), "{ran:?}");
}
