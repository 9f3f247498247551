//! `gcndbg bisect`, with each judge.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::support::{Case, Kernel, PERM_COMBINE, Ran, Scratch, gcndbg, perm, text};

#[track_caller]
fn culprits(kernel: &Kernel, judge: &[&str]) -> Vec<String> {
    let ran = kernel.gcndbg(&[&["bisect", "--json"], judge].concat());
    let printed = ran.json();
    assert_eq!((ran.status, &printed["culprit"]), (0, &printed["culprits"][0]), "{ran:?}");
    printed["culprits"].as_array().unwrap().iter().map(|step| text(&step["id"]).to_owned()).collect()
}

#[test]
fn a_pattern_leads_to_the_labelled_combine() {
    for name in ["perm-ashr-sign-byte", "fdot2-runtime-lanes", "fneg-through-med3-nan", "legacy-min-zero-tie"] {
        let Case { kernel, facts } = Case::named(name);
        let culprit =
            kernel.gcndbg(&["bisect", "--json", "--bad-asm", text(&facts["bad_asm"])]).json()["culprit"].clone();
        assert_eq!(culprit["visit"], facts["culprit"]["visit"], "{name}: {culprit}");
    }
}

#[test]
fn whatever_is_named_cures_the_case() {
    for case in Case::all("wrong") {
        let ran = case.kernel.gcndbg(&["bisect", "--json", "--bad-asm", text(&case.facts["bad_asm"])]);
        let printed = ran.json();
        let skips = printed["culprits"].as_array().unwrap().iter().flat_map(|step| ["--skip", text(&step["id"])]);
        let assembly = case.kernel.gcndbg(&["asm"].into_iter().chain(skips).collect::<Vec<_>>()).done();
        assert_eq!(
            (ran.status, case.is_bad(&assembly)),
            if printed["culprit"].is_null() { (125, true) } else { (0, false) },
            "{ran:?}"
        );
    }
}

#[test]
fn a_command_leads_to_a_pass_and_judges_twice_only_what_the_answer_rests_on() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("judged");
    let judge = format!("cksum < {{asm}} >> {}; ! grep -q _sdwa {{asm}}", log.display());
    assert_eq!(
        culprits(&Case::named("sdwa-ashr16-then-zext").kernel, &["--run", &judge]),
        ["@sdwa_ashr16_then_zext/si-peephole-sdwa"]
    );
    let log = std::fs::read_to_string(log).unwrap();
    // They are the bad code, the cured code, and the cuts on either side of the pass.
    assert_eq!(log.lines().collect::<std::collections::BTreeSet<_>>().len() + 4, log.lines().count());
}

#[test]
fn each_cut_gives_the_code_that_llcs_own_limits_give() {
    let (folder, kernel) = (tempfile::tempdir().unwrap(), perm().kernel);
    let judge = format!("cp {{asm}} $(mktemp -p {}); ! grep -q 0x4010606 {{asm}}", folder.path().display());
    assert_eq!(culprits(&kernel, &["--run", &judge]), [PERM_COMBINE]);

    // Instruction selection is the 21st optional pass here.
    let limits = (0..=21).map(|limit| format!("-opt-bisect-limit={limit}"));
    let counters = (1..45).map(|last| format!("-opt-bisect-limit=21 -debug-counter=dagcombine=0-{last}"));
    let mut stock: Vec<_> =
        limits.chain(counters).chain([String::new()]).map(|flags| kernel.with(&flags).llc(&[]).done()).collect();
    stock.push(kernel.gcndbg(&["asm", "--skip", PERM_COMBINE]).done());
    let probes: Vec<_> = std::fs::read_dir(folder.path())
        .unwrap()
        .map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    assert!(probes.len() > 5 && probes.iter().all(|probe| stock.contains(probe)));
}

#[test]
fn a_command_gets_an_object_and_a_code_object() {
    let judge = "llvm-readelf-22 -h {hsaco} | grep -q DYN || exit 125; ! llvm-objdump-22 -d {obj} | grep -q 0x4010606";
    assert_eq!(culprits(&perm().kernel, &["--run", judge]), [PERM_COMBINE]);
}

#[test]
fn only_the_combines_of_the_function_at_fault_are_searched() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = Kernel::new(folder.path().join("both.ll"), "-mcpu=gfx1030");
    let read = |kernel: Kernel| std::fs::read_to_string(kernel.path).unwrap();
    std::fs::write(
        &kernel.path,
        read(Kernel::data("mixed.ll", "")) + &read(perm().kernel).replace("target triple", ";"),
    )
    .unwrap();
    let ran = kernel.gcndbg(&["bisect", "--bad-asm", "0x4010606"]);
    assert!(ran.out.contains(PERM_COMBINE) && ran.err.contains(" 15 combines left"), "{ran:?}");
}

#[test]
fn a_crash_leads_to_the_pass_that_crashes() {
    assert_eq!(
        culprits(&Case::named("crash-sdwa-or-of-ballot").kernel, &["--crash"]),
        ["@crash_sdwa_or_of_ballot/si-peephole-sdwa"]
    );
}

#[test]
fn a_person_can_judge_on_standard_input() {
    let mut child = perm()
        .kernel
        .command(&["bisect", "--ask"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if let Some(path) = line.strip_prefix("Is ").and_then(|rest| rest.split(' ').next()) {
            let answer = if std::fs::read_to_string(path).unwrap().contains("0x4010606") { "bad" } else { "g" };
            writeln!(child.stdin.as_ref().unwrap(), "{answer}").unwrap();
        }
    }
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(printed.contains(&format!("off:\n  {PERM_COMBINE}  performOrCombine › matchPERM\n")), "{printed}");
}

#[test]
fn the_exit_status_says_when_there_is_no_culprit() {
    let crash = Case::named("crash-ubfe-i64").kernel;
    let without = [
        (perm().kernel, &["--run", "true"][..], 1),
        (perm().kernel, &["--crash"], 1),
        (perm().kernel, &["--run", "exit 125"], 125),
        (perm().kernel, &["--bad-asm", "s_endpgm"], 125),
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
    let kernel = perm().kernel;
    kernel.gcndbg(&["bisect", "--crash", "--seed", "1"]).refused("for the built-in judge");
    kernel.gcndbg(&["bisect", "--bad-asm", "v_("]).refused("no regular expression");
    kernel.gcndbg(&["bisect", "--run", "./no-such-judge {asm}"]).refused("could not be started");
    kernel.gcndbg(&["bisect", "--crash", "--run", "true"]).refused("cannot be used with");
}

/// Asserts that the culprits cure the kernel, that each is needed, and that stock LLVM gives both codes. Returns them.
#[track_caller]
fn cured_by(kernel: &Kernel, options: &[&str]) -> Vec<serde_json::Value> {
    let printed = kernel.gcndbg(&[&["bisect", "--json"], options].concat()).json();
    let steps = printed["culprits"].as_array().unwrap();
    let without = |command, kept: usize| {
        let skips = steps
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != kept)
            .flat_map(|(_, step)| ["--skip", text(&step["id"])]);
        kernel.gcndbg(
            &[command]
                .into_iter()
                .chain(skips)
                .chain(if command == "check" { options } else { &[] }.iter().copied())
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(without("check", usize::MAX).status, 0, "{kernel:?}: {printed}");
    assert!((0..steps.len()).all(|kept| without("check", kept).status == 1), "{printed}");
    let code = |assembly: String| gcndbg_passes::gcn::code(&assembly);
    for (side, ours) in [("bad", kernel.gcndbg(&["asm"])), ("good", without("asm", usize::MAX))] {
        let stock = Ran::of(Command::new("sh").args(["-c", text(&printed["llc"][side])]));
        if kernel.flags.iter().any(|flag| flag.starts_with("-passes")) {
            assert_eq!(code(stock.out), code(ours.out), "{printed}");
        } else {
            assert_eq!(stock.out, ours.out, "{printed}");
        }
    }
    steps.clone()
}

#[test]
fn each_case_that_a_counter_or_limit_hides_is_cured_and_reproduced() {
    let cases = Case::all("wrong").into_iter().filter(|case| case.facts["goes_away_with"].to_string().contains('='));
    let counts: Vec<_> =
        cases.map(|case| cured_by(&case.kernel, &["--launch", &case.kernel.beside("launch.toml")]).len()).collect();
    assert!(counts.len() == 9 && counts.iter().any(|&count| count > 1), "{counts:?}");
    assert_eq!(cured_by(&Case::named("gisel-empty-clamp-range").kernel, &[])[0]["kind"], "gisel-combine");
    cured_by(&Case::named("crash-sdwa-or-of-ballot").kernel, &[]);
    assert_eq!(
        cured_by(&Case::named("wave-sum-of-constant").kernel.with("-passes=early-cse,dce"), &[])[0]["id"],
        "@wave_sum_of_constant/opt.early-cse"
    );
}

#[test]
fn a_kernel_with_two_faults_yields_both() {
    let body = |name| {
        let module = std::fs::read_to_string(Case::named(name).kernel.path).unwrap();
        module.split_once("%out) {").unwrap().1.split_once("ret void").unwrap().0.to_owned()
    };
    let second = body("sdwa-ashr16-then-zext").replace('%', "%second.").replace("entry:", "");
    let parameters =
        ["in", "out", "second.in", "second.out"].map(|name| format!("ptr addrspace(1) noalias %{name}")).join(", ");
    let scratch = Scratch::new(
        &format!("define amdgpu_kernel void @k({parameters}) {{{}{second}ret void\n}}", body("perm-ashr-sign-byte")),
        "-mcpu=gfx900",
    );
    let found = serde_json::to_string(&cured_by(&scratch.kernel, &[])).unwrap();
    assert!(found.contains("matchPERM") && found.contains("si-peephole-sdwa"), "{found}");
}

#[test]
fn what_no_stock_flag_can_do_is_said() {
    let ran = perm().kernel.gcndbg(&["bisect", "--with", "strip-range"]);
    assert!(ran.done().contains("The good code: no stock flags can"));
    assert!(perm().kernel.gcndbg(&["bisect", "--bad-asm", "s_endpgm"]).out.contains("gcndbg blame"));
}

#[test]
fn a_judge_that_changes_its_mind_is_noticed() {
    let scratch = Scratch::new("", "");
    let log = scratch.write("judged", "");
    let bad_only_once = format!(
        "grep -q \"$(cksum < {{asm}})\" {log} && exit 0; cksum < {{asm}} >> {log}; ! grep -q 0x4010606 {{asm}}"
    );
    let ran = perm().kernel.gcndbg(&["bisect", "--run", &bad_only_once]);
    assert!(ran.status == 125 && ran.out.contains("flaky"), "{ran:?}");
}

#[test]
fn an_interrupted_bisection_goes_on_from_its_marks_whatever_its_files_are_called() {
    let scratch = Scratch::new("", "");
    let (log, folder) = (scratch.write("judged", ""), scratch.kernel.beside("it's a \"$folder\""));
    std::fs::create_dir(&folder).unwrap();
    let judge = format!(
        "cksum < '{{asm}}' >> {log}; [ $(wc -l < {log}) = 4 ] && kill -INT $PPID && sleep 1000; ! grep -q 0x4010606 \"{{asm}}\""
    );
    let ran = Ran::of(perm().kernel.command(&["bisect", "--run", &judge]).current_dir(&folder).env("TMPDIR", &folder));
    assert!(ran.status == 130 && ran.err.contains("gcndbg bisect kernel.rescued.gcndbg"), "{ran:?}");
    let saved = format!("{folder}/kernel.rescued.gcndbg");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);

    gcndbg(&["bisect", &saved]).refused("--trust");
    assert!(gcndbg(&["bisect", &saved, "--trust"]).done().contains(PERM_COMBINE));
    let log = std::fs::read_to_string(log).unwrap();
    // Judged twice are the probe that was cut short, the bad and the cured code, and the cuts around the pass and the combine.
    assert_eq!(log.lines().collect::<std::collections::BTreeSet<_>>().len() + 7, log.lines().count());
}
