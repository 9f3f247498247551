//! The numbers that `llvm.get.rounding` and `llvm.set.rounding` have for MODE's two rounding fields.

use super::Mode;

/// By the value of [`Mode::FP_ROUND`], as AMDGPUUsage lists them. Where both fields agree, the number is C's `FLT_ROUNDS`.
const NUMBERS: [u64; 16] = [1, 11, 14, 17, 8, 2, 15, 18, 9, 12, 3, 19, 10, 13, 16, 0];

ops! {
    OF_MODE = |_, mode| NUMBERS[Mode::FP_ROUND.get(mode) as usize];
    TO_FIELDS = |_, number| NUMBERS.iter().position(|&known| known == number).unwrap_or(0) as u64;
    IS_INVALID = |_, number| u64::from(!NUMBERS.contains(&number));
}
