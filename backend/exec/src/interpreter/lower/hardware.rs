//! The amdgcn intrinsics within one lane, and inline assembly.

use gcndbg_passes::Flags;
use gcndbg_passes::ir::{Instruction, Type};

use super::{Lowered, Lowering, Operand};
use crate::interpreter::code::{Access, Action, Builtin, Reg, Target};
use crate::interpreter::latitude::Shape;
use crate::interpreter::shadow::Doubt;
use crate::interpreter::spread::Spread;
use crate::layout::{self, LOCAL, Leaf};
use crate::ops::alu::{Alu, Denormals};
use crate::ops::{EQUAL, Ty, division, float, integer, ones};
use crate::runtime::attributes;
use crate::runtime::dispatch::{KERNARG, PACKET, PRIVATE_APERTURE, QUEUE, SHARED_APERTURE};
use gcndbg_isa::{HardwareField, HardwareRegister};

/// Intrinsics that stand for one instruction. `#` is the width of the first operand.
const INSTRUCTIONS: [(&str, &str); 52] = [
    ("rcp", "rcp_f#"),
    ("rsq", "rsq_f#"),
    ("sqrt", "sqrt_f#"),
    ("exp2", "exp_f#"),
    ("log", "log_f#"),
    ("sin", "sin_f#"),
    ("cos", "cos_f#"),
    ("fract", "fract_f#"),
    ("frexp.mant", "frexp_mant_f#"),
    ("frexp.exp", "frexp_exp_i32_f#"),
    ("fmed3", "med3_f#"),
    ("fmad.ftz", "mad_f#"),
    ("fmul.legacy", "mul_legacy_f32"),
    ("fma.legacy", "fma_legacy_f32"),
    ("div.fixup", "div_fixup_f#"),
    ("class", "cmp_class_f#"),
    ("cvt.pknorm.i16", "cvt_pknorm_i16_f32"),
    ("cvt.pknorm.u16", "cvt_pknorm_u16_f32"),
    ("cvt.pk.i16", "cvt_pk_i16_i32"),
    ("cvt.pk.u16", "cvt_pk_u16_u32"),
    ("ubfe", "bfe_u#"),
    ("sbfe", "bfe_i#"),
    ("mul.i24", "mul_i64_i24"),
    ("mul.u24", "mul_u64_u24"),
    ("mulhi.i24", "mul_hi_i32_i24"),
    ("mulhi.u24", "mul_hi_u32_u24"),
    ("sffbh", "ffbh_i#"),
    ("perm", "perm_b32"),
    ("lerp", "lerp_u8"),
    ("alignbyte", "alignbyte_b32"),
    ("sad.u8", "sad_u8"),
    ("sad.hi.u8", "sad_hi_u8"),
    ("sad.u16", "sad_u16"),
    ("msad.u8", "msad_u8"),
    ("udot2", "dot2_u32_u16"),
    ("udot4", "dot4_u32_u8"),
    ("udot8", "dot8_u32_u4"),
    ("sdot2", "dot2_i32_i16"),
    ("sdot4", "dot4_i32_i8"),
    ("sdot8", "dot8_i32_i4"),
    ("fdot2", "dot2_f32_f16"),
    ("fdot2.f16.f16", "dot2_f16_f16"),
    ("fdot2.bf16.bf16", "dot2_bf16_bf16"),
    ("fdot2.f32.bf16", "dot2_f32_bf16"),
    ("fdot2c.f32.bf16", "dot2_f32_bf16"),
    ("bitop3", "bitop3_b#"),
    ("mbcnt.lo", "mbcnt_lo_u32_b32"),
    ("mbcnt.hi", "mbcnt_hi_u32_b32"),
    ("s.wqm", "wqm_b#"),
    ("s.quadmask", "quadmask_b#"),
    ("s.bitreplicate", "bitreplicate_b64_b32"),
    ("cvt.pkrtz", "cvt_pkrtz_f16_f32"),
];

/// They steer the compiler, the caches or the clock.
const WITHOUT_EFFECT: [&str; 14] = [
    "asyncmark",
    "sched.",
    "iglp.opt",
    "s.sleep",
    "s.setprio",
    "s.nop",
    "s.dcache.",
    "buffer.wbinvl1",
    "s.incperflevel",
    "s.decperflevel",
    "s.ttracedata",
    "s.prefetch.",
    "s.buffer.prefetch.",
    "s.wait.event",
];

/// Intrinsics that mean what another does. An async copy is taken to be complete at once, which a program that waits
/// for its marks cannot tell.
const SYNONYMS: [(&str, &str); 7] = [
    ("global.load.async.lds", "global.load.lds"),
    ("load.async.to.lds", "load.to.lds"),
    ("ptr.s.buffer.load", "s.buffer.load"),
    ("raw.buffer.load.async.lds", "raw.buffer.load.lds"),
    ("raw.ptr.buffer.load.async.lds", "raw.ptr.buffer.load.lds"),
    ("struct.buffer.load.async.lds", "struct.buffer.load.lds"),
    ("struct.ptr.buffer.load.async.lds", "struct.ptr.buffer.load.lds"),
];

impl Lowering<'_> {
    pub fn hardware(&mut self, full_name: &str, instruction: &Instruction, operands: &[Operand]) -> Lowered {
        let (name, result) = (full_name.split_once('.').unwrap_or_default().1, &instruction.result);
        let name = SYNONYMS.iter().find(|(own, _)| *own == name).map_or(name, |(_, other)| other);
        if let Some((_, mnemonic)) = INSTRUCTIONS.iter().find(|(known, _)| *known == name) {
            let mnemonic = mnemonic.replace('#', &layout::bits(&operands[0].ty).to_string());
            let is_bfloat = operands[0].ty == Type::Bfloat;
            let alu = Alu::named(&mnemonic, &self.program.subtarget).filter(|_| !is_bfloat).ok_or(full_name)?;
            return self.one_instruction(name, alu, instruction.flags, operands, result);
        }
        let (family, axis) = match name.rsplit_once('.') {
            Some((family, axis @ ("x" | "y" | "z"))) => (family, usize::from(axis.as_bytes()[0] - b'x')),
            _ => (name, 0),
        };
        let value = match (family, operands) {
            ("workitem.id", _) => self.read(Builtin::ItemId(axis)),
            ("workgroup.id", _) => self.read(Builtin::GroupId(axis)),
            ("wave.id", _) => self.read(Builtin::WaveId),
            ("read.local.size", _) => self.read(Builtin::GroupSize(axis)),
            ("implicitarg.ptr", _) => self.read(Builtin::ImplicitArguments),
            ("lds.kernel.id", _) => self.read(Builtin::KernelId),
            // The backend adds these. Here each lane's copy of a mask only says whether that lane is in it.
            ("if" | "else", [taken]) => {
                let taken = self.copied(taken.regs[0], Ty::BIT);
                return Ok(vec![taken, self.compare(EQUAL, Ty::BIT, taken, Reg::ZERO)]);
            }
            ("if.break", [leaves, left]) => {
                self.compute(integer::OR, Spread::Or, Ty::BIT, &[leaves.regs[0], left.regs[0]])
            }
            ("loop", [left]) => self.copied(left.regs[0], Ty::BIT),
            ("end.cf" | "unreachable", _) => return Ok(Vec::new()),
            ("dispatch.ptr", _) => self.number(PACKET),
            ("queue.ptr", _) => self.number(QUEUE),
            ("kernarg.segment.ptr", _) => self.number(if self.function.is_kernel() { KERNARG } else { 0 }),
            ("wavefrontsize", _) => self.number(self.program.subtarget.wave_size as u64),
            ("dispatch.id" | "s.memtime" | "s.memrealtime" | "s.getreg" | "s.getpc", _) => {
                return self.unspecified(result, Doubt::Any);
            }
            ("groupstaticsize", _) => return self.unspecified(result, Doubt::Address),
            ("is.shared" | "is.private", [pointer]) => {
                let aperture =
                    self.number(if name == "is.shared" { SHARED_APERTURE >> 32 } else { PRIVATE_APERTURE >> 32 });
                let high = self.split(pointer, 32)?[1];
                self.compare(EQUAL, Ty::U32, high, aperture)
            }
            ("s.barrier" | "s.barrier.signal" | "s.barrier.wait", _) => {
                return self
                    .effect(Action::Barrier { signals: name != "s.barrier.wait", waits: name != "s.barrier.signal" });
            }
            _ if WITHOUT_EFFECT.iter().any(|prefix| name.starts_with(prefix)) => return Ok(Vec::new()),
            _ if matches!(name, "wave.barrier" | "wait.asyncmark") || name.starts_with("s.wait") => {
                return self.effect(Action::Fence);
            }
            ("endpgm", _) => return self.effect(Action::EndWave),
            ("s.setreg", [field, value]) => {
                let HardwareField { register: HardwareRegister::Mode, bits } =
                    HardwareField::from_simm16(self.known(field)?)
                else {
                    return Err("a register other than MODE".into());
                };
                return self.effect(Action::SetMode { field: bits, value: value.regs[0] });
            }
            ("div.scale", [numerator, denominator, which]) => {
                let value = if self.known(which)? == 0 { denominator } else { numerator };
                let (ty, sources) = (value.single()?.1, [value, denominator, numerator].map(|operand| operand.regs[0]));
                let latitude = self.latitude(Shape::Broken, instruction.flags);
                let outputs = [(division::SCALE, ty), (division::IS_SCALED, Ty::BIT)];
                return Ok(outputs
                    .map(|(op, to)| self.run(Alu::new(op, to, &[ty; 3]), Spread::Real(latitude), &sources))
                    .into());
            }
            ("div.fmas", [a, b, c, scaled]) => {
                let (ty, latitude) = (a.single()?.1, self.latitude(Shape::Broken, instruction.flags));
                let alu = |op| Alu { denormals: Denormals::KeptInSources, ..Alu::new(op, ty, &[ty; 3]) };
                let sources = [a, b, c].map(|operand| operand.regs[0]);
                let [yes, no] =
                    [division::SCALE_BACK, float::FMA].map(|op| self.run(alu(op), Spread::Real(latitude), &sources));
                self.select(scaled.regs[0], yes, no, ty)
            }
            ("sudot4" | "sudot8", [a_is_signed, a, b_is_signed, rest @ ..]) => {
                let alu =
                    Alu::named(if name == "sudot4" { "dot4_i32_iu8" } else { "dot8_i32_iu4" }, &self.program.subtarget)
                        .ok_or(full_name)?;
                let alu = alu.with((self.known(a_is_signed)? | self.known(b_is_signed)? << 1) as u8);
                return self.one_instruction(
                    name,
                    alu,
                    instruction.flags,
                    &[std::slice::from_ref(a), rest].concat(),
                    result,
                );
            }
            ("cvt.f32.fp8" | "cvt.f32.bf8" | "cvt.pk.f32.fp8" | "cvt.pk.f32.bf8", [word, which]) => {
                let alu = Alu::named(&name.replace('.', "_"), &self.program.subtarget).ok_or(full_name)?;
                let part = *self
                    .split(word, alu.sources[0].bits().into())?
                    .get(self.known(which)? as usize)
                    .ok_or(full_name)?;
                let (width, converted) = (alu.result.bits(), self.run(alu, Spread::All, &[part]));
                return self.join(&[converted], width.into(), result);
            }
            ("cvt.pk.fp8.f32" | "cvt.pk.bf8.f32", [a, b, old, high]) => {
                return self.write_half(name, &[a.clone(), b.clone()], old, self.known(high)?);
            }
            ("cvt.scalef32.pk.fp8.f32" | "cvt.scalef32.pk.bf8.f32", [old, sources @ .., high]) => {
                return self.write_half(name, sources, old, self.known(high)?);
            }
            ("make.buffer.rsrc", [pointer, stride, records, flags]) => {
                let fields =
                    [(0, 48), (48, 16), (64, 32), (96, 32)].map(|(bit, width)| Leaf::plain(bit, Ty::Unsigned(width)));
                let regs = [pointer, stride, records, flags]
                    .into_iter()
                    .zip(&fields)
                    .map(|(operand, field)| self.copied(operand.regs[0], field.ty));
                let regs: Vec<_> = regs.collect();
                let resource = self.repack(&regs, &fields, &layout::words(128, 64));
                return Ok(if layout::space(result) == Some(layout::FAT_POINTER) {
                    [vec![Reg::ZERO], resource].concat()
                } else {
                    resource
                });
            }
            _ if name.contains("buffer.") || name.ends_with(".lds") => {
                return self.buffer(name, operands, result).map_err(|_| full_name.into());
            }
            _ => return self.across_lanes(name, instruction, operands)?.ok_or(full_name.into()),
        };
        Ok(vec![value])
    }

    /// An operand beyond the instruction's sources is its clamp bit or its truth table.
    pub fn one_instruction(
        &mut self,
        name: &str,
        mut alu: Alu,
        flags: Flags,
        operands: &[Operand],
        result: &Type,
    ) -> Lowered {
        let mut sources = Vec::new();
        for (operand, ty) in operands.iter().zip(&alu.sources) {
            sources.extend(self.repack(&operand.regs, &layout::leaves(&operand.ty)?, &[Leaf::plain(0, *ty)]));
        }
        match operands.get(sources.len()).map(|extra| self.known(extra)).transpose()? {
            Some(table) if name == "bitop3" => alu.env.immediate = table as u8,
            Some(1) if alu.result.format().is_some() => {
                let (ty, latitude) = (alu.result, self.latitude(Shape::Monotonic, flags));
                let regs = self.one_instruction(name, alu, flags, &operands[..sources.len()], result)?;
                let nan_is_zero = self.clamps_nan_to_zero();
                return Ok(vec![self.run(
                    Alu::new(float::CLAMP, ty, &[ty]).with(nan_is_zero.into()),
                    Spread::Real(latitude),
                    &regs,
                )]);
            }
            Some(clamp) => alu.env.saturate = clamp != 0,
            None if name.starts_with("mbcnt") => sources.push(self.read(Builtin::Lane)),
            None => {}
        }
        if name == "cvt.pkrtz" {
            // Each half keeps its own bounds this way.
            let half = Alu { op: float::CONVERT, result: Ty::F16, sources: vec![Ty::F32], ..alu };
            return Ok(sources
                .iter()
                .map(|&source| self.run_real(half.clone(), self.latitude(Shape::Monotonic, flags), flags, &[source]))
                .collect());
        }
        let width = alu.result.bits();
        let value = if alu.env.from.format().is_some() {
            let is_monotonic = matches!(name, "rcp" | "rsq" | "sqrt" | "exp2" | "log" | "fmed3" | "fmad.ftz")
                || name.starts_with("cvt");
            let mut latitude = self.latitude(if is_monotonic { Shape::Monotonic } else { Shape::Broken }, flags);
            latitude.unrounded = flags.intersects(Flags::CONTRACT | Flags::AFN | Flags::REASSOC);
            self.run_real(alu, latitude, flags, &sources)
        } else {
            self.run(alu, Spread::All, &sources)
        };
        self.join(&[value], width.into(), result)
    }

    pub fn clamps_nan_to_zero(&self) -> bool {
        attributes::boolean(&self.function.attributes.function, "amdgpu-dx10-clamp") != Some(false)
    }

    /// A conversion that replaces one half of a dword.
    fn write_half(&mut self, name: &str, sources: &[Operand], old: &Operand, high: u64) -> Lowered {
        let alu = Alu::named(&name.replace('.', "_"), &self.program.subtarget).ok_or(name)?;
        let mut halves = self.split(old, 16)?;
        halves[high as usize] = self.one_instruction("cvt", alu, Flags::empty(), sources, &Type::Integer(16))?[0];
        self.join(&halves, 16, &old.ty)
    }

    fn buffer(&mut self, name: &str, operands: &[Operand], result: &Type) -> Lowered {
        let (family, operation) = name.split_once("buffer.").unwrap_or(("", "load.lds"));
        let first = match operation {
            "load" | "load.lds" => 0,
            "atomic.cmpswap" => 2,
            _ if operation == "store" || operation.starts_with("atomic.") => 1,
            _ => return Err(name.into()),
        };
        let to_lds = operation == "load.lds";
        let mut address = operands[first + if to_lds { 3 } else { 1 }..].iter().map(|operand| operand.regs[0]);
        let mut next = || address.next().ok_or(name);
        let mut target = match family {
            "" => operands[0].target()?,
            "s." | "raw." | "raw.ptr." | "struct." | "struct.ptr." => {
                let resource = self.split(&operands[first], 64)?.try_into().map_err(|_| name)?;
                let index = family.starts_with("struct").then(&mut next).transpose()?;
                Target::Buffer {
                    resource,
                    index,
                    offset: next()?,
                    scalar_offset: if family == "s." { Reg::ZERO } else { next()? },
                }
            }
            _ => return Err(name.into()),
        };
        if let Some(update) = operation.strip_prefix("atomic.") {
            let (update, signed) = crate::interpreter::names::atomic_named(update).ok_or(name)?;
            return self.update(Access::new(target, 1), update, signed, &operands[0], operands[..first].get(1));
        }
        if operation == "store" {
            return self.store(Access::new(target, 1), &operands[0]);
        }
        if !to_lds {
            return self.plain_load(target, result);
        }

        // Each lane's data goes to its own slot after the LDS pointer. The offset counts on both sides.
        let (size, shift) = (self.known(&operands[2])?, next()?);
        match &mut target {
            Target::Pointer(pointer, _) => {
                *pointer = self.compute(integer::ADD, Spread::Carry, Ty::U64, &[*pointer, shift])
            }
            Target::Buffer { offset, .. } => {
                *offset = self.compute(integer::ADD, Spread::Carry, Ty::U32, &[*offset, shift])
            }
        }
        let ty = if size < 4 {
            Type::Integer(8 * size as u32)
        } else {
            Type::Vector(size as u32 / 4, Box::new(Type::Integer(32)))
        };
        let data = Operand { regs: self.plain_load(target, &ty)?, ty: if size < 4 { Type::Integer(32) } else { ty } };
        let (lane, stride) = (self.read(Builtin::Lane), self.number(if size > 4 { 16 } else { 4 }));
        let start = self.first_lane(operands[1].regs[0], Ty::U32);
        let slot = self.compute(integer::MULTIPLY_ADD, Spread::Carry, Ty::U32, &[lane, stride, start]);
        let slot = self.compute(integer::ADD, Spread::Carry, Ty::U32, &[slot, shift]);
        self.store(Access::new(Target::Pointer(slot, LOCAL), 1), &data)
    }

    /// Only comments, waits and plain ALU instructions on the operands are understood. `text` is as LLVM prints it.
    pub fn inline_assembly(&mut self, text: &str, inputs: &[Operand], result: &Type) -> Lowered {
        let unmodelled = || {
            format!(
                "the inline assembly {}",
                text.split_once('"').map_or(text, |(_, rest)| rest.split('"').next().unwrap_or(rest))
            )
        };
        let [_, template, _, constraints, _] = text.split('"').collect::<Vec<_>>()[..] else {
            return Err(unmodelled());
        };
        let constraints: Vec<_> =
            constraints.split(',').filter(|each| !each.is_empty() && !each.starts_with('~')).collect();
        let outputs = constraints.iter().filter(|each| each.starts_with('=') && !each.contains('*')).count();
        let mut values = Vec::new();
        for index in 0..outputs {
            let ty = if outputs == 1 { result } else { layout::field(result, index) }.clone();
            let tied = constraints[outputs..]
                .iter()
                .position(|input| *input == index.to_string())
                .and_then(|input| inputs.get(input));
            let regs = match tied.filter(|input| layout::bits(&input.ty) == layout::bits(&ty)) {
                Some(input) => self.repack(&input.regs, &layout::leaves(&input.ty)?, &layout::leaves(&ty)?),
                None => self.unspecified(&ty, Doubt::Any)?,
            };
            values.push(Operand { regs, ty });
        }
        values.extend(inputs.iter().cloned());

        let template = template.replace("\\09", " ");
        for line in template
            .split("\\0A")
            .map(|line| line.split(';').next().unwrap_or_default().trim())
            .filter(|line| !line.is_empty())
        {
            let (mnemonic, rest) = line.split_once(' ').unwrap_or((line, ""));
            if mnemonic == "s_nop" || mnemonic.starts_with("v_nop") || mnemonic.starts_with("s_wait") {
                continue;
            }
            let name = mnemonic.get(2..).unwrap_or_default().trim_end_matches("_e32").trim_end_matches("_e64");
            let name = if name.starts_with("accvgpr") { "mov_b32" } else { name };
            let alu = Alu::named(name, &self.program.subtarget)
                .filter(|alu| !alu.accumulates && !alu.sources.contains(&Ty::BIT))
                .ok_or_else(unmodelled)?;
            let place = |word: &str| {
                let named = || constraints[..outputs].iter().position(|output| *output == format!("={{{word}}}"));
                word.strip_prefix('$')
                    .and_then(|number| number.parse().ok())
                    .or_else(named)
                    .filter(|&index| index < values.len())
            };
            let mut words: Vec<_> = rest.split(',').map(str::trim).collect();
            let destination = place(words.remove(0))
                .filter(|&index| index < outputs && words.len() == alu.sources.len())
                .ok_or_else(unmodelled)?;
            if alu.reversed {
                words.swap(0, 1);
            }
            let mut sources = Vec::new();
            for (word, ty) in words.into_iter().zip(&alu.sources) {
                let literal = word.parse::<i64>().ok().map(|number| number as u64 & ones(ty.bits()));
                let literal =
                    literal.map(|bits| Operand { regs: vec![self.number(bits)], ty: Type::Integer(ty.bits()) });
                let source = place(word).map(|index| values[index].clone()).or(literal);
                sources
                    .push(source.filter(|source| layout::bits(&source.ty) >= ty.bits().into()).ok_or_else(unmodelled)?);
            }
            let (width, old) = (u64::from(alu.result.bits()), values[destination].clone());
            let mut parts = self
                .unspecified(&old.ty, Doubt::Any)
                .and_then(|regs| self.split(&Operand { regs, ty: old.ty.clone() }, width))?;
            parts[0] = self.one_instruction(
                "",
                alu,
                Flags::empty(),
                &sources,
                &Type::Integer(width.min(layout::bits(&old.ty)) as u32),
            )?[0];
            values[destination].regs = self.join(&parts, width, &old.ty)?;
        }
        Ok(values[..outputs].iter().flat_map(|value| value.regs.clone()).collect())
    }
}
