//! Whole screens and reports, with LLVM 22's passes, node numbers and registers in them.

use crate::fixtures::{PACK_COMBINE, pack_bytes};
use crate::in_memory::Debugger;
use crate::support::Kernel;

fn pin_screen(name: &str, debugger: &mut Debugger, keys: &str) {
    insta::assert_snapshot!(name, debugger.press(keys).screen());
}

#[test]
fn dags() {
    pin_screen("combine", &mut Debugger::open(&pack_bytes(), 200, 50), "f matchPERM Enter");
    let to_glue = "f build Space %exit Enter Tab / callseq_end Enter Esc v -";
    pin_screen("graph-with-glue", &mut Debugger::open(&Kernel::data("mixed.ll", "-mcpu=gfx900"), 200, 50), to_glue);
}

#[test]
fn diffs() {
    pin_screen("side-by-side", &mut Debugger::open(&pack_bytes(), 200, 50), "f si-shrink Enter Tab v z");
    let mixed = Kernel::data("mixed.ll", "-mcpu=gfx900");
    pin_screen("renumbered-diff", &mut Debugger::open(&mixed, 80, 24), "f early-cse Space @unnamed Enter");
}

#[test]
fn bisection_and_blame() {
    pin_screen("probe", &mut Debugger::open(&pack_bytes(), 80, 24), "b h b g");
    pin_screen("blamed", &mut Debugger::on_the_broken_promise(200, 50), "B");
}

#[test]
fn commands() {
    let shown = pack_bytes().gcndbg(&["show", "--step", PACK_COMBINE]).done();
    insta::assert_snapshot!("show", shown.split("The DAG after").next().unwrap());
    let compared = pack_bytes().gcndbg(&["compare", "--against", &format!("--skip {PACK_COMBINE}")]).done();
    insta::assert_snapshot!("compare", compared);
}
