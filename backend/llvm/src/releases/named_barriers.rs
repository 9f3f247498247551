//! gfx1250's named barriers, which LLVM 22 keeps in the address space of LDS, and LLVM 24 in one of their own.

use std::ops::Range;

use super::text::{Edits, Kind, Token, Tokens};

const TYPE_NAME: &str = r#""amdgcn.named.barrier""#;
const OLDER_SPACE: &str = "3";
const NEWER_SPACE: &str = "15";
/// The first operand of each points to a barrier.
const INTRINSICS: [&str; 5] = [
    "@llvm.amdgcn.s.barrier.init",
    "@llvm.amdgcn.s.barrier.join",
    "@llvm.amdgcn.s.barrier.signal.var",
    "@llvm.amdgcn.s.get.named.barrier.state",
    "@llvm.amdgcn.s.wakeup.barrier",
];

/// Where a text names the newer address space. That means barriers only if the text has some.
#[derive(Default)]
pub struct NewerSpaces {
    places: Vec<Range<usize>>,
    has_barriers: bool,
}

impl NewerSpaces {
    pub fn read(&mut self, token: Token, rest: &Tokens) {
        self.has_barriers |= token.is(TYPE_NAME) || is_intrinsic(token);
        if token.is("addrspace") {
            self.places.extend(rest.clone().nth(1).filter(|space| space.is(NEWER_SPACE)).map(place));
        }
    }

    pub fn downgrade(self, edits: &mut Edits) {
        if self.has_barriers {
            self.places.into_iter().for_each(|place| edits.replace(place, OLDER_SPACE));
        }
    }
}

/// Moves a variable of barriers, or an intrinsic's operand, that follows this token. A pointer that an instruction computes stays.
pub fn upgrade(token: Token, rest: &Tokens, edits: &mut Edits) {
    let moved = if is_intrinsic(token) {
        rest.clone().parenthesized().map(|mut operands| operands.swap_remove(0))
    } else if token.kind == Kind::Global && rest.peek_is("=") {
        let line: Vec<_> = rest.clone().take_while(|token| token.kind != Kind::LineEnd).collect();
        line.iter().any(|token| token.is(TYPE_NAME)).then_some(line)
    } else {
        None
    };
    for tokens in moved.unwrap_or_default().windows(3) {
        if tokens[0].is("addrspace") && tokens[2].is(OLDER_SPACE) {
            edits.replace(place(tokens[2]), NEWER_SPACE);
        }
    }
}

fn is_intrinsic(token: Token) -> bool {
    token.kind == Kind::Global && INTRINSICS.iter().any(|name| token.is(name))
}

fn place(token: Token) -> Range<usize> {
    token.start..token.end()
}
