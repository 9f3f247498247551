//! Each screen, at the smallest size that is supported and at a large one.

use crate::in_memory::Debugger;
use crate::support::{Case, Kernel, perm};

fn snapshot(name: &str, kernel: &Kernel, keys: &str) {
    for (width, height) in [(80, 24), (200, 50)] {
        let screen = Debugger::open(kernel, width, height).press(keys).screen();
        insta::assert_snapshot!(format!("{name}-{width}x{height}"), screen);
    }
}

const TO_COMBINE: &str = "f matchPERM Enter";

#[test]
fn diffs() {
    snapshot("first", &perm().kernel, "");
    snapshot("renumbered-diff", &Kernel::data("mixed.ll", "-mcpu=gfx900"), "f early-cse Space @unnamed Enter");
    snapshot("side-by-side", &perm().kernel, "f si-shrink Enter Tab v z");
    snapshot("unchanged-steps", &perm().kernel, "a ↓");
}

#[test]
fn dags() {
    snapshot("combine", &perm().kernel, TO_COMBINE);
    snapshot("graph", &perm().kernel, &format!("{TO_COMBINE} v"));
    snapshot(
        "graph-with-glue",
        &Kernel::data("mixed.ll", "-mcpu=gfx900"),
        "f build Space %exit Enter Tab / callseq_end Enter Esc v -",
    );
}

#[test]
fn toggles_and_bisection() {
    snapshot("turned-off", &perm().kernel, &format!("{TO_COMBINE} Space"));
    snapshot("widths", &perm().kernel, &format!("{TO_COMBINE} X"));
    snapshot("workarounds", &perm().kernel, "x");
    snapshot("subtargets", &perm().kernel, "t gfx12");
    snapshot("judges", &perm().kernel, "b");
    snapshot("probe", &perm().kernel, "b h b g");
    snapshot("culprit", &perm().kernel, "b a 0x4010606 Enter");
    snapshot("comparison", &perm().kernel, "c t gfx900 Enter");
}

#[test]
fn following_and_finding() {
    snapshot("following", &Kernel::data("with-lines.ll", "-mcpu=gfx900"), "⇧Tab / v_mul Enter Esc Enter <");
    snapshot("trail", &perm().kernel, "⇧Tab / v_perm Enter Enter Enter");
    snapshot("finder", &Kernel::data("with-lines.ll", "-mcpu=gfx900"), "f");
    snapshot("counts", &perm().kernel, "#");
    snapshot("bookmarks", &perm().kernel, &format!("m {TO_COMBINE} M wrong Space byte Enter '"));
}

#[test]
fn windows_and_failures() {
    snapshot("help", &perm().kernel, "?");
    snapshot("palette", &perm().kernel, ": bookm");
    snapshot("quit", &perm().kernel, "m q");
    snapshot("crash", &Case::named("crash-strict-trunc-to-bfloat").kernel, "Esc");
}
