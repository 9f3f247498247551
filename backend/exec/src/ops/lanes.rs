//! Which lane each lane reads in a cross-lane operation. A row is 16 lanes, a bank is 4 lanes of a row, and a quad is any
//! 4 lanes that begin at a multiple of 4.

use gcndbg_isa::{Dpp, DppControl, LaneRule, Subtarget, Swizzle, Type, feature};

const ROW: usize = 16;
const QUAD: usize = 4;
const HALF_WAVE: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Dpp(DppControl),
    Swizzle(Swizzle),
    /// `v_permlane16`: four bits for each lane of a row, which reads its own row or the one beside it.
    Row {
        selectors: u64,
        crosses: bool,
    },
    /// The lane whose number differs in these bits.
    Across(usize),
    /// With the two further sources of the lane at hand.
    Rule(LaneRule, [u32; 2]),
}

impl Pattern {
    /// The lane that `lane` reads, or `None` where there is no such lane.
    pub fn source(self, lane: usize, wave_size: usize) -> Option<usize> {
        let source = match self {
            Self::Dpp(control) => dpp_source(control, lane, wave_size)?,
            Self::Swizzle(Swizzle::QuadPerm(selectors)) => selected(lane, &selectors),
            Self::Swizzle(Swizzle::Bitmask { and, or, xor }) => {
                let within = (lane as u8 & and | or) ^ xor;
                lane & HALF_WAVE | usize::from(within)
            }
            Self::Row { selectors, crosses } => {
                let row = (lane / ROW) ^ usize::from(crosses);
                row * ROW + (selectors >> (4 * (lane % ROW))) as usize % ROW
            }
            Self::Rule(rule, operands) => by_rule(rule, lane, operands.map(|operand| operand as usize)),
            Self::Across(bits) => lane ^ (bits % wave_size),
        };
        (source < wave_size).then_some(source)
    }
}

/// A lane whose source would lie outside its group reads itself.
fn by_rule(rule: LaneRule, lane: usize, [operand, width]: [usize; 2]) -> usize {
    let width = width.clamp(1, HALF_WAVE);
    let within = lane & (width - 1);
    match rule {
        LaneRule::Var { crosses } => ((lane / ROW) ^ usize::from(crosses)) * ROW + operand % ROW,
        LaneRule::Bcast => lane - within + (operand & (width - 1)),
        LaneRule::Up if within >= operand => lane - operand,
        LaneRule::Down if within + operand < width => lane + operand,
        LaneRule::Xor if lane ^ operand < lane - within + width => lane ^ operand,
        _ => lane,
    }
}

fn dpp_source(control: DppControl, lane: usize, wave_size: usize) -> Option<usize> {
    let column = lane % ROW;
    let row_start = lane - column;
    Some(match control {
        DppControl::QuadPerm(selectors) => selected(lane, &selectors),
        DppControl::Dpp8(selectors) => selected(lane, &selectors),
        DppControl::RowShl(by) => row_start + Some(column + usize::from(by)).filter(|&column| column < ROW)?,
        DppControl::RowShr(by) => row_start + column.checked_sub(by.into())?,
        DppControl::RowRor(by) => row_start + (column + ROW - usize::from(by)) % ROW,
        DppControl::WaveShl => lane + 1,
        DppControl::WaveRol => (lane + 1) % wave_size,
        DppControl::WaveShr => lane.checked_sub(1)?,
        DppControl::WaveRor => (lane + wave_size - 1) % wave_size,
        DppControl::RowMirror => lane ^ (ROW - 1),
        DppControl::RowHalfMirror => lane ^ (ROW / 2 - 1),
        DppControl::RowBcast15 => row_start.checked_sub(1)?,
        DppControl::RowBcast31 => (lane >= HALF_WAVE).then_some(HALF_WAVE - 1)?,
        DppControl::RowShare(chosen) => row_start + usize::from(chosen),
        DppControl::RowXmask(mask) => lane ^ usize::from(mask),
    })
}

/// The lane that a selector names, within a group of as many lanes as there are selectors.
fn selected(lane: usize, selectors: &[u8]) -> usize {
    let position = lane % selectors.len();
    lane - position + usize::from(selectors[position])
}

/// A pattern, and what becomes of the lanes that it finds nothing for.
#[derive(Debug, Clone, Copy)]
pub struct Shuffle {
    pub pattern: Pattern,
    /// The lanes that may be written.
    pub enabled: u64,
    pub reads_inactive: bool,
    /// Whether a lane without a source gets 0, and is not left as it was.
    pub zeroes: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Lane(usize),
    Zero,
    Keep,
}

impl Shuffle {
    pub fn new(pattern: Pattern) -> Self {
        Self { pattern, enabled: u64::MAX, reads_inactive: false, zeroes: true }
    }

    /// One that reads inactive lanes too.
    pub fn of_all_lanes(pattern: Pattern) -> Self {
        Self { reads_inactive: true, ..Self::new(pattern) }
    }

    /// `v_permlane16` or, if it `crosses` rows, `v_permlanex16`. Its selectors are filled in when it runs.
    pub fn permlane16(crosses: bool, fi: bool, bound_ctrl: bool) -> Self {
        Self { reads_inactive: fi, zeroes: bound_ctrl, ..Self::new(Pattern::Row { selectors: 0, crosses }) }
    }

    /// The `v_permlane` of a rule, of which only the `_var` forms heed `fi`. See [`Self::with_operands`].
    pub fn permlane(rule: LaneRule, fi: bool, bound_ctrl: bool) -> Self {
        let reads_inactive = fi || !matches!(rule, LaneRule::Var { .. });
        Self { reads_inactive, zeroes: bound_ctrl, ..Self::new(Pattern::Rule(rule, [0; 2])) }
    }

    /// `v_permlane64`, which swaps the halves of a wave64.
    pub fn permlane64() -> Self {
        Self::of_all_lanes(Pattern::Across(HALF_WAVE))
    }

    pub fn dpp(dpp: Dpp, bound_ctrl: bool) -> Self {
        let is_enabled = |lane: &usize| dpp.row_mask >> (lane / ROW) & dpp.bank_mask >> (lane % ROW / QUAD) & 1 == 1;
        let enabled = (0..super::LANES).filter(is_enabled).fold(0, |mask, lane| mask | 1 << lane);
        Self { pattern: Pattern::Dpp(dpp.control), enabled, reads_inactive: false, zeroes: bound_ctrl }
    }

    /// The same for a lane that has these operands, if its pattern is a rule.
    pub fn with_operands(mut self, given: [u64; 2]) -> Self {
        if let Pattern::Rule(_, operands) = &mut self.pattern {
            *operands = given.map(|operand| operand as u32);
        }
        self
    }

    pub fn pick(&self, lane: usize, active: u64, wave_size: usize) -> Pick {
        match self.pattern.source(lane, wave_size) {
            _ if self.enabled >> lane & 1 == 0 => Pick::Keep,
            Some(source) if self.reads_inactive || active >> source & 1 == 1 => Pick::Lane(source),
            _ if self.zeroes => Pick::Zero,
            _ => Pick::Keep,
        }
    }
}

/// The lane that a byte address names in `ds_permute` and `ds_bpermute`.
pub fn addressed(address: u64, lane: usize, subtarget: &Subtarget) -> usize {
    let reach = if subtarget.has(feature::HALF_WAVE_PERMUTE) { HALF_WAVE } else { subtarget.wave_size };
    lane / reach * reach + (address / 4) as usize % reach
}

/// For the swaps of rows or halves between two registers: the register and lane that end up at this place.
pub fn swapped(register: usize, lane: usize, span: usize) -> (usize, usize) {
    match (register, lane & span != 0) {
        (0, true) => (1, lane - span),
        (1, false) => (0, lane + span),
        _ => (register, lane),
    }
}

/// How the elements of a transposing load change lanes. The layouts are those of AMD's rocjitsu emulator.
#[derive(Debug, Clone, Copy)]
pub struct Transposition {
    pub element_bits: u32,
    /// How many each lane has.
    pub elements: usize,
    is_cdna4: bool,
    is_gfx1250: bool,
}

impl Transposition {
    /// `ty` is what each lane loads. `None` on gfx12 in wave64, where half of the lanes load for all.
    pub fn of(ty: Type, subtarget: &Subtarget) -> Option<Self> {
        let is_cdna4 = subtarget.has(feature::GFX950);
        let is_gfx1250 = subtarget.has(feature::GFX1250);
        let new = Self { element_bits: ty.element.bits(), elements: ty.count.into(), is_cdna4, is_gfx1250 };
        (is_cdna4 || subtarget.wave_size == 32).then_some(new)
    }

    pub fn bytes(self) -> usize {
        self.element_bits as usize * self.elements / 8
    }

    /// The lane and the element that end up at this place.
    pub fn source(self, lane: usize, element: usize) -> (usize, usize) {
        let row = lane / ROW;
        let from = match self.element_bits {
            _ if self.is_cdna4 => row * ROW + element * (ROW / self.elements) + lane % ROW / self.elements,
            8 if self.is_gfx1250 => row * ROW + lane % ROW / 8 * 4 + element % 4 + element / 4 * 8,
            6 => row * 4 + element % 4 + element / 4 * 8,
            4 => row * 8 + element % 8 + element / 8 * ROW,
            _ => lane / 8 * 8 + element,
        };
        (from, lane % self.elements)
    }

    /// What a lane gets, where `loaded` gives what each has loaded.
    pub fn gather(self, lane: usize, loaded: impl Fn(usize) -> u128) -> u128 {
        let bits = self.element_bits as usize;
        let moved = |element| {
            let (from, position) = self.source(lane, element);
            (loaded(from) >> (position * bits) & ((1 << bits) - 1)) << (element * bits)
        };
        (0..self.elements).map(moved).sum()
    }
}
