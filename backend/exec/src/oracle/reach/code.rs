//! The stretches of the final code that have never run with a lane active, and could bear on a result.
//!
//! The compiler makes blocks of its own, such as the slow way of a 64-bit division, so all of the IR may have run while
//! some of the code has not.

use std::ops::Range;

use crate::emulator::Emulator;
use crate::emulator::operation::{Operation, VmemKind};
use crate::oracle::Unreached;
use crate::oracle::code::function_at;
use crate::oracle::flow::leading_to;

pub fn unreached(emulator: &Emulator) -> Vec<Unreached> {
    let mut functions = emulator.entered_functions();
    functions.sort_by_key(|lines| lines.start);
    functions.into_iter().flat_map(|lines| unreached_in(emulator, lines)).collect()
}

fn unreached_in(emulator: &Emulator, lines: Range<usize>) -> Vec<Unreached> {
    let code = emulator.kernel.code;
    let operation = |line: usize| emulator.operation(line);
    let only_steers = |line: usize| {
        let steers = matches!(
            operation(line),
            Some(Operation::Nothing | Operation::Sleep | Operation::Branch { .. } | Operation::Endpgm)
        );
        steers || code.lines[line].is_padding
    };
    let mut unrun: Vec<_> = lines.clone().filter(|&line| !emulator.has_run(line) && !only_steers(line)).collect();
    if unrun.is_empty() {
        return Vec::new();
    }
    let bears = bearing_lines(emulator, lines.clone());
    unrun.retain(|&line| bears[line - lines.start]);
    let name = function_at(lines.start, code);
    let are_together = |&earlier: &usize, &later: &usize| (earlier + 1..later).all(only_steers);
    let describe = |stretch: &[usize]| {
        let numbers: Vec<_> = stretch.iter().map(|&line| code.lines[line].number).collect();
        let first_text = code.lines[stretch[0]].text;
        let text = match numbers[..] {
            [first, .., last] => format!("lines {first} to {last}, from `{first_text}`"),
            _ => format!("line {}, `{first_text}`", numbers[0]),
        };
        Unreached { function: name.into(), block: None, lines: numbers, text }
    };
    unrun.chunk_by(are_together).map(describe).collect()
}

/// For each line of a function, whether a way on from it may write memory, and one ends without a trap.
fn bearing_lines(emulator: &Emulator, lines: Range<usize>) -> Vec<bool> {
    let mut edges = Vec::new();
    let mut ends = Vec::new();
    let mut writes = Vec::new();
    for (at, line) in lines.clone().enumerate() {
        let mut goes_on = true;
        match emulator.operation(line) {
            Some(&Operation::Branch { target, condition }) => {
                let target = emulator.kernel.code.line_at(target).filter(|target| lines.contains(target));
                edges.extend(target.map(|target| (at, target - lines.start)));
                goes_on = condition.is_some();
            }
            Some(Operation::Endpgm) => {
                ends.push(at);
                goes_on = false;
            }
            Some(Operation::Trap) => goes_on = false,
            Some(Operation::Vmem(vmem)) if matches!(vmem.kind, VmemKind::Load | VmemKind::TransposingLoad(_)) => {}
            Some(Operation::Vmem(_) | Operation::TensorCopy { .. }) => writes.push(at),
            // Anything may follow a jump, or an instruction that cannot be read.
            Some(Operation::Jump { .. }) | None => {
                ends.push(at);
                writes.push(at);
            }
            Some(_) => {}
        }
        if goes_on && at + 1 < lines.len() {
            edges.push((at, at + 1));
        }
    }
    let [ends, writes] =
        [ends, writes].map(|lines_of_kind| leading_to(lines.len(), edges.iter().copied(), lines_of_kind.into_iter()));
    ends.into_iter().zip(writes).map(|(ends, writes)| ends && writes).collect()
}
