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
