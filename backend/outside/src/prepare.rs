//! Turns the user's module and options into the input and the arguments for an outside llc.

use gcndbg_driver::protocol::{Rejection, Target};
use gcndbg_passes::{Change, Options, Source, Workaround};
use regex::bytes::Regex;

use crate::llc::Llc;
use crate::process::Program;
use crate::runner::Opt;
use crate::{Abort, Host, ParsedModule, triton};

/// Makes the target that of this llc, and not of the built-in LLVM.
pub fn describe(llc: &Llc, target: &mut Target) {
    target.maker = llc.name();
    let mut lacks = Vec::new();
    if !llc.prints_dags() {
        lacks.push("shows no DAG, for want of assertions");
    }
    if !llc.skips_single_passes() {
        lacks.push("can turn off a pass only with all later optional ones");
    }
    if !lacks.is_empty() {
        target.notes.push(format!("this is {}, which {}", target.maker, lacks.join(", and ")));
    }
    target.is_clang = llc.is_clang();
    target.compiler = Some(llc.version.clone());
    target.llc_command = llc.shell_words();
    target.subtargets = llc.subtargets.clone();
    if llc.is_tritons() && target.opt_level > 0 {
        target.opt_level = triton::OPT_LEVEL;
    }
}

/// The module that llc is given: the file as it is, unless this llc cannot read that or the options call for edits.
/// `edits_ir` says whether a workaround does. The target learns whether the text was rewritten.
pub fn input(
    host: &dyn Host,
    llc: &Llc,
    module: &dyn ParsedModule,
    source: &Source,
    edits_ir: bool,
    target: &mut Target,
) -> Result<Vec<u8>, Rejection> {
    let llc_is_newer = llc.release() > host.release();
    let syntax_is_too_new = module.has_newer_syntax() && !llc_is_newer;
    if syntax_is_too_new {
        module.require_known_intrinsics(source)?;
    }
    if llc_is_newer && module.triple_names_subtarget() {
        target.triple = host.conventions().newer_triple(&target.triple, &target.cpu);
    }
    target.is_rewritten = module.had_flat_allocas() || syntax_is_too_new;
    if target.is_rewritten || edits_ir || (target.retargeted && source.is_bitcode()) {
        return Ok(module.edited_text());
    }

    // The built-in LLVM would print IR that an older one cannot read, so the remaining edits are made to the text.
    let mut input = source.bytes.clone();
    if llc.release() < host.release()
        && let Ok(text) = str::from_utf8(&source.bytes)
    {
        let declarations = module.missing_declarations(text);
        target.is_rewritten = !declarations.is_empty();
        input.extend(declarations.into_bytes());
    }
    Ok(if target.retargeted { without_own_subtargets(&input) } else { input })
}

/// Renames the attributes with which functions ask for a subtarget, so that `-mcpu` holds for them all.
fn without_own_subtargets(text: &[u8]) -> Vec<u8> {
    let attributes = Regex::new(r#""target-(cpu|features)"=""#).expect("it is tested");
    attributes.replace_all(text, &br#""former-$1"=""#[..]).into()
}

/// The target for a module that the built-in LLVM cannot parse. `why` is its complaint, which stands if no subtarget
/// can be found without parsing.
pub fn target_of_unparsed(
    host: &dyn Host,
    source: &Source,
    options: &Options,
    why: Rejection,
) -> Result<Target, Rejection> {
    let Some(cpu) = options.cpu.clone().or_else(|| host.conventions().subtarget_in_triple(&source.bytes)) else {
        return Err(why);
    };
    Ok(Target {
        cpu,
        triple: options.triple.clone().unwrap_or("amdgcn-amd-amdhsa".into()),
        opt_level: options.opt_level,
        front_end_flags: options.front_end_flags.clone(),
        notes: vec![format!("the built-in LLVM cannot read this module, so it cannot be judged: {why}")],
        ..Target::default()
    })
}

/// Refuses the workarounds that this llc has no flag for.
pub fn require_abilities(llc: &Llc, workarounds: &[Workaround]) -> Result<(), Abort> {
    let is_impossible = |change: &&Change| match change {
        Change::Rule(_) | Change::Opcode(_) => true,
        Change::Pass(_) => !llc.skips_single_passes(),
        Change::Flag(_) | Change::Feature(_) | Change::Rewrite(_) => false,
    };
    match workarounds.iter().flat_map(|each| &each.changes).find(is_impossible) {
        Some(change) => Err(Abort::bad_input(format!("{} has no way to turn off {change}", llc.path))),
        None => Ok(()),
    }
}

/// The arguments of every run, which compiles from standard input to standard output.
pub fn arguments(target: &Target, options: &Options) -> Vec<String> {
    let options = target.llc_options(options);
    [options.target_arguments(), options.codegen_arguments(), vec!["-o=-".into()], options.llvm_flags].concat()
}

/// The opt that runs `--passes`, with its arguments. The target learns of it.
pub fn opt(llc: &Llc, target: &mut Target, options: &Options) -> Result<Option<Opt>, Abort> {
    let Some(passes) = &options.passes else { return Ok(None) };
    let lacking = || Abort::bad_input(format!("--passes needs the opt of {}, and there is none beside it", llc.path));
    let opt = llc.opt().ok_or_else(lacking)?;
    target.opt_command = Some(opt.to_string_lossy().into());
    let options = target.llc_options(options);
    let own = [target.opt_arguments(passes), vec!["-S".into(), "-o=-".into()]].concat();
    let arguments = [options.target_arguments(), own, options.llvm_flags].concat();
    Ok(Some(Opt { program: Program::Executable(opt), arguments }))
}
