//! gfx1250, on which a WMMA or a transcendental goes on while later VALU instructions of its wave run.
//!
//! The rules are those of sections 5.7.2 and 7.12.1 of AMD's CDNA5 manual.

use gcndbg_isa::feature::GFX1250;
use gcndbg_isa::{Element, HardwareRegister, Inst, MatrixInput, Role, Semantics, Subtarget};

use super::super::classify::hardware_register;
use super::super::rule::Gap::*;
use super::super::rule::{Class, Event, File, Rule, Use, any, rule};
use super::{CDNA5_MANUAL, VALU, reads_written_half};

/// Its number in `matrix_a_fmt` and `matrix_b_fmt`.
const FP4: u8 = 4;

const WMMA: Event = any(&[Class::WMMA]);
const TRANS: Event = any(&[Class::TRANS]);
const NO_WMMA: Event = VALU.but(Class::WMMA);
/// The manual has no exception for one transcendental after another, but those share a unit and so keep their order.
const NO_TRANS: Event = VALU.but(Class::TRANS);

#[rustfmt::skip]
pub static ROWS: &[Rule] = &[
    rule("a WMMA's result as A or B", GFX1250,
        [WMMA.writes(File::VGPR), WMMA.using(Use::SRC_A_OR_B, File::VGPR)], Valus(before_wmma), CDNA5_MANUAL),
    rule("a WMMA's result in the VALU", GFX1250,
        [WMMA.writes(File::VGPR), NO_WMMA.reads_or_writes(File::VGPR)], Valus(beside_wmma), CDNA5_MANUAL),
    rule("A or B of a WMMA that is still running", GFX1250,
        [WMMA.using(Use::SRC_A_OR_B, File::VGPR), NO_WMMA.writes(File::VGPR)], Valus(beside_wmma), CDNA5_MANUAL),
    rule("the result of a transcendental", GFX1250,
        [TRANS.writes(File::VGPR), NO_TRANS.reads(File::VGPR)], Valus(beside_transcendental), CDNA5_MANUAL)
        .only(reads_written_half),
    rule("the source of a transcendental that is still running", GFX1250,
        [TRANS.reads(File::VGPR), NO_TRANS.writes(File::VGPR)], Valus(beside_transcendental), CDNA5_MANUAL)
        .only(|first, second, subtarget| reads_written_half(second, first, subtarget)),
    rule("`s_set_vgpr_msb` after a write of MODE", GFX1250,
        [any(&[Class::SETREG]), any(&[Class::SET_VGPR_MSB])], WaitStates(1), CDNA5_MANUAL).only(writes_mode),
];

/// How many VALU instructions can run beside a WMMA. One of f32 or f64 does not run in the XDL unit, and has none.
fn beside_wmma(inst: &Inst) -> u32 {
    let Semantics::Matrix(shape) = inst.opcode.semantics else { return 0 };
    match (shape.inputs[0], shape.is_sparse) {
        (MatrixInput::EitherSign(_), true) => 4,
        (MatrixInput::EitherSign(_), false) => 8,
        (_, true) => 2,
        (MatrixInput::Of(Element::F32 | Element::F64), _) => 0,
        (MatrixInput::Of(Element::F16 | Element::Bf16), _) => 4,
        (MatrixInput::F8F6F4, _) if inst.modifiers.matrix_formats == [FP4; 2] => 1,
        // The summary has no figure for an A of 32 rows, which takes at least as long as one of 16.
        (MatrixInput::Of(Element::Fp4), _) => 1,
        _ if shape.depth == 64 => 1,
        _ => 3,
    }
}

fn before_wmma(inst: &Inst) -> u32 {
    beside_wmma(inst) + 1
}

/// One of f64 runs in the VALU itself.
fn beside_transcendental(inst: &Inst) -> u32 {
    inst.registers(Role::Dst).is_some_and(|result| result.count == 1).into()
}

fn writes_mode(first: &Inst, _: &Inst, _: &Subtarget) -> bool {
    hardware_register(first) == Some(HardwareRegister::Mode)
}
