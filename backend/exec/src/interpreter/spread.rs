//! How the doubts of an operation's sources reach its result.

use super::latitude::Latitude;
use super::shadow::{Cell, Doubt, Shadow, bytes_with};
use crate::ops::alu::Alu;
use crate::ops::{EQUAL, GREATER, LESS};

#[derive(Clone, Copy)]
pub enum Spread {
    /// Any open bit opens all.
    All,
    And,
    Or,
    Xor,
    /// The last source says how far the others' bits move.
    Shift,
    /// Likewise, with zeros coming in.
    LogicalShift,
    /// The bits move in a fixed way.
    Shuffle,
    /// A bit affects only those from itself upward.
    Carry,
    Compare,
    Real(Latitude),
}

impl Spread {
    /// For the integer kinds, and sources that are not poison.
    pub fn shadow(self, alu: &Alu, cells: [Cell; 3]) -> Shadow {
        let openings = cells.map(|cell| cell.shadow.opening());
        let ([a, b, _], [open_a, open_b, open_c]) = (cells, openings.map(|(mask, _)| mask));
        let doubt = openings.iter().map(|&(_, doubt)| doubt).max().unwrap_or(Doubt::Any);
        let run = |sources| alu.op.once(alu.env, sources);
        let mask = match self {
            Self::And | Self::Or | Self::Xor => return self.bitwise(a, b, doubt).only(bytes_with(alu.result.mask())),
            Self::LogicalShift if open_b == 0 && b.bits % 8 == 0 && alu.result.bits().is_multiple_of(8) => {
                return a.shadow.map(|plane| run([plane, b.bits, 0]) & alu.result.mask());
            }
            Self::Shift | Self::LogicalShift if alu.sources.len() == 2 && open_b == 0 => run([open_a, b.bits, 0]),
            Self::Shift if alu.sources.len() == 3 && open_c == 0 => run([open_a, open_b, cells[2].bits]),
            Self::Shuffle => run([open_a, 0, 0]),
            Self::Carry => u64::MAX << (open_a | open_b | open_c).trailing_zeros().min(63),
            Self::Compare if alu.env.immediate == EQUAL || alu.env.immediate == LESS | GREATER => {
                u64::from((a.bits ^ b.bits) & !(open_a | open_b) == 0)
            }
            Self::Compare => {
                // The bits of the type's least value make any value as small as it can be.
                let least = alu.env.from.saturate(i128::MIN) as u64;
                let toward = |cell: Cell, open: u64, target: u64| cell.bits & !open | target & open;
                let [below, above] =
                    [least, !least].map(|end| run([toward(a, open_a, end), toward(b, open_b, !end), 0]));
                below ^ above
            }
            _ => u64::MAX,
        };
        Shadow::open(mask & alu.result.mask(), doubt)
    }

    /// A byte that meets an exact byte without effect keeps its tag, which may be part of a float's bounds.
    fn bitwise(self, a: Cell, b: Cell, doubt: Doubt) -> Shadow {
        let (mut kept, mut mask, mut done) = (Shadow::EXACT, 0, 0);
        for (own, other) in [(a, b), (b, a)] {
            let (open, other_open) = (own.shadow.opening().0, other.shadow.opening().0);
            let effective = if let Self::And = self { !other.bits } else { other.bits };
            let forced = if let Self::Xor = self { 0 } else { effective & !other_open };
            let untouched = !bytes_with(effective | other_open) & bytes_with(open);
            (kept, mask, done) = (kept.beside(own.shadow.only(untouched)), mask | open & !forced, done | untouched);
        }
        kept.beside(Shadow::open(mask & !done, doubt))
    }
}
