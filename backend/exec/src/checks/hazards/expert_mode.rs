//! The waits of expert scheduling mode, in which the VALU and the memory units do not wait for each other's registers.
//!
//! ```text
//! s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
//! v_add_nc_u32 v0, 4, v0
//! s_wait_alu depctr_va_vdst(0)     ; the load needs the VALU's result,
//! ds_load_b32 v1, v0
//! s_wait_alu depctr_vm_vsrc(0)     ; and must have read it before it is overwritten
//! v_mov_b32 v0, 0
//! ```
//!
//! No manual has these. They are as AMD's StinkyTofu keeps them, but each counter is taken to go down in order, so a wait
//! that is too weak for instructions of different units is not found.

use gcndbg_isa::{AluWait, BitField, Counter, HardwareRegister, RegisterRange, feature};

use super::Search;
use super::class::{Class, File, Use};
use super::modes::Setting;
use super::rule::{Event, any};
use crate::checks::counters::Queue;
use crate::runtime::finding::{Finding, FindingKind};

const EXPERT_MODE: Setting = Setting { register: HardwareRegister::SchedMode, field: BitField::new(0, 2), value: 2 };
const VALU: Event = any(&[Class::VALU]);
const MEMORY: Event = any(&[Class::VMEM, Class::FLAT, Class::DS]);

/// `second` may not use a register of `first` before a wait on `field` covers that.
struct Dependency {
    first: Event,
    second: Event,
    field: AluWait,
    /// After this many more of its kind, the first is done without a wait.
    enough: u32,
    /// These three are the words of the finding.
    field_name: &'static str,
    first_has: &'static str,
    second_does: &'static str,
}

const DEPENDENCIES: [Dependency; 3] = [
    Dependency {
        first: VALU.writes(File::VGPR),
        second: MEMORY.reads(File::VGPR),
        field: AluWait::VA_VDST,
        enough: 11,
        field_name: "va_vdst",
        first_has: "written",
        second_does: "reads",
    },
    Dependency {
        first: VALU.reads_or_writes(File::VGPR),
        second: MEMORY.writes(File::VGPR),
        field: AluWait::VA_VDST,
        enough: 11,
        field_name: "va_vdst",
        first_has: "used",
        second_does: "overwrites",
    },
    Dependency {
        first: MEMORY.reads(File::VGPR),
        second: VALU.writes(File::VGPR),
        field: AluWait::VM_VSRC,
        enough: 7,
        field_name: "vm_vsrc",
        first_has: "read",
        second_does: "overwrites",
    },
];

pub fn find(search: &Search) -> Vec<Finding> {
    if !search.listing.subtarget.has(feature::GFX12) {
        return Vec::new();
    }
    let is_expert = EXPERT_MODE.lines(search);
    let mut findings = Vec::new();
    for (first, line) in search.lines.iter().enumerate().filter(|(at, _)| is_expert[*at]) {
        for dependency in DEPENDENCIES.iter().filter(|dependency| dependency.first.matches(line)) {
            let mut ranges = dependency.first.registers.into_iter().flat_map(|(how, file)| line.each(how, file));
            findings.extend(ranges.find_map(|range| dependency.follow(search, first, range, &is_expert)));
        }
    }
    findings
}

impl Dependency {
    fn follow(&self, search: &Search, first: usize, range: RegisterRange, is_expert: &[bool]) -> Option<Finding> {
        let listing = search.listing;
        let queues = Queue::of(listing.lines[first].inst.as_ref()?, &listing.subtarget);
        let (how, file) = self.second.registers?;
        let mut found = None;
        listing.walk(first, (range.mask(), 0), |at, (registers, younger)| {
            let line = &search.lines[at];
            let modifiers = &listing.lines[at].inst.as_ref().filter(|_| is_expert[at])?.modifiers;
            let is_waited_for = modifiers.alu_waits.iter().any(|&(field, left)| field == self.field && left <= younger);
            // An access that is complete, or whose addresses are translated, has read its sources.
            let counts =
                |counter| (counter == Counter::Xcnt && !queues.is_empty()) || Queue::any_counted_by(queues, counter);
            if is_waited_for || modifiers.waits.iter().any(|&(counter, left)| counts(counter) && left <= younger) {
                return None;
            }
            if self.second.matches(line)
                && let Some(register) = range.first_in(line.overlap(how, file, range) & registers)
            {
                found.get_or_insert((at, register));
            }
            let registers = registers & !line.overlap(Use::WRITTEN, file, range);
            let younger = younger + u32::from(line.is(self.first.any));
            (found.is_none() && registers != 0 && younger < self.enough).then_some((registers, younger))
        });
        let (second, register) = found?;
        let [first, second] = [first, second].map(|at| &listing.lines[at]);
        let Self { field_name, first_has, second_does, .. } = self;
        let text = format!(
            "{} {second_does} {register} before a wait on `depctr_{field_name}` says that {} has {first_has} it. \
             That is the rule for expert scheduling mode, from AMD's StinkyTofu",
            second.label(),
            first.label()
        );
        Some(Finding::new(FindingKind::Wait, [first.number, second.number], text))
    }
}
