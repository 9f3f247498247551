//! The objects with which a run begins: the runtime's structures, the variables, and the arguments' buffers.

use std::borrow::Cow;
use std::ops::Range;

use super::object::{Contents, Object, ObjectKind};
use crate::interpreter::program::{Program, SMALL_GAP, Variable, flat};
use crate::layout::{self, LOCAL};
use crate::runtime::dispatch::{self, Allocation, HEAP, HOSTCALL, LIBRARY_STATE, REACH, RESULTS};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::{Argument, Buffer, Launch};

/// How far a generated buffer in global memory may grow.
const ANYWHERE: (i64, i64) = (-REACH / 2, REACH / 2);

struct Setup<'a, 'b> {
    program: &'a Program,
    kernel: &'b Kernel,
    launch: &'a Launch,
    /// The seed of what is generated.
    seed: u64,
}

/// They are in the order of their addresses.
pub(super) fn objects<'a>(program: &'a Program, kernel: &Kernel, launch: &'a Launch, seed: u64) -> Vec<Object<'a>> {
    let setup = Setup { program, kernel, launch, seed };
    let mut objects = Vec::from(setup.segments());
    objects.extend(program.variables.iter().map(|variable| setup.variable(variable)));
    objects.push(of_runtime(ObjectKind::Hostcall, HOSTCALL, dispatch::hostcall::buffer()));
    objects.push(of_runtime(ObjectKind::LibraryState, LIBRARY_STATE, dispatch::library_state::buffer(launch)));
    objects.push(setup.dynamic_lds());
    objects.extend((0..launch.arguments.len()).filter_map(|index| setup.argument(index)));
    objects.push(setup.buffer(Allocation::Heap, HEAP, ANYWHERE, REACH as u64));
    if kernel.call.is_some() {
        objects.push(of_runtime(ObjectKind::Visible(Allocation::Result), RESULTS, dispatch::empty_results()));
    }
    objects.sort_by_key(|object| object.base);
    objects
}

fn of_runtime<'a>(kind: ObjectKind, base: u64, buffer: Buffer) -> Object<'a> {
    Object::new(kind, base, 0, (buffer.start, buffer.end), Contents::Given(Cow::Owned(buffer)))
}

impl<'a> Setup<'a, '_> {
    fn segments(&self) -> [Object<'a>; 3] {
        let local_address = |index| self.local_address(index);
        let segments = dispatch::segments(self.kernel, self.launch, local_address, |index| self.resource_bounds(index));
        segments.map(|(address, buffer)| {
            let bounds = (0, buffer.end);
            let contents = Contents::Given(Cow::Owned(buffer));
            Object { writable: false, ..Object::new(ObjectKind::Segment, address, 1 << 32, bounds, contents) }
        })
    }

    fn variable(&self, variable: &'a Variable) -> Object<'a> {
        let global = &self.program.unit.module.globals[variable.index];
        let is_hidden = global.internal || global.constant || global.address_space == LOCAL;
        let kind = if is_hidden {
            ObjectKind::Internal(global.name.clone())
        } else {
            ObjectKind::Visible(Allocation::Variable(global.name.clone()))
        };
        let size = layout::size(&global.value_type) as i64;
        let object = |size, contents| Object {
            writable: !global.constant,
            ..Object::new(kind, variable.address, SMALL_GAP / 2, (0, size), contents)
        };
        match (self.launch.variables.get(global.name.as_str()), &variable.contents) {
            (Some(Argument::Buffer(buffer)), _) => object(buffer.end, Contents::Given(Cow::Borrowed(buffer))),
            (Some(_), _) => {
                let capacity = self.kernel.host_variable(&global.name).map_or(size, |own| own.capacity as i64);
                Object { room: (0, capacity), ..object(size, Contents::Generated(self.seed ^ variable.address)) }
            }
            (None, Ok(Some(buffer))) => object(size, Contents::Given(Cow::Borrowed(buffer))),
            (None, Ok(None)) => object(size, Contents::Undefined),
            (None, Err(what)) => object(size, Contents::Unmodelled(what)),
        }
    }

    fn dynamic_lds(&self) -> Object<'a> {
        let base = flat(self.program.dynamic_lds, LOCAL);
        let given = self.launch.lds.map(i64::from);
        let object =
            Object::new(ObjectKind::DynamicLds, base, SMALL_GAP / 2, (0, given.unwrap_or(0)), Contents::Undefined);
        Object { room: (0, given.unwrap_or(self.kernel.subtarget.lds_bytes() as i64)), ..object }
    }

    /// The buffer of the argument at this position, if it has one.
    fn argument(&self, index: usize) -> Option<Object<'a>> {
        if let Argument::Bytes(_) = self.launch.arguments[index] {
            return None;
        }
        let allocation = Allocation::Argument(index);
        let parameter = &self.kernel.parameters[index];
        if parameter.is_local() {
            let room = (0, self.kernel.subtarget.lds_bytes() as i64);
            return Some(self.buffer(allocation, flat(self.local_address(index), LOCAL), room, SMALL_GAP / 2));
        }
        let object = self.buffer(allocation, dispatch::buffer_address(self.kernel, index), ANYWHERE, REACH as u64);
        if parameter.resource_kind().is_none() {
            return Some(object);
        }
        let Range { start, end } = self.resource_bounds(index);
        Some(Object { start, end, room: (start, end), ..object })
    }

    /// A buffer as the launch gives it, or else a generated one that may grow within `room`.
    fn buffer(&self, allocation: Allocation, base: u64, room: (i64, i64), margin: u64) -> Object<'a> {
        let given = self.launch.buffer(&allocation);
        let kind = ObjectKind::Visible(allocation);
        match given {
            Some(buffer) => {
                Object::new(kind, base, margin, (buffer.start, buffer.end), Contents::Given(Cow::Borrowed(buffer)))
            }
            None => Object { room, ..Object::new(kind, base, margin, (0, 0), Contents::Generated(self.seed ^ base)) },
        }
    }

    /// The address in LDS of the buffer of the argument at this position.
    fn local_address(&self, index: usize) -> u64 {
        let spacing = (self.kernel.subtarget.lds_bytes() + SMALL_GAP).next_multiple_of(0x1100);
        self.program.dynamic_lds + (index as u64 + 1) * spacing
    }

    /// The bounds that the resource at this position states.
    fn resource_bounds(&self, index: usize) -> Range<i64> {
        match (self.launch.buffer(&Allocation::Argument(index)), self.kernel.parameters[index].resource_kind()) {
            (Some(buffer), _) => buffer.start..buffer.end,
            (None, Some(kind)) => kind.generated_bounds(self.seed, self.kernel.align_of_buffer(index)),
            (None, None) => 0..0,
        }
    }
}
