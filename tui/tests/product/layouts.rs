//! Generated inputs have the shapes and the patterns of values on which real kernels go wrong.

use crate::check::{AGREES, DIFFERS};
use crate::coverage::with_code_of;

/// The other code also stores a zero halfway between two rows.
#[test]
fn a_stray_zero_between_the_rows_is_seen_and_replays() {
    let row = "%start = mul i32 %id, 256; %row = getelementptr i32, global ptr %out, i32 %start; \
               store i32 %x, global ptr %row";
    let stray = format!(
        "{row}; %first = icmp eq i32 %id, 0; %offset = select i1 %first, i32 0, i32 -128; \
         %value = select i1 %first, i32 %x, i32 0; %gap = getelementptr i32, global ptr %row, i32 %offset; \
         store volatile i32 %value, global ptr %gap"
    );
    let folder = tempfile::tempdir().unwrap();
    let launch = folder.path().join("failing.toml").display().to_string();
    with_code_of(row, &stray, &["--write-launch", &launch], "wrong", DIFFERS);
    with_code_of(row, &stray, &["--launch", &launch], "wrong", DIFFERS);
}

#[test]
fn a_stride_is_also_negative() {
    let body = |extension| {
        format!(
            "%start = mul nsw i32 %id, %n; %wide = {extension} i32 %start to i64; \
             %at = getelementptr inbounds i8, global ptr %in, i64 %wide; %y = load i8, global ptr %at; \
             store i8 %y, global ptr %to"
        )
    };
    with_code_of(&body("sext"), &body("sext"), &[], "right", AGREES);
    with_code_of(&body("sext"), &body("zext"), &[], "wrong", "global_load_ubyte");
}

/// The other code differs only in the last workgroup, and only if that is far from the first.
#[test]
fn the_last_workgroup_of_a_ragged_grid_runs() {
    let body = |last_start| {
        format!(
            "%group = call i32 @llvm.amdgcn.workgroup.id.x(); %start = shl i32 %group, 4; %lane = and i32 %id, 15; \
             %own = add i32 %start, %lane; %within = icmp slt i32 %own, %n; %few = icmp ult i32 %id, 16; \
             %works = and i1 %within, %few; br i1 %works, label %work, label %end; \
             work:; %next = add i32 %start, 16; %over = sub i32 %n, %next; %is_last = ashr i32 %over, 31; \
             %far = lshr i32 {last_start}, 8; %mark = and i32 %is_last, %far; %y = add i32 %x, %mark; \
             %at = getelementptr i32, global ptr %out, i32 %own; store i32 %y, global ptr %at; br label %end; end:"
        )
    };
    with_code_of(&body("%start"), &body("%start"), &[], "right", AGREES);
    with_code_of(&body("%start"), &body("0"), &[], "wrong", DIFFERS);
}

#[test]
fn each_operand_of_a_maximum_is_chosen() {
    let body = |least| {
        format!(
            "%times = mul i32 %n, 7; %mixed = sub i32 %times, 864192; %y = call i32 @llvm.umax(i32 %mixed, i32 {least}); \
             store i32 %y, global ptr %to"
        )
    };
    with_code_of(&body(3), &body(2), &[], "wrong", DIFFERS);
}

/// `v_exp_f32` alone flushes a denormal, which shows in a sum only if all terms are as small.
#[test]
fn all_terms_of_a_sum_of_powers_underflow_at_once() {
    let body = |last_power: &str| {
        let term = |index: usize| {
            let power = if index == 7 { last_power } else { "llvm.exp2" };
            format!(
                "%e{index} = extractelement <8 x float> %scaled, i32 {index}; \
                 %p{index} = call float @{power}(float %e{index}); %s{} = fadd float %s{index}, %p{index}; ",
                index + 1
            )
        };
        format!(
            "%floats = getelementptr i8, global ptr %in, i32 8192; \
             %at = getelementptr <8 x float>, global ptr %floats, i32 %id; %all = load <8 x float>, global ptr %at; \
             %scaled = fmul <8 x float> %all, splat (float 0.125); %s0 = fadd float 0.0, 0.0; {}\
             store float %s8, global ptr %to",
            (0..8).map(term).collect::<String>()
        )
    };
    with_code_of(&body("llvm.exp2"), &body("llvm.exp2"), &[], "right", AGREES);
    with_code_of(&body("llvm.exp2"), &body("llvm.amdgcn.exp2"), &[], "wrong", DIFFERS);
}

/// The other code goes wrong only where over half of a wave has the same index.
#[test]
fn most_of_a_wave_contends_for_one_atomic() {
    let body = |most| {
        format!(
            "%slot = getelementptr i32, global ptr %out, i32 %x; %is_zero = icmp eq i32 %x, 0; \
             %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %is_zero); %count = call i64 @llvm.ctpop(i64 %mask); \
             %crowd = lshr i64 %count, {most}; %extra = trunc i64 %crowd to i32; \
             atomicrmw add global ptr %slot, i32 %extra monotonic"
        )
    };
    with_code_of(&body(5), &body(6), &[], "wrong", DIFFERS);
}

/// The other code takes the low half of one pointer for that of another.
#[test]
fn two_pointers_differ_in_their_low_halves() {
    let body = |pointer| {
        format!("%bits = ptrtoint global ptr {pointer} to i32; %y = add i32 %x, %bits; store i32 %y, global ptr %to")
    };
    with_code_of(&body("%in"), &body("%out"), &[], "wrong", DIFFERS);
}

/// The other code goes wrong only where no lane at all is within the size.
#[test]
fn a_tensor_is_also_empty() {
    let body = |mark| {
        format!(
            "%within = icmp slt i32 %id, %n; %y = select i1 %within, i32 %x, i32 0; \
             %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 %within); %all = sub i64 %lanes, 1; \
             %none = xor i64 %lanes, %all; %top = lshr i64 %none, 63; %bit = trunc i64 %top to i32; \
             %first = icmp eq i32 %id, 0; %own = select i1 %first, i32 %bit, i32 0; %marked = mul i32 %own, {mark}; \
             %z = add i32 %y, %marked; store i32 %z, global ptr %to"
        )
    };
    with_code_of(&body(3), &body(5), &[], "wrong", DIFFERS);
}

/// The other code drops bit 30 of its index.
#[test]
fn a_loop_that_strides_by_the_grid_gets_a_vast_count() {
    let body = |mask| {
        format!(
            "%group = call i32 @llvm.amdgcn.workgroup.id.x(); %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr(); \
             %groups = load i32, ptr addrspace(4) %hidden; %stride = shl i32 %groups, 8; %start = shl i32 %group, 8; \
             br label %loop; loop:; %i = phi i32 [ %start, %entry ], [ %next, %loop ]; \
             %sum = phi i32 [ %x, %entry ], [ %more, %loop ]; %part = and i32 %i, {mask}; %high = lshr i32 %part, 8; \
             %more = add i32 %sum, %high; %next = add i32 %i, %stride; %again = icmp ult i32 %next, %n; \
             br i1 %again, label %loop, label %end; end:; store i32 %more, global ptr %to"
        )
    };
    let triple = ["-mtriple=amdgcn-amd-amdhsa"];
    with_code_of(&body(-1), &body(-1), &triple, "right", AGREES);
    with_code_of(&body(-1), &body(!(1 << 30)), &triple, "wrong", DIFFERS);
}

/// The other code is an ulp off for one quotient in a million, as a division is that lacks a step of refinement.
#[test]
fn a_quotient_is_also_hard_to_round() {
    let body = |error| {
        format!(
            "%a = bitcast i32 %x to float; %odd = or i32 %n, 8388609; %short = and i32 %odd, 16777215; \
             %b = uitofp i32 %short to float; %q = fdiv float %a, %b; \
             %wide_a = fpext float %a to double; %wide_b = fpext float %b to double; %wide = fdiv double %wide_a, %wide_b; \
             %bits = bitcast double %wide to i64; %low = trunc i64 %bits to i32; %centred = sub i32 %low, 268435200; \
             %dropped = and i32 %centred, 536870400; %less = sub i32 %dropped, 1; %is_hard = lshr i32 %less, 31; \
             %off = mul i32 %is_hard, {error}; %exact = bitcast float %q to i32; %y = xor i32 %exact, %off; \
             store i32 %y, global ptr %to"
        )
    };
    let ordinary = ["--ignore", "denormal,infinity,nan"];
    with_code_of(&body(0), &body(0), &ordinary, "right", AGREES);
    with_code_of(&body(0), &body(1), &ordinary, "wrong", DIFFERS);
}

/// The other code subtracts a wrong maximum, which a softmax does not mind until a power overflows.
#[test]
fn one_logit_is_far_above_the_others() {
    let body = |last| {
        format!(
            "%at = getelementptr <2 x float>, global ptr %in, i32 %id; %pair = load <2 x float>, global ptr %at; \
             %a = extractelement <2 x float> %pair, i32 0; %b = extractelement <2 x float> %pair, i32 1; \
             %near = fadd float %a, 1024.0; %capped = call float @llvm.minnum(float %b, float %near); \
             %most = call float @llvm.maxnum(float %a, float {last}); %less = fsub float %b, %most; \
             %power = call float @llvm.exp2(float %less); store float %power, global ptr %to"
        )
    };
    with_code_of(&body("%b"), &body("%capped"), &["--ignore", "infinity,nan"], "wrong", DIFFERS);
}

mod needs_corpus {
    /// LLVM 22 loses the -0 of a negative sum times a zero scale. The kernel is too large for more than a few inputs with zeros.
    #[test]
    #[ignore = "needs the corpus"]
    fn sums_of_bytes_have_both_signs_whatever_the_seed() {
        let corpus = crate::optional::corpus();
        let kernel = corpus.iter().find(|file| file.path.ends_with("fused_moe_kernel_0.llir")).unwrap();
        for seed in ["0", "1", "2"] {
            crate::check::judged(kernel, &["--seed", seed], "wrong", super::DIFFERS);
        }
    }
}
