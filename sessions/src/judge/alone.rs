//! Judges assembly or a code object that comes with no IR, by the checks that need none.

use gcndbg_driver::protocol::MachineCode;
use gcndbg_driver::{Cancel, Worker};
use gcndbg_exec::{Code, Report, check_alone};
use gcndbg_isa::{Encoded, Subtarget};
use gcndbg_passes::Options;

use crate::JudgeError;
use crate::system::encode::{encode, encoder};

/// Only this triple's assembler knows the directives of a kernel descriptor.
const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// `options` have the code and its subtarget. `kernel` picks one function.
pub fn judge_alone(
    worker: Worker,
    options: &Options,
    kernel: Option<&str>,
    cancel: &Cancel,
) -> Result<Report, JudgeError> {
    let assembly = options.asm.as_ref().ok_or(JudgeError::NoCode)?;
    let cpu = options.cpu.as_deref().ok_or(JudgeError::Fixed("the code does not say what it is for: pass -mcpu"))?;
    let usual = Subtarget::named(cpu).ok_or_else(|| JudgeError::Criteria(format!("gcndbg does not model {cpu}")))?;
    let wave64 = Subtarget { wave_size: 64, ..usual };
    let compiler = encoder(worker);
    let encoded_for = |subtarget: Subtarget| {
        let code = match &assembly.object {
            Some(object) => MachineCode::Object(object.to_vec()),
            None => MachineCode::Assembly {
                text: assembly.text.clone(),
                triple: TRIPLE.into(),
                processor: subtarget.name.into(),
                wave_size: subtarget.wave_size,
            },
        };
        let encoded = encode(&compiler, code, cancel)?.map_err(|failure| JudgeError::Disturbed(failure.into()))?;
        Ok::<_, JudgeError>((subtarget, encoded))
    };
    let mut best = encoded_for(if options.has_feature("+wavefrontsize64") { wave64 } else { usual })?;
    // A shader does not state its wave size, but its lane masks assemble for only one.
    if refusals(&best.1) > 0 && best.0 != wave64 {
        best = std::cmp::min_by_key(best, encoded_for(wave64)?, |(_, encoded)| refusals(encoded));
    }
    let (subtarget, encoded) = best;
    let report = check_alone(Code { text: &assembly.text, encoded: Some(&encoded) }, &subtarget, kernel)
        .map_err(JudgeError::Criteria)?;
    Ok(Report { code: format!("The code is {}, for {cpu}.", assembly.label()), ..report })
}

fn refusals(encoded: &Encoded) -> usize {
    if let Encoded::Refused(refusals) = encoded { refusals.len() } else { 0 }
}
