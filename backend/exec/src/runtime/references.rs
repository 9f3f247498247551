//! Which functions and variables refer to which: by a call, by an address, or in an initializer.

use gcndbg_passes::ir::{Function, Global, Module, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The graph of a module's symbols. Its nodes are the functions by their positions, and after them the variables.
pub struct References<'a> {
    module: &'a Module,
    edges: Vec<Vec<usize>>,
    /// The functions that something names other than as the callee of a call.
    address_taken: FxHashSet<usize>,
}

/// All that a function may use, directly or through others. That includes itself.
pub struct Reach<'a> {
    /// Each with its position in the module.
    pub functions: Vec<(usize, &'a Function)>,
    pub variables: Vec<&'a Global>,
}

impl<'a> References<'a> {
    pub fn of(module: &'a Module) -> Self {
        let names = module.functions.iter().map(|each| &each.name).chain(module.globals.iter().map(|each| &each.name));
        let nodes: FxHashMap<_, _> = names.map(|name| name.as_str()).zip(0..).collect();
        let mut references = Self { module, edges: Vec::new(), address_taken: FxHashSet::default() };
        for function in &module.functions {
            let mut callees = Vec::new();
            let mut others = Vec::new();
            for instruction in function.instructions() {
                for (position, operand) in instruction.operands.iter().enumerate() {
                    let is_callee = instruction.opcode == Opcode::Call && position + 1 == instruction.operands.len();
                    add_symbols(operand, &nodes, if is_callee { &mut callees } else { &mut others });
                }
            }
            references.add_node(callees, others);
        }
        for global in &module.globals {
            let mut named = Vec::new();
            global.initializer.iter().for_each(|value| add_symbols(value, &nodes, &mut named));
            references.add_node(Vec::new(), named);
        }
        references
    }

    /// `function` is a position in the module.
    pub fn reach(&self, function: usize) -> Reach<'a> {
        let mut reach = Reach { functions: Vec::new(), variables: Vec::new() };
        let mut seen = FxHashSet::from_iter([function]);
        let mut waiting = vec![function];
        while let Some(node) = waiting.pop() {
            match self.module.functions.get(node) {
                Some(function) => reach.functions.push((node, function)),
                None => reach.variables.push(&self.module.globals[node - self.module.functions.len()]),
            }
            waiting.extend(self.edges[node].iter().filter(|&&next| seen.insert(next)));
        }
        reach
    }

    pub fn is_address_taken(&self, function: usize) -> bool {
        self.address_taken.contains(&function)
    }

    fn add_node(&mut self, mut callees: Vec<usize>, others: Vec<usize>) {
        self.address_taken.extend(&others);
        callees.extend(others);
        callees.sort_unstable();
        callees.dedup();
        self.edges.push(callees);
    }
}

impl Reach<'_> {
    /// Whether it has the intrinsic of this whole name.
    pub fn has_intrinsic(&self, name: &str) -> bool {
        self.functions.iter().any(|(_, function)| function.intrinsic.as_deref() == Some(name))
    }
}

fn add_symbols(value: &Value, nodes: &FxHashMap<&str, usize>, found: &mut Vec<usize>) {
    match value {
        Value::Global(name) => found.extend(nodes.get(name.as_str())),
        Value::Aggregate(_, parts) => parts.iter().for_each(|part| add_symbols(part, nodes, found)),
        Value::Expression(expression) => expression.operands.iter().for_each(|part| add_symbols(part, nodes, found)),
        _ => {}
    }
}
