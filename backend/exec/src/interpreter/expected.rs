//! What a run of the interpreter came to.

use rustc_hash::FxHashSet;

use super::Work;
use super::code::Site;
use super::coverage::Coverage;
use super::fences::Fences;
use super::findings::Problem;
use super::ledger::Ledger;
use super::memory::Memory;
use super::memory::object::{Contents, ObjectKind};
use super::memory::page::Span;
use super::orderings::Demanded;
use super::program::Program;
use super::shadow::{CauseId, LITERAL, LaneValue, Nondeterminism, Shadow, Tag};
use crate::ops::transcendental::Transcendentals;
use crate::runtime::dispatch::{Allocation, WorkItem};
use crate::runtime::launch::{Argument, Buffer, Launch};
use crate::runtime::ordering::Ordering;
use crate::runtime::pages::{PAGE, Pages, split};
use crate::runtime::stop::Stop;
use crate::text;
use crate::trace::TraceRecord;

pub struct Expected {
    /// The launch, with all that was generated filled in.
    pub launch: Launch,
    /// The large buffers that were given, with only what the run has touched.
    pub cut_buffers: Vec<(Allocation, Buffer)>,
    pub bytes_touched: usize,
    /// Each place that the host can see, with the pages that were written.
    pub results: Vec<(Allocation, Pages<[Option<Stored>; PAGE]>)>,
    pub stop: Option<Stop>,
    /// The block in which the run waits for ever, if every execution that the IR allows does.
    pub spin: Option<String>,
    /// Whether a workgroup has had to wait for a later one.
    pub has_resumed_workgroups: bool,
    /// Why the program is undefined on this input.
    pub undefined: Option<String>,
    /// Where another allowed execution might have gone another way, so that a difference proves nothing.
    pub open_choice: Option<String>,
    /// Whether work-items got in each other's way.
    pub raced: bool,
    /// Whether the first trouble was a misaligned access.
    pub is_misaligned: bool,
    /// Whether it is undefined only because a data race reaches some of its results.
    pub only_results_race: bool,
    /// The work-items whose inputs led to trouble.
    pub blamed: FxHashSet<WorkItem>,
    /// The approximate instructions that intrinsics have stood for.
    pub transcendentals: Transcendentals,
    /// Where each byte was frozen, by its number.
    pub frozen: Vec<(Site, WorkItem)>,
    pub fences: Fences,
    pub orderings: Vec<Ordering>,
    /// Whether two accesses may race that are plain loads and stores in the code, even to no effect.
    pub has_races: bool,
    /// The most bytes that one lane's stack needs, where the run makes no call.
    pub stack_bytes: Option<u64>,
    pub spent: Work,
    /// How many atomic updates its lanes have made.
    pub updates: u64,
    pub coverage: Coverage,
    pub trace: Vec<TraceRecord>,
    pub ledger: Option<Ledger>,
}

/// A byte that the kernel has written, with its shadow and its last store.
#[derive(Debug, Clone, Copy)]
pub struct Stored {
    pub value: u8,
    pub tag: Tag,
    pub site: Site,
    pub item: WorkItem,
}

impl Expected {
    /// Collects what a run has left in memory. Poison that the host could see makes the run undefined.
    pub(super) fn new(
        program: &Program,
        launch: &Launch,
        memory: &mut Memory,
        stop: Option<Stop>,
        spent: Work,
    ) -> Self {
        let mut complete = launch.clone();
        let mut results = Vec::new();
        let mut cut_buffers = Vec::new();
        let bytes_touched = memory.bytes_touched();
        let ordering = |(item, Demanded { demand, scope, site })| {
            Some(Ordering {
                item,
                scope,
                demand: demand.try_map(|&at| memory.place(at))?,
                cause: program.describe(site),
            })
        };
        let orderings = memory.demands.all().into_iter().filter_map(ordering).collect();
        let findings = &mut memory.findings;
        let mut poisoned = None::<(CauseId, &Allocation, i64)>;
        let mut any_defined = false;
        let mut has_other_poison = false;
        for object in &memory.objects {
            let generated = matches!(object.contents, Contents::Generated(_));
            match &object.kind {
                ObjectKind::DynamicLds => complete.lds = Some(object.end as u32),
                ObjectKind::Visible(Allocation::Argument(index)) if generated => {
                    complete.arguments[*index] = Argument::Buffer(object.initial())
                }
                ObjectKind::Visible(Allocation::Heap) if generated => complete.heap = Some(object.initial()),
                ObjectKind::Visible(Allocation::Variable(name)) | ObjectKind::Internal(name) if generated => {
                    complete.variables.remove(name.as_str());
                    // A module may have hundreds that this kernel never touches.
                    if object.pages.len() > 0 {
                        complete.variables.insert(name.to_string(), Argument::Buffer(object.initial()));
                    }
                }
                _ => {}
            }
            let ObjectKind::Visible(place) = &object.kind else { continue };
            cut_buffers.extend(object.cut_down().map(|buffer| (place.clone(), buffer)));
            let mut pages = Pages::default();
            for (start, page) in object.pages.iter() {
                let Some(writes) = &page.writes else { continue };
                let stored = std::array::from_fn(|place| {
                    let LaneValue { bits, shadow } = page.get(Span { first: place, count: 1 });
                    let item = writes.records[place].item;
                    let stored = Stored { value: bits as u8, tag: shadow.tag(0), site: writes.sites[place], item };
                    writes.records[place].exists().then_some(stored)
                });
                for (offset, byte) in (start..).zip(&stored).filter_map(|(offset, byte)| Some((offset, (*byte)?))) {
                    let cause = Shadow::of_tag(byte.tag, 0).cause();
                    any_defined |= cause.is_none();
                    if let Some(cause) = cause.filter(|&cause| cause != LITERAL) {
                        findings.blamed.extend([byte.item, findings.cause(cause).item]);
                        has_other_poison |= !findings.is_race(findings.cause(cause));
                    }
                    if cause.is_some()
                        && poisoned.is_none_or(|(earlier, ..)| earlier == LITERAL && cause != Some(LITERAL))
                    {
                        poisoned = cause.map(|cause| (cause, place, offset));
                    }
                }
                pages.entry(start, || stored);
            }
            results.push((place.clone(), pages));
        }

        // The constant `poison` is how IR says that part of a value does not matter.
        let poisoned = poisoned.filter(|&(cause, ..)| cause != LITERAL || !any_defined);
        let describe = |event| findings.describe(event, program, launch);
        let reaches = poisoned.map(|(cause, place, offset)| {
            let event = findings.cause(cause);
            let at = format!("offset {offset} of {}", text::allocation(place));
            match event.what {
                Problem::Races(_) => format!("a data race reaches {at}: {}", describe(event)),
                _ => format!("poison reaches {at}. It comes from: {}", describe(event)),
            }
        });
        let first = findings
            .undefined
            .as_ref()
            .or(poisoned.map(|(cause, ..)| findings.cause(cause)))
            .or(findings.open_choice.as_ref());
        let raced = first.is_some_and(|event| findings.is_race(event));
        let is_certain = first.is_none() && memory.late_writes.is_empty();
        Self {
            spin: memory.spin.filter(|_| is_certain).map(|site| program.describe_block(site)),
            has_resumed_workgroups: memory.has_resumed_workgroups,
            only_results_race: raced && reaches.is_some() && findings.undefined.is_none() && !has_other_poison,
            coverage: std::mem::take(&mut memory.coverage),
            launch: complete,
            cut_buffers,
            bytes_touched,
            results,
            stop,
            undefined: findings.undefined.as_ref().map(describe).or(reaches),
            open_choice: findings.open_choice.as_ref().map(describe),
            raced,
            is_misaligned: first.is_some_and(|event| matches!(event.what, Problem::Misaligned { .. })),
            blamed: findings.blamed.clone(),
            transcendentals: findings.transcendentals,
            frozen: findings.frozen.clone(),
            fences: std::mem::take(&mut memory.fences),
            orderings,
            has_races: findings.has_races() || memory.has_atomic_moves,
            stack_bytes: memory.stack_bytes,
            updates: memory.updates,
            spent,
            trace: std::mem::take(&mut memory.trace.records),
            ledger: memory.ledger.take(),
        }
    }

    /// The launch without the data that the run has not touched. `None` if it has no large buffer.
    pub fn cut_launch(&self) -> Option<Launch> {
        let mut launch = self.launch.clone();
        for (place, cut) in &self.cut_buffers {
            if let Some(buffer) = launch.buffer_mut(place) {
                *buffer = cut.clone();
            }
        }
        (!self.cut_buffers.is_empty()).then_some(launch)
    }

    /// The bytes of a buffer from its start to its end, in the execution that was followed.
    pub fn contents(&self, place: &Allocation) -> Option<Vec<u8>> {
        let initial = self.launch.buffer(place)?;
        let (_, pages) = self.results.iter().find(|(own, _)| own == place)?;
        let stored = |(start, within): (i64, usize)| pages.get(start)?[within].map(|stored| stored.value);
        Some(
            (initial.start..initial.end)
                .map(|offset| stored(split(offset)).unwrap_or(initial.read::<1>(offset)[0]))
                .collect(),
        )
    }

    /// Leaves open the results that a race reaches, if nothing else is undefined, so that the others can be compared.
    ///
    /// Returns the stores of those results.
    pub fn allow_racy_results(&mut self) -> FxHashSet<Site> {
        let mut racy = FxHashSet::default();
        if !self.only_results_race {
            return racy;
        }
        self.undefined = None;
        let pages = self.results.iter_mut().flat_map(|(_, pages)| pages.iter_mut());
        for stored in pages.flat_map(|(_, page)| page).flatten() {
            if Shadow::of_tag(stored.tag, 0).cause().is_some() {
                stored.tag = Shadow::open(u8::MAX.into(), Nondeterminism::Unspecified).tag(0);
                racy.insert(stored.site);
            }
        }
        racy
    }

    /// Each byte that the kernel has left for the host.
    pub fn stored_bytes(&self) -> impl Iterator<Item = &Stored> {
        self.results.iter().flat_map(|(_, pages)| pages.iter()).flat_map(|(_, page)| page).flatten()
    }

    pub fn has_stored(&self) -> bool {
        self.results.iter().any(|(_, pages)| pages.len() > 0)
    }
}
