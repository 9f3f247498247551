//! Reads what the IR says in text beside its instructions: attributes, metadata, the triple and lists of features.
//!
//! An attribute arrives as LLVM prints it. One with a keyword looks like `align 4` or `range(i32 0, 8)`, and a string
//! attribute like `"denormal-fp-math"="preserve-sign,ieee"`. A value that cannot be read counts as absent.

use gcndbg_passes::ir::{Metadata, Value};

use super::kernel::Abi;

/// What a function says of denormals in one class of floats.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DenormalMode {
    pub outputs: Denormals,
    pub inputs: Denormals,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Denormals {
    /// They are kept.
    #[default]
    Ieee,
    /// The MODE register decides.
    Dynamic,
    /// They become a zero of their own sign: `preserve-sign`.
    Flushed,
    /// They become +0, which no MODE does.
    PositiveZero,
}

impl DenormalMode {
    pub const IEEE: Self = Self { outputs: Denormals::Ieee, inputs: Denormals::Ieee };
}

/// The mode that the attribute `name` gives. One that is absent falls back on `denormal-fp-math`, and then on IEEE.
pub fn denormal_mode(attributes: &[String], name: &str) -> DenormalMode {
    let Some(value) = string_value(attributes, name).or(string_value(attributes, "denormal-fp-math")) else {
        return DenormalMode::IEEE;
    };
    let read = |word| match word {
        "ieee" => Denormals::Ieee,
        "dynamic" => Denormals::Dynamic,
        "positive-zero" => Denormals::PositiveZero,
        _ => Denormals::Flushed,
    };
    let (outputs, inputs) = value.split_once(',').unwrap_or((value, value));
    DenormalMode { outputs: read(outputs), inputs: read(inputs) }
}

/// The value of `"name"="true"` or `"name"="false"`.
pub fn boolean(attributes: &[String], name: &str) -> Option<bool> {
    string_value(attributes, name)?.parse().ok()
}

/// Whether a string attribute is there with any value but `"false"`, or with none.
pub fn is_set(attributes: &[String], name: &str) -> bool {
    string_value(attributes, name).is_some_and(|value| value != "false")
}

/// The numbers in `"name"="1,256"`.
pub fn numbers(attributes: &[String], name: &str) -> Vec<u32> {
    let list = string_value(attributes, name).unwrap_or_default();
    list.split(',').filter_map(|number| number.trim().parse().ok()).collect()
}

/// The bytes in `align 4`.
pub fn align(attributes: &[String]) -> Option<u64> {
    keyword_argument(attributes, "align")?.parse().ok()
}

/// The first value of `range(i32 0, 8)`, and the one past its last.
pub fn range(attributes: &[String]) -> Option<[u64; 2]> {
    let (_type, bounds) = keyword_argument(attributes, "range")?.split_once(' ')?;
    let (first, end) = bounds.split_once(", ")?;
    let read = |bound: &str| bound.parse::<i128>().ok().map(|bound| bound as u64);
    Some([read(first)?, read(end)?])
}

/// Whether `nofpclass(nan inf)` lists this word.
pub fn excludes_fp_class(attributes: &[String], class: &str) -> bool {
    keyword_argument(attributes, "nofpclass").is_some_and(|classes| classes.split(' ').any(|each| each == class))
}

pub fn is_byval(attributes: &[String]) -> bool {
    has_keyword(attributes, "byval")
}

/// Whether an attribute such as `inreg` or `byval(i32)` is there, with an argument or without.
pub fn has_keyword(attributes: &[String], keyword: &str) -> bool {
    attributes.iter().any(|each| each == keyword) || keyword_argument(attributes, keyword).is_some()
}

/// The bytes in `dereferenceable(16)` or `dereferenceable_or_null(16)`.
pub fn dereferenceable(attributes: &[String]) -> Option<u64> {
    let stated = ["dereferenceable", "dereferenceable_or_null"].map(|keyword| keyword_argument(attributes, keyword));
    stated.into_iter().filter_map(|bytes| bytes?.parse().ok()).max()
}

/// Whether `"target-features"` turns this feature off, as `-sramecc` does.
pub fn disables_feature(attributes: &[String], feature: &str) -> bool {
    let features = string_value(attributes, "target-features").unwrap_or_default();
    features.split(',').any(|each| each.strip_prefix('-') == Some(feature))
}

/// Whether a list of features with commas between them, and no signs, has this one.
pub fn lists_feature(features: &str, feature: &str) -> bool {
    features.split(',').any(|each| each == feature)
}

/// The ABI that a triple's OS stands for. A triple may leave out its vendor, so the OS has no fixed position.
pub fn abi(triple: &str) -> Abi {
    let of_os = |component| match component {
        "amdhsa" => Some(Abi::Hsa),
        "mesa3d" => Some(Abi::Mesa),
        "amdpal" => Some(Abi::Pal),
        _ => None,
    };
    triple.split('-').find_map(of_os).unwrap_or(Abi::Bare)
}

/// The constant operands of the metadata attachment `!kind`.
pub fn attached<'a>(metadata: &'a Metadata, kind: &str) -> Option<&'a [Value]> {
    metadata.iter().find(|(name, _)| name == kind).map(|(_, operands)| operands.as_slice())
}

/// The low 64 bits of a scalar constant.
pub fn constant(value: &Value) -> Option<u64> {
    match value {
        Value::Bits(_, words) => words.first().copied(),
        Value::Zero(_) => Some(0),
        _ => None,
    }
}

/// The value of `"name"="value"`, which is empty for a bare `"name"`.
fn string_value<'a>(attributes: &'a [String], name: &str) -> Option<&'a str> {
    let rest = attributes.iter().find_map(|each| each.strip_prefix('"')?.strip_prefix(name)?.strip_prefix('"'))?;
    Some(rest.trim_start_matches('=').trim_matches('"'))
}

/// What follows the keyword in `align 4` or `range(i32 0, 8)`, without the parentheses.
fn keyword_argument<'a>(attributes: &'a [String], keyword: &str) -> Option<&'a str> {
    let rest = attributes.iter().find_map(|each| each.strip_prefix(keyword)?.strip_prefix([' ', '(']))?;
    Some(rest.trim_end_matches(')'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keyword_attributes_are_read() {
        let given = ["alignstack(8)", "align 16", "range(i32 -1, 8)", "nofpclass(nan ninf)"].map(String::from);
        assert_eq!(align(&given), Some(16));
        assert_eq!(range(&given), Some([u64::MAX, 8]));
        assert!(excludes_fp_class(&given, "ninf"));
        assert!(!excludes_fp_class(&given, "inf"));
        assert!(!is_byval(&given));
    }

    #[test]
    fn the_denormal_mode_of_f32_falls_back_on_the_general_one() {
        let general = [r#""denormal-fp-math"="preserve-sign,dynamic""#.to_owned()];
        let expected = DenormalMode { outputs: Denormals::Flushed, inputs: Denormals::Dynamic };
        assert_eq!(denormal_mode(&general, "denormal-fp-math-f32"), expected);
        let only_f32 = [r#""denormal-fp-math-f32"="preserve-sign""#.to_owned()];
        assert_eq!(denormal_mode(&only_f32, "denormal-fp-math"), DenormalMode::IEEE);
    }

    #[test]
    fn the_os_gives_the_abi() {
        assert_eq!(abi("amdgcn-amd-amdhsa"), Abi::Hsa);
        assert_eq!(abi("amdgcn--amdpal"), Abi::Pal);
        assert_eq!(abi("amdgcn-mesa-mesa3d"), Abi::Mesa);
        assert_eq!(abi("amdgcn-mesa-"), Abi::Bare);
    }
}
