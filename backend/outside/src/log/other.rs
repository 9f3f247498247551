//! Sorts the lines of a log that are no dump, banner or progress line: selection's debug output, the debug counters, the
//! list of passes, and messages for the user.

use super::Writer;

/// How the first line of selection's debug output begins.
const DEBUG_STARTS: [&str; 4] = ["Creating new ", "Creating constant", "Creating fp constant", "Initial selection DAG"];
/// The words with which LLVM interrupts that.
const COMPLAINTS: [&str; 6] = ["LLVM ERROR", "error: ", "warning: ", ": Assertion `", "UNREACHABLE", "PLEASE submit"];
/// When the messages have more than twice this many bytes, only the last are kept.
const MESSAGE_BYTES: usize = 1 << 20;

pub struct OtherOutput {
    writer: Writer,
    /// The warnings, the errors, and whatever else was printed.
    pub messages: String,
    /// How many nodes the DAG combiner has visited, if llc has printed its counters.
    pub visits: u64,
    /// The debug output that no pass has taken yet.
    debug: String,
    is_in_debug: bool,
    is_in_counters: bool,
    list: PassList,
}

/// How far llc is with a list of its passes. It may print several, and Triton's code generator has two.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PassList {
    /// Those that come first, and are not indented.
    Immutable,
    Managed,
    Ended,
}

impl OtherOutput {
    pub(super) fn new(writer: Writer) -> Self {
        Self {
            writer,
            messages: String::new(),
            visits: 0,
            debug: String::new(),
            is_in_debug: false,
            is_in_counters: false,
            list: if writer == Writer::Llc { PassList::Immutable } else { PassList::Ended },
        }
    }

    pub(super) fn read(&mut self, line: &str) {
        self.list = match self.list {
            _ if self.writer == Writer::Llc && line.starts_with("Pass Arguments:") => PassList::Immutable,
            PassList::Immutable | PassList::Managed if line.starts_with("  ") => PassList::Managed,
            // The verifier speaks here, before any pass has begun.
            PassList::Managed => PassList::Ended,
            list => list,
        };
        if line.starts_with("Counters and values:") {
            self.is_in_counters = true;
        }
        if DEBUG_STARTS.iter().any(|start| line.starts_with(start)) {
            self.is_in_debug = true;
        }
        if !line.starts_with(' ') && COMPLAINTS.iter().any(|words| line.contains(words)) {
            self.is_in_debug = false;
        }

        if self.is_in_counters {
            let count = line.strip_prefix("dagcombine ").and_then(|rest| rest.split(['{', ',']).nth(1)?.parse().ok());
            self.visits = count.unwrap_or(self.visits);
        } else if self.is_in_debug {
            self.debug.extend([line, "\n"]);
        } else if !line.is_empty() && !self.is_of_pass_manager(line) {
            self.messages.extend([line, "\n"]);
            if self.messages.len() > 2 * MESSAGE_BYTES {
                self.messages.drain(..self.messages.floor_char_boundary(MESSAGE_BYTES));
            }
        }
    }

    /// Whether a line is the pass manager's own: a note that it frees a pass, or a part of the indented list of all passes,
    /// which llc prints before it runs the first.
    fn is_of_pass_manager(&self, line: &str) -> bool {
        let may_be_of_list = line.starts_with("Pass Arguments:") || line.starts_with("  ") || !line.contains(':');
        line.starts_with(" -*- ") || (self.list != PassList::Ended && may_be_of_list)
    }

    pub(super) fn end_list(&mut self) {
        self.list = PassList::Ended;
    }

    pub(super) fn end_debug(&mut self) {
        self.is_in_debug = false;
    }

    pub(super) fn take_debug(&mut self) -> String {
        std::mem::take(&mut self.debug)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_verifier_says_after_the_list_of_passes_is_a_message() {
        let list = "Pass Arguments:  -verify\nTarget Library Information\n  ModulePass Manager\n    Module Verifier\n";
        let complaint = "Intrinsic has incorrect argument type!\n  call void @llvm.trap(i32 0)\n";
        let mut output = OtherOutput::new(Writer::Llc);
        [list, list, complaint].concat().lines().for_each(|line| output.read(line));
        assert_eq!(output.messages, complaint);
    }
}
