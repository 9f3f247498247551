//! How a module is compiled: its target, its flags and its compiler.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Assembly, Workaround};

/// The options that llc and opt would be given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The target triple. Without one, the module's own is used.
    pub triple: Option<String>,
    /// The subtarget. Without one, that which the module's functions name is used.
    pub cpu: Option<String>,
    /// Whether `cpu` also holds for functions that ask for another subtarget on purpose. By default it does, except in
    /// one of LLVM's tests.
    pub retarget: Option<bool>,
    /// Whether functions that get another subtarget stay wave64. Sessions before format 3 lack it, and theirs did not.
    #[serde(default)]
    pub keeps_wave64: bool,
    /// Subtarget features, as `-mattr` spells them.
    pub features: String,
    pub opt_level: u8,
    pub global_isel: bool,
    /// The middle-end pipeline to run first, as `opt -passes` spells it.
    pub passes: Option<String>,
    /// The flags for LLVM that stand for the front end's own settings.
    pub front_end_flags: Vec<String>,
    /// The user's flags for LLVM.
    pub llvm_flags: Vec<String>,
    pub workarounds: Vec<Workaround>,
    /// The compiler to use in place of the built-in one.
    pub llc: Option<String>,
    /// The code to take in place of compiling.
    pub asm: Option<Arc<Assembly>>,
    /// The path of a `-print-after-all` log, whose steps are taken in place of compiling.
    #[serde(default)]
    pub log: Option<String>,
}

/// The flags that [bear on a module's meaning](Options::bears_on_meaning).
const MEANINGFUL_FLAGS: [&str; 6] = [
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "enable-no-infs-fp-math",
    "enable-no-nans-fp-math",
    "enable-no-signed-zeros-fp-math",
    "fp-contract",
];

/// A flag without its dashes and its value: `fp-contract` for `--fp-contract=fast`.
pub fn flag_name(flag: &str) -> &str {
    flag.trim_start_matches('-').split('=').next().unwrap_or_default()
}

impl Options {
    /// The flag that lets a multiplication and an addition fuse anywhere.
    pub const CONTRACT: &str = "-fp-contract=fast";

    const ONLY_A_LOG: &str = "the steps are those of a log, so none can be turned off and nothing compiled again. For that, \
                              pass its compiler as --llc PATH";

    /// Whether a flag of LLVM's changes what a module means, and not only how it is compiled.
    pub fn bears_on_meaning(flag: &str) -> bool {
        MEANINGFUL_FLAGS.contains(&flag_name(flag))
    }

    /// Whether the LLVM that is linked in makes the code.
    pub fn is_built_in(&self) -> bool {
        self.llc.is_none() && self.why_fixed().is_none()
    }

    /// Whether there are steps before the code.
    pub fn has_steps(&self) -> bool {
        self.asm.is_none() || self.log.is_some()
    }

    /// Why the code cannot be made again in another way, if no compiler is at hand.
    pub fn why_fixed(&self) -> Option<&'static str> {
        match (&self.log, &self.asm) {
            (Some(_), _) => Some(Self::ONLY_A_LOG),
            (None, Some(_)) => Some(Assembly::NO_STEPS),
            (None, None) => None,
        }
    }

    /// The front end's flags for LLVM that nothing overrides, then the user's, and then those of the workarounds.
    pub fn all_flags(&self) -> impl Iterator<Item = &String> {
        let later = || self.llvm_flags.iter().chain(self.workarounds.iter().flat_map(Workaround::flags));
        let is_kept = move |flag: &&String| later().all(|other| flag_name(other) != flag_name(flag));
        self.front_end_flags.iter().filter(is_kept).chain(later())
    }

    /// The arguments that choose the target, as llc, opt and gcndbg take them. What is not set is left out.
    pub fn target_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        arguments.extend(self.triple.iter().map(|triple| format!("-mtriple={triple}")));
        arguments.extend(self.cpu.iter().map(|cpu| format!("-mcpu={cpu}")));
        if !self.features.is_empty() {
            arguments.push(format!("-mattr={}", self.features));
        }
        arguments
    }

    /// llc's arguments for the optimization level and the instruction selector.
    pub fn codegen_arguments(&self) -> Vec<String> {
        let mut arguments = vec![format!("-O{}", self.opt_level)];
        if self.global_isel {
            arguments.push("-global-isel".into());
        }
        arguments
    }

    pub fn with(mut self, workaround: Workaround) -> Self {
        if !self.workarounds.contains(&workaround) {
            self.workarounds.push(workaround);
        }
        self
    }

    /// Takes a subtarget or a target id as toolchains write it: `GFX942`, `gfx942:xnack-`, `amdgcn-amd-amdhsa--gfx942`.
    pub fn set_target_id(&mut self, id: &str) -> Result<(), String> {
        let id = id.trim().to_lowercase();
        let mut parts = id.rsplit_once("--").map_or(id.as_str(), |(_, rest)| rest).split(':');
        self.cpu = parts.next().map(String::from);
        for setting in parts {
            let name = setting.strip_suffix(['+', '-']).ok_or(format!("{setting} in {id} must end with + or -"))?;
            let feature = format!("{}{name}", &setting[name.len()..]);
            let others =
                self.features.split(',').filter(|own| !own.is_empty() && own.trim_start_matches(['+', '-']) != name);
            self.features = others.chain([feature.as_str()]).collect::<Vec<_>>().join(",");
        }
        Ok(())
    }

    /// The subtarget with its settings, as clang takes it: `gfx90a:sramecc+:xnack-`.
    pub fn target_id(&self) -> Option<String> {
        let setting = |name: &str| {
            let sign = ['+', '-'].into_iter().find(|sign| self.has_feature(&format!("{sign}{name}")))?;
            Some(format!(":{name}{sign}"))
        };
        Some(self.cpu.clone()? + &["sramecc", "xnack"].into_iter().filter_map(setting).collect::<String>())
    }

    /// Whether `features` ends up setting a feature this way. `feature` has its sign, as in `+xnack`.
    pub fn has_feature(&self, feature: &str) -> bool {
        let (sign, name) = feature.split_at(1);
        let last = self.features.split(',').rfind(|own| own.trim_start_matches(['+', '-']) == name);
        last.is_some_and(|own| own.starts_with('-') == (sign == "-"))
    }

    /// Makes this the subtarget of every function, whatever the module asks for.
    pub fn choose_subtarget(&mut self, cpu: String) {
        self.cpu = Some(cpu);
        self.retarget = Some(true);
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            triple: None,
            cpu: None,
            retarget: None,
            keeps_wave64: true,
            features: String::new(),
            opt_level: 2,
            global_isel: false,
            passes: None,
            front_end_flags: Vec::new(),
            llvm_flags: Vec::new(),
            workarounds: Vec::new(),
            llc: None,
            asm: None,
            log: None,
        }
    }
}
