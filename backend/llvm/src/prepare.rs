//! Turns the user's file and options into the module and the target machine that llc would have.

#![allow(unsafe_code, reason = "LLVM's objects pass between inkwell and the tap as pointers")]

use std::collections::BTreeSet;

use gcndbg_driver::protocol::{Rejection, Target};
use gcndbg_passes::ir::{Subtarget, Unit};
use gcndbg_passes::{Options, Source};
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{InitializationConfig, TargetMachine};
use inkwell::values::{AsValueRef, FunctionValue};

use crate::{process, read, tap};

pub struct Prepared<'context> {
    module: Module<'context>,
    machine: TargetMachine,
}

pub fn bad_input(message: impl AsRef<str>) -> Rejection {
    Rejection::BadInput(message.as_ref().trim_end().to_owned())
}

impl<'context> Prepared<'context> {
    pub fn new(context: &'context Context, source: &Source, options: &Options) -> Result<(Self, Target), Rejection> {
        inkwell::targets::Target::initialize_amd_gpu(&InitializationConfig::default());
        let mut flags = options.llvm_flags.clone();
        if options.global_isel {
            flags.push("-global-isel".into());
        }
        if !tap::initialize(&flags) {
            return Err(bad_input(process::log()));
        }

        let triple = options.triple.as_deref().unwrap_or_default();
        // SAFETY: The context outlives the module.
        let raw = unsafe { tap::parse(context.raw().cast(), &source.name, &source.bytes, triple) };
        if raw.is_null() {
            return Err(bad_input(process::log()));
        }
        // SAFETY: The tap has returned a module that nothing else owns.
        let module = unsafe { Module::new(raw.cast()) };
        let triple = module.get_triple().as_str().to_string_lossy().into_owned();
        if triple.split('-').next() != Some("amdgcn") {
            return Err(bad_input(format!(
                "{}: the triple is {triple}, and gcndbg compiles only for amdgcn",
                source.name
            )));
        }
        module
            .verify()
            .map_err(|error| bad_input(format!("{}: the module is not valid: {}", source.name, error.to_string())))?;
        if definitions(&module).next().is_none() && module.get_first_global().is_none() {
            return Err(bad_input(format!(
                "{}: the module defines nothing, so there is nothing to compile",
                source.name
            )));
        }

        // SAFETY: The module is alive, and its triple has a target.
        let mut subtargets = unsafe { tap::subtargets(raw) };
        subtargets.retain(|name| !name.starts_with("generic"));
        let (cpu, notes) = choose_subtarget(&module, options, &subtargets)?;
        // SAFETY: As above. The target machine is new, and nothing else owns it.
        let machine = unsafe {
            tap::remember_names(raw);
            TargetMachine::new(tap::create_machine(raw, &cpu, &options.features, options.opt_level).cast())
        };
        Ok((Self { module, machine }, Target { cpu, subtargets, notes }))
    }

    pub fn unit(&self, options: &Options) -> Unit {
        /// LLVM's `DefaultAMDHSACodeObjectVersion`.
        const DEFAULT_VERSION: u32 = 6;
        let module = read::module(self.module.as_mut_ptr());
        let machine = self.machine.as_mut_ptr().cast();
        let subtarget = |function: FunctionValue| Subtarget {
            cpu: attribute(function, "target-cpu").unwrap_or_default(),
            // SAFETY: Both objects are alive.
            features: unsafe { tap::features(machine, function.as_value_ref().cast()) }.join(","),
        };
        let functions = module.functions.iter().zip(self.module.get_functions());
        let kernels = functions.filter(|(function, _)| function.is_kernel());
        let flag = self.module.get_flag("amdhsa_code_object_version");
        let version =
            flag.and_then(|flag| flag.get_node_values()?.first()?.into_int_value().get_zero_extended_constant());
        Unit {
            subtargets: kernels.map(|(kernel, raw)| (kernel.name.clone(), subtarget(raw))).collect(),
            module,
            optimized: options.passes.is_some(),
            triple: self.module.get_triple().as_str().to_string_lossy().into_owned(),
            code_object_version: version.map_or(DEFAULT_VERSION, |version| version as u32 / 100),
            // SAFETY: As above.
            contracts: unsafe { tap::contracts_everywhere(machine) },
        }
    }

    pub fn optimize(&self, pipeline: &str) -> Result<(), String> {
        self.module.run_passes(pipeline, &self.machine, PassBuilderOptions::create()).map_err(|error| error.to_string())
    }

    pub fn generate_code(&self, object: bool) -> Vec<u8> {
        // SAFETY: Both objects are alive for the whole call.
        unsafe { tap::generate_code(self.module.as_mut_ptr().cast(), self.machine.as_mut_ptr().cast(), object) }
    }
}

fn definitions<'context>(module: &Module<'context>) -> impl Iterator<Item = FunctionValue<'context>> {
    module.get_functions().filter(|function| function.get_first_basic_block().is_some())
}

fn attribute(function: FunctionValue, key: &str) -> Option<String> {
    let attribute = function.get_string_attribute(AttributeLoc::Function, key)?;
    Some(attribute.get_string_value().to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

/// In llc, a function's own `target-cpu` beats `-mcpu`. That suits a module which picks subtargets on purpose. A front
/// end stamps one subtarget and its features on every function, which would defeat the user's choice, so that is removed.
fn choose_subtarget(
    module: &Module,
    options: &Options,
    subtargets: &[String],
) -> Result<(String, Vec<String>), Rejection> {
    let named: BTreeSet<Option<String>> =
        definitions(module).map(|function| attribute(function, "target-cpu")).collect();
    let common = named.first().filter(|_| named.len() == 1).and_then(Option::as_deref);
    let cpu =
        options.cpu.as_deref().or(common).ok_or_else(|| Rejection::NoSubtarget { subtargets: subtargets.to_vec() })?;
    if !subtargets.iter().any(|known| known == cpu) {
        let nearest = subtargets.iter().min_by_key(|known| strsim::damerau_levenshtein(known, &cpu.to_lowercase()));
        let nearest = nearest.map(String::as_str).unwrap_or_default();
        return Err(bad_input(format!("this LLVM knows no subtarget {cpu}: the nearest is {nearest}")));
    }

    let others =
        named.iter().flatten().map(String::as_str).filter(|&named| named != cpu).collect::<Vec<_>>().join(", ");
    let stamped =
        common.is_some() && definitions(module).all(|function| attribute(function, "target-features").is_some());
    let notes = if others.is_empty() {
        vec![]
    } else if stamped || options.retarget {
        for function in module.get_functions() {
            function.remove_string_attribute(AttributeLoc::Function, "target-cpu");
            function.remove_string_attribute(AttributeLoc::Function, "target-features");
        }
        vec![format!(
            "the module was made for {others}: its target-cpu and target-features are dropped, to compile it for {cpu}"
        )]
    } else {
        vec![format!("functions that ask for {others} get it, as in llc: --retarget compiles them for {cpu} too")]
    };
    Ok((cpu.to_owned(), notes))
}
