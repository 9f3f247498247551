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
}

/// The options that llc and opt would be given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Without one, the module's own triple is used.
    pub triple: Option<String>,
    /// Without one, the subtarget that the module's functions name is used.
    pub cpu: Option<String>,
    /// Whether `cpu` also holds for functions that ask for another subtarget.
    pub retarget: bool,
    /// As `-mattr` spells them.
    pub features: String,
    pub opt_level: u8,
    pub global_isel: bool,
    /// The middle-end pipeline to run first, as `opt -passes` spells it.
    pub passes: Option<String>,
    pub llvm_flags: Vec<String>,
    pub workarounds: Vec<Workaround>,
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

    /// Makes this the subtarget of every function, whatever the module asks for.
    pub fn choose_subtarget(&mut self, cpu: String) {
        (self.cpu, self.retarget) = (Some(cpu), true);
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            triple: None,
            cpu: None,
            retarget: false,
            features: String::new(),
            opt_level: 2,
            global_isel: false,
            passes: None,
            llvm_flags: Vec::new(),
            workarounds: Vec::new(),
        }
    }
}
