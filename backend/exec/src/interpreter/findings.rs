//! What a run learns besides its results: poison, undefined behaviour, and choices that the IR left open.

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Site;
use super::program::Program;
use super::shadow::{CauseId, Cell, Doubt};
use crate::ops::Ty;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::launch::Launch;
use crate::text;

/// Past this many, each instruction keeps only its first cause.
const MOST_DETAILED_CAUSES: usize = 40_000;

#[derive(Debug, Clone)]
pub struct Event {
    pub site: Site,
    pub item: WorkItem,
    pub what: What,
}

#[derive(Debug, Clone)]
pub enum What {
    /// The constant `poison`.
    Literal,
    Breaks(&'static str, Vec<(u64, Ty)>),
    /// With the other access, where that is known.
    Races(Option<Site>),
    /// It needs a defined value for this, and has poison or, with no cause, undef.
    Uses(&'static str, Option<CauseId>),
    Depends(Doubt),
    Words(String),
}

pub struct Findings {
    causes: Vec<Event>,
    first_causes: FxHashMap<Site, CauseId>,
    /// The first undefined behaviour.
    pub undefined: Option<Event>,
    /// The first place where another allowed execution might have gone another way.
    pub fork: Option<Event>,
    /// The work-items whose inputs led to either.
    pub blamed: FxHashSet<WorkItem>,
}

impl Default for Findings {
    fn default() -> Self {
        let literal = Event { site: Site::default(), item: WorkItem::default(), what: What::Literal };
        Self {
            causes: vec![literal],
            first_causes: FxHashMap::default(),
            undefined: None,
            fork: None,
            blamed: FxHashSet::default(),
        }
    }
}

impl Findings {
    pub fn poison(&mut self, site: Site, item: WorkItem, what: impl FnOnce() -> What) -> CauseId {
        let next = self.causes.len().min(CauseId::MAX.into()) as CauseId;
        let first = *self.first_causes.entry(site).or_insert(next);
        if first != next && self.causes.len() >= MOST_DETAILED_CAUSES {
            return first;
        }
        self.causes.push(Event { site, item, what: what() });
        next
    }

    pub fn cause(&self, id: CauseId) -> &Event {
        &self.causes[usize::from(id)]
    }

    pub fn undefined(&mut self, site: Site, item: WorkItem, what: impl FnOnce() -> What) {
        self.undefined.get_or_insert_with(|| Event { site, item, what: what() });
        self.blamed.insert(item);
    }

    pub fn fork(&mut self, site: Site, item: WorkItem, what: impl FnOnce() -> What) {
        self.fork.get_or_insert_with(|| Event { site, item, what: what() });
        self.blamed.insert(item);
    }

    /// For a value that decides where the run goes, such as a condition or an address.
    #[inline]
    pub fn decide(&mut self, cell: Cell, site: Site, item: WorkItem, purpose: &'static str) -> u64 {
        if !cell.shadow.is_exact() && self.demand(cell, site, item, purpose) {
            self.fork(site, item, || What::Depends(cell.shadow.opening().1));
        }
        cell.bits
    }

    /// Returns whether the value is neither poison nor undef.
    pub fn demand(&mut self, cell: Cell, site: Site, item: WorkItem, purpose: &'static str) -> bool {
        let cause = cell.shadow.cause();
        let defined = cause.is_none() && cell.shadow.opening().1 != Doubt::Undef;
        if !defined {
            self.undefined(site, item, || What::Uses(purpose, cause));
            self.blamed.extend(cause.map(|cause| self.causes[usize::from(cause)].item));
        }
        defined
    }

    pub fn is_race(&self, event: &Event) -> bool {
        match event.what {
            What::Races(_) | What::Depends(Doubt::Order) => true,
            What::Uses(_, Some(cause)) => self.is_race(self.cause(cause)),
            _ => false,
        }
    }

    pub fn describe(&self, event: &Event, program: &Program, launch: &Launch) -> String {
        let what = match &event.what {
            What::Literal => return "the constant `poison`".into(),
            What::Breaks(promise, values) => {
                let values: Vec<_> = values.iter().map(|&(bits, ty)| text::value(bits, ty)).collect();
                format!("breaks {promise} with {}", values.join(" and "))
            }
            What::Races(Some(other)) => format!("races with {} in another work-item", program.describe(*other)),
            What::Races(None) => "races with another work-item".into(),
            What::Uses(purpose, None) => format!("has an undefined value {purpose}"),
            What::Uses(purpose, Some(cause)) => {
                format!("has poison {purpose}. That comes from: {}", self.describe(self.cause(*cause), program, launch))
            }
            What::Depends(doubt) => format!("depends on {}", doubt.describe()),
            What::Words(words) => words.clone(),
        };
        format!("{}, in {}, {what}", program.describe(event.site), event.item.describe(launch))
    }
}
