//! Fits another release's instructions to the linked LLVM's, which then spells them as assembly.
//!
//! Between releases an opcode keeps its name and the order of its operands, but may gain or lose a modifier. A modifier that
//! is 0 does nothing. So where the counts differ, zeros are added or dropped, provided that only one list of operands can
//! come of that. `BUFFER_LOAD_DWORD_OFFSET %rsrc, 0, 16, 0, 0, 0` of LLVM 15 has one too many, and any of its last three
//! will do. With `glc` set, it matters which, and a row of [`MODIFIERS`] says so. What does not fit gets no text, and a run
//! that comes to it stops.
//!
//! A change of meaning under the same count cannot be seen. The tests look for those, by holding the text for each
//! release's last machine IR to that release's own assembly.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use gcndbg_passes::Name;
use gcndbg_passes::machine::{Function, is_half};
use gcndbg_passes::runnable::{InstructionForm, LoweredInstruction, OperandForm};

use super::named_fields;
use crate::{InstructionSet, Signature, Slot};

/// The modifiers that only some releases have: the opcodes by how they begin and end, and how many immediates follow.
const MODIFIERS: [(&str, &str, usize); 4] = [
    // `tfe` up to LLVM 15, before `swz`.
    ("BUFFER_LOAD_", "", 1),
    ("BUFFER_STORE_", "", 1),
    ("TBUFFER_", "", 1),
    // `op_sel` or `byte_sel`.
    ("V_", "_e64", 0),
];
/// The source modifier for a sign extension, as the linked LLVM has it and as earlier releases do.
const SEXT: i64 = 1 << 4;
const EARLIER_SEXT: i64 = 1;
/// Up to this release a packed instruction's constant is read as 16 bits, so 65535 is encoded as the inline constant -1.
const LAST_WITH_SHORT_CONSTANTS: u32 = 17;
const SHORT_NEGATIVE_CONSTANTS: RangeInclusive<i64> = 0xfff0..=0xffff;
/// What LLVM prints beside a register that its operand does not take.
const WRONG_CLASS: &str = "/*Invalid";
const ZERO: OperandForm = OperandForm::Immediate(0);

pub struct Fitter<'a> {
    instructions: &'a dyn InstructionSet,
    /// Whether the function keeps 16-bit values in halves of registers.
    has_halves: bool,
    has_short_constants: bool,
    signatures: HashMap<Name, Option<Signature>>,
}

/// A list of operands that fits a signature, each with its position in the given list unless it was added.
type Fitted = Vec<(OperandForm, Option<usize>)>;

impl<'a> Fitter<'a> {
    pub fn new(instructions: &'a dyn InstructionSet, function: &Function, release: Option<u32>) -> Self {
        let operands = function.instructions().flat_map(|each| &each.operands);
        let has_halves = operands.filter_map(|operand| operand.register()).any(|register| {
            let has_class = register.class.as_ref().is_some_and(|class| class.starts_with("vgpr_16"));
            has_class || is_half(&register.name) || register.subregister.as_deref().is_some_and(is_half)
        });
        let has_short_constants = release.is_some_and(|release| release <= LAST_WITH_SHORT_CONSTANTS);
        Self { instructions, has_halves, has_short_constants, signatures: HashMap::new() }
    }

    pub fn lower(&mut self, form: &InstructionForm) -> LoweredInstruction {
        if let [OperandForm::Mnemonic(fields)] = &form.operands[..] {
            let text = named_fields::spell(&form.opcode, fields).unwrap_or_default();
            return LoweredInstruction { text, ..LoweredInstruction::default() };
        }
        let form = &self.with_inline_constants(form.clone());
        let mut without_text = None;
        for opcode in self.names_for(&form.opcode) {
            let known = self.signatures.entry(opcode.clone()).or_insert_with(|| self.instructions.signature(&opcode));
            let Some(signature) = known else { continue };
            let lowered = lower_as(self.instructions, form, opcode, signature);
            if let Some(lowered) = lowered.filter(|each| !each.text.is_empty() && !each.text.contains(WRONG_CLASS)) {
                return lowered;
            }
            let Signature { results, implicit_results, .. } = signature.clone();
            without_text.get_or_insert(LoweredInstruction {
                results,
                implicit_results,
                ..LoweredInstruction::default()
            });
        }
        without_text.unwrap_or_default()
    }

    fn with_inline_constants(&self, mut form: InstructionForm) -> InstructionForm {
        let is_affected = self.has_short_constants && form.opcode.starts_with("V_PK_");
        for operand in form.operands.iter_mut().filter(|_| is_affected) {
            if let OperandForm::Immediate(value) = operand
                && SHORT_NEGATIVE_CONSTANTS.contains(value)
            {
                *value = (*value as i16).into();
            }
        }
        form
    }

    /// The linked LLVM's opcodes that may be meant, the likeliest first.
    ///
    /// What it calls `_fake16` has a 16-bit value in a whole register. Up to LLVM 19 many of those were `_t16`, and in 15
    /// they had no mark. VOPD opcodes had no generation while only gfx11 had them. An opcode may also have been split in two,
    /// for the subtargets with `op_sel` and those without.
    fn names_for(&self, opcode: &str) -> Vec<Name> {
        if opcode.starts_with("V_DUAL_") {
            return vec![opcode.into(), format!("{opcode}_gfx11").into()];
        }
        let as_fake = match (opcode.split_once("_t16"), opcode.rsplit_once('_')) {
            (Some((start, end)), _) if self.has_halves => format!("{start}_fake16{end}"),
            (Some((start, end)), _) => return vec![format!("{start}_fake16{end}").into(), opcode.into()],
            (None, Some((start, encoding @ ("e32" | "e64" | "dpp")))) => format!("{start}_fake16_{encoding}"),
            (None, _) => format!("{opcode}_fake16"),
        };
        let with_op_sel = opcode.strip_suffix("_e64").map(|start| format!("{start}_opsel_e64"));
        [opcode.into(), as_fake].into_iter().chain(with_op_sel).map(Name::from).collect()
    }
}

fn lower_as(
    instructions: &dyn InstructionSet,
    form: &InstructionForm,
    opcode: Name,
    signature: &Signature,
) -> Option<LoweredInstruction> {
    // A node lists no results.
    if !form.results.is_empty() && form.results.len() != signature.results {
        return None;
    }
    let fitted = fit(&opcode, &form.operands, &signature.operands)?;
    let mut operands: Vec<_> = fitted.iter().map(|(operand, _)| operand.clone()).collect();
    if opcode.ends_with("_sdwa") {
        move_sign_extensions(&mut operands, &signature.operands);
    }
    let mut lowered = instructions.lower(&InstructionForm { opcode, results: form.results.clone(), operands });
    let mut placeholders = vec![None; signature.results + form.operands.len()];
    let positions = fitted.iter().map(|(_, given)| given.map(|position| signature.results + position));
    for (position, placeholder) in (0..signature.results).map(Some).chain(positions).zip(lowered.placeholders) {
        if let Some(position) = position {
            placeholders[position] = placeholder;
        }
    }
    lowered.placeholders = placeholders;
    Some(lowered)
}

fn fit(opcode: &str, given: &[OperandForm], slots: &[Slot]) -> Option<Fitted> {
    let mut given: Fitted = given.iter().cloned().zip((0..).map(Some)).collect();
    // A node lists the registers that it reads implicitly too, and may leave out a last one that is tied to its result.
    while given.len() > slots.len()
        && matches!(given.last(), Some((OperandForm::Physical(_), _)))
        && slots.last() != Some(&Slot::Register)
    {
        given.pop();
    }
    let lacks_only_registers = slots.iter().skip(given.len()).all(|slot| *slot == Slot::Register);
    if given.len() <= slots.len() && lacks_only_registers && fits(&given, slots) {
        return Some(given);
    }
    if let Some(fitted) = with_all_modifiers(&given, slots) {
        return Some(fitted);
    }
    let is_modifier = |position: usize| slots.get(position) == Some(&Slot::Immediate);
    let borders_modifier = |&position: &usize| {
        position == slots.len() || is_modifier(position) || position.checked_sub(1).is_some_and(is_modifier)
    };
    let edited = |position| with_count(&given, position, slots).filter(|edited| fits(edited, slots));
    let mut choices: Vec<_> = (0..=slots.len()).filter(borders_modifier).filter_map(edited).collect();
    choices.dedup_by(|one, other| one.iter().map(|(operand, _)| operand).eq(other.iter().map(|(operand, _)| operand)));
    if choices.len() <= 1 {
        return choices.pop();
    }
    let (.., following) =
        MODIFIERS.iter().find(|(start, end, _)| opcode.starts_with(start) && opcode.ends_with(end))?;
    let past_immediates = slots.iter().rposition(|slot| *slot == Slot::Immediate)? + 1;
    let added = slots.len().saturating_sub(given.len());
    edited(past_immediates.checked_sub(following + added)?)
}

/// The operands with a zero for each modifier, if they are just the sources.
fn with_all_modifiers(given: &Fitted, slots: &[Slot]) -> Option<Fitted> {
    let mut sources = given.iter().cloned();
    let operand = |slot: &Slot| if *slot == Slot::Immediate { Some((ZERO, None)) } else { sources.next() };
    let fitted: Fitted = slots.iter().map(operand).collect::<Option<_>>()?;
    (sources.next().is_none() && fits(&fitted, slots)).then_some(fitted)
}

/// The operands with zeros added or dropped at this position, so that there is one for each slot.
fn with_count(given: &Fitted, position: usize, slots: &[Slot]) -> Option<Fitted> {
    let dropped = position..position + given.len().saturating_sub(slots.len());
    let added = slots.get(position..position + slots.len().saturating_sub(given.len()))?;
    let are_zeros = given.get(dropped.clone())?.iter().all(|(operand, _)| *operand == ZERO);
    if !are_zeros || added.iter().any(|slot| *slot != Slot::Immediate) {
        return None;
    }
    let mut edited = given.clone();
    edited.splice(dropped, added.iter().map(|_| (ZERO, None)));
    Some(edited)
}

fn fits(given: &Fitted, slots: &[Slot]) -> bool {
    given.iter().zip(slots).all(|((operand, _), slot)| match operand {
        OperandForm::Immediate(_) => *slot != Slot::Register,
        OperandForm::Physical(_) | OperandForm::Value => *slot != Slot::Immediate,
        OperandForm::Mnemonic(_) => false,
    })
}

/// On a source of floats the earlier bit is a negation, and the linked LLVM passes over the later one. So both are set.
fn move_sign_extensions(operands: &mut [OperandForm], slots: &[Slot]) {
    for (operand, pair) in operands.iter_mut().zip(slots.windows(2)) {
        if let (OperandForm::Immediate(modifiers), [Slot::Immediate, Slot::Source | Slot::Register]) = (operand, pair)
            && *modifiers & EARLIER_SEXT != 0
        {
            *modifiers |= SEXT;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Slot::{Immediate as Modifier, Register, Source};
    use super::*;

    fn fitted(opcode: &str, immediates: &[i64], slots: &[Slot]) -> Option<Vec<i64>> {
        let given: Vec<_> = [OperandForm::Value]
            .into_iter()
            .chain(immediates.iter().map(|&each| OperandForm::Immediate(each)))
            .collect();
        let number = |(operand, _)| if let OperandForm::Immediate(number) = operand { Some(number) } else { None };
        Some(fit(opcode, &given, slots)?.into_iter().filter_map(number).collect())
    }

    #[test]
    fn zeros_come_and_go_only_where_their_place_is_certain() {
        let slots = [Register, Source, Modifier, Modifier, Modifier];
        assert_eq!(fitted("NEW", &[5, 16, 0, 0, 0], &slots), Some(vec![5, 16, 0, 0]));
        assert_eq!(fitted("NEW", &[5, 0], &slots), Some(vec![5, 0, 0, 0]));
        assert_eq!(fitted("NEW", &[5, 0, 1, 0, 0], &slots), None);
        assert_eq!(fitted("BUFFER_LOAD_DWORD", &[5, 0, 1, 0, 0], &slots), Some(vec![5, 0, 1, 0]));
        assert_eq!(fitted("NEW", &[5, 16, 1, 1, 1], &slots), None);
        assert_eq!(fitted("NEW", &[5], &[Modifier, Source, Modifier, Source, Modifier]), Some(vec![0, 0, 5, 0]));
        assert_eq!(fitted("NEW", &[5], &[Modifier, Source]), None);
    }
}
