//! Functions that no kernel calls, which are judged by their calling convention.

use serde_json::Value;

use crate::check::{AGREES, DIFFERS, judged};
use crate::launches::{caught_and_replayed, edited};
use crate::support::{Scratch, text};

const KERNEL: &str =
    "define amdgpu_kernel void @k(ptr addrspace(1) %out) {\nstore i32 1, ptr addrspace(1) %out\nret void\n}";
const SUBTRACT: &str = "define i32 @f(i32 %x, i32 %y) {\n%r = sub i32 %x, %y\nret i32 %r\n}";
const RETURN: &str = "s_setpc_b64 s[30:31]";

/// In `module`, "; " stands for the end of a line.
fn module(module: &str, flags: &str) -> Scratch {
    Scratch::new(&module.replace("; ", "\n"), flags)
}

fn judged_names(report: &Value) -> Vec<&str> {
    report["kernels"].as_array().unwrap().iter().map(|judgement| text(&judgement["kernel"])).collect()
}

/// A function that stores its first argument, and returns its second. A misplaced part of either shows, even where the
/// arguments and the result are misplaced alike.
fn passing(convention: &str, before: &str, ty: &str, attribute: &str) -> String {
    format!(
        "define {convention} {ty} @f({before}{ty} {attribute} %x, ptr addrspace(1) %out, {ty} %y) {{; \
         store {ty} %x, ptr addrspace(1) %out; ret {ty} %y; }}"
    )
}

#[test]
fn each_kind_of_value_is_passed_as_llvm_does() {
    let mixed = "{ i1, i8, <3 x i16>, <2 x i8>, i64, [2 x float] }";
    for (flags, function) in [
        ("-mcpu=gfx700", passing("", "", mixed, "")),
        ("-mcpu=gfx900", passing("fastcc", "", mixed, "inreg")),
        ("-mcpu=gfx1201", passing("coldcc", "<29 x i32> %fill, ", mixed, "inreg")),
        ("-mcpu=gfx1030 -global-isel", passing("", "<30 x i32> %fill, ", "{ <3 x half>, i1, i96 }", "")),
        ("-mcpu=gfx90a", passing("", "", "ptr addrspace(7)", "")),
        ("-mcpu=gfx942", passing("", "", "{ [16 x i64], i8 }", "")),
        ("-mcpu=gfx1100 -mtriple=amdgcn--amdpal", passing("amdgpu_gfx", "i1 %flag, ", "<3 x i16>", "inreg")),
    ] {
        judged(&module(&function, flags).kernel, &[], "right", AGREES);
    }
}

#[test]
fn pointers_lead_to_memory_of_their_own() {
    for (space, attributes) in
        [(0, "dereferenceable(64)"), (1, "noalias"), (3, ""), (5, ""), (5, "byref([2 x i32])"), (5, "sret([2 x i32])")]
    {
        let ty = format!("ptr addrspace({space})");
        let function = format!(
            "define void @f({ty} {attributes} %p, i32 %x) {{; %old = load i32, {ty} %p; %new = xor i32 %old, %x; \
             store i32 %new, {ty} %p; ret void; }}"
        );
        caught_and_replayed(&module(&function, "-mcpu=gfx900"), "v_xor_b32", "v_or_b32");
    }
    let by_value = "define i32 @f(ptr addrspace(5) byval(i8) %first, ptr addrspace(5) byval(i32) align 32 %p) {; \
                    %r = load i32, ptr addrspace(5) %p; ret i32 %r; }";
    caught_and_replayed(&module(by_value, "-mcpu=gfx900"), "offset:32", "offset:4");
}

#[test]
fn the_implicit_arguments_are_passed() {
    let function = "define <4 x i32> @f() {; %y = call i32 @llvm.amdgcn.workitem.id.y(); \
        %z = call i32 @llvm.amdgcn.workgroup.id.z(); %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr(); \
        %count = load i32, ptr addrspace(4) %hidden; %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr(); \
        %at = getelementptr i8, ptr addrspace(4) %packet, i64 4; %sizes = load i32, ptr addrspace(4) %at; \
        %a = insertelement <4 x i32> poison, i32 %y, i32 0; %b = insertelement <4 x i32> %a, i32 %z, i32 1; \
        %c = insertelement <4 x i32> %b, i32 %count, i32 2; %d = insertelement <4 x i32> %c, i32 %sizes, i32 3; \
        ret <4 x i32> %d; }";
    judged(&module(function, "-mcpu=gfx1201").kernel, &[], "right", AGREES);
    caught_and_replayed(&module(function, "-mcpu=gfx900"), "s14", "s13");
}

#[test]
fn an_extension_holds_only_where_it_is_promised() {
    let result = module("define signext i8 @f(i32 %x) {; %r = trunc i32 %x to i8; ret i8 %r; }", "-mcpu=gfx900");
    caught_and_replayed(&result, "v_bfe_i32", "v_bfe_u32");
    let widen = |attribute| format!("define i32 @f(i16 {attribute} %x) {{; %r = zext i16 %x to i32; ret i32 %r; }}");
    judged(&module(&widen("zeroext"), "-mcpu=gfx900").kernel, &[], "right", AGREES);
    caught_and_replayed(&module(&widen(""), "-mcpu=gfx900"), "v_and_b32_e32 v0, 0xffff, v0", "s_nop 0");
}

#[test]
fn a_function_is_held_to_what_it_must_preserve() {
    let scratch = module(SUBTRACT, "-mcpu=gfx90a");
    let in_all_lanes = "s_or_saveexec_b64 s[4:5], -1\nv_mov_b32 v7, 0\ns_mov_b64 exec, s[4:5]";
    for (added, verdict, reason) in [
        (
            "v_mov_b32 v39, 0\nv_mov_b32 v48, 0\ns_mov_b32 s29, 0\ns_mov_b32 s40, 0\nv_accvgpr_write_b32 a31, 0",
            "right",
            AGREES,
        ),
        ("buffer_store_dword v0, off, s[0:3], s32", "right", AGREES),
        ("v_mov_b32 v56, 0", "wrong", "lane 0 of v56, which the function must preserve. It is last written at line"),
        ("v_accvgpr_write_b32 a32, 0", "wrong", "lane 0 of a32"),
        ("s_mov_b32 s48, 0", "wrong", "a change to s48"),
        ("s_mov_b32 s2, 0", "wrong", "a change to s2"),
        ("s_addk_i32 s32, 0x400", "wrong", "a change to s32"),
        ("s_mov_b64 exec, -1", "wrong", "a change to exec"),
        (in_all_lanes, "wrong", "of v7, a lane that was inactive at the call"),
        ("s_add_i32 s4, s32, -256\nbuffer_store_dword v0, off, s[0:3], s4", "wrong", "4 bytes below the stack pointer"),
        ("buffer_load_dword v9, off, s[0:3], s32", "wrong", "the caller uses v9 before a wait"),
        ("s_endpgm", "wrong", "ends the wave, where the IR returns"),
    ] {
        let assembly = edited(&scratch, RETURN, &format!("{added}\n{RETURN}"));
        judged(&scratch.kernel, &["--asm", &assembly], verdict, reason);
    }
}

#[test]
fn lane_0_is_not_always_among_the_callers() {
    let scratch = module(SUBTRACT, "-mcpu=gfx900");
    let assembly = edited(&scratch, RETURN, &format!("v_writelane_b32 v7, 0, 0\n{RETURN}"));
    let launch = scratch.kernel.beside("failing.toml");
    judged(&scratch.kernel, &["--asm", &assembly, "--write-launch", &launch], "wrong", "lane 0 of v7");
    assert!(scratch.read("failing.toml").contains("exec = 0x"));
    judged(&scratch.kernel, &["--asm", &assembly, "--launch", &launch], "wrong", "lane 0 of v7");
}

#[test]
fn a_launch_file_gives_each_work_item_its_arguments() {
    let scratch = module(&format!("{SUBTRACT}; {KERNEL}"), "-mcpu=gfx900");
    let assembly = edited(&scratch, "v_sub_u32", "v_xor_b32");
    let launch = scratch.write("launch.toml", "kernel = 'f'\n[[arg]]\ni32 = [7, 3, 4]\n[[arg]]\nvalue = 3\n");
    let arguments = "The arguments of work-item 2 are (4, 3)";
    let report = judged(&scratch.kernel, &["--asm", &assembly, "--launch", &launch], "wrong", arguments);
    let mismatch = &report["mismatches"][0];
    assert_eq!([&mismatch["buffer"], &mismatch["expected_value"], &mismatch["actual_value"]], ["the result", "1", "7"]);
    assert_eq!([&report["mismatch_count"], &mismatch["offset"]], [1, 0]);
    assert!(text(&mismatch["line"]["text"]).starts_with("v_xor_b32"), "{mismatch}");
}

#[test]
fn no_code_of_a_module_is_passed_over() {
    let caller = "define i32 @g(i32 %x) {; %r = call i32 @f(i32 %x, i32 %x); %s = add i32 %r, %x; ret i32 %s; }";
    let unused = "define internal i32 @unused(i32 %x) {; ret i32 %x; }";
    let listed = "@table = addrspace(1) global ptr @listed; define internal i32 @listed(i32 %x) {; ret i32 %x; }";
    let scratch = module(&format!("{SUBTRACT}; {caller}; {unused}; {listed}; {KERNEL}"), "-mcpu=gfx900");
    assert_eq!(judged_names(&judged(&scratch.kernel, &[], "right", AGREES)), ["k", "g", "listed"]);
    assert_eq!(judged_names(&judged(&scratch.kernel, &["--kernel", "f"], "right", AGREES)), ["f"]);
    let assembly = edited(&scratch, "v_sub_u32", "v_add_u32");
    assert_eq!(judged(&scratch.kernel, &["--asm", &assembly], "wrong", DIFFERS)["kernel"], "g");
    judged(&scratch.kernel, &["--asm", &assembly, "--kernel", "k"], "right", AGREES);
}

#[test]
fn the_code_of_an_inlined_function_is_judged_too() {
    let kernel = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {; %r = call i32 @f(i32 %x, i32 1); \
                  store i32 %r, ptr addrspace(1) %out; ret void; }";
    let called = module(&format!("{SUBTRACT}; {kernel}"), "-mcpu=gfx900");
    assert_eq!(judged_names(&judged(&called.kernel, &[], "right", AGREES)), ["k"]);
    assert_eq!(judged_names(&judged(&called.kernel, &["--passes=inline"], "right", AGREES)), ["k", "f"]);
}

#[test]
fn what_cannot_be_called_is_unknown_and_named() {
    let with_lds = "@shared = addrspace(3) global i32 poison; define void @f() {; store i32 1, ptr addrspace(3) @shared; ret void; }";
    let far_into_stack = "define i32 @f(ptr addrspace(5) %p) {; %at = getelementptr i8, ptr addrspace(5) %p, i32 4000; \
                          %r = load i32, ptr addrspace(5) %at; ret i32 %r; }";
    for (function, reason) in [
        ("define amdgpu_ps float @f(float %x) {; ret float %x; }", "it is an amdgpu_ps shader"),
        ("define half @f(half %x) {; ret half %x; }", "how to pass half or bfloat before gfx8"),
        (with_lds, "it uses @shared"),
        (far_into_stack, "it may need more of its callers than its attributes say"),
    ] {
        let scratch = module(&format!("{function}; {KERNEL}"), "-mcpu=gfx700 -mtriple=amdgcn--");
        judged(&scratch.kernel, &[], "unknown", reason);
        judged(&scratch.kernel, &["--kernel", "k"], "right", AGREES);
    }
}
