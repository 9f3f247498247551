//! Reads the file tests of the emulator. `tests/gcn/README.md` describes the format.

use gcndbg_isa::expression::{evaluate, integer};
use gcndbg_isa::{RegisterRange, Subtarget, Symbols};

use crate::ops::{Format, Rounding, ones};

#[derive(Default)]
pub struct Test {
    /// Its file and line, and what it says it tests.
    pub name: String,
    pub subtargets: Vec<Subtarget>,
    pub waves: usize,
    pub seed: u64,
    pub given: Vec<Assignment>,
    pub assembly: String,
    pub expected: Vec<Assignment>,
    pub ending: Ending,
}

pub struct Assignment {
    pub place: Place,
    pub values: Vec<Value>,
    /// The place as the test has written it.
    pub text: String,
}

#[derive(Default, PartialEq)]
pub enum Ending {
    #[default]
    Normal,
    Fault(String),
    Unknown(String),
}

#[derive(Clone, Copy)]
pub enum Place {
    Registers { range: RegisterRange, first_lane: usize },
    Scc,
    Mode,
    Memory { area: Area, offset: u64, bytes: usize },
}

#[derive(Clone, Copy)]
pub enum Area {
    Global,
    Lds,
    Scratch,
}

#[derive(Clone)]
pub enum Value {
    Any,
    Nan(Format),
    /// An expression, and by how much the bits may differ from it.
    Near(String, u64),
}

impl Assignment {
    /// Whether the place holds one value, so that a list has one for each case.
    fn is_by_case(&self) -> bool {
        match self.place {
            Place::Registers { range, .. } => range.is_scalar() && range.count <= 2,
            Place::Scc | Place::Mode => true,
            Place::Memory { .. } => false,
        }
    }
}

impl Value {
    /// `None` for [`Value::Any`].
    pub fn bits(&self, symbols: Symbols) -> Option<u64> {
        match self {
            Self::Any => None,
            Self::Nan(format) => Some(format.nan()),
            Self::Near(text, _) => {
                Some(evaluate(text, symbols).unwrap_or_else(|| panic!("cannot evaluate {text}")) as u64)
            }
        }
    }

    /// `actual` has `width` bits.
    pub fn accepts(&self, actual: u64, width: u32, symbols: Symbols) -> bool {
        match (self, self.bits(symbols)) {
            (Self::Nan(format), _) => format.is_nan(actual & ones(format.bits())),
            (Self::Near(_, tolerance), Some(bits)) => actual.abs_diff(bits & ones(width)) <= *tolerance,
            _ => true,
        }
    }
}

/// Panics on a line that is not well formed.
pub fn read(file: &str, text: &str) -> Vec<Test> {
    let mut tests = Vec::<Test>::new();
    let mut has_source = false;
    for (line, number) in text.lines().zip(1..) {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let understood = match (word, tests.last_mut()) {
            _ if line.trim().is_empty() || word.starts_with(';') => Some(()),
            ("source", _) => {
                has_source = true;
                Some(())
            }
            ("test", _) => {
                assert!(has_source, "{file}:{number}: no `source` line says where the expected values come from");
                tests.push(Test { name: format!("{file}:{number}: {rest}"), waves: 1, ..Test::default() });
                Some(())
            }
            (_, Some(test)) => test.add(word, rest),
            _ => None,
        };
        assert!(understood.is_some(), "{file}:{number}: cannot read `{line}`");
    }
    for test in &tests {
        assert!(!test.subtargets.is_empty(), "{}: it has no `on` line", test.name);
        let has_value = test.expected.iter().flat_map(|each| &each.values).any(|value| !matches!(value, Value::Any));
        assert!(has_value || test.ending != Ending::Normal, "{}: it expects nothing", test.name);
        let lists_agree = test.case_counts().all(|count| count == 1 || count == test.cases());
        assert!(lists_agree, "{}: its lists of cases differ in length", test.name);
    }
    tests
}

impl Test {
    /// How often it runs on each subtarget.
    pub fn cases(&self) -> usize {
        self.case_counts().max().unwrap_or(1)
    }

    fn case_counts(&self) -> impl Iterator<Item = usize> {
        self.given.iter().chain(&self.expected).filter(|each| each.is_by_case()).map(|each| each.values.len())
    }

    fn add(&mut self, word: &str, rest: &str) -> Option<()> {
        match (word, rest.split_once(' ')) {
            ("", _) => self.add_assembly(rest)?,
            ("on", _) => self.subtargets = rest.split_whitespace().map(subtarget).collect::<Option<_>>()?,
            ("waves", _) => self.waves = rest.parse().ok()?,
            ("seed", _) => self.seed = rest.parse().ok()?,
            ("given", _) => self.given.push(assignment(rest)?),
            ("expect", Some(("fault", text))) => self.ending = Ending::Fault(text.into()),
            ("expect", Some(("unknown", text))) => self.ending = Ending::Unknown(text.into()),
            ("expect", _) => self.expected.push(assignment(rest)?),
            _ => return None,
        }
        Some(())
    }

    fn add_assembly(&mut self, line: &str) -> Option<()> {
        let Some((instruction, values)) = line.split_once(" => ") else {
            self.assembly += &format!("{line}\n");
            return Some(());
        };
        // The values are those of the whole register, where the operand is a half such as `v0.l`.
        let destination = instruction.split_whitespace().nth(1)?.split([',', '.']).next()?;
        self.expected.push(assignment(&format!("{destination} = {values}"))?);
        self.add_assembly(instruction)
    }
}

pub fn subtarget(text: &str) -> Option<Subtarget> {
    let mut words = text.split(':');
    let mut subtarget = Subtarget::named(words.next()?)?;
    for setting in words {
        match setting {
            "wave64" => subtarget.wave_size = 64,
            "tgsplit" => subtarget.tgsplit = true,
            "sramecc-" => subtarget.sramecc = false,
            _ => return None,
        }
    }
    Some(subtarget)
}

fn assignment(text: &str) -> Option<Assignment> {
    let (name, values) = text.split_once(" = ")?;
    let mut list = Vec::new();
    for word in values.split_whitespace().take_while(|word| *word != ";") {
        match word.strip_prefix('x') {
            Some(times) => list = vec![list; times.parse().ok()?].concat(),
            None => list.push(value(word)?),
        }
    }
    Some(Assignment { place: place(name)?, values: list, text: name.into() })
}

fn place(text: &str) -> Option<Place> {
    if let Some((address, element)) = text.split_once(" u") {
        let (area, offset) = address.split_once('+')?;
        let area = match area {
            "global" => Area::Global,
            "lds" => Area::Lds,
            "scratch" => Area::Scratch,
            _ => return None,
        };
        return Some(Place::Memory {
            area,
            offset: integer(offset)? as u64,
            bytes: element.parse::<usize>().ok()? / 8,
        });
    }
    let (name, lane) = text.split_once('@').unwrap_or((text, "0"));
    match name {
        "scc" => Some(Place::Scc),
        "mode" => Some(Place::Mode),
        _ => Some(Place::Registers { range: RegisterRange::read(name)?, first_lane: lane.parse().ok()? }),
    }
}

pub fn value(text: &str) -> Option<Value> {
    let (text, tolerance) = text.rsplit_once('~').filter(|(before, _)| !before.is_empty()).unwrap_or((text, "0"));
    let tolerance = tolerance.parse().ok()?;
    let Some((number, format)) = text.split_once(':') else {
        return Some(if text == "_" { Value::Any } else { Value::Near(text.into(), tolerance) });
    };
    let format = match format {
        "f16" => Format::Half,
        "bf16" => Format::Bfloat,
        "f32" => Format::Single,
        "f64" => Format::Double,
        _ => return None,
    };
    let number: f64 = number.parse().ok()?;
    if number.is_nan() {
        return Some(Value::Nan(format));
    }
    // A value that needed rounding would rest on the code under test.
    let bits = format.encode(number, Rounding::Nearest);
    (format.decode(bits) == number).then(|| Value::Near(bits.to_string(), tolerance))
}
