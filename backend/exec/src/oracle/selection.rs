//! Chooses what a check judges, so that no code of a module is passed over.
//!
//! That is each kernel, and then each function or shader that nothing judged so far can reach. Callers come before their
//! callees, since a callee is best judged on what its caller passes. A function that cannot be run covers none of its
//! callees, and neither does one that the compiler may drop. Nothing covers a function that may be inlined and is emitted
//! all the same, since its own code may then never run.

use gcndbg_passes::ir::{Function, Linkage, Unit};
use gcndbg_passes::names;
use rustc_hash::FxHashSet;

use super::Criteria;
use crate::runtime::attributes;
use crate::runtime::call::Call;
use crate::runtime::kernel::subtarget;
use crate::runtime::references::References;

/// Something that gets a judgement of its own.
pub struct Selected {
    /// Its position among the module's functions.
    pub index: usize,
    /// For what is no kernel: how to call it, or why that cannot be done.
    pub call: Option<Result<Call, String>>,
    /// Whether the user's launch is meant for it. It is not for a function that only stands beside the kernels.
    pub gets_launch: bool,
    /// Whether it needs no judgement if the compiler has made no code for it.
    pub may_be_dropped: bool,
}

struct Selector<'a> {
    unit: &'a Unit,
    references: References<'a>,
}

/// Fails if the criteria do not fit the module.
pub fn select(unit: &Unit, criteria: &Criteria) -> Result<Vec<Selected>, String> {
    let functions = &unit.module.functions;
    let selector = Selector { unit, references: References::of(&unit.module) };
    let kernels = selector.those(Function::is_kernel);
    let selected = match criteria.picked() {
        Some(wanted) => selector.named(&kernels, wanted)?.into_iter().map(|index| selector.one(index)).collect(),
        // Arguments pick the kernel that they are for.
        None if criteria.has_arguments() && !kernels.is_empty() => {
            kernels.iter().map(|&index| selector.one(index)).collect()
        }
        None => selector.all(&kernels),
    };
    match &selected[..] {
        [first, _, ..] if criteria.has_arguments() => Err(format!(
            "the launch's arguments are for one of {} {}: name it in the launch file, as in kernel = {:?}",
            selected.len(),
            if first.call.is_none() { "kernels" } else { "functions" },
            names::readable(&functions[first.index].name).trim_start_matches('@')
        )),
        _ => Ok(selected),
    }
}

impl Selector<'_> {
    /// The positions of the defined functions that pass a test.
    fn those(&self, test: impl Fn(&Function) -> bool) -> Vec<usize> {
        let functions = &self.unit.module.functions;
        (0..functions.len()).filter(|&index| !functions[index].blocks.is_empty() && test(&functions[index])).collect()
    }

    /// The kernels that have this name, or else the functions.
    fn named(&self, kernels: &[usize], wanted: &str) -> Result<Vec<usize>, String> {
        let among = |indexes: &[usize]| -> Result<Vec<usize>, String> {
            let all: Vec<_> = indexes.iter().map(|&index| self.unit.module.functions[index].name.as_str()).collect();
            Ok(names::select(&all, wanted)?.into_iter().map(|position| indexes[position]).collect())
        };
        among(kernels).or_else(|_| among(&self.those(|_| true))).map_err(|why| format!("the module has {why}"))
    }

    fn one(&self, index: usize) -> Selected {
        let function = &self.unit.module.functions[index];
        let call = || Call::new(self.unit, &self.references, index, &subtarget(self.unit, function)?);
        Selected { index, call: (!function.is_kernel()).then(call), gets_launch: true, may_be_dropped: false }
    }

    /// Whether its callers may run an inlined copy, while its own code is kept for callers elsewhere.
    fn may_be_bypassed(&self, function: &Function) -> bool {
        let has = |keyword| attributes::has_keyword(&function.attributes.function, keyword);
        let may_be_inlined = has("alwaysinline") || (self.unit.optimized && !has("noinline"));
        may_be_inlined && function.linkage == Linkage::Kept
    }

    fn all(&self, kernels: &[usize]) -> Vec<Selected> {
        let reach = |index| self.references.reach(index).functions;
        let covered_by = |index| {
            let called = reach(index).into_iter().filter(|(_, function)| !self.may_be_bypassed(function));
            called.map(|(reached, _)| reached)
        };
        let mut selected: Vec<_> = kernels.iter().map(|&index| self.one(index)).collect();
        let mut covered: FxHashSet<_> = kernels.iter().flat_map(|&index| covered_by(index)).collect();
        let mut others = self.those(|function| !function.is_kernel());
        others.retain(|index| !covered.contains(index));
        // A caller reaches more than its callee does, unless they call each other.
        others.sort_by_cached_key(|&index| std::cmp::Reverse(reach(index).len()));
        for index in others {
            if covered.contains(&index) {
                continue;
            }
            let may_be_dropped = self.unit.module.functions[index].linkage != Linkage::Kept;
            let function = Selected { gets_launch: kernels.is_empty(), may_be_dropped, ..self.one(index) };
            if matches!(function.call, Some(Ok(_))) && !may_be_dropped {
                covered.extend(covered_by(index));
            }
            selected.push(function);
        }
        selected[kernels.len()..].sort_by_key(|function| function.index);
        selected
    }
}
