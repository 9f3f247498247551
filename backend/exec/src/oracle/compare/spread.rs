//! Decides floats that have lost their bounds, by how far other executions of the IR scatter them.
//!
//! Intervals fail on compensated arithmetic. `log1pf(expf(x))` subtracts values that share `expf`'s error, and its bounds
//! soon cover everything, though the result moves by a few ulps at most. So the IR is run again, with each inexact operation
//! giving one end of its own bounds. A result is allowed if the code's lies about as near to the first run's as those do.
//!
//! This is an estimate, so it only ever allows. A result that lies farther off stays undecided.

use super::data_type::DataTypes;
use super::sides::{Agreement, DWORD, Sides};
use crate::emulator::Memory;
use crate::interpreter::shadow::Nondeterminism;
use crate::interpreter::{self, Expected, NoSupply, Program, Site, Supply, Work};
use crate::layout::Leaf;
use crate::ops::Format;
use crate::oracle::inputs::is_defined;
use crate::runtime::dispatch::WorkItem;
use crate::runtime::kernel::Kernel;

pub const WITHIN_SPREAD: &str =
    "some floats have no known bounds, and differ about as little as other executions of the IR do";

const MOST_RUNS: u64 = 8;
/// The code's result may lie this many times as far off as a run's, since a few runs do not find the farthest.
const MARGIN: f64 = 2.0;
/// The last rounding may hide a small difference in all runs.
const LEAST_ULPS: u64 = 2;

/// The supply of a run that strays, with its number.
struct Straying(u64);

/// A float that differs, and has no bounds.
#[derive(PartialEq)]
struct Loose {
    /// The position of its allocation among the results.
    result: usize,
    offset: i64,
    format: Format,
    expected: u64,
    actual: u64,
}

impl Supply for Straying {
    fn seed(&self) -> u64 {
        NoSupply.seed()
    }

    fn value(&mut self, site: Site, leaf: &Leaf, address: u64, item: WorkItem) -> u64 {
        NoSupply.value(site, leaf, address, item)
    }

    fn straying(&self) -> Option<u64> {
        Some(self.0)
    }
}

/// Whether all that is undecided in `memory` is floats within their spread.
pub fn is_within_spread(memory: &Memory, program: &Program, kernel: &Kernel, expected: &Expected) -> bool {
    let Some(mut left) = loose_floats(memory, program, expected) else { return false };
    let limit = Work { steps: 2 * expected.spent.steps, effort: u64::MAX, ..expected.spent };
    for number in 0..MOST_RUNS {
        let other = interpreter::run(program, kernel, &expected.launch, &mut Straying(number), limit);
        if !is_defined(&other) {
            return false;
        }
        let before = left.len();
        left.retain(|float| !float.is_as_near_as(&other, memory));
        // One run may fall near by chance, but after that each should account for some.
        if left.is_empty() || (number > 1 && left.len() == before) {
            break;
        }
    }
    left.is_empty()
}

/// It is `None` if anything else is undecided.
fn loose_floats(memory: &Memory, program: &Program, expected: &Expected) -> Option<Vec<Loose>> {
    let mut types = DataTypes::new(program);
    let mut all = Vec::new();
    for (result, (allocation, stored)) in
        expected.results.iter().enumerate().filter(|(_, (_, stored))| stored.len() > 0)
    {
        let sides = Sides::new(allocation, stored, memory)?;
        for byte in sides.dwords_to_compare().flat_map(|dword| dword..dword + DWORD) {
            let Agreement::Undecided(reason) = sides.agreement(byte) else { continue };
            let format =
                types.of_store(sides.stored(byte)?.site).format().filter(|_| reason == Nondeterminism::Rounding)?;
            let size = i64::from(format.bits() / 8);
            let offset = byte - byte.rem_euclid(size);
            all.push(Loose {
                result,
                offset,
                format,
                expected: sides.expected(offset, size).bits,
                actual: sides.actual(offset, size),
            });
        }
    }
    all.dedup();
    Some(all)
}

impl Loose {
    fn is_as_near_as(&self, other: &Expected, memory: &Memory) -> bool {
        let Self { format, expected, actual, .. } = *self;
        let (allocation, stored) = &other.results[self.result];
        let Some(sides) = Sides::new(allocation, stored, memory) else { return false };
        let strayed = sides.expected(self.offset, (format.bits() / 8).into()).bits;
        if strayed == actual || (format.is_nan(strayed) && format.is_nan(actual)) {
            return true;
        }
        let [spread, error] = [strayed, actual].map(|bits| (format.decode(bits) - format.decode(expected)).abs());
        let is_adjacent = format.rank(actual).abs_diff(format.rank(expected)) <= LEAST_ULPS;
        spread.is_finite() && error.is_finite() && (error <= MARGIN * spread || is_adjacent)
    }
}
