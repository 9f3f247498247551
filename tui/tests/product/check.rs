//! `gcndbg check`, and the same judge in bisection, sessions and the debugger.

use serde_json::{Value, json};

use gcndbg_generator::chain::Chain;

use crate::fixtures::{PROMISE_COMBINE, broken_promise, despite_the_promise, pack_bytes, unsafe_folding};
use crate::in_memory::Debugger;
use crate::support::{Kernel, Scratch, gcndbg, text};

/// What the reasons for `right` and for wrong values say.
pub const AGREES: &str = "the code agrees with the IR";
pub const DIFFERS: &str = "other than the IR allows";

/// Asserts the verdict, its exit status, and a part of its reason.
#[track_caller]
pub fn judged(kernel: &Kernel, options: &[&str], verdict: &str, reason: &str) -> Value {
    let ran = kernel.gcndbg(&[&["check", "--json"], options].concat());
    let printed = ran.json();
    let status = match verdict {
        "right" => 0,
        "wrong" | "crash" => 1,
        _ => 125,
    };
    assert!(!reason.is_empty(), "every reason contains the empty text");
    assert!(printed["verdict"] == verdict && text(&printed["reason"]).contains(reason), "{kernel:?}: {printed:#}");
    assert_eq!(ran.status, status);
    printed
}

#[track_caller]
pub fn launched(kernel: &Kernel, launch: &str, verdict: &str, reason: &str) -> Value {
    judged(kernel, &["--launch", &kernel.beside(launch)], verdict, reason)
}

/// A kernel with this body, which may use `%in`, `%out`, `%n` and `%id`.
pub fn with_body(body: &str, flags: &str) -> Scratch {
    let (body, rest) = body.split_once(" | ").unwrap_or((body, ""));
    let head = "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {";
    let module = format!("{head}\nentry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n{body}\nret void\n}}\n{rest}");
    Scratch::new(&module.replace("; ", "\n").replace("global ptr", "ptr addrspace(1)"), flags)
}

fn launch_of(items: u32, input: &str, n: u32) -> String {
    format!("grid = [{items}]\nworkgroup = [{items}]\n[[arg]]\n{input}\n[[arg]]\nzeros = 512\n[[arg]]\nvalue = {n}\n")
}

/// The code takes all of `ttmp7` as the id in Y.
#[test]
fn gfx12_gets_no_workgroup_id_in_z_unless_it_asks() {
    let body = "%y = call i32 @llvm.amdgcn.workgroup.id.y(); %at = getelementptr i32, global ptr %out, i32 %y; \
                atomicrmw add global ptr %at, i32 1 monotonic";
    let scratch = with_body(body, "-mcpu=gfx1201 --passes=amdgpu-attributor");
    let assembly = scratch.kernel.gcndbg(&["asm"]).done();
    assert!(assembly.contains(".amdhsa_system_sgpr_workgroup_id_z 0"), "{assembly}");
    judged(&scratch.kernel, &["--grid", "1,2,2", "--workgroup", "1"], "right", AGREES);
}

#[test]
fn undefined_behaviour_counts_only_where_it_matters() {
    let load = "%x = load i32, global ptr %in";
    let store = "store i32 %y, global ptr %out";
    for (items, body, verdict, reason) in [
        (1, format!("{load}; %y = add nsw i32 %x, %n; {store}"), "undefined", "breaks nsw with 2147483647 and 1"),
        (
            1,
            format!(
                "{load}; %p = add nsw i32 %x, %n; %c = icmp eq i32 %n, 0; %y = select i1 %c, i32 %p, i32 7; {store}"
            ),
            "right",
            AGREES,
        ),
        (1, format!("{load}; %p = shl i32 %x, %x; %y = freeze i32 %p; {store}"), "unknown", "allows any value"),
        (
            1,
            format!("%p = getelementptr i32, global ptr %in, i32 2; %y = load i32, global ptr %p; {store}"),
            "undefined",
            "%y = load",
        ),
        (
            1,
            format!("%p = getelementptr i8, global ptr %in, i32 1; %y = load i32, global ptr %p, align 4; {store}"),
            "undefined",
            "align",
        ),
        (1, format!("{load}; %z = sub i32 %n, 1; %y = udiv i32 %x, %z; {store}"), "undefined", "udiv"),
        (
            1,
            format!(
                "%p = alloca i32, addrspace(5); %x = load i32, ptr addrspace(5) %p, !noundef !{{}}; %y = add i32 %n, 1; {store}"
            ),
            "undefined",
            "noundef",
        ),
        (128, format!("%y = add i32 %id, 1; {store}"), "undefined", "race"),
        (128, format!("%y = add i32 %n, 1; {store}"), "right", AGREES),
    ] {
        let scratch = with_body(&body, "-mcpu=gfx900");
        let launch = scratch.write("launch.toml", launch_of(items, "i32 = [0x7fffffff, 0]", 1));
        judged(&scratch.kernel, &["--launch", &launch], verdict, reason);
    }
}

#[test]
fn what_cannot_be_judged_is_unknown_and_says_why() {
    let endless = "br label %l; l:; store volatile i32 %n, global ptr %out; br label %l; never:";
    judged(&with_body(endless, "-mcpu=gfx900").kernel, &["--step-limit", "5000"], "unknown", "limit of 5000 steps");
    let image = "%d = load <8 x i32>, global ptr %in; \
                 %y = call float @llvm.amdgcn.image.load.cube(i32 1, i32 %id, i32 0, i32 0, <8 x i32> %d, i32 0, i32 0); \
                 store float %y, global ptr %out";
    judged(&with_body(image, "-mcpu=gfx900").kernel, &[], "unknown", "llvm.amdgcn.image.load");
    judged(&Kernel::data("shader.ll", "-mcpu=gfx1030"), &[], "unknown", "graphics stages");

    let memset = "call void @llvm.memset.p1.i32(global ptr %out, i8 1, i32 4, i1 false)";
    for write in ["store i32 1, global ptr %out", memset] {
        let guarded = format!("%c = icmp eq i32 %n, 5; br i1 %c, label %t, label %e; t:; {write}; br label %e; e:");
        let scratch = with_body(&guarded, "-mcpu=gfx900");
        let launch = scratch.write("l.toml", launch_of(1, "zeros = 4", 4));
        judged(&scratch.kernel, &["--launch", &launch], "unknown", "stored nothing");
        judged(&scratch.kernel, &[], "right", "(100%)");
    }

    // llc deletes this kernel, and exits with 0.
    let dropped = Scratch::new(
        "define amdgpu_kernel void @k() \"target-features\"=\"+wavefrontsize32\" { ret void }",
        "-mcpu=gfx900",
    );
    judged(&dropped.kernel, &[], "unknown", "LLVM has deleted @k");
}

#[test]
fn assembly_from_elsewhere_is_judged_with_its_waits_and_dirt() {
    let body = "%p = getelementptr i32, global ptr %in, i32 %id; %x = load i32, global ptr %p; %y = xor i32 %x, %n; \
                %q = getelementptr i32, global ptr %out, i32 %id; store i32 %y, global ptr %q";
    let scratch = with_body(body, "");
    let assembly = scratch.kernel.with("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900").llc(&[]).done();
    let assembly = assembly.replace(".amdhsa_next_free_vgpr ", ".amdhsa_next_free_vgpr 10 + ");
    for (old, new, verdict, reason) in [
        ("\n", "\r\n", "right", AGREES),
        ("v_xor_b32", "v_or_b32", "wrong", DIFFERS),
        ("s_waitcnt vmcnt(0)", "", "wrong", "wait"),
        ("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(0)\nv_or_b32_e32 v1, v1, v9", "wrong", DIFFERS),
        ("s_waitcnt vmcnt(0)", &"global_load_dword v9, v0, s[0:1]\n".repeat(62), "wrong", "wait"),
        ("s_waitcnt vmcnt(0)", &"global_load_dword v9, v0, s[0:1]\n".repeat(63), "right", AGREES),
        ("v_xor_b32", "v_frobnicate_b32", "unknown", "v_frobnicate_b32"),
    ] {
        assert!(assembly.contains(old));
        judged(&scratch.kernel, &["--asm", &scratch.write("k.s", assembly.replace(old, new))], verdict, reason);
    }
    scratch
        .kernel
        .with("-mcpu=gfx1030")
        .gcndbg(&["check", "--asm", &scratch.write("k.s", assembly)])
        .refused("is for gfx900");
}

#[test]
fn garbage_and_generated_workgroups_expose_what_the_ir_does_not_read() {
    let sum = with_body("%y = add i32 %n, 7; store i32 %y, global ptr %out", "-mcpu=gfx900");
    let stale_carry = sum.kernel.gcndbg(&["asm"]).done().replace("s_add_i32", "s_addc_u32");
    judged(&sum.kernel, &["--asm", &sum.write("k.s", stale_carry)], "wrong", DIFFERS);

    let stale_id = sum.kernel.gcndbg(&["asm"]).done().replace("v_mov_b32_e32 v0, 0", "");
    judged(&sum.kernel, &["--asm", &sum.write("k.s", stale_id)], "wrong", "stores to offset");
}

#[test]
fn a_launch_that_does_not_fit_is_refused() {
    let scratch = with_body("store i32 %n, global ptr %out", "-mcpu=gfx900");
    let fitting = launch_of(1, "file = 'in.bin'", 4);
    scratch.write("in.bin", [1, 2, 3, 4]);
    judged(&scratch.kernel, &["--launch", &scratch.write("l.toml", &fitting)], "right", AGREES);
    for (old, new, cause) in [
        ("[[arg]]\nvalue = 4\n", "", "the kernel takes 3"),
        ("value = 4", "value = 0.5", "no integer"),
        ("workgroup = [1]", "workgroup = [2048]", "2048"),
        ("grid = [1]", "grid = [65536, 65536]", "limit"),
        ("grid", "kernel = 'kk'\ngrid", "the nearest is k"),
        ("in.bin", "no.bin", "no.bin"),
    ] {
        scratch
            .kernel
            .gcndbg(&["check", "--launch", &scratch.write("l.toml", fitting.replace(old, new))])
            .refused(cause);
    }
}

#[test]
fn the_failing_input_can_be_written_out_but_not_over_another_file() {
    let scratch = Scratch::of(&unsafe_folding());
    let path = scratch.kernel.beside("found.toml");
    let found = judged(&scratch.kernel, &["--write-launch", &path], "wrong", "generated input");
    assert_eq!(judged(&scratch.kernel, &["--launch", &path], "wrong", DIFFERS)["mismatches"], found["mismatches"]);
    scratch.write("found.toml", "mine");
    assert_eq!(scratch.kernel.gcndbg(&["check", "--write-launch", &path]).status, 2);
    assert_eq!(scratch.read("found.toml"), "mine");
}

#[test]
fn it_is_the_default_judge_of_a_bisection() {
    assert_eq!(pack_bytes().gcndbg(&["bisect"]).status, 1);

    let kernel = broken_promise();
    let refusal = kernel.gcndbg(&["bisect", "--json", "--launch", &kernel.beside("launch.toml")]);
    assert_eq!((refusal.status, &refusal.json()["cause"]), (125, &json!("input")));
    let despite = kernel.gcndbg(&[&["bisect", "--json"], &despite_the_promise()[..]].concat()).json();
    assert_eq!(despite["culprit"]["id"], PROMISE_COMBINE, "{despite}");
    Debugger::on_the_broken_promise(160, 50).press("b v").is_at(PROMISE_COMBINE);
}

#[test]
fn a_session_keeps_the_launch_and_the_verdict() {
    let kernel = unsafe_folding();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.gcndbg").display().to_string();
    let first = judged(&kernel, &["--launch", &kernel.beside("launch.toml"), "--save", &path], "wrong", DIFFERS);
    assert_eq!(judged(&Kernel::new(&path, ""), &[], "wrong", DIFFERS), first);
    gcndbg(&["replay", &path]).done();
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("\"wrong\"", "\"right\"")).unwrap();
    assert_eq!(gcndbg(&["replay", &path]).status, 1);
}

#[test]
fn the_debugger_shows_the_verdict_on_the_current_toggles() {
    let kernel = unsafe_folding();
    let mut debugger = Debugger::open(&kernel, 160, 50);
    debugger
        .shows("✗ wrong")
        .press(&format!("i {} Enter V", kernel.beside("launch.toml")))
        .shows("expected 0x00000009");
    debugger.press("Esc x no-ds-offset-folding Enter").shows("✓ right").press("u").shows("✗ wrong");
}

/// A module that is large enough for `--kernel` to be compiled alone, with this text between its other kernels.
fn among_many_kernels(text: &str) -> String {
    let other = |number| Chain { blocks: 2, values_per_block: 30 }.kernel(&format!("other{number}"), number, "");
    let [before, after]: [String; 2] = [0..30, 30..60].map(|numbers| numbers.map(other).collect());
    assert!(before.len() + after.len() > 1 << 17);
    format!("{before}{text}{after}")
}

#[test]
fn a_kernel_among_many_gets_the_verdict_and_the_lines_that_it_has_in_the_whole() {
    let has_hazard = "define amdgpu_kernel void @padless() {
        call void asm sideeffect \"v_mov_b32 v1, 0\\0Av_mov_b32_dpp v2, v1 row_shr:1\", \"~{v1},~{v2}\"()
        ret void
    }
    ";
    let scratch = Scratch::new(&among_many_kernels(has_hazard), "-mcpu=gfx900");
    let assembly = scratch.write("whole.s", scratch.kernel.gcndbg(&["asm"]).done());
    for (name, verdict) in [("other40", "right"), ("padless", "wrong")] {
        let [compiled, given] = [&[][..], &["--asm", &assembly]]
            .map(|more| scratch.kernel.gcndbg(&[&["check", "--json", "--kernel", name], more].concat()).json());
        assert_eq!(compiled["verdict"], verdict);
        assert_eq!(compiled["kernels"], given["kernels"]);
    }
}
