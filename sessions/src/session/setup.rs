//! How the input is compiled.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use gcndbg_driver::protocol::Target;
use gcndbg_passes::{Options, Toggles};
use serde::{Deserialize, Serialize};

/// All that decides what LLVM does with the input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub options: Options,
    /// The ids of the steps that are turned off.
    pub skips: BTreeSet<String>,
}

impl Setup {
    /// The same with nothing turned off, and no workarounds.
    pub fn untoggled(&self) -> Self {
        Self { options: Options { workarounds: Vec::new(), ..self.options.clone() }, skips: BTreeSet::new() }
    }

    pub fn is_toggled(&self) -> bool {
        !self.skips.is_empty() || !self.options.workarounds.is_empty()
    }

    pub fn toggles(&self) -> Toggles {
        Toggles::skipping(self.skips.clone())
    }

    /// The setup in a few words, as in "built-in LLVM 22 gfx1030 -O2 SelectionDAG, 1 off". `target` says whose code it
    /// is, and supplies a subtarget that the module chose.
    pub fn label(&self, target: Option<&Target>) -> String {
        let Options { cpu, features, global_isel, workarounds, .. } = &self.options;
        let cpu = cpu.as_ref().or(target.map(|target| &target.cpu)).map_or("no subtarget", |cpu| cpu);
        if let Some(log) = &self.options.log {
            return format!("{} {cpu}", Path::new(log).file_name().unwrap_or_default().to_string_lossy());
        }
        if let Some(assembly) = &self.options.asm {
            return format!("{} {cpu}", assembly.label());
        }
        let level = format!("-O{}", target.map_or(self.options.opt_level, |target| target.opt_level));
        let selector = if *global_isel { "GlobalISel" } else { "SelectionDAG" };
        let words = [target.map_or("", |target| &target.maker), cpu, features, &level, selector];
        let off = if self.skips.is_empty() { String::new() } else { format!(", {} off", self.skips.len()) };
        let with = match &workarounds[..] {
            [] => String::new(),
            [only] => format!(", with {only}"),
            several => format!(", with {} workarounds", several.len()),
        };
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ") + &off + &with
    }
}

/// The compiler that `--llc` names, or `None` for the built-in LLVM. A path is made absolute, so that a session finds
/// it from any folder.
pub fn compiler_path(given: &str) -> io::Result<Option<String>> {
    Ok(match given {
        "" | "built-in" => None,
        _ if given.contains('/') || Path::new(given).is_dir() => {
            Some(std::path::absolute(given)?.to_string_lossy().into())
        }
        _ => Some(given.into()),
    })
}
