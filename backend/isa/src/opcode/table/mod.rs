//! The rows, in one file for each kind of instruction, and by mnemonic within it.

mod control;
mod cross_lane;
mod salu;
mod valu_convert;
mod valu_float;
mod valu_integer;
mod valu_packed;
mod vopc;

use super::Opcode;

pub static PARTS: [&[Opcode]; 8] = [
    control::ROWS,
    cross_lane::ROWS,
    salu::ROWS,
    valu_convert::ROWS,
    valu_float::ROWS,
    valu_integer::ROWS,
    valu_packed::ROWS,
    vopc::ROWS,
];
