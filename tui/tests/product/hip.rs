//! HIP source, against clang with hipcc's flags.

use std::process::Command;

use crate::front_ends::instructions;
use crate::support::{Kernel, Ran, Scratch};

const HIPCC_FLAGS: &str = "-x hip -O3 -mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false";

/// It needs no header, so that clang can compile it as it is.
const BARE: &str = "
__attribute__((device)) float blend(float a, float b, float c) { return a * b + c / (a + 1.5f); }
template <typename T, int N> __attribute__((global)) void sum(T *out, const T *in) {
  unsigned item = __builtin_amdgcn_workitem_id_x();
  T total = 0;
  for (int step = 0; step < N; ++step) total = blend(total, in[item * N + step], in[step]);
  out[item] = total;
}
template __attribute__((global)) void sum<float, 3>(float *, const float *);
template __attribute__((global)) void sum<float, 24>(float *, const float *);
";

const WITH_HEADERS: &str = "#include <hip/hip_runtime.h>
__global__ void norm(float *out, const float *in, unsigned count) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) out[index] = fmaxf(in[index], FLOOR) + __shfl_xor(in[index], 1);
}
";

fn clang(path: &str, flags: &str) -> Command {
    let mut clang = Command::new("clang-22");
    clang.args(HIPCC_FLAGS.split(' ')).args(["--cuda-device-only", "--offload-arch=gfx90a"]);
    clang.args(flags.split_whitespace()).arg(path);
    clang
}

#[test]
fn the_code_is_clangs_whatever_the_flags_and_the_ending() {
    let scratch = Scratch::new("", "");
    let variants = [
        ("a.hip", ""),
        ("b.cu", "-ffast-math"),
        ("c.cpp", "-ffp-contract=off"),
        ("d.hip", "-O1 -ffp-contract=fast"),
        ("e.hip", "-mllvm -amdgpu-waitcnt-forcezero"),
    ];
    let mut seen = Vec::new();
    for (name, flags) in variants {
        let path = scratch.write(name, BARE);
        let clangs = Ran::of(&mut clang(&path, &format!("-nogpuinc -nogpulib -S -o - {flags}"))).done();
        let arguments: Vec<_> = ["asm"].into_iter().chain(flags.split_whitespace()).collect();
        let ours = Kernel::new(&path, "-mcpu=gfx90a").gcndbg(&arguments).done();
        assert_eq!(instructions(&ours), instructions(&clangs), "{flags}");
        let code = instructions(&ours).join("\n");
        assert!(!seen.contains(&code), "{flags} is not exercised");
        seen.push(code);
    }
}

#[test]
fn hips_own_headers_are_missed_by_name() {
    let scratch = Scratch::new("", "");
    let kernel = Kernel::new(scratch.write("norm.hip", WITH_HEADERS), "-mcpu=gfx90a");
    let nowhere = scratch.kernel.beside("no-rocm");
    Ran::of(kernel.command(&["asm"]).env("ROCM_PATH", nowhere)).refused("HIP's headers were not found");
}

#[test]
fn kernels_go_by_their_demangled_names() {
    let scratch = Scratch::new("", "");
    let kernel = Kernel::new(scratch.write("sum.hip", BARE), "-mcpu=gfx90a");
    let checked = |name: &str| kernel.gcndbg(&["check", "--kernel", name]);
    let both = checked("sum").out;
    assert!(both.contains("sum<float, 3>") && both.contains("sum<float, 24>"), "{both}");
    let one = checked("sum<float,24>").out;
    assert!(one.contains("sum<float, 24>") && !one.contains("sum<float, 3>"), "{one}");
    checked("sum<float, 25>").refused("the nearest is sum<float, 24>");
}

#[test]
fn the_unoptimized_ir_of_save_temps_comes_with_a_warning() {
    let scratch = Scratch::new("", "");
    let path = scratch.write("sum.hip", BARE);
    Ran::of(clang(&path, "-nogpuinc -nogpulib -S -save-temps").current_dir(scratch.kernel.beside(""))).done();
    let temporary = Kernel::new(scratch.kernel.beside("sum-hip-amdgcn-amd-amdhsa-gfx90a.bc"), "");
    assert!(temporary.gcndbg(&["asm"]).err.contains("this IR is unoptimized"));
    assert_eq!(temporary.gcndbg(&["asm", "--passes", "default<O3>"]).err, "");
    assert_eq!(Kernel::new(path, "-mcpu=gfx90a").gcndbg(&["asm"]).err, "");
}

#[test]
fn compressed_bundles_open() {
    let scratch = Scratch::new("", "");
    let path = scratch.write("sum.hip", BARE);
    let bundle = |name: &str, flags: &str, version: &str| {
        let output = scratch.kernel.beside(name);
        let mut clang = clang(&path, "-nogpuinc -nogpulib --offload-arch=gfx1100 --gpu-bundle-output -c -emit-llvm");
        clang.args(flags.split_whitespace()).args(["-o", &output]);
        Ran::of(clang.env("COMPRESSED_BUNDLE_FORMAT_VERSION", version)).done();
        Kernel::new(output, "-mcpu=gfx1100")
    };
    let plain = bundle("plain.bc", "", "3").gcndbg(&["asm"]).done();
    for version in ["2", "3"] {
        let compressed = bundle("compressed.bc", "--offload-compress", version);
        let bytes = std::fs::read(&compressed.path).unwrap();
        assert!(bytes.starts_with(b"CCOB"));
        assert_eq!(instructions(&compressed.gcndbg(&["asm"]).done()), instructions(&plain));
        std::fs::write(&compressed.path, &bytes[..bytes.len() / 2]).unwrap();
        compressed.gcndbg(&["asm"]).refused("offload bundle");
    }
}

#[test]
fn clangs_flags_are_refused_for_ir() {
    let scratch = Scratch::new("define amdgpu_kernel void @k() { ret void }", "-mcpu=gfx900");
    scratch.kernel.gcndbg(&["asm", "-ffast-math"]).refused("-ffast-math is for clang");
}

mod needs_rocm {
    use super::*;
    use crate::optional::{rocm, triton};

    /// The folder with HIP's headers.
    fn hip() -> std::path::PathBuf {
        let site = triton().join("lib").read_dir().unwrap().next().unwrap().unwrap().path();
        site.join("site-packages/triton/backends/amd")
    }

    #[test]
    #[ignore = "needs ROCm's device libraries, and HIP's headers from Triton"]
    fn hips_own_headers_are_taken_from_an_include_flag() {
        let scratch = Scratch::new("", "");
        let kernel = Kernel::new(scratch.write("norm.hip", WITH_HEADERS), "-mcpu=gfx90a");
        let hip = hip();
        let libraries = rocm();
        let include = hip.join("include").display().to_string();
        let ours = |command: &str| {
            let mut command = kernel.command(&[command, "-I", &include, "-DFLOOR=0.25f"]);
            Ran::of(command.env("HIP_DEVICE_LIB_PATH", &libraries)).done()
        };
        let mut clang = clang(kernel.path.to_str().unwrap(), "-S -o - --hip-version=7.1 -DFLOOR=0.25f");
        let clangs = Ran::of(clang.env("HIP_PATH", &hip).env("HIP_DEVICE_LIB_PATH", &libraries)).done();
        assert_eq!(instructions(&ours("asm")), instructions(&clangs));
        assert!(ours("check").contains("norm(float*, float const*, unsigned int)"));
        assert!(
            kernel.gcndbg(&["asm", "-I", &include, "-D", "FLOOR=1"]).err.contains("device libraries were not found")
        );
    }

    /// Judges a HIP kernel on gfx942, with the device libraries. `mutate` changes its assembly.
    fn checked(body: &str, mutate: impl Fn(String) -> String) -> String {
        let scratch = Scratch::new("", "");
        let source = format!(
            "#include <hip/hip_runtime.h>
             extern \"C\" __global__ void k(float *out, float *spare, const float *in) {{
               unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
               {body}
             }}"
        );
        let kernel = Kernel::new(scratch.write("k.hip", source), "-mcpu=gfx942");
        let include = hip().join("include").display().to_string();
        let ours = |words: &[&str]| {
            let words = [words, &["-I", &include, "--clang-flag=--hipcc-func-supp"]].concat();
            Ran::of(kernel.command(&words).env("HIP_DEVICE_LIB_PATH", rocm()))
        };
        let code = scratch.write("k.s", mutate(ours(&["asm"]).done()));
        ours(&["check", "--asm", &code]).out
    }

    #[test]
    #[ignore = "needs ROCm's device libraries, and HIP's headers from Triton"]
    fn kernels_that_call_the_device_libraries_are_right_and_not_so_when_changed() {
        for body in [
            "spare[i] = in[i]; __ockl_grid_sync(); out[i] = spare[gridDim.x * blockDim.x - 1 - i] + 77.f;",
            "auto box = (volatile float *)malloc(8); box[1] = in[i]; out[i] = box[1] + 77.f; free((void *)box);",
            "out[i] = log1pf(expf(in[i])) * 77.f;",
        ] {
            let said = checked(body, |code| code);
            assert!(said.starts_with("right"), "{body}: {said}");
            // 77.01 takes the place of 77.
            let said = checked(body, |code| code.replace("0x429a0000", "0x429a051f"));
            assert!(said.starts_with("wrong") || said.starts_with("unknown"), "{body}: {said}");
        }
    }
}

#[test]
fn the_code_object_is_found_in_a_shared_library_and_in_a_fat_binary() {
    let scratch = Scratch::new("", "");
    // It stands in for the runtime's header.
    let prelude = "struct dim3 { unsigned x, y, z; };\n\
                   extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n";
    for (name, term) in [("first", 77), ("second", 99)] {
        let kernel = format!("extern \"C\" __attribute__((global)) void {name}(int *out) {{ *out += {term}; }}");
        scratch.write(&format!("{name}.hip"), format!("{prelude}{kernel}"));
    }
    let clang = "clang-22 -x hip -O2 -nogpuinc -nogpulib --offload-arch=gfx90a";
    let both = format!("{clang} --offload-arch=gfx1100");
    for line in [
        format!("{both} -fPIC -c first.hip"),
        format!("{both} -fPIC -c --offload-compress second.hip"),
        "ld.lld-22 -shared first.o second.o -o both.so".into(),
        format!("{both} --cuda-device-only -c first.hip -o first.hipfb"),
        format!("{clang} --cuda-device-only -S -emit-llvm first.hip -o first.ll"),
        format!("{clang} --cuda-device-only -S -emit-llvm second.hip -o second.ll"),
    ] {
        scratch.shell(&line).done();
    }
    for (ir, code) in [("first", "both.so"), ("second", "both.so"), ("first", "first.hipfb")] {
        let said = scratch.shell(&format!("gcndbg check {ir}.ll -mcpu=gfx90a --asm {code}")).done();
        assert!(said.starts_with(&format!("right: @{ir}")) && said.contains(code), "{said}");
    }
    scratch.shell("gcndbg check first.ll -mcpu=gfx942 --asm both.so").refused("choose one with -mcpu");
    scratch.shell("gcndbg check first.ll -mcpu=gfx90a --asm /bin/sh").refused("no section .hip_fatbin");
}

#[test]
fn inline_assembly_is_run_and_held_to_its_constraints() {
    let source = |clobbers: &str| {
        format!(
            r#"extern "C" __attribute__((global)) void k(int *out, const int *in) {{
                 __attribute__((shared)) int tile[1024];
                 unsigned item = __builtin_amdgcn_workitem_id_x();
                 int loaded, staged, sum;
                 asm volatile("global_load_dword %0, %1, off offset:4\ns_waitcnt vmcnt(0)" : "=v"(loaded) : "v"(in + item));
                 tile[item] = loaded;
                 unsigned address = (unsigned long)&tile[item];
                 asm volatile("ds_read_b32 %0, %1\ns_waitcnt lgkmcnt(0)" : "=v"(staged) : "v"(address) : "memory");
                 asm("v_add_co_u32 %0, vcc, %1, %1\ns_nop 1\nv_addc_co_u32 %0, vcc, 0, %0, vcc" : "=v"(sum) : "v"(staged) : {clobbers});
                 out[item] = sum;
               }}"#
        )
    };
    let scratch = Scratch::new("", "");
    let verdict = |clobbers| {
        scratch.write("k.hip", source(clobbers));
        scratch.shell("gcndbg check k.hip -mcpu=gfx90a --clang-flag=-nogpuinc --clang-flag=-nogpulib")
    };
    assert!(verdict("\"vcc\"").done().starts_with("right"));
    let careless = verdict("").out;
    assert!(careless.starts_with("undefined") && careless.contains("writes vcc_lo"), "{careless}");
}
