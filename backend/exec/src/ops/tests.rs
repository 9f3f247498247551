//! Both machines share the operations, so a mistake in one would cancel out. These tests hold them to things that do not
//! share them: Berkeley SoftFloat, LLVM's APFloat, and values that are worked out in the test.

#![allow(unsafe_code, reason = "SoftFloat is a C library, whose functions take plain values")]

use fastrand::Rng;
use gcndbg_isa::{Dpp, DppControl, Modifiers, Opcode, Semantics, Subtarget, Swizzle};
use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2};
use rustc_apfloat::{Float, FloatConvert, Round};
use softfloat_sys as soft;

use super::lanes::Pattern;
use super::matrix::Matrix;
use super::*;

const SAMPLES: usize = 20_000;
const ROUNDINGS: [(Rounding, u8, Round); 4] = [
    (Rounding::Nearest, soft::softfloat_round_near_even, Round::NearestTiesToEven),
    (Rounding::Up, soft::softfloat_round_max, Round::TowardPositive),
    (Rounding::Down, soft::softfloat_round_min, Round::TowardNegative),
    (Rounding::Zero, soft::softfloat_round_minMag, Round::TowardZero),
];

fn matrix_named(mnemonic: &str, processor: &str) -> Matrix {
    let subtarget = Subtarget::named(processor).unwrap();
    let Semantics::Matrix(shape) = Opcode::named(mnemonic, &subtarget).unwrap().semantics else { panic!("{mnemonic}") };
    Matrix::new(shape, &Modifiers::default(), &subtarget).unwrap()
}

/// Mostly near an edge of the format or near 1, with few bits or with many.
fn sample(rng: &mut Rng, format: Format) -> u64 {
    let top = 2 * format.bias() + 1;
    let edges = [0, 1, top - 1, top, format.bias(), format.bias() + 1, format.bias() - 11];
    let exponent = if rng.u8(..3) > 0 { rng.choice(edges) } else { None };
    let fraction =
        [0, 1, u64::MAX, rng.u64(..), rng.u64(..), rng.u64(..) << (format.fraction_bits() - 3)][rng.usize(..6)];
    (rng.u64(..) & format.sign())
        | (exponent.unwrap_or(rng.i32(0..=top)) as u64) << format.fraction_bits()
        | fraction & ones(format.fraction_bits())
}

macro_rules! soft_arithmetic {
    ($float:ident, $add:ident, $sub:ident, $mul:ident, $div:ident, $sqrt:ident, $fma:ident, $from:ident, $narrow:ident) => {
        |[a, b, c]: [u64; 3], wide: u64| {
            let [x, y, z] = [a, b, c].map(|bits| soft::$float { v: bits as _ });
            // SAFETY: See the top of the file.
            let results = unsafe {
                let narrowed = soft::$narrow(soft::float64_t { v: wide });
                [
                    soft::$add(x, y),
                    soft::$sub(x, y),
                    soft::$mul(x, y),
                    soft::$div(x, y),
                    soft::$sqrt(x),
                    soft::$fma(x, y, z),
                    soft::$from(wide as i64),
                    narrowed,
                ]
            };
            results.map(|result| result.v as u64)
        }
    };
}

#[test]
fn arithmetic_agrees_with_softfloat_in_every_rounding() {
    mod soft {
        pub use softfloat_sys::*;
        pub unsafe fn f64_to_f64(value: float64_t) -> float64_t {
            value
        }
    }
    type Soft = fn([u64; 3], u64) -> [u64; 8];
    let formats: [(Format, Soft); 3] = [
        (
            Format::Half,
            soft_arithmetic!(
                float16_t, f16_add, f16_sub, f16_mul, f16_div, f16_sqrt, f16_mulAdd, i64_to_f16, f64_to_f16
            ),
        ),
        (
            Format::Single,
            soft_arithmetic!(
                float32_t, f32_add, f32_sub, f32_mul, f32_div, f32_sqrt, f32_mulAdd, i64_to_f32, f64_to_f32
            ),
        ),
        (
            Format::Double,
            soft_arithmetic!(
                float64_t, f64_add, f64_sub, f64_mul, f64_div, f64_sqrt, f64_mulAdd, i64_to_f64, f64_to_f64
            ),
        ),
    ];
    let mut rng = Rng::with_seed(1);
    for ((format, reference), (rounding, mode, _)) in
        formats.into_iter().flat_map(|format| ROUNDINGS.map(|rounding| (format, rounding)))
    {
        // SAFETY: The mode belongs to this thread.
        unsafe { soft::softfloat_roundingMode_write_helper(mode) };
        for _ in 0..SAMPLES {
            let sources = [(); 3].map(|()| sample(&mut rng, format));
            let ty = Ty::Float(format);
            let near = format.decode(sources[0]).to_bits() ^ rng.u64(..) >> (12 + rng.u32(..52));
            let wide = [near, sample(&mut rng, Format::Double), (rng.i64(..) >> rng.u32(..64)) as u64][rng.usize(..3)];
            let run = |op: Op, from, sources| op.once(Env { rounding, ..Env::new(from, ty) }, sources);
            let arithmetic =
                [float::ADD, float::SUBTRACT, float::MULTIPLY, float::DIVIDE, float::SQUARE_ROOT, float::FMA]
                    .map(|op| run(op, ty, sources));
            let conversions =
                [run(float::FROM_INTEGER, Ty::Signed(64), [wide; 3]), run(float::CONVERT, Ty::F64, [wide; 3])];
            for (index, (ours, theirs)) in
                arithmetic.into_iter().chain(conversions).zip(reference(sources, wide)).enumerate()
            {
                let agree = ours == theirs || (format.is_nan(ours) && format.is_nan(theirs));
                assert!(
                    agree,
                    "operation {index} of {format:?}, {rounding:?}, {sources:x?}, {wide:x}: {ours:x} for {theirs:x}"
                );
            }
        }
    }
}

#[test]
fn the_small_formats_agree_with_apfloat() {
    fn compare<F: Float + FloatConvert<Double>>(format: Format)
    where
        Double: FloatConvert<F>,
    {
        // The hardware makes 8-bit floats only by rounding to nearest.
        let roundings = &ROUNDINGS[..if format.bits() == 8 { 1 } else { 4 }];
        for bits in 0..=ones(format.bits()) {
            let value = format.decode(bits);
            let theirs = F::from_bits(bits.into()).convert(&mut false).value;
            assert!(
                u128::from(value.to_bits()) == theirs.to_bits() || (value.is_nan() && theirs.is_nan()),
                "{format:?} {bits:x}"
            );
            for (factor, (rounding, _, round)) in [1.0, 1.001, 1.031_25, 1.062_5, 1.125, 0.999]
                .into_iter()
                .flat_map(|factor| roundings.iter().map(move |each| (factor, *each)))
            {
                let (ours, theirs): (_, F) = (
                    format.encode(value * factor, rounding),
                    Double::from_bits((value * factor).to_bits().into()).convert_r(round, &mut false).value,
                );
                assert!(
                    u128::from(ours) == theirs.to_bits() || (format.is_nan(ours) && theirs.is_nan()),
                    "{format:?} {value} {factor} {rounding:?}"
                );
            }
        }
    }
    compare::<BFloat>(Format::Bfloat);
    compare::<Float8E5M2>(Format::E5M2);
    compare::<Float8E4M3FN>(Format::E4M3);
    let largest = [Format::E4M3Fnuz, Format::E5M2Fnuz, Format::E2M3, Format::E3M2, Format::E2M1]
        .map(|format| format.decode(format.largest()));
    assert_eq!(largest, [240.0, 57344.0, 7.5, 28.0, 6.0]);
}

/// LLVM's expansion of `fdiv`, which is correctly rounded on the hardware only if these three instructions are as modelled.
#[test]
fn the_division_helpers_give_a_correctly_rounded_quotient() {
    let mut rng = Rng::with_seed(2);
    let env = Env::of(Ty::F32);
    let run = |op: Op, sources| op.once(env, sources);
    let negated = |bits| bits ^ Format::Single.sign();
    for _ in 0..10 * SAMPLES {
        let [numerator, denominator] = [(); 2].map(|()| sample(&mut rng, Format::Single));
        let [below, above] =
            [denominator, numerator].map(|value| run(division::SCALE, [value, denominator, numerator]));
        let rough = run(*transcendental::Function::Rcp.correctly_rounded(), [below, 0, 0]);
        let reciprocal =
            run(float::FMA, [run(float::FMA, [negated(below), rough, 1_f32.to_bits().into()]), rough, rough]);
        let remainder = |quotient| run(float::FMA, [negated(below), quotient, above]);
        let first = run(float::MULTIPLY, [above, reciprocal, 0]);
        let second = run(float::FMA, [remainder(first), reciprocal, first]);
        let last =
            if run(division::IS_SCALED, [0, denominator, numerator]) == 1 { division::SCALE_BACK } else { float::FMA };
        let quotient =
            run(division::FIX_UP, [run(last, [remainder(second), reciprocal, second]), denominator, numerator]);
        let ours = f32::from_bits(quotient as u32);
        let native = f32::from_bits(numerator as u32) / f32::from_bits(denominator as u32);
        assert!(
            ours.to_bits() == native.to_bits() || (ours.is_nan() && native.is_nan()),
            "{numerator:x} / {denominator:x}"
        );
    }
}

/// LLVM's atomic optimizer sums a wave with these, which fixes the direction of each.
#[test]
fn dpp_shifts_and_broadcasts_make_a_prefix_sum() {
    let mut sums: Vec<u64> = (1..=64).collect();
    for (control, rows) in [(0x111, 15), (0x112, 15), (0x114, 15), (0x118, 15), (0x142, 0xa), (0x143, 0xc)] {
        let shuffle = lanes::Shuffle::dpp(
            Dpp { control: DppControl::from_bits(control).unwrap(), row_mask: rows, bank_mask: 15 },
            false,
        );
        let before = sums.clone();
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += if let lanes::Pick::Lane(source) = shuffle.pick(lane, u64::MAX, 64) { before[source] } else { 0 };
        }
    }
    assert!(sums.into_iter().eq((1..=64).map(|count| count * (count + 1) / 2)));
    assert_eq!(
        [0, 5, 33].map(|lane| Pattern::Swizzle(Swizzle::from_offset(0x041f).unwrap()).source(lane, 64)),
        [Some(1), Some(4), Some(32)]
    );
}

#[test]
fn each_matrix_layout_has_a_place_for_every_element_and_no_two_in_one() {
    for (name, processor, registers) in [
        ("v_mfma_f32_32x32x1f32", "gfx90a", [1, 32]),
        ("v_mfma_f32_4x4x4f16", "gfx90a", [2, 4]),
        ("v_mfma_f32_16x16x16bf16_1k", "gfx90a", [2, 4]),
        ("v_mfma_f32_16x16x8bf16", "gfx90a", [1, 4]),
        ("v_mfma_i32_32x32x16_i8", "gfx942", [2, 16]),
        ("v_mfma_f64_16x16x4_f64", "gfx942", [2, 8]),
        ("v_mfma_scale_f32_16x16x128_f8f6f4", "gfx950", [8, 4]),
        ("v_wmma_f32_16x16x16_f16", "gfx1100", [8, 8]),
        ("v_wmma_i32_16x16x16_iu8", "gfx1200", [2, 8]),
        ("v_wmma_f32_16x16x16_bf16", "gfx1200", [4, 8]),
        ("v_wmma_f16_16x16x16_f16", "gfx1100", [8, 8]),
        ("v_wmma_f32_16x16x32_f16", "gfx1250", [8, 8]),
        ("v_wmma_scale_f32_16x16x128_f8f6f4", "gfx1250", [16, 8]),
        ("v_smfmac_f32_16x16x32_f16", "gfx942", [2, 4]),
        ("v_swmmac_f32_16x16x32_f16", "gfx1200", [4, 8]),
    ] {
        let matrix = matrix_named(name, processor);
        assert_eq!([matrix.operands[0].registers, matrix.result.registers], registers, "{name}");
        for places in matrix.operands.iter().chain([&matrix.result]).map(|elements| &elements.places) {
            assert_eq!(places.iter().collect::<std::collections::BTreeSet<_>>().len(), places.len(), "{name}");
        }
    }
    // In 16x16x4, lane 16k + i has A[i][k], and row 6 of the result is register 2 of lanes 16 to 31.
    let matrix = matrix_named("v_mfma_f32_16x16x4f32", "gfx90a");
    assert_eq!((matrix.operands[0].places[6 * 4 + 3], matrix.result.places[6 * 16 + 9]), ((54, 0), (25, 64)));
}
