//! Instructions and modifiers that work across lanes.

use gcndbg_isa::{Dpp, DppControl, Swizzle};

use super::syntax::{Statement, call, register};
use super::{Decoded, Decoder};
use crate::emulator::expression::integer;
use crate::emulator::instruction::{Operation, Permutation, Place, Source};
use crate::ops::Ty;
use crate::ops::lanes::{Pattern, Shuffle};

/// Each with its control, to which its number is added.
const DPP_CONTROLS: [(&str, i64); 13] = [
    ("row_shl", 0x100),
    ("row_shr", 0x110),
    ("row_ror", 0x120),
    ("wave_shl", 0x130 - 1),
    ("wave_rol", 0x134 - 1),
    ("wave_shr", 0x138 - 1),
    ("wave_ror", 0x13c - 1),
    ("row_mirror", 0x140),
    ("row_half_mirror", 0x141),
    ("row_bcast", 0x142),
    ("row_share", 0x150),
    ("row_newbcast", 0x150),
    ("row_xmask", 0x160),
];

impl Decoder<'_> {
    /// `None` for an instruction that stays within its lane.
    pub(super) fn across_lanes(&mut self, name: &str, statement: &mut Statement) -> Decoded<Option<Operation>> {
        let word = |text| self.uniform(text, Ty::U32);
        Ok(Some(match (name, &statement.operands.clone()[..]) {
            ("readfirstlane_b32" | "readlane_b32", [result, value, lane @ ..])
                if lane.len() == usize::from(name == "readlane_b32") =>
            {
                Operation::ReadLane {
                    result: self.scalar_target(result, Ty::U32)?.place,
                    value: self.vectors(value, 1)?,
                    lane: lane.first().map(|lane| word(lane)).transpose()?,
                }
            }
            ("writelane_b32", [result, value, lane]) => {
                Operation::WriteLane { result: self.vectors(result, 1)?, value: word(value)?, lane: word(lane)? }
            }
            ("permlane16_b32" | "permlanex16_b32", [result, value, low, high]) => {
                let (controls, pattern) =
                    (statement.bits("op_sel", 0)?, Pattern::Row { selectors: 0, crosses: name == "permlanex16_b32" });
                let shuffle =
                    Shuffle { reads_inactive: controls & 1 != 0, zeroes: controls & 2 != 0, ..Shuffle::new(pattern) };
                self.permute(result, value, Permutation::Row(shuffle, [word(low)?, word(high)?]), false)?
            }
            ("permlane64_b32", [result, value]) => self.permute(
                result,
                value,
                Permutation::Fixed(Shuffle { reads_inactive: true, ..Shuffle::new(Pattern::Across(32)) }),
                false,
            )?,
            ("permlane16_swap_b32" | "permlane32_swap_b32", [first, second]) => {
                // These bear only on inactive lanes, whose values the IR leaves open.
                let _ = [statement.take("fi"), statement.take("bound_ctrl")];
                Operation::Swap {
                    registers: [self.vectors(first, 1)?, self.vectors(second, 1)?],
                    span: if name.contains("16") { 16 } else { 32 },
                }
            }
            _ if name.starts_with("mfma_") || name.starts_with("wmma_") => self.matrix(name, statement)?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn permute(&self, result: &str, value: &str, how: Permutation, through_lds: bool) -> Decoded {
        Ok(Operation::Permute { result: self.vectors(result, 1)?, value: self.vectors(value, 1)?, how, through_lds })
    }

    pub(super) fn dpp(&self, statement: &mut Statement) -> Decoded<Option<Shuffle>> {
        let packed = |selectors: Vec<u64>, bits| selectors.iter().rfold(0, |all, selector| all << bits | selector);
        let mut control = statement.list("quad_perm")?.map(|selectors| packed(selectors, 2));
        for (name, first) in DPP_CONTROLS {
            let number = statement.take(name).map(|text| integer(text).unwrap_or(0) & 31);
            control = control
                .or(number.map(|number| (first + if name == "row_bcast" { number / 16 } else { number }) as u64));
        }
        let shuffle = match (statement.list("dpp8")?, control) {
            (Some(selectors), _) => Shuffle::new(Pattern::Dpp(DppControl::from_dpp8_bits(packed(selectors, 3)))),
            (_, Some(control)) => {
                let [rows, banks] = [statement.number("row_mask")?, statement.number("bank_mask")?]
                    .map(|mask| mask.unwrap_or(15) as u64);
                // `bound_ctrl:0` is the old spelling of `bound_ctrl:1`.
                let control = DppControl::from_bits(control).ok_or("this DPP control")?;
                Shuffle::dpp(
                    Dpp { control, row_mask: rows as u8, bank_mask: banks as u8 },
                    statement.flag("bound_ctrl"),
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(Shuffle { reads_inactive: statement.number("fi")? == Some(1), ..shuffle }))
    }

    fn matrix(&mut self, name: &str, statement: &mut Statement) -> Decoded {
        let mut controls = [0; 3];
        if name.contains("_iu") {
            let signs = statement.bits("neg_lo", 0)?;
            controls = [signs & 1, signs >> 1 & 1, 0];
        } else {
            for (control, name) in controls.iter_mut().zip(["cbsz", "abid", "blgp"]) {
                *control = statement.number(name)?.unwrap_or(0) as u64;
            }
        }
        let matrix = crate::interpreter::names::matrix_named(name, controls, self.subtarget)
            .ok_or_else(|| statement.unknown())?;
        let [result, a, b, c, scales @ ..] = &statement.operands.clone()[..] else {
            return Err("this number of operands".into());
        };
        let scales = match scales {
            [] => None,
            [first, second] => {
                let (low, high) = (statement.bits("op_sel", 0)?, statement.bits("op_sel_hi", 0)?);
                let byte = |side: u32| (low >> side & 1 | (high >> side & 1) << 1) as u32;
                Some([(self.source(first, Ty::U32)?, byte(0)), (self.source(second, Ty::U32)?, byte(1))])
            }
            _ => return Err("this number of operands".into()),
        };
        let words = |text, count| Ok::<_, String>(Source::new(Place::Vector(self.vectors(text, count)?), Ty::U32));
        let sums =
            if register(c).is_some() { words(c, matrix.result_registers())? } else { self.uniform(c, matrix.result)? };
        let operands = [words(a, matrix.input_registers(0))?, words(b, matrix.input_registers(1))?, sums];
        let result = self.vectors(result, matrix.result_registers())?;
        self.assumption =
            Some(format!("v_{name} shares one definition with its intrinsic, which rounds each sum once"));
        Ok(Operation::Matrix { matrix: Box::new(matrix), result, operands, scales })
    }
}

/// The offset of a `ds_swizzle_b32`, by the macros of AMDGPUModifierSyntax.
pub fn swizzle(text: &str) -> Option<Pattern> {
    let Some(arguments) = call(text, "swizzle") else {
        return Swizzle::from_offset(integer(text)? as u64).map(Pattern::Swizzle);
    };
    let (kind, arguments) = arguments.split_once(',')?;
    let numbers: Vec<u16> =
        arguments.split(',').filter_map(|number| number.trim().parse().ok().filter(|&number| number <= 32)).collect();
    let masks = |and: u16, or: u16, xor: u16| and & 31 | (or & 31) << 5 | (xor & 31) << 10;
    Some(Pattern::Swizzle(Swizzle::from_offset(u64::from(match (kind, &numbers[..]) {
        ("QUAD_PERM", &[a, b, c, d]) => 0x8000 | a | b << 2 | c << 4 | d << 6,
        ("SWAP", &[size]) => masks(31, 0, size),
        ("REVERSE", &[size @ 1..=32]) => masks(31, 0, size - 1),
        ("BROADCAST", &[size, lane]) => masks(32 - size, lane, 0),
        ("BITMASK_PERM", _) => {
            let bits = |letters: &str| {
                arguments
                    .trim()
                    .trim_matches('"')
                    .chars()
                    .fold(0, |bits, letter| bits << 1 | u16::from(letters.contains(letter)))
            };
            masks(bits("pi"), bits("1"), bits("i"))
        }
        _ => return None,
    }))?))
}
