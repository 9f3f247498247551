//! Reads which registers or values a line of a listing defines and uses.

use std::collections::BTreeSet;

use gcndbg_passes::statement::Statement;
use gcndbg_passes::syntax;

use super::values::TracedLine;

/// A line's opcode, and the names that it defines and uses.
pub struct DefUse<'a> {
    pub opcode: Option<&'a str>,
    pub defined: Vec<&'a str>,
    /// It has each register of a tuple on its own.
    pub used: BTreeSet<&'a str>,
    pub is_store: bool,
}

impl<'a> DefUse<'a> {
    pub fn of(line: &'a TracedLine) -> Self {
        let tokens = syntax::tokens(&line.text);
        let Statement { opcode, results, implicit_results, uses, is_store } = Statement::read(&tokens);
        let text = |position: usize| tokens[position].text;
        Self {
            opcode: opcode.map(text),
            defined: results.into_iter().chain(implicit_results).map(text).collect(),
            used: uses.into_iter().map(text).flat_map(registers).collect(),
            is_store,
        }
    }

    /// The spill slot that it stores to.
    pub fn written_slot(&self) -> Option<&'a str> {
        self.slot().filter(|_| self.is_store)
    }

    /// Whether it loads from a spill slot.
    pub fn is_restore(&self) -> bool {
        self.slot().is_some() && !self.is_store
    }

    fn slot(&self) -> Option<&'a str> {
        self.used.iter().copied().find(|name| name.starts_with("%stack."))
    }

    pub fn defined_registers(&self) -> impl Iterator<Item = &'a str> {
        self.defined.iter().copied().flat_map(registers)
    }
}

/// The parts of `$vgpr0_vgpr1`, and `%5` for `%5.sub0`.
pub fn registers(name: &str) -> Vec<&str> {
    match name.strip_prefix('$') {
        Some(parts) => parts.split('_').collect(),
        None => vec![name.split_once(".sub").map_or(name, |(whole, _)| whole)],
    }
}
