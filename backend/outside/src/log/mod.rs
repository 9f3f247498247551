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

use std::collections::HashMap;
use std::sync::LazyLock;

use gcndbg_passes::Name;
use regex::Regex;

use self::dump::{Dump, Extent, definitions};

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
/// How the first line of selection's debug output begins.
const DEBUG_STARTS: [&str; 4] = ["Creating new ", "Creating constant", "Creating fp constant", "Initial selection DAG"];
/// The words with which LLVM interrupts that.
const COMPLAINTS: [&str; 6] = ["LLVM ERROR", "error: ", "warning: ", ": Assertion `", "UNREACHABLE", "PLEASE submit"];
/// When the other messages have more than twice this many bytes, only the last are kept.
const MESSAGE_BYTES: usize = 1 << 20;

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
    /// Whatever else was printed.
    pub messages: String,
    /// How many nodes the DAG combiner has visited, if llc has printed its counters.
    pub visits: u64,
    /// The function that the latest function pass was on. Loop and region passes do not name theirs.
    function: Option<Name>,
    /// How often each pass has run on each function.
    counts: HashMap<(Name, Option<Name>), u32>,
    /// The dump that is being read.
    open: Option<OpenDump>,
    /// The gate of the pass whose banner opt prints next, with that pass's name.
    next_gate: Option<(Gate, Name)>,
    debug: String,
    is_in_debug: bool,
    is_in_counters: bool,
    /// Whether a pass has begun since the last list of passes. Triton's code generator has two lists.
    is_past_list: bool,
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

impl<'a> Log<'a> {
    pub fn new(writer: Writer, functions: &'a [Name]) -> Self {
        Self {
            writer,
            functions,
            current: None,
            messages: String::new(),
            visits: 0,
            function: None,
            counts: HashMap::new(),
            open: None,
            next_gate: None,
            debug: String::new(),
            is_in_debug: false,
            is_in_counters: false,
            is_past_list: writer != Writer::Llc,
            unfinished: None,
        }
    }

    /// Takes one line, which begins at `start` in the log and is followed by a line at `end`. Hands on each pass that is over.
    pub fn read(&mut self, line: &str, [start, end]: [u64; 2], finished: &mut Vec<PassRun>) {
        let is_last = line.ends_with("'...");
        match self.unfinished.take() {
            Some(first) if is_last => self.read_whole(&format!("{first}'..."), [start, end], finished),
            Some(first) => self.unfinished = Some(first),
            None if line.starts_with('[') && !is_last && line.contains("' on Call Graph Nodes '") => {
                self.unfinished = Some(line.into());
            }
            None => self.read_whole(line, [start, end], finished),
        }
    }

    /// Ends the log. Returns the pass that was under way, if progress lines tell of one.
    pub fn finish(&mut self, finished: &mut Vec<PassRun>) -> Option<PassRun> {
        self.close_dump(finished);
        let mut last = self.current.take()?;
        last.debug += &self.debug;
        Some(last)
    }

    /// A pass of the legacy manager that has printed nothing but debug output, as when it has crashed.
    pub fn unfinished_pass(&mut self, title: &str, function: Option<Name>) -> PassRun {
        PassRun { debug: std::mem::take(&mut self.debug), ..self.new_run(title, function) }
    }

    fn read_whole(&mut self, line: &str, [start, end]: [u64; 2], finished: &mut Vec<PassRun>) {
        let banner = if line.starts_with(['*', '#', ';']) && line.contains("*** IR Dump") {
            BANNER.captures(line)
        } else {
            None
        };
        let progress = if line.starts_with('[') { PROGRESS.captures(line) } else { None };
        if banner.is_none() && progress.is_none() && self.open.as_mut().is_some_and(|open| open.dump.take(line, end)) {
            return;
        }
        self.close_dump(finished);
        if let Some(banner) = banner {
            let (whole, [side, heading]) = banner.extract();
            let rest = &line[whole.len()..];
            // A pass over the call graph begins its dump on the banner's line.
            let mut dump = Dump::at(start + whole.len() as u64);
            if rest.starts_with(" (") || !dump.take(rest, end) {
                dump = Dump::at(end);
            }
            self.open =
                Some(OpenDump { heading: (side == "After").then(|| heading.into()), remark: rest.trim().into(), dump });
            self.is_in_debug = false;
        } else if let Some(progress) = progress {
            let (_, [what, title, scope, name]) = progress.extract();
            if self.writer == Writer::Llc {
                self.is_past_list = true;
                finished.extend(self.progress(what, title, scope, name));
            }
        } else if line.starts_with("BISECT: ") {
            finished.extend(self.gate(line));
        } else {
            self.read_other(line);
        }
    }

    fn read_other(&mut self, line: &str) {
        self.is_past_list &= self.writer != Writer::Llc || !line.starts_with("Pass Arguments:");
        self.is_in_counters |= line.starts_with("Counters and values:");
        self.is_in_debug |= DEBUG_STARTS.iter().any(|start| line.starts_with(start));
        self.is_in_debug &= line.starts_with(' ') || !COMPLAINTS.iter().any(|words| line.contains(words));
        if self.is_in_counters {
            let count = line.strip_prefix("dagcombine ").and_then(|rest| rest.split(['{', ',']).nth(1)?.parse().ok());
            self.visits = count.unwrap_or(self.visits);
        } else if self.is_in_debug {
            self.debug.extend([line, "\n"]);
        } else if !line.is_empty() && (self.is_past_list && !line.starts_with(" -*- ") || !is_structure(line)) {
            self.messages.extend([line, "\n"]);
            if self.messages.len() > 2 * MESSAGE_BYTES {
                self.messages.drain(..self.messages.floor_char_boundary(MESSAGE_BYTES));
            }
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
            run.debug = std::mem::take(&mut self.debug);
            run.dump = Some(dump);
            finished.push(run);
        } else if let Some(pass) = &mut self.current
            && heading.starts_with(pass.key.title.as_str())
        {
            pass.name = legacy.filter(|_| heading != pass.key.title).map(|[_, name]| name.into());
            pass.debug += &std::mem::take(&mut self.debug);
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
            Writer::Llc => _ = self.current.as_mut()?.gate.get_or_insert(gate),
            Writer::Opt => self.next_gate = Some((gate, found[3].into())),
            Writer::Unknown => {}
        }
        (self.writer == Writer::Opt && !gate.has_run)
            .then(|| self.of_new_manager(&found[3], &found[4], &Dump::default()))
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
        self.is_in_debug = false;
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

/// Whether a line may be part of the indented list of all passes, which llc prints before it runs the first.
fn is_structure(line: &str) -> bool {
    line.starts_with("Pass Arguments:") || line.starts_with(" -*- ") || line.starts_with("  ") || !line.contains(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(writer: Writer, text: &str) -> Vec<PassRun> {
        let functions = ["k".into()];
        let mut log = Log::new(writer, &functions);
        let mut passes = Vec::new();
        let mut start = 0;
        for line in text.lines() {
            let end = start + line.len() as u64 + 1;
            log.read(line, [start, end], &mut passes);
            start = end;
        }
        let last = log.finish(&mut passes);
        passes.extend(last);
        passes
    }

    #[test]
    fn each_pass_gets_its_own_gate_claim_and_dump() {
        let passes = passes(
            Writer::Llc,
            "[2025-01-01 10:00:00.0] 0x55d0   Executing Pass 'Early CSE' on Function 'k'...
BISECT: running pass (7) early-cse on function (k)
[2025-01-01 10:00:00.1] 0x55d0   Made Modification 'Early CSE' on Function 'k'...
[2025-01-01 10:00:00.2] 0x55d0   Executing Pass 'Print Function IR' on Function 'k'...
*** IR Dump After Early CSE (early-cse) ***
  ret void
[2025-01-01 10:00:00.3] 0x55d0   Executing Pass 'Early CSE' on Function 'k'...
BISECT: NOT running pass (8) early-cse on function (k)",
        );
        let [first, second] = &passes[..] else { panic!("{passes:?}") };
        let facts =
            |pass: &PassRun| (pass.key.earlier, pass.gate.map(|gate| (gate.number, gate.has_run)), pass.claims_change);
        assert_eq!(facts(first), (0, Some((7, true)), Some(true)));
        assert_eq!(facts(second), (1, Some((8, false)), Some(false)));
        assert_eq!(first.dump.as_ref().unwrap().text.trim(), "ret void");
        assert!(second.dump.is_none());
    }

    #[test]
    fn a_given_log_names_its_functions_in_banners_and_dumps() {
        let text = "; *** IR Dump After SROAPass on k ***
define void @k() {
}
warning: this is no IR
; *** IR Dump After LICMPass on for.body ***

; Loop:
for.body:
*** IR Dump Before Code sinking (sink) ***
*** IR Dump After Graph (graph) ***define void @f() {
}
# *** IR Dump After Machine Sinking (machine-sink) ***:
# Machine code for function a:b: IsSSA
# End machine code for function a:b.
k:
";
        let passes = passes(Writer::Unknown, text);
        let facts: Vec<_> = passes
            .iter()
            .map(|pass| (pass.name.as_deref().unwrap(), pass.key.function.as_deref().unwrap(), pass.is_of_middle_end))
            .collect();
        assert_eq!(
            facts,
            [("SROAPass", "k", true), ("LICMPass", "k", true), ("graph", "f", false), ("machine-sink", "a:b", false)]
        );
        for dump in passes.iter().map(|pass| pass.dump.as_ref().unwrap()) {
            assert_eq!(text[dump.span.start as usize..dump.span.end as usize].trim(), dump.text.trim());
            assert!(!dump.text.contains("warning") && !dump.text.ends_with("k:\n"));
        }
    }
}
