//! Control-flow graphs, register pressure, and how listings are made readable.

use gcndbg_passes::listing::{Listing, Liveness, Notation};
use regex::Regex;

use crate::fixtures::{pack_bytes, tiles};
use crate::in_memory::Debugger;
use crate::support::{Kernel, Scratch, text};

/// A loop across which more values are live than it has registers for.
fn crowded() -> Scratch {
    let module = "
define amdgpu_kernel void @crowded(ptr addrspace(1) %data, i32 %rounds) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr [2 x <16 x i32>], ptr addrspace(1) %data, i32 %id
  %second = getelementptr <16 x i32>, ptr addrspace(1) %own, i32 1
  %a = load volatile <16 x i32>, ptr addrspace(1) %own
  %b = load volatile <16 x i32>, ptr addrspace(1) %second
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile <16 x i32> %a, ptr addrspace(1) %second
  store volatile <16 x i32> %b, ptr addrspace(1) %own
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %loop, label %done
done:
  ret void
}
attributes #0 = { \"amdgpu-num-vgpr\"=\"24\" }
";
    Scratch::new(module, "-mcpu=gfx900")
}

#[test]
fn each_level_has_its_loop_and_its_divergent_branch_as_dot() {
    for step in
        ["@tiles/si-annotate-control-flow", "@tiles/amdgpu-isel/%loop/build", "@tiles/si-insert-waitcnts", "emit"]
    {
        let dot = tiles().gcndbg(&["show", "--step", step, "--cfg"]).done();
        let counts =
            ["[label=", " -> ", "peripheries=2", "penwidth=3", "style=dashed"].map(|part| dot.matches(part).count());
        assert_eq!(counts, [5, 6, 1, 1, 2], "{step}:\n{dot}");
    }
}

#[test]
fn the_graph_is_walked_by_key_with_the_counts_of_a_run() {
    let scratch = Scratch::new("", "");
    let mut debugger = Debugger::open(&tiles(), 160, 40);
    debugger.press(&format!("i {} Enter", tiles().beside("launch.toml")));
    debugger.press("^g").shows("loop ×3 loop 1").shows("runs by work-item 0").shows("5 blocks, 1 loop");
    debugger.press("Esc ⇧Tab ^g").shows(".LBB0_1 ×6 loop 1").shows("↺ .LBB0_1").shows("◆ → .LBB0_4");
    debugger
        .press("→ → → y")
        .shows("Copied ; %bb.3")
        .press("J y")
        .shows("Copied .LBB0_4")
        .press("← y")
        .shows("Copied ; %bb.2");
    debugger.press(&format!("D ^u {} Enter", scratch.kernel.beside("flow.dot")));
    assert!(scratch.read("flow.dot").contains("loop depth 1, ran 6×"));
}

#[test]
fn pressure_falls_to_the_limit_at_the_pass_that_spills() {
    let scratch = crowded();
    let steps = scratch.kernel.steps(&["--pressure"]);
    assert!(steps.iter().all(|step| step["pressure"].is_null() || step["kind"] == "machine-pass"));
    let vgprs =
        |pass: &str| steps.iter().rfind(|step| step["pass"] == pass).unwrap()["pressure"]["vgpr"].as_u64().unwrap();
    assert!(vgprs("machine-scheduler") > 32 && vgprs("greedy") <= 24 && vgprs("si-insert-waitcnts") <= 24);
    let last = steps.iter().rfind(|step| step["kind"] == "machine-pass").unwrap();
    assert!(last["pressure"]["agpr"] == 0, "{}", text(&last["id"]));

    let mut debugger = Debugger::open(&scratch.kernel, 200, 50);
    debugger.press("⇧Tab P").shows("B scratch").shows("at loop depth 1").shows(" R1 ").shows("Spilled by greedy");
    debugger.press("↓").press_until("↓ Enter", "32 VGPRs from ");
}

/// LLVM's own tracker counts the same dwords, but not the physical registers with which a kernel begins.
#[test]
fn the_peak_is_what_llvm_tracks_for_its_scheduler() {
    const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";
    let figures = Regex::new(r"(?m)^ +\d+ +(\d+) ").unwrap();
    let crowded = crowded();
    for kernel in [&tiles(), &pack_bytes(), &crowded.kernel] {
        let scratch = Scratch::of(kernel);
        let mir = scratch.kernel.llc(&[TRIPLE, "-stop-after=machine-scheduler"]).done();
        let mir = Kernel { path: scratch.write("scheduled.mir", mir).into(), ..kernel.clone() };
        let tracked = mir.llc(&[TRIPLE, "-run-pass=amdgpu-print-rp", "-filetype=null"]).err;
        let most = figures.captures_iter(&tracked).map(|found| found[1].parse::<usize>().unwrap()).max().unwrap();

        let id = kernel.steps(&[]).into_iter().find(|step| step["pass"] == "machine-scheduler").unwrap()["id"].clone();
        let shown = kernel.gcndbg(&["show", "--step", text(&id), "--json"]).json();
        let listing = Listing { notation: Notation::MachineIr, text: text(&shown["after"]["listing"]).into() };
        assert_eq!(Liveness::new(&listing, &listing.cfgs()[0]).unwrap().peak().vgpr, most, "{tracked}");
    }
}

#[test]
fn machine_ir_is_abridged_until_asked_and_its_waits_are_decoded() {
    let mut debugger = Debugger::open(&tiles(), 200, 50);
    debugger.press("f si-insert-waitcnts Enter Tab z").shows("; vmcnt(0)").shows("$sgpr0…sgpr3").lacks("renamable");
    debugger
        .press("d")
        .shows("renamable $vgpr0")
        .press("d")
        .lacks("renamable")
        .press("/ renamable Enter")
        .shows("renamable");
}

#[test]
fn a_scheduler_moves_lines_and_a_search_scrolls_to_its_hit() {
    let mut debugger = Debugger::open(&tiles(), 80, 24);
    debugger.press("f machine-scheduler Enter Tab z");
    assert!(debugger.screen().contains(['↑', '↓']), "{}", debugger.screen());
    debugger.lacks("┃ - ").press("z ⇧Tab Home R SI_END_CF Enter").shows("SI_END_CF");
}

#[test]
fn a_large_kernel_opens_with_its_selection_folded() {
    let store = |number| format!("  store volatile i32 {number}, ptr addrspace(1) %p\n");
    let body: String = (0..1200).map(store).collect();
    let module = format!("define amdgpu_kernel void @large(ptr addrspace(1) %p) {{\n{body}  ret void\n}}\n");
    let scratch = Scratch::new(&module, "-mcpu=gfx900");
    Debugger::open(&scratch.kernel, 120, 40).shows("▸amdgpu-isel").press("f amdgpu-isel Enter →").shows("▸combine1");
}
