//! Reads DPP, and the instructions that move values between lanes.

use super::expression::integer;
use super::instruction::Reader;
use super::operand::Class;
use super::statement::call;
use super::{Read, ReadError};
use crate::types::B32;
use crate::{CrossLane, Dpp, DppControl, LaneRule, Role, Swizzle};

const ALL_ROWS_OR_BANKS: u8 = 0b1111;
const LANE_IN_32: u8 = 31;

type ControlFromNumber = fn(u8) -> Option<DppControl>;

/// The controls that are written with a number.
const NUMBERED_CONTROLS: [(&str, ControlFromNumber); 11] = [
    ("row_shl", |by| (1..16).contains(&by).then_some(DppControl::RowShl(by))),
    ("row_shr", |by| (1..16).contains(&by).then_some(DppControl::RowShr(by))),
    ("row_ror", |by| (1..16).contains(&by).then_some(DppControl::RowRor(by))),
    ("wave_shl", |by| (by == 1).then_some(DppControl::WaveShl)),
    ("wave_rol", |by| (by == 1).then_some(DppControl::WaveRol)),
    ("wave_shr", |by| (by == 1).then_some(DppControl::WaveShr)),
    ("wave_ror", |by| (by == 1).then_some(DppControl::WaveRor)),
    ("row_bcast", |lane| match lane {
        15 => Some(DppControl::RowBcast15),
        31 => Some(DppControl::RowBcast31),
        _ => None,
    }),
    ("row_share", |lane| (lane < 16).then_some(DppControl::RowShare(lane))),
    ("row_newbcast", |lane| (lane < 16).then_some(DppControl::RowShare(lane))),
    ("row_xmask", |mask| (mask < 16).then_some(DppControl::RowXmask(mask))),
];

impl Reader<'_> {
    pub fn dpp(&mut self) -> Read {
        let Some(control) = self.dpp_control()? else { return Ok(()) };
        let row_mask = self.statement.number("row_mask")?.unwrap_or(ALL_ROWS_OR_BANKS);
        let bank_mask = self.statement.number("bank_mask")?.unwrap_or(ALL_ROWS_OR_BANKS);
        self.modifiers.dpp = Some(Dpp { control, row_mask, bank_mask });
        self.inactive_lane_controls()?;
        // DPP8 has no such bit, and always gives 0.
        self.modifiers.bound_ctrl |= matches!(control, DppControl::Dpp8(_));
        Ok(())
    }

    pub fn cross_lane(&mut self, op: CrossLane) -> Read {
        use Class::{Scalar, Uniform, Vector};
        let classes: &[Class] = match op {
            CrossLane::PermlaneSwap(_) => {
                self.swap(B32)?;
                return self.inactive_lane_controls();
            }
            CrossLane::ReadFirstLane => &[Scalar, Vector],
            CrossLane::ReadLane => &[Scalar, Vector, Uniform],
            CrossLane::WriteLane => &[Vector, Uniform, Uniform],
            CrossLane::Permlane(LaneRule::Var { .. }) => &[Vector, Vector, Vector],
            CrossLane::Permlane16 | CrossLane::PermlaneX16 | CrossLane::Permlane(_) => {
                &[Vector, Vector, Uniform, Uniform]
            }
            CrossLane::Permlane64 | CrossLane::DsSwizzle => &[Vector, Vector],
            CrossLane::DsPermute | CrossLane::DsBpermute { .. } => &[Vector, Vector, Vector],
        };
        let roles = std::iter::once(Role::Dst).chain((0..).map(Role::Src));
        for (role, &class) in roles.zip(classes) {
            self.operand(role, B32, class)?;
        }
        match op {
            CrossLane::Permlane16 | CrossLane::PermlaneX16 | CrossLane::Permlane(LaneRule::Var { .. }) => {
                // These borrow the first two bits of op_sel.
                let bits = self.statement.list("op_sel")?.unwrap_or_default();
                self.modifiers.fi = bits.first() == Some(&1);
                self.modifiers.bound_ctrl = bits.get(1) == Some(&1);
            }
            CrossLane::DsSwizzle => {
                self.modifiers.swizzle = self.statement.value("offset", swizzle)?.or(Swizzle::from_offset(0))
            }
            CrossLane::DsPermute | CrossLane::DsBpermute { .. } => {
                self.modifiers.offset = self.statement.number("offset")?.unwrap_or(0)
            }
            _ => {}
        }
        Ok(())
    }

    fn dpp_control(&mut self) -> Read<Option<DppControl>> {
        if let Some(lanes) = self.lanes("quad_perm")? {
            return Ok(Some(DppControl::QuadPerm(lanes)));
        }
        if let Some(lanes) = self.lanes("dpp8")? {
            return Ok(Some(DppControl::Dpp8(lanes)));
        }
        if self.statement.flag("row_mirror") {
            return Ok(Some(DppControl::RowMirror));
        }
        if self.statement.flag("row_half_mirror") {
            return Ok(Some(DppControl::RowHalfMirror));
        }
        for (name, control) in NUMBERED_CONTROLS {
            if let Some(control) = self.statement.value(name, |text| control(integer(text)?.try_into().ok()?))? {
                return Ok(Some(control));
            }
        }
        Ok(None)
    }

    /// A modifier that names one of `N` lanes for each of `N` lanes.
    fn lanes<const N: usize>(&mut self, name: &str) -> Read<Option<[u8; N]>> {
        let Some(list) = self.statement.list(name)? else { return Ok(None) };
        lanes_within(list).map(Some).ok_or_else(|| ReadError::Modifier(name.into()))
    }

    fn inactive_lane_controls(&mut self) -> Read {
        // `bound_ctrl:0` is the old spelling of `bound_ctrl:1`.
        self.modifiers.bound_ctrl = self.statement.flag("bound_ctrl");
        self.modifiers.fi = self.statement.number("fi")? == Some(1);
        Ok(())
    }
}

fn lanes_within<const N: usize>(list: Vec<u8>) -> Option<[u8; N]> {
    <[u8; N]>::try_from(list).ok().filter(|lanes| lanes.iter().all(|&lane| usize::from(lane) < N))
}

/// The offset of a `ds_swizzle_b32`: a number, or a macro such as `swizzle(SWAP,16)`.
fn swizzle(text: &str) -> Option<Swizzle> {
    let Some(arguments) = call(text, "swizzle") else { return Swizzle::from_offset(integer(text)? as u64) };
    let (mode, arguments) = arguments.split_once(',')?;
    if mode == "BITMASK_PERM" {
        // Each letter says what becomes of one bit of the lane's number: preserved, inverted, 0 or 1.
        let letters = arguments.trim().trim_matches('"');
        let mask = |wanted: &str| letters.chars().fold(0, |mask, letter| mask << 1 | u8::from(wanted.contains(letter)));
        return (letters.len() == 5).then(|| Swizzle::Bitmask { and: mask("pi"), or: mask("1"), xor: mask("i") });
    }
    let numbers: Vec<u8> = arguments.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
    match (mode, &numbers[..]) {
        ("QUAD_PERM", _) => lanes_within(numbers).map(Swizzle::QuadPerm),
        ("SWAP", &[size @ 1..=16]) => Some(Swizzle::Bitmask { and: LANE_IN_32, or: 0, xor: size }),
        ("REVERSE", &[size @ 2..=32]) => Some(Swizzle::Bitmask { and: LANE_IN_32, or: 0, xor: size - 1 }),
        ("BROADCAST", &[size @ 2..=32, lane @ ..32]) => Some(Swizzle::Bitmask { and: 32 - size, or: lane, xor: 0 }),
        _ => None,
    }
}
