//! What is compiled, and how.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Workaround;

/// A module of IR.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The file's name as the user gave it.
    pub name: String,
    /// UTF-8 text, or bitcode.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The arguments with which `gcndbg asm --emit-input` gives these bytes. Absent if the file holds just them.
    pub origin: Option<Vec<String>>,
    /// The code that its front end has left beside it.
    pub shipped: Option<Arc<Assembly>>,
}

/// Code that was made elsewhere.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assembly {
    /// The file's name as the user gave it.
    pub name: String,
    /// The front end that made it, as in "Triton 3.9.0".
    pub shipped_by: Option<String>,
    /// Whether its front end has let a multiplication and an addition fuse anywhere, if that is known.
    pub contracts: Option<bool>,
    /// The assembly, or the listing of `object`.
    pub text: String,
    /// The ELF file, where the code was given as one.
    #[serde(default)]
    pub object: Option<Bytes>,
}

/// The front ends that compile with an LLVM of their own, and can be recognized by their IR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrontEnd {
    Triton,
    Iree,
}

impl FrontEnd {
    pub fn name(self) -> &'static str {
        match self {
            Self::Triton => "Triton",
            Self::Iree => "IREE",
        }
    }
}

impl Assembly {
    pub const NO_STEPS: &str = "the code is given as assembly, so it has no steps. For those, pass its compiler as --llc \
                                PATH, which may be Triton's package folder, or its -print-after-all as --log FILE";

    /// The file and its maker, as in "attn.amdgcn of Triton 3.9.0".
    pub fn label(&self) -> String {
        let file = Path::new(&self.name).file_name().unwrap_or_default().to_string_lossy();
        self.shipped_by.as_ref().map_or(file.to_string(), |front_end| format!("{file} of {front_end}"))
    }
}

impl Source {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), origin: None, shipped: None }
    }

    /// Whether it is bitcode: raw, or in the wrapper that "LLVM Bitcode File Format" describes.
    pub fn is_bitcode(&self) -> bool {
        self.bytes.starts_with(b"BC\xc0\xde") || self.bytes.starts_with(b"\xde\xc0\x17\x0b")
    }

    pub fn front_end(&self) -> Option<FrontEnd> {
        let has = |text: &str| memchr::memmem::find(&self.bytes, text.as_bytes()).is_some();
        // Triton names itself in the debug information. Without that, only its variable for LDS tells.
        if has(r#"producer: "triton""#) || has("\n@global_smem = external") {
            Some(FrontEnd::Triton)
        } else {
            has("; To reproduce the .optimized.ll").then_some(FrontEnd::Iree)
        }
    }

    /// `file:line:column` of the first line that has this text and is no declaration, or else just the file.
    pub fn place_of(&self, text: &str) -> String {
        let module = String::from_utf8_lossy(&self.bytes);
        let mut lines = module
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.starts_with("declare") && !line.trim_start().starts_with(';'));
        let place = lines
            .find_map(|(line, number)| Some(format!(":{number}:{}", line[..line.find(text)?].chars().count() + 1)));
        self.name.clone() + &place.unwrap_or_default()
    }

    /// What each `RUN:` line of an LLVM test says.
    pub fn run_lines(&self) -> impl Iterator<Item = &str> {
        let comments = self.bytes.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b";"));
        comments.filter_map(|line| Some(str::from_utf8(line).ok()?.split_once("RUN:")?.1))
    }
}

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

/// The flags of LLVM's that change what a module means, and not only how it is compiled.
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
