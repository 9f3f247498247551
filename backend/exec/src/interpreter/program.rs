//! A module, ready to run: where its variables and functions lie, and each function's code.

use std::sync::{Arc, OnceLock};

use gcndbg_isa::{CODE_BASE, DATA_BASE, Subtarget};
use gcndbg_passes::ir::{Block, Function, Global, Instruction, Opcode, Type, Unit, Value};
use gcndbg_passes::{Name, names};
use rustc_hash::FxHashMap;

use super::code::{Code, Site};
use super::lower::lower;
use super::read::atomics::Atomicity;
use crate::layout::{self, LOCAL, PRIVATE};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE, WorkItem};
use crate::runtime::launch::Buffer;
use crate::runtime::ordering::SyncScope;

/// The first address of an object in LDS or on the stack, and the least gap after each. The gap is no power of two, so that
/// a wild index does not land in a neighbour.
pub const FIRST_SMALL_ADDRESS: u64 = 0x10_0000;
pub const SMALL_GAP: u64 = 0x4_3300;
const LARGE_GAP: u64 = 0x1234_5600;
const FUNCTION_SIZE: u64 = 256;

pub struct Program {
    pub unit: Arc<Unit>,
    pub subtarget: Subtarget,
    /// The variables and the functions. Each address is in its own address space.
    symbols: FxHashMap<Name, Symbol>,
    pub variables: Vec<Variable>,
    /// The start of dynamic LDS, which follows all variables.
    pub dynamic_lds: u64,
    /// Whose values a run keeps. It must be set before the first run.
    pub watched: Option<Watched>,
    /// Whether it has an atomic that bears on other waves, or a fence that bears on other workgroups.
    pub has_orderings: bool,
    /// For each function, the site of its first instruction.
    first_sites: Vec<u32>,
    /// For each function that has been called, its lowered code.
    code: Vec<OnceLock<Code>>,
}

#[derive(Clone, Copy)]
pub enum Watched {
    /// It gets a [trace](crate::trace).
    Item(WorkItem),
    /// The one with this number gets a [ledger](super::ledger).
    Workgroup(u32),
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub address: u64,
    pub space: u32,
    pub function: Option<usize>,
}

pub struct Variable {
    /// Its position among the module's globals.
    pub index: usize,
    /// Its address in the flat address space.
    pub address: u64,
    /// What it starts with, or `None` if that is undefined. An error names what is not modelled.
    pub contents: Result<Option<Buffer>, String>,
}

impl Program {
    pub fn new(unit: Arc<Unit>, subtarget: Subtarget) -> Self {
        let module = &unit.module;
        let mut symbols = FxHashMap::default();
        let mut variables = Vec::new();
        let mut next_local = FIRST_SMALL_ADDRESS;
        let mut next_global = DATA_BASE;
        let (dynamic, fixed): (Vec<_>, Vec<_>) =
            module.globals.iter().enumerate().partition(|(_, global)| is_dynamic_lds(global));
        for (index, global) in fixed {
            let (next, gap) = if global.address_space == LOCAL {
                (&mut next_local, SMALL_GAP)
            } else {
                (&mut next_global, LARGE_GAP)
            };
            let address = next.next_multiple_of(u64::from(global.align).max(256));
            *next = address + layout::size(&global.value_type) + gap;
            symbols.insert(global.name.clone(), Symbol { address, space: global.address_space, function: None });
            variables.push(Variable { index, address: flat(address, global.address_space), contents: Ok(None) });
        }
        let dynamic_lds = next_local.next_multiple_of(1 << 16);
        for (_, global) in dynamic {
            symbols.insert(global.name.clone(), Symbol { address: dynamic_lds, space: LOCAL, function: None });
        }
        let mut first_sites = Vec::new();
        let mut sites = 0;
        for (index, function) in module.functions.iter().enumerate() {
            let address = CODE_BASE + index as u64 * FUNCTION_SIZE;
            symbols.insert(function.name.clone(), Symbol { address, space: layout::FLAT, function: Some(index) });
            first_sites.push(sites);
            sites += function.instructions().count() as u32;
        }
        let code = module.functions.iter().map(|_| OnceLock::new()).collect();
        let has_orderings = module.functions.iter().flat_map(Function::instructions).any(makes_demands);
        let mut program = Self {
            unit,
            subtarget,
            symbols,
            variables: Vec::new(),
            dynamic_lds,
            watched: None,
            has_orderings,
            first_sites,
            code,
        };
        for variable in &mut variables {
            variable.contents = program.contents(&program.unit.module.globals[variable.index]);
        }
        program.variables = variables;
        program
    }

    pub fn symbol(&self, name: &str) -> Result<Symbol, String> {
        self.symbols.get(name).copied().ok_or_else(|| format!("the symbol @{name}"))
    }

    pub fn function(&self, index: usize) -> &Function {
        &self.unit.module.functions[index]
    }

    pub fn function_at(&self, address: u64) -> Option<usize> {
        let offset = address.checked_sub(CODE_BASE).filter(|offset| offset.is_multiple_of(FUNCTION_SIZE))?;
        Some((offset / FUNCTION_SIZE) as usize).filter(|&index| index < self.code.len())
    }

    pub fn code(&self, function: usize) -> &Code {
        self.code[function].get_or_init(|| lower(self, function))
    }

    /// Each dword of the constants in the functions that have been called.
    pub fn constants(&self) -> impl Iterator<Item = u32> {
        let constants = self.code.iter().filter_map(OnceLock::get).flat_map(|code| &code.constants);
        constants.flat_map(|constant| [constant.lanes[0] as u32, (constant.lanes[0] >> 32) as u32])
    }

    pub fn site(&self, function: usize, instruction: usize) -> Site {
        Site(self.first_sites[function] + instruction as u32)
    }

    pub fn instruction(&self, site: Site) -> (&Function, &Instruction) {
        let index = self.first_sites.partition_point(|&first| first <= site.0) - 1;
        let function = self.function(index);
        let instruction = function.instructions().nth((site.0 - self.first_sites[index]) as usize);
        (function, instruction.expect("a site is an instruction's"))
    }

    /// The block that an instruction is in.
    pub fn block(&self, site: Site) -> (&Function, &Block) {
        let (function, instruction) = self.instruction(site);
        let holds = |block: &&Block| block.instructions.as_ptr_range().contains(&std::ptr::from_ref(instruction));
        (function, function.blocks.iter().find(holds).expect("an instruction is in a block"))
    }

    /// As in "%loop in @scale", for the block that has this site.
    pub fn describe_block(&self, site: Site) -> String {
        match self.block(site) {
            (_, block) if block.name.is_empty() => format!("that has {}", self.describe(site)),
            (function, block) => format!("%{} in {}", block.name, names::readable(&function.name)),
        }
    }

    /// As in "`%byte = load` in @scale".
    pub fn describe(&self, site: Site) -> String {
        let (function, instruction) = self.instruction(site);
        let name = |value: &Value| match value {
            Value::Instruction(index) => {
                function.instructions().nth(*index as usize)?.origin.as_ref().map(Name::to_string)
            }
            Value::Argument(index) => Some(format!("argument {index}")),
            Value::Global(name) => Some(format!("@{name}")),
            _ => None,
        };
        let object = match (instruction.opcode, instruction.operands.last().and_then(name)) {
            (Opcode::Call, Some(callee)) => format!(" {callee}"),
            (Opcode::Store, Some(pointer)) => format!(" to {pointer}"),
            _ => String::new(),
        };
        match instruction.origin.as_deref().unwrap_or_default() {
            result if result.starts_with('%') => {
                format!("`{result} = {}{object}` in @{}", instruction.opcode, function.name)
            }
            place => format!("`{}{object}` ({place}) in @{}", instruction.opcode, function.name),
        }
    }

    /// The function that a direct call calls, with its position in the module.
    pub fn callee(&self, call: &Instruction) -> Option<(usize, &Function)> {
        let (Opcode::Call, [.., Value::Global(name)]) = (call.opcode, &call.operands[..]) else { return None };
        self.symbol(name).ok()?.function.map(|index| (index, self.function(index)))
    }

    pub fn type_of(&self, function: &Function, results: &[&Instruction], value: &Value) -> Type {
        match value {
            Value::Argument(index) => function.parameters[*index as usize].clone(),
            Value::Instruction(index) => results[*index as usize].result.clone(),
            Value::Global(name) => Type::Pointer { address_space: self.symbol(name).map_or(0, |symbol| symbol.space) },
            Value::Bits(ty, _) | Value::Zero(ty) | Value::Undef(ty) | Value::Poison(ty) | Value::Aggregate(ty, _) => {
                ty.clone()
            }
            Value::Expression(expression) => expression.result.clone(),
            Value::Block(_) | Value::Other(_) => Type::Void,
        }
    }
}

fn is_dynamic_lds(global: &Global) -> bool {
    global.address_space == LOCAL && layout::size(&global.value_type) == 0
}

/// A pointer as the flat address space has it.
#[inline]
pub fn flat(address: u64, space: u32) -> u64 {
    match space {
        LOCAL => SHARED_APERTURE | address,
        PRIVATE => PRIVATE_APERTURE | address,
        _ => address,
    }
}

fn makes_demands(instruction: &Instruction) -> bool {
    let is_wide = |atomicity: Atomicity| instruction.opcode != Opcode::Fence || atomicity.scope > SyncScope::Workgroup;
    Atomicity::of(&instruction.detail).is_some_and(is_wide)
}
