//! Branches, calls and returns. Lanes that part at a branch each wait at their target, and the earliest step goes first.

use super::{Frame, Interpreter};
use crate::interpreter::code::{Edge, Reg, WaveValue};
use crate::interpreter::coverage::Goal;
use crate::ops::{lanes_of, mask_where};
use crate::runtime::stop::{Limit, Stop};

const MOST_FRAMES: usize = 1024;

impl<'a> Interpreter<'a, '_> {
    pub fn branch(&mut self, condition: Reg, values: &[u64], edges: &[Edge]) {
        let frame = self.frame();
        let mut left = frame.active;
        lanes_of(left & frame.get(condition).inexact)
            .for_each(|lane| _ = self.decide(condition, lane, "as its condition"));
        let width = self.wave.width;
        let item = self.wave.last_active_item();
        let frame = self.wave.frame();
        let taken = |frame: &Frame, value| mask_where(&frame.get(condition).lanes[..width], |own| own == value);
        for (index, edge) in edges.iter().enumerate() {
            let lanes = values.get(index).map_or(left, |&value| left & taken(frame, value));
            left &= !lanes;
            let goal = Goal::Edge { branch: self.site, case: index as u32, to: edge.block };
            self.memory.coverage.note(goal, lanes != 0, item);
            if let Some(header) = edge.stays_in_loop {
                self.memory.coverage.note_repeats(header, 0, item);
            }
            if lanes == 0 {
                continue;
            }
            // The phis of a block all read before any writes.
            let moved = &mut self.workspace.moved;
            moved.resize(moved.len().max(edge.moves.len()), WaveValue::ZERO);
            moved
                .iter_mut()
                .zip(&edge.moves)
                .for_each(|(held, (_, value))| copy(frame.get(*value), held, lanes, width));
            moved.iter().zip(&edge.moves).for_each(|(held, (phi, _))| copy(held, frame.get_mut(*phi), lanes, width));
            frame.wait_at(edge.target, lanes);
        }
        self.go_on();
    }

    /// Goes from the end of a loop back to its header, at this step.
    pub fn repeat(&mut self, header: usize) {
        let item = self.wave.last_active_item();
        let frame = self.wave.frame();
        let end = frame.step;
        // The loops that end earlier are inner ones, which will be entered anew.
        frame.repeats.retain(|&(other, _)| other >= end);
        let repeats = frame.repeats.pop_if(|(other, _)| *other == end).map_or(0, |(_, repeats)| repeats) + 1;
        frame.repeats.push((end, repeats));
        self.memory.coverage.note_repeats(self.site, repeats, item);
        frame.wait_at(header, frame.active);
        self.go_on();
    }

    /// Goes to the earliest step that any lane waits at, which may be in the caller.
    fn go_on(&mut self) {
        let frame = self.wave.frame();
        match frame.waiting.pop() {
            Some((step, lanes)) => (frame.step, frame.active) = (step, lanes),
            None => {
                self.memory.stack.truncate(frame.stack_depth);
                self.wave.frames.pop();
            }
        }
    }

    /// Calls the callee of the first lane that is due. Lanes with other callees come back to this step afterwards.
    pub fn call(&mut self, callee: Reg, arguments: &[Reg], results: &'a [Reg]) -> Result<(), Stop> {
        let frame = self.frame();
        let due = if frame.uncalled == 0 { frame.active } else { frame.uncalled };
        let address = self.decide(callee, due.trailing_zeros() as usize, "as its callee");
        let width = self.wave.width;
        let frame = self.wave.frame();
        let lanes = due & mask_where(&frame.get(callee).lanes[..width], |own| own == address);
        frame.uncalled = due & !lanes;
        frame.step -= usize::from(frame.uncalled != 0);

        let Some(index) = self.program.function_at(address).filter(|&index| !self.program.function(index).is_kernel())
        else {
            self.undefined_in_all("calls something that is no function");
            return Ok(());
        };
        let function = self.program.function(index);
        if function.blocks.is_empty() {
            return Err(self.unmodelled(&format!("the missing body of @{}", function.name)));
        }
        if self.wave.frames.len() >= MOST_FRAMES {
            return Err(Stop::Limit(Limit::NestedCalls(MOST_FRAMES)));
        }
        let code = self.program.code(index);
        // Only `llvm.va_start` can reach further arguments, and that is not modelled.
        let has_further_arguments = function.is_variadic && arguments.len() > code.parameters;
        if code.parameters != arguments.len() && !has_further_arguments {
            self.undefined_in_all("calls a function of another type");
            return Ok(());
        }
        self.memory.stack_bytes = None;
        self.memory.coverage.note_call(self.program.site(index, 0));
        let mut inner = Frame { results, stack_depth: self.memory.stack.len(), ..Frame::new(code, lanes) };
        let frame = self.frame();
        arguments[..code.parameters]
            .iter()
            .zip(&mut inner.registers)
            .for_each(|(value, parameter)| copy(frame.get(*value), parameter, lanes, width));
        self.wave.frames.push(inner);
        Ok(())
    }

    pub fn leave(&mut self, values: &[Reg]) {
        if let [.., caller, frame] = &mut self.wave.frames[..] {
            for (value, result) in values.iter().zip(frame.results) {
                copy(frame.get(*value), caller.get_mut(*result), frame.active, self.wave.width);
            }
        }
        self.go_on();
    }
}

#[inline]
fn copy(from: &WaveValue, to: &mut WaveValue, lanes: u64, width: usize) {
    to.assign(&from.lanes[..width], lanes);
    lanes_of(from.inexact & lanes).for_each(|lane| to.set(lane, from.lane(lane)));
}
