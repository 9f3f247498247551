//! Turns the user's file and options into the module and the target machine that llc would have.

#![allow(unsafe_code, reason = "LLVM's objects pass between inkwell and the tap as pointers")]

use std::collections::BTreeSet;

use gcndbg_driver::protocol::{Rejection, Target};
use gcndbg_passes::ir::{Subtarget, Unit};
use gcndbg_passes::{Change, Options, Source, Workaround};
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{InitializationConfig, TargetMachine};
use inkwell::values::{AsValueRef, FunctionValue};

use crate::{binary, process, read, rewrite, tap};

pub struct Prepared<'context> {
    module: Module<'context>,
    machine: TargetMachine,
    /// Those that suit the subtarget.
    pub workarounds: Vec<Workaround>,
}

pub fn bad_input(message: impl AsRef<str>) -> Rejection {
    Rejection::BadInput(message.as_ref().trim_end().to_owned())
}

impl<'context> Prepared<'context> {
    pub fn new(context: &'context Context, source: &Source, options: &Options) -> Result<(Self, Target), Rejection> {
        inkwell::targets::Target::initialize_amd_gpu(&InitializationConfig::default());
        let mut flags: Vec<_> = options.all_flags().cloned().collect();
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
        let (cpu, retargeted, notes) = choose_subtarget(&module, options, &subtargets)?;
        // SAFETY: As above.
        let features = unsafe { tap::subtarget_features(raw, &cpu) };
        let features = features.into_iter().map(|feature| (feature.name, feature.present)).collect();
        let target = Target { cpu, triple, subtargets, features, retargeted, notes };
        check_names(options, &target)?;

        let workarounds: Vec<_> = options.workarounds.iter().filter(|each| target.suits(each)).cloned().collect();
        let everywhere = workarounds.iter().filter(|each| each.function.is_none()).flat_map(Workaround::features);
        let features = [&options.features].into_iter().chain(everywhere).filter(|list| !list.is_empty());
        let features = features.map(String::as_str).collect::<Vec<_>>().join(",");
        // SAFETY: As above. The target machine is new, and nothing else owns it.
        let machine = unsafe {
            tap::remember_names(raw);
            TargetMachine::new(tap::create_machine(raw, &target.cpu, &features, options.opt_level).cast())
        };
        Ok((Self { module, machine, workarounds }, target))
    }

    /// Makes the workarounds' changes to functions, and returns those that found something to change. Promises are
    /// stripped before the middle end too, which would draw on them. It would undo the other rewrites.
    pub fn edit(&self, before_middle_end: bool) -> Vec<&Workaround> {
        let edit = |workaround: &Workaround, change: &Change, function: FunctionValue| match change {
            Change::Feature(feature) if before_middle_end && workaround.function.is_some() => {
                let all =
                    attribute(function, "target-features").map_or(feature.clone(), |own| format!("{own},{feature}"));
                let context = self.module.get_context();
                function
                    .add_attribute(AttributeLoc::Function, context.create_string_attribute("target-features", &all));
                true
            }
            Change::Rewrite(rewrite) if rewrite.strips_a_promise() || !before_middle_end => {
                // SAFETY: The function is the module's.
                unsafe { rewrite::apply(*rewrite, function.as_value_ref()) }
            }
            Change::Feature(_) | Change::Flag(_) => workaround.function.is_none(),
            _ => false,
        };
        let finds_something = |workaround: &&Workaround| {
            let covered =
                self.module.get_functions().filter(|each| workaround.covers(Some(&each.get_name().to_string_lossy())));
            let each = covered.flat_map(|function| workaround.changes.iter().map(move |change| (change, function)));
            each.collect::<Vec<_>>()
                .into_iter()
                .filter(|(change, function)| edit(workaround, change, *function))
                .count()
                > 0
        };
        self.workarounds.iter().filter(finds_something).collect()
    }

    pub fn text(&self) -> Vec<u8> {
        self.module.print_to_string().to_bytes().into()
    }

    pub fn unit(&self, options: &Options) -> Unit {
        /// LLVM's `DefaultAMDHSACodeObjectVersion`.
        const DEFAULT_VERSION: u32 = 6;
        let module = read::module(self.module.as_mut_ptr(), None);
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
) -> Result<(String, bool, Vec<String>), Rejection> {
    let named: BTreeSet<Option<String>> =
        definitions(module).map(|function| attribute(function, "target-cpu")).collect();
    let common = named.first().filter(|_| named.len() == 1).and_then(Option::as_deref);
    let cpu =
        options.cpu.as_deref().or(common).ok_or_else(|| Rejection::NoSubtarget { subtargets: subtargets.to_vec() })?;
    require_known("subtarget", cpu, subtargets)?;

    let others =
        named.iter().flatten().map(String::as_str).filter(|&named| named != cpu).collect::<Vec<_>>().join(", ");
    let stamped =
        common.is_some() && definitions(module).all(|function| attribute(function, "target-features").is_some());
    let retargeted = !others.is_empty() && (stamped || options.retarget);
    let notes = if others.is_empty() {
        vec![]
    } else if retargeted {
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
    Ok((cpu.to_owned(), retargeted, notes))
}

/// LLVM only warns of a feature that it does not know.
fn check_names(options: &Options, target: &Target) -> Result<(), Rejection> {
    let given = options.workarounds.iter().flat_map(|each| each.features().chain(&each.needs)).map(String::as_str);
    for feature in options.features.split(',').chain(given).filter(|feature| !feature.is_empty()) {
        require_known("feature", &feature.trim_start_matches(['+', '-']).to_lowercase(), target.features.keys())?;
    }
    for change in options.workarounds.iter().flat_map(|each| &each.changes) {
        if let Change::Rule(rule) = change
            && let Some(stranger) = rule.split(" › ").find(|function| !binary::has_function(function))
        {
            return Err(bad_input(format!(
                "{stranger} is no workaround, nor a function of LLVM's: `gcndbg workarounds` and `gcndbg steps` list them"
            )));
        }
    }
    Ok(())
}

fn require_known<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a String>) -> Result<(), Rejection> {
    match known.into_iter().min_by_key(|known| strsim::damerau_levenshtein(known, &name.to_lowercase())) {
        Some(nearest) if nearest != name => {
            Err(bad_input(format!("this LLVM knows no {what} {name}: the nearest is {nearest}")))
        }
        _ => Ok(()),
    }
}
