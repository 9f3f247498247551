//! The rules, each with its source. None comes from LLVM's hazard recognizer, whose mistakes the judge must not share.
//!
//! Where sources give different figures, a row has the least. `tests/rules` has a test for each row.

mod gcn;
mod gfx1250;
mod matrix;
mod rdna;

use gcndbg_isa::{Inst, Subtarget};

use super::rule::{Class, Event, Rule, any};

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [gcn::ROWS, matrix::ROWS, rdna::ROWS, gfx1250::ROWS].into_iter().flatten()
}

const ACO: &str = "Mesa's aco_insert_NOPs.cpp";
const CDNA2_MANUAL: &str = "AMD's CDNA2 manual";
const CDNA3_MANUAL: &str = "AMD's CDNA3 manual";
const CDNA4_MANUAL: &str = "AMD's CDNA4 manual";
const CDNA5_MANUAL: &str = "AMD's CDNA5 manual";
const ROCROLLER: &str = "AMD's rocRoller";

const VALU: Event = any(&[Class::VALU]);
const SALU: Event = any(&[Class::SALU]);
const SMEM: Event = any(&[Class::SMEM]);
const VMEM: Event = any(&[Class::VMEM, Class::FLAT]);

/// No source says that the other half of a 16-bit operand's register is at risk.
fn reads_written_half(writer: &Inst, reader: &Inst, subtarget: &Subtarget) -> bool {
    let uses = reader.uses(subtarget);
    writer
        .defs()
        .iter()
        .any(|def| uses.iter().any(|used| def.halves.intersects(used.halves) && def.registers.meets(used.registers)))
}
