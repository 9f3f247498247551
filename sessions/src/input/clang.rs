//! Makes IR of OpenCL and HIP source.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use super::Conversion;

const CLANGS: [&str; 3] = ["clang-22", "clang", "amdclang"];
/// Debian's libclc, which stands in for ROCm's device libraries.
const LIBCLC: &str = "/usr/lib/clc/amdgcn-amd-amdhsa.bc";
/// Without HIP's headers, its keywords and indexes are still to be had.
const BARE_HIP: [&str; 10] = [
    "-nogpuinc",
    "-D__global__=__attribute__((global))",
    "-D__device__=__attribute__((device))",
    "-D__host__=__attribute__((host))",
    "-D__shared__=__attribute__((shared))",
    "-D__constant__=__attribute__((constant))",
    "-D__syncthreads()=(__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"workgroup\"), __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"workgroup\"))",
    "-DthreadIdx=(__extension__(unsigned __attribute__((ext_vector_type(3)))){__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z()})",
    "-DblockIdx=(__extension__(unsigned __attribute__((ext_vector_type(3)))){__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()})",
    "-DblockDim=(__extension__(unsigned __attribute__((ext_vector_type(3)))){__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(), __builtin_amdgcn_workgroup_size_z()})",
];

/// Nothing if the file's name does not say that it is source.
pub fn compile(
    path: &Path,
    text: &[u8],
    Conversion { options, clang_flags }: &Conversion,
) -> Result<Option<Vec<u8>>, String> {
    let Some(language @ ("cl" | "hip")) = path.extension().and_then(|extension| extension.to_str()) else {
        return Ok(None);
    };
    let cpu = options.cpu.as_ref().ok_or("source needs a subtarget for clang: choose one, as in -mcpu=gfx1030")?;
    let runs = |clang: &&str| Command::new(clang).arg("--version").output().is_ok();
    let clang = CLANGS
        .into_iter()
        .find(runs)
        .ok_or("source needs clang: install clang-22, or give the IR that your own compiler emits")?;
    let mut flags = vec!["-x".into(), language.into(), format!("-O{}", options.opt_level)];
    flags.extend(match language {
        "cl" => {
            [format!("--target={}", options.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa")), format!("-mcpu={cpu}")]
        }
        _ => ["--cuda-device-only".into(), format!("--offload-arch={cpu}")],
    });
    flags.extend(options.features.contains("+wavefrontsize64").then(|| "-mwavefrontsize64".into()));
    flags.extend(["-S", "-emit-llvm", "-gline-tables-only", "-o", "-", "-"].map(String::from));
    flags.extend(clang_flags.iter().cloned());

    // The text may have been decoded, so clang gets it on standard input, under the file's name.
    let run = |more: &[&str]| {
        let mut input = tempfile::tempfile()?;
        writeln!(input, "#line 1 {:?}", path.to_string_lossy())?;
        input.write_all(text).and_then(|()| input.rewind())?;
        let folder = std::path::absolute(path)?.with_file_name("");
        Command::new(clang).args(&flags).args(more).arg("-iquote").arg(folder).stdin(input).output()
    };
    let plan = run(&["-###"]).map_err(|error| format!("{clang}: {error}"))?;
    let (plan, mut stand_ins) = (String::from_utf8_lossy(&plan.stderr), Vec::new());
    if plan.contains("cannot find ROCm device library") {
        stand_ins.push("-nogpulib");
        if language == "cl" && Path::new(LIBCLC).exists() {
            stand_ins.extend(["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC]);
        }
    }
    if plan.contains("cannot find HIP runtime") {
        stand_ins.extend(BARE_HIP);
    }
    let output = run(&stand_ins).map_err(|error| format!("{clang}: {error}"))?;
    if output.status.success() {
        Ok(Some(output.stdout))
    } else {
        Err(format!("{clang} fails on it:\n{}", String::from_utf8_lossy(&output.stderr)))
    }
}
