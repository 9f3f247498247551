//! The global variables that the host can set before a launch.

use gcndbg_passes::Name;
use gcndbg_passes::ir::{Global, Module, Type, Value};

use crate::layout::{self, LOCAL};

/// How far an external array of no stated length may grow.
const MOST_UNSIZED_BYTES: u64 = 1 << 20;

/// A variable that is `externally_initialized`, or that the module only declares.
#[derive(Debug, Clone)]
pub struct HostVariable {
    pub name: Name,
    pub ty: Type,
    /// The most bytes that it can have.
    pub capacity: u64,
    pub initializer: Initializer,
}

/// What a variable holds if the host leaves it alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Initializer {
    /// Zeros, or nothing defined.
    Blank,
    Numbers,
    /// It holds an address, which only the loader knows.
    Addresses,
}

pub(super) fn of_host(module: &Module) -> Vec<HostVariable> {
    let is_hosts = |global: &&Global| {
        let is_set_outside = global.externally_initialized || global.initializer.is_none();
        is_set_outside && !global.internal && global.address_space != LOCAL
    };
    module.globals.iter().filter(is_hosts).map(HostVariable::new).collect()
}

impl HostVariable {
    fn new(global: &Global) -> Self {
        let size = layout::size(&global.value_type);
        Self {
            name: global.name.clone(),
            ty: global.value_type.clone(),
            capacity: if size == 0 && global.initializer.is_none() { MOST_UNSIZED_BYTES } else { size },
            initializer: match &global.initializer {
                None | Some(Value::Zero(_) | Value::Undef(_) | Value::Poison(_)) => Initializer::Blank,
                Some(Value::Bits(_, words)) if words.iter().all(|&word| word == 0) => Initializer::Blank,
                Some(value) if has_address(value) => Initializer::Addresses,
                Some(_) => Initializer::Numbers,
            },
        }
    }
}

fn has_address(value: &Value) -> bool {
    match value {
        Value::Global(_) | Value::Expression(_) => true,
        Value::Aggregate(_, elements) => elements.iter().any(has_address),
        _ => false,
    }
}
