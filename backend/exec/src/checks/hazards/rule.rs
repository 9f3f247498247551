//! The words in which the rules are written.

use gcndbg_isa::feature::Feature;
use gcndbg_isa::{Inst, Subtarget};

use super::class::Classified;
pub use super::class::{Class, File, Use};
use crate::runtime::finding::Duty;

/// Says that `second` may not follow `first` before the `gap` is over. Where both name registers, they must share one.
pub struct Rule {
    /// What it is about, as a phrase.
    pub name: &'static str,
    pub subtargets: Feature,
    pub first: Event,
    pub second: Event,
    pub gap: Gap,
    pub source: &'static str,
    pub precondition: Option<Precondition>,
    /// The pairs that it holds for, if not all.
    pub pairs: Option<PairTest>,
    pub needs: Needs,
    pub is_disputed: bool,
    pub duty: Duty,
}

pub type PairTest = fn(&Inst, &Inst, &Subtarget) -> bool;

/// What must hold besides the subtarget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Wave64,
    /// A faulting access may be run again. If the code only allows that, a finding is disputed.
    Xnack,
}

/// An instruction of some class, and the registers of it that matter.
#[derive(Clone, Copy)]
pub struct Event {
    /// It is one of the first, and none of the second.
    pub any: Class,
    pub none: Class,
    pub registers: Option<(Use, File)>,
}

#[derive(Clone, Copy)]
pub enum Gap {
    WaitStates(u32),
    /// For a first instruction of 2, 4, 8 and 16 passes.
    ByPasses([u32; 4]),
    /// It lasts for this many wait states, unless an instruction of these classes comes first.
    WaitStatesOr(u32, Class),
    /// It lasts for as many VALU instructions as this gives for the first. No other instruction counts.
    Valus(fn(&Inst) -> u32),
    /// It lasts until so many instructions of one of these classes have passed. The text says what would end it.
    Until(&'static [(u32, Event)], &'static str),
}

/// What must have happened before the first instruction, to the same SGPRs if it names any.
#[derive(Clone, Copy)]
pub struct Precondition {
    pub event: Event,
    /// What makes it as if it had not.
    pub undone_by: Class,
    /// Whether it bears on both SGPRs of an aligned pair.
    pub is_by_pairs: bool,
}

pub const fn rule(
    name: &'static str,
    subtargets: Feature,
    [first, second]: [Event; 2],
    gap: Gap,
    source: &'static str,
) -> Rule {
    Rule {
        name,
        subtargets,
        first,
        second,
        gap,
        source,
        precondition: None,
        pairs: None,
        needs: Needs::Nothing,
        is_disputed: false,
        duty: Duty::Padding,
    }
}

impl Rule {
    pub const fn after(self, precondition: Precondition) -> Self {
        Self { precondition: Some(precondition), ..self }
    }

    pub const fn only(self, pairs: PairTest) -> Self {
        Self { pairs: Some(pairs), ..self }
    }

    pub const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    pub const fn disputed(self) -> Self {
        Self { is_disputed: true, ..self }
    }

    pub const fn kept_by(self, duty: Duty) -> Self {
        Self { duty, ..self }
    }
}

/// An instruction of any of these classes.
pub const fn any(classes: &[Class]) -> Event {
    let mut any = Class::empty();
    let mut position = 0;
    while position < classes.len() {
        any = any.union(classes[position]);
        position += 1;
    }
    Event { any, none: Class::empty(), registers: None }
}

impl Event {
    pub const fn but(self, class: Class) -> Self {
        Self { none: self.none.union(class), ..self }
    }

    pub const fn using(self, how: Use, file: File) -> Self {
        Self { registers: Some((how, file)), ..self }
    }

    pub const fn writes(self, file: File) -> Self {
        self.using(Use::WRITTEN, file)
    }

    pub const fn reads(self, file: File) -> Self {
        self.using(Use::READ, file)
    }

    pub const fn reads_or_writes(self, file: File) -> Self {
        self.using(Use::READ.union(Use::WRITTEN), file)
    }

    #[inline]
    pub fn matches(&self, line: &Classified) -> bool {
        line.is(self.any) && !line.is(self.none) && self.registers.is_none_or(|(how, file)| line.has(how, file))
    }
}
