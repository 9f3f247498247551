//! How closely the IR fixes what each of its stores has left. Only a result that is fixed can show code to be right.

use std::collections::BTreeMap;

use crate::interpreter::shadow::{Nondeterminism, Shadow, Tag};
use crate::interpreter::{Expected, Site};

/// What the IR allows of a byte, from the least telling to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    /// Any value, since it comes from `undef`, as memory that was never written does.
    Undef,
    /// Any value, for another reason.
    Any,
    /// Some values, and it is not known which. The code tells something if it has the interpreter's very bits.
    Loose,
    /// At least one bit is fixed.
    Fixed,
}

#[derive(Default)]
pub struct Stores {
    /// For each store whose bytes the host can see, the most telling of those.
    pub sites: BTreeMap<Site, Freedom>,
    pub bytes: usize,
}

impl Stores {
    pub fn of(expected: &Expected) -> Self {
        let mut stores = Self::default();
        let mut last_fixed = None;
        for stored in expected.stored_bytes() {
            stores.bytes += 1;
            if last_fixed == Some(stored.site) {
                continue;
            }
            let freedom = Freedom::of(stored.tag);
            stores.add(stored.site, freedom);
            if freedom == Freedom::Fixed {
                last_fixed = Some(stored.site);
            }
        }
        stores
    }

    pub fn add(&mut self, site: Site, freedom: Freedom) {
        let best = self.sites.entry(site).or_insert(freedom);
        *best = freedom.max(*best);
    }

    pub fn has_undef(&self) -> bool {
        self.sites.values().any(|&freedom| freedom == Freedom::Undef)
    }

    /// Whether there are results, and any values at all would do for them.
    pub fn are_all_open(&self) -> bool {
        self.sites.values().max().is_some_and(|&best| best < Freedom::Loose)
    }
}

impl Freedom {
    fn of(tag: Tag) -> Self {
        let shadow = Shadow::of_tag(tag, 0);
        match shadow.open_bits() {
            _ if shadow.cause().is_some() => Self::Any,
            (..0xff, _) => Self::Fixed,
            (_, Nondeterminism::Undef) => Self::Undef,
            (_, nondeterminism) if nondeterminism.allows_any() => Self::Any,
            _ => Self::Loose,
        }
    }
}
