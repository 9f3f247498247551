//! Completes a printed machine function with what a run needs and its dump does not say.

use std::collections::HashMap;
use std::sync::LazyLock;

use compact_str::format_compact;
use gcndbg_passes::machine::is_instruction_line;
use gcndbg_passes::runnable::{InstructionForm, Runnable, VirtualRegister};
use gcndbg_passes::{Name, register_class};
use regex::Regex;

use super::forms::Fitter;
use super::{LiveIn, PrintedFunction, Vocabulary};
use crate::dag::Selection;
use crate::host::Linked;
use crate::ir;
use crate::log::dump::machine_lines;
use crate::steps::Steps;

/// What stands for the registers of the scratch resource until selection has chosen them.
const SCRATCH_PLACEHOLDER: &str = "$private_rsrc_reg";

/// Four SGPRs as an explicit operand that is read.
static SGPR_QUAD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:[A-Z]|,) (\$sgpr\d+(?:_sgpr\d+){3})(?:,|$)").expect("it is tested"));

/// A function after the first `end` passes, with its own instructions lowered, and those of `forms`.
pub fn read(
    linked: Linked,
    steps: &Steps,
    name: &str,
    end: usize,
    forms: &[InstructionForm],
) -> Result<Runnable, String> {
    let instructions = linked.instructions(name)?;
    let vocabulary = Vocabulary::new(linked.conventions(), &*instructions);
    let (position, dump) = steps.machine_dumps(name, end).next_back().ok_or("the function has no machine IR there")?;
    let text = steps.text(dump)?;
    let printed = PrintedFunction::read(name, &text, &vocabulary)?;

    let mut fitter = Fitter::new(&*instructions, &printed.function, linked.foreign_release);
    let mut lowered = HashMap::new();
    let own = printed.function.instructions().filter(|each| !each.generic).map(InstructionForm::of_instruction);
    for form in own.chain(forms.iter().cloned()) {
        lowered.entry(form).or_insert_with_key(|form| fitter.lower(form));
    }
    let selection = steps.passes[position].selection.as_ref();
    if let Some(doubt) = selection.and_then(|selection| selection.doubt_about(forms)) {
        return Err(doubt.into());
    }
    let of_dags = selection.map(|selection| selection.registers.clone()).unwrap_or_default();
    let with_vreg = |live_in: &LiveIn| Some((live_in.physical.clone(), live_in.vreg.clone()?));
    Ok(Runnable {
        lost_live_ins: selection.map(|selection| lost_live_ins(&printed, selection)).unwrap_or_default(),
        registers: registers(&printed, of_dags)?,
        live_ins: printed.live_ins.iter().filter_map(with_vreg).collect(),
        scratch_resource: scratch_resource(steps, name, end, &text)?.unwrap_or(SCRATCH_PLACEHOLDER.into()),
        local_offsets: local_offsets(steps, &printed, end, &vocabulary)?,
        addresses: ir::lds::addresses(steps, name, position)?,
        lowered,
        function: printed.function,
        subregisters: vocabulary.subregisters,
        target_flags: vocabulary.target_flags,
    })
}

/// The registers that the DAGs read and that nothing writes. Selection drops a live-in that it has come to do without.
fn lost_live_ins(printed: &PrintedFunction, selection: &Selection) -> Vec<Name> {
    let unwritten = selection.registers.keys().filter(|number| !selection.written_registers.contains(number));
    let lost = unwritten.filter(|number| !printed.classes.contains_key(number));
    let is_live_in = |name: &Name| printed.live_ins.iter().any(|live_in| live_in.vreg.as_ref() == Some(name));
    lost.map(|number| format_compact!("%{number}")).filter(|name| !is_live_in(name)).collect()
}

/// `of_dags` has the widths of the registers that the function's DAGs name. Selection may have dropped some.
fn registers(printed: &PrintedFunction, of_dags: HashMap<usize, u32>) -> Result<Vec<VirtualRegister>, String> {
    let live_ins = printed.live_ins.iter().filter_map(LiveIn::vreg_number);
    let last = printed.classes.keys().chain(of_dags.keys()).copied().chain(live_ins).max();
    let mut registers = vec![VirtualRegister::default(); last.map_or(0, |last| last + 1)];
    for (number, bits) in of_dags {
        registers[number] = VirtualRegister { class: if bits == 1 { "vreg_1" } else { "vgpr" }.into(), bits };
    }
    for (&number, class) in printed.classes.iter().filter(|(_, class)| !matches!(class.as_str(), "" | "_")) {
        let bits =
            register_class::bits(class).ok_or_else(|| format!("gcndbg does not know the register class {class}"))?;
        registers[number] = VirtualRegister { class: class.clone(), bits };
    }
    Ok(registers)
}

/// The registers that have taken the place of [`SCRATCH_PLACEHOLDER`]. Code that is fresh from selection reads no other
/// four SGPRs. `latest` is the function after the first `end` passes.
fn scratch_resource(steps: &Steps, name: &str, end: usize, latest: &str) -> Result<Option<Name>, String> {
    if latest.contains(SCRATCH_PLACEHOLDER) {
        return Ok(None);
    }
    let mut had_placeholder = false;
    for (position, dump) in steps.machine_dumps(name, end) {
        let text = steps.text(dump)?;
        if text.contains(SCRATCH_PLACEHOLDER) {
            had_placeholder = true;
        } else if had_placeholder {
            let mut lines = machine_lines(&text).filter(|line| is_instruction_line(line));
            return Ok(lines.find_map(|line| Some(SGPR_QUAD.captures(line)?[1].into())));
        } else if !text.contains(" = G_") || steps.passes[position].pass.is_selection() {
            break;
        }
    }
    Ok(None)
}

/// Once `localstackalloc` has made one stack object the base for others, their distances count. A dump shows those only
/// when the frame is laid out, so they are taken from the function's last.
fn local_offsets(
    steps: &Steps,
    printed: &PrintedFunction,
    end: usize,
    vocabulary: &Vocabulary,
) -> Result<HashMap<i32, i64>, String> {
    let name = &printed.function.name;
    let has_bases =
        steps.machine_dumps(name, end).any(|(position, _)| steps.passes[position].pass.name == "localstackalloc");
    let Some((_, last)) = steps.machine_dumps(name, steps.passes.len()).next_back().filter(|_| has_bases) else {
        return Ok(HashMap::new());
    };
    let text = steps.text(last)?;
    let frame = text.split("\nbb.").next().unwrap_or_default();
    let laid_out = PrintedFunction::read(name, frame, vocabulary)?.function.stack;
    let is_there = |index, bytes| printed.function.stack.iter().any(|own| (own.index, own.bytes) == (index, bytes));
    let objects = laid_out.into_iter().filter(|object| object.index >= 0 && is_there(object.index, object.bytes));
    Ok(objects.map(|object| (object.index, object.offset)).collect())
}
