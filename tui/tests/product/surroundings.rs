//! What is compiled is what the user means: by a RUN line, a bundle, a subtarget, a workaround or a printed command.

use crate::fixtures::pack_bytes;
use crate::front_ends::instructions;
use crate::support::{Scratch, gcndbg, text};

const INDEXED: &str = "__attribute__((global)) void k(int *p) {
  int a[8];
  for (int i = 0; i < 8; i++) a[i] = p[i] * FACTOR;
  p[0] = a[p[9] & 7];
}";

#[test]
fn a_run_line_is_taken_whole_and_another_can_be_picked() {
    let scratch = Scratch::of(&pack_bytes());
    let first = "-march=amdgcn -mcpu=gfx1030 -mattr=\"+wavefrontsize64\" -global-isel -O0 -mattr=+cumode";
    let second = "-mcpu=gfx900 -amdgpu-waitcnt-forcezero";
    let broken = first.replace(" -global", " \\\n; RUN:   -global");
    scratch.write(
        "test.ll",
        format!("; RUN: llc {broken} < %s | FileCheck %s\n; RUN: llc {second} %s -o -\n{}", scratch.read("kernel.ll")),
    );
    let llc = |flags: &str| scratch.shell(&format!("llc-22 {flags} test.ll -o -")).done();
    let ran = scratch.shell("gcndbg asm test.ll");
    assert!(ran.err.contains("--run-line N") && ran.err.contains(second), "{ran:?}");
    assert_eq!(ran.done(), llc(first));
    assert_eq!(scratch.shell("gcndbg asm test.ll --run-line 2").done(), llc(second));
    assert_eq!(scratch.shell("gcndbg asm test.ll --run-line 2 -O0 -disable-lsr").done(), llc(&format!("{second} -O0")));
    scratch.shell("gcndbg asm test.ll --save a.gcndbg").done();
    assert_eq!(scratch.shell("gcndbg asm a.gcndbg --run-line 2").done(), llc(second));
    scratch.shell("gcndbg asm test.ll --run-line 3").refused("has 2 RUN lines");
}

/// The command that `bisect` prints for the code as it stands.
fn printed_command(scratch: &Scratch, input: &str) -> String {
    text(&scratch.shell(&format!("gcndbg bisect {input} --bad-asm nothing --json")).json()["llc"]["bad"]).into()
}

#[test]
fn the_printed_command_for_source_compiles_the_same_program() {
    let scratch = Scratch::new("", "");
    scratch.write("k.hip", INDEXED);
    let input = "k.hip -mcpu=gfx1030 -O1 -mattr=+wavefrontsize64 --clang-flag -DFACTOR=77 --with no-promote-alloca";
    let ours = scratch.shell(&format!("gcndbg asm {input}")).done();
    let theirs = scratch.shell(&printed_command(&scratch, input)).done();
    assert_eq!(instructions(&theirs), instructions(&ours));
}

#[test]
fn the_printed_command_for_a_session_does_not_name_a_file_that_has_changed() {
    let scratch = Scratch::of(&pack_bytes());
    let ours = scratch.shell("gcndbg asm kernel.ll -mcpu=gfx1030 --save a.gcndbg").done();
    assert!(printed_command(&scratch, "a.gcndbg").starts_with("llc-22"));
    scratch.write("kernel.ll", scratch.read("kernel.ll").replace("lshr i32", "shl i32"));
    assert_eq!(scratch.shell(&printed_command(&scratch, "a.gcndbg")).done(), ours);
}

#[test]
fn the_catalogues_flags_for_clang_reach_the_gpu_and_not_the_host() {
    let scratch = Scratch::new("", "");
    scratch.write("k.hip", INDEXED);
    let plan = |flags: &str| {
        let clang = "clang-22 -### -c -x hip k.hip -nogpuinc -nogpulib --offload-arch=gfx1030 -cuid=1 -o k.o";
        let ran = scratch.shell(&format!("{clang} {flags}"));
        assert!(ran.status == 0 && !ran.err.contains("error: "), "{flags}: {}", ran.err);
        let temporary = regex::Regex::new(r"k-[-\w]+\.(o|hipfb)").unwrap();
        let job = |triple: &str| {
            let line = ran.err.lines().find(|line| line.contains(&format!("\"-cc1\" \"-triple\" \"{triple}"))).unwrap();
            temporary.replace_all(line, "").into_owned()
        };
        (job("amdgcn"), job("x86_64"))
    };
    let (device, host) = plan("");
    let catalogue = gcndbg(&["workarounds", "--json"]).json();
    let spellings = catalogue["workarounds"].as_array().unwrap().iter().map(|entry| text(&entry["clang"]));
    let plain_flags: Vec<_> = spellings.filter(|flags| flags.starts_with('-') && !flags.contains(", ")).collect();
    assert!(!plain_flags.is_empty());
    for flags in plain_flags {
        let (own_device, own_host) = plan(flags);
        assert!(own_device != device && own_host == host, "{flags}");
    }
}

#[test]
fn promotion_of_arrays_can_be_turned_off_for_source() {
    let scratch = Scratch::new("", "");
    scratch.write("k.hip", INDEXED);
    let input = "k.hip -mcpu=gfx1030 -DFACTOR=3";
    let tried = scratch.shell(&format!("gcndbg workarounds {input} --bad-asm 'ScratchSize: 0' --json")).json();
    let effect = |name: &str| {
        tried["workarounds"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()["effect"].clone()
    };
    assert_eq!(effect("no-promote-alloca"), "fixes");
    assert_ne!(effect("no-promote-alloca-to-vector"), "no-effect");
    assert!(!scratch.shell(&format!("gcndbg asm {input} --with no-promote-alloca")).done().contains("ScratchSize: 0"));
}

#[test]
fn retargeting_keeps_wave64_and_names_what_it_drops() {
    let module = r#"define amdgpu_kernel void @k() #0 { ret void }
        attributes #0 = { "target-cpu"="gfx90a" "target-features"="+dpp,+mai-insts,+wavefrontsize64" }"#;
    let scratch = Scratch::new(module, "");
    for llc in ["built-in", "llc-19"] {
        let ran = scratch.shell(&format!("gcndbg asm kernel.ll -mcpu=gfx1030 --llc {llc}"));
        assert!(ran.err.contains("It loses +mai-insts. It stays wave64"), "{ran:?}");
        assert!(ran.done().contains(".amdhsa_wavefront_size32 0"));
    }
    assert!(scratch.shell("gcndbg asm kernel.ll -mcpu=gfx1250").err.contains("the wave size changes from 64 to 32"));
    for choice in ["-mattr=+wavefrontsize32", "-mattr=-wavefrontsize64", "--with feature:+wavefrontsize32"] {
        let ran = scratch.shell(&format!("gcndbg asm kernel.ll -mcpu=gfx1030 {choice}"));
        assert!(!ran.err.contains("stays") && ran.done().contains(".amdhsa_wavefront_size32 1"), "{choice}");
    }

    // A session of format 2 has no such key, and was compiled as wave32.
    scratch.shell("gcndbg asm kernel.ll -mcpu=gfx1030 --save a.gcndbg").done();
    scratch.write("a.gcndbg", scratch.read("a.gcndbg").replace("\"keeps_wave64\": true,", ""));
    assert!(scratch.shell("gcndbg asm a.gcndbg").done().contains(".amdhsa_wavefront_size32 1"));
}

#[test]
fn a_workaround_that_deletes_the_kernel_is_no_cure() {
    let scratch = Scratch::of(&pack_bytes());
    let tried = scratch.shell("gcndbg workarounds kernel.ll -mcpu=gfx1250 --bad-asm global_store --json").json();
    let wave64 = tried["workarounds"].as_array().unwrap().iter().find(|entry| entry["name"] == "wave64").unwrap();
    assert!(wave64["effect"] == "unavailable" && text(&wave64["failure"]).contains("deleted"), "{wave64}");
}

#[test]
fn a_bundles_module_is_picked_by_its_whole_target_id() {
    let part = |id: &str, name: &str| {
        let id = format!("hip-amdgcn-amd-amdhsa--{id}");
        let module = format!("define amdgpu_kernel void @{name}() {{ ret void }}");
        format!("; __CLANG_OFFLOAD_BUNDLE____START__ {id}\n{module}\n; __CLANG_OFFLOAD_BUNDLE____END__ {id}\n")
    };
    let parts =
        [("gfx90a:xnack+", "on"), ("gfx90a:xnack-", "off"), ("gfx11-generic", "generic"), ("gfx942:xnack+", "only")];
    let scratch = Scratch::new(&parts.map(|(id, name)| part(id, name)).concat(), "");
    let picked = |id: &str| scratch.shell(&format!("gcndbg asm kernel.ll -mcpu={id}"));
    for (id, name) in parts.into_iter().chain([("gfx90a:sramecc+:xnack-", "off"), ("gfx942", "only")]) {
        assert!(picked(id).done().contains(&format!("\n{name}:")), "{id}");
    }
    picked("gfx90a").refused("choose one");
    picked("gfx942:xnack-").refused("choose one");

    scratch.write("k.hip", INDEXED);
    assert!(scratch.shell("gcndbg asm --emit-input k.hip -DFACTOR=1 -mcpu=gfx90a:xnack-").done().contains("-xnack"));
}

#[test]
fn ranges_are_stripped_from_attributes_too() {
    let module = "declare range(i32 0, 2) i32 @flag()
define amdgpu_kernel void @k(ptr %p, i32 range(i32 0, 9) %n) {
  %a = call range(i32 0, 2) i32 @flag(), !range !{i32 0, i32 2}
  store i32 %a, ptr %p
  ret void
}";
    let stripped = Scratch::new(module, "-mcpu=gfx900").kernel.gcndbg(&["asm", "--emit-llvm", "--with", "strip-range"]);
    assert!(!stripped.done().contains("range"));
}
