//! The rows, in one file for each kind of instruction, and by mnemonic within it.

mod control;
mod cross_lane;
mod ds;
mod flat;
mod matrix;
mod mubuf;
mod salu;
mod smem;
mod texel;
mod valu_convert;
mod valu_convert_each;
mod valu_float;
mod valu_integer;
mod valu_packed;
mod vopc;

use super::Opcode;

pub static PARTS: [&[Opcode]; 15] = [
    control::ROWS,
    cross_lane::ROWS,
    ds::ROWS,
    flat::ROWS,
    matrix::ROWS,
    mubuf::ROWS,
    salu::ROWS,
    smem::ROWS,
    texel::ROWS,
    valu_convert::ROWS,
    valu_convert_each::ROWS,
    valu_float::ROWS,
    valu_integer::ROWS,
    valu_packed::ROWS,
    vopc::ROWS,
];
