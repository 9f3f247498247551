//! The way that a wrong value has come through copies and spill slots, with the exec mask at each.
//!
//! A register allocator computes nothing, so its fault is that a value is not where it is fetched from. The route starts at
//! the line that uses the wrong value, and goes back from each place to the line that has put that value there. A line that
//! had the right value for the place, but ran while the work-item's lane was off, is on the route too.

use std::collections::BTreeSet;

use gcndbg_exec::{TraceRecord, TracedValue};
use serde::Serialize;

use super::def_use::DefUse;
use super::values::{Execution, ExecutionId, TracedLine};

const MOST_HOPS: usize = 8;

/// One execution of a line on the route.
#[derive(Debug, Clone, Serialize)]
pub struct Hop {
    pub text: String,
    /// The register or the spill slot that it writes.
    pub place: String,
    pub value: String,
    /// The exec mask, in hexadecimal.
    pub exec: String,
    pub lane: usize,
    /// False if the lane was off, so that the place has not got the value.
    pub takes_effect: bool,
}

/// One execution of a line that writes a register or a spill slot.
struct Write<'a> {
    line: &'a TracedLine,
    def_use: &'a DefUse<'a>,
    order: usize,
    record: &'a TraceRecord,
}

impl Write<'_> {
    fn is_to(&self, places: &BTreeSet<&str>) -> bool {
        self.def_use.defined_registers().chain(self.def_use.written_slot()).any(|place| places.contains(place))
    }

    /// What its place holds afterwards. A spill has no result, so that is known only while its lane is on.
    fn leaves(&self, value: &TracedValue) -> bool {
        match self.record.results.first() {
            Some(result) => holds(result, value),
            None => self.record.is_active() && self.takes(value),
        }
    }

    fn takes(&self, value: &TracedValue) -> bool {
        self.record.operands.first().is_some_and(|source| holds(source, value))
    }

    fn hop(&self, value: &TracedValue, takes_effect: bool) -> Option<Hop> {
        let exec = self.record.exec?;
        Some(Hop {
            text: self.line.text.trim().into(),
            place: self.def_use.written_slot().or(self.def_use.defined.first().copied())?.into(),
            value: value.to_string(),
            exec: format!("{:#018x}", exec.mask),
            lane: exec.lane,
            takes_effect,
        })
    }
}

/// The route of the operand of `user` that is `wrong` where it should be `right`. The latest hop comes first.
pub(super) fn find(lines: &[TracedLine], user: ExecutionId, right: &TracedValue, wrong: &TracedValue) -> Vec<Hop> {
    let def_uses: Vec<_> = lines.iter().map(DefUse::of).collect();
    let mut writes = Vec::new();
    for (line, def_use) in lines.iter().zip(&def_uses) {
        let all = line.executions.iter().chain(&line.inactive_executions);
        let earlier = all.filter(|execution| execution.order < user.order);
        writes.extend(earlier.map(|Execution { order, record }| Write { line, def_use, order: *order, record }));
    }
    writes.sort_by_key(|write| write.order);

    let mut hops = Vec::new();
    let mut places = &def_uses[user.line].used;
    for write in writes.iter().rev() {
        if !write.is_to(places) {
            continue;
        }
        if !write.record.is_active() && write.takes(right) && !write.leaves(right) {
            hops.extend(write.hop(right, false));
        } else if write.leaves(wrong) && (write.record.is_active() || write.takes(wrong)) {
            hops.extend(write.hop(wrong, true));
            if !write.def_use.is_restore() && !write.takes(wrong) {
                break;
            }
            places = &write.def_use.used;
        }
    }
    hops.truncate(MOST_HOPS);
    hops
}

/// Whether a value is another, or is a tuple that has it.
fn holds(whole: &TracedValue, value: &TracedValue) -> bool {
    let starts = (0..whole.bytes.len()).step_by(size_of::<u32>());
    starts.map(|start| &whole.bytes[start..]).any(|rest| rest.starts_with(&value.bytes))
}
