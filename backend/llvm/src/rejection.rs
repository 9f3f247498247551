//! Refuses a request before anything is compiled, as when it names a subtarget, feature or rule that LLVM lacks.

use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::{Change, Options, Workaround};

use crate::binary;

pub fn bad_input(message: impl AsRef<str>) -> Rejection {
    Rejection::BadInput(message.as_ref().trim_end().to_owned())
}

/// Refuses a feature that is not `known`, of which LLVM would only warn.
pub fn check_features<'a>(
    options: &Options,
    known: impl IntoIterator<Item = &'a String> + Clone,
) -> Result<(), Rejection> {
    let with_needs = if options.is_built_in() { &options.workarounds[..] } else { &[] };
    let needed = with_needs.iter().flat_map(|each| &each.needs);
    let given = options.workarounds.iter().flat_map(Workaround::features).chain(needed).map(String::as_str);
    let mut features = options.features.split(',').chain(given).filter(|feature| !feature.is_empty());
    features.try_for_each(|feature| {
        require_known("feature", &feature.trim_start_matches(['+', '-']).to_lowercase(), known.clone())
    })
}

/// Refuses a rule to turn off that names no function of the linked LLVM.
pub fn check_rules(options: &Options) -> Result<(), Rejection> {
    for change in options.workarounds.iter().flat_map(|each| &each.changes) {
        if let Change::Rule(rule) = change
            && let Some(stranger) = rule.split(" › ").find(|function| !binary::has_function(function))
        {
            return Err(bad_input(format!(
                "{stranger} is no workaround, nor a function of LLVM's: `gcndbg workarounds` and `gcndbg steps` list them"
            )));
        }
    }
    Ok(())
}

/// Refuses a name that is not `known`, and suggests the nearest. `what` is its kind, as in "subtarget".
pub fn require_known<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a String>) -> Result<(), Rejection> {
    match known.into_iter().min_by_key(|known| strsim::damerau_levenshtein(known, &name.to_lowercase())) {
        Some(nearest) if nearest != name => {
            Err(bad_input(format!("this LLVM knows no {what} {name}: the nearest is {nearest}")))
        }
        _ => Ok(()),
    }
}
