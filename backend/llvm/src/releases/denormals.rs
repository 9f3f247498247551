//! LLVM 23 has `denormal_fpenv(preservesign|ieee, float: dynamic)` where LLVM 22 has
//! `"denormal-fp-math"="preserve-sign,ieee" "denormal-fp-math-f32"="dynamic,dynamic"`.
//!
//! In both, the mode for outputs comes first, one mode stands for both, and f32 falls back on the general setting.

use super::text::{Edits, Token, Tokens};

const GENERAL: &str = r#""denormal-fp-math""#;
const FOR_F32: &str = r#""denormal-fp-math-f32""#;
/// Each newer name with its older one.
const MODES: [(&str, &str); 4] =
    [("ieee", "ieee"), ("preservesign", "preserve-sign"), ("positivezero", "positive-zero"), ("dynamic", "dynamic")];

/// `rest` follows the keyword.
pub(super) fn downgrade(keyword: Token, rest: &mut Tokens, edits: &mut Edits) {
    let Some(settings) = rest.parenthesized() else { return };
    let older: Option<Vec<_>> = settings.iter().map(|setting| older_attribute(setting)).collect();
    if let Some(older) = older {
        edits.replace(keyword.start..rest.offset(), older.join(" "));
    }
}

fn older_attribute(setting: &[Token]) -> Option<String> {
    let (key, modes) = match setting {
        [ty, modes @ ..] if ty.is("float:") => (FOR_F32, modes),
        modes => (GENERAL, modes),
    };
    let (outputs, inputs) = match modes {
        [both] => (both, both),
        [outputs, bar, inputs] if bar.is("|") => (outputs, inputs),
        _ => return None,
    };
    let older = |mode: &Token| MODES.iter().find(|(newer, _)| mode.is(newer)).map(|(_, older)| older);
    Some(format!(r#"{key}="{},{}""#, older(outputs)?, older(inputs)?))
}

/// `line` holds one function's attributes.
pub(super) fn upgrade(line: &[Token], edits: &mut Edits) {
    if line.iter().any(|token| token.is("denormal_fpenv")) {
        return;
    }
    let mut ranges = Vec::new();
    let mut settings = Vec::new();
    for (key, prefix) in [(GENERAL, ""), (FOR_F32, "float: ")] {
        if let Some([key, _, value]) = line.windows(3).find(|tokens| tokens[0].is(key) && tokens[1].is("="))
            && let Some(modes) = newer_modes(value.as_str().trim_matches('"'))
        {
            ranges.push(key.start..value.end());
            settings.push(format!("{prefix}{modes}"));
        }
    }
    let mut attribute = format!("denormal_fpenv({})", settings.join(", "));
    for range in ranges {
        edits.replace(range, std::mem::take(&mut attribute));
    }
}

fn newer_modes(value: &str) -> Option<String> {
    let newer = |mode| MODES.iter().find(|(_, older)| *older == mode).map(|(newer, _)| *newer);
    Some(value.split(',').map(newer).collect::<Option<Vec<_>>>()?.join("|"))
}
