//! Translates IR text between the LLVM that is linked in and later releases.
//!
//! LLVM reads what older releases wrote, but not what newer ones write. So [`downgrade`] respells newer text before it is
//! parsed: `float f0x3F800000` becomes `float 0x3FF0000000000000`. It works on tokens, so strings and comments stay as they
//! are, and every line keeps its number. What differs between releases is listed in [`table`].
//!
//! A construct is respelled only if its meaning survives, which allows dropping a hint or a promise. Anything else is left
//! for LLVM to refuse. An intrinsic that is new stays a declaration, which the judge can run and the backend cannot compile.

mod calls;
mod denormals;
mod floats;
mod named_barriers;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod triple;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::table::{FEATURE_ATTRIBUTES, FEATURE_FLAGS};
pub use self::triple::{NewerTriple, triple_with_subarch};

use self::floats::FloatType;
use self::named_barriers::NewerSpaces;
use self::table::{NEW_INTRINSICS, RESPELLINGS, Respelling};
use self::text::{Edits, Kind, Token, Tokens};

/// The respellings, by their first token.
static BY_FIRST_TOKEN: LazyLock<FxHashMap<&[u8], &Respelling>> = LazyLock::new(|| {
    let first = |row: &'static Respelling| Tokens::new(row.newer().as_bytes()).next().expect("no row is empty").text;
    RESPELLINGS.iter().map(|row| (first(row), row)).collect()
});

/// Takes the place of `llvm.` in the name of a new intrinsic. LLVM would take `raw.ptr.buffer.load.async.lds` for
/// `raw.ptr.buffer.load`, overloaded on two types that it does not know.
const NEW_PREFIX: &str = "llvm.newer.";

/// What a reading of some IR text has found.
#[derive(Default)]
pub struct Downgrade {
    /// The text for the linked LLVM. Absent if it has nothing that only a newer one writes.
    pub text: Option<Vec<u8>>,
    pub triple: Option<NewerTriple>,
    /// As in `float*`, which LLVM stopped writing in release 17.
    pub has_typed_pointers: bool,
}

pub fn downgrade(text: &[u8]) -> Downgrade {
    let mut reader = Reader::default();
    let mut tokens = Tokens::new(text);
    while let Some(token) = tokens.next() {
        reader.read(token, &mut tokens);
    }
    reader.barriers.downgrade(&mut reader.edits);
    Downgrade { text: reader.edits.apply(text), ..reader.found }
}

/// The text as Triton hands it to its code generator, whose parser would pass over older attributes in silence, and refuse
/// older named barriers. Nothing if there are none.
pub fn upgrade(text: &[u8]) -> Option<Vec<u8>> {
    let mut edits = Edits::default();
    let mut tokens = Tokens::new(text);
    while let Some(token) = tokens.next() {
        named_barriers::upgrade(token, &tokens, &mut edits);
        if starts_attributes(token) {
            let line: Vec<_> = tokens.clone().take_while(|token| token.kind != Kind::LineEnd).collect();
            denormals::upgrade(&line, &mut edits);
            for setting in line.windows(3).filter(|setting| is_uniformity_off(setting)) {
                edits.replace(setting[0].start..setting[2].end(), r#""former-uniform-work-group-size""#);
            }
        }
    }
    edits.apply(text)
}

/// The width and the bits of each float literal in text of any release.
pub fn float_literals(text: &[u8]) -> Vec<(u32, u64)> {
    let older = downgrade(text).text;
    let mut ty = None;
    let literal = |token: Token| {
        ty = FloatType::named(token.text).or(ty);
        (token.kind == Kind::Number).then(|| floats::older_literal(&token.as_str(), ty?))?
    };
    Tokens::new(older.as_deref().unwrap_or(text)).filter_map(literal).collect()
}

/// Gives the new intrinsics their own names again, in text that the linked LLVM has printed.
pub fn with_own_names(text: Vec<u8>) -> Vec<u8> {
    let mut edits = Edits::default();
    for token in Tokens::new(&text).filter(|token| token.kind == Kind::Global) {
        if let Some(name) = own_name(&token.as_str()[1..]) {
            edits.replace(token.start + 1..token.end(), name);
        }
    }
    edits.apply(&text).unwrap_or(text)
}

/// The same for one of LLVM's messages.
pub fn message_with_own_names(message: &str) -> String {
    message.replace(NEW_PREFIX, "llvm.")
}

/// The name that a new intrinsic had before it was downgraded. Nothing for any other function.
pub fn own_name(name: &str) -> Option<String> {
    name.strip_prefix(NEW_PREFIX).map(|rest| format!("llvm.{rest}"))
}

/// The same, without the types that it is overloaded on.
pub fn new_intrinsic(name: &str) -> Option<&'static str> {
    base_of_new(own_name(name)?.as_bytes())
}

fn base_of_new(name: &[u8]) -> Option<&'static str> {
    NEW_INTRINSICS.into_iter().find(|base| is_overload_of(name, base))
}

fn is_overload_of(name: &[u8], base: &str) -> bool {
    name.strip_prefix(base.as_bytes()).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"."))
}

/// Whether a line that begins with this token holds a function's attributes.
fn starts_attributes(token: Token) -> bool {
    matches!(token.text, b"attributes" | b"define" | b"declare")
}

/// A newer release takes the attribute as true whatever its value.
fn is_uniformity_off(setting: &[Token]) -> bool {
    matches!(setting, [key, _, value] if key.is(r#""uniform-work-group-size""#) && value.is(r#""false""#))
}

#[derive(Default)]
struct Reader {
    edits: Edits,
    found: Downgrade,
    barriers: NewerSpaces,
    /// The last that was named. In every instruction and constant, a float literal has that type.
    float_type: Option<FloatType>,
    is_in_attributes: bool,
    /// Where the last `%name =` began, while no other instruction has.
    assignment: Option<usize>,
}

impl Reader {
    fn read(&mut self, token: Token, rest: &mut Tokens) {
        self.barriers.read(token, rest);
        match token.kind {
            Kind::LineEnd => self.is_in_attributes = false,
            Kind::Number => floats::downgrade(token, self.float_type, rest, &mut self.edits),
            Kind::Local if rest.peek_is("=") => self.assignment = Some(token.start),
            Kind::Local => {}
            Kind::Global if base_of_new(&token.text[1..]).is_some() => {
                self.edits.replace(token.start..token.start + "@llvm.".len(), format!("@{NEW_PREFIX}"));
            }
            Kind::Global => {
                calls::downgrade(token, self.assignment, rest, &mut self.edits);
                self.respell(token, rest);
            }
            Kind::Punctuation => self.found.has_typed_pointers |= token.is("*"),
            Kind::Word => self.read_word(token, rest),
            Kind::Label | Kind::String | Kind::Metadata => self.respell(token, rest),
        }
    }

    fn read_word(&mut self, word: Token, rest: &mut Tokens) {
        self.float_type = FloatType::named(word.text).or(self.float_type);
        self.is_in_attributes |= starts_attributes(word);
        match word.text {
            b"declare" => self.assignment = None,
            b"denormal_fpenv" => denormals::downgrade(word, rest, &mut self.edits),
            b"triple" => self.found.triple = triple::downgrade(rest, &mut self.edits),
            _ => self.respell(word, rest),
        }
    }

    fn respell(&mut self, token: Token, rest: &mut Tokens) {
        let Some(row) = BY_FIRST_TOKEN.get(token.text) else { return };
        let mut ahead = rest.clone();
        match **row {
            Respelling::Tokens { newer, older } => {
                let is_match = Tokens::new(newer.as_bytes()).skip(1).all(|wanted| ahead.take_if(wanted.text).is_some());
                if is_match {
                    self.edits.replace(token.start..ahead.offset(), older);
                }
            }
            Respelling::Argumented(_) => {
                if ahead.parenthesized().is_some() {
                    self.edits.replace(token.start..ahead.offset(), "");
                }
            }
            Respelling::Switch(_) if self.is_in_attributes && !rest.peek_is("=") => {
                self.edits.insert(token.end(), r#"="true""#);
            }
            Respelling::Switch(_) => {}
            Respelling::Flags { dropped, .. } => {
                let words = ahead.take_while(|word| word.kind == Kind::Word);
                for flag in words.filter(|word| dropped.iter().any(|flag| word.is(flag))) {
                    self.edits.replace(flag.start..flag.end(), "");
                }
            }
            Respelling::Field(_) => {
                if let Some(value) = ahead.next() {
                    let comma = ahead.take_if(b",").map(|comma| comma.end());
                    let start = comma.map_or_else(|| rest.comma_before(token), |_| token.start);
                    self.edits.replace(start..comma.unwrap_or(value.end()), "");
                }
            }
            Respelling::Location { older, .. } => {
                if let Some(access) = ahead.next() {
                    let each = older.iter().map(|location| format!("{location} {}", access.as_str()));
                    self.edits.replace(token.start..access.end(), each.collect::<Vec<_>>().join(", "));
                }
            }
        }
    }
}
