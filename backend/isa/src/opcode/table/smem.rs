//! SMEM: loads into SGPRs.

use crate::opcode::MemoryOp::*;
use crate::opcode::row::*;

#[rustfmt::skip]
pub static ROWS: &[Opcode] = &[
    smem_buffer("s_buffer_load_b96", GFX12, Load(B96)),
    smem_buffer("s_buffer_load_dword", ALL, Load(B32)).also("s_buffer_load_b32", GFX11_UP),
    smem_buffer("s_buffer_load_dwordx2", ALL, Load(B64)).also("s_buffer_load_b64", GFX11_UP),
    smem_buffer("s_buffer_load_dwordx4", ALL, Load(B128)).also("s_buffer_load_b128", GFX11_UP),
    smem_buffer("s_buffer_load_dwordx8", ALL, Load(B256)).also("s_buffer_load_b256", GFX11_UP),
    smem_buffer("s_buffer_load_dwordx16", ALL, Load(B512)).also("s_buffer_load_b512", GFX11_UP),
    smem_buffer("s_buffer_load_i8", GFX12, Load(I8)),
    smem_buffer("s_buffer_load_i16", GFX12, Load(I16)),
    smem_buffer("s_buffer_load_u8", GFX12, Load(U8)),
    smem_buffer("s_buffer_load_u16", GFX12, Load(U16)),
    smem("s_load_b96", GFX12, Load(B96)),
    smem("s_load_dword", ALL, Load(B32)).also("s_load_b32", GFX11_UP),
    smem("s_load_dwordx2", ALL, Load(B64)).also("s_load_b64", GFX11_UP),
    smem("s_load_dwordx4", ALL, Load(B128)).also("s_load_b128", GFX11_UP),
    smem("s_load_dwordx8", ALL, Load(B256)).also("s_load_b256", GFX11_UP),
    smem("s_load_dwordx16", ALL, Load(B512)).also("s_load_b512", GFX11_UP),
    smem("s_load_i8", GFX12, Load(I8)),
    smem("s_load_i16", GFX12, Load(I16)),
    smem("s_load_u8", GFX12, Load(U8)),
    smem("s_load_u16", GFX12, Load(U16)),
];
