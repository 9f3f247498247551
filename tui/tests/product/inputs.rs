//! Files as people have them, and what every command says to bad ones.

use std::fs::File;
use std::process::Command;

use crate::fixtures::{pack_bytes, unsafe_folding};
use crate::support::{Kernel, Ran, Scratch, gcndbg, text};

fn with_content(bytes: &[u8], arguments: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input.ll");
    std::fs::write(&path, bytes).unwrap();
    gcndbg(&[&["asm", path.to_str().unwrap()], arguments].concat())
}

#[test]
fn files_as_people_save_them_give_the_same_assembly() {
    let kernel = pack_bytes();
    let clean = std::fs::read_to_string(&kernel.path).unwrap();
    let expected = kernel.llc(&[]).done();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"; caf\xe9\n", clean.as_bytes()].concat();
    let no_triple = clean.replace("target triple", "; ");
    for bytes in [windows.as_bytes(), &utf16, &latin1, no_triple.as_bytes()] {
        assert_eq!(with_content(bytes, &["-mcpu=gfx1030"]).done(), expected);
    }
    let piped = Ran::of(Kernel::new("-", "-mcpu=gfx1030").command(&["asm"]).stdin(File::open(&kernel.path).unwrap()));
    assert_eq!(piped.done(), expected);
}

#[test]
fn the_subtarget_is_the_users_and_otherwise_the_modules() {
    let module = br#"define void @f() "target-cpu"="gfx90a" "target-features"="+mai-insts" { ret void }"#;
    assert!(with_content(module, &[]).done().contains("amdhsa--gfx90a"));
    let chosen = with_content(module, &["-mcpu=gfx1201"]);
    assert!(chosen.err.contains("made for gfx90a") && chosen.out.contains("s_wait_loadcnt"), "{chosen:?}");

    let one_function = br#"define void @f() "target-cpu"="gfx1201" { ret void }"#;
    let chosen = with_content(one_function, &["-mcpu=gfx900"]);
    assert!(chosen.err.contains("made for gfx1201") && !chosen.done().contains("s_wait_loadcnt"));

    let test = [b"; RUN: llc\n", &one_function[..]].concat();
    let as_llc = ["-mcpu=gfx900", "-mtriple=amdgcn", "--retarget=false"];
    for kept in [with_content(&test, &as_llc[..2]), with_content(one_function, &as_llc)] {
        assert!(kept.err.contains("--retarget") && kept.out.contains("s_wait_loadcnt"), "{kept:?}");
    }
    assert!(!with_content(&test, &["-mcpu=gfx900", "--retarget"]).done().contains("s_wait_loadcnt"));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let good = b"define void @f() { ret void }";
    with_content(good, &[]).refused("no subtarget");
    with_content(good, &["-mcpu=gfx1O30"]).refused("the nearest is gfx1030");
    with_content(good, &["-mcpu=gfx900", "--", "-amdgpu-sdwa-peephol=0"]).refused("amdgpu-sdwa-peephole");
    with_content(good, &["-mcpu=gfx900", "--", "-amdgpu-sdwa-peephole=maybe"]).refused("'maybe' is invalid");
    with_content(good, &["-mcpu=gfx900", "--passes", "instcombin"]).refused("unknown pass name 'instcombin'");
    with_content(good, &["-mcpu=gfx900", "-mtriple=x86_64"]).refused("only for amdgcn");
    with_content(good, &["-mcpu=gfx900", "-O7"]).refused("0..=3");
    with_content(b"", &["-mcpu=gfx900"]).refused("defines nothing");
    with_content(b"BC\xc0\xde\x35\x14\0\0", &["-mcpu=gfx900"]).refused("input.ll");
    with_content(b"define void @f() {\n  ret i32 %x\n}", &["-mcpu=gfx900"]).refused("input.ll:2:7");
    with_content(b"define i32 @f() {\n%a = add i32 %a, 1\nret i32 %a\n}", &["-mcpu=gfx900"])
        .refused("may reference their own value");
    gcndbg(&["steps", "no-such-file.ll"]).refused("no-such-file.ll: No such file");
}

fn clean() -> (String, String) {
    (std::fs::read_to_string(pack_bytes().path).unwrap(), pack_bytes().llc(&[]).done())
}

#[test]
fn dumps_and_bundles_give_the_same_assembly() {
    let (module, expected) = clean();
    let part = |id: &str, text: &str| {
        format!("\n; __CLANG_OFFLOAD_BUNDLE____START__ {id}\n{text}\n; __CLANG_OFFLOAD_BUNDLE____END__ {id}\n")
    };
    let host = part("host-x86_64-pc-linux-gnu-", "target triple = \"x86_64\"");
    let device = part("hip-amdgcn-amd-amdhsa--gfx1030", &module);
    let several = [
        part("hip-amdgcn-amd-amdhsa--gfx90a:xnack-", "define void @other() { ret void }"),
        device.clone(),
        host.clone(),
    ]
    .concat();
    let banners = [
        "*** IR Dump After Early CSE ***",
        "; *** IR Dump After InstCombinePass on k ***",
        "// -----// LLVM IR Dump //----- //",
    ];
    for file in banners
        .map(|banner| format!("{banner}\n{module}"))
        .into_iter()
        .chain([format!("{device}{host}"), several.clone()])
    {
        assert_eq!(with_content(file.as_bytes(), &["-mcpu=gfx1030"]).done(), expected);
        assert_eq!(with_content(file.replace('\n', "\r\n").as_bytes(), &["-mcpu=gfx1030"]).done(), expected);
    }
    with_content(several.as_bytes(), &[]).refused("gfx90a:xnack-, hip-amdgcn-amd-amdhsa--gfx1030: choose one");
    with_content(host.as_bytes(), &[]).refused("no module for amdgcn");
    with_content(format!("{host}{}", part("hip-amdgcn--gfx900", "oops")).as_bytes(), &["-mcpu=gfx900"])
        .refused("input.ll:7:1");
    with_content(format!("{0}\n{module}{0}\n", banners[0]).as_bytes(), &[]).refused("several dumps");
    with_content(b"*** IR Dump After X ***\ndefine void @f() {\n call void @g()\n ret void\n}", &["-mcpu=gfx900"])
        .refused("-print-module-scope");
}

#[test]
fn what_clang_and_older_releases_write_opens() {
    let typed = Kernel::episode("f16-zext/kernel-typed.ll", "-mcpu=gfx900");
    let expected = Kernel::episode("f16-zext/kernel.ll", "-mcpu=gfx900").llc(&[]).done();
    assert_eq!(typed.gcndbg(&["asm"]).done(), expected);
    let scratch = Scratch::new("", "");
    let [bitcode, host, bundle] = ["old.bc", "host.bc", "bundle.bc"].map(|name| scratch.write(name, ""));
    Ran::of(Command::new("llvm-as-15").arg(&typed.path).args(["-o", &bitcode])).done();
    let targets = "-targets=host-x86_64-unknown-linux-gnu,hip-amdgcn-amd-amdhsa--gfx900";
    Ran::of(
        Command::new("clang-offload-bundler-22")
            .args(["-type=bc", targets, "-input", &host, "-input", &bitcode, "-output", &bundle]),
    )
    .done();
    for file in [bitcode, bundle] {
        assert_eq!(gcndbg(&["asm", &file, "-mcpu=gfx900"]).done(), expected);
    }
}

#[test]
fn source_goes_through_clang() {
    let scratch = Scratch::new("", "");
    scratch.write("factor.h", "#define FACTOR 1234567");
    let opencl =
        "\u{feff}#include \"factor.h\"\r\nkernel void k(global int *x) { x[get_global_id(0)] *= FACTOR + MORE; }";
    let hip = "#include \"factor.h\"\nextern \"C\" __global__ void k(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR + MORE; __syncthreads(); }";
    for path in [scratch.write("k.cl", opencl), scratch.write("k.hip", hip)] {
        let run = |command| gcndbg(&[command, &path, "-mcpu=gfx90a", "--clang-flag", "-DMORE=1"]);
        assert!(run("asm").done().contains("0x12d688") && run("check").done().starts_with("right"), "{path}");
        gcndbg(&["asm", &path, "-mcpu=gfx90a"]).refused(&format!("{path}:2:"));
        gcndbg(&["asm", &path]).refused("needs a subtarget");
    }
}

#[test]
fn a_subtarget_may_be_spelt_as_toolchains_do_or_come_from_a_run_line() {
    let (module, expected) = clean();
    for spelling in ["-mcpu=GFX1030", "--offload-arch=gfx1030", "-mcpu=amdgcn-amd-amdhsa--gfx1030"] {
        assert_eq!(with_content(module.as_bytes(), &[spelling]).done(), expected);
    }
    let with_features = Kernel::new(pack_bytes().path, "-mcpu=gfx942 -mattr=+sramecc,-xnack").llc(&[]).done();
    assert_eq!(with_content(module.as_bytes(), &["-mcpu=gfx942:sramecc+:xnack-"]).done(), with_features);
    with_content(module.as_bytes(), &["-mcpu=gfx942:xnack"]).refused("must end with + or -");

    let test = format!(
        "; RUN: llc -march=r600 -mcpu=cypress < %s\n; RUN: llc -mcpu=gfx942 -mattr=+sramecc,-xnack < %s | FileCheck %s\n{module}"
    );
    let ran = with_content(test.as_bytes(), &[]);
    assert!(ran.err.contains("RUN line") && ran.out == with_features, "{ran:?}");
    assert_eq!(with_content(test.as_bytes(), &["-mcpu=gfx1030"]).done(), expected);
}

#[test]
fn an_intrinsic_that_does_not_suit_is_named_with_its_place() {
    let calling = |declaration: &str, call: &str| {
        format!(
            "{declaration}\ndefine amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n  %x = call {call}\n  store volatile i32 %x, ptr addrspace(1) %p\n  ret void\n}}"
        )
    };
    let lacking = calling("", "i32 @llvm.amdgcn.sdot4(i32 1, i32 2, i32 3, i1 false)");
    for selector in ["-global-isel=0", "-global-isel"] {
        let ran = with_content(lacking.as_bytes(), &["-mcpu=gfx900", selector]);
        assert!(
            ran.status == 1 && ran.err.contains("input.ll:3:17: the subtarget seems to lack llvm.amdgcn.sdot4"),
            "{ran:?}"
        );
    }
    let other_signature = with_content(
        calling("declare i32 @llvm.amdgcn.mbcnt.lo(i32)", "i32 @llvm.amdgcn.mbcnt.lo(i32 1)").as_bytes(),
        &["-mcpu=gfx900"],
    );
    ["input.ll:3:17", "--llc"].iter().for_each(|part| other_signature.refused(part));
    let gone = with_content(
        calling("declare i32 @llvm.amdgcn.gone()", "i32 @llvm.amdgcn.gone()").as_bytes(),
        &["-mcpu=gfx900"],
    );
    assert!(gone.err.contains("input.ll:3:17: this LLVM has no intrinsic llvm.amdgcn.gone"), "{gone:?}");
}

#[test]
fn a_kernel_that_llvm_deletes_is_never_right() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %p) \"target-features\"=\"+wavefrontsize32\" {\n store i32 1, ptr addrspace(1) %p\n ret void\n}";
    let scratch = Scratch::new(module, "-mcpu=gfx900");
    assert!(scratch.kernel.gcndbg(&["asm"]).err.contains("LLVM has deleted @k"));
    for command in ["check", "blame", "bisect"] {
        assert_eq!(scratch.kernel.gcndbg(&[command]).status, 125, "{command}");
    }
}

#[test]
fn launch_files_as_people_save_them_give_the_same_verdict_or_their_fault() {
    let scratch = Scratch::new("", "");
    let kernel = unsafe_folding();
    let check = |bytes: &[u8]| kernel.gcndbg(&["check", "--json", "--launch", &scratch.write("launch.toml", bytes)]);
    let clean = std::fs::read_to_string(kernel.beside("launch.toml")).unwrap();
    let expected = check(clean.as_bytes()).json();
    assert_eq!(text(&expected["verdict"]), "wrong");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for variant in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.replace(" = ", "=").trim_end().into(),
    ] {
        assert_eq!(check(&variant).json(), expected);
    }
    check(clean.replace("workgroup", "Workgroup").as_bytes())
        .refused("line 2: there is no key Workgroup: the nearest is workgroup");
    check(clean.replace("zeros", "zeroes").as_bytes())
        .refused("line 7: argument 1: there is no key zeroes: the nearest is zeros");
}

#[test]
fn files_past_their_limits_are_refused() {
    let scratch = Scratch::new("", "");
    let of_size = |name, megabytes: u64| {
        let path = scratch.write(name, "");
        File::create(&path).unwrap().set_len(megabytes << 20).unwrap();
        path
    };
    gcndbg(&["asm", &of_size("huge.ll", 1025)]).refused("limit of 1024 MB");
    gcndbg(&["replay", &of_size("huge.gcndbg", 1025)]).refused("limit of 1024 MB");
    pack_bytes().gcndbg(&["check", "--launch", &of_size("huge.toml", 65)]).refused("limit of 64 MB");
}
