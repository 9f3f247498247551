//! Each screen, at the smallest size that is supported and at a large one.
//!
//! What LLVM does changes with each release. So whole screens are compared with snapshots only on code that is given as
//! a file, where all that they show is gcndbg's own. The screens of a compilation are held to the texts that make them
//! what they are. A few of those are also pinned whole, in `llvm22/pinned.rs`.

use gcndbg::debugger::Startup;
use gcndbg_sessions::Session;

use crate::fixtures::{PACK_SELECTOR, pack_bytes, unallocatable, unsafe_folding};
use crate::in_memory::{Debugger, session_on_code, session_on_faulty_tiles};
use crate::support::{Kernel, Scratch};

const SIZES: [(u16, u16); 2] = [(80, 24), (200, 50)];
const TO_COMBINE: &str = "f matchPERM Enter";

/// Compares the screen after these keys, on given code, with its snapshot.
fn snapshot(name: &str, keys: &str) {
    snapshot_of(&session_on_code(&pack_bytes(), &pack_bytes().beside("packed.s")), name, keys);
}

fn snapshot_of(session: &Session, name: &str, keys: &str) {
    for (width, height) in SIZES {
        let screen = Debugger::start(session.clone(), Startup::default(), width, height).press(keys).screen();
        insta::assert_snapshot!(format!("{name}-{width}x{height}"), screen);
    }
}

/// Asserts that the screen has each of these texts after these keys, and not all of them before.
#[track_caller]
fn shows(kernel: &Kernel, keys: &str, texts: &[&str]) {
    for (width, height) in SIZES {
        let mut debugger = Debugger::open(kernel, width, height);
        let before = debugger.screen();
        assert!(keys.is_empty() || !texts.iter().all(|text| before.contains(text)), "{keys} is not needed:\n{before}");
        debugger.press(keys);
        for text in texts {
            debugger.shows(text);
        }
    }
}

#[test]
fn panes() {
    snapshot("first", "");
    snapshot("zoomed", "⇧Tab z / v_perm Enter");
    let scratch = Scratch::new("", "");
    let code = std::fs::read_to_string(pack_bytes().beside("packed.s")).unwrap();
    let edited =
        scratch.write("edited.s", code.replace(PACK_SELECTOR, "0x4020606").replace("\ts_waitcnt vmcnt(0)\n", ""));
    snapshot("comparison", &format!("c a {edited} Enter"));
}

#[test]
fn windows() {
    snapshot("help", "?");
    snapshot("palette", ": bookm");
    snapshot("judges", "b");
    snapshot("comparisons", "c");
    snapshot("prompt", "M wrong Space byte");
    snapshot("bookmarks", "M wrong Space byte Enter '");
    snapshot("quit", "m q");
}

#[test]
fn views_beside_a_listing() {
    let session = session_on_faulty_tiles();
    snapshot_of(&session, "run", "p");
    snapshot_of(&session, "matrices", "p Tab / v_mfma Enter Esc Enter Tab");
    snapshot_of(&session, "memory", "p o o @ Enter ^u 64 Enter v v v");
    snapshot_of(&session, "graph", "^g →");
    snapshot_of(&session, "pressure", "P");
    snapshot_of(&session, "suspects", "B");
}

#[test]
fn diffs() {
    let kernel = pack_bytes();
    shows(&kernel, "", &["gfx1030 -O2 SelectionDAG  ✓ right", "┃@pack_bytes", "┌ GCN │ 3 VGPRs", "↓ steps on"]);
    shows(&kernel, "f lower-kernel-arguments Enter", &["│ +  %in.load = load ptr"]);
    shows(&kernel, "f load-store-vectorizer Enter Tab v z", &["┃ -  %in.load = load", "│ +  %"]);
    shows(&kernel, "a Home", &["┃ · "]);
    shows(
        &Kernel::data("mixed.ll", "-mcpu=gfx900"),
        "f early-cse Space @unnamed Enter",
        &["│ Early CSE in @unnamed", "│ ≈  "],
    );
}

#[test]
fn dags() {
    let kernel = pack_bytes();
    shows(&kernel, TO_COMBINE, &["rule performOrCombine › matchPERM", "change (or t", "AMDGPUISD::PERM"]);
    shows(&kernel, &format!("{TO_COMBINE} v"), &["─ before ─", "─ after ─", "┃PERM t", "┃or t", "◆ divergent"]);
    let to_glue = "f build Space %exit Enter Tab / callseq_end Enter Esc v -";
    shows(&Kernel::data("mixed.ll", "-mcpu=gfx900"), to_glue, &["┃callseq_end t", " ║ ", "depth 1"]);
}

#[test]
fn toggles_and_bisection() {
    let kernel = pack_bytes();
    shows(&kernel, &format!("{TO_COMBINE} Space"), &["SelectionDAG, 1 off", "off or", "┌ GCN │ +"]);
    shows(&kernel, &format!("{TO_COMBINE} X"), &["╭ Turn off", "opcode:or@pack_bytes", "pass:amdgpu-isel", "feature…"]);
    shows(&unsafe_folding(), "x", &["the cheapest cure first", "✓ no-ds-offset-folding", "fixes it", "no effect"]);
    shows(&kernel, "t gfx12", &["╭ Subtarget", "> gfx12", "│ gfx1201"]);
    shows(
        &kernel,
        "b h b g",
        &["GCN of this probe │ +", "Is this GCN good or bad?", "┃▾? amdgpu-isel", "g good  b bad"],
    );
    shows(
        &kernel,
        &format!("b a {PACK_SELECTOR} Enter"),
        &["Found: performOrCombine › matchPERM", "Esc end bisection"],
    );
    shows(&kernel, "c t gfx900 Enter", &["┏ Comparison │", "They part at", "gfx900 -O2", "Enter go to that step"]);
}

#[test]
fn following_and_finding() {
    let with_lines = Kernel::data("with-lines.ll", "-mcpu=gfx900");
    shows(&with_lines, "⇧Tab / v_mul Enter Esc Enter <", &["● scale.hip:4:20 → ", "V_MUL_LO_U32", "< back  > forward"]);
    shows(&pack_bytes(), "⇧Tab / v_perm Enter Enter Enter", &["╭ The trail", "PERM  performOrCombine › matchPERM"]);
    shows(&with_lines, "f", &["╭ Go to a step, rule or function", "scale(int*, int)  function"]);
    shows(&pack_bytes(), "# matchPERM", &["combines, by rule", "1  performOrCombine › matchPERM"]);
}

#[test]
fn a_failure() {
    shows(&unallocatable(), "", &["SelectionDAG  LLVM failed", "✗ amdgpu-isel", "┌ failed │", "in pass amdgpu-isel"]);
}
