//! Vector ALU instructions.

use super::syntax::{Statement, register};
use super::{Decoded, Decoder, split_half};
use crate::emulator::instruction::{Field, Operation, Part, Place, Rest, Source, Target};
use crate::emulator::registers::EXEC;
use crate::ops::alu::{Alu, Precision};
use crate::ops::{Format, Ty, division};

impl Decoder<'_> {
    pub(super) fn vector(&mut self, name: &str, statement: &mut Statement) -> Decoded {
        let name =
            ["_dpp", "_sdwa", "_e32", "_e64"].iter().fold(name, |name, encoding| name.trim_end_matches(encoding));
        if let Some(operation) = self.across_lanes(name, statement)? {
            return Ok(operation);
        }
        let (name, relative) = match name {
            "nop" => return Ok(Operation::Nothing),
            "movrels_b32" => ("mov_b32", 1),
            "movreld_b32" => ("mov_b32", 8),
            "movrelsd_b32" => ("mov_b32", 9),
            "accvgpr_read" | "accvgpr_write" => ("mov_b32", 0),
            _ => (name.strip_prefix("s_").unwrap_or(name), 0),
        };
        let mut parts = match name.split_once('_') {
            Some(("pk", name)) => self.packed(name, statement)?,
            Some((stem @ ("fma" | "mad"), form)) if form.starts_with("mix") => vec![self.mixed(stem, form, statement)?],
            Some(("swap", ty)) => {
                let ([first, second], mov) = (statement.exactly()?, format!("mov_{ty}"));
                let mut moved = |operands: [_; 2]| {
                    statement.operands = operands.into();
                    self.plain(&mov, statement)
                };
                vec![moved([first, second])?, moved([second, first])?]
            }
            _ => vec![self.plain(name, statement)?],
        };
        let clamp = statement.flag("clamp");
        let scale = match (statement.number("mul")?, statement.number("div")?) {
            (None | Some(1), None | Some(1)) => 0,
            (Some(factor @ (2 | 4)), None) => factor.ilog2() as i32,
            (None, Some(2)) => -1,
            _ => return Err("this output modifier".into()),
        };
        for part in &mut parts {
            match (part.alu.result.format(), part.alu.clamped) {
                (Some(_), _) => (part.clamp, part.scale) = (clamp, scale),
                (None, Some(op)) if clamp && scale == 0 => (part.alu.op, part.alu.env.saturate) = (op, true),
                // For other results these only bear on exceptions.
                _ if scale == 0 && (!clamp || part.alu.env.from.format().is_some()) => {}
                _ => return Err("an output modifier on this instruction".into()),
            }
        }
        if parts[0].alu.precision == Precision::Approximate {
            self.assumption = Some(format!("v_{name} is taken as correctly rounded, where the hardware approximates"));
        } else if name.starts_with("dot2") && parts[0].alu.result.format().is_some() {
            self.assumption = Some(format!("v_{name} rounds once"));
        }
        if name.starts_with("div_fmas") {
            let scaling = Part {
                alu: Alu { op: division::SCALE_BACK, ..parts[0].alu.clone() },
                only_where_vcc: Some(true),
                ..parts[0].clone()
            };
            parts[0].only_where_vcc = Some(false);
            parts.push(scaling);
        }
        let is_scalar = statement.mnemonic.starts_with("v_s_");
        Ok(if is_scalar { Operation::Scalar { parts, relative } } else { Operation::Vector { parts, relative } })
    }

    fn plain(&mut self, name: &str, statement: &mut Statement) -> Decoded<Part> {
        let writes_exec = name.starts_with("cmpx_");
        let mut alu = Alu::named(&name.replace("cmpx_", "cmp_"), self.subtarget).ok_or_else(|| statement.unknown())?;
        let mut operands = statement.operands.clone();
        let implicit = usize::from(alu.accumulates || name.starts_with("mbcnt"));
        let written = alu.sources.len() - implicit;
        if alu.sources.last() == Some(&Ty::BIT) && operands.len() == written {
            operands.push(if self.subtarget.wave_size == 32 { "vcc_lo" } else { "vcc" });
        }
        let (results, sources) =
            operands.split_at(operands.len().checked_sub(written).ok_or("this number of operands")?);
        let flag = match results {
            [] if writes_exec => None,
            [_] => None,
            [_, flag] if alu.flag.is_some() => Some(self.scalar_target(flag, Ty::BIT)?.place),
            _ => return Err("this number of operands".into()),
        };
        if flag.is_some() && alu.result == Ty::Signed(32) {
            // On gfx6 and gfx7 the unsigned carry goes by this name.
            alu = Alu::named(&name.replace("_i32", "_u32"), self.subtarget).ok_or_else(|| statement.unknown())?;
        }
        if let Some(table) = statement.number("bitop3")? {
            alu.env.immediate = table as u8;
        }

        if name.starts_with("dot") && alu.env.from.format().is_none() {
            // The `iu` forms mark their signed sources this way.
            alu.env.immediate = statement.bits("neg_lo", 0)? as u8;
        }

        let mut types = alu.sources.clone();
        if alu.reversed {
            types.swap(0, 1);
        }
        let halves = statement.list("op_sel")?.unwrap_or_default();
        let mut sources = self.sources(name, &alu, sources, &types, &halves, statement)?;
        let high = halves.len() > written && halves.last() == Some(&1);
        let result = match results.first() {
            Some(text) if alu.result != Ty::BIT && !statement.mnemonic.starts_with("v_s_") => {
                self.target(name, text, &alu, high, statement)?
            }
            Some(text) => self.scalar_target(text, alu.result)?,
            None => Target::whole(Place::Constant(0), 1),
        };
        if alu.accumulates {
            let ty = types[written];
            sources.push(Source { field: Field { width: ty.bits(), ..result.field }, ..Source::new(result.place, ty) });
        } else if implicit == 1 {
            sources.push(Source::new(Place::Lane, Ty::U32));
        }
        if alu.reversed {
            sources.swap(0, 1);
        }
        let mut part = Part { flag, shuffle: self.dpp(statement)?, ..Part::new(alu, sources, result) };
        part.results.extend(writes_exec.then(|| Target::whole(Place::Scalar(EXEC), 1)));
        Ok(part)
    }

    fn sources(
        &self,
        name: &str,
        alu: &Alu,
        texts: &[&str],
        types: &[Ty],
        halves: &[u64],
        statement: &mut Statement,
    ) -> Decoded<Vec<Source>> {
        let mut sources = Vec::new();
        let is_dot = name.starts_with("dot");
        let (low_signs, high_signs) =
            if is_dot { (statement.bits("neg_lo", 0)?, statement.bits("neg_hi", 0)?) } else { (0, 0) };
        for (index, (text, &ty)) in texts.iter().zip(types).enumerate() {
            let mut source = if ty == Ty::BIT { self.uniform(text, ty)? } else { self.source(text, ty)? };
            if is_dot && alu.env.from.format().is_some() && ty == Ty::U32 {
                source.place =
                    if register(text).is_some() { source.place } else { self.source(text, alu.env.from)?.place };
                source.flipped = (low_signs >> index & 1) << 15 | (high_signs >> index & 1) << 31;
            } else if is_dot && ty.format().is_some() {
                source.flipped |= (low_signs >> index & 1) << (ty.bits() - 1);
                source.cleared |= (high_signs >> index & 1) << (ty.bits() - 1);
            }
            match (statement.take(&format!("src{index}_sel")), halves.get(index)) {
                (Some(selection), _) => source.field = selected(selection)?,
                (_, Some(1)) if ty.bits() <= 16 || source.field.width == 16 => source.field = Field::half(true),
                (_, Some(1)) => return Err("op_sel on a wide operand".into()),
                _ => {}
            }
            sources.push(source);
        }
        if let Some(byte) = statement.number("byte_sel")?.filter(|_| alu.sources[0].bits() == 8) {
            sources[0].field = Field { shift: 8 * (byte as u32 & 3), width: 8 };
        }
        Ok(sources)
    }

    fn target(&self, name: &str, text: &str, alu: &Alu, high: bool, statement: &mut Statement) -> Decoded<Target> {
        let ((whole, half), bits) = (split_half(text), alu.result.bits());
        let place = Place::Vector(self.vectors(whole, bits.div_ceil(32) as usize)?);
        if let Some(selection) = statement.take("dst_sel") {
            let rest = match statement.take("dst_unused") {
                Some("UNUSED_PAD") => Rest::Cleared,
                Some("UNUSED_SEXT") => Rest::SignExtended,
                _ => Rest::Kept,
            };
            return Ok(Target { place, field: selected(selection)?, rest });
        }
        if bits > 16 {
            return if high { Err("op_sel on a wide result".into()) } else { Ok(Target::whole(place, bits)) };
        }
        // This is LLVM's `zeroesHigh16BitsOfDest`. On gfx9, those that gained op_sel keep the high half.
        let is_new = (alu.sources.len() == 3 && !name.contains("legacy"))
            || name.contains("8_")
            || matches!(name, "add_i16" | "sub_i16");
        let keeps =
            self.subtarget.generation() as u8 + 6 >= 10 || (self.subtarget.generation() as u8 + 6 == 9 && is_new);
        Ok(Target {
            place,
            field: Field::half(high || half == Some(true)),
            rest: if keeps { Rest::Kept } else { Rest::Cleared },
        })
    }

    /// One part for each half of the result.
    fn packed(&self, name: &str, statement: &mut Statement) -> Decoded<Vec<Part>> {
        let alu = Alu::named(name, self.subtarget)
            .filter(|alu| matches!(alu.result.bits(), 16 | 32))
            .ok_or_else(|| statement.unknown())?;
        let (ty, is_move) = (alu.result, name == "mov_b32");
        let mut operands = statement.operands.clone();
        operands.extend(statement.operands.first().filter(|_| alu.accumulates));
        if operands.len() != 1 + alu.sources.len() + usize::from(is_move) {
            return Err("this number of operands".into());
        }
        let result = Place::Vector(self.vectors(operands[0], ty.bits() as usize / 16)?);
        let controls = [
            (statement.bits("op_sel", 0)?, statement.bits("neg_lo", 0)?),
            (statement.bits("op_sel_hi", 7)?, statement.bits("neg_hi", 0)?),
        ];
        let mut parts = Vec::new();
        for (half, (selectors, signs)) in controls.into_iter().enumerate() {
            let mut sources = Vec::new();
            for (index, text) in operands[1..].iter().enumerate().filter(|(index, _)| !is_move || *index == half) {
                let high = (if is_move { controls[0].0 } else { selectors }) >> index & 1 == 1;
                let place = if register(text).is_some() {
                    self.registers(text, ty.bits() as usize / 16)?
                } else {
                    self.source(text, ty)?.place
                };
                let source = Source { flipped: (signs >> index & 1) << (ty.bits() - 1), ..Source::new(place, ty) };
                sources.push(match ty.bits() {
                    16 => Source { field: Field::half(high), ..source },
                    _ => Source { place: if high { place.next() } else { place }, ..source },
                });
            }
            if alu.reversed {
                sources.swap(0, 1);
            }
            let target = match ty.bits() {
                16 => Target { place: result, field: Field::half(half == 1), rest: Rest::Kept },
                _ => Target::whole(if half == 1 { result.next() } else { result }, 32),
            };
            parts.push(Part::new(alu.clone(), sources, target));
        }
        Ok(parts)
    }

    /// Each source is an f32 or a half of a register.
    fn mixed(&mut self, stem: &str, form: &str, statement: &mut Statement) -> Decoded<Part> {
        let alu = Alu::named(&format!("{stem}_f32"), self.subtarget).ok_or_else(|| statement.unknown())?;
        let [result, texts @ ..] = statement.exactly::<4>()?;
        let (high, narrow) = (statement.bits("op_sel", 0)?, statement.bits("op_sel_hi", 0)?);
        let mut sources = Vec::new();
        for (index, text) in texts.into_iter().enumerate() {
            sources.push(match narrow >> index & 1 {
                0 => self.source(text, Ty::F32)?,
                _ => Source {
                    field: Field::half(high >> index & 1 == 1),
                    widened: Some(Format::Half),
                    ..self.source(text, Ty::F16)?
                },
            });
        }
        let place = Place::Vector(self.vectors(result, 1)?);
        let target = match form {
            "mix_f32" => return Ok(Part::new(alu, sources, Target::whole(place, 32))),
            "mixlo_f16" | "mixhi_f16" => Target { place, field: Field::half(form == "mixhi_f16"), rest: Rest::Kept },
            _ => return Err(statement.unknown()),
        };
        self.assumption = Some(format!("v_{stem}_{form} rounds to f32 and then to f16, as LLVM's patterns take it to"));
        Ok(Part { narrows: true, ..Part::new(alu, sources, target) })
    }
}

fn selected(selection: &str) -> Decoded<Field> {
    Ok(match selection.split_once('_') {
        Some(("BYTE", byte @ ("0" | "1" | "2" | "3"))) => {
            Field { shift: 8 * u32::from(byte.as_bytes()[0] - b'0'), width: 8 }
        }
        Some(("WORD", word @ ("0" | "1"))) => Field::half(word == "1"),
        None if selection == "DWORD" => Field::low(32),
        _ => return Err(format!("the selection {selection}")),
    })
}
