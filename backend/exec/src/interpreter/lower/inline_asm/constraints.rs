//! Holds inline assembly to its constraints. The compiler goes by those alone, so assembly that does more is the input's
//! fault, even where the registers that one compilation has chosen hide that.

use gcndbg_isa::{RegisterFile, RegisterRange, Subtarget, sgpr};

use super::super::Lowered;
use crate::interpreter::emulated::Place;
use crate::interpreter::opcode::Unmodelled;
use crate::interpreter::read::inline_asm::{AsmLine, InlineAsm, Substitute};

/// The first thing that the constraints do not allow, as a predicate of the call.
///
/// Where they are not all known, it fails for any write to a numbered register that is no operand, which may be an output.
pub fn flaw(
    asm: &InlineAsm,
    places: &[Substitute],
    lines: &[AsmLine],
    subtarget: &Subtarget,
) -> Lowered<Option<String>> {
    let operand_in = |place: Place| {
        let has = |own: &Substitute| matches!(own, Substitute::Registers(range) if place.is_in(*range));
        places.iter().position(has)
    };
    let is_output = |number: &usize| *number < asm.outputs.len();
    // The outputs that have been written and may lie on an input, each with its file.
    let mut exposed = Vec::<(usize, RegisterFile)>::new();
    for (line, inst) in lines.iter().filter_map(|line| Some((line.written, line.inst.as_ref()?))) {
        let Some(clobbers) = &asm.clobbers else {
            let is_numbered = |range: RegisterRange| !range.is_scalar() || range.first < sgpr::NUMBERED;
            let is_stray =
                |place| matches!(place, Place::Register(range) if is_numbered(range)) && operand_in(place).is_none();
            if Place::written_by(inst).any(is_stray) {
                return Err(Unmodelled::Operation);
            }
            continue;
        };
        for place in Place::read_by(inst, subtarget) {
            if let (Place::Register(range), Some(input)) =
                (place, operand_in(place).filter(|number| !is_output(number)))
                && let Some((output, _)) = exposed.iter().find(|(_, file)| *file == range.file)
            {
                return Ok(Some(format!(
                    "reads ${input} in `{line}` after it has written ${output}, which may share its registers: mark ${output} with &"
                )));
            }
        }
        for place in Place::written_by(inst) {
            let is_clobbered = clobbers.registers.iter().any(|range| place.is_in(*range));
            match (place, operand_in(place)) {
                (Place::Register(range), Some(output)) if is_output(&output) => {
                    if asm.may_share_registers(output) {
                        exposed.push((output, range.file));
                    }
                }
                (_, Some(input)) => {
                    return Ok(Some(format!("overwrites its input ${input} in `{line}`: tie an output to it")));
                }
                // Assembly that changes EXEC puts it back.
                (_, None) if is_clobbered || place.is_exec() => {}
                (Place::Scc, None) if clobbers.scc => {}
                // LLVM reserves M0, and warns of a clobber that names it.
                (Place::Register(range), None) if range == RegisterRange::sgprs(sgpr::M0, 1) => {}
                (_, None) => {
                    return Ok(Some(format!("writes {place} in `{line}`, which is neither an output nor a clobber")));
                }
            }
        }
    }
    Ok(None)
}
