//! Generated inputs reach all of a kernel, and a verdict says what they have not.

use serde_json::{Value, json};

use crate::check::{AGREES, DIFFERS, judged, with_body};
use crate::in_memory::Debugger;
use crate::support::{Scratch, text};

const GFX942: &str = "-mcpu=gfx942";
/// It gives a body the work-item's own `%x` of the input, and its place `%to` in the output.
const OWN: &str = "%from = getelementptr i32, global ptr %in, i32 %id; %x = load i32, global ptr %from; \
                   %to = getelementptr i32, global ptr %out, i32 %id";

/// Judges the code of `other` against the IR of `body`. Both follow [`OWN`].
#[track_caller]
pub fn with_code_of(body: &str, other: &str, options: &[&str], verdict: &str, reason: &str) -> Value {
    let [scratch, other] = [body, other].map(|body| with_body(&format!("{OWN}; {body}"), GFX942));
    let assembly = scratch.write("other.s", other.kernel.gcndbg(&["asm"]).done());
    judged(&scratch.kernel, &[&["--asm", &assembly], options].concat(), verdict, reason)
}

/// A body that stores `value` where `%rare` holds, after the instructions that define that.
fn behind(condition: &str, value: &str) -> String {
    format!(
        "store i32 %x, global ptr %to; {condition}; br i1 %rare, label %seldom, label %end; \
         seldom:; store volatile i32 {value}, global ptr %to; br label %end; end:"
    )
}

/// No search inverts this.
const HASH: &str = "%a = mul i32 %n, -1640531535; %b = lshr i32 %a, 15; %c = xor i32 %a, %b; \
                    %d = mul i32 %c, -2048144789; %e = lshr i32 %d, 13; %f = xor i32 %d, %e; \
                    %rare = icmp eq i32 %f, 305419896";

fn unreachable_by_search() -> Scratch {
    with_body(&format!("{OWN}; {}", behind(HASH, "7")), GFX942)
}

#[test]
fn a_fault_behind_a_rare_condition_is_found() {
    for condition in [
        "%square = mul i32 %n, %n; %rare = icmp eq i32 %square, 1522756",
        "%mixed = xor i32 %x, 1515870810; %sum = add i32 %mixed, %n; %rare = icmp eq i32 %sum, 77777777",
        "%high = lshr i32 %n, 20; %p = icmp eq i32 %high, 731; %q = icmp eq i32 %x, 90210; %rare = and i1 %p, %q",
        "%f = bitcast i32 %x to float; %g = fmul float %f, 4.0; %rare = fcmp oeq float %g, 1001.0",
        "%rare = icmp ugt i32 %id, 900",
        "%y = load i32, global ptr %in; %low = call i32 @llvm.umin(i32 %n, i32 %y); %rare = icmp eq i32 %low, 262144",
        "%group = call i32 @llvm.amdgcn.workgroup.id.y(); %rare = icmp eq i32 %group, 1234",
        "%slot = alloca i32, addrspace(5); store i32 %n, ptr addrspace(5) %slot; %m = load i32, ptr addrspace(5) %slot; \
         %twice = shl i32 %m, 1; %rare = icmp eq i32 %twice, 2469136",
    ] {
        with_code_of(&behind(condition, "7"), &behind(condition, "7"), &[], "right", AGREES);
        with_code_of(&behind(condition, "7"), &behind(condition, "8"), &[], "wrong", DIFFERS);
    }
}

#[test]
fn a_pointer_that_is_tested_for_null_gets_that_value() {
    let body = |value| {
        format!(
            "%to = getelementptr i32, global ptr %out, i32 %id; %none = icmp eq global ptr %in, null; \
             br i1 %none, label %end, label %some; some:; %x = load i32, global ptr %in; br label %end; \
             end:; %r = phi i32 [ {value}, %entry ], [ %x, %some ]; store i32 %r, global ptr %to"
        )
    };
    let [scratch, other] = [7, 8].map(|value| with_body(&body(value), GFX942));
    let assembly = scratch.write("other.s", other.kernel.gcndbg(&["asm"]).done());
    judged(&scratch.kernel, &["--asm", &assembly], "wrong", DIFFERS);
}

/// The first work-item takes the lock in `%in` for its workgroup, and tries again while `retries` holds.
fn locked(retries: &str, ending: &str) -> String {
    format!(
        "%first = icmp eq i32 %id, 0; br i1 %first, label %spin, label %locked; \
         spin:; %pair = cmpxchg global ptr %lock, i32 0, i32 1 acquire monotonic; \
         %old = extractvalue {{ i32, i1 }} %pair, 0; %held = {retries}; br i1 %held, label %spin, label %locked; \
         locked:; {ending}; store i32 %x, global ptr %to"
    )
}

#[test]
fn code_that_gets_past_a_held_lock_is_wrong() {
    let body = |retries| {
        let barrier = "call void @llvm.amdgcn.s.barrier()";
        format!("%lock = getelementptr i32, global ptr %in, i32 -16; {}", locked(retries, barrier))
    };
    let waits = body("icmp eq i32 %old, 1");
    with_code_of(&waits, &waits, &[], "right", AGREES);
    with_code_of(&waits, &body("icmp ne i32 %old, %old"), &[], "wrong", "the IR waits for ever in the block %spin");
}

/// Only the first work-item loads the flag, as in Triton's code for a scalar.
#[test]
fn a_branch_on_what_one_work_item_shares_is_steered() {
    let condition = "%first = icmp eq i32 %id, 0; br i1 %first, label %tell, label %told; \
                     tell:; store i32 %x, ptr addrspace(3) @flag; br label %told; \
                     told:; fence syncscope(\"workgroup\") release; call void @llvm.amdgcn.s.barrier(); \
                     fence syncscope(\"workgroup\") acquire; %flag = load i32, ptr addrspace(3) @flag; \
                     %rare = icmp eq i32 %flag, 90210";
    let body = |value| format!("{} | @flag = addrspace(3) global i32 poison", behind(condition, value));
    with_code_of(&body("7"), &body("8"), &[], "wrong", DIFFERS);
}

/// The other lanes release the lock. Nothing says that they must wait for the first.
#[test]
fn a_wave_that_may_release_its_own_lock_need_not_spin() {
    let body = |retries| {
        let release = "store atomic i32 0, global ptr %lock monotonic, align 4";
        format!("%lock = getelementptr i32, global ptr %in, i32 -16; {}", locked(retries, release))
    };
    with_code_of(&body("icmp eq i32 %old, 1"), &body("icmp ne i32 %old, %old"), &[], "right", AGREES);
}

/// The code differs only from the tenth trip on.
#[test]
fn a_loop_over_large_blocks_goes_round_many_times() {
    let body = |late| {
        format!(
            "%trips = lshr i32 %n, 12; br label %loop; loop:; %i = phi i32 [ 0, %entry ], [ %next, %loop ]; \
             %sum = phi i32 [ %x, %entry ], [ %new, %loop ]; %tenths = udiv i32 %i, 10; %term = mul i32 %tenths, {late}; \
             %new = add i32 %sum, %term; %next = add i32 %i, 1; %more = icmp ult i32 %next, %trips; \
             br i1 %more, label %loop, label %end; end:; store i32 %new, global ptr %to"
        )
    };
    with_code_of(&body(3), &body(5), &[], "wrong", DIFFERS);
}

#[test]
fn a_fault_in_a_far_workgroup_comes_with_a_launch_that_runs_only_that() {
    let body = |mask| {
        format!(
            "%group = call i32 @llvm.amdgcn.workgroup.id.x(); %low = and i32 %group, {mask}; %row = shl i32 %group, 10; \
             %at = getelementptr i32, global ptr %to, i32 %row; store i32 %low, global ptr %at"
        )
    };
    let [scratch, other] = [-1, 63].map(|mask| with_body(&format!("{OWN}; {}", body(mask)), GFX942));
    let assembly = scratch.write("other.s", other.kernel.gcndbg(&["asm"]).done());
    let launch = scratch.kernel.beside("far.toml");
    let found = judged(&scratch.kernel, &["--asm", &assembly, "--write-launch", &launch], "wrong", DIFFERS);
    assert!(scratch.read("far.toml").contains("only = [["));
    let again = judged(&scratch.kernel, &["--asm", &assembly, "--launch", &launch], "wrong", DIFFERS);
    assert_eq!(again["mismatches"], found["mismatches"]);
}

#[test]
fn a_sample_of_workgroups_must_be_of_the_grid() {
    let scratch = unreachable_by_search();
    for (launch, cause) in [
        ("grid = [128]\nworkgroup = [64]\nonly = [[2]]", "which the grid does not have"),
        ("grid = [128]\nworkgroup = [64]\nonly = [[1], [1, 0]]", "twice"),
        ("only = [[0]]", "only needs a grid and a workgroup"),
        ("grid = [128]\nworkgroup = [64]\nonly = [[]]", "takes one to three"),
    ] {
        scratch.kernel.gcndbg(&["check", "--launch", &scratch.write("bad.toml", launch)]).refused(cause);
    }
}

/// The code takes the quotient for an `i32`, which only one pair of operands does not fit.
#[test]
fn a_division_gets_the_least_dividend_with_minus_one() {
    let body = |shift| {
        format!(
            "%y = xor i32 %x, 305419896; %m = add i32 %n, 12345; %a = sext i32 %y to i64; %b = sext i32 %m to i64; \
             %q = sdiv i64 %a, %b; %s = shl i64 %q, {shift}; %t = ashr i64 %s, {shift}; %high = lshr i64 %t, 32; \
             %r = trunc i64 %high to i32; %u = lshr i32 %r, 8; store i32 %u, global ptr %to"
        )
    };
    let [scratch, other] = [0, 32].map(|shift| with_body(&format!("{OWN}; {}", body(shift)), "-mcpu=gfx942 -O0"));
    let assembly = scratch.write("other.s", other.kernel.gcndbg(&["asm"]).done());
    judged(&scratch.kernel, &["--asm", &assembly], "wrong", DIFFERS);
}

#[test]
fn a_block_that_never_ran_makes_the_verdict_unknown() {
    let scratch = unreachable_by_search();
    let report = judged(&scratch.kernel, &[], "unknown", "no input reached 1 block of the IR");
    let [block, stretch] = &report["unreached"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(block["block"], "seldom");
    let assembly = scratch.kernel.gcndbg(&["asm"]).done();
    let line = |number: &Value| assembly.lines().nth(number.as_u64().unwrap() as usize - 1).unwrap();
    assert!(stretch["lines"].as_array().unwrap().iter().any(|number| line(number).contains("_store_")), "{report:#}");
    assert!(scratch.kernel.gcndbg(&["check"]).out.contains("Never run:\n  the block %seldom in @k\n"));
}

#[test]
fn given_arguments_need_not_reach_everything() {
    let scratch = unreachable_by_search();
    let launch =
        scratch.write("launch.toml", "[[arg]]\ngenerate = true\n[[arg]]\ngenerate = true\n[[arg]]\nvalue = 1\n");
    let report = judged(&scratch.kernel, &["--launch", &launch], "right", AGREES);
    let not_checked = report["not_checked"].to_string();
    assert!(not_checked.contains("these arguments do not reach"), "{report:#}");
}

#[test]
fn the_debugger_marks_the_lines_that_never_ran() {
    let scratch = unreachable_by_search();
    let mut debugger = Debugger::open(&scratch.kernel, 200, 60);
    let screen = debugger.shows("? unknown").shows("never ran").screen();
    let stores: Vec<_> = screen.lines().filter(|line| line.contains("global_store_dword")).collect();
    let marks: Vec<_> = stores.iter().map(|line| line.contains('○')).collect();
    assert_eq!(marks, [false, true], "{screen}");
}

#[test]
fn a_block_need_not_run_if_it_cannot_or_if_it_traps() {
    let nested = "%small = icmp ult i32 %n, 64; br i1 %small, label %inner, label %end; \
                  inner:; %m = add i32 %n, 8; %rare = icmp ugt i32 %m, 100";
    let asserted = format!(
        "store i32 %x, global ptr %to; {HASH}; br i1 %rare, label %fail, label %end; \
         fail:; store i32 7, global ptr %to; call void @llvm.trap(); unreachable; end:"
    );
    let masked = "%low = and i32 %x, 12; %rare = icmp eq i32 %low, 5";
    for body in [behind(nested, "7"), behind(masked, "7"), behind("%rare = icmp ugt i32 %id, 1023", "7"), asserted] {
        for flags in ["-mcpu=gfx942 -O0", GFX942] {
            judged(&with_body(&format!("{OWN}; {body}"), flags).kernel, &[], "right", AGREES);
        }
    }
}

/// What it calls on its way to the trap is not modelled.
#[test]
fn an_assertion_that_can_fail_leaves_the_verdict_to_the_other_inputs() {
    for predicate in ["eq", "ne"] {
        let body = format!(
            "{OWN}; %holds = icmp {predicate} i32 %n, 4242; br i1 %holds, label %end, label %fail; \
             fail:; call void @llvm.amdgcn.s.sendmsg(i32 1, i32 0); call void @llvm.trap(); unreachable; \
             end:; store i32 %x, global ptr %to"
        );
        judged(&with_body(&body, GFX942).kernel, &[], "right", AGREES);
    }
}

#[test]
fn both_ways_of_a_wide_division_run() {
    let body = "%a = zext i32 %id to i64; %b = load i64, global ptr %in; %rest = urem i64 %a, %b; \
                %at = getelementptr [2 x i32], global ptr %in, i64 %rest, i32 2; %y = load i32, global ptr %at; \
                store i32 %y, global ptr %to";
    judged(&with_body(&format!("{OWN}; {body}"), GFX942).kernel, &[], "right", "(100%)");
}

/// It reads what the last of 512 work-items has written.
#[test]
fn a_kernel_that_needs_a_large_workgroup_gets_one() {
    let body = "%own = getelementptr i32, ptr addrspace(3) @lds, i32 %id; store i32 %x, ptr addrspace(3) %own; \
                fence release; call void @llvm.amdgcn.s.barrier(); fence acquire; \
                %last = getelementptr i32, ptr addrspace(3) @lds, i32 511; \
                %y = load i32, ptr addrspace(3) %last; store i32 %y, global ptr %to \
                | @lds = addrspace(3) global [512 x i32] undef";
    let report = judged(&with_body(&format!("{OWN}; {body}"), GFX942).kernel, &[], "right", AGREES);
    assert!(report["assumptions"].to_string().contains("the workgroup is 512"), "{report:#}");
}

#[test]
fn a_race_leaves_no_right_and_hides_no_wrong() {
    let racy = |term| {
        format!(
            "%r = add i32 %x, {term}; store i32 %r, global ptr %to; store i32 %id, global ptr @flag \
             | @flag = addrspace(1) global i32 0"
        )
    };
    with_code_of(&racy("%id"), &racy("%id"), &[], "undefined", "only a single work-item is free of races");
    with_code_of(&racy("%id"), &racy("0"), &[], "wrong", DIFFERS);
}

/// With equal inputs they store equal values, which is no race.
#[test]
fn work_items_that_store_to_one_place_get_equal_inputs() {
    let body = "%r = mul i32 %x, 3; store i32 %r, global ptr %out";
    let report = with_code_of(body, body, &[], "right", AGREES);
    assert!(report["not_checked"].to_string().contains("more than one work-item"), "{report:#}");
}

#[test]
fn results_that_may_be_anything_are_not_right() {
    let unwritten = "%y = load i32, ptr addrspace(3) @lds; %r = add i32 %x, %y; store i32 %r, global ptr %to";
    let lds = " | @lds = addrspace(3) global i32 undef";
    let beside = format!("{unwritten}; store i32 %x, global ptr %from{lds}");
    let clock = "%r = call i64 @llvm.readcyclecounter(); %low = trunc i64 %r to i32; store i32 %low, global ptr %to";
    for (body, verdict, reason) in [
        (format!("{unwritten}{lds}"), "undefined", "memory that it never wrote"),
        (beside, "unknown", "stores only undef"),
        (clock.into(), "unknown", "allows any value"),
    ] {
        judged(&with_body(&format!("{OWN}; {body}"), GFX942).kernel, &[], verdict, reason);
    }
}

#[test]
fn a_kernel_is_undefined_if_each_input_that_stores_is() {
    let body = "%inside = icmp ult i32 %id, %n; br i1 %inside, label %work, label %end; \
                work:; %r = shl i32 %x, 40; store i32 %r, global ptr %to; br label %end; end:";
    judged(&with_body(&format!("{OWN}; {body}"), GFX942).kernel, &[], "undefined", "that stores anything");
}

#[test]
fn a_sum_of_atomics_is_held_to_its_bounds() {
    let body = |factor| {
        format!(
            "%f = bitcast i32 %x to float; %g = fmul float %f, {factor}; %keep = icmp eq i32 %id, 0; \
             %term = select i1 %keep, float %f, float %g; %old = atomicrmw fadd global ptr %out, float %term monotonic"
        )
    };
    with_code_of(&body("2.0"), &body("2.0"), &["--workgroup", "64"], "right", AGREES);
    with_code_of(&body("2.0"), &body("4.0"), &["--workgroup", "64"], "wrong", DIFFERS);
}

/// A kernel named `name` that stores `%r`, which `body` makes of the float `%f`.
fn float_kernel(name: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out) {{; \
         %id = call i32 @llvm.amdgcn.workitem.id.x(); %from = getelementptr float, ptr addrspace(1) %in, i32 %id; \
         %f = load float, ptr addrspace(1) %from; %to = getelementptr float, ptr addrspace(1) %out, i32 %id; \
         {body}; store float %r, ptr addrspace(1) %to; ret void; }}; "
    )
    .replace("; ", "\n")
}

const DOUBLES: &str = "%r = fmul float %f, 2.0";
const LOSES_ZERO_SIGN: &str = "%g = fmul float %f, 2.0; %r = fadd float %g, 0.0";

/// A body that gives 5 for the floats of these classes of `llvm.is.fpclass`.
fn spoils(class: u32) -> String {
    format!(
        "%is = call i1 @llvm.is.fpclass(float %f, i32 {class}); %g = fmul float %f, 2.0; %r = select i1 %is, float 5.0, float %g"
    )
}

/// Judges kernels that double their input against the code of these bodies.
fn judge_floats(bodies: &[(&str, &str)], options: &[&str], verdict: &str) -> (Value, String) {
    let module = |is_faulty: bool| -> String {
        bodies.iter().map(|(name, body)| float_kernel(name, if is_faulty { body } else { DOUBLES })).collect()
    };
    let [scratch, faulty] = [false, true].map(|is_faulty| Scratch::new(&module(is_faulty), GFX942));
    let assembly = scratch.write("faulty.s", faulty.kernel.gcndbg(&["asm"]).done());
    let options = [&["--asm", &assembly], options].concat();
    let report = judged(&scratch.kernel, &options, verdict, if verdict == "right" { AGREES } else { DIFFERS });
    (report, scratch.kernel.gcndbg(&[&["check"], &options[..]].concat()).out)
}

#[test]
fn a_fault_is_named_by_the_special_float_that_it_needs() {
    for (body, kind) in [
        (LOSES_ZERO_SIGN.into(), "zero-sign"),
        (spoils(0x1), "signalling-nan"),
        (spoils(0x2), "nan"),
        (spoils(0x204), "infinity"),
        (spoils(0x90), "denormal"),
    ] {
        let (report, _) = judge_floats(&[("k", &body)], &[], "wrong");
        assert_eq!(report["kinds"], json!([kind]), "{report:#}");
        let (report, _) = judge_floats(&[("k", &body)], &["--ignore", kind], "right");
        assert!(report["not_checked"].to_string().contains("as --ignore asks"), "{report:#}");
    }
}

/// Only an edge input has the largest float, and most of those have a signalling NaN too.
#[test]
fn an_exotic_fault_hides_no_ordinary_one() {
    let both = "%is = call i1 @llvm.is.fpclass(float %f, i32 1); %huge = fcmp oeq float %f, 0x47EFFFFFE0000000; \
                %either = or i1 %is, %huge; %g = fmul float %f, 2.0; %r = select i1 %either, float 5.0, float %g";
    let (report, _) = judge_floats(&[("k", both)], &[], "wrong");
    assert_eq!(report["kinds"], json!([]));
    assert!(report["mismatches"].as_array().unwrap().iter().all(|each| each["expected_value"] == "inf"), "{report:#}");
}

#[test]
fn a_modules_kernels_are_grouped_by_their_kind_of_fault() {
    let bodies = [("a", LOSES_ZERO_SIGN), ("b", "%r = fmul float %f, 4.0"), ("c", DOUBLES), ("d", LOSES_ZERO_SIGN)];
    let (report, printed) = judge_floats(&bodies, &[], "wrong");
    assert_eq!(text(&report["kernel"]), "b");
    let group = "2 wrong, but only for the sign of zero, which --ignore zero-sign sets aside\n    @a\n    @d\n";
    assert!(printed.contains(group), "{printed}");
    let (report, _) = judge_floats(&bodies, &["--ignore", "zero-sign,nan"], "wrong");
    let verdicts: Vec<_> = report["kernels"].as_array().unwrap().iter().map(|each| text(&each["verdict"])).collect();
    assert_eq!(verdicts, ["right", "wrong", "right", "right"]);
    unreachable_by_search().kernel.gcndbg(&["check", "--ignore", "zeros"]).refused("the kinds are");
}

/// As in causal attention, the count of trips is the lesser of an argument and a multiple of the workgroup's id.
#[test]
fn a_loop_that_two_values_bound_goes_round() {
    let body = |late| {
        format!(
            "%group = call i32 @llvm.amdgcn.workgroup.id.z(); %far = lshr i32 %group, 11; %size = lshr i32 %n, 20; \
             %trips = call i32 @llvm.umin(i32 %far, i32 %size); %more = add i32 %trips, 1; br label %loop; \
             loop:; %i = phi i32 [ 0, %entry ], [ %next, %loop ]; %term = mul i32 %i, {late}; \
             store volatile i32 %term, global ptr %to; %next = add i32 %i, 1; %again = icmp ult i32 %next, %more; \
             br i1 %again, label %loop, label %end; end:"
        )
    };
    with_code_of(&body(3), &body(5), &[], "wrong", DIFFERS);
}

#[test]
fn code_that_never_ends_is_wrong() {
    let endless = "store volatile i32 %x, global ptr %to; br label %loop; loop:; br label %loop; never:";
    with_code_of("atomicrmw add global ptr %to, i32 %x monotonic", endless, &[], "wrong", "a loop that never ends");
    // No state comes back in this one.
    let counting = "br label %loop; loop:; %i = phi i32 [ 0, %entry ], [ %next, %loop ]; %next = add i32 %i, 1; \
                    store volatile i32 %i, global ptr %to; br label %loop; never:";
    with_code_of("store i32 %x, global ptr %to", counting, &[], "wrong", "the registers that steer it repeat");
    // Each lane's own counter steers this one.
    let searching = "br label %loop; loop:; %i = phi i32 [ %id, %entry ], [ %next, %loop ]; %next = add i32 %i, 1; \
                     store volatile i32 %i, global ptr %to; %found = icmp eq i32 %next, -1; \
                     br i1 %found, label %end, label %loop; end:";
    with_code_of("store i32 %x, global ptr %to", searching, &[], "wrong", "has not ended");
    with_code_of("atomicrmw add global ptr %to, i32 %x monotonic", searching, &[], "wrong", "has not ended");
}

#[test]
fn a_fault_in_an_image_access_is_found() {
    let body = |coordinates| {
        format!(
            "%image = load <8 x i32>, global ptr %in; \
             %texel = call float @llvm.amdgcn.image.load.2d(i32 1, {coordinates}, <8 x i32> %image, i32 0, i32 0); \
             %to = getelementptr float, global ptr %out, i32 %id; store float %texel, global ptr %to"
        )
    };
    for cpu in ["-mcpu=gfx900", "-mcpu=gfx1030", "-mcpu=gfx1201"] {
        let [scratch, other] =
            ["i32 %id, i32 3", "i32 3, i32 %id"].map(|coordinates| with_body(&body(coordinates), cpu));
        let assembly = scratch.write("other.s", other.kernel.gcndbg(&["asm"]).done());
        judged(&scratch.kernel, &[], "right", AGREES);
        judged(&scratch.kernel, &["--asm", &assembly], "wrong", "on generated input");
    }
}
