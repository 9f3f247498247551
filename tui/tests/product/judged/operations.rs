//! One kernel for each operation, on each subtarget that has it. The IR and the code that LLVM makes of it must agree.

use std::sync::Arc;

use gcndbg_exec::Verdict;
use gcndbg_passes::{Options, Source};
use rayon::prelude::*;

use super::Subject;
use crate::support::Kernel;

const ALL: &str = "tahiti bonaire gfx803 gfx900 gfx90a gfx950 gfx1030 gfx1100 gfx1201 gfx1250";
const FROM_GFX8: &str = "gfx803 gfx900 gfx90a gfx950 gfx1030 gfx1100 gfx1201 gfx1250";
const FROM_GFX9: &str = "gfx900 gfx90a gfx950 gfx1030 gfx1100 gfx1201 gfx1250";
const RDNA: &str = "gfx1030 gfx1100 gfx1201";

/// The subtargets, and then calls. An operand that is a bare type is loaded by each lane.
#[rustfmt::skip]
const CALLS: &[(&str, &[&str])] = &[
    (ALL, &[
        "float amdgcn.rcp(float)", "double amdgcn.rsq(double)", "float amdgcn.sqrt(float)", "float amdgcn.log(float)", "float amdgcn.sin(float)",
        "float amdgcn.fract(float)", "double amdgcn.frexp.mant(double)", "i32 amdgcn.frexp.exp(float)", "float amdgcn.fmed3(float, float, float)",
        "float amdgcn.fmul.legacy(float, float)", "float amdgcn.div.fixup(float, float, float)", "i1 amdgcn.class(double, i32)",
        "<2 x half> amdgcn.cvt.pkrtz(float, float)", "<2 x i16> amdgcn.cvt.pknorm.i16(float, float)", "<2 x i16> amdgcn.cvt.pk.u16(i32, i32)",
        "i32 amdgcn.sbfe(i32, i32, i32)", "i32 amdgcn.mul.i24(i32, i32)", "i32 amdgcn.mulhi.u24(i32, i32)", "i32 amdgcn.sffbh(i32)",
        "i32 amdgcn.mbcnt.hi(i32, i32)", "i64 amdgcn.readlane(i64, i32 3)",
        "i32 amdgcn.writelane(i32 77, i32 5, i32)", "i32 amdgcn.ds.swizzle(i32, i32 1055)", "i32 amdgcn.ds.swizzle(i32, i32 32795)",
        "float sin(float)", "float cos(float)", "float exp(float)", "float exp10(float)", "float log10(float)", "float log2(float)",
        "double sqrt(double)", "float fmuladd(float, float, float)", "double ldexp(double, i32)",
        "float minnum(float, float)", "double maxnum(double, double)", "float canonicalize(float)", "i1 is.fpclass(float, i32 516)",
        "i32 lround(float)", "i32 fptosi.sat(float)", "i8 scmp(i64, i64)", "i16 ushl.sat(i16, i16)", "i128 fshl(i128, i128, i128)",
        "i96 ctlz(i96, i1 false)", "i128 sadd.sat(i128, i128)", "i32 vector.reduce.smax(<4 x i32>)", "float vector.reduce.fadd(float, <4 x float>)",
        "i8 vector.reduce.mul(<8 x i8>)", "i128 usub.sat(i128, i128)", "{i64,i1} smul.with.overflow(i64, i64)",
    ]),
    (FROM_GFX8, &[
        "i32 amdgcn.wave.reduce.umax(i32, i32 1)", "i32 amdgcn.perm(i32, i32, i32)", "i32 amdgcn.ds.permute(i32, i32)", "half amdgcn.rcp(half)", "i16 amdgcn.frexp.exp(half)",
        "half fma(half, half, half)", "half exp(half)", "half log(half)", "half sin(half)", "<2 x half> fmuladd(<2 x half>, <2 x half>, <2 x half>)",
        "half ldexp(half, i16)", "half fptrunc.round(float, metadata !\"round.towardzero\")", "float fptrunc.round(double, metadata !\"round.upward\")",
        "i64 amdgcn.update.dpp(i64, i64, i32 273, i32 10, i32 15, i1 false)", "bfloat maxnum(bfloat, bfloat)",
    ]),
    (FROM_GFX9, &["half amdgcn.fmed3(half, half, half)", "<2 x i16> usub.sat(<2 x i16>, <2 x i16>)", "<4 x half> minimum(<4 x half>, <4 x half>)"]),
    ("gfx803 gfx900", &["i32 amdgcn.update.dpp(i32, i32, i32 312, i32 15, i32 15, i1 true)", "i32 amdgcn.update.dpp(i32, i32, i32 323, i32 12, i32 15, i1 false)"]),
    ("gfx906 gfx90a gfx1030", &["i32 amdgcn.udot2(<2 x i16>, <2 x i16>, i32, i1 true)", "i32 amdgcn.sdot2(<2 x i16>, <2 x i16>, i32, i1 false)"]),
    ("gfx906 gfx90a gfx1030 gfx1100 gfx1201", &[
        "i32 amdgcn.sdot4(i32, i32, i32, i1 false)", "i32 amdgcn.sdot8(i32, i32, i32, i1 true)", "i32 amdgcn.udot8(i32, i32, i32, i1 false)",
        "float amdgcn.fdot2(<2 x half>, <2 x half>, float, i1 false)",
    ]),
    (RDNA, &[
        "i32 amdgcn.permlanex16(i32, i32, i32 305419896, i32 -1698898192, i1 false, i1 true)", "i32 amdgcn.mov.dpp8(i32, i32 342391)",
        "i32 amdgcn.update.dpp(i32, i32, i32 355, i32 15, i32 15, i1 false)", "i1 amdgcn.inverse.ballot(i32 1234567)",
    ]),
    ("gfx1100 gfx1201", &["i32 amdgcn.sudot4(i1 true, i32, i1 false, i32, i32, i1 true)", "half amdgcn.fdot2.f16.f16(<2 x half>, <2 x half>, half)"]),
    ("gfx942 gfx950 gfx1201", &["i32 amdgcn.cvt.pk.fp8.f32(float, float, i32, i1 true)", "float amdgcn.cvt.f32.bf8(i32, i32 2)", "<2 x float> amdgcn.cvt.pk.f32.fp8(i32, i1 true)"]),
    ("gfx950", &["i32 amdgcn.bitop3(i32, i32, i32, i32 150)", "<2 x i16> amdgcn.cvt.scalef32.pk.fp8.f32(<2 x i16>, float, float, float, i1 true)"]),
    ("gfx950", &[
        "float amdgcn.cvt.scalef32.f32.fp8(i32, float, i32 1)", "<2 x half> amdgcn.cvt.scalef32.f16.bf8(<2 x half>, i32, float, i32 2, i1 true)",
        "<2 x float> amdgcn.cvt.scalef32.pk.f32.fp4(i32, float, i32 1)", "<2 x bfloat> amdgcn.cvt.scalef32.pk.bf16.fp8(i32, float, i1 true)",
        "i32 amdgcn.cvt.scalef32.pk.fp4.f16(i32, <2 x half>, float, i32 1)", "i32 amdgcn.cvt.scalef32.pk.fp4.f32(i32, float, float, float, i32 2)",
        "i32 amdgcn.cvt.scalef32.sr.fp8.f32(i32, float, i32, float, i32 1)", "<2 x half> amdgcn.cvt.sr.f16.f32(<2 x half>, float, i32, i1 true)",
        "<2 x i16> amdgcn.cvt.scalef32.pk.bf8.f16(<2 x i16>, <2 x half>, float, i1 true)",
        "<4 x float> amdgcn.smfmac.f32.16x16x32.f16(<4 x half>, <8 x half>, <4 x float>, i32, i32 0, i32 2)",
    ]),
    ("gfx942 gfx1201 gfx1250", &["i32 amdgcn.cvt.sr.fp8.f32(float, i32, i32, i32 1)", "i32 amdgcn.cvt.sr.bf8.f32(float, i32, i32, i32 2)"]),
    ("gfx1100", &["<16 x half> amdgcn.wmma.f16.16x16x16.f16.tied(<16 x half>, <16 x half>, <16 x half>, i1 true)"]),
    ("gfx1201", &[
        "<8 x half> amdgcn.wmma.f16.16x16x16.f16(<8 x half>, <8 x half>, <8 x half>, i1 false)",
        "<8 x float> amdgcn.swmmac.f32.16x16x32.f16(<8 x half>, <16 x half>, <8 x float>, i16)",
        "<8 x i32> amdgcn.swmmac.i32.16x16x32.iu8(i1 true, <2 x i32>, i1 false, <4 x i32>, <8 x i32>, i16, i1 true)",
    ]),
    ("gfx1250", &[
        "half amdgcn.cvt.f16.fp8(i32, i32 1)", "half amdgcn.cvt.f16.bf8(i32, i32 2)", "i32 amdgcn.cvt.sr.fp8.f16(half, i32, i32, i32 3)",
        "<8 x float> amdgcn.wmma.f32.16x16x32.bf16(i1 false, <16 x bfloat>, i1 false, <16 x bfloat>, i16 3, <8 x float>, i1 false, i1 true)",
        "<8 x half> amdgcn.wmma.f16.16x16x64.fp8.bf8(<8 x i32>, <8 x i32>, i16 1, <8 x half>, i1 false, i1 false)",
        "<8 x i32> amdgcn.wmma.i32.16x16x64.iu8(i1 true, <8 x i32>, i1 false, <8 x i32>, <8 x i32>, i1 false, i1 false, i1 true)",
        "<8 x float> amdgcn.wmma.scale.f32.16x16x128.f8f6f4(i32 1, <16 x i32>, i32 4, <8 x i32>, i16 0, <8 x float>, i32 1, i32 0, i32, i32 0, i32 0, i32, i1 false, i1 false)",
        "<8 x float> amdgcn.swmmac.f32.16x16x64.f16(i1 false, <16 x half>, i1 false, <32 x half>, <8 x float>, i32, i1 false, i1 false)",
    ]),
    ("gfx908 gfx90a gfx942", &[
        "<32 x float> amdgcn.mfma.f32.32x32x1f32(float, float, <32 x float>, i32 1, i32 1, i32 3)",
        "<4 x float> amdgcn.mfma.f32.4x4x4f16(<4 x half>, <4 x half>, <4 x float>, i32 0, i32 0, i32 0)",
        "<16 x float> amdgcn.mfma.f32.32x32x8f16(<4 x half>, <4 x half>, <16 x float> zeroinitializer, i32 0, i32 0, i32 0)",
        "<16 x i32> amdgcn.mfma.i32.16x16x4i8(i32, i32, <16 x i32>, i32 0, i32 0, i32 0)",
    ]),
    ("gfx90a gfx942", &["<4 x double> amdgcn.mfma.f64.16x16x4f64(double, double, <4 x double>, i32 0, i32 0, i32 0)"]),
    ("gfx1100", &[
        "<8 x float> amdgcn.wmma.f32.16x16x16.f16(<16 x half>, <16 x half>, <8 x float>)",
        "<8 x i32> amdgcn.wmma.i32.16x16x16.iu8(i1 true, <4 x i32>, i1 false, <4 x i32>, <8 x i32>, i1 false)",
    ]),
    ("gfx1201", &[
        "<8 x float> amdgcn.wmma.f32.16x16x16.bf16(<8 x i16>, <8 x i16>, <8 x float>)",
        "<8 x float> amdgcn.wmma.f32.16x16x16.fp8.bf8(<2 x i32>, <2 x i32>, <8 x float>)",
    ]),
];

fn kernel(name: &str, call: &str) -> String {
    let (head, operands) = call.trim_end_matches(')').split_once('(').unwrap();
    let (result, callee) = head.rsplit_once(' ').unwrap();
    let mut text = format!(
        "define amdgpu_kernel void @\"{name}\"(ptr addrspace(1) %in, ptr addrspace(1) %out) \"amdgpu-flat-work-group-size\"=\"64,64\" {{\n"
    );
    text += "  %id = call i32 @llvm.amdgcn.workitem.id.x()\n";
    let mut arguments = Vec::new();
    for (index, operand) in operands.split(", ").enumerate() {
        if operand.rsplit('>').next().unwrap().contains(' ') {
            arguments.push(operand.to_owned());
            continue;
        }
        text += &format!(
            "  %p{index} = getelementptr [4 x [256 x i8]], ptr addrspace(1) %in, i32 %id, i32 {}\n",
            index % 4 + index / 4
        );
        text += &format!("  %a{index} = load {operand}, ptr addrspace(1) %p{index}\n");
        arguments.push(format!("{operand} %a{index}"));
    }
    text += &format!("  %r = call {result} @llvm.{callee}({})\n", arguments.join(", "));
    text + &format!(
        "  %to = getelementptr {result}, ptr addrspace(1) %out, i32 %id\n  store {result} %r, ptr addrspace(1) %to\n  ret void\n}}\n"
    )
}

/// A module with a kernel for each operation of this subtarget.
pub fn operations_of(cpu: &str) -> Subject {
    let calls = CALLS.iter().filter(|(cpus, _)| cpus.split(' ').any(|own| own == cpu)).flat_map(|(_, calls)| *calls);
    let module: String = calls.map(|call| kernel(&call.replace(|c: char| !c.is_alphanumeric(), "_"), call)).collect();
    let source = Arc::new(Source::new("calls.ll", module));
    Subject {
        front_end: Default::default(),
        log: None,
        source,
        options: Options { cpu: Some(cpu.into()), ..Options::default() },
        launch: None,
    }
}

/// The kernels that LLVM 22 miscompiles, each with the subtargets on which it does.
const MISCOMPILED: [(&str, &str); 2] = [
    // It sets the rounding mode of f64, and v_cvt_f32_f64 follows that of f32.
    ("float_fptrunc_round_double__metadata___round_upward__", FROM_GFX8),
    // v_mad_mixhi_f16 flushes an f16 denormal that the IR keeps.
    ("fast_math", "gfx900"),
];
/// The kernels for which LLVM expands an operation into blocks that need an overlap or a quotient which no input has.
const NOT_ALL_REACHED: [&str; 2] = ["moves_of_any_length", "wide_integers"];

/// The headlines of the kernels that lack the verdict which they should have.
fn complaints(subject: &Subject) -> Vec<String> {
    let output = subject.compile().unwrap_or_else(|failure| panic!("{}: {failure}", subject.flags()));
    let report = subject.checker().judge(&output.text(), |_| true, &|| false);
    assert!(!report.kernels.is_empty());
    let cpu = subject.options.cpu.as_deref().unwrap();
    let others = report.kernels.iter().filter(|judgement| {
        let name = judgement.kernel.as_deref().unwrap();
        if MISCOMPILED.iter().any(|&(kernel, cpus)| kernel == name && cpus.split(' ').any(|own| own == cpu)) {
            return judgement.verdict != Verdict::Wrong;
        }
        // Without flat scratch, LLVM 22 leaves the address of a dynamic alloca scaled by the size of a wave.
        if name == "dynamic_stack_and_lds" && judgement.reason.contains("bytes into the dynamic stack") {
            return false;
        }
        // Sources disagree on whether its `s_setreg_b32` also moves VGPR numbers.
        if (name, cpu) == ("rounding_modes", "gfx1250") {
            return judgement.verdict != Verdict::Unknown;
        }
        !(judgement.verdict == Verdict::Right || (judgement.agrees() && NOT_ALL_REACHED.contains(&name)))
    });
    others
        .map(|kernel| {
            format!("{} {}", subject.flags(), kernel.to_string().lines().take(6).collect::<Vec<_>>().join("\n"))
        })
        .collect()
}

#[test]
fn intrinsics_agree_with_their_instructions() {
    let cpus: std::collections::BTreeSet<_> = CALLS.iter().flat_map(|(cpus, _)| cpus.split(' ')).collect();
    let complaints: Vec<_> = cpus.into_par_iter().flat_map(|cpu| complaints(&operations_of(cpu))).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn memory_calls_and_atomics_agree_under_each_abi() {
    let setups = [
        "-mcpu=bonaire",
        "-mcpu=gfx803 -O0",
        "-mcpu=gfx900 -mtriple=amdgcn--mesa3d",
        "-mcpu=gfx900 -mattr=+enable-flat-scratch",
        "-mcpu=gfx90a -amdgpu-atomic-optimizer-strategy=DPP",
        "-mcpu=gfx942",
        "-mcpu=gfx1010 -mtriple=amdgcn--",
        "-mcpu=gfx1030 -mattr=+wavefrontsize64 -O0",
        "-mcpu=gfx1100 -mtriple=amdgcn--",
        "-mcpu=gfx1150 -passes=default<O3>",
        "-mcpu=gfx1201 -mattr=+real-true16 -amdgpu-atomic-optimizer-strategy=DPP",
        "-mcpu=gfx11-generic",
        "-mcpu=gfx1250",
    ];
    let on = |flags| complaints(&Subject::of(&Kernel::data("features.ll", flags)));
    let complaints: Vec<_> = setups.into_par_iter().flat_map(on).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn waves_with_the_largest_stack_keep_their_own_scratch_memory() {
    let kernel = Kernel::data("dynamic-stack.ll", "-mcpu=gfx1201 -mattr=+wavefrontsize64");
    assert_eq!(complaints(&Subject::of(&kernel)), [""; 0]);
}
