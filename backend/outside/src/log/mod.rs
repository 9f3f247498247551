//! Reads what a compiler prints with `-print-after-all`, line by line, and gives one run of a pass at a time.
//!
//! An llc that gcndbg runs also gets `-debug-pass=Executions` and `-opt-bisect-limit`, whose lines say which pass is under
//! way when it crashes, and which can be turned off:
//!
//! ```text
//! [2025-01-01 10:00:00.0] 0x55d0   Executing Pass 'SI Peephole SDWA' on Function 'k'...
//! BISECT: running pass (57) si-peephole-sdwa on function (k)
//! [2025-01-01 10:00:00.1] 0x55d0   Made Modification 'SI Peephole SDWA' on Function 'k'...
//! # *** IR Dump After SI Peephole SDWA (si-peephole-sdwa) ***:
//! ```
//!
//! Only the legacy pass manager prints such progress lines. In opt's output and in a given log, each banner is a pass,
//! and the banner or the dump names its function.

pub mod archive;
pub mod dump;

mod other;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use gcndbg_passes::Name;
use regex::{Captures, Regex};

use self::dump::{Dump, Extent, definitions};
use self::other::OtherOutput;

static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[[-\d]+ [\d:.]+\] \S+ +(Executing Pass|Made Modification|Freeing Pass) '(.*?)' on ([A-Za-z ]+) '(.*)'\.\.\.$").expect("it is tested")
});
static BANNER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[#;] )?\*\*\* IR Dump (\w+) (.*?) \*\*\*:?").expect("it is tested"));
/// The new pass manager's heading: a class, and what it has run on.
static NEW_HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([\w:]+(?:<.*>)?) on (.*)$").expect("it is tested"));
/// The legacy pass manager's: a title, and from LLVM 13 on a name.
static LEGACY_HEADING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(.*) \(([-\w]+)\)$").expect("it is tested"));
static GATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^BISECT: (NOT )?running pass \((\d+)\) (.*?) on (.*)$").expect("it is tested"));
/// How the titles of the passes that print the dumps begin.
const PRINTERS: [&str; 2] = ["Print ", "MachineFunction Printer"];

/// Whose output it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Llc,
    Opt,
    /// Any compiler, which has been given no flags by gcndbg.
    Unknown,
}

/// Identifies one run of a pass. It is the same in each run of the compiler, whatever that is asked to print.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PassKey {
    pub title: Name,
    pub function: Option<Name>,
    /// How many runs with this title and function came before.
    pub earlier: u32,
}

/// One run of a pass, with all that the compiler has printed about it.
#[derive(Debug)]
pub struct PassRun {
    pub key: PassKey,
    /// The name that the compiler's flags know it by, if that is printed.
    pub name: Option<Name>,
    /// Whether the new pass manager has run it.
    pub is_of_middle_end: bool,
    /// Whether the pass says that it has changed something, which may be untrue. Only progress lines tell.
    pub claims_change: Option<bool>,
    /// Absent if the pass cannot be turned off.
    pub gate: Option<Gate>,
    /// Absent for an analysis, for a pass that has failed, and for one that opt has skipped.
    pub dump: Option<Dump>,
    /// What instruction selection has printed of its DAGs.
    pub debug: String,
}

/// What `-opt-bisect-limit` has decided about an optional pass.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    pub number: u64,
    pub has_run: bool,
}

pub struct Log<'a> {
    writer: Writer,
    /// The functions that the module defines.
    functions: &'a [Name],
    /// The latest pass. With progress lines, it is over once another begins.
    current: Option<PassRun>,
    pub other: OtherOutput,
    /// The function that the latest function pass was on. Loop and region passes do not name theirs.
    function: Option<Name>,
    /// How often each pass has run on each function.
    counts: HashMap<(Name, Option<Name>), u32>,
    /// The dump that is being read.
    open: Option<OpenDump>,
    /// The gate of the pass whose banner opt prints next, with that pass's name.
    next_gate: Option<(Gate, Name)>,
    /// The start of a progress line. A build with assertions prints whole call graph nodes in it, over several lines.
    unfinished: Option<String>,
}

struct OpenDump {
    /// Absent for a dump from before a pass, which is passed over.
    heading: Option<String>,
    /// What follows the banner, as in `(function: k)`.
    remark: String,
    dump: Dump,
}

impl OpenDump {
    /// The dump that follows the `banner` in a line, which has this `span` in the log.
    fn after_banner(line: &str, banner: &Captures, span: Range<u64>) -> Self {
        let (whole, [side, heading]) = banner.extract();
        let rest = &line[whole.len()..];
        // A pass over the call graph begins its dump on the banner's line.
        let mut dump = Dump::at(span.start + whole.len() as u64);
        if rest.starts_with(" (") || !dump.take(rest, span.end) {
            dump = Dump::at(span.end);
        }
        Self { heading: (side == "After").then(|| heading.into()), remark: rest.trim().into(), dump }
    }
}

impl<'a> Log<'a> {
    pub fn new(writer: Writer, functions: &'a [Name]) -> Self {
        Self {
            writer,
            functions,
            current: None,
            other: OtherOutput::new(writer),
            function: None,
            counts: HashMap::new(),
            open: None,
            next_gate: None,
            unfinished: None,
        }
    }

    /// Takes one line, whose `span` in the log includes its line break. Hands on each pass that is over.
    pub fn read(&mut self, line: &str, span: Range<u64>, finished: &mut Vec<PassRun>) {
        let is_last = line.ends_with("'...");
        match self.unfinished.take() {
            Some(first) if is_last => self.read_whole(&format!("{first}'..."), span, finished),
            Some(first) => self.unfinished = Some(first),
            None if line.starts_with('[') && !is_last && line.contains("' on Call Graph Nodes '") => {
                self.unfinished = Some(line.into());
            }
            None => self.read_whole(line, span, finished),
        }
    }

    /// Ends the log. Returns the pass that was under way, if progress lines tell of one.
    pub fn finish(&mut self, finished: &mut Vec<PassRun>) -> Option<PassRun> {
        self.close_dump(finished);
        let mut last = self.current.take()?;
        last.debug += &self.other.take_debug();
        Some(last)
    }

    /// A pass of the legacy manager that has printed nothing but debug output, as when it has crashed.
    pub fn unfinished_pass(&mut self, title: &str, function: Option<Name>) -> PassRun {
        PassRun { debug: self.other.take_debug(), ..self.new_run(title, function) }
    }

    fn read_whole(&mut self, line: &str, span: Range<u64>, finished: &mut Vec<PassRun>) {
        let banner = if line.starts_with(['*', '#', ';']) && line.contains("*** IR Dump") {
            BANNER.captures(line)
        } else {
            None
        };
        let progress = if line.starts_with('[') { PROGRESS.captures(line) } else { None };
        if banner.is_none()
            && progress.is_none()
            && self.open.as_mut().is_some_and(|open| open.dump.take(line, span.end))
        {
            return;
        }
        self.close_dump(finished);
        if let Some(banner) = banner {
            self.open = Some(OpenDump::after_banner(line, &banner, span));
            self.other.end_debug();
        } else if let Some(progress) = progress {
            let (_, [what, title, scope, name]) = progress.extract();
            if self.writer == Writer::Llc {
                self.other.end_list();
                finished.extend(self.progress(what, title, scope, name));
            }
        } else if line.starts_with("BISECT: ") {
            finished.extend(self.gate(line));
        } else {
            self.other.read(line);
        }
    }

    /// Ends the dump that is being read, and gives it to its pass.
    fn close_dump(&mut self, finished: &mut Vec<PassRun>) {
        let Some(OpenDump { heading: Some(heading), remark, dump }) = self.open.take() else { return };
        let legacy = LEGACY_HEADING.captures(&heading).map(|found| found.extract().1);
        if self.writer != Writer::Llc {
            let mut run = match NEW_HEADING.captures(&heading).map(|found| found.extract().1) {
                Some([class, unit]) => self.of_new_manager(class, unit, &dump),
                None => {
                    let function = self.function_of(&remark, &dump);
                    let run = self.new_run(legacy.map_or(&heading, |[title, _]| title), function);
                    let is_of_middle_end = self.writer == Writer::Opt;
                    PassRun { name: legacy.map(|[_, name]| name.into()), is_of_middle_end, ..run }
                }
            };
            run.debug = self.other.take_debug();
            run.dump = Some(dump);
            finished.push(run);
        } else if let Some(pass) = &mut self.current
            && heading.starts_with(pass.key.title.as_str())
        {
            pass.name = legacy.filter(|_| heading != pass.key.title).map(|[_, name]| name.into());
            pass.debug += &self.other.take_debug();
            match &mut pass.dump {
                // A pass over the call graph may print a banner for each function.
                Some(earlier) => earlier.text += &dump.text,
                None => pass.dump = Some(dump),
            }
        }
    }

    /// The function that a pass of the legacy manager has run on.
    fn function_of(&mut self, remark: &str, dump: &Dump) -> Option<Name> {
        let named = remark.strip_prefix("(function: ").and_then(|rest| rest.strip_suffix(')'));
        let function = match (named, dump.extent()) {
            (Some(name), _) => name,
            (_, Some(Extent::Machine)) => dump.machine_function()?,
            (_, Some(Extent::Functions)) => match definitions(&dump.text)[..] {
                [ref only] => only.name,
                _ => return None,
            },
            (_, Some(Extent::Loop | Extent::Region)) => return self.function.clone(),
            _ => return self.function.clone().filter(|_| remark.starts_with("(loop")),
        };
        self.function = Some(function.into());
        self.function.clone()
    }

    fn of_new_manager(&mut self, class: &str, unit: &str, dump: &Dump) -> PassRun {
        let function = self.function_in(unit.trim_end_matches(" (invalidated)"));
        let (gate, name) = self.next_gate.take().unzip();
        let run = self.new_run(name.as_deref().unwrap_or(class), function);
        let is_of_middle_end = dump.extent() != Some(Extent::Machine);
        PassRun { name: Some(run.key.title.clone()), is_of_middle_end, gate, ..run }
    }

    /// The function of what the new pass manager calls `[module]`, `(f, g)`, `f` or `loop %l in function f`. Older
    /// releases name a loop without its function.
    fn function_in(&mut self, unit: &str) -> Option<Name> {
        let name = unit.rsplit_once(" in function ").map_or(unit, |(_, name)| name);
        if name.starts_with(['[', '(']) {
            return None;
        }
        if name != unit || self.functions.iter().any(|own| own == name) {
            self.function = Some(name.into());
        }
        self.function.clone()
    }

    /// Returns the pass, if opt has skipped it and so prints no dump.
    fn gate(&mut self, line: &str) -> Option<PassRun> {
        let found = GATE.captures(line)?;
        let gate = Gate { number: found[2].parse().ok()?, has_run: found.get(1).is_none() };
        match self.writer {
            Writer::Llc => {
                self.current.as_mut()?.gate.get_or_insert(gate);
                None
            }
            Writer::Opt => {
                self.next_gate = Some((gate, found[3].into()));
                (!gate.has_run).then(|| self.of_new_manager(&found[3], &found[4], &Dump::default()))
            }
            Writer::Unknown => None,
        }
    }

    /// Returns the previous pass, if another begins.
    fn progress(&mut self, what: &str, title: &str, scope: &str, name: &str) -> Option<PassRun> {
        if scope == "Function" {
            self.function = Some(name.into());
        }
        if what == "Made Modification"
            && let Some(pass) = &mut self.current
            && pass.key.title == title
        {
            pass.claims_change = Some(true);
        }
        if what != "Executing Pass"
            || title.ends_with("Pass Manager")
            || PRINTERS.iter().any(|start| title.starts_with(start))
        {
            return None;
        }
        let function = if matches!(scope, "Module" | "Call Graph Nodes") { None } else { self.function.clone() };
        let run = PassRun { claims_change: Some(false), ..self.new_run(title, function) };
        self.other.end_debug();
        self.current.replace(run)
    }

    fn new_run(&mut self, title: &str, function: Option<Name>) -> PassRun {
        let count = self.counts.entry((title.into(), function.clone())).or_default();
        *count += 1;
        PassRun {
            key: PassKey { title: title.into(), function, earlier: *count - 1 },
            name: None,
            is_of_middle_end: false,
            claims_change: None,
            gate: None,
            dump: None,
            debug: String::new(),
        }
    }
}

#[cfg(test)]
mod tests;
