//! What a launch gives a kernel besides plain buffers: resources, hidden arguments, and the variables that the host sets.

use crate::check::{AGREES, DIFFERS, judged, launched};
use crate::support::{Scratch, gcndbg, repository};

/// Writes the module's assembly with one piece of text replaced, and gives the file's path.
#[track_caller]
pub fn edited(scratch: &Scratch, from: &str, to: &str) -> String {
    let assembly = scratch.kernel.gcndbg(&["asm"]).done();
    assert!(assembly.contains(from), "{assembly}");
    scratch.write("edited.s", assembly.replacen(from, to, 1))
}

/// Asserts that an edit is `wrong` on generated inputs, and again on the launch file that is written, whose text it gives.
#[track_caller]
pub fn caught_and_replayed(scratch: &Scratch, from: &str, to: &str) -> String {
    judged(&scratch.kernel, &[], "right", AGREES);
    let assembly = edited(scratch, from, to);
    let launch = scratch.kernel.beside("failing.toml");
    let first = judged(&scratch.kernel, &["--asm", &assembly, "--write-launch", &launch], "wrong", DIFFERS);
    let again = judged(&scratch.kernel, &["--asm", &assembly, "--launch", &launch], "wrong", DIFFERS);
    assert_eq!(first["mismatches"], again["mismatches"]);
    launched(&scratch.kernel, "failing.toml", "right", AGREES);
    scratch.read("failing.toml")
}

/// A kernel with the parameters `%out` and `parameter`, which stores the `%x` that `body` makes, exclusive-or 77.
fn storing(parameter: &str, body: &str, rest: &str, cpu: &str) -> Scratch {
    let module = format!(
        "define amdgpu_kernel void @k({parameter}, ptr addrspace(1) %out) {{\n{body}\n\
         %y = xor i32 %x, 77\nstore i32 %y, ptr addrspace(1) %out\nret void\n}}\n{rest}"
    );
    Scratch::new(&module, &format!("-mcpu={cpu}"))
}

const THROUGH_FAT_POINTER: &str =
    "%at = getelementptr i8, ptr addrspace(7) %in, i32 8\n%x = load i32, ptr addrspace(7) %at";

#[test]
fn a_resource_leads_to_a_buffer_whether_it_is_passed_or_loaded() {
    let through_resource =
        "%x = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %in, i32 8, i32 0, i32 0)";
    let through_vector = "%x = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %in, i32 8, i32 0, i32 0)";
    for (ty, body, cpu) in [
        ("ptr addrspace(7)", THROUGH_FAT_POINTER, "gfx942"),
        ("ptr addrspace(8)", through_resource, "gfx1030"),
        ("<4 x i32>", through_vector, "gfx1201"),
    ] {
        caught_and_replayed(&storing(&format!("{ty} %in"), body, "", cpu), "offset:8", "offset:12");
        let loading = format!("%in = load {ty}, ptr addrspace(4) %table\n{body}");
        caught_and_replayed(&storing("ptr addrspace(4) %table", &loading, "", cpu), "offset:8", "offset:12");
    }
}

#[test]
fn a_given_buffer_bounds_its_resource() {
    let scratch = storing("ptr addrspace(7) %in", THROUGH_FAT_POINTER, "", "gfx942");
    let assembly = edited(&scratch, "offset:8", "offset:12");
    let text = "grid = [1]\nworkgroup = [1]\n[[arg]]\nbefore = 4\nu32 = [1, 2, 3, 64]\n[[arg]]\nzeros = 4\n";
    let launch = scratch.write("launch.toml", text);
    let report = judged(&scratch.kernel, &["--asm", &assembly, "--launch", &launch], "wrong", DIFFERS);
    assert_eq!(report["mismatches"][0]["expected_value"], "13");
    assert_eq!(report["mismatches"][0]["actual_value"], "77");
}

#[test]
fn the_hostcall_buffer_is_memory() {
    for (version, offset) in [(400, 24), (600, 80)] {
        let body = format!(
            "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n\
             %slot = getelementptr i8, ptr addrspace(4) %hidden, i64 {offset}\n\
             %buffer = load ptr addrspace(1), ptr addrspace(4) %slot\n\
             %free_stack = getelementptr i8, ptr addrspace(1) %buffer, i64 24\n\
             %x = load i32, ptr addrspace(1) %free_stack"
        );
        let flags =
            format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}");
        caught_and_replayed(&storing("i32 %n", &body, &flags, "gfx1030"), "s_xor_b32", "s_or_b32");
    }
}

fn with_variable(definition: &str) -> Scratch {
    storing("i32 %n", "%x = load i32, ptr addrspace(4) @a.count", &format!("@a.count = {definition}"), "gfx1030")
}

/// On zero and on 2, `or` gives the same as `xor`.
#[test]
fn a_variable_of_the_host_is_generated_and_written() {
    for definition in [
        "addrspace(4) externally_initialized constant i32 0",
        "addrspace(4) externally_initialized global i32 2",
        "external addrspace(4) global [0 x i32]",
    ] {
        let launch = caught_and_replayed(&with_variable(definition), "s_xor_b32", "s_or_b32");
        assert!(launch.contains("[global.\"a.count\"]"), "{launch}");
    }
}

#[test]
fn a_launch_file_sets_a_variable_or_leaves_its_initializer() {
    let scratch = with_variable("addrspace(4) externally_initialized constant i32 2");
    let assembly = edited(&scratch, "s_xor_b32", "s_or_b32");
    let launch = |more: &str| {
        scratch.write(
            "launch.toml",
            format!("grid = [1]\nworkgroup = [1]\n[[arg]]\nvalue = 0\n[[arg]]\nzeros = 4\n{more}"),
        )
    };
    judged(&scratch.kernel, &["--asm", &assembly, "--launch", &launch("")], "right", AGREES);
    let setting = launch("[global.'a.count']\nvalue = 64");
    let session = scratch.kernel.beside("set.gcndbg");
    let report =
        judged(&scratch.kernel, &["--asm", &assembly, "--launch", &setting, "--save", &session], "wrong", DIFFERS);
    assert_eq!(report["mismatches"][0]["expected_value"], "13");
    assert_eq!(gcndbg(&["check", "--json", &session]).json()["mismatches"], report["mismatches"]);

    let refused = |more, cause| scratch.kernel.gcndbg(&["check", "--launch", &launch(more)]).refused(cause);
    refused("[global.other]\nvalue = 1", "@other: the module has no external or externally_initialized variable");
    refused("[global.'a.count']\nu32 = [1, 2]", "it is given 8 bytes, and holds 4");
}

#[test]
fn a_session_of_format_5_opens_with_its_variable() {
    let session = repository().join("tui/tests/data/sessions/version-5.gcndbg").display().to_string();
    assert_eq!(gcndbg(&["check", "--json", &session]).json()["mismatches"][0]["expected_value"], "13");
}
