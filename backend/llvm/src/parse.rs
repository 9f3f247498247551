//! Has LLVM read a module, and adds the place and the way out to its complaints.

#![allow(unsafe_code, reason = "the tap hands the module to inkwell as a pointer")]

use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::Source;
use inkwell::context::Context;
use inkwell::module::Module;

use crate::prepare::{bad_input, definitions};
use crate::{process, tap};

const OTHER_VERSION: &str =
    "The IR seems to be for another version of LLVM: pass that version's compiler with --llc PATH.";

pub fn module<'context>(
    context: &'context Context,
    source: &Source,
    triple: Option<&str>,
) -> Result<Module<'context>, Rejection> {
    // SAFETY: The context outlives the module.
    let raw = unsafe { tap::parse(context.raw().cast(), &source.name, &source.bytes, triple.unwrap_or_default()) };
    if raw.is_null() {
        return Err(bad_input(with_advice(process::log(), source)));
    }
    // SAFETY: The tap has returned a module that nothing else owns.
    let module = unsafe { Module::new(raw.cast()) };
    let (name, triple) = (&source.name, module.get_triple().as_str().to_string_lossy().into_owned());
    if triple.split('-').next() != Some("amdgcn") {
        return Err(bad_input(format!(
            "{name}: the triple is {triple}, and gcndbg compiles only for amdgcn. Give it the IR for the AMD GPU, as from \
             clang --offload-arch=gfx942 --cuda-device-only -S -emit-llvm, or pass -mtriple=amdgcn-amd-amdhsa if this IR suits any target"
        )));
    }
    module.verify().map_err(|error| bad_input(invalid(&error.to_string(), source)))?;
    if definitions(&module).next().is_none() && module.get_first_global().is_none() {
        return Err(bad_input(format!(
            "{name}: the module defines nothing, so there is nothing to compile: give a file with a kernel in it"
        )));
    }
    Ok(module)
}

/// LLVM takes each for a call of an outside function, and says nothing.
pub fn unknown_intrinsics(module: &Module, source: &Source) -> impl Iterator<Item = String> {
    let names = module
        .get_functions()
        .filter(|each| each.get_intrinsic_id() == 0)
        .map(|each| each.get_name().to_string_lossy().into_owned());
    let note =
        |name| format!("{}: this LLVM has no intrinsic {name}. {OTHER_VERSION}", source.place_of(&format!("@{name}")));
    names.filter(|name| name.starts_with("llvm.")).map(note)
}

fn with_advice(complaint: String, source: &Source) -> String {
    let has =
        |words: &[&str]| words.iter().any(|word| complaint.lines().next().is_some_and(|line| line.contains(word)));
    let advice = match source.bytes.as_slice() {
        _ if has(&["intrinsic", "Producer:"]) => OTHER_VERSION,
        text if has(&["use of undefined"]) && String::from_utf8_lossy(text).contains("IR Dump") => {
            "This dump holds only a part of its module: make it again with -print-module-scope."
        }
        _ => "",
    };
    format!("{}\n{advice}", complaint.trim_end())
}

/// The verifier prints what it rejects on the line after its complaint.
fn invalid(complaint: &str, source: &Source) -> String {
    let subject = complaint.lines().nth(1).unwrap_or_default().trim().trim_start_matches("ptr ");
    // The file may spell an instruction otherwise than LLVM does, but not its name.
    let start = subject.find(" = ").map_or(subject, |equals| &subject[..equals + " = ".len()]);
    let mut places = [subject, start].into_iter().filter(|text| !text.is_empty()).map(|text| source.place_of(text));
    let place = places.find(|place| *place != source.name).unwrap_or(source.name.clone());
    let advice = if subject.starts_with("@llvm.") {
        format!("That is not this LLVM's signature of the intrinsic. {OTHER_VERSION}")
    } else {
        String::new()
    };
    format!("{place}: the module is not valid: {}\n{advice}", complaint.trim_end())
}
