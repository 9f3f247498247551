//! Reads what llc prints with `-debug-pass=Executions`, `-print-after-all` and `-opt-bisect-limit`.
//!
//! The three are interleaved on standard error. A pass begins with its progress line, and is over when the next begins:
//!
//! ```text
//! [2025-01-01 10:00:00.0] 0x55d0   Executing Pass 'SI Peephole SDWA' on Function 'k'...
//! BISECT: running pass (57) si-peephole-sdwa on function (k)
//! [2025-01-01 10:00:00.1] 0x55d0   Made Modification 'SI Peephole SDWA' on Function 'k'...
//! # *** IR Dump After SI Peephole SDWA (si-peephole-sdwa) ***:
//! ```
//!
//! Only the legacy pass manager prints progress lines, so a backend that runs on the new one cannot be read.

use std::collections::HashMap;
use std::sync::LazyLock;

use gcndbg_passes::Name;
use regex::Regex;

static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[[-\d]+ [\d:.]+\] \S+ +(Executing Pass|Made Modification|Freeing Pass) '(.*?)' on ([A-Za-z ]+) '(.*)'\.\.\.$").expect("it is tested")
});
static BANNER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([#;] )?\*\*\* IR Dump (Before|After) (.*?) \*\*\*").expect("it is tested"));
/// How the titles of the passes that print the dumps begin.
const PRINTERS: [&str; 2] = ["Print ", "MachineFunction Printer"];

/// Identifies one run of a pass. It is the same in each run of llc, whatever that is asked to print.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PassKey {
    pub title: Name,
    pub function: Option<Name>,
    /// How many runs with this title and function came before.
    pub earlier: u32,
}

/// One run of a pass, with all that llc has printed about it.
#[derive(Debug)]
pub struct PassRun {
    pub key: PassKey,
    /// Whether it is over a whole function, and not a loop, a region or the module.
    pub is_of_function: bool,
    /// Whether the pass says that it has changed something, which may be untrue.
    pub claims_change: bool,
    /// Absent if the pass cannot be turned off.
    pub gate: Option<Gate>,
    pub before: Option<Dump>,
    /// Absent for an analysis, and for a pass that has failed.
    pub after: Option<Dump>,
}

/// What `-opt-bisect-limit` has decided about an optional pass.
#[derive(Debug, Clone, Copy)]
pub struct Gate {
    pub number: u64,
    pub has_run: bool,
}

/// Which of the two dumps around a pass is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

impl PassRun {
    pub fn dump(&self, side: Side) -> Option<&Dump> {
        match side {
            Side::Before => self.before.as_ref(),
            Side::After => self.after.as_ref(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Dump {
    /// The pass's title, and from LLVM 13 on its name in brackets.
    pub heading: String,
    pub is_machine: bool,
    pub text: String,
}

/// A reader of llc's standard error, which is fed line by line.
#[derive(Default)]
pub struct Log {
    /// The latest pass, which is over once another begins.
    pub current: Option<PassRun>,
    /// Whatever else was printed.
    pub messages: String,
    /// How many nodes the DAG combiner has visited, if llc has printed its counters.
    pub visits: u64,
    /// The function that the latest function pass was on. Loop and region passes do not name theirs.
    function: Option<Name>,
    /// How often each pass has run on each function.
    counts: HashMap<(Name, Option<Name>), u32>,
    /// The dump that is being read.
    open: Option<(Dump, Side)>,
    /// A dump that waits for the pass that it comes before.
    before: Option<Dump>,
    in_counters: bool,
    /// Whether a pass has begun since the last list of passes. Triton's code generator has two lists.
    is_past_list: bool,
    /// The start of a progress line. A build with assertions prints whole call graph nodes in it, over several lines.
    unfinished: Option<String>,
}

impl Log {
    /// Takes one line. Returns the previous pass, if another begins with this line.
    pub fn read(&mut self, line: &str) -> Option<PassRun> {
        let is_last = line.ends_with("'...");
        match self.unfinished.take() {
            Some(start) if is_last => return self.read_whole(&format!("{start}'...")),
            Some(start) => self.unfinished = Some(start),
            None if line.starts_with('[') && !is_last && line.contains("' on Call Graph Nodes '") => {
                self.unfinished = Some(line.into());
            }
            None => return self.read_whole(line),
        }
        None
    }

    fn read_whole(&mut self, line: &str) -> Option<PassRun> {
        if line.starts_with('[')
            && let Some(found) = PROGRESS.captures(line)
        {
            let (_, [what, title, scope, name]) = found.extract();
            self.close_dump();
            self.is_past_list = true;
            return self.progress(what, title, scope, name);
        }
        if line.starts_with("Pass Arguments:") {
            self.close_dump();
            self.is_past_list = false;
        }
        if line.contains("*** IR Dump")
            && let Some(banner) = BANNER.captures(line)
        {
            let dump = Dump { heading: banner[3].into(), is_machine: line.starts_with('#'), text: String::new() };
            let side = if &banner[2] == "After" { Side::After } else { Side::Before };
            // A pass over the call graph prints a banner for each function. Together they are one dump.
            self.open.get_or_insert((dump, side));
        } else if let Some((dump, _)) = &mut self.open {
            dump.text.extend([line, "\n"]);
        } else if let Some(rest) = line.strip_prefix("BISECT: ") {
            let number = rest.split(['(', ')']).nth(1).and_then(|number| number.parse().ok());
            if let Some(pass) = &mut self.current
                && let Some(number) = number
            {
                pass.gate.get_or_insert(Gate { number, has_run: !rest.starts_with("NOT") });
            }
        } else if self.in_counters || line.starts_with("Counters and values:") {
            self.in_counters = true;
            let count = line.strip_prefix("dagcombine ").and_then(|rest| rest.split(['{', ',']).nth(1)?.parse().ok());
            self.visits = count.unwrap_or(self.visits);
        } else if self.is_past_list && !line.starts_with(" -*- ") || !is_structure(line) {
            self.messages.extend([line, "\n"]);
        }
        None
    }

    /// Ends the dump that is being read, and gives it to its pass.
    pub fn close_dump(&mut self) {
        match (self.open.take(), &mut self.current) {
            (Some((dump, Side::After)), Some(pass)) if dump.heading.starts_with(pass.key.title.as_str()) => {
                pass.after = Some(dump)
            }
            (Some((dump, Side::Before)), _) => self.before = Some(dump),
            _ => {}
        }
    }

    fn progress(&mut self, what: &str, title: &str, scope: &str, name: &str) -> Option<PassRun> {
        if scope == "Function" {
            self.function = Some(name.into());
        }
        if what == "Made Modification"
            && let Some(pass) = &mut self.current
            && pass.key.title == title
        {
            pass.claims_change = true;
        }
        if what != "Executing Pass"
            || title.ends_with("Pass Manager")
            || PRINTERS.iter().any(|start| title.starts_with(start))
        {
            return None;
        }
        let function = if matches!(scope, "Module" | "Call Graph Nodes") { None } else { self.function.clone() };
        let count = self.counts.entry((title.into(), function.clone())).or_default();
        *count += 1;
        self.current.replace(PassRun {
            key: PassKey { title: title.into(), function, earlier: *count - 1 },
            is_of_function: scope == "Function",
            claims_change: false,
            gate: None,
            before: self.before.take_if(|dump| dump.heading.starts_with(title)),
            after: None,
        })
    }
}

/// Whether a line may be part of the indented list of all passes, which llc prints before it runs the first.
fn is_structure(line: &str) -> bool {
    line.starts_with("Pass Arguments:") || line.starts_with(" -*- ") || line.starts_with("  ") || !line.contains(':')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(text: &str) -> Vec<PassRun> {
        let mut log = Log::default();
        let mut passes: Vec<_> = text.lines().filter_map(|line| log.read(line)).collect();
        log.close_dump();
        passes.extend(log.current);
        passes
    }

    #[test]
    fn each_pass_gets_its_own_gate_claim_and_dump() {
        let passes = passes(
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
        assert_eq!(facts(first), (0, Some((7, true)), true));
        assert_eq!(facts(second), (1, Some((8, false)), false));
        assert_eq!(first.after.as_ref().unwrap().text, "  ret void\n");
        assert!(second.after.is_none());
    }
}
