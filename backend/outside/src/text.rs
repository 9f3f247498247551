//! Splits the lists in LLVM's dumps.

/// The items of a list whose separator counts only outside brackets and quotes.
pub fn items<'a>(list: &'a str, separator: &str) -> Vec<&'a str> {
    let mut all = Vec::new();
    let mut rest = list;
    while let Some((item, more)) = split_outside(rest, separator) {
        all.push(item);
        rest = more;
    }
    all.extend(Some(rest).filter(|last| !last.is_empty()));
    all
}

/// What stands before and after the first separator that is outside brackets and quotes.
pub fn split_outside<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0u32;
    let mut quote = None;
    let bytes = text.as_bytes();
    for (position, &byte) in bytes.iter().enumerate() {
        match (quote, byte) {
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            _ if depth == 0 && bytes[position..].starts_with(separator.as_bytes()) => {
                return Some((&text[..position], &text[position + separator.len()..]));
            }
            (_, b'"' | b'`') => quote = Some(byte),
            (_, b'(' | b'[' | b'<') => depth += 1,
            // The arrow of an `addrspacecast` closes nothing.
            (_, b'>') if bytes[..position].ends_with(b"-") => {}
            (_, b')' | b']' | b'>') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// The name in `@name` or `@"a name"`, and what follows it.
pub fn symbol(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('@')?;
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => Some(text.split_at(text.find([' ', '>']).unwrap_or(text.len()))),
    }
}

/// An integer of this width as its words, the lowest first. It is written in decimal, with or without a sign.
pub fn words(decimal: &str, bits: u32) -> Option<Vec<u64>> {
    let modulus = num_bigint::BigInt::from(1) << bits;
    let value: num_bigint::BigInt = (decimal.parse::<num_bigint::BigInt>().ok()? % &modulus + &modulus) % &modulus;
    let (_, mut words) = value.to_u64_digits();
    words.resize(bits.div_ceil(64) as usize, 0);
    Some(words)
}

/// The number in ` + 4` or ` - 4` at the start of the text, and otherwise 0.
pub fn offset(text: &str) -> i64 {
    let mut words = text.split_whitespace();
    let sign = match words.next() {
        Some("+") => 1,
        Some("-") => -1,
        _ => return 0,
    };
    sign * words.next().and_then(|number| number.parse::<i64>().ok()).unwrap_or(0)
}
