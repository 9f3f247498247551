//! What one line of a listing defines and uses, for diffs and for blame's evidence.
//!
//! IR, machine IR and DAG notation write their results before an `=`. GCN does not, so a line of it is read as an
//! [`Inst`], whose row in the opcode table says which operands are written. An instruction that has no row defines nothing
//! here.

use gcndbg_isa::{Inst, MemoryOp, RegisterRange};

use crate::syntax::{self, Class, Token};

/// The fields hold positions among the line's tokens.
#[derive(Debug, Default)]
pub struct Statement {
    pub opcode: Option<usize>,
    /// The results that it names, or the label that it is.
    pub results: Vec<usize>,
    /// Machine IR's `implicit-def` operands.
    pub implicit_results: Vec<usize>,
    pub uses: Vec<usize>,
    /// Whether it writes memory. A DAG's `CopyToReg` counts too, since that is how a value leaves its block.
    pub is_store: bool,
}

impl Statement {
    pub fn read(tokens: &[Token]) -> Self {
        let names = (0..tokens.len()).filter(|&position| tokens[position].class == Class::Name);
        let mut statement =
            Self { opcode: tokens.iter().position(|token| token.class == Class::Opcode), ..Self::default() };
        let equals = syntax::assignment(tokens);
        if let (None, [label, next, ..]) = (equals, tokens)
            && label.start == 0
            && matches!(next.text, ":" | "(")
        {
            statement.results.push(0);
            return statement;
        }
        if equals.is_none()
            && let Some(inst) = gcn_instruction(tokens)
        {
            statement.read_gcn(&inst, tokens, names);
            return statement;
        }
        for position in names {
            let before = |distance: usize| position.checked_sub(distance).map_or("", |earlier| tokens[earlier].text);
            match equals {
                // A type in brackets, as in `%1:_(s32)`, is spelt like a register.
                Some(equals) if position < equals && before(1) == "(" => {}
                Some(equals) if position < equals => statement.results.push(position),
                _ if before(1) == "implicit-def" || (before(1) == "dead" && before(2) == "implicit-def") => {
                    statement.implicit_results.push(position)
                }
                _ => statement.uses.push(position),
            }
        }
        let has_store_operand = tokens.windows(2).any(|pair| pair[0].text == "store" && pair[1].text == "(");
        statement.is_store = has_store_operand
            || statement.opcode.is_some_and(|opcode| matches!(tokens[opcode].text, "store" | "CopyToReg"));
        statement
    }

    /// A register that is written is the first of its name on the line, since results come first.
    fn read_gcn(&mut self, inst: &Inst, tokens: &[Token], names: impl Iterator<Item = usize>) {
        let mut defs: Vec<_> = inst.defs().into_iter().map(|access| access.registers).collect();
        for position in names {
            let name = tokens[position].text;
            let registers = RegisterRange::read(name.split('.').next().unwrap_or(name));
            match defs.iter().position(|def| Some(*def) == registers) {
                Some(def) => {
                    defs.remove(def);
                    self.results.push(position);
                }
                None => self.uses.push(position),
            }
        }
        self.is_store = matches!(
            inst.memory_op(),
            Some((_, MemoryOp::Store(_) | MemoryOp::StoreD16(..) | MemoryOp::Store2(..) | MemoryOp::Atomic(..)))
        );
    }
}

fn gcn_instruction(tokens: &[Token]) -> Option<Inst> {
    let first = tokens.first().filter(|first| gcndbg_isa::Opcode::is_mnemonic(first.text))?;
    let mut text = String::new();
    for token in tokens.iter().take_while(|token| token.class != Class::Comment) {
        let gap = token.start - first.start - text.len();
        text.extend(std::iter::repeat_n(' ', gap));
        text += token.text;
    }
    Inst::read_for_any_subtarget(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As in `v0 vcc <- v1 v2`.
    fn roles(line: &str) -> String {
        let tokens = syntax::tokens(line);
        let statement = Statement::read(&tokens);
        let words =
            |positions: &[usize]| positions.iter().map(|&position| tokens[position].text).collect::<Vec<_>>().join(" ");
        let defs = words(&[statement.results, statement.implicit_results].concat());
        format!("{defs} <- {}{}", words(&statement.uses), if statement.is_store { ", stored" } else { "" })
    }

    #[test]
    fn each_notation_gives_its_defs_and_uses() {
        assert_eq!(roles("  v_add_co_u32_e32 v0, vcc, v0, v2"), "v0 vcc <- v0 v2");
        assert_eq!(roles("  v_writelane_b32 v1, s4, 0 ; spill"), "v1 <- s4");
        assert_eq!(roles("  v_cmpx_lt_u32_e32 v1, v2"), " <- v1 v2");
        assert_eq!(roles("  global_atomic_add v0, v1, v2, s[0:1] glc"), "v0 <- v1 v2 s[0:1], stored");
        assert_eq!(roles("  ds_write_b32 v0, v1"), " <- v0 v1, stored");
        assert_eq!(roles("  %3 = add i32 %1, %2"), "%3 <- %1 %2");
        assert_eq!(roles("  %3:sreg_32 = S_ADD_I32 %1, %2, implicit-def dead $scc"), "%3 $scc <- %1 %2");
    }
}
