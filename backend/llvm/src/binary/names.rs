//! Tells, from a stack, which of LLVM's functions did something.

use gcndbg_passes::Name;
use rustc_hash::FxHashMap;

use crate::tap;

/// They run every rule, so a rule's name begins inside them.
const DRIVERS: [(&str, &str); 4] = [
    ("DAGCombiner", "combine"),
    ("SelectionDAG", "Combine"),
    ("SelectionDAGLegalize", "LegalizeOp"),
    ("Combiner", "combineMachineInstrs"),
];

/// They hand work on or commit it, and say nothing of what it is.
const PLUMBING: [&str; 15] = [
    "Run",
    "visit",
    "PerformDAGCombine",
    "LowerOperation",
    "CombineTo",
    "CommitTargetLoweringOpt",
    "ReplaceNode",
    "ReplaceNodeWithValue",
    "tryCombineAll",
    "executeMatchTable",
    "runCustomAction",
    "applyBuildFn",
    "applyBuildFnMO",
    "applyBuildFnNoErase",
    "eraseFromParent",
];

/// The beginnings of the names of `SelectionDAG`'s functions that make or edit a node on a rule's behalf.
const DAG_SERVICES: [&str; 6] =
    ["get", "ReplaceAllUses", "UpdateNodeOperands", "MorphNodeTo", "InsertNode", "FindNode"];

const MOST_STACK_FRAMES: usize = 12;

#[derive(Clone, PartialEq, Debug)]
enum Frame {
    Driver,
    /// Neither this frame nor those inside it are part of the rule.
    Service,
    Unnamed,
    Named(Name),
}

#[derive(Default)]
pub struct RuleNames {
    frames: FxHashMap<usize, Frame>,
}

impl RuleNames {
    fn frame(&mut self, return_address: usize) -> &Frame {
        self.frames
            .entry(return_address)
            .or_insert_with(|| function_at(return_address).map_or(Frame::Unnamed, classify))
    }

    /// Whether a stack need not be walked past this frame.
    pub fn is_driver(&mut self, return_address: usize) -> bool {
        *self.frame(return_address) == Frame::Driver
    }

    /// The functions between the driver and the change, as in `performOrCombine › matchPERM`.
    pub fn name(&mut self, return_addresses: &[usize]) -> Option<Name> {
        let mut inner_first: Vec<Name> = Vec::new();
        for &address in return_addresses {
            match self.frame(address) {
                Frame::Driver => break,
                Frame::Service => inner_first.clear(),
                Frame::Unnamed => {}
                Frame::Named(name) => {
                    // Recursion adds nothing.
                    inner_first.retain(|inner| inner != name);
                    inner_first.push(name.clone());
                }
            }
        }
        inner_first.into_iter().rev().reduce(|outer, inner| outer + " › " + &inner)
    }
}

/// LLVM's functions on the current stack, from the innermost to the pass.
pub fn stack() -> Vec<String> {
    let mut addresses = [std::ptr::null_mut(); 256];
    // SAFETY: The buffer has the length given. libc's unwinder is used here because it can cross a signal's frame.
    let depth = unsafe { libc::backtrace(addresses.as_mut_ptr(), addresses.len() as i32) };
    let mut functions: Vec<String> =
        (addresses[..depth as usize].iter().filter_map(|&address| function_at(address as usize)))
            .take_while(|function| !function.class.ends_with("PassManager") && function.class != "MachineFunctionPass")
            .skip_while(|function| function.name.starts_with("report") || function.name == "diagnose")
            .map(|Function { class, name }| if class.is_empty() { name } else { format!("{class}::{name}") })
            .collect();
    functions.dedup();
    functions.truncate(MOST_STACK_FRAMES);
    functions
}

struct Function {
    /// Without namespaces and template arguments. Empty for a free function.
    class: String,
    name: String,
}

/// The function of LLVM's that a return address is in. A lambda counts as the function that it is written in.
fn function_at(return_address: usize) -> Option<Function> {
    let tap::Demangled { context, name } = tap::demangle(super::symbol_at(return_address - 1)?);
    let (context, name) = enclosing_function(&context).unwrap_or((&context, &name));
    let scopes = || context.split('<').next().unwrap_or_default().split("::");
    let ours = context.starts_with("gcndbg") || matches!(scopes().next(), Some("std" | "rust"));
    let class = scopes().last().filter(|scope| !["llvm", "(anonymous namespace)"].contains(scope)).unwrap_or_default();
    (!ours && !name.is_empty()).then(|| Function { class: class.to_owned(), name: name.to_owned() })
}

/// The context and the name of `f` in `a::f(int) const::$_0`, also where that is an argument of a template.
fn enclosing_function(context: &str) -> Option<(&str, &str)> {
    let signature = &context[..context.find("::$_").or_else(|| context.find("::'lambda"))?];
    let mut depth = 0;
    let parameters = signature.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        character == '(' && depth == 0
    })?;
    let qualified = signature[..parameters].rsplit([' ', '<']).next()?;
    Some(qualified.rsplit_once("::").unwrap_or(("", qualified)))
}

fn classify(Function { class, name }: Function) -> Frame {
    if DRIVERS.contains(&(&class, &name)) {
        Frame::Driver
    } else if class.ends_with("MIRBuilder")
        || class == "MachineIRBuilder"
        || class == "SelectionDAG" && DAG_SERVICES.iter().any(|service| name.starts_with(service))
    {
        Frame::Service
    } else if PLUMBING.contains(&name.as_str()) {
        Frame::Unnamed
    } else {
        Frame::Named(name.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lambda_is_named_after_its_function() {
        let direct = "(anonymous namespace)::DAGCombiner::visitAND(llvm::SDNode*)::$_3";
        assert_eq!(enclosing_function(direct).map(|(_, name)| name), Some("visitAND"));
        let stored = "std::_Function_handler<void (llvm::MachineIRBuilder&), \
                      llvm::CombinerHelper::matchAndOrDisjointMask(llvm::MachineInstr&, \
                      std::function<void (llvm::MachineIRBuilder&)>&) const::$_0>";
        assert_eq!(enclosing_function(stored), Some(("llvm::CombinerHelper", "matchAndOrDisjointMask")));
        assert_eq!(enclosing_function("llvm::SITargetLowering"), None);
    }

    #[test]
    fn a_rule_is_what_lies_between_the_driver_and_the_service() {
        let inner_first = [
            ("", "foldInsideGetNode"),
            ("SelectionDAG", "getNode"),
            ("TargetLowering", "SimplifyDemandedBits"),
            ("TargetLowering", "SimplifyDemandedBits"),
            ("SITargetLowering", "performAndCombine"),
            ("SITargetLowering", "PerformDAGCombine"),
            ("DAGCombiner", "combine"),
            ("SelectionDAGISel", "CodeGenAndEmitDAG"),
        ];
        let frames = inner_first.map(|(class, name)| classify(Function { class: class.into(), name: name.into() }));
        let mut names = RuleNames { frames: frames.into_iter().enumerate().collect() };
        assert_eq!(names.name(&[0, 1, 2, 3, 4, 5, 6, 7]).unwrap(), "performAndCombine › SimplifyDemandedBits");
        assert_eq!(names.name(&[0, 1, 5, 6, 7]), None);
    }
}
