//! Scalar ALU instructions.

use super::syntax::Statement;
use super::{Decoded, Decoder};
use crate::emulator::instruction::{Field, Operation, Part, Place, Source, Target};
use crate::emulator::registers::EXEC;
use crate::ops::alu::Alu;
use crate::ops::{Ty, integer, sign_extend};

/// Those that leave SCC alone. The other integer ones set it to their flag, or to whether the result is not zero.
const KEEP_SCC: [&str; 15] = [
    "mov",
    "cmov",
    "cselect",
    "mul",
    "brev",
    "bfm",
    "sext",
    "pack",
    "ff1",
    "ctz",
    "flbit",
    "clz",
    "cls",
    "bitset",
    "bitreplicate",
];

impl Decoder<'_> {
    pub(super) fn scalar(&mut self, name: &str, statement: &mut Statement) -> Decoded {
        if let Some(operation) = self.control(name, statement)? {
            return Ok(operation);
        }
        if name.contains("load_") {
            return self.scalar_load(name, statement);
        }
        if let Some((stem, ty)) = name.split_once("_saveexec") {
            return self.save_exec(&format!("{stem}{ty}"), statement);
        }
        let (stem, types) = name.split_once('_').ok_or_else(|| statement.unknown())?;
        let mut operands = statement.operands.clone();
        // A 16-bit immediate takes the place of the last source.
        let short = matches!(stem, "movk" | "cmovk" | "addk" | "mulk" | "cmpk");
        let (stem, relative) = match stem {
            "movrels" => ("mov", 1),
            "movreld" => ("mov", 8),
            _ => (if short { &stem[..stem.len() - 1] } else { stem }, 0),
        };
        match (stem, operands.first().copied()) {
            ("add" | "mul", Some(result)) if short => operands.insert(1, result),
            ("cmov", Some(result)) => operands.push(result),
            _ => {}
        }
        let known = match (stem, types) {
            ("cmov", _) => format!("cselect_{types}"),
            ("flbit" | "cls", "i32") => "cls_i32".into(),
            ("cvt", "hi_f32_f16") => "cvt_f32_f16".into(),
            _ => format!("{stem}_{types}"),
        };
        let mut alu = Alu::named(&known, self.subtarget).ok_or_else(|| statement.unknown())?;
        if stem == "bfe" {
            alu = Alu::new(integer::S_BFE, alu.result, &[alu.sources[0], Ty::U32]);
        }

        let result = match alu.result {
            Ty::BIT => Target::whole(Place::Scc, 1),
            ty if !operands.is_empty() => self.scalar_target(operands.remove(0), ty)?,
            _ => return Err("this number of operands".into()),
        };
        if operands.len() + usize::from(alu.accumulates || alu.sources.last() == Some(&Ty::BIT)) != alu.sources.len() {
            return Err("this number of operands".into());
        }
        let mut sources =
            operands.iter().zip(&alu.sources).map(|(text, ty)| self.uniform(text, *ty)).collect::<Decoded<Vec<_>>>()?;
        if let Some(Source { place: Place::Constant(value), ty, .. }) =
            sources.get_mut(usize::from(stem != "mov" && stem != "cmov")).filter(|_| short)
        {
            *value = if *ty == Ty::U32 { *value & 0xffff } else { sign_extend(*value, 16) as u64 };
        }
        if types == "hi_f32_f16" {
            sources[0].field = Field::half(true);
        }
        sources.extend(
            alu.sources
                .get(sources.len())
                .map(|&ty| Source::new(if alu.accumulates { result.place } else { Place::Scc }, ty)),
        );
        if alu.reversed {
            sources.swap(0, 1);
        }
        let is_real = alu.env.from.format().or(alu.env.to.format()).is_some();
        let keeps_scc = is_real
            || alu.result == Ty::BIT
            || name.contains("_nc_")
            || KEEP_SCC.iter().any(|kept| stem.starts_with(kept));
        let part = Part { flag: (!keeps_scc).then_some(Place::Scc), ..Part::new(alu, sources, result) };
        Ok(Operation::Scalar { parts: vec![part], relative })
    }

    fn save_exec(&self, name: &str, statement: &Statement) -> Decoded {
        let alu =
            Alu::named(name, self.subtarget).filter(|alu| alu.sources.len() == 2).ok_or_else(|| statement.unknown())?;
        let ([saved, source], ty) = (statement.exactly()?, alu.result);
        let exec = Source::new(Place::Scalar(EXEC), ty);
        let mut sources = vec![self.uniform(source, ty)?, exec];
        if alu.reversed {
            sources.swap(0, 1);
        }
        let save = Part::new(Alu::new(integer::MOVE, ty, &[ty]), vec![exec], self.scalar_target(saved, ty)?);
        let change = Part { flag: Some(Place::Scc), ..Part::new(alu, sources, Target::whole(exec.place, ty.bits())) };
        Ok(Operation::Scalar { parts: vec![save, change], relative: 0 })
    }
}
