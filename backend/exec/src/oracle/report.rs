//! Verdicts, as data and in words.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use gcndbg_passes::{Name, names};
use serde::{Deserialize, Serialize};

use super::compare::Summary;
use super::{BrokenRule, FloatCase, FloatCases};
use crate::runtime::dispatch::WorkItem;
use crate::runtime::finding::Finding;
use crate::runtime::launch::Launch;
use crate::text;

/// How many mismatches, findings and unreached parts a report prints.
const MOST_SHOWN: usize = 8;

/// What a check finds, in order from the best to the worst. A module gets its worst kernel's.
///
/// `oracle/policy.rs` says when each is given. `Crash` is for a compiler that has failed, and comes from the caller.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Right,
    #[default]
    Unknown,
    Undefined,
    Wrong,
    Crash,
}

/// The result of checking a module.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// The worst kernel's judgement, or one of the whole module if no kernel could be looked at.
    #[serde(flatten)]
    pub worst: Judgement,
    pub kernels: Vec<Judgement>,
    /// Whose code was judged, in a sentence. The judge itself sees only text, so its caller fills this in.
    pub code: String,
}

/// The verdict on one kernel, with its grounds.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub reason: String,
    pub kernel: Option<Name>,
    /// The rules of the hardware and of the runtime that the code breaks.
    pub findings: Vec<Finding>,
    /// The one that makes it `wrong`, if no run has shown that.
    #[serde(skip)]
    pub broken_rule: Option<BrokenRule>,
    /// The first few thousand wrong dwords, by buffer and offset.
    pub mismatches: Vec<Mismatch>,
    pub mismatch_count: usize,
    /// A summary of all mismatches, for each buffer and type.
    pub summaries: Vec<Summary>,
    /// For `wrong`: the special cases of floats that the fault is confined to. Most faults have none.
    pub kinds: FloatCases,
    /// Whether the code did other than the interpreter: for `undefined` if it could be run, and for an `unknown` that only
    /// lacks inputs.
    #[serde(skip)]
    pub differs: Option<bool>,
    /// Whether the code is wrong as it is encoded, though its text is right.
    #[serde(skip)]
    pub is_fault_of_encoding: bool,
    /// How many inputs were compared.
    pub inputs: usize,
    /// How many instructions the functions that were entered have, and how many of those have run.
    pub instructions: usize,
    pub instructions_reached: usize,
    /// What no input has run, and is not shown to be unreachable.
    pub unreached: Vec<Unreached>,
    /// Where a fault would go unseen, each as a phrase.
    pub not_checked: Vec<String>,
    /// What the verdict takes for granted, each as a clause.
    pub assumptions: BTreeSet<String>,
    /// The input that the verdict is about, or the first that was right.
    #[serde(skip)]
    pub launch: Option<Launch>,
}

/// A block of the IR, or a stretch of the code, that has never run.
#[derive(Debug, Clone, Serialize)]
pub struct Unreached {
    pub function: Name,
    /// The block's name in the IR, which may be empty. A stretch of code has none.
    pub block: Option<Name>,
    /// The lines of the assembly, counted from 1. A block has none.
    pub lines: Vec<usize>,
    /// What it is, in words.
    pub text: String,
}

/// An aligned dword whose value the IR does not allow.
#[derive(Debug, Clone, Serialize)]
pub struct Mismatch {
    /// The position of the argument that points to its buffer. It is `None` for a variable or the heap.
    pub arg: Option<usize>,
    /// In bytes from the buffer's pointer.
    pub offset: i64,
    /// The dword in hexadecimal, on each side.
    pub expected: String,
    pub actual: String,
    pub buffer: String,
    /// The type of the data there, and its values in that type.
    pub r#type: String,
    pub expected_value: String,
    pub actual_value: String,
    /// The special case of floats that explains it, if one does.
    pub kind: Option<FloatCase>,
    /// The global id of the work-item that stores it.
    pub work_item: Vec<u32>,
    /// The last instruction that has stored there in the code, and in the IR.
    pub line: Option<GcnLine>,
    pub store: Option<String>,
    /// Its address in the emulator.
    #[serde(skip)]
    pub address: u64,
    /// The work-item that has last stored there in the code, or else in the IR.
    #[serde(skip)]
    pub(super) stored_by: WorkItem,
}

/// A line of the assembly.
#[derive(Debug, Clone, Serialize)]
pub struct GcnLine {
    /// Counted from 1.
    pub number: usize,
    pub text: String,
}

impl Mismatch {
    /// The expected dword and the actual one.
    pub fn words(&self) -> [Option<u32>; 2] {
        [&self.expected, &self.actual].map(|hex| u32::from_str_radix(hex.strip_prefix("0x")?, 16).ok())
    }

    pub fn differing_bits(&self) -> String {
        let [right, wrong] = self.words().map(|word| word.unwrap_or(0));
        format!("{:#010x}", right ^ wrong)
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Unknown => "unknown",
            Self::Undefined => "undefined",
            Self::Wrong => "wrong",
            Self::Crash => "crash",
        }
    }
}

impl Judgement {
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, reason: reason.into(), ..Self::default() }
    }

    pub(super) fn interrupted() -> Self {
        Self::new(Verdict::Unknown, "the check was interrupted")
    }

    /// Whether the code has agreed with the IR on all inputs, even if those were too few for `right`.
    pub fn agrees(&self) -> bool {
        match self.verdict {
            Verdict::Right => true,
            Verdict::Unknown => self.differs == Some(false),
            // Only inputs on which the IR is defined are counted.
            Verdict::Undefined => self.differs == Some(false) && self.inputs > 0,
            _ => false,
        }
    }

    /// The greater it is, the sooner a user wants to hear of it.
    fn gravity(&self) -> (Verdict, Reverse<Option<FloatCase>>) {
        (self.verdict, Reverse(self.kinds.last().copied()))
    }

    /// As in "wrong: @scale: …".
    pub fn headline(&self) -> String {
        let kernel = self.kernel.as_ref().map_or(String::new(), |name| format!("{}: ", names::readable(name)));
        format!("{}: {kernel}{}", self.verdict.name(), self.reason)
    }
}

impl Report {
    /// The global id of the first work-item that stores a wrong value, or else of the first of all.
    pub fn failing_work_item(&self) -> Vec<u32> {
        self.worst.mismatches.first().map_or(vec![0], |mismatch| mismatch.work_item.clone())
    }

    pub fn without_kernels(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { worst: Judgement::new(verdict, reason), kernels: Vec::new(), code: String::new() }
    }

    /// The lines of the assembly that some kernel's inputs have not run, counted from 1.
    pub fn unreached_lines(&self) -> BTreeSet<usize> {
        let unreached = self.kernels.iter().flat_map(|kernel| &kernel.unreached);
        unreached.flat_map(|each| &each.lines).copied().collect()
    }

    /// The findings of all kernels.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.kernels.iter().flat_map(|kernel| &kernel.findings)
    }

    pub(super) fn of(kernels: Vec<Judgement>) -> Self {
        // Of equally bad kernels, this picks the first.
        match kernels.iter().rev().max_by_key(|kernel| kernel.gravity()).cloned() {
            Some(worst) => Self { worst, kernels, code: String::new() },
            None => Self::without_kernels(Verdict::Unknown, "the module has no kernel or function with code"),
        }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.worst.headline())?;
        if !self.code.is_empty() {
            writeln!(f, "{}", self.code)?;
        }
        self.worst.details(f)?;
        if self.kernels.len() > 1 {
            writeln!(f, "\nThe others:")?;
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for other in self.kernels.iter().filter(|other| other.kernel != self.worst.kernel) {
            groups.entry((Reverse(other.gravity()), &other.kinds)).or_default().push(other);
        }
        for ((_, kinds), kernels) in groups {
            if kinds.is_empty() {
                kernels.iter().try_for_each(|kernel| writeln!(f, "  {}", kernel.headline()))?;
                continue;
            }
            writeln!(f, "  {} wrong, but only {}", kernels.len(), confined_to(kinds))?;
            let mut names = kernels.iter().filter_map(|kernel| kernel.kernel.as_deref());
            names.try_for_each(|name| writeln!(f, "    {}", names::readable(name)))?;
        }
        Ok(())
    }
}

/// As in "for denormals, which --ignore denormal sets aside".
fn confined_to(kinds: &FloatCases) -> String {
    let names: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
    format!("for {}, which --ignore {} sets aside", FloatCase::list(kinds), names.join(","))
}

impl Display for Judgement {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        self.details(f)
    }
}

impl Judgement {
    /// All that follows the headline.
    fn details(&self, f: &mut Formatter) -> fmt::Result {
        if !self.kinds.is_empty() {
            writeln!(f, "It has been seen only {}.", confined_to(&self.kinds))?;
        }
        if self.mismatch_count > 1 {
            self.summaries.iter().try_for_each(|summary| write!(f, "\n{summary}"))?;
        }
        self.mismatches.iter().take(MOST_SHOWN).try_for_each(|mismatch| write!(f, "\n{mismatch}"))?;
        if self.mismatch_count > MOST_SHOWN {
            writeln!(f, "\n  … and {}", text::count(self.mismatch_count - MOST_SHOWN, "more dword"))?;
        }
        let findings = self.findings.iter().map(|each| &each.text);
        write_start_of_list(f, "Also found:", findings.filter(|text| !self.reason.contains(*text)).collect())?;
        write_start_of_list(f, "Never run:", self.unreached.iter().map(|each| &each.text).collect())?;
        write_list(f, "This rests on:", &self.assumptions)?;
        write_list(f, "Not checked:", &self.not_checked)
    }
}

/// The first few items, and how many more there are.
fn write_start_of_list(f: &mut Formatter, heading: &str, items: Vec<&String>) -> fmt::Result {
    let more = (items.len() > MOST_SHOWN).then(|| format!("… and {} more", items.len() - MOST_SHOWN));
    write_list(f, heading, items.into_iter().take(MOST_SHOWN).chain(&more))
}

/// A list without items has no heading either.
fn write_list<'a>(f: &mut Formatter, heading: &str, items: impl IntoIterator<Item = &'a String>) -> fmt::Result {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        writeln!(f, "\n{heading}")?;
    }
    items.try_for_each(|item| writeln!(f, "  {item}"))
}

impl Display for Mismatch {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "  {}, offset {}, {}", self.buffer, self.offset, text::work_item(&self.work_item))?;
        writeln!(f, "    expected {}  {} {}", self.expected, self.r#type, self.expected_value)?;
        writeln!(f, "    actual   {}  {} {}", self.actual, self.r#type, self.actual_value)?;
        match (&self.line, &self.store) {
            (Some(line), Some(_)) => writeln!(f, "    stored at line {}: {}", line.number, line.text),
            (Some(line), None) => {
                writeln!(f, "    stored at line {}, where the IR stores nothing: {}", line.number, line.text)
            }
            (None, store) => {
                writeln!(f, "    never stored, though the IR does so with {}", store.as_deref().unwrap_or_default())
            }
        }
    }
}
