//! Launches as applications make them: large grids, large buffers, and kerncap's captures.

use serde_json::json;

use crate::check::{DIFFERS, judged};
use crate::support::{Scratch, text};

/// Each work-item adds 77 to its element. Those of workgroup `odd` add 99.
fn adding(odd: u32) -> Scratch {
    let module = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %item = call i32 @llvm.amdgcn.workitem.id.x()
           %first = shl i32 %group, 8
           %index = add i32 %first, %item
           %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
           %to = getelementptr i32, ptr addrspace(1) %out, i32 %index
           %x = load i32, ptr addrspace(1) %from
           %is_odd = icmp eq i32 %group, {odd}
           %term = select i1 %is_odd, i32 99, i32 77
           %y = add i32 %x, %term
           store i32 %y, ptr addrspace(1) %to
           ret void
         }}"
    );
    Scratch::new(&module, "-mcpu=gfx942")
}

/// Assembly that is wrong only in the odd workgroup.
fn planted(scratch: &Scratch) -> String {
    crate::launches::edited(scratch, "0x63", "0x64")
}

/// 4,096 workgroups on a file of 4 MB.
fn launch(scratch: &Scratch) -> String {
    scratch.write("in.bin", (0..1_u32 << 20).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    scratch
        .write("big.toml", "grid = [1048576]\nworkgroup = [256]\n[[arg]]\nfile = 'in.bin'\n[[arg]]\nzeros = 4194304\n")
}

#[test]
fn a_sample_has_the_last_workgroup_and_its_launch_is_cut_down() {
    let scratch = adding(4095);
    let (launch, cut) = (launch(&scratch), scratch.kernel.beside("cut.toml"));
    let sampled = ["--launch", &launch, "--step-limit", "5000"];
    let right = judged(&scratch.kernel, &sampled, "right", "of the 4096 workgroups");
    assert!(right["not_checked"].to_string().contains("since a sample of"), "{right}");

    let assembly = planted(&scratch);
    let arguments = [&sampled[..], &["--asm", &assembly, "--write-launch", &cut]].concat();
    let first = judged(&scratch.kernel, &arguments, "wrong", "in workgroup 4095");
    let written = scratch.read("cut.toml");
    assert!(written.contains("only = [[4095]]") && written.len() < 8000 && !scratch.has("cut.npz"), "{written}");
    let again = judged(&scratch.kernel, &["--launch", &cut, "--asm", &assembly], "wrong", DIFFERS);
    assert_eq!(first["mismatches"], again["mismatches"]);
}

#[test]
fn a_workgroup_outside_the_sample_is_found_by_name_or_among_all() {
    let scratch = adding(234);
    let (launch, assembly) = (launch(&scratch), planted(&scratch));
    let with =
        |more: &[&'static str]| [&["--launch", &launch, "--asm", &assembly, "--step-limit", "1000"], more].concat();
    judged(&scratch.kernel, &with(&[]), "right", "a sample of");
    judged(&scratch.kernel, &with(&["--only", "234"]), "wrong", DIFFERS);
    judged(&scratch.kernel, &with(&["--all-workgroups"]), "wrong", "in workgroup 234");
    scratch.kernel.gcndbg(&[&["check"][..], &with(&["--only", "4096"])].concat()).refused("the grid does not have");
}

#[test]
fn generated_inputs_run_a_sample_of_a_large_grid() {
    let scratch = adding(65535);
    let sizes = ["--grid", "16777216", "--workgroup", "256"];
    let right = judged(&scratch.kernel, &sizes, "right", "agrees");
    assert!(right["not_checked"].to_string().contains("65528 workgroups"), "{right}");
    judged(&scratch.kernel, &[&sizes[..], &["--asm", &planted(&scratch)]].concat(), "wrong", DIFFERS);
}

#[test]
fn a_capture_of_kerncap_is_a_launch() {
    let scratch = adding(1);
    scratch.shell("mkdir -p capture/memory").done();
    let slot = |offset, kind| json!({"offset": offset, "size": 8, "value_kind": kind});
    let slots = [slot(0, "global_buffer"), slot(8, "global_buffer"), slot(16, "hidden_global_offset_x")];
    let base = 0x7f00_0000_0000_u64;
    for (name, contents) in [
        ("dispatch", json!({"mangled_name": "k", "grid": [512, 1, 1], "block": [256, 1, 1]})),
        ("metadata", json!({"kernarg_slots": slots})),
        ("memory_regions", json!({"regions": [{"base": base, "size": 8192}]})),
    ] {
        scratch.write(&format!("capture/{name}.json"), contents.to_string());
    }
    scratch.write("capture/kernarg.bin", [base + 1024, base + 4096, 0].map(u64::to_le_bytes).concat());
    let arguments = ["--launch", &scratch.kernel.beside("."), "--asm", &planted(&scratch)];
    scratch.kernel.gcndbg(&[&["check"][..], &arguments].concat()).refused("memory/region_7f0000000000.bin");

    scratch
        .write("capture/memory/region_7f0000000000.bin", (0..2048_u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    let report = judged(&scratch.kernel, &arguments, "wrong", DIFFERS);
    // The first work-item of workgroup 1 reads the dword 256 past its pointer, which is 256 into the region.
    let expected = &report["mismatches"][0]["expected"];
    assert_eq!(u32::from_str_radix(text(expected).trim_start_matches("0x"), 16), Ok(512 + 99), "{report}");
}

#[test]
fn the_output_of_a_gpu_picks_its_workgroups_and_is_held_to_the_emulator() {
    let scratch = adding(5);
    let launch =
        scratch.write("l.toml", "grid = [4096]\nworkgroup = [256]\n[[arg]]\nzeros = 16384\n[[arg]]\nzeros = 16384\n");
    let output = |odd: u32| {
        let values = (0..4096).map(|index| if index / 256 == 5 { odd } else { 77 });
        format!("1={}", scratch.write("out.bin", values.flat_map(u32::to_le_bytes).collect::<Vec<_>>()))
    };
    let assembly = planted(&scratch);
    for (odd, code, verdict, said) in [
        (99, &[][..], "right", "agrees with the IR in all 16 workgroups"),
        (100, &["--asm", &assembly], "wrong", "from 1 workgroup: 5\nThe emulator reproduces them"),
        (101, &["--asm", &assembly], "wrong", "reproduces 0 of them, and gets 0 right"),
        (100, &[], "right", "256 wrong elements, from 1 workgroup: 5\nThe emulator does not reproduce them"),
    ] {
        let out =
            scratch.kernel.gcndbg(&[&["check", "--launch", &launch, "--observed", &output(odd)], code].concat()).out;
        assert!(out.starts_with(verdict) && out.contains(said), "{out}");
    }
    let short = format!("1={}", scratch.write("short.bin", [0; 8]));
    scratch
        .kernel
        .gcndbg(&["check", "--launch", &launch, "--observed", &short])
        .refused("it has 8 bytes, and argument 1 has 16384");
    scratch.kernel.gcndbg(&["check", "--observed", &output(99)]).refused("give --launch");
}
