//! Format and typed buffers, and images. The type is that of the components in registers, of which an image
//! instruction's `dmask` gives the count.

use crate::TexelForm::*;
use crate::opcode::AtomicOp::*;
use crate::opcode::MemoryOp::*;
use crate::opcode::row::*;

const D16: Feature = FORMAT_BUFFERS.and(GFX8_UP);

#[rustfmt::skip]
pub static ROWS: &[Opcode] = &[
    texel("buffer_load_format_d16_hi_x", FORMAT_BUFFERS.and(GFX9_UP), Format, LoadD16(U16, Hi))
        .also("buffer_load_d16_hi_format_x", GFX11_TO_12_0),
    texel("buffer_load_format_d16_x", D16, Format, Load(U16.times(1)))
        .also("buffer_load_d16_format_x", GFX11_TO_12_0),
    texel("buffer_load_format_d16_xy", D16, Format, Load(U16.times(2)))
        .also("buffer_load_d16_format_xy", GFX11_TO_12_0),
    texel("buffer_load_format_d16_xyz", D16, Format, Load(U16.times(3)))
        .also("buffer_load_d16_format_xyz", GFX11_TO_12_0),
    texel("buffer_load_format_d16_xyzw", D16, Format, Load(U16.times(4)))
        .also("buffer_load_d16_format_xyzw", GFX11_TO_12_0),
    texel("buffer_load_format_x", FORMAT_BUFFERS, Format, Load(B32)),
    texel("buffer_load_format_xy", FORMAT_BUFFERS, Format, Load(B64)),
    texel("buffer_load_format_xyz", FORMAT_BUFFERS, Format, Load(B96)),
    texel("buffer_load_format_xyzw", FORMAT_BUFFERS, Format, Load(B128)),
    texel("buffer_store_format_d16_hi_x", FORMAT_BUFFERS.and(GFX9_UP), Format, StoreD16(U16, Hi))
        .also("buffer_store_d16_hi_format_x", GFX11_TO_12_0),
    texel("buffer_store_format_d16_x", D16, Format, Store(U16.times(1)))
        .also("buffer_store_d16_format_x", GFX11_TO_12_0),
    texel("buffer_store_format_d16_xy", D16, Format, Store(U16.times(2)))
        .also("buffer_store_d16_format_xy", GFX11_TO_12_0),
    texel("buffer_store_format_d16_xyz", D16, Format, Store(U16.times(3)))
        .also("buffer_store_d16_format_xyz", GFX11_TO_12_0),
    texel("buffer_store_format_d16_xyzw", D16, Format, Store(U16.times(4)))
        .also("buffer_store_d16_format_xyzw", GFX11_TO_12_0),
    texel("buffer_store_format_x", FORMAT_BUFFERS, Format, Store(B32)),
    texel("buffer_store_format_xy", FORMAT_BUFFERS, Format, Store(B64)),
    texel("buffer_store_format_xyz", FORMAT_BUFFERS, Format, Store(B96)),
    texel("buffer_store_format_xyzw", FORMAT_BUFFERS, Format, Store(B128)),
    texel("image_atomic_add", IMAGES, Image, Atomic(Add, U32)).also("image_atomic_add_uint", GFX12_0),
    texel("image_atomic_add_flt", GFX12_0, Image, Atomic(Add, F32)),
    texel("image_atomic_and", IMAGES, Image, Atomic(And, B32)),
    texel("image_atomic_cmpswap", IMAGES, Image, Atomic(Cmpswap, B32)),
    texel("image_atomic_dec", IMAGES, Image, Atomic(Dec, U32)).also("image_atomic_dec_uint", GFX12_0),
    texel("image_atomic_fmax", GFX6_TO_7.or(GFX10).or(GFX12_0), Image, Atomic(Max, F32))
        .also("image_atomic_max_flt", GFX12_0).also("image_atomic_max_num_flt", GFX12_0),
    texel("image_atomic_fmin", GFX6_TO_7.or(GFX10).or(GFX12_0), Image, Atomic(Min, F32))
        .also("image_atomic_min_flt", GFX12_0).also("image_atomic_min_num_flt", GFX12_0),
    texel("image_atomic_inc", IMAGES, Image, Atomic(Inc, U32)).also("image_atomic_inc_uint", GFX12_0),
    texel("image_atomic_or", IMAGES, Image, Atomic(Or, B32)),
    texel("image_atomic_pk_add_bf16", GFX12_0, Image, Atomic(Add, V2BF16)),
    texel("image_atomic_pk_add_f16", GFX12_0, Image, Atomic(Add, V2F16)),
    texel("image_atomic_smax", IMAGES, Image, Atomic(Max, I32)).also("image_atomic_max_int", GFX12_0),
    texel("image_atomic_smin", IMAGES, Image, Atomic(Min, I32)).also("image_atomic_min_int", GFX12_0),
    texel("image_atomic_sub", IMAGES, Image, Atomic(Sub, U32)).also("image_atomic_sub_uint", GFX12_0),
    texel("image_atomic_swap", IMAGES, Image, Atomic(Swap, B32)),
    texel("image_atomic_umax", IMAGES, Image, Atomic(Max, U32)).also("image_atomic_max_uint", GFX12_0),
    texel("image_atomic_umin", IMAGES, Image, Atomic(Min, U32)).also("image_atomic_min_uint", GFX12_0),
    texel("image_atomic_xor", IMAGES, Image, Atomic(Xor, B32)),
    texel("image_get_resinfo", IMAGES, ImageSizes, Load(B32)),
    texel("image_load", IMAGES, Image, Load(B32)),
    texel("image_load_mip", IMAGES, ImageMip, Load(B32)),
    texel("image_store", IMAGES, Image, Store(B32)),
    texel("image_store_mip", IMAGES, ImageMip, Store(B32)),
    texel("tbuffer_load_format_d16_x", D16, Typed, Load(U16.times(1)))
        .also("tbuffer_load_d16_format_x", GFX11_TO_12_0),
    texel("tbuffer_load_format_d16_xy", D16, Typed, Load(U16.times(2)))
        .also("tbuffer_load_d16_format_xy", GFX11_TO_12_0),
    texel("tbuffer_load_format_d16_xyz", D16, Typed, Load(U16.times(3)))
        .also("tbuffer_load_d16_format_xyz", GFX11_TO_12_0),
    texel("tbuffer_load_format_d16_xyzw", D16, Typed, Load(U16.times(4)))
        .also("tbuffer_load_d16_format_xyzw", GFX11_TO_12_0),
    texel("tbuffer_load_format_x", FORMAT_BUFFERS, Typed, Load(B32)),
    texel("tbuffer_load_format_xy", FORMAT_BUFFERS, Typed, Load(B64)),
    texel("tbuffer_load_format_xyz", FORMAT_BUFFERS, Typed, Load(B96)),
    texel("tbuffer_load_format_xyzw", FORMAT_BUFFERS, Typed, Load(B128)),
    texel("tbuffer_store_format_d16_x", D16, Typed, Store(U16.times(1)))
        .also("tbuffer_store_d16_format_x", GFX11_TO_12_0),
    texel("tbuffer_store_format_d16_xy", D16, Typed, Store(U16.times(2)))
        .also("tbuffer_store_d16_format_xy", GFX11_TO_12_0),
    texel("tbuffer_store_format_d16_xyz", D16, Typed, Store(U16.times(3)))
        .also("tbuffer_store_d16_format_xyz", GFX11_TO_12_0),
    texel("tbuffer_store_format_d16_xyzw", D16, Typed, Store(U16.times(4)))
        .also("tbuffer_store_d16_format_xyzw", GFX11_TO_12_0),
    texel("tbuffer_store_format_x", FORMAT_BUFFERS, Typed, Store(B32)),
    texel("tbuffer_store_format_xy", FORMAT_BUFFERS, Typed, Store(B64)),
    texel("tbuffer_store_format_xyz", FORMAT_BUFFERS, Typed, Store(B96)),
    texel("tbuffer_store_format_xyzw", FORMAT_BUFFERS, Typed, Store(B128)),
];
