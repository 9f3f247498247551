//! The workarounds that turn off passes and combines by name.
//!
//! A combine's rule is known only once it has applied, when it is too late. So a fork of the worker scouts ahead, up to the
//! first combine of a vetoed rule. The worker follows it there, vetoes that visit, and sends out the next scout. Each
//! stretch is compiled twice, however many vetoes there are.

use gcndbg_passes::{Change, Name, Tick, Workaround};

use crate::process::{self, Scout};

pub struct Vetoes {
    workarounds: Vec<Workaround>,
    used: Vec<bool>,
    /// The one that the innermost pass works on.
    function: Option<Name>,
    lookout: Lookout,
}

enum Lookout {
    Due,
    /// The next combine to veto, with its rule.
    Found(Option<(Tick, Name)>),
    /// This process is the scout.
    Scouting(Scout),
}

impl Vetoes {
    pub fn new(workarounds: Vec<Workaround>) -> Self {
        Self { used: vec![false; workarounds.len()], workarounds, function: None, lookout: Lookout::Due }
    }

    pub fn enter(&mut self, function: Option<Name>) {
        self.function = function;
    }

    /// What a scout has found holds only for the toggles that it had.
    pub fn forget_findings(&mut self) {
        self.lookout = Lookout::Due;
    }

    pub fn is_scouting(&self) -> bool {
        matches!(self.lookout, Lookout::Scouting(_))
    }

    pub fn concern_combines(&self) -> bool {
        self.matching(|change| matches!(change, Change::Rule(_) | Change::Opcode(_))).next().is_some()
    }

    pub fn has_used(&self, workaround: &Workaround) -> bool {
        self.workarounds.iter().zip(&self.used).any(|(own, &used)| used && own == workaround)
    }

    pub fn veto_pass(&mut self, name: &str) -> bool {
        self.veto(|change| matches!(change, Change::Pass(own) if own == name))
    }

    pub fn veto_opcode(&mut self, opcode: &str) -> bool {
        self.veto(|change| change.vetoes_opcode(opcode))
    }

    /// The rule that the visit at this moment would apply, if that is vetoed. Afterwards this process may be a scout.
    pub fn veto_rule(&mut self, tick: Tick) -> Option<Name> {
        if matches!(self.lookout, Lookout::Due)
            && self.matching(|change| matches!(change, Change::Rule(_))).next().is_some()
        {
            self.lookout = process::send_scout().map_or_else(Lookout::Scouting, Lookout::Found);
        }
        let Lookout::Found(found) = &mut self.lookout else { return None };
        let (_, rule) = found.take_if(|(at, _)| *at == tick)?;
        self.lookout = Lookout::Due;
        self.veto(|change| change.vetoes_rule(&rule)).then_some(rule)
    }

    /// A scout ends here if the rule is vetoed.
    pub fn saw_rule(&self, tick: Tick, rule: &Name) {
        if let Lookout::Scouting(scout) = &self.lookout
            && self.matching(|change| change.vetoes_rule(rule)).next().is_some()
        {
            scout.report(&(tick, rule));
        }
    }

    fn veto(&mut self, matches: impl Fn(&Change) -> bool) -> bool {
        let matching: Vec<_> = self.matching(matches).collect();
        matching.iter().for_each(|&index| self.used[index] = true);
        !matching.is_empty()
    }

    fn matching(&self, matches: impl Fn(&Change) -> bool) -> impl Iterator<Item = usize> {
        (0..self.workarounds.len()).filter(move |&index| {
            self.workarounds[index].covers(self.function.as_deref())
                && self.workarounds[index].changes.iter().any(&matches)
        })
    }
}
