//! What a file from someone else cannot do without `--trust`.

use crate::fixtures::pack_bytes;
use crate::support::Scratch;

#[test]
fn a_flag_that_is_not_listed_as_safe_needs_consent() {
    let scratch = Scratch::of(&pack_bytes());
    let flag = "-amdgpu-module-splitting-print-module-dotcfg=graph";
    scratch.shell(&format!("gcndbg asm kernel.ll -mcpu=gfx1030 {flag} --save a.gcndbg")).done();
    scratch.shell("gcndbg replay a.gcndbg").refused(flag);

    scratch.write("test.ll", format!("; RUN: llc -mcpu=gfx1030 {flag} %s\n{}", scratch.read("kernel.ll")));
    scratch.shell("gcndbg asm test.ll").refused("--trust");
    scratch.shell("gcndbg asm test.ll --trust").done();
}

#[test]
fn inline_assembly_cannot_bring_in_a_local_file() {
    let kernel = |call: &str| format!("define amdgpu_kernel void @k() {{\n  {call}\n  ret void\n}}\n");
    let call = |assembly: &str| kernel(&format!("call void asm sideeffect \"{assembly}\", \"\"()"));
    let modules = [
        call(r".incbin \22secret\22"),
        call(r"s_nop 0\0A\2EINCLUDE \22secret\22"),
        format!("module asm \".incbin \\22secret\\22\"\n{}", kernel("")),
    ];
    for module in modules {
        let scratch = Scratch::new(&module, "");
        scratch.write("secret", "s_nop 7\n");
        for input in ["kernel.ll", "<(llvm-as-22 kernel.ll -o -)"] {
            scratch.shell(&format!("rm -f a.gcndbg; gcndbg steps {input} -mcpu=gfx900 --save a.gcndbg")).done();
            scratch.shell("gcndbg bisect a.gcndbg --run 'cp {obj} copy'").refused("the inline assembly");
            scratch.shell("gcndbg report a.gcndbg -o report").refused("the inline assembly");
        }
    }
    let plain = Scratch::new(&call("s_nop 0"), "");
    plain.shell("gcndbg steps kernel.ll -mcpu=gfx900 --save a.gcndbg && gcndbg replay a.gcndbg").done();
}
