//! The kernels of the corpus that LLVM 22 miscompiles. Any other `wrong` there fails a test, and so does the lack of
//! one of these. The reasons are model-labelled.

use std::collections::BTreeSet;
use std::path::Path;

use gcndbg_exec::Verdict;

use crate::judged::{Mode, SUBTARGETS};

pub struct Miscompiled {
    pub file: &'static str,
    pub kernel: &'static str,
    /// It has the verdict on each of some subtargets in each of some modes, and nowhere else.
    pub found_in: &'static [(&'static [&'static str], &'static [Mode])],
    pub verdict: Verdict,
    pub why: &'static str,
}

const DAG: &[Mode] = &[Mode { opt_level: 0, global_isel: false }, Mode { opt_level: 2, global_isel: false }];
const GISEL_O0: &[Mode] = &[Mode { opt_level: 0, global_isel: true }];
const GISEL_O2: &[Mode] = &[Mode { opt_level: 2, global_isel: true }];
const GISEL: &[Mode] = &[GISEL_O0[0], GISEL_O2[0]];

const GFX8_AND_GFX9: &[&str] = &["gfx803", "gfx900", "gfx90a", "gfx942", "gfx950"];
const BEFORE_GFX12: &[&str] = &["tahiti", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100"];

const TEST_FOR_ONE: &str = "fptoui to i1 becomes a test for 1.0, so 1.5 gives 0";
const TRUE_OF_NAN: &str = "the predicate `one` becomes v_cmp_neq, which is true of NaN";
const TRUE16_HIGH_HALF: &str = "with true16, the high half of a pair of 16-bit values is wrong";
const I33_HIGH_HALF: &str = "a multiplication of i33 loses its high half";
const EXCESS_PRECISION: &str = "a chain of operations on half keeps f32 precision between them";

pub const MISCOMPILED: &[Miscompiled] = &[
    Miscompiled {
        file: "llvm-tests-2019/fp_to_uint.ll",
        kernel: "fp_to_uint_f32_to_i1",
        found_in: &[(&SUBTARGETS, DAG)],
        verdict: Verdict::Wrong,
        why: TEST_FOR_ONE,
    },
    Miscompiled {
        file: "llvm-tests-2019/fp_to_uint.ll",
        kernel: "fp_to_uint_fabs_f32_to_i1",
        found_in: &[(&SUBTARGETS, DAG)],
        verdict: Verdict::Wrong,
        why: TEST_FOR_ONE,
    },
    Miscompiled {
        file: "llvm-tests-2019/llvm.amdgcn.fcmp.ll",
        kernel: "v_fcmp_f16_one",
        found_in: &[(&SUBTARGETS, DAG), (GFX8_AND_GFX9, GISEL)],
        verdict: Verdict::Wrong,
        why: TRUE_OF_NAN,
    },
    Miscompiled {
        file: "llvm-tests-2019/llvm.amdgcn.fcmp.ll",
        kernel: "v_fcmp_f32_one",
        found_in: &[(&SUBTARGETS, DAG), (GFX8_AND_GFX9, GISEL)],
        verdict: Verdict::Wrong,
        why: TRUE_OF_NAN,
    },
    Miscompiled {
        file: "llvm-tests-2019/llvm.amdgcn.fcmp.ll",
        kernel: "v_fcmp_f64_one",
        found_in: &[(&SUBTARGETS, DAG), (GFX8_AND_GFX9, GISEL)],
        verdict: Verdict::Wrong,
        why: TRUE_OF_NAN,
    },
    Miscompiled {
        file: "llvm-tests-2019/llvm.round.ll",
        kernel: "round_v2f16",
        found_in: &[(&["gfx1100"], GISEL)],
        verdict: Verdict::Wrong,
        why: TRUE16_HIGH_HALF,
    },
    Miscompiled {
        file: "llvm-tests-2019/mul_int24.ll",
        kernel: "test_smul24_i33",
        found_in: &[(&SUBTARGETS, GISEL_O0), (BEFORE_GFX12, GISEL_O2)],
        verdict: Verdict::Wrong,
        why: I33_HIGH_HALF,
    },
    Miscompiled {
        file: "llvm-tests-2019/mul_int24.ll",
        kernel: "test_smulhi24_i33",
        found_in: &[(&SUBTARGETS, GISEL_O0)],
        verdict: Verdict::Wrong,
        why: I33_HIGH_HALF,
    },
    Miscompiled {
        file: "llvm-tests-2019/scalar_to_vector.ll",
        kernel: "scalar_to_vector_v2f32",
        found_in: &[(&["gfx1100"], GISEL)],
        verdict: Verdict::Wrong,
        why: TRUE16_HIGH_HALF,
    },
    Miscompiled {
        file: "llvm-tests-2019/scalar_to_vector.ll",
        kernel: "scalar_to_vector_v2i32",
        found_in: &[(&["gfx1100"], GISEL)],
        verdict: Verdict::Wrong,
        why: TRUE16_HIGH_HALF,
    },
    Miscompiled {
        file: "llvm-tests-2019/vector_shuffle.packed.ll",
        kernel: "fma_shuffle",
        found_in: &[(&["tahiti"], DAG)],
        verdict: Verdict::Wrong,
        why: EXCESS_PRECISION,
    },
];

/// The files whose own inline assembly lacks waits or wait states.
pub const CARELESS_INLINE_ASSEMBLY: [&str; 2] =
    ["llvm-tests-2019/mai-inline.ll", "llvm-tests-2019/inline-constraints.ll"];

/// The kernels of a file that must be `wrong` on this subtarget in this mode.
pub fn wrong_kernels(file: &Path, cpu: &str, mode: Mode) -> BTreeSet<&'static str> {
    let applies = |known: &&Miscompiled| {
        let is_here =
            known.found_in.iter().any(|(subtargets, modes)| subtargets.contains(&cpu) && modes.contains(&mode));
        file.ends_with(known.file) && is_here && known.verdict == Verdict::Wrong
    };
    MISCOMPILED.iter().filter(applies).map(|known| known.kernel).collect()
}
