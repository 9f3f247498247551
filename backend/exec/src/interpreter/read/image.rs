//! The names of the image intrinsics, which LLVM builds from an operation and the dimensions.

use gcndbg_isa::ImageDim;
use gcndbg_passes::ir::RmwOp;

use crate::interpreter::opcode::{ImageOp, Intrinsic};
use crate::ops::Format;

/// An image intrinsic has one of these after `llvm.amdgcn.image.`, and then its dimensions.
const IMAGE_OPS: [(&str, ImageOp); 25] = [
    ("load", ImageOp::Load),
    ("load.mip", ImageOp::Load),
    ("store", ImageOp::Store),
    ("store.mip", ImageOp::Store),
    ("getresinfo", ImageOp::Sizes),
    ("atomic.cmpswap", ImageOp::Cmpswap),
    ("atomic.swap", ImageOp::Atomic(RmwOp::Xchg)),
    ("atomic.add", ImageOp::Atomic(RmwOp::Add)),
    ("atomic.sub", ImageOp::Atomic(RmwOp::Sub)),
    ("atomic.and", ImageOp::Atomic(RmwOp::And)),
    ("atomic.or", ImageOp::Atomic(RmwOp::Or)),
    ("atomic.xor", ImageOp::Atomic(RmwOp::Xor)),
    ("atomic.smin", ImageOp::Atomic(RmwOp::Min)),
    ("atomic.smax", ImageOp::Atomic(RmwOp::Max)),
    ("atomic.umin", ImageOp::Atomic(RmwOp::UMin)),
    ("atomic.umax", ImageOp::Atomic(RmwOp::UMax)),
    ("atomic.inc", ImageOp::Atomic(RmwOp::UIncWrap)),
    ("atomic.dec", ImageOp::Atomic(RmwOp::UDecWrap)),
    ("atomic.fmin", ImageOp::FloatAtomic(RmwOp::FMin, Format::Single)),
    ("atomic.fmax", ImageOp::FloatAtomic(RmwOp::FMax, Format::Single)),
    ("atomic.min.flt", ImageOp::FloatAtomic(RmwOp::FMin, Format::Single)),
    ("atomic.max.flt", ImageOp::FloatAtomic(RmwOp::FMax, Format::Single)),
    ("atomic.add.flt", ImageOp::FloatAtomic(RmwOp::FAdd, Format::Single)),
    ("atomic.pk.add.f16", ImageOp::FloatAtomic(RmwOp::FAdd, Format::Half)),
    ("atomic.pk.add.bf16", ImageOp::FloatAtomic(RmwOp::FAdd, Format::Bfloat)),
];

pub fn named(name: &str) -> Option<Intrinsic> {
    let (op, dim) = name.strip_prefix("llvm.amdgcn.image.")?.rsplit_once('.')?;
    let &(_, op) = IMAGE_OPS.iter().find(|(own, _)| *own == op)?;
    let (dim, _) = ImageDim::NAMES.into_iter().find(|(_, own)| own.replace('_', "").eq_ignore_ascii_case(dim))?;
    Some(Intrinsic::Image(op, dim))
}
