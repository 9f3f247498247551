//! Changes to a compilation that are wider than one step.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A named list of changes. It holds them and not only its name, so that a session means the same with another
/// catalogue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workaround {
    pub name: String,
    pub changes: Vec<Change>,
    /// The subtarget features without which it has no meaning.
    pub needs: Vec<String>,
    /// The one function that it is for. Without one, it is for all.
    pub function: Option<String>,
    /// Whether it must reach the middle end too. For source, that is clang's.
    #[serde(default)]
    pub acts_early: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Change {
    /// One of LLVM's flags.
    Flag(String),
    /// A subtarget feature with its sign, as `-mattr` takes it.
    Feature(String),
    /// Turns off every run of the pass.
    Pass(String),
    /// Turns off every combine whose rule has these functions in it.
    Rule(String),
    /// Keeps the combiners from every node or generic instruction with this opcode.
    Opcode(String),
    /// Edits the IR before the backend gets it.
    Rewrite(IrRewrite),
}

/// The edits to IR that a workaround can ask for. The built-in catalogue says what each is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IrRewrite {
    /// Takes `!range` off loads.
    StripRange,
    /// Takes `range` off calls, parameters and results.
    StripRangeAttributes,
    StripNoundef,
    StripWrapFlags,
    StripFastMath,
    MaskHalfBits,
    VolatileLds,
    HideLdsAddresses,
    RestoreRounding,
    SplitCompareExtensions,
}

const REWRITES: [(&str, IrRewrite); 10] = [
    ("strip-range", IrRewrite::StripRange),
    ("strip-range-attributes", IrRewrite::StripRangeAttributes),
    ("strip-noundef", IrRewrite::StripNoundef),
    ("strip-wrap-flags", IrRewrite::StripWrapFlags),
    ("strip-fast-math", IrRewrite::StripFastMath),
    ("mask-half-bits", IrRewrite::MaskHalfBits),
    ("volatile-lds", IrRewrite::VolatileLds),
    ("hide-lds-addresses", IrRewrite::HideLdsAddresses),
    ("restore-rounding", IrRewrite::RestoreRounding),
    ("split-compare-extensions", IrRewrite::SplitCompareExtensions),
];

impl IrRewrite {
    /// Whether it takes away something that LLVM may assume. That changes what the program means, so the judge holds
    /// the code to the rewritten IR.
    pub fn strips_a_promise(self) -> bool {
        matches!(
            self,
            Self::StripRange
                | Self::StripRangeAttributes
                | Self::StripNoundef
                | Self::StripWrapFlags
                | Self::StripFastMath
        )
    }
}

impl Workaround {
    /// A workaround of one change, which is named as that is spelled.
    pub fn of(change: Change, function: Option<&str>) -> Self {
        Self {
            name: change.to_string(),
            changes: vec![change],
            needs: Vec::new(),
            function: function.map(Into::into),
            acts_early: false,
        }
    }

    /// Whether it applies to this function. `None` stands for the whole module.
    pub fn covers(&self, function: Option<&str>) -> bool {
        self.function.is_none() || self.function.as_deref() == function
    }

    /// Whether it changes the IR, so that no flag of llc's can stand for it. A feature for one function is an
    /// attribute.
    pub fn edits_ir(&self) -> bool {
        let edits = |change: &Change| {
            matches!((change, &self.function), (Change::Rewrite(_), _) | (Change::Feature(_), Some(_)))
        };
        self.changes.iter().any(edits)
    }

    pub fn flags(&self) -> impl Iterator<Item = &String> {
        self.changes.iter().filter_map(|change| if let Change::Flag(flag) = change { Some(flag) } else { None })
    }

    pub fn features(&self) -> impl Iterator<Item = &String> {
        self.changes.iter().filter_map(|change| if let Change::Feature(name) = change { Some(name) } else { None })
    }
}

impl Change {
    /// Whether it turns off a combine with this rule, such as `visitOR › matchPERM`. Its own functions must stand there
    /// in a row.
    pub fn vetoes_rule(&self, rule: &str) -> bool {
        matches!(self, Self::Rule(own) if format!(" › {rule} › ").contains(&format!(" › {own} › ")))
    }

    pub fn vetoes_opcode(&self, opcode: &str) -> bool {
        matches!(self, Self::Opcode(own) if own.eq_ignore_ascii_case(crate::dag::short_opcode(opcode)))
    }
}

impl FromStr for Change {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.split_once(':').map_or((text, ""), |(kind, name)| (kind, name.trim()));
        Ok(match kind {
            _ if name.is_empty() => return Err(format!("{text} names nothing: write it as in pass:si-peephole-sdwa")),
            "flag" => Self::Flag(if name.starts_with('-') { name.into() } else { format!("-{name}") }),
            "feature" => Self::Feature(if name.starts_with(['+', '-']) { name.into() } else { format!("+{name}") }),
            "pass" => Self::Pass(name.into()),
            "rule" => Self::Rule(name.split(['›', '>']).map(str::trim).collect::<Vec<_>>().join(" › ")),
            "opcode" => Self::Opcode(crate::dag::short_opcode(name).into()),
            "rewrite" => match REWRITES.iter().find(|(own, _)| *own == name) {
                Some((_, rewrite)) => Self::Rewrite(*rewrite),
                None => {
                    return Err(format!(
                        "there is no rewrite {name}, only {}",
                        REWRITES.map(|(own, _)| own).join(", ")
                    ));
                }
            },
            _ => return Err(format!("{kind}: is none of flag:, feature:, pass:, rule:, opcode: and rewrite:")),
        })
    }
}

impl Display for Change {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Flag(flag) => write!(f, "flag:{flag}"),
            Self::Feature(feature) => write!(f, "feature:{feature}"),
            Self::Pass(pass) => write!(f, "pass:{pass}"),
            Self::Rule(rule) => write!(f, "rule:{rule}"),
            Self::Opcode(opcode) => write!(f, "opcode:{opcode}"),
            Self::Rewrite(rewrite) => write!(f, "rewrite:{}", REWRITES[*rewrite as usize].0),
        }
    }
}

impl Display for Workaround {
    /// As `--with` takes it.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.name)?;
        self.function.iter().try_for_each(|function| write!(f, "@{function}"))
    }
}

impl TryFrom<String> for Change {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Change> for String {
    fn from(change: Change) -> Self {
        change.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_matched_by_whole_functions_in_order() {
        let vetoes =
            |pattern: &str| format!("rule:{pattern}").parse::<Change>().unwrap().vetoes_rule("visitOR › matchPERM › f");
        assert_eq!(["matchPERM", "visitOR>matchPERM", "PERM", "visitOR › f"].map(vetoes), [true, true, false, false]);
    }

    #[test]
    fn each_rewrite_is_spelled_as_it_is_read() {
        for (name, rewrite) in REWRITES {
            assert_eq!(Change::Rewrite(rewrite).to_string(), format!("rewrite:{name}"));
        }
    }
}
