//! `gcndbg bisect`, with each judge.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::fixtures::{PACK_COMBINE, PACK_SELECTOR, SDWA_PASS, high_half, pack_bytes, unallocatable};
use crate::support::{Kernel, Ran, Scratch, gcndbg, text};

#[track_caller]
pub fn culprits(kernel: &Kernel, judge: &[&str]) -> Vec<String> {
    let ran = kernel.gcndbg(&[&["bisect", "--json"], judge].concat());
    let printed = ran.json();
    assert_eq!((ran.status, &printed["culprit"]), (0, &printed["culprits"][0]), "{ran:?}");
    printed["culprits"].as_array().unwrap().iter().map(|step| text(&step["id"]).to_owned()).collect()
}

#[test]
fn a_command_leads_to_a_pass_and_judges_twice_only_what_the_answer_rests_on() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("judged");
    let judge = format!("cksum < {{asm}} >> {}; ! grep -q _sdwa {{asm}}", log.display());
    assert_eq!(culprits(&high_half(), &["--run", &judge]), [SDWA_PASS]);
    let log = std::fs::read_to_string(log).unwrap();
    // They are the bad code, the cured code, and the cuts on either side of the pass.
    assert_eq!(log.lines().collect::<std::collections::BTreeSet<_>>().len() + 4, log.lines().count());
}

#[test]
fn each_cut_gives_the_code_that_llcs_own_limits_give() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = pack_bytes();
    let judge = format!("cp {{asm}} $(mktemp -p {}); ! grep -q {PACK_SELECTOR} {{asm}}", folder.path().display());
    assert_eq!(culprits(&kernel, &["--run", &judge]), [PACK_COMBINE]);

    let optional_passes = kernel.llc(&["-opt-bisect-limit=-1"]).err;
    let selection = 1 + optional_passes.lines().position(|line| line.contains(" amdgpu-isel ")).unwrap();
    let limits = (0..=selection).map(|limit| format!("-opt-bisect-limit={limit}"));
    let counters = (1..45).map(|last| format!("-opt-bisect-limit={selection} -debug-counter=dagcombine=0-{last}"));
    let mut stock: Vec<_> =
        limits.chain(counters).chain([String::new()]).map(|flags| kernel.with(&flags).llc(&[]).done()).collect();
    stock.push(kernel.gcndbg(&["asm", "--skip", PACK_COMBINE]).done());
    let probes: Vec<_> = std::fs::read_dir(folder.path())
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert!(probes.len() > 5 && probes.iter().all(|probe| stock.contains(probe)));
}

#[test]
fn a_command_gets_an_object_and_a_code_object() {
    let judge = &format!(
        "llvm-readelf-22 -h {{hsaco}} | grep -q DYN || exit 125; ! llvm-objdump-22 -d {{obj}} | grep -q {PACK_SELECTOR}"
    );
    assert_eq!(culprits(&pack_bytes(), &["--run", judge]), [PACK_COMBINE]);
}

#[test]
fn only_the_combines_of_the_function_at_fault_are_searched() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = Kernel::new(folder.path().join("both.ll"), "-mcpu=gfx1030");
    let read = |kernel: Kernel| std::fs::read_to_string(kernel.path).unwrap();
    std::fs::write(
        &kernel.path,
        read(Kernel::data("mixed.ll", "")) + &read(pack_bytes()).replace("target triple", ";"),
    )
    .unwrap();
    let suspects = |kernel: &Kernel| {
        let ran = kernel.gcndbg(&["bisect", "--bad-asm", PACK_SELECTOR]);
        assert!(ran.out.contains(PACK_COMBINE), "{ran:?}");
        let (before, _) = ran.err.split_once(" combines left").unwrap();
        before.rsplit(' ').next().unwrap().parse::<usize>().unwrap()
    };
    assert_eq!(suspects(&kernel), suspects(&pack_bytes()));
}

#[test]
fn a_person_can_judge_on_standard_input() {
    let mut child = pack_bytes()
        .command(&["bisect", "--ask"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if let Some(path) = line.strip_prefix("Is ").and_then(|rest| rest.split(' ').next()) {
            let answer = if std::fs::read_to_string(path).unwrap().contains(PACK_SELECTOR) { "bad" } else { "g" };
            writeln!(child.stdin.as_ref().unwrap(), "{answer}").unwrap();
        }
    }
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(printed.contains(&format!("off:\n  {PACK_COMBINE}  performOrCombine › matchPERM\n")), "{printed}");
}

#[test]
fn the_exit_status_says_when_there_is_no_culprit() {
    let crash = unallocatable();
    let without = [
        (pack_bytes(), &["--run", "true"][..], 1),
        (pack_bytes(), &["--crash"], 1),
        (pack_bytes(), &["--run", "exit 125"], 125),
        (pack_bytes(), &["--bad-asm", "s_endpgm"], 125),
        (crash.clone(), &["--crash"], 125),
        (crash, &["--bad-asm", "v_"], 125),
    ];
    for (kernel, judge, status) in without {
        let ran = kernel.gcndbg(&[&["bisect", "--json"], judge].concat());
        let printed = ran.json();
        assert!(
            ran.status == status && printed["culprit"].is_null() && printed["culprits"] == serde_json::json!([]),
            "{judge:?}: {ran:?}"
        );
    }
}

#[test]
fn a_judge_that_cannot_work_is_refused() {
    let kernel = pack_bytes();
    kernel.gcndbg(&["bisect", "--crash", "--seed", "1"]).refused("for the built-in judge");
    kernel.gcndbg(&["bisect", "--bad-asm", "v_("]).refused("no regular expression");
    kernel.gcndbg(&["bisect", "--run", "./no-such-judge {asm}"]).refused("could not be started");
    kernel.gcndbg(&["bisect", "--crash", "--run", "true"]).refused("cannot be used with");
}

#[test]
fn what_no_stock_flag_can_do_is_said() {
    let ran = pack_bytes().gcndbg(&["bisect", "--with", "strip-range", "--bad-asm", PACK_SELECTOR]);
    assert!(ran.done().contains("The good code: no stock flags can"));
    assert!(pack_bytes().gcndbg(&["bisect", "--bad-asm", "s_endpgm"]).out.contains("gcndbg blame"));
}

#[test]
fn a_judge_that_changes_its_mind_is_noticed() {
    let scratch = Scratch::new("", "");
    let log = scratch.write("judged", "");
    let bad_only_once = format!(
        "grep -q \"$(cksum < {{asm}})\" {log} && exit 0; cksum < {{asm}} >> {log}; ! grep -q {PACK_SELECTOR} {{asm}}"
    );
    let ran = pack_bytes().gcndbg(&["bisect", "--run", &bad_only_once]);
    assert!(ran.status == 125 && ran.out.contains("flaky"), "{ran:?}");
}

#[test]
fn an_interrupted_bisection_goes_on_from_its_marks_whatever_its_files_are_called() {
    let scratch = Scratch::new("", "");
    let log = scratch.write("judged", "");
    let folder = scratch.kernel.beside("it's a \"$folder\"");
    std::fs::create_dir(&folder).unwrap();
    let judge = format!(
        "cksum < '{{asm}}' >> {log}; [ $(wc -l < {log}) = 4 ] && kill -INT $PPID && sleep 1000; ! grep -q {PACK_SELECTOR} \"{{asm}}\""
    );
    let ran = Ran::of(pack_bytes().command(&["bisect", "--run", &judge]).current_dir(&folder).env("TMPDIR", &folder));
    assert!(ran.status == 130 && ran.err.contains("gcndbg bisect kernel.rescued.gcndbg"), "{ran:?}");
    let saved = format!("{folder}/kernel.rescued.gcndbg");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);

    gcndbg(&["bisect", &saved]).refused("--trust");
    assert!(gcndbg(&["bisect", &saved, "--trust"]).done().contains(PACK_COMBINE));
    let log = std::fs::read_to_string(log).unwrap();
    // Judged twice are the probe that was cut short, the bad and the cured code, and the cuts around the pass and the
    // combine.
    assert_eq!(log.lines().collect::<std::collections::BTreeSet<_>>().len() + 7, log.lines().count());
}
