//! The assembler's expressions, as LLVM prints them.

/// Gives the value of a symbol, which may end in a relocation such as `@rel32@lo`.
pub type Symbols<'a> = &'a dyn Fn(&str) -> Option<i64>;

/// From the loosest to the tightest, as LLVM's `getGNUBinOpPrecedence` has them.
const LEVELS: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["+", "-"],
    &["|", "^", "&"],
    &["*", "/", "%", "<<", ">>"],
];
const DEEPEST: usize = 64;

pub fn evaluate(text: &str, symbols: Symbols) -> Option<i64> {
    let mut parser = Parser { rest: text, symbols, depth: 0 };
    parser.binary(0).filter(|_| parser.rest.trim().is_empty())
}

pub fn integer(text: &str) -> Option<i64> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, -1));
    let radix = [("0x", 16), ("0X", 16), ("0b", 2), ("", 10)];
    let (digits, radix) = radix.into_iter().find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)))?;
    Some((u64::from_str_radix(digits, radix).ok()? as i64).wrapping_mul(sign))
}

struct Parser<'a> {
    rest: &'a str,
    symbols: Symbols<'a>,
    depth: usize,
}

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn binary(&mut self, level: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.primary() };
        let mut left = self.binary(level + 1)?;
        loop {
            let ahead = LEVELS
                .iter()
                .flat_map(|level| level.iter())
                .filter(|operator| self.rest.trim_start().starts_with(**operator));
            let Some(&operator) =
                ahead.max_by_key(|operator| operator.len()).filter(|operator| operators.contains(operator))
            else {
                return Some(left);
            };
            self.take(operator);
            let right = self.binary(level + 1)?;
            left = match operator {
                "||" => i64::from(left != 0 || right != 0),
                "&&" => i64::from(left != 0 && right != 0),
                "==" => -i64::from(left == right),
                "!=" => -i64::from(left != right),
                "<=" => -i64::from(left <= right),
                ">=" => -i64::from(left >= right),
                "<" => -i64::from(left < right),
                ">" => -i64::from(left > right),
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "|" => left | right,
                "^" => left ^ right,
                "&" => left & right,
                "*" => left.wrapping_mul(right),
                "/" => left.checked_div(right)?,
                "%" => left.checked_rem(right)?,
                "<<" => left.wrapping_shl(right as u32),
                _ => left.wrapping_shr(right as u32),
            };
        }
    }

    fn primary(&mut self) -> Option<i64> {
        self.depth += 1;
        let value = if self.depth > DEEPEST { None } else { self.unbounded_primary() };
        self.depth -= 1;
        value
    }

    fn unbounded_primary(&mut self) -> Option<i64> {
        if self.take("(") {
            return self.binary(0).filter(|_| self.take(")"));
        } else if self.take("-") {
            return self.primary().map(i64::wrapping_neg);
        } else if self.take("~") {
            return self.primary().map(|value| !value);
        }
        let text = self.rest.trim_start();
        let quoted = text.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |length| length + 2);
        let is_part = |c: char| c.is_alphanumeric() || "_.$@".contains(c);
        let word;
        (word, self.rest) =
            text.split_at(text[quoted..].find(|c| !is_part(c)).map_or(text.len(), |length| quoted + length));
        if !self.take("(") {
            return integer(word).or_else(|| (self.symbols)(&word.replace('"', "")));
        }
        let mut arguments = vec![self.binary(0)?];
        while self.take(",") {
            arguments.push(self.binary(0)?);
        }
        match (word, &arguments[..], self.take(")")) {
            ("max", _, true) => arguments.into_iter().max(),
            ("or", _, true) => Some(arguments.into_iter().fold(0, |all, each| all | each)),
            ("alignto", &[value, unit], true) => {
                (value as u64).checked_next_multiple_of(unit as u64).map(|value| value as i64)
            }
            // These count registers, which shares a word with fields that matter but does not matter itself.
            ("extrasgprs" | "totalnumvgprs" | "occupancy", _, true) => Some(1),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_the_assembler() {
        let value = |text| {
            evaluate(text, &|name| {
                [("k.size", 20), ("a b@lo", 7)].iter().find(|(known, _)| *known == name).map(|each| each.1)
            })
        };
        assert_eq!(value("16+max(k.size, 4)"), Some(36));
        assert_eq!(value("1+2&4"), Some(1));
        assert_eq!(value("((alignto(k.size*64, 1024)/1024>0)||0)<<1|~0x7f&128"), Some(128));
        assert_eq!(value("\"a b\"@lo-4"), Some(3));
        assert_eq!(["1/0", "other", "(1", "1 2"].map(value), [None; 4]);
    }
}
