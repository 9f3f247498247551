//! Calls, and the promises that attributes and metadata make of a value.

use gcndbg_passes::ir::{Detail, Instruction, Value};

use super::builder::Test;
use super::real::{INFINITE, NAN};
use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Action, Reg};
use crate::interpreter::spread::Spread;
use crate::layout;
use crate::ops::{EQUAL, Env, GREATER, Ty, integer};
use crate::runtime::attributes;

/// The words of `nofpclass`, with their masks.
const CLASSES: [(&str, u64); 16] = [
    ("all", 1023),
    ("nan", NAN),
    ("snan", 1),
    ("qnan", 2),
    ("inf", INFINITE),
    ("ninf", 4),
    ("nnorm", 8),
    ("nsub", 16),
    ("nzero", 32),
    ("pzero", 64),
    ("psub", 128),
    ("pnorm", 256),
    ("pinf", 512),
    ("norm", 264),
    ("sub", 144),
    ("zero", 96),
];

#[derive(Default)]
struct Promises {
    /// Pairs of a first value and an end, with the promise's name.
    ranges: Vec<[u64; 2]>,
    range_name: &'static str,
    excluded_classes: u64,
    nonnull: bool,
    align: u64,
    noundef: bool,
}

/// The text of a call's metadata operands.
pub fn metadata_words(call: &Instruction) -> impl Iterator<Item = &str> {
    call.operands.iter().filter_map(|operand| if let Value::Other(text) = operand { Some(text.as_str()) } else { None })
}

impl Lowering<'_> {
    pub fn call(&mut self, instruction: &Instruction) -> Lowered {
        let (Detail::Call(attributes), [arguments @ .., callee]) = (&instruction.detail, &instruction.operands[..])
        else {
            return Err("this kind of call".into());
        };
        let mut operands = Vec::new();
        for (argument, attributes) in arguments.iter().zip(&attributes.parameters) {
            let operand = self.operand(argument)?;
            operands.push(Operand { regs: self.promised(operand.clone(), attributes)?, ..operand });
        }
        let program = self.program;
        let function = if let Value::Global(name) = callee {
            program.symbol(name)?.function.map(|index| program.function(index))
        } else {
            None
        };
        let ty = instruction.result.clone();
        let regs = match (callee, function.and_then(|function| function.intrinsic.as_deref())) {
            (Value::Other(text), _) => self.inline_assembly(text, &operands, &ty)?,
            (_, Some(name)) => {
                let short = name.trim_start_matches("llvm.");
                let lowered = self.intrinsic(short, instruction, &operands);
                lowered.map_err(|what| if what.ends_with(short) { format!("the intrinsic {name}") } else { what })?
            }
            _ if function.is_some_and(|function| {
                function.result != ty || !function.parameters.iter().eq(operands.iter().map(|operand| &operand.ty))
            }) =>
            {
                self.emit(Action::Undefined("calls a function of another type"));
                self.fresh_value(&ty)?
            }
            _ => {
                let (callee, results) = (self.scalar(callee)?, self.fresh_value(&ty)?);
                let arguments = operands.into_iter().flat_map(|operand| operand.regs).collect();
                self.emit(Action::Call { callee, arguments, results: results.clone() });
                self.fast_math_value(Operand { regs: results, ty: ty.clone() }, instruction.flags)?
            }
        };
        let regs = self.promised(Operand { regs, ty: ty.clone() }, &attributes.result)?;
        self.annotated(Operand { regs, ty }, instruction)
    }

    pub fn promised(&mut self, value: Operand, attributes: &[String]) -> Lowered {
        let has = |name: &str| attributes.iter().any(|attribute| attribute == name);
        let classes = CLASSES.iter().filter(|(name, _)| attributes::excludes_fp_class(attributes, name));
        let promises = Promises {
            ranges: attributes::range(attributes).into_iter().collect(),
            range_name: "its range attribute",
            excluded_classes: classes.fold(0, |mask, (_, more)| mask | more),
            nonnull: has("nonnull"),
            align: attributes::align(attributes).unwrap_or(1),
            noundef: has("noundef"),
        };
        self.hold(value, &promises)
    }

    pub fn annotated(&mut self, value: Operand, instruction: &Instruction) -> Lowered {
        let attached = |kind| attributes::attached(&instruction.metadata, kind);
        let numbers =
            |kind| attached(kind).unwrap_or_default().iter().filter_map(attributes::constant).collect::<Vec<_>>();
        let promises = Promises {
            ranges: numbers("range").as_chunks().0.into(),
            range_name: "its !range",
            nonnull: attached("nonnull").is_some(),
            align: numbers("align").first().copied().unwrap_or(1),
            noundef: attached("noundef").is_some(),
            ..Promises::default()
        };
        self.hold(value, &promises)
    }

    fn hold(&mut self, value: Operand, promises: &Promises) -> Lowered {
        let mut regs = value.regs;
        let narrow = layout::bits(layout::element(&value.ty)) <= 64;
        let marks = narrow
            && (!promises.ranges.is_empty()
                || promises.excluded_classes != 0
                || promises.nonnull
                || promises.align > 1);
        for (reg, leaf) in regs.iter_mut().zip(layout::leaves(&value.ty)?) {
            let (given, ty) = (*reg, leaf.ty);
            if marks {
                *reg = self.copied(given, ty);
                let (shown, marked) = ([(given, ty)], Some((*reg, ty)));
                let outside = promises.ranges.iter().map(|range| self.outside(given, ty, *range)).collect::<Vec<_>>();
                if let Some(outside) =
                    outside.into_iter().reduce(|a, b| self.compute(integer::AND, Spread::And, Ty::BIT, &[a, b]))
                {
                    self.guard(
                        Test::new(integer::MOVE, Env::of(Ty::BIT), &[outside]),
                        promises.range_name,
                        &shown,
                        marked,
                    );
                }
                if promises.excluded_classes != 0 {
                    self.exclude_classes(promises.excluded_classes, Some("nofpclass"), (given, ty), (*reg, ty));
                }
                if promises.nonnull {
                    self.guard(Test::compare(EQUAL, ty, given, Reg::ZERO), "nonnull", &shown, marked);
                }
                if promises.align > 1 {
                    let low_bits = self.number(promises.align - 1);
                    self.guard(
                        Test::new(integer::AND, Env::of(ty), &[given, low_bits]),
                        "its alignment",
                        &shown,
                        marked,
                    );
                }
            }
            if promises.noundef {
                self.emit(Action::Demand { value: *reg, why: "where it promises noundef" });
            }
        }
        Ok(regs)
    }

    fn outside(&mut self, value: Reg, ty: Ty, [first, end]: [u64; 2]) -> Reg {
        let [first, length] = [first, end.wrapping_sub(first)].map(|bits| self.number(bits & ty.mask()));
        let distance = self.compute(integer::SUBTRACT, Spread::Carry, ty, &[value, first]);
        self.compare(GREATER | EQUAL, ty, distance, length)
    }
}
