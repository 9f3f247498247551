//! The reference interpreter and the emulator, beside the same work on the host.

use std::fmt::Write;
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use gcndbg_driver::Cancel;
use gcndbg_driver::protocol::Goal;
use gcndbg_exec::{Criteria, LaunchPlan, UndefPolicy, Verdict, Version};
use gcndbg_passes::{Options, Source};
use gcndbg_sessions::{BuiltInJudge, Setup};
use multiversion::multiversion;

use crate::measure::{fastest_of, quiet, run};

/// One turn of a loop, from `%x` and `%y` to `%x2` and `%y2`. Each lane's turns depend on each other.
pub const WORK: [(&str, &str, &str); 2] = [
    (
        "Integer",
        "i32",
        "%a = mul i32 %x, 1664525 | %b = add i32 %a, %y | %c = lshr i32 %b, 13 | %x2 = xor i32 %b, %c | %d = icmp ult i32 %x2, %y \
         | %e = sub i32 %y, %x2 | %f = or i32 %x2, %turn | %y2 = select i1 %d, i32 %e, i32 %f",
    ),
    (
        "f32",
        "float",
        "%a = fmul float %x, 0.75 | %b = fadd float %a, %y | %c = fmul float %y, 0.5 | %x2 = fsub float %b, %c \
         | %d = fcmp olt float %x2, 9.0 | %e = fadd float %y, 1.25 | %f = fmul float %x2, 0.125 | %y2 = select i1 %d, float %e, float %f",
    ),
];

/// A loop of one matrix instruction on halves, with square sums of f32.
pub struct MatrixWork {
    pub intrinsic: &'static str,
    cpu: &'static str,
    lanes: usize,
    size: usize,
    depth: usize,
    /// Those after C.
    operands: &'static str,
}

pub const MATRICES: [MatrixWork; 2] = [
    MatrixWork {
        intrinsic: "llvm.amdgcn.mfma.f32.32x32x8f16",
        cpu: "gfx942",
        lanes: 64,
        size: 32,
        depth: 8,
        operands: ", i32 0, i32 0, i32 0",
    },
    MatrixWork {
        intrinsic: "llvm.amdgcn.wmma.f32.16x16x16.f16",
        cpu: "gfx1201",
        lanes: 32,
        size: 16,
        depth: 16,
        operands: "",
    },
];

const LANES: usize = 64;
const TURNS: usize = 40_000;

/// How many times as fast as lli the interpreter is, and how many times as slow as the host the emulator is.
pub fn measure(ty: &str, work: &str, folder: &Path) -> (f64, f64) {
    let mut body = format!(
        "  %at = getelementptr {ty}, ptr %data, i32 %lane\n  %start = load {ty}, ptr %at\n  br label %loop\nloop:\n"
    );
    for (name, ty, first) in [("turn", "i32", "0"), ("x", ty, "%start"), ("y", ty, "%start")] {
        let _ = writeln!(body, "  %{name} = phi {ty} [{first}, %entry], [%{name}2, %loop]");
    }
    body +=
        &format!("{}\n  %turn2 = add i32 %turn, 1\n  %more = icmp ult i32 %turn2, %turns\n", work.replace('|', "\n"));
    body += &format!("  br i1 %more, label %loop, label %done\ndone:\n  store {ty} %x2, ptr %at\n  ret void\n}}\n");

    let on_host = |flag: &'static str, turns: usize| {
        let call = |lane| format!("  call void @work(ptr @data, i32 {lane}, i32 {turns})\n");
        let calls: String = (0..LANES).map(call).collect();
        let data = format!("@data = global [{LANES} x i32] [{}]", vec!["i32 1069547520"; LANES].join(", "));
        let module = format!(
            "{data}
define void @work(ptr %data, i32 %lane, i32 %turns) {{
entry:
{body}define i32 @main() {{
{calls}  ret i32 0
}}"
        );
        let path = folder.join(format!("host-{turns}.ll"));
        std::fs::write(&path, module).unwrap();
        move || run(quiet("lli-22").arg(flag).arg(&path))
    };

    let kernel = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %turns) {{\nentry:\n  %lane = call i32 @llvm.amdgcn.workitem.id.x()\n{}",
        body.replace("ptr %", "ptr addrspace(1) %")
    );
    let words: Vec<_> = (0..LANES).map(|lane| 0x3fc0_0000 + 0x10001 * lane).collect();
    let launch = format!("grid = [{LANES}]\nworkgroup = [{LANES}]\n[[arg]]\nu32 = {words:?}\n[[arg]]\nvalue = {TURNS}");
    let [reference, emulator] = in_both_machines(kernel, "gfx900", &launch);

    // The time of lli's loops alone is that of many turns less that of one.
    let [interpreted, start] =
        fastest_of([&on_host("-force-interpreter", TURNS / 10), &on_host("-force-interpreter", 1)]);
    let lead = 10.0 * (interpreted - start) / reference;
    let [compiled, start] = fastest_of([&on_host("-O2", 20 * TURNS), &on_host("-O2", 1)]);
    (lead, emulator / ((compiled - start) / 20.0))
}

/// How many times as slow as a product of f32 on the host's vector instructions each machine is.
pub fn measure_matrix(&MatrixWork { intrinsic, cpu, lanes, size, depth, operands }: &MatrixWork) -> [f64; 2] {
    let sums = format!("<{} x float>", size * size / lanes);
    let halves = format!("<{} x half>", size * depth / lanes);
    let kernel = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %turns) {{
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr {sums}, ptr addrspace(1) %data, i32 %lane
  %a = load {halves}, ptr addrspace(1) %at
  br label %loop
loop:
  %turn = phi i32 [0, %entry], [%next, %loop]
  %c = phi {sums} [zeroinitializer, %entry], [%d, %loop]
  %d = call {sums} @{intrinsic}({halves} %a, {halves} %a, {sums} %c{operands})
  %next = add i32 %turn, 1
  %more = icmp ult i32 %next, %turns
  br i1 %more, label %loop, label %done
done:
  store {sums} %d, ptr addrspace(1) %at
  ret void
}}"
    );
    let words = vec![0x3801_3c01; size * size];
    let launch = format!("grid = [{lanes}]\nworkgroup = [{lanes}]\n[[arg]]\nu32 = {words:?}\n[[arg]]\nvalue = {TURNS}");
    let [host] = fastest_of([&|| match size {
        32 => multiply_on_host::<32>(depth),
        _ => multiply_on_host::<16>(depth),
    }]);
    in_both_machines(kernel, cpu, &launch).map(|seconds| seconds / host)
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn multiply_on_host<const SIZE: usize>(depth: usize) {
    let mut sums = [[0_f32; SIZE]; SIZE];
    let factors = vec![[0.5_f32; SIZE]; depth];
    for _ in 0..TURNS {
        let factors = black_box(&factors);
        for (row, sums) in sums.iter_mut().enumerate() {
            let mut held = *sums;
            for b in factors {
                held.iter_mut().zip(b).for_each(|(sum, each)| *sum += b[row] * each);
            }
            *sums = held;
        }
        black_box(&mut sums);
    }
}

/// The seconds of one run of a kernel in the interpreter, and of one in the emulator.
fn in_both_machines(kernel: String, cpu: &str, launch: &str) -> [f64; 2] {
    let launch = LaunchPlan::parse(launch, &|_| unreachable!());
    let source = Arc::new(Source::new("k.ll", kernel));
    let options = Options { cpu: Some(cpu.into()), ..Options::default() };
    let setup = Setup { options: options.clone(), ..Setup::default() };
    let code = setup.compile(&crate::worker(), &source, Goal::Assembly, &Cancel::default()).unwrap().unwrap();
    let criteria = Criteria { launch: Some(launch.unwrap()), ..Criteria::default() };
    let checker =
        BuiltInJudge::new(crate::worker(), source, options, criteria.into()).checker(&Cancel::default()).unwrap();
    let assembly = code.text();
    let stage_checker = checker.stage_checker(&checker.judge(&assembly, |_| true, &|| false).worst, &assembly).unwrap();
    let [interpreter, emulator] = fastest_of([&|| _ = checker.interpreter_result(0).unwrap(), &|| {
        assert_eq!(stage_checker.judge(&Version::Code(Vec::new()), UndefPolicy::Benign).verdict, Verdict::Right)
    }]);
    // The emulator runs right code on two patterns of garbage.
    [interpreter, emulator / 2.0]
}
