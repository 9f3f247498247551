//! gfx11's fault of forwarding in wave64. It takes four instructions, and so has no row in the table:
//!
//! ```text
//! v_mov_b32 v0, …
//! s_mov_b64 exec, …        ; fewer than 3 VALU instructions lie between the two writes,
//! v_mov_b32 v1, …
//! v_add_f32 v2, v0, v1     ; and fewer than 5 between the second and this
//! ```
//!
//! The figures are those of Mesa's aco_insert_NOPs.cpp.

use gcndbg_isa::{RegisterRange, feature};

use super::Search;
use super::class::{Class, File, Use};
use crate::runtime::finding::{Finding, FindingKind};

const MOST_BETWEEN_WRITES: u8 = 2;
const MOST_BEFORE_READ: u8 = 4;

pub fn find(search: &Search) -> Vec<Finding> {
    let subtarget = &search.listing.subtarget;
    if !subtarget.has(feature::GFX11) || subtarget.wave_size != 64 {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for first in 0..search.lines.len() {
        let Some(earlier) = vgprs_written(search, first) else { continue };
        let mut found = None;
        search.listing.walk(first, (false, 0), |at, (has_changed_exec, valus)| {
            let line = &search.lines[at];
            if has_changed_exec && let Some(later) = vgprs_written(search, at) {
                found = found.or_else(|| reader(search, at, [earlier, later]));
            }
            let changes_exec = line.is(Class::SALU) && line.has(Use::WRITTEN, File::EXEC);
            let valus = valus + u8::from(line.is(Class::VALU));
            (valus <= MOST_BETWEEN_WRITES && !ends(search, at, earlier))
                .then_some((has_changed_exec || changes_exec, valus))
        });
        findings.extend(found.map(|reader| describe(search, first, reader)));
    }
    findings
}

fn vgprs_written(search: &Search, at: usize) -> Option<RegisterRange> {
    let line = &search.lines[at];
    line.each(Use::WRITTEN, File::VGPR).next().filter(|_| line.is(Class::VALU))
}

/// Whether a line waits for the VALU, or writes these registers again.
fn ends(search: &Search, at: usize, registers: RegisterRange) -> bool {
    let line = &search.lines[at];
    line.is(Class::WAITS_VA_VDST) || line.overlap(Use::WRITTEN, File::VGPR, registers) != 0
}

/// A line soon after the second write that reads the results of both.
fn reader(search: &Search, second: usize, both: [RegisterRange; 2]) -> Option<usize> {
    if both[0].meets(both[1]) {
        return None;
    }
    let mut found = None;
    search.listing.walk(second, 0, |at, valus| {
        let line = &search.lines[at];
        if line.is(Class::VALU) && both.iter().all(|&written| line.overlap(Use::READ, File::VGPR, written) != 0) {
            found = Some(at);
        }
        let valus = valus + u8::from(line.is(Class::VALU));
        (valus <= MOST_BEFORE_READ && !both.iter().any(|&written| ends(search, at, written))).then_some(valus)
    });
    found
}

fn describe(search: &Search, first: usize, reader: usize) -> Finding {
    let [first, reader] = [first, reader].map(|at| &search.listing.lines[at]);
    let text = format!(
        "{} reads the result of {} with one from after a change of EXEC, and needs a wait for `depctr_va_vdst(0)` before it. \
         That is the rule for partial forwarding, from Mesa's aco_insert_NOPs.cpp",
        reader.label(),
        first.label()
    );
    Finding::new(FindingKind::Hazard, [first.number, reader.number], text)
}
