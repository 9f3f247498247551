//! Spells the waits and delays whose immediate a later release prints by the names of its fields.

/// A combined wait has `dscnt` in its low bits, and `loadcnt` or `storecnt` from this bit on.
const VMEM_COUNT_SHIFT: u32 = 8;
/// The count for a counter that a combined wait does not name.
const NO_WAIT: u32 = 0x3f;

/// The assembly for an instruction whose operand is printed as in `Vmcnt_0_Lgkmcnt_0` or `id0_VALU_DEP_1_skip_NEXT`.
pub fn spell(opcode: &str, fields: &str) -> Option<String> {
    let words: Vec<_> = fields.split('_').collect();
    let counters = |counter: fn(&str) -> String| -> Option<String> {
        let (pairs, []) = words.as_chunks() else { return None };
        Some(pairs.iter().map(|[name, count]| format!(" {}({count})", counter(name))).collect())
    };
    match opcode {
        "S_WAITCNT" | "S_WAITCNT_DEPCTR" if fields == "AllOff" => Some("s_nop 0".into()),
        "S_WAITCNT" => Some(format!("s_waitcnt{}", counters(str::to_ascii_lowercase)?)),
        "S_WAITCNT_DEPCTR" => Some(format!("s_waitcnt_depctr{}", counters(dependency_counter)?)),
        "S_WAIT_LOADCNT_DSCNT" | "S_WAIT_STORECNT_DSCNT" => {
            let count = |name: &str| match words.iter().position(|word| word.ends_with(name)) {
                Some(position) => words.get(position + 1)?.parse::<u32>().ok(),
                None => Some(NO_WAIT),
            };
            let of_vmem = count(if opcode == "S_WAIT_LOADCNT_DSCNT" { "Loadcnt" } else { "Storecnt" })?;
            Some(format!("{} {:#x}", opcode.to_ascii_lowercase(), of_vmem << VMEM_COUNT_SHIFT | count("Dscnt")?))
        }
        "S_DELAY_ALU" => {
            let fields =
                fields.strip_prefix("id0_")?.replace("_skip_", ") | instskip(").replace("_id1_", ") | instid1(");
            Some(format!("s_delay_alu instid0({})", fields.replace("NONE", "NO_DEP")))
        }
        _ => None,
    }
}

/// `depctr_va_vdst` for `VaVdst`.
fn dependency_counter(name: &str) -> String {
    let letters =
        name.chars().flat_map(|letter| letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter]));
    format!("depctr{}", letters.collect::<String>().to_ascii_lowercase())
}
