//! What a launch may leave unsaid when it is for a function, whose work-items each pass values of their own.

use gcndbg_passes::ir::Type;

use super::fit::{bytes_of, check_length};
use super::{Argument, Buffer, LaunchPlan, count_workgroups, work_items};
use crate::layout;
use crate::runtime::call::Call;
use crate::runtime::kernel::Kernel;
use crate::runtime::stop::MOST_MEGABYTES;

impl LaunchPlan {
    /// Where arguments are given without a grid, there are as many work-items as the shortest list has values.
    pub(super) fn size_for_call(&mut self, call: &Call, kernel: &Kernel) {
        if self.grid.is_some() || self.arguments.iter().all(|argument| *argument == Argument::Generated) {
            return;
        }
        let lengths = self.arguments.iter().zip(&call.arguments).filter_map(|(given, passed)| {
            (given.buffer()?.end as u64).checked_div(layout::size(passed.source.listed_type()?))
        });
        let bounds = kernel.flat_workgroup_size;
        let items = lengths.min().unwrap_or(1).clamp(bounds.min.into(), bounds.max.into()) as u32;
        self.grid = Some(*self.workgroup.get_or_insert([items, 1, 1]));
    }

    /// Turns a single value, where a list is needed, into a list that has it for each work-item.
    pub(super) fn repeat_single_values(&mut self, call: &Call) -> Result<(), String> {
        let grid = self.grid.unwrap_or([1; 3]);
        let workgroup = self.workgroup.unwrap_or([1; 3]);
        let items = work_items(count_workgroups(grid, workgroup)) * work_items(workgroup);
        for (index, (argument, passed)) in self.arguments.iter_mut().zip(&call.arguments).enumerate() {
            if let Some(ty) = passed.source.listed_type() {
                repeat_single_value(argument, ty, items).map_err(|why| format!("argument {index}: {why}"))?;
            }
        }
        Ok(())
    }
}

fn repeat_single_value(argument: &mut Argument, ty: &Type, items: u64) -> Result<(), String> {
    let mut bytes = match argument {
        Argument::Number(number) => bytes_of(*number, ty)?,
        Argument::Bytes(bytes) => bytes.clone(),
        Argument::Buffer(_) | Argument::Generated => return Ok(()),
    };
    check_length(&bytes, ty)?;
    if items * layout::size(ty) > (MOST_MEGABYTES as u64) << 20 {
        return Err(format!("its values are past the limit of {MOST_MEGABYTES} MB"));
    }
    bytes.resize(layout::size(ty) as usize, 0);
    *argument = Argument::Buffer(Buffer::of(bytes.repeat(items as usize)));
    Ok(())
}
