//! Machine instructions, and the pseudo instructions that later passes expand.

use gcndbg_passes::ir::Type;

use super::action::{Action, Location, Operand, Typed};
use super::builder::{Builder, Built, Statement};

/// They steer the compiler, or order what runs in order here anyway. Each is the start of an opcode.
#[rustfmt::skip]
const WITHOUT_EFFECT: [&str; 26] = [
    "EntryToken", "TokenFactor", "callseq_", "lifetime.", "AtomicFence", "fake_use", "prefetch", "debugtrap",
    "ADJCALLSTACK", "LIFETIME_", "DBG_", "CFI_", "BUNDLE", "KILL", "FAKE_USE", "ATOMIC_FENCE", "WAVE_BARRIER",
    "SCHED_", "IGLP_OPT", "SI_MASKED_UNREACHABLE", "G_FENCE", "G_PREFETCH", "G_DEBUGTRAP", "S_WAITCNT_lds_direct",
    "llvm.amdgcn.unreachable", "MEMBARRIER",
];
#[rustfmt::skip]
const MOVES: [&str; 19] = [
    "COPY", "COPY_TO_REGCLASS", "V_MOV_B64_PSEUDO", "S_MOV_B64_IMM_PSEUDO", "AV_MOV_B32_IMM_PSEUDO", "AV_MOV_B64_IMM_PSEUDO",
    "S_INVERSE_BALLOT_U32", "S_INVERSE_BALLOT_U64", "G_CONSTANT", "G_FCONSTANT", "G_FRAME_INDEX", "G_GLOBAL_VALUE",
    "AMDGPUISD::LDS", "WWM_COPY", "AMDGPUISD::PC_ADD_REL_OFFSET64", "SI_PC_ADD_REL_OFFSET64",
    "merge_values", "AMDGPUISD::DWORDADDR", "G_FREEZE",
];
/// Those that mean the same as a generic node. A second result or a third operand is a lane mask.
const ARITHMETIC: [(&str, &str); 11] = [
    ("S_ADD_U64_PSEUDO V_ADD_U64_PSEUDO", "add"),
    ("S_SUB_U64_PSEUDO V_SUB_U64_PSEUDO", "sub"),
    ("S_MUL_U64_U32_PSEUDO S_MUL_I64_I32_PSEUDO", "mul"),
    ("S_UADDO_PSEUDO", "uaddo"),
    ("S_USUBO_PSEUDO", "usubo"),
    ("S_ADD_CO_PSEUDO", "uaddo_carry"),
    ("S_SUB_CO_PSEUDO", "usubo_carry"),
    ("G_AMDGPU_COPY_VCC_SCC", "trunc"),
    ("G_AMDGPU_READANYLANE", "bitcast"),
    ("G_AMDGPU_COPY_SCC_VCC", "zext"),
    ("G_PTRTOINT G_INTTOPTR", "zext"),
];

impl Builder<'_> {
    pub fn statement(&mut self, statement: &Statement) -> Built {
        let Statement { opcode, results, operands, implicit, .. } = statement;
        let opcode = opcode.as_str();
        if let Some((_, name)) = ARITHMETIC.iter().find(|(opcodes, _)| opcodes.split(' ').any(|own| own == opcode)) {
            let as_own_type = |list: &[Typed], mask: usize| -> Vec<_> {
                let typed = |(index, each): (usize, &Typed)| {
                    if index == mask { each.operand.clone().typed(Type::Integer(1)) } else { as_word(opcode, each) }
                };
                if opcode.starts_with("G_") { list.into() } else { list.iter().enumerate().map(typed).collect() }
            };
            return self.formula(name, &as_own_type(operands, 2), &as_own_type(results, 1));
        }
        let (first, last) = (results.first().map(|result| &result.operand), operands.last().map(|each| &each.operand));
        let sources: Vec<_> = operands.iter().map(|each| &each.operand).collect();
        match (opcode, first, &sources[..]) {
            _ if WITHOUT_EFFECT.iter().any(|start| opcode.starts_with(start)) || opcode.ends_with("_soft") => {}
            _ if MOVES.contains(&opcode) => {
                for (result, &from) in results.iter().zip(&sources) {
                    self.emit(Action::Copy {
                        to: result.operand.clone(),
                        from: from.clone(),
                        all_lanes: opcode == "WWM_COPY",
                    });
                }
            }
            // A physical register holds whatever it did.
            ("IMPLICIT_DEF", Some(Operand { location: Location::Register(_), .. }), _) => {}
            (
                "IMPLICIT_DEF" | "G_IMPLICIT_DEF" | "READ_REGISTER" | "G_READ_REGISTER" | "ReadCycleCounter"
                | "G_READCYCLECOUNTER",
                Some(result),
                _,
            ) => self.copy(result, &Operand::new(Location::Dirt, result.bits)),
            ("EXTRACT_SUBREG", Some(result), [whole, _]) => self.copy(result, &self.subregister(whole, &operands[1])?),
            ("INSERT_SUBREG" | "SUBREG_TO_REG", Some(result), [whole, part, _]) => {
                self.copy(result, whole);
                self.copy(&self.subregister(result, &operands[2])?, part);
            }
            ("REG_SEQUENCE", Some(result), _) => {
                // A node names its register class first.
                for [part, index] in operands.as_rchunks().1 {
                    self.copy(&self.subregister(result, index)?, &part.operand);
                }
            }
            ("SI_PC_ADD_REL_OFFSET" | "AMDGPUISD::PC_ADD_REL_OFFSET", Some(result), [low, high]) => {
                self.copy(&result.part(0, 32), low);
                self.copy(&result.part(32, 32), high);
            }
            ("S_GETPC_B64" | "S_GETPC_B64_pseudo", Some(result), _) => self.copy(result, &Operand::number(0)),
            ("GET_GROUPSTATICSIZE" | "llvm.amdgcn.groupstaticsize", Some(result), _) => {
                self.copy(result, &Operand::number(self.loaded.launch_state.descriptor.group_segment_fixed_size))
            }
            ("G_AMDGPU_WAVE_ADDRESS", Some(result), _) => self.copy(result, &Operand::new(Location::StackTop, 32)),
            // Selection puts a glued carry in VCC or in SCC, and comes to its user first.
            ("addc" | "adde" | "subc" | "sube", Some(_), _) => {
                let vcc = self.with_carry_in_vcc(&opcode[..3], opcode.ends_with('e'), operands, &results[0])?;
                self.copy(&self.register("$scc", None)?.operand, &vcc);
            }
            // From gfx10 on, these have no encoding.
            ("V_ADD_CO_U32_e32" | "V_SUB_CO_U32_e32", Some(_), _) => {
                let words: Vec<_> = operands.iter().map(|each| as_word(opcode, each)).collect();
                self.with_carry_in_vcc(&opcode[2..5].to_lowercase(), false, &words, &as_word(opcode, &results[0]))?;
            }
            ("INLINEASM" | "inlineasm", ..) => self.inline_assembly(statement)?,
            ("SI_INIT_M0", _, [value, ..]) => self.copy(&self.register("$m0", None)?.operand, value),
            ("SI_SPILL_S32_TO_VGPR", Some(result), [value, lane, _]) => self.spelled(
                "v_writelane_b32 v0, s0, s1",
                &[("$vgpr0", result, true), ("$sgpr0", value, false), ("$sgpr1", lane, false)],
            )?,
            ("SI_RESTORE_S32_FROM_VGPR", Some(result), [value, lane]) => self.spelled(
                "v_readlane_b32 s0, v0, s1",
                &[("$sgpr0", result, true), ("$vgpr0", value, false), ("$sgpr1", lane, false)],
            )?,
            (_, None, &[from, to, ..]) | (_, Some(to), &[from, ..]) if opcode.starts_with("SI_SPILL_") => {
                self.emit(Action::Copy { to: to.clone(), from: from.clone(), all_lanes: opcode.contains("WWM") })
            }
            ("SI_CALL" | "SI_CALL_ISEL" | "G_SI_CALL" | "AMDGPUISD::CALL", _, [callee, ..]) => {
                self.emit(Action::Call((*callee).clone()))
            }
            ("SI_RETURN" | "S_SETPC_B64_return" | "AMDGPUISD::RET_GLUE", ..) => {
                self.emit(Action::Return { kept: implicit.clone(), tail_callee: None })
            }
            ("SI_TCRETURN" | "AMDGPUISD::TC_RETURN", _, [callee, ..]) => {
                self.emit(Action::Return { kept: implicit.clone(), tail_callee: Some((*callee).clone()) })
            }
            ("V_CNDMASK_B64_PSEUDO", Some(_), [_, _, mask]) => {
                let [no, yes, result] = [&operands[0], &operands[1], &results[0]].map(|each| as_word(opcode, each));
                self.formula("select", &[(*mask).clone().typed(Type::Integer(1)), yes, no], &[result])?
            }
            (_, Some(result), [value, _] | [_, value, _, ..]) if opcode.starts_with("FPTRUNC_ROUND_") => {
                // From gfx11 on there are modifiers, before the value and between it and the rounding.
                let (mode, rest) = operands.split_last().ok_or("this form")?;
                let mut modifiers = rest.iter().enumerate().filter(|&(index, _)| rest.len() > 1 && index != 1);
                if modifiers.any(|(_, modifier)| modifier.number() != Ok(0)) {
                    return Err("a rounding truncation with modifiers".into());
                }
                let (from, to) =
                    if opcode.contains("F32_F64") { (Type::Double, Type::Float) } else { (Type::Float, Type::Half) };
                // From the order of the MODE register to that of `llvm::RoundingMode`.
                let rounding = Operand::number((mode.number()? + 1) % 4).untyped();
                self.formula("fptrunc_round", &[(*value).clone().typed(from), rounding], &[result.clone().typed(to)])?
            }
            (_, Some(_), [value, _]) if opcode.starts_with("WAVE_REDUCE_") => {
                let operation = opcode.split('_').nth(2).unwrap_or_default().to_lowercase();
                let value = (*value).clone().typed(results[0].ty.clone());
                self.formula(&format!("llvm.amdgcn.wave.reduce.{operation}"), &[value, operands[1].clone()], results)?
            }
            _ if opcode.contains("INDIRECT") || opcode.contains("MOVREL") => self.indirect(statement, last)?,
            _ => return self.encoded_or_generic(statement),
        }
        Ok(())
    }

    /// Returns VCC.
    fn with_carry_in_vcc(
        &mut self,
        operation: &str,
        takes_carry: bool,
        operands: &[Typed],
        result: &Typed,
    ) -> Built<Operand> {
        let vcc = self.register("$vcc", None)?.operand.part(0, self.wave_size()).typed(Type::Integer(1));
        let carry = if takes_carry { vcc.clone() } else { self.constant(Type::Integer(1), &[0]) };
        let operands: Vec<_> = operands.iter().cloned().chain([carry]).collect();
        self.formula(&format!("u{operation}o_carry"), &operands, &[result.clone(), vcc.clone()])?;
        Ok(vcc.operand)
    }

    fn encoded_or_generic(&mut self, statement: &Statement) -> Built {
        let Some(spelling) = statement.spelling else { return self.generic(statement) };
        if spelling.text.is_empty() {
            return Err(statement.opcode.as_str().to_lowercase());
        }
        // One that keeps a part of its result has the earlier value as an implicit operand.
        if let ([result], [.., kept], true) =
            (&statement.results[..], &statement.implicit[..], statement.opcode.ends_with("_sdwa"))
            && matches!(kept.location, Location::Cell(_))
        {
            self.copy(&result.operand, kept);
        }
        // A node may leave out results that nothing uses.
        let nowhere = Operand::number(0);
        let results = (0..spelling.results)
            .map(|index| (statement.results.get(index).map_or(&nowhere, |each| &each.operand), true));
        let all = results.chain(statement.operands.iter().map(|each| (&each.operand, false)));
        let stand_ins = spelling
            .stand_ins
            .iter()
            .zip(all)
            .filter_map(|(name, (own, is_result))| Some((name.as_deref()?, own, is_result)));
        self.spelled(&spelling.text, &stand_ins.collect::<Vec<_>>())
    }

    pub fn subregister(&self, whole: &Operand, index: &Typed) -> Built<Operand> {
        let (_, at, bits) = self.machine.subregisters.get(index.number()? as usize).ok_or("this subregister")?;
        Ok(whole.part(*at, *bits))
    }

    /// Those that read or write an element of a vector at an index that is not known yet.
    fn indirect(&mut self, statement: &Statement, last: Option<&Operand>) -> Built {
        let (opcode, operands) = (statement.opcode.as_str(), &statement.operands[..]);
        let (m0, size) = (self.register("$m0", None)?, if opcode.contains("B64") { 64 } else { 32 });
        let element = |index: &Typed| Ok::<_, String>(self.subregister(&Operand::number(0), index)?.at / size);
        let (vector, value, index, first) = match (operands, statement.implicit.last()) {
            ([vector, index, first], _) if opcode.starts_with("SI_INDIRECT_SRC") => {
                (&vector.operand, None, index, first.number()? as u32)
            }
            ([vector, index, first, _], _) if opcode.starts_with("SI_INDIRECT_DST") => {
                (&vector.operand, last, index, first.number()? as u32)
            }
            ([vector, value, start], _) if opcode.contains("WRITE_MOVREL") => {
                (&vector.operand, Some(&value.operand), &m0, element(start)?)
            }
            ([vector, value, index, start], _) if opcode.contains("WRITE_GPR_IDX") => {
                (&vector.operand, Some(&value.operand), index, element(start)?)
            }
            ([vector, index, start], _) if opcode.contains("READ_GPR_IDX") => {
                (&vector.operand, None, index, element(start)?)
            }
            ([start], Some(vector @ Operand { location: Location::Cell(_), .. })) => {
                (vector, None, &m0, start.operand.at.checked_sub(vector.at).ok_or("this form")? / size)
            }
            _ if statement.spelling.is_some_and(|spelling| spelling.stand_ins.iter().all(Option::is_none)) => {
                return self.encoded_or_generic(statement);
            }
            _ => return Err(opcode.to_lowercase()),
        };
        let (word, result) = (Type::Integer(32), &statement.results.first().ok_or("this form")?.operand);
        let (at, ty) = (self.temporary(word.clone()), Type::Vector(vector.bits / size, Type::Integer(size).into()));
        self.formula(
            "add",
            &[index.operand.clone().typed(word.clone()), self.constant(word, &[first.into()])],
            std::slice::from_ref(&at),
        )?;
        match (vector.clone().typed(ty.clone()), value) {
            (vector, Some(value)) => self.formula(
                "insert_vector_elt",
                &[vector, value.clone().typed(Type::Integer(size)), at],
                &[result.clone().typed(ty)],
            ),
            (vector, None) => {
                self.formula("extract_vector_elt", &[vector, at], &[result.clone().typed(Type::Integer(size))])
            }
        }
    }
}

/// As wide as the opcode says. Within a pattern, a node's own type may be any that its register class allows.
fn as_word(opcode: &str, value: &Typed) -> Typed {
    value.operand.clone().typed(Type::Integer(if opcode.contains("64") { 64 } else { 32 }))
}
