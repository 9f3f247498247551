//! What the user's ROCm adds to a compilation of HIP, and what stands in where there is none.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The flags with which hipcc inlines every function. From ROCm 6.2 on, it passes them only on request.
const INLINE_ALL: [&str; 4] = ["-mllvm", "-amdgpu-early-inline-all=true", "-mllvm", "-amdgpu-function-calls=false"];
const ALLOW_CALLS: &str = "--hipcc-func-supp";
const FORBID_CALLS: &str = "--hipcc-no-func-supp";
const RUNTIME_HEADER: &str = "hip/hip_runtime.h";
/// The version to claim for headers without a version file. clang would take them for HIP 3.5, and then leave out the
/// device's math functions.
const ASSUMED_VERSION: &str = "--hip-version=6.0";

/// Stands in for HIP's headers where there are none. It has only the keywords, the indexes and `__syncthreads`.
const BARE_HIP: &str = r#"
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(most, ...) __attribute__((amdgpu_flat_work_group_size(1, most)))
#define __GCNDBG_AXES(name, builtin) \
  struct __gcndbg_##name { \
    __device__ __forceinline__ static unsigned __x() { return builtin##_x(); } \
    __device__ __forceinline__ static unsigned __y() { return builtin##_y(); } \
    __device__ __forceinline__ static unsigned __z() { return builtin##_z(); } \
    __declspec(property(get = __x)) unsigned x; \
    __declspec(property(get = __y)) unsigned y; \
    __declspec(property(get = __z)) unsigned z; \
  }; \
  static constexpr __device__ __gcndbg_##name name = {};
#define __gcndbg_grid_x() (__builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x())
#define __gcndbg_grid_y() (__builtin_amdgcn_grid_size_y() / __builtin_amdgcn_workgroup_size_y())
#define __gcndbg_grid_z() (__builtin_amdgcn_grid_size_z() / __builtin_amdgcn_workgroup_size_z())
__GCNDBG_AXES(threadIdx, __builtin_amdgcn_workitem_id)
__GCNDBG_AXES(blockIdx, __builtin_amdgcn_workgroup_id)
__GCNDBG_AXES(blockDim, __builtin_amdgcn_workgroup_size)
__GCNDBG_AXES(gridDim, __gcndbg_grid)
__device__ __forceinline__ void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
"#;

pub const NO_HEADERS: &str = "HIP's headers were not found. Install ROCm, or name it with ROCM_PATH or -I ROCM/include";
pub const NO_LIBRARIES: &str = "ROCm's device libraries were not found, so calls to __ocml_ and __ockl_ functions are not \
                                inlined and cannot be judged. Install ROCm, or name them with HIP_DEVICE_LIB_PATH";

/// The flags for clang that hipcc makes of the user's. `optimizes` is false at -O0.
pub fn hipcc_flags(own: &[String], cpu: &str, optimizes: bool) -> Vec<String> {
    let appended = std::env::var("HIPCC_COMPILE_FLAGS_APPEND").ok().and_then(|flags| shlex::split(&flags));
    let mut flags = [own, &appended.unwrap_or_default()].concat();
    let switch = flags.iter().rfind(|flag| matches!(flag.as_str(), ALLOW_CALLS | FORBID_CALLS));
    let inlines = optimizes && switch.map_or_else(|| hipcc_inlines(cpu), |switch| switch == FORBID_CALLS);
    flags.retain(|flag| !matches!(flag.as_str(), ALLOW_CALLS | FORBID_CALLS));
    let inlining = if inlines { &INLINE_ALL[..] } else { &[] };
    inlining.iter().map(|&flag| flag.into()).chain(flags).collect()
}

/// Whether the hipcc on the PATH inlines every function. If none answers, this assumes so, as for releases up to 6.1.
fn hipcc_inlines(cpu: &str) -> bool {
    let mut hipcc = Command::new("hipcc");
    hipcc.args(["-###", "-c", "-x", "hip", "/dev/null", &format!("--offload-arch={cpu}")]).env("HIPCC_VERBOSE", "1");
    let answer = hipcc.stdin(Stdio::null()).output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let command = answer.ok().filter(|answer| answer.contains("hipcc-cmd:"));
    command.is_none_or(|command| command.contains(INLINE_ALL[1]))
}

/// The ROCm that the hipcc on the PATH is a part of.
pub fn root_of_hipcc() -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let hipcc = std::env::split_paths(&folders).find_map(|folder| folder.join("hipcc").canonicalize().ok())?;
    Some(hipcc.parent()?.parent()?.into())
}

/// The flags that lead clang to headers that it has not found itself: among the user's `-I`, or beside hipcc.
pub fn header_flags(own: &[String]) -> Option<Vec<String>> {
    let named = own.iter().map(|flag| Path::new(flag.strip_prefix("-I").unwrap_or(flag)).to_owned());
    let mut folders = named.chain(root_of_hipcc().map(|root| root.join("include")));
    let folder = std::path::absolute(folders.find(|folder| folder.join(RUNTIME_HEADER).is_file())?).ok()?;
    Some(vec![format!("--hip-path={}", folder.parent()?.display()), ASSUMED_VERSION.into()])
}

/// The flag that leads clang to device libraries that it has not found itself, where conda or a newer ROCm puts them.
pub fn library_flag() -> Option<String> {
    let roots = std::env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(root_of_hipcc());
    let within = ["amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/amdgcn/bitcode"];
    let mut folders = roots.flat_map(|root| within.map(|inner| root.join(inner)));
    let folder = folders.find(|folder| folder.join("ocml.bc").is_file())?;
    Some(format!("--rocm-device-lib-path={}", folder.display()))
}

/// The macros that come before the user's text. ROCm's clang defines the wave size up to release 6, and its headers
/// need that.
pub fn prelude(has_headers: bool, asks_for_wave64: bool) -> String {
    let size = if asks_for_wave64 { 64 } else { 32 };
    let define = |name| {
        format!(
            "#ifndef {name}\n#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)\n#define {name} {size}\n\
             #else\n#define {name} 64\n#endif\n#endif\n"
        )
    };
    let macros = ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"].map(define).concat();
    macros + if has_headers { "" } else { BARE_HIP }
}
