//! The emulator's caller of a function that is judged on its own. It is no code, so no compiler has a hand in it.
//!
//! [`enter`] puts each work-item's arguments where the [`Call`] has them, and the function runs from its first instruction.
//! When it jumps to its return address, [`leave`] holds it to what it must preserve, and stores its results as the
//! interpreter's caller does.

mod leave;
mod writers;

use gcndbg_isa::{CODE_BASE, sgpr};

use self::writers::Writers;
use super::Wave;
use super::launch_state::{DISPATCH_ID, packed_item_ids, scratch_base};
use super::memory::{Memory, Store};
use super::registers::Registers;
use crate::layout;
use crate::ops::buffer::{Resource, interleaved};
use crate::ops::lanes_of;
use crate::runtime::call::convention::{self, Convention, ImplicitSgpr};
use crate::runtime::call::{Call, Place, Slot, Source};
use crate::runtime::dispatch::{Allocation, KERNARG, PACKET, QUEUE, buffer_address};
use crate::runtime::kernel::Kernel;
use crate::runtime::launch::Launch;

/// Where the function returns to. There is no instruction at it.
const RETURN_ADDRESS: u64 = CODE_BASE - 0x100;
const DWORD_BYTES: u64 = 4;

/// What a wave's caller remembers while the function runs.
pub struct ActiveCall {
    /// The registers as the function got them.
    on_entry: Registers,
    pub writers: Writers,
}

/// The caller of one wave, at the call or after it.
struct Caller<'a, 'run> {
    kernel: &'a Kernel,
    call: &'a Call,
    launch: &'a Launch,
    wave: &'a mut Wave,
    memory: &'a mut Memory<'run>,
}

/// Makes the call in a wave that has just been launched.
pub fn enter(kernel: &Kernel, call: &Call, launch: &Launch, wave: &mut Wave, memory: &mut Memory) {
    let lanes = launch.active_lanes(wave.registers.exec().count_ones() as usize);
    wave.registers.set_scalar(sgpr::EXEC, 64, lanes);
    let mut caller = Caller { kernel, call, launch, wave, memory };
    caller.set_up_stack();
    if call.convention == Convention::C {
        caller.pass_implicit_arguments();
    }
    for lane in lanes_of(lanes) {
        (0..call.arguments.len()).for_each(|position| caller.pass(position, lane));
        if let Some(result) = &call.result.in_memory {
            caller.wave.registers.vector(0)[lane] = result.start as u32;
        }
    }
    wave.call = Some(Box::new(ActiveCall { on_entry: wave.registers.clone(), writers: Writers::default() }));
}

impl Caller<'_, '_> {
    fn set_up_stack(&mut self) {
        let subtarget = &self.kernel.subtarget;
        let registers = &mut self.wave.registers;
        registers.set_scalar(convention::RETURN_ADDRESS, 64, RETURN_ADDRESS);
        // Buffer instructions take the stack pointer as an offset for the whole wave.
        let scale = if subtarget.flat_scratch { 1 } else { subtarget.wave_size as u64 };
        registers.set_scalar(convention::STACK_POINTER, 32, self.call.stack_pointer * scale);
        if !subtarget.flat_scratch {
            let resource = Resource::for_scratch(scratch_base(self.wave.number), subtarget);
            registers.sgprs[convention::SCRATCH_RESOURCE.first..][..resource.len()].copy_from_slice(&resource);
        }
    }

    fn pass_implicit_arguments(&mut self) {
        for implicit in ImplicitSgpr::ALL {
            let value = match implicit {
                ImplicitSgpr::DispatchPtr => PACKET,
                ImplicitSgpr::QueuePtr => QUEUE,
                ImplicitSgpr::ImplicitargPtr => KERNARG + self.kernel.implicit_offset(),
                ImplicitSgpr::DispatchId => DISPATCH_ID,
                ImplicitSgpr::WorkgroupId(axis) => self.wave.group.id[axis].into(),
                // A function that needs it is refused.
                ImplicitSgpr::LdsKernelId => continue,
            };
            let sgprs = implicit.registers();
            self.wave.registers.set_scalar(sgprs.first, u32::BITS * sgprs.count as u32, value);
        }
        for lane in lanes_of(self.wave.registers.exec()) {
            let ids = self.wave.group.item(self.wave.first_in_group() + lane);
            self.wave.registers.vector(convention::WORKITEM_IDS)[lane] = packed_item_ids(ids);
        }
    }

    fn pass(&mut self, position: usize, lane: usize) {
        let argument = &self.call.arguments[position];
        let parameter = &self.kernel.parameters[position];
        let value = match &argument.source {
            Source::Uniform => self.bytes_at(KERNARG + parameter.offset, layout::store_size(&parameter.ty)),
            Source::PerWorkItem(ty) => self.bytes_at(self.listed_at(position, lane), layout::store_size(ty)),
            Source::Pointer(_) => {
                let buffer = self.bytes_at(KERNARG + parameter.offset, layout::store_size(&parameter.ty));
                let own_part = layout::number(&buffer) + self.start_of_part(&Allocation::Argument(position), lane);
                own_part.to_le_bytes().into()
            }
            Source::OnStack(object) => {
                let contents = self.bytes_at(self.listed_at(position, lane), layout::store_size(&object.ty));
                self.put_on_stack(object.address, &contents, lane);
                object.address.to_le_bytes().into()
            }
        };
        argument.slots.iter().for_each(|slot| self.fill(slot, &value, lane));
    }

    fn fill(&mut self, slot: &Slot, value: &[u8], lane: usize) {
        let registers = &mut self.wave.registers;
        let dword = slot.dword(value, registers.unpredictable() as u32);
        match slot.place {
            Place::Sgpr(sgpr) => registers.sgprs[sgpr] = dword,
            Place::Vgpr(vgpr) => registers.vector(vgpr)[lane] = dword,
            Place::Stack(address) => self.put_on_stack(address, &dword.to_le_bytes(), lane),
        }
    }

    fn put_on_stack(&mut self, address: u64, bytes: &[u8], lane: usize) {
        let store = Store { line: None, item: self.wave.item(lane) };
        for (address, &byte) in (address..).zip(bytes) {
            self.memory.store(self.in_scratch(address, lane), 1, byte.into(), store);
        }
    }

    /// Bytes that lie outside all buffers are zero. The IR is undefined on such a launch.
    fn bytes_at(&mut self, address: u64, size: u64) -> Vec<u8> {
        (address..address + size).map(|address| self.memory.load(address, 1).unwrap_or(0) as u8).collect()
    }

    /// The address of a lane's value in the list for the argument at this position.
    fn listed_at(&self, position: usize, lane: usize) -> u64 {
        buffer_address(self.kernel, position) + self.start_of_part(&Allocation::Argument(position), lane)
    }

    fn start_of_part(&self, allocation: &Allocation, lane: usize) -> u64 {
        self.call.start_of_part(allocation, self.wave.item(lane).number(self.launch))
    }

    /// Where an address of a lane's stack lies in memory.
    fn in_scratch(&self, address: u64, lane: usize) -> u64 {
        let wave_size = self.kernel.subtarget.wave_size as u64;
        scratch_base(self.wave.number) + interleaved(address, lane as u64, DWORD_BYTES, wave_size)
    }
}
