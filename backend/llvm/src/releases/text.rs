//! IR text as tokens, and edits to it.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

/// The classes are those of LLVM's `LLLexer`, but coarser. Comments are skipped.
#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip r"[ \t\r]+")]
#[logos(skip(r"(?-u);[^\n]*", allow_greedy = true))]
#[logos(skip r"(?-u)/\*([^*]|\*+[^*/])*\*+/")]
pub enum Kind {
    #[token("\n")]
    LineEnd,
    #[regex(r#"(?-u)c?"[^"]*""#)]
    String,
    #[regex(r#"(?-u)@([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Global,
    #[regex(r#"(?-u)%([-a-zA-Z$._0-9]+|"[^"]*")"#)]
    Local,
    #[regex(r#"(?-u)!([-a-zA-Z$._0-9\\]+|"[^"]*")"#)]
    Metadata,
    /// A block's label, or the name of a field.
    #[regex(r"[-a-zA-Z$._0-9]+:")]
    Label,
    #[regex(r"[-+]?[0-9]+(\.[0-9]*([eE][-+]?[0-9]+)?)?")]
    #[regex(r"[-+]?0x[0-9a-fA-F]*\.[0-9a-fA-F]*[pP][-+]?[0-9]+")]
    #[regex(r"0x[HKLMR]?[0-9a-fA-F]+")]
    #[regex(r"f0x[0-9a-fA-F]+", priority = 20)]
    #[regex(r"[-+](inf|qnan|nan|snan)")]
    Number,
    #[regex(r"[a-zA-Z_][a-zA-Z._0-9]*")]
    #[regex(r"[$#][-a-zA-Z$._0-9]+")]
    Word,
    #[regex(r"(?-u)[\x00-\xff]", priority = 0)]
    Punctuation,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn as_str(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.text)
    }
}

/// A copy is cheap, and serves to look ahead.
#[derive(Clone)]
pub struct Tokens<'a>(logos::Lexer<'a, Kind>);

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let kind = self.0.next()?.unwrap_or(Kind::Punctuation);
        Some(Token { kind, text: self.0.slice(), start: self.0.span().start })
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self(Kind::lexer(text))
    }

    /// The end of the last token.
    pub fn offset(&self) -> usize {
        self.0.span().end
    }

    pub fn peek_is(&self, text: &str) -> bool {
        self.clone().next().is_some_and(|token| token.is(text))
    }

    pub fn take_if(&mut self, text: &[u8]) -> Option<Token<'a>> {
        self.clone().next().filter(|token| token.text == text)?;
        self.next()
    }

    /// Takes a list in parentheses, if one comes next, and gives the tokens of each item.
    pub fn parenthesized(&mut self) -> Option<Vec<Vec<Token<'a>>>> {
        self.take_if(b"(")?;
        let mut items = vec![Vec::new()];
        let mut depth = 0_usize;
        for token in self.filter(|token| token.kind != Kind::LineEnd) {
            match (token.text, depth) {
                (b")", 0) => return Some(items),
                (b",", 0) => {
                    items.push(Vec::new());
                    continue;
                }
                (b"(" | b"[" | b"{" | b"<", _) => depth += 1,
                (b")" | b"]" | b"}" | b">", _) => depth = depth.checked_sub(1)?,
                _ => {}
            }
            items.last_mut()?.push(token);
        }
        None
    }

    /// Where the comma just before this token stands, or else the token itself.
    pub fn comma_before(&self, token: Token) -> usize {
        let before = self.0.source()[..token.start].trim_ascii_end();
        before.strip_suffix(b",").map_or(token.start, <[u8]>::len)
    }
}

#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.0.push((range, text.into()));
    }

    pub fn insert(&mut self, position: usize, text: impl Into<String>) {
        self.replace(position..position, text);
    }

    /// Nothing if there are no edits. One that lies within another is left out.
    pub fn apply(mut self, text: &[u8]) -> Option<Vec<u8>> {
        if self.0.is_empty() {
            return None;
        }
        self.0.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        let mut edited = Vec::with_capacity(text.len());
        let mut copied = 0;
        for (range, replacement) in self.0 {
            if range.start < copied {
                continue;
            }
            edited.extend(&text[copied..range.start]);
            edited.extend(replacement.bytes());
            copied = range.end;
            // Each line keeps its number.
            edited.extend(text[range].iter().filter(|&&byte| byte == b'\n'));
        }
        edited.extend(&text[copied..]);
        Some(edited)
    }
}
