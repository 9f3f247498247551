//! The assembly is llc's, byte for byte.

use std::process::Command;

use gcndbg_driver::Error;
use gcndbg_driver::protocol::Rejection;

use crate::fixtures::generated;
use crate::llvm22::examples;
use crate::support::{Kernel, Ran};

/// Asserts that the assembly is llc's, and returns whether there is any code in it.
#[track_caller]
fn compare_with_llc(kernel: &Kernel) -> bool {
    let expected = kernel.llc(&[]).done();
    assert!(kernel.gcndbg(&["asm"]).done() == expected, "{kernel:?}");
    assert!(kernel.gcndbg(&["asm", "--record"]).done() == expected, "recording changes {kernel:?}");
    gcndbg_passes::gcn::instructions(&expected).next().is_some()
}

#[track_caller]
fn check(kernel: &Kernel) {
    assert!(compare_with_llc(kernel), "there is no code in {kernel:?}");
}

#[test]
fn on_the_examples() {
    examples().iter().for_each(check);
}

#[test]
fn on_generated_kernels() {
    generated().iter().for_each(check);
}

#[test]
fn in_both_selectors_at_every_level() {
    for kernel in [Kernel::data("mixed.ll", "-mcpu=gfx90a"), Kernel::data("shader.ll", "-mcpu=gfx1100")] {
        for flags in (0..=3).flat_map(|level| [format!("-O{level}"), format!("-O{level} -global-isel")]) {
            check(&kernel.with(&flags));
        }
    }
}

#[test]
fn on_every_subtarget() {
    let without_subtarget = Kernel::data("mixed.ll", "").record();
    let Some(Err(Error::Rejected(Rejection::NoSubtarget { subtargets }))) = without_subtarget.result else { panic!() };
    assert!(
        ["tahiti", "gfx942", "gfx1201", "gfx11-generic"]
            .iter()
            .all(|name| subtargets.iter().any(|known| known == name))
    );
    for cpu in subtargets {
        // The generic subtargets exist only for HSA, which the oldest ones lack.
        let triple =
            if cpu.ends_with("generic") { "-mtriple=amdgcn-amd-amdhsa" } else { "-mtriple=amdgcn-mesa-mesa3d" };
        check(&Kernel::data("mixed.ll", &format!("{triple} -mcpu={cpu}")));
    }
}

#[test]
fn from_bitcode_and_after_the_middle_end() {
    let folder = tempfile::tempdir().unwrap();
    let bitcode = Kernel::new(folder.path().join("mixed.bc"), "-mcpu=gfx1030");
    let text = Kernel::data("mixed.ll", "-mcpu=gfx1030");
    for pipeline in ["default<O2>", "default<O3>", "function(sroa,instcombine)"] {
        let passes = format!("-passes={pipeline}");
        Ran::of(Command::new("opt-22").arg(&text.path).args([&passes, "-mcpu=gfx1030", "-o"]).arg(&bitcode.path))
            .done();
        check(&bitcode);
        // The digits that LLVM adds to a new block's name start over when a module is written and read again.
        let code = |assembly: String| {
            assembly.lines().map(|line| line.split("; %").next().unwrap().to_owned()).collect::<Vec<_>>()
        };
        assert!(
            code(text.gcndbg(&["asm", "--record", "--passes", pipeline]).done()) == code(bitcode.llc(&[]).done()),
            "{pipeline}"
        );
    }
}

#[test]
fn with_llvms_own_switches() {
    for flags in ["-debug-counter=dagcombine=0-40", "-opt-bisect-limit=30", "-mattr=-promote-alloca -enable-misched=0"]
    {
        let plain = Kernel::data("mixed.ll", "-mcpu=gfx900");
        let switched = Kernel::data("mixed.ll", "-mcpu=gfx900").with(flags);
        assert_ne!(switched.llc(&[]).done(), plain.llc(&[]).done());
        check(&switched);
    }
}

mod needs_corpus {
    use super::*;
    use crate::optional::corpus;
    use crate::tally::Tally;

    #[test]
    #[ignore = "needs the corpus"]
    fn on_the_corpus() {
        let tally = Tally::default();
        for kernel in corpus() {
            tally.add("files", if compare_with_llc(&kernel) { "with code" } else { "without code" });
        }
        insta::assert_snapshot!(tally.to_string());
    }
}
