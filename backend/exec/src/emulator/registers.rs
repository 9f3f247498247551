//! A wave's registers. What no instruction has written holds garbage, which depends on the run's seed.

use gcndbg_isa::{RegisterFile, RegisterRange, sgpr};

use crate::ops::matrix::Register;
use crate::ops::{LANES, Mode, ones};

/// With room for the widest operand that begins at the last one.
pub const SGPRS: usize = sgpr::COUNT + 32;
/// The VGPRs. AGPRs have the places of those from v256 on, since no subtarget has both.
pub const VECTOR_REGISTERS: usize = RegisterRange::MOST_VGPRS;

/// The index of the first of some VGPRs or AGPRs among the [`VECTOR_REGISTERS`].
pub fn vector_index(range: RegisterRange) -> usize {
    range.first + if range.file == RegisterFile::Agpr { RegisterRange::VECTOR_FILE_SIZE } else { 0 }
}

#[derive(Clone, PartialEq)]
pub struct Registers {
    pub sgprs: [u32; SGPRS],
    /// Up to the highest that has been used. Most kernels use few.
    vectors: Vec<Register>,
    pub scc: bool,
    pub mode: Mode,
    /// The fields of IB_STS2 that tell of the wave's cluster.
    pub ib_sts2: u32,
    pub wave_size: usize,
    seed: u64,
    /// For what else is unpredictable.
    garbage: fastrand::Rng,
}

impl Registers {
    pub fn with_garbage(seed: u64, wave_size: usize) -> Self {
        let mut garbage = fastrand::Rng::with_seed(seed);
        let mut sgprs: [u32; _] = std::array::from_fn(|_| garbage.u32(..));
        // A random mask is never empty, so a test of one that was never set would always go the same way.
        if seed % 4 == 3 {
            sgprs[sgpr::VCC..][..2].fill(0);
        }
        Self {
            sgprs,
            vectors: Vec::new(),
            // A random bit could come out the same for each of the few seeds that are tried.
            scc: seed % 2 == 1,
            mode: Mode(0),
            ib_sts2: 0,
            wave_size,
            seed,
            garbage,
        }
    }

    /// For a choice between two things, which runs with neighbouring seeds are to make differently.
    pub fn has_odd_seed(&self) -> bool {
        self.seed % 2 == 1
    }

    /// A value that no run can foresee, such as a clock's.
    pub fn unpredictable(&mut self) -> u64 {
        self.garbage.u64(..)
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.lane_mask(sgpr::EXEC)
    }

    /// The SGPR, or in wave64 the pair, that begins at `first`.
    #[inline]
    pub fn lane_mask(&self, first: usize) -> u64 {
        self.scalar(first, 64) & ones(self.wave_size as u32)
    }

    /// One SGPR, or two for more than 32 bits.
    #[inline]
    pub fn scalar(&self, first: usize, bits: u32) -> u64 {
        let high = if bits > 32 { self.sgprs[first + 1] } else { 0 };
        u64::from(self.sgprs[first]) | u64::from(high) << 32
    }

    #[inline]
    pub fn set_scalar(&mut self, first: usize, bits: u32, value: u64) {
        self.sgprs[first] = value as u32;
        if bits > 32 {
            self.sgprs[first + 1] = (value >> 32) as u32;
        }
    }

    /// All lanes of a vector register, to read or to write.
    #[inline]
    pub fn vector(&mut self, index: usize) -> &mut Register {
        while self.vectors.len() <= index {
            self.vectors.push(self.garbage_in(self.vectors.len()));
        }
        &mut self.vectors[index]
    }

    /// How many of the vector registers may differ from their first garbage.
    pub fn vectors_used(&self) -> usize {
        self.vectors.len()
    }

    /// One lane of each of some registers. An SGPR is the same in all lanes.
    pub fn in_lane(&self, range: RegisterRange, lane: usize) -> impl DoubleEndedIterator<Item = u32> {
        range.each().map(move |register| {
            if register.is_scalar() {
                return self.sgprs[register.first];
            }
            let index = vector_index(register);
            self.vectors.get(index).map_or_else(|| self.garbage_in(index)[lane], |lanes| lanes[lane])
        })
    }

    /// All lanes of one VGPR or AGPR.
    pub fn lanes(&self, register: RegisterRange) -> Register {
        let index = vector_index(register);
        self.vectors.get(index).copied().unwrap_or_else(|| self.garbage_in(index))
    }

    /// The lanes of one register that no longer hold their first garbage. An SGPR has all or none.
    pub fn set_lanes(&self, register: RegisterRange) -> u64 {
        if register.is_scalar() {
            let garbage = Self::with_garbage(self.seed, self.wave_size).sgprs[register.first];
            return if self.sgprs[register.first] == garbage { 0 } else { u64::MAX };
        }
        let [now, garbage] = [self.lanes(register), self.garbage_in(vector_index(register))];
        (0..LANES).map(|lane| u64::from(now[lane] != garbage[lane]) << lane).sum()
    }

    /// Takes back the numbered registers.
    pub fn restore(&mut self, earlier: Self) {
        self.sgprs[..sgpr::NUMBERED].copy_from_slice(&earlier.sgprs[..sgpr::NUMBERED]);
        self.vectors = earlier.vectors;
    }

    /// It differs from lane to lane.
    fn garbage_in(&self, index: usize) -> Register {
        let start = fastrand::Rng::with_seed(self.seed.rotate_left(17) ^ index as u64).u32(..);
        std::array::from_fn::<_, LANES, _>(|lane| (start ^ lane as u32).wrapping_mul(0x9e37_79b1).rotate_left(13))
    }
}
