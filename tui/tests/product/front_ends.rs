//! What Triton, IREE and tinygrad write, and the compilers that they bring.

use std::path::{Path, PathBuf};
use std::process::Command;

use gcndbg_passes::gcn;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::optional::{self, shipped_kernels};
use crate::support::{Kernel, Ran, Scratch, gcndbg, repository, text};

pub fn instructions(assembly: &str) -> Vec<&str> {
    gcn::instructions(assembly).map(|line| line.code()).collect()
}

#[test]
fn a_folder_that_is_no_triton_is_refused_as_a_compiler_and_as_an_input() {
    let scratch = Scratch::new("define amdgpu_kernel void @k() { ret void }", "-mcpu=gfx900");
    let folder = scratch.kernel.beside("");
    scratch.kernel.gcndbg(&["asm", "--llc", &folder]).refused("not Triton's package");
    gcndbg(&["check", &folder]).refused("holds no IR beside its AMDGPU assembly");
}

const NEWER: &str = r#"target triple = "amdgpu9.50-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) denormal_fpenv(ieee) {
  ; MORE
  store float f0x3FB8AA3B, ptr addrspace(1) %out
  ret void
}
"#;

#[test]
fn newer_ir_is_compiled_as_written_with_a_note() {
    let ran = Scratch::new(NEWER, "").kernel.gcndbg(&["asm"]);
    assert!(ran.out.contains("gfx950") && ran.out.contains("0x3fb8aa3b"), "{ran:?}");
    assert!(ran.err.contains("not what ships, since this IR is from a newer LLVM"), "{ran:?}");
}

#[test]
fn what_only_a_newer_llvm_compiles_is_named_and_still_judged() {
    let plain = Scratch::new(NEWER, "");
    let assembly = plain.write("k.s", plain.kernel.gcndbg(&["asm"]).done());
    let undeclared = NEWER.replace("; MORE", "call void @llvm.amdgcn.asyncmark()");
    Scratch::new(&undeclared, "").kernel.gcndbg(&["asm"]).refused("'llvm.amdgcn.asyncmark'");
    let marked = Scratch::new(&(undeclared + "declare void @llvm.amdgcn.asyncmark()"), "");
    marked.kernel.gcndbg(&["asm"]).refused("no intrinsic llvm.amdgcn.asyncmark");
    marked.kernel.gcndbg(&["check"]).refused("--asm FILE, or its compiler with --llc");
    assert!(marked.kernel.gcndbg(&["check", "--asm", &assembly]).done().starts_with("right"));

    let unreadable = Scratch::new(&NEWER.replace("; MORE", "%byte = load b8, ptr addrspace(1) %out"), "");
    unreadable.kernel.gcndbg(&["asm"]).refused("too new to be translated");
}

#[test]
fn ir_without_a_triple_and_with_flat_allocas_opens() {
    let module = "define amdgpu_kernel void @k(float* %out) {
  %sum = alloca [1 x float]
  %place = getelementptr inbounds float, float* %sum, i32 0
  store float 2.5, float* %place
  %value = load float, float* %place
  store float %value, float* %out
  ret void
}";
    let verdict = Scratch::new(module, "-mcpu=gfx1100").kernel.gcndbg(&["check"]).done();
    assert!(verdict.starts_with("right") && verdict.contains("tinygrad"), "{verdict}");
}

#[test]
fn a_waves_id_and_a_vector_of_steps_have_their_values() {
    let module = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %wave = call i32 @llvm.amdgcn.wave.id()
  %steps = call <4 x i32> @llvm.stepvector.v4i32()
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %steps)
  %both = insertelement <4 x i32> %reversed, i32 %wave, i32 3
  %place = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %item
  store <4 x i32> %both, ptr addrspace(1) %place
  ret void
}";
    let verdict = Scratch::new(module, "-mcpu=gfx1201").kernel.gcndbg(&["check", "--workgroup", "256"]).done();
    assert!(verdict.starts_with("right"), "{verdict}");
}

#[test]
fn irees_dump_gives_its_code_and_its_settings() {
    let scratch = Scratch::new("define amdgpu_kernel void @k(ptr %out) { store i32 7, ptr %out\n ret void }", "");
    let flags = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+wavefrontsize64 -O3";
    let code = scratch.kernel.with(flags).llc(&["-asm-verbose=false"]).done();
    scratch.write("module.rocmasm", format!("; llc {flags} module.optimized.ll\n{code}"));
    std::fs::rename(&scratch.kernel.path, scratch.kernel.beside("module.optimized.ll")).unwrap();
    let dump = Kernel::new(scratch.kernel.beside(""), "");
    assert!(dump.gcndbg(&["check"]).done().contains("The code is module.rocmasm of IREE, for gfx1100."));
    let sides = &dump.gcndbg(&["compare", "--llc", "built-in", "--json"]).json()["sides"];
    assert_eq!(sides[0]["label"], "built-in LLVM 22 gfx1100 +wavefrontsize64 -O3 SelectionDAG");
    assert_eq!(sides[0]["functions"][0]["vgprs"], sides[1]["functions"][0]["vgprs"]);
}

mod needs_frontends {
    use super::*;

    #[test]
    #[ignore = "needs the output of front ends"]
    fn each_shipped_kernel_gets_its_verdict() {
        shipped_kernels().par_iter().for_each(|row| {
            let report = Kernel::new(&row.folder, "").gcndbg(&["check", "--json"]).json();
            assert_eq!(report["verdict"], row.verdict, "{}: {}", row.folder.display(), report["reason"]);
            assert!(text(&report["code"]).contains(row.assembly.file_name().unwrap().to_str().unwrap()), "{report}");
        });
    }

    #[test]
    #[ignore = "needs the output of front ends, and Triton"]
    fn tritons_compiler_gives_the_shipped_instructions() {
        let triton = optional::triton().display().to_string();
        let mut rows = shipped_kernels();
        rows.retain(|row| row.folder.parent().is_some_and(|parent| parent.ends_with("triton-3.9")));
        assert_eq!(rows.len(), 23);
        rows.par_iter().for_each(|row| {
            let shipped = std::fs::read_to_string(&row.assembly).unwrap();
            let ran = Kernel::new(&row.ir, &format!("--llc={triton}")).gcndbg(&["asm"]);
            assert_eq!(ran.err, "");
            assert!(instructions(&ran.done()) == instructions(&shipped), "{}", row.ir.display());
        });
    }
}

mod needs_triton {
    use super::*;
    use crate::check::{AGREES, DIFFERS, judged};

    /// A cache in which the real Triton has left `row_softmax` and `scale_and_shift`.
    fn tritons_cache(triton: &str, cpu: &str, wave_size: &str) -> TempDir {
        cache_of(triton, "triton_kernels.py", &[cpu, wave_size])
    }

    fn cache_of(triton: &str, script: &str, arguments: &[&str]) -> TempDir {
        let cache = tempfile::tempdir().unwrap();
        let mut python = Command::new(Path::new(triton).join("bin/python"));
        python.arg(repository().join("tui/tests/data").join(script)).args(arguments);
        Ran::of(python.env("TRITON_CACHE_DIR", cache.path())).done();
        cache
    }

    const THREE: &str = "0x40400000";
    const NOT_THREE: &str = "0x40500000";

    /// Asserts that a kernel of the cache is right as Triton compiled it, and wrong for this reason once `old` is replaced.
    #[track_caller]
    fn assert_right_until_edited(cache: &TempDir, name: &str, old: &str, new: &str, reason: &str) {
        let path = cached(cache, &format!("{name}.amdgcn"));
        let entry = Kernel::new(path.parent().unwrap(), "");
        judged(&entry, &[], "right", AGREES);
        let spoilt = cache.path().join("spoilt.s");
        std::fs::write(&spoilt, std::fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
        judged(&entry, &["--asm", spoilt.to_str().unwrap()], "wrong", reason);
    }

    /// The file of this name in one of the cache's folders.
    fn cached(cache: &TempDir, name: &str) -> PathBuf {
        let mut paths = cache.path().read_dir().unwrap().map(|entry| entry.unwrap().path().join(name));
        paths.find(|path| path.exists()).unwrap()
    }

    #[test]
    #[ignore = "needs Triton"]
    fn a_kernel_of_the_real_triton_goes_from_its_cache_to_a_verdict() {
        let triton = optional::triton().display().to_string();
        for (cpu, wave_size, workgroup) in [("gfx942", "64", "[128]"), ("gfx1201", "32", "[64]")] {
            let cache = tritons_cache(&triton, cpu, wave_size);
            let root = Kernel::new(cache.path(), "");
            root.gcndbg(&["check"]).refused(&format!("row_softmax  {cpu}, 2 warps"));
            let verdict = root.gcndbg(&["check", "--kernel", "row_softmax"]).done();
            assert!(verdict.starts_with("right: @row_softmax"), "{verdict}");
            assert!(
                verdict.contains(&format!("The code is row_softmax.amdgcn of Triton 3.9.0, for {cpu}.")),
                "{verdict}"
            );

            let path = cached(&cache, "row_softmax.amdgcn");
            let shipped = std::fs::read_to_string(&path).unwrap();
            std::fs::write(&path, shipped.replacen("v_exp_f32", "v_log_f32", 1)).unwrap();
            let launch = cache.path().join("launch.toml");
            let entry = Kernel::new(path.parent().unwrap(), "");
            let spoilt = entry.gcndbg(&["check", "--write-launch", launch.to_str().unwrap()]);
            assert!(spoilt.status == 1 && spoilt.out.starts_with("wrong"), "{spoilt:?}");
            assert!(std::fs::read_to_string(launch).unwrap().contains(&format!("workgroup = {workgroup}")));
        }
    }

    #[test]
    #[ignore = "needs Triton"]
    fn tensor_descriptors_tanh_prints_and_assertions_are_judged() {
        let cache = cache_of(&optional::triton().display().to_string(), "triton_features.py", &[]);
        assert_right_until_edited(&cache, "tiles", THREE, NOT_THREE, DIFFERS);
        assert_right_until_edited(&cache, "tiles", "s_wait_tensorcnt 0x0", "", "No wait on tensorcnt");
        assert_right_until_edited(&cache, "squashes", "v_tanh_f32", "v_sin_f32", DIFFERS);
        assert_right_until_edited(&cache, "prints", THREE, NOT_THREE, DIFFERS);
        assert_right_until_edited(&cache, "asserts", THREE, NOT_THREE, DIFFERS);
    }

    #[test]
    #[ignore = "needs Triton"]
    fn gluons_kernels_with_specialized_warps_are_judged() {
        let triton = optional::triton().display().to_string();
        let cache = cache_of(&triton, "gluon_barriers.py", &[]);
        let folder = cached(&cache, "named_barriers.amdgcn").with_file_name("");
        judged(&Kernel::new(&folder, &format!("--llc={triton}")), &[], "right", AGREES);
        assert_right_until_edited(&cache, "named_barriers", "s_barrier_wait 1", "", "No barrier");
        assert_right_until_edited(&cache, "stores", THREE, NOT_THREE, DIFFERS);
        assert_right_until_edited(&cache, "async_copies", "ds_atomic_async_barrier_arrive", ";", "never ends");
        assert_right_until_edited(&cache, "tensor_copies", THREE, NOT_THREE, DIFFERS);
    }

    #[test]
    #[ignore = "needs Triton"]
    fn tritons_passes_end_in_what_it_ships_and_a_session_of_them_needs_consent() {
        let triton = optional::triton().display().to_string();
        let cache = tritons_cache(&triton, "gfx90a", "64");
        let path = cached(&cache, "scale_and_shift.amdgcn");
        let shipped = std::fs::read_to_string(&path).unwrap();
        let kernel = Kernel::new(path.parent().unwrap(), &format!("--llc={triton}"));
        assert!(shipped.contains("v_fma"), "contraction is not exercised:\n{shipped}");
        assert_eq!(instructions(&kernel.gcndbg(&["asm", "--record"]).done()), instructions(&shipped));
        let shown = kernel.gcndbg(&["show", "--step", "@scale_and_shift/si-insert-waitcnts"]).done();
        assert!(shown.lines().any(|line| line.starts_with('+') && line.contains("S_WAITCNT")), "{shown}");

        let session = cache.path().join("a.gcndbg").display().to_string();
        let verdict = kernel.gcndbg(&["check", "--save", &session]).done();
        assert!(verdict.contains("from Triton's LLVM 24") && verdict.contains("the same instructions as"), "{verdict}");
        gcndbg(&["replay", &session]).refused("--trust");
        gcndbg(&["replay", &session, "--trust"]).done();

        let built_in = Kernel::new(&kernel.path, "--llc=built-in").gcndbg(&["check"]);
        assert!(built_in.err.contains("this is not what ships") && built_in.err.contains("--asm"), "{built_in:?}");
        assert!(built_in.out.contains("from built-in LLVM 22"), "{built_in:?}");
    }
}
