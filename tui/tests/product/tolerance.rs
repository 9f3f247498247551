//! The judge allows the code only what the IR does, whatever the hardware's approximate instructions return.

use crate::check::{AGREES, DIFFERS, judged};
use crate::launches::edited;
use crate::support::Scratch;

const NEEDS_ACCURACY: &str = "to be more accurate than the hardware promises";

/// A kernel of one work-item. Its `body` has `%x` and `%y` of this type, and leaves `%r` to be stored at `%out`.
struct Case {
    scratch: Scratch,
    launch: String,
}

impl Case {
    /// In `body`, "; " stands for the end of a line. `inputs` is a launch file's list of `%x` and `%y`.
    fn new(cpu: &str, ty: &str, body: &str, inputs: &str) -> Self {
        let module = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{; \
             %both = load <2 x {ty}>, ptr addrspace(1) %in; \
             %x = extractelement <2 x {ty}> %both, i32 0; %y = extractelement <2 x {ty}> %both, i32 1; \
             {body}; store {ty} %r, ptr addrspace(1) %out; ret void; }}"
        );
        let scratch = Scratch::new(&module.replace("; ", "\n"), &format!("-mcpu={cpu}"));
        let launch = format!("grid = [1]\nworkgroup = [1]\n[[arg]]\n{inputs}\n[[arg]]\nzeros = 16\n");
        let launch = scratch.write("launch.toml", launch);
        Self { scratch, launch }
    }

    #[track_caller]
    fn is(&self, verdict: &str, reason: &str) {
        judged(&self.scratch.kernel, &["--launch", &self.launch], verdict, reason);
    }

    /// Judges the code of another case against this one's IR.
    #[track_caller]
    fn with_code_of(&self, other: &Self, verdict: &str, reason: &str) {
        let assembly = self.scratch.write("other.s", other.scratch.kernel.gcndbg(&["asm"]).done());
        judged(&self.scratch.kernel, &["--launch", &self.launch, "--asm", &assembly], verdict, reason);
    }
}

#[test]
fn a_bare_reciprocal_is_no_division() {
    for (cpu, ty, inputs, verdict, reason) in [
        ("gfx1100", "float", "f32 = [1.5, 0.0]", "wrong", DIFFERS),
        ("gfx1201", "float", "f32 = [1.03125, 0.0]", "right", AGREES),
        ("gfx942", "float", "f32 = [1.03125, 0.0]", "unknown", NEEDS_ACCURACY),
        ("gfx1100", "double", "f64 = [3.0, 0.0]", "unknown", NEEDS_ACCURACY),
    ] {
        let division = Case::new(cpu, ty, &format!("%r = fdiv {ty} 1.0, %x"), inputs);
        let intrinsic = Case::new(cpu, ty, &format!("%r = call {ty} @llvm.amdgcn.rcp({ty} %x)"), inputs);
        division.is("right", AGREES);
        intrinsic.is("right", AGREES);
        division.with_code_of(&intrinsic, verdict, reason);
    }
}

/// Each of these would fail at the error bound that the manuals give.
#[test]
fn llvms_expansions_stay_right_where_they_need_more_than_the_bound() {
    for (ty, body, inputs) in [
        ("i32", "%r = udiv i32 %x, %y", "u32 = [0xffffffff, 24683721]"),
        ("float", "%r = fdiv float %x, %y", "u32 = [0x3f800000, 0x3fffffff]"),
        ("double", "%r = fdiv double %x, %y", "u64 = [0x3ff0000000000000, 0x3fffffffffffffff]"),
        ("double", "%r = call double @llvm.sqrt(double %x)", "u64 = [0x3fefffffffffffff, 0]"),
    ] {
        Case::new("gfx942", ty, body, inputs).is("right", AGREES);
    }
}

#[test]
fn what_the_ir_allows_of_a_function_covers_the_error_bound() {
    for function in ["sin", "cos", "exp2", "log2", "exp", "log"] {
        let body = format!(
            "%first = call float @llvm.{function}(float %x); %r = call float @llvm.{function}(float %y); \
             %next = getelementptr float, ptr addrspace(1) %out, i32 2; store float %first, ptr addrspace(1) %next"
        );
        Case::new("gfx803", "float", &body, "f32 = [-0.9, 1.9]").is("right", AGREES);
    }
}

#[test]
fn all_uses_of_a_freeze_see_one_value() {
    let body = "%far = shl i32 1, %x; %r = freeze i32 %far; %other = xor i32 %r, %y; \
                %next = getelementptr i32, ptr addrspace(1) %out, i32 2; store i32 %other, ptr addrspace(1) %next";
    let case = Case::new("gfx900", "i32", body, "u32 = [40, 0xffff]");
    case.is("unknown", "the IR allows any value");
    let assembly = edited(&case.scratch, "s_xor_b32", "s_or_b32");
    judged(&case.scratch.kernel, &["--launch", &case.launch, "--asm", &assembly], "wrong", DIFFERS);
}

#[test]
fn only_canonicalize_must_quiet_a_nan() {
    let case = |body| Case::new("gfx900", "float", body, "u32 = [0x7fa00000, 0]");
    let copy = case("%r = bitcast float %x to float");
    case("%r = fmul float %x, 1.0").with_code_of(&copy, "right", AGREES);
    case("%r = call float @llvm.canonicalize(float %x)").with_code_of(&copy, "wrong", DIFFERS);
}
