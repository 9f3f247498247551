//! `gcndbg blame` on the miscompiles of `examples/`.

use serde_json::{Value, json};

use super::cases::{Case, PERM_COMBINE, perm};
use crate::blame::blamed;
use crate::support::{Kernel, Scratch, text};

fn launched(kernel: &Kernel, launch: &str, status: i32) -> Value {
    blamed(kernel, &["--launch", &kernel.beside(launch)], status)
}

#[test]
fn each_case_is_blamed_on_its_culprit_with_its_launch_and_without() {
    for Case { kernel, facts } in Case::all("wrong").into_iter().chain(Case::all("crash")) {
        for blame in [launched(&kernel, "launch.toml", 0), blamed(&kernel, &[], 0)] {
            let found = &blame["culprit"];
            let labelled = &facts["culprit"];
            for key in ["kind", "pass", "visit"].into_iter().filter(|key| !labelled[key].is_null()) {
                assert_eq!(found[key], labelled[key], "{blame}");
            }
            assert!(labelled["rule"].as_str().is_none_or(|rule| text(&found["rule"]).contains(rule)), "{blame}");
            assert_eq!((&blame["culprits"], &blame["flagged"]), (&json!([found]), &json!([])));
        }
    }
}

#[test]
fn a_function_that_no_kernel_calls_is_blamed_and_bisected() {
    let module = "define i32 @f(i32 %x, i32 %y) {
  %sign = ashr i32 %x, 24
  %third = and i32 %sign, 16711680
  %high = lshr i32 %y, 16
  %first = and i32 %high, 255
  %middle = lshr i32 %y, 8
  %second = and i32 %middle, 65280
  %fourth = shl i32 %y, 24
  %two = or i32 %second, %third
  %three = or i32 %two, %first
  %r = or i32 %three, %fourth
  ret i32 %r
}";
    let scratch = Scratch::new(module, "-mcpu=gfx1030");
    let culprit = &blamed(&scratch.kernel, &[], 0)["culprit"];
    assert!(text(&culprit["rule"]).contains("matchPERM"), "{culprit}");
    assert!(scratch.kernel.gcndbg(&["bisect"]).done().contains(text(&culprit["id"])));
}

/// With true16, a 64-bit byte swap is emitted through 16-bit registers. At -O2 a later pass folds those copies away.
#[test]
fn a_fault_in_emitting_a_dag_is_blamed_only_where_it_lasts() {
    let swap = "%bits = bitcast float %x to i32
  %wide = zext i32 %bits to i64
  %spread = mul i64 %wide, 305419896123
  %swapped = call i64 @llvm.bswap.i64(i64 %spread)
  %top = lshr i64 %swapped, 16
  %word = trunc i64 %top to i32
  %y = uitofp i32 %word to float
  %z = fmul float %y, 0x3E00000000000000
  %c = call half @llvm.fptrunc.round.f16.f32(float %z";
    let episode = Kernel::episode("fptrunc-round/kernel-call.ll", "");
    let module = std::fs::read_to_string(&episode.path).unwrap();
    let module = module.replace("%c = call half @llvm.fptrunc.round.f16.f32(float %x", swap);
    for (level, culprit) in [("-O0", "amdgpu-isel/%0/schedule"), ("-O2", "si-mode-register")] {
        let scratch = Scratch::new(&module, &format!("-mcpu=gfx1100 {level}"));
        let blame = blamed(&scratch.kernel, &["--launch", &episode.beside("launch.toml")], 0);
        assert_eq!(blame["culprit"]["id"], format!("@ceil_half/{culprit}"), "{blame}");
    }
}

#[test]
fn the_episodes_are_blamed_on_their_causes() {
    let folding = Kernel::episode("si-ds-offset/kernel-inbounds.ll", "-mcpu=tahiti -mattr=+unsafe-ds-offset-folding");
    let blame = launched(&folding, "launch-inbounds.toml", 0);
    assert_eq!(blame["culprit"]["id"], "@biased_pair/amdgpu-isel/%0/select/load@%left");
    assert!(blame["evidence"]["after"].to_string().contains("TargetConstant:i16<8>"), "{blame}");

    for flags in ["-mcpu=gfx900", "-mcpu=gfx900 -global-isel", "-mcpu=gfx1100"] {
        let blame = launched(&Kernel::episode("fptrunc-round/kernel-call.ll", flags), "launch.toml", 0);
        assert_eq!(blame["culprit"]["id"], "@ceil_half/si-mode-register");
        assert!(
            blame["evidence"]["after"].to_string().contains("S_SETREG") && blame["evidence"]["value"].is_null(),
            "{blame}"
        );
    }

    let flags = Kernel::episode("bool-range/kernel.ll", "-mcpu=gfx900");
    let blame = launched(&flags, "launch.toml", 125);
    assert_eq!((&blame["cause"], &blame["culprit"]), (&json!("input"), &Value::Null));
    let anyway = blamed(&flags, &["--launch", &flags.beside("launch.toml"), "--despite-undefined"], 0);
    assert_eq!(anyway["culprit"]["rule"], "visitZERO_EXTEND");

    let healthy = launched(&Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900"), "launch.toml", 1);
    assert_eq!((&healthy["culprit"], &healthy["flagged"]), (&Value::Null, &json!([])));
}

#[test]
fn the_report_gives_the_lines_their_values_and_the_trigger() {
    for name in ["mad64-drops-mask24", "select-reads-stale-scc", "sdiv24-min-by-minus-one"] {
        let kernel = Case::named(name).kernel;
        insta::assert_snapshot!(name, kernel.gcndbg(&["blame", "--launch", &kernel.beside("launch.toml")]).done());
    }
    let blame = blamed(&perm().kernel, &["--launch", &perm().kernel.beside("launch.toml"), "--trigger"], 0);
    let value = json!({ "place": "t53, as t50 uses it", "right": "0x44ff2222", "wrong": "0x44512222", "differing_bits": "0x00ae0000" });
    assert_eq!((&blame["evidence"]["value"], &blame["triggers"][0]["id"]), (&value, &json!(PERM_COMBINE)));
}

#[test]
fn a_fault_behind_the_middle_end_and_among_other_kernels_is_found() {
    let other =
        "define amdgpu_kernel void @other(ptr addrspace(1) %p) {\n  store i32 1, ptr addrspace(1) %p\n  ret void\n}\n";
    let case = std::fs::read_to_string(Case::named("wave-sum-of-constant").kernel.path).unwrap();
    let module = Scratch::new(&format!("{case}\n{other}"), "-mcpu=gfx900");
    assert_eq!(
        blamed(&module.kernel, &["--passes", "default<O2>"], 0)["culprit"]["id"],
        "@wave_sum_of_constant/opt.early-cse"
    );
}

#[test]
fn the_verifiers_flag_the_first_pass_that_they_reject() {
    let stale = Case::named("select-reads-stale-scc").kernel;
    let flagged = &blamed(&stale, &["--verify"], 0)["flagged"][0];
    assert_eq!(flagged["step"]["pass"], "si-pre-emit-peephole");
    assert!(text(&flagged["what"]).starts_with("*** Bad machine code"), "{flagged}");
    assert_eq!(blamed(&Kernel::episode("sext-vcmp/kernel.ll", "-mcpu=gfx900"), &["--verify"], 1)["flagged"], json!([]));
}

#[test]
fn the_pass_that_breaks_the_ir_is_named_and_not_the_verifier() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i16 range(i16 1, 9) %small) {
  store i16 %small, ptr addrspace(1) %p
  ret void
}";
    let scratch = Scratch::new(module, "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 -O0");
    for llc in ["built-in", "llc-22"] {
        let blamed = scratch.kernel.gcndbg(&["blame", "--json", "--llc", llc]).json();
        assert_eq!(blamed["culprit"]["pass"], "amdgpu-lower-kernel-arguments", "{blamed}");
    }
}

#[test]
fn a_fault_in_a_call_is_put_in_the_function_whose_values_go_astray() {
    let module = "define internal i32 @shifted(i32 inreg %offset, i32 %x) noinline {
  %sum = add i32 %x, %offset
  ret i32 %sum
}
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %offset) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %own
  %y = call i32 @shifted(i32 inreg %offset, i32 %x)
  store i32 %y, ptr addrspace(1) %own
  ret void
}";
    let scratch = Scratch::new(module, "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030");
    let blamed = scratch.kernel.gcndbg(&["blame", "--json"]).json();
    assert_eq!([&blamed["culprit"]["pass"], &blamed["culprit"]["function"]], ["amdgpu-isel", "shifted"], "{blamed}");
    assert!(blamed["among"].is_array() && blamed["evidence"]["after"][0].is_object(), "{blamed}");
}

#[test]
fn a_pass_of_the_legacy_manager_is_run_blamed_and_reproduced() {
    let module = "define i32 @swap(ptr addrspace(5) %to, ptr addrspace(5) %from) {
  store i32 1, ptr addrspace(5) %to
  %old = load i32, ptr addrspace(5) %from
  ret i32 %old
}
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %slot = alloca i32, addrspace(5)
  store i32 2, ptr addrspace(5) %slot
  %r = call i32 @swap(ptr addrspace(5) %slot, ptr addrspace(5) %slot)
  store atomic i32 %r, ptr addrspace(1) %p monotonic, align 4
  ret void
}";
    let scratch = Scratch::new(module, "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a");
    let pass = "amdgpu-rewrite-out-arguments";
    for llc in ["built-in", "llc-22"] {
        let blamed =
            scratch.kernel.gcndbg(&["blame", "--json", "--kernel", "k", "--passes", pass, "--llc", llc]).json();
        assert_eq!(blamed["culprit"]["pass"], pass, "{blamed}");
    }
    let bisected = scratch.kernel.gcndbg(&["bisect", "--json", "--kernel", "k", "--passes", pass]).json();
    assert!(scratch.shell(text(&bisected["llc"]["bad"])).done().contains("swap.body"), "{bisected}");
}

/// LLVM 19 spills a VGPR at the start of a block, before exec is restored.
#[test]
fn a_spill_under_the_wrong_exec_mask_is_shown_with_its_slot_and_its_lane() {
    let kernel = Kernel::data("spill-in-join.ll", "-mcpu=gfx1100 -mattr=+wavefrontsize64 --llc=llc-19");
    let blamed = kernel.gcndbg(&["blame", "--json"]).json();
    assert_eq!(blamed["culprit"]["pass"], "greedy", "{blamed}");
    let route = blamed["evidence"]["route"].as_array().unwrap();
    let missed = route.iter().find(|hop| hop["takes_effect"] == false).unwrap();
    assert!(text(&missed["place"]).starts_with("%stack.") && missed["value"] == blamed["evidence"]["value"]["right"]);
    let exec = u64::from_str_radix(&text(&missed["exec"])[2..], 16).unwrap();
    assert_eq!(exec >> missed["lane"].as_u64().unwrap() & 1, 0);
}
