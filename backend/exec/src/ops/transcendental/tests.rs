//! Holds the measured model to rocjitsu's digests of hardware captures (`tests/transcendental_test.cpp`), and the error
//! bound to that model. Single captured values are in `tests/gcn/transcendental.test`.

use rayon::prelude::*;

use super::*;
use crate::ops::Ty;

const ONE: u64 = 0x3f80_0000;
const BINADE: u64 = 1 << 23;
const FUNCTIONS: [Function; 7] =
    [Function::Rcp, Function::Rsq, Function::Sqrt, Function::Exp, Function::Log, Function::Sin, Function::Cos];

/// FNV-1a, with a whole result in place of each byte.
fn digest(function: Function, env: Env, sources: impl Iterator<Item = u64>) -> u64 {
    let results = sources.map(|source| measured::result(function, env, source));
    results.fold(0xcbf2_9ce4_8422_2325, |digest, result| (digest ^ result).wrapping_mul(0x100_0000_01b3))
}

fn unmeasured(function: Function, format: Format) -> Transcendental {
    Transcendental { function, format, model: Model::Rounded }
}

fn with_greatest_error(function: Function, format: Format, source: u64, is_upward: bool) -> u64 {
    let rounded = function.rounded(Env::of(Ty::Float(format)), source);
    bound::farthest(unmeasured(function, format), source, rounded, is_upward)
}

#[test]
fn whole_binades_have_the_digests_of_the_captures() {
    let captures = [
        (Function::Rcp, ONE..ONE + BINADE, 0xd54e_c249_9257_2df9),
        (Function::Rsq, ONE..ONE + 2 * BINADE, 0x010b_c79e_b6e4_8caf),
        (Function::Sqrt, ONE..ONE + 2 * BINADE, 0x514d_49d3_1f12_176b),
        (Function::Log, ONE - BINADE..ONE + BINADE, 0xc33a_54ef_bae0_98be),
    ];
    captures.into_par_iter().for_each(|(function, sources, captured)| {
        assert_eq!(digest(function, Env::of(Ty::F32), sources), captured, "{function:?}");
    });
}

#[test]
fn whole_units_of_exp_have_the_digests_of_the_captures() {
    const STEPS: u32 = 1 << 24;
    [(1.0, 0x6895_9bb6_84f4_2e5f), (-1.0, 0x88b7_5684_494d_b8d3)].into_par_iter().for_each(|(end, captured)| {
        let sources = (0..STEPS).map(|step| (end * step as f32 / STEPS as f32).to_bits().into());
        assert_eq!(digest(Function::Exp, Env::of(Ty::F32), sources), captured, "to {end}");
    });
}

#[test]
fn all_halves_have_the_digests_of_the_captures() {
    for (function, saturate, captured) in [
        (Function::Log, false, 0xab56_1022_e31b_a143),
        (Function::Log, true, 0xab21_f15c_2191_eb2b),
        (Function::Exp, false, 0x7a49_d817_5530_c589),
        (Function::Exp, true, 0x36d6_4dcb_7d64_d589),
    ] {
        let env = Env { saturate, ..Env::of(Ty::F16) };
        assert_eq!(digest(function, env, 0..1 << 16), captured, "{function:?} with FP16_OVFL {saturate}");
    }
}

#[test]
fn what_was_measured_lies_within_the_bound() {
    const SAMPLES: u64 = 1 << 18;
    for (format, stride) in [(Format::Half, 1), (Format::Single, 16_381)] {
        let env = Env::of(Ty::Float(format));
        for function in FUNCTIONS {
            for source in (0..SAMPLES).map(|sample| sample * stride).take_while(|source| source >> format.bits() == 0) {
                let rounded = format.magnitude(function.rounded(env, source));
                if format.is_denormal(source) || format.exponent(rounded) == 0 || rounded >= format.largest() {
                    continue;
                }
                let [least, most] = bound::magnitudes(unmeasured(function, format), source, rounded);
                let measured = format.magnitude(measured::result(function, env, source));
                assert!((least..=most).contains(&measured), "{function:?} of {source:#x} is {measured:#x}");
            }
        }
    }
}

#[test]
fn the_greatest_error_of_an_f32_is_its_other_neighbour() {
    let rcp =
        |source: f32, is_upward| with_greatest_error(Function::Rcp, Format::Single, source.to_bits().into(), is_upward);
    for is_upward in [false, true] {
        assert_eq!(rcp(1.5, is_upward), 0x3f2a_aaaa);
        assert_eq!(rcp(-25.0, is_upward), 0xbd23_d70b);
        assert_eq!(rcp(2.0, is_upward), 0x3f00_0000);
    }
}

#[test]
fn the_greatest_error_of_an_f64_goes_either_way() {
    let third = (1.0_f64 / 3.0).to_bits();
    let rcp = |is_upward| with_greatest_error(Function::Rcp, Format::Double, 3_f64.to_bits(), is_upward);
    assert_eq!([rcp(false), rcp(true)], [third - (1 << 29), third + (1 << 29)]);
}

#[test]
fn the_bound_spares_what_division_relies_on() {
    let rcp = |source: f32| with_greatest_error(Function::Rcp, Format::Single, source.to_bits().into(), true);
    assert_eq!(rcp(2_f32.next_down()), 0x3f00_0001);
    // 2^32 / 24,683,721 is just below 174, and the next reciprocal up would reach that.
    let divisor = 24_683_721_u32 as f32;
    assert_eq!(rcp(divisor), u64::from(divisor.recip().to_bits()));
}
