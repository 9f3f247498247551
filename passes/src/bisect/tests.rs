//! The search against simulated compilers.

use std::convert::Infallible;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PASSES: usize = 40;
const SELECTION: usize = 10;

/// Passes `p0`…, of which `p10` holds the combines `c0`…. The judge sees which steps ran.
struct Simulated<J> {
    steps: Vec<Candidate>,
    judge: J,
    probes: usize,
}

fn run(combines: usize, judge: impl Fn(&BTreeSet<&str>) -> Verdict) -> (Finding, usize) {
    let pass = |number| (format!("p{number}"), if number == SELECTION { Role::PassWithCombines } else { Role::Pass });
    let inside = (0..combines).map(|number| (format!("c{number}"), Role::Combine));
    let steps = (0..=SELECTION).map(pass).chain(inside).chain((SELECTION + 1..PASSES).map(pass));
    let steps = steps.zip(0..).map(|((id, role), tick)| Candidate { id, tick: Tick(tick), role }).collect();
    let mut oracle = Simulated { steps, judge, probes: 0 };
    let Ok(finding) = search(&mut oracle, &BTreeSet::new());
    (finding, oracle.probes)
}

impl<J: Fn(&BTreeSet<&str>) -> Verdict> Oracle for Simulated<J> {
    type Stop = Infallible;

    fn candidates(&mut self, skips: &BTreeSet<String>) -> Result<Vec<Candidate>, Infallible> {
        Ok(self.steps.iter().filter(|step| !skips.contains(&step.id)).cloned().collect())
    }

    fn verdict(&mut self, toggles: &Toggles) -> Result<Verdict, Infallible> {
        self.probes += 1;
        let pass_runs = |step: &Candidate| !toggles.skips.contains(&step.id) && !toggles.passes_are_off_at(step.tick);
        let runs = |step: &&Candidate| match step.role {
            Role::Combine => {
                pass_runs(&self.steps[SELECTION])
                    && !toggles.skips.contains(&step.id)
                    && !toggles.combines_are_off_at(step.tick)
            }
            _ => pass_runs(step),
        };
        Ok((self.judge)(&self.steps.iter().filter(runs).map(|step| step.id.as_str()).collect()))
    }

    fn narrowed(&mut self, _: &[Candidate]) {}
}

fn bad_if(condition: bool) -> Verdict {
    if condition { Verdict::Bad } else { Verdict::Good }
}

fn culprits(ids: &[&str]) -> Finding {
    Finding::Culprits(ids.iter().map(ToString::to_string).collect())
}

#[test]
fn both_ends_are_checked_first() {
    assert_eq!(run(50, |_| Verdict::Good), (Finding::NothingWrong, 1));
    assert_eq!(run(50, |_| Verdict::Unknown), (Finding::CannotJudge, 1));
    assert_eq!(run(50, |_| Verdict::Bad), (Finding::NotOptional, 3));
}

#[test]
fn selection_is_the_answer_when_no_combine_is() {
    assert_eq!(run(50, |ran| bad_if(ran.contains("p10"))).0, culprits(&["p10"]));
}

#[test]
fn a_combine_is_preferred_to_passes_that_only_make_its_fault_visible() {
    let judge = |ran: &BTreeSet<&str>| bad_if(ran.contains("c7") && (ran.contains("p20") || ran.contains("p25")));
    assert_eq!(run(50, judge).0, culprits(&["c7"]));
}

#[test]
fn a_step_whose_skipping_cannot_be_judged_is_not_named() {
    let judge = |ran: &BTreeSet<&str>| match (ran.contains("p20"), ran.contains("p30")) {
        (false, true) => Verdict::Unknown,
        (faulty, _) => bad_if(faulty),
    };
    assert_eq!(run(5, judge).0, Finding::Range { first: "p20".into(), last: "p20".into() });
}

fn any_step() -> impl Strategy<Value = String> {
    let pass = (0..PASSES).prop_filter("selection holds combines", |&number| number != SELECTION);
    prop_oneof![pass.prop_map(|number| format!("p{number}")), (0..500).prop_map(|number| format!("c{number}"))]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_culprit_takes_a_logarithmic_number_of_probes(culprit in any_step()) {
        let (finding, probes) = run(500, |ran| bad_if(ran.contains(culprit.as_str())));
        prop_assert_eq!(finding, culprits(&[&culprit]));
        prop_assert!(probes <= if culprit.starts_with('p') { 10 } else { 15 }, "{probes} probes");
    }

    #[test]
    fn independent_faults_are_all_found(faulty in prop::collection::btree_set(any_step(), 1..4)) {
        let (finding, _) = run(500, |ran| bad_if(faulty.iter().any(|id| ran.contains(id.as_str()))));
        let Finding::Culprits(found) = finding else { panic!("{finding:?}") };
        prop_assert_eq!(found.into_iter().collect::<BTreeSet<_>>(), faulty);
    }

    #[test]
    fn probes_that_cannot_be_judged_never_lead_to_a_wrong_step(culprit in 0..500usize, from in 0..500usize, length in 1..60usize) {
        let id = format!("c{culprit}");
        let (finding, probes) = run(500, |ran| {
            let combines = ran.iter().filter(|id| id.starts_with('c')).count();
            let crashes = combines > 0 && combines < 499 && (from..from + length).contains(&combines);
            if crashes { Verdict::Unknown } else { bad_if(ran.contains(id.as_str())) }
        });
        // Where the combine cannot be told, the pass that holds it is still a cure.
        let hidden = (from.saturating_sub(1)..from + length).contains(&culprit);
        prop_assert!(finding == culprits(&[&id]) || hidden && finding == culprits(&["p10"]), "{finding:?}");
        prop_assert!(probes <= 45, "{probes} probes");
    }
}
