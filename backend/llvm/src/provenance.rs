//! Who wrote a module, and so whether the code that is made of it here is the code that ships.

use gcndbg_passes::{FrontEnd, Options, Source, flag_name};
use inkwell::module::Module;

use crate::parse::Spelling;
use crate::{allocas, linked_release};

/// Why some code is not what its front end would ship.
pub struct Caveat {
    /// It ends the sentence "It is not what ships, since …".
    pub reason: String,
    /// How to get at what does ship.
    pub advice: String,
}

pub fn caveat(module: &Module, spelling: &Spelling, source: &Source, options: &Options) -> Option<Caveat> {
    if options.why_fixed().is_some() {
        return None;
    }
    let clang = clang_version(module);
    let is_of_a_front_end = clang.is_some() || spelling.had_flat_allocas;
    if is_of_a_front_end && options.passes.is_none() && options.opt_level > 0 && allocas::await_promotion(module) {
        return Some(Caveat {
            reason: "this IR is unoptimized, as that of clang's -save-temps and tinygrad's is".into(),
            advice:
                "Run the middle end first with --passes 'default<O3>' -O3, or give the shipped code with --asm FILE"
                    .into(),
        });
    }
    if options.llc.is_some() {
        return None;
    }
    let writer = other_writer(clang, spelling, source)?;
    let assembly = source.shipped.as_ref().map_or("FILE", |shipped| &shipped.name);
    let compiler = if source.front_end() == Some(FrontEnd::Triton) { "and Triton's package folder" } else { "PATH" };
    Some(Caveat {
        reason: format!("this IR is from {writer}, and the built-in LLVM {} compiles it", linked_release()),
        advice: format!(
            "Judge what ships with --asm {assembly}, or step through its own compiler with --llc {compiler}"
        ),
    })
}

/// Triton lets operations fuse only after it has written its IR. So for its own code, the options must say that too.
/// Returns a note if that had to be assumed.
pub fn add_tritons_fusion(source: &Source, options: &mut Options) -> Option<String> {
    let is_tritons_llc = options.llc.as_ref().is_some_and(|llc| gcndbg_driver::triton::library(llc.as_ref()).is_some());
    let is_decided = options.all_flags().any(|flag| flag_name(flag) == flag_name(Options::CONTRACT));
    if is_decided || !(is_tritons_llc || options.why_fixed().is_some()) {
        return None;
    }
    let known = options.asm.iter().chain(&source.shipped).find_map(|assembly| assembly.contracts);
    if !known.unwrap_or_else(|| source.front_end() == Some(FrontEnd::Triton)) {
        return None;
    }
    options.front_end_flags.push(Options::CONTRACT.into());
    let note = "there is no .json of Triton's beside this IR, so enable_fp_fusion is taken to be on, as by default. If it \
                was off, pass -- -fp-contract=on";
    known.is_none().then(|| note.into())
}

/// Nothing if the linked LLVM's own release may have written the module.
fn other_writer(clang: Option<String>, spelling: &Spelling, source: &Source) -> Option<String> {
    let shipper = source.shipped.as_ref().and_then(|shipped| shipped.shipped_by.clone());
    let front_end = source.front_end().map(|front_end| front_end.name().to_owned());
    let other_clang = clang.filter(|clang| !is_linked_release(clang));
    let other_release = spelling.release.filter(|&release| release != linked_release());
    let by_syntax = match spelling {
        Spelling { is_newer: true, .. } => Some("a newer LLVM"),
        Spelling { has_typed_pointers: true, .. } => Some("an older LLVM or a front end such as tinygrad"),
        Spelling { had_flat_allocas: true, .. } => Some("a front end such as tinygrad"),
        _ => None,
    };
    let by_release = other_release.map(|release| format!("LLVM {release}"));
    shipper.or(front_end).or(other_clang).or(by_release).or(by_syntax.map(String::from))
}

/// As in "AMD clang version 19.0.0git". The first entry is the module's own, and libraries add theirs.
fn clang_version(module: &Module) -> Option<String> {
    let first = *module.get_global_metadata("llvm.ident").first()?.get_node_values()?.first()?;
    let text = String::from_utf8_lossy(first.into_metadata_value().get_string_value()?).into_owned();
    let (vendor, version) = text.split_once("clang version ")?;
    Some(format!("{vendor}clang version {}", version.split(' ').next()?))
}

/// ROCm's clang is a fork, whatever its number.
fn is_linked_release(clang: &str) -> bool {
    !clang.starts_with("AMD ") && clang.contains(&format!("clang version {}.", linked_release()))
}
