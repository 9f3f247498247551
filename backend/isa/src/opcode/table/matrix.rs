//! MFMA and WMMA. An MFMA's three numbers are the size of the result, the depth of the sum, and the blocks.

use crate::opcode::MatrixInput::{EitherSign, F8F6F4};
use crate::opcode::row::*;

#[rustfmt::skip]
pub static ROWS: &[Opcode] = &[
    mfma("v_mfma_f32_4x4x1f32", CDNA, F32, [4, 1, 16], [of(F32), of(F32)]).also("v_mfma_f32_4x4x1_16b_f32", CDNA3_UP),
    mfma("v_mfma_f32_4x4x2bf16", CDNA1_TO_2, F32, [4, 2, 16], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_4x4x4bf16_1k", CDNA2_UP, F32, [4, 4, 16], [of(BF16), of(BF16)])
        .also("v_mfma_f32_4x4x4_16b_bf16", CDNA3_UP),
    mfma("v_mfma_f32_4x4x4f16", CDNA, F32, [4, 4, 16], [of(F16), of(F16)]).also("v_mfma_f32_4x4x4_16b_f16", CDNA3_UP),
    mfma("v_mfma_f32_16x16x1f32", CDNA, F32, [16, 1, 4], [of(F32), of(F32)])
        .also("v_mfma_f32_16x16x1_4b_f32", CDNA3_UP),
    mfma("v_mfma_f32_16x16x2bf16", CDNA1_TO_2, F32, [16, 2, 4], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_16x16x4bf16_1k", CDNA2_UP, F32, [16, 4, 4], [of(BF16), of(BF16)])
        .also("v_mfma_f32_16x16x4_4b_bf16", CDNA3_UP),
    mfma("v_mfma_f32_16x16x4f16", CDNA, F32, [16, 4, 4], [of(F16), of(F16)])
        .also("v_mfma_f32_16x16x4_4b_f16", CDNA3_UP),
    mfma("v_mfma_f32_16x16x4f32", CDNA, F32, [16, 4, 1], [of(F32), of(F32)]).also("v_mfma_f32_16x16x4_f32", CDNA3_UP),
    mfma("v_mfma_f32_16x16x8_xf32", GFX942, F32, [16, 8, 1], [of(F32), of(F32)]).with(XF32),
    mfma("v_mfma_f32_16x16x8bf16", CDNA1_TO_2, F32, [16, 8, 1], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_16x16x16bf16_1k", CDNA2_UP, F32, [16, 16, 1], [of(BF16), of(BF16)])
        .also("v_mfma_f32_16x16x16_bf16", CDNA3_UP),
    mfma("v_mfma_f32_16x16x16f16", CDNA, F32, [16, 16, 1], [of(F16), of(F16)])
        .also("v_mfma_f32_16x16x16_f16", CDNA3_UP),
    mfma("v_mfma_f32_16x16x32_bf8_bf8", FP8_MFMA, F32, [16, 32, 1], [of(BF8), of(BF8)]),
    mfma("v_mfma_f32_16x16x32_bf8_fp8", FP8_MFMA, F32, [16, 32, 1], [of(BF8), of(FP8)]),
    mfma("v_mfma_f32_16x16x32_bf16", GFX950, F32, [16, 32, 1], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_16x16x32_f16", GFX950, F32, [16, 32, 1], [of(F16), of(F16)]),
    mfma("v_mfma_f32_16x16x32_fp8_bf8", FP8_MFMA, F32, [16, 32, 1], [of(FP8), of(BF8)]),
    mfma("v_mfma_f32_16x16x32_fp8_fp8", FP8_MFMA, F32, [16, 32, 1], [of(FP8), of(FP8)]),
    mfma("v_mfma_f32_16x16x128_f8f6f4", GFX950, F32, [16, 128, 1], [F8F6F4, F8F6F4]),
    mfma("v_mfma_f32_32x32x1f32", CDNA, F32, [32, 1, 2], [of(F32), of(F32)])
        .also("v_mfma_f32_32x32x1_2b_f32", CDNA3_UP),
    mfma("v_mfma_f32_32x32x2bf16", CDNA1_TO_2, F32, [32, 2, 2], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_32x32x2f32", CDNA, F32, [32, 2, 1], [of(F32), of(F32)]).also("v_mfma_f32_32x32x2_f32", CDNA3_UP),
    mfma("v_mfma_f32_32x32x4_xf32", GFX942, F32, [32, 4, 1], [of(F32), of(F32)]).with(XF32),
    mfma("v_mfma_f32_32x32x4bf16", CDNA1_TO_2, F32, [32, 4, 1], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_32x32x4bf16_1k", CDNA2_UP, F32, [32, 4, 2], [of(BF16), of(BF16)])
        .also("v_mfma_f32_32x32x4_2b_bf16", CDNA3_UP),
    mfma("v_mfma_f32_32x32x4f16", CDNA, F32, [32, 4, 2], [of(F16), of(F16)])
        .also("v_mfma_f32_32x32x4_2b_f16", CDNA3_UP),
    mfma("v_mfma_f32_32x32x8bf16_1k", CDNA2_UP, F32, [32, 8, 1], [of(BF16), of(BF16)])
        .also("v_mfma_f32_32x32x8_bf16", CDNA3_UP),
    mfma("v_mfma_f32_32x32x8f16", CDNA, F32, [32, 8, 1], [of(F16), of(F16)]).also("v_mfma_f32_32x32x8_f16", CDNA3_UP),
    mfma("v_mfma_f32_32x32x16_bf8_bf8", FP8_MFMA, F32, [32, 16, 1], [of(BF8), of(BF8)]),
    mfma("v_mfma_f32_32x32x16_bf8_fp8", FP8_MFMA, F32, [32, 16, 1], [of(BF8), of(FP8)]),
    mfma("v_mfma_f32_32x32x16_bf16", GFX950, F32, [32, 16, 1], [of(BF16), of(BF16)]),
    mfma("v_mfma_f32_32x32x16_f16", GFX950, F32, [32, 16, 1], [of(F16), of(F16)]),
    mfma("v_mfma_f32_32x32x16_fp8_bf8", FP8_MFMA, F32, [32, 16, 1], [of(FP8), of(BF8)]),
    mfma("v_mfma_f32_32x32x16_fp8_fp8", FP8_MFMA, F32, [32, 16, 1], [of(FP8), of(FP8)]),
    mfma("v_mfma_f32_32x32x64_f8f6f4", GFX950, F32, [32, 64, 1], [F8F6F4, F8F6F4]),
    mfma("v_mfma_f64_4x4x4f64", CDNA2_UP, F64, [4, 4, 4], [of(F64), of(F64)]).also("v_mfma_f64_4x4x4_4b_f64", CDNA3_UP),
    mfma("v_mfma_f64_16x16x4f64", CDNA2_UP, F64, [16, 4, 1], [of(F64), of(F64)])
        .also("v_mfma_f64_16x16x4_f64", CDNA3_UP),
    mfma("v_mfma_i32_4x4x4i8", CDNA, I32, [4, 4, 16], [of(I8), of(I8)]).also("v_mfma_i32_4x4x4_16b_i8", CDNA3_UP),
    mfma("v_mfma_i32_16x16x4i8", CDNA, I32, [16, 4, 4], [of(I8), of(I8)]).also("v_mfma_i32_16x16x4_4b_i8", CDNA3_UP),
    mfma("v_mfma_i32_16x16x16i8", CDNA1_TO_2, I32, [16, 16, 1], [of(I8), of(I8)]),
    mfma("v_mfma_i32_16x16x32_i8", CDNA3_UP, I32, [16, 32, 1], [of(I8), of(I8)]),
    mfma("v_mfma_i32_16x16x64_i8", GFX950, I32, [16, 64, 1], [of(I8), of(I8)]),
    mfma("v_mfma_i32_32x32x4i8", CDNA, I32, [32, 4, 2], [of(I8), of(I8)]).also("v_mfma_i32_32x32x4_2b_i8", CDNA3_UP),
    mfma("v_mfma_i32_32x32x8i8", CDNA1_TO_2, I32, [32, 8, 1], [of(I8), of(I8)]),
    mfma("v_mfma_i32_32x32x16_i8", CDNA3_UP, I32, [32, 16, 1], [of(I8), of(I8)]),
    mfma("v_mfma_i32_32x32x32_i8", GFX950, I32, [32, 32, 1], [of(I8), of(I8)]),
    mfma("v_mfma_scale_f32_16x16x128_f8f6f4", GFX950, F32, [16, 128, 1], [F8F6F4, F8F6F4]).with(SCALED),
    mfma("v_mfma_scale_f32_32x32x64_f8f6f4", GFX950, F32, [32, 64, 1], [F8F6F4, F8F6F4]).with(SCALED),
    wmma("v_wmma_f32_16x16x16_bf8_bf8", GFX12, F32, 16, [of(BF8), of(BF8)]),
    wmma("v_wmma_f32_16x16x16_bf8_fp8", GFX12, F32, 16, [of(BF8), of(FP8)]),
    wmma("v_wmma_f32_16x16x16_bf16", GFX11_UP, F32, 16, [of(BF16), of(BF16)]),
    wmma("v_wmma_f32_16x16x16_f16", GFX11_UP, F32, 16, [of(F16), of(F16)]),
    wmma("v_wmma_f32_16x16x16_fp8_bf8", GFX12, F32, 16, [of(FP8), of(BF8)]),
    wmma("v_wmma_f32_16x16x16_fp8_fp8", GFX12, F32, 16, [of(FP8), of(FP8)]),
    wmma("v_wmma_i32_16x16x16_iu4", GFX11_UP, I32, 16, [EitherSign(4), EitherSign(4)]),
    wmma("v_wmma_i32_16x16x16_iu8", GFX11_UP, I32, 16, [EitherSign(8), EitherSign(8)]),
    wmma("v_wmma_i32_16x16x32_iu4", GFX12, I32, 32, [EitherSign(4), EitherSign(4)]),
];
