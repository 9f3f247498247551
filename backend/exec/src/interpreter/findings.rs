//! What a run learns besides its results: poison, undefined behaviour, and choices that the IR left open.

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Site;
use super::program::Program;
use super::shadow::{CauseId, LaneValue, Nondeterminism};
use crate::ops::Ty;
use crate::ops::transcendental::Transcendentals;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::launch::Launch;
use crate::text;

/// Past this many, each instruction keeps only its first cause.
const MOST_DETAILED_CAUSES: usize = 40_000;

/// A problem that one work-item has met at one instruction.
#[derive(Debug, Clone)]
pub struct Event {
    pub site: Site,
    pub item: WorkItem,
    pub what: Problem,
}

#[derive(Debug, Clone)]
pub enum Problem {
    /// The constant `poison`.
    Literal,
    /// A broken promise, with the operands that break it.
    Breaks(&'static str, Vec<(u64, Ty)>),
    /// An access promises an alignment that its address lacks.
    Misaligned { align: u64, address: u64 },
    /// A data race, with the other access where that is known.
    Races(Option<Site>),
    /// It reads what another work-item has written, and the race detector cannot tell whether that came first.
    MayRace,
    /// The instruction needs a defined value for this purpose. It has poison with this cause, or else undef.
    Uses(&'static str, Option<CauseId>),
    /// Where the run goes depends on a value that is left open.
    Depends(Nondeterminism),
    /// The rest of a sentence that begins with the instruction.
    Other(String),
}

pub struct Findings {
    /// Where each poison has come from, by its [`CauseId`].
    causes: Vec<Event>,
    first_causes: FxHashMap<Site, CauseId>,
    /// The first undefined behaviour.
    pub undefined: Option<Event>,
    /// The first place where another allowed execution might have gone another way.
    pub open_choice: Option<Event>,
    /// The work-items whose inputs led to either.
    pub blamed: FxHashSet<WorkItem>,
    /// The approximate instructions that intrinsics have stood for.
    pub transcendentals: Transcendentals,
    /// Where each byte was frozen, by its number.
    pub frozen: Vec<(Site, WorkItem)>,
}

impl Default for Findings {
    fn default() -> Self {
        let literal = Event { site: Site::default(), item: WorkItem::default(), what: Problem::Literal };
        Self {
            causes: vec![literal],
            first_causes: FxHashMap::default(),
            undefined: None,
            open_choice: None,
            blamed: FxHashSet::default(),
            transcendentals: Transcendentals::default(),
            frozen: Vec::new(),
        }
    }
}

impl Findings {
    /// Records that an instruction has made poison.
    pub fn poison(&mut self, site: Site, item: WorkItem, what: impl FnOnce() -> Problem) -> CauseId {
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

    pub fn undefined(&mut self, site: Site, item: WorkItem, what: impl FnOnce() -> Problem) {
        self.undefined.get_or_insert_with(|| Event { site, item, what: what() });
        self.blamed.insert(item);
    }

    pub fn open_choice(&mut self, site: Site, item: WorkItem, what: impl FnOnce() -> Problem) {
        self.open_choice.get_or_insert_with(|| Event { site, item, what: what() });
        self.blamed.insert(item);
    }

    /// Takes the bits of a value that decides where the run goes, such as a condition or an address.
    #[inline]
    pub fn decide(&mut self, held: LaneValue, site: Site, item: WorkItem, purpose: &'static str) -> u64 {
        if !held.shadow.is_exact() && self.require_defined(held, site, item, purpose) {
            self.open_choice(site, item, || Problem::Depends(held.shadow.nondeterminism()));
        }
        held.bits
    }

    /// Makes the run undefined if the value is poison or undef. Returns whether it is neither.
    pub fn require_defined(&mut self, held: LaneValue, site: Site, item: WorkItem, purpose: &'static str) -> bool {
        let cause = held.shadow.cause();
        let defined = cause.is_none() && held.shadow.nondeterminism() != Nondeterminism::Undef;
        if !defined {
            self.undefined(site, item, || Problem::Uses(purpose, cause));
            self.blamed.extend(cause.map(|cause| self.causes[usize::from(cause)].item));
        }
        defined
    }

    pub fn has_races(&self) -> bool {
        self.causes.iter().any(|event| matches!(event.what, Problem::Races(_)))
    }

    pub fn is_race(&self, event: &Event) -> bool {
        match event.what {
            Problem::Races(_) | Problem::MayRace | Problem::Depends(Nondeterminism::AtomicOrder) => true,
            Problem::Uses(_, Some(cause)) => self.is_race(self.cause(cause)),
            _ => false,
        }
    }

    pub fn describe(&self, event: &Event, program: &Program, launch: &Launch) -> String {
        let what = match &event.what {
            Problem::Literal => return "the constant `poison`".into(),
            Problem::Breaks(promise, values) => {
                let values: Vec<_> = values.iter().map(|&(bits, ty)| text::value(bits, ty)).collect();
                format!("breaks {promise} with {}", values.join(" and "))
            }
            Problem::Misaligned { align, address } => {
                format!("promises an alignment of {align}, at an address that is {} past one", address % align)
            }
            Problem::Races(Some(other)) => format!("races with {} in another work-item", program.describe(*other)),
            Problem::Races(None) => "races with another work-item".into(),
            Problem::Uses(purpose, None) => format!("has an undefined value {purpose}"),
            Problem::Uses(purpose, Some(cause)) => {
                format!("has poison {purpose}. That comes from: {}", self.describe(self.cause(*cause), program, launch))
            }
            Problem::MayRace => "reads what another work-item has written, and may race with it".into(),
            Problem::Depends(reason) => format!("depends on {}", reason.describe()),
            Problem::Other(words) => words.clone(),
        };
        format!("{}, in {}, {what}", program.describe(event.site), event.item.describe(launch))
    }
}
