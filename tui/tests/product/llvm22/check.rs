//! `gcndbg check` on the miscompiles of `examples/`.

use serde_json::{Value, json};

use super::cases::{Case, perm};
use crate::check::{AGREES, DIFFERS, judged, launched};
use crate::support::{Kernel, Scratch, repository, text};

fn first_difference(printed: &Value) -> [&str; 2] {
    ["expected", "actual"].map(|side| text(&printed["mismatches"][0][side]))
}

#[test]
fn each_miscompile_is_wrong_with_its_values() {
    for Case { kernel, facts } in Case::all("wrong") {
        let dwords = facts["expected"].as_array().unwrap().iter().zip(facts["actual"].as_array().unwrap()).enumerate();
        let labelled = dwords.filter(|(_, (expected, actual))| expected != actual);
        let labelled: Vec<_> =
            labelled.map(|(index, (expected, actual))| json!([1, 4 * index, expected, actual])).collect();
        let printed = launched(&kernel, "launch.toml", "wrong", DIFFERS);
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
        assert_eq!(judged(&kernel, &["--launch", &path], "wrong", DIFFERS)["mismatches"], found["mismatches"]);
    }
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
        let leaked_mode =
            launched(&Kernel::episode("fptrunc-round/kernel-call.ll", flags), "launch.toml", "wrong", DIFFERS);
        assert_eq!(first_difference(&leaked_mode), ["0x3c013c02", "0x3c023c02"]);
    }

    let in_bounds = |flags, verdict, reason| {
        launched(&Kernel::episode("si-ds-offset/kernel-inbounds.ll", flags), "launch-inbounds.toml", verdict, reason)
    };
    let negative_base = in_bounds("-mcpu=tahiti -mattr=+unsafe-ds-offset-folding", "wrong", DIFFERS);
    assert_eq!(first_difference(&negative_base), ["0x00000010", "0x00000000"]);
    assert!(negative_base["assumptions"].to_string().contains("negative"), "{negative_base}");
    in_bounds("-mcpu=tahiti", "right", AGREES);
    in_bounds("-mcpu=bonaire -mattr=+unsafe-ds-offset-folding", "right", AGREES);
    launched(&Kernel::episode("si-ds-offset/kernel.ll", "-mcpu=tahiti"), "launch.toml", "undefined", "%left = load");
}

#[test]
fn each_bug_that_the_manual_says_was_found_is_wrong() {
    let files: Vec<_> = std::fs::read_dir(repository().join("examples/found")).unwrap().collect();
    assert!(!files.is_empty());
    for file in files {
        let kernel = Kernel::new(file.unwrap().path(), "");
        assert_eq!(kernel.gcndbg(&["check", "--json"]).json()["verdict"], "wrong", "{}", kernel.path.display());
    }
}

/// The product is -0 only for a weight of zero, and the other edge values make the long sum before it NaN.
#[test]
fn a_lost_zero_sign_is_found_behind_a_long_sum() {
    let module =
        "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %weights, ptr addrspace(1) %out) {
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %row = getelementptr <256 x float>, ptr addrspace(1) %in, i32 %lane
        %terms = load <256 x float>, ptr addrspace(1) %row, align 4
        %sum = call float @llvm.vector.reduce.fadd(float 0.0, <256 x float> %terms)
        %own = getelementptr float, ptr addrspace(1) %weights, i32 %lane
        %weight = load float, ptr addrspace(1) %own
        %product = fmul float %sum, %weight
        %result = fptrunc float %product to half
        %place = getelementptr half, ptr addrspace(1) %out, i32 %lane
        store half %result, ptr addrspace(1) %place
        ret void
    }";
    let scratch = Scratch::new(module, "-mcpu=gfx942");
    for seed in ["1", "2", "3"] {
        assert_eq!(scratch.kernel.gcndbg(&["check", "--json", "--seed", seed]).json()["kinds"], json!(["zero-sign"]));
    }
}
