//! The search against simulated compilers.

use std::convert::Infallible;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PASSES: usize = 40;
const SELECTION: usize = 10;

/// Passes `p0`…, of which `p10` holds the combines `c0`…. With `p10` off, every tenth combine still runs, as some do at
/// -O0. The judge sees which steps ran.
struct Simulated<J> {
    steps: Vec<Candidate>,
    judge: J,
    probes: usize,
}

fn run(combines: usize, judge: impl Fn(&BTreeSet<&str>) -> Verdict) -> (Finding, usize) {
    let pass = |number| (format!("p{number}"), if number == SELECTION { Role::PassWithCombines } else { Role::Pass });
    let inside = (0..combines).map(|number| (format!("c{number}"), Role::Combine));
    let steps = (0..=SELECTION).map(pass).chain(inside).chain((SELECTION + 1..PASSES).map(pass));
    let steps =
        steps.zip(0..).map(|((id, role), tick)| Candidate { id, tick: Tick(tick), role, function: None }).collect();
    let mut oracle = Simulated { steps, judge, probes: 0 };
    let Ok(finding) = search(&mut oracle, &BTreeSet::new());
    (finding, oracle.probes)
}

impl<J> Simulated<J> {
    fn runs(&self, step: &Candidate, toggles: &Toggles) -> bool {
        !toggles.skips.contains(&step.id)
            && match step.role {
                Role::Combine => {
                    (self.runs(&self.steps[SELECTION], toggles) || step.id.ends_with('0'))
                        && !toggles.combines_are_off_at(step.tick)
                }
                _ => !toggles.passes_are_off_at(step.tick),
            }
    }
}

impl<J: Fn(&BTreeSet<&str>) -> Verdict> Oracle for Simulated<J> {
    type Stop = Infallible;

    fn candidates(&mut self, toggles: &Toggles) -> Result<Vec<Candidate>, Infallible> {
        Ok(self.steps.iter().filter(|step| self.runs(step, toggles)).cloned().collect())
    }

    fn verdict(&mut self, toggles: &Toggles) -> Result<Verdict, Infallible> {
        self.probes += 1;
        Ok((self.judge)(
            &self.steps.iter().filter(|step| self.runs(step, toggles)).map(|step| step.id.as_str()).collect(),
        ))
    }

    fn verdict_again(&mut self, toggles: &Toggles) -> Result<Verdict, Infallible> {
        let verdict = self.verdict(toggles);
        self.probes -= 1;
        verdict
    }

    fn foresee(&mut self, _: impl Iterator<Item = Toggles>) {}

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
    assert_eq!(run(50, |_| Verdict::Bad), (Finding::NotOptional, 4));
}

#[test]
fn one_false_verdict_never_changes_the_answer() {
    let is_bad = |ran: &BTreeSet<&str>| ran.contains("c7") && ran.contains("p20");
    let (truth, probes) = run(50, |ran| bad_if(is_bad(ran)));
    for lie in 0..probes {
        let asked = std::cell::Cell::new(0);
        let (finding, _) = run(50, |ran| bad_if(is_bad(ran) != (asked.replace(asked.get() + 1) == lie)));
        let cannot_tell = !matches!(finding, Finding::Culprits(_) | Finding::NothingWrong);
        assert!(finding == truth || cannot_tell, "{finding:?} after a lie at {lie}");
    }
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

#[test]
fn faults_in_a_pass_and_in_a_combine_that_needs_no_pass_are_both_found() {
    assert_eq!(run(50, |ran| bad_if(ran.contains("c20") || ran.contains("p30"))).0, culprits(&["c20", "p30"]));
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
        prop_assert!(probes <= if culprit.starts_with('p') { 12 } else { 17 }, "{probes} probes");
    }

    #[test]
    fn independent_faults_are_all_found(faulty in prop::collection::btree_set(any_step(), 1..4)) {
        let (finding, probes) = run(500, |ran| bad_if(faulty.iter().any(|id| ran.contains(id.as_str()))));
        let Finding::Culprits(found) = finding else { panic!("{finding:?}") };
        prop_assert_eq!(&found.into_iter().collect::<BTreeSet<_>>(), &faulty);
        prop_assert!(probes <= 24 * faulty.len(), "{probes} probes");
    }

    #[test]
    fn of_steps_that_fail_only_together_one_is_enough(faulty in prop::collection::btree_set(any_step(), 2..4)) {
        let (finding, probes) = run(500, |ran| bad_if(faulty.iter().all(|id| ran.contains(id.as_str()))));
        prop_assert!(faulty.iter().any(|id| finding == culprits(&[id])) && probes <= 17, "{finding:?} in {probes}");
    }

    #[test]
    fn without_a_good_end_nothing_is_named(unjudged in any_step()) {
        let (finding, probes) = run(500, |ran| if ran.contains(unjudged.as_str()) { Verdict::Bad } else { Verdict::Unknown });
        prop_assert!(matches!(finding, Finding::Range { .. } | Finding::NotOptional) && probes <= 70, "{finding:?} in {probes}");
    }

    #[test]
    fn a_judge_that_errs_once_never_leads_to_a_wrong_step(culprit in any_step(), error_at in 1..16usize) {
        let asked = std::cell::Cell::new(0);
        let (finding, _) = run(500, |ran| {
            asked.set(asked.get() + 1);
            bad_if(ran.contains(culprit.as_str()) != (asked.get() == error_at))
        });
        // Turning off the pass that holds the culprit is a true cure too, if a wide one.
        let is_true = |ids: &[String]| ids.contains(&culprit) || (culprit.starts_with('c') && ids.contains(&"p10".into()));
        prop_assert!(!matches!(&finding, Finding::Culprits(ids) if !is_true(ids)), "{finding:?}");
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
        let number = |id: &str| id.strip_prefix('c').and_then(|number| number.parse().ok());
        let is_in_range = matches!(&finding, Finding::Range { first, last } if last == "p10" || (number(first)..=number(last)).contains(&Some(culprit)));
        prop_assert!(finding == culprits(&[&id]) || hidden && (finding == culprits(&["p10"]) || is_in_range), "{finding:?}");
        prop_assert!(probes <= 47, "{probes} probes");
    }
}

#[test]
fn the_outlook_has_the_likeliest_cuts_first() {
    let mut interval = Interval::new([1; 8].into_iter());
    interval.learn(0, Verdict::Good);
    let mut outlook: Vec<_> = interval.outlook(4).collect();
    outlook[1..3].sort_unstable();
    outlook[3..].sort_unstable();
    assert_eq!(outlook, [4, 2, 6, 1, 3, 5, 7]);
    // A first cut that is bad ends the search, so only its good side has a future.
    assert!(Interval::new([1; 8].into_iter()).outlook(0).take(2).eq([0, 4]));
}
