//! Reads an intrinsic's name into the traits that bear on a kernel's inputs.
//!
//! Most are looked up by their whole names. The memory and matrix intrinsics number hundreds, and LLVM builds their names
//! from words, as in `raw.ptr.buffer.atomic.add`, so those are read word by word. The traits steer the generator, and tell
//! [`reach`](crate::oracle::reach) which blocks must run. What an intrinsic computes is the interpreter's business.

use gcndbg_passes::ir::{Function, Instruction};

use crate::interpreter::Program;

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        const WORKITEM_ID_X = 1 << 0;
        const WORKITEM_ID_Y = 1 << 1;
        const WORKITEM_ID_Z = 1 << 2;
        const WORKGROUP_ID_X = 1 << 3;
        const WORKGROUP_ID_Y = 1 << 4;
        const WORKGROUP_ID_Z = 1 << 5;
        /// Its result depends on the lane or the wave that runs it, or on other lanes.
        const CROSS_LANE = 1 << 6;
        const BARRIER = 1 << 7;
        const MATRIX = 1 << 8;
        const LOAD = 1 << 9;
        const STORE = 1 << 10;
        const ATOMIC = 1 << 11;
        /// It takes a buffer resource, which its offsets follow.
        const BUFFER = 1 << 12;
        /// It makes a buffer resource from a pointer, which its sizes follow.
        const MAKES_RESOURCE = 1 << 13;
        /// It copies or fills memory, and its third operand is the length.
        const HAS_LENGTH = 1 << 14;
        const SCALE = 1 << 15;
        const TRAP = 1 << 16;
        /// Its operands describe a tile, with its sizes and strides.
        const TENSOR = 1 << 17;
        /// It gives the address of the hidden arguments.
        const HIDDEN_ARGUMENTS = 1 << 18;
        const IMAGE = 1 << 19;
    }
}

impl Traits {
    pub const WORKITEM_IDS: [Self; 3] = [Self::WORKITEM_ID_X, Self::WORKITEM_ID_Y, Self::WORKITEM_ID_Z];
    pub const WORKGROUP_IDS: [Self; 3] = [Self::WORKGROUP_ID_X, Self::WORKGROUP_ID_Y, Self::WORKGROUP_ID_Z];

    /// They are empty for a function that is no intrinsic.
    pub fn of(function: &Function) -> Self {
        function.intrinsic.as_deref().map(Self::read).unwrap_or_default()
    }

    /// Those of the intrinsic that an instruction calls. They are empty if it calls none.
    pub fn of_call(program: &Program, instruction: &Instruction) -> Self {
        program.callee(instruction).map(|(_, callee)| Self::of(callee)).unwrap_or_default()
    }

    fn read(name: &str) -> Self {
        match name {
            "llvm.memcpy" | "llvm.memcpy.inline" | "llvm.memmove" | "llvm.memset" | "llvm.memset.inline" => {
                Self::HAS_LENGTH
            }
            crate::runtime::call::caller::WORK_ITEM_NUMBER => Self::WORKITEM_ID_X,
            "llvm.trap" | "llvm.ubsantrap" => Self::TRAP,
            "llvm.masked.load" | "llvm.masked.expandload" => Self::LOAD,
            _ => name.strip_prefix("llvm.amdgcn.").map(Self::read_amdgcn).unwrap_or_default(),
        }
    }

    fn read_amdgcn(name: &str) -> Self {
        match name {
            "workitem.id.x" => Self::WORKITEM_ID_X,
            "workitem.id.y" => Self::WORKITEM_ID_Y,
            "workitem.id.z" => Self::WORKITEM_ID_Z,
            "workgroup.id.x" => Self::WORKGROUP_ID_X,
            "workgroup.id.y" => Self::WORKGROUP_ID_Y,
            "workgroup.id.z" => Self::WORKGROUP_ID_Z,
            "implicitarg.ptr" => Self::HIDDEN_ARGUMENTS,
            "make.buffer.rsrc" => Self::MAKES_RESOURCE,
            "ballot" | "inverse.ballot" | "icmp" | "fcmp" | "mbcnt.lo" | "mbcnt.hi" | "wave.id" => Self::CROSS_LANE,
            "readlane" | "readfirstlane" | "writelane" | "mov.dpp" | "mov.dpp8" | "update.dpp" => Self::CROSS_LANE,
            "wave.shuffle" | "set.inactive" | "ds.permute" | "ds.bpermute" | "ds.bpermute.fi.b32" | "ds.swizzle" => {
                Self::CROSS_LANE
            }
            "s.barrier" | "s.barrier.init" | "s.barrier.join" | "s.barrier.leave" | "s.barrier.wait" => Self::BARRIER,
            "s.barrier.signal" | "s.barrier.signal.isfirst" | "s.barrier.signal.var" => Self::BARRIER,
            "s.cluster.barrier" => Self::BARRIER,
            _ => name.split('.').map(Self::read_word).collect(),
        }
    }

    fn read_word(word: &str) -> Self {
        match word {
            "mfma" | "smfmac" | "wmma" | "swmmac" => Self::MATRIX | Self::CROSS_LANE,
            "permlane" | "permlane16" | "permlanex16" | "permlane32" | "permlane64" | "reduce" => Self::CROSS_LANE,
            // These loads transpose their data across lanes.
            "tr" | "tr4" | "tr6" | "tr8" | "tr16" => Self::CROSS_LANE,
            "scale" => Self::SCALE,
            "image" => Self::IMAGE,
            "tensor" => Self::TENSOR,
            "load" => Self::LOAD,
            "store" => Self::STORE,
            "atomic" => Self::ATOMIC,
            "buffer" | "tbuffer" => Self::BUFFER,
            _ => Self::empty(),
        }
    }
}

/// The base of `llvm.exp` or one of its kin.
pub fn exponential_base(function: &Function) -> Option<f64> {
    match function.intrinsic.as_deref()? {
        "llvm.exp" => Some(std::f64::consts::E),
        "llvm.exp2" => Some(2.0),
        "llvm.exp10" => Some(10.0),
        _ => None,
    }
}

/// Whether it is one of those, or stands for `v_exp_f32` itself.
pub fn is_exponential(function: &Function) -> bool {
    exponential_base(function).is_some() || function.intrinsic.as_deref() == Some("llvm.amdgcn.exp2")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_by_whole_words() {
        for (name, traits) in [
            ("llvm.amdgcn.raw.ptr.buffer.atomic.add", Traits::BUFFER | Traits::ATOMIC),
            ("llvm.amdgcn.struct.buffer.store", Traits::BUFFER | Traits::STORE),
            ("llvm.amdgcn.make.buffer.rsrc", Traits::MAKES_RESOURCE),
            ("llvm.amdgcn.mfma.f32.32x32x8f16", Traits::MATRIX | Traits::CROSS_LANE),
            ("llvm.amdgcn.ds.read.tr16.b64", Traits::CROSS_LANE),
            ("llvm.amdgcn.trig.preop", Traits::empty()),
            ("llvm.vector.reduce.add", Traits::empty()),
        ] {
            assert_eq!(Traits::read(name), traits, "{name}");
        }
    }
}
