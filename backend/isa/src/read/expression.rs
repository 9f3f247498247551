//! The assembler's expressions, as LLVM prints them: `((alignto(k.size*64, 1024)/1024>0)||0)<<1`.
//!
//! LLVM's functions that count registers, such as `totalnumvgprs`, are not evaluated. Their results share a word with
//! fields that matter, as in `0xac0000|(totalnumvgprs(…)&63)`, so a value keeps track of which of its bits are known.

use super::Symbols;

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    LogicalOr,
    LogicalAnd,
    Equal,
    NotEqual,
    LessOrEqual,
    GreaterOrEqual,
    Less,
    Greater,
    Add,
    Subtract,
    Or,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

/// Each with how tightly it binds, as in the GNU assembler. One that begins another comes after it.
const OPERATORS: [(&str, Operator, u8); 18] = [
    ("||", Operator::LogicalOr, 0),
    ("&&", Operator::LogicalAnd, 1),
    ("<<", Operator::ShiftLeft, 5),
    (">>", Operator::ShiftRight, 5),
    ("==", Operator::Equal, 2),
    ("!=", Operator::NotEqual, 2),
    ("<=", Operator::LessOrEqual, 2),
    (">=", Operator::GreaterOrEqual, 2),
    ("<", Operator::Less, 2),
    (">", Operator::Greater, 2),
    ("+", Operator::Add, 3),
    ("-", Operator::Subtract, 3),
    ("|", Operator::Or, 4),
    ("^", Operator::Xor, 4),
    ("&", Operator::And, 4),
    ("*", Operator::Multiply, 5),
    ("/", Operator::Divide, 5),
    ("%", Operator::Remainder, 5),
];
const DEEPEST_NESTING: usize = 64;

/// A value of which some bits may not be known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PartlyKnown {
    /// The unknown ones are 0 here.
    pub bits: i64,
    pub unknown: i64,
}

impl PartlyKnown {
    const UNKNOWN: Self = Self { bits: 0, unknown: -1 };

    fn exactly(bits: i64) -> Self {
        Self { bits, unknown: 0 }
    }

    fn value(self) -> Option<i64> {
        (self.unknown == 0).then_some(self.bits)
    }
}

/// `symbols` is asked for each name, with any relocation such as `@rel32@lo` still on it.
pub fn evaluate(text: &str, symbols: Symbols) -> Option<i64> {
    evaluate_partly(text, symbols)?.value()
}

pub fn evaluate_partly(text: &str, symbols: Symbols) -> Option<PartlyKnown> {
    let mut parser = Parser { rest: text, symbols, depth: 0 };
    let value = parser.binary(0)?;
    parser.rest.trim().is_empty().then_some(value)
}

/// A decimal, hexadecimal, binary or octal number, which may be negative.
pub fn integer(text: &str) -> Option<i64> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, -1));
    let radixes = [("0x", 16), ("0X", 16), ("0b", 2), ("0", 8), ("", 10)];
    let after = |prefix| digits.strip_prefix(prefix).filter(|rest| !rest.is_empty());
    let (digits, radix) = radixes.into_iter().find_map(|(prefix, radix)| Some((after(prefix)?, radix)))?;
    Some((u64::from_str_radix(digits, radix).ok()? as i64).wrapping_mul(sign))
}

struct Parser<'a> {
    rest: &'a str,
    symbols: Symbols<'a>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    /// Reads on while the operators bind at least this tightly.
    fn binary(&mut self, loosest: u8) -> Option<PartlyKnown> {
        let mut left = self.primary()?;
        while let Some(&(token, operator, binding)) =
            OPERATORS.iter().find(|(token, ..)| self.rest.trim_start().starts_with(token))
            && binding >= loosest
        {
            self.take(token);
            left = operator.apply_partly(left, self.binary(binding + 1)?)?;
        }
        Some(left)
    }

    fn primary(&mut self) -> Option<PartlyKnown> {
        if self.depth == DEEPEST_NESTING {
            return None;
        }
        self.depth += 1;
        let value = if self.take("(") {
            let inner = self.binary(0)?;
            self.take(")").then_some(inner)
        } else if self.take("-") {
            Operator::Subtract.apply_partly(PartlyKnown::exactly(0), self.primary()?)
        } else if self.take("~") {
            Operator::Xor.apply_partly(PartlyKnown::exactly(-1), self.primary()?)
        } else {
            self.word_or_call()
        };
        self.depth -= 1;
        value
    }

    fn word_or_call(&mut self) -> Option<PartlyKnown> {
        let word = self.word();
        if !self.take("(") {
            return integer(word).or_else(|| (self.symbols)(&word.replace('"', ""))).map(PartlyKnown::exactly);
        }
        let mut arguments = vec![self.binary(0)?];
        while self.take(",") {
            arguments.push(self.binary(0)?);
        }
        if !self.take(")") {
            return None;
        }
        let known: Option<Vec<_>> = arguments.into_iter().map(PartlyKnown::value).collect();
        let value = match (word, known.as_deref()) {
            ("max", Some(values)) => values.iter().copied().max(),
            ("or", Some(values)) => Some(values.iter().fold(0, |all, each| all | each)),
            ("alignto", Some(&[value, unit])) => {
                (value as u64).checked_next_multiple_of(unit as u64).map(|value| value as i64)
            }
            _ => None,
        };
        Some(value.map_or(PartlyKnown::UNKNOWN, PartlyKnown::exactly))
    }

    /// A number or a name, which may be in quotes.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let quoted = text.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |length| length + 2);
        let is_part = |c: char| c.is_alphanumeric() || "_.$@".contains(c);
        let end = text[quoted..].find(|c| !is_part(c)).map_or(text.len(), |length| quoted + length);
        self.rest = &text[end..];
        &text[..end]
    }
}

impl Operator {
    fn apply_partly(self, left: PartlyKnown, right: PartlyKnown) -> Option<PartlyKnown> {
        let unknown = match self {
            _ if left.unknown | right.unknown == 0 => 0,
            Self::Or | Self::Xor => left.unknown | right.unknown,
            Self::And => (left.unknown | right.unknown) & (left.bits | left.unknown) & (right.bits | right.unknown),
            Self::ShiftLeft | Self::ShiftRight if right.unknown == 0 => self.apply(left.unknown, right.bits)?,
            _ => return Some(PartlyKnown::UNKNOWN),
        };
        Some(PartlyKnown { bits: self.apply(left.bits, right.bits)? & !unknown, unknown })
    }

    fn apply(self, left: i64, right: i64) -> Option<i64> {
        // A comparison that holds gives all ones.
        let truth = |holds: bool| -i64::from(holds);
        Some(match self {
            Self::LogicalOr => i64::from(left != 0 || right != 0),
            Self::LogicalAnd => i64::from(left != 0 && right != 0),
            Self::Equal => truth(left == right),
            Self::NotEqual => truth(left != right),
            Self::LessOrEqual => truth(left <= right),
            Self::GreaterOrEqual => truth(left >= right),
            Self::Less => truth(left < right),
            Self::Greater => truth(left > right),
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::And => left & right,
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.checked_div(right)?,
            Self::Remainder => left.checked_rem(right)?,
            Self::ShiftLeft => left.wrapping_shl(right as u32),
            Self::ShiftRight => (left as u64).wrapping_shr(right as u32) as i64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_the_assembler() {
        let symbols = |name: &str| match name {
            "k.size" => Some(20),
            "a b@lo" => Some(7),
            _ => None,
        };
        let value = |text| evaluate(text, &symbols);
        assert_eq!(value("16+max(k.size, 4)"), Some(36));
        assert_eq!(value("1+2&4"), Some(1));
        assert_eq!(value("0x500|7&63"), Some(7));
        assert_eq!(value("9-4-3"), Some(2));
        assert_eq!(value("010+0"), Some(8));
        assert_eq!(value("-8>>61"), Some(7));
        assert_eq!(value("((alignto(k.size*64, 1024)/1024>0)||0)<<1|~0x7f&128"), Some(128));
        assert_eq!(value("\"a b\"@lo-4"), Some(3));
        assert_eq!(["1/0", "other", "(1", "1 2", "occupancy(1)"].map(value), [None; 5]);
        assert_eq!(value("(0x500|((totalnumvgprs(1, 2)/4-1)&63))>>8"), Some(5));
        assert_eq!(value("(0x500|((totalnumvgprs(1, 2)/4-1)&63))>>4"), None);
    }
}
