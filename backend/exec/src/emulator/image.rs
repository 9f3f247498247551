//! Links and loads a listing: gives each symbol an address, and each variable its contents.

use std::sync::Arc;

use gcndbg_passes::ir::Module;
use rustc_hash::FxHashMap;

use super::expression::evaluate;
use super::listing::{Datum, Listing};
use crate::layout::{self, LOCAL};
use crate::runtime::dispatch::{CODE, REACH, VARIABLES};
use crate::runtime::launch::{Buffer, Piece};

pub const OFFSET_TABLE: u64 = CODE + (1 << 36);
const GAP: u64 = 1 << 24;
const DEEPEST_ASSIGNMENT: usize = 200;
const LONGEST_FILL: u64 = 1 << 30;

pub struct Image<'a> {
    pub listing: Listing<'a>,
    /// Of each instruction, and then of the end. Only distances that a relocation spans are true to the encoding.
    pub addresses: Vec<u64>,
    /// Each with its place in the global offset table.
    symbols: FxHashMap<&'a str, (u64, u64)>,
    pub variables: Vec<(&'a str, u64, Buffer)>,
    pub offset_table: Buffer,
}

impl<'a> Image<'a> {
    /// `module` has the sizes of the variables that the listing only refers to.
    pub fn load(text: &'a str, module: &'a Module) -> Result<Self, String> {
        let listing = Listing::parse(text);
        let sizes = listing.instructions.iter().map(|line| if line.text.contains('@') { 8 } else { 4 });
        let addresses: Vec<_> = [0]
            .into_iter()
            .chain(sizes)
            .scan(CODE, |end, size| {
                *end += size;
                Some(*end)
            })
            .collect();
        let mut placed: FxHashMap<_, _> =
            listing.labels.iter().map(|(name, &index)| (*name, addresses[index])).collect();
        let defined = listing
            .variables
            .iter()
            .map(|variable| (variable.name, variable.data.iter().map(Datum::size).fold(0, u64::saturating_add)));
        let globals =
            module.globals.iter().filter(|global| global.initializer.is_none() && global.address_space != LOCAL);
        let declared = globals.map(|global| (global.name.as_str(), layout::size(&global.value_type)));
        let (mut variables, mut next) = (Vec::new(), VARIABLES);
        for (name, size) in defined.chain(declared) {
            if size > REACH as u64 {
                return Err(format!("a variable of {size} bytes"));
            }
            placed.insert(name, next);
            variables.push((name, next, Buffer { start: 0, end: size as i64, pieces: Vec::new() }));
            next = (next + size).next_multiple_of(GAP) + GAP;
        }
        for function in module.functions.iter().filter(|function| function.blocks.is_empty()) {
            placed.entry(&function.name).or_insert(CODE - 4);
        }
        let table = placed.values().flat_map(|address| address.to_le_bytes()).collect();
        let symbols = placed.into_iter().zip(0..).map(|((name, address), slot)| (name, (address, slot))).collect();

        let mut image = Self { listing, addresses, symbols, variables: Vec::new(), offset_table: Buffer::of(table) };
        for (variable, (.., buffer)) in image.listing.variables.iter().zip(&mut variables) {
            let mut offset = 0;
            for datum in &variable.data {
                let bytes = match datum {
                    Datum::Value(size, text) => {
                        let value = image
                            .evaluate(text, &|_| None)
                            .ok_or_else(|| format!("the value {text} of {}", variable.name))?;
                        value.to_le_bytes()[..*size as usize].into()
                    }
                    Datum::Bytes(bytes) => bytes.clone(),
                    Datum::Repeated(_, 0) => Vec::new(),
                    Datum::Repeated(count @ ..LONGEST_FILL, byte) => vec![*byte; *count as usize],
                    Datum::Repeated(count, _) => return Err(format!("a variable of {count} bytes")),
                };
                match buffer.pieces.last_mut().filter(|last| last.end() == offset) {
                    Some(last) => Arc::make_mut(&mut last.bytes).extend(bytes),
                    None => buffer.pieces.push(Piece { offset, bytes: bytes.into() }),
                }
                offset += datum.size() as i64;
            }
        }
        image.variables = variables;
        Ok(image)
    }

    pub fn instruction_at(&self, address: u64) -> Option<usize> {
        self.addresses[..self.addresses.len() - 1].binary_search(&address).ok()
    }

    /// The address of a symbol's entry in the global offset table.
    pub fn table_entry(&self, name: &str) -> Option<u64> {
        Some(OFFSET_TABLE + 8 * self.symbols.get(self.listing.assignments.get(name).copied().unwrap_or(name))?.1)
    }

    /// By its name in the IR. One that is private has a prefix here.
    pub fn address_of(&self, name: &str) -> Option<u64> {
        [name, &format!(".L{name}")]
            .into_iter()
            .find_map(|name| self.symbol(name, &|_| None, &Default::default(), 0))
            .map(|address| address as u64)
    }

    /// `other` gives the symbols that the listing does not define.
    pub fn evaluate(&self, text: &str, other: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        evaluate(text, &|name| self.symbol(name, other, &Default::default(), 0))
    }

    /// A function's resources are written in terms of its callees', which would take exponential time without `known`.
    fn symbol(
        &self,
        name: &str,
        other: &dyn Fn(&str) -> Option<i64>,
        known: &std::cell::RefCell<FxHashMap<String, Option<i64>>>,
        depth: usize,
    ) -> Option<i64> {
        let Some(text) = self.listing.assignments.get(name).filter(|_| depth < DEEPEST_ASSIGNMENT) else {
            return self.symbols.get(name).map(|&(address, _)| address as i64).or_else(|| other(name));
        };
        if let Some(value) = known.borrow().get(name) {
            return *value;
        }
        let value = evaluate(text, &|name| self.symbol(name, other, known, depth + 1));
        known.borrow_mut().insert(name.into(), value);
        value
    }

    /// The value of an operand of this instruction. The relocations are those of AMDGPUUsage.
    pub fn operand(&self, text: &str, instruction: usize, other: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        let Some((name, rest)) = text.split_once('@') else { return self.evaluate(text, other) };
        let (kind, addend) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
        let (kind, half) = kind.split_once('@').unwrap_or((kind, "lo"));
        let (addend, literal) = (self.evaluate(&format!("0{addend}"), other)?, self.addresses[instruction] as i64 + 4);
        let value = match kind {
            "abs32" => self.evaluate(name, other)?,
            "rel32" => self.evaluate(name, other)?.wrapping_sub(literal),
            "gotpcrel32" | "gotpcrel" => self.table_entry(name.trim_matches('"'))? as i64 - literal,
            _ => return None,
        };
        Some(value.wrapping_add(addend) >> if half == "hi" { 32 } else { 0 } & 0xffff_ffff)
    }
}
