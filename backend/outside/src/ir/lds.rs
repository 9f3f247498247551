//! Where a module's variables lie in LDS, as far as its IR tells.

use std::collections::HashMap;
use std::sync::LazyLock;

use gcndbg_passes::Name;
use regex::Regex;

use crate::steps::Steps;
use crate::text;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?m)^(@(?:"[^"]*"|\S+)) = ((?:\w+ )*)addrspace\(3\) (?:global|constant) .*?(?:!absolute_symbol (!\d+).*)?$"#,
    )
    .expect("it is tested")
});

pub struct Variable<'a> {
    pub name: &'a str,
    /// As the IR refers to it.
    reference: &'a str,
    /// From LLVM 17 on, `amdgpu-lower-module-lds` states one for each variable that it makes.
    pub address: Option<u64>,
}

impl Variable<'_> {
    pub fn is_used_in(&self, function: &str) -> bool {
        let is_end = |rest: &str| !rest.starts_with(|next: char| next.is_alphanumeric() || "._$".contains(next));
        function.split(self.reference).skip(1).any(is_end)
    }
}

/// Dynamic LDS is among them only if it has an address.
pub fn variables(module: &str) -> Vec<Variable<'_>> {
    let mut all = Vec::new();
    for found in DEFINITION.captures_iter(module) {
        let address = found.get(3).and_then(|node| {
            let (_, range) = module.split_once(&format!("\n{} = !{{i32 ", node.as_str()))?;
            range.split(',').next()?.parse().ok()
        });
        if let Some(reference) = found.get(1).map(|reference| reference.as_str())
            && let Some((name, _)) = text::symbol(reference)
            && (address.is_some() || !found[2].contains("external"))
        {
            all.push(Variable { name, reference, address });
        }
    }
    all
}

/// The address of each variable in a function that is selected by the pass at this position. Selection places those that
/// have none in an order of its own, so only a function's sole variable is known, to be at 0.
pub fn addresses(steps: &Steps, function: &str, position: usize) -> Result<HashMap<Name, Option<u64>>, String> {
    let Some((_, module)) = super::last_module(steps, position)? else { return Ok(HashMap::new()) };
    let all = variables(&module);
    let has_unplaced = all.iter().any(|variable| variable.address.is_none());
    let ir = if has_unplaced { super::function(steps, function, position).text } else { String::new() };
    let is_alone = all.iter().filter(|variable| variable.is_used_in(&ir)).count() == 1;
    Ok(all.iter().map(|variable| (variable.name.into(), variable.address.or(is_alone.then_some(0)))).collect())
}
