//! Reads what llc prints with `-debug-pass=Executions`, `-print-after-all` and `-opt-bisect-limit`.

use std::collections::HashMap;
use std::sync::LazyLock;

use gcndbg_passes::Name;
use regex::Regex;

static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[[-\d]+ [\d:.]+\] \S+ +(Executing Pass|Made Modification|Freeing Pass) '(.*?)' on ([A-Za-z ]+) '(.*)'\.\.\.$").expect("it is tested")
});
static BANNER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([#;] )?\*\*\* IR Dump (Before|After) (.*?) \*\*\*").expect("it is tested"));
const PRINTERS: [&str; 2] = ["Print ", "MachineFunction Printer"];

/// What tells a run of a pass from the others, whatever is printed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub title: Name,
    pub function: Option<Name>,
    pub earlier: u32,
}

#[derive(Debug)]
pub struct Execution {
    pub key: Key,
    /// Whether it is over a whole function, and not a loop, a region or the module.
    pub is_of_function: bool,
    pub claims_change: bool,
    /// For an optional pass, the number that `-opt-bisect-limit` gives it, and whether it was let run.
    pub gate: Option<(u64, bool)>,
    pub before: Option<Dump>,
    /// An analysis has none.
    pub after: Option<Dump>,
}

#[derive(Debug, Default)]
pub struct Dump {
    /// The pass's title, and from LLVM 13 on its name in brackets.
    pub heading: String,
    pub is_machine: bool,
    pub text: String,
}

#[derive(Default)]
pub struct Log {
    /// The latest, which is over once another begins.
    pub current: Option<Execution>,
    /// Whatever else was printed.
    pub messages: String,
    pub visits: u64,
    function: Option<Name>,
    counts: HashMap<(Name, Option<Name>), u32>,
    /// The dump that is being read, and whether it follows its pass.
    open: Option<(Dump, bool)>,
    before: Option<Dump>,
    in_counters: bool,
    /// Whether a pass has begun since the last list of passes. Triton's code generator has two lists.
    is_past_list: bool,
    /// The start of a progress line. A build with assertions prints whole call graph nodes in it, over several lines.
    unfinished: Option<String>,
}

impl Log {
    /// Returns an execution that is over.
    pub fn read(&mut self, line: &str) -> Option<Execution> {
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

    fn read_whole(&mut self, line: &str) -> Option<Execution> {
        if let Some((_, [what, title, scope, name])) =
            line.starts_with('[').then(|| PROGRESS.captures(line)).flatten().map(|all| all.extract())
        {
            self.close_dump();
            self.is_past_list = true;
            return self.progress(what, title, scope, name);
        }
        if line.starts_with("Pass Arguments:") {
            self.close_dump();
            self.is_past_list = false;
        }
        if let Some(banner) = line.contains("*** IR Dump").then(|| BANNER.captures(line)).flatten() {
            // A pass over the call graph has one for each function.
            let dump = Dump { heading: banner[3].into(), is_machine: line.starts_with('#'), text: String::new() };
            self.open.get_or_insert((dump, &banner[2] == "After"));
        } else if let Some((dump, _)) = &mut self.open {
            dump.text.extend([line, "\n"]);
        } else if let Some(rest) = line.strip_prefix("BISECT: ") {
            let number = rest.split(['(', ')']).nth(1).and_then(|number| number.parse().ok());
            self.current
                .iter_mut()
                .for_each(|pass| pass.gate = pass.gate.or(number.map(|number| (number, !rest.starts_with("NOT")))));
        } else if self.in_counters || line.starts_with("Counters and values:") {
            self.in_counters = true;
            let count = line.strip_prefix("dagcombine ").and_then(|rest| rest.split(['{', ',']).nth(1)?.parse().ok());
            self.visits = count.unwrap_or(self.visits);
        } else if self.is_past_list && !line.starts_with(" -*- ") || !is_structure(line) {
            self.messages.extend([line, "\n"]);
        }
        None
    }

    pub fn close_dump(&mut self) {
        match (self.open.take(), &mut self.current) {
            (Some((dump, true)), Some(pass)) if dump.heading.starts_with(pass.key.title.as_str()) => {
                pass.after = Some(dump)
            }
            (Some((dump, false)), _) => self.before = Some(dump),
            _ => {}
        }
    }

    fn progress(&mut self, what: &str, title: &str, scope: &str, name: &str) -> Option<Execution> {
        if scope == "Function" {
            self.function = Some(name.into());
        }
        if let Some(pass) = self.current.as_mut().filter(|pass| what == "Made Modification" && pass.key.title == title)
        {
            pass.claims_change = true;
        }
        if what != "Executing Pass"
            || title.ends_with("Pass Manager")
            || PRINTERS.iter().any(|start| title.starts_with(start))
        {
            return None;
        }
        let function = self.function.clone().filter(|_| !matches!(scope, "Module" | "Call Graph Nodes"));
        let count = self.counts.entry((title.into(), function.clone())).or_default();
        *count += 1;
        self.current.replace(Execution {
            key: Key { title: title.into(), function, earlier: *count - 1 },
            is_of_function: scope == "Function",
            claims_change: false,
            gate: None,
            before: self.before.take_if(|dump| dump.heading.starts_with(title)),
            after: None,
        })
    }
}

/// Before the first pass, llc lists them all, indented.
fn is_structure(line: &str) -> bool {
    line.starts_with("Pass Arguments:") || line.starts_with(" -*- ") || line.starts_with("  ") || !line.contains(':')
}
