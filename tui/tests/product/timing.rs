//! Faults of timing and of the descriptor, planted in code that is right.

use gcndbg::debugger::Startup;
use gcndbg_sessions::{Conversion, Input};
use regex::Regex;
use serde_json::Value;

use crate::in_memory::Debugger;
use crate::support::{Kernel, Scratch, text};

/// A kernel of `tests/data/timing`, with its code in `k.s`.
fn compiled(name: &str, cpu: &str) -> Scratch {
    let scratch = Scratch::of(&Kernel::data(&format!("timing/{name}.ll"), &format!("-mcpu={cpu}")));
    scratch.shell(&format!("llc-22 -mcpu={cpu} kernel.ll -o k.s")).done();
    scratch
}

/// Writes `edited.s`, in which one match of a pattern, counted from 0, has been replaced.
fn edit(scratch: &Scratch, pattern: &str, nth: usize, replacement: &str) {
    let mut code = scratch.read("k.s");
    let regex = Regex::new(pattern).unwrap();
    let found = regex.captures_iter(&code).nth(nth).unwrap_or_else(|| panic!("no {pattern} in {code}"));
    let mut new = String::new();
    found.expand(replacement, &mut new);
    code.replace_range(found.get(0).unwrap().range(), &new);
    scratch.write("edited.s", code);
}

/// Asserts that `edited.s` is wrong with a finding of this kind, whose lines begin with these words.
#[track_caller]
fn assert_found(scratch: &Scratch, command: &str, kind: &str, starts: &[&str]) -> Value {
    let report = scratch.shell(&format!("gcndbg check {command} --json")).json();
    assert_eq!(report["verdict"], "wrong", "{}", report["reason"]);
    let finding = &report["findings"][0];
    assert_eq!(finding["kind"], kind, "{}", report["reason"]);
    let code = scratch.read("edited.s");
    let numbers = finding["lines"].as_array().unwrap().iter().map(|number| number.as_u64().unwrap() as usize);
    let lines: Vec<_> = numbers.map(|number| code.lines().nth(number - 1).unwrap().trim()).collect();
    assert_eq!(lines.len(), starts.len(), "{finding}");
    assert!(lines.iter().zip(starts).all(|(line, start)| line.starts_with(start)), "{lines:?} in {finding}");
    finding.clone()
}

const WITH_IR: &str = "kernel.ll --asm edited.s";

#[test]
fn barriers_releases_and_acquires_are_right_as_compiled() {
    for name in ["exchange", "message"] {
        for cpu in ["gfx700", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
            let report = Kernel::data(&format!("timing/{name}.ll"), &format!("-mcpu={cpu}")).gcndbg(&["check"]);
            assert!(report.out.starts_with("right"), "{name} on {cpu}: {}", report.out);
        }
    }
}

#[test]
fn a_dropped_barrier_is_reported_as_the_two_accesses_that_race() {
    let scratch = compiled("exchange", "gfx942");
    for nth in 0..3 {
        edit(&scratch, r"s_barrier", nth, "");
        assert_found(&scratch, WITH_IR, "race", &["ds_", "ds_"]);
    }
}

#[test]
fn a_wave_must_wait_between_two_signals() {
    let scratch = compiled("exchange", "gfx1201");
    edit(&scratch, r"s_endpgm", 0, "s_barrier_signal -1\ns_barrier_signal -1\ns_barrier_wait -1\ns_endpgm");
    assert_found(&scratch, WITH_IR, "race", &["s_barrier_signal", "s_barrier_signal"]);
}

#[test]
fn a_named_barrier_must_be_waited_for_and_be_in_the_descriptor() {
    let scratch = compiled("pairs", "gfx1250");
    scratch.shell("gcndbg check kernel.ll --asm k.s").done();
    edit(&scratch, r"s_barrier_wait 1", 0, "");
    assert_found(&scratch, WITH_IR, "race", &["ds_", "ds_"]);
    edit(&scratch, r"\.amdhsa_named_barrier_count 1", 0, "");
    assert_found(&scratch, WITH_IR, "descriptor", &["s_barrier_join"]);
}

#[test]
fn a_named_barrier_may_be_signalled_by_its_number() {
    let scratch = compiled("pairs", "gfx1250");
    let set_up = "init(ptr addrspace(3) @barrier, i32 2)
                  call void @llvm.amdgcn.s.barrier()
                  call void @llvm.amdgcn.s.barrier.signal(i32 1)";
    let ir = scratch.read("kernel.ll").replace("signal.var(ptr addrspace(3) @barrier, i32 2)", set_up);
    scratch.write("kernel.ll", ir.replace("128", "64"));
    let verdict = scratch.shell("gcndbg check kernel.ll -mcpu=gfx1250").done();
    assert!(verdict.starts_with("right"), "{verdict}");
}

#[test]
fn a_store_to_lds_must_be_complete_at_the_barrier() {
    let scratch = compiled("exchange", "gfx942");
    edit(&scratch, r"s_waitcnt lgkmcnt\(0\)(\s+s_barrier)", 0, "$1");
    assert_found(&scratch, WITH_IR, "wait", &["ds_write", "ds_read"]);
}

#[test]
fn a_missing_fence_is_the_fault_of_the_ir_and_is_named() {
    let scratch = compiled("exchange", "gfx942");
    edit(&scratch, r"s_waitcnt lgkmcnt\(0\)(\s+s_barrier)", 0, "$1");
    scratch.write("kernel.ll", scratch.read("kernel.ll").replacen("fence syncscope(\"workgroup\") release", "", 1));
    let out = scratch.shell("gcndbg check kernel.ll --asm edited.s").out;
    assert!(out.starts_with("undefined") && out.contains("needs `fence syncscope(\"workgroup\") release`"), "{out}");
}

#[test]
fn a_release_must_write_back_and_wait() {
    let scratch = compiled("message", "gfx942");
    edit(&scratch, r"buffer_wbl2 sc1", 0, "");
    assert_found(&scratch, WITH_IR, "cache", &["global_store", "global_store"]);
    edit(&scratch, r"(buffer_wbl2 sc1\s+)s_waitcnt vmcnt\(0\)", 0, "$1");
    assert_found(&scratch, WITH_IR, "wait", &["buffer_wbl2", "global_store"]);
    edit(&scratch, r"(global_store_dword .*) sc1", 0, "$1");
    assert_found(&scratch, WITH_IR, "cache", &["global_store"]);
}

#[test]
fn an_acquire_must_wait_and_then_invalidate_each_cache_in_order() {
    let scratch = compiled("message", "gfx1030");
    for invalidate in ["buffer_gl0_inv", "buffer_gl1_inv"] {
        edit(&scratch, invalidate, 0, "");
        assert_found(&scratch, WITH_IR, "cache", &["global_load", "global_load"]);
    }
    edit(&scratch, r"s_waitcnt vmcnt\(0\)(\s+buffer_gl1_inv)", 0, "$1");
    assert_found(&scratch, WITH_IR, "wait", &["global_load", "buffer_gl"]);
    edit(&scratch, r"(buffer_gl1_inv)(\s+)(buffer_gl0_inv)", 0, "$3$2$1");
    assert_found(&scratch, WITH_IR, "cache", &["buffer_gl0_inv", "buffer_gl1_inv"]);
}

/// `product.ll`, with one wait state too few after its MFMA in `edited.s`.
fn with_a_short_nop() -> Scratch {
    let scratch = compiled("product", "gfx942");
    edit(&scratch, r"s_nop 6", 0, "s_nop 5");
    scratch
}

#[test]
fn a_hazard_is_found_with_the_ir_and_in_lone_assembly_or_a_code_object() {
    let scratch = with_a_short_nop();
    for command in [WITH_IR, "edited.s"] {
        let finding = assert_found(&scratch, command, "hazard", &["v_mfma", "global_store"]);
        assert!(text(&finding["text"]).contains("after 6 wait states") && text(&finding["text"]).contains("needs 7"));
    }
    let assemble = "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj";
    for (name, status, words) in [("edited", 1, "needs 7"), ("k", 125, "the wait states and the waits")] {
        scratch.shell(&format!("{assemble} {name}.s -o k.o && ld.lld-22 -shared k.o -o k.hsaco")).done();
        let ran = scratch.shell("gcndbg check k.hsaco");
        assert!(ran.status == status && ran.out.contains(words), "{ran:?}");
    }
}

#[test]
fn lone_assembly_needs_no_directives_but_a_subtarget() {
    let scratch = Scratch::new("", "");
    scratch.write("edited.s", "shade:\n  v_mov_b32 v0, 0\n  v_mov_b32_dpp v1, v0 row_shr:1\n  s_endpgm\n");
    scratch.shell("gcndbg check edited.s").refused("-mcpu");
    assert_found(&scratch, "edited.s -mcpu=gfx900", "hazard", &["v_mov_b32 ", "v_mov_b32_dpp"]);
    assert!(scratch.shell("gcndbg check edited.s -mcpu=gfx1030").out.starts_with("unknown"));
}

#[test]
fn the_result_of_a_shader_must_be_there_for_its_epilog() {
    let shader = "target triple = \"amdgcn--amdpal\"
        define amdgpu_ps float @fetch(ptr addrspace(1) %texel) {
          %red = load float, ptr addrspace(1) %texel
          ret float %red
        }";
    let scratch = Scratch::new(shader, "");
    scratch.shell("llc-22 -mcpu=gfx1030 kernel.ll -o k.s").done();
    assert!(scratch.shell("gcndbg check kernel.ll -mcpu=gfx1030 --asm k.s").out.starts_with("unknown"));
    edit(&scratch, r"s_waitcnt vmcnt\(0\)", 0, "s_nop 0");
    assert_found(&scratch, "kernel.ll -mcpu=gfx1030 --asm edited.s", "wait", &["global_load", "s_nop"]);
}

#[test]
fn code_must_fit_its_descriptor_and_the_metadata_must_be_true() {
    let scratch = compiled("exchange", "gfx900");
    edit(&scratch, r"s_endpgm", 0, "v_mov_b32 v200, 0\n\ts_endpgm");
    assert_found(&scratch, WITH_IR, "descriptor", &["v_mov_b32 v200"]);
    edit(&scratch, r"\.amdhsa_group_segment_fixed_size 512", 0, ".amdhsa_group_segment_fixed_size 0");
    assert_found(&scratch, WITH_IR, "descriptor", &["ds_write"]);
    edit(&scratch, r"\.group_segment_fixed_size: 512", 0, ".group_segment_fixed_size: 256");
    assert_found(&scratch, WITH_IR, "descriptor", &[]);
    edit(&scratch, r"\.size: +8", 0, ".size: 4");
    let finding = assert_found(&scratch, WITH_IR, "descriptor", &[]);
    assert!(text(&finding["text"]).starts_with("argument 0 has 8 bytes"), "{finding}");
}

#[test]
fn code_that_never_ends_is_wrong_even_with_atomics() {
    let scratch = compiled("message", "gfx900");
    edit(&scratch, r"s_endpgm", 0, ".Lagain:\n\ts_branch .Lagain");
    let report = scratch.shell("gcndbg check kernel.ll --asm edited.s --json").json();
    assert_eq!((text(&report["verdict"]), text(&report["findings"][0]["kind"])), ("wrong", "hang"), "{report}");
}

#[test]
fn inline_assembly_is_checked_and_blamed_on_the_pass_that_pads() {
    let module = "target triple = \"amdgcn-amd-amdhsa\"
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %v = call i32 asm sideeffect \"v_mov_b32 $0, 0\\0Av_mov_b32_dpp $0, $0 row_shr:1\", \"=v\"()
          store i32 %v, ptr addrspace(1) %out
          ret void
        }";
    let blame = Scratch::new(module, "-mcpu=gfx900").kernel.gcndbg(&["blame"]).out;
    assert!(blame.contains("post-RA-hazard-rec") && blame.contains("needs 2"), "{blame}");
}

#[test]
fn the_debugger_goes_to_a_finding_and_lights_both_lines() {
    let scratch = with_a_short_nop();
    scratch.shell("gcndbg check kernel.ll --asm edited.s --save s.gcndbg");
    let saved = gcndbg_sessions::read(scratch.kernel.beside("s.gcndbg").as_ref(), &Conversion::default());
    let Ok(Input::Session(session)) = saved else { panic!() };
    let mut debugger = Debugger::start(*session, Startup::default(), 200, 50);
    debugger.shows("✗ 1 found").press("F").shows("after 6 wait states");
    let screen = debugger.screen();
    let is_lit = |mnemonic| screen.lines().any(|line| line.contains(&format!("✗   {mnemonic}")));
    assert!(is_lit("v_mfma") && is_lit("global_store"), "{screen}");
}

#[test]
fn the_debugger_tells_what_a_nop_or_a_wait_guards() {
    let mut debugger = Debugger::open(&Kernel::data("timing/product.ll", "-mcpu=gfx942"), 200, 50);
    debugger.press("F").shows("breaks no rule");
    debugger.click("s_nop 6").press("E").shows("Without line").shows("needs 7").press("Esc");
    debugger.click("s_waitcnt vmcnt(0)").press("E").shows("a wait on vmcnt").press("Esc");
    debugger.click("s_endpgm").press("E").shows("this is no wait and no nop");
}
