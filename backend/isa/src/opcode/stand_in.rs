//! Opcodes that stand for whole groups of instructions which have no rows, and so cannot be run.
//!
//! A stand-in tells which unit an instruction goes to and how it is counted, which is all that checks of timing need.

use super::row::*;
use super::{AluOp, AtomicOp, Control, MemoryOp, Traits};

pub static LOAD: Opcode = buffer("image_load", ALL, MemoryOp::Load(B32));
pub static SAMPLE: Opcode = buffer("image_sample", ALL, MemoryOp::Load(B32)).with(Traits::SAMPLES);
pub static BVH: Opcode = buffer("image_bvh_intersect_ray", ALL, MemoryOp::Load(B32)).with(Traits::BVH);
pub static STORE: Opcode = buffer("image_store", ALL, MemoryOp::Store(B32));
pub static ATOMIC: Opcode = buffer("image_atomic_add", ALL, MemoryOp::Atomic(AtomicOp::Add, U32));
pub static EXPORT: Opcode = control("exp", ALL, VOP3, Control::Export);
pub static PARAMETER_LOAD: Opcode = control("lds_param_load", ALL, DS, Control::ParameterLoad);
pub static INTERPOLATION: Opcode = valu("v_interp_p1_f32", ALL, VOP3, AluOp::Mov, B32, &[B32]);
