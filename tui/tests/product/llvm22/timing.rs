//! The faults of timing that LLVM 22 has.

use crate::report::read;
use crate::support::{Kernel, Scratch, text};

/// Each kernel of `tests/data/timing`, with its subtarget, the kind of its finding and the pass that is to blame.
const FAULTS: [(&str, &str, &str, &str); 5] = [
    ("store-at-loop-end", "gfx942", "wait", "si-insert-waitcnts"),
    ("write-back", "gfx942", "wait", "si-insert-waitcnts"),
    ("load-after-acquire", "gfx90a", "cache", "si-memory-legalizer"),
    ("wide-store", "gfx942", "hazard", "post-RA-hazard-rec"),
    ("two-mfmas", "gfx950", "hazard", "post-RA-hazard-rec"),
];

fn kernel(name: &str, cpu: &str) -> Kernel {
    Kernel::data(&format!("timing/{name}.ll"), &format!("-mcpu={cpu}"))
}

#[test]
fn each_is_found_and_blamed_in_the_linked_llvm_and_from_outside() {
    for (name, cpu, kind, pass) in FAULTS {
        let report = kernel(name, cpu).gcndbg(&["check", "--json"]).json();
        assert_eq!((text(&report["verdict"]), text(&report["findings"][0]["kind"])), ("wrong", kind), "{name}");
        for compiler in [&[][..], &["--llc", "llc-22"]] {
            let blame = kernel(name, cpu).gcndbg(&[&["blame"], compiler].concat()).out;
            assert!(blame.lines().next().unwrap().contains(pass), "{name} {compiler:?}: {blame}");
        }
    }
}

#[test]
fn padding_cures_a_hazard() {
    let cured = kernel("wide-store", "gfx942").gcndbg(&["check", "--with", "pad-with-long-nops"]);
    assert!(cured.out.starts_with("right"), "{cured:?}");
}

#[test]
fn a_hazard_is_reported() {
    let scratch = Scratch::new("", "");
    let folder = scratch.kernel.beside("report");
    kernel("wide-store", "gfx942").gcndbg(&["report", "--no-reduce", "-o", &folder]).done();
    let issue = read(&folder, "issue.md");
    assert!(issue.contains("post-RA-hazard-rec") && issue.contains("wait state"), "{issue}");
}

mod needs_triton {
    use super::*;
    use crate::optional::triton;

    #[test]
    #[ignore = "needs Triton"]
    fn llvm_24_has_fixed_three() {
        for name in ["store-at-loop-end", "write-back", "wide-store"] {
            let report = kernel(name, "gfx942").gcndbg(&["check", "--llc", triton().to_str().unwrap()]);
            assert!(report.out.starts_with("right"), "{name}: {report:?}");
        }
    }
}
