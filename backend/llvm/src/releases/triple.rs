//! From LLVM 23 on, the triple names the subtarget: `amdgpu9.42-amd-amdhsa` is `amdgcn-amd-amdhsa` for gfx942.

use super::text::{Edits, Tokens};

/// The subarchs whose subtarget is not just `gfx` and their digits.
const SUBARCHS: [(&str, &str); 10] = [
    ("9", "gfx9-generic"),
    ("9.4", "gfx9-4-generic"),
    ("10.1", "gfx10-1-generic"),
    ("10.3", "gfx10-3-generic"),
    ("11", "gfx11-generic"),
    ("11.7", "gfx11-7-generic"),
    ("12", "gfx12-generic"),
    ("12.5", "gfx12-5-generic"),
    ("12.50s", "gfx1250-strict"),
    ("13", "gfx13-generic"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewerTriple {
    /// As the linked LLVM spells it.
    pub older: String,
    pub cpu: Option<String>,
}

impl NewerTriple {
    /// Nothing for any other triple.
    pub fn parse(triple: &str) -> Option<Self> {
        let (arch, rest) = split(triple);
        let subarch = arch.strip_prefix("amdgpu")?;
        let listed = SUBARCHS.iter().find(|(own, _)| *own == subarch).map(|(_, cpu)| cpu.to_string());
        let spelled = subarch.split_once('.').map(|(major, minor)| format!("gfx{major}{minor}"));
        Some(Self { older: format!("amdgcn{rest}"), cpu: listed.or(spelled) })
    }
}

/// An amdgcn triple as a newer release spells it for this subtarget. Nothing for a subtarget's old name, such as `tahiti`.
pub fn triple_with_subarch(triple: &str, cpu: &str) -> Option<String> {
    let listed = SUBARCHS.iter().find(|(_, own)| *own == cpu).map(|(subarch, _)| subarch.to_string());
    let spelled = || {
        let digits = cpu.strip_prefix("gfx")?;
        let (major, minor) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        Some(format!("{major}.{minor}"))
    };
    Some(format!("amdgpu{}{}", listed.or_else(spelled)?, split(triple).1))
}

/// The architecture, and the rest with its dash.
fn split(triple: &str) -> (&str, &str) {
    triple.split_at(triple.find('-').unwrap_or(triple.len()))
}

/// `rest` follows `target triple`.
pub(super) fn downgrade(rest: &mut Tokens, edits: &mut Edits) -> Option<NewerTriple> {
    rest.take_if(b"=")?;
    let string = rest.next()?;
    let triple = NewerTriple::parse(string.as_str().trim_matches('"'))?;
    edits.replace(string.start..string.end(), format!("\"{}\"", triple.older));
    Some(triple)
}
