//! Reads the file tests of the interpreter. `tests/ir/README.md` describes the format.

use super::gcn_format::{self, Value};
use crate::interpreter::shadow::{Nan, Nondeterminism};

#[derive(Default)]
pub struct Test {
    /// Its file and line, and what it says it tests.
    pub name: String,
    pub processor: String,
    pub items: Option<usize>,
    pub groups: usize,
    /// The kernel's attributes, the variables and the other functions, as IR.
    pub attributes: String,
    pub definitions: String,
    pub body: String,
    pub given: Vec<Binding>,
    pub expected: Vec<Binding>,
    /// Parts of the messages with which the run must be undefined, meet an open choice, and stop.
    pub undefined: Option<String>,
    pub open_choice: Option<String>,
    pub stop: Option<String>,
}

/// A value of the IR, with what it is in each work-item.
pub struct Binding {
    pub ty: String,
    pub name: String,
    /// For each work-item, one for each of the value's scalars, or one for them all.
    pub values: Vec<Vec<Scalar>>,
}

pub enum Scalar {
    Exact(Value),
    /// The IR may leave it open, but the execution that is followed has about this value.
    Approximate(Value),
    /// These NaNs, and no number.
    Nan(Nan),
    Unbounded,
    /// A float that may be anything from the one to the other.
    Between(Value, Value),
    Poison,
    Open(Nondeterminism),
}

/// Panics on a line that is not well formed.
pub fn read(file: &str, text: &str) -> Vec<Test> {
    let mut tests = Vec::<Test>::new();
    let mut has_source = false;
    for (line, number) in text.lines().zip(1..) {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (word, tests.last_mut()) {
            _ if line.trim().is_empty() || word.starts_with(';') => {}
            ("source", _) => has_source = true,
            ("test", _) => {
                assert!(has_source, "{file}:{number}: no `source` line says where the expected values come from");
                let name = format!("{file}:{number}: {rest}");
                tests.push(Test { name, processor: "gfx942".into(), groups: 1, ..Test::default() });
            }
            (_, test) => {
                let understood = test.and_then(|test| test.add(word, rest));
                assert!(understood.is_some(), "{file}:{number}: cannot read `{line}`");
            }
        }
    }
    for test in &tests {
        let has_ending = [&test.undefined, &test.open_choice, &test.stop].into_iter().any(Option::is_some);
        assert!(has_ending || !test.expected.is_empty(), "{}: it expects nothing", test.name);
    }
    tests
}

impl Test {
    /// The size of each workgroup. Unless the test says, it is that of the longest list of values.
    pub fn workgroup_size(&self) -> usize {
        let longest = self.given.iter().chain(&self.expected).map(|binding| binding.values.len()).max();
        self.items.or(longest).unwrap_or(1)
    }

    fn add(&mut self, word: &str, rest: &str) -> Option<()> {
        match (word, rest.split_once(' ')) {
            ("", _) => self.body += &format!("{rest}\n"),
            ("on", _) => self.processor = rest.into(),
            ("items", _) => self.items = Some(rest.parse().ok()?),
            ("groups", _) => self.groups = rest.parse().ok()?,
            ("attributes", _) => self.attributes = rest.into(),
            ("module", _) => self.definitions += &format!("{rest}\n"),
            ("given", _) => self.given.push(binding(rest)?),
            ("expect", Some(("undefined", text))) => self.undefined = Some(text.into()),
            ("expect", Some(("choice", text))) => self.open_choice = Some(text.into()),
            ("expect", Some(("stop", text))) => self.stop = Some(text.into()),
            ("expect", _) => self.expected.push(binding(rest)?),
            _ => return None,
        }
        Some(())
    }
}

fn binding(text: &str) -> Option<Binding> {
    let (declared, values) = text.split_once(" = ")?;
    let (ty, name) = declared.rsplit_once(' ')?;
    let words = values.split_whitespace().take_while(|word| *word != ";");
    let values = words.map(|word| word.split(',').map(scalar).collect()).collect::<Option<_>>()?;
    Some(Binding { ty: ty.into(), name: name.into(), values })
}

fn scalar(text: &str) -> Option<Scalar> {
    Some(match (text, text.split_once("..")) {
        ("poison", _) => Scalar::Poison,
        ("undef", _) => Scalar::Open(Nondeterminism::Undef),
        ("unspecified", _) => Scalar::Open(Nondeterminism::Unspecified),
        ("address", _) => Scalar::Open(Nondeterminism::Address),
        ("unbounded", _) => Scalar::Unbounded,
        ("qnan", _) => Scalar::Nan(Nan::Quiet),
        ("anynan", _) => Scalar::Nan(Nan::Any),
        ("unordered", _) => Scalar::Open(Nondeterminism::AtomicOrder),
        (_, Some((low, high))) => Scalar::Between(gcn_format::value(low)?, gcn_format::value(high)?),
        _ => match gcn_format::value(text)? {
            value @ Value::Near(..) if !text.contains('~') => Scalar::Exact(value),
            value => Scalar::Approximate(value),
        },
    })
}
