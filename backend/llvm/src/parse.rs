//! Has LLVM read a module of any release, and adds the place and the way out to its complaints.

#![allow(unsafe_code, reason = "the tap hands the module to inkwell as a pointer")]

use std::collections::HashSet;

use gcndbg_driver::protocol::Rejection;
use gcndbg_passes::Source;
use inkwell::context::Context;
use inkwell::module::Module;

use crate::functions::definitions;
use crate::rejection::bad_input;
use crate::releases::{self, NewerTriple};
use crate::{allocas, linked_release, tap};

const MOST_BYTES_QUOTED: usize = 1000;
const OTHER_VERSION: &str =
    "The IR seems to be for another version of LLVM: pass that version's compiler with --llc PATH.";

/// How a module as it is written differs from what the linked LLVM would write.
#[derive(Default)]
pub struct Spelling {
    /// Whether its text has been respelled from that of a newer release.
    pub is_newer: bool,
    /// The subtarget that its triple names.
    pub cpu: Option<String>,
    /// For bitcode, the release that wrote it.
    pub release: Option<u32>,
    pub has_typed_pointers: bool,
    pub had_flat_allocas: bool,
}

impl Spelling {
    /// Whether the linked release's llc would refuse or misread the file.
    pub fn is_rewritten(&self) -> bool {
        self.is_newer || self.had_flat_allocas
    }
}

pub fn module<'context>(
    context: &'context Context,
    source: &Source,
    triple: Option<&str>,
) -> Result<(Module<'context>, Spelling), Rejection> {
    let downgrade = if source.is_bitcode() { Default::default() } else { releases::downgrade(&source.bytes) };
    let asked = triple.and_then(NewerTriple::parse);
    let triple = asked.as_ref().map(|triple| triple.older.as_str()).or(triple).unwrap_or_default();
    let mut spelling = Spelling {
        is_newer: downgrade.text.is_some(),
        cpu: asked.as_ref().or(downgrade.triple.as_ref()).and_then(|triple| triple.cpu.clone()),
        release: bitcode_release(source),
        has_typed_pointers: downgrade.has_typed_pointers,
        had_flat_allocas: false,
    };
    let bytes = downgrade.text.as_ref().unwrap_or(&source.bytes);
    let mut complaint = String::new();
    // SAFETY: The context outlives the module.
    let raw = unsafe { tap::parse(context.raw().cast(), &source.name, bytes, triple, &mut complaint) };
    if raw.is_null() {
        return Err(too_new_bitcode(source, &spelling).unwrap_or_else(|| unparsed(&complaint, source, &spelling)));
    }
    // SAFETY: The tap has returned a module that nothing else owns.
    let module = unsafe { Module::new(raw.cast()) };
    let triple = triple_of(&module);
    if triple.split('-').next() != Some("amdgcn") {
        let too_new = NewerTriple::parse(&triple).and_then(|_| too_new_bitcode(source, &spelling));
        return Err(too_new.unwrap_or_else(|| other_target(source, &triple)));
    }
    spelling.had_flat_allocas = allocas::move_to_private(&module);
    // SAFETY: The module is alive.
    let complaint = unsafe { tap::finish_parsing(raw) };
    if !complaint.is_empty() {
        return Err(invalid(&complaint, source, &spelling));
    }
    if definitions(&module).next().is_none() && module.get_first_global().is_none() {
        return Err(bad_input(format!(
            "{}: the module defines nothing, so there is nothing to compile: give a file with a kernel in it",
            source.name
        )));
    }
    Ok((module, spelling))
}

pub fn triple_of(module: &Module) -> String {
    module.get_triple().as_str().to_string_lossy().into_owned()
}

fn bitcode_release(source: &Source) -> Option<u32> {
    tap::bitcode_producer(&source.bytes).strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}

/// The intrinsics that the linked LLVM lacks. It would take each for an outside function, and say nothing.
fn unknown_intrinsics(module: &Module) -> impl Iterator<Item = String> {
    let plain = module.get_functions().filter(|function| function.get_intrinsic_id() == 0);
    let names = plain.map(|function| function.get_name().to_string_lossy().into_owned());
    names.filter(|name| name.starts_with("llvm.")).map(|name| releases::own_name(&name).unwrap_or(name))
}

/// Refuses to compile an intrinsic of a newer release. One of an older release is compiled as llc would, with a note.
pub fn check_intrinsics(module: &Module, source: &Source, spelling: &Spelling) -> Result<Vec<String>, Rejection> {
    let lack = |name: &String| format!("{}: this LLVM has no intrinsic {name}", source.place_of(&format!("@{name}")));
    let unknown: Vec<_> = unknown_intrinsics(module).collect();
    if unknown.is_empty() || !spelling.is_newer {
        return Ok(unknown.iter().map(|name| format!("{}. {OTHER_VERSION}", lack(name))).collect());
    }
    Err(bad_input(format!(
        "{}\nThe built-in LLVM {} cannot compile this IR, which is of a newer release. Give the code that was made of it \
         with --asm FILE, or its compiler with --llc PATH.",
        unknown.iter().map(lack).collect::<Vec<_>>().join("\n"),
        linked_release()
    )))
}

fn too_new_bitcode(source: &Source, spelling: &Spelling) -> Option<Rejection> {
    let release = spelling.release.filter(|&release| release > linked_release())?;
    Some(bad_input(format!(
        "{}: this bitcode is of LLVM {release}, which is too new for the built-in LLVM {}. Make text of it with that \
         release's llvm-dis, or step through it with that release's --llc PATH.",
        source.name,
        linked_release()
    )))
}

fn too_new_text() -> String {
    format!(
        "This IR is of a newer LLVM than the built-in {}, and this part of it is too new to be translated. It can still be \
         stepped through with that release's --llc PATH.",
        linked_release()
    )
}

fn other_target(source: &Source, triple: &str) -> Rejection {
    bad_input(format!(
        "{}: the triple is {triple}, and gcndbg compiles only for amdgcn. Give it the IR for the AMD GPU, as from \
         clang --offload-arch=gfx942 --cuda-device-only -S -emit-llvm, or pass -mtriple=amdgcn-amd-amdhsa if this IR suits any target",
        source.name
    ))
}

fn unparsed(complaint: &str, source: &Source, spelling: &Spelling) -> Rejection {
    let says = |words: &str| complaint.lines().next().is_some_and(|line| line.contains(words));
    let advice = if says("use of undefined") && String::from_utf8_lossy(&source.bytes).contains("IR Dump") {
        "This dump holds only a part of its module: make it again with -print-module-scope.".into()
    } else if says("use of undefined metadata") {
        "Its metadata is missing, as when Compiler Explorer filters it out. That can bear on what the IR means, so copy it \
         again with the filters off."
            .into()
    } else if spelling.is_newer && !says("use of undefined") {
        too_new_text()
    } else if says("intrinsic") || says("Producer:") {
        OTHER_VERSION.into()
    } else {
        String::new()
    };
    // LLVM quotes the whole line, however long that is.
    let lines = complaint.lines().filter(|line| line.len() <= MOST_BYTES_QUOTED || complaint.starts_with(line));
    let complaint = releases::message_with_own_names(&lines.collect::<Vec<_>>().join("\n"));
    bad_input(format!("{}\n{advice}", complaint.trim_end()))
}

/// The verifier prints what it rejects on the line after its complaint.
fn invalid(complaint: &str, source: &Source, spelling: &Spelling) -> Rejection {
    let subject = complaint.lines().nth(1).unwrap_or_default().trim().trim_start_matches("ptr ");
    // The file may spell an instruction otherwise than LLVM does, but not its name.
    let start = subject.find(" = ").map_or(subject, |equals| &subject[..equals + " = ".len()]);
    let mut places = [subject, start].into_iter().filter(|text| !text.is_empty()).map(|text| source.place_of(text));
    let place = places.find(|place| *place != source.name).unwrap_or(source.name.clone());
    let advice = if spelling.is_newer {
        too_new_text()
    } else if subject.starts_with("@llvm.") {
        format!("That is not this LLVM's signature of the intrinsic. {OTHER_VERSION}")
    } else {
        String::new()
    };
    // It repeats itself for each call of a function.
    let mut seen = HashSet::new();
    let lines: Vec<_> = complaint.lines().filter(|&line| seen.insert(line)).collect();
    bad_input(format!("{place}: the module is not valid: {}\n{advice}", lines.join("\n")))
}
