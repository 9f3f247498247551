//! Turns the user's file and options into the module and the target machine that llc would have.

#![allow(unsafe_code, reason = "LLVM's objects pass between inkwell and the tap as pointers")]

use gcndbg_driver::protocol::{Rejection, Target};
use gcndbg_passes::ir::{Subtarget, Unit};
use gcndbg_passes::{Change, Name, Options, Source, Workaround};
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{InitializationConfig, TargetMachine};
use inkwell::values::{AsValueRef, FunctionValue};

use crate::functions::{add_feature, attribute, definitions, is_kernel, set_attribute};
use crate::parse::Spelling;
use crate::read::LinkedInstructions;
use crate::rejection::{bad_input, check_features, check_rules};
use crate::releases::{self, FEATURE_ATTRIBUTES, FEATURE_FLAGS};
use crate::subtarget::{self, Choice};
use crate::{isolate, linked_release, parse, process, provenance, read, rewrite, tap};

/// Up to this release, f32 denormals are flushed unless a feature keeps them.
const LAST_RELEASE_TO_FLUSH: u32 = 10;

pub struct Prepared<'context> {
    module: Module<'context>,
    machine: TargetMachine,
    pub spelling: Spelling,
    /// Those that suit the subtarget.
    pub workarounds: Vec<Workaround>,
}

/// When the workarounds edit the module.
#[derive(Clone, Copy, PartialEq)]
pub enum EditTime {
    BeforeMiddleEnd,
    AfterMiddleEnd,
}

pub struct GeneratedCode {
    /// The assembly or the object.
    pub code: Vec<u8>,
    /// The kernels that LLVM has deleted.
    pub deleted: Vec<String>,
}

/// Sets LLVM's flags first, so a process can do it only once.
pub fn read_module<'context>(
    context: &'context Context,
    source: &Source,
    options: &Options,
) -> Result<(Module<'context>, Spelling), Rejection> {
    inkwell::targets::Target::initialize_amd_gpu(&InitializationConfig::default());
    // For code that is made elsewhere, the module is only read. Just the flags that bear on its meaning matter then.
    let is_ours = |flag: &&String| options.is_built_in() || Options::bears_on_meaning(flag);
    let mut flags: Vec<_> = options.all_flags().filter(is_ours).cloned().collect();
    if options.global_isel {
        flags.push("-global-isel".into());
    }
    if !tap::initialize(&flags) {
        return Err(bad_input(process::log()));
    }
    parse::module(context, source, options.triple.as_deref())
}

impl<'context> Prepared<'context> {
    pub fn new(context: &'context Context, source: &Source, options: &Options) -> Result<(Self, Target), Rejection> {
        let (module, spelling) = read_module(context, source, options)?;
        let raw = module.as_mut_ptr().cast();

        // SAFETY: The module is alive, and its triple has a target.
        let mut subtargets = unsafe { tap::subtargets(raw) };
        subtargets.retain(|name| !name.starts_with("generic"));
        let features_of = |cpu: &str| {
            // SAFETY: As above.
            let features = unsafe { tap::subtarget_features(raw, cpu) };
            features.into_iter().map(|feature| (feature.name, feature.present)).collect()
        };
        let Choice { cpu, is_retargeted: retargeted, wave_size, mut notes } =
            subtarget::choose(&module, &spelling, source, options, &subtargets, features_of)?;
        let caveat = provenance::caveat(&module, &spelling, source, options);
        notes.extend(
            caveat.iter().map(|caveat| format!("this is not what ships, since {}. {}", caveat.reason, caveat.advice)),
        );
        let features = features_of(&cpu);
        let mut target = Target {
            maker: format!("built-in LLVM {}", linked_release()),
            caveat: caveat.map(|caveat| caveat.reason),
            front_end_flags: options.front_end_flags.clone(),
            cpu,
            triple: parse::triple_of(&module),
            opt_level: options.opt_level,
            subtargets,
            features,
            retargeted,
            wave_size,
            is_rewritten: spelling.is_rewritten(),
            functions: definitions(&module).map(|each| each.get_name().to_string_lossy().into()).collect(),
            notes,
            ..Target::default()
        };
        if options.is_built_in() {
            check_features(options, target.features.keys())?;
            check_rules(options)?;
        }

        let workarounds: Vec<_> = options.workarounds.iter().filter(|each| target.suits(each)).cloned().collect();
        let own = if spelling.is_newer { adopt_newer_features(&module) } else { Vec::new() };
        let everywhere = workarounds.iter().filter(|each| each.function.is_none()).flat_map(Workaround::features);
        let lists = own.iter().chain(&target.wave_size).chain([&options.features]).chain(everywhere);
        let lists: Vec<_> = lists.map(String::as_str).filter(|list| !list.is_empty()).collect();
        let machine = target_machine(&module, &target, &lists.join(","));
        // SAFETY: The target machine is alive.
        let is_legacy = |passes: &str| unsafe { tap::is_legacy_pipeline(machine.as_mut_ptr().cast(), passes) };
        target.has_legacy_passes = options.passes.as_deref().is_some_and(is_legacy);
        Ok((Self { module, machine, spelling, workarounds }, target))
    }

    /// See [`isolate::kernels`].
    pub fn isolate(&self, kernels: &str) -> bool {
        isolate::kernels(&self.module, kernels)
    }

    /// Whether the linked LLVM can compile it, with any notes on that.
    pub fn check_intrinsics(&self, source: &Source) -> Result<Vec<String>, Rejection> {
        parse::check_intrinsics(&self.module, source, &self.spelling)
    }

    /// Makes the workarounds' changes to functions, and returns those that found something to change.
    pub fn edit(&self, time: EditTime) -> Vec<&Workaround> {
        let mut effective = Vec::new();
        for workaround in &self.workarounds {
            let is_covered = |function: &FunctionValue| workaround.covers(Some(&function.get_name().to_string_lossy()));
            // A rewrite may declare another function, so these are listed first.
            let covered: Vec<_> = self.module.get_functions().filter(is_covered).collect();
            let mut has_effect = false;
            for function in covered {
                for change in &workaround.changes {
                    has_effect |= self.edit_function(function, workaround, change, time);
                }
            }
            if has_effect {
                effective.push(workaround);
            }
        }
        effective
    }

    /// Returns whether the change has an effect. Promises are stripped before the middle end too, which would draw on
    /// them. It would undo the other rewrites.
    fn edit_function(&self, function: FunctionValue, workaround: &Workaround, change: &Change, time: EditTime) -> bool {
        match change {
            Change::Feature(feature) if time == EditTime::BeforeMiddleEnd && workaround.function.is_some() => {
                add_feature(&self.module, function, feature);
                true
            }
            Change::Rewrite(rewrite) if rewrite.strips_a_promise() || time == EditTime::AfterMiddleEnd => {
                // SAFETY: The function is the module's.
                unsafe { rewrite::apply(*rewrite, function.as_value_ref()) }
            }
            // For the whole module, these have gone to the target machine and to LLVM's flags.
            Change::Feature(_) | Change::Flag(_) => workaround.function.is_none(),
            _ => false,
        }
    }

    /// Declarations of the intrinsics that this text calls and does not declare, which older releases refuse.
    pub fn missing_declarations(&self, text: &str) -> String {
        let declared: Vec<_> = text.lines().filter(|line| line.trim_start().starts_with("declare")).collect();
        let declaration = |function: FunctionValue| {
            let name = format!("@{}(", function.get_name().to_string_lossy());
            let ty = function.get_type().print_to_string().to_string();
            let is_missing = function.get_intrinsic_id() != 0
                && text.contains(&name)
                && !declared.iter().any(|line| line.contains(&name));
            if !is_missing {
                return None;
            }
            let (result, parameters) = ty.rsplit_once(" (")?;
            Some(format!("\ndeclare {result} {name}{parameters}\n"))
        };
        self.module.get_functions().filter_map(declaration).collect()
    }

    pub fn text(&self) -> Vec<u8> {
        releases::with_own_names(self.module.print_to_string().to_bytes().into())
    }

    /// The module as plain data, for the judge. `release` is that of the LLVM whose defaults hold.
    pub fn unit(&self, options: &Options, release: u32) -> Unit {
        if release <= LAST_RELEASE_TO_FLUSH {
            self.flush_denormals_by_default(options);
        }
        let module = read::module(self.module.as_mut_ptr(), None);
        let machine = self.machine.as_mut_ptr().cast();
        let subtarget = |function: FunctionValue| Subtarget {
            cpu: attribute(function, "target-cpu").unwrap_or_default(),
            // SAFETY: Both objects are alive.
            features: unsafe { tap::features(machine, function.as_value_ref().cast()) }.join(","),
        };
        let functions = module.functions.iter().zip(self.module.get_functions());
        let defined = functions.filter(|(function, _)| !function.blocks.is_empty());
        let version = module_flag(&self.module, "amdhsa_code_object_version");
        Unit {
            subtargets: defined.map(|(function, raw)| (function.name.clone(), subtarget(raw))).collect(),
            release,
            module,
            optimized: options.passes.is_some(),
            triple: parse::triple_of(&self.module),
            code_object_version: version.map_or(default_code_object_version(release), |version| version as u32 / 100),
            // SAFETY: As above.
            contracts: unsafe { tap::contracts_everywhere(machine) },
        }
    }

    fn flush_denormals_by_default(&self, options: &Options) {
        for function in definitions(&self.module) {
            let own = attribute(function, "target-features").unwrap_or_default();
            if !format!("{},{own}", options.features).contains("+fp32-denormals") {
                set_attribute(&self.module, function, "denormal-fp-math-f32", "preserve-sign,preserve-sign");
            }
        }
    }

    /// Runs the middle end. For `is_legacy`, see [`Target::has_legacy_passes`].
    pub fn optimize(&self, pipeline: &str, is_legacy: bool) -> Result<(), String> {
        if is_legacy {
            // SAFETY: Both objects are alive for the whole call, and each name is that of a pass.
            unsafe {
                tap::run_legacy_passes(self.module.as_mut_ptr().cast(), self.machine.as_mut_ptr().cast(), pipeline)
            };
            return Ok(());
        }
        self.module.run_passes(pipeline, &self.machine, PassBuilderOptions::create()).map_err(|error| error.to_string())
    }

    /// The instructions of this function's subtarget, or else of the first function's.
    pub fn instructions(&self, function: &str) -> Option<LinkedInstructions<'_>> {
        let function = self.module.get_function(function).or_else(|| definitions(&self.module).next())?;
        Some(LinkedInstructions::new(&self.machine, function))
    }

    /// Another module for the same target.
    pub fn with_module(context: &'context Context, source: &Source, target: &Target) -> Result<Self, Rejection> {
        let (module, spelling) = parse::module(context, source, Some(&target.triple))?;
        let machine = target_machine(&module, target, "");
        Ok(Self { module, machine, spelling, workarounds: Vec::new() })
    }

    /// The name and the size of each variable.
    pub fn variables(&self) -> impl Iterator<Item = (Name, u64)> {
        let layout = self.machine.get_target_data();
        self.module.get_globals().map(move |global| {
            (global.get_name().to_string_lossy().into(), layout.get_abi_size(&global.get_value_type()))
        })
    }

    /// Runs the backend, which writes an object or else assembly.
    pub fn generate_code(&self, object: bool) -> GeneratedCode {
        let mut kernels: Vec<_> = definitions(&self.module)
            .filter(|function| is_kernel(function) && function.get_linkage() == Linkage::External)
            .map(|each| each.get_name().to_string_lossy().into_owned())
            .collect();
        // SAFETY: Both objects are alive for the whole call.
        let code =
            unsafe { tap::generate_code(self.module.as_mut_ptr().cast(), self.machine.as_mut_ptr().cast(), object) };
        kernels.retain(|name| self.module.get_function(name).is_none());
        GeneratedCode { code, deleted: kernels }
    }
}

/// It also has the tap note the names in the input, by which steps are called once passes have changed them.
fn target_machine(module: &Module, target: &Target, features: &str) -> TargetMachine {
    let raw = module.as_mut_ptr().cast();
    // SAFETY: The module is alive, and its triple has a target. The target machine is new, and nothing else owns it.
    unsafe {
        tap::remember_names(raw);
        TargetMachine::new(tap::create_machine(raw, &target.cpu, features, target.opt_level).cast())
    }
}

fn default_code_object_version(release: u32) -> u32 {
    match release {
        ..8 => 2,
        8..13 => 3,
        13..18 => 4,
        18..21 => 5,
        21.. => 6,
    }
}

fn module_flag(module: &Module, key: &str) -> Option<u64> {
    let value = *module.get_flag(key)?.get_node_values()?.first()?;
    value.is_int_value().then(|| value.into_int_value().get_zero_extended_constant())?
}

/// Gives each function the features that a newer release states as attributes, and returns those that it states as
/// module flags.
fn adopt_newer_features(module: &Module) -> Vec<String> {
    for function in definitions(module) {
        for (key, feature) in FEATURE_ATTRIBUTES {
            if function.get_string_attribute(AttributeLoc::Function, key).is_some() {
                add_feature(module, function, &format!("+{feature}"));
            }
        }
    }
    let setting = |(key, feature)| {
        let sign = if module_flag(module, key)? == 0 { '-' } else { '+' };
        Some(format!("{sign}{feature}"))
    };
    FEATURE_FLAGS.into_iter().filter_map(setting).collect()
}
