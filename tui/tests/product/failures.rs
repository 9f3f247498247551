//! When LLVM fails, the steps before it are kept and the place is named.

use crate::fixtures::pack_bytes;
use crate::support::{Kernel, text};

fn kernel_of(folder: &tempfile::TempDir, body: &str) -> Kernel {
    let path = folder.path().join("kernel.ll");
    std::fs::write(&path, format!("define amdgpu_kernel void @k(ptr addrspace(1) %p) {{\n{body}\nret void\n}}\n"))
        .unwrap();
    Kernel::new(path, "-mcpu=gfx900")
}

#[test]
fn a_failure_in_the_type_legalizer_names_its_node() {
    let folder = tempfile::tempdir().unwrap();
    let body = "%x = load i7, ptr addrspace(1) %p\n%y = call i7 @llvm.amdgcn.sffbh.i7(i7 %x)\nstore i7 %y, ptr addrspace(1) %p";
    let failure = kernel_of(&folder, body).gcndbg(&["asm", "--json"]).json()["failure"].clone();
    assert_eq!(failure["step"], "@k/amdgpu-isel/%0/legalize-types");
    assert!(text(&failure["node"]).ends_with("i7 = llvm.amdgcn.sffbh"), "{failure}");
}

#[test]
fn an_error_that_llvm_only_reports_is_a_failure_too() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = kernel_of(&folder, r#"%x = call i32 asm "", "={nowhere}"()"#);
    assert_eq!(kernel.llc(&["-mtriple=amdgcn-amd-amdhsa"]).status, 1);
    let ran = kernel.gcndbg(&["asm"]);
    assert!(
        ran.status == 1
            && ran.err.contains("couldn't allocate output register")
            && ran.err.contains("in node %x = call"),
        "{ran:?}"
    );
}

#[test]
fn a_compilation_past_its_time_limit_is_stopped_where_it_is() {
    let folder = tempfile::tempdir().unwrap();
    // Each of these divisions becomes a hundred instructions, so the whole takes many seconds.
    let division = |n| {
        format!(
            "%x{n} = load volatile i64, ptr addrspace(1) %p\n%y{n} = udiv i64 %x{n}, {n}\n%z{n} = udiv i64 %y{n}, %x{n}\nstore volatile i64 %z{n}, ptr addrspace(1) %p\n"
        )
    };
    let ran = kernel_of(&folder, &(3..4000).map(division).collect::<String>()).gcndbg(&[
        "steps",
        "--json",
        "--time-limit",
        "1",
    ]);
    let printed = ran.json();
    assert_eq!((ran.status, &printed["failure"]["kind"]), (1, &"limit".into()));
    assert!(printed["failure"]["stack"][0].is_string() && ran.err.contains("time limit of 1 s"), "{}", ran.err);
    // Where the time runs out depends on the machine, and in an analysis it is in no step.
    let steps = printed["steps"].as_array().unwrap();
    let innermost = steps.iter().rfind(|step| step["failed"] == true).map(|step| &step["id"]);
    assert!(steps.len() > 1 && innermost.unwrap_or(&serde_json::Value::Null) == &printed["failure"]["step"]);
}

#[test]
fn a_module_that_takes_a_while_to_read_is_no_failure() {
    // The worker's timer then first fires inside the parser, which is mostly inside the allocator.
    let folder = tempfile::tempdir().unwrap();
    let kernel = kernel_of(&folder, &(0..40_000).map(|n| format!("%unused{n} = add i32 {n}, 1\n")).collect::<String>());
    for _ in 0..10 {
        assert!(kernel.gcndbg(&["asm"]).done().contains("s_endpgm"));
    }
}

#[test]
fn a_flag_that_makes_llvm_exit_is_refused() {
    pack_bytes().with("-version").gcndbg(&["asm"]).refused("LLVM version");
}
