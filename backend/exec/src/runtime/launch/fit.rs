//! Holds a launch to its kernel's signature and attributes.
//!
//! The compiler may rely on what the attributes promise, so a launch that breaks one would prove nothing about the code.
//! Each error is a clause for the user.

use gcndbg_passes::ir::Type;

use super::sizes::{check_sizes, largest_workgroup};
use super::{Argument, Buffer, Launch, LaunchPlan, Number};
use crate::layout;
use crate::runtime::dispatch::MOST_ARGUMENTS;
use crate::runtime::kernel::{Kernel, Parameter};

impl Launch {
    /// The same launch with its numbers as bytes, or else why it does not suit the kernel.
    pub(crate) fn fitted(&self, kernel: &Kernel) -> Result<Self, String> {
        let plan = LaunchPlan::from(self.clone()).fitted(kernel)?;
        Ok(plan.with_sizes(self.grid, self.workgroup))
    }
}

impl LaunchPlan {
    /// The same plan with an entry for each argument and its numbers as bytes, or else why it does not suit the kernel.
    pub(crate) fn fitted(mut self, kernel: &Kernel) -> Result<Self, String> {
        self.kernel = Some(kernel.name.to_string());
        self.workgroup = self.workgroup.or(kernel.required_workgroup);
        match &kernel.call {
            Some(call) => self.size_for_call(call, kernel),
            None if self.exec.is_some() => return Err("exec is for a function, and this is a kernel".into()),
            None => {}
        }
        if let Some(workgroup) = self.workgroup {
            check_sizes(self.grid.unwrap_or(workgroup), workgroup, kernel)?;
        } else if let Some(grid) = self.grid {
            largest_workgroup(grid, kernel)?;
        }
        self.check_sample()?;
        if self.lds.is_some_and(|bytes| u64::from(bytes) > kernel.subtarget.lds_bytes()) {
            return Err(format!("the subtarget has only {} bytes of LDS", kernel.subtarget.lds_bytes()));
        }
        if !self.heap.as_ref().is_none_or(Buffer::is_sound) {
            return Err("the heap's pieces overlap, or lie outside it".into());
        }
        let wanted = kernel.parameters.len();
        if wanted > MOST_ARGUMENTS {
            return Err(format!("the limit is {MOST_ARGUMENTS} arguments"));
        }
        if self.arguments.is_empty() {
            self.arguments = vec![Argument::Generated; wanted];
        }
        if self.arguments.len() != wanted {
            let taker = if kernel.call.is_some() { "function" } else { "kernel" };
            return Err(format!("it gives {} arguments, and the {taker} takes {wanted}", self.arguments.len()));
        }
        if let Some(call) = &kernel.call {
            self.repeat_single_values(call)?;
        }
        for (index, (argument, parameter)) in self.arguments.iter_mut().zip(&kernel.parameters).enumerate() {
            fit_argument(argument, parameter, kernel).map_err(|why| format!("argument {index}: {why}"))?;
        }
        for (name, contents) in &mut self.variables {
            fit_variable(name, contents, kernel).map_err(|why| format!("@{name}: {why}"))?;
        }
        Ok(self)
    }
}

/// Fails if an argument does not suit its parameter. A number becomes bytes.
fn fit_argument(argument: &mut Argument, parameter: &Parameter, kernel: &Kernel) -> Result<(), String> {
    match argument {
        Argument::Buffer(buffer) => check_buffer(buffer, parameter, kernel),
        Argument::Bytes(bytes) => check_length(bytes, &parameter.ty),
        Argument::Number(number) => {
            *argument = Argument::Bytes(bytes_of(*number, &parameter.ty)?);
            Ok(())
        }
        Argument::Generated => Ok(()),
    }
}

/// Fails if the host cannot give a variable these contents. They become a buffer of the variable's whole size.
fn fit_variable(name: &str, contents: &mut Argument, kernel: &Kernel) -> Result<(), String> {
    let variable = kernel
        .host_variable(name)
        .ok_or("the module has no external or externally_initialized variable of that name")?;
    let mut buffer = match contents {
        Argument::Generated => return Ok(()),
        Argument::Buffer(buffer) => buffer.clone(),
        Argument::Bytes(bytes) => Buffer::of(bytes.clone()),
        Argument::Number(number) => Buffer::of(bytes_of(*number, &variable.ty)?),
    };
    if !buffer.is_sound() || buffer.start != 0 {
        return Err("its pieces overlap, or lie outside it".into());
    }
    if buffer.end as u64 > variable.capacity {
        return Err(format!("it is given {} bytes, and holds {}", buffer.end, variable.capacity));
    }
    buffer.end = buffer.end.max(layout::size(&variable.ty) as i64);
    *contents = Argument::Buffer(buffer);
    Ok(())
}

/// Fails unless there are as many bytes as a value of this type has, with or without its padding.
pub(super) fn check_length(bytes: &[u8], ty: &Type) -> Result<(), String> {
    let size = layout::store_size(ty);
    if !(size..=layout::size(ty)).contains(&(bytes.len() as u64)) {
        return Err(format!("it is given {} bytes, and takes {size}", bytes.len()));
    }
    Ok(())
}

pub(super) fn bytes_of(number: Number, ty: &Type) -> Result<Vec<u8>, String> {
    let size = layout::store_size(ty) as usize;
    let Ok(&[leaf]) = layout::leaves(ty).as_deref() else {
        return Err(format!("it is no scalar of up to 64 bits: give its {size} bytes"));
    };
    Ok(number.bits(leaf.ty)?.to_le_bytes()[..size].into())
}

fn check_buffer(buffer: &Buffer, parameter: &Parameter, kernel: &Kernel) -> Result<(), String> {
    if !buffer.is_sound() {
        return Err("its pieces overlap, or lie outside it".into());
    }
    let lds_bytes = kernel.subtarget.lds_bytes();
    if parameter.is_local() && (buffer.start < 0 || buffer.end as u64 > lds_bytes) {
        return Err(format!("it does not fit the subtarget's {lds_bytes} bytes of LDS"));
    }
    let holds_address = parameter.is_global() || parameter.is_local() || parameter.ty == Type::Integer(64);
    if !holds_address && parameter.resource_kind().is_none() {
        return Err("it is given a buffer, but is no pointer to global memory or LDS, no resource and no i64".into());
    }
    Ok(())
}
