//! What the caller does once the function has returned.

use gcndbg_isa::{Access, Halves, Inst, RegisterFile, RegisterRange, sgpr};
use rustc_hash::FxHashMap;

use super::{ActiveCall, Caller, DWORD_BYTES, RETURN_ADDRESS};
use crate::emulator::launch_state::scratch_base;
use crate::emulator::memory::Store;
use crate::emulator::registers::vector_index;
use crate::emulator::{Exception, Instruction, LoadedKernel, Machine};
use crate::layout;
use crate::ops::{lanes_of, ones};
use crate::runtime::call::{Place, Source, StackObject};
use crate::runtime::dispatch::{Allocation, RESULTS};
use crate::runtime::stop::Stop;

const ALL_VGPRS: RegisterRange = RegisterRange::vgprs(0, RegisterRange::VECTOR_FILE_SIZE);
const ALL_AGPRS: RegisterRange = RegisterRange { file: RegisterFile::Agpr, ..ALL_VGPRS };
const ALL_SGPRS: RegisterRange = RegisterRange::sgprs(0, sgpr::NUMBERED);

/// A call that has returned.
struct Return<'a, 'run> {
    caller: Caller<'a, 'run>,
    loaded: &'a LoadedKernel<'a>,
    active: ActiveCall,
    /// The line that has returned, if that is in the final code.
    line: Option<u32>,
    /// The line that has last stored to each dword of the wave's scratch memory, by its address.
    scratch_writers: FxHashMap<u64, u32>,
}

impl Machine<'_, '_> {
    /// Whether a jump to this address ends a function that is called on its own.
    #[inline]
    pub fn is_return_to_caller(&self, address: u64) -> bool {
        address == RETURN_ADDRESS && self.wave.call.is_some()
    }

    /// Checks what the function has left, stores its results, and ends the wave.
    pub fn return_to_caller(&mut self) -> Result<(), Stop> {
        let loaded = self.emulator.kernel;
        let (Some(call), Some(active)) = (&loaded.signature.call, self.wave.call.take()) else { return Ok(()) };
        self.use_all_registers()?;
        self.wave.progress.finished = true;
        let stores = self.memory.stores_in(scratch_base(self.wave.number));
        let scratch_writers = stores.filter_map(|(address, store)| Some((address, store.line?))).collect();
        let caller =
            Caller { kernel: loaded.signature, call, launch: self.launch, wave: self.wave, memory: self.memory };
        let mut returned = Return { caller, loaded, active: *active, line: self.line, scratch_writers };
        let checked = returned.check_preserved();
        returned.store_results();
        checked.map_err(|exception| self.in_final_code(exception))
    }

    /// The caller may use any register at once, so no load into one may still be under way.
    fn use_all_registers(&mut self) -> Result<(), Stop> {
        let nop = Inst::read("s_nop 0", &self.subtarget, &|_| None);
        let mut instruction = Instruction::new(nop, RETURN_ADDRESS, "the caller", &self.subtarget)?;
        let whole = |registers| Access { registers, halves: Halves::all() };
        instruction.accesses.uses = [ALL_VGPRS, ALL_AGPRS, ALL_SGPRS].map(whole).into();
        self.observers.iter_mut().try_for_each(|observer| observer.before(&instruction, self.wave))
    }
}

impl Return<'_, '_> {
    fn check_preserved(&mut self) -> Result<(), Exception> {
        if !self.loaded.checks_preserved {
            return Ok(());
        }
        let preserved = &self.caller.call.preserved;
        let all_lanes = ones(self.caller.kernel.subtarget.wave_size as u32);
        for register in preserved.registers.iter().flat_map(|registers| registers.each()) {
            self.check_register(register, all_lanes, "which the function must preserve")?;
        }
        let inactive = all_lanes & !self.active.on_entry.exec();
        if preserved.inactive_lanes && inactive != 0 {
            for register in ALL_VGPRS.each() {
                self.check_register(register, inactive, "a lane that was inactive at the call")?;
            }
        }
        self.check_stack()
    }

    /// Fails if one of these lanes of a register has changed. `why` is the clause that says why it may not.
    fn check_register(&mut self, register: RegisterRange, lanes: u64, why: &str) -> Result<(), Exception> {
        let now = &mut self.caller.wave.registers;
        let before = &mut self.active.on_entry;
        let (lane, place) = if register.is_scalar() {
            if now.sgprs[register.first] == before.sgprs[register.first] {
                return Ok(());
            }
            (0, register.to_string())
        } else {
            let index = vector_index(register);
            if index >= now.vectors_used() {
                return Ok(());
            }
            let [now, before] = [now, before].map(|registers| registers.vector(index));
            let Some(lane) = lanes_of(lanes).find(|&lane| now[lane] != before[lane]) else { return Ok(()) };
            (lane, format!("lane {lane} of {register}"))
        };
        let mut words = format!("returns with a change to {place}, {why}");
        if let Some(line) = self.active.writers.last(register, lane) {
            words += &format!(". It is last written at {}", self.loaded.label(line as usize).trim_end_matches(','));
        }
        Err(Exception::new(words))
    }

    /// Fails if the function has written to its caller's frame, other than through a pointer that it was given.
    fn check_stack(&self) -> Result<(), Exception> {
        let base = scratch_base(self.caller.wave.number);
        let row_bytes = DWORD_BYTES * self.caller.kernel.subtarget.wave_size as u64;
        let in_lane = |address: u64| (address - base) / row_bytes * DWORD_BYTES;
        let stores = self.scratch_writers.iter().map(|(&address, &line)| (in_lane(address), line));
        let Some((address, line)) = stores.filter(|&(address, _)| !self.caller.call.may_write_stack_at(address)).min()
        else {
            return Ok(());
        };
        Err(Exception::new(format!(
            "returns after {} has written to the caller's frame, {} bytes below the stack pointer",
            self.loaded.label(line as usize),
            self.caller.call.stack_pointer - address
        )))
    }

    fn store_results(&mut self) {
        let call = self.caller.call;
        for lane in lanes_of(self.active.on_entry.exec()) {
            self.store_returned_value(lane);
            for (position, argument) in call.arguments.iter().enumerate() {
                if let Source::OnStack(object @ StackObject { is_copied_back: true, .. }) = &argument.source {
                    self.copy_back(object, position, lane);
                }
            }
        }
    }

    fn store_returned_value(&mut self, lane: usize) {
        let result = &self.caller.call.result;
        let mut bytes = vec![0; layout::store_size(&result.ty) as usize];
        let mut lines = vec![None; bytes.len()];
        for slot in &result.slots {
            let (value, line) = self.read(slot.place, lane);
            layout::deposit(&mut bytes, &slot.leaf(), value.into());
            lines[slot.bit as usize / 8..(slot.bit + u64::from(slot.bits)).div_ceil(8) as usize].fill(Some(line));
        }
        let start = RESULTS + self.caller.start_of_part(&Allocation::Result, lane);
        for (address, (byte, line)) in (start..).zip(bytes.into_iter().zip(lines)) {
            // Padding has no slot.
            if let Some(line) = line {
                self.store(address, byte, line, lane);
            }
        }
    }

    fn copy_back(&mut self, object: &StackObject, position: usize, lane: usize) {
        let start = self.caller.listed_at(position, lane);
        for offset in 0..layout::size(&object.ty) {
            let (byte, line) = self.read(Place::Stack(object.address + offset), lane);
            self.store(start + offset, byte as u8, line, lane);
        }
    }

    /// A lane's register or byte of the stack, and the line to which it is charged.
    fn read(&mut self, place: Place, lane: usize) -> (u32, Option<u32>) {
        let registers = &mut self.caller.wave.registers;
        let writers = &self.active.writers;
        let (value, writer) = match place {
            Place::Sgpr(sgpr) => (registers.sgprs[sgpr], writers.last(RegisterRange::sgprs(sgpr, 1), lane)),
            Place::Vgpr(vgpr) => (registers.vector(vgpr)[lane], writers.last(RegisterRange::vgprs(vgpr, 1), lane)),
            Place::Stack(address) => {
                let address = self.caller.in_scratch(address, lane);
                let writer = self.scratch_writers.get(&(address - address % DWORD_BYTES));
                (self.caller.memory.load(address, 1).unwrap_or(0), writer.copied())
            }
        };
        (value, writer.or(self.line))
    }

    fn store(&mut self, address: u64, byte: u8, line: Option<u32>, lane: usize) {
        self.caller.memory.store(address, 1, byte.into(), Store { line, item: self.caller.wave.item(lane) });
    }
}
