//! From an instruction's text to what the emulator runs.

mod control;
mod lanes;
mod memory;
mod scalar;
mod syntax;
mod vector;

pub use self::syntax::register;
use self::syntax::{Statement, call};
use super::expression::integer;
use super::instruction::{Field, Instruction, Operation, Place, Source, Target};
use crate::ops::{Format, Rounding, Ty, ones};
use crate::runtime::dispatch::{PRIVATE_APERTURE, SHARED_APERTURE};
use gcndbg_isa::Subtarget;

/// An error names the part that is not modelled.
type Decoded<T = Operation> = Result<T, String>;

pub struct Decoder<'a> {
    pub subtarget: &'a Subtarget,
    /// The value of an operand that names symbols.
    pub evaluate: &'a dyn Fn(&str) -> Option<i64>,
    pub label: &'a dyn Fn(&str) -> Option<usize>,
    pub next_address: u64,
    pub assumption: Option<String>,
}

impl Decoder<'_> {
    pub fn decode(mut self, text: &str) -> Instruction {
        let operation = self.operation(text).unwrap_or_else(Operation::Unmodelled);
        Instruction { operation, assumption: self.assumption }
    }

    fn operation(&mut self, text: &str) -> Decoded {
        if let Some((first, second)) = text.split_once("::") {
            let parts = [first, second].map(|half| self.operation(&half.trim().replacen("v_dual_", "v_", 1)));
            let [Ok(Operation::Vector { parts: first, .. }), Ok(Operation::Vector { parts: second, .. })] = parts
            else {
                return Err("this dual instruction".into());
            };
            return Ok(Operation::Vector { parts: [first, second].concat(), relative: 0 });
        }
        let mut statement = Statement::parse(text);
        let (unit, name) = statement.mnemonic.split_once('_').unwrap_or_default();
        let operation = match unit {
            "v" => self.vector(name, &mut statement),
            "s" => self.scalar(name, &mut statement),
            "ds" => self.local(name, &mut statement),
            "flat" | "global" | "scratch" | "buffer" => self.transfer(unit, name, &mut statement),
            _ => Err(statement.unknown()),
        }?;
        statement.finish()?;
        Ok(operation)
    }

    /// An operand with its modifiers. A constant takes its encoding from `ty`.
    fn source(&self, text: &str, ty: Ty) -> Decoded<Source> {
        let absolute = call(text, "abs").or_else(|| text.strip_prefix('|')?.strip_suffix('|'));
        let negated = call(text, "neg")
            .or_else(|| text.strip_prefix('-').filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())));
        if let Some(inner) = absolute {
            return Ok(Source { cleared: ty.top_bit(), ..self.source(inner, ty)? });
        } else if let Some(inner) = negated {
            return Ok(Source { flipped: ty.top_bit(), ..self.source(inner, ty)? });
        } else if let Some(inner) = call(text, "sext") {
            return Ok(Source { sign_extends: true, ..self.source(inner, ty)? });
        }
        let (whole, half) = split_half(text);
        let place = match register(whole) {
            Some(_) => self.place(whole, ty)?,
            None if matches!(text, "scc" | "src_scc") => Place::Scc,
            None => Place::Constant(self.constant(text, ty).ok_or_else(|| format!("the operand {text}"))?),
        };
        Ok(Source { field: half.map_or(Field::low(ty.bits()), Field::half), ..Source::new(place, ty) })
    }

    fn constant(&self, text: &str, ty: Ty) -> Option<u64> {
        let text = call(text, "lit").unwrap_or(text);
        match (text.trim_start_matches("src_"), integer(text), text.parse::<f64>()) {
            ("null" | "off", ..) => Some(0),
            ("shared_base", ..) => Some(SHARED_APERTURE),
            ("private_base", ..) => Some(PRIVATE_APERTURE),
            // A literal is the high half of a double.
            (_, Some(bits @ 65..=0xffff_ffff), _) if ty == Ty::F64 => Some((bits as u64) << 32),
            (_, Some(value), _) => Some(value as u64),
            (.., Ok(value)) if text.contains('.') => {
                let format = ty.format().unwrap_or(if ty.bits() == 64 { Format::Double } else { Format::Single });
                // The inline constant 1/(2π) is printed with few digits.
                let value = if (value - 0.159_154_94).abs() < 1e-8 && format != Format::Double {
                    0.159_154_943_091_895_32
                } else {
                    value
                };
                Some(format.encode(value, if format == Format::Bfloat { Rounding::Zero } else { Rounding::Nearest }))
            }
            _ => (self.evaluate)(text).map(|value| value as u64),
        }
    }

    /// A register of the size that a value of this type needs.
    fn place(&self, text: &str, ty: Ty) -> Decoded<Place> {
        if text == "null" {
            return Ok(Place::Constant(0));
        }
        self.registers(
            text,
            if ty == Ty::BIT { self.subtarget.wave_size / 32 } else { ty.bits().div_ceil(32) as usize },
        )
    }

    fn registers(&self, text: &str, count: usize) -> Decoded<Place> {
        register(text)
            .filter(|(_, own)| *own == count)
            .map(|(place, _)| place)
            .ok_or_else(|| format!("the operand {text} there"))
    }

    fn vectors(&self, text: &str, count: usize) -> Decoded<usize> {
        if let Place::Vector(first) = self.registers(text, count)? {
            Ok(first)
        } else {
            Err(format!("the operand {text} there"))
        }
    }

    fn scalars(&self, text: &str, count: usize) -> Decoded<usize> {
        if let Place::Scalar(first) = self.registers(text, count)? {
            Ok(first)
        } else {
            Err(format!("the operand {text} there"))
        }
    }

    /// An operand that is the same in all lanes.
    fn uniform(&self, text: &str, ty: Ty) -> Decoded<Source> {
        Some(self.source(text, ty)?)
            .filter(|source| !matches!(source.place, Place::Vector(_)))
            .ok_or_else(|| format!("the operand {text} there"))
    }

    fn scalar_target(&self, text: &str, ty: Ty) -> Decoded<Target> {
        self.uniform(text, ty)?;
        Ok(Target::whole(self.place(text, ty)?, ty.bits()))
    }

    fn immediate(&self, text: &str) -> Decoded<u64> {
        (self.evaluate)(text).map(|value| value as u64 & ones(32)).ok_or_else(|| format!("the operand {text}"))
    }
}

impl Statement<'_> {
    fn unknown(&self) -> String {
        format!("the instruction {}", self.mnemonic)
    }
}

/// Takes off true16's `.l` or `.h`, and says whether it was `.h`.
fn split_half(text: &str) -> (&str, Option<bool>) {
    match text.rsplit_once('.') {
        Some((whole, half @ ("l" | "h"))) => (whole, Some(half == "h")),
        _ => (text, None),
    }
}
