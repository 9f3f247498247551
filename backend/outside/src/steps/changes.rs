//! Tells whether a pass has changed anything, by comparing its dump with the earlier ones.

use std::collections::{HashMap, HashSet};

use gcndbg_passes::Name;

use crate::ir::blocks::blocks;
use crate::log::PassRun;
use crate::log::dump::{Extent, definitions, fingerprint, machine_lines};

#[derive(Default)]
pub struct Changes {
    /// The fingerprint of each function's last dump, unless a pass has changed a part of the function since.
    functions: HashMap<Name, u64>,
    machine_functions: HashMap<Name, u64>,
    /// That of the variables of the last module.
    variables: Option<u64>,
    /// The function of the last whole dump, with the text of that. Its loops and regions come next.
    latest: Option<(Name, String)>,
    /// The fingerprints of its blocks, once one is needed.
    blocks: HashSet<u64>,
}

impl Changes {
    /// Where there are not two dumps to compare, the pass is believed. One that says nothing is taken to have changed.
    pub fn has_changed(&mut self, run: &PassRun, extent: Option<Extent>) -> bool {
        let Some((dump, extent)) = run.dump.as_ref().zip(extent) else { return false };
        let claim = run.claims_change.unwrap_or(true);
        let function = run.key.function.clone().unwrap_or_default();
        match extent {
            Extent::Machine => {
                let now = fingerprint(machine_lines(&dump.text));
                // The first dump is of the pass that makes the function, and the IR translator claims no change.
                self.machine_functions.insert(function, now) != Some(now)
            }
            Extent::Functions => self.have_functions_changed(&dump.text, &function, claim),
            Extent::Module => {
                let now = fingerprint(dump.text.lines().filter(|line| line.starts_with('@')));
                let have_variables_changed = self.variables.replace(now).map_or(claim, |before| before != now);
                // Attributes have no part in a fingerprint.
                let is_claimed = run.claims_change == Some(true) && run.key.function.is_none();
                self.have_functions_changed(&dump.text, &function, claim) || have_variables_changed || is_claimed
            }
            Extent::Loop | Extent::Region => {
                let has_changed = self.has_new_blocks(&dump.text, &function) && claim;
                if has_changed {
                    self.functions.remove(&function);
                }
                has_changed
            }
        }
    }

    fn have_functions_changed(&mut self, text: &str, own: &Name, claim: bool) -> bool {
        let mut has_changed = false;
        for definition in definitions(text) {
            let now = fingerprint(definition.text.lines());
            has_changed |= self.functions.insert(definition.name.into(), now).map_or(claim, |before| before != now);
            if definition.name == own {
                self.latest = Some((own.clone(), definition.text.into()));
                self.blocks.clear();
            }
        }
        has_changed
    }

    fn has_new_blocks(&mut self, text: &str, function: &Name) -> bool {
        let Some((_, whole)) = self.latest.as_ref().filter(|(name, _)| name == function) else { return true };
        let of_each = |text| blocks(text).into_iter().map(|block| fingerprint(block.lines));
        if self.blocks.is_empty() {
            self.blocks.extend(of_each(whole));
        }
        let known = self.blocks.len();
        self.blocks.extend(of_each(text));
        self.blocks.len() > known
    }
}
