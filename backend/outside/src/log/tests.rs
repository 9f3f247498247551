//! The reader against short logs.

use super::*;

fn passes(writer: Writer, text: &str) -> Vec<PassRun> {
    let functions = ["k".into()];
    let mut log = Log::new(writer, &functions);
    let mut passes = Vec::new();
    let mut start = 0;
    for line in text.lines() {
        let end = start + line.len() as u64 + 1;
        log.read(line, start..end, &mut passes);
        start = end;
    }
    let last = log.finish(&mut passes);
    passes.extend(last);
    passes
}

#[test]
fn each_pass_gets_its_own_gate_claim_and_dump() {
    let passes = passes(
        Writer::Llc,
        "[2025-01-01 10:00:00.0] 0x55d0   Executing Pass 'Early CSE' on Function 'k'...
BISECT: running pass (7) early-cse on function (k)
[2025-01-01 10:00:00.1] 0x55d0   Made Modification 'Early CSE' on Function 'k'...
[2025-01-01 10:00:00.2] 0x55d0   Executing Pass 'Print Function IR' on Function 'k'...
*** IR Dump After Early CSE (early-cse) ***
  ret void
[2025-01-01 10:00:00.3] 0x55d0   Executing Pass 'Early CSE' on Function 'k'...
BISECT: NOT running pass (8) early-cse on function (k)",
    );
    let [first, second] = &passes[..] else { panic!("{passes:?}") };
    let facts =
        |pass: &PassRun| (pass.key.earlier, pass.gate.map(|gate| (gate.number, gate.has_run)), pass.claims_change);
    assert_eq!(facts(first), (0, Some((7, true)), Some(true)));
    assert_eq!(facts(second), (1, Some((8, false)), Some(false)));
    assert_eq!(first.dump.as_ref().unwrap().text.trim(), "ret void");
    assert!(second.dump.is_none());
}

#[test]
fn a_given_log_names_its_functions_in_banners_and_dumps() {
    let text = "; *** IR Dump After SROAPass on k ***
define void @k() {
}
warning: this is no IR
; *** IR Dump After LICMPass on for.body ***

; Loop:
for.body:
*** IR Dump Before Code sinking (sink) ***
*** IR Dump After Graph (graph) ***define void @f() {
}
# *** IR Dump After Machine Sinking (machine-sink) ***:
# Machine code for function a:b: IsSSA
# End machine code for function a:b.
k:
";
    let passes = passes(Writer::Unknown, text);
    let facts: Vec<_> = passes
        .iter()
        .map(|pass| (pass.name.as_deref().unwrap(), pass.key.function.as_deref().unwrap(), pass.is_of_middle_end))
        .collect();
    assert_eq!(
        facts,
        [("SROAPass", "k", true), ("LICMPass", "k", true), ("graph", "f", false), ("machine-sink", "a:b", false)]
    );
    for dump in passes.iter().map(|pass| pass.dump.as_ref().unwrap()) {
        assert_eq!(text[dump.span.start as usize..dump.span.end as usize].trim(), dump.text.trim());
        assert!(!dump.text.contains("warning") && !dump.text.ends_with("k:\n"));
    }
}
