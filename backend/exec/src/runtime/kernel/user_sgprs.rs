//! Works out which user SGPRs a kernel expects where its triple has no OS.
//!
//! Such code has no kernel descriptor, and states only how many user SGPRs it has. LLVM's `GCNUserSGPRUsageInfo` picks
//! them by the kernel's attributes. The middle end may have inferred attributes that the input IR lacks, and then they go
//! by use. So the few possible choices are listed, and the first with the right count is taken. For example, a count of 4
//! in a kernel that lacks only `amdgpu-no-dispatch-ptr` is the dispatch pointer and the kernarg pointer.
//!
//! Two choices with the same count cannot be told apart.

use std::ops::Range;

use gcndbg_isa::{UserSgpr, feature};
use gcndbg_passes::ir::Module;

use super::{ImplicitInput, Kernel};
use crate::layout;

/// A user SGPR that a kernel gets unless an attribute waives its value.
struct OptionalSgpr {
    sgpr: UserSgpr,
    input: ImplicitInput,
}

const OPTIONAL_SGPRS: [OptionalSgpr; 3] = [
    OptionalSgpr { sgpr: UserSgpr::DispatchPtr, input: ImplicitInput::DISPATCH_PTR },
    OptionalSgpr { sgpr: UserSgpr::QueuePtr, input: ImplicitInput::QUEUE_PTR },
    OptionalSgpr { sgpr: UserSgpr::DispatchId, input: ImplicitInput::DISPATCH_ID },
];

/// The optional user SGPRs whose intrinsics the module declares.
pub(super) fn used_in(module: &Module) -> Vec<UserSgpr> {
    let is_declared = |name| module.functions.iter().any(|function| function.name == name);
    OPTIONAL_SGPRS.iter().filter(|each| is_declared(each.input.intrinsic)).map(|each| each.sgpr).collect()
}

impl Kernel {
    /// The dwords of the kernarg segment that its leading `inreg` parameters take, on a subtarget that preloads them.
    pub fn preloaded_dwords(&self) -> Range<u64> {
        let leading = self.parameters.iter().take_while(|parameter| parameter.is_inreg);
        match leading.last() {
            Some(last) if self.subtarget.has(feature::KERNARG_PRELOAD) => {
                self.parameters[0].offset / 4..(last.offset + layout::size(&last.ty)).div_ceil(4)
            }
            _ => 0..0,
        }
    }

    /// The user SGPRs that fill `count` registers, in order. It is `None` where that cannot be told.
    pub fn user_sgprs_without_os(&self, count: usize) -> Option<Vec<UserSgpr>> {
        let count = count.checked_sub(self.preloaded_dwords().count())?;
        let needed = OPTIONAL_SGPRS.iter().filter(|each| !self.has(each.input.waiver));
        let by_attribute: Vec<_> = needed.map(|each| each.sgpr).collect();
        let mut choices = [&by_attribute, &self.used_sgprs].into_iter().flat_map(|optional| self.choices(optional));
        if self.subtarget.pads_user_sgprs {
            // A padded count confirms nothing.
            let is_certain = !self.is_optimized || by_attribute == self.used_sgprs;
            return if is_certain { choices.next() } else { None };
        }
        // Each of these takes two registers. An odd one may follow, with the number of the kernel's LDS table.
        let in_pairs = count - count % 2;
        choices.find(|choice| choice.iter().map(|each| each.count()).sum::<usize>() == in_pairs)
    }

    /// The lists that have these optional SGPRs, the likeliest first.
    fn choices(&self, optional: &[UserSgpr]) -> [Vec<UserSgpr>; 3] {
        let kernarg = UserSgpr::KernargSegmentPtr;
        let kernarg_if_needed: &[_] = if self.parameters.is_empty() { &[] } else { &[kernarg] };
        [&[kernarg], kernarg_if_needed, &[kernarg, UserSgpr::FlatScratchInit]].map(|others| {
            UserSgpr::ALL.into_iter().filter(|each| optional.contains(each) || others.contains(each)).collect()
        })
    }
}
