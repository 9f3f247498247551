//! Which subtarget a module is compiled for, where its functions ask for their own.

use std::collections::{BTreeMap, BTreeSet};

use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::{Options, Source, Workaround};
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;

use crate::functions::{attribute, definitions};
use crate::parse::Spelling;
use crate::rejection::require_known;

const WAVE32: &str = "wavefrontsize32";
const WAVE64: &str = "wavefrontsize64";
/// LLVM deletes a wave64 kernel from a subtarget with this feature.
const NO_WAVE64: &str = "gfx1250-insts";

/// Whether a subtarget has each feature by itself.
pub type Features = BTreeMap<String, bool>;

#[derive(Default)]
pub struct Choice {
    pub cpu: String,
    pub is_retargeted: bool,
    /// The feature that keeps the wave size which the functions have asked for, once they have lost their own.
    pub wave_size: Option<String>,
    pub notes: Vec<String>,
}

/// In llc, a function's own `target-cpu` beats `-mcpu`, which would defeat the user's choice. So it is removed, unless
/// the module is one of LLVM's tests, which picks subtargets on purpose.
pub fn choose(
    module: &Module,
    spelling: &Spelling,
    source: &Source,
    options: &Options,
    subtargets: &[String],
    features_of: impl Fn(&str) -> Features,
) -> Result<Choice, Rejection> {
    let own_cpu = |function| attribute(function, "target-cpu").or(spelling.cpu.clone());
    let named: BTreeSet<Option<String>> = definitions(module).map(own_cpu).collect();
    let common = if named.len() == 1 { named.first().and_then(Option::as_deref) } else { None };
    let cpu =
        options.cpu.as_deref().or(common).ok_or_else(|| Rejection::NoSubtarget { subtargets: subtargets.to_vec() })?;
    require_known("subtarget", cpu, subtargets)?;

    let mut choice = Choice { cpu: cpu.into(), ..Choice::default() };
    let others: Vec<_> = named.iter().flatten().filter(|&named| named != cpu).cloned().collect();
    if others.is_empty() {
        return Ok(choice);
    }
    let has_features = |function| attribute(function, "target-features").is_some();
    let is_stamped = spelling.cpu.is_some() || (common.is_some() && definitions(module).all(has_features));
    if is_stamped || options.retarget.unwrap_or_else(|| source.run_lines().next().is_none()) {
        let was_wave64 = others.iter().any(|other| subtargets.contains(other) && features_of(other)[WAVE64]);
        choice.retarget(module, &others.join(", "), was_wave64, &features_of(cpu), options);
    } else {
        let others = others.join(", ");
        choice
            .notes
            .push(format!("functions that ask for {others} get it, as in llc: --retarget compiles them for {cpu} too"));
    }
    Ok(choice)
}

impl Choice {
    /// `features` are the new subtarget's. They have wave64 only if it can run no other size.
    fn retarget(&mut self, module: &Module, others: &str, was_wave64: bool, features: &Features, options: &Options) {
        let lists: Vec<_> = definitions(module).filter_map(|function| attribute(function, "target-features")).collect();
        let mut asked: BTreeSet<_> = lists.iter().flat_map(|list| list.split(',')).collect();
        for function in module.get_functions() {
            function.remove_string_attribute(AttributeLoc::Function, "target-cpu");
            function.remove_string_attribute(AttributeLoc::Function, "target-features");
        }
        self.is_retargeted = true;

        // A lane mask's width and the number of lanes may be folded into the IR already.
        let of_workarounds = options.workarounds.iter().flat_map(Workaround::features).map(String::as_str);
        let chosen: Vec<_> = options.features.split(',').chain(of_workarounds).collect();
        let is_chosen = chosen.iter().any(|feature| [WAVE32, WAVE64].contains(&feature.trim_start_matches(['+', '-'])));
        let asks_for_wave64 = asked.contains(format!("+{WAVE64}").as_str());
        let runs_both = !features[WAVE64] && !features[NO_WAVE64];
        if asks_for_wave64 && !is_chosen && runs_both && options.keeps_wave64 {
            self.wave_size = asked.take(format!("+{WAVE64}").as_str()).map(String::from);
        }
        let is_wave64 = features[WAVE64] || self.wave_size.is_some();
        asked.retain(|feature| !feature.is_empty() && features.get(feature.trim_start_matches('+')) != Some(&true));

        let cpu = &self.cpu;
        let mut note = format!(
            "the module was made for {others}: its target-cpu and target-features are dropped, to compile it for {cpu}"
        );
        if !asked.is_empty() {
            note += &format!(". It loses {}", Vec::from_iter(asked).join(","));
        }
        if self.wave_size.is_some() {
            note += ". It stays wave64";
        }
        self.notes.push(note);
        if (was_wave64 || asks_for_wave64) != is_wave64 && !is_chosen {
            let (old, new) = if is_wave64 { (32, 64) } else { (64, 32) };
            let way_out = if runs_both { ". To keep it, pass -mattr=+wavefrontsize64" } else { "" };
            self.notes.push(format!(
                "the wave size changes from {old} to {new}, which may change what the module means{way_out}"
            ));
        }
    }
}
