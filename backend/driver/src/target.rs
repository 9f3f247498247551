//! What a worker compiles with and for, and how a stock llc is told the same.

use std::collections::BTreeMap;

use gcndbg_passes::{Name, Options, Workaround};
use serde::{Deserialize, Serialize};

/// The compiler and the subtarget that the options and the module have come to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Whose code it is, as in "built-in LLVM 22", "llc 19.1.7" or "attn.amdgcn of Triton 3.9.0".
    pub maker: String,
    /// Why that is not the code that the module's front end ships, if it is known not to be.
    pub caveat: Option<String>,
    /// The version of an outside llc.
    pub compiler: Option<String>,
    /// The words with which a shell runs that llc.
    pub llc_command: Vec<String>,
    /// Whether it is a clang, which takes llc's arguments [in another form](crate::clang::backend_arguments).
    pub is_clang: bool,
    /// The opt beside it, which runs the middle end.
    pub opt_command: Option<String>,
    /// Whether the options' passes are ones that only the legacy pass manager has.
    pub has_legacy_passes: bool,
    /// The front end's flags for LLVM: those in the options, and any that the compiler sets itself.
    pub front_end_flags: Vec<String>,
    pub cpu: String,
    pub triple: String,
    /// The level that is used, since the compiler may not have the one that was asked for.
    pub opt_level: u8,
    /// Every subtarget that this LLVM knows.
    pub subtargets: Vec<String>,
    /// Every feature that it knows, with whether the subtarget has it.
    pub features: BTreeMap<String, bool>,
    /// Whether functions that ask for another subtarget have been given this one. No flag of llc's does that.
    pub retargeted: bool,
    /// The feature with which such functions keep their wave size.
    pub wave_size: Option<String>,
    /// Whether the compiler gets other text than the file's, which it would refuse or misread.
    pub is_rewritten: bool,
    /// The names of the functions that the module defines.
    pub functions: Vec<Name>,
    /// Notes for the user, on what they may not expect.
    pub notes: Vec<String>,
}

impl Target {
    /// What tells opt to run these passes.
    pub fn opt_arguments(&self, passes: &str) -> Vec<String> {
        if self.has_legacy_passes {
            return passes.split(',').map(|name| format!("-{name}")).collect();
        }
        vec![format!("-passes={passes}")]
    }

    /// Whether the subtarget has the features that the workaround needs.
    pub fn suits(&self, workaround: &Workaround) -> bool {
        workaround.needs.iter().all(|feature| self.features.get(feature) == Some(&true))
    }

    /// The options as an llc must be given them: with the target spelled out, and with the features and flags of the
    /// front end and the workarounds merged into the user's. What no flag can do is left out.
    pub fn llc_options(&self, options: &Options) -> Options {
        let module_wide = options.workarounds.iter().filter(|each| self.suits(each) && each.function.is_none());
        let lists = self.wave_size.iter().chain([&options.features]).chain(module_wide.flat_map(Workaround::features));
        let features: Vec<_> = lists.map(String::as_str).filter(|list| !list.is_empty()).collect();
        let with_front_end = Options { front_end_flags: self.front_end_flags.clone(), ..options.clone() };
        Options {
            triple: Some(self.triple.clone()),
            cpu: Some(self.cpu.clone()),
            features: features.join(","),
            opt_level: self.opt_level,
            llvm_flags: with_front_end.all_flags().cloned().collect(),
            front_end_flags: Vec::new(),
            workarounds: Vec::new(),
            ..options.clone()
        }
    }
}
