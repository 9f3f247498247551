//! Results in words, for both the commands and the debugger.

mod comparison;
mod step;

use gcndbg_exec::history::{History, SpecialRegisters, StepId};
use gcndbg_passes::bisect::Finding;
use gcndbg_passes::{Pass, Resources};
use gcndbg_sessions::blame::Blame;
use gcndbg_sessions::{Attempt, BisectionResult};

pub use comparison::{code_or_failure, lined_up, parting, resource_table};
pub use step::{Fact, FactKind, brief_facts, facts, heading, label, status};

/// What a workaround costs, as in "+3 instructions, -1 VGPRs", or else the first line of its failure.
pub fn cost_or_failure(attempt: &Attempt) -> String {
    let Some(cost) = attempt.cost else {
        return attempt.failure.as_deref().and_then(|failure| failure.lines().next()).unwrap_or_default().into();
    };
    let shown = cost.figures().into_iter().filter(|&(name, growth)| growth != 0 || name == "instructions");
    shown.map(|(name, growth)| format!("{growth:+} {name}")).collect::<Vec<_>>().join(", ")
}

/// Says whether the step whose skipping cures the fault, which bisection finds, is the one that blame names.
pub fn trigger(blame: &Blame, bisection: &BisectionResult) -> String {
    match (&bisection.finding, blame.culprit()) {
        (Finding::Culprits(ids), Some(step)) if *ids == [step.id.clone()] => "Turning that step off cures it.".into(),
        (Finding::Culprits(_), Some(step))
            if step.title.as_deref() == Some(Pass::SELECTION)
                && bisection.steps.iter().all(|each| each.visit.is_some()) =>
        {
            format!("The trigger is a DAG combine. {}", bisection.text())
        }
        (Finding::Culprits(_), _) => format!("The trigger is another. {}", bisection.text()),
        (Finding::NotOptional, _) => "Turning off passes and combines does not hide it.".into(),
        _ => format!("Bisection finds no trigger. {}", bisection.text()),
    }
}

pub fn times(count: usize) -> String {
    match count {
        0 => "at no time".into(),
        1 => "once".into(),
        _ => format!("{count} times"),
    }
}

/// EXEC, VCC, SCC, MODE and the counters in flight, before a step of a wave or after its last.
pub fn wave_state(history: &History, wave: usize, moment: StepId) -> Vec<String> {
    let SpecialRegisters { exec, vcc, scc, mode } = history.special_registers(wave, moment);
    let digits = history.subtarget.wave_size / 4;
    let mut words = vec![
        format!("exec {exec:0digits$x}"),
        vcc.map_or("vcc -".into(), |vcc| format!("vcc {vcc:0digits$x}")),
        scc.map_or("scc -".into(), |scc| format!("scc {}", u8::from(scc))),
        format!("mode {mode:x}"),
    ];
    if history.steps.get(moment).is_some_and(|step| step.wave == wave) {
        words.extend(history.in_flight(moment).into_iter().map(|(counter, count)| format!("{counter} {count}")));
    }
    words
}

/// A function's registers, scratch and occupancy, each with how it differs from an earlier compilation's.
pub fn resources(now: &Resources, earlier: Option<&Resources>) -> String {
    let figure = |of: fn(&Resources) -> Option<u64>, is_shown_at_zero: bool| {
        let now = of(now)?;
        match earlier.and_then(of).filter(|&earlier| earlier != now) {
            Some(earlier) => Some(format!("{earlier}→{now}")),
            None => (now > 0 || is_shown_at_zero).then(|| now.to_string()),
        }
    };
    let parts = [
        figure(|each| each.vgprs, true).map(|count| format!("{count} VGPRs")),
        figure(|each| each.agprs, false).map(|count| format!("{count} AGPRs")),
        figure(|each| each.sgprs, true).map(|count| format!("{count} SGPRs")),
        figure(|each| each.scratch, false).map(|bytes| format!("{bytes} B scratch")),
        figure(|each| each.occupancy, true).map(|waves| format!("occupancy {waves}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// As in "1 spill" or "2 spills".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
