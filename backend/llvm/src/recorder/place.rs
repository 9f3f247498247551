//! The parts of a step's id. An id holds no character that a shell would act on.

use std::fmt::Write;

use gcndbg_passes::Name;

/// Appends a name from the module or from LLVM. Any byte that could be misread becomes `=` and two hex digits.
pub fn push_escaped(place: &mut Name, name: &str) {
    for byte in name.bytes() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'_' | b'-' | b'%' => place.push(byte.into()),
            _ => drop(write!(place, "={byte:02x}")),
        }
    }
}

/// Tells apart the things that would have the same place. `earlier` of them come before this one.
pub fn push_occurrence(place: &mut Name, earlier: u32) {
    if earlier > 0 {
        let _ = write!(place, ":{}", earlier + 1);
    }
}

/// The place of a rewrite: `or@%sum:2+1` is the second rewrite of the second `or` that stems from `%sum`.
pub fn of_rewrite(opcode: &str, origin: Option<&str>, earlier_nodes: u32, earlier_rewrites: u32) -> Name {
    let mut place = Name::default();
    push_escaped(&mut place, opcode.rsplit("::").next().unwrap_or(opcode));
    if let Some(origin) = origin {
        place.push('@');
        push_escaped(&mut place, origin);
    }
    push_occurrence(&mut place, earlier_nodes);
    if earlier_rewrites > 0 {
        let _ = write!(place, "+{earlier_rewrites}");
    }
    place
}

/// `@kernel/licm@%loop`, or `module/opt.globaldce` in the middle end.
pub fn of_pass(function: Option<&str>, name: &str, middle_end: bool, unit: &str) -> Name {
    let mut place = Name::from(if function.is_some() { "@" } else { "module" });
    push_escaped(&mut place, function.unwrap_or_default());
    place += if middle_end { "/opt." } else { "/" };
    push_escaped(&mut place, name);
    if !unit.is_empty() {
        place.push('@');
        push_escaped(&mut place, unit);
    }
    place
}

/// For a pass that is not registered, or whose name llc does not print.
pub fn name_from_title(title: &str) -> Name {
    let words = title.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_plain_words_whatever_the_names() {
        assert_eq!(of_rewrite("or", Some("%sum"), 0, 0), "or@%sum");
        assert_eq!(of_rewrite("AMDGPUISD::BFE_U32", None, 1, 1), "BFE_U32:2+1");
        assert_eq!(of_rewrite("add", Some("%a/b $é"), 0, 0), "add@%a=2fb=20=24=c3=a9");
    }
}
