//! Functions by the names that their authors gave them.

use std::collections::HashMap;

use cpp_demangle::{DemangleOptions, Symbol};

/// The parts of a C++ name, as in `ns::scale`, `<float, 4>` and `(float*, int)`.
struct Demangled {
    base: String,
    template_arguments: Vec<String>,
    /// All of it, but for the return type.
    whole: String,
}

impl Demangled {
    fn of(name: &str) -> Option<Self> {
        if !name.starts_with("_Z") {
            return None;
        }
        let symbol = Symbol::new(name).ok()?;
        let whole = symbol.demangle_with_options(&DemangleOptions::new().no_return_type()).ok()?;
        let short = symbol.demangle_with_options(&DemangleOptions::new().no_return_type().no_params()).ok()?;
        let (base, template_arguments) = split_template(&short).unwrap_or((&short, Vec::new()));
        Some(Self { base: base.into(), template_arguments, whole })
    }

    /// A template's arguments tell its instances apart, and a plain function's parameters its overloads.
    fn readable(&self) -> String {
        if self.template_arguments.is_empty() {
            self.whole.clone()
        } else {
            format!("{}<{}>", self.base, self.template_arguments.join(", "))
        }
    }
}

/// The name before the final list of template arguments, and those.
fn split_template(name: &str) -> Option<(&str, Vec<String>)> {
    let inner = name.strip_suffix('>')?;
    let mut arguments = Vec::new();
    let mut end = inner.len();
    let mut depth = 0;
    for (position, character) in inner.char_indices().rev() {
        match (character, depth) {
            (',' | '<', 0) => {
                arguments.insert(0, inner[position + 1..end].trim().to_owned());
                end = position;
                if character == '<' {
                    return Some((&inner[..position], arguments));
                }
            }
            ('>' | ')', _) => depth += 1,
            ('<' | '(', _) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// `@kernel`, or a C++ name demangled.
pub fn readable(name: &str) -> String {
    Demangled::of(name).map_or_else(|| format!("@{name}"), |demangled| demangled.readable())
}

/// For a narrow pane: each readable name, without the template arguments that all instances of its template share.
pub fn brief<'a>(names: impl IntoIterator<Item = &'a str>) -> HashMap<String, String> {
    let mut templates: HashMap<_, Vec<_>> = HashMap::new();
    for (name, demangled) in names.into_iter().filter_map(|name| Some((name, Demangled::of(name)?))) {
        templates
            .entry((demangled.base, demangled.template_arguments.len()))
            .or_default()
            .push((name, demangled.template_arguments));
    }
    let mut briefs = HashMap::new();
    for ((base, count), instances) in templates {
        let varies = |position: usize| instances.iter().any(|(_, own)| own[position] != instances[0].1[position]);
        let is_kept: Vec<_> = (0..count).map(varies).collect();
        if !is_kept.contains(&true) {
            continue;
        }
        for (name, arguments) in &instances {
            let shown = arguments.iter().zip(&is_kept).map(|(argument, &is_kept)| if is_kept { argument } else { "…" });
            let mut shown: Vec<_> = shown.collect();
            shown.dedup_by(|one, other| *one == "…" && *other == "…");
            briefs.insert(name.to_string(), format!("{base}<{}>", shown.join(",")));
        }
    }
    briefs
}

/// The positions of the kernels that `wanted` names: by their symbol, or demangled with as much as the user cares to give.
/// An error ends the sentence "The module has …".
pub fn select(kernels: &[&str], wanted: &str) -> Result<Vec<usize>, String> {
    let wanted = wanted.strip_prefix('@').unwrap_or(wanted);
    if let Some(position) = kernels.iter().position(|&name| name == wanted) {
        return Ok(vec![position]);
    }
    let unspaced = |text: &str| text.split_whitespace().collect::<String>();
    let typed = unspaced(wanted.strip_prefix("void ").unwrap_or(wanted));
    let is_named = |position: &usize| {
        let Some(demangled) = Demangled::of(kernels[*position]) else { return false };
        let spellings = [demangled.readable(), demangled.whole, demangled.base].map(|each| unspaced(&each));
        // The namespaces may be left out.
        spellings
            .iter()
            .filter_map(|each| each.strip_suffix(&typed))
            .any(|rest| rest.is_empty() || rest.ends_with("::"))
    };
    let found: Vec<_> = (0..kernels.len()).filter(is_named).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let spellings = kernels.iter().flat_map(|&name| [name.into(), readable(name)]);
    Err(match spellings.min_by_key(|name: &String| strsim::damerau_levenshtein(name, wanted)) {
        Some(nearest) => format!("no kernel {wanted}: the nearest is {}", nearest.trim_start_matches('@')),
        None => format!("no kernel {wanted}, nor any other"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `ns::scale<float, 4, true>`, `ns::scale<_Float16, 4, true>`, `add(float*)` and a C name.
    const KERNELS: [&str; 4] =
        ["_ZN2ns5scaleIfLi4ELb1EEEvPT_", "_ZN2ns5scaleIDF16_Li4ELb1EEEvPT_", "_Z3addPf", "plain"];

    #[test]
    fn names_keep_what_tells_them_apart() {
        let expected = ["ns::scale<float, 4, true>", "ns::scale<_Float16, 4, true>", "add(float*)", "@plain"];
        assert_eq!(KERNELS.map(readable), expected);
        let briefs = brief(KERNELS);
        assert_eq!([&briefs[KERNELS[0]], &briefs[KERNELS[1]]], ["ns::scale<float,…>", "ns::scale<_Float16,…>"]);
    }

    #[test]
    fn a_kernel_is_picked_by_any_of_its_spellings() {
        for (wanted, positions) in [
            ("@plain", vec![3]),
            ("_Z3addPf", vec![2]),
            ("add", vec![2]),
            ("scale", vec![0, 1]),
            ("ns::scale<float,4,true>", vec![0]),
            ("void ns::scale<_Float16, 4, true>(_Float16*)", vec![1]),
        ] {
            assert_eq!(select(&KERNELS, wanted), Ok(positions), "{wanted}");
        }
        assert!(select(&KERNELS, "scale<float, 8, true>").unwrap_err().ends_with("ns::scale<float, 4, true>"));
    }
}
