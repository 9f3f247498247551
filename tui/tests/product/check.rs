//! `gcndbg check`, and the same judge in bisection, sessions and the debugger.

use serde_json::{Value, json};

use crate::in_memory::Debugger;
use crate::support::{Case, Kernel, PERM_COMBINE, Scratch, gcndbg, perm, text};

/// Asserts the verdict, its exit status, and a part of its reason.
#[track_caller]
fn judged(kernel: &Kernel, options: &[&str], verdict: &str, reason: &str) -> Value {
    let ran = kernel.gcndbg(&[&["check", "--json"], options].concat());
    let (printed, status) =
        (ran.json(), [("right", 0), ("wrong", 1), ("crash", 1)].iter().find(|each| each.0 == verdict));
    assert!(printed["verdict"] == verdict && text(&printed["reason"]).contains(reason), "{kernel:?}: {printed:#}");
    assert_eq!(ran.status, status.map_or(125, |each| each.1));
    printed
}

#[track_caller]
fn launched(kernel: &Kernel, launch: &str, verdict: &str, reason: &str) -> Value {
    judged(kernel, &["--launch", &kernel.beside(launch)], verdict, reason)
}

fn first_difference(printed: &Value) -> [&str; 2] {
    ["expected", "actual"].map(|side| text(&printed["mismatches"][0][side]))
}

/// A kernel with this body, which may use `%in`, `%out`, `%n` and `%id`.
fn with_body(body: &str, flags: &str) -> Scratch {
    let (body, rest) = body.split_once(" | ").unwrap_or((body, ""));
    let head = "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n) {";
    let module = format!("{head}\nentry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n{body}\nret void\n}}\n{rest}");
    Scratch::new(&module.replace("; ", "\n").replace("global ptr", "ptr addrspace(1)"), flags)
}

fn launch_of(items: u32, input: &str, n: u32) -> String {
    format!("grid = [{items}]\nworkgroup = [{items}]\n[[arg]]\n{input}\n[[arg]]\nzeros = 512\n[[arg]]\nvalue = {n}\n")
}

#[test]
fn each_miscompile_is_wrong_with_its_values() {
    for Case { kernel, facts } in Case::all("wrong") {
        let dwords = facts["expected"].as_array().unwrap().iter().zip(facts["actual"].as_array().unwrap()).enumerate();
        let labelled = dwords.filter(|(_, (expected, actual))| expected != actual);
        let labelled: Vec<_> =
            labelled.map(|(index, (expected, actual))| json!([1, 4 * index, expected, actual])).collect();
        let printed = launched(&kernel, "launch.toml", "wrong", "");
        let found = printed["mismatches"].as_array().unwrap().iter();
        let found: Vec<_> =
            found.map(|each| json!([each["arg"], each["offset"], each["expected"], each["actual"]])).collect();
        assert_eq!(found, labelled, "{kernel:?}");
    }
    Case::all("crash").iter().for_each(|case| _ = judged(&case.kernel, &[], "crash", "LLVM"));
}

#[test]
fn each_miscompile_is_found_on_a_generated_input_that_can_be_written_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("found.toml").display().to_string();
    for Case { kernel, .. } in Case::all("wrong") {
        let found = judged(&kernel, &["--write-launch", &path], "wrong", "generated input");
        assert_eq!(judged(&kernel, &["--launch", &path], "wrong", "")["mismatches"], found["mismatches"]);
    }
    std::fs::write(&path, "mine").unwrap();
    assert_eq!(perm().kernel.gcndbg(&["check", "--write-launch", &path]).status, 2);
    assert_eq!(std::fs::read_to_string(path).unwrap(), "mine");
}

#[test]
fn a_mismatch_shows_its_place_values_and_line() {
    let kernel = perm().kernel;
    insta::assert_snapshot!(kernel.gcndbg(&["check", "--launch", &kernel.beside("launch.toml")]).out);
}

#[test]
fn the_episodes_get_their_verdicts() {
    let broken_promise =
        launched(&Kernel::episode("bool-range/kernel.ll", "-mcpu=gfx900"), "launch.toml", "undefined", "!range");
    assert!(text(&broken_promise["reason"]).contains("%byte = load"), "{broken_promise}");
    assert_eq!(first_difference(&broken_promise), ["0x00000001", "0x00000003"]);
    launched(&Kernel::episode("bool-range/kernel-noundef.ll", "-mcpu=gfx900"), "launch.toml", "undefined", "!range");

    for flags in ["-mcpu=gfx900", "-mcpu=gfx900 -global-isel"] {
        for right in ["f16-zext/kernel.ll", "fptrunc-round/kernel.ll", "sext-vcmp/kernel.ll"] {
            launched(&Kernel::episode(right, flags), "launch.toml", "right", "1 input");
        }
        let leaked_mode = launched(&Kernel::episode("fptrunc-round/kernel-call.ll", flags), "launch.toml", "wrong", "");
        assert_eq!(first_difference(&leaked_mode), ["0x3c013c02", "0x3c023c02"]);
    }

    let in_bounds = |flags, verdict| {
        launched(&Kernel::episode("si-ds-offset/kernel-inbounds.ll", flags), "launch-inbounds.toml", verdict, "")
    };
    let negative_base = in_bounds("-mcpu=tahiti -mattr=+unsafe-ds-offset-folding", "wrong");
    assert_eq!(first_difference(&negative_base), ["0x00000010", "0x00000000"]);
    assert!(negative_base["assumptions"].to_string().contains("negative"), "{negative_base}");
    in_bounds("-mcpu=tahiti", "right");
    in_bounds("-mcpu=bonaire -mattr=+unsafe-ds-offset-folding", "right");
    launched(&Kernel::episode("si-ds-offset/kernel.ll", "-mcpu=tahiti"), "launch.toml", "undefined", "%left = load");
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
            "",
        ),
        (1, format!("{load}; %p = shl i32 %x, %x; %y = freeze i32 %p; {store}"), "right", ""),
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
        (128, format!("%y = add i32 %n, 1; {store}"), "right", ""),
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
                 %y = call float @llvm.amdgcn.image.load.1d.f32.i32(i32 1, i32 %id, <8 x i32> %d, i32 0, i32 0); \
                 store float %y, global ptr %out";
    judged(&with_body(image, "-mcpu=gfx900").kernel, &[], "unknown", "llvm.amdgcn.image.load");
    judged(&Kernel::data("shader.ll", "-mcpu=gfx1030"), &[], "unknown", "graphics stages");

    let guarded =
        "%c = icmp eq i32 %n, 5; br i1 %c, label %t, label %e; t:; store i32 1, global ptr %out; br label %e; e:";
    let scratch = with_body(guarded, "-mcpu=gfx900");
    judged(
        &scratch.kernel,
        &["--launch", &scratch.write("l.toml", launch_of(1, "zeros = 4", 4))],
        "unknown",
        "stored nothing",
    );
    judged(&scratch.kernel, &[], "right", "(100%)");

    // llc deletes this kernel, and exits with 0.
    let dropped = Scratch::new(
        "define amdgpu_kernel void @k() \"target-features\"=\"+wavefrontsize32\" { ret void }",
        "-mcpu=gfx900",
    );
    judged(&dropped.kernel, &[], "unknown", "");
}

#[test]
fn assembly_from_elsewhere_is_judged_with_its_waits_and_dirt() {
    let body = "%p = getelementptr i32, global ptr %in, i32 %id; %x = load i32, global ptr %p; %y = xor i32 %x, %n; \
                %q = getelementptr i32, global ptr %out, i32 %id; store i32 %y, global ptr %q";
    let scratch = with_body(body, "");
    let assembly = scratch.kernel.with("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900").llc(&[]).done();
    for (old, new, verdict, reason) in [
        ("\n", "\r\n", "right", ""),
        ("v_xor_b32", "v_or_b32", "wrong", ""),
        ("s_waitcnt vmcnt(0)", "", "wrong", "wait"),
        ("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(0)\nv_or_b32_e32 v1, v1, v9", "wrong", ""),
        ("s_waitcnt vmcnt(0)", &"global_load_dword v9, v0, s[0:1]\n".repeat(62), "wrong", "wait"),
        ("s_waitcnt vmcnt(0)", &"global_load_dword v9, v0, s[0:1]\n".repeat(63), "right", ""),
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
fn dirt_and_generated_workgroups_expose_what_the_ir_does_not_read() {
    let sum = with_body("%y = add i32 %n, 7; store i32 %y, global ptr %out", "-mcpu=gfx900");
    let stale_carry = sum.kernel.gcndbg(&["asm"]).done().replace("s_add_i32", "s_addc_u32");
    judged(&sum.kernel, &["--asm", &sum.write("k.s", stale_carry)], "wrong", "");

    let stale_id = sum.kernel.gcndbg(&["asm"]).done().replace("v_mov_b32_e32 v0, 0", "");
    judged(&sum.kernel, &["--asm", &sum.write("k.s", stale_id)], "wrong", "");
}

#[test]
fn a_launch_that_does_not_fit_is_refused() {
    let scratch = with_body("store i32 %n, global ptr %out", "-mcpu=gfx900");
    let fitting = launch_of(1, "file = 'in.bin'", 4);
    scratch.write("in.bin", [1, 2, 3, 4]);
    judged(&scratch.kernel, &["--launch", &scratch.write("l.toml", &fitting)], "right", "");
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
fn it_is_the_default_judge_of_a_bisection() {
    assert_eq!(perm().kernel.gcndbg(&["bisect", "--json"]).json()["culprit"]["id"], PERM_COMBINE);
    let crash = Case::named("crash-sdwa-or-of-ballot").kernel;
    assert_eq!(crash.gcndbg(&["bisect", "--json"]).json()["culprit"]["pass"], "si-peephole-sdwa");
    assert_eq!(Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900").gcndbg(&["bisect"]).status, 1);

    let undefined = Kernel::episode("bool-range/kernel.ll", "-mcpu=gfx900");
    let command = ["bisect", "--json", "--launch", &undefined.beside("launch.toml")];
    let refusal = undefined.gcndbg(&command);
    assert_eq!((refusal.status, &refusal.json()["cause"]), (125, &json!("input")));
    let despite = undefined.gcndbg(&[&command[..], &["--despite-undefined"]].concat()).json();
    assert_eq!(despite["culprit"]["kind"], "dag-combine", "{despite}");
}

#[test]
fn a_session_keeps_the_launch_and_the_verdict() {
    let (kernel, folder) = (perm().kernel, tempfile::tempdir().unwrap());
    let path = folder.path().join("a.gcndbg").display().to_string();
    let first = judged(&kernel, &["--launch", &kernel.beside("launch.toml"), "--save", &path], "wrong", "");
    assert_eq!(judged(&Kernel::new(&path, ""), &[], "wrong", ""), first);
    gcndbg(&["replay", &path]).done();
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("\"wrong\"", "\"right\"")).unwrap();
    assert_eq!(gcndbg(&["replay", &path]).status, 1);
}

#[test]
fn the_debugger_shows_the_verdict_on_the_current_toggles() {
    let kernel = perm().kernel;
    let mut debugger = Debugger::open(&kernel, 160, 50);
    debugger.shows("✗ wrong").press(&format!("i {} Enter V", kernel.beside("launch.toml"))).shows("0x44ff2222");
    debugger.press("Esc b v").is_at(PERM_COMBINE).press("Space").shows("✓ right").press("u").shows("✗ wrong");
}
