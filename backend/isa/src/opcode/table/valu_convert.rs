//! VALU conversions.

use crate::opcode::AluOp::*;
use crate::opcode::row::*;

#[rustfmt::skip]
pub static ROWS: &[Opcode] = &[
    valu("v_cvt_f16_f32", ALL, VOP1, Cvt, F16, &[F32]),
    valu("v_cvt_f16_i16", GFX8_UP, VOP1, Cvt, F16, &[I16]),
    valu("v_cvt_f16_u16", GFX8_UP, VOP1, Cvt, F16, &[U16]),
    valu("v_cvt_f32_bf8", FP8_CONVERSIONS, VOP1, Cvt, F32, &[BF8]),
    valu("v_cvt_f32_bf16", GFX950.or(GFX1250), VOP1, Cvt, F32, &[BF16]),
    valu("v_cvt_f32_f16", ALL, VOP1, Cvt, F32, &[F16]),
    valu("v_cvt_f32_f64", ALL, VOP1, Cvt, F32, &[F64]),
    valu("v_cvt_f32_fp8", FP8_CONVERSIONS, VOP1, Cvt, F32, &[FP8]).with(CLAMP_MEANS_E5M3),
    valu("v_cvt_f32_i32", ALL, VOP1, Cvt, F32, &[I32]),
    valu("v_cvt_f32_u32", ALL, VOP1, Cvt, F32, &[U32]),
    valu("v_cvt_f32_ubyte0", ALL, VOP1, CvtUbyte(0), F32, &[B32]),
    valu("v_cvt_f32_ubyte1", ALL, VOP1, CvtUbyte(1), F32, &[B32]),
    valu("v_cvt_f32_ubyte2", ALL, VOP1, CvtUbyte(2), F32, &[B32]),
    valu("v_cvt_f32_ubyte3", ALL, VOP1, CvtUbyte(3), F32, &[B32]),
    valu("v_cvt_f64_f32", ALL, VOP1, Cvt, F64, &[F32]),
    valu("v_cvt_f64_i32", ALL, VOP1, Cvt, F64, &[I32]),
    valu("v_cvt_f64_u32", ALL, VOP1, Cvt, F64, &[U32]),
    valu("v_cvt_flr_i32_f32", ALL, VOP1, CvtFloor, I32, &[F32]).also("v_cvt_floor_i32_f32", GFX11_UP),
    valu("v_cvt_i16_f16", GFX8_UP, VOP1, Cvt, I16, &[F16]),
    valu("v_cvt_i32_f32", ALL, VOP1, Cvt, I32, &[F32]),
    valu("v_cvt_i32_f64", ALL, VOP1, Cvt, I32, &[F64]),
    valu("v_cvt_i32_i16", GFX11_UP, VOP1, Cvt, I32, &[I16]),
    valu("v_cvt_off_f32_i4", ALL, VOP1, CvtOff, F32, &[B32]),
    valu("v_cvt_pk_bf8_f32", FP8_CONVERSIONS, VOP3, CvtPk, V2BF8, &[F32, F32]).with(KEEPS_HIGH_HALF),
    valu("v_cvt_pk_bf16_f32", GFX950.or(GFX1250), VOP3, CvtPk, V2BF16, &[F32, F32]),
    valu("v_cvt_pk_f16_f32", GFX950.or(GFX1250), VOP3, CvtPk, V2F16, &[F32, F32]),
    valu("v_cvt_pk_f32_bf8", FP8_CONVERSIONS, VOP1, CvtPk, V2F32, &[V2BF8]),
    valu("v_cvt_pk_f32_fp8", FP8_CONVERSIONS, VOP1, CvtPk, V2F32, &[V2FP8]),
    valu("v_cvt_pk_fp8_f32", FP8_CONVERSIONS, VOP3, CvtPk, V2FP8, &[F32, F32]).with(KEEPS_HIGH_HALF)
        .with(CLAMP_MEANS_E5M3),
    valu("v_cvt_pk_i16_f32", GFX11_UP, VOP3, CvtPk, V2I16, &[F32, F32]),
    valu("v_cvt_pk_i16_i32", ALL, VOP2, CvtPk, V2I16, &[I32, I32]).vop3_on(GFX8_UP),
    valu("v_cvt_pk_u8_f32", ALL, VOP3, CvtPkU8, B32, &[F32, U32, B32]),
    valu("v_cvt_pk_u16_f32", GFX11_UP, VOP3, CvtPk, V2U16, &[F32, F32]),
    valu("v_cvt_pk_u16_u32", ALL, VOP2, CvtPk, V2U16, &[U32, U32]).vop3_on(GFX8_UP),
    valu("v_cvt_pknorm_i16_f16", GFX9_UP, VOP3, CvtPkNorm, V2I16, &[F16, F16]).also("v_cvt_pk_norm_i16_f16", GFX11_UP),
    valu("v_cvt_pknorm_i16_f32", ALL, VOP2, CvtPkNorm, V2I16, &[F32, F32]).vop3_on(GFX8_UP)
        .also("v_cvt_pk_norm_i16_f32", GFX11_UP),
    valu("v_cvt_pknorm_u16_f16", GFX9_UP, VOP3, CvtPkNorm, V2U16, &[F16, F16]).also("v_cvt_pk_norm_u16_f16", GFX11_UP),
    valu("v_cvt_pknorm_u16_f32", ALL, VOP2, CvtPkNorm, V2U16, &[F32, F32]).vop3_on(GFX8_UP)
        .also("v_cvt_pk_norm_u16_f32", GFX11_UP),
    valu("v_cvt_pkrtz_f16_f32", ALL, VOP2, CvtPkRtz, V2F16, &[F32, F32]).vop3_on(GFX8_TO_9)
        .also("v_cvt_pk_rtz_f16_f32", GFX11_UP),
    valu("v_cvt_rpi_i32_f32", ALL, VOP1, CvtNearest, I32, &[F32]).also("v_cvt_nearest_i32_f32", GFX11_UP),
    valu("v_cvt_u16_f16", GFX8_UP, VOP1, Cvt, U16, &[F16]),
    valu("v_cvt_u32_f32", ALL, VOP1, Cvt, U32, &[F32]),
    valu("v_cvt_u32_f64", ALL, VOP1, Cvt, U32, &[F64]),
    valu("v_cvt_u32_u16", GFX11_UP, VOP1, Cvt, U32, &[U16]),
    valu("v_pack_b32_f16", GFX9_UP, VOP3, Pack(Lo, Lo), B32, &[F16, F16]),
    valu("v_sat_pk4_i4_i8", GFX1250, VOP1, CvtPk, I4.times(4), &[V4I8]),
    valu("v_sat_pk4_u4_u8", GFX1250, VOP1, CvtPk, U4.times(4), &[V4U8]),
    valu("v_sat_pk_u8_i16", GFX9_UP, VOP1, CvtPk, V2U8, &[V2I16]),
];
