//! The values of symbols, and of the relocations on them that an instruction's literal can hold.

use std::borrow::Cow;
use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{GOT_BASE, PRIVATE_PREFIX};
use crate::Symbols;
use crate::expression::{PartlyKnown, evaluate, evaluate_partly};
use crate::read::relocation::{Relocation, RelocationBase};

const DEEPEST_ASSIGNMENT: usize = 200;
/// A literal follows the first dword of its instruction, in all that LLVM relocates.
pub const LITERAL_OFFSET: u64 = 4;

#[derive(Default)]
pub struct SymbolTable<'a> {
    pub addresses: FxHashMap<Cow<'a, str>, u64>,
    /// The symbols that `.set` defines, with their expressions.
    pub assignments: FxHashMap<&'a str, &'a str>,
    /// The position of each address in the global offset table.
    got: FxHashMap<u64, u64>,
}

/// The assigned symbols that one evaluation has met. A function's resources are written in terms of its callees',
/// which would take exponential time without it.
type Memo = RefCell<FxHashMap<String, Option<i64>>>;

impl SymbolTable<'_> {
    pub fn of_ir_name(&self, name: &str) -> Option<i64> {
        let value = |name: &str| self.value(name, &|_| None, &Memo::default(), 0);
        value(name).or_else(|| value(&format!("{PRIVATE_PREFIX}{name}")))
    }

    /// `linked` gives the symbols that the table lacks.
    pub fn evaluate(&self, expression: &str, linked: Symbols) -> Option<i64> {
        let memo = Memo::default();
        evaluate(expression, &|name| self.value(name, linked, &memo, 0))
    }

    pub fn evaluate_partly(&self, expression: &str) -> Option<PartlyKnown> {
        let memo = Memo::default();
        evaluate_partly(expression, &|name| self.value(name, &|_| None, &memo, 0))
    }

    /// The value of an operand of the instruction at `address`.
    pub fn operand(&self, text: &str, address: u64, linked: Symbols) -> Option<i64> {
        let Some(Relocation { symbol, kind, addend }) = Relocation::read(text) else {
            return self.evaluate(text, linked);
        };
        let place = (address + LITERAL_OFFSET) as i64;
        let target = self.value(symbol, linked, &Memo::default(), 0)?;
        let value = match kind.base {
            RelocationBase::Absolute => target,
            RelocationBase::PcRelative => target.wrapping_sub(place),
            RelocationBase::GotPcRelative => self.got_entry_for(target as u64)? as i64 - place,
        };
        Some(kind.part_of(value.wrapping_add(addend)))
    }

    pub fn got_entry(&self, name: &str) -> Option<u64> {
        self.got_entry_for(self.of_ir_name(name)? as u64)
    }

    pub fn got_target(&self, entry: u64) -> Option<u64> {
        let position = entry.checked_sub(GOT_BASE)? / 8;
        self.got.iter().find(|&(_, &own)| own == position).map(|(&address, _)| address)
    }

    /// Gives each symbol but the private ones an entry, and returns the table's bytes.
    pub fn make_got(&mut self) -> Vec<u8> {
        let public = self.addresses.iter().filter(|(name, _)| !name.starts_with(PRIVATE_PREFIX));
        let mut addresses: Vec<_> = public.map(|(_, address)| *address).collect();
        addresses.sort_unstable();
        self.got = addresses.iter().copied().zip(0..).collect();
        addresses.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    fn got_entry_for(&self, address: u64) -> Option<u64> {
        Some(GOT_BASE + 8 * self.got.get(&address)?)
    }

    fn value(&self, name: &str, linked: Symbols, memo: &Memo, depth: usize) -> Option<i64> {
        let Some(expression) = self.assignments.get(name) else {
            return self.addresses.get(name).map(|&address| address as i64).or_else(|| linked(name));
        };
        if let Some(value) = memo.borrow().get(name) {
            return *value;
        }
        if depth == DEEPEST_ASSIGNMENT {
            return None;
        }
        let value = evaluate(expression, &|name| self.value(name, linked, memo, depth + 1));
        memo.borrow_mut().insert(name.into(), value);
        value
    }
}
