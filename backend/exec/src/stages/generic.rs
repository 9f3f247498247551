//! Generic nodes and instructions.

use gcndbg_passes::Flags;

use super::action::{Action, Location, Typed};
use super::builder::{Builder, Built, Statement};
use super::transfer::RESOURCE;
use crate::interpreter::{Formula, Input, Node};
use crate::layout;

/// Those that are just one instruction without operands.
const INSTRUCTIONS: [(&str, &str); 6] = [
    ("hw.endpgm llvm.amdgcn.endpgm", "s_endpgm"),
    ("trap hw.trap hw.endpgm_trap hw.simulated_trap", "s_trap 2"),
    ("llvm.amdgcn.s.barrier", "s_barrier"),
    ("llvm.amdgcn.s.barrier.signal", "s_barrier_signal -1"),
    ("llvm.amdgcn.s.barrier.wait", "s_barrier_wait -1"),
    ("llvm.debugtrap", "s_nop 0"),
];

/// As a formula takes it.
fn name_of(opcode: &str) -> String {
    let opcode = if opcode == "llvm.amdgcn.addrspacecast.nonnull" { "addrspacecast" } else { opcode };
    let target = opcode.strip_prefix("AMDGPUISD::").or(opcode.strip_prefix("G_AMDGPU_"));
    let name = target.unwrap_or(opcode.trim_start_matches("G_")).to_lowercase();
    if target.is_some() { format!("hw.{name}") } else { name.trim_start_matches("strict_").into() }
}

impl Builder<'_> {
    pub fn generic(&mut self, statement: &Statement) -> Built {
        let (name, Statement { results, operands, .. }) = (name_of(&statement.opcode), statement);
        if let Some((_, text)) = INSTRUCTIONS.iter().find(|(names, _)| names.split(' ').any(|own| own == name)) {
            return self.spelled(text, &[]);
        }
        match (name.as_str(), &results[..], &operands[..]) {
            ("hw.denorm_mode", _, [mode]) => self.spelled(&format!("s_denorm_mode {}", mode.number()?), &[]),
            // As its one pattern in SIInstructions.td has it.
            ("hw.urecip", [result], [value]) => {
                self.copy(&result.operand, &value.operand);
                [
                    "v_cvt_f32_u32 v0, v0",
                    "v_rcp_iflag_f32 v0, v0",
                    "v_mul_f32 v0, 0x4f7ffffe, v0",
                    "v_cvt_u32_f32 v0, v0",
                ]
                .into_iter()
                .try_for_each(|text| self.spelled(text, &[("$vgpr0", &result.operand, true)]))
            }
            ("llvm.amdgcn.s.getreg", [result], [field]) => {
                self.spelled(&format!("s_getreg_b32 s0, {}", field.number()?), &[("$sgpr0", &result.operand, true)])
            }
            (_, [result], [pointer]) if name.starts_with("llvm.amdgcn.ds.read.tr") => {
                let (element, whole) = name["llvm.amdgcn.ds.read.tr".len()..].split_once('.').unwrap_or_default();
                let text = format!("ds_read_{whole}_tr_b{element} v[2:{}], v0", 1 + result.operand.bits / 32);
                self.spelled(
                    &text,
                    &[("$vgpr2_vgpr3_vgpr4", &result.operand, true), ("$vgpr0", &pointer.operand, false)],
                )
            }
            (_, [], [source, local, bytes, places @ .., offset, _]) if name.ends_with("load.lds") => {
                let width = match bytes.number()? {
                    bytes @ ..4 => ["ubyte", "ushort"][bytes as usize / 2].into(),
                    bytes => format!("dwordx{}", bytes / 4).replace("x1", ""),
                };
                let offset = format!("offset:{}", offset.number()? as i32);
                let (text, registers): (_, &[_]) = match places.len() {
                    0 => (format!("global_load_lds_{width} v[0:1], off {offset}"), &["$vgpr0_vgpr1"]),
                    2 => (
                        format!("buffer_load_{width} v0, s[0:3], s4 offen {offset} lds"),
                        &[RESOURCE, "$vgpr0", "$sgpr4"],
                    ),
                    _ => (
                        format!("buffer_load_{width} v[0:1], s[0:3], s4 idxen offen {offset} lds"),
                        &[RESOURCE, "$vgpr0", "$vgpr1", "$sgpr4"],
                    ),
                };
                let stand_ins = registers
                    .iter()
                    .zip([source].into_iter().chain(places))
                    .map(|(name, own)| (*name, &own.operand, false));
                self.copy(&self.register("$m0", None)?.operand, &local.operand);
                self.spelled(&text, &stand_ins.collect::<Vec<_>>())
            }
            _ if statement.access.is_some() || name.contains("buffer.load") => self.transfer(&name, statement),
            _ => {
                // GlobalISel keeps `nsw` on what it widens, so its flags are often untrue with no harm done.
                let flags =
                    if self.is_harsh && !statement.opcode.starts_with("G_") { statement.flags } else { Flags::empty() };
                self.flagged_formula(&name, flags, &statement.word, operands, results)
            }
        }
    }

    /// Its operands come in groups, each behind a word that `llvm::InlineAsm::Flag` defines.
    pub fn inline_assembly(&mut self, statement: &Statement) -> Built {
        let (mut results, mut inputs, mut constraints) = (Vec::new(), Vec::new(), Vec::new());
        let mut rest = statement.operands.get(1..).unwrap_or_default();
        while let [flag, others @ ..] = rest
            && let Ok(flag) = flag.number()
        {
            let own;
            (own, rest) = others.split_at_checked(flag as usize >> 3 & 0x1fff).ok_or("this form")?;
            match (flag & 7, own) {
                (2 | 3, [result]) => (results.push(result.clone()), constraints.push("=v".into())),
                (1, [input]) if flag >> 31 & 1 == 1 => {
                    (inputs.push(input.clone()), constraints.push((flag >> 16 & 0x7fff).to_string()))
                }
                (1 | 5, [input]) => (inputs.push(input.clone()), constraints.push("v".into())),
                (4, _) => continue,
                _ => return Err("this form".into()),
            };
        }
        let text = format!("\"{}\", \"{}\"", statement.word, constraints.join(","));
        self.flagged_formula("llvm.asm", Flags::empty(), &text, &inputs, &results)
    }

    pub fn formula(&mut self, name: &str, operands: &[Typed], results: &[Typed]) -> Built {
        self.flagged_formula(name, Flags::empty(), "", operands, results)
    }

    fn flagged_formula(
        &mut self,
        name: &str,
        flags: Flags,
        word: &str,
        operands: &[Typed],
        results: &[Typed],
    ) -> Built {
        let constant = |each: &Typed| {
            let is_plain = matches!(each.operand.location, Location::Constant(_)) && each.operand.at == 0;
            each.number().ok().filter(|_| is_plain && layout::length(&each.ty) == 1 && layout::bits(&each.ty) <= 64)
        };
        let input = |each: &Typed| {
            constant(each).map_or(Input::Variable(each.ty.clone()), |bits| Input::Constant(each.ty.clone(), vec![bits]))
        };
        let types: Vec<_> = results.iter().map(|result| result.ty.clone()).collect();
        let node = Node { name, flags, word, results: &types };
        let formula =
            Formula::new(self.program, self.function, &node, &operands.iter().map(input).collect::<Vec<_>>())?.into();
        let inputs = operands.iter().filter(|each| constant(each).is_none()).cloned().collect();
        self.emit(Action::Formula { formula, inputs, results: results.into() });
        Ok(())
    }
}
