//! The words of a line of IR, machine IR, DAG notation or GCN. The four are alike enough for one reader.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A value, register, node, block or global.
    Name,
    Number,
    Opcode,
    Type,
    Comment,
    Word,
    Punctuation,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    pub class: Class,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// Machine IR puts these before the opcode.
const BEFORE_OPCODE: [&str; 24] = [
    "afn",
    "arcp",
    "contract",
    "dead",
    "disjoint",
    "early-clobber",
    "exact",
    "frame-destroy",
    "frame-setup",
    "inbounds",
    "ninf",
    "nnan",
    "nneg",
    "nofpexcept",
    "nsw",
    "nsz",
    "nusw",
    "nuw",
    "reassoc",
    "renamable",
    "samesign",
    "tail",
    "undef",
    "noconvergent",
];
const TYPES: [&str; 9] = ["bfloat", "ch", "double", "float", "glue", "half", "label", "ptr", "void"];
const REGISTERS: [&str; 9] = ["exec", "exec_hi", "exec_lo", "m0", "null", "scc", "vcc", "vcc_hi", "vcc_lo"];

/// The tokens of a line, without the spaces between them.
pub fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::with_capacity(line.len().min(128) / 3);
    let mut rest = line.trim_start();
    while !rest.is_empty() {
        let (length, class) = first_token(rest);
        tokens.push(Token { text: &rest[..length], start: line.len() - rest.len(), class });
        rest = rest[length..].trim_start();
    }
    let after_results = assignment(&tokens).map_or(0, |equals| equals + 1);
    if after_results > 0 || line.starts_with([' ', '\t']) {
        let opcode = tokens[after_results..].iter_mut().find(|token| !BEFORE_OPCODE.contains(&token.text));
        opcode.into_iter().filter(|token| token.class == Class::Word).for_each(|token| token.class = Class::Opcode);
    }
    tokens
}

/// The position of the `=` that follows a line's results.
pub fn assignment(tokens: &[Token]) -> Option<usize> {
    let equals = tokens.iter().position(|token| token.text == "=")?;
    // One that is part of an attribute or a modifier has no space before it.
    (equals > 0 && tokens[equals - 1].range().end < tokens[equals].start).then_some(equals)
}

fn first_token(text: &str) -> (usize, Class) {
    let bytes = text.as_bytes();
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-') || !byte.is_ascii();
    let word_from = |start: usize| start + bytes[start..].iter().take_while(|&&byte| in_word(byte)).count();
    let quoted_from = |start: usize| text[start + 1..].find('"').map_or(text.len(), |length| start + length + 2);
    match (bytes[0], bytes.get(1).copied().unwrap_or(b' ')) {
        (b';', _) => (text.len(), Class::Comment),
        (b'#', _) if text.starts_with("# D:1") => ("# D:1".len(), Class::Comment),
        (b'"', _) => (quoted_from(0), Class::Word),
        (b'%' | b'@', b'"') => (quoted_from(1), Class::Name),
        (b'%' | b'@' | b'$' | b'!' | b'#', next) if in_word(next) => (word_from(1), Class::Name),
        (b'v' | b's' | b'a', b'[') => (text.find(']').map_or(1, |end| end + 1), Class::Name),
        (b'0'..=b'9', _) | (b'-', b'0'..=b'9') => (word_from(1), Class::Number),
        (first, _) if first != b'-' && in_word(first) => {
            let mut end = word_from(1);
            if text[end..].starts_with("::") && bytes.get(end + 2).is_some_and(u8::is_ascii_alphabetic) {
                end = word_from(end + 2);
            }
            (end, class_of_word(&text[..end]))
        }
        _ => (1, Class::Punctuation),
    }
}

fn class_of_word(word: &str) -> Class {
    let is_numbered = |prefixes: &[&str], text: &str| {
        let digits = prefixes.iter().find_map(|prefix| text.strip_prefix(prefix));
        digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let whole_register = word.strip_suffix(".l").or(word.strip_suffix(".h")).unwrap_or(word);
    let element =
        word.strip_prefix('v').map_or(word, |rest| rest.trim_start_matches(|digit: char| digit.is_ascii_digit()));
    if is_numbered(&["v", "s", "a", "t"], whole_register)
        || REGISTERS.contains(&word)
        || word.starts_with("bb.")
        || word.starts_with(".LBB")
    {
        Class::Name
    } else if is_numbered(&["i", "f", "bf"], element) || TYPES.contains(&word) {
        Class::Type
    } else {
        Class::Word
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_class(line: &str, class: Class) -> String {
        tokens(line).iter().filter(|token| token.class == class).map(|token| token.text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_notation_has_its_opcode_and_names_found() {
        let lines = [
            (r#"  %"a b" = tail call <2 x i32> @f(i32 -1, ptr %p) #3 ; why"#, "call", r#"%"a b" @f %p #3"#),
            ("  store float 1.0, ptr %p, align 4, !tbaa !7", "store", "%p !tbaa !7"),
            ("  renamable $vgpr1 = nuw V_ADD_U32_e32 killed %3.sub0:vreg_64", "V_ADD_U32_e32", "$vgpr1 %3.sub0"),
            ("t5: v2i32,ch = AMDGPUISD::PERM # D:1 t1, Constant:i32<8>", "AMDGPUISD::PERM", "t5 t1"),
            ("  v_cndmask_b16 v0.l, -v[1:2], s3, vcc op_sel:[0,1]", "v_cndmask_b16", "v0.l v[1:2] s3 vcc"),
            (".LBB0_1: ; %loop", "", ".LBB0_1"),
        ];
        for (line, opcode, names) in lines {
            assert_eq!((of_class(line, Class::Opcode).as_str(), of_class(line, Class::Name).as_str()), (opcode, names));
        }
        assert_eq!(of_class(lines[3].0, Class::Type), "v2i32 ch i32");
    }

    proptest::proptest! {
        #[test]
        fn tokens_cover_any_line(line in r#"[ -~é\t"\[]{0,40}"#) {
            let unspaced = |text: &str| text.split_whitespace().collect::<String>();
            let joined: String = tokens(&line).iter().map(|token| &line[token.range()]).collect();
            assert_eq!(unspaced(&joined), unspaced(&line));
        }
    }
}
