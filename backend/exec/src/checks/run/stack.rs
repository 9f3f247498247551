//! Finds a dynamic stack that is larger than a runtime gives, where the IR's is not.
//!
//! A descriptor does not bound a dynamic stack, so the emulator gives plenty. HIP gives 1 KB unless the program asks for more.

use crate::emulator::launch_state::scratch_base;
use crate::emulator::{LoadedKernel, Memory};
use crate::runtime::finding::{Finding, FindingKind};

const DEFAULT_STACK_BYTES: u64 = 1024;

/// `needed` is the most bytes that the program's own objects can take in one lane, besides the fixed frame.
pub fn overflow(kernel: &LoadedKernel, memory: &Memory, needed: u64) -> Option<Finding> {
    let base = scratch_base(0);
    let (address, store) = memory.stores_in(base).max_by_key(|(address, _)| *address)?;
    let in_lane = (address - base) / (4 * kernel.subtarget().wave_size as u64) * 4;
    let dynamic = in_lane.checked_sub(kernel.launch_state.descriptor.private_segment_fixed_size)?;
    if dynamic < needed.max(DEFAULT_STACK_BYTES) {
        return None;
    }
    let line = store.line.map(|line| line as usize);
    let text = format!(
        "{} stores {dynamic} bytes into the dynamic stack. The IR's objects take at most {needed}, and HIP gives \
         {DEFAULT_STACK_BYTES} by default",
        line.map_or("an instruction".into(), |line| kernel.label(line))
    );
    let number = line.map(|line| kernel.code.lines[line].number);
    Some(Finding { duty: None, ..Finding::new(FindingKind::Descriptor, [number], text) })
}
