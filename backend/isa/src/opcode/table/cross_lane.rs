//! The instructions that move values between lanes, and the two that exchange registers.

use crate::opcode::CrossLane::*;
use crate::opcode::LaneRule::*;
use crate::opcode::row::*;

#[rustfmt::skip]
pub static ROWS: &[Opcode] = &[
    lanes("ds_bpermute_b32", GFX8_UP, DS, DsBpermute { fi: false }),
    lanes("ds_bpermute_fi_b32", GFX12, DS, DsBpermute { fi: true }),
    lanes("ds_permute_b32", GFX8_UP, DS, DsPermute),
    lanes("ds_swizzle_b32", ALL, DS, DsSwizzle),
    lanes("v_permlane16_b32", GFX10_UP, VOP3, Permlane16),
    lanes("v_permlane16_swap_b32", GFX950.or(GFX1250), VOP1, PermlaneSwap(16)),
    lanes("v_permlane16_var_b32", GFX12, VOP3, Permlane(Var { crosses: false })),
    lanes("v_permlane32_swap_b32", GFX950, VOP1, PermlaneSwap(32)),
    lanes("v_permlane64_b32", GFX11_UP, VOP1, Permlane64),
    lanes("v_permlane_bcast_b32", GFX1250, VOP3, Permlane(Bcast)),
    lanes("v_permlane_down_b32", GFX1250, VOP3, Permlane(Down)),
    lanes("v_permlane_up_b32", GFX1250, VOP3, Permlane(Up)),
    lanes("v_permlane_xor_b32", GFX1250, VOP3, Permlane(Xor)),
    lanes("v_permlanex16_b32", GFX10_UP, VOP3, PermlaneX16),
    lanes("v_permlanex16_var_b32", GFX12, VOP3, Permlane(Var { crosses: true })),
    lanes("v_readfirstlane_b32", ALL, VOP1, ReadFirstLane),
    lanes("v_readlane_b32", ALL, VOP2, ReadLane).vop3_on(GFX8_UP),
    swap("v_swap_b16", GFX11_UP, B16),
    swap("v_swap_b32", GFX9_UP, B32),
    lanes("v_writelane_b32", ALL, VOP2, WriteLane).vop3_on(GFX8_UP),
];
