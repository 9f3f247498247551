//! How the open bits of an operation's sources reach its result.

use crate::interpreter::shadow::{LaneValue, Nondeterminism, Shadow, Tolerance, bytes_with};
use crate::ops::alu::Alu;
use crate::ops::{EQUAL, GREATER, LESS};

#[derive(Clone, Copy)]
pub enum Propagation {
    /// Any open bit opens all.
    All,
    And,
    Or,
    Xor,
    /// The last source says how far the others' bits move.
    Shift,
    /// Likewise, with zeros coming in.
    LogicalShift,
    /// The last source picks bytes of the others, or their signs.
    Bytes,
    /// The low bits stay, with zeros above them.
    Resize,
    /// The bits move in a fixed way.
    Shuffle,
    /// An addition, in which a bit affects those that its carry can reach.
    Carry,
    /// Likewise, in a subtraction.
    Borrow,
    /// A bit affects all from itself upward.
    Product,
    Compare,
    Float(Tolerance),
}

impl Propagation {
    /// Whether the result is exact when both sources are this one value. Undef may be another value in each use.
    pub fn cancels(self, value: LaneValue) -> bool {
        matches!(self, Self::Xor | Self::Borrow | Self::Compare)
            && value.shadow.nondeterminism() == Nondeterminism::Unspecified
    }

    /// The shadow of an integer operation's result, for sources that are not poison.
    pub fn shadow(self, alu: &Alu, values: [LaneValue; 3]) -> Shadow {
        let open = values.map(|held| held.shadow.open_bits());
        let [a, b, _] = values;
        let [open_a, open_b, open_c] = open.map(|(mask, _)| mask);
        let reason = open.iter().map(|&(_, reason)| reason).max().unwrap_or(Nondeterminism::Unspecified);
        let run = |sources| alu.op.once(alu.env, sources);
        let has_whole_bytes = alu.result.bits().is_multiple_of(8) && alu.env.from.bits().is_multiple_of(8);
        let mask = match self {
            Self::And | Self::Or | Self::Xor => return self.bitwise(a, b, reason).only(bytes_with(alu.result.mask())),
            Self::LogicalShift if open_b == 0 && b.bits % 8 == 0 && has_whole_bytes => {
                return a.shadow.map(|plane| run([plane, b.bits, 0]) & alu.result.mask());
            }
            Self::Bytes if open_c == 0 => return of_picked_bytes(alu, values, reason),
            Self::Shift
                if alu.sources.len() == 3 && open_c == 0 && has_whole_bytes && values[2].bits.is_multiple_of(8) =>
            {
                return of_picked_bytes(alu, values, reason);
            }
            Self::Resize if has_whole_bytes => return a.shadow.only(alu.result.mask()),
            Self::Shift | Self::LogicalShift if alu.sources.len() == 2 && open_b == 0 => run([open_a, b.bits, 0]),
            Self::Shift if alu.sources.len() == 3 && open_c == 0 => run([open_a, open_b, values[2].bits]),
            Self::Resize | Self::Shuffle => run([open_a, 0, 0]),
            Self::Carry | Self::Borrow => {
                // Where the greatest and the least result have the same bit, it has the same carry in all between them.
                let [least_a, least_b] = [a.bits & !open_a, b.bits & !open_b];
                let [raising_b, lowering_b] = if let Self::Carry = self { [open_b, 0] } else { [0, open_b] };
                let greatest = run([least_a | open_a, least_b | raising_b, 0]);
                (greatest ^ run([least_a, least_b | lowering_b, 0])) | open_a | open_b
            }
            Self::Product => u64::MAX << (open_a | open_b | open_c).trailing_zeros().min(63),
            Self::Compare if alu.env.immediate == EQUAL || alu.env.immediate == LESS | GREATER => {
                u64::from((a.bits ^ b.bits) & !(open_a | open_b) == 0)
            }
            Self::Compare => {
                // The bits of the type's least value make any value as small as it can be.
                let least = alu.env.from.saturate(i128::MIN) as u64;
                let toward = |held: LaneValue, open: u64, target: u64| held.bits & !open | target & open;
                let [below, above] =
                    [least, !least].map(|end| run([toward(a, open_a, end), toward(b, open_b, !end), 0]));
                below ^ above
            }
            _ => u64::MAX,
        };
        Shadow::open(mask & alu.result.mask(), reason)
    }

    /// For `and`, `or` and `xor`. A byte that meets an exact byte without effect keeps its tag, which may be part of a float's bounds.
    fn bitwise(self, a: LaneValue, b: LaneValue, reason: Nondeterminism) -> Shadow {
        let mut kept = Shadow::EXACT;
        let mut mask = 0;
        let mut done = 0;
        for (own, other) in [(a, b), (b, a)] {
            let open = own.shadow.open_mask();
            let other_open = other.shadow.open_mask();
            let effective = if let Self::And = self { !other.bits } else { other.bits };
            let forced = if let Self::Xor = self { 0 } else { effective & !other_open };
            let untouched = !bytes_with(effective | other_open) & bytes_with(open);
            kept = kept.beside(own.shadow.only(untouched));
            mask |= open & !forced;
            done |= untouched;
        }
        kept.beside(Shadow::open(mask & !done, reason))
    }
}

/// The shadow of bytes that the exact last source picks. One that is copied keeps its tag, which may be part of a float's bounds.
fn of_picked_bytes(alu: &Alu, [a, b, selector]: [LaneValue; 3], reason: Nondeterminism) -> Shadow {
    let mask = alu.result.mask();
    let run = |a: u64, b: u64| alu.op.once(alu.env, [a & mask, b & mask, selector.bits]) & mask;
    let constant_ones = run(0, 0);
    let without_signs = u64::from_le_bytes([0x7f; 8]);
    let copied = bytes_with(run(without_signs, without_signs) & !constant_ones);
    let open_signs = run(a.shadow.open_mask(), b.shadow.open_mask()) & !constant_ones & !copied;
    a.shadow.zip(b.shadow, run).only(copied).beside(Shadow::open(open_signs, reason))
}
