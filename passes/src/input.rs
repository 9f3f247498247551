//! What is compiled, and how.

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
    /// Whether the file itself is something that llc cannot read.
    pub is_converted: bool,
}

impl Source {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), is_converted: false }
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
    /// Without one, the module's own triple is used.
    pub triple: Option<String>,
    /// Without one, the subtarget that the module's functions name is used.
    pub cpu: Option<String>,
    /// Whether `cpu` also holds for functions that ask for another subtarget on purpose. By default it does, except in
    /// one of LLVM's tests.
    pub retarget: Option<bool>,
    /// As `-mattr` spells them.
    pub features: String,
    pub opt_level: u8,
    pub global_isel: bool,
    /// The middle-end pipeline to run first, as `opt -passes` spells it.
    pub passes: Option<String>,
    pub llvm_flags: Vec<String>,
    pub workarounds: Vec<Workaround>,
    /// The compiler to use in place of the built-in one.
    pub llc: Option<String>,
}

impl Options {
    /// The user's flags for LLVM, and then those of the workarounds.
    pub fn all_flags(&self) -> impl Iterator<Item = &String> {
        self.llvm_flags.iter().chain(self.workarounds.iter().flat_map(Workaround::flags))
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

    /// Makes this the subtarget of every function, whatever the module asks for.
    pub fn choose_subtarget(&mut self, cpu: String) {
        (self.cpu, self.retarget) = (Some(cpu), Some(true));
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            triple: None,
            cpu: None,
            retarget: None,
            features: String::new(),
            opt_level: 2,
            global_isel: false,
            passes: None,
            llvm_flags: Vec::new(),
            workarounds: Vec::new(),
            llc: None,
        }
    }
}
