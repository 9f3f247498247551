//! Holds a launch to its kernel's signature and attributes.
//!
//! The compiler may rely on what the attributes promise, so a launch that breaks one would prove nothing about the code.
//! Each error is a clause for the user.

use std::collections::BTreeSet;

use gcndbg_passes::ir::Type;

use super::{Argument, Buffer, Launch, LaunchPlan, Number, work_items};
use crate::layout;
use crate::runtime::dispatch::MOST_ARGUMENTS;
use crate::runtime::kernel::{FlatWorkgroupSize, Kernel, Parameter};

/// A work-item is known by its workgroup's number and its own, in 32 bits.
const MOST_WORKGROUPS: u64 = 1 << 22;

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

    /// Fails unless each id in `only` is one of the grid's, and is there once.
    fn check_sample(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        for id in &self.only {
            let (grid, workgroup) = self.grid.zip(self.workgroup).ok_or("only needs a grid and a workgroup")?;
            if (0..3).any(|axis| id[axis] >= grid[axis].div_ceil(workgroup[axis])) {
                return Err(format!("only names the workgroup {id:?}, which the grid does not have"));
            }
            if !seen.insert(id) {
                return Err(format!("only names the workgroup {id:?} twice"));
            }
        }
        Ok(())
    }

    /// The workgroup to launch a fitted plan with: its own, or `wanted`, or else one that suits its grid.
    pub(crate) fn workgroup_near(&self, wanted: [u32; 3], kernel: &Kernel) -> [u32; 3] {
        match (self.workgroup, self.grid) {
            (Some(given), _) => given,
            (None, Some(grid)) if check_sizes(grid, wanted, kernel).is_err() => {
                largest_workgroup(grid, kernel).unwrap_or(wanted)
            }
            (None, _) => wanted,
        }
    }
}

/// Fails if the kernel cannot be launched with this grid and this workgroup.
pub fn check_sizes(grid: [u32; 3], workgroup: [u32; 3], kernel: &Kernel) -> Result<(), String> {
    let items = work_items(workgroup);
    if items == 0 || work_items(grid) == 0 {
        return Err("a size of the grid or the workgroup is 0".into());
    }
    let counts: [u32; 3] = std::array::from_fn(|axis| grid[axis].div_ceil(workgroup[axis]));
    if work_items(counts) > MOST_WORKGROUPS {
        return Err(format!("the grid is past the limit of {MOST_WORKGROUPS} workgroups"));
    }
    if let Some(required) = kernel.required_workgroup.filter(|&required| required != workgroup) {
        return Err(format!("the kernel requires a workgroup of {required:?}"));
    }
    let FlatWorkgroupSize { min, max } = kernel.flat_workgroup_size;
    if items < min.into() || items > max.into() {
        return Err(format!("the workgroup has {items} work-items, and the kernel allows {min} to {max}"));
    }
    let has_partial_workgroups = (0..3).any(|axis| !grid[axis].is_multiple_of(workgroup[axis]));
    if has_partial_workgroups && kernel.has("uniform-work-group-size") {
        let why = "the kernel has uniform-work-group-size, so the grid, which counts work-items, must be a multiple of \
                   the workgroup";
        return Err(why.into());
    }
    let most_counts = kernel.max_num_workgroups();
    if counts.into_iter().zip(&most_counts).any(|(count, &most)| most > 0 && count > most) {
        return Err(format!("the kernel allows at most {most_counts:?} workgroups"));
    }
    Ok(())
}

/// Each shape of workgroup that has this many work-items, the widest first.
pub fn factorizations(items: u32) -> impl Iterator<Item = [u32; 3]> {
    let divisors = |number: u32| (1..=number).rev().filter(move |&divisor| number.is_multiple_of(divisor));
    divisors(items).flat_map(move |x| divisors(items / x).map(move |y| [x, y, items / x / y]))
}

/// The largest workgroup that suits this grid. If none does, the error is that of the smallest.
fn largest_workgroup(grid: [u32; 3], kernel: &Kernel) -> Result<[u32; 3], String> {
    let FlatWorkgroupSize { min, max } = kernel.flat_workgroup_size;
    let mut workgroups = (min..=max).rev().flat_map(factorizations);
    let workgroup = workgroups.find(|&workgroup| check_sizes(grid, workgroup, kernel).is_ok()).unwrap_or([min, 1, 1]);
    check_sizes(grid, workgroup, kernel)?;
    Ok(workgroup)
}

/// Fails if an argument does not suit its parameter. A number becomes bytes.
fn fit_argument(argument: &mut Argument, parameter: &Parameter, kernel: &Kernel) -> Result<(), String> {
    let size = layout::store_size(&parameter.ty) as usize;
    let padded_size = layout::size(&parameter.ty) as usize;
    match argument {
        Argument::Buffer(buffer) => check_buffer(buffer, parameter, kernel),
        Argument::Bytes(bytes) if !(size..=padded_size).contains(&bytes.len()) => {
            Err(format!("it is given {} bytes, and takes {size}", bytes.len()))
        }
        Argument::Number(number) => {
            *argument = Argument::Bytes(bytes_of(*number, &parameter.ty)?);
            Ok(())
        }
        Argument::Bytes(_) | Argument::Generated => Ok(()),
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
