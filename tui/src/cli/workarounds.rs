//! `gcndbg workarounds`

use anyhow::{Context, Error, Result};
use gcndbg_sessions::{Attempt, Catalogue, CatalogueEntry, Checkpoints, Effect, Judge, WorkaroundTrials};
use serde_json::{Value, json};

use super::interruption::Interruption;
use super::options::{CheckOptions, Compile};
use super::{Status, compilation, open, output, save};
use crate::describe;

pub fn run(compile: &Compile, judge: Option<Judge>, check: &CheckOptions) -> Result<Status> {
    let catalogue = compile.setup.catalogue()?;
    if compile.file.is_none() {
        list(compile, &catalogue);
        return Ok(Status::Done);
    }
    let opened = open::session(compile)?;
    let recipe = open::recipe(compile, &opened)?;
    let mut session = opened.session;
    check.apply(&mut session, judge.as_ref())?;
    let mut investigation = compilation::recorded(compile, session, Checkpoints::None)?;
    save::if_asked(compile, &mut investigation)?;
    compilation::require_conclusive(&investigation)?;
    let workarounds = catalogue.entries.iter().map(CatalogueEntry::workaround).collect();
    let mut trials = investigation
        .try_workarounds(judge.unwrap_or(Judge::Check), workarounds, recipe)
        .context("there is no code")?;
    let interruption = Interruption::watch()?;
    while trials.end.is_none() {
        if !interruption.goes_on(trials.advance(false)) {
            trials.stop();
            return Ok(Status::Interrupted);
        }
    }
    trials.end.take().transpose().map_err(Error::msg)?;

    let entry = |attempt: &Attempt| catalogue.entry(&attempt.name).expect("it was tried from there");
    if compile.general.json {
        let each = |attempt| {
            let mut all = as_json(entry(attempt));
            all["effect"] = json!(attempt.effect);
            all["cost"] = json!(attempt.cost);
            all["failure"] = json!(attempt.failure);
            all
        };
        let (verdict, reason) = trials.base.clone().unzip();
        output::print_json(
            &json!({ "verdict": verdict, "reason": reason, "workarounds": Vec::from_iter(trials.attempts.iter().map(each)) }),
        );
    } else {
        output::print(&report(&trials, entry));
    }
    Ok(Status::Done)
}

/// The attempts, grouped by their effect. Each fix comes with its flags for llc and clang.
fn report<'a>(trials: &WorkaroundTrials, entry: impl Fn(&Attempt) -> &'a CatalogueEntry) -> String {
    let mut text = trials.base.iter().map(|(_, reason)| format!("{reason}\n")).collect::<String>();
    for group in trials.attempts.chunk_by(|one, other| one.effect == other.effect) {
        text += &format!("\n{}:\n", group[0].effect.words());
        if matches!(group[0].effect, Effect::NoEffect | Effect::Unavailable) {
            let names = group.iter().map(|attempt| attempt.name.as_str()).collect::<Vec<_>>().join(", ");
            let options = textwrap::Options::new(100).initial_indent("  ").subsequent_indent("  ");
            text += &(textwrap::fill(&names, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n");
            continue;
        }
        for attempt in group {
            text += format!("  {:<28}{}", attempt.name, describe::cost_or_failure(attempt)).trim_end();
            text += "\n";
            if attempt.effect == Effect::Fixes {
                text += &how_to(entry(attempt));
            }
        }
    }
    text
}

fn list(compile: &Compile, catalogue: &Catalogue) {
    if compile.general.json {
        return output::print_json(&json!({ "workarounds": Vec::from_iter(catalogue.entries.iter().map(as_json)) }));
    }
    let each = |entry: &CatalogueEntry| {
        format!(
            "{}: {}\n    symptom     {}\n    subtargets  {}\n{}",
            entry.name,
            entry.does,
            entry.symptom,
            entry.subtargets(),
            how_to(entry)
        )
    };
    output::print(&catalogue.entries.iter().map(each).collect::<Vec<_>>().join("\n"))
}

fn how_to(entry: &CatalogueEntry) -> String {
    format!("    llc         {}\n    clang       {}\n", entry.llc(), entry.clang())
}

fn as_json(entry: &CatalogueEntry) -> Value {
    let CatalogueEntry { name, does, symptom, .. } = entry;
    json!({ "name": name, "does": does, "symptom": symptom, "subtargets": entry.subtargets(), "llc": entry.llc(), "clang": entry.clang() })
}
