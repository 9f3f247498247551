//! The few values of a source's range at which an operation is run.

const MOST_SAMPLES: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct Samples {
    values: [u64; MOST_SAMPLES],
    count: usize,
}

impl Samples {
    pub fn push(&mut self, bits: u64) {
        if !self.all().contains(&bits) {
            self.values[self.count] = bits;
            self.count += 1;
        }
    }

    pub fn all(&self) -> &[u64] {
        &self.values[..self.count]
    }
}

/// Some combinations of the three sources' samples, which are run together as if they were lanes.
pub struct Batch {
    sources: [[u64; Self::CAPACITY]; 3],
    count: usize,
}

impl Batch {
    pub const CAPACITY: usize = 2 * MOST_SAMPLES;

    /// Each combination is in one of the batches.
    pub fn all([a, b, c]: &[Samples; 3]) -> impl Iterator<Item = Self> {
        c.all().iter().flat_map(move |&c| a.all().chunks(2).map(move |some| Self::new(some, b.all(), c)))
    }

    fn new(firsts: &[u64], seconds: &[u64], third: u64) -> Self {
        let count = firsts.len() * seconds.len();
        let mut sources = [[0; Self::CAPACITY], [0; Self::CAPACITY], [third; Self::CAPACITY]];
        for index in 0..count {
            sources[0][index] = firsts[index % firsts.len()];
            sources[1][index] = seconds[index / firsts.len()];
        }
        Self { sources, count }
    }

    /// The samples of each source, by combination.
    pub fn sources(&self) -> [&[u64]; 3] {
        self.sources.each_ref().map(|values| &values[..self.count])
    }
}
