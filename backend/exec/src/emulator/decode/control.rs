//! Branches, waits, barriers and the hardware's own registers.

use super::syntax::{Statement, call};
use super::{Decoded, Decoder};
use crate::emulator::expression::integer;
use crate::emulator::instruction::{Condition, Operation, Part, Place, Source, Target};
use crate::emulator::registers::{Counter, FLAT_SCRATCH};
use crate::ops::alu::Alu;
use crate::ops::{Ty, integer::MOVE, ones};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};

/// They bear on timing, on caches or on the debugger. The waits among them are for things that are not checked.
const WITHOUT_EFFECT: [&str; 25] = [
    "nop",
    "sleep",
    "setprio",
    "clause",
    "delay_alu",
    "wait_alu",
    "waitcnt_depctr",
    "waitcnt_vscnt",
    "waitcnt_expcnt",
    "wait_storecnt",
    "wait_expcnt",
    "wait_samplecnt",
    "wait_bvhcnt",
    "wait_event",
    "inst_prefetch",
    "set_inst_prefetch_distance",
    "icache_inv",
    "incperflevel",
    "decperflevel",
    "ttracedata",
    "ttracedata_imm",
    "sendmsg",
    "dcache_inv",
    "dcache_inv_vol",
    "dcache_wb",
];

/// The numbers are those of LLVM's `SIDefines.h`.
const MODE: u64 = 1;
const APERTURES: u64 = 15;
const FLAT_SCRATCH_LOW: u64 = 20;
const FLAT_SCRATCH_HIGH: u64 = 21;
const HARDWARE_REGISTERS: [(&str, u64); 5] = [
    ("MODE", MODE),
    ("WAVE_MODE", MODE),
    ("SH_MEM_BASES", APERTURES),
    ("FLAT_SCR_LO", FLAT_SCRATCH_LOW),
    ("FLAT_SCR_HI", FLAT_SCRATCH_HIGH),
];

impl Decoder<'_> {
    /// `None` for any other scalar instruction.
    pub(super) fn control(&self, name: &str, statement: &mut Statement) -> Decoded<Option<Operation>> {
        let label = |text: &str| (self.label)(text).ok_or_else(|| format!("the branch target {text}"));
        let constant = |value: u64, ty| Source::new(Place::Constant(value), ty);
        let moved = |source: Source, target| Operation::Scalar {
            parts: vec![Part::new(Alu::new(MOVE, source.ty, &[source.ty]), vec![source], target)],
            relative: 0,
        };
        Ok(Some(match (name, &statement.operands.clone()[..]) {
            _ if WITHOUT_EFFECT.contains(&name) || name.starts_with("prefetch_") || name == "dcache_wb_vol" => {
                statement.take_words().for_each(drop);
                Operation::Nothing
            }
            ("endpgm", _) => Operation::End,
            ("trap", ["3"]) => Operation::Nothing,
            ("trap" | "sethalt" | "code_end", _) => Operation::Trap,
            ("branch", [target]) => Operation::Branch { target: label(target)?, condition: None },
            (_, [target]) if name.starts_with("cbranch_") => {
                let condition = Condition::named(&name["cbranch_".len()..]).ok_or_else(|| statement.unknown())?;
                Operation::Branch { target: label(target)?, condition: Some(condition) }
            }
            ("getpc_b64", [result]) => {
                moved(constant(self.next_address, Ty::U64), self.scalar_target(result, Ty::U64)?)
            }
            ("setpc_b64", [target]) => Operation::Jump { target: self.uniform(target, Ty::U64)?, link: None },
            ("swappc_b64", [link, target]) => {
                Operation::Jump { target: self.uniform(target, Ty::U64)?, link: Some(self.scalars(link, 2)?) }
            }
            ("barrier", []) | ("barrier_signal" | "barrier_wait", ["-1"]) => {
                Operation::Barrier { signals: name != "barrier_wait", waits: name != "barrier_signal" }
            }
            ("waitcnt", _) => self.wait_counts(statement)?,
            (_, [.., count]) if name.starts_with("wait") => {
                let count = self.immediate(count)?;
                Operation::Wait(match name {
                    "wait_loadcnt" | "waitcnt_vmcnt" => vec![(Counter::Vector, count)],
                    "wait_dscnt" => vec![(Counter::Local, count)],
                    "wait_kmcnt" => vec![(Counter::Scalar, count)],
                    "waitcnt_lgkmcnt" => vec![(Counter::Local, count), (Counter::Scalar, count)],
                    "wait_loadcnt_dscnt" => vec![(Counter::Vector, count >> 8 & 63), (Counter::Local, count & 63)],
                    "wait_storecnt_dscnt" => vec![(Counter::Local, count & 63)],
                    _ => return Err(statement.unknown()),
                })
            }
            ("round_mode" | "denorm_mode", [value]) => Operation::SetMode {
                first: if name == "round_mode" { 0 } else { 4 },
                width: 4,
                value: constant(self.immediate(value)?, Ty::U32),
            },
            ("setreg_b32" | "setreg_imm32_b32", [register, value]) => {
                match (hardware_register(register)?, self.uniform(value, Ty::U32)?) {
                    ((MODE, first, width), value) => Operation::SetMode { first, width, value },
                    ((half @ (FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH), 0, 32), value) => moved(
                        value,
                        Target::whole(Place::Scalar(FLAT_SCRATCH + usize::from(half == FLAT_SCRATCH_HIGH)), 32),
                    ),
                    _ => return Err(format!("writing {register}")),
                }
            }
            ("getreg_b32", [result, register]) => {
                match (hardware_register(register)?, self.scalar_target(result, Ty::U32)?) {
                    ((MODE, first, width), result) => Operation::GetMode { first, width, result: result.place },
                    ((APERTURES, first, width), result) => moved(
                        constant((SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) >> first & ones(width), Ty::U32),
                        result,
                    ),
                    (_, result) => Operation::Unpredictable { result: result.place, bits: 32 },
                }
            }
            ("memtime" | "memrealtime" | "sendmsg_rtn_b32" | "sendmsg_rtn_b64", [result, ..]) => {
                let ty = if name.ends_with("b32") { Ty::U32 } else { Ty::U64 };
                Operation::Unpredictable { result: self.scalar_target(result, ty)?.place, bits: ty.bits() }
            }
            ("set_gpr_idx_off", []) => Operation::Index(0, None),
            ("set_gpr_idx_on", [index, operands]) => {
                let named = |list: &str| {
                    ["SRC0", "SRC1", "SRC2", "DST"]
                        .iter()
                        .rfold(0, |bits, name| bits << 1 | u8::from(list.contains(name)))
                };
                let operands =
                    call(operands, "gpr_idx").map(named).or_else(|| integer(operands).map(|bits| bits as u8 & 15));
                Operation::Index(
                    operands.unwrap_or_else(|| named(statement.operands[1])),
                    Some(self.uniform(index, Ty::U32)?),
                )
            }
            _ => return Ok(None),
        }))
    }

    fn wait_counts(&self, statement: &mut Statement) -> Decoded {
        let mut counts = Vec::new();
        for word in statement.operands.clone().into_iter().chain(statement.take_words()).filter(|word| *word != "&") {
            let count = |name| call(word, name).and_then(integer).map(|count| count as u64);
            // The fields of a plain number are where LLVM's `AMDGPUBaseInfo.cpp` has them.
            let (vector, shared) = match (integer(word).map(|bits| bits as u64), self.subtarget.generation() as u8 + 6)
            {
                (Some(bits), 11..) => (Some(bits >> 10 & 63), Some(bits >> 4 & 63)),
                (Some(bits), generation) => {
                    (Some(bits & 15 | bits >> 10 & 48), Some(bits >> 8 & if generation == 10 { 63 } else { 15 }))
                }
                _ if ["vmcnt", "lgkmcnt", "expcnt"].into_iter().all(|name| count(name).is_none()) => {
                    return Err(format!("the count {word}"));
                }
                _ => (count("vmcnt"), count("lgkmcnt")),
            };
            let all = [(Counter::Vector, vector), (Counter::Local, shared), (Counter::Scalar, shared)];
            counts.extend(all.into_iter().filter_map(|(counter, count)| Some((counter, count?))));
        }
        Ok(Operation::Wait(counts))
    }
}

/// Its number, first bit and width. One that has no bearing here has the number 0.
fn hardware_register(text: &str) -> Decoded<(u64, u32, u32)> {
    let Some(fields) = call(text, "hwreg") else {
        return integer(text)
            .map(|operand| (operand as u64 & 63, (operand >> 6) as u32 & 31, ((operand >> 11) as u32 & 31) + 1))
            .ok_or_else(|| format!("the operand {text}"));
    };
    let fields: Vec<_> = fields.split(',').map(str::trim).collect();
    let named = HARDWARE_REGISTERS
        .iter()
        .find(|(name, _)| fields[0].strip_prefix("HW_REG_") == Some(name))
        .map(|(_, number)| *number);
    let number = |index: usize| fields.get(index).copied().and_then(integer).map(|number| number as u64);
    Ok((
        named.or(number(0)).unwrap_or(0),
        number(1).unwrap_or(0).min(31) as u32,
        number(2).unwrap_or(32).min(32) as u32,
    ))
}
