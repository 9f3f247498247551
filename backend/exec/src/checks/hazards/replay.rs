//! gfx1250's waits on `xcnt`. After a page fault an access is run again, so its sources must stay until its addresses are
//! translated.
//!
//! ```text
//! s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
//! global_load_b32 v1, v0, s[0:1]
//! s_wait_xcnt 0
//! v_mov_b32 v0, 0
//! ```
//!
//! That is for multi-group replay mode, which the first line turns on. In the other mode the hardware waits before each
//! instruction that is no access. The manual has only the counter, so the rule is as AMD's rocjitsu checks it.

use gcndbg_isa::{BitField, Control, Counter, Encoding, HardwareRegister, Inst, RegisterRange, Semantics, feature};

use super::Search;
use super::class::{Class, Classified, File, Use};
use super::modes::Setting;
use crate::checks::counters::Queue;
use crate::checks::listing::{Flow, Interface};
use crate::runtime::finding::{Finding, FindingKind};

const MULTI_GROUP: Setting = Setting { register: HardwareRegister::Mode, field: BitField::bit(25), value: 1 };
const VECTOR_MEMORY: Class = Class::VMEM.union(Class::FLAT);
/// The hardware waits for all translations before these. Sources disagree on `s_set_vgpr_msb`.
const DRAINS: Class = Class::SETREG.union(Class::GETREG).union(Class::SEND).union(Class::SET_VGPR_MSB);
/// The most that `xcnt` holds.
const CAPACITY: u32 = 63;

/// The accesses to vector memory that have been issued since the one that is followed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Younger {
    all: u32,
    loads: u32,
    stores: u32,
}

pub fn find(search: &Search) -> Vec<Finding> {
    let listing = search.listing;
    if !listing.subtarget.has(feature::GFX1250) {
        return Vec::new();
    }
    let is_multi_group = MULTI_GROUP.lines(search);
    // The kernels that LLVM compiles turn the mode on, and their callees inherit it.
    let applies = |at: usize| is_multi_group[at] || listing.interface == Interface::Function;
    let is_access = |at: &usize| search.lines[*at].is(VECTOR_MEMORY | Class::SMEM) && applies(*at);
    (0..search.lines.len()).filter(is_access).filter_map(|access| follow(search, access)).collect()
}

fn follow(search: &Search, first: usize) -> Option<Finding> {
    let listing = search.listing;
    let access = &search.lines[first];
    let queues = Queue::of(listing.lines[first].inst.as_ref()?, &listing.subtarget);
    if matches!(queues, [Queue::Tensor | Queue::AsyncLoad | Queue::AsyncStore]) {
        // The unit that copies tensors handles its own page faults. No source says that an async copy needs its registers.
        return None;
    }
    let is_scalar = access.is(Class::SMEM);
    let mut found = None;
    listing.walk(first, Younger::default(), |at, younger| {
        let line = &search.lines[at];
        let inst = listing.lines[at].inst.as_ref()?;
        let is_waited_for = |&(counter, left)| match is_scalar {
            true => matches!(counter, Counter::Xcnt | Counter::Kmcnt) && left == 0,
            false => younger.is_translated_after(counter, left, queues),
        };
        let changes_unit = line.is(if is_scalar { VECTOR_MEMORY } else { Class::SMEM });
        let drains = line.is(DRAINS) || is_barrier(inst) || listing.lines[at].flow != Flow::Next;
        if changes_unit || drains || inst.modifiers.waits.iter().any(is_waited_for) {
            return None;
        }
        if let Some(register) = overwritten(access, line) {
            // Vector memory is translated in order, so a later load may write an earlier access's source.
            if !line.is(VECTOR_MEMORY) {
                found.get_or_insert((at, register));
            }
            return None;
        }
        Some(younger.after(inst, line, search)).filter(|younger| younger.all < CAPACITY)
    });
    let (second, register) = found?;
    let [first, second] = [first, second].map(|at| &listing.lines[at]);
    let text = format!(
        "{} overwrites {register} before a wait on xcnt covers {} which needs it again after a page fault. \
         That is the rule for XNACK replay, from AMD's rocjitsu",
        second.label(),
        first.label()
    );
    Some(Finding::new(FindingKind::Wait, [first.number, second.number], text))
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(
        inst.opcode.semantics,
        Semantics::Control(Control::BarrierSignal | Control::BarrierSignalIsFirst | Control::BarrierWait)
    )
}

/// The first source of an access that a later instruction writes. EXEC is one, if the access has lanes.
fn overwritten(access: &Classified, later: &Classified) -> Option<RegisterRange> {
    let mut sources = access.each(Use::READ, File::all()).chain(access.each(Use::IMPLIED, File::EXEC));
    sources.find_map(|source| source.first_in(later.overlap(Use::WRITTEN, File::all(), source)))
}

impl Younger {
    fn after(self, inst: &Inst, line: &Classified, search: &Search) -> Self {
        let queues = Queue::of(inst, &search.listing.subtarget);
        // A prefetch has the encoding of an access, and counts as one.
        let is_counted = line.is(VECTOR_MEMORY) || inst.encoding == Encoding::FLAT;
        Self {
            all: self.all + u32::from(is_counted),
            loads: self.loads + u32::from(queues.contains(&Queue::Vmem)),
            stores: self.stores + u32::from(queues.contains(&Queue::Store)),
        }
    }

    /// Whether a wait covers the translation of an access in these queues. So does one that completes it or a younger one.
    fn is_translated_after(self, counter: Counter, left: u32, queues: &[Queue]) -> bool {
        let is_own = Queue::any_counted_by(queues, counter);
        match counter {
            Counter::Xcnt => left <= self.all,
            Counter::Loadcnt => left < self.loads + u32::from(is_own),
            Counter::Storecnt => left < self.stores + u32::from(is_own),
            _ => is_own && left <= self.all,
        }
    }
}
