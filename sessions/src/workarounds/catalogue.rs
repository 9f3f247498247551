//! The named workarounds: the built-in ones, and the user's own.

use std::path::{Path, PathBuf};

use gcndbg_passes::{Change, Workaround};
use serde::Deserialize;

use crate::disk::{MOST_TOML_MEGABYTES, read_text_within};
use crate::shell;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    #[serde(rename = "workaround", default)]
    pub entries: Vec<CatalogueEntry>,
}

/// One `[[workaround]]` table of a catalogue.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CatalogueEntry {
    pub name: String,
    /// What it does, in a few words.
    pub does: String,
    /// The kind of fault that it may cure.
    #[serde(default)]
    pub symptom: String,
    changes: Vec<Change>,
    /// The subtarget features without which it has no meaning.
    #[serde(default)]
    needs: Vec<String>,
    /// Whether it must reach the middle end too.
    #[serde(default)]
    acts_early: bool,
    /// How to get its effect with llc, where that does not follow from the changes.
    llc: Option<String>,
    /// The same for clang.
    clang: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {}", .0.display(), .1.trim_end())]
pub struct CatalogueError(PathBuf, String);

impl Default for Catalogue {
    fn default() -> Self {
        toml::from_str(include_str!("catalogue.toml")).expect("the tests read the built-in catalogue")
    }
}

impl Catalogue {
    /// The built-in entries, then those in the user's configuration, then those in `files`. A later one replaces an
    /// earlier one of its name.
    pub fn load(files: &[PathBuf]) -> Result<Self, CatalogueError> {
        let folder = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let own = folder
            .or_else(|| Some(std::env::home_dir()?.join(".config")))
            .map(|folder| folder.join("gcndbg/workarounds.toml"));
        let mut catalogue = Self::default();
        for path in own.iter().filter(|path| path.exists()).chain(files) {
            for entry in Self::read(path).map_err(|why| CatalogueError(path.clone(), why))? {
                catalogue.entries.retain(|earlier| earlier.name != entry.name);
                catalogue.entries.push(entry);
            }
        }
        Ok(catalogue)
    }

    fn read(path: &Path) -> Result<Vec<CatalogueEntry>, String> {
        let text = read_text_within(path, MOST_TOML_MEGABYTES).map_err(|error| error.to_string())?;
        let Self { entries } = toml::from_str(&text).map_err(|error| error.to_string())?;
        match entries
            .iter()
            .find(|entry| entry.name.is_empty() || entry.name.contains(['@', ':']) || entry.changes.is_empty())
        {
            Some(entry) => {
                Err(format!("the workaround {:?} needs a name without @ or :, and at least one change", entry.name))
            }
            None => Ok(entries),
        }
    }

    pub fn entry(&self, name: &str) -> Option<&CatalogueEntry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// Reads what `--with` takes: an entry's name, a rule such as `matchPERM` or a change such as `pass:licm`.
    /// `@function` may follow.
    pub fn resolve(&self, text: &str) -> Result<Workaround, String> {
        let (name, function) = text.split_once('@').map_or((text, None), |(name, function)| (name, Some(function)));
        let nearest = self.entries.iter().min_by_key(|entry| strsim::damerau_levenshtein(&entry.name, name));
        let workaround = match nearest {
            Some(entry) if entry.name == name => {
                Workaround { function: function.map(Into::into), ..entry.workaround() }
            }
            _ if name.split("::").next().is_some_and(|start| start.contains(':')) => {
                Workaround::of(name.parse()?, function)
            }
            // A rule is named after a function of LLVM's, which has no dash. So this is a misspelt entry.
            Some(entry) if name.contains('-') => {
                return Err(format!(
                    "there is no workaround {name}: the nearest is {}. A pass is written pass:NAME",
                    entry.name
                ));
            }
            _ => Workaround::of(format!("rule:{name}").parse()?, function),
        };
        if function.is_some()
            && let Some(flag) = workaround.flags().next()
        {
            return Err(format!("{text}: LLVM's flag {flag} holds for all functions, so it cannot be given to one"));
        }
        Ok(workaround)
    }
}

impl CatalogueEntry {
    pub fn workaround(&self) -> Workaround {
        Workaround {
            name: self.name.clone(),
            changes: self.changes.clone(),
            needs: self.needs.clone(),
            function: None,
            acts_early: self.acts_early,
        }
    }

    /// The subtargets that it suits, in words.
    pub fn subtargets(&self) -> String {
        if self.needs.is_empty() { "all".into() } else { format!("those with {}", self.needs.join(" and ")) }
    }

    /// How to get the same effect with llc.
    pub fn llc(&self) -> String {
        self.llc.clone().unwrap_or_else(|| self.spelled(llc_flags))
    }

    /// How to get the same effect with clang.
    pub fn clang(&self) -> String {
        self.clang.clone().unwrap_or_else(|| self.spelled(clang_flags))
    }

    /// The flags that `flags` gives for the changes, or what to do where one has none.
    fn spelled(&self, flags: fn(&Change) -> Option<Vec<String>>) -> String {
        match self.changes.iter().find(|change| flags(change).is_none()) {
            None => shell::join(self.changes.iter().filter_map(flags).flatten()),
            Some(Change::Rewrite(_)) => {
                format!("no flag: compile the IR that `gcndbg asm --emit-llvm --with {}` prints", self.name)
            }
            Some(_) => "no flag: `gcndbg bisect` gives counter values for one input".into(),
        }
    }
}

fn llc_flags(change: &Change) -> Option<Vec<String>> {
    Some(vec![match change {
        Change::Flag(flag) => flag.clone(),
        Change::Pass(pass) => format!("-opt-disable={pass}"),
        Change::Feature(feature) => format!("-mattr={feature}"),
        Change::Rule(_) | Change::Opcode(_) | Change::Rewrite(_) => return None,
    }])
}

/// clang's flags for a change. They reach only the compilation for the GPU, and not that for HIP's host.
pub(crate) fn clang_flags(change: &Change) -> Option<Vec<String>> {
    let flag = match change {
        // -Xarch does not take -Xclang, and -Wp hands its words to the same place.
        Change::Feature(feature) => format!("-Wp,-target-feature,{feature}"),
        _ => format!("-mllvm={}", llc_flags(change)?.concat()),
    };
    Some(vec!["-Xarch_amdgcn".into(), flag])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_workaround() {
        let resolve =
            |text| Catalogue::default().resolve(text).map(|each| (each.changes[0].to_string(), each.function));
        for (text, change, function) in [
            ("no-sdwa", "flag:-amdgpu-sdwa-peephole=0", None),
            ("strip-range@a@b", "rewrite:strip-range", Some("a@b")),
            ("matchPERM@k", "rule:matchPERM", Some("k")),
            ("DAGCombiner::visit(or)", "rule:DAGCombiner::visit(or)", None),
            ("opcode:AMDGPUISD::PERM", "opcode:PERM", None),
            ("feature:xnack", "feature:+xnack", None),
        ] {
            assert_eq!(resolve(text), Ok((change.into(), function.map(Into::into))));
        }
        for (text, cause) in [
            ("no-swda", "nearest is no-sdwa"),
            ("no-sdwa@k", "all functions"),
            ("pas:x", "none of"),
            ("", "names nothing"),
        ] {
            assert!(resolve(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
