//! Puts assembly together for a log that comes without any.
//!
//! The instructions are those of each function's last machine IR. For all else, the linked LLVM compiles the log's last
//! module with each kernel's body left out, which gives the variables and a [descriptor] for each kernel.
//!
//! So a fault in the printing of the code, or in the compiler's own descriptor, cannot be seen.

mod descriptor;
mod instruction;

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::LazyLock;

use gcndbg_driver::protocol::{Job, Output, Target};
use regex::Regex;

use self::descriptor::Needs;
use self::instruction::Speller;
use crate::host::Linked;
use crate::log::dump::definitions;
use crate::machine::{PrintedFunction, Vocabulary};
use crate::steps::Steps;
use crate::{Compiled, ir};

const HEADING: &str =
    "; Put together by gcndbg from the last machine IR of a log. The descriptors are not the compiler's own.\n";
/// A pass that comes after all that can change an instruction, in every release.
const LATE_PASS: &str = "Branch relaxation pass";
/// A module that defines nothing is not compiled.
const ANY_FUNCTION: &str = "define private void @gcndbg.nothing() {\n  ret void\n}\n";

static DEBUG_INFORMATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" !dbg !\d+").expect("it is tested"));

/// A kernel of the log.
struct Kernel {
    /// Its instructions, as assembly.
    body: String,
    needs: Needs,
}

/// `input` gives the module as it stood before all passes. The output's log says which kernels cannot be run.
pub fn of_log(
    linked: Linked,
    steps: &Steps,
    input: impl FnOnce() -> String,
    target: &Target,
    job: &Job,
) -> Result<Output, String> {
    let end = steps.passes.len();
    let module = ir::last_module(steps, end)?.map_or_else(input, |(_, text)| text);
    let Compiled { assembly, sizes } =
        linked.host.compile(&without_bodies(&module), target, job).map_err(|why| why.to_string())?;
    let lds_variables = ir::lds::variables(&module);

    let mut kernels = HashMap::new();
    let mut functions = String::from("\t.text\n");
    for (number, definition) in definitions(&module).iter().enumerate() {
        let name = definition.name;
        let mut dumps = steps.machine_dumps(name, end);
        let Some((first_position, first)) = dumps.next() else { continue };
        let last = dumps.next_back().map_or(first, |(_, last)| last);
        if !steps.passes.iter().any(|step| step.pass.title == LATE_PASS && step.pass.function.as_deref() == Some(name))
        {
            return Err(format!("it ends before @{name} is finished"));
        }
        let instructions = linked.instructions(name)?;
        let vocabulary = Vocabulary::new(linked.conventions(), &*instructions);
        let last = PrintedFunction::read(name, &steps.text(last)?, &vocabulary)?;
        let body = Speller::new(&*instructions, &vocabulary, &last.function, &module, number).function(&last.function);
        if !is_kernel(definition.text) {
            let label = instruction::symbol(name, &module);
            let _ =
                write!(functions, "\t.p2align\t2\n\t.type\t{label},@function\n{label}:\n{body}.Llog_end{number}:\n");
            let _ = writeln!(functions, "\t.size\t{label}, .Llog_end{number}-{label}");
            continue;
        }
        let ir = ir::function(steps, name, first_position).text;
        let unplaced = lds_variables.iter().filter(|each| each.address.is_none() && each.is_used_in(&ir));
        let needs = Needs {
            first: PrintedFunction::read(name, &steps.text(first)?, &vocabulary)?,
            is_by_dag: steps.passes[first_position].pass.is_selection(),
            last_live_ins: last.live_ins,
            unplaced_lds: unplaced.filter_map(|each| sizes.get(each.name).copied()).collect(),
            preloads_arguments: ir.split("{\n").next().is_some_and(|head| head.contains(" inreg")),
        };
        kernels.insert(instruction::symbol(name, &module), Kernel { body, needs });
    }
    let (code, log) = with_bodies(&assembly, &kernels);
    Ok(Output { code: format!("{HEADING}{code}{functions}").into_bytes(), log, ..Output::default() })
}

fn is_kernel(definition: &str) -> bool {
    let header = definition.lines().find(|line| line.starts_with("define ")).unwrap_or_default();
    header.split('@').next().is_some_and(|start| start.contains("amdgpu_kernel") || start.contains("spir_kernel"))
}

/// The module with kernels that only return, and its other functions only declared.
fn without_bodies(module: &str) -> String {
    let mut stubs = String::new();
    let mut copied = 0;
    for definition in definitions(module) {
        stubs += &module[copied..definition.range.start];
        copied = definition.range.end;
        let _ = match definition.text.split_once("{\n") {
            Some((head, _)) if is_kernel(head) => {
                writeln!(stubs, "{}{{\n  ret void\n}}", DEBUG_INFORMATION.replace(head, ""))
            }
            _ => writeln!(stubs, "declare void @\"{}\"()", definition.name),
        };
    }
    stubs += &module[copied..];
    if !definitions(module).iter().any(|each| is_kernel(each.text)) {
        stubs += ANY_FUNCTION;
    }
    stubs
}

/// The assembly of the kernels that only return, with their own code and descriptors. Also returns any warnings.
fn with_bodies(stubs: &str, kernels: &HashMap<String, Kernel>) -> (String, String) {
    let mut code = String::new();
    let mut warnings = String::new();
    let mut lines = stubs.lines().peekable();
    while let Some(line) = lines.next() {
        let label = line.split(';').next().unwrap_or_default().trim_end().strip_suffix(':');
        if let Some((label, Kernel { body, .. })) = label.and_then(|label| kernels.get_key_value(label)) {
            let _ = write!(code, "{label}:\n{body}");
            while lines.next_if(|line| !line.starts_with("\t.section") && !line.starts_with(".Lfunc_end")).is_some() {}
        } else if let Some(name) = line.trim_start().strip_prefix(".amdhsa_kernel ") {
            let directives: Vec<_> = lines.by_ref().take_while(|line| line.trim() != ".end_amdhsa_kernel").collect();
            let fitted = match kernels.get(name).or_else(|| kernels.get(&format!("\"{name}\""))) {
                Some(kernel) => descriptor::fit(&directives, &kernel.needs),
                None => Err("it has no machine IR for it"),
            };
            let _ = match fitted {
                Ok(directives) => writeln!(code, "{line}\n{directives}\t.end_amdhsa_kernel"),
                Err(why) => writeln!(
                    warnings,
                    "warning: @{name} cannot be run from this log, since {why}. Give its code with --asm"
                ),
            };
        } else if line.trim() == ".amdgpu_metadata" {
            // Its sizes are those of the kernels that only return.
            lines.find(|line| line.trim() == ".end_amdgpu_metadata");
        } else if !line.starts_with("; ") {
            // A comment at the margin has the figures of a kernel that only returns.
            let _ = writeln!(code, "{line}");
        }
    }
    (code, warnings)
}
