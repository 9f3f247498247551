//! Gives an intrinsic's calls and its declaration the operands that the linked LLVM expects. LLVM itself then mends the
//! types in the intrinsic's name.

use super::is_overload_of;
use super::table::{CHANGED_INTRINSICS, Operands};
use super::text::{Edits, Token, Tokens};

/// `rest` follows the callee. `assignment` is where the call's `%name =` begins, and absent for a declaration.
pub(super) fn downgrade(callee: Token, assignment: Option<usize>, rest: &Tokens, edits: &mut Edits) {
    let Some((_, change)) = CHANGED_INTRINSICS.iter().find(|(base, _)| is_overload_of(&callee.text[1..], base)) else {
        return;
    };
    let Some(operands) = rest.clone().parenthesized() else { return };
    match *change {
        // A name without the third type is of a release up to 20, whose i32 LLVM upgrades itself.
        Operands::Narrowed(position) => {
            if let Some(operand) = operands.get(position).filter(|operand| is_overloaded_on(callee, operand)) {
                widen(operand, assignment, edits);
            }
        }
        Operands::Removed { count, positions } if operands.len() == count => {
            let restored = if assignment.is_some() { "i1 false, " } else { "i1, " };
            for (earlier, position) in positions.iter().enumerate() {
                if let Some(first) = operands[position - earlier].first() {
                    edits.insert(first.start, restored);
                }
            }
        }
        Operands::Added { count, position } if operands.len() == count => {
            if let (Some(added), Some(next)) = (operands[position].first(), operands[position + 1].first()) {
                edits.replace(added.start..next.start, "");
            }
        }
        Operands::Removed { .. } | Operands::Added { .. } => {}
    }
}

fn is_overloaded_on(callee: Token, operand: &[Token]) -> bool {
    let last_type = callee.text.rsplit(|&byte| byte == b'.').next();
    operand.first().is_some_and(|ty| Some(ty.text) == last_type)
}

/// The operand's attributes are dropped, since a `range` names the type.
fn widen(operand: &[Token], assignment: Option<usize>, edits: &mut Edits) -> Option<()> {
    let ty = operand.first()?;
    let value = operand.last()?;
    let bits: u32 = ty.as_str().strip_prefix('i')?.parse().ok().filter(|bits| (1..64).contains(bits))?;
    let widened = match (assignment, value.as_str().parse::<i64>()) {
        (None, _) => "i64".to_owned(),
        (Some(_), Ok(constant)) => format!("i64 {}", constant as u64 & ((1 << bits) - 1)),
        (Some(start), Err(_)) => {
            let name = format!("%widened.{start}");
            edits.insert(start, format!("{name} = zext i{bits} {} to i64 ", value.as_str()));
            format!("i64 {name}")
        }
    };
    edits.replace(ty.start..value.end(), widened);
    Some(())
}
